// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/core/scanner.h>
#include <gnuradio/bss/receiver_block.h>

namespace gr::bss
{

/*!
 * \brief Finds every transmission in a band, from one input for each antenna.
 *
 * Each piece of a transmission leaves the `pdus` port as a dictionary and complex samples. Besides
 * the core's fields it has `frequency` (the centre plus its offset) and `time` (seconds at its
 * start, by the `rx_time` tags if there are any).
 */
class BSS_API scanner : virtual public receiver_block
{
public:
    using sptr = std::shared_ptr<scanner>;

    //! The configuration's listener is not used. `rx_freq` tags override the centre `frequency`.
    static sptr make(const bss_scanner_config& config, double frequency = 0);

    virtual void set_frequency(double frequency) = 0;
};

} // namespace gr::bss
