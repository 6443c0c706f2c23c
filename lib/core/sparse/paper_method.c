/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The method "frft-paper": Algorithm 1 of "Research on Mixed Matrix Estimation Algorithm Based on
 * Improved Sparse Representation Model in Underdetermined Blind Source Separation System".
 *
 * The paper ends at the matrix, which is estimated from the first window. For outputs, each cell of
 * the transform goes to the source that it points nearest to. */
#include "base/status.h"
#include "separator/method.h"
#include "sparse/clustering.h"
#include "sparse/spectrogram.h"

#include <gnuradio/bss/core/frft.h>

#include <string.h>

enum { TRANSFORM, CLUSTERING, REAL_MATRIX, THRESHOLD, RADIUS, LEAST_POINTS, WINDOW, SEED };
enum { FRACTIONAL, SHORT_TIME, FOURIER };
enum { KMEANS, DBSCAN };
enum { SLICE_SIZE = 256, SEARCH_STEPS = 100 };

static const bss_option options[] = {
    {"transform", BSS_OPTION_CHOICE, 0, 0, 0, "frft|stft|ft", "the domain that is clustered in"},
    {"clustering", BSS_OPTION_CHOICE, 0, 0, 0, "kmeans|dbscan",
     "kmeans needs the number of sources"},
    {"real_matrix", BSS_OPTION_FLAG, 0, 0, 1, NULL,
     "take the matrix to be real, as the paper does, even if the signals are complex"},
    {"threshold", BSS_OPTION_NUMBER, 0.5, 0, 1e3, NULL,
     "weaker cells are left out; channels have unit variance"},
    {"eps", BSS_OPTION_NUMBER, 0.04, 1e-6, 1, NULL, "dbscan's radius, between unit vectors"},
    {"min_points", BSS_OPTION_INTEGER, 10, 1, 1e6, NULL, "dbscan's neighbours for a core point"},
    {"window", BSS_OPTION_INTEGER, 16384, 64, 65536, NULL, "samples transformed at once"},
    {"seed", BSS_OPTION_INTEGER, 0, 0, 4294967295.0, NULL, "for the random start"},
    {NULL},
};

typedef struct {
    bss_value values[BSS_COUNT(options)];
    const bss_array_kernels* arrays;
    bss_sample_type type;
    size_t window;
    bss_frft* frft;
    double order;
    bss_spectrogram spectrogram;

    bool fitted;
    double deviations[BSS_MAX_CHANNELS]; /* that the channels were divided by */
    float complex* standard[BSS_MAX_CHANNELS];
    float complex* cells[BSS_MAX_CHANNELS];
    size_t cell_count;
    float complex *masked, *signal;
    bss_point_set set;
    bss_direction centres[BSS_MAX_SOURCES]; /* of the standardised channels */
    double gains[BSS_MAX_SOURCES];          /* from those to the input's */
    bss_sparse_sources sources;
} estimator;

static void standardise(estimator* self, const bss_window* window)
{
    for (size_t c = 0; c < self->sources.channels; c++) {
        float complex* channel = self->standard[c];
        bss_sparse_load(channel, self->type, window->in[c], window->frames, 1,
                        (float complex)bss_sparse_mean(self->type, window->in[c], window->frames));
        memset(channel + window->frames, 0, (self->window - window->frames) * sizeof *channel);
        if (!self->fitted) {
            const double rms =
                bss_sparse_rms(BSS_COMPLEX, (const float* const*)&channel, 1, 0, window->frames);
            self->deviations[c] = rms > 0 ? rms : 1;
        }
        bss_sparse_store((float*)channel, BSS_COMPLEX, channel, window->frames,
                         (float)(1 / self->deviations[c]));
    }
}

static void rotate(estimator* self, double order, const float complex* in, float complex* out)
{
    bss_frft_set_order(self->frft, order, NULL);
    bss_frft_run(self->frft, (const float*)in, (float*)out);
}

