/* SPDX-License-Identifier: GPL-3.0-or-later */
/* From a block's samples to the costs of its symbols. */
#include "psk/block.h"

#include <string.h>

enum { SEGMENT = BSS_PSK_SEGMENT, SIGNALS = BSS_PSK_SIGNALS };
enum { LEAST_PIECE = 40, PIECE_MARGIN = 2 }; /* bands of the search */

/* Phases a symbol. Rounding a time to one leaves errors at -43 dB, and at -53 dB: the search needs
 * that, as it divides by small differences between pulses. */
#define SLICER_RESOLUTION 80.0
#define SEARCH_RESOLUTION 256.0
#define UNFELT_TAILS 0.005 /* of the noise: what a slicer may leave of a pulse */
#define LAGS_A_SYMBOL 32.0
/* A slicer serves if it keeps this share of the Es/N0, or if it errs once in 10^8 anyway. */
#define SLICER_SHARE 0.96
#define SAFE_MARGIN 16.0
/* The share of each signal that the search takes as noise, for what the model leaves out. */
#define LEAST_LOADING 3e-4F

static void forget_correlations(bss_psk_block* self, size_t signal)
{
    for (size_t other = 0; other < SIGNALS; other++) {
        self->lanes[signal].correlated_at[other] = self->lanes[other].correlated_at[signal] = NAN;
    }
}

static void list_symbols(bss_psk_block* self, bss_psk_model* model, bool for_search)
{
    const double origin = (double)self->origin;
    for (size_t s = 0; s < model->count; s++) {
        bss_psk_signal* signal = &model->signals[s];
        bss_psk_lane* lane = &self->lanes[s];
        const double period = signal->clock.period;
        /* A symbol at the very start of the samples may be thought to lie just before it. */
        const double from = fmax((double)self->heard_from - period / 2, 0);
        lane->first = bss_psk_own_symbol_at(signal, origin + from);
        const int64_t end = bss_psk_own_symbol_at(signal, origin + (double)self->heard_to);
        const size_t count = end > lane->first ? (size_t)(end - lane->first) : 0;
        lane->at = (bss_psk_instants){
            count ? bss_psk_time_of(&signal->clock, lane->first) - origin : 0, period, count};
        signal->snr =
            period * creal(bss_psk_coupling(&self->precision, lane, lane, self->segments / 2));
        const double cut = for_search ? 0 : UNFELT_TAILS / (signal->snr + 1);
        if (bss_psk_filter_set(&self->pulses, &lane->filter, &signal->pulse, period,
                               for_search ? SEARCH_RESOLUTION : SLICER_RESOLUTION, cut)) {
            forget_correlations(self, s);
        }
    }
}

static bool share_a_band(const bss_psk_signal* a, const bss_psk_signal* b)
{
    const double reach =
        (1.1 + a->pulse.roll_off) / a->clock.period + (1.1 + b->pulse.roll_off) / b->clock.period;
    return fabs(a->frequency - b->frequency) < BSS_TWO_PI * reach / 2;
}

/* Whether the antennas alone can give this signal, and through the inverse of which covariance. */
static bool slicer_serves(const bss_psk_block* self, const bss_psk_model* model, size_t s,
                          bss_matrix* precision)
{
    const bss_psk_signal* signal = &model->signals[s];
    const bss_psk_lane* lane = &self->lanes[s];
    const size_t middle = self->segments / 2;
    bss_matrix_copy(precision, &model->noise);
    for (size_t other = 0; other < model->count; other++) {
        const bss_psk_lane* interferer = &self->lanes[other];
        if (other != s && interferer->at.count && share_a_band(signal, &model->signals[other])) {
            /* At both ends too, since a null must hold while the interferer fades. */
            const size_t places[] = {self->margin, middle, self->segments - 1 - self->margin};
            for (size_t i = 0; i < BSS_COUNT(places); i++) {
                bss_psk_add_signature(precision, interferer, places[i], interferer->at.period / 3);
            }
        }
    }
    if (!bss_matrix_invert(precision, precision)) {
        return false;
    }
    const double isi = bss_psk_pulse_isi(&signal->pulse);
    const double sinr = lane->at.period * creal(bss_psk_coupling(precision, lane, lane, middle));
    const double sliced = sinr / (1 + isi * sinr);
    return sliced >= SLICER_SHARE * signal->snr || sliced * signal->alphabet.margin >= SAFE_MARGIN;
}

