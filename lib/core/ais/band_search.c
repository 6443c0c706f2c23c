/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/band_search.h"

#include "base/numbers.h"
#include "dsp/stft.h"
#include "kernels/arrays.h"
#include "math/quantile.h"

#include <string.h>

/* Hz. */
#define WIDEST_BIN 2400.0
#define BURST_REACH 3.5e3 /* either side of a carrier, holding 95% of the power */
#define SKIRT_REACH 12e3

#define SPECTRA_A_SECOND 300.0
/* Over the median. Four spectra of a burst's width have about ten degrees of freedom, so noise
 * passes about once in a million looks. */
#define THRESHOLD 3.5F
/* A place that has been tried must grow this much louder to be tried again, and that mark then
 * fades. So steady signals leave room for others. */
#define RETRY_MARGIN 4.0F
#define RETRY_DECAY 0.993F /* a look: 2 s to 1/e */

enum { SPECTRA_A_LOOK = 4, FEWEST_BINS = 32, MOST_BINS = 8192, FLOOR_BINS = 128 };

struct bss_ais_band_search {
    double rate;
    const bss_array_kernels* kernels;
    bss_stft stft;
    float complex* spectrum;
    float *power, *band_power, *tried; /* lowest frequency first */
    int spectra;                       /* summed in `power` */

    bss_signals history;
    size_t held, kept; /* frames in it, and the least to which it is cut back */
    size_t next, hop;  /* the next spectrum's first frame in it, and the frames to the one after */
};

bss_ais_band_search* bss_ais_band_search_create(bss_arena* arena, size_t antennas, double rate,
                                                size_t step)
{
    bss_ais_band_search* self = BSS_TAKE(arena, bss_ais_band_search, 1);
    if (!self) {
        return NULL;
    }
    const size_t bins =
        bss_next_power_of_two((size_t)bss_clamp(rate / WIDEST_BIN, FEWEST_BINS, MOST_BINS));
    const size_t kept = (size_t)(BSS_AIS_REPLAY_SECONDS * rate);
    *self = (bss_ais_band_search){
        .rate = rate,
        .kernels = bss_array_kernels_select(),
        .stft = bss_stft_take(arena, bins, BSS_TAPER_HANN),
        .spectrum = BSS_TAKE(arena, float complex, bins),
        .power = BSS_TAKE(arena, float, bins),
        .band_power = BSS_TAKE(arena, float, bins),
        .tried = BSS_TAKE(arena, float, bins),
        .history = bss_signals_take(arena, BSS_COMPLEX, antennas, 3 * kept + step),
        .kept = kept,
        .hop = (size_t)(rate / SPECTRA_A_SECOND),
    };
    if (arena->failed) {
        return NULL;
    }
    bss_stft_centre(&self->stft);
    return self;
}

void bss_ais_band_search_reset(bss_ais_band_search* search)
{
    memset(search->power, 0, search->stft.bins * sizeof(float));
    memset(search->tried, 0, search->stft.bins * sizeof(float));
    search->held = search->next = 0;
    search->spectra = 0;
}

static void remember(bss_ais_band_search* self, const bss_signals* piece)
{
    const size_t frame_size = sizeof(float complex);
    const size_t shift =
        self->held + piece->frames > self->history.frames ? self->held - self->kept : 0;
    self->held -= shift;
    self->next -= shift;
    for (size_t m = 0; m < piece->count; m++) {
        char* row = (char*)self->history.at[m];
        if (shift > 0) {
            memmove(row, row + shift * frame_size, self->held * frame_size);
        }
        memcpy(row + self->held * frame_size, piece->at[m], piece->frames * frame_size);
    }
    self->held += piece->frames;
}

bss_signals bss_ais_band_search_history(const bss_ais_band_search* search)
{
    const size_t frames = bss_min(search->held, search->kept);
    return bss_signals_part(&search->history, search->held - frames, frames);
}

static double bin_width(const bss_ais_band_search* self)
{
    return self->rate / (double)self->stft.bins;
}

static double frequency_of(const bss_ais_band_search* self, double bin)
{
    return bin * bin_width(self) - self->rate / 2;
}

static float median_of(const float* values, size_t count)
{
    float some[FLOOR_BINS];
    const size_t taken = bss_min(count, FLOOR_BINS);
    for (size_t i = 0; i < taken; i++) {
        some[i] = values[i * count / taken];
    }
    return bss_quantile(some, taken, 0.5);
}

/* The bin at which an uncovered burst stands furthest above its threshold; 0 if none does. */
static size_t strongest_burst(bss_ais_band_search* self, const bss_ais_band_plan* plan,
                              size_t reach)
{
    const size_t width = 2 * reach + 1;
    const size_t count = self->stft.bins - width + 1;
    memcpy(self->band_power, self->power, count * sizeof(float));
    for (size_t i = 1; i < width; i++) {
        for (size_t k = 0; k < count; k++) {
            self->band_power[k] += self->power[k + i];
        }
    }
    const float threshold = THRESHOLD * median_of(self->band_power, count);
    size_t best = 0;
    float highest = 1;
    for (size_t k = 0; k < count; k++) {
        const float* here = &self->band_power[k];
        self->tried[k + reach] *= RETRY_DECAY;
        if (*here <= threshold) {
            continue;
        }
        const float margin = *here / fmaxf(threshold, self->tried[k + reach]);
        const bool is_peak = *here >= here[-(ptrdiff_t)bss_min(k, reach)] &&
                             *here >= here[bss_min(count - 1 - k, reach)];
        if (is_peak && margin > highest &&
            !bss_ais_is_covered(plan, frequency_of(self, (double)(k + reach)))) {
            highest = margin;
            best = k + reach;
        }
    }
    return best;
}

static double look(bss_ais_band_search* self, const bss_ais_band_plan* plan)
{
    const size_t reach = (size_t)ceil(BURST_REACH / bin_width(self) - 0.5);
    const size_t best = strongest_burst(self, plan, reach);
    if (best == 0) {
        return NAN;
    }
    const float power = self->band_power[best - reach];
    const size_t skirt = (size_t)(SKIRT_REACH / bin_width(self));
    for (size_t k = best - bss_min(best, skirt); k < bss_min(best + skirt, self->stft.bins); k++) {
        self->tried[k] = fmaxf(self->tried[k], RETRY_MARGIN * power);
    }
    double centroid = 0;
    for (size_t k = best - reach; k <= best + reach; k++) {
        centroid += (double)k * self->power[k] / power;
    }
    return frequency_of(self, centroid);
}

double bss_ais_band_search_watch(bss_ais_band_search* search, const bss_ais_band_plan* plan,
                                 const bss_signals* piece)
{
    const size_t bins = search->stft.bins;
    double burst = NAN;
    remember(search, piece);
    for (; search->next + bins <= search->held && isnan(burst); search->next += search->hop) {
        for (size_t m = 0; m < piece->count; m++) {
            bss_stft_analyse(&search->stft, BSS_COMPLEX,
                             search->history.at[m] + BSS_COMPLEX * search->next, bins, 1,
                             search->spectrum);
            search->kernels->add_power(search->power, search->spectrum, 1, bins);
        }
        if (++search->spectra == SPECTRA_A_LOOK) {
            burst = look(search, plan);
            memset(search->power, 0, bins * sizeof(float));
            search->spectra = 0;
        }
    }
    return burst;
}
