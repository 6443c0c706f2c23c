/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Extended Infomax (Lee, Girolami and Sejnowski, 1999), with the kurtosis of its sub-Gaussian model
 * as a setting.
 *
 * That model is Pearson's mixture N(mu, s^2) / 2 + N(-mu, s^2) / 2. At unit power its kurtosis is
 * -2 mu^4, and its score (u - mu tanh(mu u / s^2)) / s^2. The super-Gaussian score is u + tanh u.
 */
#include "base/numbers.h"
#include "base/status.h"
#include "ica/batch.h"
#include "ica/nonlinearity.h"
#include "ica/white.h"

/* Of the relative change in one iteration; any longer and the separation could become singular. */
static const double LONGEST_CHANGE = 0.5;

/* A model sharper than this has false maxima, so this one leads the way to the true one. */
static const double APPROACH_KURTOSIS = -1, APPROACH_TOLERANCE = 1e-3;

enum { ITERATIONS_BETWEEN_CHOICES = 16 };

enum { KURTOSIS, STEP, TOLERANCE, ITERATIONS, SEED, WINDOW };

static const bss_option options[] = {
    [KURTOSIS] = {"kurtosis", BSS_OPTION_NUMBER, -1, -1.999, -0.01,
                  .help = "assumed of sub-Gaussian sources; -0.5 is plain extended Infomax"},
    [STEP] = {"step", BSS_OPTION_NUMBER, 0.1, 1e-3, 100,
              .help = "the learning rate, which is shortened wherever it would be unstable"},
    [TOLERANCE] = {"tolerance", BSS_OPTION_NUMBER, 1e-5, 0, 1,
                   .help = "stop when an iteration changes the solution by less"},
    [ITERATIONS] = {"iterations", BSS_OPTION_INTEGER, 5000, 1, 1e6, .help = "the most to take"},
    [SEED] = BSS_START_SEED_OPTION,
    [WINDOW] = BSS_WINDOW_OPTION,
    {0},
};

/* The score is linear u + curved tanh(steepness u). */
typedef struct {
    double linear, curved, steepness;
} source_model;

static const source_model SUPER_GAUSSIAN = {1, 1, 1};

typedef struct {
    bss_nonlinearity nonlinearity;
    bss_random random;
    source_model pearson;
    double kurtosis, step, tolerance;
    size_t most_iterations, iterations, count;
    double sub_gaussian[BSS_MAX_CHANNELS]; /* 1 or 0, for each output */
} infomax;

static source_model pearson_mixture(double kurtosis)
{
    const double mean = pow(-kurtosis / 2, 0.25), variance = 1 - mean * mean;
    return (source_model){1 / variance, -mean / variance, mean / variance};
}

static const source_model* model_of(const infomax* self, size_t output)
{
    return self->sub_gaussian[output] ? &self->pearson : &SUPER_GAUSSIAN;
}

/* E[tanh(steepness u) u^H] and E[u u^H] */
static void measure(infomax* self, const bss_signals* white, const bss_matrix* separation,
                    bss_matrix* moments, bss_matrix* covariance, bss_slopes* slopes)
{
    bss_average_nonlinearity(&self->nonlinearity, white, separation, moments, slopes);
    bss_matrix_multiply_adjoint(moments, moments, separation);
    bss_matrix_multiply_adjoint(covariance, separation, separation);
}

/* By the sign of E[sech^2 u] E[u^2] - E[u tanh u], which is 0 for a Gaussian. True if any changed.
 */
static bool choose_models(infomax* self, const bss_signals* white, const bss_matrix* separation)
{
    bss_slopes slopes[BSS_MAX_CHANNELS];
    bss_matrix moments, covariance;
    bool changed = false;
    for (size_t i = 0; i < self->count; i++) {
        self->nonlinearity.steepness[i] = 1;
    }
    measure(self, white, separation, &moments, &covariance, slopes);
    for (size_t i = 0; i < self->count; i++) {
        const bool sub =
            slopes[i].slope * creal(BSS_AT(&covariance, i, i)) < creal(BSS_AT(&moments, i, i));
        changed |= sub != self->sub_gaussian[i];
        self->sub_gaussian[i] = sub;
        self->nonlinearity.steepness[i] = model_of(self, i)->steepness;
    }
    return changed;
}

