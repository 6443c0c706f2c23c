/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "sparse/chirp_sources.h"

/* A chirp may be a source's if their distance is within this many times its uncertainty. */
static const double match_limit = 12;
/* The distance that a source may move in a window, if its rate stays the same. */
static const double drift = 0.01;
/* The part of its past that a direction keeps at each window. */
static const double memory = 0.75;
/* A short chirp that overlaps a long one of its own direction, and has less than this part of its
 * energy, is what a fit left behind. */
static const double residue_share = 0.05;
/* One with less than this part founds no source of its own, whatever its direction. */
static const double faint_share = 0.01;
/* An uncertainty so small that two sources hardly agree within it by chance. */
static const double certain_direction = 5e-4;
enum { LONG_CHIRP = 3000 /* frames */ };
enum { IDLE_WINDOWS = 4 /* after which a full set of outputs gives a source's to a new one */ };

bss_sweep bss_chirp_sweep_at(const bss_chirp* chirp, bss_sample_type type, size_t frame)
{
    bss_sweep sweep = bss_sweep_from(chirp->sweep, (double)frame);
    sweep.frequency = bss_wrap_frequency(sweep.frequency);
    if (type == BSS_REAL && sweep.frequency < 0) {
        return (bss_sweep){-sweep.phase, -sweep.frequency, -sweep.rate};
    }
    return sweep;
}

static double length_of(const bss_chirp* chirp)
{
    return (double)(chirp->end - chirp->start);
}

/* A receiver's own DC offset. */
static bool is_offset(const bss_chirp_pursuit* pursuit, const bss_chirp* chirp)
{
    const double frames = length_of(chirp);
    const bss_sweep sweep = bss_sweep_from(chirp->sweep, (double)chirp->start + frames / 2);
    return !chirp->waveform && 2 * frames > (double)pursuit->residual.frames &&
           fabs(bss_wrap_frequency(sweep.frequency)) * frames < 0.5 &&
           fabs(sweep.rate) * frames * frames < 2;
}

/* The strongest chirp, if any, that the source already sends at the same time as chirp `i`. */
static const bss_chirp* find_concurrent(const bss_chirp_sources* self,
                                        const bss_chirp_pursuit* pursuit, size_t i, int source)
{
    const bss_chirp* chirp = &pursuit->chirps[i];
    for (size_t other = 0; other < i; other++) {
        const bss_chirp* concurrent = &pursuit->chirps[other];
        const double shared = (double)bss_min(chirp->end, concurrent->end) -
                              (double)bss_max(chirp->start, concurrent->start);
        if (self->owners[other] == source &&
            shared > fmin(length_of(chirp), length_of(concurrent)) / 2) {
            return concurrent;
        }
    }
    return NULL;
}

/* How ill chirp `i` fits a source; above `match_limit` it is not that source's. */
static double match_cost(const bss_chirp_sources* self, const bss_chirp_pursuit* pursuit, size_t i,
                         int source, uint64_t position)
{
    const size_t channels = self->sources.channels;
    const bss_sample_type type = pursuit->residual.type;
    const bss_chirp* chirp = &pursuit->chirps[i];
    const bss_chirp_history* history = &self->histories[source];
    const bss_direction direction = bss_direction_standard(chirp->gains, channels, type);
    const double distance =
        bss_direction_distance(&direction, &self->sources.columns[source], channels);
    const double uncertainty = bss_chirp_uncertainty(pursuit, chirp) + 1 / history->weight;
    const double deviation = distance / uncertainty;

    const bss_chirp* concurrent = find_concurrent(self, pursuit, i, source);
    if (concurrent) {
        const bool residue = channels > 1 && chirp->energy < residue_share * concurrent->energy &&
                             4 * length_of(chirp) < length_of(concurrent);
        /* Short sweeps that repeat can line up, and pass for a longer one with the rest beside it.
         */
        const bool repeat = channels > 1 && uncertainty < certain_direction &&
                            4 * length_of(chirp) < (double)pursuit->residual.frames;
        return deviation < (residue  ? match_limit
                            : repeat ? match_limit / 3
                                     : 0)
                   ? match_limit
                   : INFINITY;
    }
    /* Triangular sweeps rise and fall at one rate. */
    const double frames = length_of(chirp);
    const double resolution = 4 * chirp->width + 2 / frames;
    const double rate = fabs(self->rates[source]);
    if (fabs(fabs(chirp->sweep.rate) - rate) > resolution / frames + 0.02 * rate) {
        return channels > 1 ? deviation + match_limit / 3 : INFINITY;
    }
    const double elapsed = (double)(int64_t)(position + chirp->start - history->last_frame);
    const double expected = bss_wrap_frequency(bss_sweep_from(history->last, elapsed).frequency);
    const double jump = bss_chirp_sweep_at(chirp, type, chirp->start).frequency -
                        (type == BSS_REAL ? fabs(expected) : expected);
    const bool continues = fabs(bss_wrap_frequency(jump)) < 2 * resolution;
    return (continues ? 0 : 1) + fmin(deviation, match_limit * (0.5 + distance / (2 * drift)));
}

