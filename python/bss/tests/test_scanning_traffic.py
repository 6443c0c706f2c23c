# SPDX-License-Identifier: GPL-3.0-or-later
"""Traffic that tempts the scanner to join two transmissions, or to cut one."""

import band_scenes as bs
import numpy as np
import pytest
import radio_scenes as rs
from band_scenes import RATE
from gnuradio import bss
from gnuradio.bss.presets import PRESETS
from scipy import signal


def crowd(rng):
    """Two or three are on at once, and their edges are at least 400 samples apart."""
    starts = 1000 + 1600 * np.arange(12) + rng.integers(400, size=12)
    ends = starts + 4000
    return [
        bs.burst(rng, rs.gaussian(rng, 2), start, end, 0, 1, rng.uniform(20, 26))
        for start, end in zip(starts, ends, strict=True)
    ]


def test_more_bursts_than_antennas_keep_their_own_ends():
    shares = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        bursts = crowd(rng)
        found = np.array([(t.start, t.end) for t in bss.scan(bs.on_air(rng, bursts, 60_000), RATE)])
        errors = [abs(found - (b.start, b.during.stop)).max(axis=1).min() for b in bursts]
        shares.append(np.mean(np.array(errors) < 200))
    assert np.mean(shares) > 0.76 and min(shares) > 0.5


def delay_found_in_a_crowd(rng):
    bursts = [
        bs.burst(
            rng,
            rs.gaussian(rng, 2),
            start,
            start + 5000,
            rng.uniform(-0.03, 0.03),
            rng.integers(1, 3),
            rng.uniform(12, 30),
            rng.choice(["qpsk", "gmsk"]),
        )
        for start in rng.integers(145_000, size=50)
    ]
    scanner = bss.Scanner(RATE, 2, band=(490e3, 1e3))  # an empty one, to save time
    scanner.process(bs.on_air(rng, bursts, 150_000))
    scanner.finish()
    return scanner.status()["delays"][1]


def test_more_bursts_than_antennas_seldom_pass_for_a_delay():
    delays = np.array([delay_found_in_a_crowd(np.random.default_rng(seed)) for seed in range(20)])
    assert np.count_nonzero(delays) <= 1 and abs(delays).max() < 0.5


@pytest.mark.parametrize(("antennas", "weaker_db"), [(1, 0), (1, 18), (2, 0)])
def test_channels_that_share_their_slots_stay_apart(antennas, weaker_db):
    rng = np.random.default_rng(1)
    bursts = [
        bs.burst(rng, np.ones(antennas), start, start + 20_000, offset, 8, snr_db, "gmsk")
        for start in range(5000, 120_000, 40_000)
        for offset, snr_db in ((0.05, 35), (0.2, 35 - weaker_db))
    ]
    found = bss.scan(bs.on_air(rng, bursts, 130_000), RATE)
    assert sorted(t.offset for t in found) == pytest.approx([50e3] * 3 + [200e3] * 3, abs=3e3)


@pytest.mark.parametrize("seed", range(4))
def test_a_level_that_varies_as_speech_does_is_one_transmission(seed):
    rng = np.random.default_rng(seed)
    sent = bs.burst(rng, rs.gaussian(rng, 2), 10_000, 70_000, 0.1, 4, 30)
    sent.wave *= np.interp(np.arange(60_000), np.arange(0, 60_001, 6000), rng.uniform(0.3, 1, 11))
    (found,) = bss.scan(bs.on_air(rng, [sent], 80_000), RATE)
    assert bs.sinr_db(sent, found) > 20


def test_a_burst_of_one_sweep_keeps_both_its_ends():
    rng = np.random.default_rng(2)
    times = np.arange(240) - 120
    sweep = np.exp(1j * np.pi * 0.3 * times**2 / 240)
    bursts = [bs.Burst(start, sweep, 0, 10 * rs.unit(rs.gaussian(rng, 3))) for start in (900, 5030)]
    found = bss.scan(bs.on_air(rng, bursts, 20_000), RATE)
    assert min(bs.sinr_db(sent, bs.best_of(sent, found)) for sent in bursts) > 15


@pytest.mark.parametrize("passband", [0.5, 0.99])
def test_a_step_of_the_gain_is_no_transmission_on_one_antenna(passband):
    rng = np.random.default_rng(3)
    noise = signal.lfilter(signal.firwin(61, passband), 1, rs.gaussian(rng, 1, 500_000))
    noise[:, 150_000:] *= 3
    assert bss.scan(noise + 1e-3 * rs.gaussian(rng, 1, 500_000), RATE) == []


def test_a_voice_that_begins_in_step_with_another_gets_its_label_back():
    """In their fourth turn, lines of the two FM spectra coincide, and bend the second signature."""
    preset = PRESETS["band"]
    signals = [{"interval": 600e3} | each for each in preset.signals]
    x = bss.simulate(signals, 5, 2_400_000, seed=0, **preset.channel).mixture
    voices = bss.scan(x, RATE, band=(-150e3, 20e3))
    assert [t.transmitter for t in voices] == [t.transmitter for t in voices[:2]] * 4
