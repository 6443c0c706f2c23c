/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A click on one antenna, from a spark or a corrupt sample, would light up the whole band. */
#pragma once

#include <complex.h>
#include <stddef.h>

/* Zeroes the few samples that stand far above those around them.  */
void bss_blank_clicks(float complex* samples, size_t count);
