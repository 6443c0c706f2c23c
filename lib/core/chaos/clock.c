/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/clock.h"

#include "math/least_squares.h"

#include <string.h>

enum {
    GRID_MARGIN = (BSS_CLOCK_EQUALISER_STEPS + 1) * BSS_CLOCK_MAX_OVERSAMPLING,
    FIT_STEPS = 1024
};
enum { SINC_TAPS = 16 };

static const double SINC_BAND = 0.4;    /* cycles a sample */
static const double SIGNIFICANT = 16.0; /* a squared t statistic */
static const double MOST_SLIP = 0.25;   /* steps by which one correction may move any reading */

bss_step_sampler* bss_step_sampler_take(bss_arena* arena, size_t capacity)
{
    /* A period of 1.5 has the most grid points a sample: 4 / 3. */
    const size_t points = 2 * capacity + 4 * GRID_MARGIN;
    const size_t steps = capacity + BSS_CLOCK_SPARE + 2 * BSS_CLOCK_PULSE_STEPS;
    bss_step_sampler* sampler = bss_arena_take_raw(arena, 1, sizeof *sampler);
    float* memory = bss_arena_take_raw(arena, 2 * points + 3 * steps, sizeof(float));
    const bss_interpolator sinc = bss_interpolator_take(arena, BSS_REAL, SINC_TAPS);
    if (arena->failed) {
        return NULL;
    }
    sampler->sinc = sinc;
    bss_interpolator_set(&sampler->sinc, bss_sinc_design(SINC_TAPS, SINC_BAND));
    sampler->grid = memory + GRID_MARGIN;
    sampler->rendered = memory + points;
    sampler->padded = memory + 2 * points + BSS_CLOCK_PULSE_STEPS;
    sampler->column = memory + 2 * points + steps;
    sampler->tail = sampler->column + steps;
    return sampler;
}

void bss_clock_start(bss_step_clock* clock, double period, double phase)
{
    clock->oversampling = (size_t)lround(period);
    clock->period = period;
    clock->phase = phase;
    clock->centre = clock->lag = 0.0;
    clock->equaliser_taps = 1;
    clock->equaliser[0] = 1.0F;
    clock->pulse_terms = 0;
}

static float equalised(const bss_step_clock* clock, const float* point)
{
    const float centre = (float)clock->centre;
    float sum = centre;
    for (size_t tap = 0; tap < clock->equaliser_taps; tap++) {
        sum += clock->equaliser[tap] * (point[bss_tap_offset(tap)] - centre);
    }
    return sum;
}

static void fill_grid(bss_step_sampler* sampler, const bss_step_clock* clock, const bss_span* span)
{
    const double pitch = clock->period / (double)clock->oversampling;
    const size_t margin = (BSS_CLOCK_EQUALISER_STEPS + 1) * clock->oversampling;
    bss_interpolate(&sampler->sinc, span->samples, span->count,
                    sampler->first - (double)margin * pitch, pitch, sampler->grid - margin,
                    sampler->steps * clock->oversampling + 2 * margin);
}

void bss_clock_read(bss_step_sampler* sampler, const bss_step_clock* clock, const bss_span* span,
                    bss_range range, bss_chaos_path* path)
{
    sampler->position = span->position;
    sampler->count = span->count;
    sampler->period = clock->period;
    sampler->lag = clock->lag;
    if (clock->oversampling == 1) {
        sampler->first = (double)range.first;
        sampler->steps = path->steps = range.end - range.first;
        memcpy(path->mixture, span->samples + range.first, path->steps * sizeof(float));
        return;
    }
    /* A step just outside the range still shapes its samples. Decoding starts at the later end,
     * where a badly read step does more harm, so less is risked there. */
    const double earliest = (double)range.first - 0.5 * clock->period;
    const double latest = (double)range.end - 1.0 + 0.2 * clock->period;
    const double phase = clock->phase - (double)span->position;
    sampler->first = phase + ceil((earliest - phase) / clock->period) * clock->period;
    sampler->steps = path->steps = 1 + (size_t)fmax((latest - sampler->first) / clock->period, 0.0);
    fill_grid(sampler, clock, span);
    for (size_t step = 0; step < path->steps; step++) {
        path->mixture[step] = equalised(clock, sampler->grid + step * clock->oversampling);
    }
}

