/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/preamble_search.h"

enum {
    EARLIEST_START = 64,     /* samples before an onset, which shows only as the ramp rises */
    LATEST_FIRST_START = 16, /* after it */
    ADDITIONS = 3,           /* candidates tried for one more burst */
    REPLACEMENTS = 2,        /* and in place of each */
    EXPANSIONS = 3,          /* for one proposal, unless a set explains everything sooner */
};

/* Nats. A false preamble can take up to half the power of a burst's data, over its own length:
 * 124 log(2). Under other bursts it has more to take, and the penalty is up to twice this. */
#define BURST_PENALTY 80.0F
#define COMPLETE_MISFIT 1.5F
#define MODEL_ERROR 0.005F /* of the bursts' power: their phases wander */

/* Samples from the first burst's start to the onset, and their scatter that costs one nat. */
#define ONSET_DELAY 12.0
#define ONSET_SCATTER 12.0

/* Two bursts that were fitted as one are tried so far apart. */
#define SPLIT_START 1.5 /* samples, either way */
#define SPLIT_CARRIER (80 * BSS_AIS_RADIANS_PER_HERTZ)
#define SAME_START 0.5
#define SAME_CARRIER (30 * BSS_AIS_RADIANS_PER_HERTZ)

int bss_ais_fit_window_start(int onset)
{
    return onset - EARLIEST_START + BSS_AIS_ANCHOR_SAMPLES - BSS_AIS_FIT_MARGIN;
}

void bss_ais_preamble_search_start(bss_ais_preamble_search* search, const float complex* samples,
                                   const bss_ais_onset* onset)
{
    const int from = onset->sample - EARLIEST_START;
    bss_ais_fit_window* window = &search->window;
    window->first = bss_ais_fit_window_start(onset->sample);
    window->floor = onset->floor / onset->power + MODEL_ERROR;
    window->newcomers = onset->newcomers / onset->power;
    search->amplitude = sqrtf(onset->power);
    for (int n = 0; n < BSS_AIS_FIT_SAMPLES; n++) {
        window->samples[n] = samples[n] / search->amplitude;
    }
    search->region =
        (bss_ais_region){from, from + BSS_AIS_ACQUISITION_STEP, onset->low, onset->high};
    search->most_bursts = onset->most_bursts;
    search->hypotheses[0] = (bss_ais_hypothesis){.misfit = INFINITY};
    search->expanded[0] = false;
    search->proposed[0] = true;
    search->count = 1;
    search->turn = 0;
}

static bool has_burst(const bss_ais_hypothesis* hypothesis, const bss_ais_candidate* burst)
{
    for (int u = 0; u < hypothesis->count; u++) {
        const bss_ais_candidate* other = &hypothesis->bursts[u].sync;
        if (other->preamble == burst->preamble && fabs(other->start - burst->start) < SAME_START &&
            fabsf(other->carrier - burst->carrier) < SAME_CARRIER) {
            return true;
        }
    }
    return false;
}

static bool is_known(const bss_ais_preamble_search* search, const bss_ais_hypothesis* hypothesis)
{
    for (int i = 0; i < search->count; i++) {
        bool same = search->hypotheses[i].count == hypothesis->count;
        for (int u = 0; u < hypothesis->count && same; u++) {
            same = has_burst(&search->hypotheses[i], &hypothesis->bursts[u].sync);
        }
        if (same) {
            return true;
        }
    }
    return false;
}

static float onset_cost(const bss_ais_preamble_search* search, const bss_ais_hypothesis* hypothesis)
{
    double first = INFINITY;
    for (int u = 0; u < hypothesis->count; u++) {
        first = fmin(first, hypothesis->bursts[u].sync.start);
    }
    const double error =
        (search->region.from + EARLIEST_START - ONSET_DELAY - first) / ONSET_SCATTER;
    return (float)(error * error);
}

/* Returns whether the set is new, and leaves nothing but noise. */
static bool fit_and_keep(bss_ais_preamble_search* search, bss_ais_hypothesis hypothesis,
                         bss_ais_work* work)
{
    if (search->count == BSS_AIS_MAX_HYPOTHESES) {
        return false;
    }
    bss_ais_fit_preambles(&search->window, &hypothesis);
    *work += BSS_AIS_FIT_WORK * hypothesis.count;
    hypothesis.cost += (BURST_PENALTY * (2 - search->window.newcomers)) * (float)hypothesis.count +
                       onset_cost(search, &hypothesis);
    if (!isfinite(hypothesis.cost) || is_known(search, &hypothesis)) {
        return false;
    }
    search->expanded[search->count] = search->proposed[search->count] = false;
    search->hypotheses[search->count++] = hypothesis;
    return hypothesis.misfit < COMPLETE_MISFIT;
}

