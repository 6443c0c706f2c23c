/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Phase-shift keying and QAM, with root-raised-cosine or rectangular pulses. */
#include "scenes/symbol_train.h"

#include "dsp/pulses.h"

enum { SAMPLES_PER_SYMBOL, TIMING, PULSE, ROLLOFF };
enum { ROOT_RAISED_COSINE, RECTANGULAR };

static const bss_option options[] = {
    BSS_SYMBOL_OPTIONS,
    {"pulse", BSS_OPTION_CHOICE, 0, 0, 0, "rrc|rectangular", "the pulse shape"},
    {"rolloff", BSS_OPTION_NUMBER, 0.35, 0.05, 1, NULL, "excess bandwidth of the rrc pulse"},
    {0}};

/* The pulse's span in symbols, times its roll-off: this leaves ISI below -50 dB. */
static const double span_times_rolloff = 6;

typedef struct {
    bss_symbol_train train;
    const bss_scene_kernels* kernels;
} keyer;

static void generate_shaped(void* state, float complex* out)
{
    keyer* self = state;
    bss_symbol_train* train = &self->train;
    bss_train_advance(train);
    self->kernels->shape(BSS_COMPLEX, train->symbols, train->count, train->pulse_length,
                         (float*)out);
}

static void generate_held(void* state, float complex* out)
{
    bss_symbol_train* train = &((keyer*)state)->train;
    bss_train_advance(train);
    for (int32_t i = 0, at = 0; i < (int32_t)train->count; i++) {
        const bss_symbol* symbol = &train->symbols[i];
        const float complex point = CMPLXF(symbol->real, symbol->imaginary);
        const int32_t end = i + 1 < (int32_t)train->count ? symbol[1].start : BSS_SCENE_PIECE;
        for (; at < end; at++) {
            out[at] = point;
        }
    }
}

static bss_status create(unsigned bits_per_symbol, const bss_value* values, bss_random* random,
                         bss_arena* arena, bss_wave* wave)
{
    const bool shaped = values[PULSE].number == ROOT_RAISED_COSINE;
    const double rolloff = values[ROLLOFF].number;
    const bss_train_config config = {.bits_per_symbol = bits_per_symbol,
                                     .samples_per_symbol = values[SAMPLES_PER_SYMBOL].number,
                                     .timing = values[TIMING].number,
                                     .span = shaped ? span_times_rolloff / rolloff : 1,
                                     .pulse = shaped ? bss_root_raised_cosine : NULL,
                                     .parameter = rolloff,
                                     .unit_power = true};
    keyer* self = BSS_TAKE(arena, keyer, 1);
    if (self) {
        self->kernels = bss_scene_kernels_select();
        bss_train_create(&self->train, &config, random, arena, wave);
    }
    wave->state = self;
    wave->generate = shaped ? generate_shaped : generate_held;
    wave->bandwidth = (shaped ? 1 + rolloff : 2) / config.samples_per_symbol; /* null to null */
    return BSS_OK;
}

#define KEYING(name, bits_per_symbol, summary)                                                     \
    static bss_status create_##name(const bss_value* values, bss_random* random, bss_arena* arena, \
                                    bss_wave* wave, bss_error* error)                              \
    {                                                                                              \
        (void)error;                                                                               \
        return create(bits_per_symbol, values, random, arena, wave);                               \
    }                                                                                              \
    const bss_waveform bss_waveform_##name = {{#name, summary, options}, create_##name}

KEYING(bpsk, 1, "binary phase-shift keying");
KEYING(qpsk, 2, "quadrature phase-shift keying");
KEYING(8psk, 3, "phase-shift keying with 8 points");
KEYING(16qam, 4, "quadrature amplitude modulation with 16 points");
