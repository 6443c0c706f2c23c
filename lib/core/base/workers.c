/* SPDX-License-Identifier: GPL-3.0-or-later */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for sched_getaffinity */
#include "base/workers.h"

#include "base/denormals.h"
#include "base/numbers.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

struct bss_workers {
    pthread_t handles[BSS_MOST_THREADS - 1];
    size_t started, numbered;
    pid_t process; /* a forked child has the memory, but not the threads */
    pthread_mutex_t mutex;
    pthread_cond_t offered, finished;
    bool quitting;

    bss_job job;
    void* state;
    size_t parts, claimed, done;
};

/* The mutex is held before and after. On a busy machine the caller may claim every part before a
 * worker wakes, and so never waits for one that has not begun. */
static void work_while_parts_last(bss_workers* self, size_t thread)
{
    while (self->claimed < self->parts) {
        const size_t part = self->claimed++;
        pthread_mutex_unlock(&self->mutex);
        self->job(self->state, part, thread);
        pthread_mutex_lock(&self->mutex);
        if (++self->done == self->parts) {
            pthread_cond_signal(&self->finished);
        }
    }
}

static void* serve(void* workers)
{
    bss_workers* self = workers;
    bss_flush_denormals(); /* as the drivers do, or the results could differ */
    pthread_mutex_lock(&self->mutex);
    const size_t thread = ++self->numbered;
    while (!self->quitting) {
        if (self->claimed == self->parts) {
            pthread_cond_wait(&self->offered, &self->mutex);
        }
        work_while_parts_last(self, thread);
    }
    pthread_mutex_unlock(&self->mutex);
    return NULL;
}

static void dismiss(void* workers)
{
    bss_workers* self = workers;
    if (self->process != getpid()) {
        return;
    }
    pthread_mutex_lock(&self->mutex);
    self->quitting = true;
    pthread_cond_broadcast(&self->offered);
    pthread_mutex_unlock(&self->mutex);
    for (size_t i = 0; i < self->started; i++) {
        pthread_join(self->handles[i], NULL);
    }
}

static size_t usable_cores(void)
{
#ifdef CPU_COUNT
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0) {
        return (size_t)CPU_COUNT(&cores);
    }
#endif
    return (size_t)sysconf(_SC_NPROCESSORS_ONLN);
}

bss_workers* bss_workers_take(bss_arena* arena, size_t threads)
{
    threads = bss_min(bss_min(threads, BSS_MOST_THREADS), usable_cores());
    bss_workers* self = threads > 1 ? BSS_TAKE(arena, bss_workers, 1) : NULL;
    if (!self) {
        return NULL;
    }
    *self = (bss_workers){.process = getpid(),
                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                          .offered = PTHREAD_COND_INITIALIZER,
                          .finished = PTHREAD_COND_INITIALIZER};
    /* Signals are for the program's own threads. */
    sigset_t all;
    sigset_t callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    while (self->started + 1 < threads &&
           pthread_create(&self->handles[self->started], NULL, serve, self) == 0) {
        self->started++;
    }
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    bss_arena_own(arena, self, dismiss);
    return arena->failed ? NULL : self;
}

size_t bss_workers_threads(const bss_workers* workers)
{
    return workers ? workers->started + 1 : 1;
}

static bool are_there(const bss_workers* workers)
{
    return workers && workers->process == getpid();
}

/* These two hold the mutex from the one's start to the other's end. */
static void offer(bss_workers* self, bss_job job, void* state, size_t parts)
{
    pthread_mutex_lock(&self->mutex);
    self->job = job;
    self->state = state;
    self->parts = parts;
    self->claimed = self->done = 0;
    pthread_cond_broadcast(&self->offered);
}

static void finish(bss_workers* self)
{
    work_while_parts_last(self, 0);
    while (self->done < self->parts) {
        pthread_cond_wait(&self->finished, &self->mutex);
    }
    pthread_mutex_unlock(&self->mutex);
}

void bss_run_parts(bss_workers* workers, bss_job job, void* state, size_t parts)
{
    if (parts < 2 || !are_there(workers)) {
        for (size_t part = 0; part < parts; part++) {
            job(state, part, 0);
        }
        return;
    }
    offer(workers, job, state, parts);
    finish(workers);
}

void bss_start_job(bss_workers* workers, bss_job job, void* state)
{
    if (!are_there(workers)) {
        job(state, 0, 0);
        return;
    }
    offer(workers, job, state, 1);
    pthread_mutex_unlock(&workers->mutex);
}

void bss_await_job(bss_workers* workers)
{
    if (are_there(workers)) {
        const unsigned callers_mode = bss_flush_denormals();
        pthread_mutex_lock(&workers->mutex);
        finish(workers);
        bss_restore_denormals(callers_mode);
    }
}
