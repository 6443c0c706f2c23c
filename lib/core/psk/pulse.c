/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/pulse.h"

#include "base/numbers.h"

#include <string.h>

enum {
    SPAN = BSS_PSK_PULSE_SPAN,
    EDGE = BSS_PSK_PULSE_EDGE,
    BINS = BSS_PSK_PULSE_BINS,
    FINE = 64, /* points a symbol, between which a line is true to -65 dB */
    POINTS = SPAN * FINE,
    MOST_ENTRIES = 2 * 256 * (SPAN + 5),
    ROLL_OFFS = 40,
};
/* Symbols: the pulse's own noise is then 1% of the signal's noise. */
#define MEMORY (100.0 * BINS)

static double frequency_of(size_t bin)
{
    return ((double)bin - EDGE) / SPAN;
}

static size_t fft_bin(size_t bin)
{
    return (bin + POINTS - EDGE) % POINTS;
}

static void normalise(float complex* spectrum)
{
    double energy = 1e-30;
    for (size_t k = 0; k < BINS; k++) {
        energy += bss_power(spectrum[k]);
    }
    for (size_t k = 0; k < BINS; k++) {
        spectrum[k] /= (float)sqrt(energy);
    }
}

bss_psk_pulse bss_psk_root_pulse(double roll_off)
{
    bss_psk_pulse pulse = {.roll_off = roll_off};
    for (size_t k = 0; k < BINS; k++) {
        const double along = (fabs(frequency_of(k)) - 0.5) / roll_off + 0.5;
        pulse.spectrum[k] = cos(BSS_TWO_PI / 4 * bss_clamp(along, 0, 1));
    }
    normalise(pulse.spectrum);
    memcpy(pulse.measured, pulse.spectrum, sizeof pulse.measured);
    return pulse;
}

static double roll_off_at(size_t index)
{
    return (double)(index + 1) / ROLL_OFFS;
}

bss_psk_pulse_workspace bss_psk_pulse_workspace_take(bss_arena* arena)
{
    const bss_psk_pulse_workspace self = {bss_psk_kernels_select(),
                                          bss_fft_plan(arena, POINTS, BSS_FFT_FORWARD),
                                          bss_fft_plan(arena, POINTS, BSS_FFT_INVERSE),
                                          BSS_TAKE(arena, float complex, POINTS),
                                          BSS_TAKE(arena, float complex, POINTS),
                                          bss_psk_filter_take(arena).polyphase,
                                          BSS_TAKE(arena, float, (size_t)ROLL_OFFS* BINS)};
    for (size_t i = 0; i < ROLL_OFFS && !arena->failed; i++) {
        const bss_psk_pulse root = bss_psk_root_pulse(roll_off_at(i));
        for (size_t k = 0; k < BINS; k++) {
            self.roots[i * BINS + k] = crealf(root.spectrum[k]);
        }
    }
    return self;
}

bss_psk_filter bss_psk_filter_take(bss_arena* arena)
{
    return (bss_psk_filter){.polyphase.rows =
                                bss_arena_take_raw(arena, MOST_ENTRIES, sizeof(float complex))};
}

static void lay_out(bss_psk_polyphase* polyphase, double span, double period, double resolution)
{
    polyphase->taps = bss_round_up((size_t)(span * period) + 2, 8);
    polyphase->shift = 0;
    while (period * (1 << polyphase->shift) < resolution) {
        polyphase->shift++;
    }
}

/* Where a row's first tap lies among the fine points, of which the pulse's centre is the middle. */
static float first_point(const bss_psk_polyphase* polyphase, size_t phase, double period)
{
    const double samples = 0.5 * (double)polyphase->taps + (double)phase / (1 << polyphase->shift);
    return (float)(0.5 * POINTS - samples * FINE / period);
}

/* In symbols, without tails that hold this share of the energy. */
static double span_of(const float complex* shape, double cut)
{
    size_t tail = 0;
    for (double energy = 0; energy < cut * FINE && tail < POINTS / 2 - FINE; tail++) {
        energy += bss_power(shape[tail]) + bss_power(shape[POINTS - 1 - tail]);
    }
    return (double)(POINTS - 2 * tail) / FINE;
}

