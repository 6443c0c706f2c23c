/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/ports.h"

#include "base/numbers.h"
#include "math/assignment.h"

#include <string.h>

enum { MOST = BSS_MAX_CHANNELS, NONE = -1 };

/* The cosine between two columns, above which they are one source. */
static const double same_source = 0.9;
/* The same, if the channels are free to turn, which leaves only the magnitudes to agree. */
static const double same_turned = 0.99;
/* What a pairing must gain to make up for channels having changed phase. */
static const double turning_cost = 0.03;
/* An old output with more of the others in it was no source to keep. */
static const double most_crosstalk = 0.4;
static const double most_keying = 0.2;
static const double kurtosis_weight = 0.05;

/* The ports' signatures and the new sources', on the live channels. */
typedef struct {
    const bss_port_table* table;
    const bss_lock* lock;
    bss_matrix before, now;
} comparison;

typedef struct {
    double complex turns[MOST]; /* what each channel has been multiplied by */
    int partner[MOST];          /* the old source of each new one */
    double likeness[MOST];
    double score;
    bool is_turned;
} pairing;

void bss_inherit_ports(bss_port_table* table, const bss_ports* ports)
{
    const size_t count = table->fixed             ? table->count
                         : ports->signatures.rows ? ports->count
                                                  : table->count;
    *table = (bss_port_table){count, bss_max(table->capacity, count), ports->signatures,
                              .fixed = table->fixed};
    bss_matrix_set_columns(&table->signatures, BSS_MAX_SOURCES);
    memcpy(table->heard, ports->heard, sizeof table->heard);
}

void bss_remember_ports(bss_port_table* table, const bss_lock* lock)
{
    bss_matrix mixing;
    if (lock->model.sources == 0) {
        return;
    }
    bss_lock_mixing(lock, lock->alignment.epoch, &mixing);
    table->steady = lock->keying < most_keying;
    memset(table->heard, 0, sizeof table->heard);
    for (size_t j = 0; j < mixing.columns; j++) {
        const int port = lock->stats[j].output;
        for (size_t row = 0; row < mixing.rows && port != BSS_NO_OUTPUT; row++) {
            BSS_AT(&table->signatures, lock->live.at[row], port) =
                lock->stats[j].vacant ? 0 : BSS_AT(&mixing, row, j);
            table->stats[port] = lock->stats[j];
            table->heard[port] = lock->stats[j].heard && !lock->stats[j].vacant;
        }
    }
}

static double complex overlap(const comparison* self, const double complex* turns, size_t was,
                              size_t is)
{
    double complex sum = 0;
    for (size_t r = 0; r < self->now.rows; r++) {
        sum += conj(turns[r] * BSS_AT(&self->before, r, was)) * BSS_AT(&self->now, r, is);
    }
    return sum;
}

static void pair_up(const comparison* self, pairing* pairs)
{
    const size_t size = bss_max(self->before.columns, self->now.columns);
    double likeness[MOST * MOST] = {0};
    double merits[MOST * MOST] = {0};
    int chosen[MOST];
    for (size_t is = 0; is < self->now.columns; is++) {
        for (size_t was = 0; was < self->before.columns; was++) {
            const double lengths = bss_matrix_column_power(&self->before, was) *
                                   bss_matrix_column_power(&self->now, is);
            const bool real = !self->lock->stats[is].vacant && lengths > 0;
            const double unlike =
                fmin(fabs(self->table->stats[was].kurtosis - self->lock->stats[is].kurtosis), 1);
            likeness[is * size + was] =
                real ? cabs(overlap(self, pairs->turns, was, is)) / sqrt(lengths) : 0;
            merits[is * size + was] =
                real ? pow(likeness[is * size + was], 4) + kurtosis_weight * (1 - unlike) : 0;
        }
    }
    bss_assign(merits, size, size, chosen);
    for (size_t is = 0; is < self->now.columns; is++) {
        pairs->likeness[is] = likeness[is * size + chosen[is]];
        pairs->partner[is] = pairs->likeness[is] > 0 ? chosen[is] : NONE;
        pairs->score += merits[is * size + chosen[is]];
    }
}

