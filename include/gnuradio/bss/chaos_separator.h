// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/settings.h>
#include <gnuradio/bss/stream_block.h>

namespace gr::bss
{

/*!
 * \brief One real input that is a sum of chaotic signals, and an output for each of them.
 *
 * Output n lines up with input n, and follows it by at most `delay` samples, a field of the status.
 */
class BSS_API chaos_separator : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<chaos_separator>;

    /*!
     * \param maps    such as "logistic,henon:1.4:0.3"; if empty, they are picked
     * \param sources 0 for as many as the maps, or else two
     * \param method  chaos, epf, upf or bootstrap
     */
    static sptr make(const std::string& maps = "", int sources = 0,
                     const std::string& method = "chaos", settings options = {});
};

} // namespace gr::bss
