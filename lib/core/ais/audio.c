/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/audio.h"

#include "ais/equaliser.h"
#include "ais/frame.h"
#include "ais/verify.h"
#include "base/numbers.h"

#include <sys/param.h>

enum {
    TRIALS = 24, /* of repaired frames, for one preamble */
    PASSES = 3,
    TRAINING_SYMBOLS = 232, /* at most: the shortest that a frame of one slot lasts */
};

#define LEAST_MATCH 0.35F /* the share of the audio's power that a preamble must explain */
#define DEVIATION                                                                                  \
    ((float)M_PI * BSS_AIS_MODULATION_INDEX / BSS_AIS_OVERSAMPLING) /* radians a sample */

struct bss_ais_audio {
    /* The frequency of preamble 0 in the real parts and of 2 in the imaginary, less their means.
     * The other two preambles are their negatives. */
    float complex shapes[BSS_AIS_KNOWN_SAMPLES];
    float means[2], energies[2];
    bss_ais_timing timing;
    bss_ais_lattice lattice;
    bss_ais_track track;
    float burst[BSS_AIS_AUDIO_SAMPLES];
};

typedef struct {
    int first; /* sample of the known part */
    int preamble;
    float match;
    float gain, offset; /* audio = gain * frequency + offset */
} preamble_fit;

#define START_DELAY 1.5 /* samples from a symbol's sample 0 to its start */

static void draw_shape(bss_ais_audio* audio, int form)
{
    int8_t symbols[BSS_AIS_DATA_START];
    bss_ais_preamble(2 * form, symbols);

    float shape[BSS_AIS_KNOWN_SAMPLES];
    for (int n = 0; n < BSS_AIS_KNOWN_SAMPLES; n++) {
        shape[n] = BSS_AIS_MODULATION_INDEX *
                   bss_ais_phase_step(&audio->timing, symbols, BSS_AIS_ANCHOR_SAMPLES + n);
        audio->means[form] += shape[n] / BSS_AIS_KNOWN_SAMPLES;
    }
    for (int n = 0; n < BSS_AIS_KNOWN_SAMPLES; n++) {
        const float centred = shape[n] - audio->means[form];
        audio->shapes[n] += form ? I * centred : centred;
        audio->energies[form] += centred * centred;
    }
}

bss_ais_audio* bss_ais_audio_create(bss_arena* arena)
{
    bss_ais_audio* audio = BSS_TAKE(arena, bss_ais_audio, 1);
    if (audio) {
        audio->timing = bss_ais_timing_at(START_DELAY);
        draw_shape(audio, 0);
        draw_shape(audio, 1);
        bss_ais_lattice_init(&audio->lattice, arena);
    }
    return audio;
}

/* `sum` and `total` are those of the preamble's length of samples, and of their squares. */
static preamble_fit fit_preamble(const bss_ais_audio* audio, const bss_ais_residual* samples,
                                 int first, float sum, float total)
{
    const float complex* x = samples->samples[0] + first;
    const float mean = sum / BSS_AIS_KNOWN_SAMPLES;
    const float energy =
        fmaxf(total - BSS_AIS_KNOWN_SAMPLES * mean * mean, 1e-3F * total) + (float)BSS_AIS_SILENCE;
    const float complex both = bss_inner_product(audio->shapes, x, BSS_AIS_KNOWN_SAMPLES);
    const int form = fabsf(cimagf(both)) > fabsf(crealf(both));
    const float correlation = form ? cimagf(both) : crealf(both);
    const float gain = correlation / audio->energies[form];
    return (preamble_fit){first, 2 * form + (gain < 0), gain * correlation / energy, fabsf(gain),
                          mean - gain * audio->means[form]};
}

static preamble_fit best_fit(const bss_ais_audio* audio, const bss_ais_residual* samples, int from,
                             int to)
{
    preamble_fit best = {0};
    const float complex* x = samples->samples[0];
    double sum = 0;
    double total = 0;
    for (int n = from; n < from + BSS_AIS_KNOWN_SAMPLES; n++) {
        sum += crealf(x[n]);
        total += (double)crealf(x[n]) * crealf(x[n]);
    }
    for (int first = from; first < to; first++) {
        const preamble_fit here =
            fit_preamble(audio, samples, first, (float)sum, (float)fmax(total, 0));
        const double leaving = crealf(x[first]);
        const double coming = crealf(x[first + BSS_AIS_KNOWN_SAMPLES]);
        sum += coming - leaving;
        total += coming * coming - leaving * leaving;
        best = here.match > best.match ? here : best;
    }
    return best;
}

/* In radians a sample of the channel, and at the equaliser's rate. */
static void cut_out_burst(bss_ais_audio* audio, const float complex* samples, preamble_fit fit)
{
    const float complex* x = samples + fit.first - BSS_AIS_ANCHOR_SAMPLES;
    for (int n = 0; n < BSS_AIS_AUDIO_SAMPLES; n++, x += 2) {
        audio->burst[n] = (crealf(x[0] + x[1]) / 2 - fit.offset) / fit.gain;
    }
}

static bool decode(bss_ais_audio* audio, preamble_fit fit)
{
    bss_ais_track* track = &audio->track;
    const float noise = audio->energies[0] / BSS_AIS_KNOWN_SAMPLES * fmaxf(1 / fit.match - 1, 0);
    const bss_ais_equaliser ideal = bss_ais_ideal_equaliser(&audio->timing, noise);
    bss_ais_equaliser equaliser = ideal;
    bss_ais_preamble(fit.preamble, track->symbols);
    track->length = BSS_AIS_MAX_SAMPLES;
    track->alone = true;
    int trials = TRIALS;
    for (int pass = 0; pass < PASSES; pass++) {
        bss_ais_equalise(&equaliser, audio->burst, &audio->lattice, track);
        track->frame_end = bss_ais_find_closing_flag(track->symbols, BSS_AIS_MAX_SYMBOLS);
        int granted =
            pass > 0 ? trials / 2 : 0; /* the ideal equaliser's odds are not to be trusted */
        trials -= granted;
        if (bss_ais_verify(&audio->lattice, 0, track, &granted)) {
            return true;
        }
        trials += granted;
        const int count = MIN(track->frame_end, BSS_AIS_MAX_SYMBOLS);
        bss_ais_level_baseline(&ideal, track->symbols, count, audio->burst);
        if (!bss_ais_train_equaliser(&equaliser, audio->burst, track->symbols,
                                     MIN(count, TRAINING_SYMBOLS))) {
            break;
        }
    }
    return false;
}

const bss_ais_track* bss_ais_decode_audio(bss_ais_audio* audio, const bss_ais_residual* samples,
                                          int from, int to)
{
    const preamble_fit fit = best_fit(audio, samples, from, to);
    /* The training bits repeat, so a preamble also matches in part before it has all come. */
    if (fit.match < LEAST_MATCH ||
        best_fit(audio, samples, to, fit.first + BSS_AIS_KNOWN_SAMPLES).match > fit.match) {
        return NULL;
    }
    cut_out_burst(audio, samples->samples[0], fit);
    if (!decode(audio, fit)) {
        return NULL;
    }
    bss_ais_track* track = &audio->track;
    const int slip = bss_ais_find_slip(track->symbols);
    track->sync.start = fit.first + START_DELAY + (slip - BSS_AIS_ANCHOR) * BSS_AIS_OVERSAMPLING;
    track->sync.carrier = fit.offset / fit.gain;
    track->steering[0] = fit.gain * DEVIATION;
    return track;
}
