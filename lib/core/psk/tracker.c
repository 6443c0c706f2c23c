/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/tracker.h"

#include "psk/edges.h"
#include "psk/refit.h"

#include <stdlib.h>
#include <string.h>

enum {
    SEGMENT = BSS_PSK_SEGMENT,
    MOST_PASSES = 4,
    /* Segments. The last of a core is only looked at, so that an edge is seen before it is passed.
     */
    SHORTEST_BLOCK = 2,
    LONGEST_BLOCK = 64,
    NEAR = 2,
    EDGE_BLOCK = 8,      /* in which a stop is judged: too short to reach the next burst */
    PULSE_INTERVAL = 16, /* blocks, once a pulse is known */
};
#define KNOWN_PULSE 3000.0 /* symbols */
#define FREQUENCY_SHARE 0.3
#define RUNAWAY 8.0 /* a movement at which decisions may have slipped */
/* The search bears errors of the model up to this share of the noise: 0.8 dB. */
#define HARMLESS_ERROR 0.2
/* A signal is gone after so many symbols this far below the least Es/N0 for its constellation. */
#define FAINT_SYMBOLS 1000.0
#define FAINT_SHARE 0.5

static size_t usual_length(const bss_psk_model* model)
{
    return (size_t)bss_clamp(model->block_segments, SHORTEST_BLOCK, LONGEST_BLOCK);
}

int64_t bss_psk_step_reach(const bss_psk_model* model)
{
    return ((int64_t)usual_length(model) + SHORTEST_BLOCK + 2 + BSS_PSK_MOST_MARGIN) * SEGMENT;
}

/* How far the last refit moved the model, where 1 is worth detecting again for. */
static double movement(const bss_psk_block* block, const bss_psk_model* model, const double* moved)
{
    double largest = 0;
    for (size_t s = 0; s < model->count; s++) {
        const bss_psk_signal* signal = &model->signals[s];
        const double symbols = (double)block->lanes[s].at.count + 1;
        const double chance = 12 * (double)block->antennas / (signal->snr * symbols);
        const double unfelt = 0.04 * signal->alphabet.margin; /* a fifth of the way to an error */
        const double harmless =
            block->searched ? bss_clamp(HARMLESS_ERROR / signal->snr, unfelt / 40, unfelt) : unfelt;
        largest = fmax(largest, moved[s] / (harmless + chance));
    }
    return largest;
}

typedef struct {
    size_t absence, rise; /* as the first pass saw them */
    double movement;      /* of the first pass */
} outcome;

static outcome fit_block(bss_psk_block* block, const bss_psk_samples* samples, bss_psk_model* model,
                         const bss_psk_walk* walk, int64_t from, size_t segments)
{
    outcome first = {0};
    bss_psk_block_open(block, samples, model, from, segments);
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        double moved[BSS_PSK_SIGNALS];
        bss_psk_detect(block, model);
        bss_psk_remodulate(block, model, BSS_PSK_UNBIASED);
        bss_psk_measure(block, model);
        if (pass == 0) {
            first.absence = bss_psk_find_absence(block, model, walk->direction);
            first.rise = bss_psk_find_rise(block, model, walk->direction);
        }
        bss_psk_refit(block, model, moved);
        const double now = movement(block, model, moved);
        first.movement = pass == 0 ? now : first.movement;
        if (now < 1 || walk->hurried) {
            break;
        }
    }
    return first;
}

static void drop_the_faint(bss_psk_block* block, bss_psk_model* model, const bss_psk_walk* walk)
{
    for (size_t s = 0; s < model->count; s++) {
        bss_psk_signal* signal = &model->signals[s];
        size_t first;
        const size_t symbols = bss_psk_core_symbols(block, &block->lanes[s], &first).count;
        const double least =
            bss_psk_least_snr(&signal->alphabet) * (block->searched ? 0.85 : FAINT_SHARE);
        signal->faint_symbols = signal->snr < least ? signal->faint_symbols + (double)symbols : 0;
        if (signal->faint_symbols > FAINT_SYMBOLS) {
            bss_psk_stop_at(signal, (double)walk->at, walk->direction);
        }
    }
}

