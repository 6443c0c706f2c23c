/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/preamble_fit.h"

#include "ais/frame.h"
#include "base/numbers.h"
#include "math/cholesky.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <volk/volk.h>

enum { GAIN_RE, GAIN_IM, CARRIER, START, INDEX, PARAMETERS };
enum {
    SPAN = BSS_AIS_KNOWN_SAMPLES,
    SAMPLES = BSS_AIS_FIT_SAMPLES,
    POWER_BLOCK = 8, /* samples that share a weight */
    BLOCKS = SAMPLES / POWER_BLOCK,
    UNKNOWNS = PARAMETERS * BSS_AIS_MAX_FITTED,
    LEAST_COMMON_BLOCKS = 5, /* fewer could be fitted by chance */
    MOST_ITERATIONS = 8,
};

/* The largest steps, which also damp the smaller ones. */
#define START_STEP 1.0 /* samples */
#define CARRIER_STEP (100 * BSS_AIS_RADIANS_PER_HERTZ)
#define INDEX_DEVIATION 0.025F /* among transmitters */
#define CONVERGED 3.0F         /* nats gained in an iteration */

/* Errors that are other bursts stay alike over several samples, so the cost counts them so many
 * times over, and the priors must weigh as much more. */
#define PRIOR_WEIGHT 3.0F
#define POWER_DEVIATION 0.15F /* of the measured power, as the bursts beat */

typedef struct {
    int first; /* in the window */
    float complex waveform[SPAN];
    float frequency[SPAN]; /* radians a sample, over the modulation index */
} preamble;

typedef struct {
    preamble preambles[BSS_AIS_MAX_FITTED];
    float complex error[SAMPLES];
    float powers[BLOCKS];
    float weights[SAMPLES];
} workspace;

static void synthesise(const bss_ais_fit_window* window, const bss_ais_estimate* burst,
                       preamble* out)
{
    int8_t symbols[BSS_AIS_DATA_START];
    bss_ais_preamble(burst->sync.preamble, symbols);
    const bss_ais_timing timing = bss_ais_timing_at(burst->sync.start);
    bss_ais_waveform(&timing, burst->index, burst->sync.carrier, symbols + BSS_AIS_ANCHOR,
                     BSS_AIS_KNOWN_SYMBOLS, out->waveform);
    for (int n = 0; n < SPAN; n++) {
        out->frequency[n] = bss_ais_phase_step(&timing, symbols, BSS_AIS_ANCHOR_SAMPLES + n);
    }
    out->first = timing.first + BSS_AIS_ANCHOR_SAMPLES - window->first;
}

static void subtract(const bss_ais_fit_window* window, const bss_ais_hypothesis* hypothesis,
                     int spared, workspace* work)
{
    memcpy(work->error, window->samples, sizeof work->error);
    for (int u = 0; u < hypothesis->count; u++) {
        const preamble* known = &work->preambles[u];
        const float complex gain = u == spared ? 0 : hypothesis->bursts[u].gain;
        for (int n = 0; n < SPAN; n++) {
            work->error[known->first + n] -= gain * known->waveform[n];
        }
    }
}

/* Sets the weights from the error's local power, and returns its negative log likelihood. */
static float weigh(const bss_ais_fit_window* window, workspace* work)
{
    for (int b = 0; b < BLOCKS; b++) {
        const float* parts = (const float*)(work->error + b * POWER_BLOCK);
        float energy = 0;
        for (int i = 0; i < 2 * POWER_BLOCK; i++) {
            energy += parts[i] * parts[i];
        }
        work->powers[b] = energy / POWER_BLOCK;
    }
    float cost = 0;
    for (int b = 0; b < BLOCKS; b++) {
        const float around = work->powers[MAX(b - 1, 0)] + work->powers[MIN(b + 1, BLOCKS - 1)];
        const float variance = work->powers[b] / 2 + around / 4 + window->floor;
        cost += POWER_BLOCK * logf(variance);
        for (int i = 0; i < POWER_BLOCK; i++) {
            work->weights[b * POWER_BLOCK + i] = 1 / variance;
        }
    }
    return cost;
}

/* The samples that two preambles share: how many, and where they begin in each. */
typedef struct {
    int count, in_a, in_b;
} overlap;

static overlap overlap_of(const preamble* a, const preamble* b)
{
    const int lead = b->first - a->first;
    return (overlap){MAX(SPAN - abs(lead), 0), MAX(lead, 0) % SPAN, MAX(-lead, 0) % SPAN};
}

static float gain_precision(const bss_ais_fit_window* window, const bss_ais_hypothesis* hypothesis)
{
    return PRIOR_WEIGHT * (float)hypothesis->count / window->newcomers;
}

