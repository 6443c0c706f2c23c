/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What `auto` asks of the engine, when it may give the stream to another method. */
#pragma once

#include "track/engine.h"

/* Whether the model has been fitted afresh, or is due for review, since the last call. */
bool bss_engine_has_news(bss_engine* engine);
bss_situation bss_engine_situation(const bss_engine* engine);
/* The ports as the last output left them. A lock that has served no frame only proposes its own,
 * and one that another method takes over from is often wrong. */
bss_ports bss_engine_served_ports(const bss_engine* engine, const bss_ports* proposed);
size_t bss_engine_served_outputs(const bss_engine* engine);

/* The most frames that a decision may wait for now. */
size_t bss_engine_patience(const bss_engine* engine);

/* Raw frames that are needed beyond the last aligned one: now, and ever. */
size_t bss_engine_lead(const bss_engine* engine);
size_t bss_engine_most_lead(const bss_engine* engine);
/* `frames` aligned frames at the window's position, through the buffer. */
bss_window bss_engine_aligned_window(bss_engine* engine, const bss_window* window, size_t frames,
                                     bss_aligned_buffer* buffer);

/* Follows the delays and clocks, ahead of a step of another method that needs `frames`. After false
 * the window is out of date, and the step must return 0. */
bool bss_engine_calibrate_for(bss_engine* engine, const bss_stage* method, size_t frames,
                              const bss_window* window, bss_aligned_buffer* buffer);
/* Whether a channel that was out of line when the other method was chosen is in line again. */
bool bss_engine_has_found_channel(bss_engine* engine);
/* Keeps up the calibration through `frames` that another method has put out. */
void bss_engine_stand_by(bss_engine* engine, const bss_window* window, size_t frames,
                         bool holds_dc);
/* Acquires afresh from the next window, keeping these sources on their ports. */
void bss_engine_take_back(bss_engine* engine, const bss_ports* ports);
/* Adds those of the channels' status fields that the other method has not. */
void bss_engine_report_calibration(bss_engine* engine, bss_fields* fields);
