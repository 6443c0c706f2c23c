/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A window of the channels with its margins, which the canceller cleans in place. */
#pragma once

#include "dsp/stft.h"

enum { BSS_SHORTEST_SEGMENT = 32, BSS_SEGMENT_SIZES = 13 };
/* Equal parts of the band, each with a noise level of its own. */
enum { BSS_ZONES = BSS_SHORTEST_SEGMENT };

typedef struct {
    size_t channels, outputs, most_frames;
    size_t margin;     /* the longest segment; as many zeros lie either side of the samples */
    size_t frames;     /* margins included */
    size_t first, end; /* the frames that will be put out */
    float _Complex* at[BSS_MAX_CHANNELS];
    float _Complex*
        nulled[BSS_MAX_CHANNELS]; /* what the nulls took from each output; padded likewise */
    bss_stft transforms[BSS_SEGMENT_SIZES]; /* Hann; each twice as long as the one before */
} bss_padded_stretch;

bss_padded_stretch bss_padded_stretch_take(bss_arena* arena, size_t channels, size_t outputs,
                                           size_t most_frames, size_t margin);

/* Restores the zeros around one of its signals. */
void bss_padded_stretch_trim(const bss_padded_stretch* stretch, float _Complex* samples);

/* `bins` is a power of two from BSS_SHORTEST_SEGMENT to the margin. */
static inline const bss_stft* bss_transform_of(const bss_padded_stretch* stretch, size_t bins)
{
    return &stretch->transforms[__builtin_ctzl(bins / BSS_SHORTEST_SEGMENT)];
}

/* Segments overlap by half, and that of row r is centred on frame r bins / 2. */
static inline float _Complex* bss_segment_at(float _Complex* samples, size_t bins, size_t row)
{
    return samples - bins / 2 + row * (bins / 2);
}

static inline size_t bss_segment_count(size_t frames, size_t bins)
{
    return (frames + bins - 1) / (bins / 2);
}