static double complex unit(double complex z)
{
    return z != 0 ? z / cabs(z) : 1;
}

/* Refers the turns to the phase that most channels share, or else to the first channel's. */
static void anchor_turns(const comparison* self, pairing* pairs)
{
    static const double same_phase = 0.98; /* cosine */
    double complex turns[MOST] = {0};
    const size_t rows = self->now.rows;
    for (size_t is = 0; is < self->now.columns; is++) {
        if (pairs->partner[is] != NONE) {
            const double complex phase = unit(overlap(self, pairs->turns, pairs->partner[is], is));
            for (size_t r = 0; r < rows; r++) {
                turns[r] += conj(BSS_AT(&self->before, r, pairs->partner[is]) * phase) *
                            BSS_AT(&self->now, r, is);
            }
        }
    }
    size_t anchor = 0;
    size_t most = 0;
    for (size_t r = 0; r < rows; r++) {
        size_t agreeing = 0;
        for (size_t other = 0; other < rows; other++) {
            agreeing += creal(unit(turns[other] * conj(turns[r]))) > same_phase;
        }
        anchor = agreeing > most ? r : anchor;
        most = bss_max(most, agreeing);
    }
    for (size_t r = 0; r < rows; r++) {
        pairs->turns[r] = unit(turns[r] * conj(turns[anchor]));
    }
}

/* A slip or a retune turns whole channels. Each guess of one pair of sources says by how much. */
static pairing best_pairing(const comparison* self)
{
    pairing best = {.score = 0};
    for (size_t r = 0; r < self->now.rows; r++) {
        best.turns[r] = 1;
    }
    pair_up(self, &best);
    for (size_t was = 0; was < self->before.columns; was++) {
        for (size_t is = 0; is < self->now.columns && self->table->heard[was]; is++) {
            pairing guess = {.score = -turning_cost, .is_turned = true};
            for (size_t r = 0; r < self->now.rows; r++) {
                guess.turns[r] =
                    unit(BSS_AT(&self->now, r, is) * conj(BSS_AT(&self->before, r, was)));
            }
            pair_up(self, &guess);
            if (guess.score > best.score && guess.partner[is] == (int)was &&
                guess.likeness[is] > same_turned) {
                best = guess;
            }
        }
    }
    if (best.is_turned) {
        anchor_turns(self, &best);
    }
    return best;
}

/* Adds an old source's column, if it is independent of those that the model has. */
static void carry_over(const comparison* self, const pairing* pairs, size_t was, bss_lock* lock)
{
    static const double least_independence = 1e-3;
    bss_model* model = &lock->model;
    const size_t added = model->sources;
    bss_matrix mixing;
    bss_matrix column;
    bss_matrix parts;
    if (model->noisy_spares == 0 && (added == lock->live.count || model->noise > 0)) {
        return;
    }
    bss_matrix_zero(&column, lock->live.count, 1);
    for (size_t r = 0; r < self->now.rows; r++) {
        column.at[r] = pairs->turns[r] * BSS_AT(&self->before, r, was);
    }
    bss_matrix_multiply(&column, &lock->noise.whitening, &column);
    bss_model_unmixing(model, 0, &parts);
    bss_matrix_multiply(&parts, &parts, &column);
    double independent = 0;
    for (size_t i = added; i < parts.rows; i++) {
        independent += bss_power(parts.at[i]) * bss_matrix_column_power(&model->basis, i);
    }
    if (!(independent > least_independence * bss_matrix_column_power(&column, 0))) {
        return;
    }
    bss_model_mixing(model, 0, &mixing);
    bss_matrix_set_columns(&mixing, added + 1);
    bss_matrix_copy_column(&mixing, added, &column, 0);
    const double spare_power = bss_matrix_column_power(&model->basis, added);
    bss_model_start(model, &mixing, model->noise, added + model->noisy_spares);
    bss_stop_motion(lock);
    lock->stats[added] = self->table->stats[was];
    lock->stats[added].has_carrier = lock->stats[added].heard = false;
    lock->stats[added].power = 0;
    static const double unknown_leak = 0.01;
    for (size_t k = 0; k < column.rows; k++) {
        lock->leaks[k][added].value = k == added ? 0 : k < added ? unknown_leak : 1;
        lock->leaks[added][k].value *= spare_power / independent;
    }
}

