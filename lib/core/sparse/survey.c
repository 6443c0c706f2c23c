/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "sparse/survey.h"

#include "sparse/chirp_pursuit.h"
#include "sparse/hop_directions.h"

enum { CHIRP_FRAMES = 8192, FEWEST_FRAMES = 256 };

/* A chirp is no mere carrier if it crosses this many times its own bandwidth. */
static const double least_sweep = 4;
/* A sweep across a signal of another kind takes in a little of it, and so of its direction: about
 * its relative power over the sweep's time-bandwidth product. */
static const double least_apart = 0.03;
static const double chance_apart = 12; /* times a direction's uncertainty */
/* Of the swept power. Below it a direction may be only scraps of such a signal. */
static const double least_share = 0.02;
/* The part of the power that must lie in sweeps, or of the peaks' in known directions. */
static const double least_explained = 0.35;
static const double least_crowded = 0.25; /* of the time */

/* A cell is fleeting if it has this many times the mean power of its frequency. */
static const float least_contrast = 3;
/* Of the cells of one frequency: 2 at most for steady signals, and 4 or more for six hoppers. */
static const double least_kurtosis = 3;

struct bss_sparse_survey {
    bss_chirp_pursuit* pursuit;
    bss_spectrogram spectrogram;
    bss_hop_directions directions;
};

bss_sparse_survey* bss_sparse_survey_create(bss_arena* arena, size_t channels, bss_sample_type type)
{
    bss_sparse_survey* self = BSS_TAKE(arena, bss_sparse_survey, 1);
    if (self) {
        self->pursuit = bss_chirp_pursuit_create(arena, channels, type, CHIRP_FRAMES);
        self->directions.points = bss_hop_points_take(arena);
        bss_spectrogram_init(&self->spectrogram, arena, channels, type, BSS_SURVEY_FRAMES);
    }
    return self;
}

static bool sweeps(const bss_chirp* chirp)
{
    const double frames = (double)(chirp->end - chirp->start);
    return fabs(chirp->sweep.rate) * frames > least_sweep * (2 * chirp->width + 2 / frames);
}

static bss_direction direction_from(const bss_chirp_residual* residual, const bss_chirp* chirp)
{
    return bss_direction_standard(chirp->gains, residual->channels, residual->type);
}

/* Whether more directions than antennas are often swept at once. Two sweeps that run along each
 * other are fitted as one, from a direction between theirs, but that one takes their place. */
static bool are_crowded(const bss_chirp_pursuit* pursuit, const size_t* direction_of)
{
    enum { MOMENTS = 32 };
    size_t crowded = 0;
    size_t heard = 0;
    for (size_t moment = 0; moment < MOMENTS; moment++) {
        const size_t at = pursuit->residual.frames * (2 * moment + 1) / MOMENTS / 2;
        double powers[BSS_MAX_SOURCES] = {0};
        double total = 0;
        for (size_t i = 0; i < pursuit->count; i++) {
            const bss_chirp* chirp = &pursuit->chirps[i];
            if (direction_of[i] < BSS_MAX_SOURCES && chirp->start <= at && at < chirp->end) {
                const double power = chirp->energy / (double)(chirp->end - chirp->start);
                powers[direction_of[i]] += power;
                total += power;
            }
        }
        size_t on = 0;
        for (size_t j = 0; j < BSS_MAX_SOURCES; j++) {
            on += powers[j] > least_share * total;
        }
        crowded += on > pursuit->residual.channels;
        heard += on > 0;
    }
    return (double)crowded > least_crowded * (double)heard;
}

/* The directions, as a mask, from which a sweep comes again after a pause. Each blend of two sweeps
 * has a direction of its own. */
static unsigned find_returning(const bss_chirp_pursuit* pursuit, const size_t* direction_of)
{
    const bss_chirp_residual* residual = &pursuit->residual;
    unsigned returning = 0;
    for (size_t i = 0; i < pursuit->count; i++) {
        const bss_chirp* early = &pursuit->chirps[i];
        const bss_direction first = direction_from(residual, early);
        for (size_t k = 0; k < pursuit->count && direction_of[i] < BSS_MAX_SOURCES; k++) {
            const bss_chirp* late = &pursuit->chirps[k];
            if (direction_of[k] == direction_of[i] &&
                late->start > early->end + (early->end - early->start) / 2) {
                const bss_direction second = direction_from(residual, late);
                const double near = chance_apart * fmin(bss_chirp_uncertainty(pursuit, early),
                                                        bss_chirp_uncertainty(pursuit, late));
                returning |=
                    (unsigned)(bss_direction_distance(&first, &second, residual->channels) < near)
                    << direction_of[i];
            }
        }
    }
    return returning;
}

