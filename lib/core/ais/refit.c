/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/refit.h"
#include "base/numbers.h"

#include "ais/fields.h"
#include "ais/frame.h"

#include <string.h>
#include <sys/param.h>

enum {
    ONE_SLOT_BYTES = 21,
    PHASE_SYMBOLS = 12, /* after the anchor, over which its phase is measured */
};

#define FAINT_MATCH 0.33F /* of a preamble: too doubtful to follow for more than a slot */
#define CLEAR_MATCH 0.8F  /* clear enough to believe a type that the standard does not have */
#define LARGEST_STEP 1.0F /* samples */
#define TIMING_GAIN 1.2F  /* makes up for the part of the error that the phase loop hides */
#define INDEX_RANGE 0.1F

/* The residual as an error in the track's waveform. */
static float complex error_at(const bss_ais_residual* residual, const float complex* beam, int n)
{
    float complex error = 0;
    for (int m = 0; m < residual->antennas; m++) {
        error += beam[m] * residual->samples[m][n];
    }
    return error;
}

/* A late burst lags in phase by its frequency times the delay. */
static float timing_error(const bss_ais_residual* residual, const bss_ais_track* track,
                          const float complex* beam, int end)
{
    const bss_ais_timing timing = bss_ais_timing_at(track->sync.start);
    float product = 0;
    float square = 1;
    float before = 0;
    for (int n = BSS_AIS_ANCHOR_SAMPLES; n < end * BSS_AIS_OVERSAMPLING; n++) {
        const float frequency = track->index * bss_ais_phase_step(&timing, track->symbols, n);
        const float after =
            cimagf(error_at(residual, beam, timing.first + n) * conjf(track->waveform[n]));
        product += frequency * (before + after) / 2;
        square += frequency * frequency;
        before = after;
    }
    return fmaxf(-LARGEST_STEP, fminf(LARGEST_STEP, -TIMING_GAIN * product / square));
}

/* The phase of the burst just before its anchor symbol, under its present parameters. */
static float anchor_phase(const bss_ais_residual* residual, const bss_ais_track* track,
                          const float complex* beam)
{
    float complex ideal[PHASE_SYMBOLS * BSS_AIS_OVERSAMPLING];
    const bss_ais_timing timing = bss_ais_timing_at(track->sync.start);
    bss_ais_waveform(&timing, track->index, track->sync.carrier, track->symbols + BSS_AIS_ANCHOR,
                     PHASE_SYMBOLS, ideal);
    float complex sum = 0;
    for (int i = 0; i < PHASE_SYMBOLS * BSS_AIS_OVERSAMPLING; i++) {
        const int n = timing.first + BSS_AIS_ANCHOR_SAMPLES + i;
        const bool modelled = n >= track->first && n < track->first + track->length;
        sum += ((modelled ? track->waveform[n - track->first] : 0) + error_at(residual, beam, n)) *
               conjf(ideal[i]);
    }
    return cargf(sum);
}

/* Moves the track to where its flag was decoded, and names the preamble that it most resembles. */
static void follow_flag(bss_ais_track* track, int slip)
{
    if (slip > 0) {
        memmove(track->symbols, track->symbols + slip, sizeof track->symbols - (size_t)slip);
    } else {
        memmove(track->symbols - slip, track->symbols, sizeof track->symbols - (size_t)-slip);
    }
    track->sync.start += slip * BSS_AIS_OVERSAMPLING;
    track->frame_end -= slip;
    int fewest = BSS_AIS_KNOWN_SYMBOLS / 2 + 1;
    for (int preamble = 0; preamble < BSS_AIS_PREAMBLES; preamble++) {
        const int errors = bss_ais_preamble_errors(track->symbols, preamble, BSS_AIS_ANCHOR);
        if (errors < fewest) {
            fewest = errors;
            track->sync.preamble = preamble;
        }
    }
}

/* A burst followed for longer than its type allows would only latch on to the next one. */
static int longest_frame(const bss_ais_track* track)
{
    if (track->alone && bss_ais_follows_flag(track->symbols, BSS_AIS_DATA_START) &&
        track->frame_end >= BSS_AIS_ONE_SLOT_LIMIT) {
        return BSS_AIS_MAX_SYMBOLS;
    }
    if (track->sync.match < FAINT_MATCH ||
        !bss_ais_follows_flag(track->symbols, BSS_AIS_DATA_START)) {
        return BSS_AIS_ONE_SLOT_LIMIT;
    }
    const int bytes =
        (int)bss_ais_longest_padded(bss_ais_peek_type(track->symbols, BSS_AIS_DATA_START));
    if (bytes == 0) {
        return track->sync.match > CLEAR_MATCH ? BSS_AIS_MAX_SYMBOLS : BSS_AIS_ONE_SLOT_LIMIT;
    }
    const int stuffed = 8 * (bytes + BSS_AIS_CRC_BYTES) * 6 / 5;
    return bytes <= ONE_SLOT_BYTES ? BSS_AIS_ONE_SLOT_LIMIT
                                   : BSS_AIS_DATA_START + stuffed + BSS_AIS_FLAG_SYMBOLS;
}

void bss_ais_refit(bss_ais_residual* residual, bss_ais_track* track)
{
    const int end = MIN(track->frame_end, track->length / BSS_AIS_OVERSAMPLING);
    if (end < BSS_AIS_DATA_START) {
        return;
    }
    const int count = end * BSS_AIS_OVERSAMPLING - BSS_AIS_ANCHOR_SAMPLES;
    const float complex* frame = track->waveform + BSS_AIS_ANCHOR_SAMPLES;
    const float energy = crealf(bss_inner_product(frame, frame, count));
    const float power =
        crealf(bss_inner_product(track->steering, track->steering, residual->antennas));
    if (!isnormal(energy) || !isnormal(power)) {
        return;
    }
    float complex beam[BSS_AIS_MAX_ANTENNAS];
    float complex steering[BSS_AIS_MAX_ANTENNAS];
    for (int m = 0; m < residual->antennas; m++) {
        const float complex* error = residual->samples[m] + track->first + BSS_AIS_ANCHOR_SAMPLES;
        beam[m] = conjf(track->steering[m]) / power;
        steering[m] = track->steering[m] + bss_inner_product(error, frame, count) / energy;
    }
    track->sync.start += timing_error(residual, track, beam, end);
    track->sync.carrier = track->tracked_carrier;
    track->index = fmaxf(BSS_AIS_MODULATION_INDEX - INDEX_RANGE,
                         fminf(BSS_AIS_MODULATION_INDEX + INDEX_RANGE, track->tracked_index));
    const int slip = bss_ais_find_slip(track->symbols);
    const double moved = track->sync.start + slip * BSS_AIS_OVERSAMPLING;
    if (!track->settled && moved > BSS_AIS_SLOT_SYMBOLS &&
        moved < residual->length - BSS_AIS_SLOT_SAMPLES) {
        follow_flag(track, slip);
    }
    const float complex gain =
        sqrtf(energy / (float)count) * cexpf(I * anchor_phase(residual, track, beam));

    bss_ais_restore(residual, track);
    for (int m = 0; m < residual->antennas; m++) {
        track->steering[m] = steering[m] * gain;
    }
    const float complex inverse = 1 / gain;
    for (int n = 0; n < track->length; n++) {
        track->waveform[n] *= inverse;
    }
    bss_ais_subtract(residual, track);
    track->longest = longest_frame(track);
    track->fits++;
}
