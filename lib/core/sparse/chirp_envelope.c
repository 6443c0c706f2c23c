/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Modulated chirps. Dechirped, one is a narrow band about 0 Hz, which a Wiener filter picks out.
 * Square pulses are not narrow, so they are fitted as steps whenever that is likelier. */
#include "sparse/chirp_fit.h"

#include <string.h>
#include <volk/volk.h>

/* How far the filter may reach, in widths of the main lobe; square pulses need that much. */
static const double widest_filter = 32;
/* The envelope is taken to be on where its power is above this part of its mean. */
static const double on_threshold = 0.25;
/* A jump must take this many times the noise from the squared error. */
static const double step_penalty = 12;
/* The log of the number of places that a jump could be told to have. */
static const double place_cost = 4;

void bss_chirp_modulate(bss_chirp_residual* residual, bss_chirp* chirp, float complex* waveform,
                        double width)
{
    bss_chirp_add(residual, chirp, 1);
    chirp->gains = bss_direction_standard(chirp->gains, residual->channels, residual->type);
    chirp->waveform = memset(waveform, 0, residual->frames * sizeof(float complex));
    chirp->width = width;
}

/* Fills the beam from `frames` to `size` with its own reflections at both ends, each fading into
 * the other, so that the circular filter meets no step. */
static void close_circle(float complex* beam, size_t frames, size_t size)
{
    const size_t gap = size - frames;
    const size_t overlap = bss_min(gap, frames);
    const float step = 1 / (float)overlap;
    memset(beam + frames, 0, gap * sizeof(float complex));
    for (int i = 0; i < (int)overlap; i++) {
        beam[frames + i] = (1 - step * (float)i) * beam[frames - 1 - i];
    }
    for (int i = 0; i < (int)overlap; i++) {
        beam[size - 1 - i] += (1 - step * (float)i) * beam[i];
    }
}

/* The mean power of the bins within `spread` of `bin`, and likewise of -`bin`: the lesser, since
 * modulation is symmetric and a passing chirp seldom is. */
static double symmetric_power(const float* power, size_t size, size_t bin, size_t spread)
{
    const size_t stride = 1 + spread / 8;
    float above = 0;
    float below = 0;
    float count = 0;
    for (size_t i = 0; i <= 2 * spread; i += stride) {
        above += power[(bin - spread + i) & (size - 1)];
        below += power[(spread - bin - i) & (size - 1)];
        count++;
    }
    return (above < below ? above : below) / count;
}

/* The main lobe's reach, from the bins below `end` that hold most of the power above the noise. */
static double main_lobe(const float* power, size_t size, size_t end, double noise)
{
    const double most = 0.75;
    double total = power[0] - noise;
    for (size_t bin = 1; bin < end; bin++) {
        total += power[bin] + power[size - bin] - 2 * noise;
    }
    size_t bin = 1;
    for (double sum = power[0] - noise; bin < end && sum < most * total; bin++) {
        sum += power[bin] + power[size - bin] - 2 * noise;
    }
    return fmax((double)bin / most, 4) / (double)size;
}

/* Filters the beam into residual->spectrum. Returns the log-likelihood that the filter's freedom
 * costs. */
static double filter_envelope(bss_chirp_residual* residual, bss_chirp* chirp, double level)
{
    const size_t frames = chirp->end - chirp->start;
    const size_t size = bss_chirp_padded_size(frames);
    close_circle(residual->beam, frames, size);
    bss_chirp_transform(residual, size);

    /* The fading reflections count for two thirds of their length. */
    const double filled = (double)frames + (double)bss_min(size - frames, frames) * 2 / 3;
    const double lobe = chirp->width * (double)size;
    const size_t reach = bss_min(size / 2, (size_t)(widest_filter * lobe) + 128);
    const size_t step = 1 + reach / 128;
    chirp->floor = bss_chirp_noise_in_bins(residual, size, -(ptrdiff_t)reach, (ptrdiff_t)step,
                                           2 * reach / step) /
                   filled;
    const double noise = fmax(chirp->floor, level) * filled;

    const size_t smoothing = 3 + (size_t)(lobe / 4);
    double cost = 0;
    size_t bin = 0;
    for (; bin < reach; bin++) {
        /* The wider average bridges the nulls between the side lobes of square pulses. */
        const double around = symmetric_power(residual->power, size, bin, smoothing + bin / 3);
        if ((double)bin > lobe && !(around > 1.3 * noise)) {
            break;
        }
        const double power = symmetric_power(residual->power, size, bin, smoothing + bin / 16);
        const double kept = bss_clamp(1 - noise / power, 0, 1 - 1e-9);
        cost -= logf((float)(1 - kept)) * (bin ? 2 : 1);
        const float gain = (float)(kept / (double)size);
        residual->spectrum[bin] *= gain;
        residual->spectrum[(size - bin) & (size - 1)] *= bin ? gain : 1;
    }
    chirp->width = main_lobe(residual->power, size, bin, chirp->floor * filled);
    memset(residual->spectrum + bin, 0, (size + 1 - 2 * bin) * sizeof(float complex));
    return cost * (double)frames / (double)size;
}

