# SPDX-License-Identifier: GPL-3.0-or-later
"""Transmissions placed in time, frequency and direction, over noise of unit power."""

from dataclasses import dataclass

import numpy as np
import radio_scenes as rs
from scipy import signal

RATE = 1e6


@dataclass
class Burst:
    start: int
    wave: np.ndarray
    offset: float
    signature: np.ndarray

    @property
    def during(self):
        return slice(self.start, self.start + len(self.wave))


def burst(rng, signature, start, end, offset, slower=8, snr_db=25, kind="qpsk"):
    """At a symbol rate of 1 / (4 `slower`), with `snr_db` in that band on the average antenna."""
    n = end - start
    narrow = rs.modulated(rng, kind, n // slower + 64, 0)
    wave = signal.resample(narrow, slower * len(narrow))[16 * slower :][:n]
    wave = rs.unit(wave) * np.exp(2j * np.pi * offset * np.arange(start, end))
    gain = 10 ** (snr_db / 20) / np.sqrt(4 * slower * np.mean(np.abs(signature) ** 2))
    return Burst(start, wave, offset, gain * np.asarray(signature))


def directions(rng, antennas, count):
    return rs.distinct_columns(rng, antennas, count).T if antennas > 1 else np.ones((count, 1))


def on_air(rng, bursts, n):
    x = rs.gaussian(rng, len(bursts[0].signature), n)
    for one in bursts:
        x[:, one.during] += np.outer(one.signature, one.wave)
    return x.astype(np.complex64)


def likeness_db(wave, samples):
    likeness = abs(np.vdot(wave, samples)) ** 2
    likeness /= np.vdot(wave, wave).real * np.vdot(samples, samples).real + 1e-30
    return 10 * np.log10(max(likeness, 1e-9) / (1 - likeness))


def sinr_db(sent, found):
    """Of a transmission over all of the burst, taken by its `start`, `rate` and `offset` alone."""
    step = round(RATE / found.rate)
    times = np.arange(sent.start + (found.start - sent.start) % step, sent.during.stop, step)
    places = (times - found.start) // step
    inside = (places >= 0) & (places < len(found.samples))
    samples = np.where(inside, found.samples[np.where(inside, places, 0)], 0)
    samples = samples * np.exp(2j * np.pi * found.offset / RATE * times)
    return likeness_db(sent.wave[times - sent.start], samples)


def best_of(sent, found):
    return max(found, key=lambda one: sinr_db(sent, one))


def port_sinrs_db(sent, outputs):
    return np.array([likeness_db(sent.wave, output[sent.during]) for output in outputs])
