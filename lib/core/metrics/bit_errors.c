/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "base/numbers.h"
#include "base/status.h"
#include "dsp/constellation.h"
#include "dsp/lag_search.h"
#include "math/assignment.h"
#include "stream/stage.h"

#include <gnuradio/bss/core/metrics.h>

#include <string.h>

enum { UNKNOWN_SYMBOL = 1 << BSS_MAX_SYMBOL_BITS, LOST_AT_ONE_IN = 5 };
static const double kept_lock = 1e3; /* outweighs any squared correlation */

static const struct {
    const char* name;
    unsigned bits_per_symbol;
} modulations[] = {{"bpsk", 1}, {"qpsk", 2}, {"8psk", 3}, {"16qam", 4}, {"gmsk", 1}};

/* What the symbols since the last search say of an output's gain. */
typedef struct {
    double complex cross;
    double energy;
} gain_evidence;

/* The buffers hold a block with max_lag symbols on either side. */
struct bss_error_counter {
    bss_arena arena;
    bss_error_counter_config config;
    bss_lag_search search;
    unsigned bits_per_symbol[BSS_MAX_SOURCES];
    float complex points[BSS_MAX_SOURCES][UNKNOWN_SYMBOL + 1];
    uint8_t* symbols[BSS_MAX_SOURCES];
    float complex* sent[BSS_MAX_SOURCES];
    float complex* received[BSS_MAX_CHANNELS];
    gain_evidence gains[BSS_MAX_CHANNELS];
    bss_error_count counts[BSS_MAX_CHANNELS];
    bool started;
};

static bss_status read_modulation(const char* name, unsigned* bits_per_symbol, bss_error* error)
{
    for (size_t i = 0; i < BSS_COUNT(modulations); i++) {
        if (strcmp(modulations[i].name, name) == 0) {
            *bits_per_symbol = modulations[i].bits_per_symbol;
            return BSS_OK;
        }
    }
    return bss_fail(error, BSS_BAD_ARGUMENT,
                    "a modulation must be bpsk, qpsk, 8psk, 16qam or gmsk, not '%.40s'", name);
}

bss_status bss_error_counter_create(const bss_error_counter_config* config,
                                    bss_error_counter** counter, bss_error* error)
{
    *counter = NULL;
    BSS_TRY(bss_check_channels(config->outputs, config->type, error));
    BSS_TRY(
        bss_check_range(error, "sources", (double)(ptrdiff_t)config->sources, 1, BSS_MAX_SOURCES));
    BSS_TRY(bss_check_range(error, "max_lag", (double)(ptrdiff_t)config->max_lag, 0, BSS_MAX_LAG));
    bss_error_counter draft = {.config = *config};
    for (size_t s = 0; s < config->sources; s++) {
        BSS_TRY(read_modulation(config->modulations[s], &draft.bits_per_symbol[s], error));
    }
    bss_arena* arena = &draft.arena;
    const size_t length = BSS_ERROR_BLOCK + 2 * config->max_lag;
    for (size_t s = 0; s < config->sources; s++) {
        for (unsigned symbol = 0; symbol < UNKNOWN_SYMBOL; symbol++) {
            draft.points[s][symbol] = bss_constellation_point(draft.bits_per_symbol[s], symbol);
        }
        draft.symbols[s] = BSS_TAKE(arena, uint8_t, length);
        draft.sent[s] = BSS_TAKE(arena, float complex, length);
    }
    for (size_t o = 0; o < config->outputs; o++) {
        draft.received[o] = BSS_TAKE(arena, float complex, length);
        draft.counts[o].source = BSS_UNMATCHED;
    }
    bss_lag_search_create(&draft.search, config->sources, config->max_lag, arena);
    bss_error_counter* self = BSS_TAKE(arena, bss_error_counter, 1);
    if (!self || arena->failed) {
        bss_arena_free(arena);
        return bss_out_of_memory(error);
    }
    *self = draft;
    *counter = self;
    return BSS_OK;
}

void bss_error_counter_destroy(bss_error_counter* counter)
{
    if (counter) {
        bss_arena_free(&counter->arena);
    }
}

size_t bss_error_counter_bits_per_symbol(const bss_error_counter* counter, size_t source)
{
    return source < counter->config.sources ? counter->bits_per_symbol[source] : 0;
}

static void load_truth(bss_error_counter* self, size_t source, const uint8_t* bits, size_t count)
{
    const unsigned width = self->bits_per_symbol[source];
    for (size_t n = 0; n < count + 2 * self->config.max_lag; n++) {
        unsigned symbol = 0;
        unsigned any = 0;
        for (unsigned b = 0; b < width; b++, bits++) {
            symbol = 2 * symbol + *bits;
            any |= *bits;
        }
        symbol = any > 1 ? UNKNOWN_SYMBOL : symbol;
        self->symbols[source][n] = (uint8_t)symbol;
        self->sent[source][n] = self->points[source][symbol];
    }
}

