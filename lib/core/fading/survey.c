/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "fading/survey.h"

#include "base/numbers.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { BINS = 256, MOST_ROWS = 64, PLATEAU_BINS = BINS / 10, MOST_BLOCKS = 24 };
enum { WHITENESS_ROWS = 3, WHITENESS_LOOKS = 4, LINE_BINS = 2048, LINE_LOOKS = 8 };

static const double occupied_share = 0.99;    /* of the power, as in ITU-R SM.328 */
static const double stopband_depth = 3e-6;    /* of the peak: lower than this is a filter's doing */
static const double plateau_flatness = 1.6;   /* 4 deviations of a bin's power, on two channels */
static const double least_prominence = 4;     /* of the peak over a plateau that is noise */
static const double most_spread = 1.25;       /* beyond chance: noise correlated by 0.2 */
static const double finest_oversampling = 12; /* past this, the taper's 8 bins hide the width */
/* Of a line over the mean of the squared signals' spectrum, where they have power. */
static const double line_prominence = 6;
/* What motion smears into another direction grows fourfold when the block doubles. */
static const double most_growth = 2;

bss_fading_surveyor bss_fading_surveyor_take(bss_arena* arena, size_t channels)
{
    bss_line_finder* lines = BSS_TAKE(arena, bss_line_finder, 1);
    if (lines) {
        *lines = bss_line_finder_take(arena, LINE_BINS);
    }
    return (bss_fading_surveyor){
        bss_sample_kernels_select(), bss_stft_take(arena, BINS, BSS_TAPER_BLACKMAN_HARRIS),
        BSS_TAKE(arena, float complex, BINS),
        bss_signals_take(arena, BSS_COMPLEX, channels, WHITENESS_ROWS * BINS), lines};
}

