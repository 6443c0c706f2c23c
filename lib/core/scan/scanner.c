/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The scanner: the survey's transmissions, each at a rate of its own, in pieces. */
#include <gnuradio/bss/core/scanner.h>

#include "array/calibrated.h"
#include "base/numbers.h"
#include "base/status.h"

#include "packets/decoder.h"
#include "scan/combiner.h"
#include "scan/describing.h"
#include "scan/movers.h"
#include "stream/stage.h"

#include <string.h>

/* The lag sets the width of a bin, at 500 to 1000 Hz. Slow streams lag more than this,
 * and so keep 512 bins. */
static const double LAG_SECONDS = 0.1;
static const double LEAST_LAG_FRAMES = 25000;
/* The output's rate over the bandwidth, at least. */
static const double OVERSAMPLING = 2;

enum { FEW_ROWS = 8 };

/* How one track is given out; fixed when it begins. */
typedef struct {
    bool wanted, held; /* the second by a lane, which may give it back */
    uint64_t id;
    bss_span slice;
    int64_t start, decimation;
    double offset; /* cycles a sample */
    double gain;
    bss_fidelity fidelity;
    double energy, breadth, length; /* power, and bandwidth, times input samples; and those */
} delivery;

typedef struct {
    bss_scanner_config config;
    const bss_product_kernels* products;

    bss_survey_shape shape; /* but for a short capture */
    bss_piece_outlet outlet;
    bss_describing* describing; /* or NULL */
    bss_reel reel;
    bss_band_survey survey;
    bss_combiner combiner;
    bss_movers movers;
    delivery deliveries[BSS_MOST_TRACKS];
    uint64_t seen, given; /* tracks, and transmissions */
    float complex* samples;

    /* With more threads, the survey decides one block while the next comes in. */
    bss_workers* background;
    bool has_decided; /* a block that has not been given out */
    bss_coverage coverage;
} scanner;

static void plan_delivery(scanner* self, const bss_track* track, delivery* plan)
{
    const bss_band_survey* survey = &self->survey;
    const double centre = bss_track_centre(track);
    const double reach = fmax(
        OVERSAMPLING * bss_track_width(track) / 2,
        fmax(bss_track_quantile(track, 0.999) - centre, centre - bss_track_quantile(track, 0.001)));
    const bss_span band = {(int64_t)floor(centre - reach), (int64_t)ceil(centre + reach) + 1};
    *plan = (delivery){.wanted = bss_band_survey_wants(survey, track) &&
                                 !bss_movers_hold(&self->movers, survey, track),
                       .id = self->given,
                       .slice = bss_slice_around(&survey->waterfall, band),
                       .offset = bss_band_survey_offset(survey, centre)};
    const int64_t size = bss_slice_size(plan->slice);
    plan->decimation = (int64_t)survey->shape.bins / size;
    plan->start =
        bss_span_overlap(track->time, survey->block).first / plan->decimation * plan->decimation;
    plan->gain = sqrt((double)size / track->power);
    self->given += plan->wanted;
}

static void give_out(const scanner* self, const bss_piece* piece)
{
    if (self->describing) {
        bss_describing_add(self->describing, piece);
    } else {
        bss_announce_piece(&self->outlet, piece);
    }
}

static void announce(const scanner* self, const bss_track* track, const delivery* plan,
                     const float complex* samples, bss_span time, bool last)
{
    bss_piece piece = {.id = plan->id,
                       .transmitter = track->transmitter,
                       .start = plan->start,
                       .time = time,
                       .last = last,
                       .decimation = plan->decimation,
                       .offset = plan->offset,
                       .bandwidth = plan->breadth / plan->length / (double)self->survey.shape.bins,
                       .doppler = NAN,
                       .power = plan->energy / plan->length,
                       .sinr_db = bss_fidelity_db(plan->fidelity),
                       .samples = samples};
    bss_band_survey_signature(&self->survey, track, &piece.signature);
    give_out(self, &piece);
}

static void announce_mover(void* state, bss_lane* lane, size_t output)
{
    scanner* self = state;
    bss_piece* piece = &lane->outputs[output].piece;
    const double rest = BSS_TWO_PI * (bss_lane_middle(lane, &self->survey) - piece->offset);
    float* samples = lane->sources.at[output];
    piece->id = piece->time.first == piece->start ? self->given++ : piece->id;
    self->products->rotate(samples, (const float[2]){0, 0},
                           bss_phasor(rest * (double)(piece->time.first - piece->start)),
                           rest * (double)piece->decimation, samples, bss_piece_length(piece));
    give_out(self, piece);
}

