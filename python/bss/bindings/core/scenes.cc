// SPDX-License-Identifier: GPL-3.0-or-later
#include "scene_keywords.h"
#include "stream.h"

using namespace gr::bss;

namespace
{

class array_scene
{
public:
    array_scene(const py::iterable& signals, int channels, bool is_complex, const py::dict& channel)
        : d_signals(to_signals(signals)), d_channels(channels),
          d_type(is_complex ? BSS_COMPLEX : BSS_REAL),
          d_scene(make_scene(d_signals, d_channels, d_type, to_channel_settings(channel)))
    {
    }

    py::tuple generate(size_t frames)
    {
        const auto dtype = py::dtype(d_type == BSS_REAL ? "float32" : "complex64");
        const py::array mixture(dtype, {d_channels, frames});
        const py::array sources(dtype, {d_signals.size(), frames});
        const auto mixture_rows = array_rows(mixture, d_channels, d_type);
        const auto source_rows = array_rows(sources, d_signals.size(), d_type);
        bss_scene_generate(d_scene.get(), mixture_rows.data(), source_rows.data(), frames);
        return py::make_tuple(mixture, sources);
    }

    py::list take_bits()
    {
        py::list all;
        for (size_t s = 0; s < d_signals.size(); s++) {
            py::array_t<uint8_t> bits(bss_scene_bits_waiting(d_scene.get(), s));
            bss_scene_take_bits(d_scene.get(), s, bits.mutable_data(), bits.size());
            all.append(bits);
        }
        return all;
    }

    py::dict report() const
    {
        py::dict status;
        const auto keep = [](void* result, const bss_event* event) {
            *static_cast<py::dict*>(result) = to_dictionary(*event);
        };
        const bss_listener listener{keep, &status};
        bss_scene_report(d_scene.get(), &listener);
        return status;
    }

private:
    std::vector<signal_settings> d_signals;
    size_t d_channels;
    bss_sample_type d_type;
    scene_handle d_scene;
};

std::unique_ptr<array_stream> make_channel(int sources, int channels, bool is_complex,
                                           const py::dict& keywords)
{
    const auto given = to_channel_settings(keywords);
    const channel_config config(sources, channels, is_complex ? BSS_COMPLEX : BSS_REAL, given);
    return std::make_unique<array_stream>(sources, config.type, [&](const bss_listener&) {
        bss_channel* channel = nullptr;
        checked(bss_channel_create, &config, &channel);
        return bss_channel_stream(channel);
    });
}

py::dict describe_waveforms()
{
    py::dict waveforms;
    for (size_t i = 0; const auto* waveform = bss_waveform_describe(i); i++) {
        const py::dict options = describe_options(bss_signal_options());
        options.attr("update")(describe_options(waveform->options));
        waveforms[waveform->name] =
            py::dict("summary"_a = waveform->summary, "options"_a = options);
    }
    return waveforms;
}

const binding scenes_part([](py::module_& module) {
    py::class_<array_scene>(module, "Scene")
        .def(py::init<const py::iterable&, int, bool, const py::dict&>())
        .def("generate", &array_scene::generate, "The next frames: (mixture, sources).")
        .def("take_bits", &array_scene::take_bits, "Each source's bits since the last call.")
        .def("report", &array_scene::report);
    module.def("mixing_channel", make_channel);
    module.def("channel_options", [] { return describe_options(bss_channel_options()); });
    module.def("waveforms", describe_waveforms, "Each waveform's summary and options, by name.");
});

} // namespace
