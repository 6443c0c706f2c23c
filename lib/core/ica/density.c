/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ica/density.h"

#include "base/numbers.h"
#include "kernels/arrays.h"

#include <string.h>
#include <volk/volk.h>

enum { BINS = BSS_DENSITY_BINS, MOST_REACH = 96, PADDED = BINS + 2 * MOST_REACH };

/* The grid's extent, in deviations of the signal. */
static const double line_extent = 5.5;
static const double radius_extent = 4.5;

typedef struct {
    size_t reach;
    float taps[2 * MOST_REACH + 1];
} smoother;

bss_density_settings bss_density_defaults(void)
{
    return (bss_density_settings){bss_density_kernels_select(), bss_product_kernels_select(),
                                  BSS_KERNEL_GAUSSIAN, 0};
}

void bss_density_begin(bss_density* density, bss_sample_type type, double deviation)
{
    const bool line = type == BSS_REAL;
    density->type = type;
    density->deviation = deviation;
    density->samples = 0;
    density->grid.scale = (float)(BINS / (deviation * (line ? 2 * line_extent : radius_extent)));
    /* A modulus of 0 is at the edge of bin 0, so the grid can be mirrored there. */
    density->grid.origin = line ? (BINS - 1) / 2.0F : -0.5F;
    memset(density->counts, 0, sizeof density->counts);
}

void bss_density_add(bss_density* density, const bss_density_settings* settings, const float* in,
                     size_t frames)
{
    settings->loops->count(density->type, in, frames, density->grid, density->counts);
    density->samples = fmax(bss_sum(density->counts, BINS), 1);
}

/* Each kernel has unit variance, and ends this far from its centre. */
static const double kernel_supports[] = {3.5,       2.2360680, 2.6457513, 2.4494897,
                                         1.7320508, 3.5,       3.5,       3.5};

/* The named density, unnormalised, with mean 0, variance 1 and a skewness of about 1. */
static float skewed_kernel_at(bss_kernel kernel, float offset)
{
    const float x = offset + (kernel == BSS_KERNEL_GAMMA ? 2 : 3);
    if (x <= 0) {
        return 0;
    }
    if (kernel == BSS_KERNEL_GAMMA) {
        return x * x * x * expf(-2 * x);
    }
    if (kernel == BSS_KERNEL_LOGNORMAL) {
        const float spread = logf(1 + 1 / 9.0F), u = logf(x / 3) + spread / 2;
        return expf(-u * u / (2 * spread)) / x;
    }
    return expf(-1.5F * offset * offset / x) / (x * sqrtf(x));
}

static float kernel_at(bss_kernel kernel, float offset)
{
    const float u = offset / (float)kernel_supports[kernel];
    if (fabsf(u) >= 1) {
        return 0;
    }
    switch (kernel) {
    case BSS_KERNEL_EPANECHNIKOV:
        return 1 - u * u;
    case BSS_KERNEL_BIWEIGHT:
        return (1 - u * u) * (1 - u * u);
    case BSS_KERNEL_TRIANGULAR:
        return 1 - fabsf(u);
    case BSS_KERNEL_RECTANGULAR:
        return 1;
    case BSS_KERNEL_GAUSSIAN:
        return expf(-offset * offset / 2);
    default:
        return skewed_kernel_at(kernel, offset);
    }
}

static void design_smoother(smoother* self, bss_kernel kernel, double width)
{
    float sum = 0;
    self->reach = bss_min((size_t)(fabs(width) * kernel_supports[kernel]), MOST_REACH);
    for (size_t k = 0; k <= 2 * self->reach; k++) {
        sum += self->taps[k] = kernel_at(kernel, ((float)self->reach - (float)k) / (float)width);
    }
    for (size_t k = 0; k <= 2 * self->reach; k++) {
        self->taps[k] /= sum;
    }
}

/* Mirrors the values at both ends. May be in place. */
static void smooth(const bss_density_settings* settings, const smoother* kernel,
                   const float* values, float* result)
{
    float padded[PADDED];
    const size_t reach = kernel->reach;
    memcpy(padded + reach, values, BINS * sizeof(float));
    for (size_t k = 0; k < reach; k++) {
        padded[reach - 1 - k] = values[k];
        padded[reach + BINS + k] = values[BINS - 1 - k];
    }
    settings->products->filter(padded, kernel->taps, 2 * reach + 1, 1, result, BINS);
}

