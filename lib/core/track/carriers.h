/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Tells a carrier at 0 Hz from the receivers' DC offsets, and leaves it with its source. */
#pragma once

#include "track/workspace.h"

/* Marks the sources that own a part of the DC which the lock removes, and gives it back to them. */
void bss_find_carriers(const bss_workspace* work, bss_stretch stretch, bss_lock* lock);

/* Takes the marked sources' carriers out of the alignment's DC, which is the channels' means. */
void bss_keep_carriers(bss_lock* lock);
