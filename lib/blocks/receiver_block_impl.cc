// SPDX-License-Identifier: GPL-3.0-or-later
#include "receiver_block_impl.h"

#include "messages.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/io_signature.h>

#include <algorithm>
#include <climits>

namespace gr::bss
{

// Samples that stay in each input, already used, as the block's history. The scheduler never calls
// a sink whose input is empty, and what is sent from stop() may be lost; with one kept there is a
// last call, for the last messages. More would enlarge the buffers, which unlock() empties.
constexpr int KEPT = 1;
constexpr double USUAL_RATE = 1e6; // stands in for a rate of 1, which says nothing of time

gr::io_signature::sptr sample_ports(size_t count, bss_sample_type type)
{
    const auto ports = static_cast<int>(std::clamp<size_t>(count, 1, BSS_MAX_CHANNELS));
    return gr::io_signature::make(ports, ports, static_cast<int>(type * sizeof(float)));
}

receiver_block_impl::receiver_block_impl(double rate, factory create)
    : d_status_interval(rate == 1 ? USUAL_RATE : rate), d_create(std::move(create))
{
    set_history(KEPT + 1);
    restart();
    message_port_register_out(pmt::mp("status"));
}

void receiver_block_impl::restart()
{
    const auto relay = [](void* block, const bss_event* event) {
        static_cast<receiver_block_impl*>(block)->hear(*event);
    };
    d_receiver.reset(d_create({relay, this}));
    d_frames = d_last_status = 0;
    d_finished = false;
    d_error.clear();
    if (d_frequency) {
        bss_receiver_retune(d_receiver.get(), *d_frequency);
    }
}

void receiver_block_impl::retune(double frequency)
{
    const std::lock_guard lock(d_mutex);
    d_frequency = frequency;
    bss_receiver_retune(d_receiver.get(), frequency);
    see_retune(frequency, d_frames);
}

bool receiver_block_impl::start()
{
    // After a mere pause (stop, or lock and unlock) the receiver goes on where it was.
    const std::lock_guard lock(d_mutex);
    if (d_finished) {
        restart();
        see_restart();
    } else if (d_frames > 0) {
        bss_receiver_mark_break(d_receiver.get()); // GNU Radio may have emptied its buffers
    }
    return gr::block::start();
}

void receiver_block_impl::hear(const bss_event& event)
{
    try {
        if (std::string_view(event.name) == "overload") {
            d_logger->warn("overloaded: giving up the hardest work to keep up ({} times so far)",
                           bss_event_field(&event, "shed")->number);
        } else if (d_error.empty()) {
            publish(event);
        }
    } catch (const std::exception& failure) {
        // An exception cannot pass through the core, and one that left work() would hang the run.
        d_error = failure.what();
        d_logger->error("{}", d_error);
    }
}

pmt::pmt_t receiver_block_impl::report() const
{
    pmt::pmt_t dictionary;
    const bss_listener listener = keep_as_dictionary(dictionary);
    bss_receiver_report(d_receiver.get(), &listener);
    return dictionary;
}

pmt::pmt_t receiver_block_impl::status()
{
    const std::lock_guard lock(d_mutex);
    return report();
}

std::string receiver_block_impl::error()
{
    const std::lock_guard lock(d_mutex);
    return d_error;
}

bool receiver_block_impl::ends_within(int input, int items)
{
    const auto reader = detail()->input(input);
    const gr::thread::scoped_lock lock(*reader->mutex());
    return reader->done() && reader->items_available() <= items;
}

void receiver_block_impl::forecast(int /*noutput_items*/, gr_vector_int& required)
{
    for (size_t input = 0; input < required.size(); input++) {
        required[input] = ends_within(static_cast<int>(input), INT_MAX) ? KEPT : KEPT + 1;
    }
}

void receiver_block_impl::receive(const gr_vector_const_void_star& inputs, size_t from, size_t to)
{
    const float* channels[BSS_MAX_CHANNELS];
    for (size_t input = 0; input < inputs.size(); input++) {
        channels[input] = static_cast<const float*>(inputs[input]) +
                          (KEPT + from) * bss_receiver_type(d_receiver.get());
    }
    bss_receiver_process(d_receiver.get(), channels, to - from);
    d_frames += to - from;
}

void receiver_block_impl::receive_with_tags(const gr_vector_const_void_star& inputs, size_t frames)
{
    static const auto tuning = pmt::mp("rx_freq");
    static const auto gap = pmt::mp("rx_time");
    std::vector<gr::tag_t> tags;
    get_tags_in_window(tags, 0, 0, frames);
    std::stable_sort(tags.begin(), tags.end(), gr::tag_t::offset_compare);
    size_t done = 0;
    for (const auto& tag : tags) {
        const size_t place = tag.offset - nitems_read(0);
        receive(inputs, done, place);
        done = place;
        if (tag.key == tuning && (pmt::is_real(tag.value) || pmt::is_integer(tag.value))) {
            bss_receiver_retune(d_receiver.get(),
                                tagged_centre(pmt::to_double(tag.value), d_frames));
        } else if (tag.key == gap && d_frames > 0) {
            bss_receiver_mark_break(d_receiver.get());
        }
        see_tag(tag, d_frames);
    }
    receive(inputs, done, frames);
}

int receiver_block_impl::general_work(int /*noutput_items*/, gr_vector_int& available,
                                      gr_vector_const_void_star& inputs,
                                      gr_vector_void_star& /*outputs*/)
{
    const std::lock_guard lock(d_mutex);
    const int items = *std::min_element(available.begin(), available.end());
    for (size_t input = 0; input < available.size(); input++) {
        d_finished |= ends_within(static_cast<int>(input), items);
    }
    const int frames = items - KEPT;
    receive_with_tags(inputs, frames);
    consume_each(frames);
    d_finished |= !d_error.empty();
    if (d_finished) {
        bss_receiver_finish(d_receiver.get());
    }
    if (d_finished || static_cast<double>(d_frames - d_last_status) >= d_status_interval) {
        d_last_status = d_frames;
        message_port_pub(pmt::mp("status"), report());
    }
    return d_finished ? WORK_DONE : frames;
}

} // namespace gr::bss
