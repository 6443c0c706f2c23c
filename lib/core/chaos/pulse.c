/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/pulse.h"

#include "math/least_squares.h"

#include <string.h>

enum {
    PREDICTED_STEPS = 2, /* past the last one read, whose pulses reach back into the input */
    EDGE_STEPS = 3,
    TAIL_POLES = 8,
    TAIL_STEPS = 448
};

static const double TAIL_SPACING = 1.3; /* between the logarithms of the poles' rates */
static const float NOTABLE_TAIL = 0.1F; /* a sinc's is up to 1 / pi */

/* Sets `padded` to the sum of weight x (orbit - mean), continued a little by the maps. */
static void pad_steps(bss_step_sampler* sampler, const bss_chaos_model* model,
                      const bss_chaos_path* path, const double* weights)
{
    float* padded = sampler->padded;
    memset(padded - BSS_CLOCK_PULSE_STEPS, 0,
           (path->steps + PREDICTED_STEPS + 2 * BSS_CLOCK_PULSE_STEPS) * sizeof(float));
    for (size_t i = 0; i < model->sources; i++) {
        const bss_attractor* attractor = &model->attractors[i];
        for (size_t step = 0; step < path->steps; step++) {
            padded[step] += (float)weights[i] * (path->orbit[i][step] - (float)attractor->mean);
        }
        const bss_map_formula formula = bss_map_formula_of(&model->maps[i]);
        double before = path->orbit[i][path->steps - bss_min(2, path->steps)];
        double x = path->orbit[i][path->steps - 1];
        for (size_t step = path->steps; step < path->steps + PREDICTED_STEPS; step++) {
            const double next =
                bss_clamp(bss_map_next(&formula, x, before), attractor->low, attractor->high);
            padded[step] += (float)(weights[i] * (next - attractor->mean));
            before = x;
            x = next;
        }
    }
}

/* Sets `tail` to `padded` filtered by (-1)^r / r, as the tail of a sinc is. A sum of exponentials
 * stands for 1 / r, so that the filter is a few recursions in each direction. */
static void spread_tail(bss_step_sampler* sampler, size_t steps)
{
    float pole[TAIL_POLES];
    float weight[TAIL_POLES];
    for (size_t k = 0; k < TAIL_POLES; k++) {
        const double rate = exp(-TAIL_SPACING * (double)k);
        pole[k] = (float)-exp(-rate);
        weight[k] = (float)(TAIL_SPACING * rate);
    }
    memset(sampler->tail, 0, steps * sizeof(float));
    for (int direction = 1; direction >= -1; direction -= 2) {
        float state[TAIL_POLES] = {0};
        for (size_t count = 0; count < steps; count++) {
            const size_t step = direction > 0 ? count : steps - 1 - count;
            float sum = 0.0F;
            for (size_t k = 0; k < TAIL_POLES; k++) {
                sum += weight[k] * state[k];
                state[k] = pole[k] * (state[k] + sampler->padded[step]);
            }
            sampler->tail[step] += (float)direction * sum;
        }
    }
}

static const float* pulse_term(const bss_step_sampler* sampler, size_t term)
{
    return term == 0 ? sampler->tail : sampler->padded + bss_tap_offset(term - 1);
}

static double product(const float* a, const float* b, size_t count)
{
    double sums[8] = {0};
    size_t n = 0;
    for (; n + 8 <= count; n += 8) {
        for (size_t k = 0; k < 8; k++) {
            sums[k] += (double)a[n + k] * b[n + k];
        }
    }
    for (; n < count; n++) {
        sums[0] += (double)a[n] * b[n];
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]) + (sums[4] + sums[5]) + (sums[6] + sums[7]);
}

