/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "fading/tracker.h"

#include "base/numbers.h"

#include <string.h>

enum { BLOCK_GRAIN = 16, LONGEST_GLITCH = 3 /* blocks */ };

/* A straight line follows a Clarke process to -55 dB over this share of a Doppler period. */
static const double block_periods = 0.015;
static const double fewest_block_samples = 12, most_block_samples = 80; /* independent ones */
static const double doppler_memory = 8;                                 /* Doppler periods */
/* Cycles a block: the most that can be followed, and the least that is allowed for. */
static const double most_block_periods = 0.05, least_block_periods = 2e-4;
static const double pull_in_samples = 20; /* independent ones in a block, while pulling in */
/* The share of a signature's power by which it may be wrong, at first and after a pass. */
static const double first_doubt = 0.3, later_doubt = 0.03;
static const double noise_memory = 4; /* hops */
static const double loudest = 10;     /* power of a block of output */
/* A block is an outlier if an output, or what no source explains, has this much too much power. */
static const double outlier_ratio = 8;
static const double prediction_error = 1e-3; /* of a signature, at worst, over its power */
static const double offset_memory = 128, least_offset_blocks = 16; /* blocks */
static const double stray_memory = 32;                             /* blocks */
/* Numbers that the smoother fits to a block, for each entry of H: its bandwidth is 6 Dopplers. */
static const double path_freedom = 0.2;
/* Of a third-order smoother's variance to its filter's. */
static const double smoothing_gain = 1.0 / 6;

bss_fading_tracker* bss_fading_tracker_take(bss_arena* arena, bss_sample_type type, size_t channels,
                                            size_t longest_block)
{
    bss_fading_tracker* self = BSS_TAKE(arena, bss_fading_tracker, 1);
    if (!self) {
        return NULL;
    }
    self->type = type;
    self->channels = channels;
    self->block_frames = self->longest_block = longest_block;
    self->workspace = bss_block_workspace_take(arena, type, channels, longest_block);
    for (size_t j = 0; j < channels; j++) {
        bss_path_take(&self->paths[j], arena, type * channels);
    }
    return arena->failed ? NULL : self;
}

static size_t best_block_frames(const bss_fading_tracker* self)
{
    double doppler = 0;
    for (size_t j = 0; j < self->sources; j++) {
        doppler = fmax(doppler, self->paths[j].doppler);
    }
    const double time = self->model.correlation_time;
    const double frames =
        bss_clamp(block_periods / doppler, fmax(fewest_block_samples * time, 2 * BLOCK_GRAIN),
                  most_block_samples * time);
    return bss_min(bss_round_up((size_t)frames, BLOCK_GRAIN), self->longest_block);
}

void bss_fading_tracker_start(bss_fading_tracker* self, const bss_block_model* guess)
{
    const bss_matrix* mixing = &guess->mixing;
    const double doppler = block_periods / fmin(pull_in_samples * guess->correlation_time,
                                                (double)self->longest_block);
    self->model = *guess;
    self->sources = mixing->columns;
    self->age = self->edge = 0;
    self->passes = 0;
    self->offset_weight = 0;
    self->wary = false;
    self->usual_stray_power = guess->noise;
    bss_matrix_zero(&self->model.slope, mixing->rows, mixing->columns);
    bss_block_combiner(&self->model, &self->combiner);
    for (size_t j = 0; j < self->sources; j++) {
        bss_path* path = &self->paths[j];
        path->doppler = doppler;
        path->power = bss_matrix_column_power(mixing, j) / (double)path->size;
        self->slope_powers[j] = path->power * pow(BSS_TWO_PI * doppler, 2) / 2;
        self->scores[j] = bss_score_unknown();
    }
    self->block_frames = best_block_frames(self);
}

