/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "base/numbers.h"
#include "fading/state.h"

#include <stdio.h>

static const double poor_sinr_db = 7;
static const double telling_excess = 0.1;

/* An instant's SINR says little in fading, so it is the mean in dB since the last report. */
static void describe_port(bss_follower* self, size_t port, size_t source)
{
    bss_follower_status* status = &self->status;
    if (status->frames[port] > 0) {
        status->sinr_db[port] = 10 / M_LN10 * status->log_sinr[port] / status->frames[port];
    }
    status->doppler[port] = bss_fading_tracker_doppler(self->tracker, source);
    for (size_t c = 0; c < self->config.channels; c++) {
        BSS_AT(&status->unmixing, port, c) = BSS_AT(&self->tracker->combiner.weights, source, c);
    }
    const double excess = self->excess[source];
    if (excess > telling_excess && self->tracker->sources == self->config.channels) {
        /* It was so before there were samples enough to tell. */
        status->sinr_db[port] = fmin(status->sinr_db[port], -10 * log10(excess * (1 + excess)));
        snprintf(status->warning, sizeof status->warning,
                 "the outputs are not independent: there seem to be more sources than antennas");
    } else if (status->sinr_db[port] < poor_sinr_db && !status->warning[0]) {
        snprintf(
            status->warning, sizeof status->warning,
            "output %zu is hard to follow: it is weak, fades too fast for its bandwidth, or is "
            "too like another; more antennas would help",
            port);
    }
}

static void describe_ports(bss_follower* self, size_t count)
{
    bss_follower_status* status = &self->status;
    const size_t sources = self->tracker->sources;
    bss_matrix_zero(&status->unmixing, count, self->config.channels);
    status->warning[0] = '\0';
    for (size_t j = 0; j < sources; j++) {
        if (self->port_of[j] != BSS_NO_PORT) {
            describe_port(self, (size_t)self->port_of[j], j);
        }
    }
    for (size_t port = 0; port < count; port++) {
        if (!self->ports.heard[port]) {
            status->sinr_db[port] = status->doppler[port] = NAN;
        } else if (self->frozen) {
            status->sinr_db[port] = NAN;
        }
        status->doppler_hz[port] = status->doppler[port] * self->config.rate;
        status->log_sinr[port] = status->frames[port] = 0;
    }
    if (sources > count) {
        snprintf(status->warning, sizeof status->warning,
                 "%zu sources are heard, more than the outputs (%zu)", sources, count);
    } else if (sources == 0 && self->idle_periods > 0) {
        snprintf(status->warning, sizeof status->warning, "no source stands out from the noise");
    }
}

void bss_follower_report(void* state, bss_fields* fields)
{
    bss_follower* self = state;
    bss_follower_status* status = &self->status;
    bss_ports ports;
    bss_follower_ports(self, &ports);
    bss_matrix_copy(&status->mixing, &ports.signatures);
    describe_ports(self, ports.count);
    bss_add_integer(fields, "sources", (int64_t)ports.count);
    bss_add_integer(fields, "active", (int64_t)self->tracker->sources);
    bss_add_text(fields, "method", "fading");
    bss_add_numbers(fields, "sinr_db", status->sinr_db, ports.count);
    bss_add_numbers(fields, "doppler", status->doppler, ports.count);
    if (self->config.rate > 0) {
        bss_add_numbers(fields, "doppler_hz", status->doppler_hz, ports.count);
    }
    bss_add_number(fields, "noise", self->tracker->model.noise);
    bss_add_integer(fields, "restarts", (int64_t)self->restarts);
    bss_add_matrix(fields, "mixing", status->mixing.at, self->config.channels, ports.count);
    bss_add_matrix(fields, "unmixing", status->unmixing.at, ports.count, self->config.channels);
    if (status->warning[0]) {
        bss_add_text(fields, "warning", status->warning);
    }
}
