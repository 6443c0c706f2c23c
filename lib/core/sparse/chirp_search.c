/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "sparse/chirp_search.h"

#include "math/quantile.h"

#include <stdlib.h>
#include <string.h>
#include <volk/volk.h>

enum {
    SEGMENTS = 16, /* in a span */
    FEWEST_SEGMENTS = 5,
    SCALES = 3,
    LONGEST_SEGMENT = 256, /* each scale's is a quarter of the last's */
    /* Segments are padded to twice their length. From one slope to the next, a line drifts by two
     * more of those bins over a span. One dechirping rate serves this many slopes, within 1 dB. */
    SLOPES_A_RATE = 64,
    MOST_SLOPES = LONGEST_SEGMENT * 5 / 4, /* each way: 1.25 bands a span */
    LINES_A_SPAN = 4,
    SLOPES_APART = 3,
    BLOCKS = 4 * SEGMENTS, /* that a span is reduced to for the coherent search */
    FOCUS_RATES = 8,       /* each way, in steps of 2 / span^2 */
};

/* Standard deviations by which a line must exceed noise; noise offers one in every few spans. */
static const double line_threshold = 4.7;
/* A long span is preferred to a short one that promises as much, since it knows the rate better. */
static const double short_span_discount = 0.7;

struct bss_chirp_search {
    bss_fft* segment_ffts[SCALES];
    bss_fft* block_fft;
    bss_chirp_candidate* candidates;
    size_t count;
    _Alignas(64) float complex padded[2 * LONGEST_SEGMENT];
    _Alignas(64) float complex spectrum[2 * LONGEST_SEGMENT];
    _Alignas(64) float complex dechirper[LONGEST_SEGMENT];
    /* Each row holds its spectrum twice over, so that a line may wrap round the band. */
    float (*rows)[4 * LONGEST_SEGMENT + 16];
    _Alignas(64) float sums[2 * LONGEST_SEGMENT];
    float peaks[2 * MOST_SLOPES + 1];
    size_t peak_bins[2 * MOST_SLOPES + 1];
    float complex blocks[BSS_MAX_CHANNELS][BLOCKS];
};

typedef struct {
    size_t scale, start, segment, segments;
} span;

static size_t segment_length(size_t scale)
{
    return LONGEST_SEGMENT >> (2 * scale);
}

bss_chirp_search* bss_chirp_search_create(bss_arena* arena, size_t most_frames)
{
    bss_chirp_search* self = BSS_TAKE(arena, bss_chirp_search, 1);
    if (!self) {
        return NULL;
    }
    size_t spans = 0;
    for (size_t scale = 0; scale < SCALES; scale++) {
        self->segment_ffts[scale] = bss_fft_plan(arena, 2 * segment_length(scale), BSS_FFT_FORWARD);
        spans += most_frames / (SEGMENTS * segment_length(scale)) + 1;
    }
    self->block_fft = bss_fft_plan(arena, 2 * BLOCKS, BSS_FFT_FORWARD);
    self->rows = bss_arena_take(arena, SEGMENTS, sizeof *self->rows);
    self->candidates = BSS_TAKE(arena, bss_chirp_candidate, spans * LINES_A_SPAN);
    return self;
}

static double rate_of_slope(const span* in, ptrdiff_t slope)
{
    return (double)slope / (double)(SEGMENTS * in->segment * in->segment);
}

/* Adds the power spectrum of `in` times the conjugate of the dechirper, padded to twice `count`. */
static void add_spectrum(bss_chirp_search* self, const bss_array_kernels* kernels,
                         const bss_fft* fft, const float complex* in, size_t count, float* sum)
{
    volk_32fc_x2_multiply_conjugate_32fc(self->padded, in, self->dechirper, count);
    bss_fft_run(fft, self->padded, self->spectrum);
    kernels->add_power(sum, self->spectrum, 1, 2 * count);
}

static void make_dechirper(bss_chirp_search* self, const bss_sweep_kernels* kernels, double rate,
                           double centre, size_t count)
{
    kernels->generate(self->dechirper, bss_sweep_from((bss_sweep){.rate = rate}, -centre), 1,
                      count);
    memset(self->padded + count, 0, count * sizeof(float complex));
}

