/* SPDX-License-Identifier: GPL-3.0-or-later */
/* No loop here branches on a survivor's values: such branches cannot be predicted. */
#include "ais/pruning.h"

#include "kernels/vector.h"

/* Costs, in nats. */
#define THRESHOLD 16.0F      /* behind the best, past which a survivor is dropped */
#define CLOSING_PENALTY 1.0F /* for ending the frame here, of all places */
#define ABORT_PENALTY 8.0F   /* for a run of ones that bit stuffing forbids */

#define FAINT_POWER 0.1F /* of the nominal */

enum {
    /* Survivors are in one state if they agree on these latest symbols of every user. */
    STATE_SYMBOLS = 0xF,
    RAMP_STATE_SYMBOLS = 0x3,
    KEY_BITS = 10,
    /* A rank is a graded cost above a survivor's index, so that no two are equal. */
    INDEX_BITS = 9,
    INDEX_MASK = (1 << INDEX_BITS) - 1,
    GRADES = 1 << 12, /* within the threshold */
    WORST_RANK = GRADES << INDEX_BITS,
};

_Static_assert(BSS_AIS_MAX_SURVIVORS <= 1 << INDEX_BITS, "a rank must hold an index");

/* Costs are never negative, so they order as their bits do. */
static float least(const bss_ais_column* cost, int count)
{
    int32_t bits = INT32_MAX;
    for (int i = 0; i < count; i++) {
        bits = cost->whole[i] < bits ? cost->whole[i] : bits;
    }
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

VF_INLINE vu state_keys(const bss_ais_survivors* survivors, int at, const bss_ais_step* step)
{
    vu keys = {0};
    for (int u = 0; u < step->users; u++) {
        const bss_ais_user_step* user = step->user[u];
        const bss_ais_column* fields = survivors->user[user->user];
        const vi history = (vi)vf_load(fields[BSS_AIS_HISTORY].real + at);
        const vi in_tail = history >= BSS_AIS_IN_TAIL;
        vi symbols = (vi){0} + STATE_SYMBOLS;
        if (user->ramping || user->closing) {
            /* The symbols of a burst that is hardly on would only fill the beam with copies. */
            const vf re = vf_load(fields[BSS_AIS_SIGNAL_RE].real + at);
            const vf im = vf_load(fields[BSS_AIS_SIGNAL_IM].real + at);
            const vi in_ramp = in_tail | -(int32_t)user->ramping;
            symbols &= ~in_ramp | ((re * re + im * im > FAINT_POWER) & RAMP_STATE_SYMBOLS);
        }
        keys = (keys + (vu)((history & symbols) | (in_tail & BSS_AIS_IN_TAIL))) *
               0x9E3779B1U; /* Fibonacci hashing */
    }
    return keys;
}

/* Gives every survivor that loses to another in its state the worst rank, and every winner its
 * best loser's rank as its competitor. Two states that share a slot of the table are left unmerged.
 */
static void merge(const uint32_t* keys, int count, int32_t* ranks, int32_t* competitors)
{
    int32_t winners[1 << KEY_BITS];
    for (int i = 0; i < count; i++) {
        winners[keys[i] >> (32 - KEY_BITS)] = competitors[i] = INT32_MAX;
    }
    for (int i = 0; i < count; i++) {
        int32_t* winner = &winners[keys[i] >> (32 - KEY_BITS)];
        *winner = ranks[i] < *winner ? ranks[i] : *winner;
    }
    for (int i = 0; i < count; i++) {
        const int winner = winners[keys[i] >> (32 - KEY_BITS)] & INDEX_MASK;
        const int32_t lost = -((winner != i) & (keys[winner] == keys[i])) & INT32_MAX;
        const int32_t competitor = ranks[i] | (lost ^ INT32_MAX);
        /* NOLINTNEXTLINE(clang-analyzer-core.*): a winner is one of the survivors */
        competitors[winner] = competitor < competitors[winner] ? competitor : competitors[winner];
        ranks[i] |= lost;
    }
}

static int count_below(const int32_t* ranks, int count, int32_t limit)
{
    int below = 0;
    for (int i = 0; i < count; i++) {
        below += ranks[i] < limit;
    }
    return below;
}

/* A rank with nearly `beam` survivors below it, and no more, by bisection. */
static int32_t beam_edge(const int32_t* ranks, int count, int beam)
{
    if (count_below(ranks, count, WORST_RANK) <= beam) {
        return WORST_RANK;
    }
    int32_t edge = 0;
    for (int32_t step = WORST_RANK / 2, inside = 0; step > 0 && inside < beam - beam / 8;
         step /= 2) {
        const int below = count_below(ranks, count, edge + step);
        edge += below <= beam ? step : 0;
        inside = below <= beam ? below : inside;
    }
    return edge;
}

static int select_nodes(const bss_ais_survivors* survivors, int count, const bss_ais_step* step,
                        int beam, bss_ais_node* nodes)
{
    uint32_t keys[BSS_AIS_MAX_SURVIVORS];
    int32_t ranks[BSS_AIS_MAX_SURVIVORS];
    int32_t competitors[BSS_AIS_MAX_SURVIVORS];
    const float best = least(&survivors->cost, count);
    for (int at = 0; at < count; at += VF_LANES) {
        const vf grades = (vf_load(survivors->cost.real + at) - best) * (GRADES / THRESHOLD);
        const vi bounded = vf_truncate(vf_max(vf_min(grades, vf_all(2 * GRADES)), vf_all(0)));
        vf_store((float*)(ranks + at), (vf)(bounded << INDEX_BITS | (vf_truncate(vf_ramp()) + at)));
        vf_store((float*)(keys + at), (vf)state_keys(survivors, at, step));
    }
    merge(keys, count, ranks, competitors);
    const int32_t edge = beam_edge(ranks, count, beam);
    int kept = 0;

    for (int i = 0; i < count; i++) {
        const float metric_difference =
            (float)((competitors[i] - ranks[i]) >> INDEX_BITS) * (THRESHOLD / GRADES);
        nodes[kept] =
            (bss_ais_node){(uint16_t)i, (uint16_t)(competitors[i] & INDEX_MASK), metric_difference};
        kept += ranks[i] < edge;
    }
    if (kept == 0) { /* only if every cost is NaN */
        nodes[kept++] = (bss_ais_node){.metric_difference = THRESHOLD};
    }
    return kept;
}

VF_INLINE vi pick(vi values, vi lanes)
{
#ifdef __clang__
    vi picked;
    for (int i = 0; i < VF_LANES; i++) {
        picked[i] = values[lanes[i] & (VF_LANES - 1)];
    }
    return picked;
#else
    return __builtin_shuffle(values, lanes);
#endif
}

VF_INLINE void clone_columns(const bss_ais_column* from, bss_ais_column* to, int columns,
                             int source, int target, vi lanes)
{
    for (int c = 0; c < columns; c++) {
        vf_store(to[c].real + target, (vf)pick((vi)vf_load(from[c].real + source), lanes));
    }
}

/* The parents are in order, so each vector of them is packed by one shuffle. What that writes past
 * its own survivors, the next one overwrites. */
static void clone(const bss_ais_survivors* from, bss_ais_survivors* to, const bss_ais_step* step,
                  const bss_ais_fork* fork)
{
    const int count = fork->count;
    int32_t parents[BSS_AIS_MAX_BEAM + VF_LANES] = {0};
    int ends[BSS_AIS_MAX_SURVIVORS / VF_LANES] = {0}; /* of each vector's part of them */
    int vectors = 0;
    for (int i = 0; i < count; i++) {
        parents[i] = fork->nodes[i].parent;
        vectors = fork->nodes[i].parent / VF_LANES + 1;
        ends[vectors - 1] = i + 1;
    }
    for (int half = 0; half < 2 * count; half += count) {
        for (int v = 0, first = 0; v < vectors; v++) {
            const vi lanes = (vi)vf_load((const float*)parents + first);
            clone_columns(&from->cost, &to->cost, 1, v * VF_LANES, half + first, lanes);
            for (int u = 0; u < step->users; u++) {
                const int user = step->user[u]->user;
                clone_columns(from->user[user], to->user[user], BSS_AIS_FIELDS, v * VF_LANES,
                              half + first, lanes);
            }
            first = ends[v] > first ? ends[v] : first;
        }
    }
}

static bool append(bss_ais_survivors* survivors, int user, int from, int to, int8_t symbol,
                   float cost, bool may_close)
{
    int32_t* restrict history = survivors->user[user][BSS_AIS_HISTORY].whole;
    float* restrict costs = survivors->cost.real;

    int32_t tails = 0;
    for (int i = from; i < to; i++) {
        const int32_t symbols = (history[i] << 1 | (symbol > 0)) & (BSS_AIS_IN_TAIL - 1);
        const int32_t zeros = symbols ^ symbols >> 1; /* the bits before NRZI, inverted */
        const int32_t tail = history[i] & -BSS_AIS_IN_TAIL;
        const int32_t open = may_close & (tail == 0);
        const int32_t closes = open & ((zeros & 0xFF) == 0x81);
        const int32_t six_ones = open & ((zeros & 0x7F) == 0x40);
        const int32_t seven_ones = open & ((zeros & 0x7F) == 0);
        history[i] = symbols | (tail + ((tail != 0) | closes) * BSS_AIS_IN_TAIL);
        costs[i] += cost + (float)six_ones * CLOSING_PENALTY + (float)seven_ones * ABORT_PENALTY;
        tails |= history[i];
    }
    return tails >= BSS_AIS_IN_TAIL;
}

BSS_DEFINE_KERNELS(bss_ais_pruning) = {least, select_nodes, clone, append};
