/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/intake.h"

#include "base/numbers.h"
#include "kernels/samples.h"

#include <string.h>

enum {
    STEP = BSS_PSK_STEP,
    BATCH = BSS_PSK_LEAD / 2, /* one is surveyed while the one before is handed on */
    STEPS_KEPT = BSS_PSK_LEAD / STEP,
};

bss_psk_intake bss_psk_intake_take(bss_arena* arena, bss_sample_type type, size_t antennas,
                                   size_t threads, bss_psk_advance advance, void* state)
{
    bss_psk_intake self = {{antennas, .type = type},
                           advance,
                           state,
                           .workers =
                               bss_workers_take(arena, bss_min(threads, 1 + BSS_PSK_SCALES))};
    for (size_t a = 0; a < antennas; a++) {
        self.history.at[a] = bss_arena_take_raw(arena, BSS_PSK_RING, type * sizeof(float));
    }
    for (size_t i = 0; i < BSS_PSK_SCALES; i++) {
        self.surveys[i] = bss_psk_survey_take(arena, i);
        self.seen[i] = bss_arena_take_raw(arena, STEPS_KEPT, sizeof(bss_psk_bands));
    }
    return self;
}

/* Of the step that has just been completed. */
static void average(bss_psk_history* history)
{
    enum { STEPS_APART = 8 }; /* once there are means enough */
    if (history->averaged >= BSS_PSK_MEANS && history->to / STEP % STEPS_APART != 1) {
        return;
    }
    for (size_t a = 0; a < history->antennas; a++) {
        const float* step = bss_psk_sample_at(history, a, history->to - STEP);
        const double complex mean =
            bss_sample_kernels_select()->sum(history->type, step, STEP) / STEP;
        history->means[a][0][history->averaged % BSS_PSK_MEANS] = (float)creal(mean);
        history->means[a][1][history->averaged % BSS_PSK_MEANS] = (float)cimag(mean);
    }
    history->averaged++;
}

static uint64_t end_of_step(uint64_t sample)
{
    return sample - sample % STEP + STEP;
}

static bss_psk_bands* seen_at(const bss_psk_intake* self, size_t scale, uint64_t sample)
{
    return &self->seen[scale][sample / STEP % STEPS_KEPT];
}

static void survey_whole_steps(bss_psk_intake* self, size_t scale)
{
    for (uint64_t at = self->surveyed; end_of_step(at) <= self->written; at = end_of_step(at)) {
        bss_psk_survey_run(&self->surveys[scale], &self->history, end_of_step(at), false,
                           seen_at(self, scale, at));
    }
}

static void hand_on(bss_psk_intake* self, uint64_t end, bool last)
{
    bss_psk_history* history = &self->history;
    bss_psk_bands bands = {.floor = self->floor};
    for (size_t i = 0; i < BSS_PSK_SCALES; i++) {
        bss_psk_merge_bands(&bands, seen_at(self, i, history->to));
    }
    self->floor = bands.floor;
    history->to = end;
    history->from = bss_max(history->from + BSS_PSK_HISTORY, end) - BSS_PSK_HISTORY;
    if (!last && end - history->from >= STEP) {
        average(history);
    }
    self->advance(self->state, &bands, last);
}

static void hand_on_surveyed(bss_psk_intake* self)
{
    while (self->history.to < self->surveyed) {
        hand_on(self, end_of_step(self->history.to), false);
    }
}

static void do_part(void* state, size_t part, size_t thread)
{
    (void)thread;
    if (part == 0) {
        hand_on_surveyed(state);
    } else {
        survey_whole_steps(state, part - 1);
    }
}

static void work(bss_psk_intake* self)
{
    bss_run_parts(self->workers, do_part, self, 1 + BSS_PSK_SCALES);
    self->surveyed = bss_max(self->surveyed, self->written - self->written % STEP);
}

void bss_psk_intake_add(bss_psk_intake* intake, const float* const* antennas, size_t from,
                        size_t end)
{
    const bss_psk_history* history = &intake->history;
    const size_t batch = intake->workers ? BATCH : STEP;
    for (size_t frames = 0; from < end; from += frames) {
        frames = bss_min(end - from, batch - intake->written % batch);
        for (size_t a = 0; a < history->antennas; a++) {
            memcpy(bss_psk_sample_at(history, a, intake->written),
                   antennas[a] + from * history->type, frames * history->type * sizeof(float));
        }
        intake->written += frames;
        if (intake->written % batch == 0) {
            work(intake);
        }
        if (!intake->workers) {
            hand_on_surveyed(intake);
        }
    }
}

void bss_psk_intake_flush(bss_psk_intake* intake)
{
    work(intake);
    hand_on_surveyed(intake);
    for (size_t i = 0; i < BSS_PSK_SCALES; i++) {
        bss_psk_survey_run(&intake->surveys[i], &intake->history, intake->written, true,
                           seen_at(intake, i, intake->history.to));
    }
    hand_on(intake, intake->written, true);
    bss_psk_intake_restart(intake, intake->written);
}

void bss_psk_intake_restart(bss_psk_intake* intake, uint64_t sample)
{
    intake->history.from = intake->history.to = intake->surveyed = intake->written = sample;
    intake->history.averaged = 0;
    for (size_t i = 0; i < BSS_PSK_SCALES; i++) {
        bss_psk_survey_restart(&intake->surveys[i], sample);
    }
}
