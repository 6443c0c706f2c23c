/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "whiten/count.h"

#include "base/numbers.h"
#include "whiten/chance.h"
#include "whiten/floor.h"

#include <string.h>

enum { BINS = BSS_CROSS_BINS, FEWEST_ROWS = 8, FEWEST_FRAMES = 1024, SHORTEST_RUN = 3 };

/* What a real array's noise may show, beyond chance, and still be noise: */
static const double uneven_noise = 5;       /* one axis over the next: gains and mutual coupling */
static const double coloured_noise = 1.35;  /* its crest over its floor: passband ripple */
static const double correlated_noise = 0.3; /* coherence with the other axes */
static const double impulsive_noise = 0.18; /* cumulant: a PSK signal as strong as the noise */

static const double sidelobe_level = 1e-3; /* of a crest, that the taper leaks to other bins */

/* Receivers add distortion 20 dB or more under a signal. It swells and fades with that, which gives
 * it a kurtosis of up to 1, where a modulated signal's is negative and a burst's is more. */
static const double distortion_share = 0.01;
static const double distortion_kurtosis = 1;
/* A converter's rounding is uniform, with a cumulant of up to 0.6 in I and Q together. It is white,
 * and as strong on every channel. */
static const double rounding_noise = 0.5;

typedef struct {
    bss_subspace_estimator* estimator;
    const bss_subspace* subspace;
    bss_count_prior prior;
    double powers[BSS_MAX_CHANNELS]; /* less the shadows */
    size_t run;                      /* weakest axes that lie together, well under the rest */
    double run_cumulant;             /* the most that noise may show in it */
    bool is_doubtful;                /* the last axis that passed for noise did so narrowly */
    bss_band_floors floors;
} counter;

static bss_noise_floor find_floor(counter* self, double ceiling, size_t dimensions)
{
    const bss_cross_spectra* spectra = &self->estimator->spectra;
    if (self->floors.samples == 0) {
        self->floors = bss_measure_floors(spectra, self->subspace->powers);
    }
    /* One dimension may be a source's skirts, unless it is level over a quarter of the band. */
    return bss_find_noise_floor(&self->floors, ceiling, bss_min(dimensions, spectra->count),
                                dimensions < 2 ? BSS_FLOOR_BANDS / 4 : SHORTEST_RUN);
}

/* The bins that show an axis's noise: those of the floor, or failing that those in which the axis
 * has fallen far more than another, which no filter can do. */
static uint64_t noise_bins(counter* self, size_t axis)
{
    const bss_cross_spectra* spectra = &self->estimator->spectra;
    const double ceiling =
        spectra->count > 1 ? INFINITY : self->powers[0] * bss_spectral_crest(spectra, 0) / 2;
    const uint64_t floor = find_floor(self, ceiling, 2).bins;
    uint64_t bins = floor;
    const double crest = bss_spectral_crest(spectra, axis);
    for (size_t other = 0; other < axis && floor == 0; other++) {
        const double other_crest = bss_spectral_crest(spectra, other);
        for (size_t bin = 0; bin < BINS; bin++) {
            const double own = fmax(bss_power_spectrum(spectra, axis, bin) / crest, sidelobe_level);
            bins |= (uint64_t)(uneven_noise * own <
                               fmin(bss_power_spectrum(spectra, other, bin) / other_crest, 1))
                    << bin;
        }
    }
    return bins;
}

static bool rises_above_floor(counter* self, size_t axis, bool expected)
{
    const bss_cross_spectra* spectra = &self->estimator->spectra;
    double under_signal = 0; /* its level where the first axis is loud */
    for (size_t bin = 0; bin < BINS; bin++) {
        under_signal +=
            bss_power_spectrum(spectra, axis, bin) * bss_power_spectrum(spectra, 0, bin) / BINS;
    }
    const double peak = fmax(bss_spectral_crest(spectra, axis), axis > 0 ? under_signal : 0);
    const double rows = BSS_CROSS_BIN_WORTH * (double)spectra->rows;
    const uint64_t bins =
        peak > bss_chance_power(rows * BINS) - 1 / sqrt(rows * BINS) ? noise_bins(self, axis) : 0;
    const double count = __builtin_popcountll(bins);
    double level = 0;
    for (size_t bin = 0; bin < BINS; bin++) {
        level += bins >> bin & 1 ? bss_power_spectrum(spectra, axis, bin) / count : 0;
    }
    const double samples = rows / (1 / count + bss_spectral_crest(spectra, 0) / BINS);
    return count >= SHORTEST_RUN &&
           peak > level * fmax(expected ? 1 : coloured_noise, bss_chance_power(samples));
}