/* Tries the preambles that best match the error, as burst `place` of the parent or as one more. */
static bool try_candidates(bss_ais_preamble_search* search, bss_ais_acquisition* acquisition,
                           const bss_ais_hypothesis* parent, int place, bss_ais_work* work)
{
    const bool adding = place == parent->count;
    float complex error[BSS_AIS_FIT_SAMPLES];
    bss_ais_weighted_error(&search->window, parent, place, error);
    bss_ais_region region = search->region;
    region.to = parent->count == 0 ? region.from + EARLIEST_START + LATEST_FIRST_START : region.to;
    bss_ais_candidate candidates[BSS_AIS_MAX_CANDIDATES];
    const int count =
        bss_ais_correlate_block(acquisition, error + BSS_AIS_FIT_MARGIN, region,
                                adding ? ADDITIONS : REPLACEMENTS + 1, candidates, work);
    bss_ais_hypothesis child = *parent;
    child.count += adding;
    for (int i = 0; i < count; i++) {
        child.bursts[place] = (bss_ais_estimate){candidates[i], BSS_AIS_MODULATION_INDEX, 0};
        const bool same =
            !adding && bss_ais_same_candidate(&candidates[i], &parent->bursts[place].sync);
        if (!same && fit_and_keep(search, child, work)) {
            return true;
        }
    }
    return false;
}

static bool try_split(bss_ais_preamble_search* search, const bss_ais_hypothesis* parent, int place,
                      bss_ais_work* work)
{
    for (int side = -1; side <= 1; side += 2) {
        bss_ais_hypothesis child = *parent;
        bss_ais_estimate* early = &child.bursts[place];
        bss_ais_estimate* late = &child.bursts[child.count++];
        *late = *early;
        early->sync.start -= SPLIT_START;
        late->sync.start += SPLIT_START;
        early->sync.carrier -= (float)side * SPLIT_CARRIER;
        late->sync.carrier += (float)side * SPLIT_CARRIER;
        if (fit_and_keep(search, child, work)) {
            return true;
        }
    }
    return false;
}

static int strongest_burst(const bss_ais_hypothesis* hypothesis)
{
    int best = 0;
    for (int u = 1; u < hypothesis->count; u++) {
        best = cabsf(hypothesis->bursts[u].gain) > cabsf(hypothesis->bursts[best].gain) ? u : best;
    }
    return best;
}

/* Returns whether a child explains everything. */
static bool expand(bss_ais_preamble_search* search, bss_ais_acquisition* acquisition,
                   const bss_ais_hypothesis* parent, bss_ais_work* work)
{
    if (parent->count < search->most_bursts &&
        (try_candidates(search, acquisition, parent, parent->count, work) ||
         (parent->count > 0 && try_split(search, parent, strongest_burst(parent), work)))) {
        return true;
    }
    for (int u = 0; u < parent->count && parent->count > 1; u++) {
        if (try_candidates(search, acquisition, parent, u, work)) {
            return true;
        }
    }
    return false;
}

/* The cheapest set that is not yet `done`, of so many bursts or, for -1, of any. -1 if none is. */
static int cheapest(const bss_ais_preamble_search* search, const bool* done, int bursts)
{
    int best = -1;
    for (int i = 0; i < search->count; i++) {
        const bss_ais_hypothesis* hypothesis = &search->hypotheses[i];
        if (!done[i] && (bursts < 0 || hypothesis->count == bursts) &&
            (best < 0 || hypothesis->cost < search->hypotheses[best].cost)) {
            best = i;
        }
    }
    return best;
}

bool bss_ais_next_hypothesis(bss_ais_preamble_search* search, bss_ais_acquisition* acquisition,
                             bss_ais_hypothesis* hypothesis, bss_ais_work* work)
{
    /* Sets of each size take turns, since a poor small one may lead to the best large one. */
    bool complete = false;
    for (int i = 0; i < EXPANSIONS && !complete && search->count < BSS_AIS_MAX_HYPOTHESES; i++) {
        const int parent = cheapest(search, search->expanded, search->turn);
        search->turn = search->turn % search->most_bursts + 1;
        if (parent >= 0) {
            search->expanded[parent] = true;
            complete = expand(search, acquisition, &search->hypotheses[parent], work);
        }
    }
    const int best = cheapest(search, search->proposed, -1);
    if (best < 0) {
        return false;
    }
    search->proposed[best] = true;
    *hypothesis = search->hypotheses[best];
    for (int u = 0; u < hypothesis->count; u++) {
        hypothesis->bursts[u].gain *= search->amplitude;
    }
    return true;
}