static bool slice(bss_psk_block* self, const bss_psk_model* model)
{
    bss_matrix precisions[SIGNALS];
    for (size_t s = 0; s < model->count; s++) {
        if (self->lanes[s].at.count > 0 && !slicer_serves(self, model, s, &precisions[s])) {
            return false;
        }
    }
    for (size_t s = 0; s < model->count; s++) {
        const bss_psk_lane* lane = &self->lanes[s];
        if (lane->at.count > 0) {
            bss_psk_combine(self, lane, self->samples, &precisions[s], true);
            self->kernels->match(&lane->filter.polyphase, lane->at, self->baseband, self->soft);
            self->kernels->distances(&model->signals[s].alphabet, self->soft, self->snrs,
                                     lane->at.count, lane->costs);
        }
    }
    return true;
}

/* The sum over u of conj(later(u)) earlier(u + lag) exp(j beat u). */
static void correlate_pulses(bss_psk_block* self, size_t later, size_t earlier, double beat)
{
    const bss_psk_polyphase* matched = &self->lanes[later].filter.polyphase;
    const bss_psk_polyphase* sent = &self->lanes[earlier].filter.polyphase;
    bss_psk_correlation* correlation = &self->search.correlations[later][earlier];
    const float no_offset[2] = {0};
    const double step = self->correlation_step;
    const double centre = 0.5 * (double)sent->taps;
    const size_t lags =
        bss_min((size_t)(0.5 * (double)(matched->taps + sent->taps) / step), BSS_PSK_MOST_LAGS - 2);

    float complex* pulse = self->baseband + BSS_PSK_MOST_TAPS;
    memset(self->baseband, 0, sizeof *pulse * 4 * BSS_PSK_MOST_TAPS);
    self->products->rotate((const float*)sent->rows, no_offset, bss_phasor(-beat * centre), beat,
                           (float*)pulse, sent->taps);
    self->kernels->match(matched, (bss_psk_instants){centre, step, lags}, pulse,
                         correlation->values);
    self->products->rotate((float*)correlation->values, no_offset, 1, -beat * step,
                           (float*)correlation->values, lags);
    correlation->values[lags] = correlation->values[lags + 1] = 0;
    correlation->count = lags + 2;
    self->lanes[later].correlated_at[earlier] = beat;
}

/* Returns the band: the symbols of all signals in ten periods of the slowest, beyond which the
 * correlation of two pulses is under -55 dB. */
static size_t prepare_correlations(bss_psk_block* self, const bss_psk_model* model)
{
    const double beat_unfelt = 1e-3; /* radians a symbol */
    double longest = 0;
    double shortest = INFINITY;
    double density = 0;
    for (size_t s = 0; s < model->count; s++) {
        if (self->lanes[s].at.count > 0) {
            longest = fmax(longest, self->lanes[s].at.period);
            shortest = fmin(shortest, self->lanes[s].at.period);
            density += 1 / self->lanes[s].at.period;
        }
    }
    const double step = exp2(floor(log2(shortest / LAGS_A_SYMBOL)));
    const bool new_step = step != self->correlation_step;
    self->correlation_step = step;
    for (size_t s = 0; s < SIGNALS && new_step; s++) {
        forget_correlations(self, s);
    }
    for (size_t a = 0; a < model->count; a++) {
        for (size_t b = 0; b < model->count; b++) {
            const double beat = model->signals[b].frequency - model->signals[a].frequency;
            if (!(fabs(beat - self->lanes[a].correlated_at[b]) * longest < beat_unfelt)) {
                correlate_pulses(self, a, b, beat);
            }
        }
    }
    return bss_min(bss_round_up((size_t)(9.9 * longest * density), 8), BSS_PSK_WIDEST_BAND);
}

/* Puts every signal's symbols in time order; places[s][k] is where each went. */
static void interleave(bss_psk_block* self, size_t signals, uint16_t places[][BSS_PSK_MOST_SYMBOLS])
{
    bss_psk_search* search = &self->search;
    const double unit = 0x1p16 / self->correlation_step;
    uint32_t next[SIGNALS] = {0};
    double times[SIGNALS];
    search->count = 0;
    for (size_t s = 0; s < SIGNALS; s++) {
        const bool present = s < signals && self->lanes[s].at.count > 0;
        times[s] = present ? self->lanes[s].at.time : INFINITY;
        search->count += present ? self->lanes[s].at.count : 0;
    }
    for (size_t i = 0; i < search->count; i++) {
        uint32_t s = 0;
        for (uint32_t other = 1; other < signals; other++) {
            s = times[other] < times[s] ? other : s;
        }
        bss_psk_entry* entry = &search->entries[i];
        entry->time = (int64_t)(times[s] * unit);
        entry->signal = s;
        entry->index = next[s];
        places[s][next[s]++] = (uint16_t)i;
        times[s] =
            next[s] < self->lanes[s].at.count ? times[s] + self->lanes[s].at.period : INFINITY;
    }
}

