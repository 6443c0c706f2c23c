/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/tracker.h"

#include "base/numbers.h"
#include "whiten/chance.h"

/* The least gain of each filter, squared. */
static const double leak_floor = 1.0 / 1024;
static const double phase_floor = 1.0 / 32;
static const double delay_floor = 1.0 / 256;

static void predict(bss_kalman* u, double frames)
{
    u->value += frames * (2 * u->shared + frames * u->rate);
    u->shared += frames * u->rate;
}

typedef struct {
    double value, rate;
} gains;

static gains observe_value(bss_kalman* u, double variance)
{
    const gains gain = {u->value / (u->value + variance), u->shared / (u->value + variance)};
    u->rate = fmax(u->rate - gain.rate * u->shared, 0);
    u->shared *= 1 - gain.value;
    u->value *= 1 - gain.value;
    return gain;
}

static gains observe_rate(bss_kalman* u, double variance)
{
    const gains gain = {u->shared / (u->rate + variance), u->rate / (u->rate + variance)};
    u->value = fmax(u->value - gain.value * u->shared, 0);
    u->shared *= 1 - gain.rate;
    u->rate *= 1 - gain.rate;
    return gain;
}

/* Returns the trend, which has unit variance while the filter is right. */
static double complex follow_trend(bss_kalman* u, double complex innovation, double variance)
{
    return u->trend = 0.6 * u->trend + 0.8 * innovation / sqrt(u->value + variance);
}

/* Admits that the innovation may be real, and may have built up over the wait. */
static void open_up(bss_kalman* u, double complex innovation, double variance, double waited)
{
    const double size = bss_power(innovation) + variance;
    u->value += size;
    u->rate += size / pow(2 * waited, 2);
    u->shared += size / (4 * waited);
    u->trend = 0;
}

double bss_track_speed(const bss_lock* lock)
{
    bss_matrix velocity;
    double moved = 0;
    bss_matrix_multiply(&velocity, &lock->model.basis, &lock->model.motion);
    for (size_t j = 0; j < lock->model.sources; j++) {
        moved +=
            bss_matrix_column_power(&velocity, j) / bss_matrix_column_power(&lock->model.basis, j);
    }
    return sqrt(moved / (double)bss_max(lock->model.sources, 1));
}

void bss_track_choose_span(bss_lock* lock)
{
    static const double most_turn = 0.1; /* radians in a window */
    const double speed = lock->model.moving ? bss_track_speed(lock) : 0;
    if (lock->span < BSS_SHORT_SPAN && lock->calm_windows >= BSS_SETTLING_WINDOWS) {
        lock->span *= 2;
    }
    while (lock->span > BSS_SHORTEST_SPAN && lock->span <= BSS_SHORT_SPAN &&
           speed * (double)bss_lock_span(lock) > most_turn) {
        lock->span /= 2;
    }
}

void bss_track_predict(bss_lock* lock, double frame)
{
    const double frames = frame - lock->alignment.epoch;
    const size_t size = lock->live.count;
    bss_lock_move_to(lock, frame);
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j < lock->model.sources; j++) {
            predict(&lock->leaks[i][j], frames);
        }
        predict(&lock->delays[i], frames);
        predict(&lock->phases[i], frames);
    }
}

typedef struct {
    double value, rate;
    bool surprised;
} correction;

/* A quantity with no uncertainty stays pinned until it surprises. */
static correction track_channel(bss_kalman* u, double innovation, double variance, double floor,
                                double waited)
{
    const bool surprised = fabs(creal(follow_trend(u, innovation, variance))) > BSS_BEYOND_CHANCE;
    if (surprised) {
        open_up(u, innovation, variance, waited);
    }
    if (u->value > 0) {
        u->value += floor * fmin(variance, u->value / sqrt(floor));
        u->rate += floor * floor * fmin(variance, u->value / sqrt(floor)) / (16 * waited * waited);
    }
    const gains gain = observe_value(u, variance);
    return (correction){gain.value * innovation, gain.rate * innovation, surprised};
}

static bool track_delays(bss_lock* lock, const bss_probe* probe, bss_errors* errors, double waited)
{
    const double largest_step =
        bss_band_delay_scale(lock->band); /* beyond it the slope says little */
    double steps[BSS_MAX_CHANNELS] = {0};
    bool surprised = false;
    for (size_t c = 1; c < errors->outputs; c++) {
        bss_channel_offsets* offsets = &lock->alignment.channel[lock->live.at[c]];
        const bool pinned = lock->delays[c].value == 0 &&
                            fabs(errors->delays.value[c]) < BSS_NEGLIGIBLE_DELAY * largest_step;
        if (pinned || (lock->delays_held && offsets->drift == 0)) {
            continue;
        }
        const double innovation = bss_clamp(errors->delays.value[c], -largest_step, largest_step);
        const correction fix = track_channel(&lock->delays[c], innovation,
                                             errors->delays.variance[c], delay_floor, waited);
        steps[c] = fix.value;
        offsets->drift += fix.rate;
        surprised |= fix.surprised;
    }
    bss_step_delays(lock, probe, steps, errors);
    return surprised;
}