/* Fits steps to the beam, and returns the log of how much likelier they make it than noise alone.
 */
static double fit_steps(bss_chirp_residual* residual, const bss_chirp* chirp, double noise)
{
    const size_t frames = chirp->end - chirp->start;
    const size_t most = 4 + (size_t)(8 * chirp->width * (double)frames);
    bss_steps* steps = &residual->steps;
    if (!(noise > 0) ||
        !bss_steps_fit(steps, residual->beam, frames, step_penalty * noise, most, residual->sums)) {
        return -INFINITY;
    }
    /* Each step pays for its place, and for its level to the precision that the noise allows. */
    const double count = (double)steps->count;
    return steps->energy / noise - count * (log(1 + steps->energy / (count * noise)) + place_cost);
}

/* The straight line that best fits the envelope's own frequency. */
static bss_sweep envelope_drift(const float complex* envelope, const bss_chirp* chirp)
{
    const size_t stride = 1 + (size_t)(0.03 / chirp->width);
    bss_drift_fit fit = {0};
    for (size_t n = 0; n + 1 < chirp->end - chirp->start; n += stride) {
        const double complex product = envelope[n + 1] * conjf(envelope[n]);
        bss_drift_add(&fit, (double)n, creal(product), cimag(product));
    }
    return bss_drift_solve(&fit);
}

/* Where a real chirp meets its own mirror image the envelope takes in both, and comes out twice too
 * large. Subtracting that would make the fit diverge, so such stretches are scaled back. */
static void discount_mirror(const float complex* beam, const float complex* carrier,
                            float complex* waveform, size_t frames)
{
    enum { STRETCH = 64 };
    for (size_t start = 0; start < frames; start += STRETCH) {
        const size_t end = bss_min(start + STRETCH, frames);
        float heard = 0;
        float own = 0;
        for (size_t n = start; n < end; n++) {
            heard += crealf(beam[n] * carrier[n]) / 2 * crealf(waveform[n]);
            own += crealf(waveform[n]) * crealf(waveform[n]);
        }
        for (size_t n = start; heard < 0.6F * own && n < end; n++) {
            waveform[n] *= 0.5F;
        }
    }
}

/* With the chirp not subtracted: estimates its waveform from the residual, and centres its sweep.
 */
static void estimate_waveform(bss_chirp_residual* residual, bss_chirp* chirp, double level)
{
    const size_t frames = chirp->end - chirp->start;
    const float complex* carrier =
        bss_chirp_carrier(residual, chirp->sweep, chirp->start, chirp->end);
    bss_chirp_beamform(residual, &chirp->gains, chirp->start, chirp->end);
    volk_32fc_x2_multiply_conjugate_32fc(residual->beam, residual->beam, carrier, frames);
    const double cost = filter_envelope(residual, chirp, level);
    const double noise = fmax(chirp->floor, level);
    const double as_steps = fit_steps(residual, chirp, noise);
    float complex* envelope = residual->sums;
    bss_fft_run(residual->inverse[__builtin_ctzl(bss_chirp_padded_size(frames))],
                residual->spectrum, envelope);
    double complex explained[3];
    residual->kernels->moments(residual->beam, envelope, frames, explained);

    const bool square = as_steps > creal(explained[0]) / noise - cost;
    const bss_sweep drift = square ? bss_steps_drift(&residual->steps, residual->beam)
                                   : envelope_drift(envelope, chirp);
    if (square) {
        bss_steps_write(&residual->steps, envelope);
    }
    volk_32fc_x2_multiply_32fc(chirp->waveform + chirp->start, envelope, carrier, frames);
    if (residual->type == BSS_REAL) {
        discount_mirror(residual->beam, carrier, chirp->waveform + chirp->start, frames);
    }
    if (fabs(drift.frequency) + fabs(drift.rate) * (double)frames > 8 * chirp->width) {
        return; /* only noise drifts out of its own band */
    }
    chirp->sweep = bss_sweep_times(chirp->sweep, bss_sweep_from(drift, -(double)chirp->start));
}

