/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/likelihood_fit.h"

enum { PHASES = 4, STARTS = 3, SIZES = 4, MOST_SWEEPS = 3, COARSE_STEPS = 128 };
static const size_t DIRECTIONS[BSS_CHAOS_MAX_SOURCES] = {2, 24, 96, 256};

static const double FIRST_NOISE = 0.05; /* of the mixture's variance */
static const double FIRST_MOVE = 0.16;  /* of its standard deviation, and in radians */
static const double NOISE_MOVE = 8.0;   /* in the noise's logarithm, for a move of 1 */
/* A nearly linear map compresses no better than a linear predictor, so it need only not be worse.
 */
static const double LEAST_CODING_GAIN = -0.1;
/* Of the mixture's variance. */
static const double MOST_NOISE = 0.25;
static const double LEAST_SOURCE = 0.01;

typedef struct {
    bss_particles* particles;
    bss_chaos_path path;
    int64_t step;
    bss_moments spread;
} fit_problem;

typedef struct {
    bss_chaos_model model;
    double likelihood;
} fit_point;

static fit_problem problem_of(bss_particles* particles, const bss_chaos_path* path, int64_t step,
                              size_t steps)
{
    steps = bss_min(path->steps, steps);
    return (fit_problem){particles, bss_chaos_path_slice(path, 0, steps), step,
                         bss_moments_of(path->mixture, steps)};
}

static fit_point evaluate(const fit_problem* problem, const bss_chaos_model* model)
{
    bss_particles* particles = problem->particles;
    bss_particles_restart(particles, model, problem->step);
    const double likelihood = particles->kernels->run(particles, problem->path.mixture,
                                                      problem->path.steps, problem->path.orbit);
    return (fit_point){*model, isfinite(likelihood) ? likelihood : -INFINITY};
}

/* Driven maps move together, so the gains are scaled to a simulated mixture's variance. */
static void scale_gains(const fit_problem* problem, const double* direction, bss_chaos_model* model)
{
    float* simulated = problem->path.residual;
    for (size_t i = 0; i < model->sources; i++) {
        bss_orbit orbit = bss_orbit_start(&model->maps[i], &model->attractors[i], i);
        model->gain[i] = direction[i] / sqrt(model->attractors[i].variance);
        for (size_t n = 0; n < problem->path.steps; n++) {
            const double x = bss_clamp(bss_orbit_advance(&orbit), model->attractors[i].low,
                                       model->attractors[i].high);
            simulated[n] = (i > 0 ? simulated[n] : 0.0F) + (float)(model->gain[i] * x);
        }
    }
    const double variance =
        fmax(bss_moments_of(simulated, problem->path.steps).variance, FIRST_NOISE);
    for (size_t i = 0; i < model->sources; i++) {
        model->gain[i] *= sqrt(problem->spread.variance / variance);
    }
    model->level = problem->spread.mean;
    model->noise = FIRST_NOISE * problem->spread.variance;
}

static void find_starts(const fit_problem* problem, bss_chaos_model model, fit_point* starts)
{
    const size_t directions = DIRECTIONS[model.sources - 1];
    for (size_t k = 0; k < directions; k++) {
        double direction[BSS_CHAOS_MAX_SOURCES];
        bss_chaos_direction(model.sources, k, directions, direction);
        scale_gains(problem, direction, &model);
        /* Half a turn more is the same as the opposite gain. */
        for (size_t phase = 0; phase < PHASES; phase++) {
            model.forcing_phase = M_PI * (((double)phase + 0.5) / PHASES - 0.5);
            fit_point point = evaluate(problem, &model);
            for (size_t place = 0; place < STARTS; place++) {
                if (!(starts[place].likelihood > point.likelihood)) {
                    const fit_point displaced = starts[place];
                    starts[place] = point;
                    point = displaced;
                }
            }
        }
    }
}

