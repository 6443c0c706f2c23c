/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/pipeline.h"

#include "psk/channel.h"
#include "psk/intake.h"

#include <string.h>

enum { FEWEST_SURVIVORS = 4 };
/* A channel serves bands down to this share of its width. A narrower one has its own. */
#define NARROWEST_SHARE 0.25
#define MINOR_SHARE 0.1
#define SIDELOBES 0.3    /* of a band's density, one width from its centre */
#define HINTED_WIDTH 1.5 /* symbol rates */

struct bss_psk_pipeline {
    bss_psk_workspace workspace;
    bss_psk_intake intake;
    size_t channel_count;
    bss_psk_channel* channels;
};

static double apart(const bss_psk_band* a, const bss_psk_band* b)
{
    return fabs(remainder(a->centre - b->centre, 1));
}

static bool overlap(const bss_psk_band* a, const bss_psk_band* b)
{
    return (a->width + b->width) / 2 - apart(a, b) > fmin(a->width, b->width) / 4;
}

static bss_psk_band united(bss_psk_band band, double centre, double width)
{
    const double other = band.centre + remainder(centre - band.centre, 1);
    const double low = fmin(band.centre - band.width / 2, other - width / 2);
    const double high = fmax(band.centre + band.width / 2, other + width / 2);
    band.centre = remainder((low + high) / 2, 1);
    band.width = fmin(high - low, 1);
    return band;
}

/* Whether its signals leave nothing but noise. */
static bool is_explained(const bss_psk_channel* channel)
{
    return channel->model.count > 0 && channel->hunt.retry_at == INT64_MAX &&
           !channel->hunt.running;
}

static bool serves(const bss_psk_channel* channel, const bss_psk_band* band)
{
    const bool whole_input = channel->band.width > 0.5;
    const double reach = fmax(channel->tuning.pass, 0.7 * channel->band.width);
    bool has_it = is_explained(channel);
    for (size_t s = 0; s < channel->model.count; s++) {
        const bss_psk_description signal =
            bss_psk_describe_signal(channel, &channel->model.signals[s]);
        has_it |= fabs(signal.offset - band->centre) < band->width / 4 &&
                  band->width < 2.5 * signal.symbol_rate && band->width > signal.symbol_rate / 2;
    }
    return (apart(&channel->band, band) + band->width / 2 < reach ||
            (whole_input && apart(&channel->band, band) < 0.15)) &&
           (has_it || band->width > NARROWEST_SHARE * channel->band.width);
}

/* Widens or moves a channel to take in a band as well as its signals. False if they are too unlike.
 */
static bool retune(bss_psk_pipeline* self, bss_psk_channel* channel, const bss_psk_band* band)
{
    bss_psk_band both =
        channel->model.count ? *band : united(*band, channel->band.centre, channel->band.width);
    double narrowest = fmin(band->width, channel->band.width);
    for (size_t s = 0; s < channel->model.count; s++) {
        const bss_psk_description signal =
            bss_psk_describe_signal(channel, &channel->model.signals[s]);
        both = united(both, signal.offset, signal.symbol_rate * (1 + signal.roll_off));
        narrowest = fmin(narrowest, 2 * signal.symbol_rate);
    }
    both.clearance = INFINITY;
    both.density = fmax(band->density, channel->band.density);
    if (!overlap(&channel->band, band) || narrowest < NARROWEST_SHARE * both.width ||
        band->density < SIDELOBES * channel->band.density) {
        return false;
    }
    if (bss_psk_input_time(channel, (double)channel->at) < (double)self->intake.history.from &&
        channel->model.count > 0) {
        return true; /* once it has caught up */
    }
    bss_psk_channel_tune(channel, &self->intake.history, &both, 0);
    return true;
}

static double power_of(const bss_psk_band* band)
{
    return band->density * band->width;
}

/* A closed channel, the longest so; or else the weakest with no signal that has failed, or whose
 * band has far less power. A burst leaves ripples in the finest survey, and their channels wait
 * long. */
