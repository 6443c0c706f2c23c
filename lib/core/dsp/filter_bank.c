/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "dsp/filter_bank.h"

#include "base/numbers.h"

#include <string.h>

enum { HALF_SKIRT = BSS_BAND_SKIRT / 2 };

/* Of the Kaiser window, half a block long, whose main lobe is as wide as the skirt. */
static const double skirt_beta = 7.5;

static size_t plan_of(size_t size)
{
    return (size_t)__builtin_ctzl(size / BSS_SMALLEST_BAND);
}

/* An ideal band's edge, smoothed by the window's spectrum, so that its impulse response ends within
 * the overlap. */
static void design_skirt(float* skirt)
{
    double sums[BSS_BAND_SKIRT + 1];
    double sum = 0;
    for (int i = 0; i <= BSS_BAND_SKIRT; i++) {
        const double radians = M_PI / 2 * (i - HALF_SKIRT);
        const double complex root = csqrt(skirt_beta * skirt_beta - radians * radians);
        sums[i] = sum += creal(csinh(root) / root);
    }
    for (int i = 0; i < BSS_BAND_SKIRT; i++) {
        skirt[i] = (float)(sums[i] / sum);
    }
}

bss_filter_bank bss_filter_bank_take(bss_arena* arena, size_t bins)
{
    bss_filter_bank bank = {.kernels = bss_array_kernels_select(),
                            .products = bss_product_kernels_select(),
                            .bins = bins,
                            .samples = BSS_TAKE(arena, float complex, bins),
                            .spectrum = BSS_TAKE(arena, float complex, bins)};
    for (size_t size = BSS_SMALLEST_BAND; size <= bins; size *= 2) {
        bank.forward[plan_of(size)] = bss_fft_plan(arena, size, BSS_FFT_FORWARD);
        bank.inverse[plan_of(size)] = bss_fft_plan(arena, size, BSS_FFT_INVERSE);
    }
    design_skirt(bank.skirt);
    return bank;
}

/* All that a narrowband rate can carry. */
static bss_bank_band widest_band(const bss_filter_bank* bank, ptrdiff_t centre, size_t size)
{
    const ptrdiff_t reach = (ptrdiff_t)size / 2 - (size < bank->bins ? HALF_SKIRT : 0);
    return (bss_bank_band){centre - reach, centre + reach, centre, size};
}

bss_bank_band bss_bank_band_covering(const bss_filter_bank* bank, double low, double high,
                                     double least_rate)
{
    const double bins = (double)bank->bins;
    const ptrdiff_t first = (ptrdiff_t)floor(low * bins) - HALF_SKIRT;
    const ptrdiff_t end = (ptrdiff_t)ceil(high * bins) + 1 + HALF_SKIRT;
    const ptrdiff_t centre = first + (end - first) / 2;
    const size_t extent = (size_t)(end - first) + BSS_BAND_SKIRT;
    if (extent > bank->bins) {
        return widest_band(bank, centre, bank->bins);
    }
    const size_t least = (size_t)ceil(bss_clamp(least_rate, 0, 1) * bins);
    return (bss_bank_band){first, end, centre, bss_next_power_of_two(bss_max(extent, least))};
}

static float unit_scale(const bss_filter_bank* bank)
{
    return 1 / sqrtf((float)bank->bins);
}

void bss_bank_analyse(const bss_filter_bank* bank, bss_sample_type type, const float* in,
                      float complex* spectrum)
{
    bank->kernels->to_complex(type, bank->samples, in, unit_scale(bank), bank->bins);
    bss_fft_run(bank->forward[plan_of(bank->bins)], bank->samples, spectrum);
}

void bss_bank_hann(const bss_filter_bank* bank, const float complex* spectrum,
                   float complex* tapered)
{
    const float side = 1 / sqrtf(6); /* of -1, 2, -1 at unit energy */
    const float taps[] = {-side, 2 * side, -side};
    const size_t last = bank->bins - 1;
    bank->products->filter((const float*)spectrum, taps, BSS_COUNT(taps), BSS_COMPLEX,
                           (float*)(tapered + 1), 2 * (last - 1));
    tapered[0] = side * (2 * spectrum[0] - spectrum[last] - spectrum[1]);
    tapered[last] = side * (2 * spectrum[last] - spectrum[last - 1] - spectrum[0]);
}

