/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "fading/fingerprint.h"

#include "base/numbers.h"

#include <string.h>

enum { WATCH_HOPS = 24, LEAST_HOPS = 6, MEMORY_HOPS = 200 };
enum { LINE_STRETCH = 5 }; /* of the lags, which puts them all beyond a symbol */

/* Two outputs that are both this poor may be coming out of a crossing the wrong way round. */
static const double crossing_sinr = 25;
static const double usable_sinr = 5; /* below this an output's features are the noise's */
/* Log odds. Speech changes slowly, so no single hop is trusted with more than a third. */
static const double sure_odds = 18, most_odds_a_hop = 6;
static const double lag_redundancy = 3; /* the lags all see one spectrum, and vary together */
/* Syllables span many hops, so a mean is only as sure as one of this many times fewer. */
static const double slow_hops = 30;
static const double least_variance = 1e-4; /* of a feature, whose range is about 1 */

void bss_fingerprints_doubt(bss_fingerprints* self, size_t ports, double correlation_time)
{
    const bool is_new = self->lags[0] == 0;
    for (size_t k = 0; k < BSS_FINGERPRINT_LAGS && is_new; k++) {
        self->lags[k] = bss_max((size_t)lround(correlation_time / 3), 1) * (k < 4 ? k + 1 : 8);
    }
    for (size_t b = 0; b < ports; b++) {
        for (size_t a = 0; a < b; a++) {
            const bool are_known = fmin(self->prints[a].hops, self->prints[b].hops) >= LEAST_HOPS;
            self->watch[a][b] = are_known ? WATCH_HOPS : 0;
            self->odds[a][b] = 0;
        }
    }
}

static void autocorrelate(const bss_fingerprints* self, const bss_sample_kernels* kernels,
                          bss_sample_type type, const float* y, size_t frames, size_t stretch,
                          double* features)
{
    const float* shifted[BSS_FINGERPRINT_LAGS + 1] = {y};
    double complex sums[BSS_FINGERPRINT_LAGS + 1];
    for (size_t k = 0; k < BSS_FINGERPRINT_LAGS; k++) {
        shifted[k + 1] = y + stretch * self->lags[k] * type;
    }
    kernels->correlate(type, shifted, BSS_FINGERPRINT_LAGS + 1, &y, 1,
                       frames - stretch * self->lags[BSS_FINGERPRINT_LAGS - 1], sums);
    for (size_t k = 0; k < BSS_FINGERPRINT_LAGS; k++) {
        const double complex correlation = creal(sums[0]) > 0 ? sums[k + 1] / creal(sums[0]) : 0;
        features[2 * k] = creal(correlation);
        features[2 * k + 1] = cimag(correlation);
    }
}

/* The fourth power of PSK or QAM holds a line, which marks a carrier far more finely than the
 * spectrum does. */
static void find_features(const bss_fingerprints* self, const bss_sample_kernels* kernels,
                          bss_sample_type type, const bss_port_hop* port, size_t frames,
                          float* room, double* features)
{
    const float* y = port->samples;
    for (size_t n = 0; n < frames && type == BSS_COMPLEX; n++) {
        const float complex square = ((const float complex*)y)[n] * ((const float complex*)y)[n];
        ((float complex*)room)[n] = square * square;
    }
    for (size_t n = 0; n < frames && type == BSS_REAL; n++) {
        room[n] = y[n] * y[n] * y[n] * y[n];
    }
    autocorrelate(self, kernels, type, y, frames, 1, features);
    autocorrelate(self, kernels, type, room, frames, LINE_STRETCH,
                  features + 2 * BSS_FINGERPRINT_LAGS);
    features[BSS_FEATURES - 1] = port->ripple;
}

static void learn(bss_fingerprint* print, const double* features)
{
    print->hops = fmin(print->hops + 1, MEMORY_HOPS);
    for (size_t f = 0; f < BSS_FEATURES; f++) {
        const double deviation = features[f] - print->mean[f];
        print->mean[f] += deviation / print->hops;
        print->variance[f] +=
            (deviation * (features[f] - print->mean[f]) - print->variance[f]) / print->hops;
    }
}

/* Fisher's linear discriminant, on the features in which the two are known to differ. */
static double odds_of_exchange(const bss_fingerprint* a, const bss_fingerprint* b,
                               const double* on_a, const double* on_b)
{
    double odds = 0;
    for (size_t f = 0; f < BSS_FEATURES; f++) {
        const double gap = a->mean[f] - b->mean[f];
        const double variance = (a->variance[f] + b->variance[f]) / 2 + least_variance;
        const double doubt = variance * slow_hops / fmin(a->hops, b->hops);
        const double evidence = gap * gap > doubt ? gap * (on_b[f] - on_a[f]) / variance : 0;
        odds += f + 1 < BSS_FEATURES ? evidence / lag_redundancy : evidence;
    }
    return bss_clamp(odds, -most_odds_a_hop, most_odds_a_hop);
}

bool bss_fingerprints_check(bss_fingerprints* self, const bss_sample_kernels* kernels,
                            bss_sample_type type, const bss_port_hop* ports, size_t count,
                            size_t frames, float* room, size_t pair[2])
{
    double features[BSS_MAX_SOURCES][BSS_FEATURES];
    bool usable[BSS_MAX_SOURCES];
    bool trusted[BSS_MAX_SOURCES];
    for (size_t p = 0; p < count; p++) {
        trusted[p] = usable[p] = ports[p].samples && ports[p].least_sinr > usable_sinr &&
                                 frames > 2 * LINE_STRETCH * self->lags[BSS_FINGERPRINT_LAGS - 1];
        if (usable[p]) {
            find_features(self, kernels, type, &ports[p], frames, room, features[p]);
        }
    }
    for (size_t b = 0; b < count; b++) {
        for (size_t a = 0; a < b; a++) {
            const bss_fingerprint* prints = self->prints;
            double* odds = &self->odds[a][b];
            if (fmax(ports[a].least_sinr, ports[b].least_sinr) < crossing_sinr) {
                self->watch[a][b] = WATCH_HOPS;
            }
            if (!usable[a] || !usable[b] || self->watch[a][b] == 0 ||
                fmin(prints[a].hops, prints[b].hops) < LEAST_HOPS) {
                continue;
            }
            *odds =
                fmax(*odds + odds_of_exchange(&prints[a], &prints[b], features[a], features[b]), 0);
            if (*odds >= sure_odds) {
                *odds = 0;
                pair[0] = a;
                pair[1] = b;
                return true;
            }
            self->watch[a][b] -= *odds == 0;
            trusted[a] &= *odds == 0;
            trusted[b] &= *odds == 0;
        }
    }
    for (size_t p = 0; p < count; p++) {
        if (trusted[p]) {
            learn(&self->prints[p], features[p]);
        }
    }
    return false;
}
