/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Chooses the windows in which a channel looks for new signals, and adopts what is found.
 *
 * A window is a stretch of steady power. A short one is tried first; longer ones, which show
 * fainter lines, follow while the residual is not flat. What is found in a window's middle is then
 * followed back to its first symbol. */
#include "psk/channel.h"

#include "psk/edges.h"

enum {
    SEGMENT = BSS_PSK_SEGMENT,
    SHORTEST_WINDOW = 20 * SEGMENT, /* about 450 symbols */
    MOST_DOUBLINGS = 5,             /* of the wait after a failure */
};
#define SEGMENT_DEVIATION 0.2 /* of a segment's power, as a share */
#define LEAST_STEP 1.3        /* in power, that ends a window */
#define SURE_DOUBT 1e-3
#define QUIET 1.2 /* times the noise: a signal at -3 dB */

void bss_psk_hunt_begin(bss_psk_channel* channel)
{
    bss_psk_hunt* hunt = &channel->hunt;
    hunt->running = true;
    hunt->from = channel->at;
    hunt->size = 0;
    hunt->length = hunt->skipped = 0;
    hunt->best.model.count = 0;
    /* Failures long ago say nothing about now. */
    if (channel->at > hunt->deaf_until + 2 * (int64_t)BSS_PSK_LOOK_BACK &&
        channel->at < hunt->retry_at) {
        hunt->failures = 0;
    }
}

static bss_psk_samples part_of(const bss_psk_samples* samples, int64_t from, int64_t length)
{
    bss_psk_samples part = *samples;
    part.from = from;
    part.to = from + length;
    for (size_t a = 0; a < samples->antennas; a++) {
        part.at[a] += from - samples->from;
    }
    return part;
}

/* The length up to the first step in power, by binary segmentation; and the mean power there. */
static int64_t steady_length(const bss_psk_samples* window, double* power)
{
    double sums[BSS_PSK_LAST_WINDOW / SEGMENT + 1] = {0};
    size_t count = (size_t)(window->to - window->from) / SEGMENT;
    for (size_t j = 0; j < count; j++) {
        sums[j + 1] = sums[j] + 1e-37;
        for (size_t a = 0; a < window->antennas; a++) {
            const float complex* segment = window->at[a] + j * SEGMENT;
            sums[j + 1] += crealf(bss_inner_product(segment, segment, SEGMENT));
        }
    }
    for (size_t step = count; step > 0;) {
        double most = pow(6 * SEGMENT_DEVIATION, 2) / 2; /* six deviations, as a likelihood */
        count = step;
        step = 0;
        for (size_t j = 1; j < count; j++) {
            const double before = sums[j] / (double)j;
            const double after = fmax(sums[count] - sums[j], 1e-37) / (double)(count - j);
            if (fmax(before / after, after / before) < LEAST_STEP) {
                continue;
            }
            const double mean = sums[count] / (double)count;
            const double likelihood =
                (double)j * log(mean / before) + (double)(count - j) * log(mean / after);
            step = likelihood > most ? j : step;
            most = fmax(most, likelihood);
        }
    }
    *power = sums[count] / (double)(count * SEGMENT * window->antennas);
    return (int64_t)(count * SEGMENT);
}

static bss_psk_priors priors_of(const bss_psk_channel* self, const bss_psk_receiver_config* config)
{
    const double unit = self->tuning.ratio / config->rate;
    bss_psk_priors priors = {config->known.modulation, .rate = config->known.symbol_rate * unit};
    if (priors.rate > 0) {
        priors.likely_rates[priors.count++] = priors.rate;
    }
    for (size_t i = 0; i < config->signals && priors.rate == 0; i++) {
        if (config->pins[i].symbol_rate > 0) {
            priors.likely_rates[priors.count++] = config->pins[i].symbol_rate * unit;
        }
    }
    return priors;
}

