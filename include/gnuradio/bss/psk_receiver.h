// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/core/psk_receiver.h>
#include <gnuradio/bss/receiver_block.h>

namespace gr::bss
{

/*!
 * \brief Receives overlapped PSK signals from one input for each antenna, with an output for each.
 *
 * `output` is "symbols" (complex), "bits" (bytes), "llrs" (floats) or "waveform" (as the input).
 * Each output runs at its own signal's rate, and is idle while it has none. A `found` tag describes
 * a signal at its first item, and a `sync` tag marks the last item of each sync word.
 *
 * The `out` port has the same data as PDUs, each with its signal's description. The `signals`
 * port has a dictionary of lists, with an entry for each output.
 */
class BSS_API psk_receiver : virtual public receiver_block
{
public:
    using sptr = std::shared_ptr<psk_receiver>;

    //! The configuration's `listener` and `waveforms` are not used.
    static sptr make(const bss_psk_receiver_config& config, const std::string& output = "symbols");
};

/*!
 * \brief The same receiver for the Scanner's PDUs, from `pdus` to `out`.
 *
 * Each transmission is received on its own. Any other PDU of complex samples is a whole
 * transmission, at the `rate` in its dictionary or else at the configuration's.
 */
class BSS_API psk_pdu_receiver : virtual public gr::block
{
public:
    using sptr = std::shared_ptr<psk_pdu_receiver>;

    //! There is one complex antenna, and no pins.
    static sptr make(const bss_psk_receiver_config& config, const std::string& output = "symbols");
};

} // namespace gr::bss
