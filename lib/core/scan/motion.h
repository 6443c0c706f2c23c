/* SPDX-License-Identifier: GPL-3.0-or-later */
/* The signs that a transmitter that moves leaves in a schedule of fixed signatures. */
#pragma once

#include "scan/schedule.h"

/* The squared sine between the two sides of a handover is under this. Two strangers' is 0.5 on
 * average, or more. */
#define BSS_HANDOVER_DISTANCE 0.35

/* Entries that begin just as another ends, in a direction near to that one's. */
size_t bss_count_handovers(const bss_schedule* schedule);

bss_motion bss_judge_motion(const bss_schedule* schedule);
