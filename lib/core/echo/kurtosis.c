/* SPDX-License-Identifier: GPL-3.0-or-later */
/* BPSK and AM have a line in their square, at twice the carrier. The cumulant here follows that
 * line, or else BPSK would gain kurtosis by being filtered into something like QPSK. */
#include "echo/kurtosis.h"

#include "base/numbers.h"
#include "echo/sizes.h"

/* Frames over which a line's phase is taken as steady. */
enum { BLOCK = BSS_ECHO_LINE_BINS / 2 };

/* In standard deviations. Keeps one spike from ruling the fourth moment. */
static const float largest_sample[] = {[BSS_REAL] = 4, [BSS_COMPLEX] = 3};
/* A constant modulus has a fourth moment of 1, or 1.5 on a real carrier. Smooth PSK has 1.2 times.
 */
static const double steady_moment[] = {[BSS_REAL] = 1.6, [BSS_COMPLEX] = 1.07};
/* The power of the line in a real signal's square: 1/4 for BPSK, and 1/16 for each of MSK's two. */
static const double least_real_line = 0.08;

/* Radians a sample. */
static double complex_line_frequency(const bss_echo_window* window, const float* squares)
{
    enum { LONGEST_LAG = 64, LAG_RATIO = 8 };
    bss_echo_window overlap = *window;
    overlap.frames -= LONGEST_LAG;
    double frequency = 0;
    for (size_t lag = 1; lag <= LONGEST_LAG; lag *= LAG_RATIO) {
        const double complex turn = bss_echo_mean_product(&overlap, squares + 2 * lag, squares);
        frequency += carg(turn * bss_phasor(-frequency * (double)lag)) / (double)lag;
    }
    return frequency;
}

/* Radians a sample, or 0 if there is no line. */
static double real_line_frequency(const bss_echo_window* window, const float* squares, double power)
{
    enum { MOST_BLOCKS = 8 };
    static const double near_dc = 1.0 / 64; /* cycles a sample */
    bss_line_finder* finder = window->line_finder;
    const size_t blocks = bss_min(window->frames / BLOCK, MOST_BLOCKS);
    if (blocks == 0) {
        return 0;
    }
    for (size_t b = 0; b < blocks; b++) {
        for (size_t t = 0; t < BLOCK; t++) {
            finder->values[t] = (squares[b * (window->frames / blocks) + t] - (float)power) / BLOCK;
        }
        (b ? bss_line_add_spectrum : bss_line_spectrum)(finder, BSS_COMPLEX,
                                                        (const float*)finder->values, BLOCK, 1);
    }
    const bss_line line = bss_strongest_line(finder, near_dc, 0.5 - near_dc);
    const bool clear = finder->power[line.bin] > least_real_line * power * power * (double)blocks;
    return clear ? BSS_TWO_PI * line.frequency : 0;
}

/* A narrow signal shows a line in each block by chance, but not one that lasts. Shrinks each
 * block's to what lasts, and returns the power of that. */
static double keep_coherent(double complex* lines, size_t frames)
{
    const size_t blocks = frames / BLOCK;
    double complex coherent = 0;
    double power = 0;
    for (size_t b = 1; b < blocks; b++) {
        coherent += lines[b] * conj(lines[b - 1]);
        power += (bss_power(lines[b]) + bss_power(lines[b - 1])) / 2;
    }
    if (blocks < 2) {
        return bss_power(lines[0]);
    }
    for (size_t b = 0; b * BLOCK < frames; b++) {
        lines[b] *= bss_clamp(cabs(coherent) / power, 0, 1);
    }
    return cabs(coherent) / (double)(blocks - 1);
}

static bss_echo_window block_at(const bss_echo_window* window, size_t at)
{
    bss_echo_window block = *window;
    block.frames = bss_min(BLOCK, window->frames - at);
    return block;
}

/* Both of these turn `y` into its score, and return the line's part of the fourth moment. */

