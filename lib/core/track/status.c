/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/status.h"

#include "base/numbers.h"
#include "whiten/chance.h"

#include <float.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static void warn(bss_status_values* values,
                                                       const char* format, ...)
{
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    const size_t used = strlen(values->warning);
    snprintf(values->warning + used, sizeof values->warning - used, "%s%s", used ? "; " : "", line);
}

static void describe_channels(const bss_supervisor* self, uint64_t position,
                              bss_status_values* values, bss_fields* fields)
{
    static const char* const phases[] = {"acquiring", "locked", "checking", "holding"};
    const size_t channels = self->work.channels;
    const bool has_sources = self->lock.model.sources > 0;
    values->warning[0] = '\0';
    for (size_t c = 0; c < channels; c++) {
        const bss_channel_health* health = &self->health[c];
        if (health->state == BSS_CHANNEL_FLAT) {
            warn(values, "channel %zu is dead (constant or not finite) and is left out", c);
        } else if (health->state == BSS_CHANNEL_FAINT) {
            warn(values, "channel %zu is dead (only faint noise) and is left out", c);
        } else if (self->work.calibrator && self->work.calibrator->slipper.overrun[c]) {
            warn(values,
                 "channel %zu has a clock of its own, and has drifted further than can be held: "
                 "give each channel at its own pace, from a source of its own",
                 c);
        } else if (health->state == BSS_CHANNEL_UNRELATED && has_sources) {
            warn(values,
                 "channel %zu has nothing in common with the others within max_delay (%zu samples)",
                 c, self->work.most_delay);
        }
        if (health->clipping) {
            warn(values, "channel %zu is clipping", c);
        }
    }
    bss_add_text(fields, "lock",
                 self->phase == BSS_LOCKED && !has_sources ? "no signal" : phases[self->phase]);
    bss_add_integer(fields, "relocks", (int64_t)self->relocks);
    bss_report_alignment(&self->lock.alignment, channels, (double)position, &values->alignment,
                         fields);
}

static void add_warning(bss_status_values* values, bss_fields* fields)
{
    if (values->warning[0]) {
        bss_add_text(fields, "warning", values->warning);
    }
}

void bss_report_channels(const bss_supervisor* supervisor, uint64_t position,
                         bss_status_values* values, bss_fields* fields)
{
    describe_channels(supervisor, position, values, fields);
    add_warning(values, fields);
}

/* Lists some outputs in a warning, as "output 1 " or "outputs 0, 2 ". False if there are none. */
static bool name_outputs(const bool* marked, char* names, size_t size)
{
    size_t count = 0;
    for (size_t port = 0; port < BSS_MAX_SOURCES; port++) {
        count += marked[port];
    }
    size_t used = (size_t)snprintf(names, size, "output%s", count > 1 ? "s" : "");
    for (size_t port = 0, named = 0; port < BSS_MAX_SOURCES; port++) {
        if (marked[port]) {
            used += (size_t)snprintf(names + used, size - used, "%s %zu", named++ ? "," : "", port);
        }
    }
    return count > 0;
}

/* One warning for the outputs, naming the likeliest cause. */
static void warn_of_outputs(const bss_supervisor* self, const bool* uncertain, const bool* echoing,
                            bss_status_values* values)
{
    char names[5 * BSS_MAX_SOURCES];
    const char* doubt = self->echoes.in_use ? bss_multitap_doubt(self->echoes.filters) : NULL;
    const bool is_full = self->lock.model.sources == self->lock.live.count;
    if (doubt) {
        warn(values, "%s", doubt);
    } else if (!self->echoes.in_use && bss_lock_is_outnumbered(&self->lock)) {
        warn(values, "the outputs are not independent: there seem to be more sources than "
                     "antennas; add an antenna, or select a narrower band");
    } else if (name_outputs(uncertain, names, sizeof names)) {
        warn(values,
             "%s cannot be told apart from the rest: they are too alike and too Gaussian, or too "
             "short; give more samples",
             names);
    } else if (name_outputs(echoing, names, sizeof names)) {
        warn(values, "%s: partly the same as another, from %s", names,
             is_full ? "echoes or more sources than antennas; add an antenna"
                     : "echoes or channels whose filters differ; try more taps");
    }
}

