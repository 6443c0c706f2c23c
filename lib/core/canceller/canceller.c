/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The jammer canceller: null in space what the antennas share, blank what is left, and give back
 * what the nulls took while their jammers were off.
 *
 * Each window is cleaned from its own samples and its margins', so a jammer is met from its first
 * sample and nothing is carried over from one that has gone. */
#include "base/numbers.h"
#include "base/status.h"
#include "canceller/excision.h"
#include "canceller/nulling.h"
#include "kernels/arrays.h"
#include "stream/stage.h"

#include <gnuradio/bss/core/jammer_canceller.h>

#include <stdio.h>
#include <string.h>

enum {
    LEAST_WINDOW = 1 << 12,
    USUAL_WINDOW = 1 << 16,
    MOST_WINDOW = 1 << 20,
    MARGINS_IN_WINDOW = 8,
    LEAST_CLIPPED = 8,     /* samples at one value that are no accident of a short window */
    SAMPLES_PER_BIN = 128, /* of the window, for the nulls */
};

/* A window counts as jammed if it loses half its power. */
static const double jammed_db = 3;
/* Noise that clips this often has a distortion only 35 dB down, which no null can reach. */
static const double clipped_share = 1e-3;
static const double most_excised = 0.5;

typedef struct {
    bss_jammer_canceller_config config;
    const bss_array_kernels* arrays;
    const bss_product_kernels* products;
    bss_padded_stretch stretch;
    bss_nuller* nuller; /* NULL for one channel */
    bss_exciser exciser;

    size_t jammers;
    double removed_db, most_removed_db, excised;
    uint64_t frames, jammed_frames;
    char warning[160];
} canceller;

bss_jammer_canceller_config bss_jammer_canceller_defaults(size_t channels, bss_sample_type type)
{
    return (bss_jammer_canceller_config){
        .channels = channels, .type = type, .outputs = 1, .window = USUAL_WINDOW};
}

/* The last window takes the margin with it, and a short one looks farther back instead. */
static void load(canceller* self, const bss_window* window)
{
    bss_padded_stretch* stretch = &self->stretch;
    const bss_sample_type type = self->config.type;
    stretch->first =
        bss_min(window->position, self->config.window + 2 * stretch->margin - window->frames);
    stretch->end = stretch->first + (window->last ? window->frames : self->config.window);
    stretch->frames = stretch->first + window->frames;
    for (size_t c = 0; c < stretch->channels; c++) {
        self->arrays->to_complex(type, stretch->at[c], window->in[c] - stretch->first * type, 1,
                                 stretch->frames);
        bss_padded_stretch_trim(stretch, stretch->at[c]);
    }
}

static double energy_of(const bss_padded_stretch* stretch, size_t channel)
{
    const float complex* samples = stretch->at[channel] + stretch->first;
    return crealf(bss_inner_product(samples, samples, stretch->end - stretch->first));
}

static void store(const canceller* self, size_t channel, float* out)
{
    const bss_padded_stretch* stretch = &self->stretch;
    const float* samples = (const float*)(stretch->at[channel] + stretch->first);
    const size_t frames = stretch->end - stretch->first;
    if (self->config.type == BSS_COMPLEX) {
        memcpy(out, samples, frames * sizeof(float complex));
    }
    for (size_t n = 0; self->config.type == BSS_REAL && n < frames; n++) {
        out[n] = samples[2 * n];
    }
}

/* The latest fault stays in the status, with the sample at which its window began. */
static void diagnose(canceller* self, const bss_window* window)
{
    const size_t floats = window->frames * self->config.type;
    const unsigned long long position = window->position;
    if (self->excised > most_excised) {
        snprintf(self->warning, sizeof self->warning,
                 "%.0f%% of the signal was blanked with the jammers at sample %llu; another "
                 "antenna would null them",
                 100 * self->excised, position);
    }
    for (size_t c = self->config.channels; c-- > 0;) {
        const bss_peak top = self->products->peak(window->in[c], floats, INFINITY);
        if (top.value == 0) {
            snprintf(self->warning, sizeof self->warning, "channel %zu was silent at sample %llu",
                     c, position);
        } else if (self->removed_db > jammed_db &&
                   top.count > fmax(clipped_share / 2 * (double)floats, LEAST_CLIPPED)) {
            snprintf(self->warning, sizeof self->warning,
                     "channel %zu clipped at sample %llu, which spreads the jammer beyond any "
                     "null; lower the gain",
                     c, position);
        }
    }
}

