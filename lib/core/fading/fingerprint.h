/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Knows each port's source by its spectrum, carrier and envelope, and so notices when two have
 * changed places while their signatures were alike. */
#pragma once

#include "math/signals.h"

/* Complex autocorrelations, of an output and of its fourth power; and then its ripple. */
enum { BSS_FINGERPRINT_LAGS = 5, BSS_FEATURES = 4 * BSS_FINGERPRINT_LAGS + 1 };

typedef struct {
    double mean[BSS_FEATURES], variance[BSS_FEATURES];
    double hops; /* behind those */
} bss_fingerprint;

/* Starts as {0}. */
typedef struct {
    size_t lags[BSS_FINGERPRINT_LAGS]; /* frames */
    bss_fingerprint prints[BSS_MAX_SOURCES];
    /* For ports a < b: the hops for which they may yet prove exchanged, and the log odds of it. */
    int watch[BSS_MAX_SOURCES][BSS_MAX_SOURCES];
    double odds[BSS_MAX_SOURCES][BSS_MAX_SOURCES];
} bss_fingerprints;

/* One port's output over a hop. */
typedef struct {
    const float* samples; /* NULL if the port is free */
    double least_sinr;
    double ripple; /* variance of its squared envelope, over a Gaussian's */
} bss_port_hop;

/* Says that any two ports may have been exchanged. */
void bss_fingerprints_doubt(bss_fingerprints* self, size_t ports, double correlation_time);

/* True, with the two ports in `pair`, if their sources must now be exchanged back. `room` holds one
 * output. */
bool bss_fingerprints_check(bss_fingerprints* self, const bss_sample_kernels* kernels,
                            bss_sample_type type, const bss_port_hop* ports, size_t count,
                            size_t frames, float* room, size_t pair[2]);