/* Of first, first + step, ..., the order that leaves the first channel the smallest L1 norm. */
static double sparsest_order(estimator* self, double first, double step, int steps)
{
    double best = first;
    double least = INFINITY;
    for (int i = 0; i <= steps; i++) {
        rotate(self, first + i * step, self->standard[0], self->signal);
        const double norm = self->arrays->magnitude_sum(self->signal, self->window);
        best = norm < least ? first + i * step : best;
        least = fmin(norm, least);
    }
    return best;
}

static void transform(estimator* self)
{
    bss_spectrogram* spectrogram = &self->spectrogram;
    if (self->values[TRANSFORM].number != SHORT_TIME) {
        self->cell_count = self->window;
        for (size_t c = 0; c < self->sources.channels; c++) {
            rotate(self, self->order, self->standard[c], self->cells[c]);
        }
        return;
    }
    bss_spectrogram_load(spectrogram, (const float* const*)self->standard, 0, self->window);
    bss_spectrogram_analyse(spectrogram, SLICE_SIZE);
    self->cell_count = spectrogram->slices * SLICE_SIZE;
    for (size_t c = 0; c < self->sources.channels; c++) {
        for (size_t i = 0; i < self->cell_count; i++) {
            const float* real =
                bss_spectrogram_cells(spectrogram, i / SLICE_SIZE, c) + i % SLICE_SIZE;
            self->cells[c][i] = (float)spectrogram->scale * CMPLXF(real[0], real[SLICE_SIZE]);
        }
    }
}

/* From `masked`; returns the signal's first frame. */
static const float complex* transform_back(estimator* self)
{
    if (self->values[TRANSFORM].number != SHORT_TIME) {
        rotate(self, -self->order, self->masked, self->signal);
        return self->signal;
    }
    memset(self->signal, 0, (self->window + 2 * SLICE_SIZE) * sizeof *self->signal);
    for (size_t t = 0; t < self->spectrogram.slices; t++) {
        float real[SLICE_SIZE];
        float imaginary[SLICE_SIZE];
        for (size_t bin = 0; bin < SLICE_SIZE; bin++) {
            real[bin] = crealf(self->masked[t * SLICE_SIZE + bin]);
            imaginary[bin] = cimagf(self->masked[t * SLICE_SIZE + bin]);
        }
        bss_spectrogram_synthesise(&self->spectrogram, real, imaginary,
                                   self->signal + t * SLICE_SIZE / 2);
    }
    return self->signal + SLICE_SIZE / 2;
}

static bss_direction cell_at(const estimator* self, size_t index)
{
    bss_direction cell = {0};
    for (size_t c = 0; c < self->sources.channels; c++) {
        cell.at[c] = self->cells[c][index];
    }
    return cell;
}

static void cluster(estimator* self)
{
    const size_t channels = self->sources.channels;
    const bss_value* values = self->values;
    const bss_sample_type type = values[REAL_MATRIX].number ? BSS_REAL : self->type;
    bss_point_set* set = &self->set;
    for (size_t i = 0; i < self->cell_count; i++) {
        const bss_direction cell = cell_at(self, i);
        if (sqrt(bss_direction_power(&cell, channels)) > values[THRESHOLD].number) {
            set->points[set->count++] =
                (bss_cluster_point){bss_direction_standard(cell, channels, type), 0};
        }
    }
    const size_t most = bss_sparse_capacity(&self->sources);
    self->sources.found =
        values[CLUSTERING].number == KMEANS
            ? bss_kmeans(set, most, bss_random_seeded((uint64_t)values[SEED].number, 0),
                         self->centres)
            : bss_dbscan(set, values[RADIUS].number, (size_t)values[LEAST_POINTS].number, most,
                         self->centres);
    for (size_t j = 0; j < self->sources.found; j++) {
        self->centres[j] = bss_direction_standard(self->centres[j], channels, type);
        for (size_t c = 0; c < channels; c++) {
            self->sources.columns[j].at[c] = self->centres[j].at[c] * self->deviations[c];
        }
        self->gains[j] = bss_direction_normalise(&self->sources.columns[j], channels);
    }
}

