# SPDX-License-Identifier: GPL-3.0-or-later
"""Spectra and constellations, for every picture."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter
from numpy.lib.stride_tricks import sliding_window_view

from ..reports import Event, Status

PANEL_INCHES = 2.3
SPECTRUM_POINTS, LEAST_AVERAGES = 512, 8
SPECTRUM_RANGE_DB = 80
MOST_POINTS = 3000


@dataclass(frozen=True)
class View:
    """One stretch of a separation."""

    channels: np.ndarray
    sources: np.ndarray
    start: int
    """Where the stretch lies in the recording. Events count from the recording's start."""
    rate: float | None
    frequency: float | None
    status: Status
    events: list[Event]


def spectrum(signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Welch's estimate: frequencies in cycles a sample, and a row of decibels for each signal."""
    points = min(SPECTRUM_POINTS, max(signals.shape[1] // LEAST_AVERAGES, 1))
    window = np.hanning(points + 2)[1:-1]
    frames = sliding_window_view(signals, points, axis=1)[:, :: max(points // 2, 1)]
    power = np.mean(abs(np.fft.fft(frames * window)) ** 2, axis=1) / np.sum(window**2)
    cycles = np.fft.fftfreq(points, 1.0)
    order = np.argsort(cycles) if np.iscomplexobj(signals) else np.flatnonzero(cycles >= 0)
    return cycles[order], 10 * np.log10(power[:, order] + np.finfo(np.float32).tiny)


def label_frequency(axes: Axes, rate: float | None, centre: float | None) -> None:
    if rate is None:
        axes.set_xlabel("cycles a sample")
        return
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("Hz" + (f" from {EngFormatter('Hz')(centre)}" if centre else ""))


def draw_spectra(
    axes: Axes,
    signals: np.ndarray,
    rate: float | None,
    centre: float | None,
    colour: str | None = None,
) -> None:
    cycles, decibels = spectrum(signals)
    axes.plot(cycles * (rate or 1), decibels.T, linewidth=0.9, color=colour)
    axes.set_ylim(bottom=max(axes.get_ylim()[0], decibels.max() - SPECTRUM_RANGE_DB))
    axes.set_ylabel("power, dB")
    axes.grid(alpha=0.3)
    label_frequency(axes, rate, centre)


def draw_points(axes: Axes, points: np.ndarray, colour: str, caption: str) -> None:
    """A constellation, or the histogram of real samples."""
    axes.set(xticks=[], yticks=[], box_aspect=1)
    axes.set_xlabel(caption, size="small")
    if not points.any():
        return
    points = points / np.sqrt(np.mean(abs(points) ** 2))
    if np.iscomplexobj(points):
        # At random, since a regular stride would keep only some of the instants in a symbol.
        points = np.random.default_rng(0).permutation(points)[:MOST_POINTS]
        reach = max(1.25 * float(np.quantile(abs(points), 0.99)), 1.6)
        axes.plot(points.real, points.imag, ".", color=colour, markersize=2, alpha=0.5)
        axes.set(xlim=(-reach, reach), ylim=(-reach, reach))
    else:
        axes.hist(points, 80, (-3.5, 3.5), color=colour)
