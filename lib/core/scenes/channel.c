/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "base/numbers.h"
#include "base/random.h"
#include "base/status.h"
#include "kernels/combine.h"
#include "kernels/products.h"
#include "scenes/kernels.h"
#include "scenes/paths.h"
#include "scenes/scattering.h"
#include "stream/stage.h"

enum {
    SPARE_DELAY = 4096, /* samples by which an update may lengthen the delays */
    LOOK_AHEAD = BSS_DELAY_TAPS / 2,
    SHORTEST_HOLD = 16 /* frames for which a drifting matrix stands still */
};
static const double drift_step = 1e-3;  /* radians; the error that it leaves is near -70 dB */
static const double fading_step = 0.01; /* wavelengths; so is that of a straight line over this */

struct bss_channel {
    bss_stream* stream;
    const bss_sample_kernels* samples;
    const bss_product_kernels* products;
    const bss_scene_kernels* kernels;
    bss_sample_type type;
    bss_paths paths;
    double longest_delay;
    double angle;  /* drifted so far */
    double travel; /* wavelengths so far */
    bss_scattering scattering;
    bss_random noise_keys;
    bss_matrix present;
    float undelayed[(BSS_SCENE_PIECE + BSS_DELAY_TAPS) * BSS_COMPLEX];
    float later[BSS_MAX_CHANNELS][BSS_SCENE_PIECE * BSS_COMPLEX];
};

/* The direct rays and echoes that reach one antenna, from frame `at` of the window on. */
static void sum_rays(const bss_channel* self, const bss_window* window, size_t channel,
                     ptrdiff_t at, float* out, size_t frames)
{
    const bss_paths* paths = &self->paths;
    double complex gains[2 * BSS_MAX_SOURCES];
    const float* rays[2 * BSS_MAX_SOURCES];
    size_t count = 0;
    for (size_t s = 0; s < paths->mixing.columns; s++) {
        const double complex gain = gains[count] = BSS_AT(&self->present, channel, s);
        const float* ray = rays[count++] = window->in[s] + at * (ptrdiff_t)self->type;
        if (paths->echoes) {
            gains[count] = gain * BSS_AT(&paths->echo_gains, channel, s);
            rays[count++] = ray - paths->echo_delays[channel][s] * self->type;
        }
    }
    bss_combine(self->samples, self->type, gains, rays, count, 0, out, frames);
}

static void receive_delayed(bss_channel* self, const bss_window* window, size_t channel, size_t at,
                            size_t frames)
{
    const double delay = self->paths.delays[channel];
    const ptrdiff_t from = (ptrdiff_t)at - (ptrdiff_t)delay;
    float* out = window->out[channel] + at * self->type;
    if (delay == floor(delay)) {
        sum_rays(self, window, channel, from, out, frames);
        return;
    }
    sum_rays(self, window, channel, from - LOOK_AHEAD, self->undelayed, frames + BSS_DELAY_TAPS);
    self->products->filter(self->undelayed, self->paths.delay_taps[channel], BSS_DELAY_TAPS,
                           self->type, out, frames * self->type);
}

static void receive(bss_channel* self, const bss_window* window, size_t at, size_t frames)
{
    const bss_matrix* mixing = &self->present;
    if (!self->paths.direct) {
        for (size_t c = 0; c < mixing->rows; c++) {
            receive_delayed(self, window, c, at, frames);
        }
        return;
    }
    const float* in[BSS_MAX_SOURCES];
    float* out[BSS_MAX_CHANNELS];
    for (size_t s = 0; s < mixing->columns; s++) {
        in[s] = window->in[s] + at * self->type;
    }
    for (size_t c = 0; c < mixing->rows; c++) {
        out[c] = window->out[c] + at * self->type;
    }
    self->samples->mix(self->type, mixing->at, NULL, mixing->rows, mixing->columns, in, out,
                       frames);
}

/* The matrix so many frames into the window. */
static void move_to(bss_channel* self, double frame)
{
    const bss_paths* paths = &self->paths;
    bss_turned(&paths->turning, self->angle + paths->drift * frame, &self->present);
    if (paths->doppler > 0) {
        bss_scatter(&self->scattering, self->type, self->travel + paths->doppler * frame,
                    paths->steady, &self->present);
    }
}

static void receive_drifting(bss_channel* self, const bss_window* window, size_t frames)
{
    size_t hold = BSS_SCENE_PIECE;
    while (hold > SHORTEST_HOLD && fabs(self->paths.drift) * (double)hold > drift_step) {
        hold /= 2;
    }
    for (size_t at = 0; at < frames; at += hold) {
        move_to(self, (double)at + (double)(hold - 1) / 2);
        receive(self, window, at, bss_min(hold, frames - at));
    }
}

