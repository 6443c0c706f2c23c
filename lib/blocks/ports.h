// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/io_signature.h>

namespace gr::bss
{

//! Also what a block starts with, if its ports depend on arguments that are yet to be checked.
inline io_signature::sptr no_ports()
{
    return io_signature::make(0, 0, 0);
}

} // namespace gr::bss
