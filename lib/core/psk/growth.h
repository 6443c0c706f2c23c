/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The acquirer's state, and the steps by which it grows a set of signals, one candidate at a time.
 */
#pragma once

#include "psk/acquire.h"

#define BSS_PSK_CLEAR_GAIN 1.1  /* of score, that two fits of one set do not differ by */
#define BSS_PSK_FAINT_SIDES 8.0 /* a prominence below which side lines do not give the timing */

struct bss_psk_acquirer {
    bss_psk_block* block;
    bss_psk_candidate_finder finder;
    bss_psk_judge judge;
    float complex *residual[BSS_PSK_ANTENNAS], *toneless[BSS_PSK_ANTENNAS];

    const bss_psk_samples* window;
    const bss_psk_priors* priors;
    bss_psk_candidates candidates, fainter;
    size_t joint_fits;
    bool is_one_envelope; /* so any second signal is far below the first */
    bool must_fit_alone;  /* the first signal, or the window holds no PSK */
    bss_psk_hypothesis* best;
    bss_psk_hypothesis lead; /* the best with a signal, even if it saves nothing yet */
};

static inline bool bss_psk_is_done(const bss_psk_acquirer* self)
{
    return self->best->explained;
}

static inline bool bss_psk_is_hopeless(const bss_psk_acquirer* self)
{
    return self->must_fit_alone && self->best->model.count == 0;
}

/* True if the model takes the lead. */
bool bss_psk_fit(bss_psk_acquirer* self, const bss_psk_model* model, bool patient);

bool bss_psk_consider(bss_psk_acquirer* self, const bss_psk_model* model);

/* Behind a strong echo most first decisions are wrong, and the pulse is learnt only slowly. */
void bss_psk_persist(bss_psk_acquirer* self);

void bss_psk_add_signal(const bss_psk_acquirer* self, bss_psk_model* model,
                        const bss_psk_candidate* candidate, unsigned bits);

/* Tries the base with each candidate, and then with the two likeliest, the three likeliest and so
 * on: signals of equal power fit only together. */
bool bss_psk_grow(bss_psk_acquirer* self, const bss_psk_model* from,
                  const bss_psk_candidates* candidates);

bss_psk_priors bss_psk_priors_beside(const bss_psk_priors* priors, const bss_psk_model* model);

void bss_psk_dig(bss_psk_acquirer* self);

/* What was learnt of the known signals before the newcomer is better than any fit beside it. */
void bss_psk_build_on(bss_psk_acquirer* self, const bss_psk_model* known);
