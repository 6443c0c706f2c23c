/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/edges.h"

enum { SEGMENT = BSS_PSK_SEGMENT };

/* Of a segment's energy, as a share: it holds some 25 independent samples of a signal. */
#define SEGMENT_DEVIATION 0.2
#define DEVIATIONS 5.0
#define LEAST_RISE 1.4
/* The share of a signal's gain below which it may have stopped. Noise alone, sliced, shows up to
 * 0.45 of it at the least Es/N0 that can be acquired. */
#define LEAST_PRESENCE 0.6

static size_t segment_along(const bss_psk_block* block, size_t step, int direction)
{
    return direction > 0 ? block->margin + step : bss_psk_core_end(block) - 1 - step;
}

size_t bss_psk_find_rise(const bss_psk_block* block, const bss_psk_model* model, int direction)
{
    const size_t core = block->segments - 2 * block->margin;
    size_t found = SIZE_MAX;
    double sum = 0;
    double best = 0;
    for (size_t step = core; step-- > 0 && model->residual > 0;) {
        sum += block->quiet_energies[segment_along(block, step, direction)] / model->residual;
        const double count = (double)(core - step);
        const double rise = sum / count;
        const double likelihood = count * (rise - 1 - log(rise));
        if (rise > LEAST_RISE && rise > 1 + DEVIATIONS * SEGMENT_DEVIATION / sqrt(count) &&
            likelihood > best) {
            best = likelihood;
            found = step;
        }
    }
    return found;
}

size_t bss_psk_find_absence(const bss_psk_block* block, const bss_psk_model* model, int direction)
{
    const size_t core = block->segments - 2 * block->margin;
    size_t found = SIZE_MAX;
    for (size_t s = 0; s < model->count; s++) {
        const bss_psk_lane* lane = &block->lanes[s];
        const double last = lane->at.time + lane->at.period * ((double)lane->at.count - 1);
        double missing = 0;
        double most = 0;
        for (size_t step = core; step-- > 0;) {
            const size_t j = segment_along(block, step, direction);
            if ((double)(j * SEGMENT) < lane->at.time || (double)((j + 1) * SEGMENT) > last) {
                continue;
            }
            const double power = bss_psk_gain_power(block, lane->gains, j) + 1e-300;
            const double error =
                creal(bss_psk_gain_product(block, lane->gains, j, lane->gain_errors, j));
            missing += LEAST_PRESENCE - (lane->wave_energies[j] + error / power) / SEGMENT;
            if (missing > most) {
                most = missing;
                found = bss_min(found, step);
            }
        }
    }
    return found;
}

double bss_psk_block_cost(bss_psk_block* block, const bss_psk_model* model)
{
    double cost = 0;
    bss_psk_remodulate(block, model, BSS_PSK_HARD);
    for (size_t j = block->margin; j < bss_psk_core_end(block); j++) {
        cost += block->energies[j] / block->metric.noise;
    }
    for (size_t s = 0; s < model->count; s++) {
        size_t first;
        cost += (double)bss_psk_core_symbols(block, &block->lanes[s], &first).count *
                log((double)model->signals[s].alphabet.size);
    }
    return cost;
}

void bss_psk_stop_at(bss_psk_signal* signal, double time, int direction)
{
    *(direction > 0 ? &signal->end : &signal->first) = bss_psk_own_symbol_at(signal, time);
}

typedef struct {
    bss_psk_block* block;
    const bss_psk_samples* samples;
    const bss_psk_model* model;
    int64_t from;
    size_t segments;
    int direction;
} experiment;

/* The cost with each signal stopped at its time; an infinite one leaves it as it is. */
static double cost_with(const experiment* self, const double* times)
{
    bss_psk_model model = *self->model;
    for (size_t s = 0; s < model.count; s++) {
        if (isfinite(times[s])) {
            bss_psk_stop_at(&model.signals[s], times[s], self->direction);
        }
    }
    bss_psk_block_open(self->block, self->samples, &model, self->from, self->segments);
    bss_psk_detect(self->block, &model);
    return bss_psk_block_cost(self->block, &model);
}

