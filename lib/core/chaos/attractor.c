/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/attractor.h"

#include "chaos/map_text.h"

enum { SETTLING_STEPS = 256, SURVEY_STEPS = 4096, STARTS = 96, TURN_GRID = 256, HALVINGS = 40 };

static const double ESCAPE_BOUND = 1e9;
static const double LEAST_LATE_RANGE = 0.1; /* of the range that the survey saw */
static const double LEAST_SPREAD = 1e-4;    /* of the orbit's size; below it, a fixed point */
/* In floating point an orbit can land on a fixed point and stay: logistic's does within about
 * 1e8 steps. Pulling each value inward by a random part in 1e13 prevents it. */
static const double ROUNDING_GUARD = 1e-13;
static const double MOST_SHRINK = 0.04; /* share of each parameter */
static const double SHRINK_PRECISION = 1e-4;

double bss_orbit_advance(bss_orbit* orbit)
{
    double next = bss_map_next(&orbit->formula, orbit->x, orbit->before) +
                  bss_map_forcing(orbit->formula.drive, orbit->step++, 0.0);
    if (orbit->noise_deviation > 0.0) {
        next += orbit->noise_deviation * bss_random_normal(&orbit->random);
        next = next > orbit->high ? 2.0 * orbit->high - next : next;
        next = next < orbit->low ? fmin(2.0 * orbit->low - next, orbit->high) : next;
    }
    orbit->before = orbit->x;
    orbit->x = next * (1.0 - ROUNDING_GUARD * (1.0 + bss_random_uniform(&orbit->random)));
    return orbit->x;
}

static bss_orbit orbit_from(const bss_map* map, double x, double before, uint64_t seed)
{
    return (bss_orbit){.formula = bss_map_formula_of(map),
                       .noise_deviation = sqrt(map->process_noise),
                       .low = -INFINITY,
                       .high = INFINITY,
                       .x = x,
                       .before = before,
                       .random = bss_random_seeded(seed, 0)};
}

static bool settles(bss_orbit* orbit)
{
    for (size_t n = 0; n < SETTLING_STEPS; n++) {
        if (!(fabs(bss_orbit_advance(orbit)) < ESCAPE_BOUND)) {
            return false;
        }
    }
    return true;
}

static bool measure(bss_orbit* orbit, bss_attractor* attractor)
{
    double sum = 0.0;
    double squares = 0.0;
    attractor->low = attractor->high = orbit->x;
    for (size_t n = 0; n < SURVEY_STEPS; n++) {
        const double x = bss_orbit_advance(orbit);
        sum += x;
        squares += x * x;
        attractor->low = x < attractor->low ? x : attractor->low;
        attractor->high = x > attractor->high ? x : attractor->high;
    }
    attractor->mean = sum / SURVEY_STEPS;
    attractor->variance = squares / SURVEY_STEPS - attractor->mean * attractor->mean;
    attractor->x = orbit->x;
    attractor->before = orbit->before;
    const double least = LEAST_SPREAD * fmax(fabs(attractor->mean), 1.0 / ESCAPE_BOUND);
    return fabs(orbit->x) < ESCAPE_BOUND && attractor->variance > least * least;
}

/* A slow decay has a spread too, but does not keep it. */
static bool keeps_moving(bss_orbit* orbit, const bss_attractor* attractor)
{
    double low = orbit->x;
    double high = orbit->x;
    for (size_t n = 0; n < SETTLING_STEPS; n++) {
        low = fmin(low, bss_orbit_advance(orbit));
        high = fmax(high, orbit->x);
    }
    return high - low > LEAST_LATE_RANGE * (attractor->high - attractor->low);
}

/* A user's polynomial may live anywhere, so starts fan out from 0.3 in size and sign. */
static bool try_starts(const bss_map* map, bss_attractor* attractor)
{
    for (size_t start = 0; start < STARTS; start++) {
        const size_t rung = (start + 2) / 4;
        const double size = 0.3 * pow(start & 2U ? 1.5 : 1.0 / 1.5, (double)rung);
        bss_orbit orbit = orbit_from(map, start & 1U ? -size : size, 0.0, start);
        if (settles(&orbit) && measure(&orbit, attractor) && keeps_moving(&orbit, attractor)) {
            return true;
        }
    }
    return false;
}

static bool rises(const bss_map_formula* formula, double x, double epsilon)
{
    return bss_map_next(formula, x + epsilon, 0.0) > bss_map_next(formula, x - epsilon, 0.0);
}

