// SPDX-License-Identifier: GPL-3.0-or-later
#include "messages.h"
#include "receiver_block_impl.h"

#include <gnuradio/bss/ais_receiver.h>
#include <gnuradio/bss/ais_traffic_source.h>
#include <gnuradio/bss/core/ais_transmitter.h>
#include <gnuradio/io_signature.h>

#include <atomic>
#include <ctime>
#include <sstream>

namespace gr::bss
{
namespace
{

// UNIX seconds. Outside these, a radio is counting from when it was switched on.
constexpr double EARLIEST_TIME = 9e8;
constexpr double LATEST_TIME = 1e10;

pmt::pmt_t to_nmea_pdu(const bss_event& event)
{
    return to_pdu(event, "nmea", {"nmea", "payload"});
}

class ais_receiver_impl : public ais_receiver, public receiver_block_impl
{
public:
    ais_receiver_impl(const bss_ais_receiver_config& config, std::string station)
        : gr::block("ais_receiver",
                    sample_ports(config.antennas, config.audio ? BSS_REAL : BSS_COMPLEX),
                    gr::io_signature::make(0, 0, 0)),
          receiver_block_impl(config.rate, factory_of(bss_ais_receiver_create, config)),
          d_rate(config.rate), d_station(std::move(station)), d_given(config.frequency)
    {
        tag_block(clock_time()); // refuses a name that is too long
        message_port_register_out(pmt::mp("pdus"));
    }

    void set_frequency(double frequency) override
    {
        d_given = frequency;
        retune(frequency);
    }

    bool stop() override
    {
        const auto counts = status();
        const auto field = [&](const char* name) {
            return pmt::dict_ref(counts, pmt::mp(name), pmt::PMT_NIL);
        };
        if (pmt::to_long(field("messages")) == 0 && pmt::to_double(field("seconds")) >= 1) {
            d_logger->warn("nothing received: {}", pmt::symbol_to_string(field("assumption")));
        }
        return gr::block::stop();
    }

private:
    static double clock_time() { return static_cast<double>(std::time(nullptr)); }

    std::string tag_block(double time) const
    {
        char block[BSS_AIS_TAG_BLOCK_SIZE];
        checked(bss_ais_tag_block, d_station.c_str(), time, nullptr, block);
        return block;
    }

    pmt::pmt_t tagged_sentences(const bss_event& event) const
    {
        const double time = d_start_time + bss_event_field(&event, "time")->number;
        const std::string block =
            tag_block(time > EARLIEST_TIME && time < LATEST_TIME ? time : clock_time());
        std::istringstream sentences(bss_event_field(&event, "nmea")->text);
        std::string text;
        for (std::string line; std::getline(sentences, line);) {
            text.append(block).append(line).append("\n");
        }
        return pmt::init_u8vector(text.size(), reinterpret_cast<const uint8_t*>(text.data()));
    }

    void publish(const bss_event& event) override
    {
        const auto pdu = to_nmea_pdu(event);
        message_port_pub(pmt::mp("pdus"), d_station.empty()
                                              ? pdu
                                              : pmt::cons(pmt::car(pdu), tagged_sentences(event)));
    }

    // Tags pass through a translating filter unchanged. So the frequency that the user gave holds
    // at the start of a run, and later tags move it by as much as the radio moved.
    double tagged_centre(double frequency, uint64_t frame) override
    {
        if (frame == 0 && !std::isnan(d_given)) {
            d_translation = d_given - frequency;
        }
        return frequency + d_translation;
    }

    void see_tag(const gr::tag_t& tag, uint64_t frame) override
    {
        if (tag.key != pmt::mp("rx_time") || !pmt::is_tuple(tag.value) ||
            pmt::length(tag.value) != 2) {
            return;
        }
        const auto whole = pmt::tuple_ref(tag.value, 0);
        const auto fraction = pmt::tuple_ref(tag.value, 1);
        if (pmt::is_uint64(whole) && pmt::is_real(fraction)) {
            d_start_time = static_cast<double>(pmt::to_uint64(whole)) + pmt::to_double(fraction) -
                           static_cast<double>(frame) / d_rate;
        }
    }

    const double d_rate;
    const std::string d_station;
    std::atomic<double> d_given; // Hz, or NaN
    double d_translation = 0;    // Hz from the radio's centre to this input's
    double d_start_time = NAN;   // UNIX seconds at frame 0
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

ais_receiver::sptr ais_receiver::make(const bss_ais_receiver_config& config,
                                      const std::string& station)
{
    return gnuradio::make_block_sptr<ais_receiver_impl>(config, station);
}

ais_traffic_source::sptr ais_traffic_source::make(int antennas, double rate,
                                                  const settings& options)
{
    return gnuradio::make_block_sptr<ais_traffic_source_impl>(std::max(antennas, 0), rate, options);
}

} // namespace gr::bss
