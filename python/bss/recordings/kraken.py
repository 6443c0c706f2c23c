# SPDX-License-Identifier: GPL-3.0-or-later
"""KrakenSDR's .iqf files: frames of a header and then each antenna's samples in turn."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .encoding import Encoding
from .recording import Capture, Hints, Recording
from .stores import Blob, Extent, Interleaved
from .times import from_stamp

SUFFIX = ".iqf"
MAGIC = struct.pack("<I", 0x2BF7B95A)
HEADER = struct.Struct("<4sI20xI8xQ8xQI4xQ4xI12xI920x")  # iq_header.h of the Heimdall firmware
DATA_FRAME = 0  # the others hold the calibration's noise, or nothing
ENCODINGS = {8: Encoding(True, "u", 8), 32: Encoding(True, "f", 32)}


class Frame(NamedTuple):
    path: Path
    offset: int
    kind: int
    channels: int
    frequency: int
    rate: int
    samples: int
    stamp: int
    """The time at which its last sample came."""
    number: int
    bits: int

    @property
    def row_bytes(self) -> int:
        return self.samples * 2 * self.bits // 8


class Frames:
    """A file is open only while it is read, since there may be one for each frame."""

    is_complex = True

    def __init__(self, frames: list[Frame]) -> None:
        self._frames = frames
        self.starts = [0, *accumulate(frame.samples for frame in frames)]
        self.channels, self.samples = frames[0].channels, self.starts[-1]

    def read_into(self, start: int, out: np.ndarray) -> None:
        while out.size:
            index = bisect_right(self.starts, start) - 1
            frame, count = self._frames[index], self.starts[index + 1] - start
            blob = Blob.of(frame.path)
            for channel in range(self.channels):
                row = Extent(frame.offset + channel * frame.row_bytes, frame.row_bytes)
                store = Interleaved(blob, [row], ENCODINGS[frame.bits], 1)
                store.read_into(start - self.starts[index], out[channel : channel + 1, :count])
            start, out = start + count, out[:, count:]


def open_iqf(path: Path, _hints: Hints, *more: Path) -> Recording:
    """The frames of several files are joined in the order in which they were received."""
    notes: list[str] = []
    every = [frame for file in (path, *more) for frame in _frames(file, notes)]
    frames = [frame for frame in every if frame.kind == DATA_FRAME and frame.row_bytes]
    if not frames:
        raise ValueError("it has no whole frame from the antennas")
    if len(frames) < len(every):
        notes.append(f"leaving out {len(every) - len(frames)} frames of calibration or no samples")
    if more:
        frames.sort(key=lambda frame: (frame.stamp, frame.number))
    if len({(frame.channels, frame.rate) for frame in frames}) > 1:
        raise ValueError("its frames differ in their sample rate or number of antennas")
    if odd := {frame.bits for frame in frames} - ENCODINGS.keys():
        raise ValueError(f"a frame has samples of {odd.pop()} bits, not 8 or 32")
    store, rate = Frames(frames), float(frames[0].rate) or None
    captures = []
    for start, frame, last in zip(store.starts, frames, [None, *frames], strict=False):
        if not last or (frame.number, frame.frequency) != (last.number + 1, last.frequency):
            time = from_stamp(frame.stamp, -frame.samples / rate if rate else 0)
            captures.append(Capture(start, float(frame.frequency) or None, time))
    return Recording(
        [store], f"KrakenSDR {ENCODINGS[frames[0].bits]}", rate, captures, [*more], notes
    )


def _frames(path: Path, notes: list[str]) -> Iterator[Frame]:
    blob, position = Blob.of(path), 0
    while position + HEADER.size <= blob.size:
        magic, *fields = HEADER.unpack(blob.read(position, HEADER.size))
        if magic != MAGIC:
            raise ValueError(f"no frame starts at byte {position} of {path.name}")
        frame = Frame(path, position + HEADER.size, *fields)
        if (end := frame.offset + frame.channels * frame.row_bytes) > blob.size:
            break
        if frame.channels:
            yield frame
        position = end
    if position < blob.size:
        notes.append(f"leaving out the last frame of {path.name}, which is cut short")
