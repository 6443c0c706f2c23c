# SPDX-License-Identifier: GPL-3.0-or-later
"""Removing jammers from an array."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from .arrays import as_channels, run_whole, threads_for
from .reports import Status


@dataclass(frozen=True)
class Cancellation:
    """What `cancel_jammers` left."""

    samples: np.ndarray
    """Outputs x samples. Row i is channel i less the jammers, sample for sample."""
    status: Status
    """Such as `most_removed_db`, `jammed_share` and `warning`."""


def cancel_jammers(
    x: ArrayLike, outputs: int = 1, *, threshold_db: float | None = None, window: int | None = None
) -> Cancellation:
    """Remove what stands above the noise in `x`, channels x samples, and keep all the rest.

    The first `outputs` channels come back. A signal counts as a jammer where its spectral density
    is `threshold_db` (0) over the noise's. `window` (65536) samples share one set of nulls.
    """
    channels = as_channels(x)
    is_complex = channels.dtype.kind == "c"
    stream = _core.jammer_canceller(
        len(channels), is_complex, outputs, threshold_db, window, threads_for(channels.shape[1])
    )
    return Cancellation(run_whole(stream, channels), stream.report())
