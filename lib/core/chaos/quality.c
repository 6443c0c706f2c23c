/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/quality.h"

#include "chaos/smoother.h"
#include "math/least_squares.h"

#include <string.h>

enum { PREDICTOR_TAPS = 4, SHAPE_BINS = 12, LEVEL_BINS = 48 };

/* The coding gain must exceed a floor, in nats a step, plus what chance gives in noise.
 * The right maps pass the floor from an SNR of about 12 dB; wrong ones reach two thirds of it. */
static const double LEAST_CODING_GAIN = 0.3;
static const double LEAST_OWN_CODING_GAIN = 0.05; /* of each source */
static const double CHANCE_GAIN = 15.0;           /* nats */
static const double LEAST_SHAPE = 0.07; /* share of the residual that depends on a source's value */
static const double CHANCE_SHAPE = 2.5 * SHAPE_BINS; /* in units of one step's residual */
static const double NEGLIGIBLE_MISFIT = 1e-3;        /* of a source's power */
static const double EQUAL_GAINS = 0.04;              /* relative difference */

double bss_chaos_innovation(const float* values, size_t count)
{
    const bss_moments spread = bss_moments_of(values, count);
    double correlation[PREDICTOR_TAPS + 1] = {spread.variance};
    for (size_t n = PREDICTOR_TAPS; n < count; n++) {
        for (size_t lag = 1; lag <= PREDICTOR_TAPS; lag++) {
            correlation[lag] += (values[n] - spread.mean) * (values[n - lag] - spread.mean);
        }
    }
    double gram[PREDICTOR_TAPS * PREDICTOR_TAPS];
    for (size_t row = 0; row < PREDICTOR_TAPS; row++) {
        correlation[row + 1] /= (double)count;
        for (size_t column = 0; column <= row; column++) {
            gram[row * PREDICTOR_TAPS + column] = correlation[row - column];
        }
    }
    const double explained = bss_least_squares_solve(gram, PREDICTOR_TAPS, correlation + 1);
    return fmax(spread.variance - explained, 1e-6 * spread.variance);
}

bool bss_chaos_has_repeated_maps(const bss_chaos_model* model)
{
    for (size_t i = 0; i < model->sources; i++) {
        for (size_t j = 0; j < i; j++) {
            if (bss_map_is_close(&model->stated[i], &model->stated[j], 0.0) &&
                fabs(model->gain[i] - model->gain[j]) <
                    EQUAL_GAINS * fabs(model->gain[i]) +
                        0.5 * sqrt(model->noise / model->attractors[i].variance)) {
                return true;
            }
        }
    }
    return false;
}

/* Under the wrong map, what is left over is partly a function of the value `lag` steps before. */
static bool has_wrong_shape(const bss_chaos_model* model, const bss_chaos_path* path, size_t source,
                            size_t lag)
{
    const bss_attractor* attractor = &model->attractors[source];
    const double bins_per_unit = SHAPE_BINS / (attractor->high - attractor->low);
    double sum[SHAPE_BINS] = {0};
    double count[SHAPE_BINS] = {0};
    for (size_t n = lag; n < path->steps; n++) {
        const double place = (path->orbit[source][n - lag] - attractor->low) * bins_per_unit;
        const size_t bin =
            place >= SHAPE_BINS ? SHAPE_BINS - 1 : (size_t)(place > 0.0 ? place : 0.0);
        sum[bin] += path->residual[n];
        count[bin] += 1.0;
    }
    double explained = 0.0;
    for (size_t bin = 0; bin < SHAPE_BINS; bin++) {
        explained += sum[bin] * sum[bin] / fmax(count[bin], 1.0);
    }
    const double steps = (double)path->steps;
    return explained > model->noise * (LEAST_SHAPE * steps + CHANCE_SHAPE) &&
           explained > NEGLIGIBLE_MISFIT * bss_chaos_source_power(model, source) * steps;
}

