/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "sparse/hop_filter.h"

#include <string.h>

enum { LONGEST_ROW = BSS_LONGEST_SLICE + 2 * BSS_ROW_PADDING };

/* A hopper counts as silent where it is below this part of its usual peak. */
static const double silence = 0.2;
/* A cell below this part of its source's peak is skirt. */
static const float skirt = 0.02F;

void bss_hop_filter_init(bss_hop_filter* self, bss_arena* arena, size_t sources, size_t most_frames)
{
    const size_t rows = sources * LONGEST_ROW;
    self->variances =
        bss_arena_take_raw(arena, sources * bss_spectrogram_most_cells(most_frames), sizeof(float));
    self->powers = bss_arena_take_raw(arena, BSS_MOST_AVERAGED_SLICES * rows, sizeof(float));
    self->determined = bss_arena_take_raw(arena, BSS_MOST_AVERAGED_SLICES * rows, sizeof(float));
    self->shares = bss_arena_take_raw(arena, rows, sizeof(float));
    self->real = bss_arena_take_raw(arena, rows, sizeof(float));
    self->imaginary = bss_arena_take_raw(arena, rows, sizeof(float));
    self->scratch = bss_arena_take_raw(arena, 2 * LONGEST_ROW, sizeof(float));
}

static float* row_of(const bss_hop_filter* self, float* rows, size_t slice, size_t source)
{
    return bss_spectrogram_row(self->spectrogram, rows, slice * self->model.sources + source);
}

static void build_model(bss_hop_filter* self, const bss_hop_directions* directions)
{
    const bss_spectrogram* spectrogram = self->spectrogram;
    const double unit = spectrogram->scale * spectrogram->scale;
    bss_cell_model* model = &self->model;
    model->channels = spectrogram->channels;
    model->sources = directions->sources.found;
    model->bins = spectrogram->bins;
    model->stride = spectrogram->stride;
    model->noise = (float)bss_clamp(directions->noise / unit, 1e-9, 1e6);
    for (size_t j = 0; j < model->sources; j++) {
        const double complex* column = directions->sources.columns[j].at;
        const bss_hop_history* history = &directions->histories[j];
        float complex* outer = model->outer[j];
        for (size_t r = 0; r < model->channels; r++) {
            model->columns[j][r] = (float complex)column[r];
            for (size_t c = 0; c <= r; c++) {
                *outer++ = (float complex)(column[r] * conj(column[c]));
            }
        }
        model->narrow[j] = self->plan.exclusive && bss_hop_is_narrow(history);
        self->least_peaks[j] = (float)bss_clamp(silence * history->peak / unit, 1e-9, 1e6);
    }
}

static void share_out(bss_hop_filter* self, size_t t)
{
    const size_t last = self->spectrogram->slices - 1;
    for (size_t j = 0; j < self->model.sources; j++) {
        const float* rows[] = {row_of(self, self->variances, t - (t > 0), j),
                               row_of(self, self->variances, t, j),
                               row_of(self, self->variances, t + (t < last), j)};
        if (self->model.narrow[j]) {
            self->spectrogram->kernels->gate_by_peak(
                row_of(self, self->shares, 0, j), rows, self->least_peaks[j],
                self->scratch + BSS_ROW_PADDING, self->model.bins);
        }
    }
}

static void update_variances(bss_hop_filter* self, size_t t)
{
    const size_t count = self->plan.slices;
    const float* powers[BSS_MOST_AVERAGED_SLICES];
    const float* determined[BSS_MOST_AVERAGED_SLICES];
    for (size_t i = 0; i < count; i++) {
        const size_t slice =
            bss_min(bss_max(t + i, count / 2) - count / 2, self->spectrogram->slices - 1);
        powers[i] = row_of(self, self->powers, slice % BSS_MOST_AVERAGED_SLICES, 0);
        determined[i] = row_of(self, self->determined, slice % BSS_MOST_AVERAGED_SLICES, 0);
    }
    for (size_t j = 0; j < self->model.sources; j++) {
        self->spectrogram->kernels->average(
            row_of(self, self->variances, t, j), powers, determined, count, self->plan.reach,
            self->scratch + BSS_ROW_PADDING, self->model.bins, self->model.stride);
        for (size_t i = 0; i < count; i++) {
            powers[i] += self->model.stride;
            determined[i] += self->model.stride;
        }
    }
}

/* The variances are replaced two slices behind the filter, which by then has done with them. */
static void run_pass(bss_hop_filter* self, bool first)
{
    const bss_spectrogram* spectrogram = self->spectrogram;
    const size_t lag = BSS_MOST_AVERAGED_SLICES / 2;
    for (size_t t = 0; t < spectrogram->slices + lag; t++) {
        if (t < spectrogram->slices) {
            const float* cells = bss_spectrogram_cells(spectrogram, t, 0);
            float* variances = row_of(self, self->variances, t, 0);
            if (first) {
                spectrogram->kernels->initial_variances(&self->model, cells, variances);
            } else {
                share_out(self, t);
            }
            spectrogram->kernels->posterior_power(
                &self->model, cells, variances,
                first ? variances : row_of(self, self->shares, 0, 0),
                row_of(self, self->powers, t % BSS_MOST_AVERAGED_SLICES, 0),
                row_of(self, self->determined, t % BSS_MOST_AVERAGED_SLICES, 0));
        }
        if (t >= lag) {
            update_variances(self, t - lag);
        }
    }
}

void bss_hop_filter_fit(bss_hop_filter* self, const bss_spectrogram* spectrogram,
                        const bss_hop_directions* directions, bss_hop_filter_plan plan)
{
    self->plan = plan;
    self->spectrogram = spectrogram;
    build_model(self, directions);
    memset(self->scratch, 0, 2 * spectrogram->stride * sizeof(float));
    for (int pass = 0; pass < plan.passes; pass++) {
        run_pass(self, pass == 0);
    }
}

void bss_hop_filter_estimate(bss_hop_filter* self, size_t slice)
{
    share_out(self, slice);
    self->spectrogram->kernels->estimate(
        &self->model, bss_spectrogram_cells(self->spectrogram, slice, 0),
        row_of(self, self->variances, slice, 0), row_of(self, self->shares, 0, 0),
        row_of(self, self->real, 0, 0), row_of(self, self->imaginary, 0, 0));
}

void bss_hop_filter_drop_skirts(bss_hop_filter* self)
{
    for (size_t j = 0; j < self->model.sources; j++) {
        self->spectrogram->kernels->keep_peak(
            row_of(self, self->real, 0, j), row_of(self, self->imaginary, 0, j), skirt,
            self->scratch + BSS_ROW_PADDING, self->model.bins, self->model.stride);
    }
}
