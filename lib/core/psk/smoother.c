/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/smoother.h"

/* Weighted sums of 1, d and d^2, d being the distance in segments, and of the gains times 1 and d.
 */
typedef struct {
    double weight, first, second;
    double complex gain[BSS_PSK_ANTENNAS], moment[BSS_PSK_ANTENNAS];
} neighbours;

/* Takes in segment j, and moves on by one segment in the direction `sign`. */
static void pass_by(neighbours* sums, const bss_psk_measurements* seen, size_t antennas, size_t j,
                    double sign, double decay)
{
    const double weight = sums->weight + seen->weights[j];
    sums->second = decay * (sums->second - 2 * sign * sums->first + weight);
    sums->first = decay * (sums->first - sign * weight);
    sums->weight = decay * weight;
    for (size_t a = 0; a < antennas; a++) {
        const double complex gain = sums->gain[a] + seen->weights[j] * seen->gains[a][j];
        sums->moment[a] = decay * (sums->moment[a] - sign * gain);
        sums->gain[a] = decay * gain;
    }
}

/* Fits a line about each segment, with weights that decay away from it. Returns the error with
 * which each segment is predicted by the others. */
static double smooth(const bss_psk_block* block, const bss_psk_measurements* seen, double decay,
                     bss_psk_gains fitted)
{
    neighbours before[BSS_PSK_MOST_SEGMENTS];
    neighbours sums = {0};
    for (size_t j = 0; j < block->segments; j++) {
        before[j] = sums;
        pass_by(&sums, seen, block->antennas, j, 1, decay);
    }
    double error = 0;
    sums = (neighbours){0};
    for (size_t j = block->segments; j-- > 0;) {
        const double own = seen->weights[j];
        const double weight = before[j].weight + sums.weight + own;
        const double first = before[j].first + sums.first;
        const double second = before[j].second + sums.second + 0.01 * weight;
        const double scale = 1 / (weight * second - first * first);
        const double left_out = 1 / fmax(1 - own * second * scale, 0.01);
        double complex miss[BSS_PSK_ANTENNAS];
        for (size_t a = 0; a < block->antennas; a++) {
            const double complex gain = before[j].gain[a] + sums.gain[a] + own * seen->gains[a][j];
            const double complex moment = before[j].moment[a] + sums.moment[a];
            fitted[a][j] = (second * gain - first * moment) * scale;
            miss[a] = (seen->gains[a][j] - fitted[a][j]) * left_out;
        }
        error += own * bss_psk_norm(&block->metric, miss);
        pass_by(&sums, seen, block->antennas, j, -1, decay);
    }
    return error;
}

/* The memory is the longest that a shorter one does not clearly beat in cross-validation. */
double bss_psk_smooth_gains(const bss_psk_block* block, const bss_psk_measurements* seen,
                            bss_psk_gains gains, bss_psk_gains steps)
{
    static const double decays[] = {1, 0.8, 0.5, 0.2}; /* a segment */
    const double clearly = 0.9;
    bss_psk_gains fits[2];
    size_t best = 0;
    double least = smooth(block, seen, decays[0], fits[best]);
    for (size_t i = 1; i < BSS_COUNT(decays); i++) {
        const double error = smooth(block, seen, decays[i], fits[!best]);
        if (error > least) {
            break;
        }
        if (error < clearly * least) {
            least = error;
            best = !best;
        }
    }
    double change = 0;
    for (size_t j = 0; j < block->segments; j++) {
        for (size_t a = 0; a < block->antennas; a++) {
            steps[a][j] = fits[best][a][j] - gains[a][j];
            gains[a][j] = fits[best][a][j];
        }
        change += seen->weights[j] * bss_psk_gain_power(block, steps, j);
    }
    return change;
}
