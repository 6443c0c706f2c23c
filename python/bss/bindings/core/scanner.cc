// SPDX-License-Identifier: GPL-3.0-or-later
#include "receiver.h"
#include "scanner_keywords.h"

static const binding part([](py::module_& module) {
    module.def("scanner", [](int antennas, double rate, const py::object& band, bool align,
                             const py::object& live, bool is_complex, bool describe) {
        auto config = scanner_config(antennas, rate, band, align, live);
        config.type = is_complex ? BSS_COMPLEX : BSS_REAL;
        config.describe = describe;
        return make_array_receiver(bss_scanner_create, config);
    });
});
