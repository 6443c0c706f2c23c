/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "psk/search.h"

#include "kernels/complex_vector.h"

#include <math.h>

enum {
    WIDEST = BSS_PSK_WIDEST_BAND,
    ROW = BSS_PSK_SEARCH_ROW,
    MOST = BSS_PSK_MOST_SURVIVORS,
    HASH_BITS = 10,
};
/* Nats behind the best at which a path is dropped: it had one chance in 10^5. */
#define BEAM_WIDTH 12.0F
/* Nats that a dropped path is taken to have gone on losing. */
#define DROPPED_PENALTY 3.0F
/* The best rival path understates the many beside it. The scale that best predicts the errors of
 * two equal QPSK signals is 0.73 to 0.94, from 10 to 18 dB. */
#define MAX_LOG_SCALE 0.85F

/* Rows of L, as real and then imaginary parts; entry d of row i is L[i][i - d]. Only the last
 * WIDEST are kept. */
VF_INLINE float* row_of(const bss_psk_search* self, size_t i)
{
    return self->scratch.rows + i % WIDEST * 2 * ROW;
}

/* Entry m is L[i + m][i], as a complex number. */
VF_INLINE float* column_of(const bss_psk_search* self, size_t i)
{
    return self->scratch.columns + i * 2 * self->band;
}

VF_INLINE void gram_row(const bss_psk_search* self, size_t i, float* row)
{
    const bss_psk_entry* entry = &self->entries[i];
    const bss_psk_correlation* correlations = self->correlations[entry->signal];
    const size_t count = i < self->band ? i + 1 : self->band;
    for (size_t d = 0; d < count; d++) {
        const bss_psk_entry* earlier = entry - d;
        const bss_psk_correlation* correlation = &correlations[earlier->signal];
        const size_t lag = (size_t)(entry->time - earlier->time);
        const size_t step = lag >> 16 < correlation->count - 2 ? lag >> 16 : correlation->count - 2;
        const float complex* near = correlation->values + step;
        const float fraction = (float)(int)(lag & 0xffff) * 0x1p-16F;
        const float complex value =
            (near[0] + fraction * (near[1] - near[0])) * entry->coupling[earlier->signal];
        row[d] = crealf(value);
        row[ROW + d] = cimagf(value);
    }
    for (size_t d = count; d < self->band; d++) {
        row[d] = row[ROW + d] = 0;
    }
}

/* Takes from row i what the later rows account for. */
VF_INLINE void eliminate(const bss_psk_search* self, size_t i, const float* column, float* row)
{
    for (size_t d = 0; d < self->band; d += VF_LANES) {
        vc direct = {vf_load(row + d), vf_load(row + ROW + d)};
        vc crossed = {{0}, {0}};
        for (size_t m = self->band - 1 - d; m > 0; m--) {
            const float* later = row_of(self, i + m) + m + d;
            const vf re = vf_load(later);
            const vf im = vf_load(later + ROW);
            direct.re -= column[2 * m] * re;
            direct.im -= column[2 * m] * im;
            crossed.re -= column[2 * m + 1] * im;
            crossed.im += column[2 * m + 1] * re;
        }
        vf_store(row + d, direct.re + crossed.re);
        vf_store(row + ROW + d, direct.im + crossed.im);
    }
}

static bool factorise(const bss_psk_search* self, float loading)
{
    const size_t band = self->band;
    float complex* whitened = (float complex*)self->scratch.whitened;
    memset(self->scratch.rows, 0, sizeof(float) * 2 * WIDEST * ROW);
    memset(whitened + self->count, 0, band * sizeof *whitened);
    for (size_t i = self->count; i-- > 0;) {
        float* column = column_of(self, i);
        column[0] = column[1] = 0;
        for (size_t m = 1; m < band; m++) {
            column[2 * m] = row_of(self, i + m)[m];
            column[2 * m + 1] = row_of(self, i + m)[ROW + m];
        }
        float* row = row_of(self, i);
        gram_row(self, i, row);
        const float ridge = 1 + loading * row[0];
        eliminate(self, i, column, row);
        const float pivot = row[0] + ridge;
        if (!(pivot > 0.5F * ridge)) { /* it is at least `ridge` for the whole matrix */
            return false;
        }
        const float scale = 1 / sqrtf(pivot);
        for (size_t d = 0; d < band; d += VF_LANES) {
            vf_store(row + d, vf_load(row + d) * scale);
            vf_store(row + ROW + d, vf_load(row + ROW + d) * scale);
        }
        whitened[i] = 0;
        vf later = {0};
        for (size_t m = 0; m < 2 * band; m += VF_LANES) {
            later += vf_times_conjugate(vf_load((float*)(whitened + i) + m), vf_load(column + m));
        }
        whitened[i] = (self->entries[i].matched - vf_complex_sum(later)) * scale;
        column[0] = pivot * scale;
        column[1] = ridge; /* in place of the diagonal's imaginary part, which is 0 */
    }
    return true;
}