/* The smoothed base-2 logarithm of the density, and the entropy. `width` is in bins. */
static void estimate_logarithm(bss_density* self, const bss_density_settings* settings,
                               double width, double least, float* logarithm)
{
    const bool line = self->type == BSS_REAL;
    const float bin = (float)(1 / (self->grid.scale * self->deviation));
    smoother kernel;
    float density[BINS];
    float area[BINS];
    design_smoother(&kernel, settings->kernel, width);
    for (int i = 0; i < BINS; i++) {
        area[i] = line ? bin : (float)BSS_TWO_PI * bin * bin * ((float)i + 0.5F);
    }
    if (!line) {
        smooth(settings, &kernel, area, area);
    }
    smooth(settings, &kernel, self->counts, density);
    static const double floor_samples = 0.3;
    const float added =
        (float)(least > 0 ? least : floor_samples / (self->samples * width * area[BINS / 4]));
    for (size_t i = 0; i < BINS; i++) {
        density[i] = density[i] / (area[i] * (float)self->samples) + added;
    }
    volk_32f_log2_32f(logarithm, density, BINS);
    float sum = 0;
    volk_32f_x2_dot_prod_32f(&sum, self->counts, logarithm, BINS);
    self->entropy = -M_LN2 * sum / self->samples;
    if (settings->kernel >= BSS_KERNEL_GAMMA) {
        /* The gradient passes back through the kernel, which is the other way round. */
        design_smoother(&kernel, settings->kernel, -width);
    }
    smooth(settings, &kernel, logarithm, logarithm);
}

typedef struct {
    size_t first, last;
} bin_range;

/* The tails hold too few samples to show a slope; they keep the last one that is known. */
static bin_range bins_with_slope(const bss_density* self)
{
    enum { TAIL_SAMPLES = 2 };
    const bool line = self->type == BSS_REAL;
    size_t first = 0;
    size_t last = BINS - 1;
    for (int tail = 0;
         line && first < last && (tail += (int)self->counts[first]) <= TAIL_SAMPLES;) {
        first++;
    }
    for (int tail = 0; last > first && (tail += (int)self->counts[last]) <= TAIL_SAMPLES;) {
        last--;
    }
    last = bss_min(last + 1, BINS - 2);
    return (bin_range){bss_min(bss_max(first, line ? 2 : 1) - 1, last), last};
}

static void estimate_score(bss_density* self, const bss_density_settings* settings, bin_range known,
                           double bandwidth, double least)
{
    static const double narrowest = 0.9; /* bins */
    const bool line = self->type == BSS_REAL;
    const double bins_a_deviation = self->grid.scale * self->deviation;
    const double width =
        bss_clamp(bandwidth * bins_a_deviation, narrowest, MOST_REACH / kernel_supports[0]);
    float logarithm[BINS + 2];
    float padded_score[BINS + 2] = {0};
    float* const score = padded_score + 1;
    estimate_logarithm(self, settings, width, least, logarithm + 1);

    const size_t first = known.first;
    const size_t last = known.last;
    logarithm[0] = logarithm[1];
    const float factor = (float)(-M_LN2 / 2 * self->grid.scale / self->type);
    for (size_t i = first; i <= last; i++) {
        score[i] = factor * (logarithm[i + 2] - logarithm[i]);
    }
    for (size_t i = 0; i < first; i++) {
        score[i] = score[first];
    }
    for (size_t i = last + 1; i <= BINS; i++) {
        score[i] = score[last];
    }
    float rises[BINS];
    score[-1] = score[0];
    for (int i = 0; i < BINS; i++) {
        self->score[i] = (bss_knot){score[i], score[i + 1] - score[i]};
        const float rise = (score[i + 1] - score[i - 1]) / 2;
        rises[i] = line ? rise : (rise + score[i] / ((float)i + 0.5F)) / 2;
    }
    float slope = 0;
    volk_32f_x2_dot_prod_32f(&slope, self->counts, rises, BINS);
    const double power = self->deviation * self->deviation;
    self->sharpness = fmax(1, slope / self->samples * self->grid.scale * power);
    /* Each sample makes a bump of its own, whose curvature is that of the kernel applied twice. */
    const double curvature = 1 / (4 * sqrt(M_PI) * pow(width, 3));
    self->chance_slope =
        curvature * (double)(last - first) / self->samples * pow(self->grid.scale / self->type, 2);
}

void bss_density_estimate(bss_density* density, const bss_density_settings* settings, double least)
{
    /* Silverman's rate; then narrower, as far as the density proves sharper than a Gaussian. */
    static const double smooth_sharpness = 1.5;
    static const double most_narrowing = 0.25;
    const double pilot = pow(density->samples, -0.2) / density->type;
    const bin_range known = bins_with_slope(density);
    estimate_score(density, settings, known, settings->bandwidth > 0 ? settings->bandwidth : pilot,
                   least);
    if (settings->bandwidth == 0 && density->sharpness > smooth_sharpness) {
        estimate_score(density, settings, known,
                       pilot * fmax(smooth_sharpness / density->sharpness, most_narrowing), least);
    }
}
