# SPDX-License-Identifier: GPL-3.0-or-later
"""Making fading, and separating through it."""

import numpy as np
import pytest
import radio_scenes as rs
from fading_scenes import PIECE, clarke, fading, piece_sinr_db, received
from gnuradio import bss
from gnuradio.bss import _core
from hypothesis import given, settings
from hypothesis import strategies as st
from running import run_pieces
from scipy import signal, special, stats

PAIR = ["qpsk", "gmsk"]


def simulated_paths(doppler, n, **channel):
    return bss.mix(np.ones(n, np.complex64), 8, doppler=doppler, seed=3, **channel).mixture


def test_simulated_fading_follows_clarke():
    doppler = 2e-3
    paths = simulated_paths(doppler, 200_000)
    assert np.mean(abs(paths) ** 2, 1) == pytest.approx(1, abs=0.1)
    assert stats.kstest(abs(paths[:, ::250].ravel()) ** 2, "expon").statistic < 0.02
    for lag in (50, 120, 191, 305, 560):
        correlation = np.mean(paths[:, lag:] * paths[:, :-lag].conj())
        assert correlation == pytest.approx(special.j0(2 * np.pi * doppler * lag), abs=0.03)
    for level in (0.1, 0.7):
        crossings = np.mean(np.diff(abs(paths) < level)) / 2
        rice = np.sqrt(2 * np.pi) * doppler * level * np.exp(-(level**2))
        assert crossings == pytest.approx(rice, rel=0.1)
    assert np.max(abs(np.corrcoef(paths) - np.eye(8))) < 0.2
    frequencies, spectra = signal.periodogram(paths, window="blackmanharris", return_onesided=False)
    assert spectra[:, abs(frequencies) > 1.02 * doppler].sum() < 1e-6 * spectra.sum()


def test_simulated_fading_can_be_rician_real_or_delayed():
    steady = simulated_paths(0, 1)
    paths = simulated_paths(2e-3, 100_000, rice=4)
    assert paths.mean(1) == pytest.approx(np.sqrt(0.8) * steady[:, 0], abs=0.1)
    assert paths.var(1) == pytest.approx(0.2, abs=0.04)
    real = bss.mix(np.ones(100_000), 4, doppler=2e-3).mixture
    assert real.var(1) == pytest.approx(1, abs=0.15)
    plain = simulated_paths(1e-3, 5000)
    assert (
        rs.error_db(simulated_paths(1e-3, 5000, delays=[2.5] * 8)[:, 50:-50], plain[:, 50:-50])
        < -60
    )
    assert bss.mix(np.ones(4000, complex), 8, doppler=1e-3, seed=3).mixing[:, 0] == pytest.approx(
        plain[:, 4000], abs=2e-3
    )


@pytest.mark.parametrize(
    ("kinds", "antennas", "doppler", "more"),
    [
        (PAIR, 4, 3e-4, {}),
        (["bpsk", "qpsk"], 4, 1e-4, {}),
        (PAIR, 2, 1e-4, {}),
        (["qpsk", "qpsk"], 2, 2e-5, {}),
        (["qpsk"], 2, 3e-4, {}),
        (["qpsk", "gmsk", "bpsk"], 5, 1e-4, {}),
        (PAIR, 3, 2e-4, {"rice": 4}),
        (PAIR, 3, 2e-5, {"stretch": 8, "n": 160_000}),
        (PAIR, 4, 1e-4, {"real": True}),
        (PAIR, 4, 2e-4, {"snr_db": 12}),
    ],
)
def test_the_default_follows_fading_and_says_how_well(kinds, antennas, doppler, more):
    for seed in range(2):
        scene = fading(seed, kinds, antennas, doppler, **more)
        found = bss.separate(scene.x)
        assert len(found.sources) == len(kinds)
        assert scene.good_shares(found.sources).max(1).min() > 0.95
        true_db = piece_sinr_db(scene.truth, found.sources).max(0).mean(-1)
        assert found.status["sinr_db"] == pytest.approx(true_db, abs=2)
        assert "warning" not in found.status


