/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/channel.h"

#include "base/numbers.h"

#include <string.h>
#include <sys/param.h>

enum {
    /* A burst that is found from now on starts less than this before the cursor. */
    REACH_BACK = 3 * BSS_AIS_LOOK_BACK,
    HISTORY = BSS_AIS_MAX_SAMPLES + 2 * REACH_BACK,
    CAPACITY = 2 * (HISTORY + BSS_AIS_LOOK_AHEAD) + BSS_AIS_MOST_UNDECODED,
    FUTILE_SAMPLES = 10 * BSS_AIS_DETECTOR_HOP, /* skipped after a wide search has failed */
    ALREADY_PADDED = 512, /* samples: the most that flushing the tuner has added */
    FLUSH_SAMPLES = BSS_AIS_LOOK_AHEAD + 3 * BSS_AIS_SLOT_SAMPLES,
};

bss_ais_workspace bss_ais_workspace_take(bss_arena* arena, const bss_ais_receiver_config* config)
{
    if (config->audio) {
        return (bss_ais_workspace){.audio = bss_ais_audio_create(arena)};
    }
    return (bss_ais_workspace){bss_ais_channel_filter_take(arena, (int)config->antennas),
                               bss_ais_detector_create(arena), bss_ais_resolver_create(arena),
                               NULL};
}

void bss_ais_channel_init(bss_ais_channel* channel, bss_arena* arena,
                          const bss_ais_receiver_config* config)
{
    const size_t sample_size = sizeof(float complex);
    bss_ais_residual* residual = &channel->set.residual;
    residual->antennas = (int)config->antennas;
    residual->kernels = bss_array_kernels_select();
    residual->model_error = bss_arena_take_raw(arena, CAPACITY, sizeof(float));
    for (int m = 0; m < residual->antennas; m++) {
        residual->samples[m] = bss_arena_take_raw(arena, CAPACITY, sample_size);
        channel->incoming[m] =
            BSS_TAKE(arena, float complex, BSS_AIS_SPECTRUM_BINS + BSS_AIS_MOST_NEW_SAMPLES);
        if (config->keep_samples) {
            channel->record[m] = bss_arena_take_raw(arena, BSS_AIS_RECORDED_SAMPLES, sample_size);
        }
    }
    for (int i = 0; i < BSS_AIS_MAX_TRACKS; i++) {
        channel->set.tracks[i] = bss_arena_take_raw(arena, 1, sizeof(bss_ais_track));
    }
    channel->outbox = bss_ais_outbox_take(arena);
}

void bss_ais_channel_start(bss_ais_channel* channel, double time, bool on_trial)
{
    bss_ais_residual* residual = &channel->set.residual;
    for (int m = 0; m < residual->antennas; m++) {
        memset(channel->incoming[m], 0, BSS_AIS_FILTER_GUARD * sizeof(float complex));
        memset(residual->samples[m], 0, HISTORY * sizeof(float complex));
    }
    memset(residual->model_error, 0, CAPACITY * sizeof(float));
    memset(&channel->notch, 0, sizeof channel->notch);
    channel->neighbours = bss_ais_neighbours_start();
    channel->budget = bss_ais_budget_start(on_trial);
    channel->incoming_count = BSS_AIS_FILTER_GUARD;
    channel->cursor = residual->length = HISTORY;
    channel->origin = -HISTORY;
    residual->padding = 0;
    channel->received = channel->set.count = 0;
    channel->quiet = 0;
    channel->start = time;
}

static void forget_old_samples(bss_ais_channel* channel)
{
    bss_ais_residual* residual = &channel->set.residual;
    const int shift = channel->cursor - HISTORY;
    residual->length -= shift;
    for (int m = 0; m < residual->antennas; m++) {
        memmove(residual->samples[m], residual->samples[m] + shift,
                (size_t)residual->length * sizeof(float complex));
    }
    float* errors = residual->model_error;
    memmove(errors, errors + shift, (size_t)residual->length * sizeof(float));
    memset(errors + residual->length, 0, (size_t)(CAPACITY - residual->length) * sizeof(float));
    for (int i = 0; i < channel->set.count; i++) {
        channel->set.tracks[i]->first -= shift;
        channel->set.tracks[i]->sync.start -= shift;
    }
    bss_ais_notch_shift(&channel->notch, shift);
    channel->cursor -= shift;
    channel->origin += shift;
}

