// SPDX-License-Identifier: GPL-3.0-or-later
#include "stream_block_impl.h"

#include <gnuradio/bss/core/separator.h>
#include <gnuradio/bss/separator.h>

namespace gr::bss
{

stream_factory separator_factory(bss_sample_type type, int channels, int sources,
                                 const std::string& method, bool align, const settings& options)
{
    return [=](const bss_listener& listener) {
        const auto list = core_settings(options);
        auto config = bss_separator_defaults(channels, type);
        config.sources = sources;
        config.method = method.c_str();
        config.align = align;
        config.settings = list.data();
        config.setting_count = list.size();
        config.listener = listener;
        bss_stream* stream = nullptr;
        checked(bss_separator_create, &config, &stream);
        return stream;
    };
}

template <typename T>
typename separator<T>::sptr separator<T>::make(int channels, int sources, const std::string& method,
                                               bool align, const settings& options)
{
    return std::make_shared<plain_stream_block<separator>>(
        "separator", channels, sources, sample_type<T>,
        separator_factory(sample_type<T>, channels, sources, method, align, options));
}

template class separator<gr_complex>;
template class separator<float>;

} // namespace gr::bss
