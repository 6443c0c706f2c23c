// SPDX-License-Identifier: GPL-3.0-or-later
#include "stream_block.h"

#include <gnuradio/bss/chaos_separator.h>
#include <gnuradio/bss/chaos_source.h>

using namespace gr::bss;

static const binding chaos_part([](py::module_& module) {
    stream_block_class<chaos_separator>(module, "chaos_separator",
                                        "A sum of chaotic signals in, and each of them out.")
        .def(py::init([](const py::object& maps, int sources, const std::string& method,
                         const py::kwargs& options) {
                 auto named = to_settings(py::dict("maps"_a = maps)); // a list is joined
                 const auto* text = std::get_if<std::string>(&named["maps"]);
                 if (!text && !maps.is_none()) {
                     throw py::value_error("maps must be text, such as 'logistic,quadratic'");
                 }
                 return chaos_separator::make(text ? *text : "", sources, method,
                                              to_settings(options));
             }),
             "maps"_a = "", "sources"_a = 0, "method"_a = "chaos");
    py::class_<chaos_source, gr::sync_block, gr::block, gr::basic_block, chaos_source::sptr>(
        module, "chaos_source", "An endless orbit of a chaotic map.")
        .def(py::init(&chaos_source::make), "map"_a = "logistic", "seed"_a = 0,
             "process_noise"_a = -1);
});
