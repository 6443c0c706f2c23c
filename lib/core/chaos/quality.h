/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Whether decoded orbits can be believed, by minimum description length.
 *
 * A decoder finds orbits that follow any input roughly, noise included. They count only if they
 * compress it: naming their symbols and what they leave over must take fewer nats than coding the
 * input as coloured Gaussian noise, or as a few levels. */
#pragma once

#include "chaos/model.h"

/* From worst to best. */
typedef enum {
    BSS_CHAOS_SILENT,
    BSS_CHAOS_NO_FIT,      /* other signals, or too much noise */
    BSS_CHAOS_PARTIAL_FIT, /* some source is absent, buried in noise, or of another map */
    BSS_CHAOS_INSEPARABLE, /* the same map twice at equal gains */
    BSS_CHAOS_LOCKED
} bss_chaos_state;

typedef struct {
    bss_chaos_state state;
    double coding_gain; /* nats saved a step */
} bss_chaos_quality;

bss_chaos_quality bss_chaos_assess(const bss_chaos_model* model, const bss_chaos_path* path);

/* The variance of the best linear prediction's error. */
double bss_chaos_innovation(const float* values, size_t count);

bool bss_chaos_has_repeated_maps(const bss_chaos_model* model);

const char* bss_chaos_state_name(bss_chaos_state state);

/* One line for the user; NULL when locked. */
const char* bss_chaos_state_warning(bss_chaos_state state);
