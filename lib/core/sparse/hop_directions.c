/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "sparse/hop_directions.h"

#include "sparse/hop_modes.h"

#include <string.h>

enum {
    DISCARDED = -2,
    MOST_REJECTIONS = 4,
    SAME_FREQUENCY_BINS = 5,
    IDLE_WINDOWS = 2, /* after which a full set of outputs gives a source's to a new one */
};

/* A new source must be heard for this part of the time that the busiest is. */
static const double least_duty = 0.08;
/* A source that falls silent as a new direction appears this near has only moved. */
static const double drift = 0.01;
/* The distance that a known source is expected to move in a window. */
static const float usual_drift = 2e-3F;
/* A move is clear if it is this many times the uncertainty of the direction. */
static const double clear_move = 20;
/* The part of its past that a direction keeps at each window. */
static const double memory = 0.5;

static size_t nearest_source(const bss_hop_directions* self, const bss_direction* mode,
                             double* distance)
{
    size_t nearest = 0;
    *distance = INFINITY;
    for (size_t j = 0; j < self->sources.found; j++) {
        const double to_source =
            bss_direction_distance(mode, &self->sources.columns[j], self->sources.channels);
        nearest = to_source < *distance ? j : nearest;
        *distance = fmin(to_source, *distance);
    }
    return nearest;
}

static bool is_heard(const bss_hop_support* heard)
{
    /* Coloured noise is pure here and there by chance, but then only barely. */
    return heard->points >= BSS_HOP_FEWEST_POINTS && heard->slices >= BSS_HOP_FEWEST_SLICES &&
           3 * heard->clean >= heard->points + 3 * BSS_HOP_FEWEST_POINTS / 2;
}

/* Where two voices' harmonics cross they make a few points, in a fair number of slices. */
static bool is_busy(const bss_hop_support* heard, const bss_hop_support* busiest)
{
    const double duty = (double)heard->slices / (double)bss_max(busiest->slices, 1);
    return duty >= 3 * least_duty ||
           (duty >= least_duty &&
            (double)heard->points >= least_duty * 0.7 * (double)busiest->points);
}

static void keep_busiest(bss_hop_support* busiest, const bss_hop_support* heard)
{
    busiest->slices = bss_max(busiest->slices, heard->slices);
    busiest->points = bss_max(busiest->points, heard->points);
}

/* The source that a mode becomes, or DISCARDED. */
static int place_mode(bss_hop_directions* self, const bss_direction* mode)
{
    double distance = 0;
    const size_t nearest = nearest_source(self, mode, &distance);
    if (self->sources.found > 0 && self->histories[nearest].idle > 0 && distance < drift) {
        return (int)nearest;
    }
    if (self->sources.found > 0 &&
        (!bss_hop_has_valley(self, &self->sources.columns[nearest], mode) ||
         bss_hop_is_collision(self, mode))) {
        return DISCARDED;
    }
    if (self->sources.found < bss_sparse_capacity(&self->sources)) {
        return (int)self->sources.found++;
    }
    size_t idlest = nearest;
    for (size_t j = 0; self->histories[nearest].idle < IDLE_WINDOWS && j < self->sources.found;
         j++) {
        idlest = self->histories[j].idle > self->histories[idlest].idle ? j : idlest;
    }
    return self->histories[idlest].idle >= IDLE_WINDOWS ? (int)idlest : DISCARDED;
}

static void set_source(bss_hop_directions* self, int source, const bss_direction* mode,
                       bss_sample_type type)
{
    const size_t channels = self->sources.channels;
    bss_direction* column = &self->sources.columns[source];
    const bss_direction standard = bss_direction_standard(*mode, channels, type);
    /* A source that has moved keeps its phase. */
    const double complex turn = bss_direction_inner(&standard, column, channels);
    *column = (bss_direction){0};
    bss_direction_add(column, &standard, cabs(turn) > 0.5 ? turn / cabs(turn) : 1, channels);
    self->histories[source] = (bss_hop_history){0};
}

static void follow_known_sources(bss_hop_directions* self, bss_hop_support* busiest)
{
    self->drift_variance = usual_drift;
    bss_hop_assign_points(self, BSS_HOP_OUTER_GATE);
    for (size_t j = 0; j < self->sources.found; j++) {
        bss_hop_history* history = &self->histories[j];
        bss_direction* column = &self->sources.columns[j];
        bss_direction moved = *column;
        bss_hop_mean_shift(self, &moved, (int)j, 0);
        bss_hop_mean_shift(self, &moved, (int)j, 0);
        const bss_hop_support heard = bss_hop_measure_support(self, &moved, (int)j);
        history->idle = is_heard(&heard) ? 0 : history->idle + 1;
        keep_busiest(busiest, &heard);
        if (history->idle == 0) {
            /* A direction that has clearly moved owes nothing to its past. */
            if (bss_direction_distance(&moved, column, self->sources.channels) * history->weight >
                clear_move) {
                *column = moved;
                history->weight = 0;
            }
            bss_hop_assign_near(self, &moved, (int)j, BSS_HOP_OUTER_GATE);
        }
    }
    self->drift_variance = 0;
}

