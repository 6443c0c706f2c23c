// SPDX-License-Identifier: GPL-3.0-or-later
// The PSK receiver's settings as Python writes them, for both extensions.
#pragma once

#include "live.h"

#include <gnuradio/bss/core/psk_receiver.h>

#include <cmath>

//! Keyword arguments as a configuration. None leaves the default.
class psk_keywords
{
public:
    psk_keywords(int antennas, double rate, bool is_complex, const py::dict& keywords)
        : d_config(bss_psk_receiver_defaults(rate))
    {
        d_config.antennas = std::max(antennas, 0);
        d_config.type = is_complex ? BSS_COMPLEX : BSS_REAL;
        for (const auto& [key, value] : keywords) {
            const auto name = key.cast<std::string>();
            try {
                if (!value.is_none() && !read_hint(name, value, d_config.known)) {
                    read(name, value);
                }
            } catch (const py::cast_error&) {
                throw py::value_error(name + " cannot be " + std::string(py::repr(value)));
            }
        }
    }

    //! It points into this object.
    bss_psk_receiver_config config() const
    {
        auto config = d_config;
        config.sync_word = d_sync_word.empty() ? nullptr : d_sync_word.c_str();
        return config;
    }

private:
    static bool read_hint(const std::string& name, const py::handle& value, bss_psk_hint& hint)
    {
        if (name == "modulation") {
            gr::bss::checked(bss_psk_modulation_named, value.cast<std::string>().c_str(),
                             &hint.modulation);
        } else if (name == "symbol_rate") {
            hint.symbol_rate = value.cast<double>();
        } else if (name == "offset") {
            hint.offset = value.cast<double>();
        } else {
            return false;
        }
        return true;
    }

    void read_pins(const std::vector<std::optional<py::dict>>& pins)
    {
        if (pins.size() > BSS_PSK_MAX_SIGNALS) {
            throw py::value_error("there are more pins than outputs");
        }
        for (size_t output = 0; output < pins.size(); output++) {
            for (const auto& [key, value] : pins[output].value_or(py::dict())) {
                const auto name = key.cast<std::string>();
                if (!value.is_none() && !read_hint(name, value, d_config.pins[output])) {
                    throw py::value_error("a pin has modulation, symbol_rate or offset, not " +
                                          name);
                }
            }
        }
    }

    void read(const std::string& name, const py::handle& value)
    {
        if (name == "signals") {
            d_config.signals = value.cast<size_t>();
        } else if (name == "pins") {
            read_pins(value.cast<std::vector<std::optional<py::dict>>>());
        } else if (name == "differential") {
            d_config.differential = value.cast<bool>();
        } else if (name == "sync_word") {
            d_sync_word = value.cast<std::string>();
        } else if (name == "waveforms") {
            d_config.waveforms = value.cast<bool>();
        } else if (name == "survivors") {
            d_config.survivors = value.cast<size_t>();
        } else if (name == "threads") {
            d_config.threads = value.cast<size_t>();
        } else if (name == "live") {
            d_config.time_share = to_time_share(py::reinterpret_borrow<py::object>(value));
        } else {
            throw py::type_error("the PSK receiver has no setting '" + name + "'");
        }
    }

    bss_psk_receiver_config d_config;
    std::string d_sync_word;
};
