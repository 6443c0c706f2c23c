/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/describer.h"

#include "base/numbers.h"
#include "psk/pipeline.h"

#include <stdio.h>
#include <string.h>

enum {
    SNIPPET = 1 << 17,  /* frames of each output that are described */
    INTERVAL = 1 << 21, /* frames from one snippet to the next */
};

struct bss_describer {
    bss_sample_type type;
    bss_psk_pipeline* pipeline;
    bss_keying found;
    double power;
};

bss_keying bss_psk_keying_of(const bss_psk_description* signal)
{
    return (bss_keying){bss_psk_modulation_name(signal->bits), signal->symbol_rate, signal->offset};
}

static void hear(void* context, const bss_event* event)
{
    bss_describer* self = context;
    const bss_psk_description* signal =
        &bss_psk_pipeline_output(self->pipeline, (size_t)event->output)->latest;
    if (signal->power > self->power) {
        self->power = signal->power;
        self->found = bss_psk_keying_of(signal);
    }
}

bss_describer* bss_describer_take(bss_arena* arena, bss_sample_type type)
{
    enum { BANDS = 2, SURVIVORS = 8 }; /* a narrow hump may hide the signal's own band */
    bss_describer* self = BSS_TAKE(arena, bss_describer, 1);
    if (self) {
        bss_psk_receiver_config config = bss_psk_receiver_defaults(1);
        config.type = self->type = type;
        config.survivors = SURVIVORS;
        config.listener = (bss_listener){hear, self};
        self->pipeline = bss_psk_pipeline_take(arena, &config, 1, BANDS, false);
    }
    return self;
}

bss_keying bss_describe(bss_describer* describer, const float* samples, size_t frames)
{
    describer->found = BSS_UNKNOWN_KEYING;
    describer->power = 0;
    bss_psk_pipeline_restart(describer->pipeline);
    for (size_t at = 0; at < frames && describer->power == 0; at += BSS_PSK_STEP) {
        bss_psk_pipeline_step(describer->pipeline, &samples, at, bss_min(at + BSS_PSK_STEP, frames),
                              1);
    }
    if (describer->power == 0) {
        bss_psk_pipeline_flush(describer->pipeline);
    }
    return describer->found;
}

void bss_add_keyings(bss_fields* fields, bss_keying_fields* kept, const bss_keying* keyings,
                     size_t count)
{
    size_t length = 0;
    kept->modulations[0] = '\0';
    for (size_t i = 0; i < count; i++) {
        const bss_keying keying = keyings[i].modulation ? keyings[i] : BSS_UNKNOWN_KEYING;
        length += (size_t)snprintf(kept->modulations + length, sizeof kept->modulations - length,
                                   "%s%s", i > 0 ? " " : "", keying.modulation);
        kept->symbol_rates[i] = keying.symbol_rate;
        kept->carriers[i] = keying.offset;
    }
    bss_add_text(fields, "modulations", kept->modulations);
    bss_add_numbers(fields, "symbol_rates", kept->symbol_rates, count);
    bss_add_numbers(fields, "carriers", kept->carriers, count);
}

typedef struct {
    bss_stage inner;
    bss_describer* describer;
    float* snippets[BSS_MAX_SOURCES];
    size_t outputs;           /* that the snippets have */
    size_t filled, described; /* frames of them */
    uint64_t next;            /* when they are begun again */
    bss_keying keyings[BSS_MAX_SOURCES];
    bss_keying_fields fields;
} describing;

static size_t outputs(const void* state)
{
    const bss_stage* inner = &((const describing*)state)->inner;
    return inner->outputs ? inner->outputs(inner->state) : inner->capacity;
}

static size_t need(const void* state)
{
    const bss_stage* inner = &((const describing*)state)->inner;
    return inner->need ? inner->need(inner->state) : inner->reach;
}

static bool control(void* state, const bss_command* command)
{
    const bss_stage* inner = &((const describing*)state)->inner;
    return inner->control && inner->control(inner->state, command);
}

static size_t step(void* state, const bss_window* window)
{
    describing* self = state;
    const size_t type = self->describer->type;
    const size_t frames = self->inner.step(self->inner.state, window);
    if (frames > 0 && (window->position >= self->next || outputs(self) != self->outputs)) {
        self->outputs = outputs(self);
        self->filled = self->described = 0;
        self->next = window->position + INTERVAL;
    }
    const size_t count = bss_min(frames, SNIPPET - self->filled);
    for (size_t i = 0; i < self->outputs; i++) {
        memcpy(self->snippets[i] + self->filled * type, window->out[i],
               count * type * sizeof(float));
    }
    self->filled += count;
    return frames;
}

/* The work is done only when a status is asked for, and again only once a snippet has doubled. */
static void report(void* state, bss_fields* fields)
{
    describing* self = state;
    self->inner.report(self->inner.state, fields);
    if (bss_event_field(&(bss_event){.fields = fields->items, .field_count = fields->count},
                        "modulations")) {
        return;
    }
    if (self->filled > 2 * self->described ||
        (self->filled == SNIPPET && self->described < SNIPPET)) {
        for (size_t i = 0; i < self->outputs; i++) {
            const bss_keying now = bss_describe(self->describer, self->snippets[i], self->filled);
            /* A part of a snippet may be too short to show what the last one did. */
            self->keyings[i] =
                self->filled == SNIPPET || !isnan(now.symbol_rate) ? now : self->keyings[i];
        }
        self->described = self->filled;
    }
    bss_add_keyings(fields, &self->fields, self->keyings, outputs(self));
}

void bss_describe_outputs(const bss_separator_config* config, bss_arena* arena, bss_stage* stage)
{
    describing* self = BSS_TAKE(arena, describing, 1);
    if (!self) {
        return;
    }
    self->inner = *stage;
    self->describer = bss_describer_take(arena, config->type);
    for (size_t i = 0; i < stage->capacity; i++) {
        self->snippets[i] = bss_arena_take_raw(arena, SNIPPET, config->type * sizeof(float));
    }
    stage->state = self;
    stage->need = need;
    stage->step = step;
    stage->outputs = outputs;
    stage->report = report;
    stage->control = self->inner.control ? control : NULL;
}
