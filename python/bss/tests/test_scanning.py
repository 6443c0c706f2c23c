# SPDX-License-Identifier: GPL-3.0-or-later
"""What the scanner finds, against scenes whose every transmission is known."""

import os
from pathlib import Path

import band_scenes as bs
import numpy as np
import pytest
import radio_scenes as rs
from band_scenes import RATE
from gnuradio import bss
from gnuradio.bss.scanning import join
from scipy import io, signal

N = 200_000


def traffic(rng, antennas):
    """Three channels. With an array, two transmitters overlap on the first."""
    a, b, c = bs.directions(rng, antennas, 3)
    bursts = [
        bs.burst(rng, a, 20_000, 90_000, -0.3),
        bs.burst(rng, b, 60_000 if antennas > 1 else 120_000, 180_000, -0.3, kind="gmsk"),
        bs.burst(rng, c, 0, N, 0.1, slower=16, kind="bpsk"),
        bs.burst(rng, a, 130_000, 140_000, 0.3, slower=4, kind="16qam"),
    ]
    return bursts, bs.on_air(rng, bursts, N)


def assert_all_found(bursts, found, least_db=15):
    assert len(found) == len(bursts)
    assert min(bs.sinr_db(sent, bs.best_of(sent, found)) for sent in bursts) > least_db


@pytest.mark.parametrize("antennas", [1, 2, 5, 16])
def test_each_transmission_comes_out_alone_and_is_described(antennas):
    bursts, x = traffic(np.random.default_rng(antennas), antennas)
    found = bss.scan(x + 3, RATE)
    assert_all_found(bursts, found)
    for sent in bursts:
        one = bs.best_of(sent, found)
        symbol = RATE / one.bandwidth
        assert one.start == pytest.approx(sent.start, abs=5 * symbol)
        assert one.end == pytest.approx(sent.during.stop, abs=5 * symbol)
        assert one.offset == pytest.approx(sent.offset * RATE, abs=0.05 * one.bandwidth)
        assert one.rate >= 1.9 * one.bandwidth
        assert one.power_db == pytest.approx(
            10 * np.log10(np.mean(abs(sent.signature) ** 2)), abs=0.7
        )
        assert abs(np.vdot(one.signature, sent.signature)) > 0.998 * np.linalg.norm(sent.signature)
        assert np.mean(abs(one.samples) ** 2) == pytest.approx(1, abs=0.25)
    labels = [bs.best_of(sent, found).transmitter for sent in bursts]
    assert antennas == 1 or (labels[0] == labels[3] and len(set(labels)) == 3)


def test_sinr_db_follows_the_truth():
    rng = np.random.default_rng(1)
    bursts = [
        bs.burst(rng, column, 10_000, 120_000, 0.2 * i - 0.3, snr_db=5 * i + 3)
        for i, column in enumerate(bs.directions(rng, 2, 4))
    ]
    found = bss.scan(bs.on_air(rng, bursts, 130_000), RATE)
    for sent in bursts:
        one = bs.best_of(sent, found)
        assert one.sinr_db == pytest.approx(bs.sinr_db(sent, one), abs=1.5)


@pytest.mark.parametrize("seed", range(3))
def test_short_bursts_that_collide_come_apart(seed):
    rng = np.random.default_rng(seed)
    starts = 1000 + 2000 * np.arange(30) + rng.integers(800, size=30)
    bursts = [
        bs.burst(rng, rs.gaussian(rng, 4), start, start + 4500, 0, 1, rng.uniform(18, 30))
        for start in starts
    ]
    assert_all_found(bursts, bss.scan(bs.on_air(rng, bursts, 70_000), RATE), 10)


@pytest.mark.parametrize("antennas", [1, 2])
def test_wide_steady_signals_are_not_taken_for_the_floor(antennas):
    rng = np.random.default_rng(3)
    bursts = [
        bs.burst(rng, column, 0, N, 0.05, 1) for column in bs.directions(rng, antennas, antennas)
    ]
    assert_all_found(bursts, bss.scan(bs.on_air(rng, bursts, N), RATE))


