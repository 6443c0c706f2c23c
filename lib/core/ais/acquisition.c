/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/acquisition.h"

#include "ais/frame.h"
#include "base/numbers.h"
#include "dsp/peak.h"
#include "math/fft.h"

#include <math.h>
#include <string.h>
#include <volk/volk.h>

enum {
    BLOCK = BSS_AIS_ACQUISITION_BLOCK, /* so carriers are 150 Hz apart */
    BAND = BLOCK / 2, /* bins kept around a carrier, so that lags are two samples apart */
    LAGS = BSS_AIS_ACQUISITION_STEP / 2,
    OCCUPIED_BINS = 16, /* either side of a carrier, that hold most of a burst's power */
};

#define RADIANS_PER_BIN ((float)(2 * M_PI / BLOCK))
#define NOISE_MARGIN 4.2F    /* standard deviations of a match's square root */
#define LEAST_OCCUPANCY 0.3F /* of the fullest band's power, for a band to be searched */
#define LEAST_POWER 0.02F    /* of the block's mean: silence matches nothing */
#define TIME_PROBE 1.0       /* samples */
#define CARRIER_PROBE (60 * BSS_AIS_RADIANS_PER_HERTZ)
#define MOST_PROBES 2  /* by which a candidate may move */
#define SAME_START 2.5 /* samples */
#define SAME_CARRIER (200 * BSS_AIS_RADIANS_PER_HERTZ)

struct bss_ais_acquisition {
    _Alignas(64) float complex filters[BSS_AIS_PREAMBLES][BAND]; /* lowest frequency first */
    float complex white[BSS_AIS_MAX_ANTENNAS][BLOCK];
    float complex spectra[BSS_AIS_MAX_ANTENNAS][2 * BLOCK]; /* twice over, for wrapping */
    float complex product[BAND], correlation[BAND];
    float weights[LAGS];    /* turn a squared correlation into a match */
    float occupancy[BLOCK]; /* the power around each carrier */
    bss_fft *forward, *inverse;
    const bss_array_kernels* kernels;
};

/* Writes the known part of a preamble, and returns the sample at which it begins. */
static int preamble_waveform(const bss_ais_candidate* candidate, float index,
                             float complex* waveform)
{
    int8_t symbols[BSS_AIS_DATA_START];
    bss_ais_preamble(candidate->preamble, symbols);
    const bss_ais_timing timing = bss_ais_timing_at(candidate->start);
    bss_ais_waveform(&timing, index, candidate->carrier, symbols + BSS_AIS_ANCHOR,
                     BSS_AIS_KNOWN_SYMBOLS, waveform);
    return timing.first + BSS_AIS_ANCHOR_SAMPLES;
}

/* The start of a burst whose known part begins at this sample. */
static double start_before(double sample)
{
    return sample - BSS_AIS_ANCHOR_SAMPLES + 1.5;
}

bss_ais_acquisition* bss_ais_acquisition_create(bss_arena* arena)
{
    bss_ais_acquisition* self = BSS_TAKE(arena, bss_ais_acquisition, 1);
    bss_fft* forward = bss_fft_plan(arena, BLOCK, BSS_FFT_FORWARD);
    bss_fft* inverse = bss_fft_plan(arena, BAND, BSS_FFT_INVERSE);
    if (arena->failed) {
        return NULL;
    }
    self->kernels = bss_array_kernels_select();
    self->forward = forward;
    self->inverse = inverse;
    for (int p = 0; p < BSS_AIS_PREAMBLES; p++) {
        preamble_waveform(&(bss_ais_candidate){.start = start_before(0), .preamble = p},
                          BSS_AIS_MODULATION_INDEX, self->white[0]);
        bss_fft_run(self->forward, self->white[0], self->spectra[0]);
        for (int k = 0; k < BAND; k++) {
            self->filters[p][k] = conjf(self->spectra[0][(k - BAND / 2 + BLOCK) % BLOCK]) / BLOCK;
        }
    }
    return self;
}

bool bss_ais_same_candidate(const bss_ais_candidate* a, const bss_ais_candidate* b)
{
    return a->preamble == b->preamble && fabs(a->start - b->start) < SAME_START &&
           fabsf(a->carrier - b->carrier) < SAME_CARRIER;
}

typedef struct {
    bss_ais_candidate* best;
    int count, wanted;
} ranking;

static void rank(ranking* list, bss_ais_candidate candidate)
{
    if (list->count > 0 && list->count == list->wanted &&
        candidate.match <= list->best[list->count - 1].match) {
        return;
    }
    int place = 0;
    while (place < list->count && !bss_ais_same_candidate(&list->best[place], &candidate)) {
        place++;
    }
    if (place == list->count) {
        list->count += list->count < list->wanted;
        place = list->count - 1;
    } else if (list->best[place].match >= candidate.match) {
        return;
    }
    for (; place > 0 && list->best[place - 1].match < candidate.match; place--) {
        list->best[place] = list->best[place - 1];
    }
    list->best[place] = candidate;
}

