/* SPDX-License-Identifier: GPL-3.0-or-later */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for sched_getaffinity */
#include "packets/worker.h"

#include "base/denormals.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

typedef enum { IDLE, OFFERED, WORKING, QUITTING } worker_state;

struct bss_worker {
    pthread_t thread;
    pid_t process; /* a forked child has the memory, but not the thread */
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    worker_state state;
    void (*job)(void* state, int part);
    void* job_state;
};

static void set_state(bss_worker* self, worker_state state)
{
    pthread_mutex_lock(&self->mutex);
    self->state = state;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->mutex);
}

/* Returns false when it is time to quit. */
static bool accept_job(bss_worker* self)
{
    pthread_mutex_lock(&self->mutex);
    while (self->state == IDLE) {
        pthread_cond_wait(&self->changed, &self->mutex);
    }
    const bool offered = self->state == OFFERED;
    self->state = offered ? WORKING : self->state;
    pthread_mutex_unlock(&self->mutex);
    return offered;
}

static void* serve(void* worker)
{
    bss_worker* self = worker;
    bss_flush_denormals(); /* as the driver does, or the results could differ */
    while (accept_job(self)) {
        self->job(self->job_state, 1);
        set_state(self, IDLE);
    }
    return NULL;
}

static void dismiss(void* worker)
{
    bss_worker* self = worker;
    if (self->process == getpid()) {
        set_state(self, QUITTING);
        pthread_join(self->thread, NULL);
    }
}

static long usable_cores(void)
{
#ifdef CPU_COUNT
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0) {
        return CPU_COUNT(&cores);
    }
#endif
    return sysconf(_SC_NPROCESSORS_ONLN);
}

bss_worker* bss_worker_take(bss_arena* arena)
{
    bss_worker* self = usable_cores() > 1 ? BSS_TAKE(arena, bss_worker, 1) : NULL;
    if (!self) {
        return NULL;
    }
    *self = (bss_worker){.process = getpid(),
                         .mutex = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER};
    /* Signals are for the program's own threads. */
    sigset_t all;
    sigset_t callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    const bool started = pthread_create(&self->thread, NULL, serve, self) == 0;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (started) {
        bss_arena_own(arena, self, dismiss);
    }
    return started && !arena->failed ? self : NULL;
}

/* Returns whether the worker did the job. On a busy machine it may not even have begun. */
static bool await_or_withdraw(bss_worker* self)
{
    pthread_mutex_lock(&self->mutex);
    const bool accepted = self->state != OFFERED;
    while (self->state == WORKING) {
        pthread_cond_wait(&self->changed, &self->mutex);
    }
    self->state = IDLE;
    pthread_mutex_unlock(&self->mutex);
    return accepted;
}

void bss_run_both(bss_worker* worker, void (*job)(void* state, int part), void* state)
{
    const bool shared = worker && worker->process == getpid();
    if (shared) {
        worker->job = job;
        worker->job_state = state;
        set_state(worker, OFFERED);
    }
    job(state, 0);
    if (!shared || !await_or_withdraw(worker)) {
        job(state, 1);
    }
}