@pytest.mark.parametrize("slower", [1, 8])
def test_equal_signals_in_orthogonal_directions_are_not_white_noise(slower):
    rng = np.random.default_rng(13)
    bursts = [bs.burst(rng, column, 0, 100_000, 0.1, slower) for column in ([1, 1], [1, -1])]
    assert_all_found(bursts, bss.scan(bs.on_air(rng, bursts, 100_000), RATE))


SHAPES = {
    "flat": lambda x: x,
    "filtered": lambda x: signal.lfilter(signal.firwin(61, 0.3), 1, x),
    "sloping": lambda x: signal.lfilter([1], [1, -0.7j], x),
    "uneven": lambda x: x * np.geomspace(1, 10, len(x))[:, None] + 5,
    "8 bits": lambda x: np.round(2 * x),
}


@pytest.mark.parametrize("antennas", [1, 4])
@pytest.mark.parametrize("shape", SHAPES)
def test_noise_gives_nothing(shape, antennas):
    noise = rs.gaussian(np.random.default_rng(4), antennas, 300_000)
    assert bss.scan(SHAPES[shape](noise), RATE) == []


def test_a_step_of_the_gain_is_no_transmission():
    noise = rs.gaussian(np.random.default_rng(5), 3, 500_000)
    noise[:, 150_000:] *= 3
    assert bss.scan(noise, RATE) == []


def test_a_weak_signal_is_found_under_a_sloping_floor():
    rng = np.random.default_rng(6)
    sent = bs.burst(rng, [1], 0, N, -0.25, snr_db=-3)
    floor = SHAPES["sloping"](rs.gaussian(rng, 1, N)) / 3
    # The floor there is 14 dB down, and over the signal's level on the other side of the band.
    assert_all_found([sent], bss.scan(floor + sent.signature * sent.wave, RATE), 8)


@pytest.mark.parametrize("delays", [(0, 7.4, -12.7), (0, 9000.3, -15_000)])
def test_delays_between_the_antennas_are_removed(delays):
    bursts, x = traffic(np.random.default_rng(7), 3)
    scanner = bss.Scanner(RATE, 3)
    late = np.array([rs.delayed(row, delay) for row, delay in zip(x, delays, strict=True)])
    found = join(scanner.process(late) + scanner.finish())
    assert scanner.status()["delays"] == pytest.approx(delays, abs=0.7)
    assert len(found) == len(bursts)
    del bursts[2]  # the steady one lacks its ends, which not every antenna has
    assert min(bs.sinr_db(sent, bs.best_of(sent, found)) for sent in bursts) > 15


def test_an_echo_is_not_a_second_transmission():
    rng = np.random.default_rng(8)
    direct, reflected = bs.directions(rng, 4, 2)
    sent = bs.burst(rng, direct, 20_000, 100_000, 0.1, snr_db=30)
    echo = bs.Burst(sent.start + 40, sent.wave, 0.1, reflected * np.linalg.norm(sent.signature) / 6)
    assert_all_found([sent], bss.scan(bs.on_air(rng, [sent, echo], 120_000), RATE), 10)


@pytest.mark.parametrize("antennas", [1, 3])
def test_the_two_tones_of_fsk_are_one_transmission(antennas):
    rng = np.random.default_rng(9)
    tones = np.repeat(rng.choice([-0.02, 0.02], 500), 200)
    wave = np.exp(2j * np.pi * np.cumsum(0.2 + np.convolve(tones, np.ones(20) / 20, "same")))
    sent = bs.Burst(30_000, wave, 0.2, 2 * rs.unit(rs.gaussian(rng, antennas)))
    assert_all_found([sent], bss.scan(bs.on_air(rng, [sent], 150_000), RATE))


@pytest.mark.parametrize("junk", [np.nan, 0, 1e14])
def test_junk_does_not_spoil_what_follows(junk):
    rng = np.random.default_rng(10)
    sent = bs.burst(rng, bs.directions(rng, 3, 1)[0], 400_000, 450_000, 0.2)
    x = bs.on_air(rng, [sent], 460_000)
    x[1, 50_000:50_300] = x[:, 90_000:130_000] = junk
    assert_all_found([sent], [one for one in bss.scan(x, RATE) if one.end > 390_000])