typedef struct {
    size_t count;
    float metrics[MOST + VF_LANES];
    float re[MOST + VF_LANES], im[MOST + VF_LANES]; /* what the path adds to the next output */
    uint64_t labels[MOST];                          /* its latest */
    float* interference; /* for each path, what it adds to the next `band` outputs */
} beam;

typedef struct {
    float metrics[BSS_PSK_MOST_POINTS][MOST + VF_LANES];
    uint16_t chosen[MOST + 1]; /* label * MOST + parent */
    uint8_t slots[1 << HASH_BITS];
} extensions;

/* The metric of every path with every point. Returns the least. */
VF_INLINE float extend(const beam* paths, const bss_psk_alphabet* alphabet, const float* column,
                       float complex output, extensions* next)
{
    vf least = vf_all(INFINITY);
    for (size_t s = 0; s < paths->count; s += VF_LANES) {
        const vf metric = vf_select(vf_ramp() < (float)(int)(paths->count - s),
                                    vf_load(paths->metrics + s), vf_all(INFINITY));
        const vc left = {crealf(output) - vf_load(paths->re + s),
                         cimagf(output) - vf_load(paths->im + s)};
        const vf common = metric + vc_power(left);
        for (size_t p = 0; p < alphabet->size; p++) {
            const float re = crealf(alphabet->points[p]);
            const float im = cimagf(alphabet->points[p]);
            const float own = (column[0] * column[0] - column[1]) * (re * re + im * im);
            const vf total = common + own - 2 * column[0] * (re * left.re + im * left.im);
            vf_store(next->metrics[p] + s, total);
            least = vf_min(total, least);
        }
    }
    return -vf_largest(-least);
}

VF_INLINE size_t count_below(const extensions* next, size_t paths, size_t points, float limit)
{
    vi count = {0};
    for (size_t p = 0; p < points; p++) {
        for (size_t s = 0; s < paths; s += VF_LANES) {
            count -= vf_load(next->metrics[p] + s) <= limit;
        }
    }
    return (size_t)vf_sum(vf_from_integers(count));
}

/* The widest beam, up to `width`, that holds no more than the most survivors. */
VF_INLINE float narrow(const extensions* next, size_t paths, size_t points, size_t most,
                       float least, float width)
{
    enum { HALVINGS = 5 };
    if (paths * points <= most || count_below(next, paths, points, least + width) <= most) {
        return width;
    }
    float fits = 0;
    for (int i = 0; i < HALVINGS; i++) {
        width /= 2;
        fits += count_below(next, paths, points, least + fits + width) <= most ? width : 0;
    }
    return fits;
}

VF_INLINE size_t choose(extensions* next, size_t paths, size_t points, size_t most, float limit)
{
    size_t count = 0;
    for (size_t p = 0; p < points; p++) {
        for (size_t s = 0; s < paths; s++) {
            next->chosen[count] = (uint16_t)(p * MOST + s);
            count += (next->metrics[p][s] <= limit) & (count < most);
        }
    }
    return count;
}

/* Makes a path of each chosen extension, but one of all whose latest labels agree. */
VF_INLINE void merge(const beam* paths, extensions* next, size_t chosen, unsigned bits,
                     uint64_t latest, float least, beam* children, uint16_t* origins,
                     bss_psk_branch* branches)
{
    size_t count = 0;
    for (size_t c = 0; c < chosen; c++) {
        const size_t parent = next->chosen[c] % MOST;
        const size_t label = next->chosen[c] / MOST;
        const float metric = next->metrics[label][parent] - least;
        const uint64_t labels = (paths->labels[parent] << bits | label) & latest;
        uint8_t* slot = &next->slots[labels * 0x9e3779b97f4a7c15U >> (64 - HASH_BITS)];
        const bool known = (*slot < count) & (children->labels[*slot] == labels);
        const size_t child = known ? *slot : count;
        const bool wins = !known | (metric < children->metrics[child]);
        children->metrics[child] = wins ? metric : children->metrics[child];
        origins[child] = wins ? next->chosen[c] : origins[child];
        children->labels[child] = labels;
        *slot = (uint8_t)child;
        count += !known;
        branches[c] = (bss_psk_branch){(uint8_t)parent, (uint8_t)child, (uint8_t)label, metric};
    }
    for (size_t c = 0; c < chosen; c++) {
        branches[c].excess -= children->metrics[branches[c].child];
    }
    children->count = count;
}

