# SPDX-License-Identifier: GPL-3.0-or-later
"""A spectrogram coloured by source."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import SubFigure
from matplotlib.ticker import EngFormatter
from numpy.lib.stride_tricks import sliding_window_view

from .views import View

MOST_SLICES, SLICE_OVERLAP = 256, 4
RANGE_DB = 25


def draw(figure: SubFigure, view: View) -> None:
    figure.suptitle("The first antenna, and the sources in their colours", weight="bold")
    before, after = figure.subplots(1, 2, sharex=True, sharey=True)
    size = view.status.get("fft_size", 256)
    draw_spectrogram(before, view.channels[:1], ["black"], size, view)
    draw_sources(after, size, view)


def draw_sources(axes: Axes, size: int, view: View) -> None:
    colours = [f"C{index}" for index in range(len(view.sources))]
    draw_spectrogram(axes, view.sources, colours, size, view)


def draw_spectrogram(
    axes: Axes, signals: np.ndarray, colours: list[str], size: int, view: View
) -> None:
    """Each cell takes the colour of the signal that is nearest there to its own peak."""
    size = min(size, max(signals.shape[1] // 8, 1))
    step = max(size // SLICE_OVERLAP, 1)
    slices = sliding_window_view(signals, size, axis=1)[:, ::step][:, :MOST_SLICES]
    spectra = np.fft.fft(slices * np.hanning(size + 2)[1:-1])
    is_complex = np.iscomplexobj(signals)
    power = abs(np.fft.fftshift(spectra, -1) if is_complex else spectra[..., : size // 2 + 1]) ** 2
    tiny = np.finfo(float).tiny
    level = 10 * np.log10(power / (power.max(axis=(1, 2), keepdims=True) + tiny) + tiny)
    ink = np.clip(1.2 + 1.2 * level.max(axis=0) / RANGE_DB, 0, 1)[..., None]
    picture = 1 - ink * (1 - np.array([to_rgb(colour) for colour in colours])[level.argmax(axis=0)])

    rate = view.rate or 1
    first = view.start + (size - step) / 2
    times = np.array([first, first + step * slices.shape[1]]) / rate
    band = (np.array([0, power.shape[2]]) - 0.5 - is_complex * (size // 2)) * rate / size
    axes.imshow(picture.swapaxes(0, 1), origin="lower", aspect="auto", extent=(*times, *band))
    axes.set(xlabel="seconds" if view.rate else "samples")
    label_frequency(axes, view)


def label_frequency(axes: Axes, view: View) -> None:
    axes.set_ylabel("Hz" if view.rate else "cycles a sample")
    if view.rate:
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
