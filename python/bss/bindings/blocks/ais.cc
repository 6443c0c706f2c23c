// SPDX-License-Identifier: GPL-3.0-or-later
#include "ais_keywords.h"
#include "receiver_block.h"

#include <gnuradio/bss/ais_receiver.h>
#include <gnuradio/bss/ais_traffic_source.h>

using namespace gr::bss;

static ais_receiver::sptr make_receiver(int antennas, double rate, std::optional<double> frequency,
                                        bool audio, const std::string& iq,
                                        std::optional<int> effort, const py::object& live)
{
    return ais_receiver::make(
        ais_receiver_config(antennas, rate, frequency, audio, iq, effort, live));
}

static const binding part([](py::module_& module) {
    receiver_block_class<ais_receiver>(
        module, "ais_receiver", "One input for each antenna; AIS messages as PDUs of NMEA text.")
        .def(py::init(&make_receiver), "antennas"_a, "rate"_a, "frequency"_a = py::none(),
             "audio"_a = false, "iq"_a = "auto", "effort"_a = py::none(), "live"_a = false);
    py::class_<ais_traffic_source, gr::sync_block, gr::block, gr::basic_block,
               ais_traffic_source::sptr>(module, "ais_traffic_source",
                                         "Simulated ships, with an output for each antenna.")
        .def(py::init([](int antennas, double rate, const py::kwargs& options) {
                 return ais_traffic_source::make(antennas, rate, to_settings(options));
             }),
             "antennas"_a, "rate"_a);
});
