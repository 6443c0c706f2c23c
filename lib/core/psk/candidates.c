/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/candidates.h"

#include "kernels/arrays.h"
#include "psk/ranking.h"

#include <stdlib.h>
#include <string.h>
#include <volk/volk.h>

enum {
    OVERSAMPLING = 4, /* x^4 is then free of aliases as far as its side lines */
    FIRST_BINS = 8192,
    MOST_SYMBOLS = (FIRST_BINS << 2 * (BSS_PSK_WINDOW_SIZES - 1)) / 2 / OVERSAMPLING,
};
/* Symbol rates by which a carrier may lie off the middle of what the spectrum shows. */
#define CARRIER_RANGE 0.3
#define LEAST_MAIN 6.0

typedef struct {
    bss_psk_candidate_finder* finder;
    const bss_psk_samples* window;
    bss_psk_candidates* found;
    size_t length;
    double sureness; /* nats by which lines must beat the best that noise would make */
    size_t beam;
    double period, centre;   /* samples, and radians a sample */
    size_t symbols;          /* an even number, about the window's middle */
    double complex envelope; /* the line of |x|^2 at the symbol rate */
    double power;
} context;

bss_psk_candidate_finder bss_psk_candidate_finder_take(bss_arena* arena, size_t antennas,
                                                       const bss_psk_pulse_workspace* pulses)
{
    bss_psk_candidate_finder self = {
        bss_psk_kernels_select(),
        bss_product_kernels_select(),
        pulses,
        bss_psk_beams_take(arena, antennas, BSS_PSK_LAST_WINDOW),
        bss_psk_rate_finder_take(arena),
        .filter = bss_psk_filter_take(arena),
        .shifted = bss_arena_take_raw(arena, BSS_PSK_LAST_WINDOW, sizeof(float complex)),
        .resampled =
            bss_arena_take_raw(arena, (size_t)MOST_SYMBOLS * OVERSAMPLING, sizeof(float complex))};
    for (size_t i = 0; i < BSS_PSK_WINDOW_SIZES; i++) {
        self.lines[i] = bss_line_finder_take(arena, (size_t)FIRST_BINS << 2 * i);
    }
    return self;
}

bss_line_finder* bss_psk_lines_for(bss_psk_candidate_finder* self, size_t frames)
{
    size_t i = 0;
    while (i + 1 < BSS_PSK_WINDOW_SIZES && self->lines[i].bins < 3 * frames / 2) {
        i++;
    }
    return &self->lines[i];
}

static const float complex* beam_of(const context* self)
{
    return (const float complex*)self->finder->beams.beams.at[self->beam];
}

/* Filters the shifted beam. A matched filter has a gain of 1. */
static void resample(const context* self, const bss_psk_pulse* pulse, double gain)
{
    bss_psk_candidate_finder* finder = self->finder;
    const size_t count = self->symbols * OVERSAMPLING;
    const double first = 0.5 * ((double)self->length - (double)self->symbols * self->period);
    bss_psk_filter_set(finder->pulses, &finder->filter, pulse, self->period, 64, 1e-4);
    finder->kernels->match(&finder->filter.polyphase,
                           (bss_psk_instants){first, self->period / OVERSAMPLING, count},
                           finder->shifted, finder->resampled);
    volk_32f_s32f_multiply_32f((float*)finder->resampled, (float*)finder->resampled,
                               (float)(gain / self->period), 2 * count);
}

/* A matched filter would take off the edges of the band, where the timing is. */
static void resample_flat(context* self)
{
    const double flat = 0.6; /* symbol rates */
    const double stop = 0.9;
    bss_psk_pulse lowpass = {0};
    for (int k = 0; k < BSS_PSK_PULSE_BINS; k++) {
        const double frequency = abs(k - BSS_PSK_PULSE_EDGE) / (double)BSS_PSK_PULSE_SPAN;
        const double along = bss_clamp((frequency - flat) / (stop - flat), 0, 1);
        lowpass.spectrum[k] = 0.5 + 0.5 * cos(BSS_TWO_PI / 2 * along);
    }
    resample(self, &lowpass, 1 / sqrt(BSS_PSK_PULSE_SPAN));

    double powers[OVERSAMPLING] = {0};
    for (size_t m = 0; m < self->symbols * OVERSAMPLING; m++) {
        powers[m % OVERSAMPLING] += bss_power(self->finder->resampled[m]);
    }
    const double count = (double)(self->symbols * OVERSAMPLING);
    const double noise = self->finder->beams.floors[self->beam] * (flat + stop) / self->period;
    self->envelope = (powers[0] - powers[2] + I * (powers[3] - powers[1])) / count;
    self->power = (powers[0] + powers[1] + powers[2] + powers[3]) / count;
    self->power = fmax(self->power - noise, self->power / 2);
}

