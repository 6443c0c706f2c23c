/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/clocks.h"

#include "base/numbers.h"
#include "math/cholesky.h"

#include <string.h>

enum { MOST_PASSES = 8, PHASE = 0, DELAY = 1 };

static const double usual_drift = 5e-5; /* between two crystals */
static const double wander = 0.02;      /* of that, and of half a cycle, once the rates are known */
static const double clear_turn = 30;    /* nats: 8 standard deviations */
static const double slight_turn = 1;    /* nats for each unknown: twice what chance gives */
static const double large_turn = 0.3;   /* radians, which a follower in lock does not see */
/* Of the misfit, and of a turn's own size, that may be left when it is confirmed. Fading changes
 * the gains as much as the phases, and not at a steady pace. */
static const double unexplained = 0.2;
static const double memory = 0.6; /* of the information, from one block to the next */

typedef double square[BSS_MOST_TURNS][BSS_MOST_TURNS];

typedef struct {
    size_t size; /* unknowns, with the first row's two, which stay 0 */
    double gradient[BSS_MOST_TURNS];
    square curvature;
    double misfit; /* beyond chance, on Student's scale */
} equations;

void bss_clock_follower_init(bss_clock_follower* follower, bss_arena* arena, size_t channels,
                             size_t most_subbands)
{
    follower->earlier = bss_subbands_take(arena, channels, most_subbands);
}

void bss_forget_earlier_block(bss_clock_follower* follower)
{
    follower->earlier.count = 0;
}

void bss_shift_earlier_block(bss_clock_follower* follower, const double* delays)
{
    const bss_subbands* earlier = &follower->earlier;
    const size_t size = earlier->channels;
    for (size_t i = 0; i < earlier->count; i++) {
        double complex turns[BSS_MAX_CHANNELS];
        for (size_t row = 0; row < size; row++) {
            turns[row] = bss_phasor(earlier->radians[i] * delays[row]);
        }
        for (size_t entry = 0; entry < size * size; entry++) {
            bss_subband(earlier, i)[entry] *= turns[entry / size] * conj(turns[entry % size]);
        }
    }
}

static void add_contrast(equations* self, const bss_contrast* contrast, size_t channel,
                         double radians)
{
    const double levers[2] = {[PHASE] = -1, [DELAY] = radians};
    self->misfit -= log(contrast->weight * (1 + (double)channel / bss_usual_misfit(channel)));
    for (size_t i = 2; i < 2 * (channel + 1); i++) {
        const double weight = contrast->weight * levers[i % 2];
        self->gradient[i] += weight * contrast->gradient[i / 2];
        for (size_t j = 2; j < 2 * (channel + 1); j++) {
            self->curvature[i][j] += weight * levers[j % 2] * contrast->curvature[i / 2][j / 2];
        }
    }
}

static void compare(const bss_subbands* earlier, const bss_subbands* later, equations* sums)
{
    const size_t size = later->channels;
    const bss_prediction_test test = bss_prediction_test_for(size, BSS_SUBBAND_CELLS);
    double complex added[BSS_MAX_CHANNELS * BSS_MAX_CHANNELS];
    bss_predictors predictors;
    bss_contrast contrast;
    *sums = (equations){.size = 2 * size};
    for (size_t i = 0; i < later->count; i++) {
        bss_prediction sides[2] = {
            bss_predict_channels(&test, bss_subband(earlier, i), predictors)};
        if (!sides[0].predictable) {
            continue;
        }
        sides[1] = bss_predict_channels(&test, bss_subband(later, i), predictors);
        for (size_t entry = 0; entry < size * size; entry++) {
            added[entry] = sides[0].sums[entry] + sides[1].sums[entry];
        }
        const bss_prediction both = bss_predict_channels(&test, added, predictors);
        for (size_t c = 1; c < size; c++) {
            if (bss_contrast_sides(&test, sides, &both, predictors, c, &contrast)) {
                add_contrast(sums, &contrast, c, later->radians[i]);
            }
        }
    }
}

/* The log likelihood that these unknowns, from `first` up to `end`, make up. */
static double size_of(const equations* sums, const double* turns, size_t first, size_t end)
{
    double size = 0;
    for (size_t i = first; i < end; i++) {
        for (size_t j = first; j < end; j++) {
            size += turns[i] * sums->curvature[i][j] * turns[j] / 2;
        }
    }
    return size;
}

