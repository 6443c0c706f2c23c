// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "binding.h"

#include <gnuradio/bss/core/receiver.h>

//! A receiver's `live` argument: the share of real time that the work may take, or True for the
//! usual share.
inline double to_time_share(const py::object& live)
{
    return live.is(py::bool_(true)) ? BSS_LIVE_TIME_SHARE : py::float_(live).cast<double>();
}
