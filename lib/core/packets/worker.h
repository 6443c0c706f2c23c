/* SPDX-License-Identifier: GPL-3.0-or-later */
/* A second thread, for work that splits into two independent parts. */
#pragma once

#include "base/arena.h"

typedef struct bss_worker bss_worker;

/* The thread lives as long as the arena. NULL if this process may use only one core, or may start
 * no thread. */
bss_worker* bss_worker_take(bss_arena* arena);

/* Runs job(state, 0) and job(state, 1), side by side unless `worker` is NULL, and waits for both.
 */
void bss_run_both(bss_worker* worker, void (*job)(void* state, int part), void* state);