/* Adds a step towards the likeliest turns over so many frames. `known` may be NULL. Returns its
 * size. */
static double step_turns(const equations* sums, const bss_clock_follower* known, double frames,
                         double* turns)
{
    const size_t size = sums->size;
    const double doubt = known ? wander : 1;
    const double doubts[2] = {[PHASE] = doubt * M_PI, [DELAY] = doubt * usual_drift * frames};
    double complex factor[BSS_MOST_TURNS * BSS_MOST_TURNS];
    double complex steps[BSS_MOST_TURNS];
    for (size_t i = 0; i < size; i++) {
        steps[i] = sums->gradient[i];
        for (size_t j = 0; j < size; j++) {
            const double prior = (known ? known->information[i][j] / (frames * frames) : 0) +
                                 (i == j) / pow(doubts[i % 2], 2);
            factor[i * size + j] = sums->curvature[i][j] + prior;
            steps[i] -= prior * turns[j];
        }
    }
    if (!bss_cholesky_factorise(size, factor)) {
        return 0;
    }
    bss_cholesky_solve(size, factor, steps);
    double step[BSS_MOST_TURNS];
    for (size_t i = 0; i < size; i++) {
        turns[i] += step[i] = creal(steps[i]);
    }
    return size_of(sums, step, 0, size);
}

static void turn_block(bss_block_analyser* analyser, const double* turns)
{
    double delays[BSS_MAX_CHANNELS];
    double phases[BSS_MAX_CHANNELS];
    for (size_t row = 0; row < analyser->subbands.channels; row++) {
        delays[row] = turns[2 * row + DELAY];
        phases[row] = turns[2 * row + PHASE];
    }
    bss_turn_block(analyser, delays, phases);
}

static void keep_block(bss_clock_follower* self, const bss_subbands* subbands, double frame)
{
    self->earlier.channels = subbands->channels;
    self->earlier.count = subbands->count;
    self->earlier_at = frame;
    memcpy(self->earlier.radians, subbands->radians, subbands->count * sizeof *subbands->radians);
    memcpy(self->earlier.sums, subbands->sums,
           subbands->count * subbands->channels * subbands->channels * sizeof *subbands->sums);
}

static bool runs_free(const bss_channel_offsets* offsets)
{
    return offsets->drift != 0 || offsets->rate != 0;
}

/* Whether a row has turned by more than it should have. */
static bool is_surprising(const equations* sums, const double* turns, size_t row, bool is_free)
{
    const double large = sums->curvature[2 * row][2 * row] * large_turn * large_turn / 2;
    return size_of(sums, turns, 2 * row, 2 * row + 2) > fmax(clear_turn, is_free ? large : 0);
}

/* Whether a row's turn only undoes its own drift and spin, which were then mistaken. */
static bool has_stopped(const equations* sums, const double* turns, size_t row,
                        const bss_channel_offsets* offsets, double frames)
{
    double left[BSS_MOST_TURNS];
    left[2 * row + PHASE] = turns[2 * row + PHASE] + offsets->rate * frames;
    left[2 * row + DELAY] = turns[2 * row + DELAY] + offsets->drift * frames;
    const double size = size_of(sums, turns, 2 * row, 2 * row + 2);
    return size > clear_turn / 2 &&
           size_of(sums, left, 2 * row, 2 * row + 2) < unexplained * unexplained * size;
}

/* The likeliest turns, and the equations as they stand there. Returns the share of the misfit that
 * is left. */
static double fit_turns(const bss_clock_follower* self, bss_block_analyser* analyser, double frames,
                        equations* sums, double* turns)
{
    compare(&self->earlier, &analyser->subbands, sums);
    const double misfit = sums->misfit;
    for (int pass = 0; step_turns(sums, NULL, frames, turns) > slight_turn * (double)sums->size &&
                       pass < MOST_PASSES;
         pass++) {
        turn_block(analyser, turns);
        const double before = sums->misfit;
        compare(&self->earlier, &analyser->subbands, sums);
        if (pass > 0 && sums->misfit > (1 - unexplained) * before) {
            break; /* other transmitters, or fading */
        }
    }
    return misfit > 0 ? sums->misfit / misfit : 1;
}

