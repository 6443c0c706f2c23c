/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A signal's pulse, with the filters and short echoes that it has passed, as a spectrum.
 *
 * It is learnt from the decisions, and drawn towards the nearest root raised cosine by as much as
 * noise explains their difference (James and Stein, 1961). */
#pragma once

#include "math/fft.h"
#include "psk/kernels.h"

enum {
    BSS_PSK_PULSE_SPAN = 16, /* symbols, and so bins in a symbol rate */
    BSS_PSK_PULSE_EDGE = 20, /* bins either side of the carrier */
    BSS_PSK_PULSE_BINS = 2 * BSS_PSK_PULSE_EDGE + 1,
    BSS_PSK_LONGEST_PERIOD = 28, /* working samples a symbol */
    BSS_PSK_MOST_TAPS = BSS_PSK_PULSE_SPAN * (BSS_PSK_LONGEST_PERIOD + 2),
};

#define BSS_PSK_USUAL_ROLL_OFF 0.35

/* Both spectra have unit energy. */
typedef struct {
    float complex spectrum[BSS_PSK_PULSE_BINS]; /* in use */
    float complex measured[BSS_PSK_PULSE_BINS];
    double symbols; /* that have been averaged */
    double roll_off;
} bss_psk_pulse;

/* The pulse as taps, at a power of 1 for symbols of unit power. */
typedef struct {
    bss_psk_polyphase polyphase;
    double period, cut;
    float complex spectrum[BSS_PSK_PULSE_BINS];
} bss_psk_filter;

typedef struct {
    const bss_psk_kernels* kernels;
    bss_fft *forward, *inverse;
    float complex *spectrum, *shape;
    bss_psk_polyphase folded;
    float* roots; /* the spectra of root raised cosines */
} bss_psk_pulse_workspace;

bss_psk_pulse_workspace bss_psk_pulse_workspace_take(bss_arena* arena);
bss_psk_filter bss_psk_filter_take(bss_arena* arena);

bss_psk_pulse bss_psk_root_pulse(double roll_off);

/* Tabulates at least `resolution` phases a symbol, up to 256, and cuts off tails that hold no more
 * than the share `cut` of its energy. False if the filter held that pulse already. */
bool bss_psk_filter_set(const bss_psk_pulse_workspace* workspace, bss_psk_filter* filter,
                        const bss_psk_pulse* pulse, double period, double resolution, double cut);

/* One step of least squares. `residual` is what these symbols leave, at 0 Hz, scaled so that the
 * matched filter gives symbols of unit power. Only the band from `low` to `high` cycles a sample is
 * learnt. */
void bss_psk_pulse_learn(bss_psk_pulse_workspace* workspace, bss_psk_pulse* pulse,
                         bss_psk_instants at, const float complex* symbols,
                         const float complex* residual, double snr, double low, double high);

/* The middle of the band that it fills, in symbol rates from the carrier. */
double bss_psk_pulse_centre(const bss_psk_pulse* pulse);

/* The power that the other symbols leave at a symbol's instant, behind the matched filter. */
double bss_psk_pulse_isi(const bss_psk_pulse* pulse);

/* Moves the spectrum down by so many bins. */
void bss_psk_pulse_shift(bss_psk_pulse* pulse, int bins);
