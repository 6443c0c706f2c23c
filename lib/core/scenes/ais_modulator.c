/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scenes/ais_modulator.h"

#include "ais/frame.h"
#include "base/numbers.h"
#include "base/random.h"
#include "base/status.h"

#include <string.h>

#define FASTEST_WANDER 150 /* Hz */
enum { WANDER_TONES = 6, RAMP_DOWN_SYMBOLS = 4 };

bss_gmsk_modulator bss_ais_gmsk_take(bss_arena* arena, double rate)
{
    return bss_gmsk_modulator_take(arena, BSS_AIS_BANDWIDTH_TIME, rate / BSS_AIS_BIT_RATE);
}

static void draw_wander(bss_ais_modulator* modulator, const bss_ais_burst* burst)
{
    bss_random random = bss_random_seeded(burst->seed, 0);
    const double amplitude = burst->wander * M_PI / 180 * sqrt(2.0 / WANDER_TONES);
    for (int tone = 0; tone < WANDER_TONES; tone++) {
        const double frequency = FASTEST_WANDER * bss_random_uniform(&random);
        const double complex step = bss_phasor(BSS_TWO_PI * frequency / BSS_AIS_BIT_RATE);
        double complex value = amplitude * bss_phasor(BSS_TWO_PI * bss_random_uniform(&random));
        for (int k = 0; k <= modulator->count; k++) {
            modulator->wander[k] += (float)creal(value);
            value *= step;
        }
    }
}

void bss_ais_modulator_init(bss_ais_modulator* modulator, const bss_ais_burst* burst)
{
    memset(modulator, 0, sizeof *modulator);
    int8_t* symbols = modulator->symbols;
    modulator->count = bss_ais_frame(&burst->payload, burst->preamble, symbols);
    for (int k = 0; k < RAMP_DOWN_SYMBOLS; k++, modulator->count++) {
        symbols[modulator->count] = (int8_t)-symbols[modulator->count - 1];
    }
    draw_wander(modulator, burst);
    const double start = burst->start * burst->rate;
    const double length = modulator->count * burst->rate / BSS_AIS_BIT_RATE;
    modulator->first = (uint64_t)ceil(start);
    modulator->lead = ceil(start) - start;
    modulator->end = modulator->first + (uint64_t)(length - modulator->lead);
    modulator->cycles_per_sample = burst->offset / burst->rate;
    modulator->index = burst->index;
}

static double interpolate(const float* table, double at)
{
    const int whole = (int)at;
    return table[whole] + (at - whole) * (table[whole + 1] - table[whole]);
}

void bss_ais_modulate(const bss_ais_modulator* modulator, const bss_gmsk_modulator* gmsk,
                      uint64_t from, size_t count, float complex* samples)
{
    float turned[BSS_AIS_MODULATOR_PIECE];
    const double first_age = (double)(from - modulator->first);
    bss_gmsk_modulate(gmsk, modulator->symbols, (size_t)modulator->count,
                      gmsk->samples_per_symbol / 2 - modulator->lead - first_age, turned, count);
    for (size_t n = 0; n < count; n++) {
        const double age = first_age + (double)n;
        const double time = (modulator->lead + age) / gmsk->samples_per_symbol;
        const double cycles = age * modulator->cycles_per_sample + turned[n] * modulator->index / 2;
        const float phase =
            (float)(BSS_TWO_PI * (cycles - floor(cycles)) + interpolate(modulator->wander, time));
        const double envelope = bss_clamp(time / BSS_AIS_RAMP_SYMBOLS, 0, 1) *
                                bss_clamp((modulator->count - time) / RAMP_DOWN_SYMBOLS, 0, 1);
        samples[n] = (float)envelope * (cosf(phase) + I * sinf(phase));
    }
}

bss_ais_burst bss_ais_burst_defaults(double rate)
{
    return (bss_ais_burst){.rate = rate, .index = BSS_AIS_MODULATION_INDEX};
}

static bss_status check_burst(const bss_ais_burst* burst, bss_error* error)
{
    BSS_TRY(bss_check_range(error, "an AIS message's length in bytes", (double)burst->payload.size,
                            BSS_AIS_MIN_BYTES, BSS_AIS_MAX_BYTES));
    BSS_TRY(bss_check_range(error, "rate", burst->rate, 2 * BSS_AIS_BIT_RATE, 1e8));
    BSS_TRY(bss_check_range(error, "start", burst->start, 0, 1e9));
    BSS_TRY(bss_check_range(error, "offset", burst->offset, -burst->rate, burst->rate));
    BSS_TRY(bss_check_range(error, "index", burst->index, 0.25, 0.75));
    BSS_TRY(bss_check_range(error, "wander", burst->wander, 0, 90));
    return bss_check_range(error, "preamble", burst->preamble, 0, BSS_AIS_PREAMBLES - 1);
}

bss_status bss_ais_transmit(const bss_ais_burst* burst, float* samples, size_t capacity,
                            size_t* length, bss_error* error)
{
    BSS_TRY(check_burst(burst, error));
    bss_arena arena = {0};
    const bss_gmsk_modulator gmsk = bss_ais_gmsk_take(&arena, burst->rate);
    bss_ais_modulator modulator;
    bss_ais_modulator_init(&modulator, burst);
    *length = modulator.end;
    float complex* out = (float complex*)samples;
    for (size_t n = 0; n < capacity; n++) {
        out[n] = 0;
    }
    const size_t end = arena.failed ? 0 : bss_min(capacity, modulator.end);
    for (size_t n = modulator.first; n < end; n += BSS_AIS_MODULATOR_PIECE) {
        bss_ais_modulate(&modulator, &gmsk, n, bss_min(end - n, BSS_AIS_MODULATOR_PIECE), out + n);
    }
    const bss_status status = arena.failed ? bss_out_of_memory(error) : BSS_OK;
    bss_arena_free(&arena);
    return status;
}