/* Ways 0 to sources - 1 trade one gain against the next, since the sum is the better known. */
static bss_chaos_model moved(const fit_problem* problem, bss_chaos_model model, size_t way,
                             double size)
{
    const size_t sources = model.sources;
    const double change = size * sqrt(problem->spread.variance);
    if (way < 2 * sources) {
        const size_t i = way % sources;
        const size_t next = (i + 1) % sources;
        model.gain[i] += change / sqrt(model.attractors[i].variance);
        model.gain[next] -= way < sources ? change / sqrt(model.attractors[next].variance) : 0.0;
    } else if (way == 2 * sources) {
        model.level += change;
    } else if (way == 2 * sources + 1) {
        model.forcing_phase += size;
    } else {
        model.noise *= exp(NOISE_MOVE * size);
    }
    return model;
}

/* A compass search: the filter's likelihood is too rough for derivatives. It takes the sizes of
 * move from `first` up to `end`, each half the one before. */
static fit_point compass_search(const fit_problem* problem, const bss_chaos_model* start, int first,
                                int end)
{
    fit_point best = evaluate(problem, start);
    for (int halvings = first; halvings < end; halvings++) {
        const double size = ldexp(FIRST_MOVE, -halvings);
        double before = -INFINITY;
        for (size_t sweep = 0; sweep < MOST_SWEEPS && best.likelihood > before; sweep++) {
            before = best.likelihood;
            for (size_t move = 0; move < 2 * (2 * start->sources + 3); move++) {
                const bss_chaos_model model =
                    moved(problem, best.model, move / 2, move % 2 ? -size : size);
                const fit_point point = evaluate(problem, &model);
                best = point.likelihood > best.likelihood ? point : best;
            }
        }
    }
    return best;
}

void bss_likelihood_fit(bss_particles* particles, bss_chaos_model* model,
                        const bss_chaos_path* path, int64_t step)
{
    const fit_problem problem = problem_of(particles, path, step, BSS_LIKELIHOOD_STEPS);
    fit_problem coarse = problem_of(particles, path, step, COARSE_STEPS);
    coarse.spread = problem.spread;
    fit_point starts[STARTS];
    for (size_t place = 0; place < STARTS; place++) {
        starts[place] = (fit_point){*model, -INFINITY};
    }
    find_starts(&coarse, *model, starts);
    fit_point best = {*model, -INFINITY};
    for (size_t place = 0; place < bss_min(STARTS, model->sources + 1); place++) {
        const fit_point point = compass_search(&coarse, &starts[place].model, 0, 1);
        best = point.likelihood >= best.likelihood ? point : best;
    }
    *model = compass_search(&problem, &best.model, 1, SIZES).model;
    bss_chaos_order_repeated_maps(model);
}

bss_chaos_quality bss_likelihood_assess(bss_particles* particles, const bss_chaos_model* model,
                                        const bss_chaos_path* path, int64_t step)
{
    const fit_problem problem = problem_of(particles, path, step, BSS_LIKELIHOOD_STEPS);
    const double innovation = bss_chaos_innovation(problem.path.mixture, problem.path.steps);
    const double likelihood = evaluate(&problem, model).likelihood / (double)problem.path.steps;
    bss_chaos_quality quality = {BSS_CHAOS_LOCKED, likelihood + 0.5 * (1.0 + log(innovation))};
    double weakest = INFINITY;
    for (size_t i = 0; i < model->sources; i++) {
        weakest = fmin(weakest, bss_chaos_source_power(model, i));
    }
    if (!(quality.coding_gain > LEAST_CODING_GAIN) ||
        model->noise > MOST_NOISE * problem.spread.variance) {
        quality.state = BSS_CHAOS_NO_FIT;
    } else if (weakest < fmax(model->noise, LEAST_SOURCE * problem.spread.variance)) {
        quality.state = BSS_CHAOS_PARTIAL_FIT;
    } else if (bss_chaos_has_repeated_maps(model)) {
        quality.state = BSS_CHAOS_INSEPARABLE;
    }
    return quality;
}