static void learn(bss_psk_block* block, bss_psk_model* model, const bss_psk_walk* walk)
{
    bool young = false;
    for (size_t s = 0; s < model->count; s++) {
        young |= model->signals[s].pulse.symbols < KNOWN_PULSE;
    }
    if (young || ++model->blocks % PULSE_INTERVAL == 0) {
        bss_psk_refit_pulses(block, model);
    }
    bss_psk_refit_noise(block, model);
    bss_psk_anchor(block, model, walk->at, FREQUENCY_SHARE);

    const size_t core = block->segments - 2 * block->margin;
    const double residual = bss_sum(block->quiet_energies + block->margin, core) / (double)core;
    const double memory = model->residual > 0 ? 32 : 0; /* segments */
    model->residual += (residual - model->residual) * (double)core / ((double)core + memory);
}

/* The segments over which each gain would change by a third of the way to a wrong decision, at its
 * latest level. That shortens the blocks on the way into a fade, ahead of the swing of phase. */
static double safe_length(const bss_psk_block* block, const bss_psk_model* model, int direction)
{
    const size_t first = block->margin;
    const size_t last = bss_psk_core_end(block) - 1;
    double safe = LONGEST_BLOCK;
    for (size_t s = 0; s < model->count; s++) {
        const bss_psk_lane* lane = &block->lanes[s];
        const bss_psk_signal* signal = &model->signals[s];
        double complex difference[BSS_PSK_ANTENNAS];
        for (size_t a = 0; a < block->antennas; a++) {
            difference[a] = lane->gains[a][last] - lane->gains[a][first];
        }
        const double change = bss_psk_norm(&block->metric, difference);
        const double power =
            bss_psk_gain_power(block, lane->gains, direction > 0 ? last : first) + 1e-100;
        /* Of a line's rise, at two deviations. */
        const double chance = 4 * 12 * block->metric.noise * (double)block->antennas /
                              (double)((last - first + 1) * SEGMENT);
        if (change > chance && lane->at.count > 0) {
            const double room = signal->alphabet.margin * power / (change - chance);
            safe = fmin(safe, (double)(last - first) * sqrt(room) / 3);
        }
    }
    return safe;
}

/* Segments to where something changes, or SIZE_MAX. A rise that the refit has mended was only a
 * poor prediction. */
typedef struct {
    size_t edge, rise;
} changes;

static changes find_changes(const bss_psk_block* block, const bss_psk_model* model,
                            const bss_psk_walk* walk, const outcome* seen)
{
    const size_t rise = bss_psk_find_rise(block, model, walk->direction);
    const bool may_stop = walk->finds_edges && (seen->absence != SIZE_MAX || rise != SIZE_MAX);
    return (changes){may_stop ? bss_min(seen->absence, seen->rise) : SIZE_MAX, rise};
}

/* Learns the noise afresh, so that the signals outlast whatever has begun from another direction.
 * No decision holds until that is nulled, so the first null is made from the samples themselves. */
static void null_newcomer(bss_psk_block* block, const bss_psk_samples* samples,
                          bss_psk_model* predicted, int64_t from, size_t segments)
{
    enum { PASSES = 3 };
    const double share = 0.25; /* of their covariance; more would null the signals too */
    bss_psk_model model = *predicted;
    bss_matrix covariance;
    bss_psk_block_open(block, samples, &model, from, segments);
    bss_psk_core_covariance(block, &covariance);
    bss_matrix_add(&model.noise, share, &covariance);
    for (int pass = 0; pass < PASSES; pass++) {
        bss_psk_detect(block, &model);
        bss_psk_remodulate(block, &model, BSS_PSK_HARD);
        model.noise_probes = 0;
        bss_psk_refit_noise(block, &model);
    }
    predicted->noise = model.noise;
}

/* Fits a block of at most `length` segments, again and shorter until it holds no change but at its
 * very start, where signals are then stopped. False if a newcomer begins there. */