static void write_outputs(estimator* self, const bss_window* window)
{
    const size_t channels = self->sources.channels;
    const size_t found = self->sources.found;
    size_t* owners = self->set.queue;
    for (size_t i = 0; i < self->cell_count; i++) {
        const bss_direction cell = cell_at(self, i);
        owners[i] = bss_nearest_centre(&cell, self->centres, found, channels);
    }
    for (size_t j = 0; j < bss_sparse_outputs(&self->sources); j++) {
        memset(self->masked, 0, self->cell_count * sizeof *self->masked);
        for (size_t i = 0; j < found && i < self->cell_count; i++) {
            if (owners[i] == j) {
                const bss_direction cell = cell_at(self, i);
                self->masked[i] =
                    (float complex)bss_direction_inner(&self->centres[j], &cell, channels);
            }
        }
        bss_sparse_store(window->out[j], self->type, transform_back(self), window->frames,
                         (float)self->gains[j]);
    }
}

static size_t step(void* state, const bss_window* window)
{
    estimator* self = state;
    standardise(self, window);
    if (!self->fitted && self->values[TRANSFORM].number == FRACTIONAL) {
        const double rough = 1.0 / SEARCH_STEPS;
        self->order = sparsest_order(self, -1, rough, SEARCH_STEPS);
        self->order = sparsest_order(self, self->order - rough, rough * rough, 2 * SEARCH_STEPS);
    }
    transform(self);
    if (!self->fitted) {
        cluster(self);
        self->fitted = true;
    }
    write_outputs(self, window);
    return window->frames;
}

static size_t outputs(const void* state)
{
    return bss_sparse_outputs(&((const estimator*)state)->sources);
}

static void report(void* state, bss_fields* fields)
{
    estimator* self = state;
    bss_sparse_report(&self->sources, "clusters", fields);
    bss_add_integer(fields, "points", (int64_t)self->set.count);
    if (self->values[TRANSFORM].number == FRACTIONAL) {
        bss_add_number(fields, "order", self->order);
    }
}

static void release_frft(void* frft)
{
    bss_frft_destroy(frft);
}

static bss_status create(const bss_separator_config* config, const bss_value* values,
                         bss_arena* arena, bss_stage* stage, bss_error* error)
{
    if (config->channels < 2) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "frft-paper clusters directions, so it needs at least 2 channels");
    }
    if (values[CLUSTERING].number == KMEANS && config->sources == 0) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "kmeans cannot count: give the number of sources, or choose dbscan");
    }
    estimator* self = BSS_TAKE(arena, estimator, 1);
    if (!self) {
        return bss_out_of_memory(error);
    }
    memcpy(self->values, values, (BSS_COUNT(options) - 1) * sizeof *values);
    self->arrays = bss_array_kernels_select();
    self->type = config->type;
    self->window =
        bss_min((size_t)values[WINDOW].number, config->length ? config->length : SIZE_MAX);
    self->order = 1;
    self->sources = (bss_sparse_sources){.channels = config->channels, .wanted = config->sources};
    if (values[TRANSFORM].number == SHORT_TIME) {
        bss_spectrogram_init(&self->spectrogram, arena, config->channels, BSS_COMPLEX,
                             self->window);
    } else {
        BSS_TRY(bss_frft_create(self->window, self->order, &self->frft, error));
        bss_arena_own(arena, self->frft, release_frft);
    }
    const size_t most_cells = 2 * (self->window + SLICE_SIZE);
    for (size_t c = 0; c < config->channels; c++) {
        self->standard[c] = BSS_TAKE(arena, float complex, self->window);
        self->cells[c] = BSS_TAKE(arena, float complex, most_cells);
    }
    self->masked = BSS_TAKE(arena, float complex, most_cells);
    self->signal = BSS_TAKE(arena, float complex, most_cells);
    self->set = (bss_point_set){config->channels,
                                bss_arena_take_raw(arena, most_cells, sizeof(bss_cluster_point)), 0,
                                BSS_TAKE(arena, size_t, most_cells)};
    *stage = (bss_stage){.state = self,
                         .reach = self->window,
                         .hop = self->window,
                         .capacity = bss_sparse_capacity(&self->sources),
                         .step = step,
                         .outputs = outputs,
                         .report = report};
    return BSS_OK;
}

const bss_method bss_method_frft_paper = {
    {"frft-paper", "The FrFT paper's estimate of the matrix: one order, then clustering", options},
    create};
