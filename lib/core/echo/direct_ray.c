/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A path whose echoes are weaker than its direct ray has minimum phase: the logarithm of its
 * response is causal. So the ripple in its phase, which an equalised source reveals, also tells the
 * ripple in its gain, and dividing that out leaves the source's own spectrum. */
#include "echo/direct_ray.h"

#include "base/numbers.h"
#include "dsp/spectra.h"
#include "math/cholesky.h"

#include <stdalign.h>

enum {
    BINS = BSS_ECHO_BINS,
    ECHO_LAGS = 12,
    /* A phase, a delay, and the two parts of each echo. */
    UNKNOWNS = 2 + 2 * ECHO_LAGS
};

/* The error of the measured phase, squared, over the power expected at each lag. */
static const double echo_ridge = 6e-3;
/* The same for the delay, which a tone does not show. */
static const double delay_ridge = 1e-4;
/* Where the channels hold far more than the estimate does, it is noise. */
static const double most_gain = 1.3;
/* The first channel sets the timing unless the source has this much less of it than of the best. */
static const double least_share = 0.1;
/* Then it still sets the offset, if one ray holds this share of the path, a frame or more away. */
static const double least_ray_share = 0.6;
/* The most gain that may be spent on holding a source's shape. */
static const double most_inverse_gain = 2;
/* A path whose error in a bin has this relative power gets half the weight. */
static const double half_weight_error = 0.1;

typedef struct {
    size_t bins;         /* in use: real signals have their negative half mirrored */
    double weight[BINS]; /* the estimate's spectrum; sums to 1 */
    double complex turn[BINS];
    double complex normal[UNKNOWNS * UNKNOWNS];
} phase_model;

typedef struct {
    double strength, phase, delay;
    double ray_share; /* the ray's share of the path's power */
    double share;     /* and of the channel's */
    double gain_ripple[BINS];
} ray;

/* How each unknown moves the phase at one frequency. */
static void phase_slopes(const phase_model* model, size_t bin, double slopes[UNKNOWNS])
{
    slopes[0] = 1;
    slopes[1] = -bss_bin_frequency(bin, BINS);
    for (size_t lag = 1; lag <= ECHO_LAGS; lag++) {
        const double complex turn = model->turn[bin * lag % BINS];
        slopes[2 * lag] = cimag(turn);
        slopes[2 * lag + 1] = creal(turn);
    }
}

static bool prepare(phase_model* model)
{
    double normal[UNKNOWNS][UNKNOWNS] = {{0}};
    const double complex step = bss_phasor(-BSS_TWO_PI / BINS);
    for (size_t f = 0; f < BINS; f++) {
        model->turn[f] = f ? model->turn[f - 1] * step : 1;
    }
    for (size_t f = 0; f < model->bins; f++) {
        double slopes[UNKNOWNS];
        phase_slopes(model, f, slopes);
        for (size_t r = 0; r < UNKNOWNS; r++) {
            for (size_t c = 0; c < UNKNOWNS; c++) {
                normal[r][c] += model->weight[f] * slopes[r] * slopes[c];
            }
        }
    }
    for (size_t r = 0; r < UNKNOWNS; r++) {
        normal[r][r] += r == 0 ? 0 : r == 1 ? delay_ridge : echo_ridge;
        for (size_t c = 0; c < UNKNOWNS; c++) {
            model->normal[r * UNKNOWNS + c] = normal[r][c];
        }
    }
    return bss_cholesky_factorise(UNKNOWNS, model->normal);
}

/* The lag at which the channel is most like the estimate. */
static size_t strongest_lag(const bss_responses* fit, const phase_model* model,
                            const double complex* path, double complex* peak)
{
    alignas(64) bss_response cross = {0};
    alignas(64) bss_response lags;
    for (size_t f = 0; f < model->bins; f++) {
        cross[f] = (float complex)(path[f] * model->weight[f]);
    }
    bss_responses_to_lags(fit, cross, lags);
    size_t best = 0;
    for (size_t l = BINS - BSS_ECHO_REACH; l <= BINS + BSS_ECHO_REACH; l++) {
        /* A narrow signal is about as alike at every lag, and should then stay where it is. */
        const double bias = l == BINS ? 1 : best == 0 ? 1.02 : 1;
        best = bss_power(lags[l % BINS]) > bias * bss_power(lags[best]) ? l % BINS : best;
    }
    *peak = lags[best];
    return best;
}

static void find_ray(const bss_responses* fit, const phase_model* model, const double complex* path,
                     ray* found)
{
    double complex peak = 0;
    const size_t lag = strongest_lag(fit, model, path, &peak);
    double complex unknowns[UNKNOWNS] = {0};
    double slopes[UNKNOWNS];
    double power = 0;
    for (size_t f = 0; f < model->bins; f++) {
        power += model->weight[f] * bss_power(path[f]);
        const double phase = carg(path[f] * conj(peak * model->turn[f * lag % BINS]));
        phase_slopes(model, f, slopes);
        for (size_t u = 0; u < UNKNOWNS; u++) {
            unknowns[u] += model->weight[f] * phase * slopes[u];
        }
    }
    bss_cholesky_solve(UNKNOWNS, model->normal, unknowns);
    found->strength = cabs(peak);
    found->ray_share = bss_power(peak) / power;
    found->phase = carg(peak) + creal(unknowns[0]);
    found->delay = (double)lag - (lag < BINS / 2 ? 0 : BINS) + creal(unknowns[1]);
    for (size_t f = 0; f < model->bins; f++) {
        double ripple = 0;
        for (size_t l = 1; l <= ECHO_LAGS; l++) {
            ripple +=
                creal((unknowns[2 * l] + I * unknowns[2 * l + 1]) * model->turn[f * l % BINS]);
        }
        found->gain_ripple[f] = exp(ripple);
    }
}