@pytest.mark.parametrize("gap", [0, 4e-4])
def test_two_bpsk_signals_on_one_carrier_are_not_taken_for_qpsk(gap):
    rng, n = np.random.default_rng(1), 40_000
    truth = np.array([rs.modulated(rng, "bpsk", n, carrier) for carrier in (0.003, 0.003 + gap)])
    scene = received(rng, truth, 18 * clarke(rng, (2, 2), n, 1e-4))
    assert scene.good_shares(bss.separate(scene.x, method="fading").sources).max(1).min() > 0.95


@pytest.mark.parametrize("antennas", [2, 4])
def test_a_carrier_that_fades_at_0_hz_is_not_taken_for_dc(antennas):
    rng, n = np.random.default_rng(3), 80_000
    audio = signal.resample(rng.uniform(-0.9, 0.9, n // 6), n)
    truth = np.array([rs.unit(1 + audio + 0j), rs.modulated(rng, "qpsk", n)])
    scene = received(rng, truth, 18 * clarke(rng, (antennas, 2), n, 1e-4))
    found = bss.separate(scene.x + np.complex64(5 - 3j))
    assert len(found.sources) == 2
    assert scene.good_shares(found.sources).max(1).min() > 0.95


def test_outputs_beyond_the_antennas_stay_silent():
    scene = fading(1, PAIR, 2, 1e-4, 30_000)
    found = bss.separate(scene.x, 6)
    assert scene.good_shares(found.sources[:2]).max(1).min() > 0.95
    assert found.sources.shape == (6, 30_000)
    assert not found.sources[2:].any()


def test_each_sources_doppler_is_measured_in_hertz():
    rng, n = np.random.default_rng(1), 120_000
    paths = np.stack([18 * clarke(rng, (4,), n, hertz / 48e3) for hertz in (3, 12)], 1)
    scene = received(rng, rs.sources(rng, PAIR, n), paths)
    found = bss.separate(scene.x, rate=48e3)
    order = scene.good_shares(found.sources).argmax(1)
    assert found.status["doppler_hz"][order] == pytest.approx([3, 12], rel=0.2)
    assert found.status["noise"] == pytest.approx(1, rel=0.15)
    assert "doppler_hz" not in bss.separate(scene.x[:, :20_000], method="fading").status


@pytest.mark.parametrize("width", [0.36, 0.6])
def test_a_channel_filter_hides_neither_count_nor_noise(width):
    scene = fading(2, PAIR, 2, 1e-4)
    taps = signal.firwin(101, width)[None]
    scene.x, scene.truth = (signal.oaconvolve(a, taps, "same", 1) for a in (scene.x, scene.truth))
    found = bss.separate(scene.x, method="fading")
    assert len(found.sources) == 2
    assert scene.good_shares(found.sources).max(1).min() > 0.95
    assert 0.5 < found.status["noise"] / width < 2


def test_reports_follow_the_fades_and_the_lag_is_short():
    scene = fading(3, PAIR, 2, 1e-4)
    stream = _core.separator(2, True, 2, "fading", True, 0, {}, 48e3)
    out = np.zeros_like(scene.x)
    marks, claims, lags = [0], [], []
    for end in range(2000, 60_001, 2000):
        made = stream.process(scene.x[:, end - 2000 : end], out[:, marks[-1] :])[1]
        lags.append(end - marks[-1] - made)
        if made:
            marks.append(marks[-1] + made)
            claims.append(stream.report()["sinr_db"])
    true = piece_sinr_db(scene.truth, out).max(0)
    means = [
        true[:, a // PIECE : b // PIECE].mean(1) for a, b in zip(marks, marks[1:], strict=False)
    ]
    assert np.ptp(means) > 10
    assert np.max(abs(np.subtract(claims, means))) < 3
    assert max(lags) < 0.25 * 48e3
    assert max(lags[6:]) < 0.1 * 48e3


@pytest.mark.parametrize("kinds", [PAIR, ["qpsk", "qpsk"]])
def test_sources_that_leave_by_each_others_paths_get_their_ports_back(kinds):
    """The smooth way out of this crossing is the wrong one, so only the waveforms can tell."""
    rng, n = np.random.default_rng(4), 80_000
    truth = np.array(
        [rs.modulated(rng, k, n, f) for k, f in zip(kinds, (0.004, -0.004), strict=True)]
    )
    apart = np.minimum(abs(np.arange(n) - n / 2) / 4000, 1) * np.array([[12], [-12]])
    paths = np.stack([np.full((2, n), 12 + 0j), apart])
    scene = received(rng, truth, paths)
    outputs = bss.separate(scene.x, method="fading").sources
    before, after = (scene.good_shares(outputs, part) for part in (slice(36_000), slice(50_000, n)))
    assert min(before.max(1).min(), after.max(1).min()) > 0.95
    assert np.array_equal(before.argmax(1), after.argmax(1))


@pytest.mark.parametrize(("antennas", "hertz"), [(2, 10), (4, 30)])
def test_the_scanner_gives_each_moving_transmitter_whole(antennas, hertz):
    """Two share a channel for a while, beside a transmitter that stands still."""
    rate, n, on = 384e3, 480_000, slice(96_000, 400_000)
    rng = np.random.default_rng(antennas)
    truth = signal.resample_poly(rs.sources(rng, [*PAIR, "qpsk"], n // 8), 8, 1, axis=1)
    truth[:2, : on.start] = truth[:2, on.stop :] = 0
    carriers = np.exp(2j * np.pi * np.outer([50e3, 50e3, -100e3], np.arange(n)) / rate)
    paths = 6 * clarke(rng, (antennas, 3), n, hertz / rate)
    paths[:, 2] = paths[:, 2, :1]
    found = bss.scan(received(rng, truth * carriers, paths).x, rate)
    movers = [each for each in found if each.offset > 0]
    assert [each.doppler for each in found if each.offset < 0] == [None]
    assert len(movers) == 2
    sources = []
    for each in movers:
        assert (each.start, each.end) == pytest.approx((on.start, on.stop), abs=1000)
        assert each.offset == pytest.approx(50e3, abs=1e3)
        assert each.doppler == pytest.approx(hertz, rel=0.3)
        step = round(rate / each.rate)
        times = each.start + step * np.arange(len(each.samples))
        sent = (truth * carriers)[:2, times] * np.exp(-2j * np.pi * each.offset * times / rate)
        table = piece_sinr_db(sent, each.samples[None])[:, 0]
        sources.append(table.mean(1).argmax())
        assert np.mean(table[sources[-1]] > 12) > 0.9
    assert sorted(sources) == [0, 1]


def test_sources_may_come_and_go():
    rng, n = np.random.default_rng(5), 150_000
    paths = 18 * clarke(rng, (4, 2), n, 1e-4)
    paths[:, 1, :40_000] = paths[:, 0, 100_000:] = 0
    scene = received(rng, rs.sources(rng, PAIR, n), paths)
    found = bss.separate(scene.x, method="fading")
    assert scene.good_shares(found.sources, slice(40_000))[0, 0] > 0.97
    assert np.diag(scene.good_shares(found.sources, slice(50_000, 100_000))).min() > 0.97
    assert scene.good_shares(found.sources, slice(110_000, n))[1, 1] > 0.97
    assert not found.sources[1, :35_000].any()
    assert not found.sources[0, 130_000:].any()
    assert found.status["active"] == 1


@pytest.mark.parametrize(
    ("rows", "length", "factor"),
    [
        (slice(None), 300, np.nan),
        (slice(None), 15_000, 0),
        (slice(1), 3000, np.nan),
        (slice(None), 1, 1e9),
        (slice(None), 100_000, 30),
        (slice(None), 100_000, 0.03),
        (slice(1, 2), 100_000, -1),
    ],
)
def test_it_recovers_from_faults_with_the_same_ports(rows, length, factor):
    scene = fading(6, PAIR, 3, 1e-4, 90_000)
    scene.x[rows, 30_000 : 30_000 + length] *= factor
    outputs = bss.separate(scene.x, method="fading").sources
    before, after = (
        scene.good_shares(outputs, part) for part in (slice(28_000), slice(62_000, 90_000))
    )
    assert len(outputs) == 2
    assert after.max(1).min() > 0.95
    assert np.array_equal(before.argmax(1), after.argmax(1))
    assert np.max(np.mean(abs(outputs.reshape(2, -1, 1000)) ** 2, -1)) < 12


def test_too_many_sources_or_none_bring_a_warning():
    for seed, kinds in enumerate(
        [["qpsk"] * 4, PAIR * 2, [*PAIR, "gmsk"], [*PAIR, "bpsk", "qpsk"]]
    ):
        crowded = fading(seed, kinds, 2, 1e-4)
        found = bss.separate(crowded.x, method="fading")
        assert "more sources than antennas" in found.status["warning"]
        true_db = piece_sinr_db(crowded.truth, found.sources).max(0).mean(-1)
        assert found.status["sinr_db"] == pytest.approx(true_db, abs=3)
    noise = rs.gaussian(np.random.default_rng(7), 4, 40_000)
    for x in (noise, noise[:2], signal.oaconvolve(noise, signal.firwin(101, 0.3)[None], "same", 1)):
        found = bss.separate(x, method="fading")
        assert len(found.sources) == 0
        assert "no source" in found.status["warning"]


@pytest.mark.parametrize("antennas", [2, 4])
def test_a_steady_channel_stays_with_the_steady_model(antennas):
    scene = fading(8, PAIR, antennas, 0)
    assert "doppler" not in bss.separate(scene.x).status


@settings(max_examples=8)
@given(st.booleans(), st.lists(st.integers(0, 20_000), max_size=10), st.integers(-10, 10))
def test_neither_cutting_nor_scale_changes_the_result(real, cuts, exponent):
    x = fading(9, PAIR, 3, 2e-4, 20_000, real=real).x
    whole = bss.separate(x, 2, "fading").sources
    stream = _core.separator(3, not real, 2, "fading", True, 0, {})
    pieces = [out.copy() for out in run_pieces(stream, np.split(x, sorted(cuts), 1), x.dtype)]
    assert np.array_equal(np.hstack(pieces), whole)
    assert rs.error_db(bss.separate(x * 16.0**exponent, 2, "fading").sources, whole) < -40


@given(
    st.integers(1, 5),
    st.sampled_from([5, 255, 300, 5000, 20_000]),
    st.lists(
        st.tuples(st.integers(0, 4), st.floats(0, 1), st.sampled_from([np.nan, 0, 1e-30, 1, 1e14])),
        max_size=3,
    ),
)
def test_any_samples_give_finite_output_of_full_length(channels, n, damage):
    x = fading(9, PAIR, 3, 2e-4, 20_000).x[np.arange(channels) % 3, :n]
    for channel, start, value in damage:
        x[channel % channels, int(start * n) :] = value
    found = bss.separate(x, channels, "fading")
    assert found.sources.shape == (channels, n)
    assert np.isfinite(found.sources).all()
    assert np.isfinite(found.mixing).all()


def test_the_instruction_set_changes_only_rounding(with_narrower_vectors):
    x = fading(9, PAIR, 4, 2e-4, 20_001).x
    narrow = with_narrower_vectors(bss.separate, x, method="fading").sources
    assert rs.error_db(narrow, bss.separate(x, method="fading").sources) < -40
