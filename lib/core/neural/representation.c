/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "neural/representation.h"

#include "neural/patches.h"

#include <string.h>
#include <volk/volk.h>

enum { SAMPLES_IN_A_LINE = 256 };

void bss_representation_init(bss_representation* representation, const bss_network_shape* shape,
                             bss_arena* arena)
{
    const size_t frame = shape->frame;
    *representation = (bss_representation){.cells = frame ? frame : SAMPLES_IN_A_LINE,
                                           .margin = shape->taps / 2,
                                           .hop = frame ? frame / 2 : SAMPLES_IN_A_LINE,
                                           .lead = frame / 2};
    if (frame) {
        representation->stft = bss_stft_take_invertible(arena, frame);
        representation->segment = BSS_TAKE(arena, float complex, frame);
        representation->spectrum = BSS_TAKE(arena, float complex, frame);
    }
}

float* bss_take_line(const bss_representation* representation, bss_arena* arena)
{
    return BSS_TAKE(arena, float,
                    2 * (representation->cells + 2 * representation->margin) + BSS_PATCH_SLACK);
}

static void copy_samples(bss_readable_part signal, ptrdiff_t start, size_t count, float complex* to)
{
    const ptrdiff_t stop = start + (ptrdiff_t)count;
    const ptrdiff_t first = start > signal.begin ? start : signal.begin;
    const ptrdiff_t last = stop < signal.end ? stop : signal.end;
    memset(to, 0, count * sizeof *to);
    if (first < last) {
        memcpy(to + (first - start), signal.samples + 2 * first, (last - first) * sizeof *to);
    }
}

void bss_analyse_line(const bss_representation* representation, bss_readable_part signal,
                      ptrdiff_t start, float* line)
{
    const size_t cells = representation->cells, margin = representation->margin;
    float complex* to = (float complex*)line;
    if (!representation->segment) {
        copy_samples(signal, start - (ptrdiff_t)margin, cells + 2 * margin, to);
        return;
    }
    copy_samples(signal, start, cells, representation->segment);
    bss_stft_analyse(&representation->stft, BSS_COMPLEX, (const float*)representation->segment, 0,
                     1, representation->spectrum);
    /* Each sample lies in two segments. */
    volk_32f_s32f_multiply_32f(line + 2 * margin, (const float*)representation->spectrum,
                               (float)M_SQRT1_2, 2 * cells);
    memcpy(to, to + cells, margin * sizeof *to);
    memcpy(to + margin + cells, to + margin, margin * sizeof *to);
}

float bss_line_level(const bss_representation* representation, float* const* lines, size_t count)
{
    double energy = 0;
    for (size_t line = 0; line < count; line++) {
        const float complex* cells = (const float complex*)lines[line] + representation->margin;
        for (size_t i = 0; i < representation->cells; i++) {
            energy += bss_power(cells[i]);
        }
    }
    return sqrt(energy / (count * representation->cells));
}

void bss_synthesise_line(const bss_representation* representation, float complex* cells,
                         float complex* tail)
{
    if (!representation->segment) {
        return;
    }
    const size_t hop = representation->hop;
    float complex* sum = representation->segment;
    memcpy(sum, tail, hop * sizeof *sum);
    memset(sum + hop, 0, hop * sizeof *sum);
    bss_stft_synthesise(&representation->stft, cells, (float)M_SQRT2, sum);
    memcpy(cells, sum, hop * sizeof *sum);
    memcpy(tail, sum + hop, hop * sizeof *sum);
}
