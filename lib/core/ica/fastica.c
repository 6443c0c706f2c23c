/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/fastica.h"

#include "base/numbers.h"
#include "base/status.h"
#include "ica/batch.h"
#include "ica/white.h"

bss_fastica bss_fastica_take(bss_arena* arena, bss_sample_type type, size_t most_signals)
{
    return (bss_fastica){bss_product_kernels_select(),
                         bss_nonlinearity_take(arena, BSS_CONTRAST_CUBE, type, most_signals)};
}

/* E[g(y) z^H] - E[dg/dy] W - E[dg/dy*] conj(W E[z z^T]) */
static void fixed_point_step(const bss_fastica* self, const bss_signals* white,
                             const bss_matrix* pseudo, const bss_matrix* rotation, bss_matrix* next)
{
    bss_slopes slopes[BSS_MAX_CHANNELS];
    bss_matrix turned;
    bss_average_nonlinearity(&self->nonlinearity, white, rotation, next, slopes);
    bss_matrix_multiply(&turned, rotation, pseudo);
    for (size_t i = 0; i < next->rows * next->columns; i++) {
        const bss_slopes* row = &slopes[i / next->columns];
        next->at[i] -= row->slope * rotation->at[i] + row->conjugate_slope * conj(turned.at[i]);
    }
}

int bss_fastica_run(const bss_fastica* fastica, const bss_signals* white, double tolerance,
                    int most_iterations, bss_matrix* rotation)
{
    bss_matrix pseudo;
    bss_pseudo_covariance(fastica->products, white, &pseudo);
    int iterations = 0;
    for (double change = INFINITY; change > tolerance && iterations < most_iterations;
         iterations++) {
        bss_matrix next;
        bss_matrix cosines;
        fixed_point_step(fastica, white, &pseudo, rotation, &next);
        bss_decorrelate_rows(&next);
        if (!bss_matrix_is_finite(&next)) {
            break;
        }
        bss_matrix_multiply_adjoint(&cosines, &next, rotation);
        change = 0;
        for (size_t i = 0; i < next.rows; i++) {
            change = fmax(change, 1 - cabs(BSS_AT(&cosines, i, i)));
        }
        bss_matrix_copy(rotation, &next);
    }
    return iterations;
}

enum { CONTRAST, TOLERANCE, ITERATIONS, SEED, WINDOW };

static const bss_option options[] = {
    [CONTRAST] = {"contrast", BSS_OPTION_CHOICE, .text = BSS_CONTRAST_NAMES,
                  .help = "logcosh withstands outliers; cube is quicker"},
    [TOLERANCE] = {"tolerance", BSS_OPTION_NUMBER, 1e-6, 0, 1,
                   .help = "stop when an iteration changes the solution by less"},
    [ITERATIONS] = {"iterations", BSS_OPTION_INTEGER, 200, 1, 1e6, .help = "the most to take"},
    [SEED] = BSS_START_SEED_OPTION,
    [WINDOW] = BSS_WINDOW_OPTION,
    {0},
};

typedef struct {
    bss_fastica solver;
    bss_random random;
    double tolerance;
    int most_iterations;
} fastica;

static bss_batch_outcome fit(void* state, const bss_signals* white, bss_matrix* separation)
{
    fastica* self = state;
    bss_random_rotation(&self->random, white->type, white->count, separation);
    const int iterations =
        bss_fastica_run(&self->solver, white, self->tolerance, self->most_iterations, separation);
    return (bss_batch_outcome){iterations, iterations < self->most_iterations};
}

static bss_status create(const bss_separator_config* config, const bss_value* values,
                         bss_arena* arena, bss_stage* stage, bss_error* error)
{
    fastica* self = BSS_TAKE(arena, fastica, 1);
    if (!self) {
        return bss_out_of_memory(error);
    }
    *self = (fastica){.solver = bss_fastica_take(arena, config->type, config->channels),
                      .random = bss_random_seeded(values[SEED].number, 0),
                      .tolerance = values[TOLERANCE].number,
                      .most_iterations = values[ITERATIONS].number};
    self->solver.nonlinearity.contrast = (bss_contrast)values[CONTRAST].number;
    const bss_batch_method method = {.state = self, .fit = fit};
    return bss_batch_create(config, values[WINDOW].number, &method, arena, stage, error);
}

const bss_method bss_method_fastica = {
    {"fastica", "symmetric FastICA, fitted once: a baseline", options}, create};
