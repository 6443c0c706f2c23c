/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/rings.h"

#include "math/quantile.h"

enum { TIMINGS = 8, RINGS = 9, TURNS = 8 };
enum { LINES = 3, PAIRS = 4 }; /* that are kept at each rate, and in all */
/* In RMS magnitudes. The sign changes about every 0.33, and is random within the first ring. */
#define FIRST_RING 0.3F
#define RING_WIDTH 0.17F
#define SURENESS 1.0 /* nats by which a line must beat the best that noise would make */
/* Over the noise of a working sample: two signals at 20 dB, which is too little for them. */
#define LEAST_POWER 65.0

typedef struct {
    bss_psk_candidate_finder* finder;
    bss_psk_instants at;
    float rms;
} symbols;

static size_t ring_of(const symbols* self, float complex symbol)
{
    const float ring = (sqrtf((float)bss_power(symbol)) / self->rms - FIRST_RING) / RING_WIDTH;
    return ring >= 0 ? bss_min((size_t)ring, RINGS - 1) : RINGS;
}

/* Writes the eighth harmonics of one ring's symbols, and zeros for the rest, at unit energy. */
static void take_ring(const symbols* self, size_t ring, float complex* harmonics)
{
    size_t count = 0;
    for (size_t k = 0; k < self->at.count; k++) {
        const float complex symbol = self->finder->resampled[k];
        harmonics[k] = 0;
        if (ring_of(self, symbol) == ring) {
            const float complex second = symbol * symbol / (float)bss_power(symbol);
            harmonics[k] = second * second * second * second;
            count++;
        }
    }
    const float scale = 1 / sqrtf((float)count + 1);
    for (size_t k = 0; k < self->at.count; k++) {
        harmonics[k] *= scale;
    }
}

/* Of the harmonic at the first symbol. The outermost ring has the true sign, if it is heard. */
static double complex phase_of(const symbols* self, double frequency, float complex* scratch)
{
    double complex squares = 0;
    double complex sum = 0;
    for (size_t ring = 0; ring < RINGS; ring++) {
        sum = 0;
        take_ring(self, ring, scratch);
        self->finder->products->rotate((float*)scratch, (const float[2]){0}, 1,
                                       -BSS_TWO_PI * frequency, (float*)scratch, self->at.count);
        for (size_t k = 0; k < self->at.count; k++) {
            sum += scratch[k];
        }
        squares += sum * sum;
    }
    const double complex phase = bss_phasor(carg(squares) / 2);
    return creal(sum * conj(phase)) < 0 ? -phase : phase;
}

static bool share_a_carrier(const bss_psk_candidate* a, const bss_psk_candidate* b, double length)
{
    return fabs(a->frequency - b->frequency) * TURNS * length < 4 * BSS_TWO_PI;
}

/* Keeps the most prominent, each carrier at its best timing. */
static void keep(bss_psk_candidate kept[LINES], const bss_psk_candidate* next, double length)
{
    size_t rival = 0;
    for (size_t i = 0; i < LINES; i++) {
        rival = kept[i].main < kept[rival].main ? i : rival;
    }
    for (size_t i = 0; i < LINES; i++) {
        rival = kept[i].main > 0 && share_a_carrier(&kept[i], next, length) ? i : rival;
    }
    if (next->main > kept[rival].main) {
        kept[rival] = *next;
    }
}

/* At each signal's instants the other's carrier shows too, so the two best lines may not be a pair.
 */
static size_t pair_off(const bss_psk_candidate* first, const bss_psk_candidate* second,
                       double length, bss_psk_candidate pairs[BSS_PSK_MOST_PAIRS][2])
{
    size_t count = 0;
    for (double below = INFINITY; count < PAIRS; count++) {
        double best = 0;
        for (size_t i = 0; i < (size_t)LINES * LINES; i++) {
            const bss_psk_candidate* a = &first[i / LINES];
            const bss_psk_candidate* b = &second[i % LINES];
            if (a->main * b->main > best && a->main * b->main < below &&
                !share_a_carrier(a, b, length)) {
                best = a->main * b->main;
                pairs[count][0] = *a;
                pairs[count][1] = *b;
            }
        }
        if (best == 0) {
            break;
        }
        below = best;
    }
    return count;
}

