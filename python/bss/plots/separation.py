# SPDX-License-Identifier: GPL-3.0-or-later
"""Spectra and constellations, before and after."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure, SubFigure

from .. import psk
from ..recordings import Recording
from ..reports import Event, Status
from . import chaos, frft, hop
from .views import PANEL_INCHES, View, draw_points, draw_spectra

EXCERPT_SAMPLES, EXCERPTS_TRIED = 1 << 16, 8
MOST_COLUMNS, SPECTRUM_COLUMNS = 4, 2
RAW = "every sample"
# The methods that add a strip of their own.
STRIPS: dict[str, Callable[[SubFigure, View], None]] = {
    "frft": frft.draw,
    "hop": hop.draw,
    **dict.fromkeys(("chaos", "epf", "upf", "bootstrap"), chaos.draw),
}


def plot_separation(
    path: Path,
    channels: Recording,
    sources: Recording,
    status: Status,
    events: list[Event],
) -> None:
    start = _liveliest_stretch(sources)
    before, after = (_finite(part.read(start, EXCERPT_SAMPLES)) for part in (channels, sources))
    view = View(before, after, start, channels.rate, channels.frequency, status, events)
    own_strip = STRIPS.get(status["method"])
    columns = min(max(len(before), len(after), 2), MOST_COLUMNS)
    heights: list[float] = [-(-len(signals) // columns) + 0.2 for signals in (before, after)]
    if own_strip:
        heights.append(1.5)

    size = ((SPECTRUM_COLUMNS + columns) * PANEL_INCHES, sum(heights) * PANEL_INCHES)
    figure = Figure(size, layout="constrained")
    strips = figure.subfigures(len(heights), height_ratios=heights)
    strips[0].suptitle(f"Before: samples {start:,} to {start + before.shape[1]:,}", weight="bold")
    _draw_strip(strips[0], before, [f"channel {c}" for c in range(len(before))], columns, view)
    strips[1].suptitle(f"After: method {status['method']}", weight="bold")
    _draw_strip(strips[1], after, _source_names(len(after), status), columns, view, as_received)
    if own_strip:
        own_strip(strips[2], view)
    figure.savefig(path, dpi=110)


def _finite(x: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(x), x, 0).astype(np.result_type(x, float))


def _liveliest_stretch(sources: Recording) -> int:
    """Sources start and stop, so look for where the most of them are on."""
    last = max(sources.samples - EXCERPT_SAMPLES, 0)
    starts = np.unique(np.linspace(0, last, EXCERPTS_TRIED).astype(int))
    powers = np.array([_finite(sources.read(s, EXCERPT_SAMPLES)).var(axis=1) for s in starts])
    shares = powers / np.maximum(powers.max(axis=0), np.finfo(float).tiny)
    return int(starts[np.argmax(np.sqrt(shares).sum(axis=1))])


def _source_names(count: int, status: Status) -> list[str]:
    sinr = [f", {db:.0f} dB" if np.isfinite(db) else "" for db in status.get("sinr_db", ())]
    return [f"source {i}{sinr[i] if i < len(sinr) else ''}" for i in range(count)]


def as_received(source: np.ndarray) -> tuple[np.ndarray, str]:
    """A PSK signal's symbols, or else the samples; and a caption that says which."""
    found = psk.receive(source, 1.0, signals=1)
    if not found:
        return source, RAW
    longest = max(found, key=lambda signal: signal.count)
    period = 1 / longest.symbol_rate
    return longest.symbols, f"{longest.modulation.upper()}, {period:.3g} samples a symbol"


def _draw_strip(
    strip: SubFigure,
    signals: np.ndarray,
    names: list[str],
    columns: int,
    view: View,
    points_of: Callable[[np.ndarray], tuple[np.ndarray, str]] = lambda samples: (samples, RAW),
) -> None:
    grid = strip.add_gridspec(-(-len(signals) // columns), SPECTRUM_COLUMNS + columns)
    draw_spectra(strip.add_subplot(grid[:, :SPECTRUM_COLUMNS]), signals, view.rate, view.frequency)
    for index, (signal, name) in enumerate(zip(signals, names, strict=True)):
        axes = strip.add_subplot(grid[index // columns, SPECTRUM_COLUMNS + index % columns])
        axes.set_title(name, color=f"C{index}", size="medium")
        points, caption = points_of(signal)
        draw_points(axes, points, f"C{index}", caption)
