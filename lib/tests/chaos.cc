// SPDX-License-Identifier: GPL-3.0-or-later
#include "run_stream.h"

#include <gnuradio/bss/core/chaos_source.h>
#include <gnuradio/bss/core/separator.h>
#include <gnuradio/bss/settings.h>

#include <armadillo>
#include <boost/test/unit_test.hpp>

extern "C" {
#include "math/least_squares.h"
}

BOOST_AUTO_TEST_SUITE(chaos)

namespace
{

//! A logistic and a Henon orbit in the columns, each step repeated `period` times.
arma::mat orbits(size_t steps, size_t period = 1)
{
    arma::mat result(steps, 2);
    double logistic = 0.3141, henon = 0.63, before = 0.63;
    for (size_t n = 0; n < steps; n++) {
        result(n, 0) = logistic = 4 * logistic * (1 - logistic);
        before = std::exchange(henon, 1 - 1.4 * henon * henon + 0.3 * before);
        result(n, 1) = henon;
    }
    return arma::repelem(result, period, 1);
}

arma::fvec mixture(const arma::mat& sources)
{
    arma::arma_rng::set_seed(1);
    return arma::conv_to<arma::fvec>::from(sources * arma::vec{2.8, -1.0} +
                                           0.02 * arma::randn(sources.n_rows));
}

arma::mat separate(const arma::fvec& input, const char* method, const gr::bss::settings& options,
                   size_t piece = 1000)
{
    const auto list = gr::bss::core_settings(options);
    auto config = bss_separator_defaults(1, BSS_REAL);
    config.method = method;
    config.settings = list.data();
    config.setting_count = list.size();
    bss_stream* stream = nullptr;
    gr::bss::checked(bss_separator_create, &config, &stream);
    return arma::conv_to<arma::mat>::from(run_stream<float>(stream, input, piece));
}

double error_db(const arma::mat& found, const arma::mat& truth)
{
    return 10 * std::log10(arma::mean(arma::mean(arma::square(found - truth)) / arma::var(truth)));
}

} // namespace

BOOST_AUTO_TEST_CASE(leading_terms_fit_as_in_armadillo)
{
    arma::arma_rng::set_seed(2);
    const arma::mat terms(200, 8, arma::fill::randn);
    const arma::vec target = terms.head_cols(3) * arma::vec{3, -2, 1} + 0.1 * arma::randn(200);
    arma::mat gram = terms.t() * terms;
    arma::vec fit = terms.t() * target;
    bss_least_squares_factor(gram.memptr(), 8);
    bss_least_squares_project(gram.memptr(), 8, fit.memptr());
    const arma::vec explained = arma::square(fit);
    BOOST_TEST(bss_least_squares_order(explained.memptr(), 8, arma::dot(target, target), 200) ==
               3U);
    bss_least_squares_finish(gram.memptr(), 8, 3, fit.memptr());
    BOOST_TEST(arma::norm(fit.head(3) - arma::solve(terms.head_cols(3), target)) < 1e-10);
    BOOST_TEST(arma::norm(fit.tail(5)) == 0);
}

BOOST_AUTO_TEST_CASE(a_source_follows_its_polynomial)
{
    const bss_chaos_source_config config{"poly:1:0:-1.9", -1, 4};
    bss_chaos_source* source = nullptr;
    gr::bss::checked(bss_chaos_source_create, &config, &source);
    arma::fvec x(1000);
    bss_chaos_source_fill(source, x.memptr(), 400);
    bss_chaos_source_fill(source, x.memptr() + 400, 600);
    bss_chaos_source_destroy(source);
    BOOST_TEST(arma::abs(x.tail(999) - (1 - 1.9F * arma::square(x.head(999)))).max() < 1e-6);
    BOOST_TEST(arma::stddev(x) > 0.5);
}

BOOST_AUTO_TEST_CASE(the_default_method_finds_orbits_and_timing)
{
    for (const size_t period : {1, 3, 32}) {
        const arma::mat truth = orbits(1200, period);
        const gr::bss::settings options{{"maps", "logistic,henon"},
                                        {"window", 1024.0},
                                        {"samples_per_step", period == 32 ? 32.0 : 0.0}};
        const arma::mat found = separate(mixture(truth), "chaos", options);
        BOOST_TEST(error_db(found, truth) < -35);
        if (period == 1) {
            BOOST_TEST(arma::approx_equal(found, separate(mixture(truth), "chaos", options, 7),
                                          "absdiff", 0));
        }
    }
}

BOOST_AUTO_TEST_CASE(filters_follow_with_any_number_of_particles)
{
    const arma::mat truth = orbits(400);
    for (const char* method : {"epf", "upf", "bootstrap"}) {
        gr::bss::settings options{{"maps", "logistic,henon"}, {"gains", "2.8,-1"}, {"noise", 4e-4}};
        for (const double particles : {1, 17, 512}) {
            options["particles"] = particles;
            const double error = error_db(separate(mixture(truth), method, options), truth);
            BOOST_TEST(error < (particles > 500 ? -8 : 6),
                       method << " " << particles << " " << error);
        }
    }
}

BOOST_AUTO_TEST_CASE(short_and_wild_inputs_give_finite_outputs)
{
    const std::vector<std::pair<const char*, gr::bss::settings>> cases{
        {"chaos", {{"maps", "logistic,henon"}, {"window", 256.0}}},
        {"chaos", {{"maps", "chebyshev:8"}, {"samples_per_step", 2.4}, {"hold", 1.0}}},
        {"chaos", {{"maps", "tent"}, {"samples_per_step", 31.6}}},
        {"chaos", {{"maps", "growth"}}},
        {"upf", {{"maps", "tent,quadratic"}, {"particles", 20.0}}}};
    for (const size_t frames : {1, 2, 5, 47, 600}) {
        arma::fvec wild = mixture(orbits(frames));
        wild(frames / 2) = 1e15F;
        wild(frames / 3) = NAN;
        for (const auto& [method, options] : cases) {
            BOOST_TEST(separate(wild, method, options).is_finite());
            BOOST_TEST(separate(1e-30F * mixture(orbits(frames)), method, options).is_finite());
        }
    }
}

BOOST_AUTO_TEST_SUITE_END()
