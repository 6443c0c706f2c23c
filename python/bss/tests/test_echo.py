# SPDX-License-Identifier: GPL-3.0-or-later
"""The multi-tap separator, on scenes built here."""

import numpy as np
import pytest
import radio_scenes as rs
from gnuradio import bss
from gnuradio.bss import _core
from hypothesis import given
from hypothesis import strategies as st
from radio_scenes import gaussian
from running import run_pieces
from scipy.signal import correlate, fftconvolve

LENGTH = 32768


def source(rng, kind, length):
    """At 4 samples a symbol, with a root raised cosine pulse and a small carrier offset."""
    count = length // 4
    if kind == "noise":
        return gaussian(rng, length)
    if kind == "bursts":
        return (
            gaussian(rng, length) * np.repeat(rng.random(length // 512) < 0.3, 512) / np.sqrt(0.3)
        )
    levels = {"bpsk": [-1, 1], "qpsk": [1, 1j, -1, -1j]}[kind]
    train = np.zeros(length, complex)
    train[::4] = rng.choice(levels, count)
    t = (np.arange(-32, 33) + rng.uniform(0, 4)) / 4
    pulse = (np.sin(0.65 * np.pi * t) + 1.4 * t * np.cos(1.35 * np.pi * t)) / (t - 1.96 * t**3)
    turn = np.exp(2j * np.pi * rng.uniform(-0.01, 0.01) * np.arange(length))
    signal = fftconvolve(train, pulse, "same") * turn
    return signal / signal.std()


def scene(seed, antennas=2, kinds=("qpsk", "bpsk"), length=LENGTH, snr_db=30, **twists):
    """Each path has a direct ray, and an echo 10 dB down and 2 to 6 samples late."""
    rng = np.random.default_rng(seed)
    time = np.arange(length)
    sources = np.array([source(rng, kind, length) for kind in kinds]) * twists.get("gains", 1)
    real = twists.get("real", False)
    if real:
        sources = (np.sqrt(2) * sources * np.exp(1.4j * time)).real
    while True:
        mixing = gaussian(rng, antennas, len(kinds))
        mixing = mixing.real if real else mixing
        if np.linalg.cond(mixing) <= 3:
            break
    x = np.zeros((antennas, length), sources.dtype)
    for (c, k), gain in np.ndenumerate(mixing):
        phase = rng.choice([-1, 1]) if real else np.exp(2j * np.pi * rng.random())
        path = sources[k] + 10**-0.5 * phase * np.roll(sources[k], rng.integers(2, 7))
        turn = np.exp(1j * twists["turn"] * rng.uniform(-1, 1) * time) if "turn" in twists else 1
        x[c] += gain * path * turn
    hiss = rng.normal(size=x.shape) if real else gaussian(rng, *x.shape)
    return x + x.std() * 10 ** (-snr_db / 20) * hiss, sources, mixing


def separate(x, *sources, **options):
    return bss.separate(x, *sources, method="echo", **options)


def test_two_antennas_in_twenty_runs():
    weaker, plain, errors = [], [], []
    for seed in range(20):
        x, sources, _ = scene(seed)
        result = separate(x)
        truth = rs.sinr_db(sources, result.sources, reach=16)
        weaker.append(truth.min())
        plain.append(rs.sinr_db(sources, result.sources).min())
        errors += list(
            np.array(result.status["sinr_db"])[rs.order_of(sources, result.sources)] - truth
        )
    assert np.median(weaker) > 26
    assert min(weaker) > 22
    assert np.median(plain) > 17, "with no filter allowed, an echo that is left in gives 10 dB"
    assert np.percentile(np.abs(errors), 90) < 2.5


@pytest.mark.parametrize(
    "settings",
    [
        {"antennas": 4},
        {"real": True},
        {"kinds": ("bursts", "bursts")},
        {"kinds": ("qpsk", "noise"), "gains": [[1], [10]], "snr_db": 47},
    ],
    ids=["spare antennas", "real", "bursts", "under a jammer"],
)
def test_counts_and_separates(settings):
    for seed in range(3):
        x, sources, _ = scene(seed, **settings)
        result = separate(x)
        assert result.sources.shape == sources.shape
        assert rs.sinr_db(sources, result.sources, reach=16).min() > 18
        assert result.sources.var(axis=1) == pytest.approx(1, abs=0.1)
        assert "warning" not in result.status


def test_outputs_line_up_with_the_first_channel():
    x, sources, _ = scene(1)
    x[1] = np.roll(x[1], -3)
    outputs = separate(x).sources
    for output, truth in zip(outputs[rs.order_of(sources, outputs)], sources, strict=True):
        assert abs(correlate(output, truth)).argmax() == LENGTH - 1
        assert rs.filtered_sinr_db(truth, output) > 22


def test_mixing_points_along_the_direct_rays():
    x, sources, mixing = scene(2, antennas=3)
    result = separate(x)
    found = result.mixing[:, rs.order_of(sources, result.sources)]
    norms = np.linalg.norm(found, axis=0) * np.linalg.norm(mixing, axis=0)
    assert (abs((found.conj() * mixing).sum(axis=0)) / norms).min() > 0.97


def test_tracks_a_turning_channel_without_swaps_or_jumps():
    x, sources, _ = scene(3, length=8 * LENGTH, turn=1e-5)
    outputs = separate(x).sources
    outputs = outputs[rs.order_of(sources[:, :8192], outputs[:, :8192])]
    for output, truth in zip(outputs, sources, strict=True):
        for start in range(LENGTH, 8 * LENGTH, LENGTH):
            assert rs.filtered_sinr_db(truth[start:][:4096], output[start:][:4096]) > 19
        gains = (output * truth.conj()).reshape(-1, 1024).mean(axis=1)
        assert abs(np.angle(gains[1:] / gains[:-1])).max() < 0.08


def test_a_source_that_pauses_returns_to_its_output():
    on = np.ones((2, 6 * LENGTH))
    on[0, 60000:110000] = 0
    x, sources, _ = scene(4, length=6 * LENGTH, gains=on)
    outputs = separate(x).sources
    first = rs.order_of(sources[:, :LENGTH], outputs[:, :LENGTH])
    assert rs.filtered_sinr_db(sources[1, 80000:100000], outputs[first[1], 80000:100000]) > 24
    for output, truth in zip(outputs[first, -LENGTH:], sources[:, -LENGTH:], strict=True):
        assert rs.filtered_sinr_db(truth, output) > 24


def test_recovers_from_silence_nan_clicks_and_dc():
    x, sources, _ = scene(5, length=6 * LENGTH)
    x += [[3], [-2j]]
    x[:, :40000] = 0
    x[0, 90000:90010] = np.nan
    x[1, 150000] = 100
    outputs = separate(x, 2).sources
    assert np.isfinite(outputs).all()
    assert rs.sinr_db(sources[:, -LENGTH:], outputs[:, -LENGTH:], reach=16).min() > 20


def test_says_when_gaussian_sources_stay_mixed():
    x, _, _ = scene(6, antennas=3, kinds=("noise", "noise"))
    assert "Gaussian" in separate(x, 2).status["warning"]


@pytest.mark.parametrize(
    ("length", "sources", "options", "words"),
    [(4096, 3, {}, "a channel for each"), (512, 2, {}, "1024"), (4096, 2, {"taps": 66}, "taps")],
)
def test_refusals(length, sources, options, words):
    with pytest.raises(ValueError, match=words):
        separate(scene(0, length=length)[0], sources, **options)


@given(st.integers(1, 65), st.integers(1, 4), st.integers(1024, 9000), st.booleans())
def test_any_shape_gives_finite_output_of_full_length(taps, antennas, length, real):
    x = scene(7, 4, length=9000, real=real)[0][:antennas, :length]
    outputs = separate(x, taps=taps).sources
    assert outputs.shape[1] == length
    assert np.isfinite(outputs).all()


@pytest.fixture(scope="module")
def reference():
    x = scene(8, length=50000)[0].astype(np.complex64)
    return x, separate(x, 2).sources


@given(st.lists(st.integers(0, 50000), max_size=6))
def test_does_not_depend_on_how_the_stream_is_cut(reference, cuts):
    x, whole = reference
    stream = _core.separator(2, True, 2, "echo", True, 0, {})
    pieces = run_pieces(stream, np.split(x, sorted(cuts), axis=1), x.dtype)
    assert np.array_equal(np.hstack([piece.copy() for piece in pieces]), whole)


@given(st.floats(-12, 12))
def test_does_not_depend_on_scale(reference, exponent):
    x, whole = reference
    assert (separate(x * 10.0**exponent, 2).sources - whole).std() < 0.01


def test_does_not_depend_on_the_instruction_set(reference, with_narrower_vectors):
    x, whole = reference
    assert (with_narrower_vectors(separate, x, 2).sources - whole).std() < 0.01