void bss_fading_tracker_set_off(bss_fading_tracker* self, bool backwards)
{
    const double sign = backwards ? -1 : 1;
    const double frames = self->edge + sign * (double)self->block_frames / 2;
    for (size_t j = 0; j < self->sources; j++) {
        double signature[BSS_LONGEST_SIGNATURE];
        double slopes[BSS_LONGEST_SIGNATURE];
        for (size_t c = 0; c < self->channels; c++) {
            const double complex value =
                BSS_AT(&self->model.mixing, c, j) + frames * BSS_AT(&self->model.slope, c, j);
            const double complex slope = sign * BSS_AT(&self->model.slope, c, j);
            memcpy(signature + c * self->type, &value, self->type * sizeof(double));
            memcpy(slopes + c * self->type, &slope, self->type * sizeof(double));
        }
        bss_path_begin(&self->paths[j], signature, slopes,
                       self->passes ? later_doubt : first_doubt);
        self->scores[j].on_axis_alone &= self->passes == 0;
        if (self->passes <= 1) {
            self->ripples[j] = (bss_ripple_regression){0};
            self->scores[j].weight /= 8; /* what was learnt while pulling in counts for little */
        }
    }
    self->age = self->passes++ == 1 ? 0 : self->age;
    self->backwards = backwards;
    self->smoothed = false;
}

/* From the smoothed states, or else from the filter's predictions. */
static void set_model(bss_fading_tracker* self, size_t block, bool smoothed)
{
    for (size_t j = 0; j < self->sources; j++) {
        const bss_path* path = &self->paths[j];
        const double* state = smoothed ? path->states[block] : path->belief.mean;
        for (size_t c = 0; c < self->channels; c++) {
            const double* value = state + c * self->type;
            const double* slope = value + path->size;
            const bool has_two = self->type == BSS_COMPLEX;
            BSS_AT(&self->model.mixing, c, j) = CMPLX(value[0], has_two ? value[1] : 0);
            BSS_AT(&self->model.slope, c, j) =
                CMPLX(slope[0], has_two ? slope[1] : 0) * (self->backwards ? -1 : 1);
        }
    }
}

static bss_signals block_of(const bss_fading_tracker* self, const bss_signals* x, size_t block)
{
    const size_t from = bss_min(block * self->block_frames, x->frames);
    const size_t frames = bss_min(self->block_frames, x->frames - from);
    return bss_signals_part(x, self->backwards ? x->frames - from - frames : from, frames);
}

typedef enum { SILENT, OUTLIER, MEASURED } block_kind;

static block_kind measure(bss_fading_tracker* self, const bss_signals* x, size_t b, bool known)
{
    const bss_signals block = block_of(self, x, b);
    bss_measurement* measurement = &self->measurement;
    set_model(self, b, known);
    if (block.frames < self->block_frames ||
        !bss_block_measure(&self->workspace, &self->model, self->scores, &block, measurement)) {
        return SILENT;
    }
    double usual = fmax(self->usual_stray_power, self->model.noise);
    for (size_t j = 0; j < self->sources; j++) {
        usual += prediction_error * self->paths[j].power * self->type;
    }
    bool is_outlier = measurement->stray_power > outlier_ratio * usual;
    for (size_t j = 0; j < self->sources; j++) {
        is_outlier |= measurement->powers[j] > outlier_ratio;
    }
    if (is_outlier && self->wary) {
        return OUTLIER;
    }
    self->usual_stray_power += (measurement->stray_power - self->usual_stray_power) / stray_memory;
    return MEASURED;
}

static void observe(bss_fading_tracker* self, size_t b, bool measured)
{
    for (size_t j = 0; j < self->sources; j++) {
        const bss_kalman_step* step = &self->paths[j].steps[b];
        if (measured) {
            bss_measured_column(&self->model, &self->measurement, self->type, j, step->innovation,
                                step->factor);
        }
        bss_path_observe(&self->paths[j], b, measured);
    }
}

static void learn_offset(bss_fading_tracker* self)
{
    const bss_measurement* measurement = &self->measurement;
    self->offset_weight += (measurement->offset_weight - self->offset_weight) / offset_memory;
    const double weight =
        fmax(offset_memory * self->offset_weight, least_offset_blocks * measurement->offset_weight);
    for (size_t c = 0; c < self->channels && weight > 0; c++) {
        self->model.offset[c] += measurement->offset_error[c] / weight;
    }
}

