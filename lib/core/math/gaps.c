/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "math/gaps.h"

static bool holds(const float* in, ptrdiff_t frame, ptrdiff_t type, const float* value)
{
    return in[frame * type] == value[0] && in[frame * type + type - 1] == value[type - 1];
}

bss_extent bss_find_gap(const float* in, bss_sample_type type, bss_extent readable,
                        bss_extent within, bool stuck)
{
    static const float zero[2] = {0, 0};
    const ptrdiff_t shortest = stuck ? BSS_SHORTEST_STUCK : BSS_SHORTEST_GAP;
    for (ptrdiff_t n = within.first; n < within.end && n < readable.end; n += BSS_SHORTEST_GAP) {
        /* Nearly always, the sample differs from both its neighbours. */
        const float* here = in + n * (ptrdiff_t)type;
        if (n > readable.first && n + 1 < readable.end && *here != here[type] &&
            *here != *(here - type)) {
            continue;
        }
        const float* value = stuck ? here : zero;
        if (n < readable.first || !holds(in, n, type, value)) {
            continue;
        }
        bss_extent gap = {n, n};
        while (gap.first > readable.first && n - gap.first < shortest &&
               holds(in, gap.first - 1, type, value)) {
            gap.first--;
        }
        while (gap.end < readable.end && gap.end < within.end + shortest &&
               holds(in, gap.end, type, value)) {
            gap.end++;
        }
        if (gap.end - gap.first >= (holds(value, 0, type, zero) ? BSS_SHORTEST_GAP : shortest)) {
            return gap;
        }
    }
    return (bss_extent){within.end, within.end};
}

static bool any_goes_on(const bss_signals* x, bss_extent gap)
{
    const ptrdiff_t middle = (gap.first + gap.end - BSS_SHORTEST_STUCK) / 2;
    bool any = false;
    for (size_t c = 0; c < x->count; c++) {
        any |= !bss_is_flat(x->at[c] + middle * x->type, BSS_SHORTEST_STUCK, x->type);
    }
    return any;
}

bool bss_channel_drops_out(const bss_signals* x)
{
    const bss_extent all = {0, (ptrdiff_t)x->frames};
    for (size_t c = 0; c < x->count; c++) {
        for (bss_extent gap = {0, 0}; gap.end < all.end;) {
            gap = bss_find_gap(x->at[c], x->type, all, (bss_extent){gap.end, all.end}, true);
            const ptrdiff_t length = gap.end - gap.first;
            if (length >= BSS_SHORTEST_STUCK && length < all.end && any_goes_on(x, gap)) {
                return true;
            }
        }
    }
    return false;
}
