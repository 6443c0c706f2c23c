/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "sparse/hop_directions.h"

#include <string.h>

enum {
    UNCLAIMED = -1,
    DISCARDED = -2,
    SEEDS = 48,
    SHIFTS = 4,
    MOST_REJECTIONS = 4,
    FEWEST_POINTS = 8,
    FEWEST_SLICES = 4,
    SAME_FREQUENCY_BINS = 5,
    IDLE_WINDOWS = 2, /* after which a full set of outputs gives a source's to a new one */
};

/* Gates about a mode: distances (see direction.h) in units of a point's uncertainty. */
static const float inner_gate = 2;
static const float outer_gate = 6;
/* A new source must be heard for this part of the time that the busiest is. */
static const double least_duty = 0.08;
/* Known sources that may be missing, on average, while a new one is heard. */
static const double most_missing = 0.9;
/* A source that falls silent as a new direction appears this near has only moved. */
static const double drift = 0.01;
/* The distance that a known source is expected to move in a window. */
static const float usual_drift = 2e-3F;
/* A move is clear if it is this many times the uncertainty of the direction. */
static const double clear_move = 20;
/* The part of its past that a direction keeps at each window. */
static const double memory = 0.5;

static float complex project(const bss_hop_point* point, const float complex* onto, size_t channels)
{
    float complex sum = 0;
    for (size_t c = 0; c < channels; c++) {
        sum += conjf(point->direction[c]) * onto[c];
    }
    return sum;
}

static float distance_of(float complex projection)
{
    return 1 - crealf(projection) * crealf(projection) - cimagf(projection) * cimagf(projection);
}

static float kernel(float distance, float uncertainty)
{
    const float x = distance / (inner_gate * uncertainty);
    return 1 / (1 + x * x);
}

typedef struct {
    float complex at[BSS_MAX_CHANNELS];
} single_direction;

static single_direction to_single_precision(const bss_direction* direction, size_t channels)
{
    single_direction single = {0};
    for (size_t c = 0; c < channels; c++) {
        single.at[c] = (float complex)direction->at[c];
    }
    return single;
}

/* One step of mean shift over the points of one owner, against a past of the given weight.
 * Returns the weight of the points. */
static double mean_shift(const bss_hop_directions* self, bss_direction* mode, int owner,
                         double past)
{
    const size_t channels = self->sources.channels;
    const single_direction from = to_single_precision(mode, channels);
    bss_direction sum = {0};
    double total = 0;
    bss_direction_add(&sum, mode, past + 1e-9, channels);
    for (size_t i = 0; i < self->points.count; i++) {
        const bss_hop_point* point = &self->points.at[i];
        if (self->owners[i] == owner) {
            const float complex projection = project(point, from.at, channels);
            const float nearness =
                kernel(distance_of(projection), point->uncertainty + self->drift_variance);
            const float weight = nearness * nearness / point->uncertainty;
            for (size_t c = 0; c < channels; c++) {
                sum.at[c] += weight * projection * point->direction[c];
            }
            total += weight;
        }
    }
    bss_direction_normalise(&sum, channels);
    *mode = sum;
    return total;
}

/* Gives `owner` the points within `reach` of a mode, unless they are nearer to their present one.
 */
static void assign_near(bss_hop_directions* self, const bss_direction* mode, int owner, float reach)
{
    const single_direction to = to_single_precision(mode, self->sources.channels);
    for (size_t i = 0; i < self->points.count; i++) {
        const bss_hop_point* point = &self->points.at[i];
        const float distance = distance_of(project(point, to.at, self->sources.channels));
        const bool open = self->owners[i] < 0 || (owner >= 0 && distance < self->distances[i]);
        if (open && distance < reach * (point->uncertainty + self->drift_variance)) {
            self->owners[i] = (int8_t)owner;
            self->distances[i] = distance;
        }
    }
}

static void assign_points(bss_hop_directions* self, float reach)
{
    memset(self->owners, UNCLAIMED, self->points.count);
    for (size_t j = 0; j < self->sources.found; j++) {
        assign_near(self, &self->sources.columns[j], (int)j, reach);
    }
}