bss_range bss_clock_samples_of(const bss_step_sampler* sampler, bss_range steps)
{
    const double first = ceil(sampler->first + ((double)steps.first - 0.5) * sampler->period);
    const double end = ceil(sampler->first + ((double)steps.end - 0.5) * sampler->period);
    const double slack = sampler->period - 1.0; /* the outermost steps also own what is left over */
    return (bss_range){
        (size_t)bss_clamp(first - (steps.first == 0 ? slack : 0.0), 0.0, (double)sampler->count),
        (size_t)bss_clamp(end + (steps.end == sampler->steps ? slack : 0.0), 0.0,
                          (double)sampler->count)};
}

/* Reading late by d grid points leaves d times the signal's slope in the residual. */
bool bss_clock_retime(const bss_step_sampler* sampler, bss_step_clock* clock,
                      const bss_chaos_path* path, bss_range steps)
{
    if (clock->oversampling == 1) {
        return false;
    }
    const double count = (double)(steps.end - steps.first);
    const double middle = 0.5 * (double)(steps.first + steps.end - 1);
    double slopes[2] = {0};
    double products[2] = {0};
    double energy = 0.0;
    for (size_t step = steps.first; step < steps.end; step++) {
        const float* point = sampler->grid + step * clock->oversampling;
        const double slope = 0.5 * (equalised(clock, point + 1) - equalised(clock, point - 1));
        const double terms[2] = {slope, slope * ((double)step - middle) / count};
        for (size_t t = 0; t < 2; t++) {
            slopes[t] += terms[t] * terms[t];
            products[t] += terms[t] * path->residual[step];
        }
        energy += (double)path->residual[step] * path->residual[step];
    }
    double late[2] = {0}; /* in steps: in the middle, and more at the end than at the start */
    for (size_t t = 0; t < 2; t++) {
        if (products[t] * products[t] * count > SIGNIFICANT * energy * slopes[t]) {
            late[t] = bss_clamp(products[t] / slopes[t] / (double)clock->oversampling, -MOST_SLIP,
                                MOST_SLIP);
        }
    }
    /* The phase is kept at the middle step, where a change of period does not move it. */
    clock->phase =
        (double)sampler->position + sampler->first + (floor(middle) - late[0]) * clock->period;
    clock->period =
        bss_clamp(clock->period * (1.0 - late[1] / count), (double)clock->oversampling - 0.55,
                  (double)clock->oversampling + 0.55);
    return late[0] != 0.0 || late[1] != 0.0;
}

void bss_clock_snap(bss_step_sampler* sampler, bss_step_clock* clock, const bss_span* span)
{
    if (clock->period == (double)clock->oversampling) {
        const double fraction = clock->phase - round(clock->phase);
        clock->lag += fraction;
        clock->phase -= fraction;
        sampler->first -= fraction;
        fill_grid(sampler, clock, span);
    }
}

void bss_clock_fit_equaliser(bss_step_sampler* sampler, bss_step_clock* clock,
                             const bss_chaos_path* path)
{
    const size_t taps =
        bss_min(2 * BSS_CLOCK_EQUALISER_STEPS * clock->oversampling + 1, BSS_CLOCK_EQUALISER_TAPS);
    const size_t edge = bss_min(BSS_CLOCK_EQUALISER_STEPS, path->steps / 4);
    const size_t steps = bss_min(path->steps - 2 * edge, FIT_STEPS);
    double fit[BSS_CLOCK_EQUALISER_TAPS] = {0};
    double energy = 0.0;
    memset(sampler->gram, 0, taps * taps * sizeof(double));
    clock->centre = bss_moments_of(path->mixture + edge, steps).mean;
    for (size_t step = edge; step < edge + steps; step++) {
        const double clean = (double)path->mixture[step] - path->residual[step] - clock->centre;
        double points[BSS_CLOCK_EQUALISER_TAPS];
        for (size_t p = 0; p < taps; p++) {
            points[p] = sampler->grid[(ptrdiff_t)(step * clock->oversampling) + bss_tap_offset(p)] -
                        clock->centre;
            fit[p] += points[p] * clean;
            for (size_t q = 0; q <= p; q++) {
                sampler->gram[p * taps + q] += points[p] * points[q];
            }
        }
        energy += clean * clean;
    }
    bss_least_squares_factor(sampler->gram, taps);
    bss_least_squares_project(sampler->gram, taps, fit);
    double explained[BSS_CLOCK_EQUALISER_TAPS];
    for (size_t p = 0; p < taps; p++) {
        explained[p] = fit[p] * fit[p];
    }
    clock->equaliser_taps = bss_least_squares_order(explained, taps, energy, steps);
    bss_least_squares_finish(sampler->gram, taps, clock->equaliser_taps, fit);
    for (size_t p = 0; p < taps; p++) {
        clock->equaliser[p] = (float)fit[p];
    }
}
