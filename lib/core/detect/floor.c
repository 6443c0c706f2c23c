/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "detect/floor.h"

#include "base/numbers.h"
#include "math/cholesky.h"
#include "math/quantile.h"

#include <float.h>
#include <limits.h>
#include <string.h>

enum {
    LEAST_GROUP_BINS = 4,
    FIRST_BLOCKS = 3,
    TILE_CELLS = 128, /* in one measurement, which is then good to about 10% */
};

/* A half-overlapped sine taper makes each cell worth this much of an independent one. */
static const double CELL_WORTH = 0.6;
/* Below the passband, a stopband's ripples are not followed. */
static const float STOPBAND = 1e-4F;
/* The least of the few hundred measurements behind each level lies this many deviations low. */
static const double MINIMUM_DEVIATIONS = 2.6;
/* Below the loudest group, where the taper's leakage lies even if there is no noise. */
static const double DYNAMIC_RANGE = 1e-8;
/* Noise is uncorrelated: the other antennas predict less than this share of an antenna's power,
 * beyond what chance gives them. */
static const double NOISE_COHERENCE = 0.1;
static const double ANTENNA_FORGETTING = 0.9; /* a block */
/* An antenna this far below the others is dead, not quiet. */
static const double DEAD_SHARE = 1e-6;

bss_floor bss_floor_take(bss_arena* arena, size_t antennas, size_t bins)
{
    return (bss_floor){.kernels = bss_sample_kernels_select(),
                       .antennas = antennas,
                       .power = BSS_TAKE(arena, float, bins),
                       .covariances =
                           bss_arena_take_raw(arena, BSS_MOST_FLOOR_GROUPS * antennas * antennas,
                                              sizeof(double complex))};
}

void bss_floor_restart(bss_floor* floor, size_t bins)
{
    floor->bins = bins;
    floor->groups = bss_min(BSS_MOST_FLOOR_GROUPS, bins / LEAST_GROUP_BINS);
    floor->width = bss_max(LEAST_GROUP_BINS, bins / BSS_MOST_FLOOR_GROUPS);
    floor->blocks = floor->failed_at = 0;
    floor->dead = UINT_MAX;
    floor->loudest = 0;
    for (size_t g = 0; g < floor->groups; g++) {
        floor->level[g] = floor->beside_gaps[g] = INFINITY;
    }
    for (size_t c = 0; c < floor->antennas; c++) {
        floor->gain[c] = 1;
        floor->antenna_noise[c] = 0;
    }
}

/* Replaces a covariance by its inverse, and gives its diagonal. False for silence. */
static bool invert(size_t size, double complex* matrix, double* powers)
{
    double mean = 0;
    for (size_t c = 0; c < size; c++) {
        mean += creal(matrix[c * size + c]) / size;
    }
    for (size_t c = 0; c < size; c++) {
        const double power = creal(matrix[c * size + c]);
        powers[c] = power < DEAD_SHARE * mean ? mean : power + DEAD_SHARE * mean;
        matrix[c * size + c] = powers[c];
    }
    return mean > FLT_MIN && isfinite(mean) && bss_cholesky_invert(size, matrix);
}

static void measure_covariance(const bss_floor* floor, const bss_waterfall* waterfall,
                               bss_span rows, size_t group, double complex* covariance)
{
    const size_t antennas = floor->antennas;
    const size_t width = floor->width;
    float complex cells[BSS_MAX_CHANNELS][2 * TILE_CELLS];
    const float* in[BSS_MAX_CHANNELS] = {0};
    const size_t count = width * bss_span_length(rows);
    const bss_span next = {(int64_t)((group + 1) * width),
                           (int64_t)bss_min((group + 2) * width, floor->bins)};
    for (size_t c = 0; c < antennas; c++) {
        for (int64_t row = rows.first; row < rows.end; row++) {
            bss_waterfall_prefetch(waterfall, row, c, next);
            memcpy(cells[c] + (row - rows.first) * width,
                   bss_waterfall_row(waterfall, row, c) + group * width,
                   width * sizeof(float complex));
        }
        in[c] = (const float*)cells[c];
    }
    floor->kernels->correlate(BSS_COMPLEX, in, antennas, in, antennas, count, covariance);
    for (size_t i = 0; i < antennas * antennas; i++) {
        covariance[i] /= (double)count;
    }
}

