# SPDX-License-Identifier: GPL-3.0-or-later
"""Separating the signals in an array."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from .arrays import as_channels, run_whole, threads_for
from .bearings import AntennaArray
from .reports import Event, Status


@dataclass(frozen=True)
class Separation:
    """What `separate` found. The matrices are those in force at the last sample."""

    sources: np.ndarray
    """Sources x samples. Sample n lines up with sample n of the first channel."""
    mixing: np.ndarray
    """Channels x sources, free of noise bias."""
    unmixing: np.ndarray
    """Sources x channels: the combiner applied to the aligned channels, less their means."""
    status: Status
    """All that the method reports, such as `sinr_db`, `delays` and `warning`."""
    events: list[Event]
    """What happened along the way, such as hops."""
    bearings: list[float | None] | None = None
    """Of each source, in degrees, if an `array` was given."""


def separate(
    x: ArrayLike,
    sources: int | None = None,
    method: str = "auto",
    align: bool = True,
    *,
    rate: float | None = None,
    band: tuple[float, float] | None = None,
    pins: Sequence[float | dict[str, Any] | None] | None = None,
    array: AntennaArray | None = None,
    **options: Any,
) -> Separation:
    """Pull apart the signals that overlap in `x`, channels x samples, real or complex.

    The sources are counted unless their number is given. `bss.methods()` lists the methods, each
    with its own options.

    With the sample `rate`, frequencies are in hertz; without it, in cycles a sample. `band` is the
    (offset, bandwidth) to keep to. `pins` says, for each output in turn, which signal belongs
    there: its offset, a dictionary of `offset`, `bandwidth` or `signature`, or None for any.
    An `array` gives each source a bearing.
    """
    channels = as_channels(x)
    count, length = channels.shape
    is_complex = channels.dtype.kind == "c"
    if sources is not None and not isinstance(sources, Integral):
        raise ValueError(f"sources must be an integer, not {sources!r}")
    if sources == 0:
        raise ValueError("sources must be at least 1, or None to count them")
    if array:
        array.check_input(count, is_complex)
    stream = _core.separator(
        count,
        is_complex,
        sources or 0,
        method,
        align,
        length,
        options,
        rate or 0,
        threads_for(length),
    )
    if band is not None:
        stream.set_band(band)
    stream.set_pins(pins)
    outputs = run_whole(stream, channels)
    status, events = stream.report(), stream.take_events()
    mixing = status.get("mixing", np.zeros((count, len(outputs))))
    unmixing = status["unmixing"] if "unmixing" in status else np.linalg.pinv(mixing)
    if not is_complex:
        mixing, unmixing = mixing.real, unmixing.real
    bearings = array.source_bearings(status, rate) if array else None
    return Separation(outputs, mixing, unmixing, status, events, bearings)