static void solve_gains(const bss_ais_fit_window* window, bss_ais_hypothesis* hypothesis,
                        const workspace* work)
{
    const int count = hypothesis->count;
    double complex normal[BSS_AIS_MAX_FITTED * BSS_AIS_MAX_FITTED];
    double complex gains[BSS_AIS_MAX_FITTED];
    for (int u = 0; u < count; u++) {
        const preamble* known = &work->preambles[u];
        float complex weighted[SPAN];
        for (int n = 0; n < SPAN; n++) {
            weighted[n] = known->waveform[n] * work->weights[known->first + n];
        }
        gains[u] = bss_inner_product(window->samples + known->first, weighted, SPAN);
        for (int v = 0; v <= u; v++) {
            const overlap shared = overlap_of(known, &work->preambles[v]);
            normal[u * count + v] =
                shared.count == 0 ? 0
                                  : bss_inner_product(work->preambles[v].waveform + shared.in_b,
                                                      weighted + shared.in_a, shared.count);
        }
        normal[u * count + u] += gain_precision(window, hypothesis);
    }
    const bool solvable = bss_cholesky_factorise(count, normal);
    if (solvable) {
        bss_cholesky_solve(count, normal, gains);
    }
    for (int u = 0; u < count; u++) {
        hypothesis->bursts[u].gain = solvable ? (float complex)gains[u] : 0;
    }
}

/* The derivatives of a burst's signal by its parameters, times the roots of the weights. */
static void differentiate(const bss_ais_estimate* burst, const preamble* known, const float* roots,
                          float complex rows[PARAMETERS][SPAN])
{
    float phase[SPAN]; /* over the modulation index */
    float turned = 0;
    for (int n = 0; n < SPAN; n++) {
        phase[n] = turned += known->frequency[n];
    }
    for (int n = 0; n < SPAN; n++) {
        const float complex unit = roots[known->first + n] * known->waveform[n];
        const float complex quadrature = I * burst->gain * unit;
        const float frequency = (known->frequency[n] + known->frequency[MIN(n + 1, SPAN - 1)]) / 2;
        rows[GAIN_RE][n] = unit;
        rows[GAIN_IM][n] = I * unit;
        rows[CARRIER][n] = quadrature * ((float)n - SPAN / 2.0F);
        rows[START][n] = quadrature * (-burst->index * frequency);
        rows[INDEX][n] = quadrature * phase[n];
    }
}

static double real_product(const float complex* a, const float complex* b, int count)
{
    float sum = 0;
    volk_32f_x2_dot_prod_32f(&sum, (const float*)a, (const float*)b, 2 * count);
    return sum;
}

static void add_priors(const bss_ais_fit_window* window, const bss_ais_hypothesis* hypothesis,
                       double complex* normal, double complex* steps)
{
    const int size = PARAMETERS * hypothesis->count;
    const double precisions[PARAMETERS] = {
        gain_precision(window, hypothesis), gain_precision(window, hypothesis),
        1 / (CARRIER_STEP * CARRIER_STEP), 1 / (START_STEP * START_STEP),
        PRIOR_WEIGHT / (2 * INDEX_DEVIATION * INDEX_DEVIATION)};
    for (int i = 0; i < size; i++) {
        const bss_ais_estimate* burst = &hypothesis->bursts[i / PARAMETERS];
        const double from_mean[PARAMETERS] = {crealf(burst->gain), cimagf(burst->gain), 0, 0,
                                              burst->index - BSS_AIS_MODULATION_INDEX};
        normal[i * size + i] += precisions[i % PARAMETERS];
        steps[i] -= precisions[i % PARAMETERS] * from_mean[i % PARAMETERS];
    }
}

