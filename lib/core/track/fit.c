/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/fit.h"

#include "base/numbers.h"
#include "track/tracker.h"
#include "whiten/chance.h"

#include <string.h>

enum { MOST_PASSES = 12 };

static const double largest_step = 0.4;
static const double largest_delay_step = 0.5; /* tuned samples */
/* The fit ends when its next step would be this small against the sampling error, in mean power. */
static const double settled_step = 0.05;
/* Below this share of signal in its output, a source that was asked for is not really there. */
static const double vacant_share = 0.25;

typedef struct {
    bss_workspace* work;
    bss_fit_request request;
    bss_lock* lock;
    bss_stretch stretch;
    bss_outliers blanked;
    bss_signals view;
    bool is_assessed;
    bss_errors errors;
    bss_quality quality;
} fitting;

static void renew_view(fitting* self)
{
    const bss_workspace* work = self->work;
    const bss_signals view = self->view = bss_view_of(work, self->lock, self->stretch);
    const size_t bytes = view.type * sizeof(float);
    for (size_t c = 0; c < view.count && self->blanked.count > 0; c++) {
        self->view.at[c] = memmove(work->whitened.at[c], view.at[c], view.frames * bytes);
        for (size_t i = 0; i < self->blanked.count; i++) {
            /* A fractional delay spreads it. */
            const size_t at = self->blanked.at[i];
            const size_t first = at - bss_min(at, BSS_INTERPOLATOR_REACH);
            const size_t end = bss_min(at + BSS_INTERPOLATOR_REACH + 1, view.frames);
            memset(self->view.at[c] + first * view.type, 0, (bss_max(end, first) - first) * bytes);
        }
    }
}

static bss_subspace count_sources(const fitting* self, bss_fit_request request)
{
    const bss_band band = self->lock->band;
    const bss_count_prior prior = {request.sources, request.exactly,
                                   -2 * BSS_TWO_PI * band.centre * (double)band.decimation};
    return bss_estimate_subspace(&self->work->estimator, &self->view, self->view.frames, prior);
}

/* A few wild samples that make up much of an axis are a glitch, and are left out of the fit. */
static bss_subspace count_without_glitches(fitting* self)
{
    static const double dominant = 0.25;
    const bss_subspace subspace = count_sources(self, self->request);
    if (subspace.outliers.energy < dominant) {
        return subspace;
    }
    self->blanked = subspace.outliers;
    /* The glitch was in every bin, and so has spoilt what was seen of the noise. */
    self->lock->noise = bss_white_noise(self->view.count);
    renew_view(self);
    return count_sources(self, self->request);
}

/* Of the last measurement. */
static const bss_quality* assess(fitting* self)
{
    if (!self->is_assessed) {
        bss_assess(&self->work->assessor, self->work->probe, &self->lock->model, &self->quality);
        self->is_assessed = true;
    }
    return &self->quality;
}

static double longest_leak(const bss_errors* errors)
{
    double longest = 0;
    for (size_t i = 0, j = 0; bss_next_leak(errors, &i, &j) && i < errors->sources;) {
        longest = fmax(longest, bss_power(BSS_AT(&errors->leak, i, j)));
    }
    return sqrt(longest);
}

/* Where sources are not quite independent, as with one symbol clock, a leak's curvature may be
 * twice what the scores say. Its steps then swing to and fro, and the secant ends that. */
static void damp_overshoots(bss_errors* errors, const bss_matrix* last_step)
{
    for (size_t i = 0, j = 0; bss_next_leak(errors, &i, &j);) {
        const double complex last = BSS_AT(last_step, i, j);
        double complex* step = &BSS_AT(&errors->leak, i, j);
        const double back = -creal(*step * conj(last));
        if (back > 0 && bss_power(*step) < 2 * bss_power(last)) {
            *step /= 1 + back / bss_power(last);
        }
    }
}

