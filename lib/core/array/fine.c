/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/fine.h"

#include "base/numbers.h"
#include "math/cholesky.h"

enum { MOST_PASSES = 12, SURE_LEVELS = 2 };

/* Radians by which the delay's doubt may turn one half against the other. Transmitters may lie side
 * by side with no gap, and the step between them must not pass for a slope. */
static const double known_turn = 0.15;
/* But subbands whose powers lie within this ratio are all one signal, or one mixture, and need only
 * turn by less than a radian. */
static const double level_ratio = 3;
/* Times the misfit that chance and the delay's doubt explain, at which a contrast is an outlier. */
static const double outlying = 3;
static const double sharp = 1.0 / 32; /* of the reach: a delay that is placed */

typedef struct {
    bool mirrored; /* the upper half of each level says what the lower does */
    double gradient[BSS_MAX_CHANNELS];
    double doubts[BSS_MAX_CHANNELS]; /* frames by which each delay may still be out */
    bss_delay_fit step;
    double lowest[BSS_MOST_SUBBANDS], highest[BSS_MOST_SUBBANDS]; /* powers within each subband */
    /* Of the narrowest subbands: the gaps below each, and where each lies. */
    size_t gaps[BSS_MOST_SUBBANDS];
    double first_radians, width;
} equations;

bss_delay_fitter bss_delay_fitter_take(bss_arena* arena, size_t channels, size_t most_subbands)
{
    return (bss_delay_fitter){bss_subbands_take(arena, channels, most_subbands),
                              bss_arena_take_raw(arena, most_subbands, sizeof(bss_prediction))};
}

static void add_contrast(equations* self, const bss_contrast* contrast, size_t channel,
                         double apart, double worth)
{
    const double explained = bss_usual_misfit(channel) + contrast->curvature[channel][channel] *
                                                             pow(apart * self->doubts[channel], 2);
    const double weight =
        worth * contrast->weight / (1 + pow(contrast->misfit / (outlying * explained), 2));
    for (size_t k = 1; k <= channel; k++) {
        self->gradient[k] += weight * apart * contrast->gradient[k];
        for (size_t m = 1; m <= channel; m++) {
            self->step.information[k][m] += weight * apart * apart * contrast->curvature[k][m];
        }
    }
}

void bss_solve_delays(bss_delay_fit* fit, const double* pulls, double* steps)
{
    const size_t size = fit->rows - 1;
    double complex inverse[BSS_MAX_CHANNELS * BSS_MAX_CHANNELS];
    for (size_t i = 0; i < size * size; i++) {
        inverse[i] = fit->information[1 + i / size][1 + i % size] +
                     (i / size == i % size) / (fit->reach * fit->reach);
    }
    const bool solved = bss_cholesky_invert(size, inverse);
    for (size_t k = 1; k <= size; k++) {
        double step = 0;
        for (size_t m = 1; m <= size && solved; m++) {
            step += creal(inverse[(k - 1) * size + m - 1]) * pulls[m];
        }
        steps[k] = bss_clamp(step, -fit->reach, fit->reach);
        fit->variances[k] = solved ? creal(inverse[(k - 1) * (size + 1)]) : fit->reach * fit->reach;
    }
}

static size_t gaps_below(const equations* self, double radians)
{
    return self->gaps[(size_t)((radians - self->first_radians) / self->width)];
}

/* How far the delay's doubt may turn two halves, above the lowest levels, for them to be compared.
 */
static double most_turn(const equations* self, size_t whole, const double* radians)
{
    if (self->highest[whole] < level_ratio * self->lowest[whole]) {
        return 1;
    }
    return gaps_below(self, radians[0]) == gaps_below(self, radians[1]) ? known_turn : 0;
}

/* `i` counts up through a level. */
static bss_prediction predict(const bss_delay_fitter* self, const bss_prediction_test* test,
                              const bss_subbands* level, size_t i, bool mirrored,
                              bss_predictors predictors)
{
    if (!mirrored || 2 * i < level->count) {
        return bss_predict_channels(test, bss_subband(level, i), predictors);
    }
    bss_prediction image = self->predictions[level->count - 1 - i];
    image.sums = bss_subband(level, i);
    return image;
}

