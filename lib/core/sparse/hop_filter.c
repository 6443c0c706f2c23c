/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "sparse/hop_filter.h"

#include <string.h>

enum { LONGEST_ROW = BSS_LONGEST_SLICE + 2 * BSS_ROW_PADDING };

/* A hopper counts as silent where it is below this part of its usual peak. */
static const double silence = 0.2;
/* A cell below this part of its source's peak is skirt. */
static const float skirt = 0.02F;

void bss_hop_filter_init(bss_hop_filter* self, bss_arena* arena, size_t sources, size_t most_frames,
                         size_t threads)
{
    const size_t row = sources * LONGEST_ROW;
    const size_t cells = sources * bss_spectrogram_most_cells(most_frames);
    self->variances = bss_arena_take_raw(arena, cells, sizeof(float));
    self->real = bss_arena_take_raw(arena, cells, sizeof(float));
    self->imaginary = bss_arena_take_raw(arena, cells, sizeof(float));
    self->workers = bss_workers_take(arena, threads);
    for (size_t i = 0; i < bss_workers_threads(self->workers); i++) {
        self->rows[i] = (bss_hop_filter_rows){
            bss_arena_take_raw(arena, row, sizeof(float)),
            bss_arena_take_raw(arena, 2 * LONGEST_ROW, sizeof(float)),
            bss_arena_take_raw(arena, BSS_MOST_AVERAGED_SLICES * row, sizeof(float)),
            bss_arena_take_raw(arena, BSS_MOST_AVERAGED_SLICES * row, sizeof(float))};
    }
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

static void share_out(const bss_hop_filter* self, const bss_hop_filter_rows* own, size_t t)
{
    const size_t last = self->spectrogram->slices - 1;
    for (size_t j = 0; j < self->model.sources; j++) {
        const float* rows[] = {bss_hop_filter_row(self, self->variances, t - (t > 0), j),
                               bss_hop_filter_row(self, self->variances, t, j),
                               bss_hop_filter_row(self, self->variances, t + (t < last), j)};
        if (self->model.narrow[j]) {
            self->spectrogram->kernels->gate_by_peak(
                bss_hop_filter_row(self, own->shares, 0, j), rows, self->least_peaks[j],
                own->scratch + BSS_ROW_PADDING, self->model.bins);
        }
    }
}

static void update_variances(const bss_hop_filter* self, const bss_hop_filter_rows* own, size_t t)
{
    const size_t count = self->plan.slices;
    const float* powers[BSS_MOST_AVERAGED_SLICES];
    const float* determined[BSS_MOST_AVERAGED_SLICES];
    for (size_t i = 0; i < count; i++) {
        const size_t slice =
            bss_min(bss_max(t + i, count / 2) - count / 2, self->spectrogram->slices - 1);
        powers[i] = bss_hop_filter_row(self, own->powers, slice % BSS_MOST_AVERAGED_SLICES, 0);
        determined[i] =
            bss_hop_filter_row(self, own->determined, slice % BSS_MOST_AVERAGED_SLICES, 0);
    }
    for (size_t j = 0; j < self->model.sources; j++) {
        self->spectrogram->kernels->average(
            bss_hop_filter_row(self, self->real, t, j), powers, determined, count, self->plan.reach,
            own->scratch + BSS_ROW_PADDING, self->model.bins, self->model.stride);
        for (size_t i = 0; i < count; i++) {
            powers[i] += self->model.stride;
            determined[i] += self->model.stride;
        }
    }
}

static void weigh_slice(const bss_hop_filter* self, const bss_hop_filter_rows* own, size_t t)
{
    const bss_cell_kernels* kernels = self->spectrogram->kernels;
    const float* cells = bss_spectrogram_cells(self->spectrogram, t, 0);
    float* shares = bss_hop_filter_row(self, own->shares, 0, 0);
    if (self->pass == 0) {
        kernels->initial_variances(&self->model, cells, shares);
    } else {
        share_out(self, own, t);
    }
    kernels->posterior_power(
        &self->model, cells,
        self->pass == 0 ? shares : bss_hop_filter_row(self, self->variances, t, 0), shares,
        bss_hop_filter_row(self, own->powers, t % BSS_MOST_AVERAGED_SLICES, 0),
        bss_hop_filter_row(self, own->determined, t % BSS_MOST_AVERAGED_SLICES, 0));
}

static size_t first_slice(const bss_hop_filter* self, size_t part)
{
    return self->spectrogram->slices * part / bss_workers_threads(self->workers);
}

/* A part also weighs the few slices beside its own that its averages reach. */
static void run_pass(void* state, size_t part, size_t thread)
{
    const bss_hop_filter* self = state;
    const size_t reach = self->plan.slices / 2;
    const size_t first = first_slice(self, part);
    size_t weighed = first - bss_min(first, reach);
    for (size_t t = first; t < first_slice(self, part + 1); t++) {
        for (; weighed <= t + reach && weighed < self->spectrogram->slices; weighed++) {
            weigh_slice(self, &self->rows[thread], weighed);
        }
        update_variances(self, &self->rows[thread], t);
    }
}

static void estimate(void* state, size_t part, size_t thread)
{
    const bss_hop_filter* self = state;
    const bss_hop_filter_rows* own = &self->rows[thread];
    for (size_t t = first_slice(self, part); t < first_slice(self, part + 1); t++) {
        share_out(self, own, t);
        self->spectrogram->kernels->estimate(
            &self->model, bss_spectrogram_cells(self->spectrogram, t, 0),
            bss_hop_filter_row(self, self->variances, t, 0),
            bss_hop_filter_row(self, own->shares, 0, 0), bss_hop_filter_row(self, self->real, t, 0),
            bss_hop_filter_row(self, self->imaginary, t, 0));
    }
}

void bss_hop_filter_run(bss_hop_filter* self, const bss_spectrogram* spectrogram,
                        const bss_hop_directions* directions, bss_hop_filter_plan plan)
{
    const size_t threads = bss_workers_threads(self->workers);
    self->plan = plan;
    self->spectrogram = spectrogram;
    build_model(self, directions);
    for (size_t i = 0; i < threads; i++) {
        memset(self->rows[i].scratch, 0, 2 * spectrogram->stride * sizeof(float));
    }
    for (self->pass = 0; self->pass < plan.passes; self->pass++) {
        bss_run_parts(self->workers, run_pass, self, threads);
        float* updated = self->real;
        self->real = self->variances;
        self->variances = updated;
    }
    bss_run_parts(self->workers, estimate, self, threads);
}

void bss_hop_filter_drop_skirts(bss_hop_filter* self, size_t slice)
{
    for (size_t j = 0; j < self->model.sources; j++) {
        self->spectrogram->kernels->keep_peak(bss_hop_filter_row(self, self->real, slice, j),
                                              bss_hop_filter_row(self, self->imaginary, slice, j),
                                              skirt, self->rows[0].scratch + BSS_ROW_PADDING,
                                              self->model.bins, self->model.stride);
    }
}
