// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "binding.h"

#include <gnuradio/bss/stream_block.h>

//! The Python class of a block that derives from stream_block.
template <typename Block>
using stream_block_class =
    py::class_<Block, gr::bss::stream_block, gr::block, std::shared_ptr<Block>>;
