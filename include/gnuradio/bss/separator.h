// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/settings.h>
#include <gnuradio/bss/stream_block.h>

namespace gr::bss
{

//! One input for each antenna, one output for each overlapped signal.
template <typename T>
class BSS_API separator : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<separator>;

    static sptr make(int channels, int sources, const std::string& method = "auto",
                     bool align = true, const settings& options = {});
};

using separator_cc = separator<gr_complex>;
using separator_ff = separator<float>;

} // namespace gr::bss
