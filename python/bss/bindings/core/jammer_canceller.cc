// SPDX-License-Identifier: GPL-3.0-or-later
#include "stream.h"

#include <gnuradio/bss/core/jammer_canceller.h>

static std::unique_ptr<array_stream> make_jammer_canceller(int channels, bool is_complex,
                                                           int outputs,
                                                           std::optional<double> threshold_db,
                                                           std::optional<int> window, int threads)
{
    auto config = bss_jammer_canceller_defaults(channels, is_complex ? BSS_COMPLEX : BSS_REAL);
    config.outputs = outputs;
    config.threshold_db = threshold_db.value_or(config.threshold_db);
    config.window = window.value_or(config.window);
    config.threads = threads;
    return std::make_unique<array_stream>(config.channels, config.type, [&](const bss_listener&) {
        bss_stream* stream = nullptr;
        gr::bss::checked(bss_jammer_canceller_create, &config, &stream);
        return stream;
    });
}

static const binding jammer_canceller_part([](py::module_& module) {
    module.def("jammer_canceller", make_jammer_canceller, "channels"_a, "is_complex"_a, "outputs"_a,
               "threshold_db"_a, "window"_a, "threads"_a = 1);
});
