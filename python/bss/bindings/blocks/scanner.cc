// SPDX-License-Identifier: GPL-3.0-or-later
#include "receiver_block.h"
#include "scanner_keywords.h"

#include <gnuradio/bss/scanner.h>

using namespace gr::bss;

static scanner::sptr make_scanner(int antennas, double rate, double frequency,
                                  const py::object& band, bool align, bool describe)
{
    auto config = scanner_config(antennas, rate, band, align);
    config.describe = describe;
    return scanner::make(config, frequency);
}

static const binding scanner_part([](py::module_& module) {
    receiver_block_class<scanner>(module, "scanner",
                                  "One input for each antenna; each transmission as PDUs.")
        .def(py::init(&make_scanner), "antennas"_a, "rate"_a, "frequency"_a = 0,
             "band"_a = py::none(), "align"_a = true, "describe"_a = false)
        .def("set_frequency", &scanner::set_frequency, "frequency"_a);
});