static void find_turns(const bss_map_formula* formula, bss_attractor* attractor)
{
    const double pitch = (attractor->high - attractor->low) / TURN_GRID;
    const double epsilon = 1e-3 * pitch;
    attractor->turns = 0;
    for (size_t cell = 0; cell < TURN_GRID && attractor->turns < BSS_MAP_MAX_DEGREE - 1; cell++) {
        double left = attractor->low + (double)cell * pitch;
        double right = attractor->low + (double)(cell + 1) * pitch;
        const bool left_rises = rises(formula, left, epsilon);
        if (left_rises == rises(formula, right, epsilon)) {
            continue;
        }
        for (size_t halving = 0; halving < HALVINGS; halving++) {
            const double middle = 0.5 * (left + right);
            *(rises(formula, middle, epsilon) == left_rises ? &left : &right) = middle;
        }
        attractor->turn[attractor->turns++] = left;
    }
}

static bool try_shrunk(const bss_map* map, double shrink, bss_attractor* attractor)
{
    bss_map shrunk = *map;
    for (size_t p = 0; p < map->count; p++) {
        shrunk.parameters[p] *= bss_map_is_adjustable(map, p) ? 1.0 - shrink : 1.0;
    }
    return try_starts(&shrunk, attractor);
}

/* logistic:4.02 throws its orbits out, yet is a fair guess at a real logistic:4. */
static bool find_nearest_bounded(const bss_map* map, bss_attractor* attractor)
{
    double escaping = 0.0;
    double bounded = MOST_SHRINK;
    if (!try_shrunk(map, bounded, attractor)) {
        return false;
    }
    while (bounded - escaping > SHRINK_PRECISION) {
        const double middle = 0.5 * (escaping + bounded);
        bss_attractor nearer;
        if (try_shrunk(map, middle, &nearer)) {
            *attractor = nearer;
            bounded = middle;
        } else {
            escaping = middle;
        }
    }
    return true;
}

static double lyapunov_exponent(const bss_map* map, const bss_attractor* attractor)
{
    const double epsilon = 1e-6 * (attractor->high - attractor->low);
    bss_orbit orbit = orbit_from(map, attractor->x, attractor->before, 0);
    double sum = 0.0;
    for (size_t n = 0; n < SETTLING_STEPS; n++) {
        const double beside = bss_map_next(&orbit.formula, orbit.x + epsilon, orbit.before);
        sum += log(fabs(beside - bss_map_next(&orbit.formula, orbit.x, orbit.before)) / epsilon);
        orbit.x = bss_clamp(bss_orbit_advance(&orbit), attractor->low, attractor->high);
    }
    return sum / SETTLING_STEPS;
}

bool bss_attractor_find(const bss_map* map, bss_attractor* attractor)
{
    bss_map quiet = *map;
    quiet.process_noise = map->family == BSS_MAP_GROWTH ? map->process_noise : 0.0;
    const bool is_alive = try_starts(&quiet, attractor);
    const bool needs_noise = !is_alive && map->process_noise > 0.0 && try_starts(map, attractor);
    const bool escapes = !is_alive && !needs_noise;
    if (escapes && !find_nearest_bounded(&quiet, attractor)) {
        return false;
    }
    const bss_map_formula formula = bss_map_formula_of(map);
    find_turns(&formula, attractor);
    attractor->needs_noise = needs_noise || map->family == BSS_MAP_GROWTH;
    attractor->lyapunov = lyapunov_exponent(map, attractor);
    attractor->escapes = escapes;
    return true;
}

bss_status bss_attractor_measure(const bss_map* map, bss_attractor* attractor, bss_error* error)
{
    if (bss_attractor_find(map, attractor)) {
        return BSS_OK;
    }
    char text[BSS_MAP_TEXT_SIZE];
    bss_maps_describe(map, 1, text);
    return bss_fail(error, BSS_BAD_ARGUMENT,
                    "the map %s is not chaotic: its orbits diverge or settle on one value", text);
}

bss_orbit bss_orbit_start(const bss_map* map, const bss_attractor* attractor, uint64_t seed)
{
    /* Chaos turns the seed's rounding guard into a wholly different point within 100 steps. */
    bss_orbit orbit = orbit_from(map, attractor->x, attractor->before, seed);
    if (!attractor->needs_noise) {
        orbit.low = attractor->low;
        orbit.high = attractor->high;
    }
    orbit.step = -SETTLING_STEPS;
    settles(&orbit);
    return orbit;
}
