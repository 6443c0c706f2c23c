/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/subbands.h"

#include "base/numbers.h"

#include <float.h>
#include <string.h>

/* No receiver's channels are alike to better than -30 dB, so no likeness counts for more. */
static const double mismatch = 1e-3;

bss_subbands bss_subbands_take(bss_arena* arena, size_t channels, size_t most)
{
    return (bss_subbands){
        .sums = bss_arena_take_raw(arena, most * channels * channels, sizeof(double complex)),
        .radians = bss_arena_take_raw(arena, most, sizeof(double)),
        .powers = bss_arena_take_raw(arena, most, sizeof(double))};
}

bss_block_analyser bss_block_analyser_take(bss_arena* arena, const bss_viewer* viewer, size_t most)
{
    const size_t channels = viewer->aligner.scratch.count;
    bss_block_analyser self = {
        .viewer = viewer,
        .arrays = bss_array_kernels_select(),
        .spectra = bss_signals_take(arena, BSS_COMPLEX, channels, most),
        .turned = bss_signals_take(arena, BSS_COMPLEX, bss_max(channels, 2), most + 1),
        .mirrored = viewer->aligner.scratch.type == BSS_REAL,
        .subbands = bss_subbands_take(arena, channels, most / BSS_SUBBAND_BINS)};
    for (size_t i = 0; (size_t)BSS_SHORTEST_BLOCK << i <= most; i++) {
        self.ffts[i] = bss_fft_plan(arena, BSS_SHORTEST_BLOCK << i, BSS_FFT_FORWARD);
    }
    return self;
}

/* The taper puts each bin half a step up. */
double bss_block_radians(const bss_block_analyser* analyser, double bin)
{
    const double tuned = (bin + 0.5) / (double)analyser->spectra.frames - 0.5;
    return BSS_TWO_PI * (analyser->band.centre + tuned / (double)analyser->band.decimation);
}

double bss_block_reach(const bss_block_analyser* analyser)
{
    return M_PI_2 /
           (bss_block_radians(analyser, BSS_SUBBAND_BINS) - bss_block_radians(analyser, 0));
}

/* Of about unit power in all, with 0 Hz in the middle. The difference of two bins is a sine taper.
 */
static void transform(bss_block_analyser* self, const bss_signals* view, size_t row)
{
    static const float taper[2] = {1, -1};
    const bss_aligner* aligner = &self->viewer->aligner;
    const size_t size = view->frames;
    float complex* samples = (float complex*)self->turned.at[0];
    float complex* bins = (float complex*)self->turned.at[1];
    const double energy = aligner->samples->energy(view->at[row], size * view->type);
    self->amplitudes[row] = sqrt(energy * (double)size) + sqrt((double)FLT_MIN);
    self->arrays->to_complex(view->type, samples, view->at[row], (float)(1 / self->amplitudes[row]),
                             size);
    bss_fft_run(self->ffts[__builtin_ctzl(size / BSS_SHORTEST_BLOCK)], samples, bins);
    bins[size] = bins[0] = 0; /* DC is alike on all channels, at any delay */
    for (size_t half = 0; half < 2; half++) {
        aligner->products->filter((const float*)bins + half * size, taper, 2, BSS_COMPLEX,
                                  self->spectra.at[row] + (1 - half) * size, size);
    }
}

static void find_centroids(bss_block_analyser* self)
{
    float* power = self->turned.at[0];
    memset(power, 0, self->spectra.frames * sizeof *power);
    for (size_t row = 0; row < self->spectra.count; row++) {
        self->arrays->add_power(power, (const float complex*)self->spectra.at[row], 1,
                                self->spectra.frames);
    }
    for (size_t i = 0; i < self->subbands.count; i++, power += BSS_SUBBAND_BINS) {
        float sum = FLT_MIN;
        float moment = 0;
        for (int bin = 0; bin < BSS_SUBBAND_BINS; bin++) {
            sum += power[bin];
            moment += power[bin] * (float)bin;
        }
        self->subbands.powers[i] = sum;
        self->subbands.radians[i] =
            bss_block_radians(self, (double)(i * BSS_SUBBAND_BINS) + moment / sum);
    }
}

static void measure(bss_block_analyser* self, const bss_signals* spectra)
{
    const size_t size = self->subbands.channels;
    self->is_turned = spectra == &self->turned;
    for (size_t i = 0; i < self->subbands.count; i++) {
        double complex* sums = bss_subband(&self->subbands, i);
        const float* in[BSS_MAX_CHANNELS];
        const size_t mirror = self->subbands.count - 1 - i;
        if (self->mirrored && mirror < i) {
            for (size_t entry = 0; entry < size * size; entry++) {
                sums[entry] = conj(bss_subband(&self->subbands, mirror)[entry]);
            }
            continue;
        }
        for (size_t row = 0; row < size; row++) {
            in[row] = spectra->at[row] + i * BSS_SUBBAND_BINS * BSS_COMPLEX;
        }
        self->viewer->aligner.samples->correlate(BSS_COMPLEX, in, size, in, size, BSS_SUBBAND_BINS,
                                                 sums);
        for (size_t row = 0; row < size; row++) {
            sums[row * (size + 1)] =
                creal(sums[row * (size + 1)]) * (1 + mismatch) + FLT_EPSILON * FLT_EPSILON;
            for (size_t other = 0; other < size; other++) {
                sums[row * size + other] *= self->amplitudes[row] * self->amplitudes[other];
            }
        }
    }
}

void bss_analyse_block(bss_block_analyser* analyser, const bss_alignment* alignment,
                       const bss_channel_list* channels, bss_band band, bss_stretch stretch)
{
    const bss_signals view = bss_view(analyser->viewer, alignment, channels, band, stretch);
    analyser->band = band;
    analyser->spectra.count = analyser->subbands.channels = view.count;
    analyser->spectra.frames = view.frames;
    analyser->subbands.count = view.frames / BSS_SUBBAND_BINS;
    for (size_t row = 0; row < view.count; row++) {
        transform(analyser, &view, row);
    }
    find_centroids(analyser);
    measure(analyser, &analyser->spectra);
}

void bss_turn_block(bss_block_analyser* analyser, const double* delays, const double* phases)
{
    const double first = bss_block_radians(analyser, 0);
    for (size_t row = 0; row < analyser->spectra.count; row++) {
        analyser->viewer->aligner.products->rotate(
            analyser->spectra.at[row], (const float[2]){0, 0},
            bss_phasor(first * delays[row] - (phases ? phases[row] : 0)),
            (bss_block_radians(analyser, 1) - first) * delays[row], analyser->turned.at[row],
            analyser->spectra.frames);
    }
    measure(analyser, &analyser->turned);
}
