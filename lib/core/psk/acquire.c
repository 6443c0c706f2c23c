/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/acquire.h"

#include "psk/growth.h"
#include "psk/guesses.h"
#include "psk/rings.h"
#include "psk/tones.h"

enum { SEGMENT = BSS_PSK_SEGMENT, FITTED_SYMBOLS = 720 };

bss_psk_acquirer* bss_psk_acquirer_take(bss_arena* arena, bss_psk_block* block, size_t antennas)
{
    bss_psk_acquirer* self = BSS_TAKE(arena, bss_psk_acquirer, 1);
    if (!self || !block) {
        return NULL;
    }
    self->block = block;
    self->finder = bss_psk_candidate_finder_take(arena, antennas, &block->pulses);
    self->judge = bss_psk_judge_take(arena, block, antennas);
    for (size_t a = 0; a < antennas; a++) {
        self->residual[a] = bss_arena_take_raw(arena, BSS_PSK_LAST_WINDOW, sizeof(float complex));
        self->toneless[a] = bss_arena_take_raw(arena, BSS_PSK_LAST_WINDOW, sizeof(float complex));
    }
    return self;
}

static void try_pairs(bss_psk_acquirer* self, const bss_psk_model* nothing,
                      bss_psk_candidate pairs[][2], size_t count)
{
    for (size_t i = 0; i < count && !bss_psk_is_done(self); i++) {
        bss_psk_model model = *nothing;
        bss_psk_add_signal(self, &model, &pairs[i][0], pairs[i][0].bits);
        bss_psk_add_signal(self, &model, &pairs[i][1], pairs[i][1].bits);
        bss_psk_fit(self, &model, pairs[i][0].bits == 3); /* 8PSK has a narrow way in */
    }
}

static void try_one_carrier(bss_psk_acquirer* self, const bss_psk_model* nothing)
{
    const bss_psk_candidate* merged = &self->candidates.items[0];
    if (self->candidates.count == 0 || merged->bits > 2 || self->priors->most_signals < 2 ||
        bss_psk_is_clean(self->best) || bss_psk_is_hopeless(self)) {
        return;
    }
    bss_psk_candidate pairs[BSS_PSK_MOST_PAIRS][2];
    try_pairs(self, nothing, pairs, bss_psk_split(merged, bss_psk_middle(self->window), pairs));
}

/* Only where no other line shows clearly. */
static bool may_hold_8psk_pair(const bss_psk_acquirer* self)
{
    const bss_psk_candidates* found = &self->candidates;
    const bool is_unclear = found->count == 0 || found->items[0].bits == 3 ||
                            found->items[0].sides < BSS_PSK_FAINT_SIDES;
    return is_unclear && !self->must_fit_alone && self->priors->most_signals > 1 &&
           (self->priors->bits == 0 || self->priors->bits == 3) &&
           self->window->to - self->window->from > BSS_PSK_FIRST_WINDOW;
}

static void try_merging(bss_psk_acquirer* self)
{
    bss_psk_model model = self->lead.model;
    if (!self->priors->bits && bss_psk_merge_into_qam(&model)) {
        bss_psk_consider(self, &model);
    }
}

/* In a set, QPSK may be 16QAM, 16QAM may be QPSK that fades, and one signal may be none. */
static void try_variations(bss_psk_acquirer* self)
{
    for (size_t s = self->lead.model.count; s-- > 0 && self->lead.model.count > 1;) {
        bss_psk_model model = self->lead.model;
        if (model.signals[s].alphabet.bits == 2 && !self->priors->bits && !bss_psk_is_done(self)) {
            bss_psk_make_qam(&model.signals[s]);
            bss_matrix_scale(&model.noise, 0.5);
            bss_psk_consider(self, &model);
        } else if (model.signals[s].alphabet.bits == 4 && !self->priors->bits &&
                   !model.signals[s].follows) {
            model.signals[s].alphabet = bss_psk_alphabet_of(2);
            bss_psk_fit(self, &model, true);
        }
        model = self->lead.model;
        if (!bss_psk_is_clean(&self->lead) && s < model.count) {
            bss_psk_remove(&model, s);
            bss_psk_consider(self, &model);
        }
    }
}

