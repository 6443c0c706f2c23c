/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/peaks.h"

#include "base/numbers.h"
#include "kernels/arrays.h"

enum { BANDS = BSS_PSK_NOISE_BANDS };

/* The mean of exponentially distributed powers, from which lines are left out. */
static float trimmed_mean(const float* powers, size_t count)
{
    float mean = bss_sum(powers, count) / (float)count;
    for (int pass = 0; pass < 2; pass++) {
        float parts[8] = {0};
        for (size_t k = 0; k < count; k += 8) {
            for (size_t i = 0; i < 8; i++) {
                parts[i] += powers[k + i] < 5 * mean ? powers[k + i] : 5 * mean;
            }
        }
        mean = bss_sum(parts, 8) / (float)count;
    }
    return mean + 1e-30F;
}

double bss_psk_noise_at(const bss_psk_peaks* peaks, const bss_line_finder* finder, size_t bin)
{
    const double place = (double)(bin % finder->bins) * BANDS / (double)finder->bins + BANDS - 0.5;
    const size_t below = (size_t)place;
    const double fraction = place - (double)below;
    return (1 - fraction) * peaks->noise[below % BANDS] +
           fraction * peaks->noise[(below + 1) % BANDS];
}

static void insert(bss_psk_peaks* peaks, bss_line line)
{
    size_t at = peaks->count;
    peaks->count += peaks->count < BSS_PSK_MOST_LINES;
    for (; at > 0 && peaks->lines[at - 1].prominence < line.prominence; at--) {
        if (at < BSS_PSK_MOST_LINES) {
            peaks->lines[at] = peaks->lines[at - 1];
        }
    }
    if (at < BSS_PSK_MOST_LINES) {
        peaks->lines[at] = line;
    }
}

/* A rectangular window's sidelobes lie under 1 / (pi cells)^2; phase noise adds skirts of the same
 * shape. */
static bool is_sidelobe(const bss_psk_peaks* peaks, size_t stronger, bss_line line, size_t frames,
                        double least_prominence)
{
    const double skirts = 6;
    for (size_t i = 0; i < stronger; i++) {
        const double cells = (line.frequency - peaks->lines[i].frequency) * (double)frames;
        const double leak = skirts * peaks->lines[i].prominence / pow(BSS_TWO_PI / 2 * cells, 2);
        if (sqrt(line.prominence) < sqrt(leak) + 0.7 * sqrt(least_prominence)) {
            return true;
        }
    }
    return false;
}

bss_psk_peaks bss_psk_find_peaks(const bss_line_finder* finder, double low, double high,
                                 double least_prominence)
{
    const size_t bins = finder->bins;
    const size_t width = bins / BANDS;
    const float* power = finder->power;
    bss_psk_peaks peaks = {0};
    for (size_t band = 0; band < BANDS; band++) {
        peaks.noise[band] = trimmed_mean(power + band * width, width);
    }
    float enough = 0;
    for (int64_t k = (int64_t)ceil(low * (double)bins); (double)k < high * (double)bins; k++) {
        const size_t bin = (size_t)k & (bins - 1);
        if (bin % 16 == 0) {
            enough = (float)(least_prominence * bss_psk_noise_at(&peaks, finder, bin));
        }
        if (power[bin] > enough && power[bin] > power[(bin - 1) & (bins - 1)] &&
            power[bin] >= power[(bin + 1) & (bins - 1)]) {
            const double prominence = power[bin] / bss_psk_noise_at(&peaks, finder, bin);
            if (prominence >= least_prominence) {
                insert(&peaks, (bss_line){(double)k / (double)bins, 0, prominence, bin});
            }
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < peaks.count; i++) {
        bss_line line = peaks.lines[i];
        if (!is_sidelobe(&peaks, kept, line, finder->frames, least_prominence)) {
            const double reach = 0.5 / (double)bins;
            const bss_line fine =
                bss_strongest_line(finder, line.frequency - reach, line.frequency + reach);
            line.frequency = fine.frequency;
            line.amplitude = fine.amplitude;
            peaks.lines[kept++] = line;
        }
    }
    peaks.count = kept;
    return peaks;
}
