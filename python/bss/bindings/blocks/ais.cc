// SPDX-License-Identifier: GPL-3.0-or-later
#include "ais_keywords.h"
#include "receiver_block.h"

#include <gnuradio/bss/ais_receiver.h>
#include <gnuradio/bss/ais_traffic_source.h>

using namespace gr::bss;

static ais_receiver::sptr make_receiver(int antennas, double rate, std::optional<double> frequency,
                                        bool audio, const std::string& iq,
                                        std::optional<int> effort, const py::object& live,
                                        std::optional<int64_t> own_mmsi, bool keep_samples,
                                        std::optional<int> threads, const std::string& station)
{
    return ais_receiver::make(ais_receiver_config(antennas, rate, frequency, audio, iq, effort,
                                                  live, own_mmsi, keep_samples, threads),
                              station);
}

static const binding ais_part([](py::module_& module) {
    receiver_block_class<ais_receiver>(
        module, "ais_receiver", "One input for each antenna; AIS messages as PDUs of NMEA text.")
        .def(py::init(&make_receiver), "antennas"_a, "rate"_a, "frequency"_a = py::none(),
             "audio"_a = false, "iq"_a = "auto", "effort"_a = py::none(), "live"_a = false,
             "own_mmsi"_a = py::none(), "keep_samples"_a = false, "threads"_a = py::none(),
             "station"_a = "")
        .def("set_frequency", &ais_receiver::set_frequency, "frequency"_a,
             py::call_guard<py::gil_scoped_release>());
    py::class_<ais_traffic_source, gr::sync_block, gr::block, gr::basic_block,
               ais_traffic_source::sptr>(module, "ais_traffic_source",
                                         "Simulated ships, with an output for each antenna.")
        .def(py::init([](int antennas, double rate, const py::kwargs& options) {
                 return ais_traffic_source::make(antennas, rate, to_settings(options));
             }),
             "antennas"_a, "rate"_a);
});
