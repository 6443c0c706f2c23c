/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "canceller/excision.h"

#include "base/numbers.h"
#include "kernels/arrays.h"

#include <string.h>
#include <volk/volk.h>

enum {
    PLAIN_SAMPLES = 0, /* as a number of bins */
    PLAIN_ROW = 256,
    RESOLUTION_STEP = 4,
    FEWEST_SEGMENTS = 8,
    MOST_PASSES = 3,         /* one for each kind of jammer */
    PICKS = 128,             /* cells that tell a zone's level, to about 10% */
    SAMPLED_CELLS = 1 << 14, /* that tell what a resolution would keep, to about 0.3% */
    RESOLUTIONS = 8,
};

/* A pass must gain this much, 0.2 dB, to be worth its time. */
static const double least_benefit = 1.05;
/* Nulling a share f of the cells costs two antennas' median weak signal about 2 f dB, where nulling
 * them all costs it nothing, but loses the unluckiest. */
static const double least_restored = 0.7;
/* Quiet cells that hold this many times the noise's bound still hold a jammer. */
static const double most_restored_power = 1.5;

/* How a channel is cut into rows of cells. */
typedef struct {
    size_t bins, width, hop;
} tiling;

typedef struct {
    tiling tiles;
    float noise[BSS_ZONES]; /* if it was measured */
    double kept;            /* the share of a weak signal's amplitude */
    double power;           /* of all that is kept */
    double merit;           /* 0 if the resolution is of no use */
    bool is_whole;          /* every row was seen, and not only a sample */
} outcome;

bss_exciser bss_exciser_take(bss_arena* arena, size_t most_frames, size_t margin, double threshold)
{
    const size_t widest = bss_max(margin, PLAIN_ROW);
    return (bss_exciser){.kernels = bss_canceller_kernels_select(),
                         .products = bss_product_kernels_select(),
                         .limit = (float)(BSS_CHANCE_LEVEL * (1 + threshold) / 2),
                         .cells = BSS_TAKE(arena, float complex, widest),
                         .removed = BSS_TAKE(arena, float complex, widest),
                         .power =
                             bss_arena_take_raw(arena, 2 * (most_frames + widest), sizeof(float)),
                         .limits = BSS_TAKE(arena, float, widest)};
}

static tiling tiling_of(size_t bins)
{
    return bins == PLAIN_SAMPLES ? (tiling){bins, PLAIN_ROW, PLAIN_ROW}
                                 : (tiling){bins, bins, bins / 2};
}

/* Leaves the row's cells in self->cells. */
static void analyse_row(const bss_exciser* self, const bss_padded_stretch* stretch,
                        float complex* samples, tiling tiles, size_t row, float* power)
{
    if (tiles.bins == PLAIN_SAMPLES) {
        memcpy(self->cells, samples + row * PLAIN_ROW, PLAIN_ROW * sizeof *self->cells);
    } else {
        bss_stft_analyse(bss_transform_of(stretch, tiles.bins), BSS_COMPLEX,
                         (const float*)bss_segment_at(samples, tiles.bins, row), 0, 1, self->cells);
    }
    self->products->power(BSS_COMPLEX, (const float*)self->cells, power, tiles.width);
}

/* Places in a sequence of low discrepancy, which no periodic jammer keeps in step with: the two
 * coordinates of R2, times 2^32. */
static const uint32_t row_step = 3242174889U, bin_step = 2447445414U;

static size_t pick(uint32_t step, size_t index, size_t among)
{
    return (uint64_t)(uint32_t)(index * step) * among >> 32;
}

static float noise_in_zone(const bss_exciser* self, size_t rows, size_t width, size_t zone)
{
    const float* power = self->power + zone * (width / BSS_ZONES);
    float picks[PICKS];
    for (size_t i = zone * PICKS; i < (zone + 1) * PICKS; i++) {
        picks[i % PICKS] =
            power[pick(row_step, i, rows) * width + pick(bin_step, i, width / BSS_ZONES)];
    }
    return self->kernels->noise_among(picks, PICKS);
}

/* A rise in the level is the receiver's passband, unless it is narrower than three zones and there
 * was no second antenna to null it with. It is widened by a zone, since one may lie across its
 * edge. */