static int best_source(const bss_chirp_sources* self, const bss_chirp_pursuit* pursuit, size_t i,
                       uint64_t position)
{
    int best = BSS_NO_SOURCE;
    double least = match_limit;
    for (int source = (int)self->sources.found - 1; source >= 0; source--) {
        const double cost = match_cost(self, pursuit, i, source, position);
        if (cost <= least) {
            least = cost;
            best = source;
        }
    }
    return best;
}

/* Whether a modulated chirp is on for most of its length, and not just a line through some clicks.
 */
static bool is_sustained(const bss_chirp* chirp)
{
    const double most_kurtosis = 2.5; /* Gaussian noise has 2 */
    double count = 0;
    double powers = 0;
    double squares = 0;
    for (size_t n = chirp->start; n < chirp->end; n += 1 + (chirp->end - chirp->start) / 512) {
        count++;
        powers += bss_power(chirp->waveform[n]);
        squares += pow(bss_power(chirp->waveform[n]), 2);
    }
    return count * squares < most_kurtosis * powers * powers;
}

/* Whether a chirp may be only what the fit to a stronger one has left. */
static bool is_fit_residue(const bss_chirp_pursuit* pursuit, const bss_chirp* chirp,
                           const bss_chirp* strong)
{
    const size_t frames = chirp->end - chirp->start;
    if (frames < pursuit->residual.frames &&
        bss_chirp_runs_along(pursuit, chirp, strong, 4 / (double)frames)) {
        return true;
    }
    /* The jumps of a modulated chirp scatter over the band, and from its own direction. */
    const size_t channels = pursuit->residual.channels;
    const double alike = bss_power(bss_direction_inner(&chirp->gains, &strong->gains, channels));
    if (channels > 1 && chirp->waveform && strong->waveform && alike > 1 - drift &&
        chirp->energy < faint_share * strong->energy) {
        return true;
    }
    return 2 * frames < bss_min(strong->end - strong->start, 2 * LONG_CHIRP) &&
           strong->start < chirp->end + frames && chirp->start < strong->end + frames &&
           chirp->energy < faint_share * strong->energy;
}

/* A stub of a sweep tells too little to prove a new transmitter. */
static bool can_start_source(const bss_chirp_pursuit* pursuit, size_t i)
{
    const bss_chirp* chirp = &pursuit->chirps[i];
    const size_t frames = chirp->end - chirp->start;
    for (size_t other = 0; other < i; other++) {
        if (is_fit_residue(pursuit, chirp, &pursuit->chirps[other])) {
            return false;
        }
    }
    if (chirp->waveform && !is_sustained(chirp)) {
        return false;
    }
    return 3 * frames > bss_min(pursuit->residual.frames, 3 * LONG_CHIRP) ||
           (chirp->start > 0 && chirp->end < pursuit->residual.frames &&
            chirp->energy > 2 * pursuit->threshold * chirp->floor &&
            frames > 2 * BSS_CHIRP_MIN_FRAMES);
}

static int open_source(bss_chirp_sources* self)
{
    size_t source = self->sources.found;
    if (source < bss_sparse_capacity(&self->sources)) {
        self->sources.found++;
    } else {
        source = 0;
        for (size_t j = 1; j < self->sources.found; j++) {
            source = self->histories[j].idle > self->histories[source].idle ? j : source;
        }
        if (self->histories[source].idle < IDLE_WINDOWS) {
            return BSS_NO_SOURCE;
        }
    }
    self->histories[source] = (bss_chirp_history){0};
    return (int)source;
}

