/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "detect/clicks.h"

#include "base/numbers.h"

#include <string.h>
#include <volk/volk.h>

/* In samples: a click's own reach, and that of its surroundings. */
enum { CLICK = 3, AROUND = 32, MOST_CLICKS = 4 };
/* Over the power around it. Gaussian noise reaches this once in e^100 samples. */
static const double HEIGHT = 100;

bool bss_blank_clicks(const float complex* samples, size_t count, float complex* room)
{
    for (int blanked = 0; blanked < MOST_CLICKS; blanked++) {
        uint32_t index = 0;
        volk_32fc_index_max_32u(&index, (float complex*)samples, (uint32_t)count);
        const size_t top = index;
        double sums[2] = {0}; /* before it and after it, since a key-up has silence on one side */
        for (size_t step = CLICK + 1; step <= AROUND; step++) {
            sums[0] += step <= top ? bss_power(samples[top - step]) : 0;
            sums[1] += top + step < count ? bss_power(samples[top + step]) : 0;
        }
        const double around = fmax(sums[0], sums[1]) / (AROUND - CLICK);
        if (bss_power(samples[top]) <= HEIGHT * around) {
            return blanked > 0;
        }
        samples = memmove(room, samples, count * sizeof *room);
        for (size_t n = top - bss_min(top, CLICK); n < bss_min(top + CLICK + 1, count); n++) {
            room[n] = bss_power(samples[n]) > sqrt(HEIGHT) * around ? 0 : samples[n];
        }
    }
    return true;
}
