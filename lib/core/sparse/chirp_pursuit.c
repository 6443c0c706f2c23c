/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "sparse/chirp_pursuit.h"

#include "sparse/chirp_fit.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_ROUNDS = 24,
    MOST_FAILURES = 16, /* candidates tried in vain in one round */
    MOST_GROWTH_STEPS = 12,
    MOST_SWEEPS = 6,
    FINAL_ENVELOPE_SWEEPS = 3,
};

/* That noise passes for a chirp at one given rate, frequency, start and end. */
static const double false_alarm = 1e-13;
/* However clean the input, chirps are judged against noise of this part of its power. */
static const double least_noise = 1e-4;
/* A round stops at candidates this much weaker than its first, which may be only its errors. */
static const double round_range = 16;
/* The best plain fit to data-carrying symbols gathers less than this many times their density. */
static const double modulated_peak = 40;
/* It also leaves at least this part of its own energy unexplained. */
static const double least_modulation = 0.2;
static const double level_step = 8;
/* Candidates that promise less than this many times the level wait until it has come down. */
static const double least_priority = 24;

/* The value that the energy of noise on this many channels exceeds with chance `false_alarm`. */
static double detection_threshold(size_t channels)
{
    double threshold = -log(false_alarm);
    for (int pass = 0; pass < 20; pass++) {
        double term = 1;
        double series = 1;
        for (size_t i = 1; i < channels; i++) {
            term *= threshold / (double)i;
            series += term;
        }
        threshold = log(series / false_alarm);
    }
    return threshold;
}

bss_chirp_pursuit* bss_chirp_pursuit_create(bss_arena* arena, size_t channels, bss_sample_type type,
                                            size_t most_frames)
{
    bss_chirp_pursuit* self = BSS_TAKE(arena, bss_chirp_pursuit, 1);
    if (!self) {
        return NULL;
    }
    bss_chirp_residual_init(&self->residual, arena, channels, type, most_frames);
    self->chirps = bss_arena_take_raw(arena, BSS_MAX_CHIRPS, sizeof *self->chirps);
    self->search = bss_chirp_search_create(arena, most_frames);
    self->threshold = detection_threshold(channels);
    while (self->free_count < BSS_MAX_MODULATED_CHIRPS) {
        self->free_waveforms[self->free_count++] =
            bss_arena_take_raw(arena, most_frames, sizeof(float complex));
    }
    return self;
}

static void measure_noise(bss_chirp_pursuit* self)
{
    const bss_chirp_residual* residual = &self->residual;
    const double rms = bss_chirp_analytic_gain(residual) *
                       bss_sparse_rms(BSS_COMPLEX, (const float* const*)residual->at,
                                      residual->channels, 0, residual->frames);
    self->noise = fmax(rms * rms, least_noise);
}

static void release_waveform(bss_chirp_pursuit* self, const bss_chirp* chirp)
{
    if (chirp->waveform) {
        self->free_waveforms[self->free_count++] = chirp->waveform;
    }
}

static void fit_plain(bss_chirp_pursuit* self, bss_chirp* chirp)
{
    bss_chirp_residual* residual = &self->residual;
    bss_chirp_refine(residual, chirp);
    bool growing = true;
    for (int step = 0; step < MOST_GROWTH_STEPS && growing; step++) {
        bss_chirp_refine(residual, chirp);
        growing = bss_chirp_refine_ends(residual, chirp, self->noise);
        bss_chirp_refine(residual, chirp);
    }
}

/* Makes a plain chirp modulated, starting from the sweep and frames of `outline`. */
static void fit_modulated(bss_chirp_pursuit* self, bss_chirp* chirp, const bss_chirp* outline,
                          const bss_chirp_profile* hump)
{
    bss_chirp_residual* residual = &self->residual;
    if (self->free_count == BSS_MAX_MODULATED_CHIRPS) {
        self->level = hump->density / level_step;
    }
    const double level = fmin(self->level, hump->density / level_step);
    bss_chirp_modulate(residual, chirp, self->free_waveforms[--self->free_count], hump->width);
    chirp->sweep = outline->sweep;
    chirp->start = outline->start;
    chirp->end = outline->end;
    bss_chirp_refine_envelope(residual, chirp, level);
    bool growing = true;
    for (int step = 0; step < MOST_GROWTH_STEPS && growing; step++) {
        growing = bss_chirp_refine_envelope_ends(residual, chirp, level);
    }
    bss_chirp_refine_envelope(residual, chirp, level);
}

/* Gives a piece back to the chirp that it is part of. A plain chirp that leaves such a piece in its
 * own frames is not plain after all. True if the whole has changed. */