def test_the_result_does_not_depend_on_how_the_stream_is_cut():
    rng = np.random.default_rng(11)
    _, x = traffic(rng, 2)
    scanner = bss.Scanner(RATE, 2)
    pieces = []
    for part in np.split(x, np.sort(rng.integers(N, size=40)), axis=1):
        pieces += scanner.process(part)
    pieces += scanner.finish()
    assert all(0 < len(piece.samples) <= 8192 for piece in pieces)
    for cut, whole in zip(join(pieces), bss.scan(x, RATE), strict=True):
        assert cut.first and cut.last and (cut.start, cut.end) == (whole.start, whole.end)
        assert np.array_equal(cut.samples, whole.samples)


def pieces_across_a_break(x, **settings):
    scanner = bss.Scanner(RATE, len(x), **settings)
    pieces = scanner.process(x[:, :150_001])
    scanner.mark_break()
    pieces += scanner.process(x[:, 150_001:]) + scanner.finish()
    return [(repr(one), one.signature.tobytes(), one.samples.tobytes()) for one in pieces]


@pytest.mark.parametrize("antennas", [1, 3])
def test_the_result_does_not_depend_on_the_threads(antennas):
    _, x = traffic(np.random.default_rng(21), antennas)
    x[0, 70_000] = 1e4
    alone = pieces_across_a_break(x, describe=True)
    assert len(alone) > 10
    assert pieces_across_a_break(x, describe=True, threads=4) == alone


@pytest.mark.parametrize("n", [2, 100, 1024, 5000])
def test_a_short_input_is_scanned_or_gives_nothing(n):
    rng = np.random.default_rng(12)
    sent = bs.burst(rng, [1, 1j], 0, n, 0, 1)
    assert len(bss.scan(bs.on_air(rng, [sent], n), RATE)) == (n > 2)


@pytest.mark.parametrize("seed", range(4))
def test_a_slow_ramp_under_another_signal_is_no_third_source(seed):
    rng = np.random.default_rng(seed)
    first, second = bs.directions(rng, 2, 2)
    ramped = bs.burst(rng, second, 30_000, 90_000, 0, 1, 28)
    ramped.wave *= signal.windows.tukey(len(ramped.wave), 0.025)
    bursts = [bs.burst(rng, first, 5000, 70_000, 0, 1, 20, "gmsk"), ramped]
    assert_all_found(bursts, bss.scan(bs.on_air(rng, bursts, 100_000), RATE))


def am(rng, signature, start, end, offset):
    """A sixteenth of the capture wide, and 20 dB over the noise in all of it."""
    sound = signal.sosfilt(
        signal.butter(4, [0.003, 0.03], "band", fs=1, output="sos"), rng.normal(size=end - start)
    )
    wave = (1 + 0.3 * sound / sound.std()) * np.exp(2j * np.pi * offset * np.arange(start, end))
    return bs.Burst(start, wave, offset, 10 * rs.unit(np.asarray(signature)))


@pytest.mark.parametrize("antennas", [2, 4])
@pytest.mark.parametrize("beat", [1e-4, 5e-4])
def test_carriers_that_beat_slowly_stay_whole(antennas, beat):
    rng = np.random.default_rng(14)
    first, second = bs.directions(rng, antennas, 2)
    bursts = [am(rng, first, 5000, 70_000, 0.1), am(rng, second, 30_000, 95_000, 0.1 + beat)]
    assert_all_found(bursts, bss.scan(bs.on_air(rng, bursts, 100_000), RATE))


@pytest.mark.parametrize("start", [0, 70_000])
def test_am_on_0_hz_keeps_its_carrier(start):
    rng = np.random.default_rng(15)
    sent = am(rng, [1j], start, N, 0)
    assert_all_found([sent], bss.scan(bs.on_air(rng, [sent], N), RATE))


