# SPDX-License-Identifier: GPL-3.0-or-later
"""Waterfalls: for `scan` with a box round each transmission, and for `cancel` before and after."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle

from ..recordings import Recording
from .views import label_frequency

POINTS, MOST_LINES = 512, 1024
RANGE_DB = 50
MOST_LABELS = 60
COLOURS = [colormaps["tab10"](index) for index in (0, 1, 2, 3, 4, 5, 6, 8, 9)]  # all but grey


class Waterfall:
    """The spectrogram of a stream of any length: when it is full, its lines merge in pairs."""

    def __init__(self, rate: float | None, frequency: float | None, is_complex: bool) -> None:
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

    def decibels(self) -> np.ndarray:
        lines = max(self._spectra // self._spectra_per_line, 1)
        return 10 * np.log10(np.fft.fftshift(self._power[:lines], 1) + np.finfo(float).tiny)

    def noise_floor(self) -> float:
        decibels = self.decibels()
        return float(max(np.median(decibels), decibels.max() - 2 * RANGE_DB))

    def show(self, axes: Axes, floor: float, colours: str) -> AxesImage:
        """`floor` is in the decibels of `decibels`, and is shown as 0."""
        decibels, rate = self.decibels() - floor, self._rate or 1
        end = len(decibels) * self._spectra_per_line * POINTS / rate
        lowest = -rate * (0.5 + 0.5 / POINTS)
        extent = (lowest, lowest + rate, end, 0)
        # Where a receiver's filter leaves most of the band empty, its passband stands far higher.
        top = max(RANGE_DB, float(np.quantile(decibels, 0.999)))
        image = axes.imshow(decibels, colours, vmin=0, vmax=top, aspect="auto", extent=extent)
        axes.set_xlim(lowest if self._is_complex else 0, rate / 2)
        axes.set_ylabel("seconds" if self._rate else "samples")
        label_frequency(axes, self._rate, self._frequency)
        return image

    def draw(self, path: Path, transmissions: Sequence[Mapping[str, Any]]) -> None:
        """Each transmission is a row of the command's JSON."""
        figure = Figure((10, 6), layout="constrained")
        axes = figure.add_subplot()
        self.show(axes, self.noise_floor(), "Greys")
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


def plot_cancellation(path: Path, antennas: Recording, outputs: Recording) -> None:
    """The first channel of each, on one scale."""
    before, after = (
        Waterfall(antennas.rate, antennas.frequency, antennas.is_complex) for _ in "ab"
    )
    for waterfall, recording in (before, antennas), (after, outputs):
        for piece in recording.pieces():
            waterfall.add(piece[0])
    figure = Figure((10, 4), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    image = before.show(left, after.noise_floor(), "viridis")
    after.show(right, after.noise_floor(), "viridis").set_norm(image.norm)
    left.set_title("the first antenna")
    right.set(title="less the jammers", ylabel="")
    figure.colorbar(image, ax=right, label="dB over the output's noise")
    figure.savefig(path, dpi=100)
