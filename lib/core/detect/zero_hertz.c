/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "detect/zero_hertz.h"

#include "base/numbers.h"

/* Bins on either side. Further out the taper leaks under -80 dB. */
enum { REACH = 64 };
/* Bins on either side, in which a signal is in the way if it raises the power by this factor. */
enum { NEAR = 4 };
static const double LOUDER = 4;
/* Of the quietest, a block. DC drifts, so it is learnt under any signal after some minutes. */
static const double FORGETTING = 1.001;

static const double DEVIATIONS = 6; /* of the mirrored power, by chance */
/* Of the power beside 0 Hz. Noise mirrors a little where I and Q differ in gain. */
static const double LEAST_MIRRORED = 0.4;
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
    double beside = 0;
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
            beside += sqrt(bss_power(product));
        }
        const double complex own = middle[0] - (beside_dc ? bss_dc_level(&waterfall->dc[c]) : 0);
        mirrored += own != 0 ? sum * conj(own * own) / bss_power(own) : 0;
        carrier += bss_power(own);
    }
    const double along = fabs(creal(mirrored));
    return along > DEVIATIONS * sqrt(chance / 2) && along > LEAST_MIRRORED * beside &&
           carrier > LEAST_CARRIER * 2 * along &&
           fabs(cimag(mirrored)) < IN_PHASE * along + sqrt(2 * chance);
}

/* Whether the bins beside 0 Hz are no louder than they have been, or than the noise. */
static bool is_quiet(bss_waterfall* waterfall, bss_span rows, double noise)
{
    const float complex* leak = waterfall->dc_shape + waterfall->hop;
    double power = 0;
    for (int64_t row = rows.first; row < rows.end; row++) {
        const float complex* middle =
            bss_waterfall_row(waterfall, row, (size_t)row % waterfall->antennas) + waterfall->hop;
        for (ptrdiff_t k = -NEAR; k <= NEAR; k++) {
            power += bss_power(middle[k] - middle[0] * leak[k]) /
                     (2.0 * NEAR * (double)bss_span_length(rows));
        }
    }
    waterfall->quietest_at_dc = fmin(power, FORGETTING * waterfall->quietest_at_dc);
    return power <= LOUDER * fmax(waterfall->quietest_at_dc, noise);
}

void bss_learn_dc(bss_waterfall* waterfall, bss_span rows, double noise, bool is_real)
{
    if (!is_quiet(waterfall, rows, noise) || (!is_real && is_carrier(waterfall, rows, true))) {
        return;
    }
    const bool was_mistaken =
        !is_real && waterfall->dc[0].found && is_carrier(waterfall, rows, false);
    float complex* middles = waterfall->transforms->spectrum;
    for (size_t c = 0; c < waterfall->antennas; c++) {
        bss_dc* dc = &waterfall->dc[c];
        for (int64_t row = rows.first; row < rows.end; row++) {
            middles[row - rows.first] = bss_waterfall_row(waterfall, row, c)[waterfall->hop];
        }
        bss_dc_observe(dc, waterfall->samples, BSS_COMPLEX, (const float*)middles,
                       bss_span_length(rows));
        *dc = was_mistaken ? (bss_dc){.memory = dc->memory} : *dc;
    }
}

void bss_remove_dc(bss_waterfall* waterfall, bss_span rows)
{
    const size_t reach = bss_min(waterfall->hop, REACH);
    const size_t first = waterfall->hop - reach;
    bool any = false;
    for (size_t c = 0; c < waterfall->antennas; c++) {
        any |= waterfall->dc[c].found;
        for (int64_t row = rows.first; row < rows.end && waterfall->dc[c].found; row++) {
            waterfall->arrays->add_scaled(BSS_COMPLEX, bss_waterfall_row(waterfall, row, c) + first,
                                          waterfall->dc_shape + first,
                                          -bss_dc_level(&waterfall->dc[c]), 2 * reach);
        }
    }
    if (any) {
        bss_waterfall_sum_powers(waterfall, rows,
                                 (bss_span){(int64_t)first, (int64_t)(first + 2 * reach)});
    }
}
