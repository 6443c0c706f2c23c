/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The receiver's loops over samples and symbols. */
#pragma once

#include "kernels/dispatch.h"
#include "psk/alphabet.h"

/* Samples over which a gain is taken as constant. */
enum { BSS_PSK_SEGMENT = 64 };
/* Floats that every array of symbols or costs has to spare, so that loops run in whole vectors. */
enum { BSS_PSK_SPARE = 16 };

/* A pulse at each fraction of a sample: rows[phase][i] stands i - taps / 2 - phase / phases samples
 * from its centre. */
typedef struct {
    size_t taps;    /* a multiple of 8 */
    unsigned shift; /* there are 2^shift phases */
    float complex* rows;
} bss_psk_polyphase;

/* Symbols at time + k period, in samples. Half the taps either side of each must be readable. */
typedef struct {
    double time, period;
    size_t count;
} bss_psk_instants;

/* costs[label][k] is -log P(symbol k has that label), but for a constant. */
typedef float* const* bss_psk_costs;

typedef struct {
    /* The matched filter: out[k] = sum of in conj(pulse). */
    void (*match)(const bss_psk_polyphase* pulse, bss_psk_instants at, const float complex* in,
                  float complex* out);
    /* Its adjoint: adds each symbol's pulse to `sum`. */
    void (*shape)(const bss_psk_polyphase* pulse, bss_psk_instants at, const float complex* symbols,
                  float complex* sum);
    /* Adds to the pulse's rows the samples about each symbol, times its conjugate. */
    void (*fold)(const bss_psk_polyphase* pulse, bss_psk_instants at, const float complex* symbols,
                 const float complex* in);

    /* One segment times a gain. */
    void (*scale)(const float complex* in, float complex gain, float complex* out);

    /* These take whole segments, and a gain, weight or sum for each. */
    /* out = conj(carrier) times the sum over i of conj(weights[i]) in[i] */
    void (*combine)(float complex* const* in, float complex* const* weights, size_t inputs,
                    const float complex* carrier, size_t segments, float complex* out);
    /* wave = baseband carrier; slope = its central difference, likewise; and their energies. */
    void (*upconvert)(const float complex* baseband, const float complex* carrier, size_t segments,
                      float complex* wave, float complex* slope, float* wave_energies,
                      float* slope_energies);
    /* out = in less the sum over i of gains[i] waves[i]; adds its energy to `energies`. */
    void (*subtract)(const float complex* in, const float complex* const* waves,
                     const float complex* const* gains, size_t count, size_t segments,
                     float complex* out, float* energies);
    /* The sums of a conj(b). */
    void (*correlate)(const float complex* a, const float complex* b, size_t segments,
                      float complex* sums);

    /* The costs of soft symbols in Gaussian noise, each at its own Es/N0. */
    void (*distances)(const bss_psk_alphabet* alphabet, const float complex* soft,
                      const float* snrs, size_t count, bss_psk_costs costs);
    /* The likeliest points. */
    void (*decide)(const bss_psk_alphabet* alphabet, bss_psk_costs costs, size_t count,
                   float complex* points);
    /* The posterior means. Returns the sum of the posterior variances. */
    float (*expect)(const bss_psk_alphabet* alphabet, bss_psk_costs costs, size_t count,
                    float complex* means);
    /* Max-log soft bits and their signs. Returns the errors that they predict. */
    float (*soft_bits)(unsigned bits, bss_psk_costs costs, size_t count, float* llrs,
                       uint8_t* signs);
    /* least = min(least, a + b) */
    void (*least_sum)(const float* a, const float* b, size_t count, float* least);
} bss_psk_kernels;

BSS_DECLARE_KERNELS(bss_psk_kernels);
