// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/commands.h>
#include <pmt/pmt.h>

namespace gr::bss
{

//! The commands in a pair (name . value), or in a dictionary of them, in the order to obey them.
//! Throws std::invalid_argument if any is unknown or malformed.
std::vector<bss_command> to_commands(const pmt::pmt_t& message);

} // namespace gr::bss