/* sums[i] is the sum of `width` values from values[i * step]. */
static void window_sums(const float* values, int width, int step, int count, float* sums)
{
    double sum = 0;
    for (int j = 0; j < width; j++) {
        sum += values[j];
    }
    for (int i = 0; i < count; i++, values += step) {
        sums[i] = (float)sum;
        for (int j = 0; j < step; j++) {
            sum += values[width + j] - values[j];
        }
    }
}

static void transform_block(bss_ais_acquisition* self, const bss_ais_residual* residual, int first)
{
    const bss_ais_whitening whitening = bss_ais_whitening_of(residual, first, first + BLOCK, 1, 0);
    bss_ais_whiten(&whitening, residual, first, BLOCK, self->white[0], BLOCK);
    float power[BLOCK];
    float density[BLOCK + 2 * OCCUPIED_BINS] = {0};
    float gain = 0;
    for (int m = 0; m < residual->antennas; m++) {
        gain += crealf(bss_inner_product(whitening.matrix[m], whitening.matrix[m], m + 1));
    }
    for (int n = 0; n < BLOCK; n++) {
        power[n] = gain * fabsf(residual->model_error[first + n]) + LEAST_POWER;
    }
    for (int m = 0; m < residual->antennas; m++) {
        bss_fft_run(self->forward, self->white[m], self->spectra[m]);
        memcpy(self->spectra[m] + BLOCK, self->spectra[m], BLOCK * sizeof(float complex));
        residual->kernels->add_power(power, self->white[m], 1, BLOCK);
        residual->kernels->add_power(density, self->spectra[m] + BLOCK / 2 - OCCUPIED_BINS, 1,
                                     BLOCK + 2 * OCCUPIED_BINS);
    }
    window_sums(density, 2 * OCCUPIED_BINS, 1, BLOCK, self->occupancy);
    window_sums(power, BSS_AIS_KNOWN_SAMPLES, 2, LAGS, self->weights);
    for (int lag = 0; lag < LAGS; lag++) {
        self->weights[lag] =
            (float)residual->antennas / (BSS_AIS_KNOWN_SAMPLES * self->weights[lag]);
    }
}

static bss_ais_candidate best_lag(bss_ais_acquisition* self, const bss_ais_residual* residual,
                                  int bin, int preamble, int lags)
{
    float match[LAGS] = {0};
    for (int m = 0; m < residual->antennas; m++) {
        const float complex* band = self->spectra[m] + (bin - BAND / 2 + BLOCK) % BLOCK;
        volk_32fc_x2_multiply_32fc(self->product, band, self->filters[preamble], BAND);
        bss_fft_run(self->inverse, self->product, self->correlation);
        residual->kernels->add_power(match, self->correlation, 1, lags);
    }
    for (int lag = 0; lag < lags; lag++) {
        match[lag] *= self->weights[lag];
    }
    const int lag = (int)residual->kernels->largest(match, lags);
    return (bss_ais_candidate){start_before(2 * lag), (float)bin * RADIANS_PER_BIN, preamble,
                               match[lag]};
}

static void search_block(bss_ais_acquisition* self, const bss_ais_residual* residual, int first,
                         bss_ais_region region, ranking* list, bss_ais_work* work)
{
    transform_block(self, residual, first);
    const float* occupancy = self->occupancy + BLOCK / 2;
    const int low = (int)ceilf(region.low / RADIANS_PER_BIN);
    const int high = (int)floorf(region.high / RADIANS_PER_BIN);
    const int lags = (int)bss_min((size_t)(region.to - region.from + 1) / 2, LAGS);
    float fullest = 0;
    for (int bin = low; bin <= high; bin++) {
        fullest = fmaxf(fullest, occupancy[bin]);
    }
    for (int bin = low; bin <= high; bin++) {
        for (int p = 0; p < BSS_AIS_PREAMBLES && occupancy[bin] > LEAST_OCCUPANCY * fullest; p++) {
            bss_ais_candidate candidate = best_lag(self, residual, bin, p, lags);
            candidate.start += first;
            rank(list, candidate);
            *work += BSS_AIS_CORRELATION_WORK * (float)residual->antennas;
        }
    }
}

static void correlate(const bss_ais_residual* residual, int first, const float complex* waveform,
                      float complex* steering)
{
    for (int m = 0; m < residual->antennas; m++) {
        steering[m] =
            bss_inner_product(residual->samples[m] + first, waveform, BSS_AIS_KNOWN_SAMPLES) /
            BSS_AIS_KNOWN_SAMPLES;
    }
}

