/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/budget.h"

#include "ais/waveform.h"

typedef struct {
    float share;         /* of the signal's duration, earned by waiting */
    bss_ais_work start;  /* in hand at first */
    bss_ais_work saved;  /* the most that waiting leads to */
    bss_ais_work reward; /* for a success */
    bss_ais_work most;   /* in hand or owed */
} bucket;

/* Both channels together earn 4% of a core. A failed collision takes about 20 ms, so one success
 * pays for the run of failures that a crowd may bring. */
static const bucket lone = {0.008F, 10e3F, 20e3F, 300, 20e3F};
static const bucket collision = {0.012F, 40e3F, 150e3F, 150e3F, 600e3F};

#define TRIAL_TRUST 0.1F

bss_ais_budget bss_ais_budget_start(bool on_trial)
{
    const float trust = on_trial ? TRIAL_TRUST : 1;
    return (bss_ais_budget){trust * lone.start, trust * collision.start, trust};
}

static bss_ais_work after_waiting(const bucket* rules, bss_ais_work credit, float samples)
{
    const float microseconds = (float)(1e6 / BSS_AIS_CHANNEL_RATE) * samples;
    return fmaxf(credit, fminf(credit + rules->share * microseconds, rules->saved));
}

void bss_ais_budget_wait(bss_ais_budget* budget, int samples)
{
    budget->lone = after_waiting(&lone, budget->lone, budget->trust * (float)samples);
    budget->collision =
        after_waiting(&collision, budget->collision, budget->trust * (float)samples);
}

static bss_ais_work after_work(const bucket* rules, bss_ais_work credit, bss_ais_work work,
                               bool success)
{
    return success ? fminf(credit + rules->reward, rules->most)
                   : fmaxf(credit - work, -rules->most);
}

void bss_ais_settle_lone(bss_ais_budget* budget, bss_ais_work work, bool received)
{
    budget->lone = after_work(&lone, budget->lone, work, received);
    budget->trust = received ? 1 : budget->trust;
}

void bss_ais_settle_collision(bss_ais_budget* budget, bss_ais_work work, bool resolved)
{
    budget->collision = after_work(&collision, budget->collision, work, resolved);
}
