// SPDX-License-Identifier: GPL-3.0-or-later
#include "receiver.h"
#include "scanner_keywords.h"

static const binding scanner_part([](py::module_& module) {
    module.def("scanner", [](int antennas, double rate, const py::object& band, bool align,
                             bool is_complex, bool describe, int threads) {
        auto config = scanner_config(antennas, rate, band, align);
        config.type = is_complex ? BSS_COMPLEX : BSS_REAL;
        config.describe = describe;
        config.threads = threads;
        return make_array_receiver(bss_scanner_create, config);
    });
});
