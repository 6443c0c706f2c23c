// SPDX-License-Identifier: GPL-3.0-or-later
// The blocks that prepare an array's channels: the aligner and the whitener.
#include "stream_block_impl.h"

#include <gnuradio/bss/aligner.h>
#include <gnuradio/bss/core/aligner.h>
#include <gnuradio/bss/core/whitener.h>
#include <gnuradio/bss/whitener.h>

namespace gr::bss
{

template <typename T>
typename aligner<T>::sptr aligner<T>::make(int channels, std::optional<int> max_delay)
{
    const auto create = [=](const bss_listener& listener) {
        auto config = bss_aligner_defaults(channels, sample_type<T>);
        config.max_delay = max_delay.value_or(config.max_delay);
        config.listener = listener;
        bss_stream* stream = nullptr;
        checked(bss_aligner_create, &config, &stream);
        return stream;
    };
    return std::make_shared<plain_stream_block<aligner>>("aligner", channels, channels,
                                                         sample_type<T>, create);
}

template <typename T>
typename whitener<T>::sptr whitener<T>::make(int channels, std::optional<int> outputs,
                                             std::optional<double> memory)
{
    auto config = bss_whitener_defaults(channels, sample_type<T>);
    config.outputs = outputs.value_or(channels);
    config.memory = memory.value_or(config.memory);
    const auto create = [config](const bss_listener&) {
        bss_stream* stream = nullptr;
        checked(bss_whitener_create, &config, &stream);
        return stream;
    };
    return std::make_shared<plain_stream_block<whitener>>(
        "whitener", channels, outputs.value_or(channels), sample_type<T>, create);
}

template class aligner<gr_complex>;
template class aligner<float>;
template class whitener<gr_complex>;
template class whitener<float>;

} // namespace gr::bss