def test_the_sidelobes_of_square_keying_are_no_transmissions():
    rng = np.random.default_rng(17)
    bits = rng.integers(2, size=100)
    wave = np.c_[bits, 1 - bits].repeat(1024) * np.exp(0.15j * np.arange(204_800))
    sent = bs.Burst(80_000, wave, 0.15 / (2 * np.pi), np.array([14.0]))
    assert len(bss.scan(bs.on_air(rng, [sent], 400_000), 2.048e6)) == 1


def test_stations_behind_a_filter_are_not_keyed_together_by_its_transient():
    rng = np.random.default_rng(17)
    bursts = [bs.burst(rng, [1], 0, N, offset, 4, 30, "gmsk") for offset in (-0.2, 0, 0.2)]
    x = signal.lfilter(signal.firwin(31, 0.85), 1, bs.on_air(rng, bursts, N))
    offsets = sorted(one.offset for one in bss.scan(x, RATE))
    assert offsets == pytest.approx([-200e3, 0, 200e3], abs=3e3)


def test_the_floor_is_found_between_dense_short_bursts():
    rng = np.random.default_rng(20)
    bursts = [
        bs.burst(rng, rs.gaussian(rng, 2), start, start + 500, 0, 1, rng.uniform(15, 30))
        for start in range(100, 20_000, 800)
    ]
    assert_all_found(bursts, bss.scan(bs.on_air(rng, bursts, 20_400), RATE), 10)


def test_a_gap_and_a_click_leave_no_trace():
    rng = np.random.default_rng(18)
    sent = bs.burst(rng, [1, 1j], 20_000, 100_000, 0.2)
    x = bs.on_air(rng, [sent], 120_000)
    x[:, 2000:7000] = 0
    x[1, 12_000] = x[0, 50_000] = 1e4
    found = bss.scan(x, 48e3)
    assert [(one.start, one.end) for one in found] == [pytest.approx((20_000, 100_000), abs=100)]


def test_nothing_spans_a_break():
    rng = np.random.default_rng(19)
    sent = bs.burst(rng, [1, -1], 0, 150_000, 0.2)
    x = bs.on_air(rng, [sent], 150_000)
    scanner = bss.Scanner(RATE, 2)
    pieces = scanner.process(x[:, :70_003])
    scanner.mark_break()
    before, after = join(pieces + scanner.process(x[:, 70_003:]) + scanner.finish())
    assert 69_900 < before.end <= 70_003 <= after.start < 70_100
    rest = bs.Burst(70_003, sent.wave[70_003:], 0.2, sent.signature)
    assert bs.sinr_db(rest, after) > 20


def recorded(name):
    if "BSS_DATA_DIR" not in os.environ:
        pytest.skip("BSS_DATA_DIR does not name the real recordings")
    return Path(os.environ["BSS_DATA_DIR"]) / name


@pytest.mark.parametrize(("name", "bursts"), [("picsat_9k6", 4), ("itasat1", 1), ("zhou_enlai", 1)])
def test_the_bursts_of_real_satellites(name, bursts):
    """The counts are those that a spectrogram shows."""
    assert len(bss.scan(bss.read_recording(recorded(f"satellites/{name}.wav")), 48e3)) == bursts


def test_a_real_carrier_that_dips_every_second_is_cut_only_where_the_gain_steps():
    x = bss.read_recording(recorded("formats/20171127T104156Z_77500_DF0KL_iq.wav"), iq=True)
    carrier = [one for one in bss.scan(x, 12e3) if abs(one.offset) < 50 and one.bandwidth < 3000]
    assert [one.end for one in carrier] == pytest.approx([70_300, x.shape[1]], abs=500)


@pytest.mark.parametrize("attempt", [2, 3, 5])
def test_both_users_key_ups_are_found_in_a_short_real_capture(attempt):
    x = io.loadmat(recorded(f"renew/mimo_60_145_try_{attempt}.mat"))["rx_vec_iris"]
    starts = np.array([one.start for one in bss.scan(x, 5e6)])
    assert abs(starts - 80).min() < 20 and abs(starts - 240).min() < 20
