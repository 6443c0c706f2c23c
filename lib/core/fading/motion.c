/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "fading/motion.h"

#include "base/numbers.h"
#include "math/cholesky.h"
#include "math/entries.h"

enum { LASTING_SEGMENTS = 4 };

/* Independent samples: short enough for two neighbours to be alike at the fastest fading. */
static const double segment_samples = 24;
static const double deviations = 4.5;       /* by chance 1 pair in 300,000 */
static const double usual_pairs = 6;        /* of four antennas */
static const double least_variance = 0.005; /* of a coherence: a leak of -23 dB */
/* Over a floor of this share of the power, fading lifts no direction by this much in a segment. */
static const double jump_loading = 0.02, least_jump = 7;
static const double sure_jump = 15; /* nor do two sources whose tones meet */

/* Rows that take out each source, and then rows for the directions that are left. */
static void complete_basis(const bss_matrix* signatures, bss_matrix* basis)
{
    const size_t channels = signatures->rows;
    const size_t sources = signatures->columns;
    bss_matrix outer;
    bss_matrix vectors;
    double values[BSS_MAX_CHANNELS];
    bss_matrix_multiply_adjoint(&outer, signatures, signatures);
    bss_matrix_eigen(&outer, values, &vectors);
    bss_matrix_adjoint(basis, &vectors);
    if (sources > 0 && sources <= channels) {
        bss_matrix inverse;
        bss_matrix_pseudo_invert(&inverse, signatures);
        for (size_t i = 0; i < sources * channels; i++) {
            basis->at[i] = inverse.at[i];
        }
    }
}

static void measure_coherence(const bss_sample_kernels* kernels, const bss_signals* segment,
                              const bss_matrix* basis, bss_matrix* coherence)
{
    bss_signals_correlate(kernels, segment, segment, coherence);
    bss_matrix_congruence(coherence, basis, coherence);
    for (size_t r = 0; r < coherence->rows; r++) {
        for (size_t c = 0; c < r; c++) {
            const double powers = creal(BSS_AT(coherence, r, r)) * creal(BSS_AT(coherence, c, c));
            BSS_AT(coherence, r, c) *= powers > 0 ? 1 / sqrt(powers) : 0;
        }
    }
}

/* The covariance of each coherence with its neighbour in time, to which chance adds no bias. */
bool bss_signatures_move(const bss_sample_kernels* kernels, const bss_signals* x,
                         const bss_matrix* signatures, double correlation_time)
{
    enum { MOST_PAIRS = 48 };
    const size_t frames = (size_t)(segment_samples * correlation_time);
    const size_t pairs = bss_min(x->frames / frames / 2, MOST_PAIRS);
    bss_matrix basis;
    bss_matrix sums;
    bss_matrix products;
    complete_basis(signatures, &basis);
    bss_matrix_zero(&sums, x->count, x->count);
    bss_matrix_zero(&products, x->count, x->count);
    for (size_t pair = 0; pair < pairs; pair++) {
        bss_matrix coherences[2];
        for (size_t half = 0; half < 2; half++) {
            const bss_signals segment =
                bss_signals_part(x, pair * (x->frames / pairs) + half * frames, frames);
            measure_coherence(kernels, &segment, &basis, &coherences[half]);
        }
        for (size_t i = 0; i < x->count * x->count; i++) {
            sums.at[i] += (coherences[0].at[i] + coherences[1].at[i]) / (2 * (double)pairs);
            products.at[i] += coherences[0].at[i] * conj(coherences[1].at[i]) / (double)pairs;
        }
    }
    const double chance = 1 / (segment_samples * sqrt((double)(x->type * pairs)));
    /* A mean of a few products has exponential tails, and a large array has many coherences. */
    const double tried = (double)(x->count * (x->count - 1)) / 2;
    const double least =
        fmax((deviations + fmax(log(tried / usual_pairs), 0)) * chance, least_variance);
    bool moves = false;
    for (size_t r = 0; r < x->count; r++) {
        for (size_t c = 0; c < r; c++) {
            moves |= creal(BSS_AT(&products, r, c)) - bss_power(BSS_AT(&sums, r, c)) > least;
        }
    }
    return moves;
}