static float match_at(const bss_ais_residual* residual, const bss_ais_whitening* whitening,
                      bss_ais_candidate candidate, double delay, float shift)
{
    float complex waveform[BSS_AIS_KNOWN_SAMPLES];
    float complex steering[BSS_AIS_MAX_ANTENNAS];
    float complex white[BSS_AIS_MAX_ANTENNAS];
    candidate.start += delay;
    candidate.carrier += shift;
    correlate(residual, preamble_waveform(&candidate, BSS_AIS_MODULATION_INDEX, waveform), waveform,
              steering);
    return bss_ais_whiten_vector(whitening, steering, white);
}

/* Moves a candidate off the grid, and measures its match against its own samples' covariance. */
static void refine(const bss_ais_residual* residual, bss_ais_candidate* candidate)
{
    const int first = (int)candidate->start + BSS_AIS_ANCHOR_SAMPLES;
    const bss_ais_whitening white =
        bss_ais_whitening_of(residual, first, first + BSS_AIS_KNOWN_SAMPLES, 1, 0);
    const float middle = match_at(residual, &white, *candidate, 0, 0);
    const double delay =
        bss_parabolic_peak(match_at(residual, &white, *candidate, -TIME_PROBE, 0), middle,
                           match_at(residual, &white, *candidate, TIME_PROBE, 0), MOST_PROBES);
    const float shift = (float)bss_parabolic_peak(
        match_at(residual, &white, *candidate, 0, -CARRIER_PROBE), middle,
        match_at(residual, &white, *candidate, 0, CARRIER_PROBE), MOST_PROBES);
    candidate->start += delay * TIME_PROBE;
    candidate->carrier += shift * CARRIER_PROBE;
    candidate->match = match_at(residual, &white, *candidate, 0, 0);
}

int bss_ais_acquire(bss_ais_acquisition* acquisition, const bss_ais_residual* residual,
                    bss_ais_region region, int wanted, bss_ais_candidate* candidates,
                    bss_ais_work* work)
{
    bss_ais_candidate peaks[BSS_AIS_MAX_CANDIDATES] = {0};
    ranking coarse = {peaks, 0, wanted};
    for (; region.from < region.to; region.from += BSS_AIS_ACQUISITION_STEP) {
        search_block(acquisition, residual, region.from + BSS_AIS_ANCHOR_SAMPLES, region, &coarse,
                     work);
    }
    const float margin = sqrtf((float)residual->antennas) + NOISE_MARGIN;
    ranking fine = {candidates, 0, wanted};
    for (int i = 0; i < coarse.count; i++) {
        refine(residual, &peaks[i]);
        *work += BSS_AIS_CANDIDATE_WORK;
        if (peaks[i].match * BSS_AIS_KNOWN_SAMPLES > margin * margin) {
            rank(&fine, peaks[i]);
        }
    }
    return fine.count;
}

int bss_ais_correlate_block(bss_ais_acquisition* acquisition, float complex* block,
                            bss_ais_region region, int wanted, bss_ais_candidate* candidates,
                            bss_ais_work* work)
{
    float no_error[BLOCK] = {0};
    const bss_ais_residual view = {{block}, no_error, 1, BLOCK, 0, acquisition->kernels};
    ranking list = {candidates, 0, wanted};
    search_block(acquisition, &view, 0, region, &list, work);
    for (int i = 0; i < list.count; i++) {
        candidates[i].start += region.from + BSS_AIS_ANCHOR_SAMPLES;
    }
    return list.count;
}

void bss_ais_start_track(bss_ais_track* track, const bss_ais_candidate* candidate, float index)
{
    track->sync = *candidate;
    track->oscillator = (bss_ais_oscillator){0};
    track->index = index;
    track->fits = 0;
    track->longest = BSS_AIS_ONE_SLOT_LIMIT;
    track->verified = track->settled = track->refined = track->repaired = track->collided =
        track->closed = track->abandoned = track->alone = track->clean = false;
    track->frame_end = BSS_AIS_DATA_START;
    memset(track->waveform, 0, BSS_AIS_ANCHOR_SAMPLES * sizeof *track->waveform);
    track->first = preamble_waveform(candidate, index, track->waveform + BSS_AIS_ANCHOR_SAMPLES) -
                   BSS_AIS_ANCHOR_SAMPLES;
    track->length = BSS_AIS_ANCHOR_SAMPLES + BSS_AIS_KNOWN_SAMPLES;
}

void bss_ais_measure_steering(const bss_ais_residual* residual, bss_ais_track* track)
{
    correlate(residual, track->first + BSS_AIS_ANCHOR_SAMPLES,
              track->waveform + BSS_AIS_ANCHOR_SAMPLES, track->steering);
}
