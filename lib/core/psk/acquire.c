/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/acquire.h"

#include "psk/guesses.h"
#include "psk/impostors.h"
#include "psk/rings.h"
#include "psk/tracker.h"

#include <string.h>

enum {
    SEGMENT = BSS_PSK_SEGMENT,
    FITTED_SYMBOLS = 720,
    MOST_JOINT_FITS = 10, /* in each stage of a search: one takes 10 to 30 ms */
    FIT_SURVIVORS = 24,   /* wrong hypotheses fill any beam, and most are wrong */
    FEW_SURVIVORS = 8,
    MOST_TRIED = 6, /* candidates of one search for lines; the last place is kept for 8PSK */
};

/* The share of what a set leaves unexplained that is first taken as noise, when it gains a signal.
 */
#define FIRST_NOISE 0.25

#define CLEAR_GAIN 1.1   /* of score, that two fits of one set do not differ by */
#define QAM_AS_QPSK 8.0  /* an Es/N0 that 16QAM cannot pass, taken as QPSK: it shows 4 */
#define MANY_ERRORS 0.15 /* the doubt of QPSK under as much again of other signals */
#define FAINT_SIDES 8.0  /* a prominence below which side lines do not give the timing */

struct bss_psk_acquirer {
    bss_psk_block* block;
    bss_psk_candidate_finder finder;
    bss_psk_judge judge;
    float complex* residual[BSS_PSK_ANTENNAS];

    const bss_psk_samples* window;
    const bss_psk_priors* priors;
    bss_psk_candidates candidates, fainter;
    size_t joint_fits;
    bool is_one_envelope; /* so any second signal is far below the first */
    bool must_fit_alone;  /* the first signal, or the window holds no PSK */
    bss_psk_hypothesis* best;
    bss_psk_hypothesis lead; /* the best with a signal, even if it saves nothing yet */
};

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
    }
    return self;
}

static bool is_done(const bss_psk_acquirer* self)
{
    return self->best->explained;
}

static bool is_hopeless(const bss_psk_acquirer* self)
{
    return self->must_fit_alone && self->best->model.count == 0;
}

/* True if the model takes the lead. */
static bool fit(bss_psk_acquirer* self, const bss_psk_model* model, bool patient)
{
    if (model->count > 1 && (is_hopeless(self) || self->joint_fits++ >= MOST_JOINT_FITS)) {
        return false;
    }
    bss_psk_hypothesis tried = {.model = *model};
    const size_t survivors = self->block->survivors;
    self->block->survivors = bss_min(survivors, model->count > 1 ? FIT_SURVIVORS : FEW_SURVIVORS);
    bss_psk_judge_fit(&self->judge, &tried, patient);
    self->block->survivors = survivors;
    if (tried.valid && tried.score > self->best->score) {
        *self->best = tried;
    }
    /* 16QAM that fits badly has swallowed whatever else is there. */
    const bool greedy = model->count == 1 && model->signals[0].alphabet.bits == 4 && !tried.valid;
    const bool leads = tried.plausible && !greedy && tried.score > self->lead.score;
    if (leads) {
        self->lead = tried;
    }
    return leads;
}

static bool consider(bss_psk_acquirer* self, const bss_psk_model* model)
{
    return fit(self, model, false);
}

/* Behind a strong echo most first decisions are wrong, and the pulse is learnt only slowly. */
static void persist(bss_psk_acquirer* self)
{
    const double headway = 40; /* nats */
    for (double before = 0;
         !is_done(self) && !bss_psk_is_clean(&self->lead) && self->lead.score > before + headway;) {
        before = self->lead.score;
        self->joint_fits = 0;
        fit(self, &self->lead.model, true);
    }
}

static void add_signal(const bss_psk_acquirer* self, bss_psk_model* model,
                       const bss_psk_candidate* candidate, unsigned bits)
{
    model->signals[model->count++] = bss_psk_signal_of(candidate, bits, self->window);
    bss_matrix_scale(&model->noise, FIRST_NOISE);
    bss_matrix_add(&model->noise, 1 - FIRST_NOISE, &self->judge.floor);
    for (size_t a = 0; a < model->noise.rows; a++) {
        BSS_AT(&model->noise, a, a) += (1 - FIRST_NOISE) * self->window->floor;
    }
}

