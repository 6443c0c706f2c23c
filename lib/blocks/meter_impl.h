// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ports.h"

#include <gnuradio/bss/meters.h>

#include <map>
#include <mutex>

namespace gr::bss
{

class meter_impl : virtual public meter
{
public:
    pmt::pmt_t status() override;

protected:
    explicit meter_impl(const std::vector<std::string>& curves);
    void publish(const pmt::pmt_t& result);
    void plot(const std::string& curve, double value);

private:
    std::mutex d_mutex;
    pmt::pmt_t d_result = pmt::make_dict();
    std::map<std::string, std::vector<float>> d_curves;
};

/*!
 * \brief A meter that drains each input on its own, into a queue.
 *
 * The truth may thus run far ahead of a branch that holds samples back, and may end before it.
 */
class stream_meter : public meter_impl
{
public:
    bool start() override;
    void forecast(int noutput_items, gr_vector_int& required) override;
    int general_work(int noutput_items, gr_vector_int& available, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) override;

protected:
    //! The inputs move on together in steps: samples, or symbols.
    struct input_layout {
        size_t item_bytes, items_a_step = 1;
        size_t margin = 0;  // steps wanted before and after a window
        uint8_t filler = 0; // stands for what lies outside the stream
    };

    //! The first `skip` steps are not measured.
    stream_meter(const std::vector<std::string>& curves, int window, int64_t skip);
    void set_inputs(const std::vector<input_layout>& layouts);

    //! Each pointer is at its input's leading margin. `end` counts the steps since the start.
    virtual void measure(const uint8_t* const* inputs, size_t steps, uint64_t end) = 0;
    virtual void start_afresh() {}

private:
    struct queue {
        input_layout layout;
        std::vector<uint8_t> bytes;
        size_t head = 0;
        uint64_t items_copied = 0;

        size_t step_bytes() const { return layout.item_bytes * layout.items_a_step; }
        size_t steps() const { return (bytes.size() - head) / step_bytes(); }
        bool lacks(size_t window) const { return steps() < window + 2 * layout.margin; }
    };
    struct supply {
        size_t held, fresh; // items in the buffer: copied already, and not
        bool ended;
    };

    supply supply_of(size_t input);
    bool has_room(const queue& waiting) const;
    void drain(size_t input, const uint8_t* items, size_t available);
    void advance(size_t steps);
    void finish();

    const size_t d_window;
    const uint64_t d_skip;
    std::vector<queue> d_queues;
    uint64_t d_position = 0;
};

} // namespace gr::bss
