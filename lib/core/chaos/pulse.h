/* SPDX-License-Identifier: GPL-3.0-or-later */
/* From decoded steps back to samples, through the pulse with which they were sent. */
#pragma once

#include "chaos/clock.h"

void bss_clock_fit_pulse(bss_step_sampler* sampler, bss_step_clock* clock,
                         const bss_chaos_model* model, const bss_chaos_path* path);

/* Steps on each side that shape a sample. */
size_t bss_clock_pulse_reach(const bss_step_clock* clock);

/* One source, each step held for the samples nearest to it. */
void bss_clock_hold(const bss_step_sampler* sampler, const bss_chaos_path* path, size_t source,
                    bss_range range, float* held);

/* Each source as it was received, for the samples in the range, indexed like the span. */
void bss_clock_render(bss_step_sampler* sampler, const bss_step_clock* clock,
                      const bss_chaos_model* model, const bss_chaos_path* path,
                      const bss_span* span, bss_range range, float* const* waveforms);
