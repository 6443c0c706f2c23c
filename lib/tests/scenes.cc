// SPDX-License-Identifier: GPL-3.0-or-later
#include "heard.h"

#include <gnuradio/bss/core/metrics.h>

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(scenes)

using namespace gr::bss;

namespace
{

std::shared_ptr<bss_scorer> make_scorer(const bss_scorer_config& config)
{
    bss_scorer* scorer = nullptr;
    checked(bss_scorer_create, &config, &scorer);
    return {scorer, bss_scorer_destroy};
}

} // namespace

BOOST_AUTO_TEST_CASE(symbols_have_unit_power_at_the_ends_of_every_range)
{
    const std::vector<signal_settings> kinds = {{"qpsk", {{"rolloff", 0.05}}},
                                                {"8psk", {{"rolloff", 1.0}}},
                                                {"bpsk", {{"pulse", "rectangular"}}},
                                                {"gmsk", {{"bt", 0.1}}},
                                                {"gmsk", {{"bt", 2.0}}}};
    for (auto signal : kinds) {
        for (const double rate : {1.0, 1.001, 2.5, 1023.0, 8191.5}) {
            for (const double timing : {0.0, 1.0}) {
                signal.options["samples_per_symbol"] = rate;
                signal.options["timing"] = timing;
                const heard scene({signal}, 1, {}, 20000, 20000);
                const double power = std::pow(arma::norm(scene.sources), 2) / 20000;
                BOOST_TEST(std::abs(power - 1) < (rate < 10 ? 0.03 : 0.6));
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(the_largest_channel_does_not_depend_on_the_cut)
{
    channel_settings channel;
    channel.delays = arma::conv_to<std::vector<double>>::from(arma::linspace(0, 2000.5, 16));
    channel.options = {
        {"snr_db", 0.0}, {"drift", -0.01}, {"echo_db", 0.0}, {"echo_latest", 1024.0}};
    const std::vector<signal_settings> signals(16, {"16qam", {}});
    const heard whole(signals, 16, channel, 5000, 5000), cut(signals, 16, channel, 5000, 333);
    BOOST_TEST(arma::norm(whole.channels - cut.channels, "fro") == 0);
    BOOST_TEST(arma::norm(whole.sources - cut.sources, "fro") == 0);
    BOOST_TEST(whole.channels.is_finite());
}

BOOST_AUTO_TEST_CASE(the_oracle_agrees_with_armadillo)
{
    channel_settings channel;
    channel.options = {{"snr_db", 25.0}};
    heard scene({{"qpsk", {}}, {"gmsk", {}}}, 3, channel, 7001, 1000);
    double sinr_db[2];
    bss_score_oracle(make_scorer(bss_scorer_defaults(3, 2, BSS_COMPLEX)).get(),
                     columns(scene.channels).data(), columns(scene.sources).data(), 7001, sinr_db);
    auto x = arma::conv_to<arma::cx_mat>::from(scene.channels);
    auto s = arma::conv_to<arma::cx_mat>::from(scene.sources);
    x.each_row() -= arma::mean(x);
    s.each_row() -= arma::mean(s);
    const arma::cx_mat fit = x * arma::solve(x, s);
    for (size_t i = 0; i < 2; i++) {
        const double ratio = arma::norm(fit.col(i)) / arma::norm(s.col(i) - fit.col(i));
        BOOST_TEST(std::abs(sinr_db[i] - 20 * std::log10(ratio)) < 0.01);
    }
}

BOOST_AUTO_TEST_CASE(a_score_is_finite_however_short_or_spoilt_the_signals)
{
    for (const size_t frames : {1, 2, 5, 70, 1535, 1537, 70000}) {
        for (const size_t taps : {1, 65}) {
            heard scene({{"qpsk", {}}, {"bpsk", {}}}, 3, {}, frames, frames);
            scene.channels(frames / 2, 0) = NAN;
            auto config = bss_scorer_defaults(3, 2, BSS_COMPLEX);
            config.taps = frames < 2000 ? taps : 1;
            const auto scorer = make_scorer(config);
            const auto x = columns(scene.channels), s = columns(scene.sources);
            bss_match matches[2];
            double oracle[2];
            bss_score_outputs(scorer.get(), x.data(), s.data(), frames, matches);
            bss_score_oracle(scorer.get(), x.data(), s.data(), frames, oracle);
            BOOST_TEST(matches[0].output != matches[1].output);
            BOOST_TEST(std::isfinite(matches[0].sinr_db + matches[1].correlation + oracle[0]));
        }
    }
}

BOOST_AUTO_TEST_CASE(the_error_counter_counts_flipped_bits)
{
    const size_t symbols = 5000, margin = 40, late = 33;
    heard scene(
        {{"8psk", {{"samples_per_symbol", 1.0}, {"pulse", "rectangular"}, {"timing", 1.0}}}}, 1, {},
        symbols + 2 * margin, 999);
    for (const size_t bit : {3000, 3001, 9000}) {
        scene.bits[bit] ^= 1;
    }
    const char* const modulation = "8psk";
    const bss_error_counter_config config{1, 1, BSS_COMPLEX, &modulation, margin};
    bss_error_counter* counter = nullptr;
    checked(bss_error_counter_create, &config, &counter);
    const uint8_t* bits = scene.bits.data();
    const bss_error_count count =
        *bss_count_errors(counter, columns(scene.channels, margin - late).data(), &bits, symbols);
    bss_error_counter_destroy(counter);
    BOOST_TEST(count.lag == late);
    BOOST_TEST(count.bits == 3 * symbols);
    BOOST_TEST(count.errors == 3);
}

BOOST_AUTO_TEST_SUITE_END()
