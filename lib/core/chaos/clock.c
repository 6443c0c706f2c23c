/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/clock.h"

#include "math/least_squares.h"

#include <string.h>

enum { GRID_MARGIN = (BSS_CLOCK_EQUALISER_STEPS + 1) * BSS_CLOCK_MAX_TICKS, FIT_STEPS = 1024 };
enum { SINC_TAPS = 16 };

static const double SINC_BAND = 0.4;       /* cycles a sample */
static const double CLEAR_EVIDENCE = 16.0; /* a squared t statistic */
static const double MOST_SLIP = 0.25;      /* steps by which one correction may move any reading */

bss_step_reader* bss_step_reader_take(bss_arena* arena, size_t capacity)
{
    /* A period of 1.5 has the most ticks a sample: 4 / 3. */
    const size_t ticks = 2 * capacity + 4 * GRID_MARGIN;
    const size_t steps = capacity + BSS_CLOCK_SPARE + 2 * BSS_CLOCK_PULSE_STEPS;
    bss_step_reader* reader = bss_arena_take_raw(arena, 1, sizeof *reader);
    float* memory = bss_arena_take_raw(arena, 2 * ticks + 3 * steps, sizeof(float));
    const bss_interpolator sinc = bss_interpolator_take(arena, BSS_REAL, SINC_TAPS);
    if (arena->failed) {
        return NULL;
    }
    reader->sinc = sinc;
    bss_interpolator_set(&reader->sinc, bss_sinc_design(SINC_TAPS, SINC_BAND));
    reader->grid = memory + GRID_MARGIN;
    reader->rendered = memory + ticks;
    reader->padded = memory + 2 * ticks + BSS_CLOCK_PULSE_STEPS;
    reader->column = memory + 2 * ticks + steps;
    reader->tail = reader->column + steps;
    return reader;
}

void bss_clock_start(bss_step_clock* clock, double period, double phase)
{
    clock->ticks = (size_t)lround(period);
    clock->period = period;
    clock->phase = phase;
    clock->centre = clock->lag = 0.0;
    clock->equaliser_taps = 1;
    clock->equaliser[0] = 1.0F;
    clock->pulse_terms = 0;
}

static float equalised(const bss_step_clock* clock, const float* tick)
{
    const float centre = (float)clock->centre;
    float sum = centre;
    for (size_t tap = 0; tap < clock->equaliser_taps; tap++) {
        sum += clock->equaliser[tap] * (tick[bss_tap_offset(tap)] - centre);
    }
    return sum;
}

static void fill_grid(bss_step_reader* reader, const bss_step_clock* clock, const bss_span* span)
{
    const double pitch = clock->period / (double)clock->ticks;
    const size_t margin = (BSS_CLOCK_EQUALISER_STEPS + 1) * clock->ticks;
    bss_interpolate(&reader->sinc, span->samples, span->count,
                    reader->first - (double)margin * pitch, pitch, reader->grid - margin,
                    reader->steps * clock->ticks + 2 * margin);
}

void bss_clock_read(bss_step_reader* reader, const bss_step_clock* clock, const bss_span* span,
                    bss_range range, bss_chaos_path* path)
{
    reader->position = span->position;
    reader->count = span->count;
    reader->period = clock->period;
    reader->lag = clock->lag;
    if (clock->ticks == 1) {
        reader->first = (double)range.first;
        reader->steps = path->steps = range.end - range.first;
        memcpy(path->mixture, span->samples + range.first, path->steps * sizeof(float));
        return;
    }
    /* A step just outside the range still shapes its samples. Decoding starts at the later end,
     * where a badly read step does more harm, so less is risked there. */
    const double earliest = (double)range.first - 0.5 * clock->period;
    const double latest = (double)range.end - 1.0 + 0.2 * clock->period;
    const double phase = clock->phase - (double)span->position;
    reader->first = phase + ceil((earliest - phase) / clock->period) * clock->period;
    reader->steps = path->steps = 1 + (size_t)fmax((latest - reader->first) / clock->period, 0.0);
    fill_grid(reader, clock, span);
    for (size_t step = 0; step < path->steps; step++) {
        path->mixture[step] = equalised(clock, reader->grid + step * clock->ticks);
    }
}

