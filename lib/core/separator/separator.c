/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "separator/method.h"

#include "base/status.h"

#include <string.h>

static const double HIGHEST_RATE = 1e12; /* frames a second */

bss_separator_config bss_separator_defaults(size_t channels, bss_sample_type type)
{
    return (bss_separator_config){
        .channels = channels, .type = type, .method = "auto", .align = true, .threads = 1};
}

const bss_method_description* bss_method_describe(size_t index)
{
    const bss_method* method = bss_method_at(index);
    return method ? &method->description : NULL;
}

static const bss_method* find_method(const char* name, bss_error* error)
{
    char known[sizeof error->message] = "";
    const bss_method* method = NULL;
    for (size_t i = 0; (method = bss_method_at(i)); i++) {
        if (strcmp(method->description.name, name) == 0) {
            return method;
        }
        bss_list_word(known, sizeof known, method->description.name);
    }
    bss_fail(error, BSS_BAD_ARGUMENT, "there is no method '%.40s'; choose from %s", name, known);
    return NULL;
}

bss_status bss_separator_create(const bss_separator_config* config, bss_stream** stream,
                                bss_error* error)
{
    *stream = NULL;
    BSS_TRY(bss_check_channels(config->channels, config->type, error));
    BSS_TRY(bss_check_range(error, "sources", (double)(ptrdiff_t)config->sources,
                            config->sources ? 1 : 0, BSS_MAX_SOURCES));
    BSS_TRY(bss_check_range(error, "rate", config->rate, 0, HIGHEST_RATE));
    const bss_method* method = find_method(config->method ? config->method : "", error);
    if (!method) {
        return BSS_BAD_ARGUMENT;
    }
    bss_value values[BSS_MAX_OPTIONS];
    BSS_TRY(bss_resolve_options(method->description.name, method->description.options,
                                config->settings, config->setting_count, values, error));

    bss_arena arena = {0};
    bss_stage stage = {0};
    const bss_status status = method->create(config, values, &arena, &stage, error);
    if (status != BSS_OK) {
        bss_arena_free(&arena);
        return status;
    }
    stage.rate = config->rate;
    return bss_stream_create(&arena, &stage, config->channels, config->type, stream, error);
}
