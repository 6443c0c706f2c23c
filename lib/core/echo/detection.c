/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Tells whether single-tap outputs suffer from echoes.
 *
 * Without echoes, whatever the noise and however wrong the matrix, the cross-correlation of two
 * outputs at lags other than 0 is a weighted sum of the sources' autocorrelations. What the two
 * outputs' own autocorrelations cannot explain of it is therefore echo, or chance. */
#include "echo/detection.h"

#include "base/numbers.h"
#include "math/cholesky.h"

#include <string.h>

enum { LAGS = 12, SPAN = 2 * LAGS + 1, SAMPLE_BUDGET = 65536 /* over all outputs */ };

/* The unexplained part must be this many times what chance gives, */
static const double significance = 3;
/* and stand for a leak of this share of an output's power. */
static const double least_leak = 1e-3;
static const double least_kurtosis[] = {[BSS_REAL] = 0.2, [BSS_COMPLEX] = 0.12};

/* Normalised, from lag -LAGS on. */
typedef double complex correlation[SPAN];

typedef struct {
    size_t count;
    double complex sums[BSS_MAX_CHANNELS * (LAGS + 1) * BSS_MAX_CHANNELS];
} lag_products;

static void correlate_lags(const bss_multitap* self, lag_products* products)
{
    const float* shifted[BSS_MAX_CHANNELS * (LAGS + 1)];
    const bss_echo_window* window = &self->window;
    for (size_t i = 0; i < products->count * (LAGS + 1); i++) {
        shifted[i] = self->signals[i / (LAGS + 1)] + i % (LAGS + 1) * window->type;
    }
    window->samples->correlate(window->type, shifted, products->count * (LAGS + 1),
                               (const float* const*)self->signals, products->count, window->frames,
                               products->sums);
}

static double complex product_at(const lag_products* products, size_t a, size_t b, size_t lag)
{
    return products->sums[(a * (LAGS + 1) + lag) * products->count + b];
}

static void read_correlation(const lag_products* products, size_t a, size_t b, correlation out)
{
    const double scale =
        1 / sqrt(creal(product_at(products, a, a, 0)) * creal(product_at(products, b, b, 0)));
    for (size_t lag = 1; lag <= LAGS; lag++) {
        out[LAGS + lag] = scale * product_at(products, a, b, lag);
        out[LAGS - lag] = scale * conj(product_at(products, b, a, lag));
    }
    out[LAGS] = 0; /* where white noise shows */
}

static double complex inner(const correlation a, const correlation b)
{
    double complex sum = 0;
    for (size_t i = 0; i < SPAN; i++) {
        sum += conj(a[i]) * b[i];
    }
    return sum;
}

/* `independent` is the number of frames, less for bursts. */
static bool pair_has_echoes(const lag_products* products, size_t a, size_t b, double independent)
{
    correlation first;
    correlation second;
    correlation cross;
    read_correlation(products, a, a, first);
    read_correlation(products, b, b, second);
    read_correlation(products, a, b, cross);
    const double widths[2] = {1 + creal(inner(first, first)), 1 + creal(inner(second, second))};
    const double overlap = fmax(1 + creal(inner(first, second)), 1);
    const double variance = overlap / independent;
    double complex normal[4] = {widths[0] - 1 + variance, 0, inner(second, first),
                                widths[1] - 1 + variance};
    if (!bss_cholesky_factorise(2, normal)) {
        return false;
    }
    const double complex along[2] = {inner(first, cross), inner(second, cross)};
    double complex weights[2] = {along[0], along[1]};
    bss_cholesky_solve(2, normal, weights);
    const double unexplained =
        creal(inner(cross, cross) - conj(along[0]) * weights[0] - conj(along[1]) * weights[1]);
    return unexplained > significance * 2 * LAGS * variance && unexplained > least_leak * overlap;
}

/* Sources that are loud together have this many times fewer frames that count. */
static double burstiness(const bss_multitap* self, size_t a, size_t b)
{
    enum { BLOCK = 64 };
    bss_echo_window block = self->window;
    block.frames = BLOCK;
    const size_t blocks = self->window.frames / BLOCK;
    double powers[2] = {0, 0};
    double joint = 0;
    for (size_t at = 0; at < blocks * BLOCK * block.type; at += BLOCK * block.type) {
        const float* x = self->signals[a] + at;
        const float* y = self->signals[b] + at;
        const double here[2] = {creal(bss_echo_mean_product(&block, x, x)),
                                creal(bss_echo_mean_product(&block, y, y))};
        powers[0] += here[0];
        powers[1] += here[1];
        joint += here[0] * here[1];
    }
    return fmax(joint * (double)blocks / (powers[0] * powers[1]), 1);
}

static bool is_non_gaussian(bss_multitap* self, const float* signal)
{
    const bss_kurtosis measured =
        bss_kurtosis_score(&self->window, signal, self->estimates[1], self->scratch);
    return -measured.kurtosis > least_kurtosis[self->window.type] ||
           measured.kurtosis > BSS_BURSTY_KURTOSIS;
}

static bool shows_kurtosis(bss_multitap* self, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (is_non_gaussian(self, self->signals[i])) {
            return true;
        }
    }
    return false;
}

/* The echoes of a strong jammer make every output look Gaussian, until they are cancelled. */
static bool hides_kurtosis(bss_multitap* self, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const float* others[BSS_MAX_CHANNELS];
        for (size_t k = 0; k + 1 < count; k++) {
            others[k] = self->signals[k + (k >= i)];
        }
        memcpy(self->estimates[0], self->signals[i],
               self->window.frames * self->window.type * sizeof(float));
        bss_deflate(&self->responses, &self->window, others, count - 1, self->estimates[0],
                    self->scratch);
        if (is_non_gaussian(self, self->estimates[0])) {
            return true;
        }
    }
    return false;
}

bool bss_echo_detect(bss_multitap* self, const float* const* in, size_t frames,
                     const bss_matrix* unmixing)
{
    const size_t count = unmixing->rows;
    if (frames < BSS_MULTITAP_LEAST || count < 2) {
        return false;
    }
    const bss_echo_window* window = &self->window;
    bss_echo_open_window(self, bss_min(frames, bss_max(SAMPLE_BUDGET / count, BSS_MULTITAP_STRIDE)),
                         count);
    window->samples->mix(window->type, unmixing->at, NULL, count, unmixing->columns, in,
                         self->signals, window->frames);
    lag_products products;
    products.count = count;
    correlate_lags(self, &products);

    const double latest = (double)window->frames;
    for (size_t a = 0; a < count; a++) {
        for (size_t b = 0; b < a; b++) {
            if (pair_has_echoes(&products, a, b, latest) &&
                pair_has_echoes(&products, a, b, latest / burstiness(self, a, b))) {
                return shows_kurtosis(self, count) || hides_kurtosis(self, count);
            }
        }
    }
    return false;
}
