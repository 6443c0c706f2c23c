// SPDX-License-Identifier: GPL-3.0-or-later
// The DSP layer's estimators, pulses and constellations, against theory.
#include "dsp.h"

#include <bitset>

BOOST_FIXTURE_TEST_SUITE(dsp, with_arena)

BOOST_AUTO_TEST_CASE(a_parabola_peaks_at_its_vertex)
{
    const auto at = [](double x) { return 7 - 3 * (x - 0.3) * (x - 0.3); };
    BOOST_CHECK_CLOSE(bss_parabolic_peak(at(-1), at(0), at(1), 1), 0.3, 1e-9);
    BOOST_TEST(bss_parabolic_peak(at(1), at(2), at(3), 1) == -1);
    BOOST_TEST(bss_parabolic_peak(1, 0, 2, 1) == 0);
    BOOST_TEST(bss_parabolic_peak(1, NAN, 2, 1) == 0);
}

BOOST_AUTO_TEST_CASE(a_power_of_psk_has_a_line_at_that_multiple_of_its_carrier)
{
    const size_t frames = 1000, bins = 2048;
    bss_line_finder finder = bss_line_finder_take(&arena, bins);
    for (int trial = 0; trial < 40; trial++) {
        const unsigned order = 1U << trial % 4;
        const double carrier = uniform(-0.5, 0.5) / order, phase = uniform(0, two_pi);
        series x = tone(carrier, frames);
        for (sample& value : x) {
            value *= sample(std::polar(1.0, phase + two_pi * (random() % order) / order));
        }
        bss_line_spectrum(&finder, BSS_COMPLEX, floats(x.data()), frames, order);
        const bss_line line = bss_strongest_line(&finder, -0.5, 0.5);
        BOOST_CHECK_SMALL(std::remainder(line.frequency - order * carrier, 1) * bins, 0.03);
        BOOST_CHECK_SMALL(
            std::abs(std::complex<double>(line.amplitude) - std::polar(1.0, order * phase)), 0.05);
        // Between bins a line loses up to 0.9 dB.
        BOOST_TEST(line.prominence > 0.8 * frames);
        BOOST_TEST(line.prominence < 1.001 * frames);
    }
}

BOOST_AUTO_TEST_CASE(a_line_search_keeps_to_its_range)
{
    bss_line_finder finder = bss_line_finder_take(&arena, 1024);
    std::vector<float> x(512);
    for (size_t n = 0; n < x.size(); n++) {
        x[n] = std::sqrt(1 + 0.6 * std::cos(two_pi * 0.1 * n) + 0.3 * std::cos(two_pi * 0.27 * n));
    }
    bss_line_spectrum(&finder, BSS_REAL, x.data(), x.size(), BSS_SQUARED_ENVELOPE);
    BOOST_CHECK_CLOSE(bss_strongest_line(&finder, -0.3, 0.05).frequency, -0.1, 0.1);
    bss_line_exclude(&finder, 0.1, 0.01);
    const bss_line weaker = bss_strongest_line(&finder, 0, 0.5);
    BOOST_CHECK_CLOSE(weaker.frequency, 0.27, 0.1);
    BOOST_CHECK_CLOSE(std::abs(std::complex<double>(weaker.amplitude)), 0.15, 3);
}

BOOST_AUTO_TEST_CASE(dc_is_found_only_where_it_is_and_followed_through_a_step)
{
    bss_dc dc{};
    for (const float level : {0.0F, 0.1F, -0.5F}) {
        for (int block = 0; block < 10; block++) {
            series x = noise(4096);
            for (sample& value : x) {
                value += level;
            }
            bss_dc_observe(&dc, bss_sample_kernels_select(), BSS_COMPLEX, floats(x.data()), 4096);
        }
        // Three standard deviations of a mean of 40960.
        BOOST_TEST(std::abs(std::complex<double>(bss_dc_level(&dc)) - double(level)) <=
                   (level != 0 ? 0.015 : 0));
    }
}

BOOST_AUTO_TEST_CASE(the_lag_search_finds_a_delay_and_its_correlation)
{
    bss_lag_search search;
    bss_lag_search_create(&search, 1, 300, &arena);
    series x = noise(21000);
    const float* reference = floats(&x[500]);
    bss_lag_search_set_references(&search, BSS_COMPLEX, &reference, 1, 20000);
    for (const int lag : {-300, -1, 0, 77}) {
        series y = noise(20000);
        std::transform(y.begin(), y.end(), &x[500 - lag], y.begin(), std::plus<>());
        bss_lag_search_set_signal(&search, BSS_COMPLEX, floats(y.data()));
        const float* strengths = bss_lag_strengths(&search, 0);
        BOOST_TEST(bss_strongest_lag(strengths, 300) == lag);
        BOOST_CHECK_CLOSE(strengths[lag], 0.5, 8);
    }
}