/* Each point within a step has its own row of terms, and all rows share one Gram matrix. */
void bss_clock_fit_pulse(bss_step_sampler* sampler, bss_step_clock* clock,
                         const bss_chaos_model* model, const bss_chaos_path* path)
{
    const size_t edge = bss_min(BSS_CLOCK_EQUALISER_STEPS, path->steps / 4);
    const size_t steps = path->steps - 2 * edge;
    const size_t terms = BSS_CLOCK_PULSE_TERMS;
    pad_steps(sampler, model, path, model->gain);
    spread_tail(sampler, path->steps + PREDICTED_STEPS);
    for (size_t p = 0; p < terms; p++) {
        for (size_t q = 0; q <= p; q++) {
            sampler->gram[p * terms + q] =
                product(pulse_term(sampler, p) + edge, pulse_term(sampler, q) + edge, steps);
        }
    }
    bss_least_squares_factor(sampler->gram, terms);

    double fits[BSS_CLOCK_MAX_OVERSAMPLING][BSS_CLOCK_PULSE_TERMS];
    double explained[BSS_CLOCK_PULSE_TERMS] = {0};
    double energy = 0.0;
    for (size_t point = 0; point < clock->oversampling; point++) {
        const float* received =
            sampler->grid + edge * clock->oversampling + point - clock->oversampling / 2;
        for (size_t step = 0; step < steps; step++) {
            sampler->column[step] = received[step * clock->oversampling] - (float)model->level;
        }
        energy += product(sampler->column, sampler->column, steps);
        for (size_t p = 0; p < terms; p++) {
            fits[point][p] = product(sampler->column, pulse_term(sampler, p) + edge, steps);
        }
        bss_least_squares_project(sampler->gram, terms, fits[point]);
        for (size_t p = 0; p < terms; p++) {
            explained[p] += fits[point][p] * fits[point][p];
        }
    }
    clock->pulse_terms = bss_max(bss_least_squares_order(explained, terms, energy, steps), 2);
    for (size_t point = 0; point < clock->oversampling; point++) {
        bss_least_squares_finish(sampler->gram, terms, clock->pulse_terms, fits[point]);
        for (size_t p = 0; p < terms; p++) {
            clock->pulse[point][p] = (float)fits[point][p];
        }
    }
}

size_t bss_clock_pulse_reach(const bss_step_clock* clock)
{
    for (size_t point = 0; clock->pulse_terms > 0 && point < clock->oversampling; point++) {
        if (fabsf(clock->pulse[point][0]) > NOTABLE_TAIL) {
            return TAIL_STEPS;
        }
    }
    return clock->pulse_terms / 2;
}

void bss_clock_hold(const bss_step_sampler* sampler, const bss_chaos_path* path, size_t source,
                    bss_range range, float* held)
{
    for (size_t n = range.first; n < range.end; n++) {
        const double step = ((double)n - sampler->first - sampler->lag) / sampler->period + 0.5;
        held[n] = path->orbit[source][(size_t)bss_clamp(step, 0.0, (double)path->steps - 1.0)];
    }
}

static void end_steps_at(bss_step_sampler* sampler, size_t sent, size_t steps)
{
    memset(sampler->padded + sent, 0, (steps - sent) * sizeof(float));
    spread_tail(sampler, steps);
}

/* Of the last grid points that lie within the span. */
static double error_at_end(const bss_step_sampler* sampler, const bss_step_clock* clock,
                           double level)
{
    const ptrdiff_t oversampling = (ptrdiff_t)clock->oversampling;
    const double last_point =
        ((double)sampler->count - 1.0 - sampler->first) * (double)oversampling / sampler->period;
    double error = 0.0;
    for (size_t step = sampler->steps - bss_min(EDGE_STEPS, sampler->steps); step <= sampler->steps;
         step++) {
        const ptrdiff_t first = (ptrdiff_t)step * oversampling - oversampling / 2;
        for (ptrdiff_t point = 0; point < oversampling && (double)(first + point) <= last_point;
             point++) {
            double left = sampler->grid[first + point] - level;
            for (size_t p = 0; p < clock->pulse_terms; p++) {
                left -= clock->pulse[point][p] * pulse_term(sampler, p)[step];
            }
            error += left * left;
        }
    }
    return error;
}

