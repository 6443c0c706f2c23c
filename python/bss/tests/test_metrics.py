# SPDX-License-Identifier: GPL-3.0-or-later
"""The metrics, against theory and against NumPy in double precision."""

import numpy as np
import pytest
from gnuradio import bss
from hypothesis import given
from hypothesis import strategies as st
from keyed_signals import KEYINGS, gaussian, q, symbols_of
from scipy import optimize


def fitted_over_rest_db(target, terms):
    terms = (terms - terms.mean(axis=1, keepdims=True)).T
    fit = terms @ np.linalg.lstsq(terms, target - target.mean(), rcond=None)[0]
    return 10 * np.log10(np.var(fit) / np.var(target - fit))


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("samples", [900, 150_000])
def test_order_lag_and_gain_are_found(real, samples):
    s, noise = gaussian(3, samples), gaussian(3, samples, seed=1)
    gains, lags, sinr = np.array([2j + 1, -0.01, 50]), [0, -31, 200], np.array([3, 40, 100])
    if real:
        s, noise, gains = s.real, noise.real, gains.real
    noisy = s + noise * 10 ** (-sinr[:, None] / 20)
    outputs = [gains[i] * (np.roll(noisy[i], lags[i]) + 3) for i in (2, 0, 1)]
    score = bss.score(outputs, s)
    assert (list(score.order), list(score.lags)) == ([1, 2, 0], lags)
    assert score.gains == pytest.approx(gains, rel=0.1)
    assert score.sinr_db == pytest.approx(sinr, abs=0.7)
    assert score.sinr_db[0] == pytest.approx(fitted_over_rest_db(outputs[1], s[:1]), abs=1e-3)
    assert score.correlation[0] == pytest.approx(abs(np.corrcoef(outputs[1], s[0])[0, 1]), 1e-4)


@given(st.integers(-12, 12), st.integers(-12, 12))
def test_scale_does_not_matter(output_exponent, source_exponent):
    s = gaussian(2, 3000)
    x = gaussian(2, 2, seed=1) @ s + 0.03 * gaussian(2, 3000, seed=2)
    scaled = x * 10.0**output_exponent, s * 10.0**source_exponent
    assert bss.score(*scaled).sinr_db == pytest.approx(bss.score(x, s).sinr_db, abs=1e-3)
    assert bss.oracle_sinr(*scaled) == pytest.approx(bss.oracle_sinr(x, s), abs=1e-3)


@given(st.integers(1, 16), st.integers(1, 16), st.integers(0, 999))
def test_nmse_matches_columns_as_scipy_does(found, actual, seed):
    a, b = gaussian(3, actual, seed), gaussian(3, found, seed + 1)
    a_unit, b_unit = a / np.linalg.norm(a, axis=0), b / np.linalg.norm(b, axis=0)
    inner = a_unit.conj().T @ b_unit
    rows, columns = optimize.linear_sum_assignment(-abs(inner))
    turned = b_unit[:, columns] * np.exp(-1j * np.angle(inner[rows, columns]))
    total = np.sum(abs(a_unit[:, rows] - turned) ** 2) + abs(found - actual)
    assert bss.score_mixing(b, a).nmse_db == pytest.approx(10 * np.log10(total / actual))


def test_missing_and_silent_outputs_score_the_floor():
    s = gaussian(3, 1000)
    score = bss.score([s[2], np.zeros(1000)], s)
    assert sorted(score.order) == [-1, 0, 1]
    assert list(score.sinr_db[:2]) == [-150, -150]
    assert score.sinr_db[2] > 130


@pytest.mark.parametrize("noise", [0.3, 1e-2, 1e-4])
@pytest.mark.parametrize("channels", [2, 3, 16])
def test_the_oracle_is_least_squares(noise, channels, with_narrower_vectors):
    s = gaussian(3, 5000)
    x = gaussian(channels, 3, seed=1) @ s + noise * gaussian(channels, 5000, seed=2) + 2
    expected = [fitted_over_rest_db(source, x) for source in s]
    assert bss.oracle_sinr(x, s) == pytest.approx(expected, abs=0.05)
    narrow = with_narrower_vectors(bss.oracle_sinr, x, s)
    assert narrow == pytest.approx(bss.oracle_sinr(x, s), abs=0.001)


