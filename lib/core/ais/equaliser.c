/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/equaliser.h"

#include "math/cholesky.h"

#include <math.h>
#include <sys/param.h>

enum {
    PHASES = BSS_AIS_AUDIO_PHASES,
    TAPS = BSS_AIS_AUDIO_TAPS,
    ORDER = BSS_AIS_AUDIO_ORDER,
    UNKNOWNS = TAPS + ORDER,
    PATHS = 1 << TAPS, /* numbered by their symbols, the latest in the top bit */
    STATES = PATHS / 2,
};

#define FAST_BASELINE 0.1F  /* gains a sample: before the baseline is levelled, */
#define SLOW_BASELINE 0.02F /* and after */
#define CLICK 3.0F          /* nats: larger errors are the discriminator's clicks, and count less */
#define CLICK_WEIGHT 0.3F
#define LEAST_NOISE 1e-4F
#define RIDGE 1e-3 /* clean audio is all too predictable from itself */

bss_ais_equaliser bss_ais_ideal_equaliser(const bss_ais_timing* timing, float noise)
{
    bss_ais_equaliser ideal = {.baseline_gain = FAST_BASELINE};
    const int pooled = BSS_AIS_OVERSAMPLING / PHASES;
    for (int j = 0; j < BSS_AIS_OVERSAMPLING; j++) {
        for (int age = 0; age < 3; age++) {
            ideal.taps[j / pooled][age + 1] +=
                BSS_AIS_MODULATION_INDEX * timing->weight[j][age] / (float)pooled;
        }
        ideal.noise[j / pooled] = noise + LEAST_NOISE;
    }
    return ideal;
}

static int sample_index(int symbol, int phase)
{
    return PHASES * (symbol - 1) + phase;
}

typedef struct {
    float costs[PATHS], baselines[PATHS];
} paths;

/* Two paths that differ only in their oldest symbol meet, and the better goes on both ways. */
static paths branch(const paths* old, bss_ais_fork* fork)
{
    paths next;
    fork->count = STATES;
    for (int state = 0; state < STATES; state++) {
        const int best = 2 * state + (old->costs[2 * state + 1] < old->costs[2 * state]);
        fork->nodes[state] = (bss_ais_node){(uint16_t)best, (uint16_t)(best ^ 1),
                                            old->costs[best ^ 1] - old->costs[best]};
        next.costs[state] = next.costs[STATES + state] = old->costs[best];
        next.baselines[state] = next.baselines[STATES + state] = old->baselines[best];
    }
    return next;
}

static void charge(paths* all, const bss_ais_equaliser* equaliser, int phase, const float* levels,
                   const float* sample)
{
    float innovation = *sample;
    for (int i = 0; i < ORDER; i++) {
        innovation -= equaliser->predictor[phase][i] * sample[-1 - i];
    }
    const float precision = 0.5F / equaliser->noise[phase];
    const float gain = equaliser->baseline_gain;
    for (int path = 0; path < PATHS; path++) {
        const float error = innovation - levels[path] - all->baselines[path];
        const float cost = precision * error * error;
        all->costs[path] += MIN(cost, CLICK + CLICK_WEIGHT * (cost - CLICK));
        all->baselines[path] += gain * error;
    }
}

void bss_ais_equalise(const bss_ais_equaliser* equaliser, const float* samples,
                      bss_ais_lattice* lattice, bss_ais_track* track)
{
    float levels[PHASES][PATHS] = {0};
    for (int j = 0; j < PHASES; j++) {
        for (int path = 0; path < PATHS; path++) {
            for (int age = 0; age < TAPS; age++) {
                levels[j][path] +=
                    (path >> (TAPS - 1 - age) & 1 ? 1.0F : -1.0F) * equaliser->taps[j][age];
            }
        }
    }
    paths all = {0};
    lattice->length = 0;
    for (int k = BSS_AIS_ANCHOR; k < BSS_AIS_MAX_SYMBOLS; k++) {
        all = branch(&all, bss_ais_lattice_fork(lattice, 0, k));
        for (int j = 0; j < PHASES; j++) {
            charge(&all, equaliser, j, levels[j], samples + sample_index(k, j));
        }
    }
    bss_ais_lattice_trace(lattice, 0,
                          &track); /* every path has met the best long before a frame can end */
}

void bss_ais_level_baseline(const bss_ais_equaliser* ideal, const int8_t* symbols, int count,
                            float* samples)
{
    float drift[BSS_AIS_AUDIO_SAMPLES];
    const int first = sample_index(BSS_AIS_ANCHOR, 0);
    const int end = sample_index(count, 0);
    float baseline = 0;
    for (int n = first; n < end; n++) {
        const int8_t* latest = symbols + n / PHASES + 1;
        float error = samples[n];
        for (int age = 0; age < TAPS; age++) {
            error -= ideal->taps[n % PHASES][age] * latest[-age];
        }
        drift[n] = baseline += FAST_BASELINE * (error - baseline);
    }
    /* Smoothing backwards as well leaves no lag. */
    for (int n = end; n < BSS_AIS_AUDIO_SAMPLES; n++) {
        samples[n] -= baseline;
    }
    for (int n = end - 1; n >= 0; n--) {
        baseline += n >= first ? FAST_BASELINE * (drift[n] - baseline) : 0;
        samples[n] -= baseline;
    }
}

static bool train_phase(bss_ais_equaliser* equaliser, int phase, const float* samples,
                        const int8_t* symbols, int count)
{
    double complex normal[UNKNOWNS * UNKNOWNS] = {0};
    double complex solution[UNKNOWNS];
    double projections[UNKNOWNS] = {0};
    double error = 0;
    const int first = BSS_AIS_ANCHOR + TAPS;
    for (int k = first; k < count; k++) {
        const float* sample = samples + sample_index(k, phase);
        double row[UNKNOWNS];
        for (int i = 0; i < UNKNOWNS; i++) {
            row[i] = i < TAPS ? (float)symbols[k - i] : sample[TAPS - 1 - i];
        }
        for (int i = 0; i < UNKNOWNS; i++) {
            projections[i] += row[i] * *sample;
            for (int j = 0; j < UNKNOWNS; j++) {
                normal[i * UNKNOWNS + j] += row[i] * row[j];
            }
        }
        error += *sample * *sample;
    }
    for (int i = 0; i < UNKNOWNS; i++) {
        normal[i * UNKNOWNS + i] += RIDGE * count;
        solution[i] = projections[i];
    }
    if (!bss_cholesky_factorise(UNKNOWNS, normal)) {
        return false;
    }
    bss_cholesky_solve(UNKNOWNS, normal, solution);
    for (int i = 0; i < UNKNOWNS; i++) {
        *(i < TAPS ? &equaliser->taps[phase][i] : &equaliser->predictor[phase][i - TAPS]) =
            (float)creal(solution[i]);
        error -= creal(solution[i]) * projections[i];
    }
    equaliser->noise[phase] = (float)fmax(error / (count - first - UNKNOWNS), LEAST_NOISE);
    return true;
}

bool bss_ais_train_equaliser(bss_ais_equaliser* equaliser, const float* samples,
                             const int8_t* symbols, int count)
{
    equaliser->baseline_gain = SLOW_BASELINE;
    bool trained = true;
    for (int phase = 0; phase < PHASES; phase++) {
        trained &= train_phase(equaliser, phase, samples, symbols, count);
    }
    return trained;
}
