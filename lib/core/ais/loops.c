/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/loops.h"

#define SQUARE(x) ((x) * (x))

/* Standard deviations of what acquisition leaves, and of what a refit does. */
static const struct {
    float phase, hertz, index, amplitude;
} deviations[] = {{0.2F, 50, 0.025F, 0.12F}, {0.2F, 15, 0.015F, 0.08F}};

/* Variances gained in a symbol. */
#define DRIFT_DIFFUSION 1e-9F
#define AMPLITUDE_DIFFUSION 2e-5F
#define LEAST_AMPLITUDE_GAIN 0.026F /* a symbol: at any noise, a burst that ends must soon fade */

/* A settling carrier: its error at the anchor, how far it moves in a symbol at first, and the share
 * of that variance which is left a symbol later. */
#define SETTLING_ERROR (600 * BSS_AIS_RADIANS_PER_HERTZ)
#define SETTLING_STEP (150 * BSS_AIS_RADIANS_PER_HERTZ)
#define SETTLING_DECAY 0.95F
#define SETTLING_PHASE 0.7F /* radians: the preamble's mean phase says little of its first */

bss_ais_loops bss_ais_loops_start(const bss_ais_track* track, float phase_diffusion)
{
    const bool refitted = track->fits > 0;
    bss_ais_loops loops = {
        .phase = SQUARE(deviations[refitted].phase),
        .drift = SQUARE(deviations[refitted].hertz * BSS_AIS_RADIANS_PER_HERTZ),
        .index = SQUARE(deviations[refitted].index),
        .amplitude = SQUARE(deviations[refitted].amplitude),
        .phase_diffusion = phase_diffusion + track->oscillator.phase_diffusion,
    };
    if (track->oscillator.settling) {
        loops.phase = SQUARE(SETTLING_PHASE);
        loops.drift = SQUARE(SETTLING_ERROR);
        loops.drift_diffusion = SQUARE(SETTLING_STEP);
    }
    return loops;
}

void bss_ais_loops_update(bss_ais_loops* loops, float noise, bss_ais_user_step* step)
{
    const float n = BSS_AIS_OVERSAMPLING;
    const float measurement = noise / (2 * n); /* of one real part, averaged over a symbol */

    /* An error in the index makes the phase stray as the symbols add up. */
    const float index_diffusion = SQUARE((float)M_PI) * loops->index;
    loops->phase +=
        n * (2 * loops->phase_drift + n * loops->drift + loops->phase_diffusion) + index_diffusion;
    loops->phase_drift += n * loops->drift;
    loops->drift += DRIFT_DIFFUSION + loops->drift_diffusion;
    loops->drift_diffusion *= SETTLING_DECAY;
    const float precision = 1 / (loops->phase + measurement);
    const float phase_gain = loops->phase * precision;
    const float drift_gain = loops->phase_drift * precision;
    loops->drift -= drift_gain * loops->phase_drift;
    loops->phase_drift *= 1 - phase_gain;
    loops->phase *= 1 - phase_gain;

    /* The mean square of the phase error that a unit error in the index leaves in the loop. It
     * varies with the symbols, so the index moves and gains trust at half the rate it could. */
    const float sensitivity = SQUARE((float)M_PI) / (2 * phase_gain + 0.1F);
    const float index_gain = loops->index / (1 / precision + sensitivity * loops->index * 2);
    loops->index *= 1 - index_gain * sensitivity / 2;

    loops->amplitude += AMPLITUDE_DIFFUSION + measurement * SQUARE(LEAST_AMPLITUDE_GAIN);
    const float amplitude_gain = loops->amplitude / (loops->amplitude + measurement);
    loops->amplitude *= 1 - amplitude_gain;

    step->phase_gain = phase_gain / n;
    step->drift_gain = drift_gain / n;
    step->index_gain = index_gain / n;
    step->amplitude_gain = amplitude_gain / n;
}
