# SPDX-License-Identifier: GPL-3.0-or-later
"""One PSK signal beside interference comes out whole, and alone."""

import numpy as np
import pytest
from gnuradio import bss
from psk_scenes import Transmitter, assert_all_received, noise, pair, scene
from scipy import signal

SYMBOLS = 12_000
PERIOD = 4.3
TIME = np.arange(int(SYMBOLS * PERIOD))


def tone(frequency):
    return np.exp(2j * np.pi * frequency * TIME)


def keyed(rng, levels, period, smoothing):
    taps = signal.windows.gaussian(4 * period + 1, smoothing * period)
    steps = np.repeat(rng.choice(levels, len(TIME) // period + 1), period)
    return np.convolve(steps, taps / taps.sum(), "same")[: len(TIME)]


def swept(cycles):
    return np.exp(2j * np.pi * np.cumsum(cycles))


def band_of_noise(rng, width):
    return signal.resample(noise(rng, int(width * len(TIME))), len(TIME))


def beside(rng, sent, other, over_db, antennas=1):
    """The other's power is in dB over that of the first transmitter."""
    level = 10 ** ((sent[0].esn0_db + over_db) / 20) / np.sqrt(PERIOD * np.mean(abs(other) ** 2))
    x = scene(rng, sent, antennas, len(TIME))
    gains = (x @ sent[0].waveform.conj())[:, None]
    # A third of a turn more at each antenna than the transmitter has, so that it can be nulled.
    turns = np.exp(2j * np.pi * np.arange(antennas) / 3)[:, None]
    return x + level * gains / abs(gains) * turns * other


NULLABLE = {
    "a tone": lambda rng: tone(0.03),
    "GMSK": lambda rng: swept(0.02 + keyed(rng, [-1, 1], 9, 0.4) / 36),
    "FSK": lambda rng: swept(0.04 * keyed(rng, [-1, 1], 17, 0.1)),
    "OOK": lambda rng: keyed(rng, [0, 1], 11, 0.15) * tone(-0.04),
    "AM": lambda rng: (1 + 0.3 * band_of_noise(rng, 0.1).real) * tone(0.05),
    "a sweep": lambda rng: swept(0.2 * (TIME / 300 % 1 - 0.5)),
    "a band of noise": lambda rng: band_of_noise(rng, 0.05) * tone(0.06),
    "pulses": lambda rng: band_of_noise(rng, 0.3) * (TIME % 9000 > 7000),
}


@pytest.mark.parametrize(("antennas", "modulation"), [(2, "qpsk"), (4, "16qam")])
@pytest.mark.parametrize("name", NULLABLE)
def test_what_the_antennas_can_null_does_not_cut_a_signal(name, antennas, modulation):
    rng, sent = np.random.default_rng(0), [Transmitter(modulation, 24, symbols=SYMBOLS)]
    x = beside(rng, sent, NULLABLE[name](rng), 12, antennas)
    assert_all_received(bss.psk.receive(x, 1), sent, 3e-3)


TONES = {
    "one": lambda rng: tone(0.03),
    "three": lambda rng: tone(0.03) + tone(-0.071) + 0.3 * tone(0.093),
    "drifting": lambda rng: swept(0.03 + 5e-9 * TIME),
    "with phase noise": lambda rng: swept(0.03 + 3e-4 * rng.normal(size=len(TIME))),
}


@pytest.mark.parametrize("over_db", [-8, 15])
@pytest.mark.parametrize("name", TONES)
def test_tones_are_cancelled(name, over_db):
    rng, sent = np.random.default_rng(0), [Transmitter("16qam", 21, symbols=SYMBOLS)]
    found = bss.psk.receive(beside(rng, sent, TONES[name](rng), over_db), 1)
    assert_all_received(found, sent)
    assert found[0].esn0_db == pytest.approx(21, abs=1.2)


def test_two_overlapped_signals_under_a_tone():
    rng, sent = np.random.default_rng(0), pair(symbols=SYMBOLS)
    assert_all_received(bss.psk.receive(beside(rng, sent, tone(0.03), 6), 1), sent, 0.01)


@pytest.mark.parametrize(("phase", "over_db"), [(1, -10), (1j, 3)])
def test_bpsk_with_a_leaking_or_a_residual_carrier(phase, over_db):
    rng = np.random.default_rng(0)
    sent = Transmitter("bpsk", 14, offset=0.05, symbols=SYMBOLS, phase_noise=0)
    x = scene(rng, [sent], 1, len(TIME))
    axis = np.exp(0.5j * np.angle(np.mean(sent.waveform**2 * tone(-0.1))))
    carrier = phase * axis * 10 ** ((14 + over_db) / 20) / PERIOD**0.5 * tone(0.05)
    assert_all_received(bss.psk.receive(x + carrier, 1), [sent])


def test_narrow_interference_at_the_edge_of_the_band():
    rng, sent = np.random.default_rng(0), [Transmitter("qpsk", 22, symbols=SYMBOLS)]
    x = beside(rng, sent, band_of_noise(rng, 0.04) * tone(-0.17), 0)
    assert_all_received(bss.psk.receive(x, 1), sent)


@pytest.mark.parametrize("name", ["GMSK", "FSK", "OOK", "AM"])
def test_what_lies_under_a_signal_is_not_given_out_with_it(name):
    rng, sent = np.random.default_rng(0), [Transmitter("qpsk", 30, symbols=SYMBOLS)]
    assert_all_received(bss.psk.receive(beside(rng, sent, NULLABLE[name](rng), -13), 1), sent)


@pytest.mark.parametrize(("off", "frequency"), [(0, 0), (0, 0.07), (0.4, 0.07)])
def test_keyed_amplitude_without_its_carrier_is_not_bpsk(off, frequency):
    """At 0 Hz the carrier goes with the DC offset, and elsewhere it looks like a spur."""
    rng = np.random.default_rng(0)
    x = 4 * keyed(rng, [off, 1], 9, 0.25) * tone(frequency) + noise(rng, len(TIME))
    assert bss.psk.receive(x, 1) == []