/* Returns the most that any line through them could sum to. */
static float dechirp_segments(bss_chirp_search* self, const bss_chirp_residual* residual,
                              const span* in, double rate)
{
    const size_t bins = 2 * in->segment;
    make_dechirper(self, residual->kernels, rate, (double)(in->segment - 1) / 2, in->segment);
    float bound = 0;
    for (size_t s = 0; s < in->segments; s++) {
        memset(self->rows[s], 0, bins * sizeof(float));
        for (size_t c = 0; c < residual->channels; c++) {
            add_spectrum(self, residual->arrays, self->segment_ffts[in->scale],
                         residual->at[c] + in->start + s * in->segment, in->segment, self->rows[s]);
        }
        const float* row = self->rows[s];
        bound +=
            residual->kernels->sum_rows(self->rows[s] + bins, &row, 1, bins); /* and copies it */
    }
    return bound;
}

static size_t place_of(const float* values, size_t count, float value)
{
    size_t place = 0;
    while (place + 1 < count && values[place] != value) {
        place++;
    }
    return place;
}

/* The strongest line of one slope, if it passes the threshold. Bins are those at mid-span. */
static void sum_lines(bss_chirp_search* self, const bss_sweep_kernels* kernels, const span* in,
                      ptrdiff_t slope, double threshold)
{
    const size_t bins = 2 * in->segment;
    const float* rows[SEGMENTS];
    for (size_t s = 0; s < in->segments; s++) {
        const ptrdiff_t half_segments = (ptrdiff_t)(2 * s + 1) - (ptrdiff_t)in->segments;
        const size_t drift = (size_t)(slope * half_segments + SEGMENTS / 2) / SEGMENTS;
        rows[s] = self->rows[s] + (drift & (bins - 1));
    }
    const float peak = kernels->sum_rows(self->sums, rows, in->segments, bins);
    if (peak > threshold) {
        self->peaks[MOST_SLOPES + slope] = peak;
        self->peak_bins[MOST_SLOPES + slope] = place_of(self->sums, bins, peak);
    }
}

static void keep_best_lines(bss_chirp_search* self, const span* in, ptrdiff_t steepest,
                            double expected)
{
    float* peaks = self->peaks + MOST_SLOPES;
    const size_t frames = in->segments * in->segment;
    for (int line = 0; line < LINES_A_SPAN; line++) {
        ptrdiff_t best = 0;
        for (ptrdiff_t slope = -steepest; slope <= steepest; slope++) {
            best = peaks[slope] > peaks[best] ? slope : best;
        }
        if (peaks[best] == 0) {
            return;
        }
        const bss_sweep at_middle = {
            0, (double)self->peak_bins[MOST_SLOPES + best] / (double)(2 * in->segment),
            rate_of_slope(in, best)};
        self->candidates[self->count++] = (bss_chirp_candidate){
            .start = in->start,
            .end = in->start + frames,
            .segment = in->segment,
            .sweep = bss_sweep_from(at_middle, -(double)in->start - (double)(frames - 1) / 2),
            .power = peaks[best],
            .priority = (peaks[best] - expected) / (double)in->segment *
                        pow(short_span_discount, (double)in->scale)};
        for (ptrdiff_t slope = best - SLOPES_APART; slope <= best + SLOPES_APART; slope++) {
            peaks[labs(slope) <= steepest ? slope : best] = 0;
        }
    }
}

static void search_span(bss_chirp_search* self, const bss_chirp_residual* residual, const span* in,
                        double least_energy)
{
    const size_t frames = in->segments * in->segment;
    const double rms = bss_sparse_rms(BSS_COMPLEX, (const float* const*)residual->at,
                                      residual->channels, (ptrdiff_t)in->start, frames);
    const double expected = rms * rms * (double)(frames * residual->channels);
    const double terms = (double)(in->segments * residual->channels);
    const double threshold = fmax(expected * bss_gamma_quantile(terms, line_threshold),
                                  expected + least_energy * (double)in->segment);
    if (expected < least_energy) {
        return;
    }

    /* A real signal's falling lines mirror its rising ones. */
    const ptrdiff_t steepest = (ptrdiff_t)in->segment * MOST_SLOPES / LONGEST_SEGMENT;
    const ptrdiff_t first = residual->type == BSS_REAL ? 0 : -steepest;
    ptrdiff_t dechirped = PTRDIFF_MAX;
    float bound = 0;
    memset(self->peaks + MOST_SLOPES - steepest, 0, (size_t)(2 * steepest + 1) * sizeof(float));
    for (ptrdiff_t slope = first; slope <= steepest; slope++) {
        const ptrdiff_t nearest =
            (slope + (slope < 0 ? -1 : 1) * SLOPES_A_RATE / 2) / SLOPES_A_RATE;
        if (nearest != dechirped) {
            bound =
                dechirp_segments(self, residual, in, rate_of_slope(in, nearest * SLOPES_A_RATE));
            dechirped = nearest;
        }
        if (bound > threshold) {
            sum_lines(self, residual->kernels, in, slope, threshold);
        }
    }
    keep_best_lines(self, in, steepest, expected);
}

