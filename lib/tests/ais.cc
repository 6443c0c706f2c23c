// SPDX-License-Identifier: GPL-3.0-or-later
// The AIS receiver's C API, here so that it also runs on each instruction set and under sanitizers.
#include <gnuradio/bss/core/ais_receiver.h>
#include <gnuradio/bss/core/ais_transmitter.h>

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <complex>
#include <limits>
#include <random>
#include <set>
#include <string>
#include <vector>

namespace
{

using sample = std::complex<float>;
using antennas = std::vector<std::vector<sample>>;
using texts = std::vector<std::string>;

constexpr double RATE = 96e3;
constexpr size_t SLOT = 2560; // samples

bss_listener keeping_payloads(texts& payloads)
{
    const auto keep = [](void* list, const bss_event* event) {
        static_cast<texts*>(list)->emplace_back(bss_event_field(event, "payload")->text);
    };
    return {keep, &payloads};
}

std::vector<float*> rows(antennas& x, size_t from = 0)
{
    std::vector<float*> pointers;
    for (auto& row : x) {
        pointers.push_back(reinterpret_cast<float*>(row.data() + from));
    }
    return pointers;
}

antennas traffic(size_t count, size_t slots, std::vector<bss_setting> settings, texts& sent)
{
    settings.push_back({"slots", static_cast<double>(slots), nullptr});
    const bss_ais_traffic_config config{count, RATE, settings.data(), settings.size(),
                                        keeping_payloads(sent)};
    bss_ais_traffic* source = nullptr;
    BOOST_REQUIRE_EQUAL(bss_ais_traffic_create(&config, &source, nullptr), BSS_OK);
    antennas x(count, std::vector<sample>((slots + 1) * SLOT));
    bss_ais_traffic_generate(source, rows(x).data(), x[0].size());
    bss_ais_traffic_destroy(source);
    return x;
}

texts receive(antennas& x, bss_ais_receiver_config config = bss_ais_receiver_defaults(RATE))
{
    constexpr size_t PIECE = 777;
    texts payloads;
    config.antennas = x.size();
    config.listener = keeping_payloads(payloads);
    bss_ais_receiver* receiver = nullptr;
    BOOST_REQUIRE_EQUAL(bss_ais_receiver_create(&config, &receiver, nullptr), BSS_OK);
    for (size_t at = 0; at < x[0].size(); at += PIECE) {
        bss_ais_receiver_process(receiver, rows(x, at).data(), std::min(PIECE, x[0].size() - at));
    }
    bss_ais_receiver_finish(receiver);
    bss_ais_receiver_destroy(receiver);
    return payloads;
}

double share_received(const texts& received, const texts& sent)
{
    std::set<std::string> missing(sent.begin(), sent.end());
    for (const auto& payload : received) {
        BOOST_TEST(missing.erase(payload) == 1U, "false or repeated: " << payload);
    }
    return static_cast<double>(received.size()) / static_cast<double>(sent.size());
}

} // namespace

BOOST_AUTO_TEST_SUITE(ais)

BOOST_AUTO_TEST_CASE(equal_bursts_come_apart_on_one_antenna)
{
    texts sent;
    auto x = traffic(1, 16, {{"group", 2, nullptr}, {"load", 1, nullptr}, {"geometry", 0, "orbit"}},
                     sent);
    BOOST_TEST(share_received(receive(x), sent) >= 0.9);
}

BOOST_AUTO_TEST_CASE(an_array_separates_more_bursts_than_it_has_antennas)
{
    texts sent;
    auto x = traffic(4, 4, {{"group", 5, nullptr}, {"load", 2.5, nullptr}}, sent);
    BOOST_TEST(share_received(receive(x), sent) >= 0.9);
}

