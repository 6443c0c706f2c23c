/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Gray-coded constellations of unit mean power. A symbol's first bit is its highest. */
#pragma once

#include <complex.h>

enum { BSS_MAX_SYMBOL_BITS = 4 };

/* 1 to 4 bits a symbol: BPSK, QPSK, 8PSK and 16QAM. */
float _Complex bss_constellation_point(unsigned bits_per_symbol, unsigned symbol);

/* The symbol whose point is nearest. */
unsigned bss_constellation_decide(unsigned bits_per_symbol, float _Complex sample);
