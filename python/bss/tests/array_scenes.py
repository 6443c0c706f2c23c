# SPDX-License-Identifier: GPL-3.0-or-later
"""Radios that start apart or run on clocks of their own, made with NumPy alone.

As a script it runs the random trial: python3 array_scenes.py FIRST_SEED SCENES
"""

import sys
from typing import NamedTuple

import numpy as np
import radio_scenes as rs
from gnuradio import bss
from scipy import fft

CARRIERS = np.array([-0.33, -0.331, -0.1, 0.12, 0.121, 0.38])


def placed(x, n, carrier):
    """`x`, stretched to `n` samples that repeat, about the bin nearest to the carrier."""
    spectrum = np.zeros(n, np.complex64)
    spectrum[np.rint(fft.fftfreq(len(x)) * len(x) + round(carrier * n)).astype(int)] = fft.fft(x)
    return rs.unit(fft.ifft(spectrum))


def raw_band(rng, antennas, n):
    """Six signals on four frequencies: the truth, and what the antennas hear with no noise."""
    narrow = [rs.modulated(rng, kind, n // 8, 0) for kind in ["qpsk", "gmsk"] * 3]
    truth = np.array([placed(x, n, f) for x, f in zip(narrow, CARRIERS, strict=True)])
    steering = np.exp(2j * np.pi * np.outer(range(antennas), [0, 0.45, 0.2, 0.3, 0.8, 0.65]))
    return truth, steering @ truth


def own_clock(x, more):
    """Exactly what a clock takes that has `more` samples for the same time, which repeats."""
    return placed(x, len(x) + more, 0) * np.sqrt(np.mean(abs(x) ** 2))


def waveform(rng, n):
    kind = rng.choice([*rs.MODULATIONS, "am", "fm", "noise"])
    if kind in rs.MODULATIONS:
        return rs.modulated(rng, kind, n, 0)
    audio = placed(rs.gaussian(rng, n // 8), n, 0).real
    if kind == "noise":
        return placed(rs.gaussian(rng, n // 3), n, 0)
    return 1 + 0.4 * audio if kind == "am" else np.exp(0.4j * np.cumsum(audio - audio.mean()))


class Scene(NamedTuple):
    x: np.ndarray
    delays: np.ndarray
    tolerance: float
    """The error in a delay, in samples, at which some signal leaks as much as the noise."""


def random_scene(seed, n=1 << 17):
    """1 to 14 signals on 2 to 8 antennas, keyed or steady. A third have no delays."""
    rng = np.random.default_rng(seed)
    antennas, keyed = rng.choice([2, 2, 3, 4, 5, 8]), rng.random() < 0.4
    delays = rng.uniform(0, 60_000 ** rng.random(), antennas) * (rng.random() > 1 / 3)
    delays -= delays[0]
    total = n + (1 << 16)
    air, sharpest = np.zeros((antennas, total), np.complex64), 0
    for slot in rng.choice(10, rng.integers(1, 8), replace=False):
        width = 0.005 * 12 ** rng.random()
        for _ in range(rng.integers(1, 3)):
            x = waveform(rng, fft.next_fast_len(int(3 * width * total)))
            if keyed:
                start = rng.uniform(0, 0.3) * len(x)
                x = x * (abs(np.arange(len(x)) - start) < rng.uniform(0.1, 0.3) * len(x))
            snr = 10 ** rng.uniform(1.5, 3)
            wave = placed(x, total, (slot - 4.5) * 0.08 + rng.uniform(-0.2, 0.2) * width)
            air += (rs.gaussian(rng, antennas, 1) * np.sqrt(snr * width)).astype("c8") * wave
            sharpest = max(sharpest, snr * (2 * np.pi * width) ** 2 / 12)
    turns = np.exp(-2j * np.pi * np.outer(delays, fft.fftfreq(total))).astype("c8")
    x = fft.ifft(fft.fft(air) * turns)[:, :n] + rs.gaussian(rng, antennas, n)
    return Scene(x.astype("c8"), delays, np.sqrt(2 / sharpest))


def scanners_delays(x):
    scanner = bss.Scanner(1e6, len(x))
    scanner.process(x)
    scanner.finish()
    return scanner.status()["delays"]


FINDERS = {"Scanner": scanners_delays, "Separator": lambda x: bss.separate(x).status["delays"]}


def is_right(scene, found):
    return abs(found - scene.delays).max() <= (scene.tolerance if scene.delays.any() else 0.02)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    failed = {name: [] for name in FINDERS}
    for seed in range(first, first + count):
        scene = random_scene(seed)
        for name, find in FINDERS.items():
            failed[name] += [] if is_right(scene, find(scene.x)) else [seed]
    for name, seeds in failed.items():
        print(f"{name}: wrong in {len(seeds)} of {count}", *seeds)
