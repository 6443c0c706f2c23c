// SPDX-License-Identifier: GPL-3.0-or-later
#include "stream.h"

#include <gnuradio/bss/core/chaos_source.h>

static py::array_t<float> chaos_orbit(const std::string& map, py::ssize_t samples, uint64_t seed,
                                      double process_noise)
{
    py::array_t<float> orbit(samples);
    float* values = orbit.mutable_data();
    const bss_chaos_source_config config{map.c_str(), process_noise, seed};
    bss_chaos_source* source = nullptr;
    gr::bss::checked(bss_chaos_source_create, &config, &source);
    {
        const py::gil_scoped_release release;
        bss_chaos_source_fill(source, values, samples);
    }
    bss_chaos_source_destroy(source);
    return orbit;
}

static const binding chaos_part([](py::module_& module) {
    module.def("chaos_orbit", chaos_orbit, "An orbit of a chaotic map, such as 'henon:1.4:0.3'.",
               "map"_a, "samples"_a, "seed"_a = 0, "process_noise"_a = -1);
});
