/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/lane.h"

#include "base/numbers.h"

#include <gnuradio/bss/core/scanner.h>

#include <string.h>

/* Tuned frames, at 2 to 4 for each independent sample. A hop of the follower is a quarter of it. */
enum { LONGEST_LOOK = 16384 };
_Static_assert(LONGEST_LOOK / 4 <= BSS_SCANNER_PIECE, "a hop must fit in a piece");

/* A follower that restarts this often, over about ten blocks, is among bursts: the survey's work.
 */
static const double MOST_UNREST = 2.5, UNREST_KEPT = 0.9;

void bss_lane_init(bss_lane* lane, bss_arena* arena, size_t antennas, bss_survey_shape shape)
{
    const bss_follower_config config = {
        .type = BSS_COMPLEX, .channels = antennas, .longest = LONGEST_LOOK};
    lane->follower = bss_follower_take(&config, arena, &lane->stage);
    const size_t room =
        lane->stage.history + lane->stage.reach + bss_survey_lag(shape) + shape.bins;
    lane->queue = bss_signals_take(arena, BSS_COMPLEX, antennas, room);
    lane->sources = bss_signals_take(arena, BSS_COMPLEX, antennas, lane->stage.hop);
}

static bss_signals waiting(const bss_lane* lane)
{
    return bss_signals_part(&lane->queue, lane->stage.history, (size_t)(lane->tuned - lane->done));
}

/* Queues the frames up to input sample `end`. They keep the input's scale. */
static void tune(bss_lane* lane, const bss_band_survey* survey, int64_t end)
{
    const bss_waterfall* waterfall = &survey->waterfall;
    const int64_t hop = (int64_t)waterfall->hop;
    const int64_t first = lane->origin + lane->tuned * lane->decimation;
    const size_t frames = bss_divide_up(bss_span_length((bss_span){first, end}), lane->decimation);
    const bss_tuning tuning = {lane->bins, lane->slice, {first / hop, (end + hop - 1) / hop + 1}};
    const size_t skipped = (size_t)(first % hop / lane->decimation);
    for (size_t c = 0; c < lane->queue.count && frames > 0; c++) {
        const float gain = (float)(lane->gains[c] / sqrt((double)lane->decimation));
        const float complex* tuned =
            bss_waterfall_tune(waterfall, waterfall->transforms, c, &tuning, gain,
                               (float complex*)survey->tuned.at[c]);
        float complex* to = (float complex*)waiting(lane).at[c] + (lane->tuned - lane->done);
        memcpy(to, tuned + skipped, frames * sizeof *to);
    }
    lane->tuned += (int64_t)frames;
}

static int64_t known_end(const bss_band_survey* survey)
{
    const bss_span known = {0, (survey->waterfall.rows - 1) * (int64_t)survey->waterfall.hop};
    return bss_span_overlap(known, survey->input).end;
}

bss_fading_verdict bss_lane_try(bss_lane* lane, const bss_band_survey* survey, bss_span bins,
                                double centre, double width, int64_t start,
                                const bss_matrix* signatures)
{
    const bss_span wide = {(int64_t)floor(centre - width), (int64_t)ceil(centre + width) + 1};
    lane->bins = bins;
    lane->slice = bss_slice_around(&survey->waterfall, bss_span_hull(bins, wide));
    lane->width = width;
    lane->decimation = (int64_t)survey->shape.bins / bss_slice_size(lane->slice);
    lane->origin = start / lane->decimation * lane->decimation;
    lane->done = lane->tuned = 0;
    for (size_t c = 0; c < lane->queue.count; c++) {
        lane->gains[c] = survey->floor.gain[c];
    }
    tune(lane, survey, known_end(survey));
    const bss_signals x = waiting(lane);
    bss_fading_verdict verdict = bss_follower_judge(lane->follower, &x, signatures, true);
    if (verdict == BSS_NO_SIGN_OF_FADING &&
        bss_follower_fades_between_edges(lane->follower, &x, signatures)) {
        verdict = BSS_FADES;
    }
    lane->busy = verdict == BSS_FADES;
    lane->tuned = 0; /* what lies past the block is tuned again when its turn comes */
    if (lane->busy) {
        bss_follower_restart(lane->follower, NULL);
        lane->restarts = lane->unrest = 0;
        memset(lane->outputs, 0, sizeof lane->outputs);
    }
    return verdict;
}

