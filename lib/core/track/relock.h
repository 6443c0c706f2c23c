/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Finds a lock afresh, and puts it in the place of the old. */
#pragma once

#include "track/supervisor.h"

/* From `offset` frames into the window. If that is too short, it only sets `wanted`. */
void bss_relock(bss_supervisor* self, const bss_window* window, size_t offset);
