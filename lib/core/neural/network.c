/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The method "network": applies trained weights to a stream. */
#include "base/status.h"
#include "base/workers.h"
#include "neural/patches.h"
#include "neural/representation.h"
#include "neural/weights.h"
#include "separator/method.h"

#include <string.h>

/* Cells that go through the network at once; their activations stay in the first-level cache. */
enum { BATCH = 16 };
enum { THREADED_STEP = 1 << 14 }; /* frames */

/* By which the stream's sample rate may differ from the one trained for. */
static const double RATE_TOLERANCE = 0.01;

enum { WEIGHTS, RATE };

static const bss_option options[] = {
    [WEIGHTS] = {"weights", BSS_OPTION_TEXT, .text = "", .help = "a file from gr_bss train"},
    [RATE] = {"sample_rate", BSS_OPTION_NUMBER, 0, 0, BSS_MAX_NETWORK_RATE,
              .help = "samples a second, to be checked against the weights; 0 if unknown"},
    {0},
};

typedef struct {
    float* channels[BSS_MAX_CHANNELS];
    float complex* cells[BSS_MAX_SOURCES];
} line;

typedef struct {
    float *inputs, *hidden, *outputs;
} activations;

typedef struct {
    bss_weights weights;
    bss_layers layers;
    bss_representation representation;
    const bss_patch_kernels* patches;
    const bss_perceptron_kernels* perceptron;
    bss_workers* workers;
    activations scratch[BSS_MOST_THREADS];
    line* lines; /* of one step */
    float complex* tails[BSS_MAX_SOURCES];
} network;

static void estimate_line(void* state, size_t index, size_t thread)
{
    const network* self = state;
    const bss_network_shape* shape = &self->weights.shape;
    const activations* own = &self->scratch[thread];
    const line* seen = &self->lines[index];
    const float level =
        shape->frame ? bss_line_level(&self->representation, seen->channels, shape->channels) : 0;
    for (size_t first = 0; first < self->representation.cells; first += BATCH) {
        const size_t count = bss_min(BATCH, self->representation.cells - first);
        const bss_batch batch = {count, own->inputs, self->layers.inputs, own->hidden,
                                 own->outputs};
        float complex gains[BATCH];
        self->patches->gather(shape, (const float* const*)seen->channels, first, count, level,
                              own->inputs, batch.stride, (float*)gains);
        self->perceptron->forward(&self->layers, self->weights.parameters, &batch);
        const float complex* outputs = (const float complex*)own->outputs;
        for (size_t n = 0; n < count; n++) {
            for (size_t source = 0; source < shape->sources; source++) {
                seen->cells[source][first + n] = gains[n] * outputs[n * shape->sources + source];
            }
        }
    }
}

/* Leaves each source's samples from `start` on in the cells of so many lines. */
static void separate_lines(network* self, const bss_window* window, ptrdiff_t start, size_t count)
{
    const bss_network_shape* shape = &self->weights.shape;
    const bss_representation* representation = &self->representation;
    for (size_t channel = 0; channel < shape->channels; channel++) {
        const bss_readable_part signal = {window->in[channel], -(ptrdiff_t)representation->margin,
                                          (ptrdiff_t)window->frames};
        for (size_t i = 0; i < count; i++) {
            bss_analyse_line(representation, signal, start + (ptrdiff_t)(i * representation->hop),
                             self->lines[i].channels[channel]);
        }
    }
    bss_run_parts(self->workers, estimate_line, self, count);
    for (size_t source = 0; source < shape->sources; source++) {
        for (size_t i = 0; i < count; i++) {
            bss_synthesise_line(representation, self->lines[i].cells[source], self->tails[source]);
        }
    }
}

static size_t lines_in_a_step(const network* self)
{
    return self->workers ? bss_divide_up(THREADED_STEP, self->representation.hop) : 1;
}