static double cube_complex(const bss_echo_window* window, float* y, const float* squares,
                           double power)
{
    float complex carrier[BLOCK];
    const double complex turn = bss_phasor(complex_line_frequency(window, squares));
    double complex phasor = 1;
    for (size_t t = 0; t < BLOCK; t++, phasor *= turn) {
        carrier[t] = (float complex)phasor;
    }
    double complex lines[BSS_MULTITAP_WINDOW / BLOCK] = {0};
    for (size_t at = 0; at < window->frames; at += BLOCK) {
        const bss_echo_window block = block_at(window, at);
        lines[at / BLOCK] = bss_echo_mean_product(&block, squares + 2 * at, (const float*)carrier);
    }
    const double line_power = keep_coherent(lines, window->frames);
    for (size_t at = 0; at < window->frames; at += BLOCK) {
        window->kernels->cube(BSS_COMPLEX, y + 2 * at, (float)(2 * power),
                              (float complex)lines[at / BLOCK], (const float*)carrier,
                              block_at(window, at).frames);
    }
    return line_power;
}

static double cube_real(const bss_echo_window* window, float* y, const float* squares, double power)
{
    const double frequency = real_line_frequency(window, squares, power);
    const double complex turn = bss_phasor(frequency);
    float cosines[BLOCK];
    float sines[BLOCK];
    double complex phasor = frequency > 0 ? 1 : 0;
    for (size_t t = 0; t < BLOCK; t++, phasor *= turn) {
        cosines[t] = (float)creal(phasor);
        sines[t] = (float)cimag(phasor);
    }
    double complex lines[BSS_MULTITAP_WINDOW / BLOCK] = {0};
    for (size_t at = 0; at < window->frames; at += BLOCK) {
        const bss_echo_window block = block_at(window, at);
        lines[at / BLOCK] = bss_echo_mean_product(&block, squares + at, cosines) +
                            I * bss_echo_mean_product(&block, squares + at, sines);
    }
    const double line_power = keep_coherent(lines, window->frames);
    for (size_t at = 0; at < window->frames; at += BLOCK) {
        const float complex amplitude = (float complex)(2 * lines[at / BLOCK]);
        float line[BLOCK];
        for (size_t t = 0; t < BLOCK; t++) {
            line[t] = crealf(amplitude) * cosines[t] + cimagf(amplitude) * sines[t];
        }
        window->kernels->cube(BSS_REAL, y + at, (float)(3 * power), 3, line,
                              block_at(window, at).frames);
    }
    return 6 * line_power;
}

/* Noise scales the kurtosis by the square of the signal's share of the power, and no source has
 * less than -2, or -1 if circular. `plain` is the kurtosis that ignores the line. */
static double noise_bound(bss_sample_type type, double plain, double line)
{
    const double squared_share = type == BSS_REAL ? -plain / 2 : fmax(-plain, (line - plain) / 2);
    return squared_share > 0 ? fmax(1 / sqrt(squared_share) - 1, 0) : INFINITY;
}

bss_kurtosis bss_kurtosis_score(const bss_echo_window* window, const float* y, float* score,
                                float* scratch)
{
    const bss_sample_type type = window->type;
    const double frames = (double)window->frames;
    const double whole_power = creal(bss_echo_mean_product(window, y, y));
    const bool usable = isnormal((float)whole_power);
    double moments[2];
    window->kernels->limit_and_square(type, y, usable ? (float)(1 / sqrt(whole_power)) : 0,
                                      largest_sample[type], score, scratch, window->frames,
                                      moments);
    if (!usable) {
        return (bss_kurtosis){.noise_bound = INFINITY};
    }
    const double power = moments[0] / frames;
    const double unit = power * power;
    const double moment = moments[1] / frames / unit;
    const double line =
        (type == BSS_REAL ? cube_real : cube_complex)(window, score, scratch, power) / unit;
    const double plain = moment - (type == BSS_REAL ? 3 : 2);
    const double cumulant = (plain - line) * unit;
    const double score_power = creal(bss_echo_mean_product(window, score, score));
    return (bss_kurtosis){.power = whole_power,
                          .outlier_share = 1 - power,
                          .kurtosis = plain - line,
                          .support = cumulant * frames / pow(largest_sample[type], 4),
                          .noise_bound = noise_bound(type, plain, line),
                          .constant_modulus = moment < steady_moment[type],
                          .score_variance =
                              bss_clamp(score_power * power / (cumulant * cumulant) - 1, 0, 1e6)};
}