static void gauss_newton_step(const bss_ais_fit_window* window, bss_ais_hypothesis* hypothesis,
                              workspace* work)
{
    float roots[SAMPLES];
    for (int n = 0; n < SAMPLES; n++) {
        roots[n] = sqrtf(work->weights[n]);
        work->error[n] *= roots[n];
    }
    float complex rows[BSS_AIS_MAX_FITTED][PARAMETERS][SPAN];
    double complex normal[UNKNOWNS * UNKNOWNS];
    double complex steps[UNKNOWNS];
    const int size = PARAMETERS * hypothesis->count;
    for (int i = 0; i < size; i++) {
        const int u = i / PARAMETERS;
        const preamble* known = &work->preambles[u];
        if (i % PARAMETERS == 0) {
            differentiate(&hypothesis->bursts[u], known, roots, rows[u]);
        }
        const float complex* row = rows[u][i % PARAMETERS];
        steps[i] = real_product(row, work->error + known->first, SPAN);
        for (int k = 0; k <= i; k++) {
            const overlap shared = overlap_of(known, &work->preambles[k / PARAMETERS]);
            normal[i * size + k] =
                shared.count == 0 ? 0
                                  : real_product(row + shared.in_a,
                                                 rows[k / PARAMETERS][k % PARAMETERS] + shared.in_b,
                                                 shared.count);
        }
    }
    add_priors(window, hypothesis, normal, steps);
    if (!bss_cholesky_factorise(size, normal)) {
        return;
    }
    bss_cholesky_solve(size, normal, steps);
    for (int u = 0; u < hypothesis->count; u++) {
        bss_ais_estimate* burst = &hypothesis->bursts[u];
        const double complex* step = steps + PARAMETERS * u;
        burst->sync.carrier += (float)bss_clamp(creal(step[CARRIER]), -CARRIER_STEP, CARRIER_STEP);
        burst->sync.start += bss_clamp(creal(step[START]), -START_STEP, START_STEP);
        burst->index += (float)bss_clamp(creal(step[INDEX]), -INDEX_DEVIATION, INDEX_DEVIATION);
    }
}

/* Preambles that nearly cancel can fit anything, with more power than the window has. */
static float prior_cost(const bss_ais_fit_window* window, const bss_ais_hypothesis* hypothesis)
{
    float power = 0;
    float squares = 0;
    for (int u = 0; u < hypothesis->count; u++) {
        const bss_ais_estimate* burst = &hypothesis->bursts[u];
        const float index_error = (burst->index - BSS_AIS_MODULATION_INDEX) / INDEX_DEVIATION;
        power += (float)bss_power(burst->gain);
        squares += index_error * index_error;
    }
    const float surplus = (power - window->newcomers) / POWER_DEVIATION;
    squares += surplus > 0 ? surplus * surplus : 0;
    return PRIOR_WEIGHT * squares / 2;
}

static float misfit_of(const bss_ais_fit_window* window, const workspace* work, int count)
{
    int from = 0;
    int to = BLOCKS;
    for (int u = 0; u < count; u++) {
        from = MAX(from, (work->preambles[u].first + POWER_BLOCK - 1) / POWER_BLOCK);
        to = MIN(to, (work->preambles[u].first + SPAN) / POWER_BLOCK);
    }
    if (to - from < LEAST_COMMON_BLOCKS) {
        return INFINITY;
    }
    return bss_sum(work->powers + from, to - from) / ((float)(to - from) * window->floor);
}

static void synthesise_all(const bss_ais_fit_window* window, bss_ais_hypothesis* hypothesis,
                           workspace* work)
{
    const double earliest = window->first - BSS_AIS_ANCHOR_SAMPLES + BSS_AIS_OVERSAMPLING;
    const double latest = earliest + SAMPLES - SPAN - 2 * BSS_AIS_OVERSAMPLING;
    for (int u = 0; u < hypothesis->count; u++) {
        bss_ais_estimate* burst = &hypothesis->bursts[u];
        burst->sync.start = bss_clamp(burst->sync.start, earliest, latest);
        synthesise(window, burst, &work->preambles[u]);
    }
}

void bss_ais_fit_preambles(const bss_ais_fit_window* window, bss_ais_hypothesis* hypothesis)
{
    workspace work;
    bss_ais_hypothesis trial = *hypothesis;
    for (int n = 0; n < SAMPLES; n++) {
        work.weights[n] = 1;
    }
    hypothesis->cost = hypothesis->misfit = INFINITY;
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        if (iteration > 0) {
            gauss_newton_step(window, &trial, &work);
        }
        synthesise_all(window, &trial, &work);
        solve_gains(window, &trial, &work);
        subtract(window, &trial, -1, &work);
        trial.cost = weigh(window, &work) + prior_cost(window, &trial);
        trial.misfit = misfit_of(window, &work, trial.count);
        const float gained = hypothesis->cost - trial.cost;
        *hypothesis = gained > 0 ? trial : *hypothesis;
        if (!(gained > CONVERGED)) {
            break;
        }
    }
}

void bss_ais_weighted_error(const bss_ais_fit_window* window, const bss_ais_hypothesis* hypothesis,
                            int spared, float complex* error)
{
    workspace work = {0};
    bss_ais_hypothesis copy = *hypothesis;
    synthesise_all(window, &copy, &work);
    subtract(window, &copy, spared, &work);
    /* A burst that is missing would weigh itself down. */
    float power = 0;
    weigh(window, &work);
    for (int b = 0; b < BLOCKS; b++) {
        power += work.powers[b] / BLOCKS;
    }
    for (int n = 0; n < SAMPLES; n++) {
        error[n] = work.error[n] / (1 / work.weights[n] + power);
    }
}
