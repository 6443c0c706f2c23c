/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/labels.h"

#include <math.h>

enum { MOST_TRANSMITTERS = 256 };

/* On one antenna: in its widths, and as a ratio. */
static const double SAME_FREQUENCY = 0.25;
static const double SAME_POWER = 1.6;

typedef struct bss_transmitter {
    bss_mark mark;
    size_t label;
} transmitter;

bss_labels bss_labels_take(bss_arena* arena, size_t antennas)
{
    return (bss_labels){.antennas = antennas,
                        .known = bss_arena_take_raw(arena, MOST_TRANSMITTERS, sizeof(transmitter))};
}

size_t bss_new_label(bss_labels* labels)
{
    labels->count++;
    return labels->next++;
}

/* Under 1 for the same transmitter. */
static double distance(const bss_mark* known, const bss_mark* mark, size_t size)
{
    return size > 1 ? bss_signature_distance(&known->signature, &mark->signature, size) /
                          bss_signature_tolerance(size)
                    : fmax(fabs(known->centre - mark->centre) / (SAME_FREQUENCY * mark->width),
                           fabs(log(known->power / mark->power)) / log(SAME_POWER));
}

/* Of those that were last heard before this transmission began; or NULL. */
static transmitter* nearest_to(const bss_labels* labels, const bss_mark* mark)
{
    transmitter* nearest = NULL;
    double least = 1;
    for (transmitter* one = labels->known; one < labels->known + labels->places; one++) {
        const double apart = distance(&one->mark, mark, labels->antennas);
        if (one->mark.track < mark->track && apart < least) {
            nearest = one;
            least = apart;
        }
    }
    return nearest;
}

static transmitter* make_room(bss_labels* labels)
{
    if (labels->places < MOST_TRANSMITTERS) {
        return &labels->known[labels->places++];
    }
    transmitter* oldest = labels->known;
    for (transmitter* one = labels->known; one < labels->known + labels->places; one++) {
        oldest = one->mark.track < oldest->mark.track ? one : oldest;
    }
    return oldest;
}

size_t bss_label_of(bss_labels* labels, bss_mark mark)
{
    transmitter* own = nearest_to(labels, &mark);
    if (!own) {
        own = make_room(labels);
        own->label = bss_new_label(labels);
    }
    own->mark = mark;
    return own->label;
}

size_t bss_relabel(bss_labels* labels, size_t label, bss_mark mark)
{
    transmitter* own = labels->known;
    while (own < labels->known + labels->places &&
           !(own->label == label && own->mark.track == mark.track)) {
        own++;
    }
    if (own == labels->known + labels->places || labels->antennas == 1) {
        return label;
    }
    own->mark = mark;
    transmitter* earlier = nearest_to(labels, &mark);
    if (!earlier) {
        return label;
    }
    const size_t kept = earlier->label;
    earlier->mark = mark;
    *own = labels->known[--labels->places];
    labels->count--;
    return kept;
}
