// SPDX-License-Identifier: GPL-3.0-or-later
#include "binding.h"

#include <gnuradio/bss/core/bearing.h>

using gr::bss::checked;
using signature = std::vector<std::complex<double>>;

static const double* pairs(const bss_antenna_array& array, const signature& entries)
{
    if (entries.size() != array.antennas) {
        throw py::value_error("the signature has " + std::to_string(entries.size()) +
                              " entries for " + std::to_string(array.antennas) + " antennas");
    }
    return reinterpret_cast<const double*>(entries.data());
}

static const binding bearing_part([](py::module_& module) {
    using array = bss_antenna_array;
    py::class_<array>(module, "AntennaArray")
        .def(py::init([](int antennas, const std::string& geometry) {
            array made;
            checked(bss_antenna_array_init, &made, std::max(antennas, 0), geometry.c_str());
            return made;
        }))
        .def_readonly("calibrated", &array::calibrated)
        .def_property(
            "phases",
            [](const array& self) { return std::vector(self.phases, self.phases + self.antennas); },
            [](array& self, const std::vector<double>& phases) {
                checked(bss_antenna_array_set_phases, &self, phases.data(), phases.size());
            })
        .def("check", [](const array& self,
                         double frequency) { checked(bss_antenna_array_check, &self, frequency); })
        .def("calibrate",
             [](array& self, const signature& heard, double frequency, double bearing) {
                 checked(bss_antenna_array_calibrate, &self, pairs(self, heard), frequency,
                         bearing);
             })
        .def("steer",
             [](const array& self, double frequency, double bearing) {
                 signature wave(self.antennas);
                 bss_antenna_array_steer(&self, frequency, bearing,
                                         reinterpret_cast<double*>(wave.data()));
                 return wave;
             })
        .def("bearing", [](const array& self, const signature& heard, double frequency) {
            return bss_antenna_array_bearing(&self, pairs(self, heard), frequency);
        });
});
