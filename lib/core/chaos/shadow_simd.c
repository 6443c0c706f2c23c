/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/formula_lanes.h"
#include "chaos/shadow.h"

#include <string.h>

/* A step is damped as if the decoded path were right to this share of each source's variance.
 * It matters only for the last few samples, which the observations do not fix. */
static const float PATH_VARIANCE = 0.2F;
static const float LEAST_NOISE = 1e-5F;

enum { RING = 16 }; /* rows of eliminated columns kept; a power of two above the band */

/* What one column contributes to one source's constraint x' = f(x), at three steps in a row. */
typedef struct {
    size_t source, column;
    lane_formula formula;
    vf past, now, future;
} constraint_term;

/* Unknowns are ordered by step and then by source. A row of the factor L D L' holds the solution
 * in progress, then its entries 1 to `band` places left of the diagonal, then 1 / D. */
typedef struct {
    bss_chaos_lanes* lanes;
    size_t lane, sources, band, columns, terms;
    const float* constraint_weight;
    vf gain[BSS_CHAOS_MAX_SOURCES], damping[BSS_CHAOS_MAX_SOURCES];
    vf slope[BSS_CHAOS_MAX_SOURCES];
    float mean[BSS_CHAOS_MAX_SOURCES];
    constraint_term term[BSS_SHADOW_MAX_COLUMNS]; /* the first `sources` are the residual's */
    vf measured[BSS_SHADOW_MAX_COLUMNS];
    vf eliminated[RING][BSS_SHADOW_MAX_COLUMNS];
    vf gram[BSS_SHADOW_MAX_COLUMNS][BSS_SHADOW_MAX_COLUMNS];
} system_state;

static inline vf orbit_at(const system_state* system, size_t source, size_t n)
{
    return vf_load(system->lanes->orbit[source][n] + system->lane);
}

/* Constraint n ties sample n + 1 to those before it, so the ends of a lane lack some. */
static inline bool is_constrained(const system_state* system, size_t source, size_t n)
{
    return n < system->lanes->steps - 1 && (n > 0 || system->term[source].formula.memory == 0.0F);
}

static inline void advance_terms(system_state* system, size_t future)
{
    for (size_t t = 0; t < system->terms; t++) {
        constraint_term* term = &system->term[t];
        term->past = term->now;
        term->now = term->future;
        term->future = vf_all(0.0F);
        if (is_constrained(system, term->source, future)) {
            const vf next = lane_next(&term->formula, orbit_at(system, term->source, future),
                                      orbit_at(system, term->source, future - (future > 0)));
            term->future = term->column == BSS_SHADOW_RESIDUAL
                               ? next - orbit_at(system, term->source, future + 1)
                               : -next;
        }
    }
}

static void add_term(system_state* system, size_t source, size_t column, bss_map_formula formula)
{
    system->term[system->terms++] =
        (constraint_term){.source = source, .column = column, .formula = lane_formula_of(&formula)};
}

static void start_system(system_state* system, const bss_shadow* shadow, bool with_model)
{
    const vf noise = vf_load(system->lanes->noise + system->lane) + LEAST_NOISE;
    system->sources = system->band = shadow->sources;
    system->constraint_weight = shadow->constraint_weight;
    system->terms = 0;
    for (size_t i = 0; i < shadow->sources; i++) {
        add_term(system, i, BSS_SHADOW_RESIDUAL, bss_map_formula_of(&shadow->maps[i]));
        system->band = system->term[i].formula.memory != 0.0F ? 2 * shadow->sources : system->band;
        system->gain[i] = vf_load(system->lanes->gain[i] + system->lane);
        system->damping[i] = noise / (PATH_VARIANCE * (float)shadow->attractors[i].variance);
        system->slope[i] = vf_all(0.0F);
        system->mean[i] = (float)shadow->attractors[i].mean;
    }
    system->columns = with_model ? BSS_SHADOW_GAINS + shadow->sources : 1;
    for (size_t i = 0; with_model && i < shadow->sources; i++) {
        for (size_t p = 0; p < shadow->maps[i].count; p++) {
            if (bss_map_is_adjustable(&shadow->maps[i], p)) {
                add_term(system, i, system->columns++, bss_map_sensitivity(&shadow->maps[i], p));
            }
        }
    }
    memset(system->measured, 0, sizeof system->measured);
    memset(system->eliminated, 0, sizeof system->eliminated);
    memset(system->gram, 0, system->columns * sizeof system->gram[0]);
    advance_terms(system, 0);
}

static inline void measure_step(system_state* system, size_t n, vf valid)
{
    const bss_chaos_lanes* lanes = system->lanes;
    vf error = vf_load(lanes->observed[n] + system->lane) - vf_load(lanes->offset + system->lane);
    for (size_t i = 0; i < system->sources; i++) {
        error -= system->gain[i] * orbit_at(system, i, n);
        system->measured[BSS_SHADOW_GAINS + i] = valid * (orbit_at(system, i, n) - system->mean[i]);
    }
    system->measured[BSS_SHADOW_RESIDUAL] = valid * error;
    system->measured[BSS_SHADOW_LEVEL] = valid;
}

static inline void add_direct_products(system_state* system)
{
    for (size_t p = 0; p < BSS_SHADOW_GAINS + system->sources; p++) {
        for (size_t q = 0; q <= p; q++) {
            system->gram[p][q] += system->measured[p] * system->measured[q];
        }
    }
    for (size_t t = 0; t < system->terms; t++) {
        const constraint_term* term = &system->term[t];
        for (size_t u = 0; u <= t; u++) {
            if (system->term[u].source == term->source) {
                system->gram[term->column][system->term[u].column] +=
                    system->constraint_weight[term->source] * term->now * system->term[u].now;
            }
        }
    }
}

