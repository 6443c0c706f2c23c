/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/keying.h"

/* In nats. A stranger's key-up may be anywhere in time and frequency: an hour of a wide capture has
 * e^24 places for one. Each antenna then adds the parameters of its direction. */
static const double STRANGER = 24;
/* A channel that is in use is far likelier to get one. */
static const double NEWCOMER = 8;
static const double STRANGER_AN_ANTENNA = 2;
static const double RETURN = BSS_KEY_DOWN;
/* A source that is silent for no more than this many shortest segments has only paused. */
enum { PAUSE_STEPS = 3 };

/* A stranger's SNR once the others are nulled. */
static const double LEAST_SINR = 0.7;

typedef struct {
    const bss_sources* sources;
    const bss_observation* seen;
    bss_span frames;
    int64_t step;
    bss_mixture before, best;
} search;

double bss_key_up_price(size_t antennas, bool in_use)
{
    return (in_use ? NEWCOMER : STRANGER) + STRANGER_AN_ANTENNA * (double)antennas;
}

static bss_member known_member(const bss_sources* sources, size_t index)
{
    const bss_belief* belief = &sources->at[index].belief;
    return (bss_member){
        .prior = belief, .source = index, .signature = belief->signature, .power = belief->power};
}

/* For adding one to this mixture. Two at once are as rare as ever. */
static double stranger_penalty(const search* self, const bss_mixture* mixture)
{
    bool in_use = self->before.count > 0;
    for (size_t k = 0; k < mixture->count; k++) {
        in_use = in_use && mixture->members[k].prior;
    }
    return bss_key_up_price(self->seen->covariance.rows, in_use);
}

static void consider(search* self, bss_mixture* candidate)
{
    bss_mixture_fit(candidate, self->seen);
    if (candidate->cost < self->best.cost) {
        self->best = *candidate;
    }
}

/* A fit bends the known members towards whatever is missing. This undoes that. */
static void relax(const search* self, bss_mixture* mixture)
{
    for (size_t k = 0; k < mixture->count; k++) {
        bss_member* member = &mixture->members[k];
        if (member->prior) {
            member->signature = self->sources->at[member->source].belief.signature;
            member->power = member->prior->power;
        }
    }
}

static bool may_return(const search* self, const bss_mixture* mixture, size_t index)
{
    const bss_source* source = &self->sources->at[index];
    for (size_t k = 0; k < mixture->count; k++) {
        if (mixture->members[k].prior && mixture->members[k].source == index) {
            return false;
        }
    }
    return source->state != BSS_ON &&
           bss_spans_meet(self->frames, bss_span_widened(source->frames, PAUSE_STEPS * self->step));
}

bool bss_adds_a_dimension(bss_mixture* others, const bss_member* stranger, size_t antennas)
{
    if (others->count >= antennas) {
        return true;
    }
    bss_matrix inverse;
    bss_mixture_saturate(others);
    bss_mixture_invert(others, antennas, &inverse);
    return bss_member_sinr(stranger, &inverse) > LEAST_SINR;
}

/* To those that were on before, and to the others that have come. */
static bool adds_a_dimension(const search* self, const bss_mixture* mixture)
{
    const size_t size = self->seen->covariance.rows;
    const bss_member* stranger = &mixture->members[mixture->count - 1];
    bss_mixture known = self->before;
    for (size_t k = 0; k + 1 < mixture->count && known.count < size; k++) {
        if (!mixture->members[k].prior ||
            self->sources->at[mixture->members[k].source].state != BSS_ON) {
            known.members[known.count++] = mixture->members[k];
        }
    }
    return bss_adds_a_dimension(&known, stranger, size);
}

static void try_key_ups(search* self, const bss_mixture* base)
{
    if (base->count == BSS_MOST_AT_ONCE) {
        return;
    }
    bss_mixture candidate = *base;
    const double penalty = stranger_penalty(self, base);
    const double gain = bss_mixture_grow(&candidate, self->seen);
    for (size_t i = 0; i < self->sources->count && gain > RETURN; i++) {
        if (may_return(self, base, i)) {
            bss_mixture known = *base;
            known.members[known.count] = known_member(self->sources, i);
            known.members[known.count++].resumed = self->sources->at[i].state == BSS_OFF;
            known.penalty += RETURN;
            consider(self, &known);
        }
    }
    /* The fit can gain more than the first step did, by refitting the others. */
    if (gain > penalty / 2 && adds_a_dimension(self, &candidate)) {
        candidate.penalty += penalty;
        consider(self, &candidate);
    }
}

static void try_key_downs(search* self, const bss_mixture* fitted, const bss_mixture* relaxed)
{
    for (size_t k = 0; k < fitted->count; k++) {
        const bss_member* member = &fitted->members[k];
        if (member->prior && member->strain < BSS_KEY_DOWN / 2 && member->power > 1) {
            continue;
        }
        bss_mixture candidate = *relaxed;
        candidate.members[k] = candidate.members[--candidate.count];

        const bool was_on = member->prior && self->sources->at[member->source].state == BSS_ON;
        candidate.penalty += was_on          ? BSS_KEY_DOWN
                             : member->prior ? -RETURN
                                             : -stranger_penalty(self, &candidate);
        /* Another may have keyed up in the same moment. */
        if (was_on) {
            try_key_ups(self, &candidate);
        }
        consider(self, &candidate);
    }
}

void bss_choose_keying(const bss_sources* sources, bss_span frames, int64_t step,
                       const bss_observation* seen, bss_mixture* mixture)
{
    search self = {sources, seen, frames, step, .best = {.noise = mixture->noise}};
    for (size_t i = 0; i < sources->count && self.best.count < BSS_MOST_AT_ONCE; i++) {
        if (sources->at[i].state == BSS_ON) {
            self.best.members[self.best.count++] = known_member(sources, i);
        }
    }
    self.before = self.best;
    bss_mixture_fit(&self.best, seen);
    for (size_t move = 0; move < (size_t)2 * BSS_MOST_AT_ONCE; move++) {
        const bss_mixture fitted = self.best;
        bss_mixture relaxed = fitted;
        relax(&self, &relaxed);
        try_key_ups(&self, &relaxed);
        try_key_downs(&self, &fitted, &relaxed);
        if (!(self.best.cost < fitted.cost)) {
            break;
        }
    }
    *mixture = self.best;
}
