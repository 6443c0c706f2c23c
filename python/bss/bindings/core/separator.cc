// SPDX-License-Identifier: GPL-3.0-or-later
#include "stream.h"

#include <gnuradio/bss/core/separator.h>

static std::unique_ptr<array_stream> make_separator(int channels, bool is_complex, int sources,
                                                    const std::string& method, bool align,
                                                    uint64_t length, const py::dict& options,
                                                    double rate, size_t threads)
{
    const auto settings = to_settings(options);
    const auto list = gr::bss::core_settings(settings);
    auto config = bss_separator_defaults(channels, is_complex ? BSS_COMPLEX : BSS_REAL);
    config.sources = sources;
    config.method = method.c_str();
    config.align = align;
    config.length = length;
    config.rate = rate;
    config.threads = threads;
    config.settings = list.data();
    config.setting_count = list.size();
    return std::make_unique<array_stream>(channels, config.type, [&](const bss_listener& listener) {
        config.listener = listener;
        bss_stream* stream = nullptr;
        gr::bss::checked(bss_separator_create, &config, &stream);
        return stream;
    });
}

py::dict describe_options(const bss_option* table)
{
    static const char* const kinds[] = {"number", "integer", "flag", "choice", "text"};
    py::dict options;
    for (const auto* option = table; option && option->name; option++) {
        options[option->name] = py::dict(
            "kind"_a = kinds[option->kind], "preset"_a = option->preset, "least"_a = option->least,
            "most"_a = option->most, "text"_a = option->text, "help"_a = option->help);
    }
    return options;
}

static py::dict describe_methods()
{
    py::dict methods;
    for (size_t i = 0; const auto* method = bss_method_describe(i); i++) {
        methods[method->name] = py::dict("summary"_a = method->summary,
                                         "options"_a = describe_options(method->options));
    }
    return methods;
}

static const binding separator_part([](py::module_& module) {
    module.def("separator", make_separator, "channels"_a, "is_complex"_a, "sources"_a, "method"_a,
               "align"_a, "length"_a, "options"_a, "rate"_a = 0, "threads"_a = 1);
    module.def("methods", describe_methods, "Each method's summary and options, by name.");
});