/* Each stretch is received through the matrices at both its ends, and cross-faded. */
static void receive_fading(bss_channel* self, const bss_window* window, size_t frames)
{
    const double speed = self->paths.doppler + fabs(self->paths.drift) / BSS_TWO_PI;
    const size_t stretch = (size_t)bss_clamp(fading_step / speed, 1, BSS_SCENE_PIECE);
    float* later[BSS_MAX_CHANNELS];
    for (size_t c = 0; c < BSS_MAX_CHANNELS; c++) {
        later[c] = self->later[c];
    }
    bss_window at_the_end = *window;
    at_the_end.out = later;
    move_to(self, 0);
    for (size_t at = 0; at < frames; at += stretch) {
        const size_t length = bss_min(stretch, frames - at);
        receive(self, window, at, length);
        move_to(self, (double)(at + length));
        receive(self, &at_the_end, at, length);
        for (size_t c = 0; c < self->present.rows; c++) {
            float* out = window->out[c];
            for (size_t n = 0; n < length; n++) {
                const float share = (float)n / (float)length;
                for (size_t i = (at + n) * self->type; i < (at + n + 1) * self->type; i++) {
                    out[i] += share * (later[c][i] - out[i]);
                }
            }
        }
    }
}

static size_t step(void* state, const bss_window* window)
{
    bss_channel* self = state;
    const bss_paths* paths = &self->paths;
    const size_t frames = bss_min(window->frames, BSS_SCENE_PIECE);
    (paths->doppler > 0 ? receive_fading : receive_drifting)(self, window, frames);
    self->angle = fmod(self->angle + paths->drift * (double)frames, BSS_TWO_PI);
    self->travel += paths->doppler * (double)frames;

    const float deviation = (float)sqrt(paths->noise / self->type);
    for (size_t c = 0; deviation > 0 && c < paths->mixing.rows; c++) {
        self->kernels->add_noise(window->out[c], frames * self->type, deviation,
                                 bss_random_bits(&self->noise_keys));
    }
    return frames;
}

static void report(void* state, bss_fields* fields)
{
    bss_channel* self = state;
    const bss_paths* paths = &self->paths;
    bss_matrix* mixing = &self->present;
    move_to(self, 0);
    bss_add_matrix(fields, "mixing", mixing->at, mixing->rows, mixing->columns);
    bss_add_number(fields, "noise", paths->noise);
    bss_add_numbers(fields, "delays", paths->delays, mixing->rows);
    bss_add_numbers(fields, "powers", paths->powers, mixing->columns);
    if (paths->drift != 0) {
        bss_add_number(fields, "drift", paths->drift);
        bss_add_matrix(fields, "quarter_turn", paths->quarter_turn.at, mixing->rows, mixing->rows);
    }
}

bss_status bss_channel_create(const bss_channel_config* config, bss_channel** channel,
                              bss_error* error)
{
    *channel = NULL;
    bss_arena arena = {0};
    bss_channel* self = BSS_TAKE(&arena, bss_channel, 1);
    const bss_status status =
        self ? bss_lay_paths(&self->paths, config, BSS_MAX_CHANNEL_DELAY, error)
             : bss_out_of_memory(error);
    if (!self || status != BSS_OK) {
        bss_arena_free(&arena);
        return status;
    }
    self->samples = bss_sample_kernels_select();
    self->products = bss_product_kernels_select();
    self->kernels = bss_scene_kernels_select();
    self->type = config->type;
    bss_draw_scattering(&self->scattering, config->channels * config->sources, config->seed);
    self->noise_keys = bss_random_seeded(config->seed, BSS_NOISE_LANE);
    for (size_t c = 0; c < config->channels; c++) {
        self->longest_delay = fmax(self->longest_delay, self->paths.delays[c] + SPARE_DELAY);
    }
    const bss_stage stage = {.state = self,
                             .history =
                                 (size_t)self->longest_delay + BSS_MAX_ECHO_DELAY + LOOK_AHEAD,
                             .reach = BSS_SCENE_PIECE + LOOK_AHEAD,
                             .hop = BSS_SCENE_PIECE,
                             .capacity = config->channels,
                             .step = step,
                             .report = report};
    BSS_TRY(bss_stream_create(&arena, &stage, config->sources, config->type, &self->stream, error));
    *channel = self;
    return BSS_OK;
}

bss_stream* bss_channel_stream(const bss_channel* channel)
{
    return channel->stream;
}

bss_status bss_channel_update(bss_channel* channel, const bss_channel_config* config,
                              bss_error* error)
{
    const bss_matrix* mixing = &channel->paths.mixing;
    if (config->channels != mixing->rows || config->sources != mixing->columns ||
        config->type != channel->type) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "a running channel keeps its sizes and its type");
    }
    bss_paths paths = {0};
    BSS_TRY(
        bss_lay_paths(&paths, config, fmin(channel->longest_delay, BSS_MAX_CHANNEL_DELAY), error));
    channel->paths = paths;
    bss_draw_scattering(&channel->scattering, config->channels * config->sources, config->seed);
    return BSS_OK;
}
