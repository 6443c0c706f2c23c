// SPDX-License-Identifier: GPL-3.0-or-later
#include "ports.h"
#include "psk_settings.h"

#include <gnuradio/bss/psk_receiver.h>

#include <map>

namespace gr::bss
{
namespace
{

using receiver_handle = std::unique_ptr<bss_receiver, void (*)(bss_receiver*)>;

// More than this are open only if their last pieces were lost on the way.
constexpr size_t MOST_OPEN = 64;

pmt::pmt_t entry(const pmt::pmt_t& dictionary, const char* name)
{
    return pmt::dict_ref(dictionary, pmt::mp(name), pmt::PMT_NIL);
}

double number(const pmt::pmt_t& dictionary, const char* name, double otherwise)
{
    const pmt::pmt_t value = entry(dictionary, name);
    return pmt::is_real(value) || pmt::is_integer(value) ? pmt::to_double(value) : otherwise;
}

class psk_pdu_receiver_impl : public psk_pdu_receiver
{
public:
    explicit psk_pdu_receiver_impl(psk_settings settings)
        : gr::block("psk_pdu_receiver", no_ports(), no_ports()), d_settings(std::move(settings))
    {
        const auto config = d_settings.config();
        bss_receiver* trial = nullptr;
        checked(bss_psk_receiver_create, &config, &trial);
        bss_receiver_destroy(trial);
        message_port_register_in(pmt::mp("pdus"));
        message_port_register_out(pmt::mp("out"));
        set_msg_handler(pmt::mp("pdus"), [this](const pmt::pmt_t& pdu) { receive(pdu); });
    }

private:
    //! Null if no signal that is wanted can lie in this transmission.
    receiver_handle open()
    {
        auto config = d_settings.config();
        config.rate = number(d_metadata, "rate", config.rate);
        config.known.offset -= number(d_metadata, "offset", 0);
        config.listener = {[](void* block, const bss_event* event) {
                               static_cast<psk_pdu_receiver_impl*>(block)->publish(*event);
                           },
                           this};
        bss_receiver* receiver = nullptr;
        bss_psk_receiver_create(&config, &receiver, nullptr);
        return {receiver, bss_receiver_destroy};
    }

    void receive(const pmt::pmt_t& pdu)
    {
        if (!pmt::is_pdu(pdu) || !pmt::is_c32vector(pmt::cdr(pdu))) {
            if (!std::exchange(d_warned, true)) {
                d_logger->warn("leaving out messages that are not PDUs of complex samples");
            }
            return;
        }
        d_metadata = pmt::car(pdu);
        const auto id = static_cast<long>(number(d_metadata, "id", -1));
        if (entry(d_metadata, "first") != pmt::PMT_F || d_open.count(id) == 0) {
            if (d_open.size() == MOST_OPEN) {
                d_open.erase(d_open.begin());
            }
            d_open.insert_or_assign(id, open());
        }
        const bool last = entry(d_metadata, "last") != pmt::PMT_F;
        if (bss_receiver* receiver = d_open.at(id).get()) {
            size_t count = 0;
            const auto* samples =
                reinterpret_cast<const float*>(pmt::c32vector_elements(pmt::cdr(pdu), count));
            bss_receiver_process(receiver, &samples, count);
            if (last) {
                bss_receiver_finish(receiver);
            }
        }
        if (last) {
            d_open.erase(id);
        }
    }

    //! The signal's description, with its place in the band and what the Scanner knows of it.
    pmt::pmt_t describe(const bss_event& event) const
    {
        auto description = psk_description(event);
        const auto set = [&](const char* name, const pmt::pmt_t& value) {
            if (!pmt::is_null(value)) {
                description = pmt::dict_add(description, pmt::mp(name), value);
            }
        };
        const double within = number(description, "offset", 0);
        for (const char* name : {"offset", "frequency"}) {
            if (pmt::is_real(entry(d_metadata, name))) {
                set(name, pmt::from_double(number(d_metadata, name, 0) + within));
            }
        }
        for (const char* name : {"transmitter", "bearing", "time", "signature"}) {
            set(name, entry(d_metadata, name));
        }
        set("transmission", entry(d_metadata, "id"));
        return description;
    }

    void publish(const bss_event& event)
    {
        if (const bss_field* data = d_settings.data(event)) {
            message_port_pub(pmt::mp("out"), pmt::cons(describe(event), to_value(*data)));
        }
    }

    const psk_settings d_settings;
    std::map<long, receiver_handle> d_open; // by transmission
    pmt::pmt_t d_metadata;                  // of the PDU in hand
    bool d_warned = false;
};

} // namespace

psk_pdu_receiver::sptr psk_pdu_receiver::make(const bss_psk_receiver_config& config,
                                              const std::string& output)
{
    auto single = bss_psk_receiver_defaults(config.rate);
    single.signals = config.signals;
    single.known = config.known;
    single.differential = config.differential;
    single.sync_word = config.sync_word;
    single.survivors = config.survivors;
    single.time_share = config.time_share;
    return gnuradio::make_block_sptr<psk_pdu_receiver_impl>(psk_settings(single, output));
}

} // namespace gr::bss