static void fill_entries(bss_psk_block* self, const bss_psk_model* model, size_t s,
                         const uint16_t* places)
{
    const bss_psk_lane* lane = &self->lanes[s];
    bss_psk_entry* entries = self->search.entries;
    bss_psk_combine(self, lane, self->samples, &self->precision, false);
    self->kernels->match(&lane->filter.polyphase, lane->at, self->baseband, self->soft);
    for (size_t k = 0; k < lane->at.count; k++) {
        entries[places[k]].matched = self->soft[k];
    }
    for (size_t other = 0; other < model->count; other++) {
        const double beat = model->signals[other].frequency - model->signals[s].frequency;
        const double complex turn = bss_phasor(beat * lane->at.period);
        double complex phasor = bss_phasor(beat * lane->at.time);
        double complex coupling = 0;
        size_t segment = SIZE_MAX;
        for (size_t k = 0; k < lane->at.count; k++, phasor *= turn) {
            const size_t now =
                bss_psk_segment_at(self, lane->at.time + (double)k * lane->at.period);
            if (now != segment) {
                segment = now;
                coupling = bss_psk_coupling(&self->precision, lane, &self->lanes[other], segment);
            }
            entries[places[k]].coupling[other] = coupling * phasor;
        }
    }
}

/* A long list is searched in pieces, which overlap as blocks do. That suits the cache, and threads.
 */
typedef struct {
    const bss_psk_block* block;
    size_t count;
    double survivors[BSS_PSK_MOST_PIECES];
} pieces;

static void search_piece(void* state, size_t piece, size_t thread)
{
    pieces* cut = state;
    const bss_psk_search_kernels* kernels = cut->block->search_kernels;
    bss_psk_search search = cut->block->search;
    const size_t from = search.count * piece / cut->count;
    const size_t to = search.count * (piece + 1) / cut->count;
    search.kept_from = bss_min(from, PIECE_MARGIN * search.band);
    search.kept_to = search.kept_from + to - from;
    search.count = search.kept_to + bss_min(search.count - to, PIECE_MARGIN * search.band);
    search.entries += from - search.kept_from;
    search.scratch = cut->block->scratches[thread];
    /* Enough loading makes any finite matrix diagonally dominant. */
    for (int tries = 0; tries < 12; tries++) {
        if (kernels->factorise(&search, LEAST_LOADING * (float)(1 << 2 * tries))) {
            cut->survivors[piece] = kernels->run(&search);
            return;
        }
    }
}

static void search_jointly(bss_psk_block* self, bss_psk_model* model)
{
    bss_psk_search* search = &self->search;
    uint16_t places[SIGNALS][BSS_PSK_MOST_SYMBOLS];
    list_symbols(self, model, true);
    search->band = prepare_correlations(self, model);
    search->most_survivors = self->survivors;
    interleave(self, model->count, places);
    for (size_t s = 0; s < model->count; s++) {
        search->alphabets[s] = &model->signals[s].alphabet;
        search->costs[s] = self->lanes[s].costs;
        fill_entries(self, model, s, places[s]);
    }
    pieces cut = {self, .count = 1};
    while (cut.count < BSS_PSK_MOST_PIECES &&
           search->count >= 2 * cut.count * LEAST_PIECE * search->band) {
        cut.count *= 2;
    }
    bss_run_parts(self->workers, search_piece, &cut, cut.count);
    for (size_t i = 0; i < cut.count; i++) {
        self->mean_survivors += cut.survivors[i] / (double)cut.count;
    }
}

void bss_psk_detect(bss_psk_block* block, bss_psk_model* model)
{
    if (!bss_matrix_invert(&block->precision, &model->noise)) {
        bss_matrix_pseudo_invert(&block->precision, &model->noise);
    }
    bss_psk_metric_set(&block->metric, &model->noise, &block->precision);
    list_symbols(block, model, block->searched);
    block->mean_survivors = 0;
    block->searched = !slice(block, model);
    if (block->searched) {
        search_jointly(block, model);
    }
    const bss_psk_signal* only = &model->signals[0];
    block->plain = !block->searched && block->antennas == 1 && model->count == 1 &&
                   model->tones.count == 0 &&
                   bss_psk_pulse_isi(&only->pulse) * only->snr < 1 - SLICER_SHARE;
    memcpy(block->sliced_gains, block->lanes[0].gains[0], sizeof block->sliced_gains);
}