static size_t step(void* state, const bss_window* window)
{
    network* self = state;
    const size_t hop = self->representation.hop;
    const size_t frames = bss_min(lines_in_a_step(self) * hop, window->frames);
    if (window->position == 0 && self->representation.lead) {
        separate_lines(self, window, -(ptrdiff_t)self->representation.lead, 1);
    }
    separate_lines(self, window, 0, bss_divide_up(frames, hop));
    for (size_t source = 0; source < self->weights.shape.sources; source++) {
        for (size_t at = 0; at < frames; at += hop) {
            memcpy(window->out[source] + BSS_COMPLEX * at, self->lines[at / hop].cells[source],
                   bss_min(hop, frames - at) * sizeof(float complex));
        }
    }
    return frames;
}

static void report(void* state, bss_fields* fields)
{
    const bss_network_shape* shape = &((const network*)state)->weights.shape;
    bss_add_integer(fields, "sources", shape->sources);
    bss_add_text(fields, "representation", shape->frame ? "stft" : "samples");
    if (shape->rate > 0) {
        bss_add_number(fields, "trained_rate", shape->rate);
    }
}

static bss_status check_fit(const bss_network_shape* shape, const bss_separator_config* config,
                            double rate, bss_error* error)
{
    if (config->channels != shape->channels) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "the weights are for %zu channel(s), not %zu",
                        shape->channels, config->channels);
    }
    if (config->sources && config->sources != shape->sources) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "the weights give %zu source(s), not %zu",
                        shape->sources, config->sources);
    }
    if (rate > 0 && shape->rate > 0 && fabs(rate / shape->rate - 1) > RATE_TOLERANCE) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "the weights are for %.0f samples a second, not %.0f: resample or retrain",
                        shape->rate, rate);
    }
    return BSS_OK;
}

static void take_buffers(network* self, bss_arena* arena, size_t threads)
{
    const bss_network_shape* shape = &self->weights.shape;
    self->workers = bss_workers_take(arena, threads);
    for (size_t i = 0; i < bss_workers_threads(self->workers); i++) {
        self->scratch[i] =
            (activations){BSS_TAKE(arena, float, BATCH * self->layers.inputs + BSS_PATCH_SLACK),
                          BSS_TAKE(arena, float, BATCH * self->layers.width),
                          BSS_TAKE(arena, float, BATCH * self->layers.outputs)};
    }
    self->lines = BSS_TAKE(arena, line, lines_in_a_step(self));
    for (size_t i = 0; self->lines && i < lines_in_a_step(self); i++) {
        for (size_t channel = 0; channel < shape->channels; channel++) {
            self->lines[i].channels[channel] = bss_take_line(&self->representation, arena);
        }
        for (size_t source = 0; source < shape->sources; source++) {
            self->lines[i].cells[source] =
                BSS_TAKE(arena, float complex, self->representation.cells);
        }
    }
    for (size_t source = 0; source < shape->sources; source++) {
        self->tails[source] = BSS_TAKE(arena, float complex, self->representation.hop);
    }
}

static bss_status create(const bss_separator_config* config, const bss_value* values,
                         bss_arena* arena, bss_stage* stage, bss_error* error)
{
    if (config->type != BSS_COMPLEX) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "method network needs complex samples");
    }
    if (!values[WEIGHTS].text[0]) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "method network needs weights, from gr_bss train");
    }
    network* self = BSS_TAKE(arena, network, 1);
    if (!self) {
        return bss_out_of_memory(error);
    }
    const bss_network_shape* shape = &self->weights.shape;
    BSS_TRY(bss_weights_load(values[WEIGHTS].text, arena, &self->weights, error));
    BSS_TRY(check_fit(shape, config, values[RATE].number, error));

    bss_representation* representation = &self->representation;
    bss_representation_init(representation, shape, arena);
    self->layers = bss_network_layers(shape);
    self->patches = bss_patch_kernels_select();
    self->perceptron = bss_perceptron_kernels_select();
    take_buffers(self, arena, config->threads);
    const size_t hop = lines_in_a_step(self) * representation->hop;
    *stage = (bss_stage){.state = self,
                         .history = representation->margin,
                         .reach = hop - representation->hop + representation->cells +
                                  representation->margin,
                         .hop = hop,
                         .capacity = shape->sources,
                         .step = step,
                         .report = report};
    return BSS_OK;
}

const bss_method bss_method_network = {
    {"network", "a back-propagation network, trained beforehand by gr_bss train", options}, create};