/* Whether the turns repeat the last surprise, which they then replace. */
static bool is_repeated(bss_clock_follower* self, const equations* sums, const double* turns,
                        double frames)
{
    double changes[BSS_MOST_TURNS];
    for (size_t i = 0; i < sums->size; i++) {
        changes[i] = turns[i] - self->surprise[i] * frames;
        self->surprise[i] = turns[i] / frames;
    }
    return size_of(sums, changes, 0, sums->size) <
           unexplained * unexplained * size_of(sums, turns, 0, sums->size);
}

/* Keeps the information on the rates, to which a turn within chance is then left to add its share.
 */
static void average_turns(bss_clock_follower* self, equations* sums, double frames, bool is_clear,
                          double* turns)
{
    for (size_t i = 0; i < sums->size && !is_clear; i++) {
        sums->gradient[i] = 0;
        for (size_t j = 0; j < sums->size; j++) {
            sums->gradient[i] += sums->curvature[i][j] * turns[j];
        }
    }
    if (!is_clear) {
        memset(turns, 0, sums->size * sizeof *turns);
        step_turns(sums, self, frames, turns);
    }
    for (size_t i = 0; i < sums->size; i++) {
        self->surprise[i] = 0;
        for (size_t j = 0; j < sums->size; j++) {
            self->information[i][j] = memory * ((is_clear ? 0 : self->information[i][j]) +
                                                sums->curvature[i][j] * frames * frames);
        }
    }
}

bss_clock_verdict bss_follow_clocks(bss_clock_follower* follower, bss_block_analyser* analyser,
                                    const bss_channel_list* channels, double frame,
                                    bss_alignment* alignment)
{
    const double frames = frame - follower->earlier_at;
    if (follower->earlier.count != analyser->subbands.count || frames <= 0) {
        keep_block(follower, &analyser->subbands, frame);
        return BSS_CLOCKS_HOLD;
    }
    equations sums;
    double turns[BSS_MOST_TURNS] = {0};
    const double left = fit_turns(follower, analyser, frames, &sums, turns);
    bool follows[BSS_MAX_CHANNELS] = {false};
    bool stops[BSS_MAX_CHANNELS] = {false};
    bool surprised = false;
    bool is_clear = false;
    bss_alignment_move_to(alignment, frame);
    for (size_t row = 1; row < channels->count; row++) {
        const bss_channel_offsets* offsets = &alignment->channel[channels->at[row]];
        const bool has_turned = is_surprising(&sums, turns, row, false);
        follows[row] = runs_free(offsets) || has_turned;
        stops[row] = has_stopped(&sums, turns, row, offsets, frames);
        surprised |= is_surprising(&sums, turns, row, runs_free(offsets));
        is_clear |= has_turned && left < unexplained;
    }
    const bool is_believed =
        !surprised || (is_repeated(follower, &sums, turns, frames) && is_clear);
    if (is_believed) {
        average_turns(follower, &sums, frames, is_clear, turns);
    }
    for (size_t row = 1; row < channels->count; row++) {
        bss_channel_offsets* offsets = &alignment->channel[channels->at[row]];
        if (!is_believed || !follows[row]) {
            turns[2 * row + PHASE] = turns[2 * row + DELAY] = 0;
        }
        offsets->delay += turns[2 * row + DELAY];
        offsets->phase += turns[2 * row + PHASE];
        offsets->drift = stops[row] ? 0 : offsets->drift + turns[2 * row + DELAY] / frames;
        offsets->rate = stops[row] ? 0 : offsets->rate + turns[2 * row + PHASE] / frames;
    }
    if (analyser->is_turned || memchr(follows, true, channels->count)) {
        turn_block(analyser, turns);
    }
    keep_block(follower, &analyser->subbands, frame);
    return !is_believed ? BSS_CLOCKS_SUSPECT
           : surprised  ? BSS_CLOCKS_RESET
           : is_clear   ? BSS_CLOCKS_CORRECTED
                        : BSS_CLOCKS_HOLD;
}
