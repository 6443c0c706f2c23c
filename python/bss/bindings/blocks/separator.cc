// SPDX-License-Identifier: GPL-3.0-or-later
#include "stream_block.h"

#include <gnuradio/bss/aligner.h>
#include <gnuradio/bss/separator.h>
#include <gnuradio/bss/whitener.h>

using namespace gr::bss;

template <typename T>
static void bind_blocks(py::module_& module, const std::string& suffix)
{
    stream_block_class<separator<T>>(module, ("separator" + suffix).c_str(),
                                     "One input for each antenna, one output for each signal.")
        .def(py::init([](int channels, int sources, const std::string& method, bool align,
                         const py::kwargs& options) {
                 return separator<T>::make(channels, sources, method, align, to_settings(options));
             }),
             "channels"_a, "sources"_a, "method"_a = "auto", "align"_a = true);
    stream_block_class<whitener<T>>(module, ("whitener" + suffix).c_str(),
                                    "Decorrelates the channels and scales them to unit power.")
        .def(py::init(&whitener<T>::make), "channels"_a, "outputs"_a = py::none(),
             "memory"_a = py::none());
    stream_block_class<aligner<T>>(module, ("aligner" + suffix).c_str(),
                                   "Lines the channels up with the first.")
        .def(py::init(&aligner<T>::make), "channels"_a, "max_delay"_a = py::none());
}

static const binding separator_part([](py::module_& module) {
    bind_blocks<gr_complex>(module, "_cc");
    bind_blocks<float>(module, "_ff");
});
