// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/bss/api.h>
#include <gnuradio/bss/core/base.h>

namespace gr::bss
{

/*!
 * \brief A stream of the C core as a block: as many samples out as in, tags in place.
 *
 * The `status` port carries a dictionary, regularly and at the end. Events on one output become
 * tags there, named after the event.
 */
class BSS_API stream_block : virtual public gr::block
{
public:
    //! What the `status` port would say now.
    virtual pmt::pmt_t status() = 0;
    //! Why the block stopped early; empty if it did not.
    virtual std::string error() = 0;
    //! Samples between status messages.
    virtual void set_status_interval(uint64_t samples) = 0;
};

} // namespace gr::bss
