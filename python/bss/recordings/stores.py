# SPDX-License-Identifier: GPL-3.0-or-later
"""Where a recording's samples lie: in stretches of a file, or in an array."""

import sys
import weakref
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from .. import _core
from .encoding import Encoding

# Bytes are read and converted in steps of this size, which stay in cache.
STEP_BYTES = 1 << 19
NATIVE_FLOATS = ("f", 32, sys.byteorder == "big")


@contextmanager
def library_faults(what: str) -> Iterator[None]:
    """The libraries that parse archives and arrays raise errors of every type on a damaged file."""
    try:
        yield
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        raise ValueError(f"{what} cannot be read: {str(error) or type(error).__name__}") from None


class Store(Protocol):
    channels: int
    samples: int
    is_complex: bool

    def read_into(self, start: int, out: np.ndarray) -> None: ...


class Extent(NamedTuple):
    offset: int
    size: int


class Blob:
    """The bytes of a file, or of one member of an archive.

    They are read and not mapped: mapped pages count as the process's memory, and a mapped file
    that shrinks kills it.
    """

    def __init__(self, name: str, file: Any, size: int, offset: int = 0) -> None:
        self.name, self.size, self._file, self._offset = name, size, file, offset
        weakref.finalize(self, file.close)

    @classmethod
    def of(cls, path: Path) -> "Blob":
        return cls(str(path), path.open("rb", buffering=0), path.stat().st_size)

    def read(self, offset: int, size: int) -> bytes:
        """Fewer than `size` bytes at the end."""
        data = bytearray(max(min(size, self.size - offset), 0))
        self.read_into(offset, memoryview(data))
        return bytes(data)

    def read_into(self, offset: int, into: memoryview) -> None:
        with library_faults(self.name):
            if into:
                self._file.seek(self._offset + offset)
            while into:
                count = self._file.readinto(into)
                if not count:
                    raise EOFError("it is cut short, or has been changed")
                into = into[count:]


class Interleaved:
    """Frames of one sample for each channel, laid end to end through the extents of a blob."""

    def __init__(
        self, blob: Blob, extents: list[Extent], encoding: Encoding, channels: int, scale: int = 1
    ) -> None:
        self._scale = scale
        self._blob, self._extents, self._encoding = blob, extents, encoding
        self._starts = [0, *accumulate(extent.size for extent in extents)]
        self._frame_bytes = encoding.size * channels
        self.channels, self.is_complex = channels, encoding.is_complex
        self.samples, self.spare_bytes = divmod(self._starts[-1], self._frame_bytes)

    def read_into(self, start: int, out: np.ndarray) -> None:
        _, kind, bits, big_endian = self._encoding
        if self.channels == 1 and (kind, bits, big_endian) == NATIVE_FLOATS:
            self._gather(start * self._frame_bytes, out[0].view(np.uint8).data)
            return
        step = max(STEP_BYTES // self._frame_bytes, 1)
        buffer = np.empty(min(step, out.shape[1]) * self._frame_bytes, np.uint8)
        for done in range(0, out.shape[1], step):
            part = out[:, done : done + step]
            data = buffer[: part.shape[1] * self._frame_bytes]
            self._gather((start + done) * self._frame_bytes, data.data)
            _core.unpack_frames(data, kind, bits, big_endian, part)
            if self._scale != 1:
                part *= self._scale

    def _gather(self, position: int, into: memoryview) -> None:
        while into:
            index = bisect_right(self._starts, position) - 1
            count = min(len(into), self._starts[index + 1] - position)
            offset = self._extents[index].offset + position - self._starts[index]
            self._blob.read_into(offset, into[:count])
            position, into = position + count, into[count:]


class Sliced:
    """A vector, or a matrix with its channels along the shorter axis, that is read by slicing."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self._time_axis = int(np.argmax(array.shape))
        self.samples = array.shape[self._time_axis]
        self.channels = array.size // self.samples
        # MATLAB's HDF5 files hold complex numbers as records.
        self.is_complex = array.dtype.kind == "c" or array.dtype.names == ("real", "imag")

    def read_into(self, start: int, out: np.ndarray) -> None:
        span = (slice(None),) * self._time_axis + (slice(start, start + out.shape[1]),)
        with library_faults("the array"):
            part = np.moveaxis(self._array[span], self._time_axis, -1).reshape(out.shape)
        with np.errstate(over="ignore", invalid="ignore"):  # the core counts what overflows
            if part.dtype.names:
                out.real, out.imag = part["real"], part["imag"]
            else:
                out[:] = part


class Paired:
    """Real channels taken two at a time, as I and Q."""

    is_complex = True

    def __init__(self, real: Any) -> None:
        self._real, self.channels, self.samples = real, real.channels // 2, real.samples

    def read_into(self, start: int, out: np.ndarray) -> None:
        parts = self._real.read(start, out.shape[1])
        out.real, out.imag = parts[0::2], parts[1::2]
