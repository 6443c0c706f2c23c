/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/block.h"

#include "math/signals.h"

#include <string.h>

enum {
    SEGMENT = BSS_PSK_SEGMENT,
    GUARD = BSS_PSK_MOST_TAPS / 2 + 16, /* samples that a pulse can reach beyond a block */
    MARGIN_SYMBOLS = 20,                /* half a pulse, and what the search needs to settle */
};
/* The clock's random walks, as variances a symbol: 0.003 symbols and 3 ppm in 1000 symbols. */
#define TIME_DIFFUSION 1e-8
#define PERIOD_DIFFUSION 1e-14

static float complex* take_samples(bss_arena* arena)
{
    float complex* samples =
        bss_arena_take_raw(arena, BSS_PSK_MOST_SAMPLES + 2 * GUARD, sizeof(float complex));
    return samples ? memset(samples, 0, GUARD * sizeof *samples), samples + GUARD : NULL;
}

bss_psk_block* bss_psk_block_take(bss_arena* arena, size_t antennas, size_t most_survivors,
                                  size_t threads)
{
    const size_t symbols = BSS_PSK_MOST_SYMBOLS + BSS_PSK_SPARE;
    bss_psk_block* self = BSS_TAKE(arena, bss_psk_block, 1);
    if (!self) {
        return NULL;
    }
    self->kernels = bss_psk_kernels_select();
    self->search_kernels = bss_psk_search_kernels_select();
    self->products = bss_product_kernels_select();
    self->sweeps = bss_sweep_kernels_select();
    self->arrays = bss_array_kernels_select();
    self->pulses = bss_psk_pulse_workspace_take(arena);
    self->search.entries =
        bss_arena_take_raw(arena, BSS_PSK_SIGNALS * symbols, sizeof(bss_psk_entry));
    self->workers = bss_workers_take(arena, bss_min(threads, BSS_PSK_MOST_PIECES));
    for (size_t i = 0; i < bss_workers_threads(self->workers); i++) {
        self->scratches[i] =
            bss_psk_search_scratch_take(arena, BSS_PSK_SIGNALS * symbols, most_survivors);
    }
    self->survivors = most_survivors;
    self->antennas = antennas;
    for (size_t a = 0; a < antennas; a++) {
        self->samples[a] = take_samples(arena);
        self->residual[a] = take_samples(arena);
    }
    for (size_t s = 0; s < BSS_PSK_SIGNALS; s++) {
        bss_psk_lane* lane = &self->lanes[s];
        lane->filter = bss_psk_filter_take(arena);
        lane->carrier = take_samples(arena);
        lane->wave = take_samples(arena);
        lane->slope = take_samples(arena);
        lane->symbols = bss_arena_take_raw(arena, symbols, sizeof(float complex));
        for (size_t p = 0; p < BSS_PSK_MOST_POINTS; p++) {
            lane->costs[p] = bss_arena_take_raw(arena, symbols, sizeof(float));
        }
        for (size_t other = 0; other < BSS_PSK_SIGNALS; other++) {
            self->search.correlations[s][other].values =
                bss_arena_take_raw(arena, BSS_PSK_MOST_LAGS, sizeof(float complex));
        }
    }
    for (size_t t = 0; t < BSS_PSK_TONES; t++) {
        self->tones[t].carrier = take_samples(arena);
    }
    self->baseband = take_samples(arena);
    self->soft = bss_arena_take_raw(arena, symbols, sizeof(float complex));
    self->snrs = bss_arena_take_raw(arena, symbols, sizeof(float));
    return self;
}

void bss_psk_block_forget(bss_psk_block* block)
{
    for (size_t s = 0; s < BSS_PSK_SIGNALS; s++) {
        block->lanes[s].filter.period = 0;
    }
    block->searched = false;
}

static void silence_unheard(const bss_psk_block* self, float complex* samples)
{
    memset(samples, 0, self->heard_from * sizeof *samples);
    memset(samples + self->heard_to, 0,
           (self->segments * SEGMENT - self->heard_to) * sizeof *samples);
}

