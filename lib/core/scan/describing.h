/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Adds to each piece of a transmission its modulation, symbol rate and carrier, as far as they are
 * known by then. */
#pragma once

#include "base/arena.h"

#include <gnuradio/bss/core/event.h>

/* Hears the scanner's events, and passes them on to `listener`. */
bss_listener bss_describing_listener(bss_arena* arena, bss_listener listener);