static void measure_noise(const bss_exciser* self, size_t channels, size_t rows, size_t width,
                          float* noise)
{
    const size_t reach = channels == 1;
    float levels[BSS_ZONES];
    float eroded[BSS_ZONES];
    for (size_t zone = 0; zone < BSS_ZONES; zone++) {
        levels[zone] = noise_in_zone(self, rows, width, zone);
    }
    for (size_t zone = 0; zone < BSS_ZONES; zone++) {
        eroded[zone] = fminf(levels[zone], fminf(levels[(zone + reach) % BSS_ZONES],
                                                 levels[(zone + BSS_ZONES - reach) % BSS_ZONES]));
    }
    for (size_t zone = 0; zone < BSS_ZONES; zone++) {
        float level = 0;
        for (size_t near = zone + BSS_ZONES - reach - 1; near <= zone + BSS_ZONES + reach + 1;
             near++) {
            level = fmaxf(level, eroded[near % BSS_ZONES]);
        }
        noise[zone] = level;
    }
}

static void set_limits(float* limits, size_t width, const float* noise, float limit)
{
    for (size_t zone = 0; zone < BSS_ZONES; zone++) {
        for (size_t bin = 0; bin < width / BSS_ZONES; bin++) {
            *limits++ = limit * noise[zone];
        }
    }
}

/* Plain samples hold the noise of every zone. */
static void set_noise_limits(float* limits, tiling tiles, const float* noise)
{
    float levels[BSS_ZONES];
    for (size_t zone = 0; zone < BSS_ZONES; zone++) {
        levels[zone] =
            tiles.bins == PLAIN_SAMPLES ? bss_sum(noise, BSS_ZONES) / BSS_ZONES : noise[zone];
    }
    set_limits(limits, tiles.width, levels, BSS_CHANCE_LEVEL);
}

/* To excise, the signal-to-noise ratio that a weak signal is left with. To restore, where the noise
 * is given, the share of that signal which comes back. */
static double merit_of(const outcome* tried, const bss_gate_sums* sums, const float* noise)
{
    if (noise) {
        const double most = most_restored_power * bss_sum(noise, BSS_ZONES) / BSS_ZONES;
        return tried->kept > least_restored && tried->power < most * tried->kept ? tried->kept : 0;
    }
    const double gain = tried->kept * tried->kept;
    return gain * sums->power > least_benefit * sums->kept_power ? gain / tried->power : 0;
}

/* Over the frames that will be put out, or a row from each of as many parts of them as `most_cells`
 * allows. A weak signal is taken to have the noise's spectrum, which is measured unless given. */
static outcome try_resolution(const bss_exciser* self, const bss_padded_stretch* stretch,
                              float complex* samples, tiling tiles, const float* noise,
                              size_t most_cells)
{
    const size_t first = stretch->first / tiles.hop;
    const size_t all = bss_divide_up(stretch->end, tiles.hop) - first;
    const size_t rows = bss_min(all, bss_max(most_cells / tiles.width, 2));
    for (size_t row = 0; row < rows; row++) {
        const size_t picked = first + (row * all + pick(row_step, row + 1, all - rows + 1)) / rows;
        analyse_row(self, stretch, samples, tiles, picked, self->power + row * tiles.width);
    }
    outcome tried = {.tiles = tiles, .is_whole = rows == all};
    if (noise) {
        set_noise_limits(self->limits, tiles, noise);
    } else {
        measure_noise(self, stretch->channels, rows, tiles.width, tried.noise);
        set_limits(self->limits, tiles.width, tried.noise, self->limit);
    }
    bss_gate_sums sums = {0};
    for (size_t row = 0; row < rows; row++) {
        self->kernels->assess(self->power + row * tiles.width, self->limits, tiles.width, &sums);
    }
    if (sums.kept_power > 0 && sums.kept_limit > 0) {
        tried.kept = sums.kept_limit / ((double)rows * bss_sum(self->limits, tiles.width));
        tried.power = sums.kept_power / (double)(rows * tiles.width);
        tried.merit = merit_of(&tried, &sums, noise);
    }
    return tried;
}

/* Plain samples are cheap and may hold one brief pulse, so all are seen. The transforms are judged
 * on a sample, but one wins only once it has been seen whole. If none is of use, this gives the
 * longest. */
