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

    //! The configuration's listener is not used. With a station's name, each sentence follows a tag
    //! block that has the name and the time: by the latest `rx_time` tag, or else by the clock.
    static sptr make(const bss_ais_receiver_config& config, const std::string& station = "");

    //! Follows a radio that is retuned without an `rx_freq` tag.
    virtual void set_frequency(double frequency) = 0;
};

} // namespace gr::bss
