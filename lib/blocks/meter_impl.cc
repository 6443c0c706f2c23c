// SPDX-License-Identifier: GPL-3.0-or-later
#include "meter_impl.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/buffer_reader.h>

#include <algorithm>

namespace gr::bss
{

static constexpr size_t points_in_a_curve = 100;
static constexpr int shortest_window = 256, longest_window = 1 << 22; // steps
static constexpr size_t longest_lead = 1 << 22; // steps; an input that is further ahead waits

meter_impl::meter_impl(const std::vector<std::string>& curves)
{
    message_port_register_out(pmt::mp("status"));
    for (const auto& curve : curves) {
        message_port_register_out(pmt::mp(curve));
    }
}

pmt::pmt_t meter_impl::status()
{
    const std::lock_guard lock(d_mutex);
    return d_result;
}

void meter_impl::publish(const pmt::pmt_t& result)
{
    message_port_pub(pmt::mp("status"), result);
    const std::lock_guard lock(d_mutex);
    d_result = result;
}

void meter_impl::plot(const std::string& curve, double value)
{
    auto& points = d_curves[curve];
    if (points.size() == points_in_a_curve) {
        points.erase(points.begin());
    }
    points.push_back(static_cast<float>(value));
    message_port_pub(pmt::mp(curve),
                     pmt::cons(pmt::make_dict(), pmt::init_f32vector(points.size(), points)));
}

stream_meter::stream_meter(const std::vector<std::string>& curves, int window, int64_t skip)
    : meter_impl(curves), d_window(window), d_skip(skip)
{
    if (window < shortest_window || window > longest_window) {
        throw std::invalid_argument("window must be from " + std::to_string(shortest_window) +
                                    " to " + std::to_string(longest_window) + ", not " +
                                    std::to_string(window));
    }
    if (skip < 0) {
        throw std::invalid_argument("skip must be at least 0, not " + std::to_string(skip));
    }
}

void stream_meter::set_inputs(const std::vector<input_layout>& layouts)
{
    std::vector<int> sizes;
    for (const auto& layout : layouts) {
        d_queues.push_back({layout, {}});
        sizes.push_back(static_cast<int>(layout.item_bytes));
    }
    const int count = static_cast<int>(sizes.size());
    set_input_signature(gr::io_signature::makev(count, count, sizes));
}

// GNU Radio empties its buffers when a flowgraph is stopped or locked, so the queues end there too.
bool stream_meter::start()
{
    for (size_t i = 0; i < d_queues.size(); i++) {
        queue& waiting = d_queues[i];
        waiting.bytes.assign(waiting.layout.margin * waiting.step_bytes(), waiting.layout.filler);
        waiting.head = 0;
        waiting.items_copied = nitems_read(i);
    }
    d_position = 0;
    start_afresh();
    return meter_impl::start();
}

stream_meter::supply stream_meter::supply_of(size_t input)
{
    const size_t held = d_queues[input].items_copied - nitems_read(input);
    const auto reader = detail()->input(input);
    const gr::thread::scoped_lock lock(*reader->mutex());
    const size_t available = reader->items_available();
    const size_t fresh = available - std::min(held, available);
    return {held, fresh, reader->done() && fresh == 0};
}

bool stream_meter::has_room(const queue& waiting) const
{
    return waiting.lacks(d_window + longest_lead);
}

// Any fresh item is reason to be called. Failing that, wait on an input that the window lacks.
void stream_meter::forecast(int /*noutput_items*/, gr_vector_int& required)
{
    std::fill(required.begin(), required.end(), 0);
    for (size_t i = 0; i < d_queues.size(); i++) {
        const supply input = supply_of(i);
        if (input.fresh > 0 && has_room(d_queues[i])) {
            std::fill(required.begin(), required.end(), 0);
            return;
        }
        if (d_queues[i].lacks(d_window) && !input.ended) {
            required[i] = static_cast<int>(input.held + 1);
        }
    }
}

// The scheduler ends a sink once any input is done and empty, so one item is always left there.
void stream_meter::drain(size_t input, const uint8_t* items, size_t available)
{
    queue& waiting = d_queues[input];
    const size_t held = waiting.items_copied - nitems_read(input);
    if (available > held && has_room(waiting)) {
        const size_t size = waiting.layout.item_bytes;
        waiting.bytes.insert(waiting.bytes.end(), items + held * size, items + available * size);
        waiting.items_copied += available - held;
        consume(static_cast<int>(input), static_cast<int>(available - 1));
    }
}

void stream_meter::advance(size_t steps)
{
    if (d_position < d_skip) {
        steps = std::min<uint64_t>(steps, d_skip - d_position);
    } else {
        std::vector<const uint8_t*> inputs;
        inputs.reserve(d_queues.size());
        for (const queue& waiting : d_queues) {
            inputs.push_back(waiting.bytes.data() + waiting.head);
        }
        measure(inputs.data(), steps, d_position + steps);
    }
    d_position += steps;
    for (queue& waiting : d_queues) {
        waiting.head += steps * waiting.step_bytes();
        if (waiting.head > waiting.bytes.size() / 2) {
            waiting.bytes.erase(waiting.bytes.begin(), waiting.bytes.begin() + waiting.head);
            waiting.head = 0;
        }
    }
}

// What is left over is measured too, unless it is too short to say anything.
void stream_meter::finish()
{
    size_t left = SIZE_MAX;
    for (queue& waiting : d_queues) {
        const size_t margin = waiting.layout.margin;
        left = std::min(left, waiting.steps() - margin);
        waiting.bytes.resize(waiting.bytes.size() + margin * waiting.step_bytes(),
                             waiting.layout.filler);
    }
    const uint64_t end = d_position + left;
    while (d_position + shortest_window <= end) {
        advance(std::min<uint64_t>(d_window, end - d_position));
    }
}

int stream_meter::general_work(int /*noutput_items*/, gr_vector_int& available,
                               gr_vector_const_void_star& inputs, gr_vector_void_star& /*outputs*/)
{
    try {
        for (size_t i = 0; i < d_queues.size(); i++) {
            drain(i, static_cast<const uint8_t*>(inputs[i]), available[i]);
        }
        const auto lacking = [this](const queue& waiting) { return waiting.lacks(d_window); };
        while (std::none_of(d_queues.begin(), d_queues.end(), lacking)) {
            advance(d_window);
        }
        for (size_t i = 0; i < d_queues.size(); i++) {
            if (lacking(d_queues[i]) && !supply_of(i).ended) {
                return 0;
            }
        }
        finish();
    } catch (const std::exception& failure) {
        // An exception that left here would hang the flowgraph.
        d_logger->error("{}", failure.what());
    }
    return WORK_DONE;
}

} // namespace gr::bss
