// SPDX-License-Identifier: GPL-3.0-or-later
#include "receiver.h"

array_receiver::array_receiver(const std::function<bss_receiver*(const bss_listener&)>& create)
    : d_receiver(create(appending_to(d_events)), bss_receiver_destroy)
{
}

py::list array_receiver::process(const py::array& in)
{
    const auto rows = array_rows(in, bss_receiver_channels(handle()), bss_receiver_type(handle()));
    const size_t frames = in.shape(1);
    {
        const py::gil_scoped_release release;
        bss_receiver_process(handle(), rows.data(), frames);
    }
    return std::exchange(d_events, py::list());
}

py::list array_receiver::finish()
{
    {
        const py::gil_scoped_release release;
        bss_receiver_finish(handle());
    }
    return std::exchange(d_events, py::list());
}

py::dict array_receiver::status() const
{
    py::dict status;
    const bss_listener listener = keeping_as(status);
    bss_receiver_report(handle(), &listener);
    return status;
}

static const binding receiver_part([](py::module_& module) {
    py::class_<array_receiver>(module, "Receiver")
        .def("process", &array_receiver::process, "channels"_a)
        .def("finish", &array_receiver::finish)
        .def("status", &array_receiver::status)
        .def("mark_break",
             [](const array_receiver& receiver) { bss_receiver_mark_break(receiver.handle()); })
        .def(
            "retune",
            [](const array_receiver& receiver, double frequency) {
                bss_receiver_retune(receiver.handle(), frequency);
            },
            "frequency"_a);
});
