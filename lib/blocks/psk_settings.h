// SPDX-License-Identifier: GPL-3.0-or-later
// What the PSK receiver's two blocks share.
#pragma once

#include "messages.h"

#include <gnuradio/bss/core/psk_receiver.h>
#include <gnuradio/bss/settings.h>

namespace gr::bss
{

//! A configuration that owns its sync word, and the choice of what is given out.
class psk_settings
{
public:
    psk_settings(const bss_psk_receiver_config& config, const std::string& output)
        : d_config(config), d_sync_word(config.sync_word ? config.sync_word : ""),
          d_field(output == "waveform" ? "samples" : output)
    {
        if (output != "symbols" && output != "bits" && output != "llrs" && output != "waveform") {
            throw std::invalid_argument("output must be symbols, bits, llrs or waveform, not '" +
                                        output + "'");
        }
        d_config.waveforms = output == "waveform";
    }

    //! It points into this object.
    bss_psk_receiver_config config() const
    {
        auto config = d_config;
        config.sync_word = d_sync_word.empty() ? nullptr : d_sync_word.c_str();
        return config;
    }

    size_t item_size() const
    {
        const size_t floats = d_field == "llrs" ? 1 : d_config.waveforms ? d_config.type : 2;
        return d_field == "bits" ? 1 : floats * sizeof(float);
    }

    //! The event's field that is to be given out; null if it has none, or an empty one.
    const bss_field* data(const bss_event& event) const
    {
        const bss_field* field = bss_event_field(&event, d_field.c_str());
        return field && field->columns > 0 ? field : nullptr;
    }

private:
    bss_psk_receiver_config d_config;
    std::string d_sync_word, d_field;
};

inline pmt::pmt_t psk_description(const bss_event& event)
{
    return pmt::dict_add(to_dictionary(event, {"symbols", "bits", "llrs", "samples"}),
                         pmt::mp("output"), pmt::from_long(event.output));
}

} // namespace gr::bss
