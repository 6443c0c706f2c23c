/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/outputs.h"

#include "base/fields.h"
#include "base/numbers.h"

#include <string.h>

enum {
    PIECE = BSS_PSK_MAX_PIECE,
    ROOM = PIECE + BSS_PSK_SPARE + 1,
    REMEMBERED = 16,
    MOST_SYNCS = PIECE * BSS_PSK_MOST_BITS / 8,
};

/* Seconds for which symbols gather, since each event costs its listener as much as 1000 of them. */
#define LONGEST_WAIT 0.03
#define USUAL_RATE 1e6 /* stands in for a rate of 1, which says nothing of time */

typedef struct {
    const void* band;
    int64_t id;
    bss_psk_description signal;
    double until;
} memory;

struct bss_psk_outputs {
    const bss_psk_kernels* kernels;
    bss_psk_receiver_config config;
    bss_psk_sync_word word;
    bss_psk_output outputs[BSS_PSK_MAX_SIGNALS];
    int64_t found;
    memory recent[REMEMBERED]; /* by id */

    float* steps[BSS_PSK_MOST_POINTS];
    float *scratch, *llrs, *syncs;
    uint8_t* bits;
};

bss_psk_outputs* bss_psk_outputs_take(bss_arena* arena, const bss_psk_receiver_config* config)
{
    bss_psk_outputs* self = BSS_TAKE(arena, bss_psk_outputs, 1);
    if (!self) {
        return NULL;
    }
    self->kernels = bss_psk_kernels_select();
    self->config = *config;
    for (const char* bit = config->sync_word; bit && *bit; bit++) {
        self->word =
            (bss_psk_sync_word){self->word.word << 1 | (*bit == '1'), self->word.length + 1};
    }
    for (size_t i = 0; i < config->signals; i++) {
        self->outputs[i].held_symbols = bss_arena_take_raw(arena, ROOM, sizeof(float complex));
        for (size_t p = 0; p < BSS_PSK_MOST_POINTS; p++) {
            self->outputs[i].held_costs[p] = bss_arena_take_raw(arena, ROOM, sizeof(float));
        }
    }
    for (size_t p = 0; p < BSS_PSK_MOST_POINTS && config->differential; p++) {
        self->steps[p] = bss_arena_take_raw(arena, ROOM, sizeof(float));
    }
    self->scratch = bss_arena_take_raw(arena, ROOM, sizeof(float));
    self->llrs = bss_arena_take_raw(arena, (size_t)ROOM * BSS_PSK_MOST_BITS, sizeof(float));
    self->bits = bss_arena_take_raw(arena, (size_t)ROOM * BSS_PSK_MOST_BITS, sizeof(uint8_t));
    self->syncs = bss_arena_take_raw(arena, MOST_SYNCS, sizeof(float));
    return self;
}

double bss_psk_hint_misfit(const bss_psk_hint* hint, const bss_psk_description* signal, double rate)
{
    const double symbol_rate = signal->symbol_rate * rate;
    const double in_rate =
        hint->symbol_rate > 0 ? fabs(symbol_rate / hint->symbol_rate - 1) / 0.012 : 0;
    const double in_offset =
        isnan(hint->offset) ? 0 : fabs(signal->offset * rate - hint->offset) / (0.12 * symbol_rate);
    const bool fits = (hint->modulation == BSS_PSK_ANY || hint->modulation == signal->bits) &&
                      in_rate < 1 && in_offset < 1;
    return fits ? in_rate + in_offset : INFINITY;
}

static size_t best_output(const bss_psk_outputs* self, const bss_psk_description* signal,
                          double* least)
{
    const double unpinned = 3; /* worse than any fit to a pin */
    size_t best = 0;
    *least = INFINITY;
    for (size_t i = 0; i < self->config.signals; i++) {
        const bss_psk_hint* pin = &self->config.pins[i];
        const bool pinned =
            pin->modulation != BSS_PSK_ANY || pin->symbol_rate > 0 || !isnan(pin->offset);
        const double misfit =
            pinned ? bss_psk_hint_misfit(pin, signal, self->config.rate) : unpinned;
        if (!self->outputs[i].taken && misfit < *least) {
            *least = misfit;
            best = i;
        }
    }
    return best;
}

double bss_psk_outputs_misfit(const bss_psk_outputs* outputs, const bss_psk_description* signal)
{
    double least;
    best_output(outputs, signal, &least);
    return isfinite(bss_psk_hint_misfit(&outputs->config.known, signal, outputs->config.rate))
               ? least
               : INFINITY;
}

