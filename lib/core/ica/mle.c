/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The MLE paper's method: one dense layer, trained on its likelihood by a first-order optimizer. */
#include "base/numbers.h"
#include "base/status.h"
#include "ica/batch.h"
#include "ica/likelihood.h"
#include "ica/white.h"
#include "math/optimizer.h"

enum { MOST_PARAMETERS = 2 * BSS_MAX_CHANNELS * (BSS_MAX_CHANNELS + 1) };

/* The cost is reviewed after whole epochs that hold at least this many steps. Without progress the
 * learning rate decays, and the fit ends once little of it is left. */
enum { STEPS_BETWEEN_REVIEWS = 32 };
static const double LEAST_PROGRESS = 2e-4; /* nats */
static const double LAST_RATE_SHARE = 0.02;

/* A window that would fill only a few batches is cut into smaller ones. */
enum { STEPS_IN_A_SHORT_EPOCH = 8, LEAST_BATCH = 256 };

/* The descent starts with a kernel this wide, in deviations. A narrow one resolves the modes of a
 * mixture of digital signals, and a quarter of random starts then end in a false minimum. */
static const double FIRST_BANDWIDTH = 0.55;

static const double DEFAULT_STEPS[BSS_OPTIMIZER_COUNT] = {
    [BSS_ADAM] = 0.05,    [BSS_SGD] = 0.3,       [BSS_SGDM] = 0.1,   [BSS_ADAGRAD] = 0.2,
    [BSS_RMSPROP] = 0.03, [BSS_RMSPROPM] = 0.01, [BSS_ADADELTA] = 5,
};

enum {
    OPTIMIZER,
    STEP,
    DECAY,
    EPOCHS,
    BATCH,
    REGULARISATION,
    STRENGTH,
    CONSTANT,
    KERNEL,
    BANDWIDTH,
    SCALED_DETERMINANT,
    SEED,
    WINDOW
};

static const bss_option options[] = {
    [OPTIMIZER] = {"optimizer", BSS_OPTION_CHOICE, .text = BSS_OPTIMIZER_NAMES,
                   .help = "how gradients become steps"},
    [STEP] = {"step", BSS_OPTION_NUMBER, 0, 0, 100,
              .help = "the first learning rate; 0 takes one that suits the optimizer"},
    [DECAY] = {"decay", BSS_OPTION_NUMBER, 0.5, 0.01, 1,
               .help = "of the learning rate when the cost stalls; 1 holds it for all the epochs"},
    [EPOCHS] = {"epochs", BSS_OPTION_INTEGER, 400, 1, 1e5,
                .help = "the most passes over the samples"},
    [BATCH] = {"batch", BSS_OPTION_INTEGER, 4096, 64, 1 << 24,
               .help = "the most samples in a step"},
    [REGULARISATION] = {"regularisation", BSS_OPTION_CHOICE, .text = BSS_PENALTY_NAMES,
                        .help = "the norm of W and b in the cost"},
    [STRENGTH] = {"strength", BSS_OPTION_NUMBER, 0.015, 0, 10,
                  .help = "lambda, that norm's weight"},
    [CONSTANT] = {"constant", BSS_OPTION_NUMBER, 1e-4, 1e-12, 1,
                  .help = "c, added to each density before its logarithm"},
    [KERNEL] = {"kernel", BSS_OPTION_CHOICE, .text = BSS_KERNEL_NAMES "|" BSS_SKEWED_KERNEL_NAMES,
                .help = "of the density estimate"},
    [BANDWIDTH] = {"bandwidth", BSS_OPTION_NUMBER, 0, 0, 1,
                   .help = "the kernel's deviation over the signal's; 0 chooses it"},
    [SCALED_DETERMINANT] =
        {"scaled_determinant", BSS_OPTION_FLAG,
         .help = "multiply log|det W| by the number of sources, as the paper prints it"},
    [SEED] = BSS_START_SEED_OPTION,
    [WINDOW] = BSS_WINDOW_OPTION,
    {0},
};

typedef struct {
    bss_likelihood likelihood;
    bss_optimizer optimizer;
    bss_random random;
    bss_signals shuffled;
    bss_dense_layer layer;
    double step, decay;
    size_t batches, most_epochs, epochs;
    double* costs; /* at each epoch */
} mle;

/* Neighbouring samples are alike, so a batch is a random draw from the whole window. */
static void shuffle(mle* self, const bss_signals* white)
{
    const size_t type = white->type;
    self->shuffled.count = white->count;
    self->shuffled.frames = white->frames;
    for (size_t frame = 0; frame < white->frames; frame++) {
        const size_t other = bss_random_below(&self->random, frame + 1);
        for (size_t i = 0; i < white->count; i++) {
            float* to = self->shuffled.at[i];
            for (size_t part = 0; part < type; part++) {
                to[type * frame + part] = to[type * other + part];
                to[type * other + part] = white->at[i][type * frame + part];
            }
        }
    }
}

static double complex* parameter(bss_dense_layer* layer, size_t n)
{
    const size_t weights = layer->weights.rows * layer->weights.columns;
    return n < weights ? &layer->weights.at[n] : &layer->bias[n - weights];
}