/* Joins a level's subbands in pairs, and adds what each says against its partner. */
static bss_subbands merge_level(bss_delay_fitter* self, const bss_subbands* halves, size_t level,
                                equations* sums)
{
    const size_t size = halves->channels;
    const double cells = BSS_SUBBAND_CELLS * (double)(1U << level);
    const bss_prediction_test half_test = bss_prediction_test_for(size, cells);
    const bss_prediction_test whole_test = bss_prediction_test_for(size, 2 * cells);
    /* Each level lies after the last, in half as much room. */
    const size_t first = (halves->count << level) - halves->count;
    const bss_subbands wholes = {size, halves->count / 2, self->merged.sums + first * size * size,
                                 self->merged.radians + first, self->merged.powers + first};
    bss_predictors predictors;
    bss_contrast contrast;
    for (size_t i = 0; i < wholes.count; i++) {
        const bss_prediction sides[2] = {self->predictions[2 * i], self->predictions[2 * i + 1]};
        const double apart = halves->radians[2 * i + 1] - halves->radians[2 * i];
        double complex* both = bss_subband(&wholes, i);
        for (size_t entry = 0; entry < size * size; entry++) {
            both[entry] = sides[0].sums[entry] + sides[1].sums[entry];
        }
        wholes.powers[i] = halves->powers[2 * i] + halves->powers[2 * i + 1];
        wholes.radians[i] =
            halves->radians[2 * i] + apart * halves->powers[2 * i + 1] / wholes.powers[i];
        self->predictions[i] = predict(self, &whole_test, &wholes, i, sums->mirrored, predictors);
        sums->lowest[i] = fmin(sums->lowest[2 * i], sums->lowest[2 * i + 1]);
        sums->highest[i] = fmax(sums->highest[2 * i], sums->highest[2 * i + 1]);
        const double turn =
            level < SURE_LEVELS ? INFINITY : most_turn(sums, i, halves->radians + 2 * i);
        for (size_t c = 1; c < size && (!sums->mirrored || 2 * i < wholes.count); c++) {
            if (apart * sums->doubts[c] < turn &&
                bss_contrast_sides(&half_test, sides, &self->predictions[i], predictors, c,
                                   &contrast)) {
                add_contrast(sums, &contrast, c, apart,
                             sums->mirrored && wholes.count == 1 ? 0.5 : 1);
            }
        }
    }
    return wholes;
}

/* One step of Gauss and Newton, from the narrowest subbands up to the whole band. */
static bss_delay_fit climb(bss_delay_fitter* self, const bss_block_analyser* analyser)
{
    bss_subbands level = analyser->subbands;
    const bss_prediction_test test = bss_prediction_test_for(level.channels, BSS_SUBBAND_CELLS);
    equations sums = {analyser->mirrored, .step = {level.channels, bss_block_reach(analyser)}};
    bss_predictors unused;
    sums.first_radians = bss_block_radians(analyser, -0.5);
    sums.width = bss_block_radians(analyser, BSS_SUBBAND_BINS - 0.5) - sums.first_radians;
    for (size_t c = 0; c < level.channels; c++) {
        sums.doubts[c] = sums.step.reach;
    }
    for (size_t i = 0; i < level.count; i++) {
        self->predictions[i] = predict(self, &test, &level, i, sums.mirrored, unused);
        sums.lowest[i] = sums.highest[i] = level.powers[i];
        sums.gaps[i] = (i > 0 ? sums.gaps[i - 1] : 0) + !self->predictions[i].predictable;
        sums.step.likeness += bss_prediction_gain(&self->predictions[i], level.channels);
    }
    for (size_t height = 0; level.count > 1; height++) {
        level = merge_level(self, &level, height, &sums);
        bss_solve_delays(&sums.step, sums.gradient, sums.step.delays);
        for (size_t c = 1; c < level.channels; c++) {
            sums.doubts[c] = fabs(sums.step.delays[c]) + sqrt(sums.step.variances[c]);
        }
    }
    return sums.step;
}

bss_delay_fit bss_fit_delays(bss_delay_fitter* fitter, bss_block_analyser* analyser)
{
    /* Standard deviations of a step that ends the fit: the first, which is then mere chance, or a
     * later one. */
    static const double small_steps[2] = {2.5, 0.5};
    double delays[BSS_MAX_CHANNELS] = {0};
    double first_likeness = 0;
    for (int pass = 0;; pass++) {
        bss_delay_fit fit = climb(fitter, analyser);
        fit.first_likeness = first_likeness = pass == 0 ? fit.likeness : first_likeness;
        bool settled = true;
        for (size_t c = 1; c < fit.rows; c++) {
            settled &= fabs(fit.delays[c]) < small_steps[pass > 0] * sqrt(fit.variances[c]);
            fit.delays[c] = delays[c] += fit.delays[c];
        }
        if (settled || pass == MOST_PASSES) {
            return fit;
        }
        bss_turn_block(analyser, delays, NULL);
    }
}

bool bss_shows_no_error(const bss_delay_fit* fit)
{
    bool holds = true;
    for (size_t row = 1; row < fit->rows; row++) {
        holds &= hypot(fit->delays[row], sqrt(fit->variances[row])) < sharp * fit->reach;
    }
    return holds;
}

bool bss_is_vague(const bss_delay_fit* fit)
{
    bool vague = false;
    for (size_t row = 1; row < fit->rows; row++) {
        vague |= sqrt(fit->variances[row]) > sharp * fit->reach;
    }
    return vague;
}
