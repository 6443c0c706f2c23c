/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "chaos/proposal_lanes.h"

static const double LEAST_NOISE = 1e-6; /* of the mixture's variance: single precision's limit */
static const double RANGE_MARGIN = 0.0; /* of an attractor's width, beyond which maps diverge */
static const double NOISY_RANGE_MARGIN = 1.0; /* for a map whose own noise leaves its range open */
static const float CLIP_LEVEL = 30.0F;        /* standard deviations of the mixture */
static const float LOST_DEVIATIONS = 3.0F;    /* of the process noise, beyond the range */
static const float NO_WEIGHT = -1e30F;        /* as a logarithm */

/* Moves every particle one step on. Returns the largest log weight. */
VF_INLINE float propose(bss_particles* particles, const filter_terms* restrict terms,
                        size_t sources)
{
    const bss_particle_config config = particles->config;
    const size_t stride = particles->stride;
    const size_t triangle = sources * (1 + particles->depth);
    const bool carries = particles->rows > triangle;
    vf largest = vf_all(NO_WEIGHT);
    for (size_t at = 0; at < stride; at += VF_LANES) {
        const float* from = particles->resampled + at;
        float* to = particles->moved + at;
        particle_state s;
        UNROLLED for (size_t i = 0; i < sources; i++)
        {
            s.x[i] = vf_load(from + i * stride);
            s.before[i] = triangle > sources ? vf_load(from + (sources + i) * stride) : s.x[i];
            s.mean[i] = s.predicted[i] = advance(terms, i, s.x[i], s.before[i]);
            UNROLLED for (size_t j = 0; j <= i; j++)
            {
                s.covariance[i][j] = carries
                                         ? vf_load(from + (triangle + i * (i + 1) / 2 + j) * stride)
                                         : vf_all(0.0F);
            }
        }
        if (carries && config.cap < INFINITY) {
            cap_covariance(terms, sources, &s);
        }
        if (carries && config.proposal == BSS_PROPOSAL_UNSCENTED) {
            predict_unscented(terms, sources, &s);
        } else if (carries) {
            predict_extended(terms, sources, &s);
        }
        if (config.proposal != BSS_PROPOSAL_PRIOR) {
            update(terms, sources, &s);
        }
        vf factor;
        vf log_weight =
            draw(terms, sources, config.proposal == BSS_PROPOSAL_PRIOR, at, &s, &factor);
        log_weight = vf_select(vf_ramp() + (float)at < (float)config.count,
                               vf_max(log_weight, vf_all(NO_WEIGHT)), vf_all(2.0F * NO_WEIGHT));
        largest = vf_max(log_weight, largest);
        vf_store(particles->log_weight + at, log_weight);
        vf_store(particles->weight + at, factor);
        UNROLLED for (size_t i = 0; i < sources; i++)
        {
            vf_store(to + i * stride, s.x[i]);
            UNROLLED for (size_t j = 0; j <= i; j++)
            {
                if (carries) {
                    vf_store(to + (triangle + i * (i + 1) / 2 + j) * stride, s.covariance[i][j]);
                }
            }
        }
    }
    memcpy(particles->moved + sources * stride, particles->resampled,
           (triangle - sources) * stride * sizeof(float));
    float result = largest[0];
    for (size_t lane = 1; lane < VF_LANES; lane++) {
        result = largest[lane] > result ? largest[lane] : result;
    }
    return result;
}

/* exp(x) for x <= 0, to a part in 1e4: (1 + x/256 + ...)^256, and 0 below exp(-60). */
VF_INLINE vf decay(vf x)
{
    const vf small = vf_max(x, vf_all(-60.0F)) * (1.0F / 256.0F);
    vf power =
        1.0F + small * (1.0F + small * (0.5F + small * (1.0F / 6.0F + small * (1.0F / 24.0F))));
    _Pragma("GCC unroll 8") for (int squaring = 0; squaring < 8; squaring++)
    {
        power *= power;
    }
    return vf_select(x > -60.0F, power, vf_all(0.0F));
}

