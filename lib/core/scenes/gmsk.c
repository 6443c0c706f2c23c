/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Gaussian minimum-shift keying: a 1 turns the phase a quarter of a cycle up, and a 0 down. */
#include "scenes/symbol_train.h"

#include "base/numbers.h"
#include "dsp/gmsk.h"
#include "dsp/pulses.h"

enum { SAMPLES_PER_SYMBOL, TIMING, BT };

static const bss_option options[] = {
    BSS_SYMBOL_OPTIONS,
    {"bt", BSS_OPTION_NUMBER, 0.3, 0.1, 2, NULL, "the Gaussian filter's bandwidth, in bit rates"},
    {0}};

static const float turns_per_bit = 0.25F;
static const double main_lobe = 1.5; /* of MSK, in bit rates */

typedef struct {
    bss_symbol_train train;
    const bss_scene_kernels* kernels;
    bss_gmsk_modulator gmsk;
    int8_t* symbols; /* the train's, */
    double centre;   /* and the frame of the piece at which the first stands */
    int settled;     /* the sum of those before it, modulo 4 */
    float turns[BSS_SCENE_PIECE];
} modulator;

static void generate(void* state, float complex* out)
{
    modulator* self = state;
    bss_symbol_train* train = &self->train;
    const size_t before = train->count;
    bss_train_advance(train);
    const double centre = bss_train_first_centre(train);
    const double dropped =
        round((centre + BSS_SCENE_PIECE - self->centre) / self->gmsk.samples_per_symbol);
    for (size_t i = 0; i < (size_t)bss_clamp(dropped, 0, (double)before); i++) {
        self->settled += self->symbols[i];
    }
    self->settled %= 4;
    self->centre = centre;
    int8_t* const symbols = self->symbols;
    const bss_symbol* const drawn = train->symbols;
    for (size_t i = 0, count = train->count; i < count; i++) {
        symbols[i] = (int8_t)drawn[i].real;
    }
    /* The phase counts from frame 0. */
    for (size_t i = 0; before == 0 && i < train->count && drawn[i].start + train->lead < 0; i++) {
        self->settled -= symbols[i];
    }
    bss_gmsk_modulate(&self->gmsk, self->symbols, train->count, centre, self->turns,
                      BSS_SCENE_PIECE);
    for (size_t n = 0; n < BSS_SCENE_PIECE; n++) {
        self->turns[n] = turns_per_bit * (self->turns[n] + (float)self->settled);
    }
    self->kernels->phasors(self->turns, out);
}

static bss_status create(const bss_value* values, bss_random* random, bss_arena* arena,
                         bss_wave* wave, bss_error* error)
{
    (void)error;
    const bss_train_config config = {.bits_per_symbol = 1,
                                     .samples_per_symbol = values[SAMPLES_PER_SYMBOL].number,
                                     .timing = values[TIMING].number,
                                     .span = 2 * bss_gmsk_reach(values[BT].number)};
    modulator* self = BSS_TAKE(arena, modulator, 1);
    if (self) {
        self->kernels = bss_scene_kernels_select();
        bss_train_create(&self->train, &config, random, arena, wave);
        self->gmsk = bss_gmsk_modulator_take(arena, values[BT].number, config.samples_per_symbol);
        self->symbols = BSS_TAKE(arena, int8_t, self->train.capacity);
    }
    wave->state = self;
    wave->generate = generate;
    wave->bandwidth = main_lobe / config.samples_per_symbol;
    return BSS_OK;
}

const bss_waveform bss_waveform_gmsk = {{"gmsk", "Gaussian minimum-shift keying", options}, create};
