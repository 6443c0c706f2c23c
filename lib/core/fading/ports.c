/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Which of the tracker's sources goes to which output. */
#include "base/numbers.h"
#include "fading/state.h"
#include "math/assignment.h"

void bss_follower_ports(const bss_follower* self, bss_ports* ports)
{
    const bss_fading_tracker* tracker = self->tracker;
    *ports = self->ports;
    for (size_t j = 0; j < tracker->sources; j++) {
        for (size_t c = 0; c < tracker->channels && self->port_of[j] != BSS_NO_PORT; c++) {
            BSS_AT(&ports->signatures, c, (size_t)self->port_of[j]) =
                BSS_AT(&tracker->model.mixing, c, j);
        }
    }
}

/* A source takes the port that is most like it. Failing that, the stronger take the lower ports. */
static void choose_ports(bss_follower* self, const bss_ports* before, size_t count)
{
    const bss_fading_tracker* tracker = self->tracker;
    double total = 0;
    for (size_t j = 0; j < tracker->sources; j++) {
        total += tracker->paths[j].power;
    }
    static const double tie_break = 1e-3 / BSS_MAX_SOURCES;
    double gains[BSS_MAX_SOURCES * BSS_MAX_SOURCES];
    for (size_t i = 0; i < tracker->sources * count; i++) {
        const size_t j = i / count;
        const size_t port = i % count;
        gains[i] = tie_break * (double)(count - port) * tracker->paths[j].power / total;
        if (port < before->count) {
            gains[i] += bss_power(
                bss_column_likeness(&before->signatures, port, &tracker->model.mixing, j));
        }
    }
    if (tracker->sources > 0) {
        bss_assign(gains, tracker->sources, count, self->port_of);
    }
}

void bss_follower_adopt(bss_follower* self)
{
    bss_ports before;
    bss_follower_ports(self, &before);
    bss_fading_tracker* tracker = self->challenger;
    self->challenger = self->tracker;
    self->tracker = tracker;

    const size_t wanted = self->config.outputs;
    const size_t count = wanted ? wanted : bss_max(before.count, tracker->sources);
    choose_ports(self, &before, count);
    self->ports = (bss_ports){.count = count};
    bss_matrix_zero(&self->ports.signatures, tracker->channels, count);
    for (size_t j = 0; j < tracker->sources; j++) {
        const size_t port = (size_t)self->port_of[j];
        self->usual_dispersions[j] = 1 / tracker->scores[j].information;
        self->usual_errors[j] = self->excess[j] = 0;
        if (self->port_of[j] == BSS_NO_PORT) {
            continue;
        }
        self->ports.heard[port] = true;
        /* The output keeps its phase. */
        const double complex along =
            port < before.count
                ? bss_column_likeness(&before.signatures, port, &tracker->model.mixing, j)
                : 0;
        for (size_t c = 0; c < tracker->channels && along != 0; c++) {
            BSS_AT(&tracker->model.mixing, c, j) *= along / cabs(along);
            BSS_AT(&tracker->model.slope, c, j) *= along / cabs(along);
        }
    }
    bss_fading_tracker_set_off(tracker, false);
    if (tracker->sources > 0) {
        bss_fingerprints_doubt(&self->fingerprints, count, tracker->model.correlation_time);
    }
    self->dependence = (bss_dependence){0};
    self->usual_noise = tracker->model.noise;
    self->period = (bss_period){0};
    self->reviews_to_skip = self->patience = 0;
    self->acquiring = tracker->sources == 0;
}
