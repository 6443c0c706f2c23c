# SPDX-License-Identifier: GPL-3.0-or-later
"""PSK transmitters and their scoring, made in NumPy with none of the product's code."""

from dataclasses import dataclass, field

import numpy as np
from gnuradio import bss
from scipy import signal

FINE = 64  # points a symbol at which pulses are tabulated
SPAN = 12  # symbols either side of a pulse's middle
TIMES = np.arange(-SPAN * FINE, SPAN * FINE + 1) / FINE
BITS = {"bpsk": 1, "qpsk": 2, "8psk": 3, "16qam": 4}
TURNS = {"bpsk": 2, "qpsk": 4, "8psk": 8, "16qam": 4}
SOUND_ESN0_DB = {"bpsk": 11, "qpsk": 14, "8psk": 19, "16qam": 21}  # for a BER under 1e-5


def points_of(modulation):
    """By label, as docs/psk-internals.md gives them."""
    labels = np.arange(2 ** BITS[modulation])
    real, imaginary = 2 * (labels & 1) - 1, (labels & 2) - 1
    if modulation == "8psk":
        angle = np.where(labels & 4, 3, 1) * np.pi / 8
        return (real * np.cos(angle) + 1j * imaginary * np.sin(angle)) * np.exp(-1j * np.pi / 8)
    points = real * np.where(labels & 4, 3, 1) + 1j * imaginary * np.where(labels & 8, 3, 1)
    points = points.real + 0j if modulation == "bpsk" else points
    return points / np.sqrt(np.mean(abs(points) ** 2))


def raised_cosine(roll_off, power=1.0):
    frequency = abs(np.fft.fftfreq(64 * FINE, 1 / FINE))
    edge = np.clip((frequency - 0.5) / roll_off + 0.5, 0, 1)
    pulse = np.fft.ifft(np.cos(np.pi / 2 * edge) ** (2 * power)).real
    return np.roll(pulse, SPAN * FINE)[: len(TIMES)]


def root_raised_cosine(roll_off):
    return raised_cosine(roll_off, 0.5)


def rectangle(cutoff):
    """Through a fourth-order Butterworth filter with that cutoff, in symbol rates."""
    return signal.sosfilt(signal.butter(4, cutoff, fs=FINE, output="sos"), abs(TIMES + 0.4) <= 0.5)


def with_echo(pulse, delay, gain):
    return pulse + gain * np.roll(pulse, round(delay * FINE))


@dataclass
class Transmitter:
    modulation: str = "qpsk"
    esn0_db: float = 18  # at each antenna
    period: float = 4.3  # samples a symbol
    offset: float = 0.0  # cycles a sample
    start: float = 0.0  # of its first symbol
    symbols: int = 6000
    pulse: np.ndarray = field(default_factory=lambda: root_raised_cosine(0.35))
    sweep: float = 0.0  # cycles a symbol, a symbol
    phase_noise: float = 0.1  # degrees in a symbol
    clock_drift: float = 0.0  # the share by which the period changes, from first to last
    fading: float = 0.0  # the Doppler spread of Rayleigh fading, in cycles a symbol
    labels: np.ndarray | None = None  # random unless given
    waveform: np.ndarray | None = None  # as the first antenna heard it

    def send(self, rng, antennas, length):
        if self.labels is None:
            self.labels = rng.integers(2 ** BITS[self.modulation], size=self.symbols)
        self.symbols = len(self.labels)
        time = (np.arange(length) - self.start) / self.period
        clock = time - self.clock_drift * time**2 / (2 * self.symbols)
        impulses = np.pad(points_of(self.modulation)[self.labels], SPAN)
        pulse = self.pulse / np.sqrt(np.sum(abs(self.pulse) ** 2) / FINE)
        fine = signal.upfirdn(pulse, impulses, FINE)
        wave = np.interp((clock + 2 * SPAN) * FINE, np.arange(len(fine)), fine, 0, 0)
        steps = rng.standard_normal(length) * self.phase_noise / 360 / np.sqrt(self.period)
        cycles = self.offset * np.arange(length) + self.sweep * time**2 / 2 + np.cumsum(steps)
        gains = np.exp(2j * np.pi * rng.random((antennas, 1)))
        if self.fading:
            knots = np.linspace(time[0], time[-1], 2000)
            rays = self.fading * np.cos(2 * np.pi * rng.random((antennas, 16, 1))) * knots
            paths = np.exp(2j * np.pi * (rays + rng.random((antennas, 16, 1)))).sum(1) / 4
            gains = np.array([np.interp(time, knots, path) for path in paths])
        level = 10 ** (self.esn0_db / 20) / np.sqrt(self.period)
        heard = level * gains * (wave * np.exp(2j * np.pi * cycles))
        self.waveform = heard[0]
        return heard

    @property
    def bits(self):
        shifts = np.arange(BITS[self.modulation])[::-1]
        return (self.labels[:, None] >> shifts & 1).astype(np.uint8).ravel()


