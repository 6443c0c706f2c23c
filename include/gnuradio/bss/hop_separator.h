// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/settings.h>
#include <gnuradio/bss/stream_block.h>

namespace gr::bss
{

//! One input for each antenna and one output for each hopper, with a `hop` tag on each hop.
template <typename T>
class BSS_API hop_separator : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<hop_separator>;

    static sptr make(int channels, int sources, const settings& options = {});
};

using hop_separator_cc = hop_separator<gr_complex>;
using hop_separator_ff = hop_separator<float>;

} // namespace gr::bss
