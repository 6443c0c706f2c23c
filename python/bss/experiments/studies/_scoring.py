# SPDX-License-Identifier: GPL-3.0-or-later
"""Running a method on a scene, and the figures that the papers judge it by."""

import time
from typing import Any

import numpy as np

from ... import metrics
from ...reports import Status
from ...scenes import Scene
from ...separation import separate
from .. import Stopwatch

DEFAULT = "auto"

LABELS = {
    "snr_db": "SNR (dB)",
    "correlation": "correlation",
    "pi": "PI by Eq. 8",
    "pi_squared": "PI on squared entries",
    "gap_db": "gap to the MMSE oracle (dB)",
    "ms": "CPU time (ms)",
}


def seed_from(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def _stream_default(scene: Scene) -> tuple[np.ndarray, Status, float]:
    """The default method tracks a stream, so it runs as a block. Its time is the flowgraph's."""
    import pmt

    from ... import _blocks
    from ..flowgraph import run_block

    make = _blocks.separator_cc if np.iscomplexobj(scene.mixture) else _blocks.separator_ff
    block = make(len(scene.mixture), len(scene.sources), DEFAULT)
    start = time.process_time()
    outputs = run_block(block, scene.mixture, len(scene.sources))
    return outputs, pmt.to_python(block.status()), 1e3 * (time.process_time() - start)


def judge(scene: Scene, method: str, **options: Any) -> tuple[dict[str, Any], Status]:
    """The figures for a row, and the method's status. The number of sources is given."""
    if method == DEFAULT:
        outputs, status, ms = _stream_default(scene)
    else:
        with Stopwatch() as watch:
            result = separate(scene.mixture, len(scene.sources), method, **options)
        outputs, status, ms = result.sources, result.status, watch.ms

    score = metrics.score(outputs, scene.sources, max_lag=0)
    best = metrics.oracle_sinr(scene.mixture, scene.sources, max_lag=0)
    row = {"correlation": score.correlation.mean(), "gap_db": np.mean(best - score.sinr_db)}
    row |= {f"sinr{number}_db": value for number, value in enumerate(score.sinr_db, 1)}
    if "mixing" in status:
        indices = metrics.score_mixing(status["mixing"], scene.mixing, scene.status["powers"])
        row |= {"pi": indices.pi, "pi_squared": indices.pi_squared}
    return row | {"mode": status.get("mode"), "ms": ms}, status
