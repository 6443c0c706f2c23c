// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/basic_block.h>
#include <gnuradio/bss/commands.h>

#include <functional>

namespace gr::bss
{

//! Gives a block the port `command`, for a pair (name . value) or a dictionary of them. `carry_out`
//! gets each message's commands in the order to obey them. What is malformed or refused is logged.
void listen_for_commands(gr::basic_block& block, const gr::logger_ptr& logger,
                         const std::function<void(const std::vector<bss_command>&)>& carry_out);

} // namespace gr::bss
