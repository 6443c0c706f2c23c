// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/core/event.h>
#include <pmt/pmt.h>

#include <string_view>

namespace gr::bss
{

//! A matrix is a vector of rows. Text is a symbol, which GNU Radio keeps for ever.
pmt::pmt_t to_value(const bss_field& field);

//! The event's "sample", and its fields but for those named.
pmt::pmt_t to_dictionary(const bss_event& event,
                         std::initializer_list<std::string_view> without = {});

//! That dictionary with the field `data` as a vector; text gives its bytes.
pmt::pmt_t to_pdu(const bss_event& event, const char* data,
                  std::initializer_list<std::string_view> without);

//! A listener that leaves the event it hears in `dictionary`.
bss_listener keep_as_dictionary(pmt::pmt_t& dictionary);

} // namespace gr::bss
