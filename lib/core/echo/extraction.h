/* SPDX-License-Identifier: GPL-3.0-or-later */
#pragma once

#include "echo/state.h"

/* The filter for what the first `sources` signals leave of an initial filter's output. */
void bss_echo_find_remainder(bss_multitap* self, const float* const* in, size_t sources,
                             const float complex* start, float complex* remainder);

/* Finds the sources one by one, from `initial_filters`, and sets each output's kind and filter. */
void bss_echo_extract(bss_multitap* self, const float* const* in);
