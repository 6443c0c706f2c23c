/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "sparse/chirp_residual.h"

#include "math/quantile.h"

#include <string.h>

void bss_chirp_residual_init(bss_chirp_residual* self, bss_arena* arena, size_t channels,
                             bss_sample_type type, size_t most_frames)
{
    const size_t longest = bss_chirp_padded_size(most_frames);
    *self = (bss_chirp_residual){.kernels = bss_sweep_kernels_select(),
                                 .arrays = bss_array_kernels_select(),
                                 .samples = bss_sample_kernels_select(),
                                 .channels = channels,
                                 .type = type};
    for (size_t c = 0; c < channels; c++) {
        self->at[c] = bss_arena_take_raw(arena, most_frames, sizeof(float complex));
    }
    self->carrier = bss_arena_take_raw(arena, longest, sizeof(float complex));
    self->beam = bss_arena_take_raw(arena, longest, sizeof(float complex));
    self->spectrum = bss_arena_take_raw(arena, longest, sizeof(float complex));
    self->sums = bss_arena_take_raw(arena, longest, sizeof(float complex));
    self->power = bss_arena_take_raw(arena, longest, sizeof(float));
    for (size_t size = BSS_CHIRP_MIN_FRAMES; size <= longest; size *= 2) {
        self->forward[__builtin_ctzl(size)] = bss_fft_plan(arena, size, BSS_FFT_FORWARD);
        self->inverse[__builtin_ctzl(size)] = bss_fft_plan(arena, size, BSS_FFT_INVERSE);
    }
}

void bss_chirp_residual_load(bss_chirp_residual* self, const float* const* in, ptrdiff_t first,
                             size_t frames)
{
    self->frames = frames;
    self->scale = bss_sparse_rms(self->type, in, self->channels, first, frames);
    const float gain = self->scale > 0 ? (float)(1 / self->scale) : 0;
    for (size_t c = 0; c < self->channels; c++) {
        bss_sparse_load(self->at[c], self->type, in[c] + first * (ptrdiff_t)self->type, frames,
                        gain, 0);
    }
}

const float complex* bss_chirp_carrier(bss_chirp_residual* self, bss_sweep sweep, size_t start,
                                       size_t end)
{
    self->kernels->generate(self->carrier, bss_sweep_from(sweep, (double)start), 1, end - start);
    return self->carrier;
}

const float complex* bss_chirp_waveform(bss_chirp_residual* self, const bss_chirp* chirp,
                                        size_t start)
{
    return chirp->waveform ? chirp->waveform + start
                           : bss_chirp_carrier(self, chirp->sweep, start, chirp->end);
}

void bss_chirp_add(bss_chirp_residual* self, const bss_chirp* chirp, double sign)
{
    const float complex* waveform = bss_chirp_waveform(self, chirp, chirp->start);
    for (size_t c = 0; c < self->channels; c++) {
        self->arrays->add_scaled(self->type, self->at[c] + chirp->start, waveform,
                                 (float complex)(sign * chirp->gains.at[c]),
                                 chirp->end - chirp->start);
    }
}

void bss_chirp_beamform(bss_chirp_residual* self, const bss_direction* direction, size_t start,
                        size_t end)
{
    double complex weights[BSS_MAX_CHANNELS];
    const float* in[BSS_MAX_CHANNELS];
    for (size_t c = 0; c < self->channels; c++) {
        weights[c] = bss_chirp_analytic_gain(self) * conj(direction->at[c]);
        in[c] = (const float*)(self->at[c] + start);
    }
    float* out = (float*)self->beam;
    self->samples->mix(BSS_COMPLEX, weights, NULL, 1, self->channels, in, &out, end - start);
}

void bss_chirp_transform(bss_chirp_residual* self, size_t size)
{
    bss_fft_run(self->forward[__builtin_ctzl(size)], self->beam, self->spectrum);
    memset(self->power, 0, size * sizeof(float));
    self->arrays->add_power(self->power, self->spectrum, 1, size);
}

double bss_chirp_noise_in_bins(const bss_chirp_residual* self, size_t size, ptrdiff_t first,
                               ptrdiff_t step, size_t count)
{
    float bins[256];
    count = bss_min(count, BSS_COUNT(bins));
    for (size_t i = 0; i < count; i++) {
        bins[i] = self->power[(size_t)(first + (ptrdiff_t)i * step) & (size - 1)];
    }
    return bss_quantile(bins, count, 0.5) / M_LN2;
}

/* Kadane's algorithm. */
void bss_chirp_best_run(const bss_chirp_residual* self, size_t from, size_t to, double bonus,
                        bss_chirp* chirp)
{
    size_t start = from;
    size_t best_start = from;
    size_t best_end = to;
    float sum = from == 0 ? (float)bonus : 0;
    float best = 0;
    for (size_t n = from; n < to; n++) {
        sum += self->power[n - from];
        if (__builtin_expect(sum < 0 && n + 1 < to, 0)) {
            sum = 0;
            start = n + 1;
        }
        best_start = sum > best ? start : best_start;
        best_end = sum > best ? n + 1 : best_end;
        best = sum > best ? sum : best;
    }
    if (to == self->frames && sum + bonus > best) {
        best_start = start;
        best_end = to;
    }
    if (best_end - best_start >= BSS_CHIRP_MIN_FRAMES) {
        chirp->start = best_start;
        chirp->end = best_end;
    }
}

void bss_chirp_surroundings(const bss_chirp_residual* self, const bss_chirp* chirp, size_t* from,
                            size_t* to)
{
    const size_t margin = (chirp->end - chirp->start) / 2;
    *from = chirp->start - bss_min(chirp->start, margin);
    *to = bss_min(chirp->end + margin, self->frames);
}