BOOST_AUTO_TEST_CASE(two_root_raised_cosines_make_a_nyquist_pulse)
{
    for (const double rolloff : {0.1, 0.25, 0.5, 1.0}) {
        for (const double time : {0.0, 0.3, 0.5, 1.0, 2.0, 5.0}) {
            double sum = 0;
            for (int n = -800; n <= 800; n++) {
                sum += bss_root_raised_cosine(n / 4.0, rolloff) *
                       bss_root_raised_cosine(time - n / 4.0, rolloff) / 4;
            }
            const double t = time + 1e-7; // off the removable poles
            const double raised_cosine = std::sin(M_PI * t) / (M_PI * t) *
                                         std::cos(M_PI * rolloff * t) /
                                         (1 - std::pow(2 * rolloff * t, 2));
            BOOST_CHECK_SMALL(sum - raised_cosine, 1e-5);
            BOOST_CHECK_SMALL(time == std::floor(time) ? sum - (time == 0) : 0, 1e-5);
        }
        BOOST_CHECK_CLOSE(bss_root_raised_cosine(0, rolloff), 1 + rolloff * (4 / M_PI - 1), 1e-9);
    }
}

BOOST_AUTO_TEST_CASE(constellations_have_unit_power_and_gray_codes)
{
    const double least_distances[] = {2, M_SQRT2, 2 * std::sin(M_PI / 8), 2 / std::sqrt(10)};
    for (unsigned bits = 1; bits <= BSS_MAX_SYMBOL_BITS; bits++) {
        double power = 0;
        for (unsigned a = 0; a < 1U << bits; a++) {
            const sample point = bss_constellation_point(bits, a);
            const double least = least_distances[bits - 1];
            sample moved = point + sample(std::polar(0.49 * least, uniform(0, two_pi)));
            power += std::norm(point) / (1U << bits);
            BOOST_TEST(bss_constellation_decide(bits, *native(&moved)) == a);
            for (unsigned b = 0; b < a; b++) {
                const double distance = std::abs(point - sample(bss_constellation_point(bits, b)));
                BOOST_TEST(distance > 0.999 * least);
                BOOST_TEST((distance > 1.001 * least || std::bitset<4>(a ^ b).count() == 1));
            }
        }
        BOOST_CHECK_CLOSE(power, 1, 1e-4);
    }
}

BOOST_AUTO_TEST_CASE(gmsk_is_the_integral_of_gaussian_filtered_symbols)
{
    std::vector<int8_t> symbols(40);
    for (int8_t& symbol : symbols) {
        symbol = random() % 2 ? 1 : -1;
    }
    for (const auto& [bt, period] : {std::pair{0.3, 4.0}, {0.4, 5.21}, {0.1, 1.0}, {2.0, 30.5}}) {
        const bss_gmsk_modulator modulator = bss_gmsk_modulator_take(&arena, bt, period);
        const double centre = uniform(9, 10) * period;
        std::vector<float> phase(size_t(60 * period));
        for (size_t at = 0; at < phase.size(); at += 37) {
            bss_gmsk_modulate(&modulator, symbols.data(), symbols.size(), centre - at, &phase[at],
                              std::min<size_t>(37, phase.size() - at));
        }
        const int steps = 32; // of the midpoint rule, in each sample
        const double sharpness = M_PI * bt * std::sqrt(2 / M_LN2);
        double turned = 0, worst = 0;
        for (size_t n = 0; n < phase.size(); n++) {
            worst = std::max(worst, std::abs(phase[n] - turned));
            for (size_t i = 0; i < steps * symbols.size(); i++) {
                const size_t k = i / steps;
                const double time = (n + (i % steps + 0.5) / steps - centre) / period - k;
                turned += symbols[k] / (2 * steps * period) *
                          (std::erf(sharpness * (time + 0.5)) - std::erf(sharpness * (time - 0.5)));
            }
        }
        BOOST_TEST(worst < 5e-4);
    }
}

BOOST_AUTO_TEST_CASE(loading_is_raised_until_the_matrix_factorises)
{
    const double _Complex matrix[] = {1, 1.05, 1.05, 1}; // eigenvalues 2.05 and -0.05
    double _Complex factor[4];
    double _Complex x[] = {1, -1};
    BOOST_TEST(bss_cholesky_factorise_loaded(2, matrix, 1e-4, 0.05, factor) == 0);
    BOOST_CHECK_CLOSE(bss_cholesky_factorise_loaded(2, matrix, 1e-4, 1, factor), 0.1, 1e-9);
    bss_cholesky_solve(2, factor, x);
    BOOST_CHECK_CLOSE(std::complex<double>(x[0]).real(), 1 / 0.05, 1e-9);
}

BOOST_AUTO_TEST_SUITE_END()
