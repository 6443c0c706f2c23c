/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/onset_search.h"

#include "ais/envelope.h"
#include "ais/preamble_search.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MOST_NODES = 12,
    MOST_BURSTS = 5,       /* unverified at once, which need not all overlap */
    MOST_UNDER_OTHERS = 2, /* that begin at one onset */
    BEAM = 32,
    WIDE_BEAM = 48, /* for three bursts or more */
    MOST_PASSES = 4,
    DOUBTFUL_EFFORT = 2, /* where neither a preamble nor the power shows a burst beginning */
    /* Samples. */
    ROOT_LOOK_BACK = 160,
    LEAST_ADVANCE = 56, /* from an onset to the next: nearer bursts are in its own search */
    SURE_ADVANCE = 224, /* well into the data, which wrong bursts cannot explain */
    SAME_ONSET = 24,
    POWER_FROM = 64, /* after an onset, over which the power is measured */
    POWER_TO = 256,
};

#define CLEAR_STEP 1.2F     /* of the power: a third equal burst gives 1.5, give or take 0.25 */
#define LEAST_NEWCOMER 0.2F /* of the power, as the error of measuring what the others leave */

/* The floor's most share of the power, and the most that a set of preambles may leave over it, to
 * show that the signal is a collision of AIS bursts even if none is decoded. */
#define COLLISION_FLOOR 0.1F
#define COLLISION_MISFIT 3.0F

/* The node with the fewest tries is next. These are added to them. */
#define DOUBTFUL_HANDICAP 3.0F  /* for an onset at which the power does not rise */
#define RESIDUAL_HANDICAP 2.0F  /* for looking under what the earlier bursts leave */
#define EXPLAINED_HANDICAP 4.0F /* for one whose bursts lead to a clear onset */

typedef struct {
    bss_ais_estimate bursts[MOST_BURSTS];
    int longest[MOST_BURSTS]; /* symbols, as a pass has found from its type; 0 before that */
    int count;
} burst_list;

typedef struct {
    burst_list earlier; /* which explain the signal up to the onset */
    int onset;
    float tries;
    bss_ais_preamble_search search;
} node;

struct bss_ais_onset_search {
    node nodes[MOST_NODES];
    int count;
};

bss_ais_onset_search* bss_ais_onset_search_create(bss_arena* arena)
{
    return bss_arena_take_raw(arena, 1, sizeof(bss_ais_onset_search));
}

static void add_tracks(bss_ais_attempt* attempt, const burst_list* list)
{
    for (int u = 0; u < list->count; u++) {
        bss_ais_track* track = bss_ais_add_fitted_track(attempt, &list->bursts[u]);
        track->longest = MAX(track->longest, list->longest[u]);
    }
}

/* A burst that is followed to the onset of another must be followed there from the first pass. */
static void note_long_bursts(const bss_ais_track_set* set, burst_list* list, int onset)
{
    for (int i = 0; i < set->count; i++) {
        const bss_ais_track* track = set->tracks[i];
        for (int u = 0; u < list->count && !track->verified; u++) {
            if (fabs(track->sync.start - list->bursts[u].sync.start) < SAME_ONSET &&
                bss_ais_track_end(track) > onset) {
                list->longest[u] = MAX(list->longest[u], track->longest);
            }
        }
    }
}

/* The residual must hold every burst that is not verified. */
static bss_ais_onset measure_onset(const bss_ais_attempt* attempt, const burst_list* earlier,
                                   int sample)
{
    const float power =
        bss_ais_residual_power(&attempt->set->residual, sample + POWER_FROM, sample + POWER_TO) +
        (float)BSS_AIS_SILENCE;
    float explained = attempt->floor;
    for (int u = 0; u < earlier->count; u++) {
        const bss_ais_estimate* burst = &earlier->bursts[u];
        const bool lasts = burst->sync.start + MAX(BSS_AIS_SLOT_SYMBOLS, earlier->longest[u]) *
                                                   BSS_AIS_OVERSAMPLING >
                           sample + POWER_TO;
        explained += lasts ? (float)bss_power(burst->gain) : 0;
    }
    const bss_ais_region region = bss_ais_wide_region(attempt, 0, 0);
    return (bss_ais_onset){
        .sample = sample,
        .low = region.low,
        .high = region.high,
        .power = power,
        .newcomers = fmaxf(power - explained, LEAST_NEWCOMER * power),
        .floor = attempt->floor,
        .most_bursts = MIN(MOST_BURSTS - earlier->count,
                           earlier->count ? MOST_UNDER_OTHERS : BSS_AIS_MAX_FITTED),
    };
}

static const float complex* window_at(const bss_ais_attempt* attempt, int onset)
{
    return attempt->set->residual.samples[0] + bss_ais_fit_window_start(onset);
}

static node* add_node(bss_ais_onset_search* self, const float complex* window,
                      const burst_list* earlier, const bss_ais_onset* onset, float tries)
{
    node* added = &self->nodes[self->count++];
    added->earlier = *earlier;
    added->onset = onset->sample;
    added->tries = tries;
    bss_ais_preamble_search_start(&added->search, window, onset);
    return added;
}

static bool has_node(const bss_ais_onset_search* self, int onset, int bursts)
{
    for (int i = 0; i < self->count; i++) {
        if (abs(self->nodes[i].onset - onset) < SAME_ONSET &&
            self->nodes[i].earlier.count <= bursts) {
            return true;
        }
    }
    return false;
}