static bss_psk_channel* spare_channel(bss_psk_pipeline* self, const bss_psk_band* band)
{
    bss_psk_channel* spare = NULL;
    for (size_t i = 0; i < self->channel_count; i++) {
        bss_psk_channel* channel = &self->channels[i];
        if (!channel->open && (!spare || channel->fed < spare->fed)) {
            spare = channel;
        }
    }
    if (spare) {
        return spare;
    }
    for (size_t i = 0; i < self->channel_count; i++) {
        bss_psk_channel* channel = &self->channels[i];
        const bool is_minor = power_of(&channel->band) < MINOR_SHARE * power_of(band);
        /* Closed for a ripple of its own, it would return and search the same samples again. */
        const bool is_ripple =
            overlap(&channel->band, band) && power_of(band) < power_of(&channel->band);
        const bool has_failed = channel->hunt.failures > 1 && !is_ripple;
        if (channel->model.count == 0 && (has_failed || is_minor) && band->until > channel->fed &&
            (!spare || power_of(&channel->band) < power_of(&spare->band))) {
            spare = channel;
        }
    }
    if (spare) {
        bss_psk_channel_close(spare, &self->workspace);
    }
    return spare;
}

static void place(bss_psk_pipeline* self, const bss_psk_band* band)
{
    uint64_t from = band->from;
    uint64_t dealt_with = 0;
    unsigned failures = 0;
    for (size_t i = 0; i < self->channel_count; i++) {
        bss_psk_channel* channel = &self->channels[i];
        if (channel->open && serves(channel, band)) {
            channel->band.until =
                band->until > channel->band.until ? band->until : channel->band.until;
            channel->samples.floor +=
                0.25 * (band->floor / channel->tuning.ratio - channel->samples.floor);
            return;
        }
        if (!channel->open && channel->fed > 0 && serves(channel, band)) {
            dealt_with = bss_max(dealt_with, channel->fed);
            /* A band that the survey loses for a moment is no likelier to hold PSK after it. */
            if (bss_psk_input_time(channel, (double)channel->hunt.retry_at) > (double)from) {
                failures = bss_max(failures, channel->hunt.failures);
            }
        }
    }
    for (size_t i = 0; i < self->channel_count; i++) {
        if (self->channels[i].open && retune(self, &self->channels[i], band)) {
            return;
        }
    }
    for (size_t i = 0; i < self->channel_count;
         i++) { /* either may find a signal that they share */
        const bss_psk_channel* channel = &self->channels[i];
        if (channel->open && overlap(&channel->band, band) && channel->band.width < band->width) {
            from = bss_min(from, (uint64_t)bss_psk_input_time(channel, (double)channel->at));
        }
    }
    bss_psk_channel* spare = spare_channel(self, band);
    if (spare) {
        bss_psk_channel_tune(spare, &self->intake.history, band, bss_max(from, dealt_with));
        spare->hunt.failures = failures;
    }
}

/* Leaves the bands in which a signal of the kind that the user has described can lie. */
static void apply_hint(const bss_psk_pipeline* self, bss_psk_bands* bands)
{
    const bss_psk_receiver_config* config = &self->workspace.config;
    const double rate = config->known.symbol_rate / config->rate;
    const double offset = config->known.offset / config->rate;
    size_t kept = 0;
    for (size_t i = 0; i < bands->count; i++) {
        const bss_psk_band* band = &bands->items[i];
        if (band->width > 0.7 * rate && band->width * NARROWEST_SHARE < (rate > 0 ? 2 * rate : 1) &&
            !(fabs(offset - band->centre) > band->width / 2)) {
            bands->items[kept++] = *band;
        }
    }
    bands->count = kept;
    if (rate > 0 && !isnan(offset)) {
        bands->count = 1;
        bands->items[0] = (bss_psk_band){offset,
                                         HINTED_WIDTH * rate,
                                         .floor = bands->floor,
                                         .clearance = INFINITY,
                                         .from = self->intake.history.from,
                                         .until = UINT64_MAX};
    }
}

static bool may_have_sidelobes(const bss_psk_channel* channel)
{
    const double rectangle_like = 0.6; /* a roll-off */
    bool may = !is_explained(channel);
    for (size_t s = 0; s < channel->model.count; s++) {
        may |= channel->model.signals[s].pulse.roll_off > rectangle_like;
    }
    return may;
}

