// SPDX-License-Identifier: GPL-3.0-or-later
#include "scene_keywords.h"
#include "stream_block.h"

#include <gnuradio/bss/meters.h>
#include <gnuradio/bss/mixing_channel.h>
#include <gnuradio/bss/scene_source.h>

using namespace gr::bss;

// A block's thread may hold its lock while a Python block downstream waits for the GIL.
using unlocked = py::call_guard<py::gil_scoped_release>;

template <typename Block, typename Base>
using block_class = py::class_<Block, Base, gr::basic_block, std::shared_ptr<Block>>;

template <typename Class>
static void add_channel_controls(Class& block)
{
    using Block = typename Class::type;
    block.def("set_option", &Block::set_option, "name"_a, "value"_a, unlocked())
        .def("set_seed", &Block::set_seed, "seed"_a, unlocked())
        .def("set_matrix", &Block::set_matrix, "matrix"_a, unlocked())
        .def("set_delays", &Block::set_delays, "delays"_a, unlocked());
    for (const std::string name : {"snr_db", "drift", "doppler", "echo_db"}) {
        const auto set = [name](Block& self, double value) { self.set_option(name, value); };
        block.def(("set_" + name).c_str(), set, unlocked());
    }
}

static auto for_each_source(void (scene_source::*set)(int, double))
{
    return [set](scene_source& self, const std::vector<double>& values) {
        for (size_t source = 0; source < values.size(); source++) {
            (self.*set)(static_cast<int>(source), values[source]);
        }
    };
}

static void bind_classes(py::module_& module)
{
    block_class<scene_source, gr::block> source(module, "scene_source");
    source.def("set_amplitude", &scene_source::set_amplitude, "source"_a, "amplitude"_a, unlocked())
        .def("set_frequency", &scene_source::set_frequency, "source"_a, "frequency"_a, unlocked())
        .def("set_amplitudes", for_each_source(&scene_source::set_amplitude), unlocked())
        .def("set_frequencies", for_each_source(&scene_source::set_frequency), unlocked())
        .def("status", &scene_source::status, unlocked());
    add_channel_controls(source);
    stream_block_class<mixing_channel> channel(module, "mixing_channel");
    add_channel_controls(channel);

    block_class<meter, gr::block>(module, "meter").def("status", &meter::status, unlocked());
    const block_class<sinr_meter, meter> sinr(module, "sinr_meter");
    block_class<ber_meter, meter>(module, "ber_meter").def("reset", &ber_meter::reset);
    block_class<mixing_meter, meter>(module, "mixing_meter").def(py::init(&mixing_meter::make));
}

static void bind_makers(py::module_& module, bss_sample_type type, const std::string& letter)
{
    module.def(
        ("scene_source_" + letter).c_str(),
        [type](const py::iterable& signals, int channels, bool truth, bool bits,
               const py::kwargs& channel) {
            return scene_source::make(type, to_signals(signals), channels,
                                      to_channel_settings(channel), truth, bits);
        },
        "signals"_a, "channels"_a, "truth"_a = false, "bits"_a = false,
        "Antennas, then true signals, then bits. The other keywords are those of bss.simulate.");
    module.def(("mixing_channel_" + letter + letter).c_str(),
               [type](int sources, int channels, const py::kwargs& channel) {
                   return mixing_channel::make(type, sources, channels,
                                               to_channel_settings(channel));
               },
               "sources"_a, "channels"_a, "The other keywords are those of bss.mix.");
    module.def(("sinr_meter_" + letter).c_str(),
               [type](int outputs, int sources, int antennas, int window, int max_lag, int taps) {
                   return sinr_meter::make(type, outputs, sources, antennas, window, max_lag, taps);
               },
               "outputs"_a, "sources"_a, "antennas"_a = 0, "window"_a = sinr_meter::usual_window,
               "max_lag"_a = BSS_USUAL_MAX_LAG, "taps"_a = 1,
               "Takes the outputs, then the true signals, then the antennas.");
    module.def(("ber_meter_" + letter).c_str(),
               [type](int outputs, const std::vector<std::string>& modulations, int window,
                      int max_lag, int64_t skip) {
                   return ber_meter::make(type, outputs, modulations, window, max_lag, skip);
               },
               "outputs"_a, "modulations"_a, "window"_a = ber_meter::usual_window,
               "max_lag"_a = BSS_USUAL_MAX_LAG, "skip"_a = 0,
               "Takes the received symbols, then each source's true bits.");
}

static const binding scenes_part([](py::module_& module) {
    bind_classes(module);
    bind_makers(module, BSS_COMPLEX, "c");
    bind_makers(module, BSS_REAL, "f");
});
