# SPDX-License-Identifier: GPL-3.0-or-later
"""Scenes and channels, against signals built in NumPy from the same bits."""

import numpy as np
import pytest
from gnuradio import bss
from gnuradio.bss import _core
from hypothesis import given
from hypothesis import strategies as st
from keyed_signals import EVERYTHING, KEYINGS, SIGNALS, gaussian, symbols_of
from radio_scenes import error_db
from scipy import signal, stats


def sent(waveform, samples=20_000, real=False, **options):
    scene = bss.simulate([{"waveform": waveform, **options}], 1, samples, real=real, seed=5)
    return scene.sources[0], scene.bits[0], scene.status["first_symbol_at"][0]


@pytest.mark.parametrize("waveform", KEYINGS)
@pytest.mark.parametrize("rate, rolloff", [(4, 0.35), (2, 0.25), (3.7, 0.5), (125, 1)])
def test_a_matched_filter_gives_back_the_symbols(waveform, rate, rolloff):
    x, bits, first = sent(waveform, samples_per_symbol=rate, rolloff=rolloff, phase=0)
    f = np.fft.fftfreq(len(x))
    edge = np.clip((abs(f) * rate - (1 - rolloff) / 2) / rolloff, 0, 1)
    spectrum = np.fft.fft(x) * np.cos(np.pi / 2 * edge) / len(x)
    which = np.arange(50, 110)
    received = np.exp(2j * np.pi * np.outer(first + which * rate, f)) @ spectrum
    assert len(bits) == int(len(x) / rate) * KEYINGS[waveform]
    assert error_db(received, symbols_of(bits, KEYINGS[waveform])[which]) < -48


def test_rectangular_passband_is_the_textbook_signal():
    options = dict(pulse="rectangular", samples_per_symbol=50, timing=0.5, frequency=0.16, phase=1)
    x, bits, _ = sent("qpsk", real=True, amplitude=3, **options)
    carrier = np.exp(1j * (2 * np.pi * 0.16 * np.arange(len(x)) + 1))
    assert x.dtype == np.float32
    assert error_db(x, 3 * 2**0.5 * (symbols_of(bits, 2).repeat(50) * carrier).real) < -120


@pytest.mark.parametrize("rate, bt", [(8, 0.3), (4, 0.5), (5.25, 0.3)])
def test_gmsk_follows_its_gaussian_filtered_bits(rate, bt):
    x, bits, first = sent("gmsk", 5000, samples_per_symbol=rate, bt=bt, timing=0.5)
    fine = 400  # steps a symbol
    window = signal.windows.gaussian(8 * fine + 1, fine * np.log(2) ** 0.5 / (2 * np.pi * bt))
    frequency = signal.fftconvolve((2.0 * bits - 1).repeat(fine), window / window.sum(), "same")
    phase = np.cumsum(np.r_[0, frequency]) * np.pi / 2 / fine
    n = np.arange(100, len(x) - 100)
    expected = np.exp(1j * np.interp((n - first) / rate + 0.5, np.arange(len(phase)) / fine, phase))
    assert error_db(x[n], expected * np.mean(x[n] / expected)) < -60
    assert abs(x) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("waveform", [*KEYINGS, "gmsk"])
@pytest.mark.parametrize("real", [False, True])
def test_power_is_the_amplitude_squared_from_the_first_sample(waveform, real):
    scene = bss.simulate([{"waveform": waveform, "amplitude": 2}] * 16, 1, 4000, real=real)
    assert np.mean(abs(scene.sources) ** 2) == pytest.approx(4, rel=0.02)
    assert np.mean(abs(scene.sources[:, :8]) ** 2) == pytest.approx(4, rel=0.3)
    assert abs(np.corrcoef(scene.sources) - np.eye(16)).max() < 0.15


@pytest.mark.parametrize("real", [False, True])
def test_noise_is_white_and_gaussian_at_the_asked_snr(real):
    signals = [{"waveform": "qpsk", "amplitude": 3}, "gmsk"]
    scene = bss.simulate(signals, 3, 200_000, real=real, snr_db=7, model="rayleigh")
    clean = scene.mixing @ scene.sources
    noise = scene.mixture - clean
    assert error_db(scene.mixture, clean) == pytest.approx(-7, abs=0.05)
    assert np.mean(abs(noise) ** 2) == pytest.approx(scene.noise, rel=0.01)
    parts = noise if real else np.vstack([noise.real, noise.imag])
    assert abs(np.corrcoef(parts) - np.eye(len(parts))).max() < 0.01
    assert stats.kstest(parts.ravel() / parts.std(), "norm").pvalue > 0.01
    assert stats.kurtosis(parts.ravel()) == pytest.approx(0, abs=0.03)
    lagged = signal.correlate(noise[0], noise[0])[len(noise[0]) :]
    assert abs(lagged).max() < 0.015 * np.sum(abs(noise[0]) ** 2)


def test_matrix_models():
    def drawn(seed, **options):
        return bss.simulate(["bpsk"] * 4, 5, 1, seed=seed, **options).mixing

    assert np.linalg.cond(drawn(1, condition=7)) == pytest.approx(7)
    assert np.mean(abs(drawn(1)) ** 2) == pytest.approx(1)
    assert np.array_equal(drawn(1, model="identity"), np.eye(5, 4))
    sizes = abs(np.array([drawn(seed, model="rayleigh") for seed in range(100)])).ravel()
    assert stats.kstest(sizes, stats.rayleigh(scale=0.5**0.5).cdf).pvalue > 0.01


