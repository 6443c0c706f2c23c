/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/notch.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    BINS = BSS_AIS_SPECTRUM_BINS,
    HOP = BSS_AIS_NOTCH_HOP,
    SEGMENT = 2 * HOP,
    LINE_REACH = 2,  /* bins either side of a line, under a Hann taper */
    MARGIN = 8,      /* bins at each end that lack neighbours */
    SHORT_HOP = 128, /* samples, over which a phase shows an error of up to two bins */
};

/* A bin's prominence counts up to LINE_CEILING in each block, and noise has about 1.2. */
#define LINE_CEILING 8.0F
#define BLOCK_WEIGHT (1.0F / 8)
#define LINE_PROMINENCE 4.0F
#define LOST_PROMINENCE 2.0F

/* Blocks of 6.7 ms. A message that is all zeros makes a line of 17, which may be seen as 25. */
enum { SUSPECT_AGE = 12, CARRIER_AGE = 28, LONGEST_WAIT = 12 * BINS / 2 };

#define FREQUENCY_GAIN 0.25 /* a segment, of the frequency-locked loop */
#define DIFFUSION_GAIN 0.1F
#define LEAST_DIFFUSION 1e-5F /* of the carrier's power */
#define RADIANS_PER_BIN (BSS_TWO_PI / BINS)

static void update_prominence(float* restrict prominence, const float* restrict power, float weight)
{
    for (int k = MARGIN; k < BINS - MARGIN; k++) {
        const float* bin = power + k;
        const float around = (bin[-7] + bin[-5] + bin[-3] + bin[3] + bin[5] + bin[7]) / 6;
        const float ratio = *bin / (around + *bin / 1e3F + (float)BSS_AIS_SILENCE);
        prominence[k] += weight * ((ratio < LINE_CEILING ? ratio : LINE_CEILING) - prominence[k]);
    }
}

static bool is_known(const bss_ais_notch* notch, int bin)
{
    for (int i = 0; i < notch->count; i++) {
        if (abs(notch->carriers[i].bin - bin) <= LINE_REACH + 1) {
            return true;
        }
    }
    return false;
}

static void find_new_carriers(bss_ais_notch* notch, const float* power, int blocks)
{
    int oldest = 0;
    for (int k = 0; k < BINS; k++) {
        notch->ages[k] =
            notch->prominence[k] > LINE_PROMINENCE ? MIN(notch->ages[k] + blocks, CARRIER_AGE) : 0;
        oldest = MAX(oldest, notch->ages[k]);
    }
    notch->undecided = false;
    for (int k = MARGIN; oldest >= SUSPECT_AGE && k < BINS - MARGIN; k++) {
        if (notch->ages[k] < SUSPECT_AGE || notch->count == BSS_AIS_MAX_CARRIERS ||
            is_known(notch, k)) {
            continue;
        }
        notch->undecided = true;
        if (notch->ages[k] == CARRIER_AGE && power[k] >= power[k - 1] && power[k] >= power[k + 1]) {
            notch->carriers[notch->count++] =
                (bss_ais_carrier){.bin = k, .frequency = (k - BINS / 2.0) * RADIANS_PER_BIN};
        }
    }
}

int bss_ais_notch_delay(const bss_ais_notch* notch)
{
    return notch->undecided ? LONGEST_WAIT : 0;
}

void bss_ais_notch_watch(bss_ais_notch* notch, float* power, int blocks)
{
    update_prominence(notch->prominence, power, (float)blocks * BLOCK_WEIGHT);
    for (int i = notch->count - 1; i >= 0; i--) {
        const float* prominence = notch->prominence + notch->carriers[i].bin;
        if (fmaxf(prominence[0], fmaxf(prominence[-1], prominence[1])) < LOST_PROMINENCE) {
            notch->carriers[i] = notch->carriers[--notch->count];
        }
    }
    find_new_carriers(notch, power, blocks);
    for (int i = 0; i < notch->count; i++) {
        float* line = power + notch->carriers[i].bin;
        const float around = fminf(line[-MARGIN], line[MARGIN - 1]);
        for (int k = 1 - MARGIN; k < MARGIN; k++) {
            line[k] = fminf(line[k], around);
        }
    }
}

/* A segment of the carrier under a Hann taper. Segments that overlap by half add up to 1. */
static void make_segment(double frequency, float complex* segment)
{
    const double complex carrier_step = bss_phasor(frequency);
    const double complex taper_step = bss_phasor(BSS_TWO_PI / SEGMENT);
    double complex carrier = 1;
    double complex taper = 1;
    for (int n = 0; n < SEGMENT; n++, carrier *= carrier_step, taper *= taper_step) {
        segment[n] = (float complex)((1 - creal(taper)) / 2 * carrier);
    }
}

static void measure(const bss_ais_residual* residual, const float complex* segment, int first,
                    float complex* amplitudes)
{
    for (int m = 0; m < residual->antennas; m++) {
        amplitudes[m] = bss_inner_product(residual->samples[m] + first, segment, SEGMENT) / HOP;
    }
}

