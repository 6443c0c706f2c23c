/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/tuning.h"

#include "base/numbers.h"

/* Equiripple, with aliases at least 81 dB down. */
static const bss_halfband halfbands[] = {
    {0.034, 2, {0.28215192F, -0.03215192F}},
    {0.075, 3, {0.29599028F, -0.05359968F, 0.00760940F}},
    {0.105, 4, {0.30346814F, -0.06826797F, 0.01738630F, -0.00258647F}},
    {0.148, 6, {0.31091373F, -0.08563769F, 0.03458190F, -0.01304862F, 0.00389010F, -0.00069943F}},
    {0.2,
     12,
     {0.31645718F, -0.10064435F, 0.05493294F, -0.03395780F, 0.02169575F, -0.01376437F, 0.00848392F,
      -0.00496827F, 0.00272014F, -0.00133901F, 0.00057488F, -0.00019102F}},
};

/* These keep the plan within BSS_MOST_HALVINGS and BSS_MOST_RESAMPLER_TAPS. */
static const double least_pass = 1e-7;
static const double sharpest = 1.05; /* stop over pass */

bss_tuning_plan bss_plan_tuning(const bss_tuning* tuning)
{
    const double band = 1 / tuning->ratio;
    bss_tuning_plan plan = {
        .pass = bss_clamp(tuning->pass, least_pass, fmin(BSS_WIDEST_PASS, band / sharpest))};
    plan.stop = bss_clamp(tuning->stop, sharpest * plan.pass, fmin(band, 1 - plan.pass));
    double stop = plan.stop;
    for (size_t shortest = 0; shortest < BSS_COUNT(halfbands);) {
        if (stop > halfbands[shortest].clean) {
            shortest++;
        } else {
            plan.halfbands[plan.halvings++] = &halfbands[shortest];
            stop *= 2;
        }
    }
    return plan;
}
