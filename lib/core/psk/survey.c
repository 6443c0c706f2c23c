/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/survey.h"

#include "base/numbers.h"
#include "math/quantile.h"

#include <string.h>

enum {
    COARSEST = 128, /* bins; each scale has four times as many as the one before */
    FINEST = COARSEST << 2 * (BSS_PSK_SCALES - 1),
    SPECTRA = 16, /* in an average: over three bins, it is then true within 18% */
    SPACING = 2,  /* lengths from one to the next */
    /* Bins. A band that is narrower or wider is another scale's. */
    NARROWEST = 10,
    NARROWEST_OF_ALL = 7, /* wider than a tone */
    WIDEST = 48,
};
/* The quantile that is taken for the noise, and what share of the mean it is in noise alone. */
#define FLOOR_QUANTILE 0.15
#define FLOOR_SHARE 0.83
#define LOWEST_LEVEL 1.45 /* over the floor: 2.5 deviations */
/* Over the bins beside it, which keeps out the ripples on a wider band: five deviations. */
#define LEAST_HEIGHT 1.9
#define MOST_HEIGHT 30.0 /* over the level at which its edges are taken */
/* Below the strongest bin, where rounding and the taper's leakage lie. */
#define DYNAMIC_RANGE 1e-7

bss_psk_survey bss_psk_survey_take(bss_arena* arena, size_t scale)
{
    const size_t bins = (size_t)COARSEST << 2 * scale;
    return (bss_psk_survey){bss_array_kernels_select(),
                            bss_stft_take(arena, bins, BSS_TAPER_HANN),
                            BSS_TAKE(arena, float, bins),
                            .spectrum = BSS_TAKE(arena, float complex, bins),
                            .smoothed = BSS_TAKE(arena, float, bins),
                            .sorted = BSS_TAKE(arena, float, bins)};
}

static void clear(bss_psk_survey* self)
{
    self->spectra = 0;
    memset(self->power, 0, self->stft.bins * sizeof *self->power);
}

void bss_psk_survey_restart(bss_psk_survey* survey, uint64_t sample)
{
    clear(survey);
    survey->next = bss_round_up(sample, survey->stft.bins);
}

static void add_band(bss_psk_bands* bands, bss_psk_band band)
{
    for (size_t i = 0; i < bands->count; i++) {
        const bss_psk_band* other = &bands->items[i];
        if (other->from == band.from && other->width < 4 * band.width &&
            fabs(remainder(other->centre - band.centre, 1)) < other->width / 2) {
            return; /* the same hump, cut higher up */
        }
    }
    size_t at = bss_min(bands->count, BSS_PSK_MOST_BANDS - 1);
    if (at < bands->count && band.density <= bands->items[at].density) {
        return;
    }
    bands->count = at + 1;
    for (; at > 0 && bands->items[at - 1].density < band.density; at--) {
        bands->items[at] = bands->items[at - 1];
    }
    bands->items[at] = band;
}

void bss_psk_merge_bands(bss_psk_bands* bands, const bss_psk_bands* more)
{
    for (size_t i = 0; i < more->count; i++) {
        add_band(bands, more->items[i]);
    }
    bands->floor = more->floor > 0 ? more->floor : bands->floor;
}

/* `smoothed` holds `count` bins, of which the first is bin `first` of `bins`. */
typedef struct {
    const float* smoothed;
    size_t first, count, bins;
    double least_height;
    bss_psk_band common;
} profile;

/* Within 4%: the bits of a float are nearly its logarithm. The bins wrap round. */
static double geometric_mean(const profile* self, size_t begin, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = begin; i < begin + count; i++) {
        uint32_t bits;
        memcpy(&bits, &self->smoothed[i & (self->count - 1)], sizeof bits);
        sum += bits;
    }
    const uint32_t bits = (uint32_t)(sum / count);
    float mean;
    memcpy(&mean, &bits, sizeof mean);
    return mean;
}

/* A tone or a DC offset lifts the mean of a run of noise, but not this. */
static double median(const profile* self, size_t begin, size_t count)
{
    float bins[COARSEST];
    memcpy(bins, self->smoothed + begin, count * sizeof(float));
    return bss_quantile(bins, count, 0.5);
}

/* From the middle of a run of bins, as far as another width beyond its edges. */
static double clearance(const profile* self, size_t begin, size_t end, float density)
{
    const size_t width = end - begin;
    const size_t mask = self->count - 1;
    for (size_t gap = 1; gap <= width && width + 2 * gap <= self->count; gap++) {
        if (self->smoothed[(begin - 1 - gap) & mask] > density ||
            self->smoothed[(end + gap) & mask] > density) {
            return (0.5 * (double)width + (double)gap) / (double)self->bins;
        }
    }
    return INFINITY;
}