/* The normal equations' row for source i at step n: entry[k] is k places left of the diagonal. */
static inline void fill_row(system_state* system, size_t i, size_t n, vf valid, vf* entry)
{
    const float constraint_weight = system->constraint_weight[i];
    const float memory = system->term[i].formula.memory;
    const float arriving = n > 0 && is_constrained(system, i, n - 1) ? constraint_weight : 0.0F;
    const float remembered = is_constrained(system, i, n + 1) ? constraint_weight : 0.0F;
    const vf slope = is_constrained(system, i, n)
                         ? lane_slope(&system->term[i].formula, orbit_at(system, i, n))
                         : vf_all(0.0F);
    for (size_t k = 0; k <= system->band; k++) {
        entry[k] = k <= i ? valid * system->gain[i] * system->gain[i - k] : vf_all(0.0F);
    }
    entry[0] += system->damping[i] + arriving + constraint_weight * slope * slope +
                remembered * memory * memory;
    entry[system->sources] = constraint_weight * (memory * slope - system->slope[i]);
    if (system->band > system->sources) {
        entry[system->band] = vf_all(-arriving * memory);
    }
    system->slope[i] = slope;
}

static inline void factor_row(size_t band, vf* entry, vf* row)
{
    vf pivot = entry[0];
    for (size_t k = band; k > 0; k--) {
        const vf* above = row - k * (band + 2);
        for (size_t m = k + 1; m <= band; m++) {
            entry[k] -= entry[m] * above[m - k];
        }
        row[k] = entry[k] * above[band + 1];
        pivot -= row[k] * entry[k];
    }
    row[band + 1] = 1.0F / vf_max(pivot, 1e-6F * entry[0]);
}

static inline void eliminate_row(system_state* system, size_t i, size_t number, vf* row)
{
    vf* now = system->eliminated[number % RING];
    for (size_t p = 0; p < system->columns; p++) {
        vf sum = system->gain[i] * system->measured[p];
        for (size_t k = system->band; k > 0; k--) {
            sum -= row[k] * system->eliminated[(number - k) % RING][p];
        }
        now[p] = sum;
    }
    for (size_t t = 0; t < system->terms; t++) {
        const constraint_term* term = &system->term[t];
        if (term->source == i) {
            now[term->column] +=
                system->constraint_weight[i] * (term->past - system->slope[i] * term->now -
                                                system->term[i].formula.memory * term->future);
        }
    }
    row[0] = now[BSS_SHADOW_RESIDUAL] * row[system->band + 1];
    for (size_t p = 1; p < system->columns; p++) {
        const vf scaled = now[p] * row[system->band + 1];
        for (size_t q = 0; q <= p; q++) {
            system->gram[p][q] -= scaled * now[q];
        }
    }
}

/* `row` is one past the last, with a band of zero rows after it. */
static void substitute_back(const system_state* system, const bss_shadow* shadow, vf* row)
{
    const size_t band = system->band;
    for (size_t n = system->lanes->steps; n-- > 0;) {
        for (size_t i = system->sources; i-- > 0;) {
            row -= band + 2;
            vf change = row[0];
            for (size_t k = band; k > 0; k--) {
                change -= row[k * (band + 2) + k] * row[k * (band + 2)];
            }
            row[0] = change;
            const bss_attractor* attractor = &shadow->attractors[i];
            const double margin = 0.1 * (attractor->high - attractor->low);
            const vf moved =
                vf_min(orbit_at(system, i, n) + change, vf_all((float)(attractor->high + margin)));
            vf_store(system->lanes->orbit[i][n] + system->lane,
                     vf_max(moved, vf_all((float)(attractor->low - margin))));
        }
    }
}

static void step_lanes(system_state* system, bss_shadow* shadow, bool with_model)
{
    const size_t padding = system->band * (system->band + 2);
    vf* row = (vf*)shadow->factor;
    memset(row, 0, padding * sizeof *row);
    row += padding;
    for (size_t n = 0; n < system->lanes->steps; n++) {
        const vf valid = vf_load(system->lanes->valid[n] + system->lane);
        advance_terms(system, n + 1);
        measure_step(system, n, valid);
        if (with_model) {
            add_direct_products(system);
        }
        for (size_t i = 0; i < system->sources; i++, row += system->band + 2) {
            vf entry[BSS_SHADOW_MAX_BAND + 1];
            fill_row(system, i, n, valid, entry);
            factor_row(system->band, entry, row);
            eliminate_row(system, i, n * system->sources + i, row);
        }
    }
    memset(row, 0, padding * sizeof *row);
    substitute_back(system, shadow, row);
}

static void step_all_lanes(bss_shadow* shadow, bss_chaos_lanes* lanes, bool with_model)
{
    system_state system;
    system.lanes = lanes;
    for (system.lane = 0; system.lane < BSS_CHAOS_LANES; system.lane += VF_LANES) {
        start_system(&system, shadow, with_model);
        step_lanes(&system, shadow, with_model);
        for (size_t p = 0; with_model && p < system.columns; p++) {
            shadow->columns = system.columns;
            for (size_t q = 0; q <= p; q++) {
                vf_store(shadow->gram[p][q] + system.lane, system.gram[p][q]);
            }
        }
    }
}

BSS_DEFINE_KERNELS(bss_shadow_kernels) = {step_all_lanes};