/* The block's samples of one track, mixed down by exactly its offset. */
static float complex* synthesise(scanner* self, const bss_track* track, delivery* plan)
{
    const bss_band_survey* survey = &self->survey;
    const size_t size = bss_slice_size(plan->slice);
    const bss_fidelity fidelity =
        bss_combine_track(&self->combiner, survey, track, plan->slice, plan->gain);
    plan->fidelity.signal += fidelity.signal;
    plan->fidelity.error += fidelity.error;
    memset(self->samples, 0, (survey->shape.rows + 2) * size / 2 * sizeof(float complex));
    for (size_t row = 0; row <= survey->shape.rows; row++) {
        bss_stft_synthesise(bss_transform(self->combiner.transforms, size),
                            self->combiner.rows + row * size, 1, self->samples + row * size / 2);
    }
    float* samples = (float*)(self->samples + size / 2);
    const double middle =
        bss_band_survey_offset(survey, (double)(plan->slice.first + plan->slice.end) / 2);
    const double rest = middle - plan->offset;
    const double cycles = fmod(rest * (double)(survey->block.first - plan->start), 1);
    self->products->rotate(samples, (const float[2]){0, 0}, bss_phasor(BSS_TWO_PI * cycles),
                           BSS_TWO_PI * rest * (double)plan->decimation, samples,
                           survey->shape.rows * size / 2);
    return (float complex*)samples;
}

static void deliver(scanner* self, const bss_track* track, delivery* plan)
{
    const bss_band_survey* survey = &self->survey;
    /* What a lane has taken over ends with one more sample. */
    const bool is_taken = bss_movers_hold(&self->movers, survey, track);
    plan->held = is_taken;
    const bss_span allowed = {0, is_taken ? survey->block.first + 1 : survey->input.end};
    const int64_t end = bss_span_overlap(track->time, allowed).end;
    const bss_span whole = {plan->start, (int64_t)bss_round_up(end, plan->decimation)};
    const bss_span time = bss_span_overlap(whole, survey->block);
    if (!plan->wanted || bss_span_length(time) == 0) {
        return;
    }
    bss_signature unused;
    const double length = (double)bss_span_length(time);
    plan->energy += length * bss_band_survey_signature(survey, track, &unused);
    plan->breadth += length * bss_track_width(track);
    plan->length += length;
    const float complex* samples = synthesise(self, track, plan);
    const int64_t most = BSS_SCANNER_PIECE * plan->decimation;
    for (int64_t first = time.first; first < time.end; first += most) {
        const bss_span piece = bss_span_overlap(time, (bss_span){first, first + most});
        announce(self, track, plan, samples + (first - survey->block.first) / plan->decimation,
                 piece, piece.end == whole.end);
    }
    plan->wanted = !is_taken;
}

static void scan_block(scanner* self)
{
    const bss_tracks* tracks = &self->survey.tracks;
    bss_movers_look(&self->movers, &self->survey);
    for (size_t i = 0; i < tracks->count; i++) {
        const bss_track* track = &tracks->at[i];
        const bool is_back = track->used && self->deliveries[i].held &&
                             track->time.end > self->survey.block.end &&
                             !bss_movers_hold(&self->movers, &self->survey, track);
        if (is_back || (track->used && track->id >= self->seen)) {
            plan_delivery(self, track, &self->deliveries[i]);
        }
        if (track->used) {
            deliver(self, track, &self->deliveries[i]);
        }
    }
    bss_movers_deliver(&self->movers, &self->survey);
    self->seen = tracks->begun;
}

static void begin_capture(scanner* self, int64_t origin, bss_survey_shape shape)
{
    bss_band_survey_restart(&self->survey, shape);
    bss_movers_restart(&self->movers);
    self->outlet.origin = origin;
    self->outlet.end = BSS_STILL_ON;
    self->reel.origin = -origin;
}

