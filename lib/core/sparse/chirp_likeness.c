/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Whether two chirps are parts of one. */
#include "sparse/chirp_pursuit.h"

double bss_chirp_uncertainty(const bss_chirp_pursuit* self, const bss_chirp* chirp)
{
    /* What crossing chirps leave in each other's directions, however little noise there is. */
    const double crosstalk = chirp->waveform ? 2e-4 : 1e-5;
    return crosstalk + (double)(self->residual.channels - 1) * self->noise / chirp->energy;
}

/* How far apart two sweeps are at a frame, in cycles a sample. */
static double separation(const bss_chirp_pursuit* self, const bss_chirp* a, const bss_chirp* b,
                         double frame)
{
    const double first = bss_wrap_frequency(bss_sweep_from(a->sweep, frame).frequency);
    const double second = bss_wrap_frequency(bss_sweep_from(b->sweep, frame).frequency);
    return self->residual.type == BSS_REAL ? fabs(fabs(first) - fabs(second))
                                           : fabs(bss_wrap_frequency(first - second));
}

bool bss_chirp_runs_along(const bss_chirp_pursuit* self, const bss_chirp* piece,
                          const bss_chirp* whole, double near)
{
    const size_t quarter = (piece->end - piece->start) / 4;
    near += 2 * (whole->width + piece->width);
    const size_t gap = quarter + (whole->waveform ? (size_t)(0.5 / whole->width) : 0);
    return piece->start < whole->end + gap && whole->start < piece->end + gap &&
           separation(self, piece, whole, (double)(piece->start + quarter)) < near &&
           separation(self, piece, whole, (double)(piece->end - quarter)) < near;
}

bss_chirp* bss_chirp_find_whole(bss_chirp_pursuit* self, const bss_chirp* piece, size_t count)
{
    const size_t channels = self->residual.channels;
    const double frames = (double)(piece->end - piece->start);
    const double uncertainty = (double)(channels - 1) * piece->floor / piece->energy;
    bss_direction direction = piece->gains;
    bss_direction_normalise(&direction, channels);
    for (size_t i = 0; i < count; i++) {
        bss_chirp* whole = &self->chirps[i];
        bss_direction known = whole->gains;
        bss_direction_normalise(&known, channels);
        /* One antenna has only the line to go by. */
        if (bss_chirp_runs_along(self, piece, whole,
                                 2 / frames + (channels > 1 ? 24 : 2) /
                                                  (double)(whole->end - whole->start)) &&
            bss_direction_distance(&direction, &known, channels) < 1e-3 + 6 * uncertainty) {
            return whole;
        }
    }
    return NULL;
}