def test_the_oracle_meets_theory_through_delays_and_a_dead_antenna():
    s, a = gaussian(2, 100_000), gaussian(3, 2, seed=1)
    x = a @ s + 0.1 * gaussian(3, 100_000, seed=2)
    late = [x[0], np.roll(x[1], 40), np.roll(x[2], 7), np.zeros(100_000), x[0]]
    mse = np.diag(np.linalg.inv(np.eye(2) + a.conj().T @ a / 0.01)).real
    assert bss.oracle_sinr(late, s) == pytest.approx(10 * np.log10(1 / mse - 1), abs=0.1)
    mmse = a.conj().T @ np.linalg.inv(a @ a.conj().T + 0.01 * np.eye(3))
    assert bss.oracle_gap(mmse @ x, x, s) == pytest.approx(0, abs=0.01)
    assert bss.oracle_gap(x[:2], x, s) > 10


def test_taps_forgive_a_filter():
    s = bss.simulate(["qpsk"], 1, 20_000).sources
    echoed = np.convolve(s[0], [1, 0, 0, 0, 0.5j])[:20_000]
    y = echoed + 0.01 * np.std(echoed) * gaussian(1, 20_000)
    assert bss.score(y, s).sinr_db < 8
    assert bss.score(y, s, taps=33).sinr_db == pytest.approx(40, abs=0.2)


def test_performance_index_by_hand():
    p = np.array([[0.1, -2], [1j, 0.4]])
    assert bss.performance_index(p, np.eye(2)) == pytest.approx((0.05 + 0.4 + 0.1 + 0.2) / 2)
    squares = (0.05**2 + 0.4**2 + 0.1**2 + 0.2**2) / 2
    assert bss.performance_index(p, np.eye(2), squared=True) == pytest.approx(squares)
    a = gaussian(4, 2)
    score = bss.score_mixing(a * [2, 3] @ np.linalg.inv(p), a, powers=[4, 9])
    assert (score.pi, score.pi_squared) == pytest.approx((0.375, squares))


def test_overlap_levels_of_the_papers_case_and_of_a_gap():
    assert bss.overlap_levels([12, 14, 16], [4, 4, 4]) == pytest.approx([0.5, 1, 0.5])
    assert bss.overlap_levels([5, 1, 1.5, 8, 20], [10, 2, 2, 1, 3]) == pytest.approx(
        [0.35, 1, 1, 1, 0]
    )


@pytest.mark.parametrize(
    "name, snr, theory",
    [
        ("bpsk", 2, q(4**0.5)),
        ("qpsk", 4, q(4**0.5)),
        ("8psk", 15, 2 / 3 * q(30**0.5 * np.sin(np.pi / 8))),
        ("16qam", 20, 3 / 4 * q(4**0.5)),
    ],
)
def test_bit_error_rate_meets_theory(name, snr, theory):
    bits = np.random.default_rng(0).integers(0, 2, (2, 100_000 * KEYINGS[name]))
    s = [symbols_of(row, KEYINGS[name]) for row in bits] + gaussian(2, 100_000, 1) / snr**0.5
    counted = bss.bit_errors([np.roll(s[1], 9) * 5j, np.roll(s[0], -100) * np.exp(2j)], bits, name)
    assert (list(counted.sources), list(counted.lags)) == ([1, 0], [9, -100])
    assert counted.rotations == pytest.approx([np.pi / 2, 2], abs=0.01)
    assert list(counted.bits) == [(100_000 - lost) * KEYINGS[name] for lost in (9, 100)]
    assert counted.rate == pytest.approx(theory, rel=0.06)


def test_slips_count_and_the_lock_returns():
    bits = np.random.default_rng(0).integers(0, 2, (1, 40_960))
    s = symbols_of(bits[0], 2)
    slipped = np.r_[s[:10_240], 1j * s[10_240:]]
    assert list(bss.bit_errors(slipped, bits, "qpsk").errors) == [1024]
    turning = s * np.exp(0.05j * np.arange(len(s)))
    for hopeless in (turning, gaussian(1, len(s)), np.zeros(len(s))):
        assert bss.bit_errors(hopeless, bits, "qpsk").rate == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda: bss.score(np.ones((2, 9)), np.ones((2, 8))), "9 samples and the sources 8"),
        (lambda: bss.score([[1, np.nan]], [[1, 2]]), "must be finite"),
        (lambda: bss.score([[1, 2]], [[1, 2]], taps=2), "taps must be odd"),
        (lambda: bss.score([[1, 2]], [[1, 2]], max_lag=-1), "max_lag must be from 0"),
        (lambda: bss.score_mixing(np.eye(2), np.eye(3)), "2 channels and the true one 3"),
        (lambda: bss.score_mixing(np.eye(17), np.eye(17)), "from 1 to 16"),
        (lambda: bss.bit_errors([1, 1], [[0, 1]], "fm"), "not 'fm'"),
        (lambda: bss.bit_errors([1, 1], [[0, 255]], "bpsk"), "zeros and ones"),
        (lambda: bss.overlap_levels([1], [-1]), "each width"),
    ],
)
def test_bad_calls_are_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()
