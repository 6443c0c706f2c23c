# SPDX-License-Identifier: GPL-3.0-or-later
"""Return maps: each step against the one before. A clean chaotic signal draws its own map."""

import numpy as np
from matplotlib.figure import SubFigure

from .views import MOST_POINTS, View

PHASES = 48
SPLINE_REACH = 16


def draw(figure: SubFigure, view: View) -> None:
    status = view.status
    state = f": {status['state'].replace('_', ' ')}" if "state" in status else ""
    snr = f", SNR {status['snr_db']:.1f} dB" if "snr_db" in status else ""
    figure.suptitle(f"Return maps, before and after{state}{snr}", weight="bold")
    maps = status["fitted_maps"].split(",") if "fitted_maps" in status else [""] * len(view.sources)
    titles = ["the mixture", *(f"source {i}\n{name}" for i, name in enumerate(maps))]
    colours = ["0.3", *(f"C{i}" for i in range(len(maps)))]
    signals = [view.channels[0], *view.sources]
    instants = _step_instants(view)
    panels = figure.subplots(1, len(signals), squeeze=False)[0]
    for axes, signal, title, colour in zip(panels, signals, titles, colours, strict=True):
        steps = _read(signal, instants)
        axes.plot(steps[:-1], steps[1:], ".", color=colour, markersize=2)
        axes.set_title(title, color=colour, size="medium", wrap=True)
        axes.set(xlabel="this step", ylabel="the next")


def _step_instants(view: View) -> np.ndarray:
    """The status gives the timing at the stream's end, and clocks drift. So the instants are those
    at which the first source's return map is most nearly a curve."""
    period = view.status.get("samples_per_step", 1)
    source = view.sources[0]
    steps = period * np.arange(min(max(int(len(source) / period) - 1, 1), MOST_POINTS))
    if period == 1:
        return steps

    def roughness(instants: np.ndarray) -> float:
        values = _read(source, instants)
        return float(np.sum(abs(np.diff(values[1:][np.argsort(values[:-1])]))))

    return min((steps + period * phase / PHASES for phase in range(PHASES)), key=roughness)


def _read(signal: np.ndarray, instants: np.ndarray) -> np.ndarray:
    from scipy.ndimage import map_coordinates  # slow to import, and no other picture needs it

    return map_coordinates(signal[: int(instants[-1]) + SPLINE_REACH], [instants], mode="nearest")
