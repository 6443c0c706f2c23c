/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Carriers that move: linear chirps and frequency hoppers, plain or carrying data. */
#include "scenes/waveform.h"

#include "base/numbers.h"
#include "base/status.h"
#include "kernels/sweeps.h"

#include <volk/volk.h>

enum { DATA, SAMPLES_PER_SYMBOL, PULSE, OWN_OPTIONS };
enum { RATE = OWN_OPTIONS, PERIOD, ELAPSED };
enum { DWELL = OWN_OPTIONS, TONES, SPACING };

// clang-format off
#define DATA_OPTIONS(choices, samples_per_symbol) \
    {"data", BSS_OPTION_CHOICE, 0, 0, 0, choices, "the keying that it carries"}, \
    {"samples_per_symbol", BSS_OPTION_NUMBER, samples_per_symbol, 1, 8192, NULL, "of the data"}, \
    {"pulse", BSS_OPTION_CHOICE, 0, 0, 0, "rrc|rectangular", "the data's pulse shape"}
// clang-format on

static const bss_option chirp_options[] = {
    DATA_OPTIONS("none|bpsk|qpsk|8psk", 256),
    {"chirp_rate", BSS_OPTION_NUMBER, 2e-5, -0.5, 0.5, NULL,
     "cycles a sample, a sample; it starts from the carrier"},
    {"period", BSS_OPTION_INTEGER, 4096, 1, 1 << 30, NULL, "samples after which it starts again"},
    {"elapsed", BSS_OPTION_INTEGER, 0, 0, 1 << 30, NULL, "samples of its first sweep already past"},
    {0}};

static const bss_option hopper_options[] = {
    DATA_OPTIONS("bpsk|qpsk|8psk|none", 128),
    {"dwell", BSS_OPTION_INTEGER, 1024, 1, 1 << 30, NULL, "samples from hop to hop"},
    {"tones", BSS_OPTION_INTEGER, 32, 1, 65536, NULL, "frequencies, centred on the carrier"},
    {"spacing", BSS_OPTION_NUMBER, 0.9 / 31, 0, 1, NULL, "between them, in cycles a sample"},
    {0}};

typedef struct mover {
    const bss_sweep_kernels* kernels;
    bss_wave data; /* zeros if there is none */
    float complex* symbols;

    /* The carrier is made of legs, each of which goes on from the phase of the last. */
    void (*next_leg)(struct mover* self);
    bss_sweep sweep; /* counted from the next frame */
    size_t leg, left;

    bss_random random;
    size_t tones;
    double spacing;
} mover;

static void generate(void* state, float complex* out)
{
    mover* self = state;
    for (size_t done = 0; done < BSS_SCENE_PIECE;) {
        if (self->left == 0) {
            self->next_leg(self);
            self->left = self->leg;
        }
        const size_t count = bss_min(self->left, BSS_SCENE_PIECE - done);
        self->kernels->generate(out + done, self->sweep, 1, count);
        self->sweep = bss_sweep_from(self->sweep, (double)count);
        self->sweep.phase = fmod(self->sweep.phase, 1);
        self->sweep.frequency = fmod(self->sweep.frequency, 1);
        self->left -= count;
        done += count;
    }
    if (self->data.generate) {
        self->data.generate(self->data.state, self->symbols);
        volk_32fc_x2_multiply_32fc(out, out, self->symbols, BSS_SCENE_PIECE);
    }
}

static bss_status create_mover(mover start, const char* data, const bss_value* values,
                               bss_random* random, bss_arena* arena, bss_wave* wave,
                               bss_error* error)
{
    mover* self = BSS_TAKE(arena, mover, 1);
    if (!self) {
        return bss_out_of_memory(error);
    }
    *self = start;
    self->kernels = bss_sweep_kernels_select();
    if (data) {
        const bss_setting settings[] = {
            {"samples_per_symbol", values[SAMPLES_PER_SYMBOL].number, NULL},
            {"pulse", 0, values[PULSE].number ? "rectangular" : "rrc"}};
        BSS_TRY(bss_create_wave(data, settings, BSS_COUNT(settings), random, arena, &self->data,
                                error));
        self->symbols = BSS_TAKE(arena, float complex, BSS_SCENE_PIECE);
    }
    *wave = self->data;
    wave->state = self;
    wave->generate = generate;
    return BSS_OK;
}

static void retrace(mover* self)
{
    self->sweep.frequency = 0;
}

static bss_status create_chirp(const bss_value* values, bss_random* random, bss_arena* arena,
                               bss_wave* wave, bss_error* error)
{
    static const char* const keyings[] = {NULL, "bpsk", "qpsk", "8psk"};
    const double rate = values[RATE].number;
    const size_t period = (size_t)values[PERIOD].number;
    const size_t elapsed = (size_t)values[ELAPSED].number % period;
    const mover start = {.next_leg = retrace,
                         .sweep = {0, rate * (double)elapsed, rate},
                         .leg = period,
                         .left = period - elapsed};
    BSS_TRY(
        create_mover(start, keyings[(int)values[DATA].number], values, random, arena, wave, error));
    wave->band_centre = remainder(rate * (double)period / 2, 1);
    wave->bandwidth = fmin(wave->bandwidth + fabs(rate) * (double)period, 1);
    return BSS_OK;
}

static void hop(mover* self)
{
    const double tone = (double)bss_random_below(&self->random, self->tones);
    self->sweep.frequency = self->spacing * (tone - (double)(self->tones - 1) / 2);
}

static bss_status create_hopper(const bss_value* values, bss_random* random, bss_arena* arena,
                                bss_wave* wave, bss_error* error)
{
    static const char* const keyings[] = {"bpsk", "qpsk", "8psk", NULL};
    mover start = {.next_leg = hop,
                   .leg = (size_t)values[DWELL].number,
                   .random = bss_random_seeded(bss_random_bits(random), 0),
                   .tones = (size_t)values[TONES].number,
                   .spacing = values[SPACING].number};
    hop(&start);
    start.left = 1 + bss_random_below(random, start.leg);
    BSS_TRY(
        create_mover(start, keyings[(int)values[DATA].number], values, random, arena, wave, error));
    wave->bandwidth = fmin(wave->bandwidth + start.spacing * (double)(start.tones - 1), 1);
    return BSS_OK;
}

const bss_waveform bss_waveform_chirp = {
    {"chirp", "a linear frequency sweep, over and over", chirp_options}, create_chirp};
const bss_waveform bss_waveform_hopper = {
    {"hopper", "a random frequency hopper on a clock of its own", hopper_options}, create_hopper};