static void learn_antennas(bss_floor* floor, const double complex* inverse, const double* powers,
                           double looks)
{
    const size_t antennas = floor->antennas;
    const double unpredicted = 1 - NOISE_COHERENCE - (antennas - 1) / looks;
    double total = 0;
    for (size_t c = 0; c < antennas; c++) {
        if (powers[c] * creal(inverse[c * antennas + c]) * unpredicted > 1) {
            return;
        }
        total += powers[c];
    }
    for (size_t c = 0; c < antennas; c++) {
        floor->antenna_noise[c] += powers[c] / total;
    }
}

static void set_gains(bss_floor* floor)
{
    double mean = 0;
    for (size_t c = 0; c < floor->antennas; c++) {
        mean += floor->antenna_noise[c] / floor->antennas;
    }
    for (size_t c = 0; c < floor->antennas && mean > FLT_MIN; c++) {
        floor->gain[c] = (float)sqrt(mean / floor->antenna_noise[c]);
    }
}

/* tr(R^-1) / tr(R^-2) is the noise power whatever the signals, so long as they leave one dimension
 * free. Its bias follows from the moments of an inverse Wishart matrix. */
static double weakest_power(const bss_floor* floor, const double complex* inverse, double looks)
{
    const size_t antennas = floor->antennas;
    double trace = 0;
    double square_trace = 0;
    for (size_t r = 0; r < antennas; r++) {
        for (size_t c = 0; c < antennas; c++) {
            const double complex entry =
                inverse[r * antennas + c] / (floor->gain[r] * floor->gain[c]);
            trace += r == c ? creal(entry) : 0;
            square_trace += bss_power(entry);
        }
    }
    const double bias = 1 - (antennas - 1) / looks;
    return trace / square_trace / (bias * bias);
}

static void watch_antennas(bss_floor* floor, const double* powers)
{
    double loudest = 0;
    for (size_t c = 0; c < floor->antennas; c++) {
        loudest = fmax(loudest, powers[c]);
    }
    unsigned dead = 0;
    for (size_t c = 0; c < floor->antennas; c++) {
        dead |= (unsigned)(powers[c] < DEAD_SHARE * loudest) << c;
    }
    floor->failed_at =
        floor->dead != UINT_MAX && dead != floor->dead ? floor->blocks : floor->failed_at;
    floor->dead = dead;
}

static void measure_tile(bss_floor* floor, const bss_waterfall* waterfall, bss_span rows,
                         float* quietest)
{
    const size_t entries = floor->antennas * floor->antennas;
    const size_t width = floor->width;
    const double looks = CELL_WORTH * (double)(bss_span_length(rows) * width);
    bool heard[BSS_MOST_FLOOR_GROUPS] = {false};
    double totals[BSS_MAX_CHANNELS] = {0};
    for (size_t g = 0; g < floor->groups; g++) {
        double complex* matrix = floor->covariances + g * entries;
        double powers[BSS_MAX_CHANNELS] = {0};
        measure_covariance(floor, waterfall, rows, g, matrix);
        for (size_t c = 0; c < floor->antennas; c++) {
            totals[c] += creal(matrix[c * floor->antennas + c]);
        }
        heard[g] = invert(floor->antennas, matrix, powers);
        if (heard[g]) {
            learn_antennas(floor, matrix, powers, looks);
            floor->loudest = fmax(floor->loudest, powers[0]);
        }
    }
    watch_antennas(floor, totals);
    set_gains(floor);
    const double low_bias = bss_gamma_quantile(looks * floor->antennas, -MINIMUM_DEVIATIONS);
    quietest = bss_waterfall_has_gap(waterfall, rows) ? floor->beside_gaps : quietest;
    for (size_t g = 0; g < floor->groups; g++) {
        if (heard[g]) {
            const double power = weakest_power(floor, floor->covariances + g * entries, looks);
            quietest[g] = fminf(quietest[g], (float)(power / low_bias));
        }
    }
}

void bss_floor_measure(bss_floor* floor, const bss_waterfall* waterfall, bss_span rows)
{
    float* quietest = floor->quietest[floor->blocks++ % BSS_FLOOR_MEMORY];
    for (size_t g = 0; g < floor->groups; g++) {
        quietest[g] = INFINITY;
    }
    for (size_t c = 0; c < floor->antennas; c++) {
        floor->antenna_noise[c] *= ANTENNA_FORGETTING;
    }
    floor->loudest = 0;
    const int64_t height =
        (int64_t)bss_min(TILE_CELLS / floor->width, (size_t)bss_span_length(rows));
    /* Once the memory holds a few tiles, one a block keeps it so. */
    const int64_t first = floor->blocks > FIRST_BLOCKS ? rows.end - height : rows.first;
    const size_t cells = height * floor->width;
    for (int64_t row = first;
         CELL_WORTH * cells > 2.0 * floor->antennas && row + height <= rows.end; row += height) {
        measure_tile(floor, waterfall, (bss_span){row, row + height}, quietest);
    }
}

