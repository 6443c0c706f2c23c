// SPDX-License-Identifier: GPL-3.0-or-later
#include "stream_block_impl.h"

#include <gnuradio/bss/core/jammer_canceller.h>
#include <gnuradio/bss/jammer_canceller.h>

namespace gr::bss
{

template <typename T>
typename jammer_canceller<T>::sptr jammer_canceller<T>::make(int channels, int outputs,
                                                             std::optional<double> threshold_db,
                                                             std::optional<int> window)
{
    auto config = bss_jammer_canceller_defaults(channels, sample_type<T>);
    config.outputs = outputs;
    config.threshold_db = threshold_db.value_or(config.threshold_db);
    config.window = window.value_or(config.window);
    const auto create = [config](const bss_listener&) {
        bss_stream* stream = nullptr;
        checked(bss_jammer_canceller_create, &config, &stream);
        return stream;
    };
    return std::make_shared<plain_stream_block<jammer_canceller>>("jammer_canceller", channels,
                                                                  outputs, sample_type<T>, create);
}

template class jammer_canceller<gr_complex>;
template class jammer_canceller<float>;

} // namespace gr::bss