bss_range bss_clock_samples_of(const bss_step_reader* reader, bss_range steps)
{
    const double first = ceil(reader->first + ((double)steps.first - 0.5) * reader->period);
    const double end = ceil(reader->first + ((double)steps.end - 0.5) * reader->period);
    const double slack = reader->period - 1.0; /* the outermost steps also own what is left over */
    return (bss_range){
        (size_t)bss_clamp(first - (steps.first == 0 ? slack : 0.0), 0.0, (double)reader->count),
        (size_t)bss_clamp(end + (steps.end == reader->steps ? slack : 0.0), 0.0,
                          (double)reader->count)};
}

/* Reading late by d ticks leaves d times the signal's slope in the residual. */
bool bss_clock_retime(const bss_step_reader* reader, bss_step_clock* clock,
                      const bss_chaos_path* path, bss_range steps)
{
    if (clock->ticks == 1) {
        return false;
    }
    const double count = (double)(steps.end - steps.first);
    const double middle = 0.5 * (double)(steps.first + steps.end - 1);
    double slopes[2] = {0};
    double products[2] = {0};
    double energy = 0.0;
    for (size_t step = steps.first; step < steps.end; step++) {
        const float* tick = reader->grid + step * clock->ticks;
        const double slope = 0.5 * (equalised(clock, tick + 1) - equalised(clock, tick - 1));
        const double terms[2] = {slope, slope * ((double)step - middle) / count};
        for (size_t t = 0; t < 2; t++) {
            slopes[t] += terms[t] * terms[t];
            products[t] += terms[t] * path->residual[step];
        }
        energy += (double)path->residual[step] * path->residual[step];
    }
    double late[2] = {0}; /* in steps: in the middle, and more at the end than at the start */
    for (size_t t = 0; t < 2; t++) {
        if (products[t] * products[t] * count > CLEAR_EVIDENCE * energy * slopes[t]) {
            late[t] =
                bss_clamp(products[t] / slopes[t] / (double)clock->ticks, -MOST_SLIP, MOST_SLIP);
        }
    }
    /* The phase is kept at the middle step, where a change of period does not move it. */
    clock->phase =
        (double)reader->position + reader->first + (floor(middle) - late[0]) * clock->period;
    clock->period = bss_clamp(clock->period * (1.0 - late[1] / count), (double)clock->ticks - 0.55,
                              (double)clock->ticks + 0.55);
    return late[0] != 0.0 || late[1] != 0.0;
}

void bss_clock_snap(bss_step_reader* reader, bss_step_clock* clock, const bss_span* span)
{
    if (clock->period == (double)clock->ticks) {
        const double fraction = clock->phase - round(clock->phase);
        clock->lag += fraction;
        clock->phase -= fraction;
        reader->first -= fraction;
        fill_grid(reader, clock, span);
    }
}

void bss_clock_fit_equaliser(bss_step_reader* reader, bss_step_clock* clock,
                             const bss_chaos_path* path)
{
    const size_t taps =
        bss_min(2 * BSS_CLOCK_EQUALISER_STEPS * clock->ticks + 1, BSS_CLOCK_EQUALISER_TAPS);
    const size_t edge = bss_min(BSS_CLOCK_EQUALISER_STEPS, path->steps / 4);
    const size_t steps = bss_min(path->steps - 2 * edge, FIT_STEPS);
    double fit[BSS_CLOCK_EQUALISER_TAPS] = {0};
    double energy = 0.0;
    memset(reader->gram, 0, taps * taps * sizeof(double));
    clock->centre = bss_spread_of(path->mixture + edge, steps).mean;
    for (size_t step = edge; step < edge + steps; step++) {
        const double clean = (double)path->mixture[step] - path->residual[step] - clock->centre;
        double ticks[BSS_CLOCK_EQUALISER_TAPS];
        for (size_t p = 0; p < taps; p++) {
            ticks[p] =
                reader->grid[(ptrdiff_t)(step * clock->ticks) + bss_tap_offset(p)] - clock->centre;
            fit[p] += ticks[p] * clean;
            for (size_t q = 0; q <= p; q++) {
                reader->gram[p * taps + q] += ticks[p] * ticks[q];
            }
        }
        energy += clean * clean;
    }
    bss_least_squares_factor(reader->gram, taps);
    bss_least_squares_project(reader->gram, taps, fit);
    double explained[BSS_CLOCK_EQUALISER_TAPS];
    for (size_t p = 0; p < taps; p++) {
        explained[p] = fit[p] * fit[p];
    }
    clock->equaliser_taps = bss_least_squares_order(explained, taps, energy, steps);
    bss_least_squares_finish(reader->gram, taps, clock->equaliser_taps, fit);
    for (size_t p = 0; p < taps; p++) {
        clock->equaliser[p] = (float)fit[p];
    }
}
