# SPDX-License-Identifier: GPL-3.0-or-later
"""The Jammer Canceller on GPS, beside power inversion in NumPy."""

from collections.abc import Iterator

import numpy as np

from ...jammers import cancel_jammers
from ..timing import Entry, Plan, Result, race


def _race(plan: Plan, antennas: int, jammer: str, samples: int) -> Result:
    from ...experiments.studies._gnss import cn0_db_hz, jammed_scene, power_inversion

    rng = np.random.default_rng(plan.seed)
    scene = jammed_scene(rng, antennas, [jammer], "Chebyshev", samples=samples)
    x = scene.samples

    def accuracy(y: np.ndarray) -> str:
        return f"C/N0 {cn0_db_hz(y, scene.replicas).mean():.1f} dB-Hz"

    entries = [
        Entry("power inversion, NumPy", lambda: power_inversion(x), accuracy),
        Entry("one output", lambda: cancel_jammers(x).samples[0], accuracy),
    ]
    if antennas > 1:
        entries += [
            Entry("every antenna", lambda: cancel_jammers(x, antennas).samples[0], accuracy)
        ]
    title = f"jammers: {jammer} on {antennas} x {samples:,} samples"
    return race(plan, title, samples, entries)


def run(plan: Plan) -> Iterator[Result]:
    for antennas in plan.channels or [1, 2, 4]:
        for samples in plan.samples or [1 << 20]:
            yield _race(plan, antennas, "noise" if antennas > 1 else "sweep", samples)
