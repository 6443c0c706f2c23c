// SPDX-License-Identifier: GPL-3.0-or-later
#include "binding.h"

#include <gnuradio/bss/core/frft.h>

#include <pybind11/numpy.h>

namespace
{

using complex_array = py::array_t<std::complex<float>, py::array::c_style | py::array::forcecast>;

class array_frft
{
public:
    explicit array_frft(py::ssize_t length) : d_length(length)
    {
        bss_frft* core = nullptr;
        gr::bss::checked(bss_frft_create, length, 0.0, &core);
        d_core.reset(core);
    }

    // Holding the GIL lets threads share one.
    complex_array run(const complex_array& in, double order)
    {
        if (in.ndim() == 0 || in.shape(in.ndim() - 1) != d_length) {
            throw py::value_error("expected rows of " + std::to_string(d_length) + " samples");
        }
        gr::bss::checked(bss_frft_set_order, d_core.get(), order);
        complex_array out(std::vector<py::ssize_t>(in.shape(), in.shape() + in.ndim()));
        for (py::ssize_t at = 0; at < in.size(); at += d_length) {
            bss_frft_run(d_core.get(), reinterpret_cast<const float*>(in.data() + at),
                         reinterpret_cast<float*>(out.mutable_data() + at));
        }
        return out;
    }

private:
    py::ssize_t d_length;
    std::unique_ptr<bss_frft, void (*)(bss_frft*)> d_core{nullptr, bss_frft_destroy};
};

} // namespace

static const binding frft_part([](py::module_& module) {
    py::class_<array_frft>(module, "Frft")
        .def(py::init<py::ssize_t>(), "length"_a)
        .def("run", &array_frft::run, "x"_a, "order"_a);
});
