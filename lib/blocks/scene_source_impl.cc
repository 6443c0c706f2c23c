// SPDX-License-Identifier: GPL-3.0-or-later
#include "messages.h"
#include "ports.h"

#include <gnuradio/bss/scene_source.h>

#include <mutex>

namespace gr::bss
{

static constexpr uint64_t status_interval = 1 << 14; // frames

class scene_source_impl final : public scene_source
{
public:
    scene_source_impl(bss_sample_type type, const std::vector<signal_settings>& sent, int channels,
                      const channel_settings& channel, bool truth, bool bits);

    void edit_channel(const edit& change) override;
    void set_amplitude(int source, double amplitude) override;
    void set_frequency(int source, double cycles_a_sample) override;
    pmt::pmt_t status() override;

    int general_work(int noutput_items, gr_vector_int& available, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) override;

private:
    pmt::pmt_t report() const;

    const bss_sample_type d_type;
    const size_t d_sources, d_channels, d_signal_ports;
    std::mutex d_mutex; // held while what follows is in use
    channel_settings d_channel;
    const scene_handle d_scene;
    uint64_t d_frames_to_status = 0;
};

scene_source::sptr scene_source::make(bss_sample_type type,
                                      const std::vector<signal_settings>& sent, int channels,
                                      const channel_settings& channel, bool truth, bool bits)
{
    return std::make_shared<scene_source_impl>(type, sent, channels, channel, truth, bits);
}

scene_source_impl::scene_source_impl(bss_sample_type type, const std::vector<signal_settings>& sent,
                                     int channels, const channel_settings& channel, bool truth,
                                     bool bits)
    : gr::block("scene_source", no_ports(), no_ports()), d_type(type), d_sources(sent.size()),
      d_channels(channels), d_signal_ports(d_channels + (truth ? d_sources : 0)),
      d_channel(channel), d_scene(make_scene(sent, d_channels, type, channel))
{
    std::vector<int> sizes(d_signal_ports, static_cast<int>(type * sizeof(float)));
    sizes.resize(d_signal_ports + (bits ? d_sources : 0), sizeof(uint8_t));
    const int ports = static_cast<int>(sizes.size());
    set_output_signature(gr::io_signature::makev(ports, ports, sizes));
    message_port_register_out(pmt::mp("status"));
}

void scene_source_impl::edit_channel(const edit& change)
{
    const std::lock_guard lock(d_mutex);
    auto edited = d_channel;
    change(edited);
    const channel_config config(d_sources, d_channels, d_type, edited);
    checked(bss_scene_set_channel, d_scene.get(), &config);
    d_channel = edited;
    d_frames_to_status = 0;
}

void scene_source_impl::set_amplitude(int source, double amplitude)
{
    const std::lock_guard lock(d_mutex);
    checked(bss_scene_set_amplitude, d_scene.get(), source, amplitude);
}

void scene_source_impl::set_frequency(int source, double cycles_a_sample)
{
    const std::lock_guard lock(d_mutex);
    checked(bss_scene_set_frequency, d_scene.get(), source, cycles_a_sample);
}

pmt::pmt_t scene_source_impl::report() const
{
    pmt::pmt_t dictionary;
    const bss_listener listener = keep_as_dictionary(dictionary);
    bss_scene_report(d_scene.get(), &listener);
    return dictionary;
}

pmt::pmt_t scene_source_impl::status()
{
    const std::lock_guard lock(d_mutex);
    return report();
}

int scene_source_impl::general_work(int noutput_items, gr_vector_int& /*available*/,
                                    gr_vector_const_void_star& /*inputs*/,
                                    gr_vector_void_star& outputs)
{
    const std::lock_guard lock(d_mutex);
    const size_t bit_ports = outputs.size() - d_signal_ports;
    size_t frames = noutput_items;
    for (size_t s = 0; s < bit_ports; s++) {
        if (bss_scene_bits_waiting(d_scene.get(), s) > 0) {
            frames = 0; // a signal with more bits than samples has yet to catch up
        }
    }
    auto* const* ports = reinterpret_cast<float* const*>(outputs.data());
    bss_scene_generate(d_scene.get(), ports,
                       d_signal_ports > d_channels ? ports + d_channels : nullptr, frames);
    for (size_t port = 0; port < outputs.size(); port++) {
        const size_t count =
            port < d_signal_ports
                ? frames
                : bss_scene_take_bits(d_scene.get(), port - d_signal_ports,
                                      static_cast<uint8_t*>(outputs[port]), noutput_items);
        produce(static_cast<int>(port), static_cast<int>(count));
    }
    if (frames >= d_frames_to_status) {
        d_frames_to_status = frames + status_interval;
        if (const auto port = pmt::mp("status"); !pmt::is_null(message_subscribers(port))) {
            message_port_pub(port, report());
        }
    }
    d_frames_to_status -= frames;
    return WORK_CALLED_PRODUCE;
}

} // namespace gr::bss
