/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "detect/zero_hertz.h"

#include "base/numbers.h"

/* Bins on either side. Further out the taper leaks under -80 dB. */
enum { REACH = 64 };

static const double DEVIATIONS = 5; /* of the mirrored power, by chance */
/* BPSK on 0 Hz mirrors too. It passes for sidebands only if the DC is this strong beside it, and is
 * in phase or in quadrature with it to within this tangent of twice the angle. */
static const double LEAST_CARRIER = 0.8;
static const double IN_PHASE = 0.2;

/* Whether the middle bin, less the known DC if `beside_dc`, has sidebands. */
static bool is_carrier(const bss_waterfall* waterfall, bss_span rows, bool beside_dc)
{
    const ptrdiff_t reach = (ptrdiff_t)bss_min(waterfall->hop, REACH);
    const float complex* leak = waterfall->dc_shape + waterfall->hop;
    double complex mirrored = 0;
    double chance = 0;
    double carrier = 0;
    for (int64_t row = rows.first; row < rows.end; row++) {
        /* One antenna a row is enough. */
        const size_t c = (size_t)row % waterfall->antennas;
        const float complex* middle = bss_waterfall_row(waterfall, row, c) + waterfall->hop;
        float complex sum = 0;
        for (ptrdiff_t k = 1; k < reach; k++) {
            const float complex product =
                (middle[k] - middle[0] * leak[k]) * (middle[-k] - middle[0] * leak[-k]);
            sum += product;
            chance += bss_power(product);
        }
        const double complex own = middle[0] - (beside_dc ? bss_dc_level(&waterfall->dc[c]) : 0);
        mirrored += own != 0 ? sum * conj(own * own) / bss_power(own) : 0;
        carrier += bss_power(own);
    }
    const double along = fabs(creal(mirrored));
    return along > DEVIATIONS * sqrt(chance / 2) && carrier > LEAST_CARRIER * 2 * along &&
           fabs(cimag(mirrored)) < IN_PHASE * along + sqrt(2 * chance);
}

void bss_remove_dc(bss_waterfall* waterfall, bss_span whole, bss_span rows, bool is_real)
{
    const size_t reach = bss_min(waterfall->hop, REACH);
    const size_t first = waterfall->hop - reach;
    const bool beside_dc = !is_real && is_carrier(waterfall, whole, true);
    const bool mistaken =
        !is_real && !beside_dc && waterfall->dc[0].found && is_carrier(waterfall, whole, false);
    float complex* middles = waterfall->spectrum;
    for (size_t c = 0; c < waterfall->antennas; c++) {
        bss_dc* dc = &waterfall->dc[c];
        for (int64_t row = whole.first; row < whole.end; row++) {
            middles[row - whole.first] = bss_waterfall_row(waterfall, row, c)[waterfall->hop];
        }
        if (mistaken) {
            *dc = (bss_dc){.memory = dc->memory};
        } else if (!beside_dc) {
            bss_dc_observe(dc, waterfall->samples, BSS_COMPLEX, (const float*)middles,
                           bss_span_length(whole));
        }
        for (int64_t row = rows.first; row < rows.end && dc->found; row++) {
            waterfall->arrays->add_scaled(BSS_COMPLEX, bss_waterfall_row(waterfall, row, c) + first,
                                          waterfall->dc_shape + first, -bss_dc_level(dc),
                                          2 * reach);
        }
    }
}
