/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Denormals are a hundred times slower, and far below anything that we measure. */
#pragma once

#ifdef __SSE__
#include <xmmintrin.h>

/* Has this thread treat them as zero. Returns the mode to restore. */
static inline unsigned bss_flush_denormals(void)
{
    enum { FLUSH_TO_ZERO = 0x8000, DENORMALS_ARE_ZERO = 0x40 };
    const unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO);
    return mode;
}

static inline void bss_restore_denormals(unsigned mode)
{
    _mm_setcsr(mode);
}
#else
static inline unsigned bss_flush_denormals(void)
{
    return 0;
}

static inline void bss_restore_denormals(unsigned mode)
{
    (void)mode;
}
#endif
