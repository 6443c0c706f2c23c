// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/api.h>
#include <gnuradio/sync_block.h>

namespace gr::bss
{

//! An endless orbit of a chaotic map, one sample a step, in the map's own units.
class BSS_API chaos_source : virtual public gr::sync_block
{
public:
    using sptr = std::shared_ptr<chaos_source>;

    //! The parameters are those of bss_chaos_source_config.
    static sptr make(const std::string& map = "logistic", uint64_t seed = 0,
                     double process_noise = -1);
};

} // namespace gr::bss
