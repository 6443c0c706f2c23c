/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/acquire.h"

#include "psk/tracker.h"

#include <string.h>

enum {
    SEGMENT = BSS_PSK_SEGMENT,
    FITTED_SYMBOLS = 720,
    FIT_SURVIVORS = 32, /* wrong hypotheses fill any beam, and most are wrong */
    CANCEL_SURVIVORS = 12,
    MOST_TRIED = 5, /* candidates of one search for lines */
};
#define USUAL_ROLL_OFF 0.35
#define QAM_MOMENT 0.68 /* |E a^4| of 16QAM */
/* The share of what a set leaves unexplained that is first taken as noise, when it gains a signal.
 */
#define FIRST_NOISE 0.25
/* Above this Es/N0, a signal's lines are its own: another on its carrier shows in the residual. */
#define CLEAN_SNR 10.0

struct bss_psk_acquirer {
    bss_psk_block* block;
    size_t most_signals;
    bss_psk_candidate_finder finder;
    bss_psk_judge judge;
    float complex* residual[BSS_PSK_ANTENNAS];

    const bss_psk_samples* window;
    const bss_psk_priors* priors;
    bss_psk_candidates candidates, fainter;
    bss_psk_hypothesis* best;
    bss_psk_hypothesis lead; /* the best with a signal, even if it saves nothing yet */
};