/* A spectrum of `size` bins, whose first is wideband bin `origin`. */
typedef struct {
    ptrdiff_t origin;
    size_t size;
} layout;

static size_t place_of(layout spectrum, ptrdiff_t bin)
{
    return (size_t)(bin - spectrum.origin) & (spectrum.size - 1);
}

static float edge_gain(const bss_filter_bank* bank, ptrdiff_t past_edge)
{
    return past_edge < -HALF_SKIRT  ? 0
           : past_edge < HALF_SKIRT ? bank->skirt[past_edge + HALF_SKIRT]
                                    : 1;
}

static void add_band(const bss_filter_bank* bank, const bss_bank_band* band, float complex gain,
                     const float complex* in, layout from, float complex* sum, layout to)
{
    for (ptrdiff_t bin = band->first - HALF_SKIRT; bin < band->end + HALF_SKIRT;) {
        const size_t source = place_of(from, bin);
        const size_t target = place_of(to, bin);
        const ptrdiff_t flat = band->end - HALF_SKIRT - bin;
        if (bin >= band->first + HALF_SKIRT && flat > 0) {
            const size_t run = bss_min((size_t)flat, bss_min(from.size - source, to.size - target));
            bank->kernels->add_scaled(BSS_COMPLEX, sum + target, in + source, gain, run);
            bin += (ptrdiff_t)run;
        } else {
            sum[target] += (edge_gain(bank, bin - band->first) - edge_gain(bank, bin - band->end)) *
                           gain * in[source];
            bin++;
        }
    }
}

/* The band's carrier at a block's first sample, which is (2 block - 1) quarters of a block in. */
static float complex carrier_at(const bss_bank_band* band, int64_t block)
{
    static const float complex quarter_turns[] = {1, I, -1, -I};
    return quarter_turns[(uint64_t)band->centre * (2 * (uint64_t)block - 1) % 4];
}

void bss_bank_cut(const bss_filter_bank* bank, const bss_bank_band* band, int64_t block,
                  const float complex* spectrum, float complex* out)
{
    memset(bank->spectrum, 0, band->size * sizeof *out);
    add_band(bank, band, unit_scale(bank) * conjf(carrier_at(band, block)), spectrum,
             (layout){0, bank->bins}, bank->spectrum, (layout){band->centre, band->size});
    bss_fft_run(bank->inverse[plan_of(band->size)], bank->spectrum, bank->samples);
    memcpy(out, bank->samples + band->size / 4, band->size / 2 * sizeof *out);
}

void bss_bank_paste(const bss_filter_bank* bank, const bss_bank_band* band, int64_t block,
                    const float complex* in, float complex* spectrum)
{
    const bss_bank_band widest = widest_band(bank, band->centre, band->size);
    memcpy(bank->samples, in, band->size * sizeof *in);
    bss_fft_run(bank->forward[plan_of(band->size)], bank->samples, bank->spectrum);
    add_band(bank, &widest, carrier_at(band, block) / (unit_scale(bank) * (float)band->size),
             bank->spectrum, (layout){band->centre, band->size}, spectrum, (layout){0, bank->bins});
}

void bss_bank_add_band(const bss_filter_bank* bank, const bss_bank_band* band, float complex gain,
                       const float complex* spectrum, float complex* sum)
{
    const layout whole = {0, bank->bins};
    add_band(bank, band, gain, spectrum, whole, sum, whole);
}

void bss_bank_synthesise(const bss_filter_bank* bank, const float complex* spectrum,
                         float complex* out)
{
    bss_fft_run(bank->inverse[plan_of(bank->bins)], spectrum, bank->samples);
    bank->kernels->to_complex(BSS_COMPLEX, out, (const float*)(bank->samples + bank->bins / 4),
                              unit_scale(bank), bank->bins / 2);
}