static void descend(mle* self, bss_dense_layer* gradient, double rate)
{
    const size_t count = self->shuffled.count * (self->shuffled.count + 1);
    float complex slopes[MOST_PARAMETERS / 2] = {0}, moves[MOST_PARAMETERS / 2] = {0};
    for (size_t n = 0; n < count; n++) {
        slopes[n] = *parameter(gradient, n);
    }
    bss_optimizer_step(&self->optimizer, (float*)moves, (const float*)slopes, rate);
    for (size_t n = 0; n < count; n++) {
        *parameter(&self->layer, n) += moves[n];
    }
}

/* Returns the mean cost of the batches. */
static double run_epoch(mle* self, double rate)
{
    const size_t frames = self->shuffled.frames;
    double sum = 0;
    for (size_t i = 0; i < self->batches && isfinite(sum); i++) {
        const size_t from = i * frames / self->batches, to = (i + 1) * frames / self->batches;
        const bss_signals batch = bss_signals_part(&self->shuffled, from, to - from);
        bss_dense_layer gradient;
        sum += bss_likelihood_cost(&self->likelihood, &batch, &self->layer, &gradient);
        if (isfinite(sum)) {
            descend(self, &gradient, rate);
        }
    }
    return sum / self->batches;
}

/* Runs epochs until the cost stops falling. False if they run out first, or W becomes singular. */
static bool descend_to_plateau(mle* self, double rate, double* best)
{
    const size_t epochs_between_reviews = ceil((double)STEPS_BETWEEN_REVIEWS / self->batches);
    for (bool progress = true; progress;) {
        double recent = 0;
        for (size_t i = 0; i < epochs_between_reviews; i++) {
            const double cost = self->epochs < self->most_epochs ? run_epoch(self, rate) : NAN;
            if (!isfinite(cost)) {
                return false;
            }
            self->costs[self->epochs++] = cost;
            recent += cost / epochs_between_reviews;
        }
        progress = recent < *best - LEAST_PROGRESS;
        *best = fmin(*best, recent);
    }
    return true;
}

static bss_batch_outcome fit(void* state, const bss_signals* white, bss_matrix* separation)
{
    mle* self = state;
    bss_density_settings* smoothing = &self->likelihood.smoothing;
    shuffle(self, white);
    bss_random_rotation(&self->random, white->type, white->count, &self->layer.weights);
    self->batches = bss_max((white->frames - 1) / self->likelihood.outputs.frames + 1,
                            bss_min(white->frames / LEAST_BATCH, STEPS_IN_A_SHORT_EPOCH));

    double best = INFINITY;
    const double bandwidth = smoothing->bandwidth;
    smoothing->bandwidth = fmax(bandwidth, FIRST_BANDWIDTH);
    descend_to_plateau(self, self->step, &best);
    smoothing->bandwidth = bandwidth;
    best = INFINITY;
    double share = 1;
    while (share >= LAST_RATE_SHARE && descend_to_plateau(self, share * self->step, &best)) {
        share *= self->decay;
    }
    bss_matrix_copy(separation, &self->layer.weights);
    bss_normalise_rows(separation);
    const bool settled =
        self->decay == 1 ? self->epochs == self->most_epochs : share < LAST_RATE_SHARE;
    return (bss_batch_outcome){self->optimizer.steps, settled};
}

static void report(void* state, bss_fields* fields)
{
    const mle* self = state;
    bss_add_integer(fields, "epochs", self->epochs);
    bss_add_numbers(fields, "cost", self->costs, self->epochs);
    bss_add_matrix(fields, "bias", self->layer.bias, self->shuffled.count, 1);
}

static bss_status create(const bss_separator_config* config, const bss_value* values,
                         bss_arena* arena, bss_stage* stage, bss_error* error)
{
    mle* self = BSS_TAKE(arena, mle, 1);
    if (!self) {
        return bss_out_of_memory(error);
    }
    const size_t channels = config->channels,
                 frames = bss_batch_frames(config, values[WINDOW].number);
    const bss_optimizer_rule rule = (bss_optimizer_rule)values[OPTIMIZER].number;
    self->likelihood =
        (bss_likelihood){.samples = bss_sample_kernels_select(),
                         .smoothing = bss_density_defaults(),
                         .outputs = bss_signals_take(arena, config->type, channels,
                                                     bss_min(values[BATCH].number, frames)),
                         .constant = values[CONSTANT].number,
                         .penalty = (bss_penalty)values[REGULARISATION].number,
                         .strength = values[STRENGTH].number,
                         .scaled_determinant = values[SCALED_DETERMINANT].number != 0};
    self->likelihood.smoothing.kernel = (bss_kernel)values[KERNEL].number;
    self->likelihood.smoothing.bandwidth = values[BANDWIDTH].number;
    bss_optimizer_init(&self->optimizer, rule, 2 * channels * (channels + 1), arena);
    self->random = bss_random_seeded(values[SEED].number, 0);
    self->shuffled = bss_signals_take(arena, config->type, channels, frames);
    self->step = values[STEP].number > 0 ? values[STEP].number : DEFAULT_STEPS[rule];
    self->decay = values[DECAY].number;
    self->most_epochs = values[EPOCHS].number;
    self->costs = BSS_TAKE(arena, double, self->most_epochs);
    const bss_batch_method method = {self, fit, report, .by_moduli = true};
    return bss_batch_create(config, values[WINDOW].number, &method, arena, stage, error);
}

const bss_method bss_method_mle = {
    {"mle", "maximum likelihood with kernel densities and a neural optimizer, fitted once",
     options},
    create};