static void note_measurement(bss_fading_tracker* self, bss_hop_quality* quality)
{
    const bss_measurement* measurement = &self->measurement;
    const double share = 1 / ++quality->heard;
    double penalty = 0;
    for (size_t j = 0; j < self->sources; j++) {
        const double haste = self->paths[j].doppler * (double)self->block_frames / block_periods;
        penalty += path_freedom * fmax(haste, 1) * (double)self->channels / measurement->samples;
    }
    quality->cost += share * (bss_block_cost(&self->model, measurement) + penalty - quality->cost);
    quality->stray_power += share * (measurement->stray_power - quality->stray_power);
    for (size_t j = 0; j < self->sources; j++) {
        quality->dispersions[j] += share * (measurement->dispersions[j] - quality->dispersions[j]);
        quality->ripples[j] += share * (measurement->ripples[j] - quality->ripples[j]);
        bss_ripple_add(&self->ripples[j], measurement->signal_shares[j], self->model.noise,
                       measurement->ripples[j]);
    }
}

/* One iteration of the smoother: the first `known` blocks are measured about their smoothed states,
 * and the rest about the filter's predictions. Returns the blocks before any sudden change. */
static size_t run_pass(bss_fading_tracker* self, const bss_signals* x, size_t known,
                       bss_hop_quality* quality)
{
    for (size_t j = 0; j < self->sources; j++) {
        bss_path_rewind(&self->paths[j], self->block_frames);
    }
    size_t outliers = 0;
    size_t calm = BSS_WINDOW_BLOCKS;
    for (size_t b = 0; b < BSS_WINDOW_BLOCKS; b++) {
        const block_kind kind = b < calm ? measure(self, x, b, b < known) : SILENT;
        outliers = kind == OUTLIER ? outliers + 1 : 0;
        calm = outliers > LONGEST_GLITCH ? b - LONGEST_GLITCH : calm;
        observe(self, b, kind == MEASURED);
        if (kind == MEASURED && b < bss_min(known, BSS_HOP_BLOCKS)) {
            note_measurement(self, quality);
            learn_offset(self);
        }
    }
    for (size_t j = 0; j < self->sources; j++) {
        bss_path_smooth(&self->paths[j]);
    }
    return calm;
}

static void learn_noise(bss_fading_tracker* self, const bss_hop_quality* quality)
{
    const double noise = self->sources < self->channels
                             ? quality->stray_power
                             : bss_ripple_noise(self->ripples, self->sources, self->floor);
    if (noise > 0) {
        self->model.noise *= pow(noise / self->model.noise, 1 / noise_memory);
    }
}

/* The power that errors in another source's signature let into an output. */
static double expected_leak(const bss_fading_tracker* self, size_t block, size_t output,
                            size_t source)
{
    const size_t size = self->paths[source].size;
    const double* variance = self->paths[source].variances[block];
    const double complex* weights = &BSS_AT(&self->combiner.weights, output, 0);
    double complex row[BSS_LONGEST_SIGNATURE];
    for (size_t i = 0; i < size; i++) {
        row[i] = weights[i / self->type] * (i % self->type ? I : 1);
    }
    double leak = 0;
    for (size_t r = 0; r < size; r++) {
        for (size_t c = 0; c < size; c++) {
            leak += variance[r * size + c] * creal(row[r] * conj(row[c]));
        }
    }
    return leak * smoothing_gain;
}

/* After a leap in level the path needs some blocks to catch up. */
static void limit_power(const bss_fading_tracker* self, float* y, size_t frames)
{
    const float* const in = y;
    double complex energy = 0;
    self->workspace.samples->correlate(self->type, &in, 1, &in, 1, frames, &energy);
    const double excess = creal(energy) / (loudest * (double)frames);
    if (!isfinite(excess)) {
        memset(y, 0, frames * self->type * sizeof(float));
    } else if (excess > 1) {
        self->workspace.kernels->add_ramped(self->type, (float)(1 / sqrt(excess)), y, 0, 0, y, y,
                                            frames);
    }
}

static void put_out(bss_fading_tracker* self, const bss_signals* x, const bss_signals* out,
                    size_t b, bss_hop_quality* quality)
{
    const bss_signals block = block_of(self, x, b);
    const bss_signals y =
        out ? bss_signals_part(out, b * self->block_frames, block.frames) : self->workspace.outputs;
    const double half = (double)self->block_frames / 2;
    self->edge = ((double)block.frames - half) * (self->backwards ? -1 : 1);
    set_model(self, b, true);
    bss_block_combiner(&self->model, &self->combiner);
    bss_block_separate(&self->workspace, &self->model, &self->combiner, &block,
                       (self->backwards ? -self->edge : half) - 0.5, &y);
    for (size_t j = 0; j < self->sources; j++) {
        limit_power(self, y.at[j], block.frames);
        const double share = self->combiner.signal_share[j];
        double error = 1 - share;
        for (size_t other = 0; other < self->sources; other++) {
            error += other == j ? 0 : expected_leak(self, b, j, other);
        }
        const double sinr = share / error;
        quality->log_sinr[j] += (log(sinr) - quality->log_sinr[j]) / (double)(b + 1);
        quality->least_sinr[j] = b ? fmin(quality->least_sinr[j], sinr) : sinr;
    }
    bss_block_learn_scores(&self->workspace, &self->model, &y, block.frames, self->scores);
}