static int ascending(const void* a, const void* b)
{
    return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

/* Of every `stride`-th frame. That folds the band, which widens a narrow signal by as much. */
static void measure_spectrum(const bss_fading_surveyor* self, const bss_signals* x, size_t stride,
                             double* powers)
{
    const size_t length = BINS * stride;
    const size_t rows = bss_min(2 * x->frames / length - 1, MOST_ROWS);
    const size_t hop = (x->frames - length) / bss_max(rows - 1, 1);
    float* segment = self->plateau.at[0];
    memset(powers, 0, BINS * sizeof(double));
    for (size_t i = 0; i < rows * x->count; i++) {
        const float* from = x->at[i / rows] + i % rows * hop * x->type;
        for (size_t n = 0; n < BINS && stride > 1; n++) {
            memcpy(segment + n * x->type, from + n * stride * x->type, x->type * sizeof(float));
        }
        bss_stft_analyse(&self->stft, x->type, stride > 1 ? segment : from, 0, 1, self->row);
        for (size_t k = 0; k < BINS; k++) {
            powers[k] += bss_power(self->row[k]) / (double)(rows * x->count);
        }
    }
}

/* The mean eigenvalue over the least, of the correlation of the bins about this level, in rows that
 * start at `from`. Channels that are dead are left out. */
static double spatial_spread(const bss_fading_surveyor* self, const bss_signals* x, size_t from,
                             const double* powers, double level, size_t* snapshots)
{
    bss_signals bins = self->plateau;
    bins.count = 0;
    for (size_t c = 0; c < x->count; c++) {
        float complex* kept = (float complex*)bins.at[bins.count];
        bool is_live = false;
        bins.frames = 0;
        for (size_t row = 0; row < WHITENESS_ROWS; row++) {
            bss_stft_analyse(&self->stft, x->type, x->at[c] + (from + row * BINS / 2) * x->type, 0,
                             1, self->row);
            for (size_t k = 0; k < BINS; k++) {
                if (powers[k] < plateau_flatness * level && level < plateau_flatness * powers[k]) {
                    kept[bins.frames++] = self->row[k];
                    is_live |= bss_power(self->row[k]) > FLT_MIN;
                }
            }
        }
        bins.count += is_live;
    }
    *snapshots = bins.frames / (x->type == BSS_REAL ? 4 : 2); /* the taper joins neighbours */
    if (bins.count == 0) {
        return 1;
    }
    bss_matrix covariance;
    bss_matrix vectors;
    double values[BSS_MAX_CHANNELS];
    double mean = 0;
    bss_signals_correlate(self->samples, &bins, &bins, &covariance);
    for (size_t c = 0; c < bins.count; c++) {
        values[c] = sqrt(creal(BSS_AT(&covariance, c, c)));
    }
    for (size_t i = 0; i < bins.count * bins.count; i++) {
        covariance.at[i] /= values[i / bins.count] * values[i % bins.count];
    }
    bss_matrix_eigen(&covariance, values, &vectors);
    for (size_t i = 0; i < bins.count; i++) {
        mean += values[i] / (double)bins.count;
    }
    return mean / fmax(values[bins.count - 1], 1e-9 * mean);
}

/* A signal's flat top is a plateau too, but at any moment it comes from some direction. */
static bool is_white(const bss_fading_surveyor* self, const bss_signals* x, const double* powers,
                     double level)
{
    const size_t stretch = (WHITENESS_ROWS + 1) * BINS / 2;
    const size_t looks = bss_min(x->frames / stretch, WHITENESS_LOOKS);
    size_t snapshots = 0;
    double log_spread = 0;
    for (size_t look = 0; look < looks; look++) {
        log_spread +=
            log(spatial_spread(self, x, look * (x->frames / looks), powers, level, &snapshots)) /
            (double)looks;
    }
    /* The lower edge of Marchenko and Pastur's law. */
    const double edge = pow(1 - sqrt(fmin((double)x->count / (double)snapshots, 1)), 2);
    return looks > 0 && exp(log_spread) * edge < most_spread;
}

/* The level of the lowest flat stretch of the spectrum, or 0. */
static double find_plateau(const double* sorted)
{
    const double peak = sorted[BINS - 1];
    for (size_t first = 0; first + PLATEAU_BINS < BINS; first++) {
        const double top = plateau_flatness * sorted[first];
        if (sorted[first] > stopband_depth * peak && sorted[first + PLATEAU_BINS] < top) {
            size_t end = first;
            while (end < BINS && sorted[end] < plateau_flatness * top) {
                end++;
            }
            const double level = sorted[(first + end) / 2];
            return least_prominence * level < peak ? level : 0;
        }
    }
    return 0;
}

static void sort_bins(const double* powers, double* sorted)
{
    memcpy(sorted, powers, BINS * sizeof(double));
    qsort(sorted, BINS, sizeof(double), ascending);
}

/* The whole band over the part that the signals occupy, in noise of this level. */
static double oversampling(const double* sorted, double level)
{
    const double noise = plateau_flatness * level;
    double signal = 0;
    for (size_t k = 0; k < BINS; k++) {
        signal += fmax(sorted[k] - noise, 0);
    }
    size_t occupied = 0;
    double held = 0;
    while (occupied < BINS && held < occupied_share * signal) {
        held += fmax(sorted[BINS - ++occupied] - noise, 0);
    }
    return occupied ? BINS / (double)occupied : 1;
}

bss_spectrum_survey bss_survey_spectrum(const bss_fading_surveyor* self, const bss_signals* x)
{
    bss_spectrum_survey survey = {.correlation_time = 1};
    if (x->frames < BINS) {
        return survey;
    }
    double powers[BINS];
    double sorted[BINS];
    measure_spectrum(self, x, 1, powers);
    sort_bins(powers, sorted);
    const double plateau = find_plateau(sorted);
    const double level = plateau > 0 && is_white(self, x, powers, plateau) ? plateau : 0;
    for (size_t k = 0; k < BINS; k++) {
        survey.floor += fmin(sorted[k], level) / BINS;
    }
    /* A plateau low down is noise even if it is not white. */
    survey.correlation_time = oversampling(sorted, fmax(level, fmin(plateau, sorted[BINS / 4])));
    const size_t stride = bss_min((size_t)(survey.correlation_time / 2), x->frames / BINS / 2);
    if (survey.correlation_time > finest_oversampling && stride > 1) {
        measure_spectrum(self, x, stride, powers);
        sort_bins(powers, sorted);
        survey.correlation_time = (double)stride * oversampling(sorted, sorted[BINS / 4]);
    }
    return survey;
}

static void decompose(const bss_fading_surveyor* self, const bss_signals* x, size_t from,
                      size_t frames, bool centred, double* values, bss_matrix* vectors)
{
    const bss_signals block = bss_signals_part(x, from, frames);
    bss_matrix covariance;
    bss_signals_correlate(self->samples, &block, &block, &covariance);
    double complex means[BSS_MAX_CHANNELS] = {0};
    for (size_t c = 0; c < x->count && centred; c++) {
        means[c] = self->samples->sum(x->type, block.at[c], block.frames) / (double)block.frames;
    }
    for (size_t i = 0; i < x->count * x->count; i++) {
        covariance.at[i] -= means[i / x->count] * conj(means[i % x->count]);
    }
    bss_matrix_eigen(&covariance, values, vectors);
    /* Sums in single precision hide what lies further below the strongest. */
    for (size_t i = 1; i < x->count; i++) {
        values[i] = fmax(values[i], 1e-7 * values[0]);
    }
}

/* The geometric mean of each eigenvalue over blocks of this length, silent ones left out. */
static void typical_eigenvalues(const bss_fading_surveyor* self, const bss_signals* x,
                                size_t frames, bool centred, double* typical)
{
    const size_t blocks = bss_min(bss_max(x->frames / frames, 1), MOST_BLOCKS);
    double logs[BSS_MAX_CHANNELS] = {0};
    double heard = 0;
    for (size_t b = 0; b < blocks; b++) {
        double values[BSS_MAX_CHANNELS];
        bss_matrix vectors;
        decompose(self, x, b * (x->frames / blocks), frames, centred, values, &vectors);
        heard += values[0] > 0;
        for (size_t i = 0; i < x->count && values[0] > 0; i++) {
            logs[i] += log(values[i]);
        }
    }
    for (size_t i = 0; i < x->count; i++) {
        typical[i] = heard > 0 ? exp(logs[i] / heard) : 0;
    }
}

bss_rank_survey bss_survey_rank(const bss_fading_surveyor* self, const bss_signals* x,
                                const bss_spectrum_survey* spectrum)
{
    const size_t channels = x->count;
    const double samples = fmax(16, 4 * (double)channels);
    const size_t frames = bss_min((size_t)(samples * spectrum->correlation_time), x->frames);
    /* Twice the edge of Marchenko and Pastur's law, which noise alone does not pass. */
    const double least_excess = 2 * pow(1 + sqrt((double)channels / samples), 2);
    double brief[BSS_MAX_CHANNELS];
    double longer[BSS_MAX_CHANNELS];
    double centred[BSS_MAX_CHANNELS];
    typical_eigenvalues(self, x, frames, false, brief);
    typical_eigenvalues(self, x, 2 * frames, false, longer);
    typical_eigenvalues(self, x, frames, true, centred);

    bss_rank_survey survey = {0};
    double below = 0;
    for (size_t k = channels; k-- > 0;) {
        below += brief[k];
        survey.rests[k] = below / (double)(channels - k);
        if (k > 0 && brief[k - 1] > least_excess * fmax(survey.rests[k], spectrum->floor)) {
            survey.most = bss_max(survey.most, k);
            const bool grows = longer[k - 1] > most_growth * brief[k - 1];
            const bool may_be_dc = centred[k - 1] < brief[k - 1] / most_growth;
            survey.fewest = bss_max(survey.fewest, grows || may_be_dc ? 0 : k);
        }
    }
    for (size_t end = 0; end < 2; end++) {
        double values[BSS_MAX_CHANNELS];
        bss_matrix* directions = &survey.directions[end];
        decompose(self, x, end * (x->frames - frames), frames, false, values, directions);
        for (size_t i = 0; i < channels * channels; i++) {
            directions->at[i] *= sqrt(values[0] > 0 ? values[i % channels] : brief[i % channels]);
        }
    }
    return survey;
}

double bss_survey_carrier(const bss_fading_surveyor* self, const bss_signals* x, double power,
                          double correlation_time)
{
    if (x->type == BSS_REAL) {
        return NAN;
    }
    const size_t frames = bss_min(x->frames, LINE_BINS);
    const double complex gain = 1 / sqrt(power);
    float* scaled = (float*)self->lines->values;
    for (size_t look = 0; look < LINE_LOOKS; look++) {
        const float* from =
            x->at[look % x->count] + look * (x->frames - frames) / (LINE_LOOKS - 1) * x->type;
        self->samples->mix(x->type, &gain, NULL, 1, 1, &from, &scaled, frames);
        (look ? bss_line_add_spectrum : bss_line_spectrum)(self->lines, x->type, scaled, frames, 2);
    }
    const bss_line line = bss_strongest_line(self->lines, -0.5, 0.5);
    return line.prominence > line_prominence * correlation_time ? M_PI * line.frequency : NAN;
}
