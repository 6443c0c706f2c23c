/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "detect/delays.h"

#include "base/numbers.h"
#include "detect/changes.h"
#include "dsp/peak.h"
#include "math/cholesky.h"

#include <string.h>

enum {
    MOST_BANDS = 8,
    PARTS = 8,        /* of a band, across which its slope is seen */
    PART_CELLS = 128, /* enough for each */
    SWEEPS = 4,
    SEARCH_PAUSE_ROWS = 256,
};

/* A band is of use if its signals stand this far above the noise. */
static const double LEAST_SNR = 5;
/* Below this squared coherence with the first antenna, on every band, an antenna may be far out. */
static const double INCOHERENT = 0.2;
/* A lag's squared correlation over the mean of all: chance gives e^-30 of them this. It must also
 * beat that at the present delay, which a repeating signal's other peaks do not. */
static const double CLEAR_PEAK = 30;
static const double CLEARLY_BETTER = 3;
/* In dimensions that hold only noise. A band shows a slope only if its parts have some; it is
 * aligned if it keeps all but a few as a whole; and new delays must win back this share of those
 * lost. */
static const double LEAST_SPARE = 0.4;
static const double NOTICEABLE_LOSS = 0.3;
static const double CHANCE_LOSS = 0.1; /* of each, for a part's few cells */
static const double WON_BACK = 0.5;

typedef struct bss_slope_band {
    double radians[PARTS]; /* a sample, from the band's centre */
    bss_matrix parts[PARTS];
    double spare; /* tr(R^-1) in the mean part: about the dimensions that hold only noise */
} slope_band;

bss_delay_finder bss_delay_finder_take(bss_arena* arena, size_t antennas, size_t frames)
{
    bss_delay_finder finder = {.most_frames = antennas > 1 ? frames : 0,
                               .bands = bss_arena_take_raw(arena, MOST_BANDS, sizeof(slope_band))};
    if (finder.most_frames > 0) {
        finder.forward = bss_fft_plan(arena, frames, BSS_FFT_FORWARD);
        finder.inverse = bss_fft_plan(arena, frames, BSS_FFT_INVERSE);
        finder.reference = bss_arena_take_raw(arena, frames, sizeof(float complex));
        finder.spectrum = bss_arena_take_raw(arena, frames, sizeof(float complex));
        finder.samples = bss_arena_take_raw(arena, frames, sizeof(float complex));
    }
    return finder;
}

/* For a covariance with noise of unit power. Spoils it, and also gives log det R. */
static double spare_dimensions(bss_matrix* covariance, double* log_determinant)
{
    const size_t size = covariance->rows;
    bss_matrix factor;
    bss_matrix_copy(&factor, covariance);
    *log_determinant = 0;
    if (!bss_cholesky_factorise(size, factor.at) || !bss_cholesky_invert(size, covariance->at)) {
        return 0;
    }
    double trace = 0;
    for (size_t c = 0; c < size; c++) {
        trace += creal(BSS_AT(covariance, c, c));
        *log_determinant -= 2 * log(creal(BSS_AT(&factor, c, c)));
    }
    return trace;
}

/* The few rows in which the band is loudest, so that as few transmitters as can be share them. */
static bss_span loudest_rows(const bss_band_view* view, bss_span bins, int64_t height)
{
    const size_t count = bss_span_length(bins);
    bss_span best = view->rows;
    float loudest = 0;
    for (int64_t row = view->rows.first; row + height <= view->rows.end; row += height) {
        const float complex* cells =
            bss_waterfall_row(view->waterfall, row + height / 2, 0) + bins.first;
        const float power = crealf(bss_inner_product(cells, cells, count));
        best = power > loudest ? (bss_span){row, row + height} : best;
        loudest = fmaxf(loudest, power);
    }
    return best;
}

static void measure_part(const bss_band_view* view, bss_span bins, bss_span rows, bss_matrix* part)
{
    const size_t size = view->waterfall->antennas;
    const double noise = bss_floor_in(view->floor, bins) * (double)bss_span_length(rows);
    bss_matrix_zero(part, size, size);
    for (int64_t row = rows.first; row < rows.end; row++) {
        const float* in[BSS_MAX_CHANNELS] = {0};
        double complex sums[BSS_MAX_CHANNELS * BSS_MAX_CHANNELS];
        for (size_t c = 0; c < size; c++) {
            in[c] = (const float*)(bss_waterfall_row(view->waterfall, row, c) + bins.first);
        }
        view->floor->kernels->correlate(BSS_COMPLEX, in, size, in, size, bss_span_length(bins),
                                        sums);
        for (size_t r = 0; r < size; r++) {
            for (size_t c = 0; c < size; c++) {
                BSS_AT(part, r, c) +=
                    sums[r * size + c] * view->floor->gain[r] * view->floor->gain[c] / noise;
            }
        }
    }
}

