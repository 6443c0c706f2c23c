/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Fits one chirp to a residual. Each call expects the chirp to be subtracted, and leaves it so. */
#pragma once

#include "sparse/chirp_residual.h"

/* A plain chirp: one Gauss-Newton step on its gains, frequency and rate. Returns the energy of the
 * change. */
double bss_chirp_refine(bss_chirp_residual* residual, bss_chirp* chirp);

/* A plain chirp: moves its start and end to the likeliest frames. `unexplained` is the power a
 * sample of the residual. True if either end moved far. */
bool bss_chirp_refine_ends(bss_chirp_residual* residual, bss_chirp* chirp, double unexplained);

/* Moves the ends of plain chirps that lie close together to one frame, if that fits as well. */
void bss_chirp_join_ends(bss_chirp_residual* residual, bss_chirp* chirps, size_t count,
                         double noise);

/* What is left around a sweep, from one direction. Powers are those of white noise as strong. */
typedef struct {
    double floor;
    double width;   /* of a hump of power centred on the sweep, each way; 0 if there is none */
    double density; /* in that hump */
} bss_chirp_profile;

/* A hump counts only if it stands well above `level` too. */
bss_chirp_profile bss_chirp_measure(bss_chirp_residual* residual, const bss_direction* gains,
                                    bss_sweep sweep, size_t start, size_t end, double level);

/* Turns a plain chirp into a modulated one with no envelope yet, kept in `waveform`. */
void bss_chirp_modulate(bss_chirp_residual* residual, bss_chirp* chirp, float complex* waveform,
                        double width);

/* A modulated chirp: one step on its envelope, direction, frequency and rate. The envelope takes
 * in the band about the sweep that is stronger than both the noise and `level`. */
void bss_chirp_refine_envelope(bss_chirp_residual* residual, bss_chirp* chirp, double level);

/* A modulated chirp: moves its start and end to where the envelope rises and falls. True if either
 * moved far. */
bool bss_chirp_refine_envelope_ends(bss_chirp_residual* residual, bss_chirp* chirp, double level);

/* The same to the frame, by trying the envelope a little shorter and a little longer. */
void bss_chirp_fine_envelope_ends(bss_chirp_residual* residual, bss_chirp* chirp, double level);

/* Whether the ends differ by more than a small part of the length. */
static inline bool bss_chirp_moved_far(const bss_chirp* before, const bss_chirp* after)
{
    const double moved = fabs((double)after->start - (double)before->start) +
                         fabs((double)after->end - (double)before->end);
    return 16 * moved > (double)(before->end - before->start);
}
