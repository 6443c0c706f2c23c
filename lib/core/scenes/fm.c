/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A voice on narrowband FM. It babbles: each syllable is a vowel, with a pitch that glides.
 *
 * Its frequencies are in hertz for a deviation of 2.5 kHz, and scale with the deviation. */
#include "scenes/waveform.h"

#include "base/numbers.h"

enum { DEVIATION, PITCH };

static const bss_option options[] = {
    {"deviation", BSS_OPTION_NUMBER, 0.05, 1e-5, 0.2, NULL, "at the peaks, in cycles a sample"},
    {"pitch", BSS_OPTION_NUMBER, 130, 80, 400, NULL, "in Hz, if the deviation stands for 2.5 kHz"},
    {0}};

static const double nominal_deviation = 2500, highest_harmonic = 3000; /* Hz */
static const double knot_rate = 24000;   /* Hz; the sound is a straight line between knots */
static const double formant_width = 120; /* Hz */
static const double vowels[][2] = {{730, 1090}, {270, 2290}, {300, 870}, {530, 1840}, {570, 840}};
enum { MOST_HARMONICS = 48 };

typedef struct {
    const bss_scene_kernels* kernels;
    bss_random random;
    double deviation, usual_pitch;

    /* The syllable. */
    size_t knot, knots, harmonics;
    double pitch, glide; /* Hz; Hz a knot */
    double complex weights[MOST_HARMONICS];
    double glottis; /* its phase, in turns */

    double last, next, between; /* two knots, and how far the frame lies from one to the other */
    double carrier;             /* its phase, in turns */
    float turns[BSS_SCENE_PIECE];
} talker;

static void begin_syllable(talker* self)
{
    const double* formants = vowels[bss_random_below(&self->random, BSS_COUNT(vowels))];
    self->knot = 0;
    self->knots = (size_t)(knot_rate * (0.12 + 0.2 * bss_random_uniform(&self->random)));
    self->pitch = self->usual_pitch * (0.85 + 0.3 * bss_random_uniform(&self->random));
    self->glide =
        self->pitch * 0.3 * (bss_random_uniform(&self->random) - 0.5) / (double)self->knots;
    self->harmonics = bss_min((size_t)(highest_harmonic / self->pitch), MOST_HARMONICS);
    double total = 0;
    for (size_t k = 0; k < self->harmonics; k++) {
        const double hertz = self->pitch * (double)(k + 1);
        self->weights[k] = 1 / (1 + I * (hertz - formants[0]) / formant_width) +
                           0.5 / (1 + I * (hertz - formants[1]) / formant_width);
        total += cabs(self->weights[k]);
    }
    for (size_t k = 0; k < self->harmonics; k++) {
        self->weights[k] /= total;
    }
}

/* From -1 to 1. */
static double next_knot(talker* self)
{
    if (self->knot == self->knots) {
        begin_syllable(self);
    }
    self->pitch += self->glide;
    self->glottis = fmod(self->glottis + self->pitch / knot_rate, 1);
    const double complex fundamental = bss_phasor(BSS_TWO_PI * self->glottis);
    double complex sum = 0;
    for (size_t k = self->harmonics; k-- > 0;) {
        sum = (sum + self->weights[k]) * fundamental;
    }
    return creal(sum) * sqrt(sin(M_PI * (double)self->knot++ / (double)self->knots));
}

static void generate(void* state, float complex* out)
{
    talker* self = state;
    const double knots_per_frame = self->deviation / nominal_deviation * knot_rate;
    for (size_t i = 0; i < BSS_SCENE_PIECE; i++) {
        self->between += knots_per_frame;
        while (self->between >= 1) {
            self->between -= 1;
            self->last = self->next;
            self->next = next_knot(self);
        }
        self->carrier += self->deviation * (self->last + (self->next - self->last) * self->between);
        self->turns[i] = (float)self->carrier;
    }
    self->carrier = fmod(self->carrier, 1);
    self->kernels->phasors(self->turns, out);
}

static bss_status create(const bss_value* values, bss_random* random, bss_arena* arena,
                         bss_wave* wave, bss_error* error)
{
    (void)error;
    talker* self = BSS_TAKE(arena, talker, 1);
    if (self) {
        self->kernels = bss_scene_kernels_select();
        self->random = bss_random_seeded(bss_random_bits(random), 0);
        self->deviation = values[DEVIATION].number;
        self->usual_pitch = values[PITCH].number;
    }
    wave->state = self;
    wave->generate = generate;
    /* Carson's rule. */
    wave->bandwidth = 2 * values[DEVIATION].number * (1 + highest_harmonic / nominal_deviation);
    return BSS_OK;
}

const bss_waveform bss_waveform_fm = {{"fm", "a babbling voice on narrowband FM", options}, create};