/* The model's signals as they are at a later time, without those that stop before it. */
static bss_psk_model carry_forward(const bss_psk_channel* self, bss_psk_block* block, int64_t time,
                                   double* stops)
{
    bss_psk_model model = self->model;
    bss_psk_walk walk = {1, self->at, time, .finds_edges = true, .hurried = true};
    while (model.count > 0 && walk.at < time) {
        bss_psk_step(block, &self->samples, &model, &walk);
    }
    for (size_t s = model.count; s-- > 0;) {
        bss_psk_signal* signal = &model.signals[s];
        const bool is_on = bss_psk_symbol_at(&signal->clock, (double)time) < signal->end;
        stops[s] = is_on ? INFINITY : bss_psk_time_of(&signal->clock, signal->end);
        /* A newcomer disturbs all but the phases. */
        const bss_psk_signal* before = &self->model.signals[s];
        const double restored = sqrt(bss_psk_norm(&block->metric, before->gain) /
                                     (bss_psk_norm(&block->metric, signal->gain) + 1e-60));
        for (size_t a = 0; a < BSS_PSK_ANTENNAS; a++) {
            signal->gain[a] *= restored;
            signal->trend[a] = 0;
        }
        signal->pulse = before->pulse;
        signal->clock = time - self->at < BSS_PSK_LOOK_BACK ? before->clock : signal->clock;
        signal->follows = s + 1;
        if (!is_on) {
            bss_psk_remove(&model, s);
        }
    }
    return model;
}

static bss_psk_progress try_window(bss_psk_channel* self, bss_psk_workspace* workspace,
                                   int64_t length)
{
    bss_psk_hunt* hunt = &self->hunt;
    const bss_psk_samples window = part_of(&self->samples, hunt->from, length);
    bss_psk_priors priors = priors_of(self, &workspace->config);
    const bool thorough = !self->overshadowed && workspace->effort > 0.5;
    priors.most_signals = thorough ? workspace->most_overlapped
                                   : bss_min(self->model.count + 1, workspace->most_overlapped);
    workspace->shed += workspace->effort <= 0.5;
    const int64_t middle = hunt->from + length / 2;
    double stops[BSS_PSK_SIGNALS] = {0};
    const bss_psk_model known = carry_forward(self, workspace->block, middle, stops);
    bss_psk_hypothesis found;
    const bss_psk_progress progress =
        bss_psk_acquire(workspace->acquirer, &window, &priors, &known, &found);
    hunt->length = length;
    hunt->searched_to[hunt->size] = window.to;
    /* The nearer window is the safer start, unless the longer one shows more. */
    const bool more = found.explained || found.score > 1.15 * hunt->best.score + 50;
    const bool credible =
        !self->overshadowed || found.doubt < (found.explained ? 10 : 1) * SURE_DOUBT;
    workspace->reached[credible || progress < BSS_PSK_FOUND ? progress : BSS_PSK_NO_FIT]++;
    if (found.model.count > 0 && credible &&
        (hunt->best.model.count == 0 || (more && found.score > 0.8 * hunt->best.score))) {
        hunt->best = found;
        hunt->best_middle = middle;
        for (size_t s = 0; s < BSS_PSK_SIGNALS; s++) {
            hunt->stops[s] = stops[s];
        }
    }
    return progress;
}

/* Follows the signals found back to their first symbols, or to the channel's place. */
static void trace_back(bss_psk_channel* self, bss_psk_block* block, bss_psk_model* model)
{
    bss_psk_walk walk = {-1, self->hunt.best_middle, self->at, .finds_edges = true};
    for (bool running = true; running && walk.at > walk.limit;) {
        bss_psk_step(block, &self->samples, model, &walk);
        running = false;
        for (size_t s = 0; s < model->count; s++) {
            running |= model->signals[s].first <
                       bss_psk_symbol_at(&model->signals[s].clock, (double)walk.at);
        }
    }
}

