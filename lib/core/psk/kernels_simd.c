/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/kernels.h"

#include "kernels/complex_vector.h"

enum { SEGMENT = BSS_PSK_SEGMENT };

VF_INLINE vf load(const float complex* from)
{
    return vf_load((const float*)from);
}

VF_INLINE void store(float complex* to, vf v)
{
    vf_store((float*)to, v);
}

/* Sums a conj(b), from the sums of a b and of a swap(b) taken lane by lane. */
VF_INLINE float complex conjugate_sum(vf straight, vf crossed)
{
    const vf real = straight + vf_swap_pairs(straight);
    const vf imaginary = crossed - vf_swap_pairs(crossed);
    return vf_complex_sum(vf_select(vf_all_pairs(1, 0) > 0, real, imaginary));
}

/* Symbol times in units of 2^-24 of a phase, so that a shift and a mask find the taps. */
typedef struct {
    int64_t first, step;
} fixed_instants;

enum { FRACTION_BITS = 24 };

VF_INLINE fixed_instants to_fixed(const bss_psk_polyphase* pulse, bss_psk_instants at)
{
    const double unit = (double)((int64_t)1 << (FRACTION_BITS + pulse->shift));
    return (fixed_instants){(int64_t)(at.time * unit) + (1 << (FRACTION_BITS - 1)),
                            (int64_t)(at.period * unit)};
}

/* The row for symbol k, and in `sample` where its first tap lies. */
VF_INLINE float complex* locate(const bss_psk_polyphase* pulse, fixed_instants at, size_t k,
                                ptrdiff_t* sample)
{
    const int64_t place = (at.first + (int64_t)k * at.step) >> FRACTION_BITS;
    *sample = (place >> pulse->shift) - (ptrdiff_t)(pulse->taps / 2);
    return pulse->rows + (place & ((1 << pulse->shift) - 1)) * pulse->taps;
}

/* Up to four symbols at once, whose sums do not wait for each other. */
VF_INLINE void match_some(const bss_psk_polyphase* pulse, fixed_instants at,
                          const float complex* in, size_t first, size_t count, float complex* out)
{
    const float complex* rows[4];
    ptrdiff_t samples[4];
    vf straight[4] = {0};
    vf crossed[4] = {0};
    for (size_t k = 0; k < count; k++) {
        rows[k] = locate(pulse, at, first + k, &samples[k]);
    }
    for (size_t i = 0; i < pulse->taps; i += VF_PAIRS) {
        for (size_t k = 0; k < count; k++) {
            const vf x = load(in + samples[k] + i);
            const vf p = load(rows[k] + i);
            straight[k] += x * p;
            crossed[k] += x * vf_swap_pairs(p);
        }
    }
    for (size_t k = 0; k < count; k++) {
        out[first + k] = conjugate_sum(straight[k], crossed[k]);
    }
}

static void match(const bss_psk_polyphase* table, bss_psk_instants at, const float complex* in,
                  float complex* out)
{
    const bss_psk_polyphase pulse = *table;
    const fixed_instants fixed = to_fixed(&pulse, at);
    size_t k = 0;
    for (; k + 4 <= at.count; k += 4) {
        match_some(&pulse, fixed, in, k, 4, out);
    }
    for (; k < at.count; k++) {
        match_some(&pulse, fixed, in, k, 1, out);
    }
}

VF_INLINE void add_scaled(float complex* sum, const float complex* in, float complex gain,
                          size_t count)
{
    const vf real = vf_all(crealf(gain));
    const vf imaginary = vf_all(cimagf(gain)) * vf_all_pairs(-1, 1);
    for (size_t i = 0; i < count; i += VF_PAIRS) {
        const vf x = load(in + i);
        store(sum + i, load(sum + i) + x * real + vf_swap_pairs(x) * imaginary);
    }
}

static void shape(const bss_psk_polyphase* table, bss_psk_instants at, const float complex* symbols,
                  float complex* sum)
{
    /* Pulses this far apart do not overlap, so no load waits for the store before it. */
    enum { STRIDE = 24 };
    const bss_psk_polyphase pulse = *table;
    const fixed_instants fixed = to_fixed(&pulse, at);
    for (size_t first = 0; first < STRIDE; first++) {
        for (size_t k = first; k < at.count; k += STRIDE) {
            ptrdiff_t sample;
            const float complex* row = locate(&pulse, fixed, k, &sample);
            add_scaled(sum + sample, row, symbols[k], pulse.taps);
        }
    }
}

