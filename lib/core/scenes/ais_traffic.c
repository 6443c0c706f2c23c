/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/describe.h"
#include "base/arena.h"
#include "base/numbers.h"
#include "base/options.h"
#include "base/random.h"
#include "base/status.h"
#include "scenes/ais_fleet.h"
#include "scenes/ais_modulator.h"

#include <string.h>
#include <sys/param.h>

#define AMPLITUDE 0.1      /* of a burst at the nominal Eb/N0 */
#define INDEX_SPREAD 0.04  /* of imperfect transmitters, either way */
#define WANDER 10.0        /* degrees rms */
#define HALF_BANDWIDTH 7e3 /* Hz */
#define SLOT_SECONDS (BSS_AIS_SLOT_SYMBOLS / BSS_AIS_BIT_RATE)

enum {
    CHANNELS = 2,
    MOST_IN_A_SLOT = 24,
    MOST_IN_THE_AIR = 2 * CHANNELS * MOST_IN_A_SLOT, /* a late burst reaches into the next slot */
};

enum {
    GEOMETRY,
    LOAD,
    GROUP,
    EBN0,
    STEP,
    SPREAD,
    FADING,
    IMPERFECT,
    SHIPS,
    FREQUENCY,
    PPM,
    SLOTS,
    SEED
};

static const bss_option options[] = {
    {"geometry", BSS_OPTION_CHOICE, 0, 0, 0, "shore|orbit", "where the antennas are"},
    {"load", BSS_OPTION_NUMBER, 0.5, 0, 8, NULL, "mean bursts in a slot, on each channel"},
    {"group", BSS_OPTION_INTEGER, 0, 0, 8, NULL,
     "bursts in each slot in use, those slots being evenly spaced; 0 lets ships pick at random"},
    {"ebn0", BSS_OPTION_NUMBER, 20, -20, 200, NULL, "dB, of the weakest burst on each antenna"},
    {"step", BSS_OPTION_NUMBER, 0, 0, 60, NULL, "dB from each burst in a slot to the next"},
    {"spread", BSS_OPTION_NUMBER, 0, 0, 100, NULL, "dB, the most that a burst gains at random"},
    {"fading", BSS_OPTION_FLAG, 0, 0, 1, NULL, "Rayleigh gains, new for each burst and antenna"},
    {"imperfect", BSS_OPTION_FLAG, 1, 0, 1, NULL,
     "a modulation index of 0.5 +/- 0.04, and 10 degrees of phase wander"},
    {"ships", BSS_OPTION_INTEGER, 200, CHANNELS* MOST_IN_A_SLOT, BSS_AIS_MAX_SHIPS, NULL,
     "in the fleet"},
    {"frequency", BSS_OPTION_NUMBER, BSS_AIS_FREQUENCY, 150e6, 175e6, NULL, "the centre, in Hz"},
    {"ppm", BSS_OPTION_NUMBER, 0, -200, 200, NULL, "by which the receiver is tuned too high"},
    {"slots", BSS_OPTION_INTEGER, 0, 0, 1e15, NULL, "after which there is only noise; 0 for never"},
    {"seed", BSS_OPTION_INTEGER, 0, 0, 9e15, NULL, "of everything that is random"},
    {0},
};

static const struct {
    double doppler; /* Hz, either way */
    double delay;   /* seconds */
} geometries[] = {{500, 1e-3}, {4000, 12e-3}};

typedef struct {
    bss_ais_modulator modulator;
    float complex gains[BSS_AIS_MAX_ANTENNAS];
} arrival;

struct bss_ais_traffic {
    bss_arena arena;
    bss_value values[BSS_MAX_OPTIONS];
    size_t antennas;
    double rate;
    bss_listener listener;
    bss_ais_describer describer;
    bss_gmsk_modulator gmsk;
    bss_random random, noise[BSS_AIS_MAX_ANTENNAS];
    uint64_t sample, slot; /* the next of each */
    arrival arrivals[MOST_IN_THE_AIR];

    /* Pieces are rendered on a grid of their own, so that the callers' cuts do not matter. */
    float complex piece[BSS_AIS_MAX_ANTENNAS][BSS_AIS_MODULATOR_PIECE];
    size_t rendered, given;
};

const bss_option* bss_ais_traffic_options(void)
{
    return options;
}

static double setting(const bss_ais_traffic* traffic, int option)
{
    return traffic->values[option].number;
}