/* The same test as for the whole mixture, with the other sources taken out. */
static bool shortens_description(const bss_chaos_model* model, const bss_chaos_path* path,
                                 size_t source, double information)
{
    const double power = model->gain[source] * model->gain[source] *
                         bss_chaos_innovation(path->orbit[source], path->steps);
    return 0.5 * log1p(power / model->noise) - information > LEAST_OWN_CODING_GAIN;
}

/* Nats a step to code the values one by one, as a bin and a Gaussian within it. This is what
 * compresses a digital or periodic signal, which rare orbits of the maps can also imitate. */
static double cost_by_levels(const float* values, size_t count, double noise)
{
    const bss_moments spread = bss_moments_of(values, count);
    const double bins_per_unit = LEVEL_BINS / (6.0 * sqrt(spread.variance));
    double sum[LEVEL_BINS] = {0};
    double hits[LEVEL_BINS] = {0};
    for (size_t n = 0; n < count; n++) {
        const double centred = values[n] - spread.mean;
        const size_t bin =
            (size_t)bss_clamp(centred * bins_per_unit + LEVEL_BINS / 2.0, 0, LEVEL_BINS - 1);
        sum[bin] += centred;
        hits[bin] += 1.0;
    }
    double within = spread.variance;
    double nats = 0.0;
    for (size_t bin = 0; bin < LEVEL_BINS; bin++) {
        if (hits[bin] > 0.0) {
            within -= sum[bin] * sum[bin] / hits[bin] / (double)count;
            nats += 1.0 + hits[bin] * log((double)count / hits[bin]); /* 1 for the bin's own mean */
        }
    }
    return nats / (double)count + 0.5 * log(fmax(within, noise));
}

bss_chaos_quality bss_chaos_assess(const bss_chaos_model* model, const bss_chaos_path* path)
{
    const double steps = (double)path->steps;
    const double innovation = bss_chaos_innovation(path->mixture, path->steps);
    if (!(innovation > 0.0)) {
        return (bss_chaos_quality){BSS_CHAOS_SILENT, -INFINITY};
    }
    const double plain =
        fmin(0.5 * log(innovation), cost_by_levels(path->mixture, path->steps, model->noise));
    bss_chaos_quality quality = {BSS_CHAOS_LOCKED, plain - 0.5 * log(model->noise) -
                                                       bss_smoother_refinement_cost(model) / steps};
    for (size_t i = 0; i < model->sources; i++) {
        const double information = bss_moments_of(path->information[i], path->steps).mean;
        quality.coding_gain -= information;
        if (!shortens_description(model, path, i, information) ||
            has_wrong_shape(model, path, i, 0) || has_wrong_shape(model, path, i, 1)) {
            quality.state = BSS_CHAOS_PARTIAL_FIT;
        }
    }
    if (!(quality.coding_gain > LEAST_CODING_GAIN + CHANCE_GAIN / steps)) {
        quality.state = BSS_CHAOS_NO_FIT;
    } else if (quality.state == BSS_CHAOS_LOCKED && bss_chaos_has_repeated_maps(model)) {
        quality.state = BSS_CHAOS_INSEPARABLE;
    }
    return quality;
}

static const struct {
    const char* name;
    const char* warning;
} STATES[] = {
    [BSS_CHAOS_SILENT] = {"silent", "the input is constant, so there is nothing to separate"},
    [BSS_CHAOS_NO_FIT] =
        {"no_fit",
         "the input does not fit the maps, or is too noisy or too short; the outputs are a guess"},
    [BSS_CHAOS_PARTIAL_FIT] =
        {"partial_fit",
         "the input fits only some of the maps: a source is absent, too weak, or of another map"},
    [BSS_CHAOS_INSEPARABLE] =
        {"inseparable",
         "two sources have the same map and gain, so they cannot be separated: their outputs swap"},
    [BSS_CHAOS_LOCKED] = {"locked", NULL},
};

const char* bss_chaos_state_name(bss_chaos_state state)
{
    return STATES[state].name;
}

const char* bss_chaos_state_warning(bss_chaos_state state)
{
    return STATES[state].warning;
}
