/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/search.h"

#include "chaos/quality.h"
#include "math/least_squares.h"

#include <stdlib.h>

static const size_t GUESSES[BSS_CHAOS_MAX_SOURCES] = {16, 32, 512, BSS_SEARCH_MAX_GUESSES};
enum { FINAL_ROUNDS = 4, TERMS = BSS_CHAOS_MAX_SOURCES + 1 };
static const float FIRST_NOISE = 0.03F; /* of the mixture's variance: the error of a fair guess */
static const float LEAST_PROGRESS = 0.02F; /* nats a step, in a round */
static const float LEAST_NOISE = 1e-4F;

void bss_chaos_search_start(bss_chaos_search* search, const bss_chaos_problem* problem)
{
    search->sources = problem->sources;
    search->picks_maps = problem->map_count == 0;
    search->map_count = search->picks_maps ? BSS_SEARCH_MAX_MAPS : problem->map_count;
    for (size_t m = 0; m < search->map_count; m++) {
        if (search->picks_maps) {
            search->maps[m] = bss_map_usual((bss_map_family)m);
            bss_attractor_find(&search->maps[m], &search->attractors[m]);
        } else {
            search->maps[m] = problem->maps[m];
            search->attractors[m] = problem->attractors[m];
        }
    }
}

static bss_chaos_model model_of(const bss_chaos_search* search, const size_t* choice)
{
    bss_chaos_model model = {.sources = search->sources};
    for (size_t i = 0; i < search->sources; i++) {
        model.stated[i] = model.maps[i] = search->maps[choice[i]];
        model.attractors[i] = search->attractors[choice[i]];
    }
    return model;
}

/* Steps through the choices in which no map comes before an earlier one. */
static bool next_choice(const bss_chaos_search* search, size_t* choice)
{
    for (size_t i = search->sources; i-- > 0;) {
        if (choice[i] + 1 < search->map_count) {
            choice[i]++;
            for (size_t later = i + 1; later < search->sources; later++) {
                choice[later] = choice[i];
            }
            return true;
        }
    }
    return false;
}

static size_t spread_guesses(bss_gain_guess* guesses, const bss_chaos_model* model)
{
    const size_t count = GUESSES[model->sources - 1];
    for (size_t k = 0; k < count; k++) {
        double direction[BSS_CHAOS_MAX_SOURCES];
        bss_chaos_direction(model->sources, k, count, direction);
        guesses[k] = (bss_gain_guess){.noise = FIRST_NOISE};
        for (size_t i = 0; i < model->sources; i++) {
            guesses[k].gain[i] = (float)(direction[i] / sqrt(model->attractors[i].variance));
            guesses[k].offset -= guesses[k].gain[i] * (float)model->attractors[i].mean;
        }
    }
    return count;
}

/* Least squares of the observations on each lane's orbits. The last steps are still warming up. */
static void refit_guesses(const bss_chaos_lanes* lanes, const bss_chaos_model* model,
                          bss_gain_guess* guesses)
{
    const size_t terms = model->sources + 1;
    const size_t steps = lanes->steps - lanes->steps / 32;
    bss_lane_row sums[TERMS + 1][TERMS + 1] = {{{0}}};
    bss_lane_row information = {0};
    for (size_t n = 0; n < steps; n++) {
        bss_lane_row value[TERMS + 1];
        for (size_t lane = 0; lane < BSS_CHAOS_LANES; lane++) {
            value[0][lane] = 1.0F;
            value[terms][lane] = lanes->observed[n][lane];
        }
        for (size_t i = 0; i < model->sources; i++) {
            const float mean = (float)model->attractors[i].mean;
            for (size_t lane = 0; lane < BSS_CHAOS_LANES; lane++) {
                value[i + 1][lane] = lanes->orbit[i][n][lane] - mean;
                information[lane] += lanes->information[i][n][lane];
            }
        }
        for (size_t p = 0; p <= terms; p++) {
            for (size_t q = 0; q <= p; q++) {
                for (size_t lane = 0; lane < BSS_CHAOS_LANES; lane++) {
                    sums[p][q][lane] += value[p][lane] * value[q][lane];
                }
            }
        }
    }
    for (size_t lane = 0; lane < BSS_CHAOS_LANES; lane++) {
        double gram[TERMS * TERMS];
        double fit[TERMS];
        for (size_t p = 0; p < terms; p++) {
            fit[p] = sums[terms][p][lane];
            for (size_t q = 0; q <= p; q++) {
                gram[p * terms + q] = sums[p][q][lane];
            }
        }
        const double left = sums[terms][terms][lane] - bss_least_squares_solve(gram, terms, fit);
        bss_gain_guess* guess = &guesses[lane];
        guess->noise = fmaxf((float)left / (float)steps, LEAST_NOISE);
        guess->cost = 0.5F * logf(guess->noise) + information[lane] / (float)steps;
        guess->offset = (float)fit[0];
        for (size_t i = 0; i < model->sources; i++) {
            guess->gain[i] = (float)fit[i + 1];
            guess->offset -= (float)(fit[i + 1] * model->attractors[i].mean);
        }
    }
}

