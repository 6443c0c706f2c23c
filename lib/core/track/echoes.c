/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "track/echoes.h"

#include "array/relate.h"
#include "base/numbers.h"
#include "whiten/chance.h"

#include <string.h>

enum { MOST_LAG = 7, MARGIN = BSS_MULTITAP_MARGIN + MOST_LAG, STRIDE = BSS_MULTITAP_STRIDE };

size_t bss_echoes_need(const bss_echoes* echoes, uint64_t position)
{
    return echoes->in_use && position >= echoes->next_update ? 2 * STRIDE : 0;
}

/* Leaves `fractions` of a frame of each channel's delay in. */
static bss_signals view_with_margins(const double* fractions, const bss_workspace* work,
                                     const bss_lock* lock, bss_stretch stretch)
{
    bss_alignment alignment = lock->alignment;
    for (size_t c = 0; c < work->channels; c++) {
        alignment.channel[c].delay -= fractions[c];
    }
    const bss_signals wide =
        bss_aligner_view(&work->viewer.aligner, &alignment, stretch.window, &lock->live,
                         stretch.offset - MARGIN, stretch.frames + 2 * (size_t)MARGIN);
    return bss_signals_part(&wide, MARGIN, stretch.frames);
}

/* Echoes tie two outputs together in the same way all along. Hoppers that happen to collide also
 * tie them, but differently in each half of the window. */
static bool crosstalk_is_steady(bss_workspace* work, const bss_lock* lock, bss_stretch stretch,
                                const bss_matrix* combiner)
{
    static const double least_agreement = 3.5; /* deviations; n bins can reach sqrt(2 n) */
    const size_t count = combiner->rows;
    const size_t half = bss_min(stretch.frames / 2, BSS_MOST_JUDGED_FRAMES / count);
    bss_cross_spectra* const halves[] = {&work->estimator.spectra, &work->assessor.spectra};
    for (size_t h = 0; h < 2; h++) {
        const bss_signals part =
            bss_aligner_view(&work->viewer.aligner, &lock->alignment, stretch.window, &lock->live,
                             stretch.offset + (ptrdiff_t)(h * half), half);
        const bss_signals outputs = bss_signals_mix(work->viewer.aligner.samples, combiner, &part,
                                                    NULL, &work->estimator.scratch);
        bss_cross_spectra_measure(halves[h], &outputs);
    }
    double along = 0;
    double variance = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < i * BSS_CROSS_BINS; j++) {
            const double complex early =
                bss_cross_spectrum(halves[0], i, j / BSS_CROSS_BINS, j % BSS_CROSS_BINS);
            const double complex late =
                bss_cross_spectrum(halves[1], i, j / BSS_CROSS_BINS, j % BSS_CROSS_BINS);
            along += creal(early * conj(late));
            variance += bss_power(early) * bss_power(late) / 2;
        }
    }
    return along > least_agreement * sqrt(variance);
}

/* An output that passed for an echo may prove a source once the echoes are undone. */
static void find_distinct_outputs(const bss_echoes* echoes, bss_lock* lock)
{
    static const double poor_db = 10;
    for (size_t j = 0; j < lock->model.sources; j++) {
        lock->stats[j].distinct =
            bss_multitap_is_source(echoes->filters, j) &&
            (lock->stats[j].distinct || bss_multitap_sinr_db(echoes->filters, j) > poor_db);
    }
}

/* Filters that are tracked side by side on one source would each cancel it from the other. */
static void drop_duplicates(bss_echoes* echoes, const bss_lock* lock, const bss_signals* channels,
                            bss_matrix* combiner)
{
    size_t kept = 0;
    for (size_t j = 0; j < lock->model.sources; j++) {
        const bool duplicate = !lock->stats[j].distinct;
        echoes->filter_of[j] = duplicate ? BSS_NO_OUTPUT : (int)kept;
        if (!duplicate) {
            memmove(&BSS_AT(combiner, kept++, 0), &BSS_AT(combiner, j, 0),
                    combiner->columns * sizeof combiner->at[0]);
        }
    }
    echoes->in_use = kept > 0;
    if (kept > 0 && kept < combiner->rows) {
        combiner->rows = kept;
        bss_multitap_fit(echoes->filters, bss_read(channels), channels->frames, combiner);
    }
}

/* Under a strong jammer the filters can misjudge a source's timing. The single tap has the first
 * channel's, whatever else it lets through. */
