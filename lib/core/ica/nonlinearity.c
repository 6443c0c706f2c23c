/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/nonlinearity.h"

enum { PIECE_FRAMES = 1024 };

bss_nonlinearity bss_nonlinearity_take(bss_arena* arena, bss_contrast contrast,
                                       bss_sample_type type, size_t most_signals)
{
    bss_nonlinearity self = {.samples = bss_sample_kernels_select(),
                             .kernels = bss_nonlinearity_kernels_select(),
                             .outputs = bss_signals_take(arena, type, most_signals, PIECE_FRAMES),
                             .contrast = contrast};
    for (size_t i = 0; i < most_signals; i++) {
        self.steepness[i] = 1;
    }
    return self;
}

void bss_average_nonlinearity(const bss_nonlinearity* self, const bss_signals* white,
                              const bss_matrix* separation, bss_matrix* moments, bss_slopes* slopes)
{
    const double each = 1 / (double)white->frames;
    bss_matrix part;
    bss_matrix_zero(moments, separation->rows, separation->columns);
    for (size_t i = 0; i < separation->rows; i++) {
        slopes[i] = (bss_slopes){0};
    }
    for (size_t from = 0; from < white->frames; from += PIECE_FRAMES) {
        const bss_signals piece = bss_signals_part(white, from, PIECE_FRAMES);
        const bss_signals y =
            bss_signals_mix(self->samples, separation, &piece, NULL, &self->outputs);
        for (size_t i = 0; i < y.count; i++) {
            const bss_slopes sums = self->kernels->apply(
                self->contrast, y.type, (float)self->steepness[i], y.at[i], y.frames);
            slopes[i].slope += each * sums.slope;
            slopes[i].conjugate_slope += each * sums.conjugate_slope;
        }
        bss_signals_correlate(self->samples, &y, &piece, &part);
        bss_matrix_add(moments, each * (double)piece.frames, &part);
    }
}