/* Whether a stronger band's sidelobes could account for this one, if its pulses were rectangles:
 * they fall with the square of the distance. A wide band that holds a much stronger one likewise.
 */
static bool is_overshadowed(const bss_psk_pipeline* self, const bss_psk_band* band)
{
    bool overshadowed = false;
    for (size_t i = 0; i < self->channel_count; i++) {
        const bss_psk_band* other = &self->channels[i].band;
        const double distance = fmax(apart(band, other), 0.4 * band->width) / other->width;
        overshadowed |= self->channels[i].open && may_have_sidelobes(&self->channels[i]) &&
                        other != band &&
                        band->density * pow(fmax(distance, 0.5), 2) < SIDELOBES * other->density &&
                        (distance > 0.5 || band->width < NARROWEST_SHARE * other->width);
    }
    return overshadowed;
}

static void advance(void* state, bss_psk_bands* bands, bool last)
{
    bss_psk_pipeline* self = state;
    apply_hint(self, bands);
    for (size_t i = 0; i < bands->count; i++) {
        place(self, &bands->items[i]);
    }
    for (size_t i = 0; i < self->channel_count; i++) {
        self->channels[i].overshadowed =
            self->channels[i].open && is_overshadowed(self, &self->channels[i].band);
    }
    for (size_t i = 0; i < self->channel_count; i++) {
        bss_psk_channel* channel = &self->channels[i];
        if (channel->open) {
            bss_psk_channel_run(channel, &self->workspace, &self->intake.history);
        }
        const bool idle =
            channel->model.count == 0 &&
            bss_psk_input_time(channel, (double)channel->hunt.from) > (double)channel->band.until;
        if (channel->open && last) {
            bss_psk_channel_close(channel, &self->workspace);
        } else if (channel->open && idle) {
            channel->open = false;
            channel->fed = (uint64_t)bss_psk_input_time(channel, (double)channel->hunt.from);
        }
    }
}

bss_psk_pipeline* bss_psk_pipeline_take(bss_arena* arena, const bss_psk_receiver_config* config,
                                        size_t most_overlapped, size_t channels, bool may_lag)
{
    enum { WAVEFORM_TAPS = 16 };
    bss_psk_pipeline* self = BSS_TAKE(arena, bss_psk_pipeline, 1);
    if (!self) {
        return NULL;
    }
    bss_psk_workspace* workspace = &self->workspace;
    workspace->config = *config;
    workspace->block =
        bss_psk_block_take(arena, config->antennas, config->survivors, config->threads);
    workspace->acquirer = bss_psk_acquirer_take(arena, workspace->block, config->antennas);
    workspace->most_overlapped = most_overlapped;
    workspace->outputs = bss_psk_outputs_take(arena, config);
    workspace->interpolator = bss_interpolator_take(arena, BSS_COMPLEX, WAVEFORM_TAPS);
    workspace->waveform = bss_arena_take_raw(arena, BSS_PSK_MAX_PIECE, sizeof(float complex));
    self->intake = bss_psk_intake_take(arena, config->type, config->antennas,
                                       may_lag ? config->threads : 1, advance, self);
    self->channel_count = channels;
    self->channels = BSS_TAKE(arena, bss_psk_channel, channels);
    for (size_t i = 0; i < channels && self->channels; i++) {
        bss_psk_channel_take(&self->channels[i], arena, config->type, config->antennas);
    }
    if (!arena->failed) {
        bss_interpolator_set(&workspace->interpolator, bss_sinc_design(WAVEFORM_TAPS, 0.36));
    }
    return self;
}

size_t bss_psk_pipeline_step(bss_psk_pipeline* pipeline, const float* const* antennas, size_t from,
                             size_t end, double effort)
{
    bss_psk_workspace* workspace = &pipeline->workspace;
    workspace->effort = effort;
    workspace->shed = 0;
    workspace->block->survivors =
        bss_max((size_t)((double)workspace->config.survivors * effort * effort), FEWEST_SURVIVORS);
    bss_psk_intake_add(&pipeline->intake, antennas, from, end);
    return workspace->shed;
}

void bss_psk_pipeline_flush(bss_psk_pipeline* pipeline)
{
    bss_psk_intake_flush(&pipeline->intake);
}

