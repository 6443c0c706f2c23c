// Bands and pins as Python writes them, for both extensions.
#pragma once

#include "binding.h"

#include <gnuradio/bss/commands.h>

//! None, or (offset, bandwidth).
inline gr::bss::band to_band(const py::handle& given)
try {
    const auto pair = given.cast<std::optional<std::pair<double, double>>>();
    return pair ? gr::bss::band{pair->first, pair->second} : gr::bss::band{};
} catch (const py::cast_error&) {
    throw py::value_error("a band is (offset, bandwidth), not " + std::string(py::repr(given)));
}

//! None, an offset, or a dictionary with any of "offset", "bandwidth" and "signature".
inline gr::bss::pin to_pin(const py::handle& given)
try {
    gr::bss::pin pin;
    if (!py::isinstance<py::dict>(given)) {
        pin.offset = given.cast<std::optional<double>>();
        return pin;
    }
    for (const auto& [key, value] : given.cast<py::dict>()) {
        const auto name = key.cast<std::string>();
        if (name == "offset") {
            pin.offset = value.cast<double>();
        } else if (name == "bandwidth") {
            pin.bandwidth = value.cast<double>();
        } else if (name == "signature") {
            pin.signature = value.cast<std::vector<std::complex<double>>>();
        } else {
            throw py::cast_error();
        }
    }
    return pin;
} catch (const py::cast_error&) {
    throw py::value_error("a pin is an offset, or a dictionary of offset, bandwidth or signature, "
                          "not " +
                          std::string(py::repr(given)));
}

//! None, or a pin for each output in turn, with None for those that are free.
inline gr::bss::pins to_pins(const py::handle& given)
{
    gr::bss::pins pins;
    if (given.is_none()) {
        return pins;
    }
    if (!py::isinstance<py::sequence>(given) || py::isinstance<py::str>(given)) {
        throw py::value_error("pins is a list, with an entry for each output in turn, not " +
                              std::string(py::repr(given)));
    }
    int output = 0;
    for (const auto& entry : given) {
        if (!entry.is_none()) {
            pins[output] = to_pin(entry);
        }
        output++;
    }
    return pins;
}
