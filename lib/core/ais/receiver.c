/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/channel.h"
#include "ais/describe.h"
#include "ais/front_end.h"
#include "base/numbers.h"
#include "base/status.h"
#include "packets/decoder.h"

#include <stdlib.h>
#include <string.h>

/* Seconds. */
#define FLUSH_TIME ((double)(BSS_AIS_LOOK_AHEAD + 3 * BSS_AIS_SLOT_SAMPLES) / BSS_AIS_CHANNEL_RATE)

enum {
    DEFAULT_EFFORT = 24,
    DECISIVE_LEAD = 4,   /* messages, for one side of the mirror */
    OFFSET_MEMORY = 256, /* messages */
};

typedef struct {
    bss_ais_receiver_config config;
    float complex* audio; /* a step of it, as complex samples */
    bss_ais_front_end front;
    bss_ais_channel channels[BSS_AIS_MAX_CHANNELS];
    bss_ais_workshop workshop;
    bss_ais_describer describer;

    int mirror_lead; /* messages heard only if I and Q are swapped, less those only if not */
    double offset;   /* Hz, the mean of recent messages', as the input has it */
    uint64_t messages, collided, repaired;
} ais_decoder;

bss_ais_receiver_config bss_ais_receiver_defaults(double rate)
{
    return (bss_ais_receiver_config){
        .antennas = 1, .rate = rate, .frequency = BSS_AIS_FREQUENCY, .effort = DEFAULT_EFFORT};
}

bss_status bss_ais_iq_named(const char* name, bss_ais_iq* iq, bss_error* error)
{
    static const char* const names[] = {"auto", "normal", "swapped"};
    for (size_t i = 0; i < BSS_COUNT(names); i++) {
        if (strcmp(name, names[i]) == 0) {
            *iq = (bss_ais_iq)i;
            return BSS_OK;
        }
    }
    return bss_fail(error, BSS_BAD_ARGUMENT,
                    "the I/Q order must be auto, normal or swapped, not '%s'", name);
}

static bss_status check_config(const bss_ais_receiver_config* config, bss_error* error)
{
    if (config->audio && config->antennas != 1) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "discriminator audio must have 1 channel, not %zu",
                        config->antennas);
    }
    BSS_TRY(bss_check_range(error, "antennas", (double)config->antennas, 1, BSS_AIS_MAX_ANTENNAS));
    BSS_TRY(config->audio ? bss_check_range(error, "the audio's rate", config->rate, 19200, 384e3)
                          : bss_check_range(error, "rate", config->rate, 48e3, 20e6));
    BSS_TRY(bss_check_range(error, "frequency", config->frequency, 0, 1e10));
    BSS_TRY(bss_check_range(error, "effort", config->effort, 0, BSS_AIS_MAX_EFFORT));
    return bss_check_range(error, "the I/Q order", config->iq, BSS_AIS_IQ_AUTO, BSS_AIS_IQ_SWAPPED);
}

static bss_status build(ais_decoder* self, bss_arena* arena, bss_error* error)
{
    bss_ais_receiver_config* config = &self->config;
    BSS_TRY(bss_ais_front_end_init(&self->front, arena, config, error));
    for (int c = 0; c < self->front.place_count; c++) {
        bss_ais_channel_init(&self->channels[c], arena, (int)config->antennas, c,
                             self->front.places[c].mirrored);
    }
    if (config->audio) {
        self->audio = BSS_TAKE(arena, float complex, self->front.block);
        self->workshop.audio = bss_ais_audio_create(arena);
    } else {
        self->workshop.detector = bss_ais_detector_create(arena);
        self->workshop.resolver = bss_ais_resolver_create(arena);
    }
    self->mirror_lead = config->iq == BSS_AIS_IQ_SWAPPED  ? DECISIVE_LEAD
                        : config->iq == BSS_AIS_IQ_NORMAL ? -DECISIVE_LEAD
                                                          : 0;
    return arena->failed ? bss_out_of_memory(error) : BSS_OK;
}

/* Once the messages have shown which way I and Q are, the other side is no longer searched. */
static bool is_listened_to(const ais_decoder* self, const bss_ais_place* place)
{
    return place->shared ||
           (place->mirrored ? -self->mirror_lead : self->mirror_lead) < DECISIVE_LEAD;
}

