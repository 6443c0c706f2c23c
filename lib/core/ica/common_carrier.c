/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/common_carrier.h"

#include "base/numbers.h"
#include "math/entries.h"

#include <volk/volk.h>

enum { FRAMES = 1024 };

/* The product of two even blends of K signals has a line of 1 / sqrt(K); chance reaches 0.25. */
static const double least_line = 0.35;

bss_line_finder bss_carrier_finder_take(bss_arena* arena)
{
    return bss_line_finder_take(arena, 2 * (size_t)FRAMES);
}

static bss_line line_of(bss_line_finder* finder, const float* in, size_t frames)
{
    bss_line_spectrum(finder, BSS_COMPLEX, in, frames, 1);
    return bss_strongest_line(finder, -0.5, 0.5);
}

/* The strongest line in each signal's products with them all. Any two carriers that are not
 * suppressed make one, so those signals are left out. */
static void find_lines(bss_line_finder* finder, const bss_signals* signals, bss_line* lines)
{
    const size_t frames = bss_min(signals->frames, FRAMES);
    bool is_suppressed[BSS_MAX_CHANNELS];
    for (size_t p = 0; p < signals->count; p++) {
        is_suppressed[p] =
            bss_power(line_of(finder, signals->at[p], frames).amplitude) < least_line / 2;
        lines[p] = (bss_line){0};
        for (size_t q = 0; q <= p && is_suppressed[p]; q++) {
            if (!is_suppressed[q]) {
                continue;
            }
            volk_32fc_x2_multiply_32fc(finder->values, (const float complex*)signals->at[p],
                                       (const float complex*)signals->at[q], frames);
            const bss_line line = line_of(finder, (const float*)finder->values, frames);
            lines[p] = bss_power(line.amplitude) > bss_power(lines[p].amplitude) ? line : lines[p];
            lines[q] = bss_power(line.amplitude) > bss_power(lines[q].amplitude) ? line : lines[q];
        }
    }
}

static bool are_common(bss_line a, bss_line b)
{
    return fmin(cabs(a.amplitude), cabs(b.amplitude)) > least_line &&
           fabs(remainder(a.frequency - b.frequency, 1)) < 0.5 / FRAMES;
}

bool bss_remove_common_carriers(bss_line_finder* finder, const bss_product_kernels* products,
                                const bss_signals* signals)
{
    bss_line lines[BSS_MAX_CHANNELS];
    bool is_moved[BSS_MAX_CHANNELS] = {false};
    bool any = false;
    find_lines(finder, signals, lines);
    for (size_t p = 0, q = 0; bss_next_pair(signals->count, &p, &q);) {
        if (is_moved[q] || !are_common(lines[p], lines[q])) {
            continue;
        }
        /* All must move by the very same frequency. */
        lines[q] = lines[p];
        for (size_t i = is_moved[p] ? q : p; i <= q; i += q - p) {
            products->rotate(signals->at[i], (const float[2]){0, 0}, 1, -M_PI * lines[p].frequency,
                             signals->at[i], signals->frames);
        }
        any = is_moved[p] = is_moved[q] = true;
    }
    return any;
}