typedef enum { FREE, VACANT, LOST, SILENT, TAKEN } output_state;

/* The output for a new source: in order, one whose source has just gone, one that never had any,
 * a new one, and one whose source is silent. */
static int choose_output(const output_state* states, bss_port_table* table)
{
    static const output_state order[] = {LOST, VACANT, FREE, SILENT};
    for (size_t k = 0; k < BSS_COUNT(order); k++) {
        for (size_t output = 0; output < (order[k] == FREE ? table->capacity : table->count);
             output++) {
            if (states[output] == order[k]) {
                table->count = bss_max(table->count, output + 1);
                return (int)output;
            }
        }
    }
    return BSS_NO_OUTPUT;
}

static void place_newcomers(bss_lock* lock, output_state* states, bss_port_table* table)
{
    double strengths[MOST] = {0};
    for (size_t j = 0; j < lock->model.sources; j++) {
        const double worth = lock->stats[j].distinct ? 1 : table->fixed * 1e-6;
        strengths[j] = lock->stats[j].output == BSS_NO_OUTPUT
                           ? worth * bss_matrix_column_power(&lock->model.basis, j)
                           : 0;
    }
    for (size_t k = 0; k < lock->model.sources; k++) {
        size_t next = 0;
        for (size_t j = 1; j < lock->model.sources; j++) {
            next = strengths[j] > strengths[next] ? j : next;
        }
        const int output = strengths[next] > 0 ? choose_output(states, table) : BSS_NO_OUTPUT;
        if (output != BSS_NO_OUTPUT && (lock->stats[next].distinct || states[output] != SILENT)) {
            lock->stats[next].output = output;
            states[output] = TAKEN;
        }
        strengths[next] = 0;
    }
}

void bss_assign_ports(bss_port_table* table, bss_lock* lock)
{
    comparison self = {.table = table, .lock = lock};
    bss_lock_mixing(lock, lock->alignment.epoch, &self.now);
    bss_matrix_zero(&self.before, lock->live.count, table->count);
    for (size_t i = 0; i < lock->live.count * table->count; i++) {
        self.before.at[i] =
            BSS_AT(&table->signatures, lock->live.at[i / table->count], i % table->count);
    }
    output_state states[BSS_MAX_SOURCES] = {FREE};
    const pairing pairs = best_pairing(&self);
    const size_t ports = table->count;

    /* As many sources as a moment ago are the same ones, however their columns have changed. */
    size_t heard = 0;
    for (size_t was = 0; was < ports; was++) {
        heard += table->heard[was];
    }
    const bool succession = heard == self.now.columns && heard > 1 && table->steady;
    for (size_t was = 0; was < ports; was++) {
        states[was] = bss_matrix_column_power(&self.before, was) == 0 ? VACANT
                      : table->heard[was] && succession               ? LOST
                                                                      : SILENT;
    }
    for (size_t is = 0; is < self.now.columns; is++) {
        const int was = pairs.partner[is];
        const bool same = was != NONE && pairs.likeness[is] > same_source;
        if (same) {
            const double gain =
                bss_matrix_column_power(&self.before, was) / bss_matrix_column_power(&self.now, is);
            bss_lock_scale_source(lock, is,
                                  (fmax(gain, 1 / gain) < BSS_LOUDEST ? sqrt(gain) : 1) *
                                      conj(unit(overlap(&self, pairs.turns, was, is))));
        } else {
            bss_lock_scale_source(lock, is, conj(unit(BSS_AT(&self.now, 0, is))));
        }
        if (same || (was != NONE && states[was] == LOST)) {
            lock->stats[is].output = was;
            states[was] = TAKEN;
        }
    }
    place_newcomers(lock, states, table);
    for (size_t was = 0; was < ports; was++) {
        const bss_source_stats* stats = &table->stats[was];
        if (states[was] != TAKEN && states[was] != VACANT && stats->windows > 0 &&
            stats->crosstalk < most_crosstalk) {
            carry_over(&self, &pairs, was, lock);
        }
    }
}
