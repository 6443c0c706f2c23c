// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "binding.h"

#include <gnuradio/bss/core/stream.h>

#include <pybind11/numpy.h>

#include <functional>

//! The event's fields and its "sample". Needs the GIL.
py::dict to_dictionary(const bss_event& event);

//! A listener that appends each event's dictionary, with its name as "event" and any "output".
bss_listener appending_to(py::list& events);

//! A listener that leaves the event it hears in `dictionary`. Needs the GIL.
bss_listener keeping_as(py::dict& dictionary);

//! The rows of a channels x samples array. Throws unless they are as the core takes them.
std::vector<float*> array_rows(const py::array& array, size_t count, bss_sample_type type);

//! A table of options, by name, from which the command makes its flags.
py::dict describe_options(const bss_option* table);

//! A stream of the core over NumPy arrays, channels x samples. Python sees it as `_core.Stream`.
class array_stream
{
public:
    array_stream(size_t channels, bss_sample_type type,
                 const std::function<bss_stream*(const bss_listener&)>& create);

    py::tuple process(const py::array& in, py::array out);
    py::dict report() const;
    py::list take_events();
    bss_stream* handle() const { return d_stream.get(); }

private:
    size_t d_channels;
    bss_sample_type d_type;
    py::list d_events;
    std::unique_ptr<bss_stream, void (*)(bss_stream*)> d_stream;
};

inline bss_sample_type type_of(const py::array& signals)
{
    return signals.dtype().kind() == 'c' ? BSS_COMPLEX : BSS_REAL;
}
