/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The receiver's four constellations, with the turns that leave each one as it was. */
#pragma once

#include <complex.h>
#include <stddef.h>
#include <stdint.h>

enum { BSS_PSK_MOST_BITS = 4, BSS_PSK_MOST_POINTS = 16 };

typedef struct {
    unsigned bits;
    size_t size;
    unsigned symmetry;                         /* turns in a circle: 2, 4 or 8 */
    float margin;                              /* (half the least distance)^2 */
    float complex points[BSS_PSK_MOST_POINTS]; /* by label */
    uint8_t turned[BSS_PSK_MOST_POINTS];       /* each label after one turn anticlockwise */
} bss_psk_alphabet;

/* The shared Gray constellations, with 8PSK on the axes. */
bss_psk_alphabet bss_psk_alphabet_of(unsigned bits);

unsigned bss_psk_nearest(const bss_psk_alphabet* alphabet, float complex sample);

/* The least Es/N0 at which a constellation's symbols cost less to describe than what they explain.
 */
static inline double bss_psk_least_snr(const bss_psk_alphabet* alphabet)
{
    return (double)alphabet->size - 1;
}

/* "auto" for 0 bits. */
const char* bss_psk_modulation_name(unsigned bits);
