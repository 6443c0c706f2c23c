/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "sparse/hop_modes.h"

#include <string.h>

enum { SEEDS = 48 };

/* Known sources that may be missing, on average, while a new one is heard. */
static const double most_missing = 0.9;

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
    const float x = distance / (BSS_HOP_INNER_GATE * uncertainty);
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

double bss_hop_mean_shift(const bss_hop_directions* self, bss_direction* mode, int owner,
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

void bss_hop_assign_near(bss_hop_directions* self, const bss_direction* mode, int owner,
                         float reach)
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

void bss_hop_assign_points(bss_hop_directions* self, float reach)
{
    memset(self->owners, BSS_HOP_UNCLAIMED, self->points.count);
    for (size_t j = 0; j < self->sources.found; j++) {
        bss_hop_assign_near(self, &self->sources.columns[j], (int)j, reach);
    }
}

bool bss_hop_find_mode(const bss_hop_directions* self, bss_direction* mode)
{
    const size_t channels = self->sources.channels;
    uint16_t free_points[BSS_MAX_POINTS];
    size_t count = 0;
    for (size_t i = 0; i < self->points.count; i++) {
        free_points[count] = (uint16_t)i;
        count += self->owners[i] == BSS_HOP_UNCLAIMED;
    }
    if (count < BSS_HOP_FEWEST_POINTS) {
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
    for (int step = 0; step < BSS_HOP_SHIFTS; step++) {
        bss_hop_mean_shift(self, mode, BSS_HOP_UNCLAIMED, 0);
    }
    return true;
}

bss_hop_support bss_hop_measure_support(const bss_hop_directions* self, const bss_direction* mode,
                                        int owner)
{
    const single_direction to = to_single_precision(mode, self->sources.channels);
    bss_hop_support found = {0};
    uint32_t slice = UINT32_MAX;
    for (size_t i = 0; i < self->points.count; i++) {
        const bss_hop_point* point = &self->points.at[i];
        if (self->owners[i] == owner &&
            distance_of(project(point, to.at, self->sources.channels)) <
                BSS_HOP_INNER_GATE * (point->uncertainty + self->drift_variance)) {
            found.points++;
            found.clean += point->clean;
            found.slices += point->slice != slice;
            found.power += point->power;
            slice = point->slice;
        }
    }
    return found;
}

bool bss_hop_has_valley(const bss_hop_directions* self, const bss_direction* known,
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
    return at_mode >= BSS_HOP_FEWEST_SLICES && powers[4] > 2.5F * valley;
}

bool bss_hop_is_collision(const bss_hop_directions* self, const bss_direction* mode)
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
            with_mode |= self->owners[end] == BSS_HOP_UNCLAIMED &&
                         distance < BSS_HOP_INNER_GATE * points[end].uncertainty;
        }
        heard[with_mode] += __builtin_popcount(present);
        slices[with_mode]++;
    }
    return slices[0] > slices[1] && heard[0] / slices[0] - heard[1] / slices[1] > most_missing;
}