static size_t count_chirps(bss_chirp_pursuit* pursuit, const float* const* in, size_t frames)
{
    const bss_chirp_residual* residual = &pursuit->residual;
    const size_t channels = residual->channels;
    bss_direction directions[BSS_MAX_SOURCES];
    double energies[BSS_MAX_SOURCES] = {0};
    size_t direction_of[BSS_MAX_CHIRPS];
    size_t count = 0;
    double swept = 0;
    double steady = 0;
    bss_chirp_pursuit_run(pursuit, in, 0, frames);
    for (size_t i = 0; i < pursuit->count; i++) {
        const bss_chirp* chirp = &pursuit->chirps[i];
        *(sweeps(chirp) ? &swept : &steady) += chirp->energy / bss_chirp_analytic_gain(residual);
        const bss_direction seen = direction_from(residual, chirp);
        const double near = fmax(chance_apart * bss_chirp_uncertainty(pursuit, chirp), least_apart);
        size_t j = 0;
        while (j < count && bss_direction_distance(&seen, &directions[j], channels) > near) {
            j++;
        }
        direction_of[i] = sweeps(chirp) ? j : BSS_MAX_SOURCES;
        if (direction_of[i] < BSS_MAX_SOURCES) {
            directions[j] = j < count ? directions[j] : seen;
            energies[j] += chirp->energy;
            count = bss_max(count, j + 1);
        }
    }
    size_t strong = 0;
    size_t sure = 0;
    const unsigned returning = find_returning(pursuit, direction_of);
    for (size_t j = 0; j < count; j++) {
        const bool is_strong =
            energies[j] > least_share * swept * bss_chirp_analytic_gain(residual);
        strong += is_strong;
        sure += is_strong && (returning >> j & 1);
    }
    if (sure <= channels && !are_crowded(pursuit, direction_of)) {
        strong = bss_min(strong, channels);
    }
    return swept > fmax(least_explained * (double)(channels * frames), 2 * steady) ? strong : 0;
}

/* Whether most of the points' power comes and goes at its frequency. Steady signals do not count,
 * since echoes and delays give one of those a different direction at each frequency. */
static bool is_hopping(const bss_spectrogram* spectrogram, const bss_hop_points* points)
{
    float sums[BSS_LONGEST_SLICE] = {0};
    for (size_t t = 0; t < spectrogram->slices; t++) {
        const float* power = bss_spectrogram_row(spectrogram, spectrogram->power, t);
        for (size_t bin = 0; bin < spectrogram->bins; bin++) {
            sums[bin] += power[bin];
        }
    }
    double balance = 0;
    for (size_t i = 0; i < points->count; i++) {
        const bss_hop_point* point = &points->at[i];
        const bool hopping =
            point->power * (float)spectrogram->slices > least_contrast * sums[point->bin];
        balance += hopping ? point->power : -point->power;
    }
    return balance > 0;
}

static size_t count_hoppers(bss_sparse_survey* self, const float* const* in, size_t frames)
{
    bss_spectrogram* spectrogram = &self->spectrogram;
    self->directions.sources = (bss_sparse_sources){.channels = spectrogram->channels};
    bss_spectrogram_load(spectrogram, in, 0, frames);
    bss_spectrogram_analyse(spectrogram, bss_spectrogram_sparsest_size(spectrogram));
    bss_hop_directions_update(&self->directions, spectrogram, true);
    return self->directions.explained > least_explained &&
                   is_hopping(spectrogram, &self->directions.points)
               ? self->directions.sources.found
               : 0;
}

bool bss_sparse_survey_flickers(bss_sparse_survey* self, const float* in, size_t frames)
{
    enum { BINS = BSS_SHORTEST_SLICE, SLICES = 64 };
    const bss_spectrogram* spectrogram = &self->spectrogram;
    if (frames < FEWEST_FRAMES) {
        return false;
    }
    double sums[BINS] = {0};
    double squares[BINS] = {0};
    for (size_t t = 0; t < SLICES; t++) {
        bss_stft_analyse(spectrogram->transforms, spectrogram->type,
                         in + (frames - BINS) * t / SLICES * spectrogram->type, 0, 1,
                         spectrogram->spectrum);
        for (size_t bin = 0; bin < BINS; bin++) {
            const double power = bss_power(spectrogram->spectrum[bin]);
            sums[bin] += power;
            squares[bin] += power * power;
        }
    }
    double excess = 0;
    for (size_t bin = 0; bin < BINS; bin++) {
        excess +=
            sums[bin] > 0 ? SLICES * squares[bin] / sums[bin] - least_kurtosis * sums[bin] : 0;
    }
    return excess > 0;
}

bss_sparse_verdict bss_sparse_survey_run(bss_sparse_survey* self, const float* const* in,
                                         size_t frames)
{
    if (frames < FEWEST_FRAMES) {
        return (bss_sparse_verdict){NULL, 0};
    }
    const size_t chirps = count_chirps(self->pursuit, in, bss_min(frames, CHIRP_FRAMES));
    if (chirps > 0) {
        return (bss_sparse_verdict){"frft", chirps};
    }
    const size_t hoppers = count_hoppers(self, in, bss_min(frames, BSS_SURVEY_FRAMES));
    return (bss_sparse_verdict){hoppers > 0 ? "hop" : NULL, hoppers};
}