/* Adds the runs of bins above a level. False if none is wide enough. */
static bool add_runs(const profile* self, float level, bss_psk_bands* bands)
{
    const size_t narrowest = self->bins == FINEST ? NARROWEST_OF_ALL : NARROWEST;
    bool any = false;
    for (size_t k = 0; k < self->count; k++) {
        const size_t begin = k;
        while (k < self->count && self->smoothed[k] > level) {
            k++;
        }
        const size_t width = k - begin;
        any |= width >= narrowest;
        if (width < narrowest || (width > WIDEST && self->bins != COARSEST)) {
            continue;
        }
        const size_t flank = bss_max(width / 3, 5);
        const double density = geometric_mean(self, begin, width);
        const double beside = fmax(geometric_mean(self, begin + self->count - flank, flank),
                                   geometric_mean(self, k, flank));
        if (density > self->least_height * beside && density < MOST_HEIGHT * level &&
            median(self, begin, width) > self->least_height * beside) {
            bss_psk_band band = self->common;
            band.centre = remainder(
                ((double)self->first + 0.5 * (double)(begin + k - 1)) / (double)self->bins, 1);
            band.width = (double)width / (double)self->bins;
            band.density = density;
            band.clearance = clearance(self, begin, k, (float)density);
            add_band(bands, band);
        }
    }
    return any;
}

static void find_bands(bss_psk_survey* self, const bss_psk_history* history, bss_psk_bands* bands)
{
    const size_t bins = self->stft.bins;
    const float* power = self->power;
    profile seen = {self->smoothed, 0, history->type == BSS_REAL ? bins / 2 : bins, bins,
                    .least_height =
                        pow(LEAST_HEIGHT, sqrt((double)SPECTRA / (double)self->spectra))};
    float weakest = power[0];
    for (size_t k = 0; k < bins && history->type == BSS_COMPLEX; k += 2) {
        seen.first = power[k] < weakest ? k : seen.first; /* so that no band wraps */
        weakest = power[k] < weakest ? power[k] : weakest;
    }
    const float share = 1.0F / (float)(3 * self->spectra * history->antennas);
    float strongest = 0;
    for (size_t i = 0, k = seen.first; i < seen.count; i++, k++) {
        self->smoothed[i] = share * (power[(k - 1) & (bins - 1)] + power[k & (bins - 1)] +
                                     power[(k + 1) & (bins - 1)]);
        strongest = self->smoothed[i] > strongest ? self->smoothed[i] : strongest;
    }
    const size_t stride = seen.count / 512 + 2; /* neighbours are alike */
    for (size_t i = 0; i < seen.count / stride; i++) {
        self->sorted[i] = self->smoothed[i * stride];
    }
    bands->floor =
        fmax(bss_quantile(self->sorted, seen.count / stride, FLOOR_QUANTILE) / FLOOR_SHARE,
             DYNAMIC_RANGE * strongest);

    const uint64_t span = (uint64_t)bins * SPACING * SPECTRA;
    const uint64_t back = 2 * span;
    seen.common = (bss_psk_band){.floor = bands->floor,
                                 .from = self->next > back ? self->next - back : 0,
                                 .until = self->next + 2 * span};
    float level = (float)(LOWEST_LEVEL * bands->floor);
    while (level > 0 && add_runs(&seen, level, bands)) {
        level *= 4;
    }
}

void bss_psk_survey_run(bss_psk_survey* survey, const bss_psk_history* history, uint64_t end,
                        bool last, bss_psk_bands* bands)
{
    const size_t bins = survey->stft.bins;
    bands->count = 0;
    bands->floor = 0;
    while (survey->next + bins <= end) {
        for (size_t a = 0; a < history->antennas; a++) {
            bss_stft_analyse(&survey->stft, history->type,
                             bss_psk_sample_at(history, a, survey->next), 0, 1, survey->spectrum);
            survey->kernels->add_power(survey->power, survey->spectrum, 1, bins);
        }
        survey->next += SPACING * bins;
        if (++survey->spectra == SPECTRA) {
            find_bands(survey, history, bands);
            clear(survey);
        }
    }
    if (last && survey->spectra >= SPECTRA / 3) {
        find_bands(survey, history, bands);
        clear(survey);
    }
}