/* Moves the stops of the signals in `mask` together, in ever finer steps, to where the cost is
 * least. It grows with the distance from the true edge. */
static void place_stops(const experiment* self, unsigned mask, int coarsest, double* times)
{
    enum { MOST_MOVES = 6 };
    const double period = self->model->signals[__builtin_ctz(mask)].clock.period;
    double least = cost_with(self, times);
    for (int symbols = coarsest; symbols > 0; symbols /= 2) {
        for (int sign = -1; sign <= 1; sign += 2) {
            for (int move = 0; move < MOST_MOVES; move++) {
                double moved[BSS_PSK_SIGNALS] = {0};
                for (size_t s = 0; s < self->model->count; s++) {
                    moved[s] = times[s] + (mask >> s & 1 ? sign * symbols * period : 0);
                }
                const double cost = cost_with(self, moved);
                if (cost >= least) {
                    break;
                }
                least = cost;
                for (size_t s = 0; s < self->model->count; s++) {
                    times[s] = moved[s];
                }
            }
        }
    }
}

static void set_stops(unsigned mask, double time, double* times)
{
    for (size_t s = 0; s < BSS_PSK_SIGNALS; s++) {
        times[s] = mask >> s & 1 ? time : INFINITY;
    }
}

bool bss_psk_try_stopping(bss_psk_block* block, const bss_psk_samples* samples,
                          bss_psk_model* model, int64_t from, size_t segments, int direction,
                          double time, double cost)
{
    experiment trial = {block, samples, model, from, segments, direction};
    double times[BSS_PSK_SIGNALS];
    unsigned running = 0;
    for (size_t s = 0; s < model->count; s++) {
        const bss_psk_signal* signal = &model->signals[s];
        const int64_t symbol = bss_psk_symbol_at(&signal->clock, time);
        running |= (unsigned)(symbol > signal->first && symbol < signal->end) << s;
    }
    /* The time may be half a segment out, which costs up to the power of the signals there. */
    double power = 0;
    for (size_t s = 0; s < model->count; s++) {
        power = fmax(power, bss_psk_norm(&block->metric, model->signals[s].gain));
    }
    double least = cost + 0.75 * SEGMENT * power / block->metric.noise;
    unsigned best = 0;
    for (unsigned mask = running; mask > 0; mask = (mask - 1) & running) {
        if (mask == running || __builtin_popcount(mask) == 1) {
            set_stops(mask, time, times);
            const double tried = cost_with(&trial, times);
            best = tried < least ? mask : best;
            least = fmin(least, tried);
        }
    }
    if (best == 0) {
        return false;
    }
    const experiment whole = trial;
    trial.segments = 4 + 2 * block->margin;
    trial.from = (int64_t)time - (int64_t)(trial.segments * SEGMENT / 2);
    set_stops(best, time, times);
    place_stops(&trial, best, 8, times);
    for (size_t s = 0; s < model->count && __builtin_popcount(best) > 1; s++) {
        if (best >> s & 1) {
            place_stops(&trial, 1U << s, 4, times);
        }
    }
    if (cost_with(&whole, times) >= cost) {
        return false;
    }
    for (size_t s = 0; s < model->count; s++) {
        if (best >> s & 1) {
            bss_psk_stop_at(&model->signals[s], times[s], direction);
        }
    }
    return true;
}

void bss_psk_trim(bss_psk_block* block, const bss_psk_samples* samples, bss_psk_model* model,
                  size_t signal, int64_t limit, int direction)
{
    const size_t segments = 3;
    const int64_t from = direction > 0 ? limit - (int64_t)(segments * SEGMENT) : limit;
    const experiment trial = {block, samples, model, from, segments, direction};
    /* A symbol at the very start may be thought to lie just before it. */
    const double time =
        (double)limit - (direction < 0 ? 0.25 * model->signals[signal].clock.period : 0);
    double times[BSS_PSK_SIGNALS];
    set_stops(1U << signal, time, times);
    place_stops(&trial, 1U << signal, 4, times);
    const double inside = direction > 0 ? fmin(times[signal], time) : fmax(times[signal], time);
    bss_psk_stop_at(&model->signals[signal], inside, direction);
}
