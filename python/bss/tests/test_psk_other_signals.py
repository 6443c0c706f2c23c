# SPDX-License-Identifier: GPL-3.0-or-later
"""What is not PSK gives the PSK receiver no signal, and it says why."""

import numpy as np
import pytest
from gnuradio import bss
from psk_scenes import (
    Transmitter,
    assert_all_received,
    noise,
    points_of,
    root_raised_cosine,
    scene,
)
from scipy import signal


def frequency_modulated(cycles):
    return np.exp(2j * np.pi * np.cumsum(cycles))


def fsk(rng, index, period, smoothing, levels=2):
    """The frequency passes a Gaussian filter, whose deviation is `smoothing` symbols."""
    steps = np.repeat(rng.choice(np.arange(1 - levels, levels, 2), 16_000 // period), period)
    taps = signal.windows.gaussian(4 * period + 1, smoothing * period)
    return frequency_modulated(np.convolve(steps, taps / taps.sum()) * index / (2 * period))


def ofdm(rng):
    grid = np.zeros((150, 256), complex)
    grid[:, 1:65] = rng.choice(points_of("qpsk"), (150, 64))
    symbols = 32 * np.fft.ifft(grid)
    return np.c_[symbols[:, -32:], symbols].ravel()


NOT_PSK = {
    "noise": lambda rng: np.zeros(40_000),
    "a tone": lambda rng: frequency_modulated(np.full(40_000, 0.1)),
    "a band of noise": lambda rng: signal.resample(noise(rng, 8000), 40_000),
    "FM": lambda rng: frequency_modulated(0.04 * signal.resample(rng.normal(size=1500), 40_000)),
    "OFDM": ofdm,
    "FSK of index 0.7": lambda rng: fsk(rng, 0.7, 5, 0.13),
    "FSK of index 1": lambda rng: fsk(rng, 1, 7, 0.44),
    "4FSK of index 1": lambda rng: fsk(rng, 1, 13, 0.3, 4),
    "4FSK of index 1/4": lambda rng: fsk(rng, 0.25, 6, 0.3, 4),
    "wide FSK": lambda rng: fsk(rng, 7.5, 20, 0.01),
    "a pulse train": lambda rng: 4 * np.resize(np.r_[np.ones(5), np.zeros(92)], 40_000),
    "OOK": lambda rng: (
        np.repeat(rng.integers(2, size=2000), 8) * frequency_modulated([0.0937] * 16_000)
    ),
    "MSK": lambda rng: fsk(rng, 0.5, 5, 0.01) / 2,
    "GMSK": lambda rng: frequency_modulated(
        np.convolve(np.repeat(rng.choice([-1, 1], 3000), 4), [1, 4, 6, 4, 1]) / 256
    ),
}


@pytest.mark.parametrize("name", NOT_PSK)
def test_other_signals_give_none_and_a_reason(name):
    rng = np.random.default_rng(0)
    other = NOT_PSK[name](rng)
    found = bss.psk.receive(5 * other + noise(rng, len(other)), 1)
    assert found == []
    assert ("nothing stands above" in found.status["reason"]) == (name in ("noise", "a tone"))
    if name in ("FM", "GMSK"):
        assert "constant envelope" in found.status["reason"]


def test_strong_fsk_of_index_1_is_not_bpsk():
    """Its tones and its symbols come from one oscillator, and BPSK fits parts of it well."""
    for seed in range(4):
        rng = np.random.default_rng(seed)
        other = fsk(rng, 1, 5, 0.33)
        taps = signal.firwin(63, 0.32 + 0.04 * seed)
        found = bss.psk.receive(10 * np.convolve(other, taps, "same") + noise(rng, len(other)), 1)
        assert found == []


def test_a_wrong_symbol_rate_gives_no_signal_and_says_so():
    sent = Transmitter(esn0_db=14, period=10, pulse=root_raised_cosine(0.6), symbols=10_000)
    found = bss.psk.receive(scene(np.random.default_rng(0), [sent]), 1, symbol_rate=0.111)
    assert found == [] and "symbol rate given" in found.status["reason"]


def test_gmsk_is_never_psk():
    for seed in range(50, 70):
        rng = np.random.default_rng(seed)
        period, snr_db = rng.uniform(2.2, 12), rng.uniform(0, 25)
        gmsk = {"waveform": "gmsk", "samples_per_symbol": period, "frequency": 0.05}
        samples = int(period * rng.choice([500, 1500, 6000]))
        x = bss.simulate([gmsk], 1, samples, snr_db=snr_db, seed=seed).mixture
        assert bss.psk.receive(x, 1, signals=1) == []


@pytest.mark.parametrize("esn0_db", [10, 25])
def test_psk_through_a_hard_limiter_is_still_psk(esn0_db):
    rng, sent = np.random.default_rng(0), Transmitter(symbols=3000)
    wave = np.exp(1j * np.angle(sent.send(rng, 1, 12_900)))
    x = 10 ** (esn0_db / 20) / sent.period**0.5 * wave + noise(rng, 1, 12_900)
    assert_all_received(bss.psk.receive(x, 1), [sent], 0.01)
