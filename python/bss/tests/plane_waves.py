# SPDX-License-Identifier: GPL-3.0-or-later
"""Signatures that are worked out from path lengths. Run it for the accuracy of bearings."""

import sys

import numpy as np
from gnuradio import bss

FREQUENCY = 433.92e6
WAVELENGTH = 299_792_458 / FREQUENCY
# Places are east + j north.
CIRCLE = 0.25j * np.exp(-2j * np.pi * np.arange(5) / 5)
PHASES = [0, 35, -110, 160, 72]


def heard(places, bearing, phases=0, offset=0):
    transmitter = 1e7j * np.exp(-1j * np.radians(bearing))
    paths = abs(transmitter - places) / WAVELENGTH * (1 + offset / FREQUENCY)
    return np.exp(-2j * np.pi * paths + 1j * np.radians(phases))


def apart(one, other):
    return abs((np.subtract(one, other) + 180) % 360 - 180)


def circle(**calibration):
    return bss.AntennaArray("circle:0.25", 5, FREQUENCY, **calibration)


def two_overlapped(seed):
    """At 20 dB each, and at least 20 degrees apart."""
    random = np.random.default_rng(seed)
    bearings = random.uniform(0, 360) + np.array([0, random.uniform(20, 340)])
    matrix = np.transpose([heard(CIRCLE, bearing, PHASES) for bearing in bearings])
    signals = ["qpsk", "gmsk"]
    return bss.simulate(signals, 5, 20_000, matrix=matrix, snr_db=23, seed=seed).mixture, bearings


def errors(found, bearings):
    """Of the nearest to each true bearing."""
    claimed = [bearing for bearing in found if bearing is not None]
    return apart(np.reshape(claimed, (-1, 1)), bearings).min(axis=0, initial=180)


def by_separator(x):
    return bss.separate(x, array=circle(calibration=PHASES)).bearings


def by_scanner(x):
    return [found.bearing for found in bss.scan(x, 1e6, array=circle(calibration=PHASES))]


if __name__ == "__main__":
    scenes = [two_overlapped(seed) for seed in range(*map(int, sys.argv[1:] or [100]))]
    for way in (by_scanner, by_separator):
        degrees = np.ravel([errors(way(x), bearings) for x, bearings in scenes])
        quantiles = np.quantile(degrees, [0.5, 0.95, 1]).round(2)
        share = f"{np.mean(degrees < 1):.1%} within 1 degree"
        print(f"{way.__name__}: {share}; median, 95% and worst: {quantiles}")
