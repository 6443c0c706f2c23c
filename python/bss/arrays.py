# SPDX-License-Identifier: GPL-3.0-or-later
"""Passing NumPy arrays through a stream of the C core."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

# Input that must be converted goes in pieces of this many samples, which stay in cache.
PIECE_SAMPLES = 1 << 15
SAMPLES_PER_THREAD = 1 << 20


def as_channels(x: ArrayLike) -> np.ndarray:
    """`x` as channels x samples, without copying it."""
    array = np.atleast_2d(x)
    if array.dtype.kind not in "biufc":
        raise ValueError(f"samples must be numbers, not {array.dtype}")
    if array.ndim != 2:
        raise ValueError(f"expected channels x samples, not {array.ndim} dimensions")
    if array.size == 0:
        raise ValueError("there are no samples")
    if array.shape[0] > array.shape[1]:
        raise ValueError(f"expected channels x samples, not shape {array.shape}: transpose it")
    return array


def core_dtype(x: np.ndarray) -> type:
    return np.complex64 if x.dtype.kind == "c" else np.float32


def for_core(x: np.ndarray) -> np.ndarray:
    """`x` in single precision with contiguous rows; itself if it is so already."""
    if x.dtype == core_dtype(x) and x.strides[1] == x.itemsize and x.flags.aligned:
        return x
    with np.errstate(over="ignore"):  # the core counts what overflows
        return np.array(x, core_dtype(x), order="C")


def threads_for(samples: int) -> int:
    """The most that are worth their memory; the core takes no more than there are cores."""
    return 1 + min(samples // SAMPLES_PER_THREAD, 1024)


def run_whole(stream: Any, x: np.ndarray) -> np.ndarray:
    """All that `stream` makes of `x`."""
    # Rows that the stream never uses take no memory, since their pages are never touched. Zeros
    # would come without huge pages, so a row is cleared only as far as it was not in use.
    out: np.ndarray = np.empty((stream.capacity, x.shape[1]), core_dtype(x))
    produced = 0

    def feed(piece: np.ndarray) -> None:
        nonlocal produced
        used = stream.outputs
        count = stream.process(piece, out[:, produced:])[1]
        out[used : stream.outputs, :produced] = 0
        produced += count

    for start in range(0, x.shape[1], PIECE_SAMPLES):
        feed(for_core(x[:, start : start + PIECE_SAMPLES]))
    stream.finish()
    feed(np.empty((len(x), 0), out.dtype))
    return out[: stream.outputs]