/* The prediction step of a Kalman filter on time and period. */
static void advance_clock(bss_psk_clock* clock, int64_t symbol)
{
    const double steps = (double)(symbol - clock->index);
    const double diffusion = fabs(steps) * clock->period * clock->period;
    clock->time = bss_psk_time_of(clock, symbol);
    clock->index = symbol;
    clock->time_variance += steps * (2 * clock->covariance + steps * clock->period_variance) +
                            TIME_DIFFUSION * diffusion;
    clock->covariance += steps * clock->period_variance;
    clock->period_variance += PERIOD_DIFFUSION * diffusion;
}

static void make_carrier(const bss_psk_block* self, double frequency, float complex* carrier)
{
    const double complex step = bss_phasor(frequency * SEGMENT);
    double complex phasor = step;
    self->sweeps->generate(carrier, (bss_sweep){.frequency = frequency / BSS_TWO_PI}, 1, SEGMENT);
    for (size_t j = 1; j < self->segments; j++, phasor *= step) {
        self->kernels->scale(carrier, phasor, carrier + j * SEGMENT);
    }
}

static void predict(bss_psk_block* self, bss_psk_lane* lane, bss_psk_signal* signal)
{
    const double origin = (double)self->origin;
    const double length = (double)(self->segments * SEGMENT);
    const int64_t first = bss_psk_own_symbol_at(signal, origin);
    const int64_t end = bss_psk_own_symbol_at(signal, origin + length);
    if (end > first) {
        advance_clock(&signal->clock, (first + end) / 2);
    }
    lane->prior = signal->clock;

    const double complex turn = bss_phasor(signal->frequency * (origin - signal->anchor));
    for (size_t j = 0; j < self->segments; j++) {
        const double ahead = origin + ((double)j + 0.5) * SEGMENT - signal->anchor;
        for (size_t a = 0; a < self->antennas; a++) {
            lane->gains[a][j] = bss_psk_gain_after(signal, a, ahead) * turn;
        }
    }
    make_carrier(self, signal->frequency, lane->carrier);
}

void bss_psk_subtract_wave(const bss_psk_block* block, const float complex* wave,
                           const bss_psk_gains gains, float complex* const* from)
{
    float unused[BSS_PSK_MOST_SEGMENTS] = {0};
    for (size_t a = 0; a < block->antennas; a++) {
        const float complex* row = gains[a];
        block->kernels->subtract(from[a], &wave, &row, 1, block->segments, from[a], unused);
    }
}

static void subtract_tone(bss_psk_block* self, bss_psk_tone_lane* lane, const bss_psk_tone* tone)
{
    const double complex turn = bss_psk_tone_turn(tone, (double)self->origin);
    for (size_t a = 0; a < self->antennas; a++) {
        for (size_t j = 0; j < self->segments; j++) {
            lane->gains[a][j] = tone->gain[a] * turn;
        }
    }
    make_carrier(self, tone->frequency, lane->carrier);
    silence_unheard(self, lane->carrier);
    bss_psk_subtract_wave(self, lane->carrier, lane->gains, self->samples);
}