static double trace_of(const bss_matrix* matrix)
{
    double trace = 0;
    for (size_t c = 0; c < matrix->rows; c++) {
        trace += creal(BSS_AT(matrix, c, c));
    }
    return trace;
}

/* False if the band is too weak or too narrow to show a slope. */
static bool measure_band(const bss_band_view* view, const bss_occupied_band* occupied,
                         slope_band* band)
{
    const int64_t width = (int64_t)(occupied->width / PARTS);
    const int64_t first = (occupied->bins.first + occupied->bins.end - width * PARTS) / 2;
    if (width == 0) {
        return false;
    }
    const bss_span rows =
        loudest_rows(view, (bss_span){first, first + width * PARTS}, 1 + PART_CELLS / width);
    const size_t size = view->waterfall->antennas;
    double power = 0;
    for (int64_t i = 0; i < PARTS; i++) {
        band->radians[i] = BSS_TWO_PI * ((double)i - (PARTS - 1) / 2.0) * (double)width /
                           (double)view->waterfall->bins;
        measure_part(view, (bss_span){first + i * width, first + (i + 1) * width}, rows,
                     &band->parts[i]);
        power += trace_of(&band->parts[i]) / PARTS;
    }
    const double error = BSS_MODEL_ERROR * power;
    band->spare = 0;
    for (size_t i = 0; i < PARTS; i++) {
        bss_matrix copy;
        double unused = 0;
        for (size_t c = 0; c < size; c++) {
            BSS_AT(&band->parts[i], c, c) += error;
        }
        bss_matrix_scale(&band->parts[i], 1 / (1 + error));
        bss_matrix_copy(&copy, &band->parts[i]);
        band->spare += spare_dimensions(&copy, &unused) / PARTS;
    }
    return power > LEAST_SNR * (double)size;
}

/* The covariance of the band as a whole, once these further delays are taken out. */
static void sum_parts(const slope_band* band, const double* delays, bss_matrix* whole)
{
    const size_t size = band->parts[0].rows;
    bss_matrix_zero(whole, size, size);
    for (size_t i = 0; i < PARTS; i++) {
        double complex turns[BSS_MAX_CHANNELS];
        for (size_t c = 0; c < size; c++) {
            turns[c] = bss_phasor(band->radians[i] * delays[c]);
        }
        for (size_t entry = 0; entry < size * size; entry++) {
            whole->at[entry] +=
                band->parts[i].at[entry] * turns[entry / size] * conj(turns[entry % size]) / PARTS;
        }
    }
}

typedef struct {
    double cost; /* the sum of the bands' log determinants, which is least when they are aligned */
    double lost; /* of their parts' spare dimensions, beyond chance */
} misfit;

static misfit misfit_at(const slope_band* bands, size_t count, const double* delays)
{
    misfit total = {0, 0};
    for (const slope_band* band = bands; band < bands + count; band++) {
        bss_matrix whole;
        double log_determinant = 0;
        sum_parts(band, delays, &whole);
        const double kept = spare_dimensions(&whole, &log_determinant);
        total.lost += fmax((1 - CHANCE_LOSS) * band->spare - kept, 0);
        total.cost += log_determinant;
    }

    return total;
}

/* Squared, with the first antenna, summed over the bands. */
static double coherence_at(const slope_band* bands, size_t count, size_t antenna, double delay)
{
    double total = 0;
    for (const slope_band* band = bands; band < bands + count; band++) {
        double complex cross = 0;
        double powers[2] = {0};
        for (size_t i = 0; i < PARTS; i++) {
            cross += BSS_AT(&band->parts[i], antenna, 0) * bss_phasor(band->radians[i] * delay);
            powers[0] += creal(BSS_AT(&band->parts[i], 0, 0));
            powers[1] += creal(BSS_AT(&band->parts[i], antenna, antenna));
        }
        total += bss_power(cross) / (powers[0] * powers[1]);
    }
    return total;
}

/* Each antenna against the first on a grid, then all together by the least determinant. */
static void fit_slopes(const slope_band* bands, size_t count, size_t antennas, double* delays)
{
    double widest = 0;
    for (size_t b = 0; b < count; b++) {
        widest = fmax(widest, bands[b].radians[PARTS - 1]);
    }
    const double grid = 0.25 / widest;
    for (size_t c = 1; c < antennas; c++) {
        double best = 0;
        for (int i = -5 * PARTS; i <= 5 * PARTS; i++) {
            const double coherence = coherence_at(bands, count, c, i * grid);
            delays[c] = coherence > best ? i * grid : delays[c];
            best = fmax(best, coherence);
        }
    }
    for (int sweep = 0; sweep < 2 * SWEEPS; sweep++) {
        const double step = grid / (1 << sweep / 2);
        for (size_t c = 1; c < antennas; c++) {
            double costs[3];
            const double middle = delays[c];
            for (int i = 0; i < 3; i++) {
                delays[c] = middle + (i - 1) * step;
                costs[i] = -misfit_at(bands, count, delays).cost;
            }
            const double move = bss_parabolic_peak(costs[0], costs[1], costs[2], 2);
            delays[c] = middle + step * (move != 0 ? move : costs[2] > costs[0] ? 1 : -1);
        }
    }
}

