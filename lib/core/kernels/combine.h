/* SPDX-License-Identifier: GPL-3.0-or-later */
#pragma once

#include "kernels/samples.h"

/* out = offset + the sum of gains[i] * in[i], for any number of terms from 1 up; not in place. */
void bss_combine(const bss_sample_kernels* kernels, bss_sample_type type,
                 const double _Complex* gains, const float* const* in, size_t count,
                 double _Complex offset, float* out, size_t frames);