bool bss_psk_outputs_have(const bss_psk_outputs* outputs, const bss_psk_description* signal,
                          const void* band)
{
    const double sidelobe = 0.15; /* of the power: a rectangle's first has 0.025 */
    bool have = false;
    for (size_t i = 0; i < bss_min((size_t)outputs->found, REMEMBERED); i++) {
        const memory* given = &outputs->recent[i];
        const double slack = 200 / signal->symbol_rate;
        /* A sidelobe's carrier is found a whole number of turns a symbol from the true one. */
        const double eighths =
            8 * fabs(signal->offset - given->signal.offset) / given->signal.symbol_rate;
        const double multiple = signal->symbol_rate / given->signal.symbol_rate;
        have |=
            given->band != band && signal->start < given->until - slack && multiple > 0.5 &&
            fabs(remainder(multiple, 1)) < 1e-3 && fabs(remainder(eighths, 1)) < 0.03 &&
            ((eighths < 0.5 && multiple < 1.5) || signal->power < sidelobe * given->signal.power);
    }
    return have;
}

static int index_of(const bss_psk_outputs* self, const bss_psk_output* output)
{
    return (int)(output - self->outputs);
}

static void describe(const bss_psk_outputs* self, const bss_psk_output* output, bss_fields* fields)
{
    const bss_psk_description* signal = &output->latest;
    const double bits = (double)output->count * signal->bits;
    const double real_gain = self->config.type == BSS_REAL ? 2 : 1; /* the mirror image's share */
    const char* settled = output->sync.settled ? "sync" : "unknown";
    bss_add_integer(fields, "id", output->id);
    bss_add_text(fields, "modulation", bss_psk_modulation_name(signal->bits));
    bss_add_integer(fields, "bits_per_symbol", signal->bits);
    bss_add_number(fields, "symbol_rate", signal->symbol_rate * self->config.rate);
    bss_add_number(fields, "offset", signal->offset * self->config.rate);
    bss_add_number(fields, "roll_off", signal->roll_off);
    bss_add_number(fields, "start", output->start);
    bss_add_integer(fields, "count", (int64_t)output->count);
    bss_add_number(fields, "power_db", 10 * log10(real_gain * output->power / output->weight));
    bss_add_number(fields, "esn0_db", 10 * log10(output->power / output->noise));
    bss_add_number(fields, "ber", bits > 0 ? output->errors / bits : 0.5);
    bss_add_text(fields, "rotation", self->config.differential ? "differential" : settled);
    bss_add_matrix(fields, "signature", signal->signature, self->config.antennas, 1);
}

static void announce(const bss_psk_outputs* self, const bss_psk_output* output, const char* name,
                     double sample, bss_fields* fields)
{
    describe(self, output, fields);
    bss_announce(&self->config.listener, name, (uint64_t)fmax(sample + 0.5, 0),
                 index_of(self, output), fields);
}

static void take_in(bss_psk_outputs* self, bss_psk_output* output,
                    const bss_psk_description* signal, double symbols)
{
    output->latest = *signal;
    output->weight += symbols;
    output->power += symbols * signal->power;
    output->noise += symbols * signal->power / signal->snr;
    memory* given = &self->recent[output->id % REMEMBERED];
    if (given->id == output->id) {
        given->signal = *signal;
    }
}

bss_psk_output* bss_psk_outputs_open(bss_psk_outputs* outputs, const bss_psk_description* signal,
                                     const void* band)
{
    double misfit;
    bss_psk_output* output = &outputs->outputs[best_output(outputs, signal, &misfit)];
    const bss_psk_output before = *output;
    *output = (bss_psk_output){true,
                               outputs->found++,
                               bss_psk_alphabet_of(signal->bits),
                               .start = signal->start,
                               .next_sample = UINT64_MAX,
                               .held_symbols = before.held_symbols};
    memcpy(output->held_costs, before.held_costs, sizeof before.held_costs);
    outputs->recent[output->id % REMEMBERED] = (memory){band, output->id, *signal, INFINITY};
    take_in(outputs, output, signal, 1e-6);
    announce(outputs, output, "found", signal->start, &(bss_fields){0});
    return output;
}

