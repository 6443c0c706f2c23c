/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Separates sources whose paths fade: counts them, tracks them, and keeps each on its port.
 *
 * It runs as a stage, on channels that are aligned and free of DC. One follower can serve any
 * number of streams in turn, such as tuned transmissions. */
#pragma once

#include "separator/candidate.h"

typedef struct {
    bss_sample_type type;
    size_t channels;
    size_t outputs; /* 0 gives each source one */
    double rate;    /* frames a second, or 0 if unknown; it bounds the lag */
    size_t longest; /* the most frames to look at, ahead or behind; at least 4096 */
    bss_listener listener;
} bss_follower_config;

typedef struct bss_follower bss_follower;

/* Fills in the stage. NULL when memory runs out. */
bss_follower* bss_follower_take(const bss_follower_config* config, bss_arena* arena,
                                bss_stage* stage);

/* The first is quickly found; the others take a trial of tracking. */
typedef enum { BSS_NO_SIGN_OF_FADING, BSS_TRACKING_LOSES, BSS_FADES } bss_fading_verdict;

/* `x` fades if tracking explains it clearly better than fixed signatures do: its own, or these,
 * which are channels x sources, for sources of unit power. Among bursts, any sudden change at all
 * is taken for a key-up. */
bss_fading_verdict bss_follower_judge(bss_follower* follower, const bss_signals* x,
                                      const bss_matrix* signatures, bool among_bursts);

/* The same for keyed traffic, judged on the parts in which nobody keys. */
bool bss_follower_fades_between_edges(bss_follower* follower, const bss_signals* x,
                                      const bss_matrix* signatures);

/* Whether the last verdict was of fading over the whole, and not only over parts. */
bool bss_follower_fades_throughout(const bss_follower* follower);

/* Begins a new stream at the next window. If bss_follower_judge() has just found fading, it
 * goes on from there. Sources take the ports that are most like them; `ports` may be NULL. */
void bss_follower_restart(bss_follower* follower, const bss_ports* ports);

/* The signatures at the last frame put out. */
void bss_follower_ports(const bss_follower* follower, bss_ports* ports);

/* Whether there has been no motion to follow, or no source, for a good while. */
bool bss_follower_is_idle(const bss_follower* follower);