void bss_ais_channel_room(bss_ais_channel* channel, float complex** room)
{
    for (int m = 0; m < channel->set.residual.antennas; m++) {
        room[m] = channel->incoming[m] + channel->incoming_count;
    }
}

static void record(bss_ais_channel* channel, int count)
{
    for (int m = 0; m < channel->set.residual.antennas && channel->record[m]; m++) {
        for (int n = 0; n < count; n++) {
            channel->record[m][(channel->received + n) % BSS_AIS_RECORDED_SAMPLES] =
                channel->incoming[m][channel->incoming_count + n];
        }
    }
    channel->received += count;
}

double bss_ais_channel_recall(const bss_ais_channel* channel, double time, size_t count,
                              float complex* samples)
{
    const int64_t first = llround((time - channel->start) * BSS_AIS_CHANNEL_RATE);
    const int64_t oldest = MAX(channel->received - BSS_AIS_RECORDED_SAMPLES, 0);
    for (int m = 0; m < channel->set.residual.antennas; m++) {
        for (int64_t n = first; n < first + (int64_t)count; n++) {
            const bool held = n >= oldest && n < channel->received;
            *samples++ = held ? channel->record[m][n % BSS_AIS_RECORDED_SAMPLES] : 0;
        }
    }
    return channel->start + (double)first / BSS_AIS_CHANNEL_RATE;
}

static void take_block(bss_ais_channel* channel, int first, const bss_ais_workspace* workspace)
{
    bss_ais_residual* residual = &channel->set.residual;
    if (residual->length + BSS_AIS_FILTER_HOP > CAPACITY) {
        forget_old_samples(channel);
    }
    float complex* block[BSS_AIS_MAX_ANTENNAS] = {0};
    for (int m = 0; m < residual->antennas; m++) {
        block[m] = channel->incoming[m] + first;
    }
    if (workspace->audio) {
        memcpy(residual->samples[0] + residual->length,
               channel->incoming[0] + first + BSS_AIS_FILTER_GUARD,
               BSS_AIS_FILTER_HOP * sizeof(float complex));
        residual->length += BSS_AIS_FILTER_HOP;
    } else {
        bss_ais_filter_block(&workspace->filter, block, &channel->neighbours, &channel->notch,
                             residual);
        const int stream_start = (int)MAX(-channel->origin, 0);
        bss_ais_notch_subtract(&channel->notch, residual,
                               MAX(channel->cursor - BSS_AIS_LOOK_BACK, stream_start));
    }
}

void bss_ais_channel_append(bss_ais_channel* channel, int count, const bss_ais_workspace* workspace)
{
    record(channel, count);
    channel->incoming_count += count;
    int used = 0;
    for (; used + BSS_AIS_SPECTRUM_BINS <= channel->incoming_count; used += BSS_AIS_FILTER_HOP) {
        take_block(channel, used, workspace);
    }
    channel->incoming_count -= used;
    for (int m = 0; m < channel->set.residual.antennas && used > 0; m++) {
        memmove(channel->incoming[m], channel->incoming[m] + used,
                (size_t)channel->incoming_count * sizeof(float complex));
    }
}

static double seconds_at(const bss_ais_channel* channel, double sample)
{
    return channel->start + ((double)channel->origin + sample) / BSS_AIS_CHANNEL_RATE;
}

static void post(bss_ais_channel* channel, const bss_ais_track* track)
{
    bss_ais_message message = {
        .payload = track->payload,
        .time = seconds_at(channel, track->sync.start),
        .duration = track->frame_end / BSS_AIS_BIT_RATE,
        .power = bss_ais_track_power(track, channel->set.residual.antennas),
        .offset = track->sync.carrier / BSS_AIS_RADIANS_PER_HERTZ,
        .repaired = track->repaired,
        .collided = track->collided,
    };
    bss_outbox_post(&channel->outbox, message.time, &message);
}

