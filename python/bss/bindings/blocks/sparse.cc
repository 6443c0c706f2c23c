// SPDX-License-Identifier: GPL-3.0-or-later
#include "stream_block.h"

#include <gnuradio/bss/chirp_separator.h>
#include <gnuradio/bss/frft.h>
#include <gnuradio/bss/hop_separator.h>

using namespace gr::bss;

template <typename Block>
static void bind_separator(py::module_& module, const char* name, const char* summary)
{
    stream_block_class<Block>(module, name, summary)
        .def(py::init([](int channels, int sources, const py::kwargs& options) {
                 return Block::make(channels, sources, to_settings(options));
             }),
             "channels"_a, "sources"_a);
}

static const binding sparse_part([](py::module_& module) {
    const char* chirps = "One input for each antenna, one output for each chirp.";
    const char* hoppers = "One input for each antenna, one output for each hopper.";
    bind_separator<chirp_separator_cc>(module, "chirp_separator_cc", chirps);
    bind_separator<chirp_separator_ff>(module, "chirp_separator_ff", chirps);
    bind_separator<hop_separator_cc>(module, "hop_separator_cc", hoppers);
    bind_separator<hop_separator_ff>(module, "hop_separator_ff", hoppers);
    py::class_<frft, gr::sync_block, gr::block, gr::basic_block, frft::sptr>(
        module, "frft_cc", "The fractional Fourier transform of each `length` samples.")
        .def(py::init(&frft::make), "length"_a, "order"_a, "vectors"_a = false)
        .def("set_order", &frft::set_order, "order"_a);
});
