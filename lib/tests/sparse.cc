// SPDX-License-Identifier: GPL-3.0-or-later
#include <armadillo>
#include <boost/test/unit_test.hpp>

#include <gnuradio/bss/core/frft.h>
#include <gnuradio/bss/core/separator.h>

#include <random>

extern "C" {
#include "sparse/survey.h"
}

BOOST_AUTO_TEST_SUITE(sparse)

namespace
{

using random_bits = std::mt19937;

arma::cx_mat noise(random_bits& random, size_t rows, size_t columns)
{
    std::normal_distribution<> normal(0, std::sqrt(0.5));
    return arma::cx_mat(rows, columns).imbue([&] {
        return arma::cx_double{normal(random), normal(random)};
    });
}

enum class kind { chirps, keyed_chirps, hoppers, steady };

//! A column for each source. All but plain chirps carry square BPSK.
arma::cx_mat transmit(random_bits& random, kind what, size_t frames, size_t count)
{
    arma::cx_mat sources(frames, count);
    for (size_t j = 0; j < count; j++) {
        const size_t symbol = what == kind::steady ? 20 : 200;
        double phase = 0;
        double frequency = 0.03 + 0.06 * j;
        double sign = 1;
        for (size_t n = 0; n < frames; n++) {
            if (what == kind::hoppers && (n + 300 * j) % 1024 == 0) {
                frequency = 0.02 + 0.015 * (random() % 30);
            } else if (what == kind::chirps || what == kind::keyed_chirps) {
                frequency = 0.03 + 0.06 * j + 1e-5 * (1 + j) * (n % (4000 + 700 * j));
            }
            sign *= what != kind::chirps && (n + 7 * j) % symbol == 0 && random() % 2 ? -1 : 1;
            phase += 2 * M_PI * frequency;
            sources(n, j) = sign * std::polar(1.0, phase);
        }
    }
    return sources;
}

arma::cx_mat hear(random_bits& random, const arma::cx_mat& sources, size_t channels)
{
    arma::cx_mat mixing(sources.n_cols, channels);
    for (size_t i = 0; i < mixing.n_elem; i++) {
        const size_t channel = i / mixing.n_rows;
        const size_t spread = 1 + channel / 2;
        mixing(i) = std::cos(0.2 + 0.7 * (i % mixing.n_rows) * spread - M_PI_2 * channel);
    }
    return sources * mixing + 0.03 * noise(random, sources.n_rows, channels);
}

//! Each channel in an array of exactly its length, so that the sanitizer sees any overrun.
struct planar {
    std::vector<std::vector<float>> samples;
    std::vector<float*> rows;

    planar(const arma::cx_mat& signals, bss_sample_type type) : samples(signals.n_cols)
    {
        for (size_t c = 0; c < signals.n_cols; c++) {
            for (size_t i = 0; i < signals.n_rows * type; i++) {
                const auto value = signals(i / type, c);
                samples[c].push_back(static_cast<float>(i % type ? value.imag() : value.real()));
            }
            samples[c].shrink_to_fit();
            rows.push_back(samples[c].data());
        }
    }
};

//! The outputs in use, a column each, with real and imaginary parts in turn.
arma::fmat separate(const char* method, const arma::cx_mat& channels, bss_sample_type type,
                    size_t sources = 0, const std::vector<bss_setting>& settings = {})
{
    auto config = bss_separator_defaults(channels.n_cols, type);
    config.method = method;
    config.sources = sources;
    config.length = channels.n_rows % 2 ? channels.n_rows : 0;
    config.settings = settings.data();
    config.setting_count = settings.size();
    bss_stream* stream = nullptr;
    BOOST_REQUIRE_EQUAL(bss_separator_create(&config, &stream, nullptr), BSS_OK);
    const size_t frames = channels.n_rows;
    const planar in(channels, type);
    arma::fmat outputs(frames * type, bss_stream_capacity(stream), arma::fill::zeros);
    size_t done = 0;
    for (const size_t given : {frames, size_t{0}}) {
        std::vector<float*> rows(outputs.n_cols);
        for (size_t j = 0; j < rows.size(); j++) {
            rows[j] = outputs.colptr(j) + done * type;
        }
        done +=
            bss_stream_process(stream, in.rows.data(), given, rows.data(), frames - done).produced;
        bss_stream_finish(stream);
    }
    BOOST_CHECK_EQUAL(done, frames);
    outputs.resize(outputs.n_rows, bss_stream_outputs(stream));
    bss_stream_destroy(stream);
    return outputs;
}

bss_sparse_verdict survey(const arma::cx_mat& channels)
{
    bss_arena arena{};
    auto* probe = bss_sparse_survey_create(&arena, channels.n_cols, BSS_COMPLEX);
    const auto verdict =
        bss_sparse_survey_run(probe, planar(channels, BSS_COMPLEX).rows.data(), channels.n_rows);
    bss_arena_free(&arena);
    return verdict;
}

} // namespace

