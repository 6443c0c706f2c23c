// SPDX-License-Identifier: GPL-3.0-or-later
// Keyed, fading and jammed scenes through the C API, so that their code too runs on each
// instruction set and under the sanitizers.
#include "heard.h"
#include "run_stream.h"

#include <gnuradio/bss/core/jammer_canceller.h>
#include <gnuradio/bss/core/psk_receiver.h>
#include <gnuradio/bss/core/scanner.h>
#include <gnuradio/bss/core/separator.h>

#include <boost/test/unit_test.hpp>

#include <map>

BOOST_AUTO_TEST_SUITE(on_air)

using namespace gr::bss;

namespace
{

constexpr double RATE = 48e3;
constexpr size_t FRAMES = 120'000, CUT = 7001;

signal_settings burst(double frequency, double key_up, double duration)
{
    return {"qpsk",
            {{"samples_per_symbol", 10.0},
             {"frequency", frequency},
             {"key_up", key_up},
             {"duration", duration}}};
}

//! Two that collide and a third elsewhere in the band, on two antennas.
heard keyed_scene()
{
    channel_settings channel;
    channel.options = {{"snr_db", 25.0}};
    channel.matrix = {{1, 1, 1}, {1, -1, {0, 1}}};
    return {{burst(0.2, 20'000, 50'000), burst(0.2, 45'000, 50'000), burst(-0.25, 60'000, 40'000)},
            2,
            channel,
            FRAMES,
            CUT};
}

using findings = std::map<double, std::map<std::string, double>>;

//! Keeps the latest numbers of each `id`.
bss_listener keeping(findings& found)
{
    const auto keep = [](void* table, const bss_event* event) {
        const bss_field* id = bss_event_field(event, "id");
        for (size_t i = 0; id && i < event->field_count; i++) {
            (*static_cast<findings*>(table))[id->number][event->fields[i].name] =
                event->fields[i].number;
        }
    };
    return {keep, &found};
}

void receive(bss_receiver* receiver, arma::cx_fmat x)
{
    for (size_t at = 0; at < x.n_rows; at += CUT) {
        bss_receiver_process(receiver, columns(x, at).data(), std::min<size_t>(CUT, x.n_rows - at));
    }
    bss_receiver_finish(receiver);
    const bss_listener nobody{};
    bss_receiver_report(receiver, &nobody);
    bss_receiver_destroy(receiver);
}

findings scan(const arma::cx_fmat& x)
{
    findings found;
    auto config = bss_scanner_defaults(x.n_cols, RATE);
    config.describe = true;
    config.listener = keeping(found);
    bss_receiver* receiver = nullptr;
    checked(bss_scanner_create, &config, &receiver);
    receive(receiver, x);
    return found;
}

findings receive_psk(const arma::cx_fmat& x)
{
    findings found;
    auto config = bss_psk_receiver_defaults(RATE);
    config.antennas = x.n_cols;
    config.listener = keeping(found);
    bss_receiver* receiver = nullptr;
    checked(bss_psk_receiver_create, &config, &receiver);
    receive(receiver, x);
    return found;
}

arma::cx_fmat separate(const arma::cx_fmat& x)
{
    auto config = bss_separator_defaults(x.n_cols, BSS_COMPLEX);
    config.rate = RATE;
    bss_stream* stream = nullptr;
    checked(bss_separator_create, &config, &stream);
    return run_stream(stream, x, CUT);
}

arma::cx_fmat cancel(const arma::cx_fmat& x)
{
    const auto config = bss_jammer_canceller_defaults(x.n_cols, BSS_COMPLEX);
    bss_stream* stream = nullptr;
    checked(bss_jammer_canceller_create, &config, &stream);
    return run_stream(stream, x, CUT);
}

//! The correlation of the worst source with the output that is most like it.
float worst_match(const arma::cx_fmat& sources, const arma::cx_fmat& outputs)
{
    return arma::max(arma::abs(arma::normalise(sources).t() * arma::normalise(outputs)), 1).min();
}

void check_the_keyed_scene(findings found)
{
    BOOST_REQUIRE(found.size() == 3U);
    const double starts[] = {20'000, 45'000, 60'000};
    const double offsets[] = {0.2, 0.2, -0.25};
    for (int id = 0; id < 3; id++) {
        BOOST_TEST(std::abs(found[id]["start"] - starts[id]) < 300);
        BOOST_TEST(std::abs(found[id]["offset"] / RATE - offsets[id]) < 0.01);
        BOOST_TEST(std::abs(found[id]["symbol_rate"] - RATE / 10) < 5);
    }
}

} // namespace

BOOST_AUTO_TEST_CASE(three_bursts_on_two_antennas_come_out_of_each_receiver)
{
    const heard scene = keyed_scene();
    check_the_keyed_scene(scan(scene.channels));
    check_the_keyed_scene(receive_psk(scene.channels));
    BOOST_TEST(worst_match(scene.sources, separate(scene.channels)) > 0.95);
}

BOOST_AUTO_TEST_CASE(fading_sources_keep_their_outputs)
{
    channel_settings channel;
    channel.options = {{"snr_db", 25.0}, {"doppler", 1e-4}};
    const heard scene({{"qpsk", {}}, {"gmsk", {}}}, 4, channel, FRAMES, CUT);
    const arma::cx_fmat outputs = separate(scene.channels);
    BOOST_REQUIRE(outputs.n_cols == 2U);
    for (size_t at = 0; at < FRAMES; at += 500) {
        const arma::span piece(at, at + 499);
        BOOST_TEST(worst_match(scene.sources(piece, arma::span::all),
                               outputs(piece, arma::span::all)) > 0.9);
    }
}

BOOST_AUTO_TEST_CASE(a_jammer_is_nulled_to_the_noise)
{
    channel_settings channel;
    channel.options = {{"snr_db", 35.0}};
    channel.matrix = {{1}, {{0, 1}}};
    const heard scene({{"qpsk", {{"samples_per_symbol", 1.5}}}}, 2, channel, FRAMES, CUT);
    // Half of the first antenna's noise lies along the jammer, and goes with it.
    const double left_db = 20 * std::log10(arma::norm(cancel(scene.channels)) / std::sqrt(FRAMES));
    BOOST_TEST(std::abs(left_db + 38) < 1);
}

BOOST_AUTO_TEST_CASE(wild_samples_leave_the_outputs_finite_and_later_bursts_whole)
{
    heard scene = keyed_scene();
    arma::cx_fmat& x = scene.channels;
    x.rows(2000, 2999).fill({NAN, 1});
    x.rows(5000, 8999).zeros();
    x(13'000, 0) = {0, -INFINITY};
    BOOST_TEST(separate(x).is_finite());
    BOOST_TEST(cancel(x).is_finite());
    for (auto found : {scan(x), receive_psk(x)}) {
        BOOST_TEST(std::count_if(found.begin(), found.end(), [](auto& one) {
                       return std::abs(one.second["start"] - 60'000) < 300;
                   }) == 1);
    }
}

BOOST_AUTO_TEST_SUITE_END()
