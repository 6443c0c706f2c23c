/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "sparse/spectrogram.h"

#include "sparse/cells.h"

#include <string.h>

/* A slice size is considered only if the frames would fill this many slices. */
enum { FEWEST_SLICES = 16 };

static size_t plan_of(size_t size)
{
    return (size_t)__builtin_ctzl(size / BSS_SHORTEST_SLICE);
}

size_t bss_spectrogram_most_cells(size_t most_frames)
{
    const size_t padding_share = 1 + 2 * BSS_ROW_PADDING * 2 / BSS_SHORTEST_SLICE;
    return (1 + padding_share) * (most_frames + 2 * BSS_LONGEST_SLICE);
}

void bss_spectrogram_init(bss_spectrogram* self, bss_arena* arena, size_t channels,
                          bss_sample_type type, size_t most_frames)
{
    const size_t cells = bss_spectrogram_most_cells(most_frames);
    *self = (bss_spectrogram){.arrays = bss_array_kernels_select(),
                              .kernels = bss_cell_kernels_select(),
                              .channels = channels,
                              .type = type};
    for (size_t c = 0; c < channels; c++) {
        float complex* padded = BSS_TAKE(arena, float complex, most_frames + 2 * BSS_LONGEST_SLICE);
        self->samples[c] = padded ? padded + BSS_LONGEST_SLICE / 2 : NULL;
    }
    self->cells = bss_arena_take_raw(arena, 2 * channels * cells, sizeof(float));
    self->power = bss_arena_take_raw(arena, cells, sizeof(float));
    self->raw_power = bss_arena_take_raw(arena, cells, sizeof(float));
    self->spectrum = BSS_TAKE(arena, float complex, BSS_LONGEST_SLICE);
    for (size_t size = BSS_SHORTEST_SLICE; size <= BSS_LONGEST_SLICE; size *= 2) {
        self->transforms[plan_of(size)] = bss_stft_take_invertible(arena, size);
        if (type == BSS_COMPLEX) {
            bss_stft_centre(&self->transforms[plan_of(size)]);
        }
    }
}

void bss_spectrogram_load(bss_spectrogram* self, const float* const* in, ptrdiff_t first,
                          size_t frames)
{
    self->frames = frames;
    self->scale = bss_sparse_rms(self->type, in, self->channels, first, frames);
    const float gain = self->scale > 0 ? (float)(1 / self->scale) : 0;
    for (size_t c = 0; c < self->channels; c++) {
        const float* from = in[c] + first * (ptrdiff_t)self->type;

        bss_sparse_load(self->samples[c], self->type, from, frames, gain,
                        (float complex)bss_sparse_mean(self->type, from, frames));
        memset(self->samples[c] + frames, 0, BSS_LONGEST_SLICE * sizeof(float complex));
    }
}

static size_t slice_count(size_t frames, size_t size)
{
    return (frames + size - 1) / (size / 2);
}

static void transform_slice(bss_spectrogram* self, size_t size, size_t slice, size_t channel)
{
    const float complex* first = self->samples[channel] - size / 2 + slice * (size / 2);
    bss_stft_analyse(&self->transforms[plan_of(size)], BSS_COMPLEX, (const float*)first, 0, 1,
                     self->spectrum);
}

size_t bss_spectrogram_sparsest_size(bss_spectrogram* self)
{
    size_t best = BSS_SHORTEST_SLICE;
    double least = INFINITY;
    for (size_t size = best; size <= BSS_LONGEST_SLICE && FEWEST_SLICES * size <= 2 * self->frames;
         size *= 2) {
        double norm = 0;
        for (size_t t = 0; t < slice_count(self->frames, size); t++) {
            for (size_t c = 0; c < bss_min(self->channels, 2); c++) {
                transform_slice(self, size, t, c);
                norm += self->arrays->magnitude_sum(self->spectrum, size);
            }
        }
        if (norm < least) {
            least = norm;
            best = size;
        }
    }
    return best;
}

void bss_spectrogram_analyse(bss_spectrogram* self, size_t size)
{
    self->size = size;
    self->bins = bss_round_up(bss_spectrogram_own_bins(self), BSS_ROW_PADDING);
    self->stride = self->bins + 2 * BSS_ROW_PADDING;
    self->slices = slice_count(self->frames, size);
    for (size_t t = 0; t < self->slices; t++) {
        for (size_t c = 0; c < self->channels; c++) {
            float* real = bss_spectrogram_cells(self, t, c);
            transform_slice(self, size, t, c);
            self->kernels->split(real, real + self->bins, self->spectrum, self->bins);
        }
    }
}

void bss_spectrogram_measure_power(bss_spectrogram* self)
{
    memset(self->raw_power, 0, self->slices * self->stride * sizeof(float));
    for (size_t t = 0; t < self->slices; t++) {
        float* power = bss_spectrogram_row(self, self->raw_power, t);
        const float* part = bss_spectrogram_cells(self, t, 0);
        for (size_t i = 0; i < 2 * self->channels; i++, part += self->bins) {
            for (size_t bin = 0; bin < self->bins; bin++) {
                power[bin] += part[bin] * part[bin];
            }
        }
    }
    for (size_t t = 0; t < self->slices; t++) {
        const float* rows[] = {
            bss_spectrogram_row(self, self->raw_power, t - (t > 0)),
            bss_spectrogram_row(self, self->raw_power, t),
            bss_spectrogram_row(self, self->raw_power, t + (t + 1 < self->slices))};
        self->kernels->smooth(bss_spectrogram_row(self, self->power, t), rows, self->bins);
    }
}

void bss_spectrogram_synthesise(bss_spectrogram* self, const float* real, const float* imaginary,
                                float complex* sum)
{
    const size_t size = self->size;
    self->kernels->join(self->spectrum, real, imaginary, self->bins);
    if (self->type == BSS_REAL) {
        memset(self->spectrum + size / 2 + 1, 0, (size / 2 - 1) * sizeof(float complex));
        self->spectrum[0] /= 2;
        self->spectrum[size / 2] /= 2;
    }
    /* A real signal has kept half of its bins. */
    bss_stft_synthesise(&self->transforms[plan_of(size)], self->spectrum,
                        self->type == BSS_REAL ? 2 : 1, sum);
}