static void announce_symbols(bss_psk_outputs* self, bss_psk_output* output, double sample,
                             const float complex* symbols, bss_psk_costs costs, size_t count)
{
    const size_t bits = count * output->alphabet.bits;
    if (self->config.differential) {
        bss_psk_differentiate(self->kernels, &output->alphabet, costs, count, output->previous,
                              self->scratch, self->steps);
        costs = self->steps;
    }
    output->errors +=
        self->kernels->soft_bits(output->alphabet.bits, costs, count, self->llrs, self->bits);
    output->count += count;

    bss_fields fields;
    fields.count = 0;
    bss_add_samples(&fields, "symbols", symbols, count);
    bss_add_bytes(&fields, "bits", self->bits, bits);
    bss_add_floats(&fields, "llrs", self->llrs, bits);
    if (self->word.length > 0) {
        size_t syncs = 0;
        for (size_t i = 0; i < bits; i++) {
            if (bss_psk_sync_ends(self->word, &output->latest_bits, self->bits[i]) &&
                syncs < MOST_SYNCS) {
                self->syncs[syncs++] = (float)(i + 1);
            }
        }
        bss_add_floats(&fields, "sync", self->syncs, syncs);
    }
    announce(self, output, "symbols", sample, &fields);
}

static void release(bss_psk_outputs* self, bss_psk_output* output)
{
    const bss_psk_alphabet* alphabet = &output->alphabet;
    const float complex turn = bss_phasor(BSS_TWO_PI * output->sync.turns / alphabet->symmetry);
    float* costs[BSS_PSK_MOST_POINTS];
    for (unsigned p = 0; p < alphabet->size; p++) {
        costs[bss_psk_nearest(alphabet, alphabet->points[p] * turn)] = output->held_costs[p];
    }
    for (size_t k = 0; k < output->held && output->sync.turns > 0; k++) {
        output->held_symbols[k] *= turn;
    }
    if (output->held > 0) {
        announce_symbols(self, output, output->held_from, output->held_symbols, costs,
                         output->held);
    }
    output->held = 0;
}

void bss_psk_give_symbols(bss_psk_outputs* outputs, bss_psk_output* output,
                          const bss_psk_description* signal, const float complex* symbols,
                          bss_psk_costs costs, size_t count)
{
    take_in(outputs, output, signal, (double)count);

    if (output->held + count > PIECE) {
        release(outputs, output);
    }
    output->held_from = output->held > 0 ? output->held_from : signal->start;
    memcpy(output->held_symbols + output->held, symbols, count * sizeof *symbols);
    for (size_t p = 0; p < output->alphabet.size; p++) {
        memcpy(output->held_costs[p] + output->held, costs[p], count * sizeof(float));
    }
    output->held += count;
    const bool turns = outputs->word.length > 0 && !outputs->config.differential;
    if (turns) {
        bss_psk_sync_watch(&output->sync, outputs->word, &output->alphabet, symbols, count);
    }
    const double rate = outputs->config.rate == 1 ? USUAL_RATE : outputs->config.rate;
    const double seconds = (double)output->held / (signal->symbol_rate * rate);
    if (seconds > LONGEST_WAIT && (!turns || output->sync.settled)) {
        release(outputs, output);
    }
}

void bss_psk_give_waveform(const bss_psk_outputs* outputs, bss_psk_output* output,
                           float complex* samples, size_t count)
{
    bss_fields fields = {0};
    bss_add_integer(&fields, "id", output->id);
    if (outputs->config.type == BSS_REAL) {
        float* real = (float*)samples;
        for (size_t n = 0; n < count; n++) {
            real[n] = 2 * real[2 * n];
        }
        bss_add_floats(&fields, "samples", real, count);
    } else {
        bss_add_samples(&fields, "samples", samples, count);
    }
    bss_announce(&outputs->config.listener, "waveform", output->next_sample,
                 index_of(outputs, output), &fields);
    output->next_sample += count;
}

void bss_psk_outputs_close(bss_psk_outputs* outputs, bss_psk_output* output)
{
    if (output->held > 0) {
        release(outputs, output);
    }
    const double end = output->start + (double)output->count / output->latest.symbol_rate;
    memory* given = &outputs->recent[output->id % REMEMBERED];
    given->until = given->id == output->id ? end : given->until;
    announce(outputs, output, "lost", end, &(bss_fields){0});
    output->taken = false;
}

void bss_psk_outputs_restart(bss_psk_outputs* outputs)
{
    outputs->found = 0;
    for (size_t i = 0; i < BSS_PSK_MAX_SIGNALS; i++) {
        outputs->outputs[i].taken = false;
        outputs->outputs[i].weight = 0;
    }
}

const bss_psk_output* bss_psk_output_at(const bss_psk_outputs* outputs, size_t index)
{
    return &outputs->outputs[index];
}

size_t bss_psk_outputs_taken(const bss_psk_outputs* outputs)
{
    size_t taken = 0;
    for (size_t i = 0; i < BSS_PSK_MAX_SIGNALS; i++) {
        taken += outputs->outputs[i].taken;
    }
    return taken;
}

int64_t bss_psk_outputs_found(const bss_psk_outputs* outputs)
{
    return outputs->found;
}
