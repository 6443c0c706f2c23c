# SPDX-License-Identifier: GPL-3.0-or-later
"""Ordinary inputs that once misled the default separator: narrow, filtered, keyed or faulty."""

from itertools import product

import numpy as np
import pytest
import radio_scenes as rs
from gnuradio import bss
from gnuradio.bss import _core
from gnuradio.bss.arrays import run_whole
from gnuradio.bss.experiments.studies.steady_scenes import TARGETS, trial
from gnuradio.filter import firdes
from scipy import signal

SEEDS = range(3)


def carrier(rng, n, cycles):
    return np.exp(2j * np.pi * (cycles * np.arange(n) + rng.random()))


def voice(rng, n, top):
    """Band-passed noise of unit power, up to `top` cycles a sample."""
    band = signal.butter(4, [top / 10, top], "band", fs=1, output="sos")
    return rs.unit(signal.sosfilt(band, rng.standard_normal(n + 2000))[2000:])


def narrow(rng, kind, n):
    """9600 Bd QPSK or an FM voice at 2.4 MS/s, within 500 Hz of the centre."""
    if kind == "qpsk":
        slow = rs.modulated(rng, "qpsk", n * 16 // 1000, 0)
    else:
        slow = np.exp(2j * np.pi * np.cumsum(voice(rng, n * 16 // 1000, 0.08)) * 1200 / 38400)
    return signal.resample(slow, n) * carrier(rng, n, rng.uniform(-500, 500) / 2.4e6)


def heard(rng, truth, antennas, snr_db=30):
    return rs.with_noise(rng, rs.distinct_columns(rng, antennas, len(truth)) @ truth, snr_db)


def assert_near_oracle(truth, x, found, slack=1.5):
    assert len(found.sources) == len(truth)
    enough = np.minimum(rs.oracle_db(truth, x), 27) - slack
    assert np.all(rs.sinr_db(truth, found.sources) > enough)
    assert np.mean(np.abs(found.sources) ** 2, axis=1) == pytest.approx(1, abs=0.5)
    assert "warning" not in found.status


NOISES = {
    "filtered": lambda rng, x: signal.lfilter(firdes.low_pass(1, 48e3, 8e3, 2e3), 1, x),
    "coloured": lambda rng, x: signal.lfilter([1], [1, -0.6j], x),
    "uneven": lambda rng, x: x * 10 ** rng.uniform(-0.3, 0.3, (len(x), 1)),
    "correlated": lambda rng, x: x + 0.5 * rs.gaussian(rng, x.shape[1]),
}


@pytest.mark.parametrize("kind", NOISES)
@pytest.mark.parametrize("count", [0, 2])
def test_noise_is_no_source(kind, count):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        noise = NOISES[kind](rng, rs.gaussian(rng, 5, 48_000))
        truth = rs.sources(rng, ["qpsk", "gmsk"], 48_000)[:count]
        x = 20 * rs.gaussian(rng, 5, count) @ truth + noise
        found = bss.separate(x)
        assert len(found.sources) == count
        if count:
            assert_near_oracle(truth, x, found)


@pytest.mark.parametrize("kind", ["qpsk", "fm"])
def test_narrow_signals_in_a_wide_capture(kind):
    for seed in SEEDS[:2]:
        rng = np.random.default_rng(seed)
        truth = np.array([narrow(rng, kind, 500_000) for _ in range(2)])
        x = heard(rng, truth, 2)
        found = bss.separate(x)
        assert_near_oracle(truth, x, found)
        assert found.status["relocks"] == 0


@pytest.mark.parametrize("bit", [10, 30, 100])
def test_on_off_keying_on_nearby_carriers(bit):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        n = 150_000
        keys = np.repeat(rng.integers(2, size=(2, n // bit + 1)), bit, axis=1)
        truth = np.array(
            [
                np.roll(key, rng.integers(bit))[:n] * carrier(rng, n, rng.uniform(2e-4, 2e-3))
                for key in keys * 2**0.5
            ]
        )
        x = heard(rng, truth, 2)
        assert_near_oracle(truth, x, bss.separate(x))


@pytest.mark.parametrize("at", [1500, 50_000, 101_500])
def test_a_stretch_of_nan_is_no_source(at):
    for seed in SEEDS[:2]:
        rng = np.random.default_rng(seed)
        truth = rs.sources(rng, ["qpsk", "gmsk"], 200_000)
        clean = heard(rng, truth, 3)
        x = clean.copy()
        x[seed % 3, at : at + 1000] = np.nan
        found = bss.separate(x).sources
        assert len(found) == 2
        after = slice(at + 1000, None)
        assert rs.gap_db(truth[:, after], clean[:, after], found[:, after]) < 0.2


def test_an_image_is_no_source():
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        truth = rs.sources(rng, ["qpsk", "gmsk"], 40_000)
        x = heard(rng, truth, 4, 45)
        x = x + 0.02 * rs.gaussian(rng, 4, 1) * x.conj()
        assert_near_oracle(truth, x, bss.separate(x))


def test_a_packet_from_elsewhere_comes_out_whole():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        truth = rs.sources(rng, ["qpsk", "bpsk"], 200_000)
        start = rng.integers(70_000, 190_000)
        truth[1, :start] = truth[1, start + 500 :] = 0
        found = bss.separate(heard(rng, truth, 3)).sources
        packet = slice(start, start + 500)
        assert rs.sinr_db(truth[:, packet], found[:, packet]).min() > 20


@pytest.mark.parametrize("cycles", [0, 1e-6, 1e-5])
def test_a_carrier_at_the_centre_stays_with_its_source(cycles):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        n = 200_000
        audio = voice(rng, n, 0.06)
        truth = [(1 + 0.25 * audio) * carrier(rng, n, cycles), rs.modulated(rng, "qpsk", n)]
        found = bss.separate(heard(rng, np.array(truth), 2 + seed % 2)).sources
        assert len(found) == 2
        assert rs.sinr_table_db(audio[None], np.abs(found)).max() > 10


def test_a_clock_may_drift_past_max_delay():
    rng = np.random.default_rng(0)
    truth = rs.sources(rng, ["qpsk", "gmsk"], 400_000)
    clean = heard(rng, truth, 2)
    found = bss.separate([clean[0], rs.clocked(clean[1], 30)], max_delay=4)
    late = slice(-100_000, -1000)
    assert rs.gap_db(truth[:, late], clean[:, late], found.sources[:, late]) < 1


def test_too_many_sources_are_admitted():
    warned, excess = [], []
    for seed in range(16):
        rng = np.random.default_rng(seed)
        antennas = 2 + seed % 2
        truth = rs.sources(rng, rng.choice(rs.MODULATIONS, antennas + 1), 70_000)
        x = rs.with_noise(rng, rs.gaussian(rng, antennas, antennas + 1) @ truth, 30)
        found = bss.separate(x, handover=False)
        true = rs.sinr_table_db(truth, found.sources).max(axis=0)
        warned.append("more sources than antennas" in found.status.get("warning", ""))
        excess += list(found.status["sinr_db"] - np.maximum(true, 0))
    assert np.mean(warned) >= 0.85
    assert np.mean(np.array(excess) < 6) >= 0.85


@pytest.mark.parametrize(("seed", "width"), [(0, 0.6), (2, 0.6), (4, 0.3), (6, 0.3)])
def test_a_jammer_through_unlike_filters(seed, width):
    """The bits are read at the first channel's timing, so an output that is late fails too."""
    rng = np.random.default_rng(seed)
    n = 65536
    symbols = np.exp(0.5j * np.pi * (rng.integers(4, size=n // 4) + 0.5))
    pulse = np.cos(np.pi / 2 * np.clip((np.abs(np.fft.fftfreq(n)) * 4 - 0.325) / 0.35, 0, 1))
    wanted = rs.unit(np.fft.ifft(np.fft.fft(np.kron(symbols, [1, 0, 0, 0])) * pulse))
    x = rs.distinct_columns(rng, 2, 2) @ [wanted, 40 * rs.gaussian(rng, n)]
    x += 0.03 * rs.gaussian(rng, 2, n)
    filters = [signal.firwin(63, width), signal.firwin(63, 1.02 * width)]
    x = [np.convolve(row, taps, "same") for row, taps in zip(x, filters, strict=True)]

    def bit_errors(method):
        heard = np.fft.ifft(np.fft.fft(bss.separate(x, 2, method).sources) * pulse)[:, ::4]
        heard *= heard.conj() @ symbols[:, None]
        wrong = np.c_[heard.real * symbols.real, heard.imag * symbols.imag] <= 0
        # The echo filters let the jammer through where they reach past the recording's ends.
        return wrong.reshape(2, 2, -1)[..., 4:-4].sum(axis=(1, 2)).min()

    assert bit_errors("auto") <= bit_errors("jade")


def test_narrow_real_signals_next_to_half_the_rate():
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        slow = signal.resample(rs.sources(rng, ["qpsk", "gmsk"], 3000), 150_000, axis=1)
        truth = 2**0.5 * np.array([row * carrier(rng, 150_000, 0.494) for row in slow]).real
        x = rs.with_noise(rng, np.array([[1, 0.6], [0.5, -1]]) @ truth, 25)
        assert_near_oracle(truth, x, bss.separate(x), slack=0.3)


@pytest.mark.parametrize("snr_db", [20, 28])
def test_the_skirts_of_hard_keying_are_not_reported_as_noise(snr_db):
    rng = np.random.default_rng(snr_db)
    keys = np.repeat(rng.integers(2, size=(2, 2000)), 30, axis=1) * 2**0.5
    truth = np.array([np.roll(key, rng.integers(30)) for key in keys])
    truth = truth * [carrier(rng, 60_000, cycles) for cycles in (5e-4, 1.5e-3)]
    found = bss.separate(heard(rng, truth, 2, snr_db))
    true = rs.sinr_table_db(truth, found.sources).max(axis=0)
    assert found.status["sinr_db"] == pytest.approx(true, abs=3)


def test_a_newcomer_outside_the_tuned_band_is_heard_at_once():
    rng = np.random.default_rng(0)
    n, start = 200_000, 90_000
    slow = signal.resample(rs.sources(rng, ["qpsk", "gmsk"], n // 16), n, axis=1)
    truth = slow * [carrier(rng, n, -0.25), carrier(rng, n, 0.15)]
    truth[1, :start] = 0
    found = bss.separate(heard(rng, truth, 3, 25), handover=False).sources
    soon = slice(start + 1000, start + 10_000)
    assert rs.sinr_db(truth[:, soon], found[:, soon]).min() > 20


def test_a_long_clean_stream_gives_what_the_recording_gives():
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(2, 2)) @ rng.laplace(size=(2, 600_000))).astype(np.float32)
    stream = _core.separator(2, False, 0, "auto", True, 0, {}, 0)
    assert np.array_equal(run_whole(stream, x), bss.separate(x).sources)


@pytest.mark.parametrize("step_db", [-60, -25, 25])
@pytest.mark.parametrize("whole", [True, False], ids=["every channel", "one source"])
def test_outputs_return_to_unit_power(step_db, whole):
    rng = np.random.default_rng(1)
    truth = rs.sources(rng, ["qpsk", "gmsk"], 200_000)
    gain = np.where(np.arange(200_000) < 80_000, 1, 10 ** (step_db / 20))
    truth[0] *= 1 if whole else gain
    x = rs.distinct_columns(rng, 3, 2) @ truth + 1e-4 * rs.gaussian(rng, 3, 200_000)
    found = bss.separate(x * gain if whole else x).sources
    assert np.mean(np.abs(found[:, -20_000:]) ** 2, axis=1) == pytest.approx([1, 1], abs=0.5)


def test_voice_comes_out_promptly():
    rng = np.random.default_rng(0)
    rate, n = 48_000, 192_000
    truth = np.exp(2j * np.pi * 0.025 * np.cumsum([voice(rng, n, 0.06) for _ in range(2)], axis=1))
    truth[0, :30_000] = truth[1, :100_000] = 0
    x = (rs.distinct_columns(rng, 3, 2) @ truth + 0.03 * rs.gaussian(rng, 3, n)).astype(
        np.complex64
    )
    stream = _core.separator(3, True, 2, "auto", True, 0, {}, rate)
    out = np.zeros((2, n), np.complex64)
    made, lags = 0, []
    for taken in range(0, n, 240):
        made += stream.process(x[:, taken : taken + 240], out[:, made:])[1]
        lags.append((taken + 240 - made, made))
    assert max(lag for lag, _ in lags) <= 0.25 * rate
    assert max(lag for lag, made in lags if made > 0) <= 0.1 * rate
    both = slice(101_000, made)
    assert rs.sinr_db(truth[:, both], out[:, both]).min() > 20


@pytest.mark.parametrize("samples", ["complex", "real"])
def test_random_scenes_are_recovered_and_reported_truly(samples):
    rows = [row for seed in range(20) for row in trial(np.random.default_rng(1000 + seed), samples)]
    for column, (_, at_least) in TARGETS.items():
        share = np.mean([row[column] for row in rows if column in row])
        assert share >= 0.88 if at_least else share <= 0.12, column


@pytest.mark.parametrize("count", [10, 12, 16])
def test_many_equal_sources_on_orthogonal_columns_are_not_filtered_noise(count):
    rng = np.random.default_rng(count)
    truth = rs.sources(rng, ["bpsk", "qpsk"] * (count // 2), 30_000)
    x = rs.with_noise(rng, np.linalg.qr(rs.gaussian(rng, count, count))[0] @ truth, 20)
    found = bss.separate(x).sources
    assert len(found) == count
    assert np.max(rs.oracle_db(truth, x) - rs.sinr_db(truth, found)) < 1


def test_a_long_clean_recording_is_all_learnt_from():
    """The Cramer-Rao bound on the power of a leak between Laplacian sources is 2 / (3 n)."""
    rng = np.random.default_rng(0)
    count, n = 8, 1_000_000
    truth = rng.laplace(size=(count, n)).astype(np.float32)
    mixing = rng.standard_normal((count, count)).astype(np.float32)
    first = bss.separate(mixing @ truth).sources[:, :1000]
    gains = (
        np.linalg.lstsq(np.c_[truth[:, :1000].T, np.ones(1000)], first.T, rcond=None)[0][:-1] ** 2
    )
    leaks = (gains.sum(axis=0) / gains.max(axis=0) - 1) / (count - 1)
    assert leaks.mean() < 1.5 * 2 / (3 * n)


def test_a_converters_rounding_is_no_source():
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        truth = rs.sources(rng, ["qpsk", "gmsk"], 20_000)
        x = np.round(10 * heard(rng, truth, 8, snr_db=50))
        assert_near_oracle(truth, x, bss.separate(x))


@pytest.mark.parametrize("cycles", [0, 0.013])
@pytest.mark.parametrize("count", [2, 3])
def test_bpsk_signals_on_one_carrier_do_not_blend_into_qpsk(count, cycles):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        truth = np.array([rs.modulated(rng, "bpsk", 16_384, 0) for _ in range(count)])
        truth *= carrier(rng, 16_384, cycles)
        x = heard(rng, truth, count)
        assert_near_oracle(truth, x, bss.separate(x))


MAKERS = {
    "am": lambda rng, n: 1 + 0.4 * voice(rng, n, 0.1),
    "ook": lambda rng, n: signal.resample(rng.integers(2, size=n // 8), n),
    "bpsk": lambda rng, n: rs.modulated(rng, "bpsk", n, 0),
    "qpsk": lambda rng, n: rs.modulated(rng, "qpsk", n, 0),
}


def test_a_carrier_seldom_hides_a_delay():
    n, missed = 24_000, []
    for kinds, seed in product([["bpsk"], ["ook"], ["ook", "qpsk"], ["am", "ook"]], range(12)):
        rng = np.random.default_rng(seed)
        truth = [
            rs.unit(MAKERS[kind](rng, n)) * carrier(rng, n, rng.uniform(-0.05, 0.05))
            for kind in kinds
        ]
        x = heard(rng, np.array(truth), 2, snr_db=15)
        delay = rng.integers(40, 2000)
        x[1] = np.roll(x[1], delay)
        if abs(bss.separate(x).status["delays"][1] - delay) > 2:
            missed.append((kinds, seed))
    assert len(missed) <= 2


def test_the_weakest_axis_of_a_large_array_is_no_noise_for_being_a_blend():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        truth = rng.uniform(-1, 1, (8, 10_000, 2)) @ [1, 1j]
        x = rs.with_noise(rng, rs.gaussian(rng, 8, 8) @ truth, 40)
        assert len(bss.separate(x).sources) == 8


def test_weak_axes_of_which_one_is_a_tone_are_no_noise():
    rng = np.random.default_rng(2)
    n = 20_000
    waves = [carrier(rng, n, 0.03), rng.laplace(size=(n, 2)) @ [1, 1j]]
    waves += [signal.square(np.arange(n) / 9), rng.choice([-3, -1, 1, 3], n)]
    truth = np.array([rs.unit(wave + 0j) for wave in waves])
    for _ in range(8):
        x = rs.with_noise(rng, (rng.random((4, 4)) + np.eye(4)) @ truth, 25)
        assert len(bss.separate(x).sources) == 4


def test_skirts_that_cross_are_not_taken_for_noise():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        truth = np.array([rs.modulated(rng, "qpsk", 10_000, f).real for f in (0.2, 0.15)])
        found = bss.separate(np.linalg.qr(rng.normal(size=(2, 2)))[0] * [1, 1.5] @ truth)
        assert found.status["noise"] < 1e-3, seed
