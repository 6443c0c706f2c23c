/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "echo/stack.h"

#include "base/numbers.h"
#include "base/random.h"
#include "math/cholesky.h"

#include <string.h>

enum { PART_FRAMES = 1024, PART_ENTRIES = 16 }; /* that a thread takes at a time */

/* Relative to the channels' power: sums in single precision are no better than this. */
static const double least_loading = 2e-7;

void bss_stack_create(bss_stack* stack, bss_arena* arena, size_t channels, size_t taps)
{
    const size_t size = channels * taps;
    *stack = (bss_stack){.taps = taps, .behind = taps - 1 - taps / 3};
    stack->entries = bss_arena_take_raw(arena, size, sizeof(float*));
    stack->covariance = bss_arena_take_raw(arena, size * size, sizeof(double complex));
    stack->factor = bss_arena_take_raw(arena, size * size, sizeof(double complex));
    stack->sums = bss_arena_take_raw(arena, size * (channels + 1), sizeof(double complex));
}

typedef struct {
    const bss_stack* stack;
    const bss_echo_window* window;
    const float* const* signals;
    size_t count; /* of the filters, or else of the signals */
    const float complex* const* filters;
    float* const* out;
} task;

static void filter_part(void* state, size_t part, size_t thread)
{
    (void)thread;
    const task* job = state;
    const bss_stack* stack = job->stack;
    const bss_sample_type type = job->window->type;
    const size_t first = part * PART_FRAMES;
    const float* in[BSS_MAX_CHANNELS];
    for (size_t c = 0; c < stack->channels; c++) {
        in[c] = job->signals[c] + first * type;
    }
    for (size_t i = 0; i < job->count; i++) {
        if (job->out[i]) {
            job->window->kernels->filter(type, job->filters[i], stack->channels, stack->taps,
                                         stack->behind, in, job->out[i] + first * type,
                                         bss_min(PART_FRAMES, job->window->frames - first));
        }
    }
}

void bss_stack_filter(const bss_stack* stack, const bss_echo_window* window,
                      const float complex* const* filters, size_t count, const float* const* in,
                      float* const* out)
{
    bss_run_parts(window->workers, filter_part, &(task){stack, window, in, count, filters, out},
                  bss_divide_up(window->frames, PART_FRAMES));
}

static void correlate_part(void* state, size_t part, size_t thread)
{
    (void)thread;
    const task* job = state;
    const size_t first = part * PART_ENTRIES;
    job->window->samples->correlate(job->window->type, job->stack->entries + first,
                                    bss_min(PART_ENTRIES, job->stack->size - first), job->signals,
                                    job->count, job->window->frames,
                                    job->stack->sums + first * job->count);
}

/* Into `sums`: every entry with every signal. */
static void correlate_entries(const bss_stack* stack, const bss_echo_window* window,
                              const float* const* signals, size_t count)
{
    bss_run_parts(window->workers, correlate_part, &(task){stack, window, signals, .count = count},
                  bss_divide_up(stack->size, PART_ENTRIES));
}

static double complex sample_at(bss_sample_type type, const float* signal, size_t frame)
{
    return type == BSS_REAL ? signal[frame] : signal[2 * frame] + I * signal[2 * frame + 1];
}

void bss_stack_measure(bss_stack* stack, const bss_echo_window* window, const float* const* in)
{
    const size_t size = stack->size;
    const size_t taps = stack->taps;
    const size_t frames = window->frames;
    const bss_sample_type type = window->type;
    const float* oldest[BSS_MAX_CHANNELS];
    for (size_t c = 0; c < stack->channels; c++) {
        oldest[c] = in[c] - stack->behind * type;
        for (size_t l = 0; l < taps; l++) {
            stack->entries[c * taps + l] = oldest[c] + l * type;
        }
    }
    correlate_entries(stack, window, oldest, stack->channels);
    /* One step down a diagonal, the sum gains a term at its end and loses one at its start. */
    for (size_t r = 0; r < size && taps > 0; r++) {
        for (size_t c = 0; c <= r; c++) {
            double complex entry = 0;
            if (c % taps == 0) {
                entry = conj(stack->sums[r * stack->channels + c / taps]) / (double)frames;
            } else if (r % taps == 0) {
                entry = stack->sums[c * stack->channels + r / taps] / (double)frames;
            } else {
                const float* a = stack->entries[r - 1];
                const float* b = stack->entries[c - 1];
                entry = stack->covariance[(r - 1) * size + c - 1] +
                        (conj(sample_at(type, a, frames)) * sample_at(type, b, frames) -
                         conj(sample_at(type, a, 0)) * sample_at(type, b, 0)) /
                            (double)frames;
            }
            stack->covariance[c * size + r] = conj(entry);
            stack->covariance[r * size + c] = entry;
        }
    }
}

bool bss_stack_factorise(bss_stack* stack, double loading)
{
    static const double most_raise = 101; /* two tenfold steps */
    const size_t size = stack->size;
    double power = 0;
    for (size_t i = 0; i < size; i++) {
        power += creal(stack->covariance[i * (size + 1)]) / (double)size;
    }
    loading = bss_clamp(loading, least_loading * power, power);
    stack->loading = bss_cholesky_factorise_loaded(size, stack->covariance, loading,
                                                   most_raise * loading, stack->factor);
    return stack->loading > 0;
}

void bss_stack_project(bss_stack* stack, const bss_echo_window* window, const float* const* targets,
                       size_t count, float complex* const* filters)
{
    const size_t size = stack->size;
    double complex* solution = stack->sums + size * count;
    correlate_entries(stack, window, targets, count);
    for (size_t k = 0; k < count; k++) {
        for (size_t i = 0; i < size; i++) {
            solution[i] = conj(stack->sums[i * count + k]) / (double)window->frames;
        }
        bss_cholesky_solve(size, stack->factor, solution);
        for (size_t i = 0; i < size; i++) {
            filters[k][i] = (float complex)solution[i];
        }
    }
}

double complex bss_stack_product(const bss_stack* stack, const float complex* a,
                                 const float complex* b)
{
    double complex total = 0;
    for (size_t r = 0; r < stack->size; r++) {
        double complex row = 0;
        for (size_t c = 0; c < stack->size; c++) {
            row += stack->covariance[r * stack->size + c] * a[c];
        }
        total += conj(b[r]) * row;
    }
    return total;
}

double bss_stack_noise_gain(const bss_stack* stack, const float complex* filter)
{
    double gain = 0;
    for (size_t i = 0; i < stack->size; i++) {
        gain += bss_power(filter[i]);
    }
    return gain;
}

double bss_stack_noise_floor(bss_stack* stack)
{
    enum { INVERSE_ITERATIONS = 4 };
    bss_random random = bss_random_seeded(0, 0);
    double complex* vector = stack->sums;
    for (size_t i = 0; i < stack->size; i++) {
        vector[i] = bss_random_uniform(&random) - 0.5;
    }
    double growth = 1;
    for (int iteration = 0; iteration < INVERSE_ITERATIONS; iteration++) {
        bss_cholesky_solve(stack->size, stack->factor, vector);
        double energy = 0;
        for (size_t i = 0; i < stack->size; i++) {
            vector[i] /= growth;
            energy += bss_power(vector[i]);
        }
        growth = sqrt(energy);
    }
    return fmax(1 / growth - stack->loading, 0);
}
