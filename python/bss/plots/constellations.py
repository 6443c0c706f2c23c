# SPDX-License-Identifier: GPL-3.0-or-later
"""The picture of `gr_bss psk --plot`: the input, and each signal's constellation."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ..psk import Signal
from .views import MOST_POINTS, PANEL_INCHES, draw_points, draw_spectra

MOST_SIGNALS, MOST_COLUMNS, LEAST_COLUMNS = 8, 5, 3
EXCERPT_SAMPLES = 1 << 15


class Constellations:
    """Keeps the loudest stretch of the input, and the latest symbols of the first signals."""

    def __init__(self, rate: float, frequency: float | None) -> None:
        self._rate, self._frequency = rate, frequency
        self._loudest = self._stretch = np.zeros(1, np.float32)
        self._signals: dict[int, tuple[Signal, np.ndarray]] = {}

    def add_input(self, samples: np.ndarray) -> None:
        finite = np.nan_to_num(samples, posinf=0, neginf=0).astype(np.result_type(samples, float))
        self._stretch = np.concatenate([self._stretch, finite])[-EXCERPT_SAMPLES:]
        if np.linalg.norm(self._stretch) > np.linalg.norm(self._loudest):
            self._loudest = self._stretch

    def add_piece(self, piece: Signal) -> None:
        if piece.id in self._signals or len(self._signals) < MOST_SIGNALS:
            _, earlier = self._signals.get(piece.id, (piece, piece.symbols[:0]))
            self._signals[piece.id] = piece, np.concatenate([earlier, piece.symbols])[-MOST_POINTS:]

    def draw(self, path: Path) -> None:
        panels = len(self._signals) + 1
        columns = min(max(panels, LEAST_COLUMNS), MOST_COLUMNS)
        rows = 1 + -(-panels // columns)
        figure = Figure((columns * PANEL_INCHES, rows * PANEL_INCHES), layout="constrained")
        grid = figure.add_gridspec(rows, columns)
        spectra, before = figure.add_subplot(grid[0, :]), figure.add_subplot(grid[1, 0])
        draw_spectra(spectra, self._loudest[None], self._rate, self._frequency, "0.3")
        before.set_title("the first antenna", size="medium")
        draw_points(before, self._loudest, "0.3", "every sample")
        for index, (signal, symbols) in enumerate(self._signals.values()):
            colour, half_width = f"C{index}", signal.symbol_rate / 2
            spectra.axvspan(
                signal.offset - half_width,
                signal.offset + half_width,
                0.04 * index,
                0.04 * index + 0.03,
                color=colour,
            )
            axes = figure.add_subplot(grid[columns + 1 + index])
            rate = EngFormatter("Bd")(float(f"{signal.symbol_rate:.4g}"))
            title = f"{signal.id}: {signal.modulation.upper()}, {rate}"
            axes.set_title(title, color=colour, size="medium")
            draw_points(axes, symbols, colour, f"Es/N0 {signal.esn0_db:.1f} dB")
        figure.savefig(path, dpi=120)