void bss_psk_block_open(bss_psk_block* block, const bss_psk_samples* samples, bss_psk_model* model,
                        int64_t from, size_t segments)
{
    double period = 1;
    for (size_t s = 0; s < model->count; s++) {
        period = fmax(period, model->signals[s].clock.period);
    }
    block->margin = (size_t)ceil(MARGIN_SYMBOLS * period / SEGMENT);
    block->segments = segments + 2 * block->margin;
    block->origin = from - (int64_t)(block->margin * SEGMENT);
    block->pass = samples->pass;
    bss_psk_metric_set_white(&block->metric, block->antennas, 0);

    const double length = (double)(block->segments * SEGMENT);
    block->heard_from = (size_t)bss_clamp((double)(samples->from - block->origin), 0, length);
    block->heard_to = (size_t)bss_clamp((double)(samples->to - block->origin), 0, length);
    for (size_t a = 0; a < block->antennas; a++) {
        silence_unheard(block, block->samples[a]);
        if (block->heard_to > block->heard_from) {
            memcpy(block->samples[a] + block->heard_from,
                   samples->at[a] + (block->origin + (int64_t)block->heard_from - samples->from),
                   (block->heard_to - block->heard_from) * sizeof(float complex));
        }
    }
    for (size_t t = 0; t < model->tones.count; t++) {
        subtract_tone(block, &block->tones[t], &model->tones.items[t]);
    }
    for (size_t s = 0; s < model->count; s++) {
        predict(block, &block->lanes[s], &model->signals[s]);
    }
}

bss_psk_instants bss_psk_symbols_between(const bss_psk_lane* lane, double from, double to,
                                         size_t* first)
{
    const bss_psk_instants at = lane->at;
    const double begin = bss_clamp(ceil((from - at.time) / at.period), 0, (double)at.count);
    const double end = bss_clamp(ceil((to - at.time) / at.period), begin, (double)at.count);
    *first = (size_t)begin;
    return (bss_psk_instants){at.time + begin * at.period, at.period, (size_t)(end - begin)};
}

void bss_psk_core_covariance(const bss_psk_block* block, bss_matrix* covariance)
{
    const bss_signals all = bss_signals_view(BSS_COMPLEX, (const float* const*)block->samples,
                                             block->antennas, bss_psk_core_end(block) * SEGMENT);
    const bss_signals core = bss_signals_part(&all, block->margin * SEGMENT, all.frames);
    bss_signals_correlate(bss_sample_kernels_select(), &core, &core, covariance);
}

double complex bss_psk_gain_turn(const bss_psk_block* block, const bss_psk_gains gains,
                                 size_t first, size_t last)
{
    double complex turn = 0;
    for (size_t j = first; j < last; j++) {
        turn += bss_psk_gain_product(block, gains, j, gains, j + 1);
    }
    return turn;
}

double complex bss_psk_coupling(const bss_matrix* matrix, const bss_psk_lane* a,
                                const bss_psk_lane* b, size_t segment)
{
    double complex sum = 0;
    for (size_t r = 0; r < matrix->rows; r++) {
        for (size_t c = 0; c < matrix->rows; c++) {
            sum += conj(a->gains[r][segment]) * BSS_AT(matrix, r, c) * b->gains[c][segment];
        }
    }
    return sum;
}

void bss_psk_add_signature(bss_matrix* matrix, const bss_psk_lane* lane, size_t segment,
                           double weight)
{
    for (size_t r = 0; r < matrix->rows; r++) {
        for (size_t c = 0; c < matrix->rows; c++) {
            BSS_AT(matrix, r, c) +=
                weight * lane->gains[r][segment] * conj(lane->gains[c][segment]);
        }
    }
}

void bss_psk_combine(bss_psk_block* block, const bss_psk_lane* lane, float complex* const* in,
                     const bss_matrix* precision, bool unit_gain)
{
    bss_psk_gains weights;
    float complex* rows[BSS_PSK_ANTENNAS];

    size_t symbol = 0;
    for (size_t j = 0; j < block->segments; j++) {
        double complex weight[BSS_PSK_ANTENNAS] = {0};
        double response = 1e-12;
        for (size_t r = 0; r < block->antennas; r++) {
            for (size_t c = 0; c < block->antennas; c++) {
                weight[r] += BSS_AT(precision, r, c) * lane->gains[c][j];
            }
            response += creal(conj(weight[r]) * lane->gains[r][j]);
        }
        const float snr = (float)(response * lane->at.period);
        const double scale = unit_gain ? 1 / snr : 1;
        for (size_t a = 0; a < block->antennas; a++) {
            weights[a][j] = weight[a] * scale;
            rows[a] = weights[a];
        }
        const size_t end = bss_psk_segment_end(block, lane, j);
        for (; symbol < end; symbol += BSS_PSK_SPARE) {
            for (size_t k = 0; k < BSS_PSK_SPARE; k++) {
                block->snrs[symbol + k] = snr;
            }
        }
        symbol = end;
    }
    block->kernels->combine(in, rows, block->antennas, lane->carrier, block->segments,
                            block->baseband);
    memset(block->baseband - GUARD, 0, GUARD * sizeof(float complex));
    memset(block->baseband + block->segments * SEGMENT, 0, GUARD * sizeof(float complex));
}

