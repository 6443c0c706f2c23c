// SPDX-License-Identifier: GPL-3.0-or-later
#include "receiver.h"
#include "scanner_keywords.h"

static const binding part([](py::module_& module) {
    module.def("scanner", [](int antennas, double rate, const py::object& band, bool align,
                             const py::object& live) {
        return make_array_receiver(bss_scanner_create,
                                   scanner_config(antennas, rate, band, align, live));
    });
});
