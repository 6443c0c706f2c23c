// SPDX-License-Identifier: GPL-3.0-or-later
#include "ais_keywords.h"
#include "receiver.h"

#include <gnuradio/bss/core/ais_plain.h>
#include <gnuradio/bss/core/ais_transmitter.h>

using gr::bss::checked;
using samples = py::array_t<std::complex<float>, py::array::c_style | py::array::forcecast>;

static bss_ais_payload to_payload(const py::bytes& given)
{
    const std::string bytes = given;
    bss_ais_payload payload;
    checked(bss_ais_from_bytes, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(),
            &payload);
    return payload;
}

static py::bytes from_nmea(const std::string& text)
{
    bss_ais_payload payload;
    checked(bss_ais_from_nmea, text.data(), text.size(), &payload);
    return {reinterpret_cast<const char*>(payload.bytes), payload.size};
}

static std::string to_nmea(const py::bytes& bytes, char channel, unsigned sequence)
{
    const auto payload = to_payload(bytes);
    char text[BSS_AIS_NMEA_SIZE];
    bss_ais_to_nmea(&payload, channel, sequence, text);
    return text;
}

static std::string tag_block(const std::string& station, double time, const std::string& text)
{
    char block[BSS_AIS_TAG_BLOCK_SIZE];
    checked(bss_ais_tag_block, station.c_str(), time, text.c_str(), block);
    return block;
}

static samples transmit(const py::bytes& payload, double rate, double start, double offset,
                        double index, double wander, int preamble, uint64_t seed)
{
    const bss_ais_burst burst{
        to_payload(payload), rate, start, offset, index, wander, preamble, seed};
    size_t length = 0;
    checked(bss_ais_transmit, &burst, nullptr, 0, &length);
    samples out(length);
    checked(bss_ais_transmit, &burst, reinterpret_cast<float*>(out.mutable_data()), length,
            &length);
    return out;
}

static py::tuple traffic(size_t frames, double rate, size_t antennas, const py::dict& options)
{
    py::list bursts;
    const auto settings = to_settings(options);
    const auto list = gr::bss::core_settings(settings);
    const bss_ais_traffic_config config{antennas, rate, list.data(), list.size(),
                                        appending_to(bursts)};
    bss_ais_traffic* created = nullptr;
    checked(bss_ais_traffic_create, &config, &created);
    const std::unique_ptr<bss_ais_traffic, void (*)(bss_ais_traffic*)> source(
        created, bss_ais_traffic_destroy);
    samples out({antennas, frames});
    std::vector<float*> rows(antennas);
    for (size_t m = 0; m < antennas; m++) {
        rows[m] = reinterpret_cast<float*>(out.mutable_data() + m * frames);
    }
    {
        const py::gil_scoped_release unlocked;
        bss_ais_traffic_generate(source.get(), rows.data(), frames);
    }
    return py::make_tuple(out, bursts);
}

static py::list demodulate_plainly(const samples& x, int samples_per_bit)
{
    py::list messages;
    const auto listener = appending_to(messages);
    checked(bss_ais_demodulate_plainly, reinterpret_cast<const float*>(x.data()), x.size(),
            samples_per_bit, &listener);
    return messages;
}

static std::unique_ptr<array_receiver>
receiver(int antennas, double rate, std::optional<double> frequency, bool audio,
         const std::string& iq, std::optional<int> effort, const py::object& live,
         std::optional<int64_t> own_mmsi, bool keep_samples, std::optional<int> threads)
{
    return make_array_receiver(bss_ais_receiver_create,
                               ais_receiver_config(antennas, rate, frequency, audio, iq, effort,
                                                   live, own_mmsi, keep_samples, threads));
}

static const binding ais_part([](py::module_& module) {
    module.def("ais_receiver", receiver);
    module.def("ais_from_nmea", from_nmea);
    module.def("ais_to_nmea", to_nmea);
    module.def("ais_tag_block", tag_block);
    module.def("ais_transmit", transmit);
    module.def("ais_traffic", traffic);
    module.def("ais_demodulate_plainly", demodulate_plainly);
});
