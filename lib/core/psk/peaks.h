/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The lines of a spectrum whose noise is not flat. */
#pragma once

#include "dsp/line.h"

enum { BSS_PSK_NOISE_BANDS = 64, BSS_PSK_MOST_LINES = 16 };

typedef struct {
    size_t count;
    bss_line
        lines[BSS_PSK_MOST_LINES]; /* strongest first; the prominence is over the noise nearby */
    float noise[BSS_PSK_NOISE_BANDS];
} bss_psk_peaks;

/* The lines from `low` to `high` cycles a sample with at least that prominence, but for those that
 * are sidelobes of another. */
bss_psk_peaks bss_psk_find_peaks(const bss_line_finder* finder, double low, double high,
                                 double least_prominence);

double bss_psk_noise_at(const bss_psk_peaks* peaks, const bss_line_finder* finder, size_t bin);