static size_t step(void* state, const bss_window* window)
{
    canceller* self = state;
    const bss_padded_stretch* stretch = &self->stretch;
    load(self, window);
    const double received = energy_of(stretch, 0);
    self->jammers = self->nuller ? bss_find_jammers(self->nuller, stretch) : 0;
    self->excised = 0;
    for (size_t c = 0; c < self->config.outputs; c++) {
        float noise[BSS_ZONES];
        if (self->jammers > 0) {
            bss_null_jammers(self->nuller, stretch, c, noise);
        }
        self->excised = fmax(self->excised, bss_excise_jammers(&self->exciser, stretch, c));
        if (self->jammers > 0) {
            bss_restore_quiet_cells(&self->exciser, stretch, c, noise);
        }
        store(self, c, window->out[c]);
    }

    static const double deepest = 1e-15; /* beyond single precision */
    const size_t written = stretch->end - stretch->first;
    self->removed_db =
        received > 0 ? 10 * log10(received / fmax(energy_of(stretch, 0), deepest * received)) : 0;
    self->most_removed_db = fmax(self->most_removed_db, self->removed_db);
    self->frames += written;
    self->jammed_frames += self->removed_db > jammed_db ? written : 0;
    diagnose(self, window);
    return written;
}

static void report(void* state, bss_fields* fields)
{
    const canceller* self = state;
    bss_add_integer(fields, "jammers", (int64_t)self->jammers);
    bss_add_number(fields, "removed_db", self->removed_db);
    bss_add_number(fields, "excised", self->excised);
    bss_add_number(fields, "most_removed_db", self->most_removed_db);
    bss_add_number(fields, "jammed_share",
                   self->frames ? (double)self->jammed_frames / (double)self->frames : 0);
    if (self->warning[0]) {
        bss_add_text(fields, "warning", self->warning);
    }
}

static bss_status check_config(const bss_jammer_canceller_config* config, bss_error* error)
{
    BSS_TRY(bss_check_channels(config->channels, config->type, error));
    BSS_TRY(bss_check_range(error, "outputs", (double)(ptrdiff_t)config->outputs, 1,
                            (double)config->channels));
    BSS_TRY(bss_check_range(error, "threshold_db", config->threshold_db, 0, 60));
    BSS_TRY(bss_check_range(error, "window", (double)(ptrdiff_t)config->window, LEAST_WINDOW,
                            MOST_WINDOW));
    return config->window == bss_next_power_of_two(config->window)
               ? BSS_OK
               : bss_fail(error, BSS_BAD_ARGUMENT, "window must be a power of two, not %zu",
                          config->window);
}

bss_status bss_jammer_canceller_create(const bss_jammer_canceller_config* config,
                                       bss_stream** stream, bss_error* error)
{
    *stream = NULL;
    BSS_TRY(check_config(config, error));
    const size_t margin = config->window / MARGINS_IN_WINDOW;
    const size_t most_frames = config->window + 2 * margin;
    const double threshold = pow(10, config->threshold_db / 10);
    bss_arena arena = {0};
    canceller* self = BSS_TAKE(&arena, canceller, 1);
    if (self) {
        self->config = *config;
        self->arrays = bss_array_kernels_select();
        self->products = bss_product_kernels_select();
        self->stretch = bss_padded_stretch_take(&arena, config->channels, most_frames, margin);
        self->exciser = bss_exciser_take(&arena, most_frames, margin, threshold);
        if (config->channels > 1) {
            self->nuller = bss_nuller_take(&arena, config->channels, most_frames,
                                           config->window / SAMPLES_PER_BIN, threshold);
        }
    }
    const bss_stage stage = {.state = self,
                             .history = most_frames,
                             .reach = config->window + margin,
                             .hop = config->window + margin,
                             .capacity = config->outputs,
                             .step = step,
                             .report = report};
    return bss_stream_create(&arena, &stage, config->channels, config->type, stream, error);
}
