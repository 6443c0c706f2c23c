// SPDX-License-Identifier: GPL-3.0-or-later
#include <armadillo>
#include <boost/test/unit_test.hpp>

#include <random>

extern "C" {
#include "echo/multitap.h"
}

BOOST_AUTO_TEST_SUITE(multitap)

namespace
{

constexpr size_t frames = 16384, margin = BSS_MULTITAP_MARGIN, length = frames + 2 * margin;
const arma::cx_mat mixing = {{{1, 0}, {0.4, 0.5}}, {{-0.3, 0.6}, {1, 0.2}}};

struct scene { // NOLINT(bugprone-exception-escape): Armadillo's moves may allocate
    arma::cx_mat sources, channels; // a column each
};

//! QPSK at 4 samples a symbol, with a little smoothing; or Gaussian symbols.
scene make_scene(unsigned seed, double echo, double noise, bool gaussian = false)
{
    std::mt19937 random(seed);
    std::normal_distribution<> normal(0, std::sqrt(0.5));
    const auto draw = [&] { return arma::cx_double{normal(random), normal(random)}; };
    scene made{arma::cx_mat(length, 2), {}};
    for (size_t k = 0; k < 2; k++) {
        arma::cx_vec symbols(length / 4);
        symbols.imbue([&] { return gaussian ? draw() : std::polar(1.0, M_PI_2 * (random() % 4)); });
        const arma::cx_vec held = arma::repelem(symbols, 4, 1);
        made.sources.col(k) = (arma::shift(held, -1) + 2 * held + arma::shift(held, 1)) / 3.5;
    }
    made.channels = made.sources * mixing.st() + noise * arma::cx_mat(length, 2).imbue(draw);
    for (size_t path = 0; path < 4; path++) {
        made.channels.col(path % 2) += echo * mixing(path) * std::polar(1.0, 2.0 * random()) *
                                       arma::shift(made.sources.col(path / 2), 3 + path);
    }
    return made;
}

struct separator {
    bss_arena arena{};
    bss_multitap* taps = bss_multitap_create(&arena, 3, BSS_COMPLEX, BSS_MULTITAP_TAPS, nullptr);
    bss_matrix unmixing{2, 2, {}};
    std::vector<std::complex<float>> samples[2]; // exactly as long as the contract says
    const float* in[2]{};

    separator(const scene& given, const arma::cx_mat& rows)
    {
        const arma::cx_mat by_rows = rows.st();
        std::memcpy(unmixing.at, by_rows.memptr(), 4 * sizeof(arma::cx_double));
        for (size_t c = 0; c < 2; c++) {
            samples[c].assign(given.channels.begin_col(c), given.channels.end_col(c));
            in[c] = reinterpret_cast<const float*>(samples[c].data() + margin);
        }
    }
    ~separator() { bss_arena_free(&arena); }

    bool would_pay() { return bss_multitap_would_pay(taps, in, frames, &unmixing); }
    bool fit() { return bss_multitap_fit(taps, in, frames, &unmixing); }
    arma::cx_mat apply()
    {
        arma::cx_fmat result(frames, 2);
        float* const out[2] = {reinterpret_cast<float*>(result.colptr(0)),
                               reinterpret_cast<float*>(result.colptr(1))};
        bss_multitap_apply(taps, in, out, frames);
        return arma::conv_to<arma::cx_mat>::from(result);
    }
};

} // namespace

BOOST_AUTO_TEST_CASE(taps_pay_only_for_echoes_of_signals_that_are_not_gaussian)
{
    const arma::cx_mat right = mixing.i();
    const arma::cx_mat wrong = arma::eye<arma::cx_mat>(2, 2);
    for (unsigned seed = 0; seed < 4; seed++) {
        BOOST_TEST(separator(make_scene(seed, 0.3, 0.03), right).would_pay());
        BOOST_TEST(!separator(make_scene(seed, 0, 0.001), right).would_pay());
        BOOST_TEST(!separator(make_scene(seed, 0, 0.5), right).would_pay());
        BOOST_TEST(!separator(make_scene(seed, 0, 0.03), wrong).would_pay());
        BOOST_TEST(!separator(make_scene(seed, 0, 0.03, true), right).would_pay());
        BOOST_TEST(!separator(make_scene(seed, 0.3, 0.03, true), right).would_pay());
    }
    BOOST_TEST(!separator(make_scene(0, 0, 0.03), right).fit());
}

BOOST_AUTO_TEST_CASE(each_output_keeps_the_source_and_phase_of_its_row)
{
    const scene given = make_scene(5, 0.3, 0.03);
    const arma::cx_mat swap_and_turn = {{{0, 0}, {0, 2}}, {{-1, 0}, {0, 0}}};
    separator echoes(given, swap_and_turn * mixing.i());
    BOOST_TEST(echoes.fit());
    for (const bool tracked : {false, true}) {
        BOOST_TEST((!tracked || bss_multitap_track(echoes.taps, echoes.in, frames)));
        const arma::cx_mat outputs = echoes.apply();
        const arma::cx_mat wanted =
            given.sources.rows(margin, margin + frames - 1) * swap_and_turn.st();
        for (size_t i = 0; i < 2; i++) {
            const double norm = arma::norm(outputs.col(i));
            BOOST_TEST(std::abs(norm * norm / frames - 1) < 0.02);
            BOOST_TEST(arma::cdot(arma::normalise(wanted.col(i)), outputs.col(i)).real() >
                       0.95 * norm);
        }
    }
}

BOOST_AUTO_TEST_CASE(rows_that_follow_one_source_do_not_both_get_it)
{
    const scene given = make_scene(6, 0.3, 0.03);
    const arma::cx_mat nearly_alike = {{{1, 0}, {0.1, 0}}, {{1, 0}, {0.5, 0}}};
    separator echoes(given, nearly_alike * mixing.i());
    echoes.fit();
    const arma::mat likeness =
        arma::abs(arma::normalise(given.sources.rows(margin, margin + frames - 1)).t() *
                  arma::normalise(echoes.apply()));
    BOOST_TEST(likeness.diag().min() > 0.95);
}

BOOST_AUTO_TEST_CASE(silence_fits_nothing_and_stays_silent)
{
    separator silent({{}, arma::zeros<arma::cx_mat>(length, 2)}, mixing.i());
    BOOST_TEST(!silent.would_pay());
    BOOST_TEST(!silent.fit());
    BOOST_TEST(!bss_multitap_track(silent.taps, silent.in, frames));
    BOOST_TEST(silent.apply().is_zero());
}

BOOST_AUTO_TEST_SUITE_END()