/* True if a mode was turned down before another was accepted, which may have filled its valley. */
static bool find_new_sources(bss_hop_directions* self, bss_sample_type type,
                             bss_hop_support* busiest)
{
    bool out_of_order = false;
    bss_direction mode;
    for (int rejections = 0; rejections < MOST_REJECTIONS && bss_hop_find_mode(self, &mode);) {
        const bss_hop_support heard = bss_hop_measure_support(self, &mode, BSS_HOP_UNCLAIMED);
        const bool enough = is_heard(&heard) && is_busy(&heard, busiest);
        const int source = enough ? place_mode(self, &mode) : DISCARDED;
        if (source == DISCARDED) {
            rejections += enough ? 1 : MOST_REJECTIONS / 2;
        } else {
            set_source(self, source, &mode, type);
            keep_busiest(busiest, &heard);
            out_of_order |= rejections > 0;
        }
        bss_hop_assign_near(self, &mode, source, BSS_HOP_OUTER_GATE);
    }
    return out_of_order;
}

/* Sources that were asked for and not found may be too near others to show a valley. */
static void split_sources(bss_hop_directions* self, bss_sample_type type)
{
    bss_direction mode;
    while (self->sources.found > 0 && self->sources.found < self->sources.wanted) {
        bss_hop_assign_points(self, BSS_HOP_INNER_GATE);
        if (!bss_hop_find_mode(self, &mode) ||
            bss_hop_measure_support(self, &mode, BSS_HOP_UNCLAIMED).slices < 16) {
            return;
        }
        set_source(self, (int)self->sources.found++, &mode, type);
        for (int step = 0; step < BSS_HOP_SHIFTS; step++) {
            bss_hop_assign_points(self, BSS_HOP_OUTER_GATE);
            for (size_t j = 0; j < self->sources.found; j++) {
                bss_hop_mean_shift(self, &self->sources.columns[j], (int)j, 0);
            }
        }
    }
}

/* Updates a source's usual peak and concentration, and returns the power of its points. */
static double describe_source(bss_hop_directions* self, int source, double unit)
{
    const bss_hop_point* points = self->points.at;
    double total = 0;
    double near_peaks = 0;
    double peaks = 0;
    double peak_squares = 0;
    for (size_t first = 0, end = 0; first < self->points.count; first = end) {
        const bss_hop_point* top = NULL;
        for (; end < self->points.count && points[end].slice == points[first].slice; end++) {
            if (self->owners[end] == source && (!top || points[end].power > top->power)) {
                top = &points[end];
            }
        }
        for (size_t i = first; top && i < end; i++) {
            const double power = self->owners[i] == source ? points[i].power : 0;
            total += power;
            near_peaks += fabs((double)points[i].bin - top->bin) <= SAME_FREQUENCY_BINS ? power : 0;
        }
        peaks += top ? top->power : 0;
        peak_squares += top ? (double)top->power * top->power : 0;
    }
    bss_hop_history* history = &self->histories[source];
    if (total > 0) {
        const double kept = history->peak > 0 ? memory : 0;
        history->peak = kept * history->peak + (1 - kept) * unit * peak_squares / peaks;
        history->concentration = kept * history->concentration + (1 - kept) * near_peaks / total;
    }
    return total;
}

void bss_hop_directions_update(bss_hop_directions* self, bss_spectrogram* spectrogram, bool whole)
{
    const double unit = spectrogram->scale * spectrogram->scale;
    bss_hop_points_find(&self->points, spectrogram);
    self->noise = self->points.noise * unit;

    bss_hop_support busiest = {0};
    follow_known_sources(self, &busiest);
    if (find_new_sources(self, spectrogram->type, &busiest)) {
        bss_hop_assign_points(self, BSS_HOP_OUTER_GATE);
        find_new_sources(self, spectrogram->type, &busiest);
    }
    if (whole) {
        split_sources(self, spectrogram->type);
    }

    double explained = 0;
    for (size_t j = 0; j < self->sources.found; j++) {
        bss_hop_history* history = &self->histories[j];
        if (history->idle == 0) {
            history->weight *= memory;
            history->weight +=
                bss_hop_mean_shift(self, &self->sources.columns[j], (int)j, history->weight);
            explained += describe_source(self, (int)j, unit);
        }
    }
    self->explained = explained > 0 ? explained / self->points.peak_power : 0;
}
