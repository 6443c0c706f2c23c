// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/stream_block.h>

#include <optional>

namespace gr::bss
{

//! Lines the channels up with the first, in delay, sample clock and frequency.
template <typename T>
class BSS_API aligner : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<aligner>;

    //! `max_delay` is in samples, either way.
    static sptr make(int channels, std::optional<int> max_delay = {});
};

using aligner_cc = aligner<gr_complex>;
using aligner_ff = aligner<float>;

} // namespace gr::bss
