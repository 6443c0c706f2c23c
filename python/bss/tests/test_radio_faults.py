# SPDX-License-Identifier: GPL-3.0-or-later
"""The default separator under the faults of real radios, against the fault-free oracle."""

import numpy as np
import pytest
import radio_scenes as rs
from gnuradio import bss

N = 400_000
HALF = N // 2
TIME = np.arange(N)
LATE = TIME >= HALF
RECOVERY = 50_000


@pytest.fixture(scope="module", params=[11, 12])
def base(request):
    rng = np.random.default_rng(request.param)
    truth = rs.sources(rng, ["qpsk", "gmsk"], N)
    return truth, rs.with_noise(rng, rs.gaussian(rng, 3, 2) @ truth, 25), 1 + request.param % 2


def spun(x, cycles):
    return x * np.exp(2j * np.pi * cycles * TIME)


# Each fault of one channel, and where it happens.
FAULTS = {
    "late start": (0, lambda x: rs.delayed(x, 5000.3) * (TIME > 5000)),
    "early start": (0, lambda x: np.roll(x, -60000)),
    "lost samples": (HALF, lambda x: np.r_[x[:HALF], x[HALF + 2048 :], np.zeros(2048)]),
    "many lost samples": (HALF, lambda x: np.r_[x[:HALF], x[HALF + 30000 :], x[:30000]]),
    "phase jump": (HALF, lambda x: np.where(LATE, 1j * x, x)),
    "new delay": (HALF, lambda x: np.where(LATE, rs.delayed(x, -17.7), rs.delayed(x, 3.4))),
    "slip of one sample": (HALF, lambda x: np.where(LATE, np.roll(x, 1), x)),
    "own oscillator": (0, lambda x: spun(rs.clocked(x, 2), 5e-5)),
    "slow spin": (0, lambda x: spun(x, 2e-6)),
    "own dongle": (0, lambda x: spun(np.roll(rs.clocked(x, 20), -30000), 1.3e-3)),
    "dc": (0, lambda x: x + 10**0.5 * x.std()),
    "dc step": (HALF, lambda x: x + LATE * 10**0.5 * x.std()),
    "not finite for a while": (HALF, lambda x: np.where((TIME > 140_000) & ~LATE, np.nan, x)),
}


def loss_db(truth, clean, found, at):
    """Of the worse source, on the output that it had before."""
    before, after = slice(65_000, 130_000), slice(at + RECOVERY, N - 6000)
    order = rs.order_of(truth[:, before], found.sources[:, before])
    oracle = rs.oracle_db(truth[:, after], clean[:, after])
    return np.max(oracle - rs.sinr_db(truth[:, after], found.sources[:, after], order))


def assert_recovers(truth, clean, found, at):
    assert found.sources.shape == truth.shape
    assert np.isfinite(found.sources).all()
    assert loss_db(truth, clean, found, at) < 2


@pytest.mark.parametrize("fault", FAULTS)
def test_it_recovers(base, fault):
    truth, clean, channel = base
    at, spoil = FAULTS[fault]
    x = clean.copy()
    x[channel] = spoil(x[channel])
    assert_recovers(truth, clean, bss.separate(x), at)


@pytest.mark.parametrize("level", [0, 1e-2, np.inf])
@pytest.mark.parametrize("place", [0, 3])
def test_a_dead_channel_is_named_and_left_out(base, level, place):
    truth, clean, _ = base
    noise = rs.gaussian(np.random.default_rng(0), N)
    with np.errstate(invalid="ignore"):
        found = bss.separate(np.insert(clean, place, level * noise, axis=0))
    assert_recovers(truth, clean, found, 0)
    assert f"channel {place} is dead" in found.status["warning"]


def test_a_channel_that_starts_late_serves_from_the_first_sample(base):
    truth, clean, _ = base
    found = bss.separate([clean[0, :60_000], np.r_[np.zeros(9000), clean[1, :51_000]]]).sources
    assert rs.gap_db(truth[:, :4000], clean[:2, :4000], found[:, :4000]) < 0.5


def test_a_duplicated_channel_does_no_harm(base):
    truth, clean, _ = base
    assert_recovers(truth, clean, bss.separate(clean[[0, 1, 2, 1]]), 0)


def test_two_antennas_ride_out_a_dead_one(base):
    truth, clean, _ = base
    x = clean[:2].copy()
    x[1, 140_000:HALF] = 0
    found = bss.separate(x)
    assert_recovers(truth, clean[:2], found, HALF)
    assert [event["lock"] for event in found.events] == ["locked", "holding", "locked"]


def test_gain_and_phase_carry_across_a_phase_jump(base):
    truth, clean, channel = base
    x = clean.copy()
    x[channel, HALF:] *= 1j
    assert rs.gap_db(truth, clean, bss.separate(x).sources) < 1


def test_a_new_delay_in_each_burst(base):
    truth, clean, channel = base
    rng = np.random.default_rng(5)
    x = clean.copy()
    starts = range(0, N, 100_000)
    for start in starts:
        burst = slice(start, start + 100_000)
        x[channel, burst] = rs.delayed(clean[channel], rng.uniform(-300, 300))[burst]
        x[:, start + 90_000 : start + 100_000] = 0.05 * rs.gaussian(rng, 3, 10_000)
    found = bss.separate(x).sources
    order = rs.order_of(truth[:, :80_000], found[:, :80_000])
    for start in starts:
        part = slice(start + 10_000, start + 89_000)
        assert rs.gap_db(truth[:, part], clean[:, part], found[:, part], order) < 1


