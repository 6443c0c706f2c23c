/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Chooses, whenever the air changes, between the steady model and the methods for other scenes. */
#pragma once

#include "track/engine.h"

/* Wraps the engine's `stage`, in place. Without `handover` the steady model keeps the stream. */
void bss_auto_create(const bss_separator_config* config, bss_engine* engine, bool handover,
                     bss_arena* arena, bss_stage* stage);
