/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/model.h"

static const double LOST_NOISE_RATIO = 4.0;
static const double LOST_FLOOR =
    2e-3; /* of the signal's power: more than the decoder's own error */

bss_chaos_model bss_chaos_model_of(const bss_map* maps, const bss_attractor* attractors,
                                   size_t sources)
{
    bss_chaos_model model = {.sources = sources};
    for (size_t i = 0; i < sources; i++) {
        model.stated[i] = model.maps[i] = maps[i];
        model.attractors[i] = attractors[i];
    }
    return model;
}

void bss_chaos_order_repeated_maps(bss_chaos_model* model)
{
    for (size_t i = 0; i < model->sources; i++) {
        for (size_t j = i + 1; j < model->sources; j++) {
            if (bss_map_is_close(&model->stated[i], &model->stated[j], 0.0) &&
                fabs(model->gain[j]) > fabs(model->gain[i])) {
                const bss_chaos_model before = *model;
                model->gain[i] = before.gain[j];
                model->gain[j] = before.gain[i];
                model->maps[i] = before.maps[j];
                model->maps[j] = before.maps[i];
            }
        }
    }
}

bss_chaos_path bss_chaos_path_take(bss_arena* arena, size_t capacity)
{
    bss_chaos_path path = {.mixture = bss_arena_take_raw(arena, capacity, sizeof(float)),
                           .residual = bss_arena_take_raw(arena, capacity, sizeof(float))};
    for (size_t i = 0; i < BSS_CHAOS_MAX_SOURCES; i++) {
        path.orbit[i] = bss_arena_take_raw(arena, capacity, sizeof(float));
        path.information[i] = bss_arena_take_raw(arena, capacity, sizeof(float));
    }
    return path;
}

bss_chaos_path bss_chaos_path_slice(const bss_chaos_path* path, size_t first, size_t steps)
{
    bss_chaos_path slice = {
        .steps = steps, .mixture = path->mixture + first, .residual = path->residual + first};
    for (size_t i = 0; i < BSS_CHAOS_MAX_SOURCES; i++) {
        slice.orbit[i] = path->orbit[i] + first;
        slice.information[i] = path->information[i] + first;
    }
    return slice;
}

void bss_chaos_path_subtract(bss_chaos_path* path, const bss_chaos_model* model)
{
    const float offset = (float)bss_chaos_offset(model);
    for (size_t n = 0; n < path->steps; n++) {
        path->residual[n] = path->mixture[n] - offset;
    }
    for (size_t i = 0; i < model->sources; i++) {
        const float gain = (float)model->gain[i];
        for (size_t n = 0; n < path->steps; n++) {
            path->residual[n] -= gain * path->orbit[i][n];
        }
    }
}

double bss_chaos_source_power(const bss_chaos_model* model, size_t source)
{
    return model->gain[source] * model->gain[source] * model->attractors[source].variance;
}

double bss_chaos_signal_power(const bss_chaos_model* model)
{
    double power = 0.0;
    for (size_t i = 0; i < model->sources; i++) {
        power += bss_chaos_source_power(model, i);
    }
    return power;
}

double bss_chaos_lost_level(const bss_chaos_model* model)
{
    return LOST_NOISE_RATIO * model->noise + LOST_FLOOR * bss_chaos_signal_power(model);
}

double bss_chaos_offset(const bss_chaos_model* model)
{
    double offset = model->level;
    for (size_t i = 0; i < model->sources; i++) {
        offset -= model->gain[i] * model->attractors[i].mean;
    }
    return offset;
}

/* Fibonacci spirals; in four dimensions, Alexa's super-Fibonacci spiral. */
void bss_chaos_direction(size_t dimensions, size_t index, size_t count, double* direction)
{
    const double turns_per_point[] = {0.6180339887, 1.0 / M_SQRT2, 1.0 / 1.5337511688};
    const double place = (double)index + 0.5;
    const double share = place / (double)count;
    double angle = BSS_TWO_PI * share;
    double radius = 1.0;
    if (dimensions == 1) {
        direction[0] = share < 0.5 ? 1.0 : -1.0;
        return;
    }
    if (dimensions == 3) {
        direction[2] = 1.0 - 2.0 * share;
        radius = sqrt(1.0 - direction[2] * direction[2]);
        angle = BSS_TWO_PI * place * turns_per_point[0];
    } else if (dimensions == 4) {
        direction[2] = sqrt(1.0 - share) * cos(BSS_TWO_PI * place * turns_per_point[2]);
        direction[3] = sqrt(1.0 - share) * sin(BSS_TWO_PI * place * turns_per_point[2]);
        radius = sqrt(share);
        angle = BSS_TWO_PI * place * turns_per_point[1];
    }
    direction[0] = radius * cos(angle);
    direction[1] = radius * sin(angle);
}

bss_moments bss_moments_of(const float* values, size_t count)
{
    if (count == 0) {
        return (bss_moments){0};
    }
    double sum = 0.0;
    double squares = 0.0;
    for (size_t n = 0; n < count; n++) {
        const double centred = (double)values[n] - values[0];
        sum += centred;
        squares += centred * centred;
    }
    const double mean = sum / (double)count;
    return (bss_moments){values[0] + mean, squares / (double)count - mean * mean};
}

double bss_mean_square(const float* values, size_t count)
{
    const bss_moments spread = bss_moments_of(values, count);
    return spread.variance + spread.mean * spread.mean;
}