/* The oscillators take all that they can explain, which ties the outputs' phase to channel 0. */
static bool track_phases(bss_lock* lock, const bss_probe* probe, bss_errors* errors, double waited)
{
    const bss_evidence* evidence = &probe->evidence;
    const bss_channel_frame* frame = &errors->frame;
    bss_channel_errors turns;
    bss_channel_errors late_turns;
    bool surprised = false;
    bss_solve_channels(&evidence->leak, &evidence->leak.gradient, errors->sources, frame, &turns);
    bss_solve_channels(&evidence->leak, &evidence->gradient_trend, errors->sources, frame,
                       &late_turns);
    for (size_t c = 1; c < errors->outputs; c++) {
        bss_channel_offsets* offsets = &lock->alignment.channel[lock->live.at[c]];
        const correction fix =
            track_channel(&lock->phases[c], turns.value[c],
                          turns.variance[c] * fmax(lock->scatter, 1), phase_floor, waited);
        offsets->phase += fix.value;
        offsets->rate += fix.rate;
        surprised |= fix.surprised;
    }
    bss_matrix turned;
    bss_leak_of_turns(frame, errors->sources, turns.value, &turned);
    bss_matrix_add(&errors->leak, -1, &turned);
    bss_leak_of_turns(frame, errors->sources, late_turns.value, &turned);
    bss_matrix_add(&errors->motion, -4 / errors->frames, &turned);
    return surprised;
}

static bool notice_surprise(bss_lock* lock, const bss_errors* errors, double limit, double waited)
{
    bss_matrix trends;
    bss_matrix_zero(&trends, errors->outputs, errors->outputs);
    for (size_t i = 0; i < errors->outputs; i++) {
        for (size_t j = 0; j < errors->sources; j++) {
            if (i != j) {
                BSS_AT(&trends, i, j) =
                    sqrt(errors->variance[i][j]) * follow_trend(&lock->leaks[i][j],
                                                                BSS_AT(&errors->leak, i, j),
                                                                errors->variance[i][j]);
            }
        }
    }
    if (bss_mean_chi_squared(errors, &trends, 1) <= limit) {
        return false;
    }
    for (size_t i = 0; i < errors->outputs; i++) {
        for (size_t j = 0; j < errors->sources; j++) {
            bss_kalman* leak = &lock->leaks[i][j];
            if (i != j) {
                /* An entry that this window barely sees has no part in the surprise. */
                const double variance = fmin(errors->variance[i][j], 16 * leak->value);
                const double seen = variance / errors->variance[i][j];
                open_up(leak, BSS_AT(&errors->leak, i, j) * seen, variance, waited);
            }
        }
    }
    lock->model.moving = true;
    return true;
}

static void track_leaks(bss_lock* lock, const bss_errors* errors)
{
    static const double largest_step = 0.5;
    bss_model* model = &lock->model;
    bss_matrix step;
    bss_matrix speeding;
    bss_matrix_zero(&step, errors->outputs, errors->outputs);
    bss_matrix_zero(&speeding, errors->outputs, errors->outputs);
    for (size_t i = 0; i < errors->outputs; i++) {
        for (size_t j = 0; j < errors->sources; j++) {
            bss_kalman* leak = &lock->leaks[i][j];
            if (i == j) {
                continue;
            }
            const double variance = errors->variance[i][j];
            leak->value += leak_floor * fmin(variance, leak->value / sqrt(leak_floor));
            const gains by_value = observe_value(leak, variance);
            double complex moved = by_value.value * BSS_AT(&errors->leak, i, j);
            double complex faster = by_value.rate * BSS_AT(&errors->leak, i, j);
            const gains by_rate = observe_rate(leak, variance * errors->rate_variance);
            const double complex slant = BSS_AT(&errors->motion, i, j) - faster;
            moved += by_rate.value * slant;
            faster += by_rate.rate * slant;
            const double limit = i < errors->sources ? fmin(1, largest_step / cabs(moved)) : 1;
            BSS_AT(&step, i, j) = limit * moved;
            BSS_AT(&speeding, i, j) = limit * faster;
        }
    }
    bss_model_correct(model, &step);
    bss_model_speed_up(model, &speeding);
}

static bool motion_is_chance(const bss_lock* lock, const bss_errors* errors)
{
    double sum = 0;
    double count = 0;
    for (size_t i = 0; i < errors->outputs; i++) {
        for (size_t j = 0; j < errors->sources; j++) {
            if (lock->leaks[i][j].rate > 0) {
                sum += bss_power(BSS_AT(&lock->model.motion, i, j)) / lock->leaks[i][j].rate;
                count++;
            }
        }
    }
    return sum <= 2 * count;
}

bool bss_track_update(bss_lock* lock, const bss_probe* probe, bss_errors* errors, double waited,
                      double patience)
{
    waited = fmax(waited, errors->frames);
    bool surprised =
        probe->cues.delays && !bss_lock_is_wrong(lock) && track_delays(lock, probe, errors, waited);
    surprised |= lock->has_frequency_offset && track_phases(lock, probe, errors, waited);
    surprised |= notice_surprise(lock, errors,
                                 patience * bss_chance_limit(errors, probe->outputs.type), waited);
    lock->scatter += (errors->scatter - lock->scatter) / 4;
    lock->calm_windows = surprised ? 0 : lock->calm_windows + 1;
    track_leaks(lock, errors);
    bss_move_spin_to_channels(lock, probe, errors);
    if (lock->model.moving && lock->calm_windows >= BSS_SETTLING_WINDOWS &&
        motion_is_chance(lock, errors)) {
        bss_stop_motion(lock);
    }
    bss_track_choose_span(lock);
    return surprised;
}
