/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scenes/waveform.h"

#include "base/numbers.h"
#include "base/status.h"

#include <string.h>

// clang-format off
#define EACH_WAVEFORM(row) \
    row(bpsk) \
    row(qpsk) \
    row(8psk) \
    row(16qam) \
    row(gmsk) \
    row(fm) \
    row(chirp) \
    row(hopper)

// clang-format on

#define DECLARE(name) extern const bss_waveform bss_waveform_##name;
#define ADDRESS(name) &bss_waveform_##name,

EACH_WAVEFORM(DECLARE)

static const bss_waveform* const waveforms[] = {EACH_WAVEFORM(ADDRESS) NULL};

const bss_waveform_description* bss_waveform_describe(size_t index)
{
    return index + 1 < BSS_COUNT(waveforms) ? &waveforms[index]->description : NULL;
}

const bss_waveform* bss_find_waveform(const char* name, bss_error* error)
{
    char known[sizeof error->message] = "";
    for (const bss_waveform* const* waveform = waveforms; *waveform; waveform++) {
        if (strcmp((*waveform)->description.name, name) == 0) {
            return *waveform;
        }
        bss_list_word(known, sizeof known, (*waveform)->description.name);
    }
    bss_fail(error, BSS_BAD_ARGUMENT, "there is no waveform '%.40s'; choose from %s", name, known);
    return NULL;
}

bss_status bss_create_wave(const char* name, const bss_setting* settings, size_t setting_count,
                           bss_random* random, bss_arena* arena, bss_wave* wave, bss_error* error)
{
    const bss_waveform* waveform = bss_find_waveform(name, error);
    if (!waveform) {
        return BSS_BAD_ARGUMENT;
    }
    bss_value values[BSS_MAX_OPTIONS];
    BSS_TRY(bss_resolve_options(name, waveform->description.options, settings, setting_count,
                                values, error));
    *wave = (bss_wave){0};
    return waveform->create(values, random, arena, wave, error);
}
