// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/settings.h>
#include <gnuradio/bss/stream_block.h>

namespace gr::bss
{

//! One input for each antenna and one output for each chirp, with a `chirp` tag on each sweep.
template <typename T>
class BSS_API chirp_separator : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<chirp_separator>;

    static sptr make(int channels, int sources, const settings& options = {});
};

using chirp_separator_cc = chirp_separator<gr_complex>;
using chirp_separator_ff = chirp_separator<float>;

} // namespace gr::bss