@pytest.mark.parametrize("channels, real", [(3, False), (4, False), (2, True)])
def test_drift_turns_each_column_at_the_asked_rate(channels, real):
    scene = bss.mix(np.ones((1, 10_000), float if real else complex), channels, drift=1e-4)
    x = scene.mixture / np.linalg.norm(scene.mixture[:, 0])
    assert np.linalg.norm(x, axis=0) == pytest.approx(1, abs=1e-5)
    assert (x[:, 0].conj() @ x).real == pytest.approx(np.cos(1e-4 * np.arange(10_000)), abs=2e-3)
    assert scene.mixing[:, 0] == pytest.approx(scene.mixture[:, -1], abs=4e-3)


def test_delays_whole_and_fractional():
    f = np.fft.fftfreq(1 << 14)
    spectra = np.fft.fft(gaussian(2, len(f))) * (abs(f) < 0.4)
    matrix, delays = gaussian(4, 2, seed=1), np.array([0, 17, 0.5, 5000.3])
    x = bss.mix(np.fft.ifft(spectra), matrix=matrix, delays=delays).mixture
    expected = np.fft.ifft(matrix @ spectra * np.exp(-2j * np.pi * np.outer(delays, f)))
    for got, wanted in zip(x, expected, strict=True):
        assert error_db(got[5100:-20], wanted[5100:-20]) < -70
    assert not x[1, :17].any()


def test_each_path_has_one_echo_of_the_asked_level():
    impulses = np.zeros((9, 3000), complex)
    impulses[range(9), range(1020, 1200, 20)] = 1
    scene = bss.mix(impulses, 3, echo_db=-10, echo_earliest=3, echo_latest=5)
    paths = scene.mixture[:, 1020:1200].reshape(3, 9, 20)
    assert paths[..., 0] == pytest.approx(scene.mixing, abs=1e-6)
    echoes = abs(paths[..., 1:] / paths[..., :1])
    assert echoes.max(axis=2) == pytest.approx(10**-0.5, rel=1e-5)
    assert np.count_nonzero(echoes) == 27
    assert set(echoes.argmax(axis=2).ravel() + 1) == {3, 4, 5}


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=8))
def test_a_scene_does_not_depend_on_how_it_is_cut(cuts):
    whole = bss.simulate(SIGNALS, 2, sum(cuts), **EVERYTHING)
    scene = _core.Scene(SIGNALS, 2, True, EVERYTHING)
    pieces = [(*scene.generate(frames), scene.take_bits()[0]) for frames in cuts]
    joined = [np.hstack(part) for part in zip(*pieces, strict=True)]
    for got, expected in zip(joined, (whole.mixture, whole.sources, whole.bits[0]), strict=True):
        assert np.array_equal(got, expected)


def test_a_scene_does_not_depend_on_the_instruction_set(with_narrower_vectors):
    narrow = with_narrower_vectors(bss.simulate, SIGNALS, 2, 3001, **EVERYTHING).mixture
    assert narrow == pytest.approx(bss.simulate(SIGNALS, 2, 3001, **EVERYTHING).mixture, abs=1e-4)


@pytest.mark.parametrize(
    "signals, keywords, words",
    [
        (["ssb"], {}, "no waveform 'ssb'; choose from bpsk, qpsk"),
        ([], {}, "number of signals must be from 1 to 16"),
        ([{"waveform": "gmsk", "rolloff": 0.2}], {}, "gmsk has no option 'rolloff'"),
        ([{"waveform": "bpsk", "frequency": 12e6}], {}, "frequency must be from -0.5 to 0.5"),
        (["bpsk"], {"matrix": [[1], [2], [3]]}, "must have 2 entries, one for each channel"),
        (["bpsk"], {"matrix": [1, 2]}, "rows of numbers"),
        (["bpsk"], {"matrix": [[1], []]}, "empty row"),
        (["bpsk"], {"matrix": [[1], [np.nan]]}, "matrix entry"),
        (["bpsk"], {"matrix": [[1], [1j]], "real": True}, "real matrix"),
        (["bpsk"], {"delays": [0, -1]}, "each delay must be from 0"),
        (["bpsk"], {"echo_earliest": 9}, "echo_latest must be from 9"),
        (["bpsk"], {"snr": 9}, "no option 'snr'; it has snr_db"),
        (["bpsk"], {"seed": -1}, "seed must be"),
    ],
)
def test_bad_settings_are_named(signals, keywords, words):
    with pytest.raises(ValueError, match=words):
        bss.simulate(signals, 2, 10, **keywords)


def test_a_keyed_signal_is_on_only_when_it_is_told():
    keyed = {"waveform": "gmsk", "key_up": 1500, "duration": 700, "interval": 2000}
    envelope = abs(bss.simulate([keyed], 1, 8000).sources[0])
    since = np.arange(8000) - 1500
    into = np.where(since < 0, -1, since % 2000)
    assert not envelope[(into < 0) | (into >= 700)].any()
    assert envelope[(into > 20) & (into < 680)] == pytest.approx(1, abs=1e-3)


def test_an_fm_voice_keeps_to_its_deviation_and_to_the_telephone_band():
    (x,) = bss.simulate([{"waveform": "fm", "deviation": 2500 / 48e3}], 1, 96_000).sources
    hertz = np.angle(x[1:] * x[:-1].conj()) * 48e3 / (2 * np.pi)
    assert 1500 < abs(hertz).max() < 2520
    power = abs(np.fft.rfft(hertz)) ** 2
    assert power[np.fft.rfftfreq(len(hertz), 1 / 48e3) > 3500].sum() < 1e-3 * power.sum()
