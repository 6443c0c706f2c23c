# SPDX-License-Identifier: GPL-3.0-or-later
"""GPS C/A codes under a jammer, and the C/N0 at which a correlator finds them."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import fft, signal

CHIP_RATE = 1.023e6
RATE = 4 * CHIP_RATE
CHIPS = 1023
G2_TAPS = [(2, 6), (3, 7), (4, 8), (5, 9)]  # PRN 1 to 4 of IS-GPS-200
CN0_DB_HZ = 45
MOST_DOPPLER_HZ = 4000
SWEEP_WIDTH_HZ = 2.4e6
SWEEP_SECONDS = {"sweep": 1e-3, "fast sweep": 1e-5}
PULSE_SECONDS, PULSE_DUTY = 1e-5, 0.1
FILTERS = ["matched", "Butterworth", "steep Butterworth", "Chebyshev", "FIR"]
MISMATCH = 0.02
JAMMERS = ["tone", "sweep", "fast sweep", "pulses", "noise"]


@dataclass(frozen=True)
class JammedScene:
    samples: np.ndarray
    """Antennas x samples."""
    unjammed: np.ndarray
    oracle: np.ndarray
    """The first antenna after the best null at each frequency, from the true channels."""
    replicas: np.ndarray
    """Each satellite as the first antenna's filter delays it, at unit power."""


@functools.cache
def ca_code(prn: int) -> np.ndarray:
    g1, g2, chips = [1] * 10, [1] * 10, []
    first, second = G2_TAPS[prn - 1]
    for _ in range(CHIPS):
        chips.append(g1[9] ^ g2[first - 1] ^ g2[second - 1])
        g1 = [g1[2] ^ g1[9], *g1[:9]]
        g2 = [g2[1] ^ g2[2] ^ g2[5] ^ g2[7] ^ g2[8] ^ g2[9], *g2[:9]]
    return 1 - 2 * np.array(chips, np.float32)


def gaussian(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0] * 0.5**0.5


def phasors(cycles: np.ndarray) -> np.ndarray:
    radians = (2 * np.pi * (cycles - np.floor(cycles))).astype(np.float32)
    return np.cos(radians) + 1j * np.sin(radians)


def jammer_wave(rng: np.random.Generator, kind: str, samples: int) -> np.ndarray:
    """At a mean power of 1. Periods vary by 10% either way, so as to fall between samples."""
    time = np.arange(samples) / RATE + rng.uniform()
    stretch = rng.uniform(0.9, 1.1)
    if kind == "tone":
        return phasors(rng.uniform(-0.5, 0.5) * CHIP_RATE * time)
    if kind in SWEEP_SECONDS:
        period = stretch * SWEEP_SECONDS[kind]
        place = time / period % 1
        return phasors(SWEEP_WIDTH_HZ * period * place * (place - 1) / 2)
    if kind == "pulses":
        on = time * PULSE_DUTY / (stretch * PULSE_SECONDS) % 1 < PULSE_DUTY
        return gaussian(rng, samples) * on / PULSE_DUTY**0.5
    return gaussian(rng, samples)


def jammed_scene(
    rng: np.random.Generator,
    antennas: int,
    jammers: list[str],
    filters: str = "matched",
    jammer_db: float = 35,
    samples: int = 1 << 17,
) -> JammedScene:
    """Four satellites and the jammers, each with a random phase at every antenna.

    All of it, and the noise, passes each antenna's filter; see `filter_responses`.
    """
    time = np.arange(samples) / RATE
    satellites = np.array(
        [
            ca_code(prn + 1)[(time * CHIP_RATE + rng.uniform(0, CHIPS)).astype(int) % CHIPS]
            * phasors(rng.uniform(-1, 1) * MOST_DOPPLER_HZ * time)
            for prn in range(len(G2_TAPS))
        ]
    )

    def gains(signals: int, level_db: float) -> np.ndarray:
        return 10 ** (level_db / 20) * phasors(rng.uniform(size=(antennas, signals)))

    quiet = gains(len(satellites), CN0_DB_HZ - 10 * np.log10(RATE)) @ satellites
    quiet = quiet + gaussian(rng, antennas, samples)
    waves = np.array([jammer_wave(rng, kind, samples) for kind in jammers]).reshape(-1, samples)
    directions = gains(len(waves), jammer_db)
    jammed = quiet + directions @ waves
    # Ahead of the filters the noise is white, so undoing them leaves one null for the whole band.
    covariance = directions.astype(complex) @ directions.conj().T + np.eye(antennas)
    nulled = np.linalg.inv(covariance)[0] @ jammed
    responses = filter_responses(antennas, filters, samples)

    def filtered(x: np.ndarray, response: np.ndarray) -> np.ndarray:
        return fft.ifft(fft.fft(x.astype(np.complex64)) * response)

    return JammedScene(
        filtered(jammed, responses),
        filtered(quiet[0], responses[0]),
        filtered(nulled, responses[0]),
        filtered(satellites, phasors(np.angle(responses[0]) / (2 * np.pi))),
    )


@functools.cache
def filter_responses(antennas: int, kind: str, samples: int) -> np.ndarray:
    """Unless they are matched, the last antenna's is wider than the first's by MISMATCH.

    The matched ones are the Butterworth: fifth order, 2.6 MHz wide. The others are 2.046 MHz wide:
    a digital Butterworth of eighth order, a seventh-order Chebyshev with 0.5 dB of ripple, and a
    Hamming FIR of 127 taps.
    """
    hertz = fft.fftfreq(samples, 1 / RATE)

    def response(stretch: float) -> np.ndarray:
        if kind == "FIR":
            return signal.freqz(
                signal.firwin(127, stretch * CHIP_RATE, fs=RATE), 1, hertz, fs=RATE
            )[1]
        if kind == "steep Butterworth":
            return signal.freqz(*signal.butter(8, stretch * CHIP_RATE, fs=RATE), hertz, fs=RATE)[1]
        if kind == "Chebyshev":
            return signal.freqs(*signal.cheby1(7, 0.5, stretch * CHIP_RATE, analog=True), hertz)[1]
        return signal.freqs(*signal.butter(5, stretch * 1.3e6, analog=True), hertz)[1]

    stretches = 1 + np.linspace(0, MISMATCH * (kind != "matched"), antennas)
    return np.array([response(stretch) for stretch in stretches], np.complex64)


def power_inversion(x: np.ndarray) -> np.ndarray:
    """The least power that weights can give with the first held at 1, over the whole of `x`."""
    x = x.astype(np.complex128)
    weights = np.linalg.inv(x @ x.conj().T)[0]
    return (weights / weights[0] @ x).astype(np.complex64)


def cn0_db_hz(y: np.ndarray, replicas: np.ndarray) -> np.ndarray:
    """For each satellite: its power at the correlator, over the density of all that it lets in."""
    carrier = abs(replicas.conj() @ y / len(y)) ** 2
    code_spectrum = np.sinc(fft.fftfreq(len(y), CHIP_RATE / RATE)) ** 2
    density = np.average(abs(fft.fft(y)) ** 2, weights=code_spectrum) / (len(y) * RATE)
    return 10 * np.log10(carrier / density)