void bss_psk_pipeline_restart(bss_psk_pipeline* pipeline)
{
    memset(pipeline->workspace.reached, 0, sizeof pipeline->workspace.reached);
    for (size_t i = 0; i < pipeline->channel_count; i++) {
        pipeline->channels[i].fed = 0;
        pipeline->channels[i].open = false;
        pipeline->channels[i].model = (bss_psk_model){0};
    }
    bss_psk_block_forget(pipeline->workspace.block);
    bss_psk_intake_restart(&pipeline->intake, 0);
    bss_psk_outputs_restart(pipeline->workspace.outputs);
}

const bss_psk_output* bss_psk_pipeline_output(const bss_psk_pipeline* pipeline, size_t index)
{
    return bss_psk_output_at(pipeline->workspace.outputs, index);
}

uint64_t bss_psk_pipeline_settled(const bss_psk_pipeline* pipeline)
{
    /* While nothing is on, the finest survey may yet find a band as far back as it looks. */
    const bool any = bss_psk_outputs_taken(pipeline->workspace.outputs) > 0;
    double settled = fmax((double)pipeline->intake.history.to - (any ? 0 : BSS_PSK_HISTORY), 0);
    for (size_t i = 0; i < pipeline->channel_count; i++) {
        const bss_psk_channel* channel = &pipeline->channels[i];
        const bool matters =
            channel->open && (channel->model.count > 0 || channel->hunt.failures == 0);
        settled =
            matters ? fmin(settled, bss_psk_input_time(channel, (double)channel->at)) : settled;
    }
    return (uint64_t)settled;
}

const char* bss_psk_pipeline_reason(const bss_psk_pipeline* pipeline)
{
    static const char* const reasons[] = {
        [BSS_PSK_NO_BAND] =
            "nothing stands above the noise for long enough, in a band that a signal could fill",
        [BSS_PSK_NO_RATE] =
            "a band is occupied, but it has no symbol rate: it may be noise, FM or OFDM",
        [BSS_PSK_NO_CARRIER] = "a band has a symbol rate, but no carrier of PSK or QAM: another "
                               "modulation, or too weak",
        [BSS_PSK_NO_FIT] = "a band is occupied, but no constellation fits: "
                           "another modulation, too weak, or too many signals",
        [BSS_PSK_OTHER_KIND] = "a band is occupied, but by a signal that repeats or has a constant "
                               "envelope, such as a radar, FM or FSK",
    };
    const bss_psk_workspace* workspace = &pipeline->workspace;
    const size_t* reached = workspace->reached;
    if (bss_psk_outputs_found(workspace->outputs) > 0) {
        return "the signals have ended";
    }
    if (reached[BSS_PSK_FOUND] > 0) {
        return "a signal was found, but it was too brief, or fits neither what was given nor a pin";
    }
    /* Among many searches of noise, a few find a line by chance. */
    const size_t all = reached[BSS_PSK_NO_RATE] + reached[BSS_PSK_NO_CARRIER] +
                       reached[BSS_PSK_NO_FIT] + reached[BSS_PSK_OTHER_KIND];
    bss_psk_progress usual = BSS_PSK_OTHER_KIND;
    for (size_t so_far = reached[usual]; usual > BSS_PSK_NO_BAND && 4 * so_far <= all;) {
        so_far += reached[--usual];
    }
    return usual == BSS_PSK_NO_RATE && workspace->config.known.symbol_rate > 0
               ? "a band is occupied, but not by a signal at the symbol rate given"
               : reasons[usual];
}

void bss_psk_pipeline_report(const bss_psk_pipeline* pipeline, bss_fields* fields)
{
    const bss_psk_workspace* workspace = &pipeline->workspace;
    const size_t on = bss_psk_outputs_taken(workspace->outputs);
    bss_add_integer(fields, "signals", (int64_t)on);
    bss_add_integer(fields, "found", bss_psk_outputs_found(workspace->outputs));
    if (on == 0) {
        bss_add_text(fields, "reason", bss_psk_pipeline_reason(pipeline));
    }
    bss_add_number(fields, "survivors", workspace->survivors / fmax(workspace->searches, 1));
}
