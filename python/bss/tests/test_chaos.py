# SPDX-License-Identifier: GPL-3.0-or-later
"""The method chaos, on signals made in NumPy."""

import itertools

import numpy as np
import pytest
from chaos_signals import MAPS, PAIR, db, growth, mix, nmse, orbits, shaped
from gnuradio import bss
from gnuradio.bss import _core
from hypothesis import given, settings
from hypothesis import strategies as st
from running import run_pieces
from scipy.signal import resample_poly

LONG = 30_000


@pytest.fixture
def rng():
    return np.random.default_rng(2024)


@pytest.fixture(scope="module")
def long_pair():
    """Sources, mixture, gains and noise at 30 dB."""
    rng = np.random.default_rng(7)
    sources = orbits(PAIR, LONG, 1, rng)[0]
    return sources, *mix(sources, 30, rng)


def separate(y, maps=PAIR, **options):
    return bss.separate(y, method="chaos", maps=maps, **options)


def errors(runs, maps, snr_db, rng):
    return [nmse(s, separate(mix(s, snr_db, rng)[0], maps).sources) for s in runs]


def local_error(truth, found):
    """In the maps' own units, with no fit of scale or offset."""
    return db(np.mean(((found - truth) / truth.std(axis=1, keepdims=True)) ** 2))


@pytest.mark.parametrize(
    ("maps", "snr_db", "limit_db"), [(PAIR, 20, -23), (PAIR, 30, -39), ("quadratic,henon", 30, -39)]
)
def test_short_records(rng, maps, snr_db, limit_db):
    found = errors(orbits(maps, 300, 100, rng), maps, snr_db, rng)
    assert db(np.median(found)) < limit_db
    assert db(np.mean(found) / np.median(found)) < 10


def test_a_long_record_gives_the_sources_and_the_model(long_pair):
    sources, y, gains, noise = long_pair
    result = separate(y + 5)
    assert local_error(sources, result.sources) < -35
    assert result.mixing[0] == pytest.approx(gains, rel=0.003)
    assert result.status["offset"] == pytest.approx(5, abs=0.01)
    assert result.status["noise"] == pytest.approx(noise, rel=0.1)
    assert result.status["fitted_maps"] == "logistic:4,quadratic:1.8"
    assert (result.status["state"], result.status["locks"]) == ("locked", 1)
    assert "warning" not in result.status


@pytest.mark.parametrize("levels", [(1, -0.7), (-1, -1), (0.4, 1), (1, 0.25)])
def test_gains_of_any_sign_and_size(rng, levels):
    sources = orbits(PAIR, 1000, 1, rng)[0]
    y, gains, _ = mix(sources, 35, rng, levels)
    assert separate(y).mixing[0] == pytest.approx(gains, rel=0.02)


@pytest.mark.parametrize(
    ("maps", "snr_db", "limit_db"),
    [
        ("henon", 15, -20),
        ("poly:0:-2.9:0:1,quadratic", 35, -35),
        ("logistic,quadratic,tent", 40, -40),
        ("henon,henon,henon", 40, -15),
        ("logistic,quadratic,tent,henon", 50, -33),
    ],
)
def test_one_to_four_sources(rng, maps, snr_db, limit_db):
    found = errors(orbits(maps, 2000, 3, rng), maps, snr_db, rng)
    assert db(np.median(found)) < limit_db and db(np.max(found)) < limit_db + 10


@pytest.mark.parametrize("off", [(0.99, 1.01), (0.99, 0.99), (1, 1.02)])
def test_parameters_that_are_off_are_refined(rng, off):
    found = errors(orbits(PAIR, 300, 20, rng, off), PAIR, 30, rng)
    assert db(np.median(found)) < -35 and db(np.max(found)) < -12
    for sources in orbits(PAIR, 5000, 5, rng, off):
        maps = separate(mix(sources, 30, rng)[0]).status["fitted_maps"]
        fitted = [float(m.split(":")[1]) for m in maps.split(",")]
        assert fitted == pytest.approx([4 * off[0], 1.8 * off[1]], rel=0.002)


def test_stated_maps_may_be_divergent_or_periodic(rng):
    stated = "logistic:4.04,quadratic:1.782"
    found = errors(orbits(PAIR, 300, 10, rng), stated, 30, rng)
    assert db(np.median(found)) < -35 and db(np.max(found)) < -30


def test_right_parameters_stay_put_in_strong_noise(long_pair, rng):
    y = mix(long_pair[0], 17, rng)[0]
    assert separate(y).status["fitted_maps"] == "logistic:4,quadratic:1.8"


def test_every_pair_of_maps_is_picked(rng):
    pairs = [",".join(pair) for pair in itertools.combinations_with_replacement(list(MAPS)[:5], 2)]
    right = [
        separate(mix(sources, 30, rng)[0], None).status["maps"] == pair
        for pair in pairs
        for sources in orbits(pair, 300, 4, rng)
    ]
    assert np.mean(right) >= 0.95


