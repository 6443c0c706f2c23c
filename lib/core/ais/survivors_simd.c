/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "ais/survivors.h"

#include "kernels/complex_vector.h"

/* After the closing flag a burst's amplitude may fall fast, but hardly rise. Both a sample. */
#define TAIL_GAIN 0.6F
#define TAIL_RISE 0.03F
#define TAIL_FLOOR 0.02F /* power below which the gain falls off */
#define SURE_FALL 20.0F  /* nats */
#define LEAST_POWER 1e-6F
#define LARGEST_POWER 4.0F /* beyond which the phase loop would be unstable */
/* Errors far above the noise are more often the model's than a wrong symbol's, so count less. */
#define OUTLIER 8.0F /* nats an antenna */
#define OUTLIER_WEIGHT 0.25F

/* A user's step with each value in every lane, made once for all the survivors. */
typedef struct {
    bss_ais_column* columns;
    vf weight[3];
    vc steering[BSS_AIS_MAX_ANTENNAS];
    vf amplitude_gain, turn_gain, drift_gain, index_gain; /* each over the user's power */
    vf sensitivity_decay;
    float inverse_power;
    bool closing;
} user_lanes;

VF_INLINE void spread(const bss_ais_user_step* step, bss_ais_survivors* survivors, int antennas,
                      user_lanes* user)
{
    const float scale = step->inverse_power;
    user->columns = survivors->user[step->user];
    for (int age = 0; age < 3; age++) {
        user->weight[age] = vf_all(-step->weight[age]);
    }
    for (int m = 0; m < antennas; m++) {
        user->steering[m] =
            (vc){vf_all(crealf(step->steering[m])), vf_all(cimagf(step->steering[m]))};
    }
    user->amplitude_gain = vf_all(scale * step->amplitude_gain);
    user->turn_gain = vf_all(scale * (step->phase_gain - step->amplitude_gain));
    user->drift_gain = vf_all(scale * step->drift_gain);
    user->index_gain = vf_all(scale * step->index_gain);
    user->sensitivity_decay = vf_all(1 - step->phase_gain);
    user->inverse_power = scale;
    user->closing = step->closing;
}

VF_INLINE vf get(const user_lanes* user, int field, int at)
{
    return vf_load(user->columns[field].real + at);
}

VF_INLINE void set(const user_lanes* user, int field, int at, vf value)
{
    vf_store(user->columns[field].real + at, value);
}

/* +weight where the symbol of this age is +1, else -weight: its bit flips the sign. */
VF_INLINE vf signed_weight(const user_lanes* user, vu history, int age)
{
    return (vf)((vu)user->weight[age] ^ ((history >> age) << 31));
}

VF_INLINE vc predict(const user_lanes* user, int at)
{
    const vu history = (vu)get(user, BSS_AIS_HISTORY, at);
    const vf shape = signed_weight(user, history, 0) + signed_weight(user, history, 1) +
                     signed_weight(user, history, 2);
    const vf turn = get(user, BSS_AIS_INDEX, at) * shape + get(user, BSS_AIS_DRIFT, at);
    const vf square = turn * turn;
    const vf cosine = 1 + square * (-1.0F / 2 + square * (1.0F / 24));
    const vf sine = turn + turn * square * (-1.0F / 6);
    const vf re = get(user, BSS_AIS_SIGNAL_RE, at);
    const vf im = get(user, BSS_AIS_SIGNAL_IM, at);
    set(user, BSS_AIS_SENSITIVITY, at,
        get(user, BSS_AIS_SENSITIVITY, at) * user->sensitivity_decay + shape);
    return (vc){re * cosine - im * sine, re * sine + im * cosine};
}

/* Moves the loops by what the prediction `signal` missed. */
VF_INLINE void correct(const user_lanes* user, int at, vc signal, vc miss, bool may_close)
{
    const vf zero = {0};
    const vf power = signal.re * signal.re + signal.im * signal.im;
    const vf phase_error =
        (vf)((power < LARGEST_POWER) & (vi)(signal.re * miss.im - signal.im * miss.re));
    const vf turn = user->turn_gain * phase_error;
    vf scale = 1 - 0.5F * turn * turn;
    if (may_close && user->closing) {
        const vi in_tail = (vi)get(user, BSS_AIS_HISTORY, at) >= BSS_AIS_IN_TAIL;
        const vf fade = TAIL_GAIN * user->inverse_power *
                        (signal.re * miss.re + signal.im * miss.im) / (power + TAIL_FLOOR);
        scale += vf_select(in_tail, vf_max(vf_min(fade, vf_all(TAIL_RISE)), vf_all(-1)), zero);
    }
    set(user, BSS_AIS_SIGNAL_RE, at,
        signal.re * scale - signal.im * turn + user->amplitude_gain * miss.re);
    set(user, BSS_AIS_SIGNAL_IM, at,
        signal.im * scale + signal.re * turn + user->amplitude_gain * miss.im);
    set(user, BSS_AIS_DRIFT, at, get(user, BSS_AIS_DRIFT, at) + user->drift_gain * phase_error);
    set(user, BSS_AIS_INDEX, at,
        get(user, BSS_AIS_INDEX, at) +
            user->index_gain * get(user, BSS_AIS_SENSITIVITY, at) * phase_error);
}

