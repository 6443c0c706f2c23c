/* SPDX-License-Identifier: GPL-3.0-or-later */
/* `auto` and `kde`: the same engine, with and without the cues that are not densities. */
#include "base/status.h"
#include "ica/batch.h"
#include "psk/describer.h"
#include "separate/auto.h"

enum { MAX_DELAY, KERNEL, BANDWIDTH, WINDOW, TAPS, DESCRIBE, HANDOVER };

// clang-format off
#define SHARED_OPTIONS \
    {"max_delay", BSS_OPTION_INTEGER, BSS_USUAL_DELAY, 0, BSS_LONGEST_DELAY, NULL, "largest delay between channels to look for, in samples"}, \
    {"kernel", BSS_OPTION_CHOICE, 0, 0, 0, BSS_KERNEL_NAMES, "kernel of the density estimates"}, \
    {"bandwidth", BSS_OPTION_NUMBER, 0, 0, 1, NULL, "kernel width over the signal's deviation; 0 is automatic"}
// clang-format on

static bss_engine_config configure(const bss_separator_config* config, const bss_value* values)
{
    bss_engine_config engine = {.channels = config->channels,
                                .type = config->type,
                                .sources = config->sources,
                                .length = config->length,
                                .rate = config->rate,
                                .most_delay = config->align ? (size_t)values[MAX_DELAY].number : 0,
                                .density = bss_density_defaults(),
                                .listener = config->listener};
    engine.density.kernel = (bss_kernel)values[KERNEL].number;
    engine.density.bandwidth = values[BANDWIDTH].number;
    return engine;
}

static bss_status create_auto(const bss_separator_config* config, const bss_value* values,
                              bss_arena* arena, bss_stage* stage, bss_error* error)
{
    if (config->channels == 1) {
        BSS_TRY(bss_check_determined(config, error));
    }
    bss_engine_config engine = configure(config, values);
    engine.first_span = (size_t)values[WINDOW].number;
    engine.taps = (size_t)values[TAPS].number;
    engine.threads = config->threads;
    engine.spectra = true;
    bss_engine* steady = bss_engine_create(&engine, arena, stage);
    if (steady) {
        bss_auto_create(config, steady, values[HANDOVER].number != 0, arena, stage);
    }
    if (values[DESCRIBE].number && !arena->failed) {
        bss_describe_outputs(config, arena, stage);
    }
    return arena->failed ? bss_out_of_memory(error) : BSS_OK;
}

static bss_status create_kde(const bss_separator_config* config, const bss_value* values,
                             bss_arena* arena, bss_stage* stage, bss_error* error)
{
    BSS_TRY(bss_check_determined(config, error));
    bss_engine_config engine = configure(config, values);
    engine.first_span = bss_batch_frames(config, values[WINDOW].number);
    engine.exactly = true;
    return bss_engine_create(&engine, arena, stage) ? BSS_OK : bss_out_of_memory(error);
}

static const bss_option auto_options[] = {
    SHARED_OPTIONS,
    {"window", BSS_OPTION_INTEGER, 0, 0, 1 << 20, NULL,
     "samples to learn from before the first output; 0 follows the bandwidth and the rate"},
    {"taps", BSS_OPTION_INTEGER, BSS_MULTITAP_TAPS, 1, BSS_MULTITAP_MOST_TAPS, NULL,
     "length of the filters that undo echoes; 1 never uses them"},
    {"describe", BSS_OPTION_FLAG, 0, 0, 1, NULL,
     "add each output's modulation, symbol rate and carrier to the status"},
    {"handover", BSS_OPTION_FLAG, 1, 0, 1, NULL,
     "let other methods take scenes that the steady model does not fit"},
    {0},
};

static const bss_option kde_options[] = {SHARED_OPTIONS, BSS_WINDOW_OPTION, {0}};

const bss_method bss_method_auto = {
    {"auto", "the best method for what it finds: aligns, separates, tracks and undoes echoes",
     auto_options},
    create_auto};
const bss_method bss_method_kde = {
    {"kde", "maximum likelihood with kernel density estimates: a batch fit, then a tracker",
     kde_options},
    create_kde};
