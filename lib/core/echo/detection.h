/* SPDX-License-Identifier: GPL-3.0-or-later */
#pragma once

#include "echo/state.h"

/* The test behind bss_multitap_would_pay. */
bool bss_echo_detect(bss_multitap* self, const float* const* in, size_t frames,
                     const bss_matrix* unmixing);
