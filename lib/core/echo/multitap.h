/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Separates sources that arrive with echoes, by a filter from each channel to each output.
 *
 * The channels must be finite, free of DC, and aligned to within a few samples. Wherever a function
 * takes `in`, it may also read BSS_MULTITAP_MARGIN frames before and after the `frames` named.
 * Nothing is allocated after create, and no call keeps a pointer to samples. A typical caller:
 *
 *     if (bss_multitap_would_pay(taps, in, frames, &unmixing))
 *         in_use = bss_multitap_fit(taps, in, frames, &unmixing);
 *     ...
 *     if (!bss_multitap_track(taps, in, BSS_MULTITAP_STRIDE))    once a stride, before its apply
 *         fit again, now and then;
 *     bss_multitap_apply(taps, in, out, BSS_MULTITAP_STRIDE);    in pieces of any size
 */
#pragma once

#include "base/workers.h"
#include "echo/sizes.h"
#include "math/matrix.h"

typedef struct bss_multitap bss_multitap;

/* For up to `channels` channels and as many outputs, with 1 to BSS_MULTITAP_MOST_TAPS taps, of
 * which a third look ahead. Touches none of its large buffers. NULL if the arena has failed. */
bss_multitap* bss_multitap_create(bss_arena* arena, size_t channels, bss_sample_type type,
                                  size_t taps, bss_workers* workers);
size_t bss_multitap_taps(const bss_multitap* self);

/* Whether the single-tap outputs leak into each other in a way that no other single-tap matrix
 * could cure, and hold something that is not Gaussian. `unmixing` is outputs x channels; its
 * columns say how many of `in` are read. It leaves the filters as they are. Give it 16384 frames
 * or more: in fewer it sees only strong echoes. */
bool bss_multitap_would_pay(bss_multitap* self, const float* const* in, size_t frames,
                            const bss_matrix* unmixing);

/* Replaces the filters, whatever it returns; the shape of `unmixing` sets the channels and outputs
 * from here on. Output i is the source that row i mostly follows, and no source is taken twice. It
 * has unit power, the phase of that row's output, and the timing of the source's direct ray on the
 * first channel. True if the filters are clearly better than `unmixing`. If nothing can be fitted,
 * as in silence, they are `unmixing` itself. */
bool bss_multitap_fit(bss_multitap* self, const float* const* in, size_t frames,
                      const bss_matrix* unmixing);

/* The rest need a fit first. */

/* Fits afresh, with the present outputs in the place of the rows. */
void bss_multitap_refit(bss_multitap* self, const float* const* in, size_t frames);

/* Not in place. Outputs whose pointer is NULL are skipped. */
void bss_multitap_apply(const bss_multitap* self, const float* const* in, float* const* out,
                        size_t frames);

/* Moves the filters toward what suits this window, keeping each output's source and phase. An
 * output whose source has gone quiet stands still. False if a new fit is called for: a source has
 * gone, or a noise-only output has come alive. Costs about seven times an apply of the same frames,
 * so while the channel stands still it passes over two strides in three. */
bool bss_multitap_track(bss_multitap* self, const float* const* in, size_t frames);

/* False for a noise-only output, whose row followed only noise and the echoes of other outputs;
 * echoes make a single-tap count too high. It carries what is left of that row, below unit power.
 */
bool bss_multitap_is_source(const bss_multitap* self, size_t output);

/* Blindly estimated at the last fit or update, counting the source's own echoes as signal. It needs
 * a spare channel or an empty part of the band to see the noise; else it is a lower bound. */
double bss_multitap_sinr_db(const bss_multitap* self, size_t output);

/* Channels x outputs: how each output shows in the channels at no delay. Zero for a noise-only one.
 */
const bss_matrix* bss_multitap_mixing(const bss_multitap* self);

/* Why the outputs may not be apart, in one line, or NULL. */
const char* bss_multitap_doubt(const bss_multitap* self);
