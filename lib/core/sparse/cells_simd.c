/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Each lane works on a cell of its own, so the small matrices need no shuffling. */
#include "sparse/cells.h"

#include "kernels/complex_vector.h"

/* Keeps divisions finite; the cells are of about unit power. */
static const float tiny = 1e-20F;
/* Noise of this part of a cell's power keeps its covariance invertible in single precision. */
static const float loading = 2e-6F;

#define UNROLLED _Pragma("GCC unroll 4")

VF_INLINE vc all(float complex z)
{
    return (vc){vf_all(crealf(z)), vf_all(cimagf(z))};
}

VF_INLINE vc scaled(vc z, vf gain)
{
    return (vc){z.re * gain, z.im * gain};
}

/* z - a b */
VF_INLINE vc less_product(vc z, vc a, vc b)
{
    return (vc){z.re - a.re * b.re + a.im * b.im, z.im - a.re * b.im - a.im * b.re};
}

/* z + conj(a) b */
VF_INLINE vc plus_inner(vc z, vc a, vc b)
{
    return (vc){z.re + a.re * b.re + a.im * b.im, z.im + a.re * b.im - a.im * b.re};
}

VF_INLINE vc load_cell(const float* cells, size_t bins, size_t channel, size_t bin)
{
    return (vc){vf_load(cells + 2 * channel * bins + bin),
                vf_load(cells + (2 * channel + 1) * bins + bin)};
}

VF_INLINE vf three_bins(const float* row)
{
    return vf_load(row - 1) + vf_load(row) + vf_load(row + 1);
}

static void split(float* real, float* imaginary, const float complex* in, size_t bins)
{
    for (size_t i = 0; i < bins; i += VF_LANES) {
        const vf low = vf_load((const float*)(in + i));
        const vf high = vf_load((const float*)(in + i) + VF_LANES);
        vf_store(real + i, vf_evens(low, high));
        vf_store(imaginary + i, vf_odds(low, high));
    }
}

static void join(float complex* out, const float* real, const float* imaginary, size_t bins)
{
    for (size_t i = 0; i < bins; i += VF_LANES) {
        const vc z = {vf_load(real + i), vf_load(imaginary + i)};
        vf_store((float*)(out + i), vf_zip_low(z.re, z.im));
        vf_store((float*)(out + i) + VF_LANES, vf_zip_high(z.re, z.im));
    }
}

static void smooth(float* out, const float* const rows[3], size_t bins)
{
    for (size_t i = 0; i < bins; i += VF_LANES) {
        vf_store(out + i,
                 (three_bins(rows[0] + i) + three_bins(rows[1] + i) + three_bins(rows[2] + i)) *
                     (1 / 9.0F));
    }
}

static void initial_variances(const bss_cell_model* model, const float* cells, float* variances)
{
    for (size_t i = 0; i < model->bins; i += VF_LANES) {
        vf power = {0};
        for (size_t c = 0; c < model->channels; c++) {
            power += vc_power(load_cell(cells, model->bins, c, i));
        }
        vf nearness[BSS_MAX_SOURCES];
        vf total = vf_all(tiny);
        for (size_t j = 0; j < model->sources; j++) {
            vc beam = all(0);
            for (size_t c = 0; c < model->channels; c++) {
                beam = plus_inner(beam, all(model->columns[j][c]),
                                  load_cell(cells, model->bins, c, i));
            }
            nearness[j] = 1 / (vf_abs(power - vc_power(beam)) + model->noise + 1e-2F * power);
            total += nearness[j];
        }
        for (size_t j = 0; j < model->sources; j++) {
            vf_store(variances + j * model->stride + i, nearness[j] * (power / total));
        }
    }
}

