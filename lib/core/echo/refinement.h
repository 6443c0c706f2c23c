/* SPDX-License-Identifier: GPL-3.0-or-later */
#pragma once

#include "echo/state.h"

/* Sets an output's mixing column from a fit of the channels on the sources. */
void bss_echo_read_mixing(bss_multitap* self, size_t output, size_t reference);

typedef enum { BSS_ECHO_FITTING, BSS_ECHO_TRACKING } bss_echo_mode;

/* Improves all the sources' filters by one step. Returns the largest share of an output's power
 * that changed, or infinity if a source was not there. */
double bss_echo_refine(bss_multitap* self, const float* const* in, bss_echo_mode mode);
