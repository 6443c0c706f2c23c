/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Removes what stands above the noise, and keeps all the rest, signals below the noise included.
 *
 * Output i is channel i less the jammers. The status has, for the latest window, "jammers" (the
 * most directions nulled on one frequency), "removed_db" (the first channel's power over its
 * output's), "excised" (the share of time and frequency that was blanked) and "noise_rise_db" (over
 * the quietest window); for the stream so far, "most_removed_db" and "jammed_share"; and perhaps a
 * "warning". It obeys BSS_FREEZE, which holds the nulls, BSS_RESUME and BSS_RESET (control.h). */
#pragma once

#include <gnuradio/bss/core/stream.h>

BSS_BEGIN_API

typedef struct {
    size_t channels; /* 1 to BSS_MAX_CHANNELS */
    bss_sample_type type;
    size_t outputs;      /* the first so many channels come out */
    double threshold_db; /* a jammer's spectral density over the noise's, on one channel: 0 to 60 */
    size_t window;       /* samples that share one set of nulls: a power of two, 2^12 to 2^20 */
    size_t threads; /* the most to use. Above 1 the output is the same, but comes in longer steps,
 and commands are refused */
} bss_jammer_canceller_config;

bss_jammer_canceller_config bss_jammer_canceller_defaults(size_t channels, bss_sample_type type);
bss_status bss_jammer_canceller_create(const bss_jammer_canceller_config* config,
                                       bss_stream** stream, bss_error* error);

BSS_END_API