static void search_timing(symbols* self, const bss_psk_samples* window, double centre,
                          bss_psk_candidate kept[LINES])
{
    bss_psk_candidate_finder* finder = self->finder;
    const bss_psk_instants at = self->at;
    bss_line_finder* lines = bss_psk_lines_for(finder, at.count);
    finder->kernels->match(&finder->filter.polyphase, at, finder->shifted, finder->resampled);
    self->rms = sqrtf(crealf(bss_inner_product(finder->resampled, finder->resampled, at.count)) /
                      (float)at.count);
    for (size_t ring = 0; ring < RINGS; ring++) {
        take_ring(self, ring, lines->values);
        (ring ? bss_line_add_spectrum
              : bss_line_spectrum)(lines, BSS_COMPLEX, (const float*)lines->values, at.count, 1);
    }
    const double chances = log((double)(TIMINGS * at.count)) + SURENESS;
    const double least =
        bss_gamma_quantile(RINGS, sqrt(2 * chances - log(2 * BSS_TWO_PI * chances)));
    const double length = (double)(window->to - window->from);
    for (size_t i = 0; i < LINES; i++) {
        const bss_line line = bss_strongest_line(lines, -0.5, 0.5);
        if (!(line.prominence > least)) {
            return;
        }
        const double to_middle = (length / 2 - at.time) / at.period;
        const double phase = carg(phase_of(self, line.frequency, lines->values)) +
                             BSS_TWO_PI * line.frequency * to_middle;
        bss_psk_candidate found = {BSS_PSK_8PSK,
                                   at.period,
                                   (double)window->from + at.time + round(to_middle) * at.period,
                                   centre + BSS_TWO_PI * line.frequency / (TURNS * at.period),
                                   self->rms / at.period * M_SQRT1_2 * bss_phasor(phase / TURNS),
                                   .main = line.prominence};
        for (size_t a = 0; a < window->antennas; a++) {
            found.signature[a] = BSS_AT(&finder->beams.signatures, a, 0);
        }
        keep(kept, &found, length);
        bss_line_exclude(lines, line.frequency, 4 / (double)at.count);
    }
}

size_t bss_psk_find_8psk_pairs(bss_psk_candidate_finder* finder, const bss_psk_samples* window,
                               const bss_psk_rates* rates,
                               bss_psk_candidate pairs[BSS_PSK_MOST_PAIRS][2])
{
    const size_t length = (size_t)(window->to - window->from);
    const bss_psk_pulse usual = bss_psk_root_pulse(BSS_PSK_USUAL_ROLL_OFF);
    const bool may_hold_two =
        finder->beams.beams.count == 1 && LEAST_POWER * finder->beams.floors[0] < 1;
    bss_psk_candidate kept[2][LINES] = {0};
    for (size_t i = 0; i < bss_min(rates->count, 2) && may_hold_two; i++) {
        const double period = 1 / rates->rates[i];
        const double centre = BSS_TWO_PI * rates->centres[i];
        const double margin = 6 + (0.5 * BSS_PSK_PULSE_SPAN + 1) * period;
        finder->products->rotate(finder->beams.beams.at[0], (const float[2]){0},
                                 bss_phasor(centre * 0.5 * (double)length), -centre,
                                 (float*)finder->shifted, length);
        bss_psk_filter_set(finder->pulses, &finder->filter, &usual, period, 64, 1e-4);
        for (size_t timing = 0; timing < TIMINGS; timing++) {
            const bss_psk_instants at = {margin + period * (double)timing / TIMINGS, period,
                                         (size_t)(((double)length - 2 * margin) / period)};
            search_timing(&(symbols){finder, .at = at}, window, centre, kept[i]);
        }
    }
    return pair_off(kept[0], kept[rates->count > 1], (double)length, pairs);
}
