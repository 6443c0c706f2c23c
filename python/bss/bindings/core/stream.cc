// SPDX-License-Identifier: GPL-3.0-or-later
#include "stream.h"

#include "command_keywords.h"

static py::object to_value(const bss_field& field)
{
    switch (field.kind) {
    case BSS_FIELD_INTEGER:
        return py::int_(static_cast<int64_t>(field.number));
    case BSS_FIELD_NUMBER:
        return py::float_(field.number);
    case BSS_FIELD_TEXT:
        return py::str(field.text);
    case BSS_FIELD_NUMBERS:
        return py::array_t<double>(static_cast<py::ssize_t>(field.columns), field.values);
    case BSS_FIELD_FLAG:
        return py::bool_(field.number != 0);
    case BSS_FIELD_SAMPLES:
        return py::array_t<std::complex<float>>(
            static_cast<py::ssize_t>(field.columns),
            reinterpret_cast<const std::complex<float>*>(field.floats));
    case BSS_FIELD_FLOATS:
        return py::array_t<float>(static_cast<py::ssize_t>(field.columns), field.floats);
    case BSS_FIELD_BYTES:
        return py::array_t<uint8_t>(static_cast<py::ssize_t>(field.columns), field.bytes);
    default:
        return py::array_t<std::complex<double>>(
            {field.rows, field.columns},
            reinterpret_cast<const std::complex<double>*>(field.values));
    }
}

py::dict to_dictionary(const bss_event& event)
{
    py::dict dictionary("sample"_a = event.sample);
    for (size_t i = 0; i < event.field_count; i++) {
        dictionary[event.fields[i].name] = to_value(event.fields[i]);
    }
    return dictionary;
}

static void keep_event(void* events, const bss_event* event)
{
    const py::gil_scoped_acquire gil;
    const py::dict entry = to_dictionary(*event);
    entry["event"] = event->name;
    if (event->output != BSS_WHOLE_STREAM) {
        entry["output"] = event->output;
    }
    static_cast<py::list*>(events)->append(entry);
}

bss_listener appending_to(py::list& events)
{
    return {keep_event, &events};
}

bss_listener keeping_as(py::dict& dictionary)
{
    const auto keep = [](void* result, const bss_event* event) {
        *static_cast<py::dict*>(result) = to_dictionary(*event);
    };
    return {keep, &dictionary};
}

array_stream::array_stream(size_t channels, bss_sample_type type,
                           const std::function<bss_stream*(const bss_listener&)>& create)
    : d_channels(channels), d_type(type),
      d_stream(create(appending_to(d_events)), bss_stream_destroy)
{
}

std::vector<float*> array_rows(const py::array& array, size_t count, bss_sample_type type)
{
    const auto wanted =
        type == BSS_REAL ? py::dtype::of<float>() : py::dtype::of<std::complex<float>>();
    if (array.ndim() != 2 || static_cast<size_t>(array.shape(0)) != count ||
        !array.dtype().equal(wanted) ||
        (array.shape(1) > 1 && array.strides(1) != array.itemsize())) {
        throw py::value_error("expected " + std::to_string(count) + " contiguous rows of " +
                              (type == BSS_REAL ? "float32" : "complex64"));
    }
    auto* first = static_cast<char*>(const_cast<void*>(array.data()));
    std::vector<float*> pointers(count);
    for (size_t row = 0; row < count; row++) {
        pointers[row] =
            reinterpret_cast<float*>(first + static_cast<py::ssize_t>(row) * array.strides(0));
    }
    return pointers;
}

py::tuple array_stream::process(const py::array& in, py::array out)
{
    const auto channels = array_rows(in, d_channels, d_type);
    const auto outputs = array_rows(out, bss_stream_capacity(handle()), d_type);
    const size_t frames = in.shape(1);
    const size_t room = out.shape(1);
    out.mutable_data(); // throws if it is read-only
    bss_progress done;
    {
        const py::gil_scoped_release release;
        done = bss_stream_process(handle(), channels.data(), frames, outputs.data(), room);
    }
    return py::make_tuple(done.consumed, done.produced);
}

py::dict array_stream::report() const
{
    py::dict status;
    const bss_listener listener = keeping_as(status);
    bss_stream_report(handle(), &listener);
    return status;
}

py::list array_stream::take_events()
{
    return std::exchange(d_events, py::list());
}

static void obey(const array_stream& stream, const bss_command& command)
{
    gr::bss::checked(bss_stream_control, stream.handle(), &command);
}

template <bss_command_kind kind>
static void obey_plain(const array_stream& stream)
{
    obey(stream, gr::bss::to_command(kind));
}

static void set_band(const array_stream& stream, const py::object& band)
{
    obey(stream, to_command(to_band(band)));
}

static void set_pins(const array_stream& stream, const py::object& pins)
{
    for (const auto& [output, pin] : to_pins(pins)) {
        obey(stream, to_command(output, pin));
    }
}

PYBIND11_MODULE(_core, module)
{
    const auto of_handle = [](auto function) {
        return [function](const array_stream& stream) { return function(stream.handle()); };
    };
    py::class_<array_stream>(module, "Stream")
        .def("process", &array_stream::process, "channels"_a, "outputs"_a,
             "Returns (frames consumed, frames produced). `outputs` has `capacity` rows.")
        .def("finish", of_handle(bss_stream_finish))
        .def("mark_break", [](const array_stream& stream,
                              uint64_t frame) { bss_stream_mark_break(stream.handle(), frame); })
        .def("freeze", obey_plain<BSS_FREEZE>)
        .def("resume", obey_plain<BSS_RESUME>)
        .def("reset", obey_plain<BSS_RESET>)
        .def("set_band", set_band, "band"_a)
        .def("set_pins", set_pins, "pins"_a, "None leaves an output as it is, and {} frees it.")
        .def("report", &array_stream::report)
        .def("take_events", &array_stream::take_events)
        .def_property_readonly("pending", of_handle(bss_stream_pending))
        .def_property_readonly("outputs", of_handle(bss_stream_outputs))
        .def_property_readonly("capacity", of_handle(bss_stream_capacity));
    module.def("instruction_set", bss_instruction_set);
    binding::bind_all(module);
}