static double channel_offset(const bss_ais_traffic* traffic, int channel)
{
    return BSS_AIS_FREQUENCY + (channel ? BSS_AIS_CHANNEL_OFFSET : -BSS_AIS_CHANNEL_OFFSET) -
           setting(traffic, FREQUENCY);
}

static bool is_in_band(const bss_ais_traffic* traffic, int channel)
{
    return fabs(channel_offset(traffic, channel)) + HALF_BANDWIDTH <= traffic->rate / 2;
}

static bss_status configure(bss_ais_traffic* traffic, const bss_ais_traffic_config* config,
                            bss_error* error)
{
    BSS_TRY(bss_check_range(error, "antennas", (double)config->antennas, 1, BSS_AIS_MAX_ANTENNAS));
    BSS_TRY(bss_check_range(error, "rate", config->rate, 2 * BSS_AIS_BIT_RATE, 1e8));
    BSS_TRY(bss_resolve_options("AIS traffic", options, config->settings, config->setting_count,
                                traffic->values, error));
    traffic->antennas = config->antennas;
    traffic->rate = config->rate;
    traffic->listener = config->listener;
    if (setting(traffic, GROUP) > 0 && setting(traffic, LOAD) > setting(traffic, GROUP)) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "load cannot be more than group, which fills every slot");
    }
    if (!is_in_band(traffic, 0) && !is_in_band(traffic, 1)) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "%.0f S/s around %.4f MHz holds neither AIS channel", config->rate,
                        setting(traffic, FREQUENCY) / 1e6);
    }
    return BSS_OK;
}

bss_status bss_ais_traffic_create(const bss_ais_traffic_config* config, bss_ais_traffic** traffic,
                                  bss_error* error)
{
    bss_arena arena = {0};
    bss_ais_traffic* self = BSS_TAKE(&arena, bss_ais_traffic, 1);
    const bss_status status = self ? configure(self, config, error) : bss_out_of_memory(error);
    if (!self || status != BSS_OK) {
        bss_arena_free(&arena);
        return status;
    }
    self->gmsk = bss_ais_gmsk_take(&arena, self->rate);
    if (arena.failed) {
        bss_arena_free(&arena);
        return bss_out_of_memory(error);
    }
    self->arena = arena;
    self->random = bss_random_seeded((uint64_t)setting(self, SEED), 0);
    for (size_t m = 0; m < self->antennas; m++) {
        self->noise[m] = bss_random_seeded((uint64_t)setting(self, SEED), 1 + m);
    }
    *traffic = self;
    return BSS_OK;
}

void bss_ais_traffic_destroy(bss_ais_traffic* traffic)
{
    if (traffic) {
        bss_arena_free(&traffic->arena);
    }
}

static double either_way(bss_random* random, double limit)
{
    return limit * (2 * bss_random_uniform(random) - 1);
}

static size_t bursts_in_slot(bss_ais_traffic* traffic)
{
    const double load = setting(traffic, LOAD);
    const double group = setting(traffic, GROUP);
    const double slot = (double)traffic->slot;
    if (group > 0) {
        return ceil((slot + 1) * load / group) > ceil(slot * load / group) ? (size_t)group : 0;
    }
    size_t count = 0; /* Poisson arrivals, with exponential gaps */
    double waited = -log1p(-bss_random_uniform(&traffic->random));
    for (; waited < load && count < MOST_IN_A_SLOT; count++) {
        waited -= log1p(-bss_random_uniform(&traffic->random));
    }
    return count;
}

static void draw_gains(bss_ais_traffic* traffic, double decibels, float complex* gains)
{
    for (size_t m = 0; m < traffic->antennas; m++) {
        const double fade =
            setting(traffic, FADING) != 0 ? -log1p(-bss_random_uniform(&traffic->random)) : 1;
        gains[m] = (float complex)(AMPLITUDE * sqrt(fade) * pow(10, decibels / 20) *
                                   bss_phasor(either_way(&traffic->random, M_PI)));
    }
}