static void find_lags(bss_echoes* echoes, const bss_workspace* work, const bss_signals* channels,
                      const bss_matrix* combiner)
{
    const bss_signals part = bss_signals_part(channels, 0, BSS_JUDGED_FRAMES);
    const bss_signals plain =
        bss_signals_mix(work->estimator.samples, combiner, &part, NULL, &work->whitened);
    bss_multitap_apply(echoes->filters, bss_read(&part), work->estimator.scratch.at, part.frames);
    const bss_signals middle =
        bss_signals_part(&plain, MOST_LAG, plain.frames - 2 * (size_t)MOST_LAG);
    for (size_t k = 0; k < plain.count; k++) {
        double best = 0;
        for (int lag = -MOST_LAG; lag <= MOST_LAG; lag++) {
            const bss_signals late =
                bss_signals_part(&work->estimator.scratch, MOST_LAG + lag, middle.frames);
            const double along =
                cabs(bss_mean_product(work->estimator.samples, &middle, k, &late, k));
            echoes->lags[k] = along > best ? lag : echoes->lags[k];
            best = fmax(best, along);
        }
    }
}

/* Filters also gain a little on more sources than antennas, which still tie their outputs together.
 * This holds those up to a model in which each is one source. */
static void measure_intrusion(bss_echoes* echoes, bss_workspace* work, const bss_signals* channels,
                              size_t outputs, bss_lock* lock)
{
    bss_matrix identity;
    bss_matrix_identity(&identity, outputs);
    memset(lock, 0, sizeof *lock);
    lock->live.count = outputs;
    bss_model_start(&lock->model, &identity, 0, outputs);
    for (size_t from = 0; outputs == channels->count && from + BSS_SHORT_SPAN <= channels->frames;
         from += BSS_SHORT_SPAN) {
        const bss_signals in = bss_signals_part(channels, from, BSS_SHORT_SPAN);
        const bss_signals sources =
            bss_signals_view(in.type, bss_read(&work->whitened), outputs, in.frames);
        bss_quality quality;
        bss_multitap_apply(echoes->filters, bss_read(&in), sources.at, in.frames);
        bss_probe_run(work->probe, &lock->model, &sources, 1);
        bss_assess(&work->assessor, work->probe, &lock->model, &quality);
        bss_lock_average(lock, &work->probe->evidence, &quality, lock->shared.variance);
    }
    echoes->dependent = false;
    for (size_t j = 0; j < outputs; j++) {
        echoes->intrusion[j] =
            fmax(bss_lock_intrusion(lock, j), lock->keying * lock->stats[j].crosstalk);
        echoes->dependent |= echoes->intrusion[j] > sqrt(BSS_HARMFUL_LEAK);
    }
}

/* With fewer frames a weight, a blind fit can raise the kurtosis by blending the sources. */
static bool has_frames_enough(const bss_echoes* echoes, const bss_lock* lock, bss_stretch stretch)
{
    enum { FRAMES_A_WEIGHT = 100 };
    return stretch.frames >=
           bss_min(FRAMES_A_WEIGHT * lock->live.count * bss_multitap_taps(echoes->filters),
                   BSS_MULTITAP_WINDOW / 2);
}

/* A faint output is an echo or a receiver's flaw if it is mostly a filtered copy of the others, or
 * barely above the noise. */
static void find_distinct_sources(bss_lock* lock)
{
    static const double faint_share = 0.1;
    double strongest = 0;
    for (size_t j = 0; j < lock->model.sources; j++) {
        strongest = fmax(strongest, bss_matrix_column_power(&lock->model.basis, j));
    }
    for (size_t j = 0; j < lock->model.sources; j++) {
        bss_source_stats* stats = &lock->stats[j];
        const bool faint = bss_matrix_column_power(&lock->model.basis, j) < faint_share * strongest;
        stats->distinct = !faint || (stats->crosstalk < 0.5 && !stats->vacant);
        stats->vacant &= faint;
    }
}