bool bss_psk_filter_set(const bss_psk_pulse_workspace* workspace, bss_psk_filter* filter,
                        const bss_psk_pulse* pulse, double period, double resolution, double cut)
{
    const double stretch_unfelt = 1e-4;
    bss_psk_polyphase* polyphase = &filter->polyphase;
    bool same = filter->cut <= 2 * cut && 2 * filter->cut >= cut &&
                fabs(filter->period / period - 1) < stretch_unfelt &&
                filter->period * (1 << polyphase->shift) >= resolution;
    for (size_t k = 0; k < BINS; k++) {
        same &= filter->spectrum[k] == pulse->spectrum[k];
    }
    if (same) {
        return false;
    }
    filter->period = period;
    filter->cut = cut;
    memcpy(filter->spectrum, pulse->spectrum, sizeof filter->spectrum);

    memset(workspace->spectrum, 0, POINTS * sizeof(float complex));
    for (size_t k = 0; k < BINS; k++) { /* alternating signs put the centre in the middle */
        workspace->spectrum[fft_bin(k)] = pulse->spectrum[k] * (k % 2 ? -1 : 1) / sqrtf(SPAN);
    }
    bss_fft_run(workspace->inverse, workspace->spectrum, workspace->shape);
    const float complex* shape = workspace->shape;
    lay_out(polyphase, span_of(shape, cut), period, resolution);
    const float step = (float)(FINE / period);
    for (size_t phase = 0; phase < 1U << polyphase->shift; phase++) {
        const float first = first_point(polyphase, phase, period);
        float complex* row = polyphase->rows + phase * polyphase->taps;
        for (int i = 0; i < (int)polyphase->taps; i++) {
            const float point = first + (float)i * step;
            const int below = (int)point;
            row[i] =
                point < 0 || below >= POINTS - 1
                    ? 0
                    : shape[below] + (point - (float)below) * (shape[below + 1] - shape[below]);
        }
    }
    return true;
}

/* For white symbols, the residual's correlation with them is the error of the pulse. */
static void measure_error(bss_psk_pulse_workspace* self, bss_psk_instants at,
                          const float complex* symbols, const float complex* residual,
                          float complex* error)
{
    bss_psk_polyphase* folded = &self->folded;
    lay_out(folded, SPAN, at.period, 32);
    memset(folded->rows, 0, (folded->taps << folded->shift) * sizeof(float complex));
    self->kernels->fold(folded, at, symbols, residual);

    memset(self->shape, 0, POINTS * sizeof(float complex));
    for (size_t phase = 0; phase < 1U << folded->shift; phase++) {
        const float first = first_point(folded, phase, at.period) + 0.5F;
        for (size_t i = 0; i < folded->taps; i++) {
            const float point = first + (float)((double)i * FINE / at.period);
            if (point >= 0 && point < POINTS) {
                self->shape[(int)point] += folded->rows[phase * folded->taps + i];
            }
        }
    }
    bss_fft_run(self->forward, self->shape, self->spectrum);
    const float scale = (float)(1 / (sqrt(SPAN) * (double)at.count));
    for (size_t k = 0; k < BINS; k++) {
        error[k] = self->spectrum[fft_bin(k)] * (k % 2 ? -scale : scale);
    }
}

/* Interference beside the band is not in the Es/N0, but swamps the errors of its bins. How far
 * shows in the residual's correlation with the wrong half of the symbols. */
static void discount_swamped_bins(bss_psk_pulse_workspace* self, bss_psk_instants at,
                                  const float complex* symbols, const float complex* residual,
                                  double snr, float complex* error)
{
    /* A variance: well over that of white noise, and one that lets in interference at -30 dB. */
    const double harmless = fmax(8 / (snr * (double)at.count), sqrt(1e-3 / (double)at.count));
    bool is_large = false;
    for (size_t k = 0; k < BINS; k++) {
        is_large |= bss_power(error[k]) > harmless;
    }
    if (!is_large) {
        return;
    }
    const size_t half = at.count / 2;
    double variances[BINS] = {0};
    for (size_t i = 0; i < 2; i++) {
        const bss_psk_instants part = {at.time + (double)(i * half) * at.period, at.period, half};
        float complex chance[BINS];
        measure_error(self, part, symbols + (1 - i) * half, residual, chance);
        for (size_t k = 0; k < BINS; k++) {
            variances[k] += bss_power(chance[k]) / 4;
        }
    }
    for (size_t k = 0; k < BINS; k++) {
        error[k] *= (float)(harmless / fmax(variances[k], harmless));
    }
}