/* Wrong decisions leave a signal's own lines in the residual. Where there are many, those have
 * side lines at any timing, and at the other signals' rates. */
static bool is_in(const bss_psk_acquirer* self, const bss_psk_model* model,
                  const bss_psk_candidate* candidate)
{
    const double length = (double)(self->window->to - self->window->from);
    bool found = false;
    for (size_t s = 0; s < model->count; s++) {
        const bss_psk_signal* signal = &model->signals[s];
        const double apart = fabs(signal->frequency - candidate->frequency);
        found |= (apart * length < BSS_TWO_PI / 2 || apart * candidate->period < 1e-3) &&
                 (candidate->sides < FAINT_SIDES || self->lead.doubt > MANY_ERRORS ||
                  bss_psk_stagger(signal->clock.time, candidate->time, signal->clock.period) < 0.1);
    }
    return found;
}

/* Adds a candidate to a set, as 16QAM if that is clearly what it is. True if it takes the lead. */
static bool extend(bss_psk_acquirer* self, bss_psk_model* set, const bss_psk_candidate* candidate)
{
    const unsigned known_bits = self->priors->bits;
    bss_psk_model qam = *set;
    add_signal(self, set, candidate, known_bits ? known_bits : candidate->bits);
    bool leads = consider(self, set);
    const bool settled = is_done(self) || (leads && bss_psk_is_clean(&self->lead) &&
                                           self->lead.model.signals[qam.count].snr > QAM_AS_QPSK);
    if (candidate->bits == 2 && !known_bits && !settled && !self->is_one_envelope &&
        (leads || qam.count == 0)) {
        add_signal(self, &qam, candidate, 4);
        const bool better = consider(self, &qam);
        *set = better && self->lead.valid ? qam : *set;
        leads |= better;
    }
    return leads;
}

/* Tries the base with each candidate, and then with the two likeliest, the three likeliest and so
 * on: signals of equal power fit only together. */
static bool grow(bss_psk_acquirer* self, const bss_psk_model* from,
                 const bss_psk_candidates* candidates)
{
    const bss_psk_model base = *from;
    const bss_psk_candidate* fresh[MOST_TRIED];
    size_t count = 0;
    for (size_t i = 0; i < candidates->count && base.count < self->priors->most_signals; i++) {
        const bss_psk_candidate* candidate = &candidates->items[i];
        const bool spare = count + 1 < MOST_TRIED || (count < MOST_TRIED && candidate->bits == 3);
        if (spare && !is_in(self, &base, candidate)) {
            fresh[count++] = candidate;
        }
    }
    bool led = false;
    bss_psk_model together = base;
    for (size_t i = 0; i < count && !is_done(self) && !(led && bss_psk_is_clean(&self->lead));
         i++) {
        bss_psk_model alone = base;
        led |= extend(self, &alone, fresh[i]);
        together = i == 0 ? alone : together;
    }
    for (size_t i = 1; i < count && together.count < self->priors->most_signals && !is_done(self) &&
                       !(led && bss_psk_is_clean(&self->lead));
         i++) {
        bss_psk_candidate candidate = *fresh[i];
        if (candidate.bits == 3 &&
            candidate.beam == fresh[0]->beam) { /* its lines do not show its power */
            candidate.amplitude *=
                sqrt(fmax(1 - bss_power(fresh[0]->amplitude) / candidate.triplet.power, 0.25));
        }
        const bss_psk_model before = together;
        const bool leads = extend(self, &together, &candidate);
        /* Two may fit only with a third, but a line without side lines is not worth keeping. */
        together = !leads && candidate.sides < FAINT_SIDES ? before : together;
        led |= leads;
    }
    return led;
}

static bss_psk_priors priors_beside(const bss_psk_priors* priors, const bss_psk_model* model)
{
    bss_psk_priors more = *priors;
    for (size_t s = 0; s < model->count && more.count < BSS_COUNT(more.likely_rates); s++) {
        more.likely_rates[more.count++] = 1 / model->signals[s].clock.period;
    }
    return more;
}

