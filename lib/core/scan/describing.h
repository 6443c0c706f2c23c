/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Adds to each piece of a transmission its modulation, symbol rate and carrier, as far as they are
 * known by then. Pieces wait in a queue, so that several transmissions can be described at once. */
#pragma once

#include "scan/piece.h"

typedef struct bss_describing bss_describing;

/* The pieces go to `outlet`, in the order in which they came. NULL when memory runs out. */
bss_describing* bss_describing_take(bss_arena* arena, bss_workers* workers,
                                    const bss_piece_outlet* outlet);

/* With no workers, it goes out at once. */
void bss_describing_add(bss_describing* describing, const bss_piece* piece);

void bss_describing_flush(bss_describing* describing);