/* How unlike two signals are at a time: under 1 if they are the same. */
static double difference(const bss_psk_signal* a, const bss_psk_signal* b, double time)
{
    const double period = a->clock.period;
    const double near_a = bss_psk_time_of(&a->clock, bss_psk_symbol_at(&a->clock, time));
    const double near_b = bss_psk_time_of(&b->clock, bss_psk_symbol_at(&b->clock, time));
    return (a->alphabet.bits != b->alphabet.bits) + fabs(b->clock.period / period - 1) / 2e-3 +
           fabs(a->frequency - b->frequency) * period / 0.04 +
           bss_psk_stagger(near_a, near_b, period) / 0.3;
}

/* Marks the found signals that are being followed already, nearest first. */
static void pair_off(const bss_psk_channel* self, const bss_psk_model* found, bool* is_old,
                     bool* is_found)
{
    for (size_t s = 0; s < found->count; s++) {
        if (found->signals[s].follows > 0) {
            is_old[s] = is_found[found->signals[s].follows - 1] = true;
        }
    }
    for (;;) {
        double least = 1;
        size_t best = SIZE_MAX;
        for (size_t i = 0; i < self->model.count * found->count; i++) {
            const size_t old = i / found->count;
            const size_t s = i % found->count;
            const double apart =
                difference(&self->model.signals[old], &found->signals[s], (double)self->at);
            if (isinf(self->hunt.stops[old]) && !is_found[old] && !is_old[s] && apart < least) {
                least = apart;
                best = i;
            }
        }
        if (best == SIZE_MAX) {
            return;
        }
        is_found[best / found->count] = is_old[best % found->count] = true;
    }
}

/* True if any signal is new. */
static bool adopt(bss_psk_channel* self, bss_psk_block* block)
{
    bss_psk_model* model = &self->model;
    bss_psk_model* found = &self->hunt.best.model;
    bool is_old[BSS_PSK_SIGNALS] = {0};
    bool is_found[BSS_PSK_SIGNALS] = {0};
    trace_back(self, block, found);
    pair_off(self, found, is_old, is_found);

    const size_t before = model->count;
    double earliest = INFINITY;
    for (size_t s = 0; s < found->count && model->count < BSS_PSK_SIGNALS; s++) {
        const bss_psk_signal* signal = &found->signals[s];
        if (is_old[s]) {
            continue;
        }
        if (signal->first < bss_psk_symbol_at(&signal->clock, (double)self->at)) {
            bss_psk_trim(block, &self->samples, found, s, self->at, -1);
        }
        bss_psk_signal* added = &model->signals[model->count++];
        *added = *signal;
        added->next = added->first;
        added->faint_symbols = 0;
        earliest =
            fmin(earliest, bss_psk_time_of(&added->clock, added->first - BSS_PSK_PULSE_SPAN));
    }
    model->tones = found->tones; /* which may be all that is new */
    if (model->count == before) {
        return false;
    }
    for (size_t old = 0; old < before; old++) {
        const double stop = self->hunt.stops[old];
        if (isfinite(stop)) { /* if only at a click, it must not go on beside its own sequel */
            bss_psk_stop_at(&model->signals[old], stop + 2 * SEGMENT, 1);
        } else if (!is_found[old]) { /* the new set describes it better */
            bss_psk_stop_at(&model->signals[old], (double)self->at, 1);
        }
    }
    model->noise = found->noise;
    model->noise_probes = found->noise_probes;
    model->block_segments = found->block_segments;
    self->at = before == 0 && earliest > (double)self->at ? (int64_t)earliest : self->at;
    return true;
}

