# SPDX-License-Identifier: GPL-3.0-or-later
"""The default Separator on one channel where several transmitters are on at once, and key."""

import fading_scenes as fs
import numpy as np
import pytest
import radio_scenes as rs
from band_scenes import likeness_db
from gnuradio import bss


def talks(rng, n, usual):
    """The stretches in which one transmitter is on, for about half of the time."""
    edges = np.cumsum(rng.integers(usual // 3, 2 * usual, 3 * n // usual + 2)) - usual
    spans = np.clip(edges[: len(edges) // 2 * 2], 0, n).reshape(-1, 2)
    return [slice(start, end) for start, end in spans if end - start > usual // 4]


def pulses(rng, n, length):
    period = length * rng.uniform(2, 5)
    return (np.arange(n) / period + rng.random()) % 1 < rng.uniform(0.15, 0.6)


def heard(rng, truth, antennas):
    mixing = rs.distinct_columns(rng, antennas, len(truth))
    return 30 * mixing @ truth + rs.gaussian(rng, antennas, truth.shape[1])


def share_of_talks_received(rng, waves, usual):
    """Each whole on one output, over 15 dB or within 3 dB of the best combiner for it."""
    spans = [talks(rng, waves.shape[1], usual) for _ in waves]
    truth = np.zeros_like(waves)
    for row, wave, own in zip(truth, waves, spans, strict=True):
        for span in own:
            row[span] = wave[span]
    x = heard(rng, truth, len(waves))
    outputs = bss.separate(x).sources
    return np.mean(
        [
            max(likeness_db(row[span], y[span]) for y in outputs)
            > min(rs.oracle_db(row[None, span], x[:, span])[0] - 3, 15)
            for row, own in zip(truth, spans, strict=True)
            for span in own
        ]
    )


def test_a_crowd_that_keys_is_not_taken_for_fading_and_keeps_its_outputs():
    shares = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        shares.append(
            share_of_talks_received(rng, rs.sources(rng, rs.MODULATIONS, 100_000), 15_000)
        )
    assert min(shares) > 0.75
    assert np.mean(shares) > 0.98


def spread_by_chirps(rng, n):
    """As LoRa is: every sweep has the same slope, and the data lie in where it starts."""
    starts = np.repeat(rng.random(n // 512 + 2), 512)
    sweep = ((np.arange(len(starts)) / 512 + starts) % 1 - 0.5) / 4 + rng.uniform(-0.02, 0.02)
    return np.exp(2j * np.pi * np.cumsum(sweep[rng.integers(512) :][:n]))


def test_two_sweeps_of_one_slope_make_no_third_transmitter():
    shares = []
    for seed in range(24):
        rng = np.random.default_rng(seed)
        waves = np.array([spread_by_chirps(rng, 80_000) for _ in range(2)])
        shares.append(share_of_talks_received(rng, waves, 12_000))
    assert np.mean(shares) > 0.8


def test_pulsed_radars_that_outnumber_the_antennas_are_noticed():
    n, missed = 32768, 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        radars = rng.uniform([800, 0.15, 0.2], [4000, 0.6, 0.7], (4, 3))
        periods, duties, widths = radars.T[..., None]
        place = (np.arange(n) / periods + rng.random((4, 1))) % 1 / duties
        truth = np.exp(2j * np.pi * np.cumsum(widths * (place - 0.5), axis=1)) * (place < 1)
        found = bss.separate(heard(rng, truth, 2))
        missed += np.median(rs.sinr_db(truth, found.sources)) < 20
    assert missed <= 5


def short_bursts(rng, count, n=32768):
    length = rng.uniform(300, 2000)
    waves = rs.sources(rng, rng.choice(rs.MODULATIONS, count), n)
    return waves * [pulses(rng, n, length) for _ in waves]


def test_short_bursts_that_outnumber_the_antennas_are_seldom_called_clean():
    silent = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        truth = short_bursts(rng, 5)
        found = bss.separate(heard(rng, truth, 3), handover=False)
        true_db = np.maximum(rs.sinr_table_db(truth, found.sources).max(axis=0), 0)
        silent += "warning" not in found.status and np.any(found.status["sinr_db"] > true_db + 8)
    assert silent <= 4


def test_short_bursts_come_apart_and_are_not_taken_for_motion():
    failed = moving = 0
    for seed in range(120):
        rng = np.random.default_rng(seed)
        truth = short_bursts(rng, 3)
        x = heard(rng, truth, 4)
        found = bss.separate(x, handover=False)
        enough = np.minimum(rs.oracle_db(truth, x) - 3, 20)
        failed += np.any(rs.sinr_db(truth, found.sources) < enough)
        moving += "moving" in found.status["mode"]
    assert failed <= 6
    assert moving <= 6


@pytest.mark.parametrize("late_by", [0.3, 1])
def test_sharp_sources_still_show_a_delay_that_comes_after_the_fit(late_by):
    rng = np.random.default_rng(0)
    n = 100_000
    truth = np.array([rs.modulated(rng, "gmsk", n) for _ in range(8)])
    x = np.linalg.qr(rs.gaussian(rng, 8, 8))[0] * np.linspace(1, 2, 8) @ truth
    x[3, 8000:] = rs.delayed(x[3], late_by)[8000:]
    found = bss.separate(rs.with_noise(rng, x, 35))
    assert found.status["delays"][3] == pytest.approx(late_by, abs=0.03)
    assert rs.sinr_db(truth[:, n // 2 : -100], found.sources[:, n // 2 : -100]).min() > 25


@pytest.mark.parametrize(("usual", "least"), [(3000, 0.85), (15_000, 0.95)])
def test_talkers_that_fade_are_followed_from_edge_to_edge(usual, least):
    n, shares = 120_000, []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        waves = rs.sources(rng, rng.choice(rs.MODULATIONS, 2), n)
        truth = np.zeros_like(waves)
        for row, wave in zip(truth, waves, strict=True):
            for span in talks(rng, n, usual):
                row[span] = wave[span]
        scene = fs.received(rng, truth, 25 * fs.clarke(rng, (4, 2), n, 5e-5))
        best_db = fs.piece_sinr_db(truth, bss.separate(scene.x).sources).max(axis=1)
        is_on = (truth[:, : best_db.shape[1] * fs.PIECE] != 0).reshape(2, -1, fs.PIECE).all(axis=2)
        shares.append(np.mean(best_db[is_on] > 15))
    assert np.mean(shares) > least


def test_short_bursts_that_move_still_come_apart():
    n, good = 81_920, []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        truth = short_bursts(rng, 3, n)
        turns = np.exp(3e-5j * rng.normal(size=(4, 3, 1)) * np.arange(n))
        paths = 30 * rs.distinct_columns(rng, 4, 3)[..., None] * turns
        outputs = bss.separate(fs.received(rng, truth, paths).x).sources
        for row in truth:
            edges = np.flatnonzero(np.diff(row != 0, prepend=False, append=False)).reshape(-1, 2)
            good += [max(likeness_db(row[a:b], y[a:b]) for y in outputs) > 13 for a, b in edges]
    assert np.mean(good) > 0.9