@pytest.mark.parametrize(
    ("pulse", "period"),
    [
        ("square", 4),
        ("triangle", 4),
        ("sinc", 4),
        *(("raised cosine", p) for p in (2, 4, 4.0004, 6.3, 16)),
    ],
)
def test_timing_is_recovered(rng, pulse, period):
    delay = 0.37 * period
    received = shaped(orbits(PAIR, 6000, 1, rng)[0], pulse, period, delay)
    result = separate(mix(received, 30, rng)[0])
    assert db(nmse(received, result.sources)) < -31
    assert result.status["samples_per_step"] == pytest.approx(period, rel=2e-5)
    assert result.status["locks"] == 1
    if period == int(period) and pulse != "square":
        assert result.status["timing"] == pytest.approx(delay, abs=0.02 * period)


def test_a_short_burst_is_right_up_to_its_ends(rng):
    found = []
    for sources in orbits(PAIR, 300, 15, rng):
        received = resample_poly(sources, 16, 1, axis=1, padtype="mean")[:, rng.integers(16) :: 4]
        found.append(nmse(received, separate(mix(received, 30, rng)[0]).sources))
    assert db(np.median(found)) < -31 and db(np.max(found)) < -17


def test_held_steps_are_the_maps_own_values(rng):
    sources = orbits(PAIR, 2000, 1, rng)[0]
    y = mix(shaped(sources, "raised cosine", 4, 1.3), 35, rng)[0]
    held = separate(y, hold=True, samples_per_step=4).sources
    for offset in range(3):
        assert local_error(sources[:, 5:-5], held[:, 20 + offset :: 4][:, :1990]) < -35


def test_it_recovers_from_a_slip_in_timing(rng):
    received = shaped(orbits(PAIR, 8000, 1, rng)[0], "raised cosine", 4, 1.0)
    received = np.delete(received, np.s_[15_000:15_006], axis=1)
    result = separate(mix(received, 30, rng)[0])
    assert local_error(received[:, 15_300:], result.sources[:, 15_300:]) < -33
    assert local_error(received[:, 100:14_700], result.sources[:, 100:14_700]) < -33


@pytest.mark.parametrize("at", [3000, 8150, 12_345, LONG - 1000])
def test_it_recovers_from_a_change_of_gains(long_pair, rng, at):
    sources, y, _, _ = long_pair
    other, gains, _ = mix(sources, 30, rng, (-0.6, 1.5))
    result = separate(np.r_[y[:at], other[at:]])
    kept = abs(np.arange(LONG) - at) > 50
    assert local_error(sources[:, kept], result.sources[:, kept]) < -30
    assert result.mixing[0] == pytest.approx(gains, rel=0.01)


def test_it_follows_a_fade(long_pair):
    sources, y, _, _ = long_pair
    result = separate(y * np.linspace(1, 0.9, LONG), window=1024)
    assert local_error(sources, result.sources) < -32


def test_new_maps_are_picked_when_they_change(long_pair, rng):
    later = orbits("tent,henon", 10_000, 1, rng)[0]
    result = separate(np.r_[long_pair[1][:12_000], mix(later, 30, rng)[0]], None)
    assert result.status["maps"] == "tent,henon"
    assert local_error(later[:, 50:], result.sources[:, 12_050:]) < -33


@pytest.mark.parametrize("spoilt", [np.s_[:11_000], np.s_[9000:20_000], np.s_[5000:5040]])
@pytest.mark.parametrize("filler", ["zeros", "nan", "noise", "huge"])
def test_a_spoilt_stretch_harms_only_itself(long_pair, rng, spoilt, filler):
    sources, y, _, _ = long_pair
    y = y.copy()
    noise = rng.standard_normal(len(y[spoilt]))
    y[spoilt] = {"zeros": 0, "nan": np.nan, "noise": noise, "huge": 1e14 * noise}[filler]
    result = separate(y)
    kept = np.ones(LONG, bool)
    kept[max((spoilt.start or 0) - 64, 0) : spoilt.stop + 64] = False
    assert np.isfinite(result.sources).all()
    assert local_error(sources[:, kept], result.sources[:, kept]) < -30
    assert result.status["state"] == "locked"
    assert ("warning" in result.status) == (len(noise) > 1000)


def test_impulses_do_not_break_the_lock(long_pair):
    sources, y, _, _ = long_pair
    y = y.copy()
    y[100::700] = 1000
    result = separate(y)
    kept = abs((np.arange(LONG) + 250) % 700 - 350) > 20
    assert local_error(sources[:, kept], result.sources[:, kept]) < -30