static outcome best_resolution(const bss_exciser* self, const bss_padded_stretch* stretch,
                               float complex* samples, const float* noise)
{
    const size_t longest = bss_min(stretch->margin, stretch->frames / FEWEST_SEGMENTS);
    outcome tried[RESOLUTIONS];
    size_t count = 0;
    tried[count++] =
        try_resolution(self, stretch, samples, tiling_of(PLAIN_SAMPLES), noise, SIZE_MAX);
    for (size_t bins = BSS_SHORTEST_SEGMENT; bins <= longest; bins *= RESOLUTION_STEP) {
        tried[count++] =
            try_resolution(self, stretch, samples, tiling_of(bins), noise, SAMPLED_CELLS);
    }
    for (;;) {
        outcome* best = tried;
        for (outcome* other = tried + 1; other < tried + count; other++) {
            best = other->merit >= best->merit ? other : best;
        }
        if (best->is_whole || best->merit == 0) {
            return *best;
        }
        *best = try_resolution(self, stretch, samples, best->tiles, noise, SIZE_MAX);
    }
}

static void blank_samples(const bss_exciser* self, const bss_padded_stretch* stretch,
                          float complex* samples)
{
    for (size_t row = 0; row * PLAIN_ROW < stretch->frames; row++) {
        analyse_row(self, stretch, samples, tiling_of(PLAIN_SAMPLES), row, self->power);
        self->kernels->reject(self->cells, self->power, self->limits, PLAIN_ROW);
        for (size_t n = 0; n < PLAIN_ROW; n++) {
            samples[row * PLAIN_ROW + n] -= self->cells[n];
        }
    }
}

/* Segments overlap, so what is taken out is gathered apart until all have been read. */
static void blank_cells(const bss_exciser* self, const bss_padded_stretch* stretch,
                        float complex* samples, tiling tiles)
{
    const size_t hop = tiles.hop;
    float complex* removed = self->removed;
    memset(removed, 0, tiles.bins * sizeof *removed);
    for (size_t row = 0; row < bss_segment_count(stretch->frames, tiles.bins); row++) {
        analyse_row(self, stretch, samples, tiles, row, self->power);
        if (self->kernels->reject(self->cells, self->power, self->limits, tiles.bins)) {
            bss_stft_synthesise(bss_transform_of(stretch, tiles.bins), self->cells, 1, removed);
        }
        float complex* finished = bss_segment_at(samples, tiles.bins, row);
        for (size_t n = 0; n < hop; n++) {
            finished[n] -= removed[n];
            removed[n] = removed[hop + n];
            removed[hop + n] = 0;
        }
    }
    bss_padded_stretch_trim(stretch, samples);
}

/* By the limits that are set. */
static void blank(const bss_exciser* self, const bss_padded_stretch* stretch,
                  float complex* samples, tiling tiles)
{
    if (tiles.bins == PLAIN_SAMPLES) {
        blank_samples(self, stretch, samples);
    } else {
        blank_cells(self, stretch, samples, tiles);
    }
}

double bss_excise_jammers(bss_exciser* exciser, const bss_padded_stretch* stretch, size_t channel)
{
    double kept = 1;
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        const outcome best = best_resolution(exciser, stretch, stretch->at[channel], NULL);
        memcpy(exciser->noise, best.noise, sizeof best.noise);
        if (best.merit == 0) {
            break;
        }
        set_limits(exciser->limits, best.tiles.width, best.noise, exciser->limit);
        blank(exciser, stretch, stretch->at[channel], best.tiles);
        kept *= best.kept;
    }
    return fmax(1 - kept, 0);
}

void bss_restore_quiet_cells(bss_exciser* exciser, const bss_padded_stretch* stretch,
                             size_t channel, const float bounds[BSS_ZONES])
{
    /* A jammer that the nulls left raises the bounds. Two antennas' are twice what they keep. */
    float noise[BSS_ZONES];
    for (size_t zone = 0; zone < BSS_ZONES; zone++) {
        noise[zone] = fminf(bounds[zone], 2 * exciser->noise[zone]);
    }
    if (channel == 0) {
        const outcome best = best_resolution(exciser, stretch, stretch->nulled[channel], noise);
        exciser->restores = best.merit > 0;
        exciser->restoring_bins = best.tiles.bins;
    }
    if (exciser->restores) {
        const tiling tiles = tiling_of(exciser->restoring_bins);
        set_noise_limits(exciser->limits, tiles, noise);
        blank(exciser, stretch, stretch->nulled[channel], tiles);
        volk_32fc_x2_add_32fc(stretch->at[channel], stretch->at[channel], stretch->nulled[channel],
                              stretch->frames);
    }
}