/* After a pass over `bursts`, which the parent proposed: opens the next onset if they hold until
 * there. Drops their tracks. */
static void branch(bss_ais_onset_search* self, bss_ais_attempt* attempt, node* parent,
                   burst_list* bursts)
{
    bss_ais_track_set* set = attempt->set;
    const int sample = bss_ais_next_onset(attempt, parent->onset);
    const bool opens = sample >= parent->onset + LEAST_ADVANCE && bursts->count < MOST_BURSTS &&
                       self->count + 2 <= MOST_NODES && !has_node(self, sample, bursts->count);
    if (!opens) {
        bss_ais_drop_unverified(set);
        return;
    }
    note_long_bursts(set, bursts, sample);
    /* The decoder has bent the earlier bursts to take up some of the newcomer, so it is sought both
     * under what they leave and under all of them. */
    float complex left[BSS_AIS_FIT_SAMPLES];
    memcpy(left, window_at(attempt, sample), sizeof left);
    bss_ais_drop_unverified(set);
    const bss_ais_onset onset = measure_onset(attempt, bursts, sample);
    const bool clear = bss_ais_power_step(&set->residual, sample) > CLEAR_STEP ||
                       sample > parent->onset + SURE_ADVANCE;
    const float tries = clear ? 0 : parent->tries + DOUBTFUL_HANDICAP;
    parent->tries += clear ? EXPLAINED_HANDICAP : 0;
    add_tracks(attempt, bursts);
    add_node(self, window_at(attempt, sample), bursts, &onset, tries);
    bss_ais_drop_unverified(set);
    add_node(self, left, bursts, &onset, tries + RESIDUAL_HANDICAP);
}

static bool shows_collision(const bss_ais_hypothesis* hypothesis, float floor)
{
    return hypothesis->count > 1 && floor < COLLISION_FLOOR &&
           hypothesis->misfit < COLLISION_MISFIT;
}

static node* least_tried(bss_ais_onset_search* self)
{
    node* best = &self->nodes[0];
    for (int i = 1; i < self->count; i++) {
        best = self->nodes[i].tries <= best->tries ? &self->nodes[i] : best;
    }
    return isfinite(best->tries) ? best : NULL;
}

/* Returns the root, and whether the power rises there. The tracks in hand stay as they are. */
static node* open_root(bss_ais_onset_search* self, bss_ais_attempt* attempt, bool* clear)
{
    bss_ais_track_set* set = attempt->set;
    for (int i = 0; i < set->count; i++) {
        if (!set->tracks[i]->verified) {
            bss_ais_restore(&set->residual, set->tracks[i]);
        }
    }
    const int from = attempt->time - ROOT_LOOK_BACK;
    const int to = attempt->time + BSS_AIS_LOOK_BACK;
    const int found = bss_ais_find_onset(&set->residual, from, to, attempt->floor, 0);
    const int sample = found > from && found < to ? found : attempt->time + BSS_AIS_DETECTOR_HOP;
    *clear = bss_ais_power_step(&set->residual, sample) > CLEAR_STEP;
    const burst_list none = {0};
    const bss_ais_onset onset = measure_onset(attempt, &none, sample);
    self->count = 0;
    node* root = add_node(self, window_at(attempt, sample), &none, &onset, 0);
    for (int i = 0; i < set->count; i++) {
        if (!set->tracks[i]->verified) {
            bss_ais_subtract(&set->residual, set->tracks[i]);
        }
    }
    return root;
}

bool bss_ais_search_onsets(bss_ais_onset_search* search, bss_ais_attempt* attempt,
                           const bss_ais_estimate* lone, int effort)
{
    bool clear = false;
    node* root = open_root(search, attempt, &clear);
    if (lone && bss_ais_count_unverified(attempt->set) > 0) {
        branch(search, attempt, root, &(burst_list){{*lone}, .count = 1});
    }
    const bool convincing = (clear || bss_ais_is_convincing(attempt, attempt->best_match)) &&
                            (!attempt->constant_envelope || search->count > 1);
    for (int tries = 0; tries < (convincing ? effort : MIN(effort, DOUBTFUL_EFFORT)); tries++) {
        node* next = least_tried(search);
        if (!next || attempt->work > attempt->most_work) {
            return false;
        }
        bss_ais_hypothesis hypothesis;
        if (!bss_ais_next_hypothesis(&next->search, attempt->acquisition, &hypothesis,
                                     &attempt->work) ||
            attempt->set->count + next->earlier.count + hypothesis.count > BSS_AIS_MAX_TRACKS) {
            next->tries = INFINITY;
            continue;
        }
        next->tries++;
        attempt->collision_seen |= shows_collision(&hypothesis, next->search.window.floor);
        burst_list bursts = next->earlier;
        for (int u = 0; u < hypothesis.count; u++) {
            bursts.bursts[bursts.count++] = hypothesis.bursts[u];
        }
        add_tracks(attempt, &bursts);
        attempt->settings.beam = bursts.count > 2 ? WIDE_BEAM : BEAM;
        bss_ais_converge(attempt, MOST_PASSES);
        if (attempt->found > 0) {
            return false;
        }
        branch(search, attempt, next, &bursts);
    }
    return convincing;
}
