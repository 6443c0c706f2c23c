/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "scan/echoes.h"

#include "base/numbers.h"

enum { PIECE_ROWS = 16, MOST_POINTS = 32, MOST_PIECES = 4 };

/* Mean squared coherence over the echo's band. Chance gives about 0.1 in a piece, and two carriers
 * that hardly beat add as much again. */
static const double COHERENT = 0.45;
static const double CHANCE = 0.1;
/* An echo may show this many independent samples outside its source. */
static const double OVERHANG = 32;
/* Of its length. Where several signals have echoes, those blur each other's ends. */
static const double LEAST_WITHIN = 0.9;

bss_echo_finder bss_echo_finder_take(bss_arena* arena)
{
    const size_t cells = (size_t)PIECE_ROWS * MOST_POINTS;
    return (bss_echo_finder){bss_sample_kernels_select(), bss_product_kernels_select(),
                             bss_signals_take(arena, BSS_COMPLEX, 2, cells),
                             bss_signals_take(arena, BSS_COMPLEX, 2, cells)};
}

/* Rows that each pass one of the pair and null all else that is on. False if there are none. */
static bool isolate(const bss_sources* sources, const size_t pair[2], bss_span frames, size_t size,
                    bss_matrix* rows)
{
    bss_mixture mixture;
    bss_matrix inverse;
    bss_sources_mixture(sources, frames, &mixture);
    bss_mixture_saturate(&mixture);
    bss_mixture_invert(&mixture, size, &inverse);
    bss_matrix_zero(rows, 2, size);
    for (size_t k = 0; k < mixture.count; k++) {
        const size_t source = mixture.members[k].source;
        bss_signature weights;
        bss_member_weights(&mixture.members[k], &inverse, &weights);
        bss_signature_normalise(&weights, size);
        for (size_t c = 0; c < size && (source == pair[0] || source == pair[1]); c++) {
            BSS_AT(rows, source == pair[1], c) = conj(weights.at[c]);
        }
    }
    return mixture.count <= size;
}

typedef struct {
    double sum, weight;
    double explained, power;
} coherence;

/* Each frequency at which the first output stands above the noise counts alike, however strong. */
static void add_piece(bss_echo_finder* finder, const bss_stft* transform, const bss_matrix* rows,
                      const bss_signals* in, double noise, coherence* total)
{
    const size_t points = transform->bins;
    const bss_signals out = bss_signals_mix(finder->samples, rows, in, NULL, &finder->outputs);
    _Alignas(64) float complex sums[3][MOST_POINTS] = {0};
    for (size_t i = 0; i < 2; i++) {
        bss_stft_analyse(transform, BSS_COMPLEX, out.at[i], points / 2, PIECE_ROWS,
                         (float complex*)finder->spectra.at[i]);
    }
    for (size_t i = 0; i < 3; i++) {
        finder->products->add_cross_spectra(finder->spectra.at[i == 1], finder->spectra.at[i > 0],
                                            PIECE_ROWS, points, (float*)sums[i]);
    }
    for (size_t f = 0; f < points; f++) {
        const double own = crealf(sums[0][f]);
        const double clean = own - noise * PIECE_ROWS;
        if (clean > noise * PIECE_ROWS / 2 && crealf(sums[1][f]) > 0) {
            const double explained = bss_power(sums[2][f]) / crealf(sums[1][f]);
            total->explained += explained;
            total->power += clean;
            total->sum += explained / own * clean / own;
            total->weight += pow(clean / own, 2);
        }
    }
}

/* The share of the first of the pair that the second explains. */
static double coherence_of(bss_echo_finder* finder, const bss_transforms* transforms,
                           const bss_tuned* tuned, const bss_sources* sources, const size_t pair[2])
{
    const bss_span frames =
        bss_span_overlap(sources->at[pair[0]].frames, sources->at[pair[1]].frames);
    const int64_t length = bss_span_length(frames);
    const bool ample =
        length >= PIECE_ROWS * MOST_POINTS && bss_slice_size(tuned->slice) >= MOST_POINTS;
    const bss_stft* transform =
        bss_transform(transforms, ample ? MOST_POINTS : BSS_NARROWEST_SLICE);
    const int64_t piece = (PIECE_ROWS + 1) * (int64_t)transform->bins / 2;
    const double noise =
        (double)bss_slice_size(tuned->slice) / (double)bss_span_length(tuned->bins);
    const int64_t stride = length > MOST_PIECES * piece ? length / MOST_PIECES : piece;
    coherence total = {0};
    for (int64_t first = frames.first; first + piece <= frames.end; first += stride) {
        bss_matrix rows;
        if (isolate(sources, pair, (bss_span){first, first + piece}, tuned->signals.count, &rows)) {
            const bss_signals in = bss_signals_part(&tuned->signals, first, piece);
            add_piece(finder, transform, &rows, &in, noise, &total);
        }
    }
    /* Away from its carrier, a source of its own may hold little but a leak of the other. */
    return total.weight > 0 ? fmin(total.sum / total.weight, total.explained / total.power) : 0;
}

static bool may_cause(const bss_sources* sources, const bss_source* source, const bss_source* echo,
                      int64_t overhang)
{
    /* One that is being given out already stays the source, whichever is now stronger. */
    const bool outranks =
        source->given == echo->given ? source->energy > echo->energy : source->given;
    /* Nor does a strong echo key up by itself, as another pager with the same preamble does. */
    const bool keys_up = sources->motion == BSS_STILL &&
                         echo->frames.first > source->frames.first + overhang &&
                         bss_source_power(echo) > BSS_CLEARLY_HEARD;
    const int64_t length = bss_span_length(echo->frames);
    const bss_span within =
        bss_span_overlap(echo->frames, bss_span_widened(source->frames, overhang));
    return outranks && !keys_up && echo->frames.first >= source->frames.first - overhang &&
           (double)bss_span_length(within) >= LEAST_WITHIN * (double)length;
}

/* A lesser direction may hold the echoes of several sources, so their shares add up. */
void bss_find_echoes(bss_echo_finder* finder, const bss_transforms* transforms,
                     const bss_tuned* tuned, bss_sources* sources)
{
    const int64_t overhang = (int64_t)(OVERHANG / tuned->worth);
    for (size_t weak = 0; weak < sources->count; weak++) {
        bss_source* echo = &sources->at[weak];
        const bss_source* likeliest = NULL;
        double most = 0;
        double explained = CHANCE;
        for (size_t strong = 0; strong < sources->count && tuned->signals.count > 1; strong++) {
            if (may_cause(sources, &sources->at[strong], echo, overhang)) {
                const double share = coherence_of(finder, transforms, tuned, sources,
                                                  (const size_t[2]){weak, strong});
                explained += fmax(share - CHANCE, 0);
                likeliest = share > most ? &sources->at[strong] : likeliest;
                most = fmax(most, share);
            }
        }
        echo->echo_of = explained > COHERENT ? likeliest : NULL;
    }
}
