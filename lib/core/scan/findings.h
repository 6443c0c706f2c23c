/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The survey's second half: who is on in each of its bands. */
#pragma once

#include "scan/survey.h"

/* For a survey whose waterfall has been taken. NULL when memory runs out. */
bss_finder* bss_finder_take(bss_arena* arena, const bss_band_survey* survey);

/* Resolves each band for the survey's block, which has this number, and updates the tracks. */
void bss_resolve_bands(bss_finder* finder, bss_band_survey* survey, int64_t block);
