/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A click on one antenna, from a spark or a corrupt sample, would light up the whole band. */
#pragma once

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>

/* Whether a few samples stand far above those around them. If so, `room` gets the samples with
 * those zeroed; it may be where they are already. */
bool bss_blank_clicks(const float complex* samples, size_t count, float complex* room);
