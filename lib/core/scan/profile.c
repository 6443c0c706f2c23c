/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/profile.h"

#include "base/numbers.h"

#include <string.h>

enum {
    MOST_EQUATIONS = 1024,
    PIECE_ROWS = 16,  /* half-overlapped spectra taken at a time */
    MOST_PIECES = 8,  /* spread over a stretch */
    FEWEST_SPANS = 4, /* of a transform in a stretch, or its taper would hide the two ends */
    PASSES = 5,
};

/* What a known transmission's spectrum, or a stranger's flat one, is worth, in spectra. */
static const float KNOWN_WEIGHT = 4;
static const float FLAT_WEIGHT = 1e-3F;

typedef struct bss_profile_equation {
    size_t source;
    size_t others;
    size_t other[BSS_MOST_AT_ONCE];
    float leak[BSS_MOST_AT_ONCE], noise_gain;
    float spectra; /* averaged in `power` */
    float power[BSS_SPECTRUM_POINTS];
} equation;

bss_profiler bss_profiler_take(bss_arena* arena)
{
    const size_t cells = (size_t)PIECE_ROWS * BSS_SPECTRUM_POINTS;
    return (bss_profiler){
        bss_sample_kernels_select(),
        bss_product_kernels_select(),
        bss_arena_take_raw(arena, MOST_EQUATIONS, sizeof(equation)),
        bss_signals_take(arena, BSS_COMPLEX, 1, cells),
        BSS_TAKE(arena, float complex, cells),
        bss_arena_take_raw(arena, BSS_MOST_FINDINGS, sizeof(float) * BSS_SPECTRUM_POINTS)};
}

static void measure_output(bss_profiler* profiler, const bss_stft* transform,
                           const bss_tuned* tuned, bss_span frames, const bss_signature* weights,
                           equation* result)
{
    const size_t points = transform->bins;
    const size_t hop = points / 2;
    const size_t rows = (size_t)bss_span_length(frames) / hop - 1;
    const size_t stride = bss_max(PIECE_ROWS, rows / MOST_PIECES);
    bss_matrix row = {.rows = 1, .columns = tuned->signals.count};
    for (size_t c = 0; c < row.columns; c++) {
        row.at[c] = conj(weights->at[c]);
    }
    memset(result->power, 0, sizeof result->power);
    result->spectra = 0;
    for (size_t first = 0; first < rows; first += stride) {
        const size_t count = bss_min(PIECE_ROWS, rows - first);
        const bss_signals in =
            bss_signals_part(&tuned->signals, frames.first + first * hop, (count + 1) * hop);
        const bss_signals out =
            bss_signals_mix(profiler->samples, &row, &in, NULL, &profiler->output);
        bss_stft_analyse(transform, BSS_COMPLEX, out.at[0], hop, count, profiler->spectra);
        profiler->products->power(BSS_COMPLEX, (const float*)profiler->spectra, out.at[0],
                                  count * points);
        for (size_t r = 0; r < count; r++) {
            for (size_t i = 0; i < points; i++) {
                result->power[i] += out.at[0][r * points + i];
            }
        }
        result->spectra += (float)count;
    }
    for (size_t i = 0; i < points; i++) {
        result->power[i] *= (float)tuned->unit / result->spectra;
    }
}

/* From a coarser transform, in place. */
static void refine(float* power, size_t coarse, size_t points)
{
    const size_t ratio = points / coarse;
    for (size_t i = coarse; i-- > 0 && ratio > 1;) {
        const float level = power[i];
        const float rise = i + 1 < coarse ? power[(i + 1) * ratio] - level : 0;
        for (size_t step = 0; step < ratio; step++) {
            power[i * ratio + step] = level + rise * (float)step / (float)ratio;
        }
    }
}