static void describe_sources(const bss_supervisor* self, uint64_t position,
                             bss_status_values* values)
{
    const bss_lock* lock = &self->lock;
    bss_matrix mixing;
    bss_matrix combiner;
    double shares[BSS_MAX_CHANNELS];
    bool uncertain[BSS_MAX_SOURCES] = {false};
    bool echoing[BSS_MAX_SOURCES] = {false};
    bss_matrix_zero(&values->mixing, self->work.channels, self->ports.count);
    bss_matrix_zero(&values->unmixing, self->ports.count, self->work.channels);
    for (size_t port = 0; port < self->ports.count; port++) {
        values->sinr_db[port] = NAN;
    }
    if (lock->model.sources == 0) {
        return;
    }
    bss_lock_mixing(lock, (double)position, &mixing);
    bss_lock_combiner(lock, (double)position, NULL, &combiner, shares);
    for (size_t j = 0; j < lock->model.sources; j++) {
        const bss_source_stats* stats = &lock->stats[j];
        const int port = stats->output;
        for (size_t row = 0; row < lock->live.count && port != BSS_NO_OUTPUT; row++) {
            BSS_AT(&values->mixing, lock->live.at[row], port) = BSS_AT(&mixing, row, j);
            BSS_AT(&values->unmixing, port, lock->live.at[row]) = BSS_AT(&combiner, j, row);
        }
        if (port == BSS_NO_OUTPUT || !stats->heard) {
            continue;
        }
        if (self->echoes.in_use && self->echoes.filter_of[j] != BSS_NO_OUTPUT) {
            const int filter = self->echoes.filter_of[j];
            values->sinr_db[port] = fmin(bss_multitap_sinr_db(self->echoes.filters, filter),
                                         -10 * log10(self->echoes.intrusion[filter]));
            echoing[port] = self->echoes.intrusion[filter] > BSS_HARMFUL_LEAK * BSS_BEYOND_CHANCE;
            continue;
        }
        values->sinr_db[port] = -10 * log10(bss_lock_impurity(lock, self->work.type, j, shares[j]) +
                                            FLT_EPSILON * FLT_EPSILON);
        /* A leak is worth a warning once it is harmful and rivals the noise. */
        const double harm =
            stats->vacant ? INFINITY : fmax(BSS_HARMFUL_LEAK, (1 - shares[j]) / shares[j]);
        uncertain[port] = fmax(bss_lock_leak_variance(lock, j), 1 / stats->precision / 4) > harm;
        echoing[port] = stats->crosstalk / 2 > harm;
    }
    warn_of_outputs(self, uncertain, echoing, values);
}

void bss_report_separation(const bss_supervisor* supervisor, uint64_t position,
                           bss_status_values* values, bss_fields* fields)
{
    const bss_lock* lock = &supervisor->lock;
    const size_t outputs = supervisor->ports.count;
    const size_t active = bss_lock_active(lock);
    bss_add_integer(fields, "sources", (int64_t)outputs);
    bss_add_integer(fields, "active", (int64_t)active);
    bss_add_text(fields, "mode",
                 supervisor->echoes.in_use ? "multi-tap"
                 : lock->model.moving      ? "single tap, moving"
                                           : "single tap");
    describe_channels(supervisor, position, values, fields);
    describe_sources(supervisor, position, values);
    if (supervisor->phase != BSS_ACQUIRING && lock->model.sources == 0) {
        warn(values, "no source stands out from the noise");
    } else if (active > outputs) {
        warn(values, "%zu sources are heard, more than the outputs (%zu)", active, outputs);
    }
    bss_add_numbers(fields, "sinr_db", values->sinr_db, outputs);
    bss_add_number(fields, "noise", bss_lock_channel_noise(lock));
    bss_add_matrix(fields, "mixing", values->mixing.at, values->mixing.rows,
                   values->mixing.columns);
    bss_add_matrix(fields, "unmixing", values->unmixing.at, values->unmixing.rows,
                   values->unmixing.columns);
    add_warning(values, fields);
}
