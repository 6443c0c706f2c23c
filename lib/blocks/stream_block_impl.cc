// SPDX-License-Identifier: GPL-3.0-or-later
#include "stream_block_impl.h"

#include "messages.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/bss/core/clocks.h>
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
    d_produced = d_next_status = 0;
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
    } else if (const uint64_t next = bss_stream_next_frame(d_stream.get(), 0); next > 0) {
        bss_stream_mark_break(d_stream.get(), next); // GNU Radio may have emptied its buffers
    }
    return gr::block::start();
}

void stream_block_impl::hear(const bss_event& event)
{
    if (event.output == BSS_WHOLE_STREAM && std::string_view(event.name) != "slip") {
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

stream_block_impl::supply stream_block_impl::look_at_inputs()
{
    supply inputs{};
    for (int i = 0; i < detail()->ninputs(); i++) {
        const auto reader = detail()->input(i);
        const gr::thread::scoped_lock lock(*reader->mutex());
        inputs.now[i] = reader->items_available();
        inputs.ever[i] = reader->done() ? inputs.now[i] : SIZE_MAX;
    }
    return inputs;
}

void stream_block_impl::forecast(int /*noutput_items*/, gr_vector_int& required)
{
    const std::lock_guard lock(d_mutex); // a command may come from another thread
    const supply inputs = look_at_inputs();
    // Asking for nothing keeps the scheduler calling while the last window drains.
    const bool waits = !bss_stream_pending(d_stream.get()) &&
                       !bss_stream_would_take(d_stream.get(), inputs.now.data()) &&
                       bss_stream_would_take(d_stream.get(), inputs.ever.data());
    for (size_t i = 0; i < required.size(); i++) {
        required[i] = waits && inputs.ever[i] == SIZE_MAX;
    }
}

// The tags on these many items of each input, with their places in the stream as offsets.
std::vector<std::pair<int, gr::tag_t>> stream_block_impl::tags_within(const counts& items)
{
    std::vector<std::pair<int, gr::tag_t>> found;
    std::vector<gr::tag_t> tags;
    for (int input = 0; input < detail()->ninputs(); input++) {
        get_tags_in_window(tags, input, 0, items[input]);
        for (auto& tag : tags) {
            tag.offset += d_next_frames[input] - nitems_read(input);
            found.emplace_back(input, tag);
        }
    }
    return found;
}

void stream_block_impl::mark_breaks(const counts& items)
{
    std::vector<uint64_t> breaks;
    for (const auto& [input, tag] : tags_within(items)) {
        if (marks_a_break(tag)) {
            breaks.push_back(tag.offset);
        }
    }
    std::sort(breaks.begin(), breaks.end());
    for (const uint64_t position : breaks) {
        bss_stream_mark_break(d_stream.get(), position);
    }
}

// Outputs follow the first input's clock, so only that one's time and tuning tags hold for them.
// Other tags pass from any input, once however many inputs carry them.
void stream_block_impl::collect_tags(const counts& items)
{
    for (const auto& [input, tag] : tags_within(items)) {
        const auto [first, last] = d_tags.equal_range(tag.offset);
        const auto same = [&wanted = tag](const auto& other) {
            return other.second.tag.key == wanted.key &&
                   pmt::equal(other.second.tag.value, wanted.value);
        };
        if (input == 0 || (!marks_a_break(tag) && std::none_of(first, last, same))) {
            d_tags.insert({std::max(tag.offset, d_produced), {BSS_WHOLE_STREAM, tag}});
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

int stream_block_impl::work(size_t room, counts items, const float* const* inputs,
                            float* const* outputs)
{
    bss_stream* stream = d_stream.get();
    if (!d_finished && !bss_stream_pending(stream) &&
        !bss_stream_would_take(stream, items.data()) &&
        !bss_stream_would_take(stream, look_at_inputs().ever.data())) {
        bss_stream_finish(stream);
        d_finished = true;
    }
    if (d_finished && !bss_stream_pending(stream)) {
        message_port_pub(status_port(), report());
        return WORK_DONE;
    }
    for (int input = 0; input < detail()->ninputs(); input++) {
        d_next_frames[input] = bss_stream_next_frame(stream, input);
    }
    mark_breaks(items);
    const size_t produced = bss_stream_process_each(stream, inputs, items.data(), outputs, room);
    collect_tags(items);
    place_tags(produced);
    for (int input = 0; input < detail()->ninputs(); input++) {
        consume(input, static_cast<int>(items[input]));
    }
    d_produced += produced;
    if (produced > 0 && d_produced >= d_next_status) {
        d_next_status = d_produced + d_status_interval;
        if (!pmt::is_null(message_subscribers(status_port()))) {
            message_port_pub(status_port(), report());
        }
    }
    return static_cast<int>(produced);
}

int stream_block_impl::general_work(int noutput_items, gr_vector_int& available,
                                    gr_vector_const_void_star& inputs, gr_vector_void_star& outputs)
{
    const std::lock_guard lock(d_mutex);
    try {
        counts items{};
        std::copy(available.begin(), available.end(), items.begin());
        return work(noutput_items, items, reinterpret_cast<const float* const*>(inputs.data()),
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