static size_t add_equations(bss_profiler* profiler, const bss_transforms* transforms,
                            const bss_tuned* tuned, const bss_sources* sources, bss_span frames,
                            size_t count)
{
    const size_t size = tuned->signals.count;
    const size_t points = bss_spectrum_points(tuned->slice);
    size_t coarse = points;
    while (coarse > BSS_NARROWEST_SLICE &&
           FEWEST_SPANS * coarse > (size_t)bss_span_length(frames)) {
        coarse /= 2;
    }
    bss_mixture mixture;
    bss_matrix inverse;
    bss_sources_mixture(sources, frames, &mixture);
    bss_mixture_invert(&mixture, size, &inverse);
    for (size_t k = 0; k < mixture.count && count < MOST_EQUATIONS; k++) {
        equation* next = &profiler->equations[count++];
        bss_signature weights;
        bss_member_weights(&mixture.members[k], &inverse, &weights);
        next->source = mixture.members[k].source;
        next->noise_gain = (float)creal(bss_signature_inner(&weights, &weights, size));
        next->others = 0;
        for (size_t other = 0; other < mixture.count; other++) {
            const bss_member* member = &mixture.members[other];
            if (other != k) {
                next->other[next->others] = member->source;
                next->leak[next->others++] =
                    (float)bss_power(bss_signature_inner(&weights, &member->signature, size));
            }
        }
        measure_output(profiler, bss_transform(transforms, coarse), tuned, frames, &weights, next);
        refine(next->power, coarse, points);
    }
    return count;
}

static int64_t next_edge(const bss_sources* sources, int64_t after, int64_t end)
{
    for (size_t i = 0; i < sources->count; i++) {
        end = bss_span_next_edge(sources->at[i].frames, after, end);
    }
    return end;
}

/* Least squares for one source with the others held, each equation weighed by its variance. */
static void solve_source(const equation* equations, size_t count, bss_sources* sources,
                         size_t index, const float* prior, const float* noise, size_t points)
{
    float* spectrum = sources->at[index].spectrum;
    const float weight = sources->at[index].track == BSS_NO_TRACK ? FLAT_WEIGHT : KNOWN_WEIGHT;
    float sum[BSS_SPECTRUM_POINTS];
    float weights[BSS_SPECTRUM_POINTS];
    for (size_t i = 0; i < points; i++) {
        const float precision =
            (spectrum[i] + noise[i]) / (fmaxf(prior[i], spectrum[i]) + noise[i]);
        weights[i] = weight * precision * precision;
        sum[i] = weights[i] * prior[i];
    }
    for (const equation* e = equations; e < equations + count; e++) {
        if (e->source != index) {
            continue;
        }
        float rest[BSS_SPECTRUM_POINTS];
        for (size_t i = 0; i < points; i++) {
            rest[i] = e->noise_gain * noise[i];
        }
        for (size_t other = 0; other < e->others; other++) {
            for (size_t i = 0; i < points; i++) {
                rest[i] += e->leak[other] * sources->at[e->other[other]].spectrum[i];
            }
        }
        for (size_t i = 0; i < points; i++) {
            const float precision = (spectrum[i] + noise[i]) / (spectrum[i] + rest[i]);
            weights[i] += e->spectra * precision * precision;
            sum[i] += e->spectra * precision * precision * (e->power[i] - rest[i]);
        }
    }
    for (size_t i = 0; i < points; i++) {
        spectrum[i] = sum[i] > 0 ? sum[i] / weights[i] : 0;
    }
}

void bss_measure_spectra(bss_profiler* profiler, const bss_transforms* transforms,
                         const bss_floor* floor, const bss_tuned* tuned, bss_sources* sources)
{
    const size_t points = bss_spectrum_points(tuned->slice);
    const int64_t frames = (int64_t)tuned->signals.frames;
    size_t count = 0;
    for (bss_span stretch = {0, 0}; stretch.end < frames;) {
        stretch = (bss_span){stretch.end, next_edge(sources, stretch.end, frames)};
        if (bss_span_length(stretch) >= BSS_NARROWEST_SLICE) {
            count = add_equations(profiler, transforms, tuned, sources, stretch, count);
        }
    }
    float noise[BSS_SPECTRUM_POINTS];
    for (size_t i = 0; i < points; i++) {
        const double bin = (double)bss_point_bin(tuned->slice, i);
        noise[i] = floor->power[(size_t)bss_clamp(bin, (double)tuned->bins.first,
                                                  (double)tuned->bins.end - 1)];
    }
    for (size_t k = 0; k < sources->count; k++) {
        bss_source* source = &sources->at[k];
        const double flat = bss_source_power(source) * tuned->unit;
        for (size_t i = 0; i < points; i++) {
            source->spectrum[i] = source->track == BSS_NO_TRACK ? (float)flat : source->spectrum[i];
            profiler->priors[k][i] = source->spectrum[i];
        }
    }
    for (int pass = 0; pass < PASSES; pass++) {
        for (size_t k = 0; k < sources->count; k++) {
            solve_source(profiler->equations, count, sources, k, profiler->priors[k], noise,
                         points);
        }
    }
}