/* A change of gain or of delay is not the pulse's to make. */
static void leave_gain_and_delay(const float complex* spectrum, float complex* error)
{
    double complex gain = 0;
    double delay = 0;
    double spread = 0;
    for (size_t k = 0; k < BINS; k++) {
        gain += error[k] * conjf(spectrum[k]);
        delay += frequency_of(k) * cimagf(error[k] * conjf(spectrum[k]));
        spread += bss_power(frequency_of(k) * spectrum[k]);
    }
    for (size_t k = 0; k < BINS; k++) {
        error[k] -= (gain + I * frequency_of(k) * delay / spread) * spectrum[k];
    }
}

static void shrink(const bss_psk_pulse_workspace* self, bss_psk_pulse* pulse, double noise)
{
    size_t nearest = 0;
    float likeness = -1;
    for (size_t i = 0; i < ROLL_OFFS; i++) {
        float sum = 0;
        for (size_t k = 0; k < BINS; k++) {
            sum += self->roots[i * BINS + k] * crealf(pulse->measured[k]);
        }
        nearest = sum > likeness ? i : nearest;
        likeness = fmaxf(likeness, sum);
    }
    const double kept = bss_clamp(1 - noise / (2 - 2 * (double)likeness + 1e-6), 0, 1);
    for (size_t k = 0; k < BINS; k++) {
        const float root = self->roots[nearest * BINS + k];
        pulse->spectrum[k] = root + (float)kept * (pulse->measured[k] - root);
    }
    normalise(pulse->spectrum);
    pulse->roll_off = roll_off_at(nearest);
}

void bss_psk_pulse_learn(bss_psk_pulse_workspace* workspace, bss_psk_pulse* pulse,
                         bss_psk_instants at, const float complex* symbols,
                         const float complex* residual, double snr, double low, double high)
{
    float complex error[BINS];
    measure_error(workspace, at, symbols, residual, error);
    discount_swamped_bins(workspace, at, symbols, residual, snr, error);
    leave_gain_and_delay(pulse->spectrum, error);

    pulse->symbols = fmin(pulse->symbols, MEMORY) + (double)at.count;
    const float step = (float)((double)at.count / pulse->symbols);
    double learnt = 0;
    for (size_t k = 0; k < BINS; k++) {
        const double frequency = frequency_of(k) / at.period;
        const bool heard = frequency > low && frequency < high;
        const float complex seen = heard ? pulse->spectrum[k] + error[k] : 0;
        pulse->measured[k] += step * (seen - pulse->measured[k]);
        learnt += heard;
    }
    normalise(pulse->measured);
    shrink(workspace, pulse, learnt / (snr * pulse->symbols));
}

double bss_psk_pulse_centre(const bss_psk_pulse* pulse)
{
    const double plateau = 0.25 / SPAN; /* what an echo leaves of a flat top counts in full */
    double total = 1e-30;
    double moment = 0;
    for (size_t k = 0; k < BINS; k++) {
        const double power = fmin(bss_power(pulse->spectrum[k]), plateau);
        total += power;
        moment += power * frequency_of(k);
    }
    return moment / total;
}

void bss_psk_pulse_shift(bss_psk_pulse* pulse, int bins)
{
    const bss_psk_pulse before = *pulse;
    for (int k = 0; k < BINS; k++) {
        const bool inside = k + bins >= 0 && k + bins < BINS;
        pulse->spectrum[k] = inside ? before.spectrum[k + bins] : 0;
    }
    normalise(pulse->spectrum);
    memcpy(pulse->measured, pulse->spectrum, sizeof pulse->measured);
}

/* By Poisson's sum, the variance of its power spectrum when folded at the symbol rate. */
double bss_psk_pulse_isi(const bss_psk_pulse* pulse)
{
    double folded[BSS_PSK_PULSE_SPAN] = {0};
    double sum = 0;
    for (size_t k = 0; k < BSS_PSK_PULSE_BINS; k++) {
        folded[k % BSS_PSK_PULSE_SPAN] += bss_power(pulse->spectrum[k]);
    }
    for (size_t k = 0; k < BSS_PSK_PULSE_SPAN; k++) {
        sum += folded[k] * folded[k];
    }
    return fmax(sum * BSS_PSK_PULSE_SPAN - 1, 0);
}
