/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/source.h"

#include <string.h>

void bss_sources_mixture(const bss_sources* sources, bss_span frames, bss_mixture* mixture)
{
    mixture->count = 0;
    mixture->noise = 1;
    for (size_t i = 0; i < sources->count && mixture->count < BSS_MOST_AT_ONCE; i++) {
        const bss_source* source = &sources->at[i];
        if (bss_spans_meet(source->frames, frames)) {
            mixture->members[mixture->count++] = (bss_member){.source = i,
                                                              .signature = source->belief.signature,
                                                              .power = bss_source_power(source)};
        }
    }
}

void bss_source_begin(bss_source* source, int64_t frame)
{
    source->state = BSS_EXPECTED;
    source->frames = (bss_span){frame, frame};
    source->squares = source->energy = source->heard = source->cohort_looks = source->share = 0;
    source->cohort = 0;
    source->given = source->lasts = false;
    source->prior = NULL;
    source->track = BSS_NO_TRACK;
    memset(source->spectrum, 0, sizeof source->spectrum);
}
