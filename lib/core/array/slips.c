/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "array/slips.h"

#include "base/numbers.h"
#include "stream/queues.h"

/* A slip is shorter than any radio's buffer, in which a faster one's surplus waits until then. */
enum { LONGEST_SLIP = BSS_DRIFT_FRAMES / 4, USUAL_BACKLOG = 1 << 20, LONGEST_BACKLOG = 1 << 22 };

static const double most_drift = 2e-4; /* between two sample clocks */

size_t bss_slip_backlog(uint64_t length)
{
    const double frames = bss_clamp(most_drift * (double)length, USUAL_BACKLOG, LONGEST_BACKLOG);
    return length > 0 ? bss_min((size_t)frames, length) : USUAL_BACKLOG;
}

static bool slip_by(bss_slipper* self, const bss_window* window, size_t channel, double frames,
                    bss_alignment* alignment)
{
    if (frames == 0 || !bss_queue_slip(window->queues, channel, (ptrdiff_t)frames)) {
        return false;
    }
    bss_channel_offsets* offsets = &alignment->channel[channel];
    offsets->delay -= frames;
    offsets->since -= frames;
    offsets->slipped += frames;
    self->drifted[channel] -= trunc(self->drifted[channel]);
    self->overrun[channel] = false;

    bss_fields fields;
    fields.count = 0;
    bss_add_integer(&fields, "channel", (int64_t)channel);
    bss_add_integer(&fields, "frames", (int64_t)frames);
    bss_announce(&self->listener, "slip", window->position, BSS_WHOLE_STREAM, &fields);
    return true;
}

bool bss_slip(bss_slipper* slipper, const bss_window* window, bss_alignment* alignment)
{
    const double most = (double)slipper->most_delay;
    const double step = bss_clamp(most, 1, LONGEST_SLIP);
    const double frames = (double)(window->position - slipper->position);
    bool slipped = false;
    slipper->position = window->position;
    for (size_t c = 1; c < slipper->channels; c++) {
        bss_channel_offsets* offsets = &alignment->channel[c];
        const double delay = bss_alignment_delay(alignment, c, (double)window->position);
        const double beyond = delay - bss_clamp(delay, -most, most);
        const double drifted = slipper->drifted[c] += offsets->drift * frames;
        const double due = fabs(beyond) >= 2 * step ? beyond : fabs(drifted) >= step ? drifted : 0;
        if (slip_by(slipper, window, c, trunc(due), alignment)) {
            slipped = true;
        } else if (fabs(beyond) > BSS_DRIFT_FRAMES - LONGEST_SLIP) {
            *offsets = (bss_channel_offsets){.dc = offsets->dc, .slipped = offsets->slipped};
            slipper->overrun[c] = true;
        }
    }
    return slipped;
}

bool bss_undo_slips(bss_slipper* slipper, const bss_window* window, size_t channel,
                    bss_alignment* alignment)
{
    const double slipped = alignment->channel[channel].slipped;
    const double surplus = (double)bss_queue_length(window->queues, channel) -
                           (double)bss_queue_length(window->queues, 0);
    const double frames = bss_clamp(surplus, fmin(-slipped, 0), fmax(-slipped, 0));
    if (fabs(frames) < fabs(slipped) / 2 || !slip_by(slipper, window, channel, frames, alignment)) {
        return false;
    }
    alignment->channel[channel].delay = alignment->channel[channel].since = 0;
    return true;
}