/* Returns its mean power over that of the sampling error. */
static double newton_step(fitting* self, bss_matrix* last_step)
{
    bss_workspace* work = self->work;
    bss_model* model = &self->lock->model;
    bss_errors* errors = &self->errors;
    const bss_evidence* evidence = &work->probe->evidence;
    if (!bss_probe_confirms_floor(work->probe, model, &self->view, self->lock->band.decimation)) {
        model->noise = 0;
        bss_matrix_scale(last_step, 0);
        bss_probe_run(work->probe, model, &self->view, self->lock->band.decimation);
    }
    bss_measure_errors(work->probe, self->lock, errors);
    self->is_assessed = false;
    self->lock->scatter = errors->scatter;
    damp_overshoots(errors, last_step);
    double size = bss_mean_chi_squared(errors, &errors->leak, 1);
    if (self->request.free_delays) {
        bss_measure_delays(work->probe, self->lock, errors);
        const double most = largest_delay_step * bss_band_delay_scale(self->lock->band);
        double steps[BSS_MAX_CHANNELS];
        for (size_t c = 0; c < errors->outputs; c++) {
            steps[c] = bss_clamp(errors->delays.value[c], -most, most);
            size = fmax(size, steps[c] * steps[c] / errors->delays.variance[c] / 2);
        }
        bss_step_delays(self->lock, work->probe, steps, errors);
        renew_view(self);
    }
    /* A step that is too long to trust is shortened. */
    const double length = fmin(largest_step / longest_leak(errors), 1);
    bss_matrix_scale(&errors->leak, length);
    bss_model_correct(model, &errors->leak);
    bss_matrix_copy(last_step, &errors->leak);
    if (model->moving) {
        size = fmax(size, bss_mean_chi_squared(errors, &errors->motion, errors->rate_variance));
        bss_matrix_scale(&errors->motion, length);
        bss_model_speed_up(model, &errors->motion);
    }
    for (size_t j = 0; j < model->sources; j++) {
        const double power = fmax(evidence->signal[j], 0.05 * bss_output_power(evidence, j));
        bss_model_scale_source(model, j, sqrt(bss_clamp(power, 0.25, 4)));
    }
    return size;
}

/* Each step is taken to shrink as the last one did. */
static void converge(fitting* self)
{
    double last = 0;
    bss_matrix last_step;
    bss_matrix_zero(&last_step, self->view.count, self->view.count);
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        const double size = newton_step(self, &last_step);
        if (size * (last > 0 ? fmin(size / last, 1) : 1) < settled_step) {
            break;
        }
        last = size;
    }
    if (!self->request.free_delays) {
        bss_measure_delays(self->work->probe, self->lock, &self->errors);
    }
}

static void fit_afresh(fitting* self, const bss_subspace* subspace)
{
    bss_workspace* work = self->work;
    self->lock->scatter = 1;
    self->lock->may_hide_source = subspace->is_doubtful;
    bss_start_model(&work->starter, &work->estimator, subspace, &self->lock->model);
    converge(self);
}

/* A blend of many sources can pass for Gaussian. If the one axis taken for noise is nearly as
 * strong as the next, a fit without it is slow to fail, so the fit with it comes first. */
static bool fits_full_array(fitting* self, bss_subspace* subspace)
{
    static const double widest_step = 5, least_information = 1;
    const size_t rank = subspace->rank;
    if (!subspace->is_doubtful || rank < 3 || subspace->sources + 1 != rank ||
        subspace->powers[rank - 2] > widest_step * subspace->powers[rank - 1]) {
        return false;
    }
    const bss_subspace full = count_sources(self, (bss_fit_request){rank, .exactly = true});
    fit_afresh(self, &full);
    bool is_sharp = true;
    for (size_t j = 0; j < rank; j++) {
        is_sharp &= self->work->probe->evidence.fisher_information[j] > least_information;
    }
    *subspace = is_sharp ? full : count_sources(self, self->request);
    return is_sharp;
}

static bool delays_are_wrong(const fitting* self)
{
    const bss_channel_errors* delays = &self->errors.delays;
    const double negligible = BSS_NEGLIGIBLE_DELAY * bss_band_delay_scale(self->lock->band);
    bool wrong = false;
    for (size_t c = 1; c < self->errors.outputs; c++) {
        wrong |= fabs(delays->value[c]) >
                 fmax(negligible, BSS_BEYOND_CHANCE * sqrt(delays->variance[c]));
    }
    return wrong;
}

static double total_crosstalk(fitting* self)
{
    double sum = 0;
    for (size_t i = 0; i < self->errors.outputs; i++) {
        sum += assess(self)->crosstalk[i];
    }
    return sum;
}