/* The greatest within `reach` of each, or with a sign of -1 the least. */
static void slide(float sign, const float* restrict in, size_t count, size_t reach,
                  float* restrict out)
{
    memcpy(out, in, count * sizeof *out);
    for (size_t by = 1; by <= reach; by++) {
        for (size_t g = by; g < count; g++) {
            out[g] = sign * in[g - by] > sign * out[g] ? in[g - by] : out[g];
        }
        for (size_t g = by; g < count; g++) {
            out[g - by] = sign * in[g] > sign * out[g - by] ? in[g] : out[g - by];
        }
    }
}

/* A morphological opening. */
void bss_floor_open(const bss_floor* floor, const float* levels, double width, float* opened)
{
    const size_t reach = (size_t)(width * (double)floor->groups / 2);
    float eroded[BSS_MOST_FLOOR_GROUPS] = {0};
    slide(-1, levels, floor->groups, reach, eroded);
    slide(1, eroded, floor->groups, reach, opened);
}

static void spread_over_bins(bss_floor* floor)
{
    /* Each group takes the highest of its neighbours, which keeps a steep skirt below the floor. */
    float level[BSS_MOST_FLOOR_GROUPS] = {0};
    float lowest = (float)(DYNAMIC_RANGE * floor->loudest);
    slide(1, floor->level, floor->groups, 1, level);
    for (size_t g = 0; g < floor->groups; g++) {
        lowest = isfinite(level[g]) ? fmaxf(lowest, STOPBAND * level[g]) : lowest;
    }
    for (size_t g = 0; g < floor->groups; g++) {
        const float power = fmaxf(level[g], lowest);
        for (size_t i = 0; i < floor->width; i++) {
            floor->power[g * floor->width + i] = power;
        }
    }
}

void bss_floor_update(bss_floor* floor, const bool* held)
{
    for (size_t g = 0; g < floor->groups; g++) {
        const bool is_held = memchr(held + g * floor->width, true, floor->width);
        floor->least[g] = is_held ? floor->level[g] : INFINITY;
        for (size_t b = 0; b < bss_min(floor->blocks, BSS_FLOOR_MEMORY); b++) {
            floor->least[g] = fminf(floor->least[g], floor->quietest[b][g]);
        }
        floor->least[g] = isfinite(floor->least[g]) ? floor->least[g] : floor->beside_gaps[g];
    }
    /* A receiver that blocks DC has a notch there, which would cut its passband in two. */
    float* middle = floor->least + floor->groups / 2;
    const float beside = fminf(middle[-2], middle[1]);
    middle[-1] = fmaxf(middle[-1], beside);
    middle[0] = fmaxf(middle[0], beside);
    bss_floor_open(floor, floor->least, BSS_NARROWEST_PASSBAND, floor->level);
    spread_over_bins(floor);
}

void bss_floor_lower(bss_floor* floor, bss_span groups, const float* levels)
{
    float* newest = floor->quietest[(floor->blocks - 1) % BSS_FLOOR_MEMORY];
    for (int64_t g = groups.first; g < groups.end; g++) {
        newest[g] = floor->level[g] = fminf(floor->level[g], levels[g]);
    }
    spread_over_bins(floor);
}

void bss_floor_cap(bss_floor* floor, bss_span band, float power)
{
    float levels[BSS_MOST_FLOOR_GROUPS];
    const int64_t width = (int64_t)floor->width;
    for (size_t g = 0; g < floor->groups; g++) {
        levels[g] = power;
    }
    bss_floor_lower(floor, (bss_span){band.first / width, (band.end + width - 1) / width}, levels);
}

double bss_floor_in(const bss_floor* floor, bss_span band)
{
    double sum = 0;
    for (int64_t bin = band.first; bin < band.end; bin++) {
        sum += floor->power[bin];
    }
    return sum;
}

double bss_floor_median(const bss_floor* floor)
{
    float levels[BSS_MOST_FLOOR_GROUPS];
    memcpy(levels, floor->level, sizeof levels);
    const float median = bss_quantile(levels, floor->groups, 0.5);
    return floor->blocks > 0 && isfinite(median) ? median : NAN;
}
