// SPDX-License-Identifier: GPL-3.0-or-later
// The shared kernels and small matrices, against Armadillo.
#include <armadillo>
#include <boost/test/unit_test.hpp>

extern "C" {
#include "math/signals.h"
}

BOOST_AUTO_TEST_SUITE(algebra)

namespace
{

bss_matrix to_core(const arma::cx_mat& a)
{
    bss_matrix matrix{a.n_rows, a.n_cols, {}};
    const arma::cx_mat rows = a.st();
    std::copy(rows.begin(), rows.end(), reinterpret_cast<arma::cx_double*>(matrix.at));
    return matrix;
}

arma::cx_mat from_core(const bss_matrix& matrix)
{
    return arma::cx_mat(reinterpret_cast<const arma::cx_double*>(matrix.at), matrix.columns,
                        matrix.rows)
        .st();
}

template <typename T>
bss_signals view(const arma::Mat<T>& x)
{
    bss_signals signals{std::is_same_v<T, float> ? BSS_REAL : BSS_COMPLEX, x.n_cols, x.n_rows, {}};
    for (size_t i = 0; i < x.n_cols; i++) {
        signals.at[i] = reinterpret_cast<float*>(const_cast<T*>(x.colptr(i)));
    }
    return signals;
}

template <typename T>
void check_kernels(size_t frames, size_t columns, size_t rows)
{
    const auto widen = [](const arma::Mat<T>& a) { return arma::conv_to<arma::cx_mat>::from(a); };
    const auto* kernels = bss_sample_kernels_select();
    const arma::Mat<T> x(frames, columns, arma::fill::randn);
    const arma::Mat<T> weights(rows, columns, arma::fill::randn);
    const arma::Mat<T> y(frames, rows);
    const bss_matrix matrix = to_core(widen(weights));
    const bss_signals in = view(x);
    const bss_signals out = view(y);
    bss_signals_mix(kernels, &matrix, &in, nullptr, &out);
    BOOST_TEST(arma::approx_equal(widen(y), widen(x) * widen(weights).st(), "absdiff", 1e-4));

    bss_matrix mean;
    bss_signals_correlate(kernels, &out, &in, &mean);
    BOOST_TEST(arma::approx_equal(from_core(mean) * frames, widen(y).st() * arma::conj(widen(x)),
                                  "absdiff", 1e-4 * frames));
    BOOST_TEST(bss_mean_power(kernels, in.type, in.at[0], frames) * frames ==
                   std::pow(arma::norm(widen(x).col(0)), 2),
               boost::test_tools::tolerance(1e-5));
    bss_signals_correlate(kernels, &in, &in, &mean);
    BOOST_TEST(arma::approx_equal(from_core(mean) * frames, widen(x).st() * arma::conj(widen(x)),
                                  "absdiff", 1e-4 * frames));
}

} // namespace

BOOST_AUTO_TEST_CASE(kernels_of_every_shape)
{
    arma::arma_rng::set_seed(1);
    for (const size_t frames : {1, 7, 64, 2500}) {
        for (const size_t columns : {1, 2, 5, 16}) {
            for (const size_t rows : {1, 3, 4, 6}) {
                check_kernels<float>(frames, columns, rows);
                check_kernels<arma::cx_float>(frames, columns, rows);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(factorisations)
{
    arma::arma_rng::set_seed(2);
    for (const size_t size : {1, 2, 7, 16}) {
        const arma::cx_mat a(size, size, arma::fill::randn);
        const bss_matrix given = to_core(a);
        bss_matrix result;
        BOOST_TEST(bss_matrix_invert(&result, &given));
        BOOST_TEST(arma::approx_equal(from_core(result), a.i(), "absdiff", 1e-9));
        BOOST_TEST(std::abs(bss_matrix_log_determinant(&given) - std::log(std::abs(arma::det(a)))) <
                   1e-9);

        const bss_matrix tall = to_core(a.head_cols((size + 1) / 2));
        bss_matrix_pseudo_invert(&result, &tall);
        BOOST_TEST(
            arma::approx_equal(from_core(result), arma::pinv(from_core(tall)), "absdiff", 1e-9));

        const arma::cx_mat gram = a * a.t();
        const bss_matrix hermitian = to_core(gram);
        arma::vec values(size);
        bss_matrix_eigen(&hermitian, values.memptr(), &result);
        BOOST_TEST(values.is_sorted("descend"));
        BOOST_TEST(
            arma::approx_equal(from_core(result) * arma::diagmat(values) * from_core(result).t(),
                               gram, "absdiff", 1e-9));
    }
}

BOOST_AUTO_TEST_SUITE_END()
