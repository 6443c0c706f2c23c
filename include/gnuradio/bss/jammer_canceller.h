// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/bss/stream_block.h>

#include <optional>

namespace gr::bss
{

/*!
 * \brief Removes what stands above the noise, and keeps all the rest.
 *
 * Any thread may freeze, resume or reset it. The `command` port takes the same as a pair
 * (name . value) or a dictionary.
 */
template <typename T>
class BSS_API jammer_canceller : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<jammer_canceller>;

    //! Output i is antenna i less the jammers. See core/jammer_canceller.h for the settings.
    static sptr make(int channels, int outputs = 1, std::optional<double> threshold_db = {},
                     std::optional<int> window = {});

    //! While frozen it keeps the nulls that it has. Blanking goes on.
    virtual void set_frozen(bool frozen) = 0;
    void freeze() { set_frozen(true); }
    void resume() { set_frozen(false); }
    //! Unfreezes, and forgets the status: its warning, its totals and the lowest noise.
    virtual void reset() = 0;
};

using jammer_canceller_cc = jammer_canceller<gr_complex>;
using jammer_canceller_ff = jammer_canceller<float>;

} // namespace gr::bss