static void gate_by_peak(float* out, const float* const rows[3], float least_peak, float* scratch,
                         size_t bins)
{
    const float least_share = 0.05F;
    for (size_t i = 0; i < bins; i += VF_LANES) {
        vf_store(scratch + i, vf_load(rows[0] + i) + vf_load(rows[1] + i) + vf_load(rows[2] + i));
    }
    vf peaks = vf_all(least_peak + tiny);
    for (size_t i = 0; i < bins; i += VF_LANES) {
        const float* at = scratch + i;
        const vf band = (3 * vf_load(at) + 2 * (vf_load(at - 1) + vf_load(at + 1)) +
                         (vf_load(at - 2) + vf_load(at + 2))) *
                        (1 / 27.0F);
        peaks = vf_max(band, peaks);
        vf_store(out + i, band);
    }
    const float peak = vf_largest(peaks);
    for (size_t i = 0; i < bins; i += VF_LANES) {
        const vf share = vf_load(out + i) * (1 / peak) + least_share;
        vf_store(out + i, vf_load(rows[1] + i) * share * share);
    }
}

/* A covariance as L D L^H. Row r of L starts at r (r + 1) / 2. */
typedef struct {
    vc lower[BSS_MAX_CHANNELS * (BSS_MAX_CHANNELS + 1) / 2];
    vf inverse_diagonal[BSS_MAX_CHANNELS];
} factors;

/* `f->lower` holds the covariance at first. No pivot can truly be less than `noise`. */
VF_INLINE void factorise(size_t channels, factors* f, vf noise)
{
    UNROLLED for (size_t r = 0; r < channels; r++)
    {
        vc* row = f->lower + r * (r + 1) / 2;
        vc unscaled[BSS_MAX_CHANNELS];
        vf pivot = row[r].re + noise;
        UNROLLED for (size_t c = 0; c < r; c++)
        {
            const vc* above = f->lower + c * (c + 1) / 2;
            unscaled[c] = row[c];
            UNROLLED for (size_t k = 0; k < c; k++)
            {
                unscaled[c] =
                    less_product(unscaled[c], unscaled[k], (vc){above[k].re, -above[k].im});
            }
            row[c] = scaled(unscaled[c], f->inverse_diagonal[c]);
            pivot -= vc_power(unscaled[c]) * f->inverse_diagonal[c];
        }
        f->inverse_diagonal[r] = 1 / vf_max(pivot, noise);
    }
}

/* x = L^-1 x */
VF_INLINE void substitute(size_t channels, const factors* f, vc* x)
{
    UNROLLED for (size_t r = 1; r < channels; r++)
    {
        UNROLLED for (size_t c = 0; c < r; c++)
        {
            x[r] = less_product(x[r], f->lower[r * (r + 1) / 2 + c], x[c]);
        }
    }
}

/* Gives each source's variance in the cells at `bin`, and factorises their covariance. */
VF_INLINE void model_cells(size_t channels, const bss_cell_model* model, const float* variances,
                           const float* shares, size_t bin, vf* variance, factors* f)
{
    vf power = {0};
    vf pooled = {0};
    vf shared = vf_all(tiny);
    for (size_t j = 0; j < model->sources; j++) {
        variance[j] = vf_load(variances + j * model->stride + bin);
        power += variance[j];
        if (model->narrow[j]) {
            pooled += variance[j];
            shared += vf_load(shares + j * model->stride + bin);
        }
    }
    const vf scale = pooled / shared;
    const size_t entries = channels * (channels + 1) / 2;
    _Pragma("GCC unroll 10") for (size_t e = 0; e < entries; e++)
    {
        f->lower[e] = all(0);
    }
    for (size_t j = 0; j < model->sources; j++) {
        if (model->narrow[j]) {
            variance[j] = scale * vf_load(shares + j * model->stride + bin);
        }
        _Pragma("GCC unroll 10") for (size_t e = 0; e < entries; e++)
        {
            f->lower[e].re += variance[j] * crealf(model->outer[j][e]);
            f->lower[e].im += variance[j] * cimagf(model->outer[j][e]);
        }
    }
    factorise(channels, f, model->noise + loading * power);
}