VF_INLINE void carry_interference(const beam* paths, const uint16_t* origins,
                                  const bss_psk_alphabet* alphabet, const float* column,
                                  size_t band, beam* children)
{
    const size_t stride = 2 * (band + 16);
    for (size_t child = 0; child < children->count; child++) {
        const float complex point = alphabet->points[origins[child] / MOST];
        const vf re = vf_all(crealf(point));
        const vf im = vf_all(cimagf(point)) * vf_all_pairs(-1, 1);
        const float* from = paths->interference + origins[child] % MOST * stride + 2;
        float* to = children->interference + child * stride;
        for (size_t m = 0; m < 2 * band; m += VF_LANES) {
            const vf taps = vf_load(column + m);
            vf_store(to + m, vf_load(from + m) + taps * re + vf_swap_pairs(taps) * im);
        }
        children->re[child] = to[2];
        children->im[child] = to[3];
    }
}

/* From the end back: how far behind the best whole path is the best through each branch. */
static void trace_back(const bss_psk_search* self, const beam* last)
{
    float behind[2][MOST + VF_LANES];
    memcpy(behind[self->count % 2], last->metrics, last->count * sizeof(float));
    for (size_t i = self->count; i-- > self->kept_from;) {
        const float* children = behind[(i + 1) % 2];
        float* parents = behind[i % 2];
        const float dropped = self->scratch.cutoffs[i] + DROPPED_PENALTY;
        const size_t paths =
            i > 0 ? self->scratch.first_branch[i] - self->scratch.first_branch[i - 1] : 1;
        for (size_t s = 0; s < paths; s += VF_LANES) {
            vf_store(parents + s, vf_all(dropped));
        }
        float costs[BSS_PSK_MOST_POINTS];
        for (size_t p = 0; p < BSS_PSK_MOST_POINTS; p++) {
            costs[p] = dropped;
        }
        for (size_t b = self->scratch.first_branch[i]; b < self->scratch.first_branch[i + 1]; b++) {
            const bss_psk_branch branch = self->scratch.branches[b];
            const float cost = children[branch.child] + branch.excess;
            parents[branch.parent] = cost < parents[branch.parent] ? cost : parents[branch.parent];
            costs[branch.label] = cost < costs[branch.label] ? cost : costs[branch.label];
        }
        const bss_psk_entry* entry = &self->entries[i];
        for (size_t p = 0; i < self->kept_to && p < self->alphabets[entry->signal]->size; p++) {
            self->costs[entry->signal][p][entry->index] = MAX_LOG_SCALE * costs[p];
        }
    }
}

/* Paths are one once they agree over half the band, beyond which L has little left. */
static uint64_t latest_labels(const bss_psk_search* self)
{
    size_t bits = 0;
    for (size_t i = 0; i < self->band / 2 && i < self->count; i++) {
        bits += self->alphabets[self->entries[(self->count / 2 + i) % self->count].signal]->bits;
    }
    return bits < 64 ? ((uint64_t)1 << bits) - 1 : UINT64_MAX;
}

static double run(const bss_psk_search* self)
{
    const size_t band = self->band;
    const size_t most = self->most_survivors;
    const size_t floats = (most + 1) * 2 * (band + 16);
    const uint64_t latest = latest_labels(self);
    beam beams[2] = {{.count = 1, .interference = self->scratch.interference},
                     {.interference = self->scratch.interference + floats}};
    extensions next;
    uint16_t origins[MOST] = {0};
    memset(next.slots, 0, sizeof next.slots);
    memset(self->scratch.interference, 0, 2 * floats * sizeof(float));

    /* A metric grows by 1 a symbol at most, if the model is right and the true path is alive. The
     * beam widens with any more than that, as at the start, until it has the path again. */
    float growth = 4;
    size_t survivors = 0;
    self->scratch.first_branch[0] = 0;
    for (size_t i = 0; i < self->count; i++) {
        const beam* paths = &beams[i % 2];
        beam* children = &beams[(i + 1) % 2];
        const bss_psk_alphabet* alphabet = self->alphabets[self->entries[i].signal];
        const float* column = column_of(self, i);
        const float least =
            extend(paths, alphabet, column, ((float complex*)self->scratch.whitened)[i], &next);
        growth += 0.1F * (least + column[1] - growth);
        const float wanted = BEAM_WIDTH * (growth > 1.5F ? growth / 1.5F : 1);
        const float width = narrow(&next, paths->count, alphabet->size, most, least, wanted);
        const size_t chosen = choose(&next, paths->count, alphabet->size, most, least + width);
        merge(paths, &next, chosen, alphabet->bits, latest, least, children, origins,
              self->scratch.branches + self->scratch.first_branch[i]);
        carry_interference(paths, origins, alphabet, column, band, children);
        self->scratch.cutoffs[i] = width;
        self->scratch.first_branch[i + 1] = self->scratch.first_branch[i] + (uint32_t)chosen;
        survivors += children->count;
    }
    trace_back(self, &beams[self->count % 2]);
    return (double)survivors / (double)self->count;
}

BSS_DEFINE_KERNELS(bss_psk_search_kernels) = {factorise, run};
