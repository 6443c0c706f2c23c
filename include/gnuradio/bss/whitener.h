// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/stream_block.h>

#include <optional>

namespace gr::bss
{

//! Removes DC, decorrelates the channels and scales them to unit power.
template <typename T>
class BSS_API whitener : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<whitener>;

    //! `outputs` keeps only the strongest dimensions; `memory` is in samples.
    static sptr make(int channels, std::optional<int> outputs = {},
                     std::optional<double> memory = {});
};

using whitener_cc = whitener<gr_complex>;
using whitener_ff = whitener<float>;

} // namespace gr::bss
