/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/front_end.h"

#include "ais/waveform.h"
#include "base/numbers.h"

/* All in Hz. */
#define CHANNEL_STOP 19.1e3 /* just within the channel's rate, so that nothing aliases */
#define AUDIO_PASS 7e3
#define AUDIO_STOP 11e3
#define PAIR_PASS (BSS_AIS_CHANNEL_OFFSET + BSS_AIS_CHANNEL_PASS)
#define PAIR_RATE 150e3 /* the least, after a first stage */

/* Of a first stage's output rate. Just under this the tuner's halfband filters are short ones. */
#define CHEAPEST_STOP 0.59
#define STEPS_A_SECOND 75
#define DC_MEMORY 0.5 /* seconds */

enum { LARGEST_STEP = 8192 }; /* frames: they stay in the cache */

static bss_tuning first_tuning(const bss_ais_front_end* front, double rate, double centre)
{
    const double aliasing = 1 / front->decimation - (BSS_AIS_CHANNEL_OFFSET + CHANNEL_STOP) / rate;
    const double stop = fmin(aliasing, CHEAPEST_STOP / front->decimation);
    return (bss_tuning){centre / rate, front->decimation, PAIR_PASS / rate, stop, 0};
}

void bss_ais_front_end_init(bss_ais_front_end* front, bss_arena* arena,
                            const bss_ais_receiver_config* config)
{
    const double halvings = config->audio ? 0 : fmax(floor(log2(config->rate / PAIR_RATE)), 0);
    *front = (bss_ais_front_end){.antennas = config->antennas,
                                 .step = (size_t)fmin(config->rate / STEPS_A_SECOND, LARGEST_STEP),
                                 .decimation = exp2(halvings),
                                 .kernels = bss_sample_kernels_select()};
    const bss_tuning tuning = first_tuning(front, config->rate, 0);
    for (int side = 0; side < 2 && halvings > 0; side++) {
        bss_ais_first_stage* stage = &front->first_stages[side];
        stage->tuner = bss_tuner_take(arena, BSS_COMPLEX, front->antennas);
        for (size_t m = 0; m < front->antennas; m++) {
            stage->samples[m] =
                BSS_TAKE(arena, float complex, bss_tuner_most_output(&tuning, front->step));
        }
    }
    for (int i = 0; i < BSS_AIS_MAX_SUBBANDS; i++) {
        front->tuners[i] =
            bss_tuner_take(arena, config->audio ? BSS_REAL : BSS_COMPLEX, front->antennas);
    }
    for (size_t m = 0; m < front->antennas; m++) {
        front->dc[m].memory = DC_MEMORY * config->rate;
    }
}

void bss_ais_front_end_retune(bss_ais_front_end* front, const bss_ais_band_plan* plan)
{
    for (int side = 0; side < 2 && front->decimation > 1; side++) {
        bss_ais_first_stage* stage = &front->first_stages[side];
        stage->centre = bss_ais_pair_centre(plan, side);
        const bss_tuning tuning = first_tuning(front, plan->rate, stage->centre);
        bss_tuner_start(stage->tuner, &tuning, front->antennas);
    }
}

/* NULL for a subband that is tuned straight from the input. */
static bss_ais_first_stage* first_stage_of(bss_ais_front_end* front, const bss_ais_subband* subband)
{
    const bool staged = subband->in_use && subband->nominal && front->decimation > 1;
    return staged ? &front->first_stages[subband->mirrored] : NULL;
}

void bss_ais_front_end_start(bss_ais_front_end* front, const bss_ais_band_plan* plan, int index)
{
    const bss_ais_subband* subband = &plan->subbands[index];
    const bss_ais_first_stage* stage = first_stage_of(front, subband);
    const double rate = plan->rate / (stage ? front->decimation : 1);
    const bss_tuning tuning = {
        .centre = (subband->centre - (stage ? stage->centre : 0)) / rate,
        .ratio = rate / BSS_AIS_CHANNEL_RATE,
        .pass = (plan->audio ? AUDIO_PASS : BSS_AIS_CHANNEL_PASS) / rate,
        .stop = (plan->audio ? AUDIO_STOP : CHANNEL_STOP) / rate,
    };
    bss_tuner_start(front->tuners[index], &tuning, front->antennas);
}

static bool hears_dc(const bss_ais_band_plan* plan, int index)
{
    const bss_ais_subband* subband = &plan->subbands[index];
    return subband->in_use && !plan->audio && fabs(subband->centre) < CHANNEL_STOP;
}

/* The estimate moves in steps, which click, so it is taken only from those that need it. */
static size_t tune_input(const bss_ais_front_end* front, bss_tuner* tuner, bool remove_dc,
                         const float* const* in, size_t frames, float complex* const* out)
{
    for (size_t m = 0; m < front->antennas && remove_dc; m++) {
        bss_tuner_set_offset(tuner, m, (float complex)bss_dc_level(&front->dc[m]));
    }
    return bss_tuner_run(tuner, in, frames, out);
}

void bss_ais_front_end_load(bss_ais_front_end* front, const bss_ais_band_plan* plan,
                            const float* const* in, size_t frames)
{
    bool any_dc = false;
    bool needed[2] = {false, false};
    bool stage_dc[2] = {false, false};
    for (int i = 0; i < BSS_AIS_MAX_SUBBANDS; i++) {
        const bss_ais_subband* subband = &plan->subbands[i];
        any_dc |= hears_dc(plan, i);
        if (first_stage_of(front, subband)) {
            needed[subband->mirrored] = true;
            stage_dc[subband->mirrored] |= hears_dc(plan, i);
        }
    }
    for (size_t m = 0; m < front->antennas && any_dc; m++) {
        bss_dc_observe(&front->dc[m], front->kernels, BSS_COMPLEX, in[m], frames);
    }
    for (int side = 0; side < 2; side++) {
        bss_ais_first_stage* stage = &front->first_stages[side];
        stage->count = needed[side] ? tune_input(front, stage->tuner, stage_dc[side], in, frames,
                                                 stage->samples)
                                    : 0;
    }
}

size_t bss_ais_front_end_read(bss_ais_front_end* front, const bss_ais_band_plan* plan, int index,
                              const float* const* in, size_t frames, float complex* const* out)
{
    const bss_ais_first_stage* stage = first_stage_of(front, &plan->subbands[index]);
    return stage ? bss_tuner_run(front->tuners[index], (const float* const*)stage->samples,
                                 stage->count, out)
                 : tune_input(front, front->tuners[index], hears_dc(plan, index), in, frames, out);
}