def noise(rng, *shape):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / np.sqrt(2)


def scene(rng, transmitters, antennas=1, length=None):
    """In noise of unit power."""
    length = length or int(max(t.start + t.symbols * t.period for t in transmitters))
    heard = sum(t.send(rng, antennas, length) for t in transmitters)
    return (heard + noise(rng, antennas, length)).astype(np.complex64)


def bit_error_rate(found, sent):
    """With one lag and one rotation throughout. A symbol that is missing is half wrong."""
    points = points_of(sent.modulation)
    likeness = signal.correlate(found.symbols, points[sent.labels])
    peak = abs(likeness).argmax()
    turn = 2 * np.pi / TURNS[sent.modulation]
    symbols = found.symbols * np.exp(-1j * turn * np.round(np.angle(likeness[peak]) / turn))
    places = np.arange(sent.symbols) + peak - (sent.symbols - 1)
    heard = (places >= 0) & (places < len(symbols))
    wrong = abs(symbols[places[heard], None] - points).argmin(1) ^ sent.labels[heard]
    errors = np.unpackbits(wrong.astype(np.uint8)).sum() / BITS[sent.modulation]
    return (errors + 0.5 * np.sum(~heard)) / sent.symbols


def bit_error_rates(found, transmitters):
    """For each transmitter, of the signal found that is most like it."""
    return [
        min((bit_error_rate(f, t) for f in found if f.modulation == t.modulation), default=0.5)
        for t in transmitters
    ]


def received(transmitters, antennas=1, length=None, seed=0, **options):
    x = scene(np.random.default_rng(seed), transmitters, antennas, length)
    return bss.psk.receive(x, 1, **options)


def assert_all_received(found, transmitters, most_errors=1e-3):
    assert len(found) == len(transmitters)
    assert max(bit_error_rates(found, transmitters)) < most_errors


def pair(first=None, second=None, **both):
    """Equal in power and rate unless told, with their clocks 0.4 symbols apart."""
    return [
        Transmitter(**{"offset": 0.002} | both | (first or {})),
        Transmitter(**{"offset": -0.001, "start": 1.7} | both | (second or {})),
    ]


def ax25_frames(bits):
    """The frames with a good checksum in BPSK bits: NRZI, the G3RUH descrambler, then HDLC."""
    line = 1 ^ bits[1:] ^ bits[:-1]
    data = line[17:] ^ line[5:-12] ^ line[:-17]
    frames = []
    for stuffed in (data + ord("0")).astype(np.uint8).tobytes().split(b"01111110"):
        plain = np.frombuffer(stuffed.replace(b"111110", b"11111"), np.uint8) - ord("0")
        if len(plain) % 8 or len(plain) < 18 * 8:  # two addresses, control, PID and the checksum
            continue
        register = 0xFFFF
        for bit in plain.tolist():
            register = register >> 1 ^ (0x8408 if (register ^ bit) & 1 else 0)
        if register == 0xF0B8:
            frames.append(np.packbits(plain[:-16], bitorder="little").tobytes())
    return frames
