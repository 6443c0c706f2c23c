// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/core/ais_receiver.h>
#include <gnuradio/bss/receiver_block.h>

namespace gr::bss
{

/*!
 * \brief Receives AIS from one input for each antenna, and pulls colliding bursts apart.
 *
 * Each message leaves the `pdus` port as a dictionary and the bytes of its NMEA sentences.
 */
class BSS_API ais_receiver : virtual public receiver_block
{
public:
    using sptr = std::shared_ptr<ais_receiver>;

    //! The configuration's listener is not used.
    static sptr make(const bss_ais_receiver_config& config);
};

} // namespace gr::bss
