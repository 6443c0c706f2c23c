// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "binding.h"

#include <gnuradio/bss/receiver_block.h>

//! The Python class of a block that derives from receiver_block. Its bases are virtual, so pybind11
//! must be told not to take their addresses for the block's own.
template <typename Block>
auto receiver_block_class(py::module_& module, const char* name, const char* description)
{
    return py::class_<Block, gr::bss::receiver_block, std::shared_ptr<Block>>(
        module, name, description, py::multiple_inheritance());
}
