/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Combines the antennas into beams in which single signals stand out, for their lines to be found.
 */
#pragma once

#include "ica/fastica.h"
#include "psk/model.h"

enum { BSS_PSK_MOST_BEAMS = BSS_PSK_SIGNALS };

typedef enum { BSS_PSK_VARIED, BSS_PSK_CONSTANT, BSS_PSK_ON_AND_OFF } bss_psk_envelope;

typedef struct {
    const bss_sample_kernels* kernels;
    bss_fastica fastica;
    bss_signals beams;                 /* at unit power */
    bss_matrix covariance;             /* of the antennas */
    bss_matrix signatures;             /* antennas x beams: each antenna's regression on a beam */
    double floors[BSS_PSK_MOST_BEAMS]; /* the noise's density in each */
    bss_psk_envelope envelopes[BSS_PSK_MOST_BEAMS];
} bss_psk_beams;

bss_psk_beams bss_psk_beams_take(bss_arena* arena, size_t antennas, size_t most_samples);

/* Whitens the dimensions that stand above the noise, and turns them to the least Gaussian. */
void bss_psk_beams_form(bss_psk_beams* beams, const bss_psk_samples* window);
