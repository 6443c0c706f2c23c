/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/attractor.h"
#include "chaos/map_text.h"

#include <gnuradio/bss/core/chaos_source.h>

#include <stdlib.h>

struct bss_chaos_source {
    bss_orbit orbit;
};

bss_status bss_chaos_source_create(const bss_chaos_source_config* config, bss_chaos_source** source,
                                   bss_error* error)
{
    bss_map map;
    bss_attractor attractor;
    size_t count = 0;
    *source = NULL;
    BSS_TRY(bss_check_range(error, "process_noise", config->process_noise, -1.0,
                            BSS_MOST_PROCESS_NOISE));
    BSS_TRY(bss_maps_parse(config->map, &map, 1, &count, error));
    if (count == 0) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "name a map, such as logistic");
    }
    map.process_noise = config->process_noise >= 0.0 ? config->process_noise : map.process_noise;
    BSS_TRY(bss_attractor_measure(&map, &attractor, error));
    if (attractor.escapes) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "the orbits of %.60s diverge: lower its parameters a little", config->map);
    }
    *source = malloc(sizeof **source);
    if (!*source) {
        return bss_out_of_memory(error);
    }
    (*source)->orbit = bss_orbit_start(&map, &attractor, config->seed);
    return BSS_OK;
}

void bss_chaos_source_fill(bss_chaos_source* source, float* samples, size_t count)
{
    bss_orbit orbit = source->orbit;
    for (size_t n = 0; n < count; n++) {
        samples[n] = (float)orbit.x;
        bss_orbit_advance(&orbit);
    }
    source->orbit = orbit;
}

void bss_chaos_source_destroy(bss_chaos_source* source)
{
    free(source);
}