static void open_judge(bss_psk_acquirer* self, const bss_psk_tones* tones, double period)
{
    const bss_psk_samples* window = self->window;
    const double room = (double)(window->to - window->from) / SEGMENT - 2;
    const size_t segments =
        (size_t)fmin(FITTED_SYMBOLS * period / SEGMENT, fmin(room, BSS_PSK_MOST_CORE));
    bss_psk_judge_open(&self->judge, window, tones,
                       (int64_t)bss_psk_middle(window) - (int64_t)(segments * SEGMENT / 2),
                       segments);
}

bss_psk_progress bss_psk_acquire(bss_psk_acquirer* acquirer, const bss_psk_samples* window,
                                 const bss_psk_priors* priors, const bss_psk_model* known,
                                 bss_psk_hypothesis* best)
{
    bss_psk_acquirer* self = acquirer;
    const bss_psk_candidates* candidates = &self->candidates;
    self->window = window;
    bss_psk_priors informed = bss_psk_priors_beside(priors, known);
    informed.expectant = known->count > 0;
    self->priors = priors = &informed;
    self->best = best;
    self->joint_fits = 0;
    *best = self->lead = (bss_psk_hypothesis){0};
    self->lead.score = -INFINITY;
    bss_psk_tones tones;
    bss_line_finder* lines = bss_psk_lines_for(&self->finder, (size_t)(window->to - window->from));
    const bss_psk_samples rest = bss_psk_find_tones(lines, window, self->toneless, &tones);
    bss_psk_find_candidates(&self->finder, &rest, priors, &self->candidates);
    if (candidates->is_keyed && known->count == 0) {
        return BSS_PSK_NO_FIT;
    }
    self->is_one_envelope = candidates->is_constant && known->count == 0;
    self->must_fit_alone = candidates->is_unlikely;
    bss_psk_candidate pairs[BSS_PSK_MOST_PAIRS][2];
    const size_t pair_count =
        known->count == 0 && may_hold_8psk_pair(self)
            ? bss_psk_find_8psk_pairs(&self->finder, &rest, &candidates->rates, pairs)
            : 0;
    if (candidates->count == 0 && known->count == 0 && pair_count == 0) {
        return bss_psk_is_hopeless(self) ? BSS_PSK_OTHER_KIND
               : candidates->has_rate    ? BSS_PSK_NO_CARRIER
                                         : BSS_PSK_NO_RATE;
    }
    const double period = known->count ? known->signals[0].clock.period
                          : pair_count ? pairs[0][0].period
                                       : candidates->items[0].period;
    bss_psk_model nothing = {
        .tones = tones, .noise = self->finder.beams.covariance, .block_segments = 4 * period};
    bss_matrix_scale(&nothing.noise, period);
    open_judge(self, &tones, period);

    if (known->count > 0) {
        bss_psk_model base = *known;
        base.tones = tones;
        bss_psk_build_on(self, &base);
    }
    try_pairs(self, &nothing, pairs, pair_count);
    if (bss_psk_grow(self, &nothing, candidates) || pair_count > 0) {
        bss_psk_dig(self);
    }
    bss_psk_persist(self);
    const double before_splitting = fmax(self->lead.score, 0);
    self->joint_fits = 0;
    if (!bss_psk_is_done(self) && self->best->model.count < 2) {
        try_one_carrier(self, &nothing);
    }
    self->joint_fits = 0;
    try_merging(self);
    try_variations(self);
    if (self->lead.score > BSS_PSK_CLEAR_GAIN * before_splitting) {
        self->joint_fits = 0;
        bss_psk_dig(self);
        try_merging(self);
    }
    return best->model.count > 0       ? BSS_PSK_FOUND
           : bss_psk_is_hopeless(self) ? BSS_PSK_OTHER_KIND
                                       : BSS_PSK_NO_FIT;
}