static bool absorb(bss_chirp_pursuit* self, bss_chirp* whole, const bss_chirp* piece)
{
    bss_chirp_residual* residual = &self->residual;
    bss_chirp_add(residual, piece, 1);
    release_waveform(self, piece);
    bss_chirp outline = *whole;
    outline.start = bss_min(whole->start, piece->start);
    outline.end = bss_max(whole->end, piece->end);
    const bool longer =
        outline.end - outline.start > whole->end - whole->start + BSS_CHIRP_MIN_FRAMES;
    if (whole->waveform) {
        if (longer) {
            bss_chirp_add(residual, whole, 1);
            memset(whole->waveform, 0, residual->frames * sizeof(float complex));
            whole->start = outline.start;
            whole->end = outline.end;
        }
        bss_chirp_refine_envelope(residual, whole, self->level);
        return longer;
    }
    /* A weak piece may be only the pull of chirps that are not fitted yet, or a misplaced end. */
    const bool doubtful =
        whole->round == self->round || 3 * (piece->end - piece->start) < whole->end - whole->start;
    if ((doubtful && piece->energy < least_modulation * whole->energy) || self->free_count == 0) {
        return false;
    }
    const bss_chirp_profile hump = {.width = 8 / (double)(outline.end - outline.start),
                                    .density = (whole->energy + piece->energy) / 16};
    fit_modulated(self, whole, &outline, &hump);
    return true;
}

/* Fits a chirp where the search points, and keeps it if it stands out from what lies around it. */
static bool try_candidate(bss_chirp_pursuit* self, const bss_chirp_candidate* candidate,
                          bss_sweep focused)
{
    bss_chirp_residual* residual = &self->residual;
    const bss_chirp outline = {
        .start = candidate->start, .end = candidate->end, .sweep = candidate->sweep};
    bss_chirp chirp = {.start = outline.start,
                       .end = outline.end,
                       .sweep = focused,
                       .floor = self->noise / 2,
                       .round = self->round};
    fit_plain(self, &chirp);
    chirp.floor =
        bss_chirp_measure(residual, &chirp.gains, chirp.sweep, chirp.start, chirp.end, self->level)
            .floor;
    chirp.floor = fmax(chirp.floor, fmax(least_noise, self->level));
    const bss_chirp_profile hump = bss_chirp_measure(residual, &chirp.gains, outline.sweep,
                                                     outline.start, outline.end, self->level);
    const bool modulated = hump.width > 0 && chirp.energy < modulated_peak * hump.density &&
                           2 * hump.width * (double)(outline.end - outline.start) * hump.density >
                               least_modulation * chirp.energy &&
                           hump.density > least_noise && self->free_count > 0;
    if (!modulated && !(chirp.energy > self->threshold * chirp.floor)) {
        bss_chirp_add(residual, &chirp, 1);
        return false;
    }
    bss_chirp* whole = bss_chirp_find_whole(self, &chirp, self->count);
    if (whole) {
        return absorb(self, whole, &chirp);
    }
    if (modulated) {
        fit_modulated(self, &chirp, &outline, &hump);
    }
    self->chirps[self->count++] = chirp;
    return true;
}

/* Whether a candidate is only what a modulated chirp's filter has so far left out. */
static bool is_skirt(const bss_chirp_pursuit* self, const bss_chirp_candidate* candidate)
{
    const bss_chirp line = {
        .start = candidate->start, .end = candidate->end, .sweep = candidate->sweep};
    for (size_t i = 0; self->level > 0 && i < self->count; i++) {
        const bss_chirp* chirp = &self->chirps[i];
        if (chirp->waveform && chirp->start <= line.start && line.end <= chirp->end &&
            bss_chirp_runs_along(self, &line, chirp, 1 / (double)candidate->segment)) {
            return true;
        }
    }
    return false;
}

/* True if the model has gained anything. */
static bool add_chirps(bss_chirp_pursuit* self)
{
    const bss_chirp_candidate* candidates = NULL;
    const size_t count = bss_chirp_search_run(self->search, &self->residual,
                                              least_priority * self->level, &candidates);
    double first_priority = 0;
    int failures = 0;
    for (size_t i = 0; i < count && failures < MOST_FAILURES && self->count < BSS_MAX_CHIRPS; i++) {
        const bss_chirp_candidate* candidate = &candidates[i];
        bss_sweep focused;
        if (candidate->priority < first_priority / round_range) {
            break;
        }
        if (is_skirt(self, candidate) ||
            !bss_chirp_search_refine(self->search, &self->residual, candidate, &focused)) {
            continue;
        }
        if (try_candidate(self, candidate, focused)) {
            first_priority = fmax(first_priority, candidate->priority);
        } else {
            failures++;
        }
    }
    return first_priority > 0;
}

static int by_energy(const void* a, const void* b)
{
    const double first = ((const bss_chirp*)a)->energy;
    const double second = ((const bss_chirp*)b)->energy;
    return (first < second) - (first > second);
}