/* The densest direction among the unclaimed points. False if there are too few. */
static bool find_mode(const bss_hop_directions* self, bss_direction* mode)
{
    const size_t channels = self->sources.channels;
    uint16_t free_points[BSS_MAX_POINTS];
    size_t count = 0;
    for (size_t i = 0; i < self->points.count; i++) {
        free_points[count] = (uint16_t)i;
        count += self->owners[i] == UNCLAIMED;
    }
    if (count < FEWEST_POINTS) {
        return false;
    }
    float densest = -1;
    for (size_t seed = 0; seed < count; seed += 1 + count / SEEDS) {
        const float complex* direction = self->points.at[free_points[seed]].direction;
        float density = 0;
        for (size_t i = 0; i < count; i += 1 + count / 512) {
            const bss_hop_point* point = &self->points.at[free_points[i]];
            density += kernel(distance_of(project(point, direction, channels)), point->uncertainty);
        }
        for (size_t c = 0; density > densest && c < channels; c++) {
            mode->at[c] = direction[c];
        }
        densest = density > densest ? density : densest;
    }
    for (int step = 0; step < SHIFTS; step++) {
        mean_shift(self, mode, UNCLAIMED, 0);
    }
    return true;
}

/* What the points of one owner in the core of a mode amount to. */
typedef struct {
    size_t points, clean, slices;
    double power;
} support;

static support measure_support(const bss_hop_directions* self, const bss_direction* mode, int owner)
{
    const single_direction to = to_single_precision(mode, self->sources.channels);
    support found = {0};
    uint32_t slice = UINT32_MAX;
    for (size_t i = 0; i < self->points.count; i++) {
        const bss_hop_point* point = &self->points.at[i];
        if (self->owners[i] == owner &&
            distance_of(project(point, to.at, self->sources.channels)) <
                inner_gate * (point->uncertainty + self->drift_variance)) {
            found.points++;
            found.clean += point->clean;
            found.slices += point->slice != slice;
            found.power += point->power;
            slice = point->slice;
        }
    }
    return found;
}

/* Whether the points thin out between two directions, as they do between two sources and do not
 * along the smear of one. Points too uncertain to tell are left out. */
static bool has_valley(const bss_hop_directions* self, const bss_direction* known,
                       const bss_direction* mode)
{
    const size_t channels = self->sources.channels;
    const single_direction ends[] = {to_single_precision(known, channels),
                                     to_single_precision(mode, channels)};
    const float apart = (float)bss_direction_distance(known, mode, channels);
    /* Five stretches, the last centred on the mode. Another source may fill some of the others. */
    size_t at_mode = 0;
    float powers[5] = {0};
    for (size_t i = 0; i < self->points.count; i++) {
        const bss_hop_point* point = &self->points.at[i];
        const float from_known = distance_of(project(point, ends[0].at, channels));
        const float from_mode = distance_of(project(point, ends[1].at, channels));
        const float stretch = 2.5F * (from_known - from_mode) / apart + 2;
        if (6 * point->uncertainty < apart && from_known + from_mode < 1.5F * apart &&
            stretch >= 0 && stretch < 5) {
            powers[(int)stretch] += point->power;
            at_mode += stretch >= 4;
        }
    }
    const float valley = fminf(fminf(powers[0], powers[1]), fminf(powers[2], powers[3]));
    return at_mode >= FEWEST_SLICES && powers[4] > 2.5F * valley;
}

/* Two hoppers on one frequency can look like a third for a while, but then both are missing. */
static bool is_collision(const bss_hop_directions* self, const bss_direction* mode)
{
    const bss_hop_point* points = self->points.at;
    const single_direction to = to_single_precision(mode, self->sources.channels);
    double heard[2] = {0}; /* known sources, over the slices without and with the mode */
    double slices[2] = {0};
    for (size_t first = 0, end = 0; first < self->points.count; first = end) {
        unsigned present = 0;
        bool with_mode = false;
        for (; end < self->points.count && points[end].slice == points[first].slice; end++) {
            const float distance =
                distance_of(project(&points[end], to.at, self->sources.channels));
            present |= self->owners[end] >= 0 ? 1U << self->owners[end] : 0;
            with_mode |=
                self->owners[end] == UNCLAIMED && distance < inner_gate * points[end].uncertainty;
        }
        heard[with_mode] += __builtin_popcount(present);
        slices[with_mode]++;
    }
    return slices[0] > slices[1] && heard[0] / slices[0] - heard[1] / slices[1] > most_missing;
}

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

