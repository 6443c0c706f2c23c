/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Receives from an FM discriminator's audio.
 *
 * A preamble gives the audio's gain and offset, and an equaliser then reads the burst. */
#pragma once

#include "ais/residual.h"
#include "base/arena.h"

typedef struct bss_ais_audio bss_ais_audio;

bss_ais_audio* bss_ais_audio_create(bss_arena* arena);

/* Looks for a burst whose preamble is at one of the samples [from, to); the audio is in the real
 * parts, and the longest burst must fit after it. Gives its verified track, which lasts until the
 * next call, or NULL. The track's steering is the audio's amplitude. */
const bss_ais_track* bss_ais_decode_audio(bss_ais_audio* audio, const bss_ais_residual* samples,
                                          int from, int to);
