# SPDX-License-Identifier: GPL-3.0-or-later
"""Two moving transmitters: the default, and the fading tracker by name."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...metrics import score
from ...scenes import Signal
from ..interfaces import through_python
from ..timing import Plan, Result, race
from ..workload import Workload, from_scene

DOPPLERS = (4e-5, 3e-4)  # cycles a sample; the first is 100 Hz at 2.4 MS/s
PIECE_SAMPLES, PIECES = 256, 100


def workload(plan: Plan, channels: int, samples: int, doppler: float = DOPPLERS[0]) -> Workload:
    centre = 0.22 if plan.real else 0
    signals: list[Signal] = [{"waveform": name, "frequency": centre} for name in ("qpsk", "gmsk")]
    return from_scene(plan, signals, channels, samples, plan.real, snr_db=28, doppler=doppler)


WORKLOADS = {"fading": workload}


def accuracy(load: Workload, outputs: np.ndarray) -> str:
    """An output's phase wanders as a carrier's would, so short pieces are scored one by one."""
    if len(outputs) == 0:
        return "no outputs"
    starts = np.linspace(0, load.scored - PIECE_SAMPLES, PIECES, dtype=int)
    pieces = [slice(start, start + PIECE_SAMPLES) for start in starts]
    tail = outputs[:, -load.scored :]
    figures = [score(tail[:, piece], load.truth[:, piece], max_lag=0).sinr_db for piece in pieces]
    return f"median SINR {np.median(figures):.1f} dB"


def run(plan: Plan) -> Iterator[Result]:
    for channels in plan.channels or [2, 4]:
        for samples in plan.samples or [2_400_000]:
            for doppler in DOPPLERS:
                load = workload(plan, channels, samples, doppler)
                entries = [
                    through_python(load, method, method)._replace(accuracy=partial(accuracy, load))
                    for method in plan.methods or ["auto", "fading"]
                ]
                yield race(plan, f"fading at {doppler:g} cycles a sample: {load}", samples, entries)
