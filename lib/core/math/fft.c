/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "math/fft.h"

#include "base/numbers.h"

#include <gnuradio/bss/core/base.h>

#include <fftw3.h>
#include <pthread.h>

/* The core's only global state, because FFTW's planner is global itself. */
static pthread_mutex_t planner_mutex = PTHREAD_MUTEX_INITIALIZER;
static void (*program_lock)(void);
static void (*program_unlock)(void);

void bss_set_planner_lock(void (*lock)(void), void (*unlock)(void))
{
    pthread_mutex_lock(&planner_mutex);
    program_lock = lock;
    program_unlock = unlock;
    pthread_mutex_unlock(&planner_mutex);
}

static void lock_planner(void)
{
    pthread_mutex_lock(&planner_mutex);
    if (program_lock) {
        program_lock();
    }
}

static void unlock_planner(void)
{
    if (program_unlock) {
        program_unlock();
    }
    pthread_mutex_unlock(&planner_mutex);
}

static void destroy_plan(void* plan)
{
    lock_planner();
    fftwf_destroy_plan(plan);
    unlock_planner();
}

/* Planning takes longer than a short call's transforms, so the usual plans are made once. */
static fftwf_plan* shared_plan(size_t length, bss_fft_direction direction)
{
    enum { OCTAVES = 17 };
    static fftwf_plan plans[2][OCTAVES];
    const bool is_usual = length == bss_next_power_of_two(length) && length < 1 << OCTAVES;
    return is_usual ? &plans[direction == BSS_FFT_INVERSE][__builtin_ctzl(length)] : NULL;
}

bss_fft* bss_fft_plan(bss_arena* arena, size_t length, bss_fft_direction direction)
{
    /* An estimated plan looks only at the arrays' alignment and at whether they differ. */
    _Alignas(64) fftwf_complex in;
    _Alignas(64) fftwf_complex out;
    fftwf_plan* shared = shared_plan(length, direction);
    lock_planner();
    fftwf_plan plan = shared && *shared
                          ? *shared
                          : fftwf_plan_dft_1d((int)length, &in, &out, direction, FFTW_ESTIMATE);
    if (shared) {
        *shared = plan;
    }
    unlock_planner();
    arena->failed |= !plan;
    if (plan && !shared) {
        bss_arena_own(arena, plan, destroy_plan);
    }
    return arena->failed ? NULL : (bss_fft*)plan;
}

void bss_fft_run(const bss_fft* fft, const float complex* in, float complex* out)
{
    fftwf_execute_dft((fftwf_plan)fft, (fftwf_complex*)in, out);
}