def test_it_reports_what_it_undid(base):
    _, clean, _ = base
    x = clean.copy()
    x[1] = rs.delayed(x[1], -12.25)
    x[2] = spun(rs.clocked(x[2], 5), -2e-4)
    status = bss.separate(x).status
    assert status["delays"] == pytest.approx([0, -12.25, -5e-6 * N], abs=0.03)
    assert status["clock_ppm"] == pytest.approx([0, 0, -5], abs=0.2)
    assert status["frequency_offsets"] == pytest.approx([0, 0, -2e-4], abs=1e-6)


def test_a_clipping_channel_is_named(base):
    _, clean, _ = base
    x = clean[:, :50_000].copy()
    limit = 1.5 * x[1].real.std()
    x[1] = np.clip(x[1].real, -limit, limit) + 1j * np.clip(x[1].imag, -limit, limit)
    warning = bss.separate(x).status["warning"]
    assert "channel 1 is clipping" in warning
    assert warning.count("clipping") == 1


def test_a_longer_delay_is_found_on_request(base):
    truth, clean, channel = base
    x = clean.copy()
    x[channel] = np.roll(x[channel], 100_000)
    assert "max_delay" in bss.separate(x).status["warning"]
    assert bss.separate(x, max_delay=120_000).status["delays"][channel] == pytest.approx(
        100_000, abs=0.05
    )


def test_orthogonal_rows_are_aligned_by_their_envelopes():
    rng = np.random.default_rng(6)
    truth = rs.sources(rng, ["qpsk", "qpsk"], 60_000)
    clean = rs.with_noise(rng, np.array([[1, 1], [1, -1]]) @ truth, 25)
    found = bss.separate([clean[0], rs.delayed(clean[1], 700.4)])
    assert found.status["delays"][1] == pytest.approx(700.4, abs=0.03)


@pytest.mark.parametrize("cycles", [4e-4, 1e-2])
@pytest.mark.parametrize("seed", range(3))
def test_alike_sources_are_aligned_across_two_oscillators(seed, cycles):
    rng = np.random.default_rng(seed)
    mixing = np.array([[1, 1], [1, np.exp(2j)]])
    clean = rs.with_noise(rng, mixing @ rs.sources(rng, ["qpsk", "qpsk"], N), 25)
    found = bss.separate([clean[0], spun(rs.delayed(clean[1], 9000.25), cycles)])
    assert found.status["delays"][1] == pytest.approx(9000.25, abs=0.03)
    assert found.status["frequency_offsets"][1] == pytest.approx(cycles, abs=2e-6)


@pytest.mark.parametrize("snr_db", [10, 20, 30])
def test_fractional_delays_are_not_taken_for_echoes(snr_db):
    how = {"channels": 3, "samples": 100_000, "snr_db": snr_db, "delays": [0.5, 2.25, 300.7]}
    for seed in range(8):
        scene = bss.simulate(["bpsk", "qpsk", "gmsk"], seed=seed, **how)
        assert bss.separate(scene.mixture).status["mode"] == "single tap"


def test_real_channels_are_aligned():
    rng = np.random.default_rng(7)
    truth = rs.paper_sources(rng)
    x = rs.with_noise(rng, rng.standard_normal((4, 3)) @ truth, 25)
    delays = [0, 2.3, -40.6, 900]
    found = bss.separate([rs.delayed(row, d).real for row, d in zip(x, delays, strict=True)])
    assert found.status["delays"] == pytest.approx(delays, abs=0.03)


@pytest.mark.parametrize(("rate", "window"), [(1e-5, 2048), (1e-4, 512)])
def test_a_turning_channel_is_followed(rate, window):
    rng = np.random.default_rng(8)
    truth = rs.sources(rng, rs.MODULATIONS, 102_400)
    x = rs.with_noise(rng, rs.turning(rng, rs.gaussian(rng, 4, 4) @ truth, rate), 20)
    found = bss.separate(x, 4).sources
    order = rs.order_of(truth[:, :1024], found[:, :1024])
    parts = [slice(at, at + window) for at in range(0, x.shape[1], window)]
    gaps = [rs.gap_db(truth[:, part], x[:, part], found[:, part], order) for part in parts]
    assert np.mean(gaps) < 0.7
    assert max(gaps) < (0.7 if rate == 1e-5 else 3)


@pytest.mark.parametrize(
    "silence", [slice(0, 100_000), slice(70_000, 130_000)], ids=["late", "pause"]
)
@pytest.mark.parametrize(("antennas", "count", "given"), [(4, 4, 4), (3, 2, None), (2, 2, 2)])
def test_sources_stop_and_start_in_place(silence, antennas, count, given):
    rng = np.random.default_rng(9)
    truth = rs.sources(rng, rs.MODULATIONS[-count:], 200_000)
    truth[0, silence] = 0
    x = rs.with_noise(rng, rs.gaussian(rng, antennas, count) @ truth, 20)
    assert rs.gap_db(truth, x, bss.separate(x, given).sources) < 0.5


@pytest.mark.parametrize("count", [0, 2])
@pytest.mark.parametrize(
    ("first", "end"), [(5000, 9000), (5200, 9200), (200, 18_000), (0, 9300)], ids=str
)
def test_samples_lost_on_every_channel_leave_the_count_right(first, end, count):
    rng = np.random.default_rng(23)
    truth = rs.sources(rng, ["qpsk", "gmsk"], 40_000)[:count]
    x = rs.gaussian(rng, 2, 40_000) + 20 * rs.distinct_columns(rng, 2, 2)[:, :count] @ truth
    x[:, first:end] = np.nan
    assert len(bss.separate(x, rate=48e3).sources) == count