/* Finishes the weights, and returns their sum. */
static float weigh(bss_particles* particles, float largest)
{
    vf total = vf_all(0.0F);
    for (size_t at = 0; at < particles->stride; at += VF_LANES) {
        const vf weight =
            vf_load(particles->weight + at) * decay(vf_load(particles->log_weight + at) - largest);
        vf_store(particles->weight + at, weight);
        total += weight;
    }
    return vf_sum(total);
}

static float weighted_mean(const bss_particles* particles, size_t row, float total)
{
    vf sum = vf_all(0.0F);
    for (size_t at = 0; at < particles->stride; at += VF_LANES) {
        sum += vf_load(particles->weight + at) *
               vf_load(particles->moved + row * particles->stride + at);
    }
    return vf_sum(sum) / total;
}

/* Lane k gets lane k - `by`, or 0. */
#define SHIFTED_1(i) (i) + VF_LANES - 1, (i) + VF_LANES
#define SHIFTED_2(i) (i) + VF_LANES - 2, (i) + VF_LANES - 1
#define SHIFTED_4(i) (i) + VF_LANES - 4, (i) + VF_LANES - 3
#define SHIFTED_8(i) (i) + VF_LANES - 8, (i) + VF_LANES - 7
#define SHIFTED(v, by) __builtin_shufflevector((vi){0}, v, VF_EACH_PAIR(SHIFTED_##by))

VF_INLINE vi running_sum(vi v)
{
    v += SHIFTED(v, 1);
    v += SHIFTED(v, 2);
#if VF_LANES > 4
    v += SHIFTED(v, 4);
#endif
#if VF_LANES > 8
    v += SHIFTED(v, 8);
#endif
    return v;
}

/* Systematic resampling with no branches. Particle p fills the places up to the running sum of the
 * weights, so a place's ancestor is the number of particles whose share ends at or before it. */
static void choose_ancestors(bss_particles* particles, float total)
{
    const size_t count = particles->config.count;
    const int fraction_bits = __builtin_clz((unsigned)particles->stride) - 2;
    const float unit = (float)(1 << fraction_bits);
    int32_t* ended = particles->ancestor;
    memset(ended, 0, (particles->stride + BSS_PARTICLE_BLOCK) * sizeof *ended);
    int32_t carry = (int32_t)bss_random_below(&particles->random, (size_t)1 << fraction_bits);
    for (size_t at = 0; at < particles->stride; at += VF_LANES) {
        const vf share = vf_load(particles->weight + at) * (unit * (float)count / total);
        const vi sum = carry + running_sum(vf_truncate(share + 0.5F));
        int32_t ends[VF_LANES];
        const vi whole = sum >> fraction_bits;
        memcpy(ends, &whole, sizeof ends);
        for (size_t lane = 0; lane < VF_LANES; lane++) {
            ended[bss_min((uint32_t)ends[lane], particles->stride)] = (int32_t)(at + lane + 1);
        }
        carry = sum[VF_LANES - 1];
    }
    int32_t ancestor = 0;
    for (size_t p = 0; p < particles->stride; p++) {
        ancestor = ended[p] > ancestor ? ended[p] : ancestor;
        ended[p] = ancestor < (int32_t)count ? ancestor : (int32_t)count - 1;
    }
}

static void resample(bss_particles* particles, float total)
{
    choose_ancestors(particles, total);
    const size_t stride = particles->stride;
    for (size_t at = 0; at < stride; at += VF_LANES) {
        for (size_t row = 0; row < particles->rows; row++) {
            const float* from = particles->moved + row * stride;
#define GATHERED(i) from[particles->ancestor[at + (i)]], from[particles->ancestor[at + (i) + 1]]
            vf_store(particles->resampled + row * stride + at, (vf){VF_EACH_PAIR(GATHERED)});
        }
    }
}

