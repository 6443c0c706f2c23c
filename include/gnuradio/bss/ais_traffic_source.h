// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/api.h>
#include <gnuradio/bss/settings.h>
#include <gnuradio/sync_block.h>

namespace gr::bss
{

//! Simulated ships on both AIS channels, with an output for each antenna. The `sent` port carries
//! a PDU for each burst, in the form that ais_receiver gives.
class BSS_API ais_traffic_source : virtual public gr::sync_block
{
public:
    using sptr = std::shared_ptr<ais_traffic_source>;

    static sptr make(int antennas, double rate, const settings& options = {});
};

} // namespace gr::bss
