// SPDX-License-Identifier: GPL-3.0-or-later
#include "messages.h"
#include "receiver_block_impl.h"

#include <gnuradio/bss/ais_receiver.h>
#include <gnuradio/bss/ais_traffic_source.h>
#include <gnuradio/bss/core/ais_transmitter.h>
#include <gnuradio/io_signature.h>

namespace gr::bss
{
namespace
{

pmt::pmt_t to_nmea_pdu(const bss_event& event)
{
    return to_pdu(event, "nmea", {"nmea", "payload"});
}

class ais_receiver_impl : public ais_receiver, public receiver_block_impl
{
public:
    explicit ais_receiver_impl(const bss_ais_receiver_config& config)
        : gr::block("ais_receiver",
                    sample_ports(config.antennas, config.audio ? BSS_REAL : BSS_COMPLEX),
                    gr::io_signature::make(0, 0, 0)),
          receiver_block_impl(config.rate, factory_of(bss_ais_receiver_create, config))
    {
        message_port_register_out(pmt::mp("pdus"));
    }

private:
    void publish(const bss_event& event) override
    {
        message_port_pub(pmt::mp("pdus"), to_nmea_pdu(event));
    }
};

class ais_traffic_source_impl : public ais_traffic_source
{
public:
    ais_traffic_source_impl(size_t antennas, double rate, const settings& options)
        : gr::sync_block("ais_traffic_source", gr::io_signature::make(0, 0, 0),
                         sample_ports(antennas, BSS_COMPLEX))
    {
        const auto send = [](void* block, const bss_event* event) {
            static_cast<ais_traffic_source_impl*>(block)->message_port_pub(pmt::mp("sent"),
                                                                           to_nmea_pdu(*event));
        };
        const auto list = core_settings(options);
        const bss_ais_traffic_config config{antennas, rate, list.data(), list.size(), {send, this}};
        bss_ais_traffic* traffic = nullptr;
        checked(bss_ais_traffic_create, &config, &traffic);
        d_traffic.reset(traffic);
        message_port_register_out(pmt::mp("sent"));
    }

    int work(int noutput_items, gr_vector_const_void_star& /*inputs*/,
             gr_vector_void_star& outputs) override
    {
        bss_ais_traffic_generate(d_traffic.get(), reinterpret_cast<float* const*>(outputs.data()),
                                 noutput_items);
        return noutput_items;
    }

private:
    std::unique_ptr<bss_ais_traffic, void (*)(bss_ais_traffic*)> d_traffic{nullptr,
                                                                           bss_ais_traffic_destroy};
};

} // namespace

ais_receiver::sptr ais_receiver::make(const bss_ais_receiver_config& config)
{
    return gnuradio::make_block_sptr<ais_receiver_impl>(config);
}

ais_traffic_source::sptr ais_traffic_source::make(int antennas, double rate,
                                                  const settings& options)
{
    return gnuradio::make_block_sptr<ais_traffic_source_impl>(std::max(antennas, 0), rate, options);
}

} // namespace gr::bss
