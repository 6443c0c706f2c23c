# SPDX-License-Identifier: GPL-3.0-or-later
"""The picture of `gr_bss scan --plot`: the band, with a box round each transmission."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from .views import label_frequency

POINTS, MOST_LINES = 512, 1024
RANGE_DB = 50
MOST_LABELS = 60
COLOURS = [colormaps["tab10"](index) for index in (0, 1, 2, 3, 4, 5, 6, 8, 9)]  # all but grey


class Waterfall:
    """The spectrogram of a stream of any length: when it is full, its lines merge in pairs."""

    def __init__(self, rate: float, frequency: float | None, is_complex: bool) -> None:
        self._rate, self._frequency, self._is_complex = rate, frequency, is_complex
        self._power = np.zeros((MOST_LINES, POINTS))
        self._window = np.blackman(POINTS)
        self._left = np.zeros(0, np.complex64)
        self._spectra, self._spectra_per_line = 0, 1

    def add(self, samples: np.ndarray) -> None:
        samples = np.concatenate([self._left, np.nan_to_num(samples, posinf=0, neginf=0)])
        count = len(samples) // POINTS
        self._left = samples[count * POINTS :]
        while self._spectra + count > MOST_LINES * self._spectra_per_line:
            merged = self._power[0::2] + self._power[1::2]
            self._power = np.concatenate([merged, np.zeros_like(merged)])
            self._spectra_per_line *= 2
        power = abs(np.fft.fft(samples[: count * POINTS].reshape(-1, POINTS) * self._window)) ** 2
        lines = (self._spectra + np.arange(count)) // self._spectra_per_line
        for line in np.unique(lines):
            self._power[line] += power[lines == line].sum(axis=0)
        self._spectra += count

    def draw(self, path: Path, transmissions: Sequence[Mapping[str, Any]]) -> None:
        """Each transmission is a row of the command's JSON."""
        lines = max(self._spectra // self._spectra_per_line, 1)
        decibels = 10 * np.log10(np.fft.fftshift(self._power[:lines], 1) + np.finfo(float).tiny)
        floor = max(np.median(decibels), decibels.max() - 2 * RANGE_DB)
        seconds = lines * self._spectra_per_line * POINTS / self._rate
        lowest = -self._rate * (0.5 + 0.5 / POINTS)

        figure = Figure((10, 6), layout="constrained")
        axes = figure.add_subplot()
        extent = (lowest, lowest + self._rate, seconds, 0)
        shades = {"cmap": "Greys", "vmin": floor, "vmax": floor + RANGE_DB}
        axes.imshow(decibels, aspect="auto", extent=extent, **shades)
        axes.set(ylabel="seconds", xlim=(lowest if self._is_complex else 0, self._rate / 2))
        label_frequency(axes, self._frequency)
        transmitters = len({found["transmitter"] for found in transmissions})
        axes.set_title(f"transmissions: {len(transmissions)}; transmitters: {transmitters}")
        for found in transmissions:
            colour = COLOURS[found["transmitter"] % len(COLOURS)]
            width, start = found["bandwidth"], found["seconds"]
            corner = (found["offset"] - width / 2, start)
            box = Rectangle(corner, width, found["duration"], fill=False, color=colour, lw=2)
            axes.add_patch(box)
            if len(transmissions) <= MOST_LABELS:
                if any(box.get_bbox().overlaps(under.get_bbox()) for under in axes.patches[:-1]):
                    box.set_linestyle((0, (2, 2)))  # so that the other shows through
                bearing = "" if found["bearing"] is None else f" at {found['bearing']:.0f}°"
                style = {"color": colour, "weight": "bold", "va": "top", "clip_on": True}
                axes.text(corner[0] + width, start, f" {found['id']}{bearing}", **style)
        figure.savefig(path, dpi=100)
