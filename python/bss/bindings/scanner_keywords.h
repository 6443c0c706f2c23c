// SPDX-License-Identifier: GPL-3.0-or-later
// The scanner's settings as Python writes them, for both extensions.
#pragma once

#include "command_keywords.h"

#include <gnuradio/bss/core/scanner.h>

inline bss_scanner_config scanner_config(int antennas, double rate, const py::object& band,
                                         bool align)
{
    auto config = bss_scanner_defaults(std::max(antennas, 0), rate);
    const gr::bss::band wanted = to_band(band);
    config.offset = wanted.offset;
    config.bandwidth = wanted.bandwidth;
    config.align = align;
    return config;
}
