/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/tracker.h"

#include "base/numbers.h"
#include "whiten/chance.h"

/* The least gain of each filter, squared. */
static const double leak_floor = 1.0 / 1024;
static const double delay_floor = 1.0 / 256;

static void predict(bss_kalman* u, double frames)
{
    u->value += frames * (2 * u->shared + frames * u->rate);
    u->shared += frames * u->rate;
}

typedef struct {
    double seen, other;
} gains;

/* Takes in a measurement of the value or of the rate, whichever is `seen`. */
static gains observe(bss_kalman* u, double* seen, double variance)
{
    double* other = seen == &u->value ? &u->rate : &u->value;
    const gains gain = {*seen / (*seen + variance), u->shared / (*seen + variance)};
    *other = fmax(*other - gain.other * u->shared, 0);
    u->shared *= 1 - gain.seen;
    *seen *= 1 - gain.seen;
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

void bss_track_predict(bss_lock* lock, double frame)
{
    const double frames = frame - lock->alignment.epoch;
    bss_lock_move_to(lock, frame);
    for (size_t i = 0; i < lock->live.count; i++) {
        for (size_t j = 0; j < lock->model.sources; j++) {
            predict(&lock->leaks[i][j], frames);
        }
        predict(&lock->delays[i], frames);
    }
}

static bool track_delays(bss_lock* lock, const bss_probe* probe, bss_errors* errors, double waited)
{
    const double largest_step =
        bss_band_delay_scale(lock->band); /* beyond it the slope says little */
    double steps[BSS_MAX_CHANNELS] = {0};
    bool surprised = false;
    for (size_t c = 1; c < errors->outputs; c++) {
        bss_channel_offsets* offsets = &lock->alignment.channel[lock->live.at[c]];
        bss_kalman* delay = &lock->delays[c];
        const bool pinned = delay->value == 0 &&
                            fabs(errors->delays.value[c]) < BSS_NEGLIGIBLE_DELAY * largest_step;
        if (pinned || (lock->delays_held && offsets->drift == 0)) {
            continue;
        }
        const double innovation = bss_clamp(errors->delays.value[c], -largest_step, largest_step);
        const double variance = errors->delays.variance[c];
        /* One with no uncertainty stays pinned until it surprises. */
        if (fabs(creal(follow_trend(delay, innovation, variance))) > BSS_BEYOND_CHANCE) {
            open_up(delay, innovation, variance, waited);
            surprised = true;
        }
        const double wander = delay_floor * fmin(variance, delay->value / sqrt(delay_floor));
        delay->value += wander;
        delay->rate += delay_floor * wander / (16 * waited * waited);
        const gains gain = observe(delay, &delay->value, variance);
        steps[c] = gain.seen * innovation;
        offsets->drift += gain.other * innovation;
    }
    bss_step_delays(lock, probe, steps, errors);
    return surprised;
}

static bool notice_surprise(bss_lock* lock, const bss_errors* errors, double limit, double waited)
{
    bss_matrix trends;
    bss_matrix_zero(&trends, errors->outputs, errors->outputs);
    for (size_t i = 0, j = 0; bss_next_leak(errors, &i, &j);) {
        const double variance = errors->variance[i][j];
        BSS_AT(&trends, i, j) =
            sqrt(variance) *
            follow_trend(&lock->leaks[i][j], BSS_AT(&errors->leak, i, j), variance);
    }
    const bool slanted =
        bss_mean_chi_squared(errors, &errors->motion, errors->rate_variance) > 2 * limit;
    if (!slanted && bss_mean_chi_squared(errors, &trends, 1) <= limit) {
        return false;
    }
    for (size_t i = 0, j = 0; bss_next_leak(errors, &i, &j);) {
        bss_kalman* leak = &lock->leaks[i][j];
        /* An entry that this window barely sees has no part in the surprise. */
        const double variance = fmin(errors->variance[i][j], 16 * leak->value);
        const double seen = variance / errors->variance[i][j];
        open_up(leak, BSS_AT(&errors->leak, i, j) * seen, variance, waited);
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
    for (size_t i = 0, j = 0; bss_next_leak(errors, &i, &j);) {
        bss_kalman* leak = &lock->leaks[i][j];
        const double variance = errors->variance[i][j];
        leak->value += leak_floor * fmin(variance, leak->value / sqrt(leak_floor));
        const gains by_value = observe(leak, &leak->value, variance);
        double complex moved = by_value.seen * BSS_AT(&errors->leak, i, j);
        double complex faster = by_value.other * BSS_AT(&errors->leak, i, j);
        const gains by_rate = observe(leak, &leak->rate, variance * errors->rate_variance);
        const double complex slant = BSS_AT(&errors->motion, i, j) - faster;
        moved += by_rate.other * slant;
        faster += by_rate.seen * slant;
        const double limit = i < errors->sources ? fmin(1, largest_step / cabs(moved)) : 1;
        BSS_AT(&step, i, j) = limit * moved;
        BSS_AT(&speeding, i, j) = limit * faster;
    }
    bss_model_correct(model, &step);
    bss_model_speed_up(model, &speeding);
}

static bool motion_is_chance(const bss_lock* lock, const bss_errors* errors)
{
    double excess = 0; /* of its chi-squared, over twice what chance gives */
    for (size_t i = 0, j = 0; bss_next_leak(errors, &i, &j);) {
        const double variance = lock->leaks[i][j].rate;
        excess += variance > 0 ? bss_power(BSS_AT(&lock->model.motion, i, j)) / variance - 2 : 0;
    }
    return excess <= 0;
}

bool bss_track_update(bss_lock* lock, const bss_probe* probe, bss_errors* errors, double waited,
                      double patience)
{
    waited = fmax(waited, errors->frames);
    bool surprised =
        probe->cues.delays && !bss_lock_is_wrong(lock) && track_delays(lock, probe, errors, waited);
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
    return surprised;
}
