// SPDX-License-Identifier: GPL-3.0-or-later
// The AIS receiver's arguments, as both extensions take them.
#pragma once

#include "live.h"

#include <gnuradio/bss/core/ais_receiver.h>

#include <optional>

inline bss_ais_receiver_config
ais_receiver_config(int antennas, double rate, std::optional<double> frequency, bool audio,
                    const std::string& iq, std::optional<int> effort, const py::object& live,
                    std::optional<int64_t> own_mmsi, bool keep_samples, std::optional<int> threads)
{
    auto config = bss_ais_receiver_defaults(rate);
    config.antennas = std::max(antennas, 0);
    config.frequency = frequency.value_or(BSS_AIS_UNKNOWN_FREQUENCY);
    config.audio = audio;
    gr::bss::checked(bss_ais_iq_named, iq.c_str(), &config.iq);
    config.effort = effort.value_or(config.effort);
    config.time_share = to_time_share(live);
    config.own_mmsi = own_mmsi.value_or(0);
    config.keep_samples = keep_samples;
    config.threads = threads.value_or(config.threads);
    return config;
}