static void learn_direction(bss_chirp_sources* self, const bss_chirp_pursuit* pursuit,
                            const bss_chirp* chirp, int source)
{
    const size_t channels = self->sources.channels;
    bss_chirp_history* history = &self->histories[source];
    bss_direction* column = &self->sources.columns[source];
    const bss_direction seen =
        bss_direction_standard(chirp->gains, channels, pursuit->residual.type);
    const double weight = 1 / bss_chirp_uncertainty(pursuit, chirp);
    if (history->weight == 0) {
        *column = seen;
    } else {
        /* A direction that has clearly moved makes the past count for less. */
        const double distance = bss_direction_distance(&seen, column, channels);
        if (distance > match_limit * (1 / weight + 1 / history->weight)) {
            history->weight = 1 / distance;
        }
        const double complex turn = bss_direction_inner(&seen, column, channels);
        bss_direction_add(column, &seen, turn * weight / history->weight, channels);
        bss_direction_normalise(column, channels);
    }
    history->weight += weight;
}

static void learn_sweep(bss_chirp_sources* self, const bss_chirp_pursuit* pursuit,
                        const bss_chirp* chirp, int source, uint64_t position)
{
    bss_chirp_history* history = &self->histories[source];
    const bss_sample_type type = pursuit->residual.type;
    /* A sweep that was under way when the window began does not show where it started. */
    const bool start_seen = chirp->start > 0 || position == 0 || history->sweep_precision == 0;
    const double sweep_precision =
        length_of(chirp) * (chirp->start > 0 ? 2 : 1) * (chirp->waveform ? 1 : 8);
    if (start_seen && sweep_precision > history->sweep_precision) {
        const bss_sweep at_start = bss_chirp_sweep_at(chirp, type, chirp->start);
        self->rates[source] = at_start.rate;
        self->start_frequencies[source] = at_start.frequency;
        history->sweep_precision = sweep_precision;
    }
    if (position + chirp->end > history->last_frame) {
        history->last = bss_chirp_sweep_at(chirp, type, chirp->end);
        history->last_frame = position + chirp->end;
    }
    history->idle = 0;
}

void bss_chirp_sources_assign(bss_chirp_sources* self, const bss_chirp_pursuit* pursuit,
                              uint64_t position)
{
    for (size_t j = 0; j < self->sources.found; j++) {
        bss_chirp_history* history = &self->histories[j];
        history->weight *= history->idle ? 1 : memory;
        history->sweep_precision *= history->idle ? 1 : memory;
        history->sweep_precision = fmax(history->sweep_precision, 1);
        history->idle++;
    }
    for (size_t i = 0; i < pursuit->count; i++) {
        const bss_chirp* chirp = &pursuit->chirps[i];
        self->owners[i] = BSS_NO_SOURCE;
        if (is_offset(pursuit, chirp)) {
            continue;
        }
        int source = best_source(self, pursuit, i, position);
        if (source == BSS_NO_SOURCE && can_start_source(pursuit, i)) {
            source = open_source(self);
        }
        if (source != BSS_NO_SOURCE && !find_concurrent(self, pursuit, i, source)) {
            learn_direction(self, pursuit, chirp, source);
            learn_sweep(self, pursuit, chirp, source, position);
        }
        self->owners[i] = source;
    }
    /* A stub may be the strongest sweep of a source that a whole one has since started. */
    for (size_t i = 0; i < pursuit->count; i++) {
        if (self->owners[i] == BSS_NO_SOURCE && !is_offset(pursuit, &pursuit->chirps[i])) {
            self->owners[i] = best_source(self, pursuit, i, position);
        }
    }
}

void bss_chirp_sources_keep_real(const bss_chirp_sources* self, bss_direction* columns)
{
    const double by_chance = 1e-3;
    const size_t channels = self->sources.channels;
    double chance = 1;
    for (size_t j = 0; j < self->sources.found; j++) {
        const bss_direction real = bss_direction_standard(columns[j], channels, BSS_REAL);
        const double limit = match_limit / self->histories[j].weight;
        if (bss_direction_distance(&real, &columns[j], channels) > limit) {
            return;
        }
        chance *= fmin(2 * sqrt(limit), 1);
    }
    for (size_t j = 0; chance < by_chance && j < self->sources.found; j++) {
        const bss_direction real = bss_direction_standard(columns[j], channels, BSS_REAL);
        const double sign = copysign(1, creal(bss_direction_inner(&real, &columns[j], channels)));
        columns[j] = (bss_direction){0};
        bss_direction_add(&columns[j], &real, sign, channels);
    }
}