void bss_echoes_consider(bss_echoes* echoes, bss_workspace* work, bss_lock* lock,
                         bss_stretch within, bool moves, bss_lock* scratch)
{
    echoes->in_use = false;
    find_distinct_sources(lock);
    /* Over the filters' long window, motion itself looks like an echo. */
    if (!echoes->filters || lock->model.sources < 2 ||
        ((lock->band.decimation > 1 || moves) && bss_lock_dependence(lock) < BSS_HARMFUL_LEAK)) {
        return;
    }
    const bss_stretch stretch = bss_common_stretch(&lock->alignment, &lock->live, within.window,
                                                   within.offset, within.frames);
    if (!has_frames_enough(echoes, lock, stretch)) {
        return;
    }
    bss_matrix combiner;
    double shares[BSS_MAX_CHANNELS];
    bss_lock_combiner(lock, lock->alignment.epoch, NULL, &combiner, shares);
    if (!crosstalk_is_steady(work, lock, stretch, &combiner)) {
        return;
    }
    /* With the fractional delays left in, as the filters get them, they would pass for echoes. */
    static const double no_fractions[BSS_MAX_CHANNELS] = {0};
    const bss_signals aligned = view_with_margins(no_fractions, work, lock, stretch);
    if (!bss_multitap_would_pay(echoes->filters, bss_read(&aligned), aligned.frames, &combiner)) {
        return;
    }
    for (size_t c = 0; c < work->channels; c++) {
        echoes->fractions[c] = remainder(lock->alignment.channel[c].delay, 1);
    }

    bss_model_mixing(&lock->model, 0, &echoes->fitted_to);
    const bss_signals in = view_with_margins(echoes->fractions, work, lock, stretch);
    echoes->in_use = bss_multitap_fit(echoes->filters, bss_read(&in), in.frames, &combiner);
    for (size_t j = 0; j < BSS_MAX_CHANNELS; j++) {
        echoes->filter_of[j] = echoes->in_use && j < lock->model.sources ? (int)j : BSS_NO_OUTPUT;
    }
    if (echoes->in_use) {
        find_distinct_outputs(echoes, lock);
        drop_duplicates(echoes, lock, &in, &combiner);
        find_lags(echoes, work, &in, &combiner);
        measure_intrusion(echoes, work, &in, combiner.rows, scratch);
    }
    echoes->next_update = echoes->next_refit = within.window->position + in.frames;
}

void bss_echoes_adopt(bss_echoes* echoes, bss_lock* lock)
{
    const bss_matrix* before = &echoes->fitted_to;
    lock->delays_held = echoes->in_use;
    for (size_t j = 0; echoes->in_use && j < before->columns; j++) {
        const double complex along = bss_column_product(&lock->model.basis, j, before, j);
        echoes->gains[j] = along / bss_matrix_column_power(&lock->model.basis, j);
    }
}

void bss_echoes_apply(const bss_echoes* echoes, const bss_workspace* work, const bss_lock* lock,
                      bss_stretch stretch)
{
    const bss_signals in = view_with_margins(echoes->fractions, work, lock, stretch);
    const bss_signals* scratch = &work->estimator.scratch;
    for (size_t j = 0; j < lock->model.sources; j++) {
        const int filter = echoes->filter_of[j];
        if (lock->stats[j].output != BSS_NO_OUTPUT && filter != BSS_NO_OUTPUT) {
            float* filtered[BSS_MAX_CHANNELS] = {NULL};
            const float* shifted[BSS_MAX_CHANNELS];
            for (size_t c = 0; c < in.count; c++) {
                shifted[c] = in.at[c] + (ptrdiff_t)echoes->lags[filter] * in.type;
            }
            filtered[filter] = scratch->at[0];
            bss_multitap_apply(echoes->filters, shifted, filtered, in.frames);
            work->estimator.samples->mix(in.type, &echoes->gains[j], NULL, 1, 1, bss_read(scratch),
                                         stretch.window->out + lock->stats[j].output, in.frames);
        }
    }
}

void bss_echoes_follow(bss_echoes* echoes, bss_workspace* work, const bss_lock* lock,
                       const bss_window* window)
{
    if (!echoes->in_use || window->position < echoes->next_update) {
        return;
    }
    echoes->next_update = window->position + STRIDE;
    const bss_signals in = view_with_margins(
        echoes->fractions, work, lock,
        bss_common_stretch(&lock->alignment, &lock->live, window, 0, 2 * (size_t)STRIDE));
    if (!bss_multitap_track(echoes->filters, bss_read(&in), bss_min(in.frames, STRIDE)) &&
        window->position >= echoes->next_refit) {
        bss_multitap_refit(echoes->filters, bss_read(&in), in.frames);
        echoes->next_refit = window->position + 8 * (uint64_t)STRIDE;
    }
}
