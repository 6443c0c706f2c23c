// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/api.h>
#include <gnuradio/sync_block.h>

namespace gr::bss
{

/*!
 * \brief The fractional Fourier transform of each `length` complex samples.
 *
 * An item is one sample, or with `vectors` a whole frame. A frame that the stream's end cuts short
 * has no transform, and is left out.
 */
class BSS_API frft : virtual public gr::sync_block
{
public:
    using sptr = std::shared_ptr<frft>;

    static sptr make(int length, double order, bool vectors = false);

    //! Takes effect from the next frame.
    virtual void set_order(double order) = 0;
};

} // namespace gr::bss