/* Tells the survey that the reel is filled up to this sample of the stream. */
static void show_input(scanner* self, int64_t filled)
{
    const int64_t end = filled - self->outlet.origin;
    self->reel.known = bss_span_overlap((bss_span){end - (int64_t)self->reel.ring.frames, end},
                                        self->survey.input);
    bss_band_survey_cover(&self->survey, self->coverage, (uint64_t)self->outlet.origin);
}

static void decide_block(void* state, size_t part, size_t thread)
{
    (void)part, (void)thread;
    scanner* self = state;
    self->has_decided = bss_band_survey_advance(&self->survey, &self->reel, false);
}

static void catch_up(scanner* self)
{
    bss_await_job(self->background);
    if (self->has_decided) {
        self->has_decided = false;
        scan_block(self);
    }
}

/* One thread takes each row while its samples are in cache. More take a block of rows at a time. */
static void scan_on(scanner* self, int64_t filled)
{
    const size_t rows = (size_t)(filled - self->outlet.origin) / (self->shape.bins / 2);
    if (self->background && rows % self->shape.rows != 1) {
        return;
    }
    catch_up(self);
    show_input(self, filled);
    bss_start_job(self->background, decide_block, self);
    if (!self->background) {
        catch_up(self);
    }
}

/* A capture of only a few rows is scanned afresh, with wider bins. */
static void end_capture(scanner* self, int64_t end, int64_t filled)
{
    const int64_t length = end - self->outlet.origin;
    bss_survey_shape shape = self->shape;
    catch_up(self);
    if (length <= FEW_ROWS * (int64_t)shape.bins / 2) {
        shape = bss_survey_shape_within((BSS_BLOCKS_AHEAD + 1) * (double)length);
        shape.rows = bss_min(shape.rows, self->shape.rows);
        begin_capture(self, self->outlet.origin, shape);
    }
    self->outlet.end = self->survey.input.end = length;
    show_input(self, filled);
    while (self->survey.block.end < length) {
        bss_band_survey_advance(&self->survey, &self->reel, true);
        scan_block(self);
    }
    if (self->describing) {
        bss_describing_flush(self->describing);
    }
}

/* Nothing spans a break: what is on ends there, and what follows is a new capture. */
static size_t step(void* state, const bss_step* input)
{
    scanner* self = state;
    const size_t hop = self->shape.bins / 2;
    const int64_t filled = (int64_t)(input->position + hop);
    if (self->outlet.end != BSS_STILL_ON) {
        return 0;
    }
    for (size_t c = 0; c < self->config.antennas; c++) {
        float complex* to =
            (float complex*)self->reel.ring.at[c] + input->position % self->reel.ring.frames;
        self->combiner.kernels->to_complex(self->config.type, to, input->channels[c], 1, hop);
    }
    self->coverage = (bss_coverage){bss_max(self->coverage.first, input->coverage.first),
                                    input->coverage.end ? input->coverage.end : self->coverage.end,
                                    input->coverage.edge};
    if (input->break_at < input->position + input->frames) {
        end_capture(self, (int64_t)input->break_at, filled);
        begin_capture(self, (int64_t)input->break_at, self->shape);
    }
    if (input->frames < hop) {
        end_capture(self, (int64_t)(input->position + input->frames), filled);
    } else {
        scan_on(self, filled);
    }
    return 0;
}

static void report(const void* state, bss_fields* fields)
{
    const scanner* self = state;
    const bss_band_survey* survey = &self->survey;
    bss_await_job(self->background);
    int64_t active = (int64_t)bss_movers_active(&self->movers);
    for (size_t i = 0; i < survey->tracks.count; i++) {
        const bss_track* track = &survey->tracks.at[i];
        active += track->used && self->deliveries[i].wanted &&
                  bss_span_overlap(track->time, survey->input).end > survey->block.end;
    }
    bss_add_integer(fields, "transmissions", (int64_t)self->given);
    bss_add_integer(fields, "active", active);
    bss_add_integer(fields, "transmitters", (int64_t)survey->tracks.labels.count);
    bss_add_integer(fields, "dropped", (int64_t)survey->tracks.dropped);
    bss_add_number(fields, "noise_db", 10 * log10(bss_floor_median(&survey->floor)));
    if (!self->config.align || self->config.antennas == 1) {
        static const double none[BSS_MAX_CHANNELS];
        bss_add_numbers(fields, "delays", none, self->config.antennas);
        bss_add_numbers(fields, "clock_ppm", none, self->config.antennas);
        bss_add_numbers(fields, "frequency_offsets", none, self->config.antennas);
    }
    bss_add_number(fields, "lag", (double)bss_survey_lag(self->shape) / self->config.rate);
}