static void load_received(bss_error_counter* self, size_t output, const float* in, size_t count)
{
    float complex* to = self->received[output] + self->config.max_lag;
    for (size_t n = 0; n < count; n++) {
        to[n] = self->config.type == BSS_REAL ? in[n] : CMPLXF(in[2 * n], in[2 * n + 1]);
    }
    self->search.kernels->copy_finite((float*)to, (const float*)to, 2 * count, BSS_LARGEST_SAMPLE);
    memset(to + count, 0, self->config.max_lag * sizeof *to);
}

static void weigh_gain(bss_error_counter* self, size_t output, size_t count)
{
    bss_error_count* result = &self->counts[output];
    const size_t margin = self->config.max_lag;
    const float* pair[2] = {(const float*)(self->received[output] + margin),
                            (const float*)(self->sent[result->source] + margin - result->lag)};
    double complex sums[2];
    self->search.kernels->correlate(BSS_COMPLEX, pair, 2, pair + 1, 1, count, sums);
    self->gains[output].cross += sums[0];
    self->gains[output].energy += creal(sums[1]);
    result->rotation = carg(self->gains[output].cross);
}

/* Finds a source, a lag and a gain for each output that is not locked. */
static void search(bss_error_counter* self, size_t count)
{
    const size_t sources = self->config.sources;
    const size_t max_lag = self->config.max_lag;
    double strengths[BSS_MAX_CHANNELS * BSS_MAX_SOURCES] = {0};
    int lags[BSS_MAX_CHANNELS][BSS_MAX_SOURCES] = {{0}};
    bss_lag_search_set_references(&self->search, BSS_COMPLEX, (const float* const*)self->sent,
                                  sources, count + 2 * max_lag);
    for (size_t o = 0; o < self->config.outputs; o++) {
        if (self->counts[o].locked) {
            strengths[o * sources + (size_t)self->counts[o].source] = kept_lock;
            continue;
        }
        bss_lag_search_set_signal(&self->search, BSS_COMPLEX, (const float*)self->received[o]);
        for (size_t s = 0; s < sources; s++) {
            const float* by_lag = bss_lag_strengths(&self->search, s);
            lags[o][s] = bss_strongest_lag(by_lag, max_lag);
            strengths[o * sources + s] = bss_clamp(by_lag[lags[o][s]], 0, kept_lock / 2);
        }
    }
    int chosen[BSS_MAX_CHANNELS];
    bss_assign(strengths, self->config.outputs, sources, chosen);
    for (size_t o = 0; o < self->config.outputs; o++) {
        bss_error_count* result = &self->counts[o];
        if (!result->locked) {
            result->source = chosen[o];
            self->gains[o] = (gain_evidence){0};
        }
        if (!result->locked && result->source != BSS_UNMATCHED) {
            result->lag = lags[o][result->source];
            weigh_gain(self, o, count);
        }
    }
}

static void judge(bss_error_counter* self, size_t output, size_t count)
{
    bss_error_count* result = &self->counts[output];
    const gain_evidence* gain = &self->gains[output];
    const unsigned width = self->bits_per_symbol[result->source];
    const float complex* received = self->received[output] + self->config.max_lag;
    const uint8_t* truth = self->symbols[result->source] + self->config.max_lag - result->lag;
    const float complex undo = gain->cross != 0 ? (float complex)(gain->energy / gain->cross) : 0;
    static const uint8_t ones[UNKNOWN_SYMBOL] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    uint64_t bits = 0;
    uint64_t errors = 0;
    for (size_t n = 0; n < count; n++) {
        if (truth[n] != UNKNOWN_SYMBOL) {
            bits += width;
            errors += ones[truth[n] ^ bss_constellation_decide(width, received[n] * undo)];
        }
    }
    result->bits += bits;
    result->errors += errors;
    if (bits > 0) {
        result->locked = errors * LOST_AT_ONE_IN < bits;
    }
}

static void count_block(bss_error_counter* self, size_t count)
{
    if (!self->started) {
        search(self, count);
        self->started = true;
    }
    bool lost = false;
    for (size_t o = 0; o < self->config.outputs; o++) {
        if (self->counts[o].source != BSS_UNMATCHED) {
            judge(self, o, count);
            weigh_gain(self, o, count);
            lost = lost || !self->counts[o].locked;
        }
    }
    if (lost) {
        search(self, count);
    }
}

const bss_error_count* bss_count_errors(bss_error_counter* counter, const float* const* symbols,
                                        const uint8_t* const* bits, size_t count)
{
    for (size_t at = 0; at < count; at += BSS_ERROR_BLOCK) {
        const size_t block = bss_min(BSS_ERROR_BLOCK, count - at);
        for (size_t s = 0; s < counter->config.sources; s++) {
            load_truth(counter, s, bits[s] + at * counter->bits_per_symbol[s], block);
        }
        for (size_t o = 0; o < counter->config.outputs; o++) {
            load_received(counter, o, symbols[o] + at * counter->config.type, block);
        }
        count_block(counter, block);
    }
    return counter->counts;
}