bss_psk_acquirer* bss_psk_acquirer_take(bss_arena* arena, bss_psk_block* block, size_t antennas,
                                        size_t most_signals)
{
    bss_psk_acquirer* self = BSS_TAKE(arena, bss_psk_acquirer, 1);
    if (!self || !block) {
        return NULL;
    }
    self->block = block;
    self->most_signals = most_signals;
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

/* True if the model takes the lead. */
static bool consider(bss_psk_acquirer* self, const bss_psk_model* model)
{
    bss_psk_hypothesis tried = {.model = *model};
    bss_psk_judge_fit(&self->judge, &tried);
    if (tried.valid && tried.score > self->best->score) {
        *self->best = tried;
    }
    const bool leads = tried.valid && tried.score > self->lead.score;
    if (leads) {
        self->lead = tried;
    }
    return leads;
}

static void add_signal(const bss_psk_acquirer* self, bss_psk_model* model,
                       const bss_psk_candidate* candidate, unsigned bits)
{
    const double period = candidate->period;
    const double symbols = (double)(self->window->to - self->window->from) / period;
    bss_psk_signal* signal = &model->signals[model->count++];
    *signal = (bss_psk_signal){
        bss_psk_alphabet_of(bits),
        /* Lines place the time within a tenth of a symbol, and the rate within half a bin. */
        {0, candidate->time, period, pow(0.1 * period, 2), 0, pow(0.5 * period / symbols, 2)},
        bss_psk_root_pulse(USUAL_ROLL_OFF),
        candidate->frequency,
        bss_psk_middle(self->window),
        .first = -BSS_PSK_ENDLESS,
        .end = BSS_PSK_ENDLESS};
    for (size_t a = 0; a < BSS_PSK_ANTENNAS; a++) {
        signal->gain[a] = candidate->amplitude * candidate->signature[a] /
                          (bits == 4 ? pow(QAM_MOMENT, 0.25) : 1);
    }
    bss_matrix_scale(&model->noise, FIRST_NOISE);
    for (size_t a = 0; a < model->noise.rows; a++) {
        BSS_AT(&model->noise, a, a) +=
            (1 - FIRST_NOISE) * fmax(self->window->floor, self->judge.floor);
    }
}

/* Wrong decisions leave a signal's own lines in the residual. */
static bool is_in(const bss_psk_acquirer* self, const bss_psk_model* model,
                  const bss_psk_candidate* candidate)
{
    const double length = (double)(self->window->to - self->window->from);
    bool found = false;
    for (size_t s = 0; s < model->count; s++) {
        const bss_psk_signal* signal = &model->signals[s];
        const double apart = fabs(signal->frequency - candidate->frequency);
        found |= (apart * length < BSS_TWO_PI / 2 || apart * candidate->period < 1e-3) &&
                 (candidate->sides < 8 ||
                  bss_psk_stagger(signal->clock.time, candidate->time, signal->clock.period) < 0.1);
    }
    return found;
}

/* Tries the base with the likeliest candidate, with the two likeliest, and so on: signals of equal
 * power fit only together. Those that add nothing to the ones before are tried alone too. */
static bool grow(bss_psk_acquirer* self, const bss_psk_model* from,
                 const bss_psk_candidates* candidates)
{
    const bss_psk_model base = *from;
    const unsigned known_bits = self->priors->bits;
    bss_psk_model together = base;
    bool led = false;
    for (size_t i = 0, tried = 0; i < candidates->count && tried < MOST_TRIED && !is_done(self);
         i++) {
        const bss_psk_candidate* candidate = &candidates->items[i];
        const unsigned bits = known_bits ? known_bits : candidate->bits;
        if (is_in(self, &base, candidate)) {
            continue;
        }
        bool leads = false;
        if (together.count < self->most_signals) {
            add_signal(self, &together, candidate, bits);
            leads = consider(self, &together);
        }
        if (tried++ > 0 && !leads &&
            (base.count > 0 || candidate->bits == 3 || self->best->score <= 0)) {
            bss_psk_model alone = base;
            add_signal(self, &alone, candidate, bits);
            leads = consider(self, &alone);
        }
        if (tried <= 2 && bits == 2 && !known_bits && !is_done(self)) {
            bss_psk_model qam = base;
            add_signal(self, &qam, candidate, 4);
            leads |= consider(self, &qam);
        }
        led |= leads;
    }
    return led;
}

/* The window with a model's signals taken away, by soft decisions. */
static bss_psk_samples cancel(bss_psk_acquirer* self, const bss_psk_model* from)
{
    bss_psk_block* block = self->block;
    const bss_psk_samples* window = self->window;
    const size_t survivors = block->survivors;
    bss_psk_samples residual = *window;
    memcpy(residual.at, self->residual, sizeof residual.at);
    block->survivors = bss_min(survivors, CANCEL_SURVIVORS);
    for (int direction = -1; direction <= 1; direction += 2) {
        bss_psk_model model = *from;
        bss_psk_walk walk = {direction, (int64_t)bss_psk_middle(window),
                             direction > 0 ? window->to : window->from, .hurried = true};
        while (walk.at != walk.limit) {
            const int64_t before = walk.at;
            bss_psk_step(block, window, &model, &walk);
            if (block->searched) {
                bss_psk_remodulate(block, &model, BSS_PSK_SOFT);
            }
            const int64_t first = direction > 0 ? before : walk.at;
            for (size_t a = 0; a < window->antennas; a++) {
                memcpy(residual.at[a] + (first - window->from),
                       block->residual[a] + (first - block->origin),
                       (size_t)(direction * (walk.at - before)) * sizeof(float complex));
            }
        }
    }
    block->survivors = survivors;
    return residual;
}

/* A weaker signal's lines show once the stronger ones are gone. */
static void look_beneath(bss_psk_acquirer* self)
{
    bool led = true;
    while (led && !is_done(self) && self->lead.model.count > 0 &&
           self->lead.model.count < self->most_signals) {
        const size_t count = self->lead.model.count;
        const bss_psk_samples residual = cancel(self, &self->lead.model);
        bss_psk_priors priors = *self->priors;
        for (size_t s = 0; s < count && priors.count < BSS_COUNT(priors.likely_rates); s++) {
            priors.likely_rates[priors.count++] = 1 / self->lead.model.signals[s].clock.period;
        }
        bss_psk_find_candidates(&self->finder, &residual, &priors, &self->fainter);
        led = grow(self, &self->lead.model, &self->fainter) && self->lead.model.count > count;
    }
}

static void try_one_carrier(bss_psk_acquirer* self, const bss_psk_model* nothing)
{
    const bss_psk_model* best = &self->best->model;
    const bss_psk_candidate* merged = &self->candidates.items[0];
    if (self->candidates.count == 0 || merged->bits > 2 || self->most_signals < 2 ||
        (best->count > 0 &&
         best->signals[0].snr > CLEAN_SNR * bss_psk_least_snr(&best->signals[0].alphabet))) {
        return;
    }
    bss_psk_candidate pairs[BSS_PSK_MOST_PAIRS][2];
    const size_t count = bss_psk_split(merged, bss_psk_middle(self->window), pairs);
    for (size_t i = 0; i < count && !is_done(self); i++) {
        bss_psk_model model = *nothing;
        add_signal(self, &model, &pairs[i][0], merged->bits);
        add_signal(self, &model, &pairs[i][1], merged->bits);
        consider(self, &model);
    }
}

/* In a set, a QPSK signal may be 16QAM, and one signal may be none. */
static void try_variations(bss_psk_acquirer* self)
{
    for (size_t s = self->lead.model.count; s-- > 0 && self->lead.model.count > 1;) {
        bss_psk_model model = self->lead.model;
        if (model.signals[s].alphabet.bits == 2 && !self->priors->bits && !is_done(self)) {
            model.signals[s].alphabet = bss_psk_alphabet_of(4);
            model.signals[s].follows = 0;
            model.signals[s].output = NULL;
            bss_matrix_scale(&model.noise, 0.5);
            consider(self, &model);
        }
        model = self->lead.model;
        if (model.signals[s].snr < 2.5 * bss_psk_least_snr(&model.signals[s].alphabet)) {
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
    self->priors = priors;
    self->best = best;
    *best = self->lead = (bss_psk_hypothesis){0};
    self->lead.score = -INFINITY;
    bss_psk_find_candidates(&self->finder, window, priors, &self->candidates);
    if (candidates->count == 0 && known->count == 0) {
        return candidates->has_rate ? BSS_PSK_NO_CARRIER : BSS_PSK_NO_RATE;
    }
    const double period =
        known->count ? known->signals[0].clock.period : candidates->items[0].period;
    bss_psk_model nothing = {.noise = self->finder.beams.covariance, .block_segments = 4 * period};
    bss_matrix_scale(&nothing.noise, period);
    open_judge(self, period);

    const size_t survivors = self->block->survivors;
    self->block->survivors = bss_min(survivors, FIT_SURVIVORS);
    if (known->count > 0) {
        consider(self, known);
        look_beneath(self);
    }
    if (grow(self, &nothing, candidates)) {
        look_beneath(self);
    }
    if (!is_done(self) && self->lead.model.count < 2) {
        try_one_carrier(self, &nothing);
    }
    try_variations(self);
    self->block->survivors = survivors;
    return best->model.count > 0 ? BSS_PSK_FOUND : BSS_PSK_NO_FIT;
}