static bool is_heard(const support* heard)
{
    /* Coloured noise is pure here and there by chance, but then only barely. */
    return heard->points >= FEWEST_POINTS && heard->slices >= FEWEST_SLICES &&
           3 * heard->clean >= heard->points + 3 * FEWEST_POINTS / 2;
}

/* Where two voices' harmonics cross they make a few points, in a fair number of slices. */
static bool is_busy(const support* heard, const support* busiest)
{
    const double duty = (double)heard->slices / (double)bss_max(busiest->slices, 1);
    return duty >= 3 * least_duty ||
           (duty >= least_duty &&
            (double)heard->points >= least_duty * 0.7 * (double)busiest->points);
}

static void keep_busiest(support* busiest, const support* heard)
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
        (!has_valley(self, &self->sources.columns[nearest], mode) || is_collision(self, mode))) {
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

static void follow_known_sources(bss_hop_directions* self, support* busiest)
{
    self->drift_variance = usual_drift;
    assign_points(self, outer_gate);
    for (size_t j = 0; j < self->sources.found; j++) {
        bss_hop_history* history = &self->histories[j];
        bss_direction* column = &self->sources.columns[j];
        bss_direction moved = *column;
        mean_shift(self, &moved, (int)j, 0);
        mean_shift(self, &moved, (int)j, 0);
        const support heard = measure_support(self, &moved, (int)j);
        history->idle = is_heard(&heard) ? 0 : history->idle + 1;
        keep_busiest(busiest, &heard);
        if (history->idle == 0) {
            /* A direction that has clearly moved owes nothing to its past. */
            if (bss_direction_distance(&moved, column, self->sources.channels) * history->weight >
                clear_move) {
                *column = moved;
                history->weight = 0;
            }
            assign_near(self, &moved, (int)j, outer_gate);
        }
    }
    self->drift_variance = 0;
}

/* True if a mode was turned down before another was accepted, which may have filled its valley. */
static bool find_new_sources(bss_hop_directions* self, bss_sample_type type, support* busiest)
{
    bool out_of_order = false;
    bss_direction mode;
    for (int rejections = 0; rejections < MOST_REJECTIONS && find_mode(self, &mode);) {
        const support heard = measure_support(self, &mode, UNCLAIMED);
        const bool enough = is_heard(&heard) && is_busy(&heard, busiest);
        const int source = enough ? place_mode(self, &mode) : DISCARDED;
        if (source == DISCARDED) {
            rejections += enough ? 1 : MOST_REJECTIONS / 2;
        } else {
            set_source(self, source, &mode, type);
            keep_busiest(busiest, &heard);
            out_of_order |= rejections > 0;
        }
        assign_near(self, &mode, source, outer_gate);
    }
    return out_of_order;
}

/* Sources that were asked for and not found may be too near others to show a valley. */
static void split_sources(bss_hop_directions* self, bss_sample_type type)
{
    bss_direction mode;
    while (self->sources.found > 0 && self->sources.found < self->sources.wanted) {
        assign_points(self, inner_gate);
        if (!find_mode(self, &mode) || measure_support(self, &mode, UNCLAIMED).slices < 16) {
            return;
        }
        set_source(self, (int)self->sources.found++, &mode, type);
        for (int step = 0; step < SHIFTS; step++) {
            assign_points(self, outer_gate);
            for (size_t j = 0; j < self->sources.found; j++) {
                mean_shift(self, &self->sources.columns[j], (int)j, 0);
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

    support busiest = {0};
    follow_known_sources(self, &busiest);
    if (find_new_sources(self, spectrogram->type, &busiest)) {
        assign_points(self, outer_gate);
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
            history->weight += mean_shift(self, &self->sources.columns[j], (int)j, history->weight);
            explained += describe_source(self, (int)j, unit);
        }
    }
    self->explained = explained > 0 ? explained / self->points.peak_power : 0;
}
