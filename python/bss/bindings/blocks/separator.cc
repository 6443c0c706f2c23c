// SPDX-License-Identifier: GPL-3.0-or-later
#include "command_keywords.h"
#include "stream_block.h"

#include <gnuradio/bss/aligner.h>
#include <gnuradio/bss/jammer_canceller.h>
#include <gnuradio/bss/separator.h>
#include <gnuradio/bss/whitener.h>

using namespace gr::bss;

template <typename T>
static auto make_separator(int channels, int sources, const std::string& method, bool align,
                           std::optional<double> rate, const py::object& band,
                           const py::object& pins, const py::kwargs& options)
{
    auto block = separator<T>::make(channels, sources, method, align, to_settings(options),
                                    rate.value_or(0));
    block->set_band(to_band(band));
    block->set_pins(to_pins(pins));
    return block;
}

// Reads the argument with the GIL, and then waits for the block without it.
template <typename Block, typename Value>
static auto set_from(void (Block::*set)(const Value&), Value (*read)(const py::handle&))
{
    return [=](Block& block, const py::object& given) {
        const Value value = read(given);
        const py::gil_scoped_release release;
        (block.*set)(value);
    };
}

template <typename Block, typename Class>
static Class with_control(Class bound)
{
    const py::call_guard<py::gil_scoped_release> released;
    return bound.def("set_frozen", &Block::set_frozen, "frozen"_a, released)
        .def("freeze", &Block::freeze, released)
        .def("resume", &Block::resume, released)
        .def("reset", &Block::reset, released);
}

template <typename T>
static void bind_blocks(py::module_& module, const std::string& suffix)
{
    using block = separator<T>;
    with_control<block>(
        stream_block_class<block>(module, ("separator" + suffix).c_str(),
                                  "One input for each antenna, one output for each signal."))
        .def(py::init(&make_separator<T>), "channels"_a, "sources"_a, "method"_a = "auto",
             "align"_a = true, "rate"_a = py::none(), "band"_a = py::none(), "pins"_a = py::none())
        .def("set_band", set_from(&block::set_band, to_band), "band"_a)
        .def("set_pins", set_from(&block::set_pins, to_pins), "pins"_a);
    stream_block_class<whitener<T>>(module, ("whitener" + suffix).c_str(),
                                    "Decorrelates the channels and scales them to unit power.")
        .def(py::init(&whitener<T>::make), "channels"_a, "outputs"_a = py::none(),
             "memory"_a = py::none());
    with_control<jammer_canceller<T>>(
        stream_block_class<jammer_canceller<T>>(
            module, ("jammer_canceller" + suffix).c_str(),
            "Removes what stands above the noise, and keeps the rest."))
        .def(py::init(&jammer_canceller<T>::make), "channels"_a, "outputs"_a = 1,
             "threshold_db"_a = py::none(), "window"_a = py::none());
    stream_block_class<aligner<T>>(module, ("aligner" + suffix).c_str(),
                                   "Lines the channels up with the first.")
        .def(py::init(&aligner<T>::make), "channels"_a, "max_delay"_a = py::none());
}

static const binding separator_part([](py::module_& module) {
    bind_blocks<gr_complex>(module, "_cc");
    bind_blocks<float>(module, "_ff");
});
