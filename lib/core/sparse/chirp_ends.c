/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Where several sweeps start or end together, as when one retraces, each may be a few frames off
 * and covered for by the others. No one of them can then improve alone, so they move as a group. */
#include "sparse/chirp_fit.h"

enum { NEARBY = 32 /* frames */, MOST_ENDS = 2 * BSS_MAX_SOURCES };

/* The log-likelihood that is given up for each end that need not be told apart from the rest. */
static const double join_penalty = 3;

typedef struct {
    bss_chirp* chirp;
    size_t* frame; /* its start or its end */
} chirp_end;

static void move_end(bss_chirp_residual* residual, chirp_end end, size_t to)
{
    bss_chirp between = *end.chirp;
    between.start = bss_min(*end.frame, to);
    between.end = bss_max(*end.frame, to);
    const bool grows = (end.frame == &end.chirp->end) == (to > *end.frame);
    bss_chirp_add(residual, &between, grows ? -1 : 1);
    *end.frame = to;
}

static double error_around(const bss_chirp_residual* residual, size_t frame)
{
    const double rms = bss_sparse_rms(BSS_COMPLEX, (const float* const*)residual->at,
                                      residual->channels, (ptrdiff_t)frame - NEARBY, 2 * NEARBY);
    return rms * rms * (double)(2 * NEARBY * residual->channels) *
           bss_chirp_analytic_gain(residual);
}

static void join_group(bss_chirp_residual* residual, const chirp_end* ends, size_t count,
                       size_t centre, double noise)
{
    size_t before[MOST_ENDS];
    for (size_t i = 0; i < count; i++) {
        before[i] = *ends[i].frame;
    }
    double least = error_around(residual, centre) + join_penalty * noise * (double)(count - 1);
    size_t best = count;
    for (size_t trial = 0; trial < count; trial++) {
        for (size_t i = 0; i < count; i++) {
            move_end(residual, ends[i], before[trial]);
        }
        const double error = error_around(residual, centre);
        best = error < least ? trial : best;
        least = fmin(error, least);
    }
    for (size_t i = 0; i < count; i++) {
        move_end(residual, ends[i], before[best < count ? best : i]);
    }
}

/* The index counts starts and ends in turn. `frame` is NULL for one that must stay. */
static chirp_end end_at(const bss_chirp_residual* residual, bss_chirp* chirps, size_t index)
{
    bss_chirp* chirp = &chirps[index / 2];
    size_t* frame = index % 2 ? &chirp->end : &chirp->start;
    const bool movable = !chirp->waveform && chirp->end - chirp->start >= 4 * NEARBY &&
                         *frame >= NEARBY && *frame + NEARBY <= residual->frames;
    return (chirp_end){chirp, movable ? frame : NULL};
}

void bss_chirp_join_ends(bss_chirp_residual* residual, bss_chirp* chirps, size_t count,
                         double noise)
{
    for (size_t first = 0; first < 2 * count; first++) {
        chirp_end ends[MOST_ENDS] = {end_at(residual, chirps, first)};
        size_t members = 1;
        bool apart = false;
        for (size_t i = first + 1; ends[0].frame && i < 2 * count && members < MOST_ENDS; i++) {
            const chirp_end end = end_at(residual, chirps, i);
            if (end.frame && *end.frame + NEARBY > *ends[0].frame &&
                *end.frame < *ends[0].frame + NEARBY) {
                ends[members++] = end;
                apart |= *end.frame != *ends[0].frame;
            }
        }
        if (apart) {
            join_group(residual, ends, members, *ends[0].frame, noise);
        }
    }
}
