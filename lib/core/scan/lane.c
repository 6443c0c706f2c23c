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
    const bss_span rows = {first / hop, (end + hop - 1) / hop + 1};
    const size_t skipped = (size_t)(first % hop / lane->decimation);
    for (size_t c = 0; c < lane->queue.count && frames > 0; c++) {
        const float gain = (float)(lane->gains[c] / sqrt((double)lane->decimation));
        const float complex* tuned = bss_waterfall_tune_slice(
            waterfall, c, lane->bins, lane->slice, rows, gain, (float complex*)survey->tuned.at[c]);
        float complex* to = (float complex*)waiting(lane).at[c] + (lane->tuned - lane->done);
        memcpy(to, tuned + skipped, frames * sizeof *to);
    }
    lane->tuned += (int64_t)frames;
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
    const int64_t known = (survey->waterfall.rows - 1) * (int64_t)survey->waterfall.hop;
    tune(lane, survey, bss_span_overlap((bss_span){0, known}, survey->input).end);
    const bss_signals x = waiting(lane);
    const bss_fading_verdict verdict = bss_follower_judge(lane->follower, &x, signatures, true);
    lane->busy = verdict == BSS_FADES;
    lane->tuned = 0; /* what lies past the block is tuned again when its turn comes */
    if (lane->busy) {
        bss_follower_restart(lane->follower, NULL, true);
        lane->restarts = lane->unrest = 0;
        memset(lane->outputs, 0, sizeof lane->outputs);
    }
    return verdict;
}

static void open_output(bss_lane* lane, bss_band_survey* survey, size_t port, size_t frames,
                        const bss_lane_outlet* outlet)
{
    const float* y = lane->sources.at[port];
    const float* next = y + BSS_COMPLEX;
    double complex turn = 0;
    survey->waterfall.samples->correlate(BSS_COMPLEX, &next, 1, &y, 1, frames - 1, &turn);
    lane->outputs[port] = (bss_lane_output){.open = true,
                                            .id = (*outlet->given)++,
                                            .transmitter = survey->tracks.labels++,
                                            .start = lane->origin + lane->done * lane->decimation,
                                            .shift = carg(turn)};
}

static void measure_output(bss_lane* lane, size_t port, size_t frames, const bss_event* status)
{
    bss_lane_output* output = &lane->outputs[port];
    const bss_field* mixing = bss_event_field(status, "mixing");
    const double complex* column = (const double complex*)mixing->values + port;
    const double complex turn = bss_phasor(-carg(column[0]));
    for (size_t c = 0; c < mixing->rows; c++) {
        output->signature.at[c] = column[c * mixing->columns] * turn / lane->gains[c];
    }
    output->signature.at[0] = creal(output->signature.at[0]);
    output->frames += (double)frames;
    output->energy += (double)frames * bss_signature_normalise(&output->signature, mixing->rows) /
                      (double)mixing->rows;
    const double sinr_db = bss_event_field(status, "sinr_db")->values[port];
    output->sinr_db += (double)frames / output->frames * (sinr_db - output->sinr_db);
    output->doppler = bss_event_field(status, "doppler")->values[port];
}

static void announce(bss_lane* lane, const bss_band_survey* survey, size_t port, size_t frames,
                     bool last, const bss_lane_outlet* outlet)
{
    bss_lane_output* output = &lane->outputs[port];
    const double rate = outlet->rate / (double)lane->decimation;
    const double middle =
        bss_band_survey_offset(survey, (double)(lane->slice.first + lane->slice.end) / 2);
    const int64_t first = lane->origin + lane->done * lane->decimation;
    const int64_t elapsed = (first - output->start) / lane->decimation;
    const bss_span time = {first, first + (int64_t)frames * lane->decimation};
    float* samples = lane->sources.at[port];
    survey->waterfall.transforms[0].kernels->rotate(samples, (const float[2]){0, 0},
                                                    bss_phasor(-output->shift * (double)elapsed),
                                                    -output->shift, samples, frames);
    bss_fields fields;
    fields.count = 0;
    bss_add_integer(&fields, "id", (int64_t)output->id);
    bss_add_flag(&fields, "first", elapsed == 0);
    bss_add_flag(&fields, "last", last);
    bss_add_integer(&fields, "start", output->start);
    bss_add_integer(&fields, "end", bss_span_overlap(time, survey->input).end);
    bss_add_number(&fields, "offset", middle * outlet->rate + output->shift / BSS_TWO_PI * rate);
    bss_add_number(&fields, "rate", rate);
    bss_add_integer(&fields, "transmitter", (int64_t)output->transmitter);
    bss_add_number(&fields, "bandwidth", lane->width * outlet->rate / (double)survey->shape.bins);
    bss_add_number(&fields, "power_db", 10 * log10(output->energy / output->frames));
    bss_add_number(&fields, "sinr_db", output->sinr_db);
    bss_add_number(&fields, "doppler", output->doppler * rate);
    bss_add_matrix(&fields, "signature", output->signature.at, lane->queue.count, 1);
    bss_add_samples(&fields, "samples", (float complex*)samples, frames);
    bss_announce(&outlet->listener, "transmission", (uint64_t)first, BSS_WHOLE_STREAM, &fields);
    output->open = !last;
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
    for (size_t port = 0; port < ports.count; port++) {
        if (ports.heard[port]) {
            if (!lane->outputs[port].open) {
                open_output(lane, survey, port, frames, outlet);
            }
            measure_output(lane, port, frames, &status);
            announce(lane, survey, port, frames, last, outlet);
        } else if (lane->outputs[port].open) {
            announce(lane, survey, port, 1, true, outlet);
        }
    }
}

void bss_lane_advance(bss_lane* lane, bss_band_survey* survey, int64_t end,
                      const bss_lane_outlet* outlet)
{
    const bss_stage* stage = &lane->stage;
    lane->busy = end > survey->block.end && lane->unrest < MOST_UNREST;
    lane->unrest *= UNREST_KEPT;
    tune(lane, survey, end < survey->block.end ? end : survey->block.end);
    for (;;) {
        const bss_signals x = waiting(lane);
        const size_t need = stage->need(stage->state);
        if (x.frames < (lane->busy ? need + 1 : 1)) { /* one is kept back for the last piece */
            return;
        }
        const bss_window window = {bss_read(&x),    lane->sources.at,     bss_min(need, x.frames),
                                   x.frames < need, (uint64_t)lane->done, .break_at = UINT64_MAX};
        const size_t frames = stage->step(stage->state, &window);
        if (frames > 0) {
            give_out(lane, survey, frames, frames == x.frames, outlet);
        }
        for (size_t c = 0; c < x.count; c++) {
            memmove(lane->queue.at[c], lane->queue.at[c] + frames * BSS_COMPLEX,
                    (stage->history + x.frames - frames) * sizeof(float complex));
        }
        lane->done += (int64_t)frames;
    }
}