/* A weaker signal's lines show once the stronger ones are gone. It is added to `base`, which lacks
 * the fitted signal `spared` if there is one. True if it takes the lead. */
static bool look_beneath(bss_psk_acquirer* self, const bss_psk_model* fitted,
                         const bss_psk_model* base, size_t spared)
{
    const size_t count = base->count;
    if (is_done(self) || is_hopeless(self) || count == 0 || count >= self->priors->most_signals ||
        self->joint_fits >= MOST_JOINT_FITS) {
        return false;
    }
    bss_psk_samples residual = *self->window;
    memcpy(residual.at, self->residual, sizeof residual.at);
    const size_t survivors = self->block->survivors;
    self->block->survivors = bss_min(survivors, FEW_SURVIVORS);
    bss_psk_cancel_throughout(self->block, self->window, fitted, spared, residual.at);
    self->block->survivors = survivors;
    const bss_psk_priors priors = priors_beside(self->priors, base);
    bss_psk_find_candidates(&self->finder, &residual, &priors, &self->fainter);
    return grow(self, base, &self->fainter);
}

/* A wrong signal still soaks up the right one, and so lets the others be decided well. What they
 * leave then shows what it really is. */
static bool look_again(bss_psk_acquirer* self)
{
    const bss_psk_hypothesis lead = self->lead;
    bss_psk_model others = lead.model;
    if (others.count < 2 || bss_psk_is_clean(&lead)) {
        return false;
    }
    bss_psk_remove(&others, lead.worst);
    return look_beneath(self, &lead.model, &others, lead.worst) &&
           self->lead.score > CLEAR_GAIN * fabs(lead.score);
}

static void dig(bss_psk_acquirer* self)
{
    for (bool going = true; going;) {
        const bss_psk_model* lead = &self->lead.model;
        const size_t count = lead->count;
        going =
            look_again(self) || ((count == 1 || self->lead.score > 0) &&
                                 look_beneath(self, lead, lead, SIZE_MAX) && lead->count > count);
    }
}

/* What was learnt of the known signals before the newcomer is better than any fit beside it. */
static void build_on(bss_psk_acquirer* self, const bss_psk_model* known)
{
    const bool fits = consider(self, known);
    const bss_psk_model fitted = fits ? self->lead.model : *known;
    bss_psk_model base = *known;
    base.noise = fitted.noise;
    if (!bss_psk_is_clean(&self->lead)) {
        grow(self, &base, &self->candidates);
    }
    if (look_beneath(self, &fitted, &base, SIZE_MAX) || self->lead.model.count > known->count) {
        dig(self);
    }
}

static void try_pairs(bss_psk_acquirer* self, const bss_psk_model* nothing,
                      bss_psk_candidate pairs[][2], size_t count)
{
    for (size_t i = 0; i < count && !is_done(self); i++) {
        bss_psk_model model = *nothing;
        add_signal(self, &model, &pairs[i][0], pairs[i][0].bits);
        add_signal(self, &model, &pairs[i][1], pairs[i][1].bits);
        fit(self, &model, pairs[i][0].bits == 3); /* 8PSK has a narrow way in */
    }
}

static void try_one_carrier(bss_psk_acquirer* self, const bss_psk_model* nothing)
{
    const bss_psk_candidate* merged = &self->candidates.items[0];
    if (self->candidates.count == 0 || merged->bits > 2 || self->priors->most_signals < 2 ||
        bss_psk_is_clean(self->best) || is_hopeless(self)) {
        return;
    }
    bss_psk_candidate pairs[BSS_PSK_MOST_PAIRS][2];
    try_pairs(self, nothing, pairs, bss_psk_split(merged, bss_psk_middle(self->window), pairs));
}

/* Only where no other line shows clearly. */
static bool may_hold_8psk_pair(const bss_psk_acquirer* self)
{
    const bss_psk_candidates* found = &self->candidates;
    const bool is_unclear =
        found->count == 0 || found->items[0].bits == 3 || found->items[0].sides < FAINT_SIDES;
    return is_unclear && !self->must_fit_alone && self->priors->most_signals > 1 &&
           (self->priors->bits == 0 || self->priors->bits == 3) &&
           self->window->to - self->window->from > BSS_PSK_FIRST_WINDOW;
}