/* The gain that gives the estimate the spectrum of the direct rays, at the same power. */
static void restore_spectrum(const phase_model* model, double complex paths[][BINS],
                             const ray* rays, size_t channels, bss_equalisation equalisation,
                             double* gain)
{
    double power = 0;
    for (size_t f = 0; f < model->bins; f++) {
        double latest = 0;
        double expected = 0;
        for (size_t c = 0; c < channels; c++) {
            const double ripple = equalisation == BSS_EQUALISE_PHASE ? rays[c].gain_ripple[f] : 1;
            latest += rays[c].strength * sqrt(bss_power(paths[c][f]));
            expected += rays[c].strength * rays[c].strength * ripple;
        }
        gain[f] = bss_clamp(latest / expected, 0, 2 * most_gain);
        power += model->weight[f] * gain[f] * gain[f];
    }
    for (size_t f = 0; f < model->bins; f++) {
        gain[f] = bss_clamp(gain[f] / sqrt(power), 0, most_gain);
    }
}

static bss_timing_reference choose_timing_reference(const ray* rays, size_t best)
{
    if (rays[0].share >= least_share * rays[best].share) {
        return (bss_timing_reference){0, 0};
    }
    const double offset = rays[0].delay - rays[best].delay;
    return (bss_timing_reference){
        best, rays[0].ray_share > least_ray_share && fabs(offset) > 1 ? offset : 0};
}

/* Finds the paths from the estimate to each channel, and returns the estimate's power. */
static double find_paths(const bss_ray_search* search, phase_model* model,
                         double complex paths[][BINS])
{
    const bss_responses* fit = search->fit;
    const float complex* spectrum = bss_responses_spectrum(fit, search->source);
    const float complex* to_estimate = bss_responses_between(fit, search->estimate, search->source);
    const double power = bss_responses_explained(fit, search->estimate, search->source);
    for (size_t f = 0; f < model->bins; f++) {
        const double gain = bss_power(to_estimate[f]);
        model->weight[f] = gain * crealf(spectrum[f]) / power * 2 / search->type;
        for (size_t c = 0; c < search->channels; c++) {
            paths[c][f] = bss_responses_between(fit, c, search->source)[f] * conj(to_estimate[f]) /
                          (gain + 1e-9 * power);
        }
    }
    return power;
}

/* How far a ray can be believed, from 0 to 1. Under a jammer it is known poorly. */
static double reliability_of(const ray* found, const bss_responses* fit)
{
    return 1 / (1 + 1 / (found->share * (double)fit->segments * half_weight_error));
}

/* Changes the source's shape by only the share `blend`, and its phase not at all. */
static void blend_correction(const bss_ray_search* search, const phase_model* model, double blend,
                             float complex* correction)
{
    const float complex* to_estimate =
        bss_responses_between(search->fit, search->estimate, search->source);
    double complex inverse_response[BINS];
    double complex overlap = 0;
    double power = 0;
    for (size_t f = 0; f < model->bins; f++) {
        power += model->weight[f] * bss_power(to_estimate[f]);
    }
    for (size_t f = 0; f < model->bins; f++) {
        const double gain =
            fmax(bss_power(to_estimate[f]), power / (most_inverse_gain * most_inverse_gain));
        inverse_response[f] = conj(to_estimate[f]) * sqrt(power) / gain;
        overlap += model->weight[f] * inverse_response[f] * conj(correction[f]);
    }
    const double complex turn = bss_phasor(carg(overlap));
    for (size_t f = 0; f < model->bins; f++) {
        correction[f] =
            (float complex)((1 - blend) * inverse_response[f] + blend * turn * correction[f]);
    }
}

void bss_direct_ray_correction(const bss_ray_search* search, bss_timing_reference* timing_reference,
                               float complex* correction)
{
    phase_model model = {.bins = search->type == BSS_REAL ? BINS / 2 + 1 : BINS};
    double complex paths[BSS_MAX_CHANNELS][BINS];
    const double power = find_paths(search, &model, paths);
    if (!prepare(&model)) {
        for (size_t f = 0; f < BINS; f++) {
            correction[f] = 1;
        }
        return;
    }

    ray rays[BSS_MAX_CHANNELS] = {{0}};
    size_t best = 0;
    for (size_t c = 0; c < search->channels; c++) {
        find_ray(search->fit, &model, paths[c], &rays[c]);
        rays[c].share = bss_clamp(pow(rays[c].strength, 2) * power / search->powers[c], 0, 1);
        best = rays[c].share > rays[best].share ? c : best;
    }
    if (!search->timing_known) {
        *timing_reference = choose_timing_reference(rays, best);
    }
    const ray* timing = &rays[timing_reference->channel];
    const double delay = timing->delay + timing_reference->offset;

    const double gain_say = reliability_of(&rays[best], search->fit);
    double gain[BINS];
    restore_spectrum(&model, paths, rays, search->channels, search->equalisation, gain);
    for (size_t f = 0; f < model.bins; f++) {
        const double frequency = bss_bin_frequency(f, BINS);
        const double phase =
            search->equalisation == BSS_EQUALISE_NOTHING
                ? carg(paths[timing_reference->channel][f]) - timing_reference->offset * frequency
                : timing->phase - delay * frequency;
        const double magnitude =
            search->equalisation == BSS_EQUALISE_ALL ? 1 : pow(gain[f], gain_say);
        correction[f] = (float complex)(magnitude * bss_phasor(phase));
    }
    if (search->timing_known) {
        blend_correction(search, &model, reliability_of(timing, search->fit), correction);
    }
    for (size_t f = model.bins; f < BINS; f++) {
        correction[f] = conjf(correction[BINS - f]);
    }
}
