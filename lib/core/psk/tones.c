/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/tones.h"

#include "psk/candidates.h"
#include "psk/smoother.h"

#include <string.h>

enum {
    SEGMENT = BSS_PSK_SEGMENT,
    STEADY_SAMPLES = 3072, /* over which a search takes a tone's gains as constant */
    SHORT_RUN = STEADY_SAMPLES / 16,
    TELLING_SEGMENTS = 16, /* that can show a tone to have gone */
};
#define SURENESS 7.0 /* nats by which a line must beat the best that a signal's data would make */
#define SKIRTS 0.05  /* of a tone's power, that its phase noise may leave */
#define LIKE_POWER 0.1

static size_t length_of(const bss_psk_samples* window)
{
    return (size_t)(window->to - window->from);
}

/* An odd number, so that one lies about the middle. */
static size_t parts_of(const bss_psk_samples* window)
{
    return length_of(window) / STEADY_SAMPLES | 1;
}

/* A tone's gains at the middle of a part of the window. */
static bss_psk_tone measure(const bss_line_finder* lines, const bss_psk_samples* window,
                            double frequency, size_t part, size_t parts, bool subtract)
{
    const size_t length = length_of(window);
    const size_t from = length * part / parts;
    const size_t count = length * (part + 1) / parts - from;
    bss_psk_tone tone = {BSS_TWO_PI * frequency,
                         (double)window->from + (double)from + 0.5 * (double)count, .gain = {0}};
    lines->sweeps->generate(lines->values,
                            (bss_sweep){-0.5 * frequency * (double)count, frequency, 0}, 1, count);
    for (size_t a = 0; a < window->antennas; a++) {
        float complex* samples = window->at[a] + from;
        tone.gain[a] = bss_inner_product(samples, lines->values, count) / (double)count;
        if (subtract) {
            lines->kernels->add_scaled(BSS_COMPLEX, samples, lines->values, -tone.gain[a], count);
        }
    }
    return tone;
}

/* The power about a frequency, within a band of 1 / SHORT_RUN. */
static double power_near(const bss_line_finder* lines, const bss_psk_samples* window,
                         double frequency)
{
    const size_t runs = length_of(window) / SHORT_RUN;
    float complex sums[BSS_PSK_LAST_WINDOW / SHORT_RUN];
    double power = 0;
    lines->sweeps->generate(lines->values, (bss_sweep){.frequency = frequency}, 1,
                            runs * SHORT_RUN);
    for (size_t a = 0; a < window->antennas; a++) {
        lines->sweeps->block_sums(sums, window->at[a], lines->values, runs, SHORT_RUN);
        power += crealf(bss_inner_product(sums, sums, runs));
    }
    return power / (double)(runs * SHORT_RUN * SHORT_RUN);
}

/* A preamble, a hop or a hump of FSK makes a line too, but leaves skirts when that is taken out. */
static bool has_skirts(const bss_line_finder* lines, const bss_psk_samples* rest,
                       const bss_psk_tone* tone)
{
    const double frequency = tone->frequency / BSS_TWO_PI;
    const double aside = 4.0 / SHORT_RUN;
    const double beside =
        power_near(lines, rest, frequency - aside) + power_near(lines, rest, frequency + aside);
    return power_near(lines, rest, frequency) > beside + SKIRTS * bss_psk_total_power(tone->gain);
}

/* The frequency of the most prominent, in cycles a sample; NaN if there is none. */
static double find_line(bss_line_finder* lines, const bss_psk_samples* window)
{
    const size_t length = length_of(window);
    for (size_t a = 0; a < window->antennas; a++) {
        (a == 0 ? bss_line_spectrum : bss_line_add_spectrum)(lines, BSS_COMPLEX,
                                                             (float*)window->at[a], length, 1);
    }
    const bss_psk_peaks peaks =
        bss_psk_find_peaks(lines, -0.5, 0.5, log((double)length) + SURENESS);
    return peaks.count > 0 ? peaks.lines[0].frequency : NAN;
}

static void subtract(const bss_line_finder* lines, const bss_psk_samples* window, double frequency)
{
    for (size_t i = 0; i < parts_of(window); i++) {
        measure(lines, window, frequency, i, parts_of(window), true);
    }
}

static bss_psk_samples copy_of(const bss_psk_samples* window, float complex* const* scratch)
{
    bss_psk_samples copy = *window;
    for (size_t a = 0; a < window->antennas; a++) {
        copy.at[a] = memcpy(scratch[a], window->at[a], length_of(window) * sizeof(float complex));
    }
    return copy;
}

static bss_psk_samples take_out_lines(bss_line_finder* lines, const bss_psk_samples* window,
                                      float complex* const* scratch, bss_psk_tones* tones)
{
    const size_t parts = parts_of(window);
    bss_psk_samples rest = *window;
    double strongest = 0;
    for (tones->count = 0;; tones->count++) {
        const double frequency = find_line(lines, &rest);
        if (isnan(frequency)) {
            return rest;
        }
        const bss_psk_tone tone = measure(lines, &rest, frequency, parts / 2, parts, false);
        if (tones->count == BSS_PSK_TONES) {
            /* So many lines of like power are those of something that repeats. */
            tones->count =
                bss_psk_total_power(tone.gain) > LIKE_POWER * strongest ? 0 : tones->count;
            return tones->count > 0 ? rest : *window;
        }
        rest = tones->count == 0 ? copy_of(window, scratch) : rest;
        subtract(lines, &rest, frequency);
        tones->items[tones->count] = tone;
        strongest = fmax(strongest, bss_psk_total_power(tone.gain));
    }
}

