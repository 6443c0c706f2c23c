// SPDX-License-Identifier: GPL-3.0-or-later
// The default separator, the aligner and the whitener through the C API.
#include "run_stream.h"

#include <gnuradio/bss/core/aligner.h>
#include <gnuradio/bss/core/separator.h>
#include <gnuradio/bss/core/whitener.h>

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(separator)

namespace
{

using types = std::tuple<float, arma::cx_float>;

template <typename T>
constexpr bss_sample_type type_of = std::is_same_v<T, float> ? BSS_REAL : BSS_COMPLEX;

//! Smoothed binary symbols on each of a sample's parts, 4 samples to a symbol. Signals are columns.
template <typename T>
arma::Mat<T> keyed(size_t frames, size_t count)
{
    arma::Mat<T> symbols(frames / 4 + 1, count, arma::fill::randn);
    auto* parts = reinterpret_cast<float*>(symbols.memptr());
    std::transform(parts, parts + symbols.n_elem * type_of<T>, parts,
                   [](float v) { return std::copysign(1.0F, v); });
    const arma::Mat<T> held = arma::repelem(symbols, 4, 1);
    return arma::Mat<T>(arma::shift(held, -1) + T(2) * held + arma::shift(held, 1))
               .head_rows(frames) /
           T(4);
}

template <typename T>
arma::Mat<T> mixed(const arma::Mat<T>& sources, size_t channels)
{
    arma::Mat<T> mixing(sources.n_cols, channels, arma::fill::randn);
    mixing.diag() += T(3);
    return sources * mixing + T(0.05F) * arma::Mat<T>(sources.n_rows, channels, arma::fill::randn);
}

template <typename T>
arma::Mat<T> separate(const arma::Mat<T>& x, const char* method = "auto", size_t piece = SIZE_MAX)
{
    auto config = bss_separator_defaults(x.n_cols, type_of<T>);
    config.method = method;
    bss_stream* stream = nullptr;
    BOOST_REQUIRE(bss_separator_create(&config, &stream, nullptr) == BSS_OK);
    return run_stream(stream, x, piece);
}

//! The correlation of the worst source with the output that is most like it.
template <typename T>
float worst_match(const arma::Mat<T>& sources, const arma::Mat<T>& outputs)
{
    return arma::max(arma::abs(arma::normalise(sources).t() * arma::normalise(outputs)), 1).min();
}

} // namespace

BOOST_AUTO_TEST_CASE_TEMPLATE(one_to_sixteen_channels, T, types)
{
    arma::arma_rng::set_seed(1);
    for (const auto& [count, channels] : {std::pair{1, 1}, {2, 2}, {3, 6}, {9, 16}}) {
        const auto sources = keyed<T>(9001, count);
        for (const char* method : {"auto", "kde"}) {
            const auto found = separate(mixed(sources, channels), method);
            BOOST_TEST(found.n_cols == sources.n_cols);
            BOOST_TEST(worst_match(sources, found) > 0.99);
        }
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(faults_however_the_stream_is_cut, T, types)
{
    arma::arma_rng::set_seed(2);
    const auto sources = keyed<T>(220000, 2);
    auto x = mixed(sources, 3);
    x.col(1) = arma::shift(x.col(1), 3000) + T(5);
    x.col(2).tail(140000) = arma::shift(x.col(2), -20000).eval().tail_rows(140000);
    x.col(0).subvec(120000, 130000).fill(T(NAN));
    const auto found = separate(x);
    BOOST_TEST(worst_match<T>(sources.rows(150000, 210000), found.rows(150000, 210000)) > 0.99);
    BOOST_TEST(arma::approx_equal(found, separate(x, "auto", 777), "absdiff", 0));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(junk_of_any_length, T, types)
{
    arma::arma_rng::set_seed(3);
    for (const size_t frames : {1, 2, 17, 255, 600, 4097, 7000}) {
        for (const float junk : {0.0F, NAN, 1e14F}) {
            auto x = mixed(keyed<T>(frames, 2), 3);
            x.col(2) = x.col(1);
            x.col(frames % 3).tail(frames / 2).fill(T(junk));
            BOOST_TEST(separate(x).is_finite());
        }
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(aligner_and_whitener, T, types)
{
    arma::arma_rng::set_seed(4);
    const auto clean = mixed(keyed<T>(30000, 2), 3);
    auto x = clean;
    x.col(2) = arma::shift(x.col(2), -55);
    bss_stream* stream = nullptr;
    const auto aligning = bss_aligner_defaults(3, type_of<T>);
    BOOST_REQUIRE(bss_aligner_create(&aligning, &stream, nullptr) == BSS_OK);
    BOOST_TEST(arma::approx_equal(run_stream(stream, x).tail_rows(29900), clean.tail_rows(29900),
                                  "absdiff", 0.05));

    const auto whitening = bss_whitener_defaults(3, type_of<T>);
    BOOST_REQUIRE(bss_whitener_create(&whitening, &stream, nullptr) == BSS_OK);
    BOOST_TEST(arma::approx_equal(arma::cov(run_stream(stream, clean)),
                                  arma::Mat<T>(3, 3, arma::fill::eye), "absdiff", 0.05));
}

BOOST_AUTO_TEST_CASE(refusals_name_their_cause)
{
    auto config = bss_separator_defaults(17, BSS_COMPLEX);
    bss_stream* stream = nullptr;
    bss_error error;
    BOOST_TEST(bss_separator_create(&config, &stream, &error) == BSS_BAD_ARGUMENT);
    BOOST_TEST(error.message == "channels must be from 1 to 16, not 17");
    config.channels = 2;
    config.method = nullptr;
    BOOST_TEST(bss_separator_create(&config, &stream, nullptr) == BSS_BAD_ARGUMENT);
    BOOST_TEST(!stream);
}

BOOST_AUTO_TEST_SUITE_END()