/* The cumulant of each antenna with the beam, at the line, belongs to that signal alone. */
static void find_signature(const context* self, bss_psk_candidate* candidate)
{
    bss_psk_candidate_finder* finder = self->finder;
    const bss_psk_samples* window = self->window;
    for (size_t a = 0; a < window->antennas; a++) {
        candidate->signature[a] = BSS_AT(&finder->beams.signatures, a, self->beam);
    }
    if (finder->beams.beams.count == 1 || candidate->bits > 2) {
        return;
    }
    const float complex* beam = beam_of(self);
    float complex* product = finder->shifted;
    const unsigned exponent = 1U << candidate->bits;
    finder->products->rotate((const float*)beam, (const float[2]){0}, 1,
                             -(double)exponent * candidate->frequency, (float*)product,
                             self->length);
    for (unsigned factors = 2; factors < exponent; factors++) {
        volk_32fc_x2_multiply_32fc(product, product, beam, self->length);
    }
    const double complex own = bss_dot_product(beam, product, self->length);
    for (size_t a = 0; a < window->antennas; a++) {
        candidate->signature[a] = bss_dot_product(window->at[a], product, self->length) / own;
    }
}

/* The lines about the one `rates` symbol rates from `line`. All lie alike between their bins. */
static bss_psk_triplet triplet_about(const context* self, const bss_line_finder* lines,
                                     const bss_psk_peaks* peaks, bss_line line, int rates,
                                     unsigned bits)
{
    const double frames = (double)lines->frames;
    const double complex at_middle =
        line.amplitude * bss_phasor(BSS_TWO_PI * line.frequency * frames / 2);
    bss_psk_triplet triplet = {self->centre + BSS_TWO_PI * (line.frequency * OVERSAMPLING + rates) /
                                                  (self->period * (1U << bits)),
                               .envelope = self->envelope, .power = self->power};
    for (int i = 0; i < 3; i++) {
        const size_t quarters = (size_t)(2 * OVERSAMPLING + rates + i - 1);
        const size_t bin = (line.bin + quarters * lines->bins / OVERSAMPLING) % lines->bins;
        triplet.lines[i] = at_middle * lines->spectrum[bin] / lines->spectrum[line.bin];
        triplet.variances[i] = bss_psk_noise_at(peaks, lines, bin) / (frames * frames);
    }
    return triplet;
}

static void add_from_lines(const context* self, unsigned bits)
{
    const unsigned exponent = 1U << bits;
    const size_t frames = self->symbols * OVERSAMPLING;
    /* The side lines of 8PSK are as strong as its main one, so only the spectrum tells which is. */
    const double range = (bits == 3 ? 0.5 : CARRIER_RANGE * exponent) / OVERSAMPLING;
    bss_line_finder* lines = bss_psk_lines_for(self->finder, frames);
    bss_line_spectrum(lines, BSS_COMPLEX, (const float*)self->finder->resampled, frames, exponent);
    const bss_psk_peaks peaks = bss_psk_find_peaks(lines, -range, range, LEAST_MAIN);
    for (size_t i = 0; i < peaks.count; i++) {
        const bss_line line = peaks.lines[i];
        const bss_psk_triplet own = triplet_about(self, lines, &peaks, line, 0, bits);
        const double complex phase = own.lines[1] / cabs(own.lines[1]);
        const double complex timing =
            conj(own.lines[2] / phase) / own.variances[2] + own.lines[0] / phase / own.variances[0];
        const double weaker = fmin(bss_power(own.lines[0]) / own.variances[0],
                                   bss_power(own.lines[2]) / own.variances[2]);
        /* Another signal's line may lie on one side. */
        const double sides =
            fmin(bss_power(timing) / (1 / own.variances[0] + 1 / own.variances[2]), 4 * weaker + 6);
        /* The noise of a power is cyclic too, so that a chance line has side lines of its own. */
        const double evidence = line.prominence + (bits == 3 ? 0 : sides / 2);
        if (evidence < log((double)self->symbols) + self->sureness) {
            continue;
        }
        const int to_centre = -(int)lround(line.frequency * OVERSAMPLING);
        const bss_psk_candidate candidate = {
            bits,
            self->period,
            bss_psk_middle(self->window) + self->period * carg(timing) / BSS_TWO_PI,
            own.frequency,
            bits == 3 ? sqrt(self->power) * cpow(phase, 1.0 / exponent)
                      : cpow(own.lines[1] / bss_psk_line_strength(bits, false), 1.0 / exponent),
            .beam = self->beam,
            .main = line.prominence,
            .sides = sides,
            .triplet = triplet_about(self, lines, &peaks, line, to_centre, bits)};
        bss_psk_add_candidate(self->found, &candidate);
    }
}

