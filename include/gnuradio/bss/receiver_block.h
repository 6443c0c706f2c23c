// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/bss/api.h>

namespace gr::bss
{

/*!
 * \brief What the blocks that turn samples into messages have in common.
 *
 * The `status` port carries a dictionary of counts, each second of signal and at the end. On the
 * first input, an `rx_freq` tag is a retune and an `rx_time` tag marks lost samples.
 */
class BSS_API receiver_block : virtual public gr::block
{
public:
    //! What the `status` port would say now.
    virtual pmt::pmt_t status() = 0;
    //! Why the block stopped early; empty if it did not.
    virtual std::string error() = 0;
};

} // namespace gr::bss