static void fold(const bss_psk_polyphase* pulse, bss_psk_instants at, const float complex* symbols,
                 const float complex* in)
{
    const fixed_instants fixed = to_fixed(pulse, at);
    for (size_t k = 0; k < at.count; k++) {
        ptrdiff_t sample;
        float complex* row = locate(pulse, fixed, k, &sample);
        add_scaled(row, in + sample, conjf(symbols[k]), pulse->taps);
    }
}

static void scale(const float complex* in, float complex gain, float complex* out)
{
    const vf factor = vf_all_complex(gain);
    for (size_t n = 0; n < SEGMENT; n += VF_PAIRS) {
        store(out + n, vf_complex_multiply(load(in + n), factor));
    }
}

static void combine(float complex* const* in, float complex* const* weights, size_t inputs,
                    const float complex* carrier, size_t segments, float complex* out)
{
    for (size_t j = 0, at = 0; j < segments; j++, at += SEGMENT) {
        const float complex* first = in[0] + at;
        vf gain = vf_all_complex(conjf(weights[0][j]));
        if (inputs > 1) {
            scale(first, conjf(weights[0][j]), out + at);
            for (size_t i = 1; i < inputs; i++) {
                add_scaled(out + at, in[i] + at, conjf(weights[i][j]), SEGMENT);
            }
            first = out + at;
            gain = vf_all_complex(1);
        }
        for (size_t n = 0; n < SEGMENT; n += VF_PAIRS) {
            store(out + at + n, vf_times_conjugate(vf_complex_multiply(load(first + n), gain),
                                                   load(carrier + at + n)));
        }
    }
}

static void upconvert(const float complex* baseband, const float complex* carrier, size_t segments,
                      float complex* wave, float complex* slope, float* wave_energies,
                      float* slope_energies)
{
    for (size_t j = 0, at = 0; j < segments; j++, at += SEGMENT) {
        vf wave_energy = {0};
        vf slope_energy = {0};
        for (size_t n = at; n < at + SEGMENT; n += VF_PAIRS) {
            const vf value = load(baseband + n);
            const vf difference = 0.5F * (load(baseband + n + 1) - load(baseband + n - 1));
            const vf phasor = load(carrier + n);
            store(wave + n, vf_complex_multiply(value, phasor));
            store(slope + n, vf_complex_multiply(difference, phasor));
            wave_energy += value * value;
            slope_energy += difference * difference;
        }
        wave_energies[j] = vf_sum(wave_energy);
        slope_energies[j] = vf_sum(slope_energy);
    }
}

static void subtract(const float complex* in, const float complex* const* waves,
                     const float complex* const* gains, size_t count, size_t segments,
                     float complex* out, float* energies)
{
    for (size_t j = 0, at = 0; j < segments; j++, at += SEGMENT) {
        const float complex* left = in;
        vf energy = {0};
        for (size_t i = 0; i < count || i == 0; i++, left = out) {
            const float complex* wave = count ? waves[i] : in;
            const vf gain = vf_all_complex(count ? gains[i][j] : 0);
            energy = vf_all(0);
            for (size_t n = at; n < at + SEGMENT; n += VF_PAIRS) {
                const vf rest = load(left + n) - vf_complex_multiply(load(wave + n), gain);
                store(out + n, rest);
                energy += rest * rest;
            }
        }
        energies[j] += vf_sum(energy);
    }
}

static void correlate(const float complex* a, const float complex* b, size_t segments,
                      float complex* sums)
{
    for (size_t j = 0, at = 0; j < segments; j++, at += SEGMENT) {
        vf straight = {0};
        vf crossed = {0};
        for (size_t n = at; n < at + SEGMENT; n += VF_PAIRS) {
            straight += load(a + n) * load(b + n);
            crossed += load(a + n) * vf_swap_pairs(load(b + n));
        }
        sums[j] = conjugate_sum(straight, crossed);
    }
}

/* exp(-x) for x >= 0, within 2e-4. */
VF_INLINE vf decay(vf x)
{
    const vf octaves = vf_min(x, vf_all(60)) * 1.44269504F;
    const vi whole = vf_truncate(octaves);
    const vf f = octaves - vf_from_integers(whole);
    const vf fraction = 1 + f * (-0.69160F + f * (0.23110F - f * 0.03950F));
    return fraction * (vf)((127 - whole) << 23);
}