static int by_priority(const void* a, const void* b)
{
    const double first = ((const bss_chirp_candidate*)a)->priority;
    const double second = ((const bss_chirp_candidate*)b)->priority;
    return (first < second) - (first > second);
}

size_t bss_chirp_search_run(bss_chirp_search* self, bss_chirp_residual* residual, double least,
                            const bss_chirp_candidate** candidates)
{
    self->count = 0;
    for (size_t scale = 0; scale < SCALES; scale++) {
        const size_t segment = segment_length(scale);
        const size_t segments = bss_min(SEGMENTS, residual->frames / segment);
        const size_t frames = segments * segment;
        for (size_t start = 0; segments >= FEWEST_SEGMENTS && start + segment <= residual->frames;
             start += frames) {
            const span in = {scale, bss_min(start, residual->frames - frames), segment, segments};
            search_span(self, residual, &in, least / pow(short_span_discount, (double)scale));
        }
    }
    qsort(self->candidates, self->count, sizeof *self->candidates, by_priority);
    *candidates = self->candidates;
    return self->count;
}

/* Dechirps the candidate's span into blocks, and returns the power now along its line. */
static double reduce_to_blocks(bss_chirp_search* self, bss_chirp_residual* residual,
                               const bss_chirp_candidate* candidate, size_t length)
{
    const size_t count = (candidate->end - candidate->start) / length;
    const float complex* carrier =
        bss_chirp_carrier(residual, candidate->sweep, candidate->start, candidate->end);
    double power = 0;
    for (size_t c = 0; c < residual->channels; c++) {
        float complex* blocks = self->blocks[c];
        memset(blocks, 0, sizeof self->blocks[c]);
        residual->kernels->block_sums(blocks, residual->at[c] + candidate->start, carrier, count,
                                      length);
        for (size_t b = 0; b < count; b += 4) {
            power += bss_power(blocks[b] + blocks[b + 1] + blocks[b + 2] + blocks[b + 3]);
        }
    }
    return power;
}

bool bss_chirp_search_refine(bss_chirp_search* self, bss_chirp_residual* residual,
                             const bss_chirp_candidate* candidate, bss_sweep* sweep)
{
    const size_t length = candidate->segment * SEGMENTS / BLOCKS;
    if (reduce_to_blocks(self, residual, candidate, length) < 0.6 * candidate->power) {
        return false;
    }
    const double frames = (double)(candidate->end - candidate->start);
    float best = -1;
    bss_sweep offset = {0};
    for (int step = -FOCUS_RATES; step <= FOCUS_RATES; step++) {
        const double rate = 2 * step / (BLOCKS * frames / (double)length); /* cycles a block^2 */
        make_dechirper(self, residual->kernels, rate, (frames / (double)length - 1) / 2, BLOCKS);
        float powers[2 * BLOCKS] = {0};
        for (size_t c = 0; c < residual->channels; c++) {
            add_spectrum(self, residual->arrays, self->block_fft, self->blocks[c], BLOCKS, powers);
        }
        /* Only near the line, since a peak farther off belongs to another chirp. */
        for (int bin = -BLOCKS / 2; bin <= BLOCKS / 2; bin++) {
            const float power = powers[bin & (2 * BLOCKS - 1)];
            if (power > best) {
                best = power;
                offset.frequency = bin / (double)(2 * BLOCKS * length);
                offset.rate = rate / (double)(length * length);
            }
        }
    }
    *sweep = bss_sweep_times(candidate->sweep,
                             bss_sweep_from(offset, -(double)candidate->start - (frames - 1) / 2));
    return true;
}