BOOST_AUTO_TEST_CASE(the_longest_burst_survives_the_most_stuffing)
{
    auto burst = bss_ais_burst_defaults(RATE);
    std::fill_n(burst.payload.bytes, BSS_AIS_MAX_BYTES, 0xFF);
    burst.payload.bytes[0] = 26 << 2;
    burst.payload.size = BSS_AIS_MAX_BYTES;
    burst.offset = 25e3;
    antennas x(1, std::vector<sample>(6 * SLOT));
    size_t length = 0;
    BOOST_REQUIRE_EQUAL(bss_ais_transmit(&burst, rows(x)[0], x[0].size(), &length, nullptr),
                        BSS_OK);
    BOOST_TEST(length < x[0].size());
    BOOST_TEST(receive(x) == texts{"68" + std::string(2 * (size_t{BSS_AIS_MAX_BYTES} - 1), 'f')});
}

BOOST_AUTO_TEST_CASE(it_recovers_from_any_samples)
{
    constexpr size_t STRETCH = 700, SPOILT = 6 * SLOT;
    texts sent;
    auto x = traffic(2, 16, {{"group", 1, nullptr}, {"load", 1, nullptr}}, sent);
    const float values[] = {std::numeric_limits<float>::quiet_NaN(),
                            std::numeric_limits<float>::infinity(),
                            0,
                            1e-30F,
                            9e14F,
                            3e38F,
                            1};
    std::mt19937 random(1);
    for (size_t at = 0; at + STRETCH < SPOILT; at += STRETCH) {
        auto& row = x[random() % 2];
        const float value = values[random() % std::size(values)];
        const bool scaled = random() % 2 == 0;
        for (size_t n = at; n < at + STRETCH; n++) {
            row[n] = scaled ? row[n] * value : value;
        }
    }
    const auto received = receive(x);
    share_received(received, sent);
    // A false track of huge size leaves rounding errors behind, for at most the longest burst.
    for (size_t i = 2 * (SPOILT / SLOT + 6); i < sent.size(); i++) {
        BOOST_TEST(std::count(received.begin(), received.end(), sent[i]) == 1);
    }
}

BOOST_AUTO_TEST_CASE(discriminator_audio_is_read)
{
    texts sent;
    auto x = traffic(1, 8,
                     {{"group", 1, nullptr},
                      {"load", 1, nullptr},
                      {"ebn0", 30, nullptr},
                      {"frequency", 161.975e6, nullptr}},
                     sent);
    std::vector<float> audio(x[0].size() - 1);
    for (size_t n = 0; n < audio.size(); n++) {
        audio[n] = std::arg(x[0][n + 1] * std::conj(x[0][n]));
    }
    texts received;
    auto config = bss_ais_receiver_defaults(RATE);
    config.audio = true;
    config.listener = keeping_payloads(received);
    bss_ais_receiver* receiver = nullptr;
    BOOST_REQUIRE_EQUAL(bss_ais_receiver_create(&config, &receiver, nullptr), BSS_OK);
    const float* row = audio.data();
    bss_ais_receiver_process(receiver, &row, audio.size());
    bss_ais_receiver_finish(receiver);
    bss_ais_receiver_destroy(receiver);
    BOOST_TEST(received == sent);
}

BOOST_AUTO_TEST_CASE(bad_configurations_are_refused_by_name)
{
    const auto refusal = [](void (*spoil)(bss_ais_receiver_config&)) {
        auto config = bss_ais_receiver_defaults(RATE);
        spoil(config);
        bss_ais_receiver* receiver = nullptr;
        bss_error error{};
        BOOST_TEST(bss_ais_receiver_create(&config, &receiver, &error) == BSS_BAD_ARGUMENT);
        return std::string(error.message);
    };
    const auto npos = std::string::npos;
    BOOST_TEST(refusal([](auto& config) { config.antennas = 9; }).find("antennas") != npos);
    BOOST_TEST(refusal([](auto& config) { config.rate = 23e3; }).find("rate") != npos);
    BOOST_TEST(refusal([](auto& config) { config.effort = -1; }).find("effort") != npos);
    BOOST_TEST(refusal([](auto& config) { config.frequency = 100e6; }).find("no AIS channel") !=
               npos);
}

BOOST_AUTO_TEST_SUITE_END()
