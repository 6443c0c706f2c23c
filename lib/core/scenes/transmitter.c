/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scenes/transmitter.h"

#include "base/numbers.h"
#include "base/status.h"

#include <string.h>

enum { AMPLITUDE, FREQUENCY, PHASE, KEY_UP, DURATION, INTERVAL, COMMON_OPTIONS };

static const bss_option common[] = {
    {"amplitude", BSS_OPTION_NUMBER, 1, 0, 1e12, NULL, "root-mean-square"},
    {"frequency", BSS_OPTION_NUMBER, NAN, -0.5, 0.5, NULL,
     "of the carrier, in cycles a sample; 0 unless given, or 0.25 in a real scene"},
    {"phase", BSS_OPTION_NUMBER, NAN, -BSS_TWO_PI, BSS_TWO_PI, NULL,
     "of the carrier at the start, in radians; random unless given"},
    {"key_up", BSS_OPTION_NUMBER, 0, 0, 1e15, NULL, "the sample at which it first comes on"},
    {"duration", BSS_OPTION_NUMBER, NAN, 1, 1e15, NULL,
     "samples for which it is on, if not for good"},
    {"interval", BSS_OPTION_NUMBER, NAN, 1, 1e15, NULL,
     "samples from one key-up to the next, if any"},
    {0}};

static const double passband_centre = 0.25; /* cycles a sample */
/* Keying takes this long, in samples times the bandwidth, so that it splashes no wider. */
static const double ramp_times_bandwidth = 4;

const bss_option* bss_signal_options(void)
{
    return common;
}

static bss_status check(size_t option, double value, bss_error* error)
{
    const bss_option* limits = &common[option];
    return bss_check_range(error, limits->name, value, limits->least, limits->most);
}

bss_status bss_transmitter_set_amplitude(bss_transmitter* self, double amplitude, bss_error* error)
{
    BSS_TRY(check(AMPLITUDE, amplitude, error));
    self->amplitude = amplitude;
    return BSS_OK;
}

bss_status bss_transmitter_set_frequency(bss_transmitter* self, double frequency, bss_error* error)
{
    BSS_TRY(check(FREQUENCY, frequency, error));
    self->frequency = frequency;
    const double complex step = bss_phasor(BSS_TWO_PI * frequency);
    double complex phasor = 1;
    for (size_t i = 0; i < BSS_SCENE_PIECE; i++, phasor *= step) {
        self->carrier[i] = (float complex)phasor;
    }
    return BSS_OK;
}

static double given_or(bss_value value, double otherwise)
{
    return isnan(value.number) ? otherwise : value.number;
}

bss_status bss_transmitter_create(bss_transmitter* self, const bss_signal* signal,
                                  bss_sample_type type, bss_random random, bss_arena* arena,
                                  bss_error* error)
{
    const bss_waveform* waveform = bss_find_waveform(signal->waveform, error);
    if (!waveform) {
        return BSS_BAD_ARGUMENT;
    }
    bss_option options[BSS_MAX_OPTIONS + 1] = {0};
    memcpy(options, common, sizeof common);
    const bss_option* own = waveform->description.options;
    for (size_t i = COMMON_OPTIONS; own && own->name && i < BSS_MAX_OPTIONS; i++) {
        options[i] = *own++;
    }
    bss_value values[BSS_MAX_OPTIONS];
    BSS_TRY(bss_resolve_options(signal->waveform, options, signal->settings, signal->setting_count,
                                values, error));

    const double drawn_phase = BSS_TWO_PI * bss_random_uniform(&random);
    *self = (bss_transmitter){.kernels = bss_scene_kernels_select(),
                              .type = type,
                              .amplitude = values[AMPLITUDE].number,
                              .turns = given_or(values[PHASE], drawn_phase) / BSS_TWO_PI,
                              .clock = -values[KEY_UP].number,
                              .duration = given_or(values[DURATION], INFINITY),
                              .interval = given_or(values[INTERVAL], INFINITY),
                              .keyed = values[KEY_UP].number > 0 || values[DURATION].number > 0,
                              .baseband = BSS_TAKE(arena, float complex, BSS_SCENE_PIECE),
                              .carrier = BSS_TAKE(arena, float complex, BSS_SCENE_PIECE)};
    BSS_TRY(waveform->create(values + COMMON_OPTIONS, &random, arena, &self->wave, error));
    if (arena->failed) {
        return bss_out_of_memory(error);
    }
    const double usual_frequency = type == BSS_REAL ? passband_centre : 0;
    return bss_transmitter_set_frequency(self, given_or(values[FREQUENCY], usual_frequency), error);
}

static void key(bss_transmitter* self)
{
    const double ramp = fmin(ramp_times_bandwidth / self->wave.bandwidth, self->duration / 8);
    for (size_t i = 0; i < BSS_SCENE_PIECE; i++) {
        const double inside = fmin(self->clock, self->duration - self->clock);
        if (inside < ramp) {
            self->baseband[i] *= inside > 0 ? (float)(1 - cos(M_PI * inside / ramp)) / 2 : 0;
        }
        self->clock += self->clock + 1 < self->interval ? 1 : 1 - self->interval;
    }
}

void bss_transmit(bss_transmitter* self, float* out)
{
    /* Taking the real part halves the power. */
    const double amplitude = self->amplitude * (self->type == BSS_REAL ? M_SQRT2 : 1);
    self->wave.generate(self->wave.state, self->baseband);
    if (self->keyed) {
        key(self);
    }
    self->kernels->modulate(self->type, self->baseband, self->carrier,
                            amplitude * bss_phasor(BSS_TWO_PI * self->turns), out);
    self->turns = fmod(self->turns + self->frequency * BSS_SCENE_PIECE, 1);
}
