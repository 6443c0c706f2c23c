/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/setup.h"

#include <stdio.h>
#include <string.h>

enum { USUAL_SOURCES = 2, MOST_PICKED_SOURCES = 3 };
static const double NOTABLE_SHARE = 0.02; /* of the stream, spent without a lock */

static bss_status count_sources(const bss_separator_config* config, bss_chaos_problem* problem,
                                bss_error* error)
{
    problem->sources = config->sources ? config->sources
                                       : (problem->map_count ? problem->map_count : USUAL_SOURCES);
    if (problem->map_count > 0 && problem->sources != problem->map_count) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "sources is %zu, but maps names %zu",
                        problem->sources, problem->map_count);
    }
    if (problem->map_count == 0 && problem->sources > MOST_PICKED_SOURCES) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "maps are picked for at most %d sources; name them for up to %d",
                        MOST_PICKED_SOURCES, BSS_CHAOS_MAX_SOURCES);
    }
    return BSS_OK;
}

bss_status bss_chaos_read_setup(const char* method, const bss_separator_config* config,
                                const bss_value* values, bss_chaos_setup* setup, bss_error* error)
{
    if (config->channels != 1) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "%s takes one channel, not %zu", method,
                        config->channels);
    }
    if (config->type != BSS_REAL) {
        return bss_fail(
            error, BSS_BAD_ARGUMENT,
            "%s takes real samples, not complex ones: demodulate first, or take the real part",
            method);
    }
    *setup = (bss_chaos_setup){.problem.period = 1.0,
                               .window = (size_t)values[BSS_CHAOS_OPTION_WINDOW].number,
                               .seed = (uint64_t)values[BSS_CHAOS_OPTION_SEED].number,
                               .has_symbols = true};
    bss_chaos_problem* problem = &setup->problem;
    BSS_TRY(bss_maps_parse(values[BSS_CHAOS_OPTION_MAPS].text, problem->maps, BSS_CHAOS_MAX_SOURCES,
                           &problem->map_count, error));
    BSS_TRY(count_sources(config, problem, error));
    const double process_noise = values[BSS_CHAOS_OPTION_PROCESS_NOISE].number;
    if (process_noise > 0.0 && problem->map_count == 0) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "process_noise is in the maps' own units, so it needs maps");
    }
    for (size_t i = 0; i < problem->map_count; i++) {
        bss_map* map = &problem->maps[i];
        map->process_noise = process_noise >= 0.0 ? process_noise : map->process_noise;
        BSS_TRY(bss_attractor_measure(map, &problem->attractors[i], error));
        setup->has_symbols &=
            problem->attractors[i].turns > 0 && !problem->attractors[i].needs_noise;
    }
    return BSS_OK;
}

bss_span bss_chaos_span_of(const bss_window* window, size_t history)
{
    const size_t behind = window->position < history ? (size_t)window->position : history;
    return (bss_span){window->in[0] - behind, behind + window->frames, window->position - behind};
}

void bss_chaos_report_state(bss_chaos_status* status, bss_chaos_state state,
                            const uint64_t* samples_in, bss_fields* fields)
{
    double total = 0.0;
    bss_chaos_state commonest_fault = BSS_CHAOS_SILENT;
    for (bss_chaos_state s = BSS_CHAOS_SILENT; s <= BSS_CHAOS_LOCKED; s++) {
        total += (double)samples_in[s];
        commonest_fault = s < BSS_CHAOS_LOCKED && samples_in[s] > samples_in[commonest_fault]
                              ? s
                              : commonest_fault;
    }
    const double locked = (double)samples_in[BSS_CHAOS_LOCKED] / fmax(total, 1.0);
    bss_add_text(fields, "state", total > 0.0 ? bss_chaos_state_name(state) : "starting");
    bss_add_number(fields, "locked_share", locked);
    if (total > 0.0 && state != BSS_CHAOS_LOCKED && locked == 0.0) {
        bss_add_text(fields, "warning", bss_chaos_state_warning(commonest_fault));
    } else if (total > 0.0 && (state != BSS_CHAOS_LOCKED || locked < 1.0 - NOTABLE_SHARE)) {
        snprintf(status->warning, sizeof status->warning, "for %.0f%% of the samples, %s",
                 ceil(100.0 * (1.0 - locked)), bss_chaos_state_warning(commonest_fault));
        bss_add_text(fields, "warning", status->warning);
    }
}

void bss_chaos_report_model(bss_chaos_status* status, const bss_chaos_model* model,
                            bss_fields* fields)
{
    size_t used = 0;
    for (size_t i = 0; i < model->sources; i++) {
        used += snprintf(status->maps + used, sizeof status->maps - used, "%s%s", i ? "," : "",
                         bss_map_name(&model->maps[i]));
        status->mixing[i] = model->gain[i];
    }
    bss_maps_describe(model->maps, model->sources, status->parameters);
    bss_add_text(fields, "maps", status->maps);
    bss_add_text(fields, "fitted_maps", status->parameters);
    bss_add_matrix(fields, "mixing", status->mixing, 1, model->sources);
    bss_add_number(fields, "offset", bss_chaos_offset(model));
    bss_add_number(fields, "noise", model->noise);
    bss_add_number(fields, "snr_db", 10.0 * log10(bss_chaos_signal_power(model) / model->noise));
}