@pytest.mark.parametrize("steps", [300, 5000])
@pytest.mark.parametrize(
    ("present", "stated", "levels", "state", "words"),
    [
        ("logistic,logistic", "logistic,logistic", (1, 1), "inseparable", "same map and gain"),
        ("logistic,tent", PAIR, (1, 0.7), "no_fit", "does not fit"),
        ("logistic,henon", PAIR, (1, 0.7), "_fit", "fit"),
        ("quadratic,henon", PAIR, (1, 0.7), "partial_fit", "only some"),
        ("logistic", PAIR, (1,), "partial_fit", "absent"),
    ],
)
def test_a_bad_mixture_is_reported(rng, steps, present, stated, levels, state, words):
    status = separate(mix(orbits(present, steps, 1, rng)[0], 30, rng, levels)[0], stated).status
    assert status["state"].endswith(state)
    assert words in status["warning"]


@pytest.mark.parametrize("maps", [PAIR, None, "growth,growth:2.5"])
def test_other_signals_never_lock(rng, maps):
    n = np.arange(2000)
    noise = rng.standard_normal(len(n))
    for y in (noise, np.sign(noise), rng.random(len(n)), np.sin(0.3 * n), np.cumsum(noise), n % 3):
        assert separate(y, maps).status["state"] in ("no_fit", "partial_fit")


def test_a_coarse_converter_still_locks(long_pair):
    sources, y, _, _ = long_pair
    result = separate(np.round(6 * y[:5000]))
    assert result.status["state"] == "locked"
    assert local_error(sources[:, :5000], result.sources) < -26


def test_silence_gives_zeros():
    result = separate(np.full(1000, 3.0))
    assert result.status["state"] == "silent"
    assert not result.sources.any()


def test_the_growth_model_is_smoothed_with_its_gains_unknown(rng):
    maps = "growth,growth"
    smoothed, filtered = [], []
    for _ in range(6):
        sources = np.array([growth(25, 300, rng) for _ in range(2)])
        y, gains, noise = mix(sources, 30, rng)
        smoothed.append(nmse(sources, separate(y, maps).sources))
        upf = bss.separate(y, method="upf", maps=maps, gains=list(gains), noise=noise)
        filtered.append(nmse(sources, upf.sources))
    assert db(np.mean(smoothed)) < min(db(np.mean(filtered)) - 3, -14)


@settings(max_examples=8)
@given(st.floats(-12, 12))
def test_scale_does_not_matter(long_pair, exponent):
    y = long_pair[1][:3000]
    difference = separate(y * 10**exponent).sources - separate(y).sources
    assert np.quantile(abs(difference), 0.98) < 1e-3


@settings(max_examples=5)
@given(st.lists(st.integers(0, LONG), max_size=12), st.sampled_from(["chaos", "upf"]))
def test_cuts_do_not_matter(long_pair, cuts, method):
    y = long_pair[1][None].astype(np.float32)
    stream = _core.separator(1, False, 0, method, True, 0, {"maps": PAIR})
    pieces = run_pieces(stream, np.split(y, sorted(cuts), axis=1), np.float32)
    joined = np.hstack([piece.copy() for piece in pieces])
    assert np.array_equal(joined, bss.separate(y, method=method, maps=PAIR).sources)


def test_instruction_sets_agree(long_pair, with_narrower_vectors):
    y = long_pair[1][:5000]
    narrow = with_narrower_vectors(separate, y).sources
    assert np.quantile(abs(narrow - separate(y).sources), 0.98) < 1e-3


@pytest.mark.parametrize("maps", [" Logistic , QUADRATIC ,", ["logistic", "poly:1:0:-1.8"]])
def test_maps_may_be_written_loosely(long_pair, maps):
    assert local_error(long_pair[0][:, :2000], separate(long_pair[1][:2000], maps).sources) < -30


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"maps": "lorenz"}, "no map 'lorenz'; choose from logistic"),
        ({"maps": "logistic:x"}, "finite number, not 'x'"),
        ({"maps": "logistic:nan"}, "finite number"),
        ({"maps": "logistic:4:1"}, "at most 1 parameter"),
        ({"maps": "logistic:2.5"}, "not chaotic"),
        ({"maps": "logistic:9"}, "not chaotic"),
        ({"maps": "poly:1"}, "needs its coefficients"),
        ({"maps": "chebyshev:2.5"}, "whole number from 2 to 8"),
        ({"maps": "chebyshev:8,chebyshev:7,chebyshev:6"}, "too many branches"),
        ({"maps": "tent,tent,tent,tent,tent"}, "the most is 4"),
        ({"sources": 3}, "sources is 3, but maps names 2"),
        ({"maps": None, "sources": 4}, "name them"),
        ({"samples_per_step": 1.5}, "must be 1, from 2 to 32"),
        ({"maps": "growth", "samples_per_step": 4}, "one sample a step"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(ValueError, match=words):
        separate(np.ones(100), **options)


def test_only_one_real_channel_is_taken():
    with pytest.raises(ValueError, match="one channel, not 2"):
        separate(np.ones((2, 100)))
    with pytest.raises(ValueError, match="real samples"):
        separate(np.ones(100, complex))