/* Where the input ends, the signal may go on, or may have stopped just before. */
static size_t steps_sent(bss_step_sampler* sampler, const bss_step_clock* clock,
                         const bss_chaos_model* model, const bss_chaos_path* path)
{
    const size_t steps = path->steps + PREDICTED_STEPS;
    size_t best = steps;
    double least = INFINITY;
    pad_steps(sampler, model, path, model->gain);
    for (size_t fewer = 0; fewer <= PREDICTED_STEPS + 1; fewer++) {
        end_steps_at(sampler, steps - fewer, steps);
        const double error = error_at_end(sampler, clock, model->level);
        if (error < least) {
            least = error;
            best = steps - fewer;
        }
    }
    return best;
}

/* Shapes the steps in `padded` onto the grid, and that onto the samples. */
static void shape(bss_step_sampler* sampler, const bss_step_clock* clock, size_t steps, float mean,
                  bss_range range, float* waveform)
{
    float* column = sampler->column;
    for (size_t point = 0; point < clock->oversampling; point++) {
        memset(column, 0, steps * sizeof(float));
        for (size_t p = 0; p < clock->pulse_terms; p++) {
            const float* shifted = pulse_term(sampler, p);
            const float tap = clock->pulse[point][p];
            for (size_t step = 0; step < steps; step++) {
                column[step] += tap * shifted[step];
            }
        }
        for (size_t step = 0; step < steps; step++) {
            sampler->rendered[step * clock->oversampling + point] = column[step] + mean;
        }
    }
    const double pitch = (double)clock->oversampling / sampler->period;
    const size_t before_first = clock->oversampling / 2;
    bss_interpolate(&sampler->sinc, sampler->rendered, steps * clock->oversampling,
                    ((double)range.first - sampler->first) * pitch + (double)before_first, pitch,
                    waveform + range.first, range.end - range.first);
}

/* Steps beyond the input's ends are unknown, so there the sources share what is left over. */
static void share_residual(const bss_chaos_model* model, const bss_span* span, bss_range range,
                           float* const* waveforms)
{
    const double power = bss_chaos_signal_power(model);
    for (size_t n = range.first; n < range.end; n++) {
        double left = span->samples[n] - bss_chaos_offset(model);
        for (size_t i = 0; i < model->sources; i++) {
            left -= model->gain[i] * waveforms[i][n];
        }
        const double share = bss_clamp(left, -sqrt(power), sqrt(power)) / power;
        for (size_t i = 0; i < model->sources; i++) {
            waveforms[i][n] += (float)(share * model->gain[i] * model->attractors[i].variance);
        }
    }
}

void bss_clock_render(bss_step_sampler* sampler, const bss_step_clock* clock,
                      const bss_chaos_model* model, const bss_chaos_path* path,
                      const bss_span* span, bss_range range, float* const* waveforms)
{
    if (clock->oversampling == 1) {
        for (size_t i = 0; i < model->sources; i++) {
            memcpy(waveforms[i] + range.first,
                   path->orbit[i] + (range.first - (size_t)sampler->first),
                   (range.end - range.first) * sizeof(float));
        }
        return;
    }
    const size_t steps = path->steps + PREDICTED_STEPS;
    const size_t sent = range.end == span->count ? steps_sent(sampler, clock, model, path) : steps;
    for (size_t i = 0; i < model->sources; i++) {
        double weights[BSS_CHAOS_MAX_SOURCES] = {0};
        weights[i] = 1.0;
        pad_steps(sampler, model, path, weights);
        end_steps_at(sampler, sent, steps);
        shape(sampler, clock, steps, (float)model->attractors[i].mean, range, waveforms[i]);
    }
    const size_t edge = bss_min(EDGE_STEPS * clock->oversampling, span->count / 2);
    share_residual(model, span, (bss_range){range.first, bss_min(edge, range.end)}, waveforms);
    share_residual(model, span, (bss_range){bss_max(span->count - edge, range.first), range.end},
                   waveforms);
}
