/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the receiver believes about one band:
 *
 *     x_a(n) = sum over signals of gain_a(n) exp(j frequency n) sum_k symbol_k pulse(n - t_k)
 *              + tones + noise
 *
 * Times are in working samples, which the band's tuner makes at 2.2 times its width. */
#pragma once

#include "base/numbers.h"
#include "math/matrix.h"
#include "psk/pulse.h"

#include <gnuradio/bss/core/psk_receiver.h>

enum { BSS_PSK_ANTENNAS = BSS_PSK_MAX_ANTENNAS, BSS_PSK_SIGNALS = BSS_PSK_MAX_SIGNALS };
enum { BSS_PSK_TONES = 6 };
#define BSS_PSK_ENDLESS ((int64_t)1 << 52) /* symbols */
#define BSS_PSK_SHORTEST_PERIOD 1.9

typedef struct {
    double frequency, anchor; /* radians a sample, and the time for which `gain` holds */
    double complex gain[BSS_PSK_ANTENNAS];
} bss_psk_tone;

/* A stretch of working samples; all others are taken as zero. */
typedef struct {
    size_t antennas;
    float complex* at[BSS_PSK_ANTENNAS]; /* at[a][0] stands at `from` */
    int64_t from, to;
    double pass;     /* cycles a sample either side of 0 that the tuner leaves flat */
    double floor;    /* the noise's density beside the band, as a power a sample at each antenna */
    bss_psk_tone dc; /* the offset that has been taken from them */
} bss_psk_samples;

/* Symbol `index` stands at `time`. */
typedef struct {
    int64_t index;
    double time, period;
    double time_variance, covariance, period_variance;
} bss_psk_clock;

typedef struct {
    bss_psk_alphabet alphabet;
    bss_psk_clock clock;
    bss_psk_pulse pulse;
    double frequency;                      /* radians a sample */
    double anchor;                         /* the time for which `gain` holds */
    double complex gain[BSS_PSK_ANTENNAS]; /* with the carrier's phase */
    double complex
        trend[BSS_PSK_ANTENNAS]; /* its change a sample beside the carrier's, if it fades */
    int64_t first, end;          /* its symbols */
    double snr;                  /* Es/N0 over all antennas, with the others cancelled */
    double usual_power;          /* of its gains in the metric, through fades; 0 if not known yet */
    double faint_symbols;        /* for which it has been too weak to be told from noise */

    size_t follows; /* in a search: 1 + the index of the signal that it was carried on from, or 0 */
    int64_t next;   /* the symbol to give out */
    struct bss_psk_output* output; /* NULL until its first symbol, and if it is only cancelled */
    bool duplicate;                /* of one that another band gives out, or a mere fragment */
} bss_psk_signal;

typedef struct {
    size_t count;
    bss_psk_tone items[BSS_PSK_TONES];
} bss_psk_tones;

typedef struct {
    size_t count;
    bss_psk_signal signals[BSS_PSK_SIGNALS];
    bss_psk_tones tones;
    bss_matrix noise;      /* its covariance within the signals' bands, as a power a sample */
    double noise_probes;   /* since it last changed */
    double residual;       /* the usual energy left in a segment; 0 if not known yet */
    double block_segments; /* how far the channel can be predicted */
    size_t blocks;
} bss_psk_model;

static inline double bss_psk_time_of(const bss_psk_clock* clock, int64_t symbol)
{
    return clock->time + (double)(symbol - clock->index) * clock->period;
}

/* The first symbol at or after a time. */
static inline int64_t bss_psk_symbol_at(const bss_psk_clock* clock, double time)
{
    return clock->index + (int64_t)ceil((time - clock->time) / clock->period);
}

/* The same, held within the signal's own symbols. */
static inline int64_t bss_psk_own_symbol_at(const bss_psk_signal* signal, double time)
{
    const int64_t symbol = bss_psk_symbol_at(&signal->clock, time);
    return symbol < signal->first ? signal->first : symbol > signal->end ? signal->end : symbol;
}

static inline double bss_psk_middle(const bss_psk_samples* window)
{
    return 0.5 * (double)(window->from + window->to);
}

/* How far apart two clocks are near a time, in symbols, from 0 to 1/2. */
static inline double bss_psk_stagger(double time, double other, double period)
{
    return fabs(remainder((time - other) / period, 1));
}

/* So many samples from the anchor, but for the carrier's turn. */
static inline double complex bss_psk_gain_after(const bss_psk_signal* signal, size_t antenna,
                                                double samples)
{
    const double reach = 320; /* over which fading is taken to go straight on */
    return signal->gain[antenna] + signal->trend[antenna] * bss_clamp(samples, -reach, reach);
}

/* From its anchor to a time. */
static inline double complex bss_psk_tone_turn(const bss_psk_tone* tone, double time)
{
    return bss_phasor(tone->frequency * (time - tone->anchor));
}

/* Summed over the antennas. */
static inline double bss_psk_total_power(const double complex* gains)
{
    double power = 0;
    for (size_t a = 0; a < BSS_PSK_ANTENNAS; a++) {
        power += bss_power(gains[a]);
    }
    return power;
}

static inline void bss_psk_remove(bss_psk_model* model, size_t index)
{
    model->count--;
    for (size_t s = index; s < model->count; s++) {
        model->signals[s] = model->signals[s + 1];
    }
}
