/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/score.h"

#include "base/numbers.h"
#include "kernels/arrays.h"

#include <volk/volk.h>

enum { LINE_BINS = 4096, LINE_PIECES = 32, FINE_BINS = 256 };

/* |E y^2| / E |y|^2 about the carrier, above which a signal lies along a line. GMSK has 0.5. */
static const double least_alignment = 0.6;
/* What is left of that when the carrier falls between two bins. */
static const double scalloping = 0.6;

bss_scorer bss_scorer_take(bss_arena* arena, bss_sample_type type, size_t most_frames,
                           bss_density_settings settings)
{
    bss_scorer self = {.samples = bss_sample_kernels_select(), .settings = settings};
    if (type == BSS_COMPLEX) {
        self.coarse = bss_line_finder_take(arena, LINE_BINS);
        self.fine = bss_line_finder_take(arena, FINE_BINS);
        self.scratch = bss_signals_take(arena, BSS_COMPLEX, 1, most_frames);
        self.parts = bss_signals_take(arena, BSS_REAL, 2, most_frames);
    }
    return self;
}

static bss_score score_by_density(bss_scorer* self, bss_sample_type type, float* signal,
                                  size_t frames, double share, double power)
{
    bss_density* density = &self->density;
    bss_density_begin(density, type, sqrt(power));
    /* A long signal's shape shows as well in a few stretches of it. */
    enum { PART_FRAMES = 2048, MOST_PARTS = 6 };
    const double present = share * (double)frames;
    const size_t apart = (size_t)present / MOST_PARTS + 1;
    const size_t part = apart > PART_FRAMES ? PART_FRAMES : frames;
    for (size_t from = 0; from < frames; from += bss_max(apart, part)) {
        bss_density_add(density, &self->settings, signal + from * type,
                        bss_min(part, frames - from));
    }
    bss_density_estimate(density, &self->settings, 0);

    /* Takes out the best straight line through the origin. */
    float moments[2][BSS_DENSITY_BINS];
    for (int bin = 0; bin < BSS_DENSITY_BINS; bin++) {
        const float place = (float)bin - density->grid.origin;
        moments[0][bin] = density->counts[bin] * place * density->score[bin].value;
        moments[1][bin] = density->counts[bin] * place * place;
    }
    const float tilt =
        bss_sum(moments[0], BSS_DENSITY_BINS) / bss_sum(moments[1], BSS_DENSITY_BINS);
    for (int bin = 0; bin < BSS_DENSITY_BINS; bin++) {
        density->score[bin].value -= tilt * ((float)bin - density->grid.origin);
        density->score[bin].rise -= tilt;
    }
    density->score[BSS_DENSITY_BINS - 1].rise = 0;

    const bss_score_sums sums =
        self->settings.loops->score(type, signal, frames, density->grid, density->score);
    return (bss_score){.slope = fmax(sums.slope / present - density->chance_slope, 0),
                       .power = sums.power / present};
}

static void turn(const bss_scorer* self, const float* in, double phase, double rate, float* out,
                 size_t frames)
{
    self->settings.products->rotate(in, (const float[2]){0, 0}, bss_phasor(phase), rate, out,
                                    frames);
}

/* The square of a signal that lies along a line is a tone at twice its carrier. It is found where
 * the signal begins, and placed from its phase in pieces of the whole. */
static bool find_line(bss_scorer* self, const float* signal, size_t frames, double power,
                      bss_score* line)
{
    const size_t piece = frames / LINE_PIECES;
    size_t first = 0;
    while (first + LINE_BINS < frames && signal[2 * first] == 0) {
        first++;
    }
    bss_line_spectrum(&self->coarse, BSS_COMPLEX, signal + 2 * first, frames - first, 2);
    const bss_line coarse = bss_strongest_line(&self->coarse, -0.5, 0.5);
    if (cabs(coarse.amplitude) < scalloping * least_alignment * power || piece < 2) {
        return false;
    }
    turn(self, signal, 0, -M_PI * coarse.frequency, self->scratch.at[0], frames);
    for (size_t p = 0; p < LINE_PIECES; p++) {
        const float* start = self->scratch.at[0] + 2 * p * piece;
        self->fine.values[p] = self->settings.products->dot(start, start, piece) / (double)piece;
    }
    bss_line_spectrum(&self->fine, BSS_COMPLEX, (const float*)self->fine.values, LINE_PIECES, 1);
    const bss_line fine = bss_strongest_line(&self->fine, -0.5, 0.5);
    const double rate = M_PI * fine.frequency / (double)piece;
    line->rate = M_PI * coarse.frequency + rate;
    line->phase = carg(fine.amplitude) / 2 - rate * (double)(piece - 1) / 2;
    return cabs(fine.amplitude) > least_alignment * power;
}

/* Along the line the signal has a density; across it there is only noise and leakage. */
static bss_score score_along_line(bss_scorer* self, float* signal, size_t frames, double share,
                                  bss_score line)
{
    static const double thinnest = 1e-3; /* or rounding swamps what the density says */
    float* along = self->parts.at[0];
    float* across = self->parts.at[1];
    turn(self, signal, -line.phase, -line.rate, signal, frames);
    volk_32fc_deinterleave_32f_x2(along, across, (const float complex*)signal, frames);
    const double length = bss_mean_power(self->samples, BSS_REAL, along, frames) / share;
    const double width =
        bss_mean_power(self->samples, BSS_REAL, across, frames) / share + thinnest * length;
    const double stiffness = fmax(1 / width - 1 / length, 0);
    const bss_score inner = score_by_density(self, BSS_REAL, along, frames, share, length);
    volk_32f_s32f_multiply_32f(across, across, (float)stiffness, frames);
    volk_32f_x2_interleave_32fc((float complex*)signal, along, across, frames);
    turn(self, signal, line.phase, line.rate, signal, frames);
    line.slope = (inner.slope + stiffness) / 2;
    line.twist = (inner.slope - stiffness) / 2;
    line.power = inner.power + stiffness * stiffness * width;
    return line;
}

bss_score bss_score_signal(bss_scorer* scorer, bss_sample_type type, float* signal, size_t frames,
                           double share)
{
    const double power = bss_mean_power(scorer->samples, type, signal, frames);
    bss_score line = {0};
    if (!(power > 0)) {
        return line;
    }
    return type == BSS_COMPLEX && find_line(scorer, signal, frames, power, &line)
               ? score_along_line(scorer, signal, frames, share, line)
               : score_by_density(scorer, type, signal, frames, share, power / share);
}
