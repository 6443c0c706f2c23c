// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/bss/api.h>
#include <gnuradio/bss/core/metrics.h>

namespace gr::bss
{

/*!
 * \brief A sink that judges a separation against the truth.
 *
 * Each result goes to the `status` port as a dictionary. Each headline figure also has a port of
 * its own, with a PDU of its latest values, which a Qt time sink draws as a curve.
 */
class BSS_API meter : virtual public gr::block
{
public:
    //! The latest result; an empty dictionary before the first.
    virtual pmt::pmt_t status() = 0;
};

/*!
 * \brief SINR and correlation, window by window.
 *
 * The inputs are the separator's outputs, then the true signals, then the antennas, if the gap to
 * the MMSE oracle is wanted. The curves `sinr` and `correlation` follow the worst source.
 */
class BSS_API sinr_meter : virtual public meter
{
public:
    using sptr = std::shared_ptr<sinr_meter>;
    static constexpr int usual_window = 16384; // samples

    static sptr make(bss_sample_type type, int outputs, int sources, int antennas = 0,
                     int window = usual_window, int max_lag = BSS_USUAL_MAX_LAG, int taps = 1);
};

/*!
 * \brief Bit errors.
 *
 * The inputs are the received symbols, one sample each, then each source's true bits. The curve
 * `ber` follows the worst output, window by window.
 */
class BSS_API ber_meter : virtual public meter
{
public:
    using sptr = std::shared_ptr<ber_meter>;
    static constexpr int usual_window = 10 * BSS_ERROR_BLOCK; // symbols

    static sptr make(bss_sample_type type, int outputs, const std::vector<std::string>& modulations,
                     int window = usual_window, int max_lag = BSS_USUAL_MAX_LAG, int64_t skip = 0);

    //! The totals start again with the next window.
    virtual void reset() = 0;
};

/*!
 * \brief The performance index and NMSE of a mixing estimate.
 *
 * `estimate` takes a separator's status, and `truth` that of a scene source or mixing channel. Each
 * estimate is compared with the truth that is nearest in samples, moved on by its drift. The curves
 * are `pi` and `nmse`.
 */
class BSS_API mixing_meter : virtual public meter
{
public:
    using sptr = std::shared_ptr<mixing_meter>;

    static sptr make();
};

} // namespace gr::bss
