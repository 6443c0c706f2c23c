// SPDX-License-Identifier: GPL-3.0-or-later
// What the binding files of both extensions share.
#pragma once

#include <gnuradio/bss/settings.h>

#include <pybind11/complex.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace pybind11::literals;

//! A file adds its part to its extension with `static const binding NAME_part([](py::module_& m)
//! {...})`.
struct binding {
    using function = void (*)(py::module_&);

    explicit binding(function bind) { all().push_back(bind); }

    static void bind_all(py::module_& module)
    {
        for (const function bind : all()) {
            bind(module);
        }
    }

private:
    static std::vector<function>& all()
    {
        static std::vector<function> functions;
        return functions;
    }
};

//! Keyword arguments as settings. None leaves the default, and a list is joined with commas.
inline gr::bss::settings to_settings(const py::dict& options)
{
    gr::bss::settings settings;
    for (const auto& [key, value] : options) {
        const auto name = key.cast<std::string>();
        if (py::isinstance<py::list>(value) || py::isinstance<py::tuple>(value)) {
            const auto builtins = py::module_::import("builtins");
            const auto words = builtins.attr("map")(builtins.attr("str"), value);
            settings[name] = py::str(",").attr("join")(words).cast<std::string>();
        } else if (py::hasattr(value, "__float__")) {
            settings[name] = py::float_(py::reinterpret_borrow<py::object>(value)).cast<double>();
        } else if (!value.is_none()) {
            settings[name] = py::str(value).cast<std::string>();
        }
    }
    return settings;
}