/* The share of an axis that the others predict, frequency by frequency. */
static double coherent_share(const bss_cross_spectra* spectra, size_t axis)
{
    const double rows = (double)spectra->rows;
    double most = 0;
    for (size_t other = 0; other < spectra->count; other++) {
        double sum = 0;
        for (size_t bin = 0; bin < BINS && other != axis; bin++) {
            sum += bss_power(bss_cross_spectrum(spectra, axis, other, bin)) /
                       (bss_power_spectrum(spectra, other, bin) + BSS_HARMFUL_LEAK) -
                   bss_power_spectrum(spectra, axis, bin) / rows;
        }
        most = fmax(most, sum / BINS);
    }
    return most;
}

/* On-off keying has a Gaussian's kurtosis, but half of its power is in its carrier. */
static bool has_carrier(bss_subspace_estimator* estimator, size_t axis)
{
    const bss_signals* components = &estimator->components;
    const size_t frames = bss_min(components->frames, estimator->lines.bins);
    bss_line_spectrum(&estimator->lines, components->type, components->at[axis], frames, 1);
    const double share = bss_power(bss_strongest_line(&estimator->lines, -0.5, 0.5).amplitude);
    return frames >= FEWEST_FRAMES && share > impulsive_noise / 2;
}

/* `left` is the share of the axis that remains after its shadows; 1 before they are removed. */
static bool looks_like_noise(counter* self, size_t axis, double left)
{
    const bss_cross_spectra* spectra = &self->estimator->spectra;
    const size_t rank = self->subspace->rank;
    const double samples = (double)self->estimator->components.frames;
    const bool expected = axis < self->prior.expected;
    const double step = expected ? bss_chance_spread(rank, samples / 2) : uneven_noise;
    if (axis + 1 < rank && self->powers[axis] > step * self->powers[axis + 1]) {
        return false;
    }
    /* A few samples cannot show an axis to be Gaussian, and only a partner can show it to be noise.
     */
    if (samples < FEWEST_FRAMES && axis > 0 && axis + 1 == rank &&
        self->powers[axis - 1] > step * self->powers[axis] &&
        self->powers[axis] > distortion_share * self->powers[axis - 1]) {
        return false;
    }
    /* Two close sources with unlike spectra also predict each other, but never so well that what is
     * left is white. */
    const bool is_white = bss_spectral_crest(spectra, axis) < coloured_noise;
    const bool is_residue = left < 0.75 && is_white;
    const double most_coherence = left < 1 ? correlated_noise * correlated_noise : correlated_noise;
    const bool in_run = axis + self->run >= rank || is_residue;
    if (spectra->rows >= FEWEST_ROWS && !in_run &&
        (coherent_share(spectra, axis) > most_coherence ||
         rises_above_floor(self, axis, expected) || has_carrier(self->estimator, axis))) {
        return false;
    }
    const bool has_company = in_run || axis + SHORTEST_RUN <= rank;
    const bool may_be_distortion = self->estimator->components.type == BSS_COMPLEX && !expected &&
                                   self->powers[axis] < distortion_share * self->powers[0];
    const bss_cumulant cumulant = bss_test_gaussianity(
        self->estimator, axis, !has_company, may_be_distortion || in_run ? distortion_kurtosis : 0);
    const bool gaussian =
        cumulant.deviations < BSS_BEYOND_CHANCE ||
        ((in_run || (may_be_distortion && is_white)) &&
         cumulant.size < (axis + self->run >= rank ? self->run_cumulant : impulsive_noise));
    const bool is_suspect = cumulant.deviations > BSS_BEYOND_CHANCE * 2 / 3;
    self->is_doubtful = !gaussian          ? self->is_doubtful
                        : axis + 1 == rank ? is_suspect || !is_white
                                           : is_suspect && !is_white;
    return gaussian;
}

static bool is_noise(counter* self, size_t axis)
{
    if (looks_like_noise(self, axis, 1)) {
        return true;
    }
    bss_subspace_estimator* estimator = self->estimator;
    const bss_signals* components = &estimator->components;
    const size_t bytes = components->frames * components->type * sizeof(float);
    float* original = estimator->shadows.at[BSS_SHADOW_SIGNALS];
    memcpy(original, components->at[axis], bytes);
    const double left = bss_remove_shadows(estimator, self->subspace, axis, self->prior.mirror);
    if (left == 1) {
        return false;
    }
    self->powers[axis] *= left;
    bss_cross_spectra_measure(&estimator->spectra, components);
    if (looks_like_noise(self, axis, left)) {
        return true;
    }
    memcpy(components->at[axis], original, bytes);
    bss_cross_spectra_measure(&estimator->spectra, components);
    return false;
}

