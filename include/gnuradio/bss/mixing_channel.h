// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/channel_controls.h>
#include <gnuradio/bss/stream_block.h>

namespace gr::bss
{

//! One input for each source, one output for each antenna. `status` carries the true mixing.
class BSS_API mixing_channel : virtual public stream_block, public channel_controls
{
public:
    using sptr = std::shared_ptr<mixing_channel>;

    static sptr make(bss_sample_type type, int sources, int channels,
                     const channel_settings& channel = {});
};

} // namespace gr::bss