/* The natural gradient, I - E[score(u) u^H], times each row's step. */
static void propose_change(infomax* self, const bss_signals* white, const bss_matrix* separation,
                           double damping, bss_matrix* change)
{
    bss_slopes slopes[BSS_MAX_CHANNELS];
    bss_matrix covariance;
    measure(self, white, separation, change, &covariance, slopes);
    for (size_t i = 0; i < self->count; i++) {
        const source_model* model = model_of(self, i);
        /* The curvature grows as 1 / s^2, without limit as the kurtosis nears -2. */
        const double step = damping * fmin(self->step, 1 / model->linear);
        for (size_t j = 0; j < self->count; j++) {
            BSS_AT(change, i, j) = step * ((i == j) - model->linear * BSS_AT(&covariance, i, j) -
                                           model->curved * BSS_AT(change, i, j));
        }
    }
}

/* False if the iterations run out first. */
static bool ascend(infomax* self, const bss_signals* white, double kurtosis, double tolerance,
                   bss_matrix* separation)
{
    static const double overshoot = 0.8; /* of the last change, that the next one takes back */
    bss_matrix change, previous, along;
    double damping = 1;
    self->pearson = pearson_mixture(kurtosis);
    bss_matrix_zero(&previous, self->count, self->count);

    for (size_t taken = 0; self->iterations < self->most_iterations; taken++) {
        if (taken % ITERATIONS_BETWEEN_CHOICES == 0) {
            choose_models(self, white, separation);
        }
        propose_change(self, white, separation, damping, &change);
        const double length = sqrt(bss_matrix_power(&change));
        bss_matrix_scale(&change, fmin(1, LONGEST_CHANGE / length));
        bss_matrix_multiply_adjoint(&along, &change, &previous);
        if (bss_matrix_trace(&along) < -overshoot * bss_matrix_power(&previous)) {
            damping /= 2;
        }
        bss_matrix_copy(&previous, &change);
        bss_matrix_multiply(&change, &change, separation);
        bss_matrix_add(separation, 1, &change);
        self->iterations++;
        if (length < tolerance && !choose_models(self, white, separation)) {
            return true;
        }
    }
    return false;
}

static bss_batch_outcome fit(void* state, const bss_signals* white, bss_matrix* separation)
{
    infomax* self = state;
    self->count = white->count;
    bss_random_rotation(&self->random, white->type, self->count, separation);
    if (self->kurtosis < APPROACH_KURTOSIS) {
        ascend(self, white, APPROACH_KURTOSIS, APPROACH_TOLERANCE, separation);
    }
    const bool settled = ascend(self, white, self->kurtosis, self->tolerance, separation);
    bss_normalise_rows(separation);
    return (bss_batch_outcome){self->iterations, settled};
}

static void report(void* state, bss_fields* fields)
{
    const infomax* self = state;
    bss_add_numbers(fields, "sub_gaussian", self->sub_gaussian, self->count);
}

static bss_status create(const bss_separator_config* config, const bss_value* values,
                         bss_arena* arena, bss_stage* stage, bss_error* error)
{
    infomax* self = BSS_TAKE(arena, infomax, 1);
    if (!self) {
        return bss_out_of_memory(error);
    }
    *self = (infomax){.nonlinearity = bss_nonlinearity_take(arena, BSS_CONTRAST_LOGCOSH,
                                                            config->type, config->channels),
                      .random = bss_random_seeded(values[SEED].number, 0),
                      .kurtosis = values[KURTOSIS].number,
                      .step = values[STEP].number,
                      .tolerance = values[TOLERANCE].number,
                      .most_iterations = values[ITERATIONS].number};
    const bss_batch_method method = {self, fit, report, .by_moduli = true};
    return bss_batch_create(config, values[WINDOW].number, &method, arena, stage, error);
}

const bss_method bss_method_infomax = {
    {"infomax", "extended Infomax with a chosen kurtosis, fitted once", options}, create};
