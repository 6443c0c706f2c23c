/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The survey's first half: which bands of the waterfall hold more than noise. */
#pragma once

#include "scan/survey.h"

/* Takes the window's new rows into the DC, the floor and the occupancy, and sets the survey's
 * `bands` for the block of this number. */
void bss_detect_bands(bss_band_survey* survey, int64_t block);