/* Gives a modulated chirp whose envelope has turned out all but constant one more try as plain. */
static void simplify(bss_chirp_pursuit* self, bss_chirp* chirp)
{
    bss_chirp_residual* residual = &self->residual;
    const size_t frames = chirp->end - chirp->start;
    double complex sums[3];
    residual->kernels->moments(chirp->waveform + chirp->start,
                               bss_chirp_carrier(residual, chirp->sweep, chirp->start, chirp->end),
                               frames, sums);
    if (bss_power(sums[0]) > 0.9 * chirp->energy * (double)frames) {
        bss_chirp_add(residual, chirp, 1);
        release_waveform(self, chirp);
        *chirp = (bss_chirp){.start = chirp->start,
                             .end = chirp->end,
                             .sweep = chirp->sweep,
                             .floor = chirp->floor,
                             .was_modulated = true,
                             .round = self->round};
        fit_plain(self, chirp);
    }
}

/* Drops the chirps that the refitting has shown to be nothing, or parts of others. */
static void prune(bss_chirp_pursuit* self)
{
    size_t kept = 0;
    qsort(self->chirps, self->count, sizeof *self->chirps, by_energy);
    for (size_t i = 0; i < self->count; i++) {
        const bss_chirp chirp = self->chirps[i];
        bss_chirp* whole = NULL;
        const double bins = 2 * chirp.width * (double)(chirp.end - chirp.start);
        if (!(chirp.energy >
              fmax(0.9 * self->threshold, 2.5 * bins) * fmax(chirp.floor, least_noise))) {
            bss_chirp_add(&self->residual, &chirp, 1);
            release_waveform(self, &chirp);
        } else if ((whole = bss_chirp_find_whole(self, &chirp, kept))) {
            absorb(self, whole, &chirp);
        } else {
            self->chirps[kept] = chirp;
            if (chirp.waveform && !chirp.was_modulated) {
                simplify(self, &self->chirps[kept]);
            }
            kept++;
        }
    }
    self->count = kept;
}

/* Refits each chirp in turn to what the others leave. Returns the plain ones' largest change. */
static double sweep_over_chirps(bss_chirp_pursuit* self, bool envelopes, bool ends)
{
    bss_chirp_residual* residual = &self->residual;
    double change = 0;
    for (size_t i = 0; i < self->count; i++) {
        bss_chirp* chirp = &self->chirps[i];
        if (!chirp->waveform) {
            chirp->floor = fmin(chirp->floor, self->noise);
            if (ends && bss_chirp_refine_ends(residual, chirp, self->noise)) {
                fit_plain(self, chirp);
                change = INFINITY;
            }
            change = fmax(change, bss_chirp_refine(residual, chirp));
        } else if (envelopes && ends) {
            bss_chirp_fine_envelope_ends(residual, chirp, self->level);
        } else if (envelopes) {
            bss_chirp_refine_envelope(residual, chirp, self->level);
        }
    }
    if (ends) {
        bss_chirp_join_ends(residual, self->chirps, self->count, self->noise);
    }
    measure_noise(self);
    return change;
}

static void backfit(bss_chirp_pursuit* self)
{
    for (int sweep = 0; sweep < MOST_SWEEPS; sweep++) {
        if (sweep_over_chirps(self, sweep == 0, sweep % 2 == 0) < self->noise) {
            break;
        }
    }
    prune(self);
}

/* False once the level is under the noise of every modulated chirp. */
static bool lower_level(bss_chirp_pursuit* self)
{
    if (self->level == 0) {
        return false;
    }
    double lowest = INFINITY;
    for (size_t i = 0; i < self->count; i++) {
        lowest = self->chirps[i].waveform ? fmin(lowest, self->chirps[i].floor) : lowest;
    }
    self->level /= level_step;
    if (self->level < fmax(lowest, least_noise)) {
        self->level = 0;
    }
    return true;
}

void bss_chirp_pursuit_run(bss_chirp_pursuit* self, const float* const* in, ptrdiff_t first,
                           size_t frames)
{
    while (self->count > 0) {
        release_waveform(self, &self->chirps[--self->count]);
    }
    self->level = 0;
    bss_chirp_residual_load(&self->residual, in, first, frames);
    measure_noise(self);
    for (self->round = 0; self->round < MOST_ROUNDS; self->round++) {
        if (!add_chirps(self) && !lower_level(self)) {
            break;
        }
        backfit(self);
    }
    self->level = 0;
    const bool any_modulated = self->free_count < BSS_MAX_MODULATED_CHIRPS;
    for (int sweep = 0; any_modulated && sweep < FINAL_ENVELOPE_SWEEPS; sweep++) {
        sweep_over_chirps(self, true, true);
    }
    backfit(self);
}
