// SPDX-License-Identifier: GPL-3.0-or-later
#include "run_stream.h"

#include <gnuradio/bss/core/separator.h>
#include <gnuradio/bss/settings.h>

#include <armadillo>
#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(named_methods)

namespace
{

constexpr size_t frames = 3001, count = 3;

//! Signals are columns.
template <typename T>
arma::Mat<T> separate(const arma::Mat<T>& x, const char* method, const gr::bss::settings& options)
{
    const auto list = gr::bss::core_settings(options);
    auto config = bss_separator_defaults(count, std::is_same_v<T, float> ? BSS_REAL : BSS_COMPLEX);
    config.sources = count;
    config.method = method;
    config.length = frames;
    config.settings = list.data();
    config.setting_count = list.size();
    bss_stream* stream = nullptr;
    gr::bss::checked(bss_separator_create, &config, &stream);

    return run_stream(stream, x);
}

template <typename T>
void check_every_method(const arma::Mat<T>& sources)
{
    const arma::Mat<T> x = sources * (arma::Mat<T>(count, count, arma::fill::randu) +
                                      arma::eye<arma::Mat<T>>(count, count));
    const std::pair<const char*, gr::bss::settings> cases[] = {
        {"mle", {}},
        {"mle", {{"optimizer", "adadelta"}, {"kernel", "lognormal"}, {"regularisation", "l1"}}},
        {"infomax", {}},
        {"infomax", {{"kurtosis", -1.8}}},
        {"fastica", {}},
        {"fastica", {{"contrast", "cube"}}},
        {"jade", {}}};
    for (const auto& [method, options] : cases) {
        const arma::fmat match = arma::abs(arma::cor(sources, separate(x, method, options)));
        BOOST_TEST(arma::max(match, 1).min() > 0.995F, method << " gave " << match);
    }
}

} // namespace

BOOST_AUTO_TEST_CASE(separate_real_sources)
{
    arma::arma_rng::set_seed(1);
    check_every_method<float>(arma::fmat(frames, count, arma::fill::randu) - 0.5F);
}

BOOST_AUTO_TEST_CASE(separate_complex_sources)
{
    arma::arma_rng::set_seed(2);
    const arma::cx_fmat gaussian(frames, count, arma::fill::randn);
    check_every_method<std::complex<float>>(gaussian / arma::abs(gaussian));
}

BOOST_AUTO_TEST_SUITE_END()