/* The eighth power is too noisy but behind a matched filter and a limiter. */
static void resample_limited(const context* self)
{
    const bss_psk_pulse usual = bss_psk_root_pulse(BSS_PSK_USUAL_ROLL_OFF);
    float complex* samples = self->finder->resampled;
    resample(self, &usual, 1);
    for (size_t m = 0; m < self->symbols * OVERSAMPLING; m++) {
        samples[m] *= 1 / sqrtf(crealf(samples[m] * conjf(samples[m])) + 1e-20F);
    }
}

static void search_rate(context* self, double rate, double centre, unsigned bits)
{
    self->period = 1 / rate;
    self->centre = BSS_TWO_PI * centre;
    const double room = ((double)self->length - 12) * rate - BSS_PSK_PULSE_SPAN - 2;
    self->symbols = (size_t)bss_clamp(room, 0, MOST_SYMBOLS) / 2 * 2;
    if (self->symbols < 64) {
        return;
    }
    self->finder->products->rotate((const float*)beam_of(self), (const float[2]){0},
                                   bss_phasor(self->centre * 0.5 * (double)self->length),
                                   -self->centre, (float*)self->finder->shifted, self->length);
    resample_flat(self);
    if (bits == 0 || bits == 1) {
        add_from_lines(self, 1);
    }
    if (bits == 0 || bits == 2 || bits == 4) {
        add_from_lines(self, 2);
    }
    if (bits == 0 || bits == 3) {
        resample_limited(self);
        add_from_lines(self, 3);
    }
}

static bss_psk_rates search_beam(context* self, const bss_psk_priors* priors)
{
    bss_psk_candidate_finder* finder = self->finder;
    const bss_psk_rates rates =
        bss_psk_find_rates(&finder->rates, bss_psk_lines_for(finder, self->length), beam_of(self),
                           self->length, self->window->pass, priors);
    self->found->count = 0;
    for (size_t i = 0; i < rates.count; i++) {
        search_rate(self, rates.rates[i], rates.centres[i], priors->bits);
    }
    for (size_t i = 0; i < self->found->count; i++) {
        find_signature(self, &self->found->items[i]);
    }
    bss_psk_weed(self->found, self->length);
    return rates;
}

void bss_psk_find_candidates(bss_psk_candidate_finder* finder, const bss_psk_samples* window,
                             const bss_psk_priors* priors, bss_psk_candidates* found)
{
    bss_psk_candidates own;
    context self = {finder, window, &own, (size_t)(window->to - window->from),
                    .sureness = priors->expectant ? 3.5 : 6.5};
    finder->filter.period = 0; /* so that no earlier window has a say */
    *found = (bss_psk_candidates){.is_keyed = true, .is_constant = true, .is_unlikely = true};
    bss_psk_beams_form(&finder->beams, window);
    const size_t beams = finder->beams.beams.count;
    for (self.beam = 0; self.beam < beams; self.beam++) {
        const bss_psk_envelope envelope = finder->beams.envelopes[self.beam];
        found->is_constant &= envelope == BSS_PSK_CONSTANT;
        if (envelope == BSS_PSK_ON_AND_OFF) {
            continue;
        }
        found->is_keyed = false;
        found->rates = search_beam(&self, priors);
        found->has_rate |= found->rates.count > 0;
        const bool is_unlikely = envelope == BSS_PSK_CONSTANT || bss_psk_is_forest(&own);
        found->is_unlikely &= is_unlikely;
        /* Its strong lines must not crowd out those of the other beams. */
        const size_t count = is_unlikely && beams > 1 ? bss_min(own.count, 1) : own.count;
        for (size_t i = 0; i < count; i++) {
            bss_psk_add_candidate(found, &own.items[i]);
        }
    }
    if (beams > 1) {
        bss_psk_weed(found, self.length);
    }
}
