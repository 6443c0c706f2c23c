// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/bss/channel_controls.h>

namespace gr::bss
{

/*!
 * \brief Simulated signals, as several antennas hear them.
 *
 * The outputs are the antennas, then each true signal if `truth`, then each signal's bits, one to a
 * byte, if `bits`. The `status` port carries the true mixing.
 */
class BSS_API scene_source : virtual public gr::block, public channel_controls
{
public:
    using sptr = std::shared_ptr<scene_source>;

    static sptr make(bss_sample_type type, const std::vector<signal_settings>& sent, int channels,
                     const channel_settings& channel = {}, bool truth = false, bool bits = false);

    //! The noise stays as it is, so a signal can be faded or switched off.
    virtual void set_amplitude(int source, double amplitude) = 0;
    virtual void set_frequency(int source, double cycles_a_sample) = 0;
    virtual pmt::pmt_t status() = 0;
};

} // namespace gr::bss
