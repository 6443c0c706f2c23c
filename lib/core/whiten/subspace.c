/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "whiten/subspace.h"

#include "base/numbers.h"
#include "whiten/chance.h"
#include "whiten/count.h"

#include <string.h>

enum { PIECE_FRAMES = 2048, LINE_BINS = 4096, MOMENT_FRAMES = BSS_JUDGED_FRAMES };

/* Power ratios to the strongest axis: below the first, one pass in single precision is too coarse;
 * below the second there is only the rounding of the samples themselves. */
static const double coarse_ratio = 1e-4;
static const double empty_ratio = 1e-12;

bss_subspace_estimator bss_subspace_estimator_take(bss_arena* arena, bss_sample_type type,
                                                   size_t channels)
{
    return (bss_subspace_estimator){
        .samples = bss_sample_kernels_select(),
        .products = bss_product_kernels_select(),
        .spectra = bss_cross_spectra_take(arena, channels),
        .lines = bss_line_finder_take(arena, LINE_BINS),
        .scratch = bss_signals_take(arena, type, channels, BSS_MOST_JUDGED_FRAMES),
        .moments = bss_signals_take(arena, type, bss_max(channels, 2), MOMENT_FRAMES),
        .shadows = bss_signals_take(arena, type, BSS_SHADOW_SIGNALS + 1, BSS_MOST_JUDGED_FRAMES),
    };
}

/* Turns the subspace's axes so that the components along them are uncorrelated. */
static void refine_axes(const bss_subspace_estimator* self, const bss_signals* channels,
                        double scale, bss_subspace* subspace)
{
    bss_matrix projection;
    bss_matrix covariance;
    bss_matrix part;
    bss_matrix_adjoint(&projection, &subspace->axes);
    bss_matrix_scale(&projection, 1 / scale);
    bss_matrix_zero(&covariance, channels->count, channels->count);
    for (size_t from = 0; from < channels->frames; from += PIECE_FRAMES) {
        const bss_signals piece = bss_signals_part(channels, from, PIECE_FRAMES);
        const bss_signals along =
            bss_signals_mix(self->samples, &projection, &piece, subspace->means, &self->scratch);
        bss_signals_correlate(self->samples, &along, &along, &part);
        bss_matrix_add(&covariance, scale * scale * (double)piece.frames / (double)channels->frames,
                       &part);
    }
    bss_matrix_eigen(&covariance, subspace->powers, &part);
    bss_matrix_multiply(&subspace->axes, &subspace->axes, &part);
}

static void find_axes(const bss_subspace_estimator* self, const bss_signals* channels,
                      bss_subspace* subspace)
{
    const size_t count = channels->count;
    double dc_power = 0;
    for (size_t c = 0; c < count; c++) {
        subspace->means[c] = self->samples->sum(channels->type, channels->at[c], channels->frames) /
                             (double)bss_max(channels->frames, 1);
        dc_power += bss_power(subspace->means[c]);
    }
    bss_matrix_identity(&subspace->axes, count);
    refine_axes(self, channels, 1, subspace);
    if (subspace->powers[0] > 0 &&
        subspace->powers[count - 1] < coarse_ratio * subspace->powers[0]) {
        refine_axes(self, channels, sqrt(subspace->powers[0]), subspace);
    }
    const double largest = subspace->powers[0] + dc_power;
    while (subspace->rank < count && subspace->powers[subspace->rank] > empty_ratio * largest) {
        subspace->rank++;
    }
}

void bss_subspace_whitening(const bss_subspace* subspace, size_t outputs, bss_matrix* whitening)
{
    bss_matrix_adjoint(whitening, &subspace->axes);
    whitening->rows = outputs;
    for (size_t r = 0; r < outputs; r++) {
        bss_matrix_scale_row(whitening, r, r < subspace->rank ? 1 / sqrt(subspace->powers[r]) : 0);
    }
}

const float* bss_squared_norms(const bss_subspace_estimator* estimator,
                               const bss_signals* components)
{
    float* norms = estimator->shadows.at[0];
    float* power = estimator->shadows.at[1];
    memset(norms, 0, components->frames * sizeof *norms);
    for (size_t i = 0; i < components->count; i++) {
        estimator->products->power(components->type, components->at[i], power, components->frames);
        for (size_t n = 0; n < components->frames; n++) {
            norms[n] += power[n];
        }
    }
    return norms;
}

static bss_outliers find_outliers(const bss_subspace_estimator* estimator)
{
    const bss_signals* components = &estimator->components;
    const float* norms = bss_squared_norms(estimator, components);
    const double size = (double)components->count;
    const double limit = size * bss_chance_power(size * components->type / 2);
    bss_outliers outliers = {.count = 0};
    for (size_t n = 0; n < components->frames; n++) {
        if (norms[n] > limit && outliers.count++ < BSS_MOST_OUTLIERS) {
            outliers.at[outliers.count - 1] = n;
            outliers.energy += (norms[n] - limit) / (double)components->frames;
        }
    }
    return outliers.count <= BSS_MOST_OUTLIERS ? outliers : (bss_outliers){.count = 0};
}

bss_subspace bss_estimate_subspace(bss_subspace_estimator* estimator, const bss_signals* channels,
                                   size_t judged, bss_count_prior prior)
{
    bss_subspace subspace = {.rank = 0};
    bss_matrix whitening;
    find_axes(estimator, channels, &subspace);
    bss_subspace_whitening(&subspace, subspace.rank, &whitening);
    const bss_signals first =
        bss_signals_part(channels, 0, bss_min(judged, BSS_MOST_JUDGED_FRAMES));
    estimator->components = bss_signals_mix(estimator->samples, &whitening, &first, subspace.means,
                                            &estimator->scratch);
    subspace.outliers = find_outliers(estimator);
    bss_cross_spectra_measure(&estimator->spectra, &estimator->components);
    bss_count_sources(estimator, prior, &subspace);
    return subspace;
}