static void distances(const bss_psk_alphabet* alphabet, const float complex* soft,
                      const float* snrs, size_t count, bss_psk_costs costs)
{
    for (size_t k = 0; k < count; k += VF_LANES) {
        const vc z = vc_load_some((const float*)(soft + k), VF_LANES);
        const vf snr = vf_load(snrs + k);
        for (size_t p = 0; p < alphabet->size; p++) {
            const float complex point = alphabet->points[p];
            const vc error = {z.re - crealf(point), z.im - cimagf(point)};
            vf_store(costs[p] + k, snr * vc_power(error));
        }
    }
}

static void decide(const bss_psk_alphabet* alphabet, bss_psk_costs costs, size_t count,
                   float complex* points)
{
    for (size_t k = 0; k < count; k += VF_LANES) {
        vf least = vf_load(costs[0] + k);
        vc best = {vf_all(crealf(alphabet->points[0])), vf_all(cimagf(alphabet->points[0]))};
        for (size_t p = 1; p < alphabet->size; p++) {
            const vf cost = vf_load(costs[p] + k);
            const vi better = cost < least;
            least = vf_select(better, cost, least);
            best.re = vf_select(better, vf_all(crealf(alphabet->points[p])), best.re);
            best.im = vf_select(better, vf_all(cimagf(alphabet->points[p])), best.im);
        }
        vc_store((float*)(points + k), best);
    }
}

/* `v` in the lanes that lie before the end of an array, and 0 in the rest. */
VF_INLINE vf within(vf v, size_t left)
{
    return vf_select(vf_ramp() < (float)left, v, vf_all(0));
}

static float expect(const bss_psk_alphabet* alphabet, bss_psk_costs costs, size_t count,
                    float complex* means)
{
    vf variance = {0};
    for (size_t k = 0; k < count; k += VF_LANES) {
        vf least = vf_load(costs[0] + k);
        for (size_t p = 1; p < alphabet->size; p++) {
            least = vf_min(vf_load(costs[p] + k), least);
        }
        vf total = {0};
        vf energy = {0};
        vc mean = {{0}, {0}};
        for (size_t p = 0; p < alphabet->size; p++) {
            const float re = crealf(alphabet->points[p]);
            const float im = cimagf(alphabet->points[p]);
            const vf weight = decay(vf_load(costs[p] + k) - least);
            total += weight;
            mean.re += weight * re;
            mean.im += weight * im;
            energy += weight * (re * re + im * im);
        }
        const vf scale = 1 / total;
        mean = (vc){mean.re * scale, mean.im * scale};
        variance += within(energy * scale - vc_power(mean), count - k);
        vc_store((float*)(means + k), mean);
    }
    return vf_sum(variance);
}

VF_INLINE float soft_bits_of(unsigned bits, bss_psk_costs costs, size_t count, float* llrs)
{
    vf errors = {0};
    for (size_t k = 0; k < count; k += VF_LANES) {
        vf llr[BSS_PSK_MOST_BITS];
        for (unsigned bit = 0; bit < bits; bit++) {
            vf least[2] = {vf_all(__builtin_inff()), vf_all(__builtin_inff())};
            for (unsigned p = 0; p < 1U << bits; p++) {
                const unsigned value = p >> (bits - 1 - bit) & 1;
                least[value] = vf_min(vf_load(costs[p] + k), least[value]);
            }
            llr[bit] = least[0] - least[1];
            const vf odds = decay(vf_abs(llr[bit]));
            errors += within(odds / (1 + odds), count - k);
        }
        for (size_t lane = 0; lane < VF_LANES; lane++) {
            for (unsigned bit = 0; bit < bits; bit++) {
                llrs[(k + lane) * bits + bit] = llr[bit][lane];
            }
        }
    }
    return vf_sum(errors);
}

static float soft_bits(unsigned bits, bss_psk_costs costs, size_t count, float* restrict llrs,
                       uint8_t* restrict signs)
{
    const float errors = bits == 1   ? soft_bits_of(1, costs, count, llrs)
                         : bits == 2 ? soft_bits_of(2, costs, count, llrs)
                         : bits == 3 ? soft_bits_of(3, costs, count, llrs)
                                     : soft_bits_of(4, costs, count, llrs);
    for (size_t i = 0; i < count * bits; i++) {
        signs[i] = llrs[i] > 0;
    }
    return errors;
}

static void least_sum(const float* a, const float* b, size_t count, float* least)
{
    for (size_t k = 0; k < count; k += VF_LANES) {
        vf_store(least + k, vf_min(vf_load(a + k) + vf_load(b + k), vf_load(least + k)));
    }
}

BSS_DEFINE_KERNELS(bss_psk_kernels) = {match,     shape,     fold,      scale,     combine,
                                       upconvert, subtract,  correlate, distances, decide,
                                       expect,    soft_bits, least_sum};
