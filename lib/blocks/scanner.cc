// SPDX-License-Identifier: GPL-3.0-or-later
#include "messages.h"
#include "ports.h"
#include "receiver_block_impl.h"

#include <gnuradio/bss/scanner.h>

#include <atomic>
#include <map>

namespace gr::bss
{
namespace
{

//! What has been said of one setting, by sample. A transmission is found well after it began.
class setting_history
{
public:
    void add(uint64_t sample, double value)
    {
        d_values[sample] = value;
        if (d_values.size() > most_kept) {
            d_values.erase(d_values.begin());
        }
    }

    double at(uint64_t sample, double otherwise) const
    {
        const auto after = d_values.upper_bound(sample);
        return after == d_values.begin() ? otherwise : std::prev(after)->second;
    }

private:
    static constexpr size_t most_kept = 1024;
    std::map<uint64_t, double> d_values;
};

class scanner_impl : public scanner, public receiver_block_impl
{
public:
    scanner_impl(const bss_scanner_config& config, double frequency)
        : gr::block("scanner", sample_ports(config.antennas, config.type), no_ports()),
          receiver_block_impl(config.rate, factory_of(bss_scanner_create, config)),
          d_input_rate(config.rate), d_centre(frequency)
    {
        d_given_centres.add(0, frequency);
        message_port_register_out(pmt::mp("pdus"));
    }

    void set_frequency(double frequency) override
    {
        if (d_centre.exchange(frequency) != frequency) {
            retune(frequency);
        }
    }

private:
    void see_retune(double frequency, uint64_t sample) override
    {
        d_given_centres.add(sample, frequency);
    }

    void see_restart() override
    {
        d_given_centres = d_tagged_centres = d_epochs = {};
        d_given_centres.add(0, d_centre);
    }

    void see_tag(const gr::tag_t& tag, uint64_t sample) override
    {
        const pmt::pmt_t& value = tag.value;
        if (tag.key == pmt::mp("rx_freq") && (pmt::is_real(value) || pmt::is_integer(value))) {
            d_tagged_centres.add(sample, pmt::to_double(value));
        } else if (tag.key == pmt::mp("rx_time") && is_time(value)) {
            const double seconds = static_cast<double>(pmt::to_uint64(pmt::tuple_ref(value, 0))) +
                                   pmt::to_double(pmt::tuple_ref(value, 1));
            d_epochs.add(sample, seconds - static_cast<double>(sample) / d_input_rate);
        }
    }

    static bool is_time(const pmt::pmt_t& value)
    {
        return pmt::is_tuple(value) && pmt::length(value) == 2 &&
               pmt::is_uint64(pmt::tuple_ref(value, 0)) && pmt::is_real(pmt::tuple_ref(value, 1));
    }

    void publish(const bss_event& event) override
    {
        if (std::string_view(event.name) != "transmission") {
            return;
        }
        const double start = bss_event_field(&event, "start")->number;
        const auto sample = static_cast<uint64_t>(start);
        const double offset = bss_event_field(&event, "offset")->number;
        const bss_field& gains = *bss_event_field(&event, "signature");
        const auto* signature = reinterpret_cast<const std::complex<double>*>(gains.values);

        auto metadata = to_dictionary(event, {"samples", "signature"});
        const auto add = [&](const char* name, const pmt::pmt_t& value) {
            metadata = pmt::dict_add(metadata, pmt::mp(name), value);
        };
        add("signature", pmt::init_c64vector(gains.rows, signature));
        const double centre = d_tagged_centres.at(sample, d_given_centres.at(sample, d_centre));
        add("frequency", pmt::from_double(centre + offset));
        add("time", pmt::from_double(d_epochs.at(sample, 0) + start / d_input_rate));
        message_port_pub(pmt::mp("pdus"),
                         pmt::cons(metadata, to_value(*bss_event_field(&event, "samples"))));
    }

    const double d_input_rate;
    std::atomic<double> d_centre;
    setting_history d_given_centres, d_tagged_centres; // Hz
    setting_history d_epochs;                          // the time of sample 0
};

} // namespace

scanner::sptr scanner::make(const bss_scanner_config& config, double frequency)
{
    return gnuradio::make_block_sptr<scanner_impl>(config, frequency);
}

} // namespace gr::bss