bss_scanner_config bss_scanner_defaults(size_t antennas, double rate)
{
    return (bss_scanner_config){
        .antennas = antennas, .type = BSS_COMPLEX, .rate = rate, .align = true, .threads = 1};
}

static bss_status check(const bss_scanner_config* config, bss_error* error)
{
    BSS_TRY(bss_check_range(error, "antennas", (double)(ptrdiff_t)config->antennas, 1,
                            BSS_MAX_CHANNELS));
    BSS_TRY(bss_check_range(error, "type", config->type, BSS_REAL, BSS_COMPLEX));
    BSS_TRY(bss_check_range(error, "rate", config->rate, 1, 1e10));
    BSS_TRY(bss_check_range(error, "threads", (double)(ptrdiff_t)config->threads, 1, INFINITY));
    BSS_TRY(bss_check_range(error, "bandwidth", config->bandwidth, 0, config->rate));
    if (config->bandwidth == 0 && config->offset != 0) {
        return bss_fail(error, BSS_BAD_ARGUMENT, "a band at an offset of %g Hz needs a bandwidth",
                        config->offset);
    }
    if (!(fabs(config->offset) + config->bandwidth / 2 <= config->rate / 2)) {
        return bss_fail(error, BSS_BAD_ARGUMENT,
                        "the band from %g to %g Hz lies outside the capture, which reaches %g Hz "
                        "on either side of its centre",
                        config->offset - config->bandwidth / 2,
                        config->offset + config->bandwidth / 2, config->rate / 2);
    }
    return BSS_OK;
}

bss_status bss_scanner_create(const bss_scanner_config* config, bss_receiver** receiver,
                              bss_error* error)
{
    BSS_TRY(check(config, error));
    bss_arena arena = {0};
    scanner* self = BSS_TAKE(&arena, scanner, 1);
    if (!self) {
        return bss_out_of_memory(error);
    }
    const bss_survey_shape shape =
        bss_survey_shape_within(fmax(LAG_SECONDS * config->rate, LEAST_LAG_FRAMES));
    const size_t hop = shape.bins / 2;
    bss_workers* workers = bss_workers_take(&arena, config->threads);
    self->config = *config;
    self->shape = shape;
    self->outlet = (bss_piece_outlet){config->listener, config->antennas, config->rate, 0, 0};
    self->describing =
        config->describe ? bss_describing_take(&arena, workers, &self->outlet) : NULL;
    self->products = bss_product_kernels_select();
    bss_band_survey_init(&self->survey, &arena, config->antennas, shape, workers);
    /* Two blocks. Their rows overlap by one hop, and after a break they lie across the steps. */
    const size_t hops = workers ? 2 * shape.rows + 2 : FEW_ROWS + 1;
    self->reel.ring = bss_signals_take(&arena, BSS_COMPLEX, config->antennas, hops * hop);
    self->combiner = bss_combiner_take(&arena, &self->survey, 0);
    self->samples = BSS_TAKE(&arena, float complex, (shape.rows + 2) * hop);
    self->survey.one_sided = config->type == BSS_REAL;
    bss_band_survey_select(&self->survey, config->offset / config->rate,
                           config->bandwidth / config->rate);
    bss_movers_init(&self->movers, &arena, config->antennas, shape,
                    &(bss_lane_outlet){announce_mover, self, false});
    self->background = bss_workers_take(&arena, workers ? 2 : 1);
    if (arena.failed) {
        bss_arena_free(&arena);
        return bss_out_of_memory(error);
    }
    begin_capture(self, 0, shape);

    bss_decoder decoder = {.channels = config->antennas,
                           .type = config->type,
                           .rate = config->rate,
                           .listener = config->listener,
                           .only_reads = true,
                           .step_frames = hop,
                           .flush_frames = hop,
                           .state = self,
                           .step = step,
                           .report = report};
    if (config->align) {
        bss_calibrate_decoder(bss_max(bss_survey_lag(shape), 1 << 16), &arena, &decoder);
    }
    return bss_receiver_create(&arena, &decoder, receiver, error);
}
