// SPDX-License-Identifier: GPL-3.0-or-later
#include "stream_block_impl.h"

#include "messages.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/io_signature.h>

#include <algorithm>

namespace gr::bss
{

static const pmt::pmt_t& status_port()
{
    static const auto port = pmt::mp("status");
    return port;
}

// Radios send these after an overflow or a retune.
static bool marks_a_break(const gr::tag_t& tag)
{
    static const pmt::pmt_t keys[] = {pmt::mp("rx_time"), pmt::mp("rx_freq"), pmt::mp("rx_rate")};
    return std::find(std::begin(keys), std::end(keys), tag.key) != std::end(keys);
}

static gr::io_signature::sptr ports(int count, bss_sample_type type)
{
    // A count out of range is for the core to refuse, in its own words.
    count = std::clamp(count, 1, BSS_MAX_CHANNELS);
    return gr::io_signature::make(count, count, static_cast<int>(type * sizeof(float)));
}

stream_block_impl::stream_block_impl(int inputs, int outputs, bss_sample_type type,
                                     stream_factory create)
    : d_create(std::move(create))
{
    if (outputs < 1) {
        throw std::invalid_argument(name() + " needs at least 1 output, not " +
                                    std::to_string(outputs));
    }
    set_input_signature(ports(inputs, type));
    set_output_signature(ports(outputs, type));
    restart();
    set_tag_propagation_policy(TPP_DONT);
    message_port_register_out(status_port());
}

void stream_block_impl::restart()
{
    const auto relay = [](void* block, const bss_event* event) {
        static_cast<stream_block_impl*>(block)->hear(*event);
    };
    d_stream.reset(d_create({relay, this}));
    d_tags.clear();
    d_consumed = d_produced = d_next_status = 0;
    d_finished = false;
    d_error.clear();
}

bool stream_block_impl::start()
{
    // After a mere pause (stop, or lock and unlock) the stream goes on where it was.
    const std::lock_guard lock(d_mutex);
    if (d_finished) {
        restart();
        restore_settings();
    } else if (d_consumed > 0) {
        bss_stream_mark_break(d_stream.get(), d_consumed); // GNU Radio may have emptied its buffers
    }
    return gr::block::start();
}

void stream_block_impl::hear(const bss_event& event)
{
    if (event.output == BSS_WHOLE_STREAM) {
        d_next_status = 0;
        return;
    }
    gr::tag_t tag;
    tag.key = pmt::intern(event.name);
    tag.value = to_dictionary(event);
    tag.srcid = alias_pmt();
    d_tags.insert({std::max(event.sample, d_produced), {event.output, tag}});
}

pmt::pmt_t stream_block_impl::report() const
{
    pmt::pmt_t dictionary;
    const bss_listener listener = keep_as_dictionary(dictionary);
    bss_stream_report(d_stream.get(), &listener);
    return dictionary;
}

pmt::pmt_t stream_block_impl::status()
{
    const std::lock_guard lock(d_mutex);
    return report();
}

std::string stream_block_impl::error()
{
    const std::lock_guard lock(d_mutex);
    return d_error;
}

bool stream_block_impl::input_has_ended()
{
    for (int i = 0; i < detail()->ninputs(); i++) {
        const auto reader = detail()->input(i);
        const gr::thread::scoped_lock lock(*reader->mutex());
        if (reader->done() && reader->items_available() == 0) {
            return true;
        }
    }
    return false;
}

void stream_block_impl::forecast(int /*noutput_items*/, gr_vector_int& required)
{
    const std::lock_guard lock(d_mutex); // a command may come from another thread
    // Asking for nothing keeps the scheduler calling while the last window drains.
    const bool draining = bss_stream_pending(d_stream.get()) || input_has_ended();
    std::fill(required.begin(), required.end(), draining ? 0 : 1);
}

void stream_block_impl::mark_breaks(size_t frames)
{
    std::vector<gr::tag_t> tags;
    std::vector<uint64_t> breaks;
    for (int input = 0; input < detail()->ninputs(); input++) {
        get_tags_in_window(tags, input, 0, frames);
        for (const auto& tag : tags) {
            if (marks_a_break(tag)) {
                breaks.push_back(d_consumed + tag.offset - nitems_read(input));
            }
        }
    }
    std::sort(breaks.begin(), breaks.end());
    for (const uint64_t position : breaks) {
        bss_stream_mark_break(d_stream.get(), position);
    }
}

// Outputs follow the first input's clock, so only that one's time and tuning tags hold for them.
// Other tags pass from any input, once however many inputs carry them.
void stream_block_impl::collect_tags(size_t frames)
{
    std::vector<gr::tag_t> tags;
    for (int input = 0; input < detail()->ninputs(); input++) {
        get_tags_in_window(tags, input, 0, frames);
        for (const auto& tag : tags) {
            const uint64_t position = d_consumed + tag.offset - nitems_read(input);
            const auto [first, last] = d_tags.equal_range(position);
            const auto same = [&tag](const auto& other) {
                return other.second.tag.key == tag.key &&
                       pmt::equal(other.second.tag.value, tag.value);
            };
            if (input == 0 || (!marks_a_break(tag) && std::none_of(first, last, same))) {
                d_tags.insert({position, {BSS_WHOLE_STREAM, tag}});
            }
        }
    }
}

void stream_block_impl::place_tags(size_t frames)
{
    const auto end = d_tags.lower_bound(d_produced + frames);
    for (auto entry = d_tags.begin(); entry != end; entry = d_tags.erase(entry)) {
        auto& [target, tag] = entry->second;
        for (int output = 0; output < detail()->noutputs(); output++) {
            if (target == BSS_WHOLE_STREAM || target == output) {
                tag.offset = nitems_written(output) + entry->first - d_produced;
                add_item_tag(output, tag);
            }
        }
    }
}

int stream_block_impl::work(size_t room, size_t frames, const float* const* inputs,
                            float* const* outputs)
{
    if (frames == 0 && !d_finished && input_has_ended()) {
        bss_stream_finish(d_stream.get());
        d_finished = true;
    }
    if (d_finished && !bss_stream_pending(d_stream.get())) {
        message_port_pub(status_port(), report());
        return WORK_DONE;
    }
    mark_breaks(frames);
    const auto done = bss_stream_process(d_stream.get(), inputs, frames, outputs, room);
    collect_tags(done.consumed);
    place_tags(done.produced);
    consume_each(static_cast<int>(done.consumed));
    d_consumed += done.consumed;
    d_produced += done.produced;
    if (done.produced > 0 && d_produced >= d_next_status) {
        d_next_status = d_produced + d_status_interval;
        if (!pmt::is_null(message_subscribers(status_port()))) {
            message_port_pub(status_port(), report());
        }
    }
    return static_cast<int>(done.produced);
}

int stream_block_impl::general_work(int noutput_items, gr_vector_int& available,
                                    gr_vector_const_void_star& inputs, gr_vector_void_star& outputs)
{
    const std::lock_guard lock(d_mutex);
    try {
        return work(noutput_items, *std::min_element(available.begin(), available.end()),
                    reinterpret_cast<const float* const*>(inputs.data()),
                    reinterpret_cast<float* const*>(outputs.data()));
    } catch (const std::exception& failure) {
        // An exception that left here would hang the flowgraph.
        d_error = failure.what();
        d_finished = true;
        d_logger->error("{}", d_error);
        return WORK_DONE;
    }
}

} // namespace gr::bss