static void conclude(bss_psk_channel* self, bss_psk_block* block, double power)
{
    bss_psk_hunt* hunt = &self->hunt;
    const bool any = hunt->best.model.count > 0;
    const bool explained = any && hunt->best.explained;
    const bool fruitful = any && adopt(self, block);
    hunt->failures = fruitful ? 0 : bss_min(hunt->failures + 1, MOST_DOUBLINGS);
    hunt->failed_power = power;
    const int64_t end = hunt->from + hunt->length;
    hunt->deaf_until =
        fruitful ? hunt->from : hunt->from + ((int64_t)SHORTEST_WINDOW << hunt->failures) / 2;
    hunt->retry_at = explained
                         ? INT64_MAX
                         : end + ((int64_t)BSS_PSK_LAST_WINDOW << hunt->failures) / (any ? 1 : 4);
    self->model.residual = 0;
    hunt->running = self->model.count == 0;
    hunt->from = end;
    hunt->size = 0;
    hunt->length = hunt->skipped = 0;
    hunt->best.model.count = 0;
}

/* Whether a window is not worth a search: it is noise, or as it was when the last one failed. */
static bool is_dull(const bss_psk_channel* self, double power)
{
    const bss_psk_hunt* hunt = &self->hunt;
    const double noise =
        self->samples.floor * (self->tuning.pass + self->tuning.stop) * self->tuning.ratio;
    const double change = fabs(log(power / hunt->failed_power));
    return self->model.count == 0 &&
           (power < QUIET * noise ||
            (hunt->from < hunt->retry_at && hunt->failures > 1 && change < log(LEAST_STEP) / 2));
}

bool bss_psk_hunt_run(bss_psk_channel* channel, bss_psk_workspace* workspace)
{
    bss_psk_hunt* hunt = &channel->hunt;
    const int64_t wanted = (int64_t)BSS_PSK_FIRST_WINDOW << 2 * hunt->size;
    const int64_t have = channel->samples.to - hunt->from;
    if (channel->model.count == 0 && channel->at < hunt->from - BSS_PSK_LOOK_BACK) {
        channel->at = hunt->from - BSS_PSK_LOOK_BACK;
    }
    if (have < wanted && !channel->ended) {
        return false;
    }
    if (have < SHORTEST_WINDOW ||
        (workspace->effort == 0 && hunt->size == 0 && channel->model.count > 0)) {
        workspace->shed += have >= SHORTEST_WINDOW;
        conclude(channel, workspace->block, 0);
        channel->at = hunt->running ? channel->samples.to : channel->at;
        hunt->deaf_until = hunt->from + SHORTEST_WINDOW;
        return true;
    }
    double power;
    const bss_psk_samples window =
        part_of(&channel->samples, hunt->from, have < wanted ? have : wanted);
    const int64_t whole = (window.to - window.from) / SEGMENT * SEGMENT;
    int64_t length = steady_length(&window, &power);
    if (hunt->size == 0 && is_dull(channel, power)) {
        hunt->from += length < whole ? length : whole / 2;
        hunt->skipped = 0;
        return true;
    }
    if (hunt->size == 0 && length < SHORTEST_WINDOW) {
        if (hunt->skipped < BSS_PSK_FIRST_WINDOW) {
            hunt->from += length;
            hunt->skipped += length;
            return true;
        }
        length = whole; /* it fades, and will never be steady */
    }
    const bool is_new =
        hunt->size == 0 ||
        (4 * length > 5 * hunt->length && hunt->from + length / 2 > hunt->searched_to[hunt->size]);
    const bss_psk_progress progress =
        is_new ? try_window(channel, workspace, length) : BSS_PSK_NO_BAND;
    /* A longer window only shows fainter lines, and strong ones have failed before. */
    const bool in_vain = !is_new || progress == BSS_PSK_OTHER_KIND ||
                         (progress == BSS_PSK_NO_FIT && hunt->failures > 1);
    const bool explained = hunt->best.model.count > 0 && hunt->best.explained;
    if (!in_vain && !explained && length == wanted &&
        hunt->size + 1 < BSS_PSK_WINDOW_SIZES - (size_t)channel->overshadowed) {
        hunt->size++;
    } else {
        conclude(channel, workspace->block, power);
    }
    return true;
}
