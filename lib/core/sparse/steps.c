/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Short blocks are merged with their neighbours, the likeliest first, and the edges that remain are
 * then moved to the best frame. */
#include "sparse/steps.h"

#include "base/numbers.h"

enum { SHORTEST_BLOCK = 8, POLISHES = 2 };

/* What a jump at `edge` takes from the squared error of frames [start, end). */
static float split_gain(const float complex* sums, size_t start, size_t edge, size_t end)
{
    const float before = (float)(ptrdiff_t)(edge - start);
    const float after = (float)(ptrdiff_t)(end - edge);
    const float complex jump =
        (sums[edge] - sums[start]) * after - (sums[end] - sums[edge]) * before;
    return (crealf(jump) * crealf(jump) + cimagf(jump) * cimagf(jump)) /
           (before * after * (before + after));
}

/* Removes edges that are worth less than `least` or bound a step under `shortest`, but no two
 * neighbours at once. True if it removed any. */
static bool merge(bss_steps* self, const float complex* sums, float least, size_t shortest)
{
    size_t* edges = self->edges;
    size_t kept = 1;
    for (size_t i = 1; i < self->count; i++) {
        if (split_gain(sums, edges[kept - 1], edges[i], edges[i + 1]) >= least &&
            bss_min(edges[i] - edges[kept - 1], edges[i + 1] - edges[i]) >= shortest) {
            edges[kept++] = edges[i];
        } else if (i + 1 < self->count) {
            edges[kept++] = edges[++i];
        }
    }
    edges[kept] = edges[self->count];
    const bool removed = kept < self->count;
    self->count = kept;
    return removed;
}

static void move_edges(bss_steps* self, const float complex* sums, size_t reach)
{
    size_t* edges = self->edges;
    for (size_t i = 1; i < self->count; i++) {
        const size_t first = bss_max(edges[i - 1] + 1, edges[i] - bss_min(edges[i], reach));
        const size_t end = bss_min(edges[i + 1], edges[i] + reach + 1);
        float best = 0;
        for (size_t edge = first; edge < end; edge++) {
            const float gain = split_gain(sums, edges[i - 1], edge, edges[i + 1]);
            edges[i] = gain > best ? edge : edges[i];
            best = gain > best ? gain : best;
        }
    }
}

bool bss_steps_fit(bss_steps* self, const float complex* signal, size_t frames, double penalty,
                   size_t most, float complex* sums)
{
    float complex sum = 0;
    sums[0] = 0;
    for (size_t n = 0; n < frames; n++) {
        sum += signal[n];
        sums[n + 1] = sum;
    }
    self->count = 1 + bss_min(bss_min(BSS_MAX_STEPS - 1, 2 * most), frames / SHORTEST_BLOCK);
    for (size_t i = 0; i <= self->count; i++) {
        self->edges[i] = i * frames / self->count;
    }
    const size_t block = frames / self->count;
    for (int halvings = 4; halvings >= 0; halvings--) {
        while (merge(self, sums, ldexpf((float)penalty, -halvings), 1)) {
        }
    }
    if (self->count > most) {
        return false;
    }
    for (int polish = 0; polish < POLISHES; polish++) {
        move_edges(self, sums, block);
        /* A few frames of a real signal cannot be told from their mirror image. */
        while (merge(self, sums, (float)penalty, SHORTEST_BLOCK)) {
        }
    }
    self->energy = 0;
    for (size_t i = 0; i < self->count; i++) {
        const float length = (float)(self->edges[i + 1] - self->edges[i]);
        self->levels[i] = (sums[self->edges[i + 1]] - sums[self->edges[i]]) / length;
        self->energy += length * bss_power(self->levels[i]);
    }
    return true;
}

bss_sweep bss_steps_drift(const bss_steps* self, const float complex* signal)
{
    bss_drift_fit fit = {0};
    for (size_t i = 0; i < self->count; i++) {
        const size_t start = self->edges[i];
        const int length = (int)(self->edges[i + 1] - start);
        const float middle = (float)(length - 1) / 2;
        float complex moment = 0;
        for (int n = 0; n < length; n++) {
            moment += ((float)n - middle) * signal[start + n];
        }
        bss_drift_add(&fit, (double)start + middle,
                      bss_power(self->levels[i]) * length * ((double)length * length - 1) / 12,
                      cimagf(moment * conjf(self->levels[i])));
    }
    return bss_drift_solve(&fit);
}

void bss_steps_write(const bss_steps* self, float complex* signal)
{
    for (size_t i = 0; i < self->count; i++) {
        for (size_t n = self->edges[i]; n < self->edges[i + 1]; n++) {
            signal[n] = self->levels[i];
        }
    }
}
