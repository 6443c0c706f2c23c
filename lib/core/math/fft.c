/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "math/fft.h"

#include "base/numbers.h"

#include <gnuradio/bss/core/base.h>

#include <fftw3.h>
#include <pthread.h>

/* Global, because FFTW's planner is global itself. */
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

/* Planning takes longer than a short call's transforms, so the first plans are made once. Call it
 * under the planner's lock. */
static fftwf_plan* shared_plan(size_t length, bss_fft_direction direction)
{
    enum { MOST_PLANS = 64, LONGEST = 1 << 18 };
    static struct {
        ptrdiff_t signed_length;
        fftwf_plan plan;
    } plans[MOST_PLANS];
    const ptrdiff_t signed_length = direction * (ptrdiff_t)length;
    for (size_t i = 0; i < MOST_PLANS && length <= LONGEST; i++) {
        if (!plans[i].plan || plans[i].signed_length == signed_length) {
            plans[i].signed_length = signed_length;
            return &plans[i].plan;
        }
    }
    return NULL;
}

/* We plan for one thread, but FFTW's threads must be set up before anyone's first plan. A host that
 * did it later would find its saved wisdom refused, and then overwrite it. Call it under the
 * planner's lock. */
static void prepare_planner(void)
{
    static bool prepared;
    prepared = prepared || fftwf_init_threads();
}

bss_fft* bss_fft_plan(bss_arena* arena, size_t length, bss_fft_direction direction)
{
    /* An estimated plan looks only at the arrays' alignment and at whether they differ. */
    _Alignas(64) fftwf_complex in;
    _Alignas(64) fftwf_complex out;
    lock_planner();
    prepare_planner();
    fftwf_plan* shared = shared_plan(length, direction);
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