/* Where the model is wrong, as with more sources than antennas, the delays would take up its
 * faults. True delays leave the outputs far less in common than before. */
static void try_delays(fitting* self)
{
    const bss_model model = self->lock->model;
    const bss_alignment alignment = self->lock->alignment;
    const double crosstalk = total_crosstalk(self);
    self->request.free_delays = true;
    converge(self);
    if (total_crosstalk(self) > crosstalk / 2 + BSS_HARMFUL_LEAK) {
        self->lock->model = model;
        self->lock->alignment = alignment;
        self->request.free_delays = false;
        renew_view(self);
        converge(self);
    }
}

/* A delay that may as well be whole is pinned there, which needs no filter. */
static void settle_delays(const fitting* self)
{
    static const double near_enough = 3;  /* standard deviations */
    static const double most_moved = 0.1; /* tuned samples */
    bss_lock* lock = self->lock;
    const double scale = bss_band_delay_scale(lock->band);
    for (size_t c = 1; c < self->errors.outputs && self->errors.delays.variance[c] > 0; c++) {
        const bss_channel_offsets* offsets = &lock->alignment.channel[lock->live.at[c]];
        const double variance = self->errors.delays.variance[c];
        const double fraction = remainder(offsets->delay, 1);
        if (offsets->drift == 0 &&
            fabs(fraction) <= bss_clamp(near_enough * sqrt(variance), BSS_NEGLIGIBLE_DELAY * scale,
                                        most_moved * scale)) {
            bss_lock_shift_delay(lock, c, -fraction);
        } else {
            lock->delays[c] = (bss_kalman){.value = variance, .rate = BSS_DRIFT_PRIOR};
        }
    }
}

static void start_tracking(fitting* self)
{
    bss_lock* lock = self->lock;
    const bss_errors* errors = &self->errors;
    const bss_evidence* evidence = &self->work->probe->evidence;
    lock->delays_held = false;
    for (size_t i = 0; i < errors->outputs; i++) {
        for (size_t j = 0; j < errors->outputs; j++) {
            const double variance = errors->variance[i][j];
            lock->leaks[i][j] =
                (bss_kalman){.value = variance,
                             .rate = lock->model.moving ? variance * errors->rate_variance : 0};
        }
        lock->delays[i] = (bss_kalman){0};
        lock->stats[i] = (bss_source_stats){.output = BSS_NO_OUTPUT, .level = 1};
    }
    bss_move_spin_to_channels(lock, self->work->probe, errors);
    settle_delays(self);

    lock->calm_windows = 0;
    lock->windows = 0;
    lock->wideband_noise = 1;
    lock->unseen_noise = 0;
    lock->shared = lock->cross_cumulants = (bss_pair_statistic){0};
    bss_lock_average(lock, evidence, assess(self), errors->variance);

    double shares[BSS_MAX_CHANNELS];
    bss_lock_shares(lock, shares);
    for (size_t j = 0; j < errors->sources; j++) {
        lock->stats[j].vacant = shares[j] < vacant_share;
    }
}

void bss_fit(bss_workspace* work, bss_fit_request request, bss_stretch stretch, bss_lock* lock)
{
    fitting self = {.work = work, .request = request, .lock = lock, .stretch = stretch};
    const bss_errors* errors = &self.errors;
    bss_alignment_move_to(&lock->alignment, bss_middle_of(stretch));
    renew_view(&self);
    bss_subspace subspace = count_without_glitches(&self);
    if (!fits_full_array(&self, &subspace)) {
        fit_afresh(&self, &subspace);
    }

    if (!request.free_delays && !request.held_delays && delays_are_wrong(&self)) {
        try_delays(&self);
    }
    if (self.request.free_delays) {
        /* A delay that was still wrong may have passed for one more source, or for noise. */
        subspace = count_sources(&self, request);
        if (subspace.sources != lock->model.sources || lock->model.noise == 0) {
            fit_afresh(&self, &subspace);
        }
    }
    if (bss_mean_chi_squared(errors, &errors->motion, errors->rate_variance) >
        2 * bss_chance_limit(errors, work->type)) {
        lock->model.moving = true;
        converge(&self);
    }
    start_tracking(&self);
    lock->seen_to = bss_middle_of(stretch) + (double)stretch.frames / 2;
}