/* `channels` and `weighing` are constants wherever that matters. */
VF_INLINE void filter(size_t channels, bool weighing, const bss_cell_model* model,
                      const float* cells, const float* variances, const float* shares, float* first,
                      float* second)
{
    for (size_t i = 0; i < model->bins; i += VF_LANES) {
        factors f;
        vf variance[BSS_MAX_SOURCES];
        model_cells(channels, model, variances, shares, i, variance, &f);
        vc x[BSS_MAX_CHANNELS];
        UNROLLED for (size_t c = 0; c < channels; c++)
        {
            x[c] = load_cell(cells, model->bins, c, i);
        }
        substitute(channels, &f, x);
        UNROLLED for (size_t c = 0; c < channels; c++)
        {
            x[c] = scaled(x[c], f.inverse_diagonal[c]);
        }
        for (size_t j = 0; j < model->sources; j++) {
            vc a[BSS_MAX_CHANNELS];
            UNROLLED for (size_t c = 0; c < channels; c++)
            {
                a[c] = all(model->columns[j][c]);
            }
            substitute(channels, &f, a);
            vc source = all(0);
            vf precision = {0};
            UNROLLED for (size_t c = 0; c < channels; c++)
            {
                source = plus_inner(source, a[c], x[c]);
                precision += vc_power(a[c]) * f.inverse_diagonal[c];
            }
            const size_t at = j * model->stride + i;
            source = scaled(source, variance[j]);
            vf_store(first + at, weighing ? vc_power(source) : source.re);
            vf_store(second + at, weighing ? variance[j] * precision : source.im);
        }
    }
}

#define FILTER(...)                                                                                \
    (model->channels == 2   ? filter(2, __VA_ARGS__)                                               \
     : model->channels == 3 ? filter(3, __VA_ARGS__)                                               \
     : model->channels == 4 ? filter(4, __VA_ARGS__)                                               \
                            : filter_any(__VA_ARGS__))

static __attribute__((noinline)) void filter_any(bool weighing, const bss_cell_model* model,
                                                 const float* cells, const float* variances,
                                                 const float* shares, float* first, float* second)
{
    filter(model->channels, weighing, model, cells, variances, shares, first, second);
}

static void estimate(const bss_cell_model* model, const float* cells, const float* variances,
                     const float* shares, float* real, float* imaginary)
{
    FILTER(false, model, cells, variances, shares, real, imaginary);
}

static void posterior_power(const bss_cell_model* model, const float* cells, const float* variances,
                            const float* shares, float* power, float* determined)
{
    FILTER(true, model, cells, variances, shares, power, determined);
}

static void average(float* out, const float* const* power, const float* const* determined,
                    size_t count, size_t reach, float* scratch, size_t bins, size_t stride)
{
    for (size_t i = 0; i < bins; i += VF_LANES) {
        vf above = {0};
        vf below = vf_all(tiny);
        for (size_t r = 0; r < count; r++) {
            above += vf_load(power[r] + i);
            below += vf_load(determined[r] + i);
        }
        vf_store(scratch + i, above);
        vf_store(scratch + stride + i, below);
    }
    for (size_t i = 0; i < bins; i += VF_LANES) {
        const float* first = scratch + i - reach;
        vf above = {0};
        vf below = {0};
        for (size_t tap = 0; tap <= 2 * reach; tap++) {
            above += vf_load(first + tap);
            below += vf_load(first + stride + tap);
        }
        vf_store(out + i, above / below);
    }
}

static void keep_peak(float* real, float* imaginary, float share, float* scratch, size_t bins,
                      size_t stride)
{
    for (size_t i = 0; i < bins; i += VF_LANES) {
        vf_store(scratch + i, vc_power((vc){vf_load(real + i), vf_load(imaginary + i)}));
    }
    vf peaks = vf_all(tiny);
    for (size_t i = 0; i < bins; i += VF_LANES) {
        const vf band = three_bins(scratch + i) + vf_load(scratch + i);
        peaks = vf_max(band, peaks);
        vf_store(scratch + stride + i, band);
    }
    const float scale = 1 / (share * vf_largest(peaks));
    for (size_t i = 0; i < bins; i += VF_LANES) {
        const vf level = vf_load(scratch + stride + i) * scale;
        const vf gain = level * level / (level * level + 1);
        vf_store(real + i, vf_load(real + i) * gain);
        vf_store(imaginary + i, vf_load(imaginary + i) * gain);
    }
}

BSS_DEFINE_KERNELS(bss_cell_kernels) = {split,        join,     smooth,          initial_variances,
                                        gate_by_peak, estimate, posterior_power, average,
                                        keep_peak};