BOOST_AUTO_TEST_CASE(the_transform_is_a_unitary_matrix)
{
    for (const size_t length : {1, 2, 7, 24, 33}) {
        for (const double order : {0.0, 0.3, 0.8, 1.0, -1.2, 1.7}) {
            bss_frft* frft = nullptr;
            BOOST_REQUIRE_EQUAL(bss_frft_create(length, order, &frft, nullptr), BSS_OK);
            arma::cx_fmat matrix(length, length, arma::fill::eye);
            for (size_t column = 0; column < length; column++) {
                auto* samples = reinterpret_cast<float*>(matrix.colptr(column));
                bss_frft_run(frft, samples, samples);
            }
            bss_frft_destroy(frft);
            const arma::cx_fmat product = matrix.t() * matrix;
            BOOST_CHECK_LT(arma::abs(product - arma::eye<arma::cx_fmat>(length, length)).max(),
                           1e-5);
        }
    }
}

BOOST_AUTO_TEST_CASE(four_sources_come_out_of_fewer_channels)
{
    random_bits random(1);
    for (const kind what : {kind::chirps, kind::keyed_chirps, kind::hoppers}) {
        const bool hoppers = what == kind::hoppers;
        const arma::cx_mat sources = transmit(random, what, hoppers ? 40001 : 19001, 4);
        const arma::fmat outputs =
            separate(hoppers ? "hop" : "frft", hear(random, sources, 3), BSS_REAL);
        BOOST_REQUIRE_EQUAL(outputs.n_cols, 4);
        const arma::fmat alike =
            arma::cor(outputs, arma::conv_to<arma::fmat>::from(arma::real(sources)));
        BOOST_CHECK_GT(arma::max(arma::abs(alike)).min(), 0.95);
    }
}

BOOST_AUTO_TEST_CASE(any_samples_give_finite_outputs)
{
    random_bits random(2);
    for (const size_t frames : {1, 31, 100, 1025, 9000}) {
        for (const auto type : {BSS_REAL, BSS_COMPLEX}) {
            const size_t channels = frames == 1025 ? BSS_MAX_CHANNELS : 2;
            arma::cx_mat x =
                hear(random, transmit(random, frames % 2 ? kind::chirps : kind::hoppers, frames, 3),
                     channels);
            arma::cx_mat spoiled = x;
            spoiled.rows(frames / 3, frames / 2).zeros();
            spoiled(frames / 4, 0) = 1e14;
            spoiled(frames - 1, 1) = NAN;
            for (const arma::cx_mat& given :
                 {x, spoiled, arma::cx_mat(0 * x), arma::cx_mat(0 * x + 1)}) {
                BOOST_CHECK(
                    separate("frft", given, type, 0, {{"window", 2048, nullptr}}).is_finite());
                BOOST_CHECK(separate("hop", given, type, 3).is_finite());
                BOOST_CHECK(
                    separate("hop", given, type, 0, {{"fft_size", 2048, nullptr}}).is_finite());
                BOOST_CHECK(
                    separate("frft-paper", given, type, 3, {{"window", 256, nullptr}}).is_finite());
                BOOST_CHECK(separate("frft-paper", given, type, 0,
                                     {{"transform", 0, "stft"},
                                      {"clustering", 0, "dbscan"},
                                      {"window", 500, nullptr}})
                                .is_finite());
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(the_survey_names_the_method_and_the_count)
{
    random_bits random(3);
    for (const auto& [what, method] : {std::pair{kind::chirps, "frft"}, {kind::hoppers, "hop"}}) {
        const auto verdict = survey(hear(random, transmit(random, what, BSS_SURVEY_FRAMES, 4), 2));
        BOOST_CHECK_EQUAL(verdict.method ? verdict.method : "", std::string(method));
        BOOST_CHECK_EQUAL(verdict.sources, 4);
    }
}

BOOST_AUTO_TEST_CASE(the_survey_leaves_noise_and_steady_signals_even_with_echoes)
{
    random_bits random(4);
    BOOST_CHECK(!survey(noise(random, BSS_SURVEY_FRAMES, 2)).method);
    arma::cx_mat channels = hear(random, transmit(random, kind::steady, BSS_SURVEY_FRAMES, 2), 2);
    BOOST_CHECK(!survey(channels).method);
    channels.col(1) += 0.5 * arma::shift(channels.col(1), 9);
    BOOST_CHECK(!survey(channels).method);
}

BOOST_AUTO_TEST_SUITE_END()