/* With the chirp not subtracted: fits its direction to its waveform, and subtracts it. */
static void fit_direction(bss_chirp_residual* residual, bss_chirp* chirp)
{
    const size_t frames = chirp->end - chirp->start;
    const float* waveform = (const float*)(chirp->waveform + chirp->start);
    const float* rows[BSS_MAX_CHANNELS];
    for (size_t c = 0; c < residual->channels; c++) {
        rows[c] = (const float*)(residual->at[c] + chirp->start);
    }
    bss_direction fitted;
    residual->samples->correlate(BSS_COMPLEX, rows, residual->channels, &waveform, 1, frames,
                                 fitted.at);
    for (size_t c = 0; residual->type == BSS_REAL && c < residual->channels; c++) {
        fitted.at[c] = creal(fitted.at[c]);
    }
    if (bss_direction_normalise(&fitted, residual->channels) > 0) {
        chirp->gains = fitted;
    }
    const double rms = bss_sparse_rms(BSS_COMPLEX, &waveform, 1, 0, frames);
    chirp->energy = rms * rms * (double)frames;
    bss_chirp_add(residual, chirp, -1);
}

void bss_chirp_refine_envelope(bss_chirp_residual* residual, bss_chirp* chirp, double level)
{
    bss_chirp_add(residual, chirp, 1);
    estimate_waveform(residual, chirp, level);
    fit_direction(residual, chirp);
}

bool bss_chirp_refine_envelope_ends(bss_chirp_residual* residual, bss_chirp* chirp, double level)
{
    if (chirp->start == 0 && chirp->end == residual->frames) {
        bss_chirp_refine_envelope(residual, chirp, level);
        return false;
    }
    const bss_chirp before = *chirp;
    bss_chirp_add(residual, chirp, 1);
    bss_chirp_surroundings(residual, &before, &chirp->start, &chirp->end);
    estimate_waveform(residual, chirp, level);

    const size_t from = chirp->start;
    const double on = on_threshold * before.energy / (double)(before.end - before.start);
    for (size_t n = from; n < chirp->end; n++) {
        residual->power[n - from] = (float)(fmin(bss_power(chirp->waveform[n]), 2 * on) - on);
    }
    /* A pause no longer than a symbol or two is not an end. */
    bss_chirp_best_run(residual, from, chirp->end, on / chirp->width, chirp);
    chirp->sweep = before.sweep;
    estimate_waveform(residual, chirp, level);
    fit_direction(residual, chirp);
    return bss_chirp_moved_far(&before, chirp);
}

/* Carries the waveform on over [from, to) with the envelope that it has at frame `known`. */
static void hold_envelope(bss_chirp_residual* residual, bss_chirp* chirp, size_t known, size_t from,
                          size_t to)
{
    const float complex envelope =
        chirp->waveform[known] *
        conjf(*bss_chirp_carrier(residual, chirp->sweep, known, known + 1));
    const float complex* carrier = bss_chirp_carrier(residual, chirp->sweep, from, to);
    for (size_t n = from; n < to; n++) {
        chirp->waveform[n] = envelope * carrier[n - from];
    }
}

void bss_chirp_fine_envelope_ends(bss_chirp_residual* residual, bss_chirp* chirp, double level)
{
    bss_chirp_add(residual, chirp, 1);
    if (chirp->start > 0 || chirp->end < residual->frames) {
        const size_t reach = (size_t)(0.5 / chirp->width);
        const size_t from = chirp->start - bss_min(chirp->start, reach);
        const size_t to = bss_min(chirp->end + reach, residual->frames);
        hold_envelope(residual, chirp, chirp->start, from, chirp->start);
        hold_envelope(residual, chirp, chirp->end - 1, chirp->end, to);
        bss_chirp_beamform(residual, &chirp->gains, from, to);
        /* A small price on each frame sheds any long stretch in which the envelope is nothing. */
        const float sample_penalty =
            (float)(0.01 * chirp->energy / (double)(chirp->end - chirp->start));
        for (size_t n = from; n < to; n++) {
            const float complex value = chirp->waveform[n];
            residual->power[n - from] =
                crealf((residual->beam[n - from] - value / 2) * conjf(value)) - sample_penalty;
        }
        bss_chirp_best_run(residual, from, to, 3 * fmax(chirp->floor, level), chirp);
    }
    estimate_waveform(residual, chirp, level);
    fit_direction(residual, chirp);
}
