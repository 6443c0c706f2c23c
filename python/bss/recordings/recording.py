# SPDX-License-Identifier: GPL-3.0-or-later
"""What every form of file is read as."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..arrays import PIECE_SAMPLES
from .stores import Store
from .times import to_seconds


class Capture(NamedTuple):
    """A stretch that the radio took in one go, from `sample` until the next capture."""

    sample: int = 0
    frequency: float | None = None
    time: str | None = None
    """ISO 8601, in UTC."""


class Hints(NamedTuple):
    """What the user has said about the files. `open_recording` describes each."""

    format: str | None = None
    channels: int | None = None
    iq: bool | None = None
    variable: str | None = None
    ask: bool = True


@dataclass
class Recording:
    """Channels of equal length, read from their files on demand, by one thread at a time."""

    stores: list[Store] = field(repr=False)
    format: str
    rate: float | None = None
    captures: list[Capture] = field(default_factory=lambda: [Capture()])
    paths: list[Path] = field(default_factory=list)
    """Every file that it is read from."""
    notes: list[str] = field(default_factory=list)
    """What was odd about the files, and what was done about it."""
    fields: dict[str, Any] = field(default_factory=dict, repr=False)
    """A SigMF recording's global object."""

    @property
    def channels(self) -> int:
        return sum(store.channels for store in self.stores)

    @property
    def samples(self) -> int:
        return min(store.samples for store in self.stores)

    @property
    def is_complex(self) -> bool:
        return self.stores[0].is_complex

    @property
    def dtype(self) -> type:
        return np.complex64 if self.is_complex else np.float32

    @property
    def frequency(self) -> float | None:
        return self.captures[0].frequency

    @property
    def time(self) -> str | None:
        return self.captures[0].time

    def read(self, start: int = 0, count: int | None = None) -> np.ndarray:
        """Channels x samples in single precision: `count` from `start` on, or all that are left."""
        if start < 0 or (count is not None and count < 0):
            raise ValueError("start and count cannot be negative")
        left = max(self.samples - start, 0)
        count = left if count is None else min(count, left)
        out: np.ndarray = np.empty((self.channels, count), self.dtype)
        self.read_into(start, out)
        return out

    def read_into(self, start: int, out: np.ndarray) -> None:
        """Fills `out`, whose rows are contiguous and of `dtype`."""
        row = 0
        for store in self.stores:
            store.read_into(start, out[row : row + store.channels])
            row += store.channels

    def pieces(self, size: int = PIECE_SAMPLES) -> Iterator[np.ndarray]:
        """The whole recording, in arrays of at most `size` samples."""
        for start in range(0, self.samples, size):
            yield self.read(start, size)


def check_tuning(rate: float | None, frequency: float | None) -> None:
    if rate is not None and not 0 < rate < math.inf:
        raise ValueError(f"the rate must be above 0, not {rate:g}")
    if frequency is not None and not math.isfinite(frequency):
        raise ValueError(f"the frequency must be finite, not {frequency:g}")


def side_by_side(parts: list[Recording], names: list[str], rate: float | None = None) -> Recording:
    """The parts as the channels of one recording, at `rate` if that is given."""
    first = parts[0]
    rates = {part.rate: name for part, name in zip(parts, names, strict=True) if part.rate}
    if rate is None and len(rates) > 1:
        listed = " and ".join(f"{name} at {value:.12g}" for value, name in list(rates.items())[:2])
        raise ValueError(f"the sample rates differ: {listed}; pass --rate if they are the same")
    for part, name in zip(parts, names, strict=True):
        if part.is_complex != first.is_complex:
            raise ValueError(f"one of {names[0]} and {name} is real and the other complex")
    whole = Recording(
        [store for part in parts for store in part.stores],
        ", ".join(dict.fromkeys(part.format for part in parts)),
        rate or next(iter(rates), None),
        first.captures,
        [path for part in parts for path in part.paths],
        [note for part in parts for note in part.notes],
        first.fields if len(parts) == 1 else {},
    )
    longest = max(part.samples for part in parts)
    if longest > whole.samples:
        whole.notes.append(
            f"the channels differ in length: reading the {whole.samples} samples that all have, "
            f"of up to {longest}"
        )
    for part, name in zip(parts, names, strict=True):
        if whole.rate and (way := _apart(first, part, whole.rate)):
            whole.notes.append(f"{names[0]} and {name} do not overlap in {way}")
            break
    return whole


def _apart(a: Recording, b: Recording, rate: float) -> str | None:
    """How their metadata says that two recordings cannot have heard the same signals."""
    if a.frequency and b.frequency and abs(a.frequency - b.frequency) >= rate:
        return "frequency"
    start_a, start_b = to_seconds(a.time), to_seconds(b.time)
    # Files' names give the time in whole seconds.
    longest = max(a.samples, b.samples) / rate + 1
    if start_a and start_b and abs(sum(start_a) - sum(start_b)) > longest:
        return "time"
    return None
