# SPDX-License-Identifier: GPL-3.0-or-later
"""The order-frequency plane, in which each chirp gathers to a point, and the sources' sweeps."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure

from ..fractional import frft
from .hop import draw_sources, label_frequency
from .views import View

PLANE_SAMPLES, ORDERS, FREQUENCIES = 4096, 600, 256
RANGE_DB = 35
SLICE_SIZE = 128


def draw(figure: SubFigure, view: View) -> None:
    figure.suptitle("The antennas at each order, and the sources in their colours", weight="bold")
    plane, sweeps = figure.subplots(1, 2)
    _draw_plane(plane, view)
    draw_sources(sweeps, SLICE_SIZE, view)


def _found(view: View, length: int) -> list[tuple[int, float, float]]:
    """The output, order and frequency of each chirp that is on in the middle of the stretch."""
    middle = view.start + length // 2
    return [
        (
            event["output"],
            1 + np.arctan(event["chirp_rate"] * length) * 2 / np.pi,
            (event["start_frequency"] + event["chirp_rate"] * since + 0.5) % 1 - 0.5,
        )
        for event in view.events
        if event["event"] == "chirp" and 0 <= (since := middle - event["sample"]) < event["length"]
    ]


def _draw_plane(axes: Axes, view: View) -> None:
    channels = view.channels[:, :PLANE_SAMPLES]
    length = channels.shape[1]
    found = _found(view, length)
    marked = [order for _, order, _ in found] or [0.7, 1.3]
    margin = 0.3 * np.ptp(marked) + 0.02
    orders = np.linspace(max(min(marked) - margin, 0.1), min(max(marked) + margin, 1.9), ORDERS)

    # Sample u of the transform at angle alpha holds the frequency u / sin(alpha), at mid-stretch.
    lowest = -0.5 if np.iscomplexobj(channels) else 0
    positions = (np.arange(length) - length // 2) / length
    plane = np.zeros((FREQUENCIES, ORDERS))
    for column, order in zip(plane.T, orders, strict=True):
        power = (abs(frft(channels, order).astype(complex)) ** 2).sum(axis=0)
        rows = (positions / np.sin(order * np.pi / 2) - lowest) / (0.5 - lowest) * FREQUENCIES
        shown = (rows >= 0) & (rows < FREQUENCIES)
        np.maximum.at(column, rows[shown].astype(int), power[shown])

    rate = view.rate or 1
    tiny = np.finfo(float).tiny
    level = 10 * np.log10(plane / (plane.max() + tiny) + tiny)
    extent = (orders[0], orders[-1], lowest * rate, 0.5 * rate)
    axes.imshow(level, "Greys", vmin=-RANGE_DB, origin="lower", aspect="auto", extent=extent)
    for output, order, frequency in found:
        axes.plot(order, frequency * rate, "o", mec=f"C{output}", mfc="none", mew=1.5, ms=9)
    axes.set_xlabel("order")
    label_frequency(axes, view)