static void post_finished_tracks(bss_ais_channel* channel, const bss_ais_workspace* workspace)
{
    bss_ais_track_set* set = &channel->set;
    for (int i = set->count - 1; i >= 0; i--) {
        if (bss_ais_track_end(set->tracks[i]) <= channel->cursor - BSS_AIS_LOOK_BACK) {
            if (set->tracks[i]->collided) {
                bss_ais_confirm(workspace->resolver, &set->residual, set->tracks[i]);
            }
            bss_ais_neighbours_hear(&channel->neighbours, set->tracks[i]->sync.carrier);
            post(channel, set->tracks[i]);
            bss_ais_forget_track(set, i);
        }
    }
}

/* Returns how far the cursor may move. A discriminator leaves nothing of a weaker burst. */
static int examine_audio(bss_ais_channel* channel, const bss_ais_workspace* workspace)
{
    const bss_ais_track* track =
        bss_ais_decode_audio(workspace->audio, &channel->set.residual, channel->cursor,
                             channel->cursor + BSS_AIS_DETECTOR_HOP);
    if (!track) {
        return BSS_AIS_DETECTOR_HOP;
    }
    post(channel, track);
    return (track->frame_end - BSS_AIS_DATA_START) * BSS_AIS_OVERSAMPLING;
}

/* Returns how far the cursor may move: not at all if a burst was found, as it may have hidden
 * another. */
static int examine(bss_ais_channel* channel, const bss_ais_workspace* workspace, int effort)
{
    const bss_ais_residual* residual = &channel->set.residual;
    const float quiet = channel->quiet;
    /* An array can receive a burst that adds little to its power. */
    if (residual->antennas == 1 &&
        !bss_ais_squelch_opens(residual, channel->cursor, &channel->quiet)) {
        return BSS_AIS_DETECTOR_HOP;
    }
    const bss_ais_detection first = bss_ais_detect(workspace->detector, residual, channel->cursor);
    if (!(first.strength > 1)) {
        return BSS_AIS_DETECTOR_HOP;
    }
    /* The window may so far hold only the beginning of the training bits. */
    const bss_ais_detection next =
        bss_ais_detect(workspace->detector, residual, channel->cursor + BSS_AIS_DETECTOR_HOP / 2);
    const bss_ais_outcome outcome =
        bss_ais_resolve(workspace->resolver, &channel->set, channel->cursor,
                        next.strength > first.strength ? next : first, effort, &channel->budget);
    channel->cut_short += outcome.cut_short;
    channel->searches += outcome.searched;
    channel->failures += outcome.searched && !outcome.changed;
    if (outcome.changed) {
        channel->quiet = quiet;
        return 0;
    }
    return outcome.searched ? FUTILE_SAMPLES : BSS_AIS_DETECTOR_HOP;
}

void bss_ais_channel_decode(bss_ais_channel* channel, const bss_ais_workspace* workspace,
                            int effort)
{
    const int look_ahead = BSS_AIS_LOOK_AHEAD + bss_ais_notch_delay(&channel->notch);
    while (channel->cursor + look_ahead <= channel->set.residual.length) {
        const int advance = workspace->audio ? examine_audio(channel, workspace)
                                             : examine(channel, workspace, effort);
        channel->cursor += advance;
        bss_ais_budget_wait(&channel->budget, advance);
        post_finished_tracks(channel, workspace);
    }
}

void bss_ais_channel_flush(bss_ais_channel* channel, const bss_ais_workspace* workspace, int effort)
{
    channel->set.residual.padding = ALREADY_PADDED;
    for (int n = 0; n < FLUSH_SAMPLES; n += BSS_AIS_MOST_NEW_SAMPLES) {
        for (int m = 0; m < channel->set.residual.antennas; m++) {
            memset(channel->incoming[m] + channel->incoming_count, 0,
                   BSS_AIS_MOST_NEW_SAMPLES * sizeof(float complex));
        }
        bss_ais_channel_append(channel, BSS_AIS_MOST_NEW_SAMPLES, workspace);
        channel->set.residual.padding += BSS_AIS_MOST_NEW_SAMPLES;
        bss_ais_channel_decode(channel, workspace, effort);
    }
}

double bss_ais_channel_horizon(const bss_ais_channel* channel)
{
    int earliest = channel->cursor;
    for (int i = 0; i < channel->set.count; i++) {
        earliest = MIN(earliest, channel->set.tracks[i]->first);
    }
    return seconds_at(channel, earliest - REACH_BACK);
}
