// SPDX-License-Identifier: GPL-3.0-or-later
#include "receiver_block.h"
#include "stream_block.h"

PYBIND11_MODULE(_blocks, module)
{
    using gr::bss::stream_block;
    py::module_::import("gnuradio.gr"); // for the base classes
    py::class_<stream_block, gr::block, gr::basic_block, std::shared_ptr<stream_block>>(
        module, "stream_block")
        .def("status", &stream_block::status, py::call_guard<py::gil_scoped_release>())
        .def("error", &stream_block::error, py::call_guard<py::gil_scoped_release>())
        .def("set_status_interval", &stream_block::set_status_interval, "samples"_a);
    using gr::bss::receiver_block;
    py::class_<receiver_block, gr::block, gr::basic_block, std::shared_ptr<receiver_block>>(
        module, "receiver_block", py::multiple_inheritance())
        .def("status", &receiver_block::status, py::call_guard<py::gil_scoped_release>())
        .def("error", &receiver_block::error, py::call_guard<py::gil_scoped_release>());
    // The block's Python object is one owner, and this argument is another.
    module.def("_has_other_owners",
               [](const gr::basic_block_sptr& block) { return block.use_count() > 2; });
    binding::bind_all(module);
}
