// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/stream_block.h>

#include <optional>

namespace gr::bss
{

//! Removes what stands above the noise, and keeps all the rest.
template <typename T>
class BSS_API jammer_canceller : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<jammer_canceller>;

    //! Output i is antenna i less the jammers. See core/jammer_canceller.h for the settings.
    static sptr make(int channels, int outputs = 1, std::optional<double> threshold_db = {},
                     std::optional<int> window = {});
};

using jammer_canceller_cc = jammer_canceller<gr_complex>;
using jammer_canceller_ff = jammer_canceller<float>;

} // namespace gr::bss