static int by_cost(const void* a, const void* b)
{
    const float difference = ((const bss_gain_guess*)a)->cost - ((const bss_gain_guess*)b)->cost;
    return (difference > 0.0F) - (difference < 0.0F);
}

static void decode_guesses(bss_chaos_decoder* decoder, const bss_chaos_model* model,
                           bss_gain_guess* guesses, size_t count)
{
    bss_chaos_lanes* lanes = &decoder->lanes;
    for (size_t first = 0; first < count; first += BSS_CHAOS_LANES) {
        for (size_t lane = 0; lane < BSS_CHAOS_LANES; lane++) {
            const bss_gain_guess* guess = &guesses[first + lane];
            lanes->offset[lane] = guess->offset;
            lanes->noise[lane] = guess->noise;
            for (size_t i = 0; i < model->sources; i++) {
                lanes->gain[i][lane] = guess->gain[i];
            }
        }
        bss_chaos_decoder_run(decoder);
        refit_guesses(lanes, model, guesses + first);
    }
    qsort(guesses, count, sizeof *guesses, by_cost);
}

static const bss_gain_guess* best_guess(bss_chaos_search* search, bss_chaos_decoder* decoder,
                                        const bss_chaos_model* model)
{
    for (size_t count = spread_guesses(search->guesses, model); count > BSS_CHAOS_LANES;
         count /= 4) {
        decode_guesses(decoder, model, search->guesses, count);
    }
    for (size_t round = 0; round < FINAL_ROUNDS; round++) {
        const float before = search->guesses->cost;
        decode_guesses(decoder, model, search->guesses, BSS_CHAOS_LANES);
        if (round > 0 && search->guesses->cost > before - LEAST_PROGRESS) {
            break;
        }
    }
    return search->guesses;
}

static void add_to_shortlist(bss_chaos_search* search, const bss_search_entry* entry)
{
    size_t place = search->listed;
    search->listed += search->listed < BSS_SEARCH_SHORTLIST;
    for (; place > 0 && search->shortlist[place - 1].coding_gain < entry->coding_gain; place--) {
        if (place < BSS_SEARCH_SHORTLIST) {
            search->shortlist[place] = search->shortlist[place - 1];
        }
    }
    if (place < BSS_SEARCH_SHORTLIST) {
        search->shortlist[place] = *entry;
    }
}

void bss_chaos_search_run(bss_chaos_search* search, bss_chaos_decoder* decoder,
                          const bss_chaos_path* path, double phase)
{
    const bss_moments spread = bss_moments_of(path->mixture, path->steps);
    if (!(spread.variance > 0.0)) {
        return;
    }
    const double scale = sqrt(spread.variance);
    const double baseline =
        0.5 * log(bss_chaos_innovation(path->mixture, path->steps) / spread.variance);
    decoder->lanes.steps = path->steps < BSS_SEARCH_STEPS ? path->steps : BSS_SEARCH_STEPS;
    for (size_t lane = 0; lane < BSS_CHAOS_LANES; lane++) {
        bss_chaos_lane_load(&decoder->lanes, lane, path->mixture, spread.mean, scale);
    }
    size_t choice[BSS_CHAOS_MAX_SOURCES] = {0};
    for (size_t i = 0; !search->picks_maps && i < search->sources; i++) {
        choice[i] = i;
    }
    do {
        bss_search_entry entry = {model_of(search, choice), 0.0, phase};
        bss_chaos_model* model = &entry.model;
        if (!bss_chaos_decoder_prepare(decoder, model, BSS_TRELLIS_COARSE)) {
            continue;
        }
        const bss_gain_guess* guess = best_guess(search, decoder, model);
        entry.coding_gain = baseline - guess->cost;
        model->noise = guess->noise * spread.variance;
        model->level = spread.mean + guess->offset * scale;
        for (size_t i = 0; i < model->sources; i++) {
            model->gain[i] = guess->gain[i] * scale;
            model->level += model->gain[i] * model->attractors[i].mean;
        }
        add_to_shortlist(search, &entry);
    } while (search->picks_maps && next_choice(search, choice));
}
