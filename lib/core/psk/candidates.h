/* SPDX-License-Identifier: GPL-3.0-or-later */
/* First guesses at the signals in a window, from the spectral lines of their powers.
 *
 * x^2 has a line at twice the carrier of BPSK, and x^4 at four times that of QPSK and 16QAM. Side
 * lines, a symbol rate away, give that signal's own timing even where two share a rate. The lines
 * of independent signals add, so the estimates are free of each other's bias. */
#pragma once

#include "psk/beams.h"
#include "psk/rates.h"

enum {
    BSS_PSK_MOST_CANDIDATES = 24,
    BSS_PSK_WINDOW_SIZES = 3, /* each four times the one before */
    BSS_PSK_FIRST_WINDOW = 3072,
    BSS_PSK_LAST_WINDOW = BSS_PSK_FIRST_WINDOW << 2 * (BSS_PSK_WINDOW_SIZES - 1),
};

/* The lines about one carrier in one beam, at the window's middle. */
typedef struct {
    double frequency;        /* of the carrier */
    double complex lines[3]; /* lower, main, upper */
    double variances[3];
    double complex envelope; /* the line of |x|^2 at the symbol rate */
    double power;            /* of the beam, less its noise */
} bss_psk_triplet;

typedef struct {
    unsigned bits; /* 2 stands for 16QAM too */
    double period;
    double time;                                /* of a symbol near the window's middle */
    double frequency;                           /* radians a sample */
    double complex amplitude;                   /* in the beam, at the window's middle */
    double complex signature[BSS_PSK_ANTENNAS]; /* the antennas' gains over that */
    size_t beam;
    double main, sides; /* the prominence of its lines */
    bss_psk_triplet triplet;
} bss_psk_candidate;

typedef struct {
    size_t count;
    bss_psk_candidate items[BSS_PSK_MOST_CANDIDATES]; /* the likeliest first */
    bool has_rate;
    bss_psk_rates rates; /* of the last beam */
    /* Of every beam: */
    bool is_keyed; /* it is on and off, and was not searched */
    bool is_constant;
    bool is_unlikely; /* it is constant, or has the many strong lines of something that repeats */
} bss_psk_candidates;

typedef struct {
    const bss_psk_kernels* kernels;
    const bss_product_kernels* products;
    const bss_psk_pulse_workspace* pulses;
    bss_psk_beams beams;
    bss_psk_rate_finder rates;
    bss_line_finder lines[BSS_PSK_WINDOW_SIZES];
    bss_psk_filter filter;
    float complex *shifted, *resampled;
} bss_psk_candidate_finder;

bss_psk_candidate_finder bss_psk_candidate_finder_take(bss_arena* arena, size_t antennas,
                                                       const bss_psk_pulse_workspace* pulses);

/* The smallest that has room for so many frames. */
bss_line_finder* bss_psk_lines_for(bss_psk_candidate_finder* self, size_t frames);

void bss_psk_find_candidates(bss_psk_candidate_finder* finder, const bss_psk_samples* window,
                             const bss_psk_priors* priors, bss_psk_candidates* found);

/* The main and the side line of the power 2^bits of unit-power BPSK or QPSK: the symbols' moment,
 * times the Fourier coefficients of that power of a root raised cosine with a roll-off of 0.35. */
static inline double bss_psk_line_strength(unsigned bits, bool side)
{
    return bits == 1 ? (side ? 0.111 : 1) : (side ? -0.29 : -0.83);
}

enum { BSS_PSK_MOST_PAIRS = 6 };

/* Pairs of signals on one carrier whose lines would add up to this candidate's, the best first.
 * Returns how many. */
size_t bss_psk_split(const bss_psk_candidate* merged, double middle,
                     bss_psk_candidate pairs[BSS_PSK_MOST_PAIRS][2]);