static void open_output(bss_lane* lane, bss_band_survey* survey, size_t port, size_t frames)
{
    const float* y = lane->sources.at[port];
    const float* next = y + BSS_COMPLEX;
    double complex turn = 0;
    survey->waterfall.samples->correlate(BSS_COMPLEX, &next, 1, &y, 1, frames - 1, &turn);
    lane->outputs[port] =
        (bss_lane_output){.open = true,
                          .piece = {.transmitter = bss_new_label(&survey->tracks.labels),
                                    .start = lane->origin + lane->done * lane->decimation,
                                    .decimation = lane->decimation,
                                    .offset = bss_lane_middle(lane, survey) +
                                              carg(turn) / BSS_TWO_PI / (double)lane->decimation,
                                    .bandwidth = lane->width / (double)survey->shape.bins,
                                    .samples = (const float complex*)y}};
}

/* Its power and its SINR are means so far. */
static void measure_output(bss_lane* lane, size_t port, size_t frames, const bss_event* status)
{
    bss_piece* piece = &lane->outputs[port].piece;
    const bss_field* mixing = bss_event_field(status, "mixing");
    const double complex* column = (const double complex*)mixing->values + port;
    const double complex turn = bss_phasor(-carg(column[0]));
    for (size_t c = 0; c < mixing->rows; c++) {
        piece->signature.at[c] = column[c * mixing->columns] * turn / lane->gains[c];
    }
    piece->signature.at[0] = creal(piece->signature.at[0]);
    lane->outputs[port].frames += (double)frames;
    const double share = (double)frames / lane->outputs[port].frames;
    const double power =
        bss_signature_normalise(&piece->signature, mixing->rows) / (double)mixing->rows;
    const double sinr_db = bss_event_field(status, "sinr_db")->values[port];
    piece->power += share * (power - piece->power);
    piece->sinr_db += isnan(sinr_db) ? 0 : share * (sinr_db - piece->sinr_db);
    piece->doppler = bss_event_field(status, "doppler")->values[port] / (double)lane->decimation;
}

/* A source that has gone ends with one frame of silence, since no piece may be empty. */
static void give_out(bss_lane* lane, bss_band_survey* survey, size_t frames, bool last,
                     const bss_lane_outlet* outlet)
{
    bss_ports ports;
    bss_fields fields;
    fields.count = 0;
    bss_follower_ports(lane->follower, &ports);
    lane->stage.report(lane->stage.state, &fields);
    const bss_event status = {.fields = fields.items, .field_count = fields.count};
    const double restarts = bss_event_field(&status, "restarts")->number;
    lane->unrest += restarts - lane->restarts;
    lane->restarts = restarts;
    const int64_t first = lane->origin + lane->done * lane->decimation;
    for (size_t port = 0; port < ports.count; port++) {
        bss_lane_output* output = &lane->outputs[port];
        if (ports.heard[port] && !output->open) {
            open_output(lane, survey, port, frames);
        }
        if (ports.heard[port]) {
            measure_output(lane, port, frames, &status);
        }
        if (output->open) {
            output->piece.time = (bss_span){
                first, first + (ports.heard[port] ? (int64_t)frames : 1) * lane->decimation};
            output->piece.last = last || !ports.heard[port];
            outlet->take(outlet->state, lane, port);
            output->open = !output->piece.last;
        }
    }
}

size_t bss_lane_most_ahead(const bss_lane* lane)
{
    return lane->stage.hop;
}

void bss_lane_advance(bss_lane* lane, bss_band_survey* survey, int64_t end,
                      const bss_lane_outlet* outlet)
{
    const bss_stage* stage = &lane->stage;
    const int64_t due = survey->block.end + (int64_t)survey->waterfall.hop;
    const bool goes_on = end > survey->block.end && lane->unrest < MOST_UNREST;
    const int64_t horizon = outlet->is_in_step && goes_on ? known_end(survey) : survey->block.end;
    lane->busy = goes_on;
    lane->unrest *= UNREST_KEPT;
    tune(lane, survey, end < horizon ? end : horizon);
    while (!outlet->is_in_step || lane->origin + lane->done * lane->decimation < due) {
        const bss_signals x = waiting(lane);
        const size_t need = stage->need(stage->state);
        /* One is kept back for the last piece. */
        if (x.frames < (goes_on && !outlet->is_in_step ? need + 1 : 1)) {
            return;
        }
        const bss_window window = {bss_read(&x),    lane->sources.at,     bss_min(need, x.frames),
                                   x.frames < need, (uint64_t)lane->done, .break_at = UINT64_MAX};
        const size_t frames = stage->step(stage->state, &window);
        if (frames > 0) {
            give_out(lane, survey, frames, frames == x.frames && !goes_on, outlet);
        }
        for (size_t c = 0; c < x.count; c++) {
            memmove(lane->queue.at[c], lane->queue.at[c] + frames * BSS_COMPLEX,
                    (stage->history + x.frames - frames) * sizeof(float complex));
        }
        lane->done += (int64_t)frames;
    }
}
