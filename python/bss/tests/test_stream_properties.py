# SPDX-License-Identifier: GPL-3.0-or-later
"""What must hold of the default separator whatever the samples, their scale and their cutting."""

import numpy as np
import pytest
import radio_scenes as rs
from gnuradio import bss
from gnuradio.bss import _core, arrays
from hypothesis import given, settings
from hypothesis import strategies as st
from running import run_pieces

METHODS = st.sampled_from(["auto", "kde"])


def eventful(is_complex, n=90_000):
    """Two sources on three channels, one of which is late and then loses samples."""
    rng = np.random.default_rng(1)
    if is_complex:
        x = rs.gaussian(rng, 3, 2) @ rs.sources(rng, ["qpsk", "gmsk"], n)
    else:
        x = rng.standard_normal((3, 2)) @ rs.paper_sources(rng, n)[1:]
    x = rs.with_noise(rng, x, 25)
    x[1] = np.roll(x[1], 7)
    x[2, 70_000:] = np.roll(x[2], -100)[70_000:]
    return x.astype(arrays.core_dtype(x))


@given(st.booleans(), METHODS, st.lists(st.integers(0, 90_000), max_size=30))
def test_cutting_the_stream_changes_nothing(is_complex, method, cuts):
    x = eventful(is_complex)
    stream = _core.separator(3, is_complex, 2, method, True, x.shape[1], {})
    pieces = [out.copy() for out in run_pieces(stream, np.split(x, sorted(cuts), axis=1), x.dtype)]
    assert np.array_equal(np.hstack(pieces), bss.separate(x, 2, method).sources)


def test_a_late_output_is_silent_before_its_source():
    rng = np.random.default_rng(3)
    truth = rs.sources(rng, ["qpsk", "gmsk"], 250_000)
    truth[1, :100_000] = 0
    x = rs.with_noise(rng, rs.gaussian(rng, 3, 2) @ truth, 25).astype(np.complex64)
    stream = _core.separator(3, True, 0, "auto", True, 0, {})
    out = np.full((stream.capacity, x.shape[1]), np.nan, np.complex64)
    produced = stream.process(x, out)[1]
    assert produced > 100_000
    assert not out[1, :99_000].any()
    assert np.array_equal(out[:2, :produced], bss.separate(x).sources[:, :produced])


@given(st.booleans(), METHODS, st.floats(-12, 12))
def test_scale_changes_nothing(is_complex, method, exponent):
    x = eventful(is_complex)
    plain, scaled = bss.separate(x, method=method), bss.separate(x * 10**exponent, method=method)
    assert rs.error_db(scaled.sources, plain.sources) < -50
    assert rs.error_db(scaled.mixing / 10**exponent, plain.mixing) < -50


@pytest.mark.parametrize("is_complex", [False, True])
def test_the_instruction_set_changes_only_rounding(is_complex, with_narrower_vectors):
    x = eventful(is_complex)
    narrow = with_narrower_vectors(bss.separate, x).sources
    assert rs.error_db(narrow, bss.separate(x).sources) < -50


JUNK = st.sampled_from([np.nan, np.inf, -np.inf, 0, 1e-40, 1, 1e14, 3e38])
DAMAGE = st.tuples(st.integers(0, 15), st.floats(0, 1), st.floats(0, 1), JUNK, st.booleans())


@settings(max_examples=150)
@given(
    st.booleans(),
    METHODS,
    st.integers(1, 5),
    st.sampled_from([5, 9, 70, 300, 1100, 5000, 30_000]),
    st.lists(DAMAGE, max_size=4),
    st.booleans(),
)
def test_any_samples_give_finite_output_of_full_length(
    is_complex, method, channels, n, damage, counted
):
    x = eventful(is_complex, 30_000)[np.arange(channels) % 3, :n]
    with np.errstate(all="ignore"):
        for channel, start, length, value, multiply in damage:
            part = x[channel % channels, int(start * n) : int((start + length**4) * n) + 1]
            part[:] = part * np.float32(value) if multiply else value
    found = bss.separate(x, None if counted else channels, method)
    assert found.sources.shape[1] == n
    assert counted or len(found.sources) == channels
    assert np.isfinite(found.sources).all()
    assert np.isfinite(found.mixing).all()


@pytest.mark.parametrize("value", [np.nan, np.inf, 0, 1e14])
@pytest.mark.parametrize("length", [1, 300, 20_000])
@pytest.mark.parametrize("start", [0, 30_000, 80_000])
@pytest.mark.parametrize("channels", [slice(1, 2), slice(None)], ids=["one", "all"])
def test_junk_does_not_spoil_what_follows(value, length, start, channels):
    rng = np.random.default_rng(2)
    truth = rs.sources(rng, ["qpsk", "gmsk"], 200_000)
    clean = rs.with_noise(rng, rs.gaussian(rng, 2, 2) @ truth, 25)
    x = clean.copy()
    x[channels, start : start + length] = value
    found = bss.separate(x, 2).sources[:, 150_000:]
    assert rs.gap_db(truth[:, 150_000:], clean[:, 150_000:], found) < 0.5
    assert np.var(found, axis=1) == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"x": np.zeros((17, 100))}, "channels must be from 1 to 16"),
        ({"x": np.zeros((100, 2))}, "transpose"),
        ({"x": np.zeros((2, 0))}, "no samples"),
        ({"x": [["a", "b"]]}, "must be numbers"),
        ({"sources": 0}, "at least 1"),
        ({"sources": "kde"}, "sources must be an integer, not 'kde'"),
        ({"sources": -1}, "sources must be from 1 to 16, not -1"),
        ({"sources": 3, "method": "kde"}, "cannot separate 3 sources with 2 channels"),
        ({"method": "best"}, "no method 'best'; choose from auto, kde"),
        ({"kernel": "round"}, "kernel must be one of gaussian"),
        ({"max_delay": 1e9}, "max_delay must be from 0 to"),
        ({"max_delay": np.nan}, "max_delay must be from 0 to"),
        ({"taps": 2.5}, "whole number"),
        ({"speed": 1}, "no option 'speed'"),
    ],
)
def test_bad_arguments_are_named(arguments, words):
    with pytest.raises(ValueError, match=words):
        bss.separate(**{"x": np.ones((2, 100)), **arguments})