/* The errors as one user's beam sees them, in units of its nominal signal times its power. */
VF_INLINE vc project(const user_lanes* user, const vc* errors, int antennas)
{
    const vc* beam = user->steering;
    vc miss = {beam->re * errors->re + beam->im * errors->im,
               beam->re * errors->im - beam->im * errors->re};
    for (int m = 1; m < antennas; m++) {
        miss.re = miss.re + beam[m].re * errors[m].re + beam[m].im * errors[m].im;
        miss.im = miss.im + beam[m].re * errors[m].im - beam[m].im * errors[m].re;
    }
    return miss;
}

VF_INLINE void take_away(const user_lanes* user, vc signal, vc* errors, int antennas)
{
    for (int m = 0; m < antennas; m++) {
        const vc gain = user->steering[m];
        errors[m] = (vc){errors[m].re - gain.re * signal.re + gain.im * signal.im,
                         errors[m].im - gain.re * signal.im - gain.im * signal.re};
    }
}

/* A burst that ends may fall faster than any loop follows, and what is left of a strong one would
 * swamp a weak one. So past the flag, a fall well beyond the noise is taken before it is charged.
 */
VF_INLINE void follow_fall(const user_lanes* user, int at, float precision, vc* signal, vc* errors,
                           int antennas)
{
    const vc miss = project(user, errors, antennas);
    const vf power = signal->re * signal->re + signal->im * signal->im + LEAST_POWER;
    const vf fall = -user->inverse_power * (signal->re * miss.re + signal->im * miss.im) / power;
    const vi sure = ((vi)get(user, BSS_AIS_HISTORY, at) >= BSS_AIS_IN_TAIL) & (fall > 0) &
                    (fall * fall * power * precision > SURE_FALL * user->inverse_power);
    const vf share = vf_select(sure, vf_min(fall, vf_all(1)), vf_all(0));
    const vc change = {-share * signal->re, -share * signal->im};
    take_away(user, change, errors, antennas);
    *signal = (vc){signal->re + change.re, signal->im + change.im};
}

VF_INLINE vf cost_of(const vc* errors, int antennas, float precision)
{
    vf cost = errors->re * errors->re + errors->im * errors->im;
    for (int m = 1; m < antennas; m++) {
        cost += errors[m].re * errors[m].re + errors[m].im * errors[m].im;
    }
    cost *= precision;
    return vf_min(cost, OUTLIER_WEIGHT * cost + (1 - OUTLIER_WEIGHT) * (OUTLIER + (float)antennas));
}

VF_INLINE void advance_all(bss_ais_survivors* survivors, int count, const bss_ais_step* step,
                           int user_count, int antennas, bool may_close)
{
    user_lanes users[BSS_AIS_MAX_USERS];
    vc samples[BSS_AIS_MAX_ANTENNAS];
    const float precision = step->precision;
    for (int u = 0; u < user_count; u++) {
        spread(step->user[u], survivors, antennas, &users[u]);
    }
    for (int m = 0; m < antennas; m++) {
        samples[m] = (vc){vf_all(crealf(step->sample[m])), vf_all(cimagf(step->sample[m]))};
    }
    for (int at = 0; at < count; at += VF_LANES) {
        vc errors[BSS_AIS_MAX_ANTENNAS];
        vc signals[BSS_AIS_MAX_USERS];
        errors[0] = samples[0];
        for (int m = 1; m < antennas; m++) {
            errors[m] = samples[m];
        }
        for (int u = 0; u < user_count; u++) {
            signals[u] = predict(&users[u], at);
            take_away(&users[u], signals[u], errors, antennas);
        }
        for (int u = 0; u < user_count && may_close; u++) {
            if (users[u].closing) {
                follow_fall(&users[u], at, precision, &signals[u], errors, antennas);
            }
        }
        float* costs = survivors->cost.real + at;
        vf_store(costs, vf_load(costs) + cost_of(errors, antennas, precision));
        for (int u = 0; u < user_count; u++) {
            correct(&users[u], at, signals[u], project(&users[u], errors, antennas), may_close);
        }
    }
}

static void advance(bss_ais_survivors* survivors, int count, const bss_ais_step* step)
{
    bool closing = false;
    for (int u = 0; u < step->users; u++) {
        closing |= step->user[u]->closing;
    }
    /* The commonest cases are unrolled. */
    if (step->antennas > 1) {
        advance_all(survivors, count, step, step->users, step->antennas, true);
    } else if (closing || step->users > 3 || step->users == 0) {
        advance_all(survivors, count, step, step->users, 1, true);
    } else if (step->users == 1) {
        advance_all(survivors, count, step, 1, 1, false);
    } else if (step->users == 2) {
        advance_all(survivors, count, step, 2, 1, false);
    } else {
        advance_all(survivors, count, step, 3, 1, false);
    }
}

BSS_DEFINE_KERNELS(bss_ais_tracking) = {advance};
