// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "stream.h"

#include <gnuradio/bss/core/receiver.h>

//! A receiver of the core over NumPy arrays, channels x samples. Python sees it as
//! `_core.Receiver`, whose `process` and `finish` return the events that they caused.
class array_receiver
{
public:
    explicit array_receiver(const std::function<bss_receiver*(const bss_listener&)>& create);

    py::list process(const py::array& in);
    py::list finish();
    py::dict status() const;
    bss_receiver* handle() const { return d_receiver.get(); }

private:
    py::list d_events;
    std::unique_ptr<bss_receiver, void (*)(bss_receiver*)> d_receiver;
};

//! From one of the core's `create` functions, and its configuration but for the listener.
template <typename Config>
std::unique_ptr<array_receiver>
make_array_receiver(bss_status (*create)(const Config*, bss_receiver**, bss_error*), Config config)
{
    return std::make_unique<array_receiver>([&](const bss_listener& listener) {
        config.listener = listener;
        bss_receiver* receiver = nullptr;
        gr::bss::checked(create, &config, &receiver);
        return receiver;
    });
}
