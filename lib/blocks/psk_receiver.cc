// SPDX-License-Identifier: GPL-3.0-or-later
#include "psk_settings.h"
#include "receiver_block_impl.h"

#include <gnuradio/bss/psk_receiver.h>
#include <gnuradio/io_signature.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>

namespace gr::bss
{
namespace
{

//! What one output has yet to write. The receiver gives a whole piece, whatever room there is.
struct port_queue {
    std::vector<uint8_t> bytes;
    size_t written = 0;         // of those bytes
    std::deque<gr::tag_t> tags; // in order; each offset counts from the first of those bytes' items
    pmt::pmt_t description = pmt::PMT_NIL; // of the signal that is on
};

gr::io_signature::sptr signal_ports(size_t signals, size_t item_size)
{
    const auto ports = static_cast<int>(std::clamp<size_t>(signals, 1, BSS_PSK_MAX_SIGNALS));
    return gr::io_signature::make(0, ports, static_cast<int>(item_size));
}

receiver_block_impl::factory psk_factory(const psk_settings& settings)
{
    return [settings](const bss_listener& listener) {
        return receiver_block_impl::factory_of(bss_psk_receiver_create,
                                               settings.config())(listener);
    };
}

class psk_receiver_impl : public psk_receiver, public receiver_block_impl
{
public:
    explicit psk_receiver_impl(const psk_settings& settings)
        : gr::block("psk_receiver",
                    sample_ports(settings.config().antennas, settings.config().type),
                    signal_ports(settings.config().signals, settings.item_size())),
          receiver_block_impl(settings.config().rate, psk_factory(settings)), d_settings(settings),
          d_ports(settings.config().signals)
    {
        set_tag_propagation_policy(TPP_DONT);
        for (int port = 0; port < static_cast<int>(d_ports.size()); port++) {
            set_min_output_buffer(port, 4L * BSS_PSK_MAX_PIECE); // a piece then goes on in one call
        }
        message_port_register_out(pmt::mp("out"));
        message_port_register_out(pmt::mp("signals"));
    }

    bool start() override
    {
        if (std::exchange(d_input_ended, false)) {
            d_ports.assign(d_ports.size(), {});
        }
        return receiver_block_impl::start();
    }

    void forecast(int noutput_items, gr_vector_int& required) override
    {
        receiver_block_impl::forecast(noutput_items, required);
        if (has_output_waiting()) {
            std::fill(required.begin(), required.end(), 0);
        }
    }

    int general_work(int room, gr_vector_int& available, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) override
    {
        if (!has_output_waiting()) {
            if (d_input_ended) {
                return WORK_DONE;
            }
            d_input_ended =
                receiver_block_impl::general_work(room, available, inputs, outputs) == WORK_DONE;
        }
        for (size_t port = 0; port < d_ports.size(); port++) {
            if (port < outputs.size()) {
                write(static_cast<int>(port), static_cast<uint8_t*>(outputs[port]), room);
            } else {
                d_ports[port] = {{}, 0, {}, d_ports[port].description};
            }
        }
        return d_input_ended && outputs.empty() ? WORK_DONE : WORK_CALLED_PRODUCE;
    }

private:
    bool has_output_waiting() const
    {
        return std::any_of(d_ports.begin(), d_ports.end(),
                           [](const port_queue& queue) { return !queue.bytes.empty(); });
    }

    void write(int port, uint8_t* out, size_t room)
    {
        port_queue& queue = d_ports[port];
        const size_t size = d_settings.item_size();
        const size_t first = queue.written / size;
        const size_t count = std::min(room, queue.bytes.size() / size - first);
        std::copy_n(queue.bytes.data() + queue.written, count * size, out);
        for (; !queue.tags.empty() && queue.tags.front().offset < first + count;
             queue.tags.pop_front()) {
            const gr::tag_t& tag = queue.tags.front();
            add_item_tag(port, nitems_written(port) + tag.offset - first, tag.key, tag.value);
        }
        produce(port, static_cast<int>(count));
        queue.written += count * size;
        if (count > 0 && queue.written == queue.bytes.size()) {
            queue.bytes.clear();
            queue.written = 0;
            for (gr::tag_t& tag : queue.tags) {
                tag.offset = 0;
            }
        }
    }

    void tag(port_queue& queue, size_t item, const char* key, const pmt::pmt_t& value) const
    {
        gr::tag_t made;
        made.offset = queue.bytes.size() / d_settings.item_size() + item;
        made.key = pmt::mp(key);
        made.value = value;
        queue.tags.push_back(made);
    }

    void tag_sync_words(port_queue& queue, const bss_event& event, size_t items) const
    {
        const bss_field* ends = bss_event_field(&event, "sync");
        for (size_t i = 0; ends && i < ends->columns; i++) {
            const size_t bits = bss_event_field(&event, "bits")->columns;
            const auto last_bit = static_cast<size_t>(std::max(ends->floats[i] - 1, 0.0F));
            tag(queue, last_bit * items / bits, "sync", pmt::PMT_T);
        }
    }

    // Making a message costs a good part of what receiving its symbols does.
    bool is_connected(const char* port)
    {
        return !pmt::is_null(message_subscribers(pmt::mp(port)));
    }

    void publish(const bss_event& event) override
    {
        port_queue& queue = d_ports.at(event.output);
        const std::string_view name = event.name;
        const bool sending = is_connected("out");
        if (name == "found" || (name != "waveform" && (sending || is_connected("signals")))) {
            queue.description = name == "lost" ? pmt::PMT_NIL : psk_description(event);
            message_port_pub(pmt::mp("signals"), summary());
        }
        if (name == "found") {
            tag(queue, 0, "found", queue.description);
        }
        if (const bss_field* data = d_settings.data(event)) {
            tag_sync_words(queue, event, data->columns);
            queue.bytes.insert(queue.bytes.end(), data->bytes,
                               data->bytes + data->columns * d_settings.item_size());
            if (sending) {
                message_port_pub(pmt::mp("out"), pmt::cons(queue.description, to_value(*data)));
            }
        }
    }

    pmt::pmt_t summary() const
    {
        auto lists = pmt::make_dict();
        for (const char* name : {"modulation", "symbol_rate", "offset", "esn0_db", "ber"}) {
            const auto key = pmt::mp(name);
            const auto none =
                key == pmt::mp("modulation") ? pmt::mp("none") : pmt::from_double(NAN);
            const auto list = pmt::make_vector(d_ports.size(), none);
            for (size_t port = 0; port < d_ports.size(); port++) {
                pmt::vector_set(list, port, pmt::dict_ref(d_ports[port].description, key, none));
            }
            lists = pmt::dict_add(lists, key, list);
        }
        return lists;
    }

    const psk_settings d_settings;
    std::vector<port_queue> d_ports;
    bool d_input_ended = false;
};

} // namespace

psk_receiver::sptr psk_receiver::make(const bss_psk_receiver_config& config,
                                      const std::string& output)
{
    return gnuradio::make_block_sptr<psk_receiver_impl>(psk_settings(config, output));
}

} // namespace gr::bss