static filter_terms terms_of(const bss_particles* particles, double scale)
{
    const bss_chaos_model* model = particles->model;
    filter_terms terms = {.noise = (float)fmax(model->noise / (scale * scale), LEAST_NOISE)};
    float spread = 0.0F; /* the variance that the process noise gives a prediction */
    for (size_t i = 0; i < particles->sources; i++) {
        const bss_attractor* attractor = &model->attractors[i];
        const bss_map_formula formula = bss_map_formula_of(&model->maps[i]);
        const double range_margin = (attractor->needs_noise ? NOISY_RANGE_MARGIN : RANGE_MARGIN) *
                                    (attractor->high - attractor->low);
        terms.formula[i] = lane_formula_of(&formula);
        terms.gain[i] = (float)(model->gain[i] / scale);
        terms.process[i] = (float)bss_particles_process_noise(particles, i);
        terms.cap[i] = (float)(particles->config.cap * attractor->variance);
        terms.low[i] = (float)(attractor->low - range_margin);
        terms.high[i] = (float)(attractor->high + range_margin);
        spread += terms.gain[i] * terms.gain[i] * terms.process[i];
    }
    /* Draws from the prior miss a likelihood that is narrower than their spacing, and the few that
     * survive lose the orbit. So it is no narrower than Silverman's kernel, count^-1/5 of them. */
    if (particles->config.proposal == BSS_PROPOSAL_PRIOR) {
        terms.noise = fmaxf(terms.noise, spread * powf((float)particles->config.count, -0.4F));
    }
    return terms;
}

static float propose_all(bss_particles* particles, const filter_terms* terms)
{
    /* With a constant count, each particle's matrices stay in registers. */
    switch (particles->sources) {
    case 1:
        return propose(particles, terms, 1);
    case 2:
        return propose(particles, terms, 2);
    case 3:
        return propose(particles, terms, 3);
    default:
        return propose(particles, terms, MOST);
    }
}

/* Beyond its attractor a map can lead ever outwards, as Henon's does. Once every particle is there,
 * no observation brings one back. */
static bool is_lost(const bss_particles* particles, const filter_terms* terms, float total)
{
    bool is_near = total > 0.0F && total < INFINITY;
    for (size_t i = 0; is_near && i < particles->sources; i++) {
        const float mean = weighted_mean(particles, i, total);
        const float excess = mean - fminf(fmaxf(mean, terms->low[i]), terms->high[i]);
        is_near = excess * excess < LOST_DEVIATIONS * LOST_DEVIATIONS * terms->process[i];
    }
    return !is_near;
}

static double run(bss_particles* particles, const float* mixture, size_t steps,
                  float* const* orbits)
{
    const bss_chaos_model* model = particles->model;
    const size_t sources = particles->sources;
    const size_t lag = particles->config.lag;
    const double scale = sqrt(bss_chaos_signal_power(model) + model->noise);
    const double level = (model->level - bss_chaos_offset(model)) / scale;
    filter_terms terms = terms_of(particles, scale);
    double likelihood =
        -(double)steps * log(scale * sqrtf(terms.noise) * (double)particles->config.count);
    for (size_t n = 0; n < steps; n++, particles->step++) {
        terms.target = (float)(level + bss_clamp((mixture[n] - model->level) / scale, -CLIP_LEVEL,
                                                 CLIP_LEVEL));
        for (size_t i = 0; i < sources; i++) {
            terms.forcing[i] = (float)bss_map_forcing(terms.formula[i].drive, particles->step - 1,
                                                      model->forcing_phase);
            terms.normals[i] =
                particles->normals +
                bss_random_below(&particles->random, BSS_PARTICLE_NORMALS + particles->stride);
        }
        const float largest = propose_all(particles, &terms);
        const float total = weigh(particles, largest);
        likelihood += largest + logf(total);
        /* The last step also settles those that have waited less than the lag. */
        for (size_t back = n + 1 == steps ? 0 : lag; back <= bss_min(lag, n); back++) {
            for (size_t i = 0; i < sources; i++) {
                const float mean = weighted_mean(particles, back * sources + i, total);
                orbits[i][n - back] = isfinite(mean) ? mean : (float)model->attractors[i].mean;
            }
        }
        if (is_lost(particles, &terms, total)) {
            bss_particles_restart(particles, model, particles->step + 1);
        } else {
            resample(particles, total);
        }
    }
    return likelihood;
}

BSS_DEFINE_KERNELS(bss_particle_kernels) = {run};