double bss_fading_tracker_doppler(const bss_fading_tracker* self, size_t source)
{
    return sqrt(2 * self->slope_powers[source] / self->paths[source].power) / BSS_TWO_PI;
}

/* A turn of the whole signature's phase could as well be the transmitter's, so it is left out. */
static void learn_motion(bss_fading_tracker* self, size_t j, double frames)
{
    bss_path* path = &self->paths[j];
    const double power = bss_matrix_column_power(&self->model.mixing, j);
    double complex along = 0;
    for (size_t c = 0; c < self->channels; c++) {
        along += conj(BSS_AT(&self->model.mixing, c, j)) * BSS_AT(&self->model.slope, c, j);
    }
    const double turning = power > 0 ? cimag(along) * cimag(along) / power : 0;
    const double slope_power = (bss_matrix_column_power(&self->model.slope, j) - turning) /
                               (double)(path->size - (self->type - 1));
    const double memory = fmin(self->age + frames * BSS_HOP_BLOCKS, doppler_memory / path->doppler);
    const double share = fmin(frames / memory, 1);
    self->slope_powers[j] += share * (slope_power - self->slope_powers[j]);
    path->power += share * (power / (double)path->size - path->power);
    path->power = fmax(path->power, self->model.noise);
    /* An estimate from few Doppler periods may be low, which would lose the source in a fade. */
    const double caution = 1 + 1 / (1 + self->age * path->doppler);
    path->doppler = bss_clamp(caution * bss_fading_tracker_doppler(self, j),
                              least_block_periods / (double)self->block_frames,
                              most_block_periods / (double)self->block_frames);
}

static void resize_blocks(bss_fading_tracker* self)
{
    const size_t best = best_block_frames(self);
    const double change = (double)best - (double)self->block_frames;
    if (fabs(change) > (double)self->block_frames / 4) {
        for (size_t j = 0; j < self->sources; j++) {
            bss_path_shift(&self->paths[j], change / 2);
        }
        self->block_frames = best;
        self->smoothed = false;
    }
}

size_t bss_fading_tracker_hop(bss_fading_tracker* self, const bss_signals* x,
                              const bss_signals* out, bss_hop_quality* quality)
{
    *quality = (bss_hop_quality){0};
    size_t calm = run_pass(self, x, self->smoothed ? BSS_HOP_BLOCKS : 0, quality);
    if (!self->smoothed) {
        calm = run_pass(self, x, BSS_WINDOW_BLOCKS, quality);
    }
    /* The change lies somewhere within its first block, so that is put out with the old sources. */
    const size_t frames =
        bss_min(x->frames, bss_min(calm + 1, BSS_HOP_BLOCKS) * self->block_frames);
    quality->interrupted = calm < BSS_HOP_BLOCKS;
    learn_noise(self, quality);
    for (size_t b = 0; b * self->block_frames < frames; b++) {
        put_out(self, x, out, b, quality);
        self->age += (double)self->block_frames;
        for (size_t j = 0; j < self->sources; j++) {
            learn_motion(self, j, (double)self->block_frames);
        }
    }
    for (size_t j = 0; j < self->sources; j++) {
        bss_score_fit(&self->scores[j]);
        bss_path_advance(&self->paths[j]);
    }
    self->smoothed = true;
    resize_blocks(self);
    return frames;
}

void bss_fading_tracker_exchange(bss_fading_tracker* self, size_t a, size_t b)
{
    const bss_path path = self->paths[a];
    const double slope_power = self->slope_powers[a];
    self->paths[a] = self->paths[b];
    self->slope_powers[a] = self->slope_powers[b];
    self->paths[b] = path;
    self->slope_powers[b] = slope_power;
}