static void transform_recent(bss_delay_finder* finder, const bss_band_view* view, size_t antenna,
                             float complex* spectrum)
{
    const size_t frames = finder->most_frames;
    const int64_t end = view->reel->known.end;
    const float complex* recent =
        bss_reel_read(view->reel, antenna, end - (int64_t)frames, frames, finder->samples);
    memmove(finder->samples, recent, frames * sizeof(float complex));
    bss_fft_run(finder->forward, finder->samples, spectrum);
}

/* Generalised cross-correlation: every occupied frequency counts alike. Returns the change. */
static double search_lag(bss_delay_finder* finder, const bss_band_view* view, size_t antenna,
                         double near)
{
    const int64_t frames = (int64_t)finder->most_frames;
    const int64_t bins = (int64_t)view->waterfall->bins;
    transform_recent(finder, view, antenna, finder->spectrum);
    for (int64_t i = 0; i < frames; i++) {
        const int64_t bin = (i * bins / frames + bins / 2) % bins;
        const float complex cross = finder->spectrum[i] * conjf(finder->reference[i]);
        const float size = fabsf(crealf(cross)) + fabsf(cimagf(cross));
        finder->spectrum[i] = view->occupancy->looks[bin] > 0 && size > 0 ? cross / size : 0;
    }
    bss_fft_run(finder->inverse, finder->spectrum, finder->samples);
    const double present = view->waterfall->delays[antenna];
    double mean = 0;
    double here = 0;
    double peak = 0;
    double found = present;
    for (int64_t lag = -frames / 2; lag < frames / 2; lag++) {
        const double power = bss_power(finder->samples[(lag + frames) % frames]);
        mean += power / (double)frames;
        here = fabs((double)lag - present) < near ? fmax(here, power) : here;
        found = power > peak ? (double)lag : found;
        peak = fmax(peak, power);
    }
    return peak > CLEAR_PEAK * mean && peak > CLEARLY_BETTER * here ? found - present : 0;
}

static bool search_lags(bss_delay_finder* finder, const bss_band_view* view, size_t count, bool all,
                        double* changes)
{
    bool searched = false;
    bool found = false;
    for (size_t c = 1; c < view->waterfall->antennas; c++) {
        if (!all && coherence_at(finder->bands, count, c, 0) > INCOHERENT * (double)count) {
            continue;
        }
        if (!searched) {
            transform_recent(finder, view, 0, finder->reference);
            finder->search_due = view->rows.end + SEARCH_PAUSE_ROWS;
            searched = true;
        }
        /* Near the present delay, transmitters of opposite phase can cancel. The slopes decide
         * there. */
        changes[c] = search_lag(finder, view, c, PARTS / finder->bands[0].radians[PARTS - 1]);
        found = found || changes[c] != 0;
    }
    return found;
}

bss_delay_verdict bss_check_delays(bss_delay_finder* finder, const bss_band_view* view,
                                   double changes[BSS_MAX_CHANNELS])
{
    const size_t antennas = view->waterfall->antennas;
    size_t count = 0;
    memset(changes, 0, antennas * sizeof(double));
    for (size_t b = 0; b < view->band_count && count < MOST_BANDS; b++) {
        count += measure_band(view, &view->bands[b], &finder->bands[count]);
    }
    if (count > 0 && finder->most_frames > 0 && view->rows.end >= finder->search_due &&
        search_lags(finder, view, count, finder->search_due == 0, changes)) {
        return BSS_DELAYS_WRONG;
    }
    /* A slope is certain only where the signals leave a dimension free. */
    size_t usable = 0;
    for (size_t b = 0; b < count; b++) {
        if (finder->bands[b].spare > LEAST_SPARE && usable++ != b) {
            finder->bands[usable - 1] = finder->bands[b];
        }
    }
    if (usable == 0) {
        return BSS_DELAYS_UNKNOWN;
    }
    const misfit before = misfit_at(finder->bands, usable, changes);
    if (before.lost < NOTICEABLE_LOSS) {
        return BSS_DELAYS_RIGHT;
    }
    fit_slopes(finder->bands, usable, antennas, changes);
    const misfit after = misfit_at(finder->bands, usable, changes);
    if (!(after.lost < (1 - WON_BACK) * before.lost)) {
        return BSS_DELAYS_RIGHT;
    }
    /* A slope is ambiguous beyond a turn a part, so a long delay may hide behind it. */
    double lags[BSS_MAX_CHANNELS] = {0};
    if (finder->most_frames > 0 && finder->search_due != view->rows.end + SEARCH_PAUSE_ROWS &&
        search_lags(finder, view, usable, true, lags)) {
        memcpy(changes, lags, antennas * sizeof(double));
    }
    return BSS_DELAYS_WRONG;
}
