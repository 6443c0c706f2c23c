/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/growth.h"

#include "psk/guesses.h"
#include "psk/tracker.h"

#include <string.h>

enum {
    MOST_JOINT_FITS = 10, /* in each stage of a search: one takes 10 to 30 ms */
    FIT_SURVIVORS = 24,   /* wrong hypotheses fill any beam, and most are wrong */
    FEW_SURVIVORS = 8,
    MOST_TRIED = 6, /* candidates of one search for lines; the last place is kept for 8PSK */
};

/* The share of what a set leaves unexplained that is first taken as noise, when it gains a signal.
 */
#define FIRST_NOISE 0.25

#define QAM_AS_QPSK 8.0  /* an Es/N0 that 16QAM cannot pass, taken as QPSK: it shows 4 */
#define MANY_ERRORS 0.15 /* the doubt of QPSK under as much again of other signals */

bool bss_psk_fit(bss_psk_acquirer* self, const bss_psk_model* model, bool patient)
{
    if (model->count > 1 && (bss_psk_is_hopeless(self) || self->joint_fits++ >= MOST_JOINT_FITS)) {
        return false;
    }
    bss_psk_hypothesis tried = {.model = *model};
    const size_t survivors = self->block->survivors;
    self->block->survivors = bss_min(survivors, model->count > 1 ? FIT_SURVIVORS : FEW_SURVIVORS);
    bss_psk_judge_fit(&self->judge, &tried, patient);
    self->block->survivors = survivors;
    /* A signal that saves nothing must not get an impostor past its tests. */
    const bool is_padded = self->lead.model.count < model->count && self->lead.score > tried.score;
    if (tried.valid && !is_padded && tried.score > self->best->score) {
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

bool bss_psk_consider(bss_psk_acquirer* self, const bss_psk_model* model)
{
    return bss_psk_fit(self, model, false);
}

void bss_psk_persist(bss_psk_acquirer* self)
{
    const double headway = 40; /* nats */
    for (double before = 0; !bss_psk_is_done(self) && !bss_psk_is_clean(&self->lead) &&
                            self->lead.score > before + headway;) {
        before = self->lead.score;
        self->joint_fits = 0;
        bss_psk_fit(self, &self->lead.model, true);
    }
}

void bss_psk_add_signal(const bss_psk_acquirer* self, bss_psk_model* model,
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
                 (candidate->sides < BSS_PSK_FAINT_SIDES || self->lead.doubt > MANY_ERRORS ||
                  bss_psk_stagger(signal->clock.time, candidate->time, signal->clock.period) < 0.1);
    }
    return found;
}

/* Adds a candidate to a set, as 16QAM if that is clearly what it is. True if it takes the lead. */
static bool extend(bss_psk_acquirer* self, bss_psk_model* set, const bss_psk_candidate* candidate)
{
    const unsigned known_bits = self->priors->bits;
    bss_psk_model qam = *set;
    bss_psk_add_signal(self, set, candidate, known_bits ? known_bits : candidate->bits);
    bool leads = bss_psk_consider(self, set);
    const bool settled =
        bss_psk_is_done(self) || (leads && bss_psk_is_clean(&self->lead) &&
                                  self->lead.model.signals[qam.count].snr > QAM_AS_QPSK);
    if (candidate->bits == 2 && !known_bits && !settled && !self->is_one_envelope &&
        (leads || qam.count == 0)) {
        bss_psk_add_signal(self, &qam, candidate, 4);
        const bool better = bss_psk_consider(self, &qam);
        *set = better && self->lead.valid ? qam : *set;
        leads |= better;
    }
    return leads;
}

bool bss_psk_grow(bss_psk_acquirer* self, const bss_psk_model* from,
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
    for (size_t i = 0;
         i < count && !bss_psk_is_done(self) && !(led && bss_psk_is_clean(&self->lead)); i++) {
        bss_psk_model alone = base;
        led |= extend(self, &alone, fresh[i]);
        together = i == 0 ? alone : together;
    }
    for (size_t i = 1; i < count && together.count < self->priors->most_signals &&
                       !bss_psk_is_done(self) && !(led && bss_psk_is_clean(&self->lead));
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
        together = !leads && candidate.sides < BSS_PSK_FAINT_SIDES ? before : together;
        led |= leads;
    }
    return led;
}

bss_psk_priors bss_psk_priors_beside(const bss_psk_priors* priors, const bss_psk_model* model)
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
    if (bss_psk_is_done(self) || bss_psk_is_hopeless(self) || count == 0 ||
        count >= self->priors->most_signals || self->joint_fits >= MOST_JOINT_FITS) {
        return false;
    }
    bss_psk_samples residual = *self->window;
    memcpy(residual.at, self->residual, sizeof residual.at);
    const size_t survivors = self->block->survivors;
    self->block->survivors = bss_min(survivors, FEW_SURVIVORS);
    bss_psk_cancel_throughout(self->block, self->window, fitted, spared, residual.at);
    self->block->survivors = survivors;
    const bss_psk_priors priors = bss_psk_priors_beside(self->priors, base);
    bss_psk_find_candidates(&self->finder, &residual, &priors, &self->fainter);
    self->fainter.count = bss_min(self->fainter.count, self->fainter.is_unlikely ? 1 : SIZE_MAX);
    return bss_psk_grow(self, base, &self->fainter);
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
           self->lead.score > BSS_PSK_CLEAR_GAIN * fabs(lead.score);
}

void bss_psk_dig(bss_psk_acquirer* self)
{
    for (bool going = true; going;) {
        const bss_psk_model* lead = &self->lead.model;
        const size_t count = lead->count;
        going =
            look_again(self) || ((count == 1 || self->lead.score > 0) &&
                                 look_beneath(self, lead, lead, SIZE_MAX) && lead->count > count);
    }
}

void bss_psk_build_on(bss_psk_acquirer* self, const bss_psk_model* known)
{
    const bool fits = bss_psk_consider(self, known);
    const bss_psk_model fitted = fits ? self->lead.model : *known;
    bss_psk_model base = *known;
    base.noise = fitted.noise;
    if (!bss_psk_is_clean(&self->lead)) {
        bss_psk_grow(self, &base, &self->candidates);
    }
    if (look_beneath(self, &fitted, &base, SIZE_MAX) || self->lead.model.count > known->count) {
        bss_psk_dig(self);
    }
}