static void announce_message(ais_decoder* self, const bss_ais_message* message)
{
    const bss_ais_place* place = &self->front.places[message->channel];
    if (!place->ambiguous && abs(self->mirror_lead) < DECISIVE_LEAD) {
        self->mirror_lead += place->mirrored ? 1 : -1;
    }
    const bool mirrored = place->shared ? self->mirror_lead > 0 : place->mirrored;
    const double offset = mirrored ? -message->offset : message->offset;
    self->messages++;
    self->collided += message->collided;
    self->repaired += message->repaired;
    self->offset += (message->offset - self->offset) / fmin((double)self->messages, OFFSET_MEMORY);

    bss_fields fields = {0};
    bss_ais_describe(&self->describer, &message->payload, place->name, message->time, &fields);
    bss_add_number(&fields, "power", 10 * log10(message->power));
    bss_add_number(&fields, "offset", offset);
    bss_add_integer(&fields, "repaired", message->repaired);
    bss_add_integer(&fields, "collided", message->collided);
    const uint64_t sample = (uint64_t)llround(fmax(message->time, 0) * self->config.rate);
    bss_announce(&self->config.listener, "message", sample, BSS_WHOLE_STREAM, &fields);
}

static void announce_messages(ais_decoder* self, double horizon)
{
    for (const bss_ais_message* message;
         (message = bss_ais_collect(&self->workshop.outbox, horizon));) {
        announce_message(self, message);
    }
}

static size_t receive(void* state, const bss_step* step)
{
    ais_decoder* self = state;
    for (int n = 0; self->audio && n < self->front.block; n++) {
        self->audio[n] = step->channels[0][n];
    }
    float complex* const* block =
        self->audio ? &self->audio : (float complex* const*)step->channels;
    self->workshop.effort = (int)ceil(step->effort * self->config.effort);
    self->workshop.cut_short = 0;
    double horizon = INFINITY;
    bool loaded[2] = {false, false};
    for (int c = 0; c < self->front.place_count; c++) {
        const bss_ais_place* place = &self->front.places[c];
        bss_ais_channel* channel = &self->channels[c];
        if (!is_listened_to(self, place)) {
            continue;
        }
        if (!loaded[place->mirrored]) {
            bss_ais_front_end_load(&self->front, place->mirrored, block);
            loaded[place->mirrored] = true;
        }
        float complex* room[BSS_AIS_MAX_ANTENNAS];
        bss_ais_channel_room(channel, room);
        bss_ais_channel_receive(channel, bss_ais_front_end_read(&self->front, c, room),
                                &self->workshop);
        horizon = fmin(horizon, bss_ais_channel_horizon(channel));
    }
    announce_messages(self, horizon);
    return self->workshop.effort < self->config.effort ? self->workshop.cut_short : 0;
}

static void finish(void* state)
{
    announce_messages(state, INFINITY);
}

static void report(const void* state, bss_fields* fields)
{
    const ais_decoder* self = state;
    bss_add_integer(fields, "messages", (int64_t)self->messages);
    bss_add_integer(fields, "collided", (int64_t)self->collided);
    bss_add_integer(fields, "repaired", (int64_t)self->repaired);
    bss_add_number(fields, "ppm",
                   1e6 * (self->mirror_lead > 0 ? self->offset : 0 - self->offset) /
                       BSS_AIS_FREQUENCY);
    bss_add_integer(fields, "swapped", self->mirror_lead > 0);
}

bss_status bss_ais_receiver_create(const bss_ais_receiver_config* config,
                                   bss_ais_receiver** receiver, bss_error* error)
{
    BSS_TRY(check_config(config, error));
    bss_arena arena = {0};
    ais_decoder* self = BSS_TAKE(&arena, ais_decoder, 1);
    if (!self) {
        return bss_out_of_memory(error);
    }
    self->config = *config;
    const bss_status status = build(self, &arena, error);
    if (status != BSS_OK) {
        bss_arena_free(&arena);
        return status;
    }
    const bss_decoder decoder = {
        .channels = config->antennas,
        .type = config->audio ? BSS_REAL : BSS_COMPLEX,
        .rate = config->rate,
        .time_share = config->time_share,
        .listener = config->listener,
        .step_frames = (size_t)self->front.block,
        .flush_frames = (size_t)ceil(FLUSH_TIME * config->rate),
        .state = self,
        .step = receive,
        .finish = finish,
        .report = report,
    };
    return bss_receiver_create(&arena, &decoder, receiver, error);
}

void bss_ais_receiver_destroy(bss_ais_receiver* receiver)
{
    bss_receiver_destroy(receiver);
}

void bss_ais_receiver_process(bss_ais_receiver* receiver, const float* const* antennas,
                              size_t frames)
{
    bss_receiver_process(receiver, antennas, frames);
}

void bss_ais_receiver_finish(bss_ais_receiver* receiver)
{
    bss_receiver_finish(receiver);
}

void bss_ais_receiver_report(const bss_ais_receiver* receiver, const bss_listener* listener)
{
    bss_receiver_report(receiver, listener);
}