static void try_merging(bss_psk_acquirer* self)
{
    bss_psk_model model = self->lead.model;
    if (!self->priors->bits && bss_psk_merge_into_qam(&model)) {
        consider(self, &model);
    }
}

/* In a set, QPSK may be 16QAM, 16QAM may be QPSK that fades, and one signal may be none. */
static void try_variations(bss_psk_acquirer* self)
{
    for (size_t s = self->lead.model.count; s-- > 0 && self->lead.model.count > 1;) {
        bss_psk_model model = self->lead.model;
        if (model.signals[s].alphabet.bits == 2 && !self->priors->bits && !is_done(self)) {
            bss_psk_make_qam(&model.signals[s]);
            bss_matrix_scale(&model.noise, 0.5);
            consider(self, &model);
        } else if (model.signals[s].alphabet.bits == 4 && !self->priors->bits &&
                   !model.signals[s].follows) {
            model.signals[s].alphabet = bss_psk_alphabet_of(2);
            fit(self, &model, true);
        }
        model = self->lead.model;
        if (!bss_psk_is_clean(&self->lead) && s < model.count) {
            bss_psk_remove(&model, s);
            consider(self, &model);
        }
    }
}

static void open_judge(bss_psk_acquirer* self, double period)
{
    const bss_psk_samples* window = self->window;
    const double room = (double)(window->to - window->from) / SEGMENT - 2;
    const size_t segments =
        (size_t)fmin(FITTED_SYMBOLS * period / SEGMENT, fmin(room, BSS_PSK_MOST_CORE));
    bss_psk_judge_open(&self->judge, window,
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
    bss_psk_priors informed = priors_beside(priors, known);
    informed.expectant = known->count > 0;
    self->priors = priors = &informed;
    self->best = best;
    self->joint_fits = 0;
    *best = self->lead = (bss_psk_hypothesis){0};
    self->lead.score = -INFINITY;
    const bss_psk_envelope seen = known->count == 0 ? bss_psk_envelope_of(window) : BSS_PSK_VARIED;
    if (seen == BSS_PSK_ON_AND_OFF) {
        return BSS_PSK_NO_FIT;
    }
    bss_psk_find_candidates(&self->finder, window, priors, &self->candidates);
    self->is_one_envelope = seen == BSS_PSK_CONSTANT;
    self->must_fit_alone = self->is_one_envelope || candidates->is_forest;
    bss_psk_candidate pairs[BSS_PSK_MOST_PAIRS][2];
    const size_t pair_count =
        known->count == 0 && may_hold_8psk_pair(self)
            ? bss_psk_find_8psk_pairs(&self->finder, window, &candidates->rates, pairs)
            : 0;
    if (candidates->count == 0 && known->count == 0 && pair_count == 0) {
        return is_hopeless(self)      ? BSS_PSK_OTHER_KIND
               : candidates->has_rate ? BSS_PSK_NO_CARRIER
                                      : BSS_PSK_NO_RATE;
    }
    const double period = known->count ? known->signals[0].clock.period
                          : pair_count ? pairs[0][0].period
                                       : candidates->items[0].period;
    bss_psk_model nothing = {.noise = self->finder.beams.covariance, .block_segments = 4 * period};
    bss_matrix_scale(&nothing.noise, period);
    open_judge(self, period);

    if (known->count > 0) {
        build_on(self, known);
    }
    try_pairs(self, &nothing, pairs, pair_count);
    if (grow(self, &nothing, candidates) || pair_count > 0) {
        dig(self);
    }
    persist(self);
    const double before_splitting = fmax(self->lead.score, 0);
    self->joint_fits = 0;
    if (!is_done(self) && self->best->model.count < 2) {
        try_one_carrier(self, &nothing);
    }
    self->joint_fits = 0;
    try_merging(self);
    try_variations(self);
    if (self->lead.score > CLEAR_GAIN * before_splitting) {
        self->joint_fits = 0;
        dig(self);
        try_merging(self);
    }
    return best->model.count > 0 ? BSS_PSK_FOUND
           : is_hopeless(self)   ? BSS_PSK_OTHER_KIND
                                 : BSS_PSK_NO_FIT;
}