static void send_burst(bss_ais_traffic* traffic, int channel, size_t ship, size_t rank,
                       size_t company)
{
    bss_random* random = &traffic->random;
    const size_t geometry = (size_t)setting(traffic, GEOMETRY);
    const double offset = either_way(random, geometries[geometry].doppler) -
                          1e-6 * setting(traffic, PPM) * setting(traffic, FREQUENCY);
    bss_ais_burst burst = bss_ais_burst_defaults(traffic->rate);
    burst.payload = bss_ais_position_report((uint64_t)setting(traffic, SEED), ship, traffic->slot);
    burst.start = (double)traffic->slot * SLOT_SECONDS +
                  geometries[geometry].delay * bss_random_uniform(random);
    burst.offset = channel_offset(traffic, channel) + offset;
    burst.index += setting(traffic, IMPERFECT) * either_way(random, INDEX_SPREAD);
    burst.wander = setting(traffic, IMPERFECT) * WANDER;
    burst.preamble = (int)bss_random_below(random, BSS_AIS_PREAMBLES);
    burst.seed = bss_random_bits(random);
    const double decibels = (double)rank * setting(traffic, STEP) +
                            setting(traffic, SPREAD) * bss_random_uniform(random);

    arrival* vacant = traffic->arrivals;
    while (vacant->modulator.end > traffic->sample) {
        vacant++;
    }
    bss_ais_modulator_init(&vacant->modulator, &burst);
    draw_gains(traffic, decibels, vacant->gains);

    bss_fields fields = {0};
    bss_ais_describe(&traffic->describer, &burst.payload, channel ? 'B' : 'A', burst.start,
                     &fields);
    bss_add_number(&fields, "offset", offset);
    bss_add_number(&fields, "ebn0", setting(traffic, EBN0) + decibels);
    bss_add_integer(&fields, "slot", (int64_t)traffic->slot);
    bss_add_integer(&fields, "bursts_in_slot", (int64_t)company);
    bss_announce(&traffic->listener, "burst", vacant->modulator.first, BSS_WHOLE_STREAM, &fields);
}

static void fill_slot(bss_ais_traffic* traffic)
{
    const size_t ships = (size_t)setting(traffic, SHIPS);
    size_t ship = bss_random_below(&traffic->random, ships);
    for (int channel = 0; channel < CHANNELS; channel++) {
        const size_t count = is_in_band(traffic, channel) ? bursts_in_slot(traffic) : 0;
        for (size_t rank = 0; rank < count; rank++) {
            send_burst(traffic, channel, ship++ % ships, rank, count);
        }
    }
}

static void add_burst(bss_ais_traffic* traffic, const arrival* burst)
{
    const bss_ais_modulator* modulator = &burst->modulator;
    const uint64_t from = MAX(traffic->sample, modulator->first);
    const uint64_t to = MIN(traffic->sample + traffic->rendered, modulator->end);
    if (from >= to) {
        return;
    }
    float complex samples[BSS_AIS_MODULATOR_PIECE];
    bss_ais_modulate(modulator, &traffic->gmsk, from, to - from, samples);
    for (size_t m = 0; m < traffic->antennas; m++) {
        for (uint64_t n = from; n < to; n++) {
            traffic->piece[m][n - traffic->sample] += burst->gains[m] * samples[n - from];
        }
    }
}

static uint64_t next_slot_start(const bss_ais_traffic* traffic)
{
    return (uint64_t)((double)traffic->slot * SLOT_SECONDS * traffic->rate);
}

static void render_piece(bss_ais_traffic* traffic)
{
    if (traffic->sample == next_slot_start(traffic)) {
        if (setting(traffic, SLOTS) == 0 || (double)traffic->slot < setting(traffic, SLOTS)) {
            fill_slot(traffic);
        }
        traffic->slot++;
    }
    traffic->rendered =
        bss_min(next_slot_start(traffic) - traffic->sample, BSS_AIS_MODULATOR_PIECE);
    traffic->given = 0;
    const double ebn0 = pow(10, setting(traffic, EBN0) / 10);
    const double deviation = AMPLITUDE * sqrt(traffic->rate / BSS_AIS_BIT_RATE / ebn0 / 2);
    for (size_t m = 0; m < traffic->antennas; m++) {
        float* parts = (float*)traffic->piece[m];
        for (size_t i = 0; i < 2 * traffic->rendered; i++) {
            parts[i] = (float)(deviation * bss_random_normal(&traffic->noise[m]));
        }
    }
    for (size_t i = 0; i < MOST_IN_THE_AIR; i++) {
        add_burst(traffic, &traffic->arrivals[i]);
    }
    traffic->sample += traffic->rendered;
}

void bss_ais_traffic_generate(bss_ais_traffic* traffic, float* const* antennas, size_t frames)
{
    for (size_t at = 0; at < frames;) {
        if (traffic->given == traffic->rendered) {
            render_piece(traffic);
        }
        const size_t count = bss_min(frames - at, traffic->rendered - traffic->given);
        for (size_t m = 0; m < traffic->antennas; m++) {
            memcpy(antennas[m] + 2 * at, traffic->piece[m] + traffic->given,
                   count * sizeof(float complex));
        }
        traffic->given += count;
        at += count;
    }
}