static bool settle_block(bss_psk_block* block, const bss_psk_samples* samples, bss_psk_model* model,
                         const bss_psk_walk* walk, size_t* length, outcome* seen)
{
    const int direction = walk->direction;
    bss_psk_model predicted = *model;
    size_t stops = 0;
    bool nulled = false;
    for (bool clear = false;; *model = predicted) {
        const size_t segments = bss_max(*length, SHORTEST_BLOCK) + 1;
        const int64_t from = direction > 0 ? walk->at : walk->at - (int64_t)(segments * SEGMENT);
        *seen = fit_block(block, samples, model, walk, from, segments);
        const changes found =
            clear ? (changes){SIZE_MAX, SIZE_MAX} : find_changes(block, model, walk, seen);
        const size_t change = bss_min(found.edge, walk->watches ? found.rise : SIZE_MAX);
        if (change != SIZE_MAX && change > NEAR) {
            *length = change - NEAR + 1;
            clear = true;
        } else if (found.edge <= NEAR && *length > EDGE_BLOCK) {
            *length = EDGE_BLOCK;
        } else if (found.edge <= NEAR && stops < BSS_PSK_SIGNALS) {
            const double time =
                (double)walk->at + direction * ((double)found.edge + 0.25) * SEGMENT;
            const double cost = bss_psk_block_cost(block, model);
            const bool stopped = bss_psk_try_stopping(block, samples, &predicted, from, segments,
                                                      direction, time, cost);
            stops = stopped ? stops + 1 : BSS_PSK_SIGNALS;
        } else if (found.rise <= NEAR && walk->finds_edges && block->antennas > 1 && !nulled) {
            null_newcomer(block, samples, &predicted, from, segments);
            nulled = true;
            if (walk->watches) {
                *model = predicted;
                return false;
            }
        } else if (seen->movement > RUNAWAY && *length > SHORTEST_BLOCK && !walk->hurried) {
            *length /= 2;
            predicted.block_segments = (double)*length;
        } else if (walk->watches && found.rise != SIZE_MAX) {
            *model = predicted;
            return false;
        } else {
            return true;
        }
    }
}

bool bss_psk_step(bss_psk_block* block, const bss_psk_samples* samples, bss_psk_model* model,
                  bss_psk_walk* walk)
{
    const int direction = walk->direction;
    const size_t left = bss_divide_up((size_t)llabs(walk->limit - walk->at), SEGMENT);
    size_t length = bss_min(usual_length(model), left);
    outcome seen;
    if (!settle_block(block, samples, model, walk, &length, &seen)) {
        return false;
    }
    walk->at = length < left ? walk->at + direction * (int64_t)(length * SEGMENT) : walk->limit;
    learn(block, model, walk);
    if (walk->finds_edges) {
        drop_the_faint(block, model, walk);
    }
    /* About one block in six is then done twice. */
    const double growth = seen.movement > 1 ? 0.75 : seen.movement > 0.2 ? 1.03 : 1.15;
    model->block_segments =
        bss_clamp(fmin(model->block_segments * growth, safe_length(block, model, direction)),
                  SHORTEST_BLOCK, LONGEST_BLOCK);
    return true;
}

void bss_psk_cancel_throughout(bss_psk_block* block, const bss_psk_samples* window,
                               const bss_psk_model* at_middle, size_t spared,
                               float complex* const* residual)
{
    for (int direction = -1; direction <= 1; direction += 2) {
        bss_psk_model model = *at_middle;
        bss_psk_walk walk = {direction, (int64_t)bss_psk_middle(window),
                             direction > 0 ? window->to : window->from, .hurried = true};
        while (walk.at != walk.limit) {
            const int64_t before = walk.at;
            bss_psk_step(block, window, &model, &walk);
            if (spared < model.count) {
                memset(block->lanes[spared].gains, 0, sizeof(bss_psk_gains));
            }
            if (block->searched) {
                bss_psk_remodulate(block, &model, BSS_PSK_SOFT);
            } else {
                bss_psk_cancel(block, &model);
            }
            const int64_t first = direction > 0 ? before : walk.at;
            for (size_t a = 0; a < window->antennas; a++) {
                memcpy(residual[a] + (first - window->from),
                       block->residual[a] + (first - block->origin),
                       (size_t)(direction * (walk.at - before)) * sizeof(float complex));
            }
        }
    }
}
