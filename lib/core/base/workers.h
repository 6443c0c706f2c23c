/* SPDX-License-Identifier: GPL-3.0-or-later */
/* More threads, for work that splits into independent parts. NULL stands for the caller alone. */
#pragma once

#include "base/arena.h"

#define BSS_MOST_THREADS 16

typedef struct bss_workers bss_workers;

/* `thread` is below bss_workers_threads(), and picks the scratch. Which thread gets a part is left
 * to chance, so the part's result must not depend on what the scratch held. */
typedef void (*bss_job)(void* state, size_t part, size_t thread);

/* Up to `threads` in all, the caller's included, and no more than the cores that this process may
 * use. They live as long as the arena. */
bss_workers* bss_workers_take(bss_arena* arena, size_t threads);
size_t bss_workers_threads(const bss_workers* workers);

/* Returns when every part is done. The caller itself does part 0. */
void bss_run_parts(bss_workers* workers, bss_job job, void* state, size_t parts);

/* Runs a job of one part while the caller goes on. It must be awaited before these workers get
 * another, or the process forks. Take them after all that the job uses, so that they go first. */
void bss_start_job(bss_workers* workers, bss_job job, void* state);
void bss_await_job(bss_workers* workers);
