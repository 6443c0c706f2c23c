/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The follower as a method by name, and as a candidate for `auto`. */
#include "base/numbers.h"
#include "base/status.h"
#include "fading/follower.h"

/* At a radio's own rate, a voice channel needs a tenth of a second for its 1000 samples. */
static size_t longest_look(const bss_separator_config* config)
{
    return (size_t)bss_clamp(0.1 * config->rate, 1 << 16, 1 << 18);
}

static bss_follower* take_follower(const bss_separator_config* config, bss_arena* arena,
                                   bss_stage* stage)
{
    const bss_follower_config wanted = {.type = config->type,
                                        .channels = config->channels,
                                        .outputs = config->sources,
                                        .rate = config->rate,
                                        .longest = longest_look(config),
                                        .listener = config->listener};
    return bss_follower_take(&wanted, arena, stage);
}

static bss_status create(const bss_separator_config* config, const bss_value* values,
                         bss_arena* arena, bss_stage* stage, bss_error* error)
{
    (void)values;
    if (config->sources > config->channels) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "fading cannot separate more sources (%zu) than there are channels (%zu)",
                        config->sources, config->channels);
    }
    return take_follower(config, arena, stage) ? BSS_OK : bss_out_of_memory(error);
}

const bss_method bss_method_fading = {
    {"fading", "tracks moving transmitters through fading, on channels that are already aligned",
     NULL},
    create};

/* To the steady model, fading can also look like keying, or like noise. */
static bool may_suit(const void* state, const bss_situation* situation)
{
    (void)state;
    return situation->antennas > 1 &&
           (situation->moving || situation->dependent || situation->keyed || !situation->calm);
}

static bool suits(void* state, const bss_situation* situation, const bss_signals* aligned)
{
    const bss_ports* ports = &situation->ports;
    bss_matrix heard;
    size_t count = 0;
    for (size_t port = 0; port < ports->count; port++) {
        count += ports->heard[port] && bss_matrix_column_power(&ports->signatures, port) > 0;
    }
    bss_matrix_zero(&heard, aligned->count, count);
    for (size_t port = 0, j = 0; port < ports->count; port++) {
        if (ports->heard[port] && bss_matrix_column_power(&ports->signatures, port) > 0) {
            for (size_t c = 0; c < aligned->count; c++) {
                BSS_AT(&heard, c, j) = BSS_AT(&ports->signatures, c, port);
            }
            j++;
        }
    }
    const bool is_served = situation->sinr_db > BSS_PLENTY_DB;
    return bss_follower_judge(state, aligned, &heard, situation->position > 0) == BSS_FADES ||
           (situation->keyed && !is_served &&
            bss_follower_fades_between_edges(state, aligned, &heard));
}

/* Over a short part, pulses that sweep across each other look like motion too. */
static bool doubts(const void* state)
{
    return !bss_follower_fades_throughout(state);
}

static void take_over(void* state, const bss_situation* situation)
{
    /* Before the first output, the steady model's ports are only a proposal. */
    bss_follower_restart(state, situation->position > 0 ? &situation->ports : NULL);
}

static bool hand_back(void* state, bss_ports* ports)
{
    if (!bss_follower_is_idle(state)) {
        return false;
    }
    bss_follower_ports(state, ports);
    return true;
}

bss_candidate_create bss_candidate_fading;

void bss_candidate_fading(const bss_separator_config* config, bss_arena* arena,
                          bss_candidate* candidate)
{
    *candidate = (bss_candidate){.evidence_frames = longest_look(config),
                                 .follows_dc = true,
                                 .may_suit = may_suit,
                                 .suits = suits,
                                 .doubts = doubts,
                                 .take_over = take_over,
                                 .hand_back = hand_back};
    if (config->channels > 1) {
        take_follower(config, arena, &candidate->stage);
    }
}