/* The variance that bursts and noise give a measurement: the power just beside the carrier. */
static float measurement_variance(const bss_ais_residual* residual, const bss_ais_carrier* carrier)
{
    static const int places[] = {-5, -3, 3, 5}; /* in the segment's own bins, where it has nulls */
    float complex segment[SEGMENT];
    float complex beside[BSS_AIS_MAX_ANTENNAS];
    const size_t count = BSS_COUNT(places);
    float power = 0;
    for (size_t i = 0; i < count; i++) {
        make_segment(carrier->frequency + places[i] * BSS_TWO_PI / SEGMENT, segment);
        measure(residual, segment, carrier->position, beside);
        power += crealf(bss_inner_product(beside, beside, residual->antennas));
    }
    return power / (float)count;
}

/* Refines the bin's frequency from the phase that the carrier gains over short hops. */
static void acquire(bss_ais_carrier* carrier, const bss_ais_residual* residual, int from)
{
    float complex segment[SEGMENT];
    float complex early[BSS_AIS_MAX_ANTENNAS];
    float complex late[BSS_AIS_MAX_ANTENNAS];
    for (int hop = SHORT_HOP; hop <= HOP; hop *= 2) {
        make_segment(carrier->frequency, segment);
        double complex turn = 0;
        for (int first = from; first + hop + SEGMENT <= residual->length; first += HOP) {
            measure(residual, segment, first, early);
            measure(residual, segment, first + hop, late);
            turn += bss_inner_product(late, early, residual->antennas);
        }
        carrier->frequency += carg(turn * bss_phasor(-carrier->frequency * hop)) / hop;
    }
    /* As if there had been a segment before, so that the notch is at its full depth at once. */
    make_segment(carrier->frequency, segment);
    measure(residual, segment, from, carrier->amplitudes);
    for (int m = 0; m < residual->antennas; m++) {
        carrier->amplitudes[m] *= (float complex)bss_phasor(-carrier->frequency * HOP);
    }
    memcpy(carrier->tail, segment + HOP, sizeof carrier->tail);
    carrier->position = from;
    carrier->variance = measurement_variance(residual, carrier);
    carrier->started = true;
}

/* Replaces the measured amplitudes by the filter's. */
static void filter_amplitudes(bss_ais_carrier* carrier, const bss_ais_residual* residual,
                              float complex* amplitudes)
{
    const float complex turn = (float complex)bss_phasor(carrier->frequency * HOP);
    const float noise = measurement_variance(residual, carrier) + (float)BSS_AIS_SILENCE;
    float innovation = 0;
    float power = 0;
    for (int m = 0; m < residual->antennas; m++) {
        innovation += (float)bss_power(amplitudes[m] - turn * carrier->amplitudes[m]);
        power += (float)bss_power(amplitudes[m]);
    }
    /* Four samples of the noise may be well under its mean. */
    const float unexplained = fmaxf(innovation - 4 * noise - carrier->variance, 0);
    carrier->diffusion += DIFFUSION_GAIN * (unexplained - carrier->diffusion);
    const float variance =
        carrier->variance + fmaxf(carrier->diffusion, unexplained) + LEAST_DIFFUSION * power;
    const float gain = variance / (variance + noise);
    carrier->variance = gain * noise;
    for (int m = 0; m < residual->antennas; m++) {
        amplitudes[m] = gain * amplitudes[m] + (1 - gain) * turn * carrier->amplitudes[m];
    }
}

static void subtract_hop(bss_ais_carrier* carrier, bss_ais_residual* residual)
{
    float complex segment[SEGMENT];
    float complex amplitudes[BSS_AIS_MAX_ANTENNAS];
    make_segment(carrier->frequency, segment);
    measure(residual, segment, carrier->position, amplitudes);
    filter_amplitudes(carrier, residual, amplitudes);
    for (int m = 0; m < residual->antennas; m++) {
        float complex* samples = residual->samples[m] + carrier->position;
        residual->kernels->add_scaled(BSS_COMPLEX, samples, carrier->tail, -carrier->amplitudes[m],
                                      HOP);
        residual->kernels->add_scaled(BSS_COMPLEX, samples, segment, -amplitudes[m], HOP);
    }
    const double complex turn =
        bss_inner_product(amplitudes, carrier->amplitudes, residual->antennas);
    carrier->frequency += FREQUENCY_GAIN * carg(turn * bss_phasor(-carrier->frequency * HOP)) / HOP;
    carrier->bin = (int)lround(
        bss_clamp(carrier->frequency / RADIANS_PER_BIN + BINS / 2.0, MARGIN, BINS - MARGIN - 1));
    memcpy(carrier->tail, segment + HOP, sizeof carrier->tail);
    memcpy(carrier->amplitudes, amplitudes, sizeof amplitudes);
    carrier->position += HOP;
}

void bss_ais_notch_subtract(bss_ais_notch* notch, bss_ais_residual* residual, int from)
{
    for (int i = 0; i < notch->count; i++) {
        bss_ais_carrier* carrier = &notch->carriers[i];
        if (!carrier->started) {
            acquire(carrier, residual, from);
        }
        while (carrier->position + SEGMENT <= residual->length) {
            subtract_hop(carrier, residual);
        }
    }
}

void bss_ais_notch_shift(bss_ais_notch* notch, int count)
{
    for (int i = 0; i < notch->count; i++) {
        notch->carriers[i].position -= count;
    }
}
