/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Notices when the lock no longer describes the channels. */
#pragma once

#include "track/workspace.h"

/* Independent samples, about, that a quick test takes. */
enum { BSS_CHECK_SAMPLES = 256 };

/* Cheap tests at the full rate. The first returns where in the stretch something new shows in the
 * noise subspace, or its length. The second says whether the sources' powers or correlations differ
 * enough from the last window's to measure. */
size_t bss_find_arrival(const bss_workspace* work, const bss_lock* lock, bss_stretch stretch);
bool bss_sources_have_changed(const bss_workspace* work, const bss_lock* lock, bss_stretch stretch);

/* Whether a measurement is too far from the lock for the tracker to follow. */
bool bss_lock_is_lost(const bss_lock* lock, const bss_evidence* evidence, const bss_errors* errors,
                      const bss_quality* quality);