static void weigh_residual(bss_psk_block* self)
{
    const bss_psk_metric* metric = &self->metric;
    double sums[2][BSS_PSK_MOST_SEGMENTS] = {0};
    float complex products[BSS_PSK_MOST_SEGMENTS];
    for (size_t r = 0; r < self->antennas; r++) {
        for (size_t c = 0; c <= r; c++) {
            const double twice = c < r ? 2 : 1;
            self->kernels->correlate(self->residual[c], self->residual[r], self->segments,
                                     products);
            for (size_t j = 0; j < self->segments; j++) {
                sums[0][j] += twice * creal(BSS_AT(&metric->weights, r, c) * products[j]);
                sums[1][j] += twice * creal(BSS_AT(&metric->quiet_weights, r, c) * products[j]);
            }
        }
    }
    for (size_t j = 0; j < self->segments; j++) {
        self->energies[j] = fmaxf((float)sums[0][j], 0);
        self->quiet_energies[j] = fmaxf((float)sums[1][j], 0);
    }
}

void bss_psk_cancel(bss_psk_block* block, const bss_psk_model* model)
{
    memset(block->energies, 0, sizeof block->energies);
    for (size_t a = 0; a < block->antennas; a++) {
        const float complex* waves[BSS_PSK_SIGNALS];
        const float complex* gains[BSS_PSK_SIGNALS];
        for (size_t s = 0; s < model->count; s++) {
            waves[s] = block->lanes[s].wave;
            gains[s] = block->lanes[s].gains[a];
        }
        block->kernels->subtract(block->samples[a], waves, gains, model->count, block->segments,
                                 block->residual[a], block->energies);
    }
    if (block->metric.is_white) {
        memcpy(block->quiet_energies, block->energies, sizeof block->energies);
    } else {
        weigh_residual(block);
    }
}

void bss_psk_modulate(bss_psk_block* block, bss_psk_lane* lane)
{
    memset(block->baseband - GUARD, 0,
           (block->segments * SEGMENT + 2 * (size_t)GUARD) * sizeof(float complex));
    block->kernels->shape(&lane->filter.polyphase, lane->at, lane->symbols, block->baseband);
    silence_unheard(block, block->baseband);
    block->kernels->upconvert(block->baseband, lane->carrier, block->segments, lane->wave,
                              lane->slope, lane->wave_energies, lane->slope_energies);
}

void bss_psk_remodulate(bss_psk_block* block, const bss_psk_model* model,
                        bss_psk_decisions decisions)
{
    const bss_psk_kernels* kernels = block->kernels;
    for (size_t s = 0; s < model->count; s++) {
        bss_psk_lane* lane = &block->lanes[s];
        const bss_psk_alphabet* alphabet = &model->signals[s].alphabet;
        const size_t count = lane->at.count;
        lane->variance = 0;
        if (decisions == BSS_PSK_HARD || (decisions == BSS_PSK_UNBIASED && block->searched)) {
            kernels->decide(alphabet, lane->costs, count, lane->symbols);
        } else if (count > 0) {
            lane->variance =
                kernels->expect(alphabet, lane->costs, count, lane->symbols) / (float)count;
        }
        bss_psk_modulate(block, lane);
    }
    bss_psk_cancel(block, model);
}
