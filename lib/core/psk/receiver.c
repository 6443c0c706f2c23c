/* SPDX-License-Identifier: GPL-3.0-or-later */
#include <gnuradio/bss/core/psk_receiver.h>

#include "array/calibrated.h"
#include "base/status.h"
#include "packets/decoder.h"
#include "psk/alphabet.h"
#include "psk/pipeline.h"
#include "psk/search.h"

#include <math.h>
#include <string.h>

enum { CHANNELS = 6, SHORTEST_SYNC_WORD = 16 };

bss_psk_receiver_config bss_psk_receiver_defaults(double rate)
{
    const bss_psk_hint unknown = {BSS_PSK_ANY, 0, NAN};
    return (bss_psk_receiver_config){1,
                                     BSS_COMPLEX,
                                     rate,
                                     BSS_PSK_MAX_SIGNALS,
                                     unknown,
                                     {unknown, unknown, unknown, unknown},
                                     .survivors = 64,
                                     .threads = 1};
}

bss_status bss_psk_modulation_named(const char* name, bss_psk_modulation* modulation,
                                    bss_error* error)
{
    for (unsigned bits = 0; name && bits <= BSS_PSK_MOST_BITS; bits++) {
        if (strcmp(name, bss_psk_modulation_name(bits)) == 0) {
            *modulation = (bss_psk_modulation)bits;
            return BSS_OK;
        }
    }
    return bss_fail(error, BSS_BAD_ARGUMENT,
                    "modulation must be auto, bpsk, qpsk, 8psk or 16qam, not '%s'",
                    name ? name : "");
}

static bss_status check_hint(const bss_psk_receiver_config* config, const bss_psk_hint* hint,
                             bss_error* error)
{
    const double half = config->rate / 2;
    BSS_TRY(bss_check_range(error, "modulation", hint->modulation, BSS_PSK_ANY, BSS_PSK_16QAM));
    if (hint->symbol_rate != 0) {
        BSS_TRY(
            bss_check_range(error, "symbol_rate", hint->symbol_rate, config->rate / 1000, half));
    }
    if (!isnan(hint->offset)) {
        BSS_TRY(bss_check_range(error, "offset", hint->offset, config->type == BSS_REAL ? 0 : -half,
                                half));
    }
    return BSS_OK;
}

static bss_status check(const bss_psk_receiver_config* config, bss_error* error)
{
    BSS_TRY(bss_check_range(error, "antennas", (double)config->antennas, 1, BSS_PSK_MAX_ANTENNAS));
    BSS_TRY(bss_check_range(error, "type", config->type, BSS_REAL, BSS_COMPLEX));
    BSS_TRY(bss_check_range(error, "rate", config->rate, 1e-6, 1e12));
    BSS_TRY(bss_check_range(error, "signals", (double)config->signals, 1, BSS_PSK_MAX_SIGNALS));
    BSS_TRY(
        bss_check_range(error, "survivors", (double)config->survivors, 4, BSS_PSK_MOST_SURVIVORS));
    BSS_TRY(check_hint(config, &config->known, error));
    for (size_t i = 0; i < BSS_PSK_MAX_SIGNALS; i++) {
        const bss_psk_hint* pin = &config->pins[i];
        BSS_TRY(check_hint(config, pin, error));
        if (i >= config->signals &&
            (pin->modulation || pin->symbol_rate != 0 || !isnan(pin->offset))) {
            return bss_fail(error, BSS_BAD_ARGUMENT, "there are more pins than signals");
        }
    }
    const char* word = config->sync_word;
    if (word && (strlen(word) < SHORTEST_SYNC_WORD || strlen(word) > BSS_PSK_MAX_SYNC_BITS ||
                 word[strspn(word, "01")] != '\0')) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "sync_word must be %d to %d characters, each 0 or 1", SHORTEST_SYNC_WORD,
                        BSS_PSK_MAX_SYNC_BITS);
    }
    return BSS_OK;
}

static size_t step(void* state, const bss_step* input)
{
    const float* const* antennas = (const float* const*)input->channels;
    size_t from = 0;
    size_t shed = 0;
    /* The signals end at a break, and are found anew after it. */
    if (input->break_at != BSS_NO_BREAK) {
        from = input->break_at - input->position;
        shed = bss_psk_pipeline_step(state, antennas, 0, from, input->effort);
        bss_psk_pipeline_flush(state);
    }
    return shed + bss_psk_pipeline_step(state, antennas, from, input->frames, input->effort);
}

static void finish(void* state)
{
    bss_psk_pipeline_flush(state);
}

static void report(const void* state, bss_fields* fields)
{
    bss_psk_pipeline_report(state, fields);
}

bss_status bss_psk_receiver_create(const bss_psk_receiver_config* config, bss_receiver** receiver,
                                   bss_error* error)
{
    BSS_TRY(check(config, error));
    bss_arena arena = {0};
    bss_decoder decoder = {.channels = config->antennas,
                           .type = config->type,
                           .rate = config->rate,
                           .time_share = config->time_share,
                           .listener = config->listener,
                           .only_reads = true,
                           .step_frames = BSS_PSK_STEP,
                           .state = bss_psk_pipeline_take(&arena, config, BSS_PSK_MAX_SIGNALS,
                                                          CHANNELS, config->time_share == 0),
                           .step = step,
                           .finish = finish,
                           .report = report};
    bss_calibrate_decoder(0, &arena, &decoder);
    return bss_receiver_create(&arena, &decoder, receiver, error);
}
