// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/commands.h>
#include <gnuradio/bss/settings.h>
#include <gnuradio/bss/stream_block.h>

namespace gr::bss
{

/*!
 * \brief One input for each antenna, one output for each overlapped signal.
 *
 * Any thread may call the setters; one that is refused throws. The `command` port takes the same
 * as a pair (name . value) or a dictionary: freeze, resume, reset, band and pin.
 */
template <typename T>
class BSS_API separator : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<separator>;

    //! With a `rate`, frequencies are in hertz; with 0, in cycles a sample.
    static sptr make(int channels, int sources, const std::string& method = "auto",
                     bool align = true, const settings& options = {}, double rate = 0);

    //! While frozen it goes on applying the weights that it has, and learns nothing.
    virtual void set_frozen(bool frozen) = 0;
    void freeze() { set_frozen(true); }
    void resume() { set_frozen(false); }
    //! Forgets the signals and acquires afresh. The band and the pins stay.
    virtual void reset() = 0;
    virtual void set_band(const band& wanted) = 0;
    //! Outputs that are not listed are freed.
    virtual void set_pins(const pins& wanted) = 0;
};

using separator_cc = separator<gr_complex>;
using separator_ff = separator<float>;

} // namespace gr::bss