/* The sum of the ratios by which `after` exceeds `before`, direction by direction, less 1 each. */
static double rise(const bss_matrix* before, const bss_matrix* after, double loading)
{
    const size_t size = before->rows;
    bss_matrix factor;
    if (bss_cholesky_factorise_loaded(size, before->at, loading, loading, factor.at) == 0) {
        return 0;
    }
    double sum = 0;
    for (size_t c = 0; c < size; c++) {
        double complex column[BSS_MAX_CHANNELS];
        for (size_t r = 0; r < size; r++) {
            column[r] = BSS_AT(after, r, c) - BSS_AT(before, r, c);
        }
        bss_cholesky_solve(size, factor.at, column);
        sum += creal(column[c]);
    }
    return sum;
}

typedef struct {
    double up, down;
} rises;

/* From one part's covariance to the other's and back, over a floor of this share of their power. */
static rises rises_between(const bss_sample_kernels* kernels, bss_signals early, bss_signals late,
                           double floor_share)
{
    bss_matrix before;
    bss_matrix after;
    bss_signals_correlate(kernels, &early, &early, &before);
    bss_signals_correlate(kernels, &late, &late, &after);
    const double loading = floor_share * (bss_matrix_trace(&before) + bss_matrix_trace(&after)) / 2;
    return (rises){rise(&before, &after, loading), rise(&after, &before, loading)};
}

/* Between so many frames before this one, and as many from it on. */
static double jump_at(const bss_sample_kernels* kernels, const bss_signals* x, size_t at,
                      size_t frames)
{
    const size_t behind = bss_min(frames, at);
    const rises found = rises_between(kernels, bss_signals_part(x, at - behind, behind),
                                      bss_signals_part(x, at, frames), jump_loading);
    return fmax(found.up, found.down);
}

/* The symmetric Kullback-Leibler divergence between the frames from two places. */
static double divergence(const bss_sample_kernels* kernels, const bss_signals* x, size_t early,
                         size_t late, size_t frames)
{
    static const double floor_share = 2e-3;
    const rises found = rises_between(kernels, bss_signals_part(x, early, frames),
                                      bss_signals_part(x, late, frames), floor_share);
    return found.up + found.down;
}

/* One of a crowd adds too little for a jump. But the covariance stands still before and after it
 * keys, where fading would move it about as much. */
static bool steps_at(const bss_sample_kernels* kernels, const bss_signals* x, size_t edge,
                     size_t segment)
{
    static const double least_step = 3, least_contrast = 10;
    const size_t side = LASTING_SEGMENTS * segment;
    const size_t apart = side + 2 * segment; /* the edge lies between the sides */
    if (edge < 2 * apart || edge + apart + side + segment > x->frames) {
        return false;
    }
    const size_t at = edge - segment - side;
    const double step = divergence(kernels, x, at, at + apart, side);
    return step > least_step &&
           step > least_contrast * divergence(kernels, x, at - apart, at, side) &&
           step > least_contrast * divergence(kernels, x, at + apart, at + 2 * apart, side);
}

/* Within a segment of `near`, where the two sides differ most. */
static size_t place_edge(const bss_sample_kernels* kernels, const bss_signals* x, size_t near,
                         size_t segment)
{
    size_t best = near;
    double most = 0;
    const size_t last = bss_min(near + segment, x->frames - segment);
    for (size_t at = near - segment; at <= last; at += bss_max(segment / 16, 1)) {
        const double step = divergence(kernels, x, at - segment, at, segment);
        best = step > most ? at : best;
        most = fmax(most, step);
    }
    return best;
}

size_t bss_smooth_frames(const bss_sample_kernels* kernels, const bss_signals* x,
                         double correlation_time, bool lasting)
{
    const size_t frames = (size_t)(segment_samples * correlation_time);
    /* The first segment may hold the start of the transmission. */
    for (size_t at = 2 * frames; at + frames <= x->frames; at += frames) {
        if ((jump_at(kernels, x, at, frames) > (lasting ? sure_jump : least_jump) &&
             (!lasting || jump_at(kernels, x, at, LASTING_SEGMENTS * frames) > sure_jump)) ||
            (at / frames % 2 == 0 && steps_at(kernels, x, at, frames))) {
            return place_edge(kernels, x, at, frames);
        }
    }
    return x->frames;
}