/* Sources are seldom so alike, or nearly so and white, so such a run is noise unless it is plainly
 * not. */
static size_t run_of_weak_axes(const bss_cross_spectra* spectra, const bss_subspace* subspace)
{
    for (size_t run = 1; run < subspace->rank; run++) {
        const double* top = &subspace->powers[subspace->rank - run];
        if (top[-1] > uneven_noise * top[0]) {
            const size_t last = subspace->rank - 1;
            const bool is_noise = bss_spectral_crest(spectra, last) < coloured_noise ||
                                  top[0] < uneven_noise / 2 * subspace->powers[last];
            bool are_alike = true; /* in colour */
            for (size_t axis = subspace->rank - run; axis < last; axis++) {
                are_alike &= bss_spectral_crest(spectra, axis) <
                             uneven_noise * bss_spectral_crest(spectra, last);
            }
            return run >= SHORTEST_RUN && is_noise && are_alike ? run : 0;
        }
    }
    return 0;
}

static bool may_be_rounding(const counter* self)
{
    const bss_subspace* subspace = self->subspace;
    if (self->run == 0 || self->estimator->components.type == BSS_REAL) {
        return false;
    }
    const size_t first = subspace->rank - self->run;
    return subspace->powers[first] < distortion_share * subspace->powers[0] &&
           subspace->powers[first] < coloured_noise * subspace->powers[subspace->rank - 1] &&
           bss_spectral_crest(&self->estimator->spectra, first) < coloured_noise;
}

static void estimate_noise(counter* self, bss_subspace* subspace)
{
    const bss_cross_spectra* spectra = &self->estimator->spectra;
    const size_t last = subspace->rank - 1;
    const double crest = spectra->rows >= FEWEST_ROWS ? bss_spectral_crest(spectra, last) : 1;
    for (size_t i = subspace->sources; i < subspace->rank; i++) {
        subspace->noise += subspace->powers[i] / (double)(subspace->rank - subspace->sources);
    }
    subspace->noise_density = subspace->noise * (subspace->sources < subspace->rank ? crest : 1);
    /* Where every axis is white, no part of the band is free. */
    const double first_crest = bss_spectral_crest(spectra, 0);
    if (subspace->noise > 0 || spectra->rows < FEWEST_ROWS ||
        fmax(crest, first_crest) < coloured_noise) {
        return;
    }
    const double ceiling =
        fmin(subspace->powers[last] * crest, subspace->powers[0] * first_crest / uneven_noise);
    subspace->noise_density = find_floor(self, ceiling, 2).density;
    if (subspace->noise_density == 0) {
        subspace->noise_density = find_floor(self, subspace->powers[last] / 2, 1).density;
    }
    double levels[BINS];
    for (size_t bin = 0; bin < BINS; bin++) {
        levels[bin] = subspace->powers[last] * bss_power_spectrum(spectra, last, bin);
    }
    subspace->noise = bss_noise_under(levels, subspace->noise_density);
}

void bss_count_sources(bss_subspace_estimator* estimator, bss_count_prior prior,
                       bss_subspace* subspace)
{
    counter self = {estimator, subspace, prior,
                    .run = run_of_weak_axes(&estimator->spectra, subspace)};
    const bool is_short = estimator->components.frames < FEWEST_FRAMES;
    const size_t fewest = is_short ? prior.expected : 0;
    self.run_cumulant = may_be_rounding(&self) ? rounding_noise : impulsive_noise;
    memcpy(self.powers, subspace->powers, sizeof self.powers);
    subspace->sources = subspace->rank;
    while (!prior.exactly && subspace->sources > fewest && is_noise(&self, subspace->sources - 1)) {
        subspace->sources--;
    }
    /* Many alike sources make each axis nearly Gaussian, but not all of them together. */
    if (subspace->sources + SHORTEST_RUN <= subspace->rank) {
        const bss_cumulant joint = bss_joint_kurtosis(estimator, subspace->sources);
        if (joint.deviations > BSS_BEYOND_CHANCE && joint.size > self.run_cumulant) {
            subspace->sources = subspace->rank;
        }
    }
    subspace->sources = prior.exactly ? bss_min(prior.expected, subspace->rank) : subspace->sources;
    subspace->is_doubtful = self.is_doubtful && subspace->sources < subspace->rank;
    if (subspace->rank > 0) {
        estimate_noise(&self, subspace);
    }
}
