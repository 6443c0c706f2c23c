/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Chirps of constant amplitude, by least squares. */
#include "sparse/chirp_fit.h"

#include <string.h>
#include <volk/volk.h>

/* The log-likelihood that a chirp must gain to start or stop inside the window. */
static const double end_penalty = 6;
/* The most that one step bends the phase at the chirp's ends, in radians. */
static const double longest_step = 1;

/* How far a real chirp overlaps its own mirror image, as it does near 0 Hz; just short of 1 at
 * most. */
static double complex mirror_overlap(bss_chirp_residual* residual, const float complex* carrier,
                                     size_t frames)
{
    if (residual->type == BSS_COMPLEX) {
        return 0;
    }
    volk_32fc_x2_multiply_32fc(residual->beam, carrier, carrier, frames);
    return 0.98 * conj(bss_sparse_mean(BSS_COMPLEX, (const float*)residual->beam, frames));
}

double bss_chirp_refine(bss_chirp_residual* residual, bss_chirp* chirp)
{
    const size_t frames = chirp->end - chirp->start;
    const double n = (double)frames;
    const double lift = bss_chirp_analytic_gain(residual);
    /* Time u runs from -1/2 to 1/2, where 1, u and u^2 - 1/12 are orthogonal. */
    const double mean_square = (1 - 1 / (n * n)) / 12;
    const float complex* carrier = bss_chirp_waveform(residual, chirp, chirp->start);
    const double complex overlap = mirror_overlap(residual, carrier, frames);
    double complex along_slope = 0;
    double complex along_curve = 0;
    double change = 0;
    for (size_t c = 0; c < residual->channels; c++) {
        double complex sums[3];
        float complex* channel = residual->at[c] + chirp->start;
        residual->kernels->moments(channel, carrier, frames, sums);
        residual->arrays->add_scaled(residual->type, channel, carrier,
                                     (float complex)chirp->gains.at[c], frames);
        chirp->gains.at[c] +=
            lift * (sums[0] - overlap * conj(sums[0])) / (n * (1 - bss_power(overlap)));
        change += bss_power(lift * sums[0]) / n;
        along_slope += conj(chirp->gains.at[c]) * lift * sums[1];
        along_curve += conj(chirp->gains.at[c]) * lift * (sums[2] - mean_square * sums[0]);
    }
    chirp->energy = n * bss_direction_power(&chirp->gains, residual->channels);
    if (chirp->energy > 0) {
        const double slope =
            bss_clamp(12 * cimag(along_slope) / chirp->energy, -2 * longest_step, 2 * longest_step);
        const double curve = bss_clamp(180 * cimag(along_curve) / chirp->energy, -6 * longest_step,
                                       6 * longest_step);
        const bss_sweep step = {-curve * mean_square / BSS_TWO_PI, slope / (BSS_TWO_PI * n),
                                2 * curve / (BSS_TWO_PI * n * n)};
        chirp->sweep = bss_sweep_times(chirp->sweep,
                                       bss_sweep_from(step, -(double)chirp->start - (n - 1) / 2));
        change += chirp->energy * (slope * slope / 12 + curve * curve / 180);
    }
    bss_chirp_add(residual, chirp, -1);
    return change;
}

static void dechirp_beam(bss_chirp_residual* residual, const bss_direction* direction,
                         bss_sweep sweep, size_t start, size_t end)
{
    bss_chirp_beamform(residual, direction, start, end);
    volk_32fc_x2_multiply_conjugate_32fc(residual->beam, residual->beam,
                                         bss_chirp_carrier(residual, sweep, start, end),
                                         end - start);
}

bool bss_chirp_refine_ends(bss_chirp_residual* residual, bss_chirp* chirp, double unexplained)
{
    const bss_chirp before = *chirp;
    const float power = (float)bss_direction_power(&chirp->gains, residual->channels);
    size_t from = 0;
    size_t to = 0;
    bss_chirp_surroundings(residual, chirp, &from, &to);
    dechirp_beam(residual, &chirp->gains, chirp->sweep, from, to);
    /* Half of what each frame takes from the squared error by being part of the chirp. */
    for (size_t n = 0; n < to - from; n++) {
        residual->power[n] = crealf(residual->beam[n]) - power / 2;
    }
    for (size_t n = chirp->start; n < chirp->end; n++) {
        residual->power[n - from] += power;
    }
    /* A chirp that is not fitted yet can cancel this one for a good while. */
    const double others =
        bss_clamp((unexplained - chirp->floor) * (double)residual->channels, 0, power / 2);
    const double uncertainty_margin = others * (double)(chirp->end - chirp->start) / 32;
    bss_chirp_best_run(residual, from, to, end_penalty * chirp->floor / 2 + uncertainty_margin,
                       chirp);
    if (chirp->start != before.start || chirp->end != before.end) {
        bss_chirp_add(residual, &before, 1);
        bss_chirp_add(residual, chirp, -1);
    }
    return bss_chirp_moved_far(&before, chirp);
}

static double mean_of_bins(const float* power, size_t size, ptrdiff_t first, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += power[((size_t)first + i) & (size - 1)];
    }
    return sum / (double)count;
}

bss_chirp_profile bss_chirp_measure(bss_chirp_residual* residual, const bss_direction* gains,
                                    bss_sweep sweep, size_t start, size_t end, double level)
{
    enum { FLOOR_BINS = 128, NARROWEST_BINS = 4, WIDEST_HUMP = 32 /* parts of the band */ };
    const double hump_contrast = 3;
    const double hump_energy = 40; /* times the floor */

    const size_t frames = end - start;
    const size_t size = bss_next_power_of_two(frames);
    bss_direction direction = *gains;
    bss_direction_normalise(&direction, residual->channels);
    dechirp_beam(residual, &direction, sweep, start, end);
    memset(residual->beam + frames, 0, (size - frames) * sizeof(float complex));
    bss_chirp_transform(residual, size);

    /* The higher side counts, so that the edge of a band of noise is not taken for a chirp. */
    const size_t count = bss_min(FLOOR_BINS, size / 2);
    bss_chirp_profile profile = {.floor =
                                     fmax(bss_chirp_noise_in_bins(residual, size, 1, 1, count),
                                          bss_chirp_noise_in_bins(residual, size, -1, -1, count)) /
                                     (double)frames};
    for (size_t bins = NARROWEST_BINS; bins <= size / WIDEST_HUMP; bins += bins / 2) {
        const ptrdiff_t edge = (ptrdiff_t)bins;
        const double inside = fmin(mean_of_bins(residual->power, size, 1, bins),
                                   mean_of_bins(residual->power, size, -edge, bins)) /
                              (double)frames;
        const double flanks = (mean_of_bins(residual->power, size, edge + 1, 2 * bins) +
                               mean_of_bins(residual->power, size, -3 * edge, 2 * bins)) /
                              (double)(2 * frames);
        const double outside = fmax(flanks, level);
        const double independent_bins = (double)(2 * bins * frames) / (double)size;
        if (inside > hump_contrast * outside &&
            (inside - outside) * independent_bins > hump_energy * outside) {
            profile.width = (double)bins / (double)size;
            profile.density = inside;
            break;
        }
    }
    return profile;
}