/* The square of such sidebands has a line in phase with the tone's square. That of phase modulation
 * is opposite, and a carrier that merely leaks is weak. */
bool bss_psk_is_carrier_of(const float complex* rest, size_t count, double complex amplitude,
                           double frequency)
{
    const double least_share = 0.3; /* of the sidebands' power: OOK and FSK have 1 */
    const double sureness = 20;     /* 10 nats, at two samples to each independent one */
    const double complex step = bss_phasor(-2 * frequency);
    double complex phasor = bss_phasor(-2 * carg(amplitude));
    double complex line = 0;
    double chance = 0;
    for (size_t n = 0; n < count; n++, phasor *= step) {
        line += (double complex)rest[n] * rest[n] * phasor;
        chance += pow(bss_power(rest[n]), 2);
    }
    return creal(line) > 0 && bss_power(line) > sureness * chance &&
           bss_power(amplitude) > least_share * cabs(line) / (double)count;
}

bss_psk_samples bss_psk_find_tones(bss_line_finder* lines, const bss_psk_samples* window,
                                   float complex* const* scratch, bss_psk_tones* tones)
{
    bss_psk_samples rest = take_out_lines(lines, window, scratch, tones);
    const size_t all = tones->count;
    tones->count = 0;
    for (size_t t = 0; t < all; t++) {
        const bss_psk_tone* tone = &tones->items[t];
        const double complex turn = bss_psk_tone_turn(tone, (double)window->from);
        bool is_modulated = has_skirts(lines, &rest, tone);
        for (size_t a = 0; a < window->antennas; a++) {
            is_modulated |= bss_psk_is_carrier_of(rest.at[a], length_of(window),
                                                  tone->gain[a] * turn, tone->frequency);
        }
        if (!is_modulated) {
            tones->items[tones->count++] = tones->items[t];
        }
    }
    if (tones->count < all) {
        rest = copy_of(window, scratch);
        for (size_t t = 0; t < tones->count; t++) {
            subtract(lines, &rest, tones->items[t].frequency / BSS_TWO_PI);
        }
    }
    return rest;
}

double bss_psk_refit_tones(bss_psk_block* block, const bss_psk_tones* tones)
{
    double change = 0;
    for (size_t t = 0; t < tones->count; t++) {
        bss_psk_tone_lane* lane = &block->tones[t];
        bss_psk_measurements seen;
        bss_psk_gains errors;
        for (size_t a = 0; a < block->antennas; a++) {
            block->kernels->correlate(block->residual[a], lane->carrier, block->segments,
                                      errors[a]);
        }
        for (size_t j = 0; j < block->segments; j++) {
            const bool trusted = bss_psk_is_in_core(block, j) && j * SEGMENT >= block->heard_from &&
                                 (j + 1) * SEGMENT <= block->heard_to;
            seen.weights[j] = trusted ? SEGMENT : BSS_PSK_HELD_WEIGHT;
            for (size_t a = 0; a < block->antennas; a++) {
                seen.gains[a][j] = lane->gains[a][j] + (trusted ? errors[a][j] / SEGMENT : 0);
            }
        }
        bss_psk_gains steps;
        const double energy = bss_psk_smooth_gains(block, &seen, lane->gains, steps);
        change += energy / bss_sum(seen.weights, block->segments);
        bss_psk_subtract_wave(block, lane->carrier, steps, block->samples);
        bss_psk_subtract_wave(block, lane->carrier, steps, block->residual);
    }
    return change;
}

void bss_psk_anchor_tones(const bss_psk_block* block, bss_psk_tones* tones, int64_t time)
{
    const size_t first = block->margin;
    const size_t last = bss_psk_core_end(block) - 1;
    const double samples = (double)((last - first + 1) * SEGMENT);
    const size_t here =
        bss_min(bss_max(bss_psk_segment_at(block, (double)(time - block->origin)), first), last);
    const double centre = ((double)here + 0.5) * SEGMENT;
    size_t kept = 0;
    for (size_t t = 0; t < tones->count; t++) {
        const bss_psk_tone_lane* lane = &block->tones[t];
        bss_psk_tone tone = tones->items[t];
        for (size_t a = 0; a < block->antennas; a++) {
            tone.gain[a] = lane->gains[a][here] * bss_phasor(tone.frequency * centre);
        }
        tone.anchor = (double)block->origin + centre;
        const double complex turn = bss_psk_gain_turn(block, lane->gains, first, last);
        const double snr = cabs(turn) * SEGMENT / block->metric.noise; /* of the whole core */
        /* Half of the error is taken, as far as it passes three deviations of a phase's slope. */
        const double error = carg(turn) / SEGMENT;
        const double significance = pow(error * samples, 2) * snr / 6 / 9;
        tone.frequency += 0.5 * error * significance / (1 + significance);
        /* Noise alone gives a line 2 for each antenna. */
        if (snr > 4 * (double)block->antennas || last - first < TELLING_SEGMENTS) {
            tones->items[kept++] = tone;
        }
    }
    tones->count = kept;
}
