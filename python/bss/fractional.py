# SPDX-License-Identifier: GPL-3.0-or-later
"""The fractional Fourier transform of arrays."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from . import _core

# Plans up to this length are kept for the next call; each holds 48 bytes a sample.
LONGEST_KEPT = 1 << 18

_kept_plan = lru_cache(maxsize=4)(_core.Frft)


def frft(x: ArrayLike, order: ArrayLike, axis: int = -1) -> np.ndarray:
    """Turn the time-frequency plane of `x` by `order` right angles, in single precision.

    The transform is unitary, and `-order` undoes it. Sample `n // 2` is the origin on both sides,
    so order 1 is `fftshift(fft(ifftshift(x), norm="ortho"))`. An array of orders gives a result for
    each, along new leading axes.
    """
    signal = np.asarray(x)
    if signal.dtype.kind not in "biufc":
        raise ValueError(f"samples must be numbers, not {signal.dtype}")
    rows = signal.swapaxes(axis, -1)
    length = rows.shape[-1]
    plan = _kept_plan(length) if length <= LONGEST_KEPT else _core.Frft(length)
    orders = np.asarray(order, float)
    if orders.ndim == 0:
        return plan.run(rows, float(orders)).swapaxes(axis, -1)
    results = np.empty((orders.size, *signal.shape), np.complex64)
    for result, one in zip(results, orders.flat, strict=True):
        result.swapaxes(axis, -1)[...] = plan.run(rows, one)
    return results.reshape(orders.shape + signal.shape)
