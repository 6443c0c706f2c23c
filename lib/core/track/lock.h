/* SPDX-License-Identifier: GPL-3.0-or-later */
/* All that the separator has learnt of the channels, as of the alignment's epoch. */
#pragma once

#include "array/view.h"
#include "ica/model.h"
#include "ica/quality.h"
#include "whiten/occupancy.h"

/* The error covariance of a quantity and its rate of change, for a Kalman filter. */
typedef struct {
    double value, shared, rate;
    double _Complex trend; /* recent innovations, smoothed, in standard deviations */
} bss_kalman;

/* Tuned samples in a window: the least, the usual, and for signals that are much alike. */
enum { BSS_SHORTEST_SPAN = 1024, BSS_SHORT_SPAN = 4096, BSS_LONG_SPAN = 32768 };
/* Frames in a window, at most. */
enum { BSS_LONGEST_WINDOW = 1 << 19 };
enum { BSS_NO_OUTPUT = -1 };
/* An output goes back to unit power from beyond this, 12 dB: more than speech or a squelch swings.
 */
#define BSS_LOUDEST 16.0

/* What one of the model's outputs usually looks like. */
typedef struct {
    int output;       /* its port, or BSS_NO_OUTPUT */
    bool heard;       /* in the last window */
    bool vacant;      /* asked for, but little more than noise */
    bool distinct;    /* not just an echo of the others */
    bool has_carrier; /* at 0 Hz, where it would be taken for DC */
    double windows;   /* in which it was heard, as far as the average reaches */
    double level;     /* signal power while heard */
    double power;     /* in the last window, noise included */
    double precision; /* 1 / the leak's variance from one window alone */
    double crosstalk, fisher_information, kurtosis;
} bss_source_stats;

typedef struct {
    /* From calibration and tuning: */
    bss_channel_list live; /* the model's rows */
    bss_alignment alignment;
    bss_band band;
    double centre, width; /* of what the sources occupy, in cycles a frame */
    bool has_gaps;        /* between them */
    bss_noise_shape noise;
    size_t span; /* tuned samples in a window */

    bss_model model;       /* of the tuned and whitened channels */
    double wideband_noise; /* the power of the noise before tuning, over the model's */
    double unseen_noise;   /* that power itself, where the model's is unknown */
    bool may_hide_source;  /* in a spare dimension */
    double seen_to;        /* the frame up to which it has been fitted */

    bss_kalman leaks[BSS_MAX_CHANNELS][BSS_MAX_CHANNELS];
    bss_kalman delays[BSS_MAX_CHANNELS];
    double scatter;      /* of the errors, over what their variances claim, on average */
    bool delays_held;    /* the multi-tap filters rely on the alignment staying as it is */
    size_t calm_windows; /* since the last surprise */

    /* Averages over `windows`: */
    double windows;
    bss_source_stats stats[BSS_MAX_CHANNELS];
    bss_pair_statistic cross_cumulants, shared;
    bool dependent; /* by those */
    double keying;  /* the share of windows in which a source came or went */
    bool steady;    /* no source came or went in the last */
} bss_lock;

/* Frames in a window. */
static inline size_t bss_lock_span(const bss_lock* lock)
{
    const size_t frames = lock->span * lock->band.decimation;
    return frames < BSS_LONGEST_WINDOW ? frames : BSS_LONGEST_WINDOW;
}

/* The power of the whitened noise on a channel before tuning; 0 if unknown. */
static inline double bss_lock_noise(const bss_lock* lock)
{
    return lock->model.noise > 0 ? lock->model.noise * lock->wideband_noise : lock->unseen_noise;
}

/* The same as the channels have it, on average. */
double bss_lock_channel_noise(const bss_lock* lock);

/* Moves the model and the alignment to another frame. */
void bss_lock_move_to(bss_lock* lock, double frame);

/* Takes a window's powers and quality into the averages. */
void bss_lock_average(bss_lock* lock, const bss_evidence* evidence, const bss_quality* quality,
                      const bss_table variance);
/* The same for each source's level, precision and sharpness alone. */
void bss_lock_average_sources(bss_lock* lock, const bss_evidence* evidence,
                              const bss_table variance);

void bss_lock_scale_source(bss_lock* lock, size_t source, double _Complex factor);
/* Adds to a row's delay, and turns the model as that turns the band's centre. */
void bss_lock_shift_delay(bss_lock* lock, size_t row, double frames);
void bss_stop_motion(bss_lock* lock);

/* Live channels x sources, at a frame. */
void bss_lock_mixing(const bss_lock* lock, double frame, bss_matrix* mixing);
/* The MMSE combiner for the aligned channels, sources x rows, at a frame and without the rows that
 * are not `present` (NULL for all). `shares` gets the part of each output that is its source. */
void bss_lock_combiner(const bss_lock* lock, double frame, const bool* present,
                       bss_matrix* combiner, double* shares);

/* The same shares, as of the epoch. */
void bss_lock_shares(const bss_lock* lock, double* shares);

/* Sources that are heard now, and more than echoes or noise. */
size_t bss_lock_active(const bss_lock* lock);
/* The power that the other sources are expected to leak into one, against its own. */
double bss_lock_leak_variance(const bss_lock* lock, size_t source);
/* Whether even an error beyond chance, from one window alone, would leak too little to harm. */
bool bss_lock_is_precise(const bss_lock* lock);
/* The part of the worst output that the others share, by frequency or in their envelopes. */
double bss_lock_dependence(const bss_lock* lock);
/* Whether the outputs are so dependent that the model says nothing of the channels' alignment. */
bool bss_lock_is_wrong(const bss_lock* lock);
/* An output's noise and interference over its signal; NaN if the noise cannot be seen. */
double bss_lock_impurity(const bss_lock* lock, bss_sample_type type, size_t source, double share);
/* Whether some two outputs of a full array share a source. */
bool bss_lock_is_outnumbered(const bss_lock* lock);
/* The share of an output that is such a source. */
double bss_lock_intrusion(const bss_lock* lock, size_t source);
