/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The aligner is the default separator, putting out the channels as it has lined them up: delays
 * are found most exactly together with the sources. */
#include <gnuradio/bss/core/aligner.h>

#include "base/status.h"
#include "track/engine.h"

bss_aligner_config bss_aligner_defaults(size_t channels, bss_sample_type type)
{
    return (bss_aligner_config){.channels = channels, .type = type, .max_delay = BSS_USUAL_DELAY};
}

bss_status bss_aligner_create(const bss_aligner_config* config, bss_stream** stream,
                              bss_error* error)
{
    *stream = NULL;
    BSS_TRY(bss_check_channels(config->channels, config->type, error));
    BSS_TRY(bss_check_range(error, "max_delay", (double)(ptrdiff_t)config->max_delay, 1,
                            BSS_LONGEST_DELAY));
    const bss_engine_config engine = {.channels = config->channels,
                                      .type = config->type,
                                      .most_delay = config->max_delay,
                                      .spectra = true,
                                      .density = bss_density_defaults(),
                                      .aligned_channels = true,
                                      .listener = config->listener};
    bss_arena arena = {0};
    bss_stage stage = {0};
    bss_engine_create(&engine, &arena, &stage);
    return bss_stream_create(&arena, &stage, config->channels, config->type, stream, error);
}
