# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes SigMF recordings."""

import json
import os
import sys
import tempfile
from array import array
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..arrays import as_channels, for_core
from ..outputs import StrPath, jsonable, whole_files
from .recording import Capture, check_tuning
from .sigmf import DATA, META
from .stores import STEP_BYTES
from .times import in_utc

SIGMF_VERSION = "1.2.0"
EXTENSION = {"name": "bss", "version": "1.0.0", "optional": True}


def sigmf_paths(path: StrPath) -> tuple[Path, Path]:
    """The data and metadata files of the recording named by either of them, or by their stem."""
    name = os.fspath(path)
    if name == "-" or not os.path.basename(name) or os.path.isdir(name):
        raise ValueError(f"'{name}' names no file; give a name such as out{META}")
    stem = name.rpartition(".")[0] if name.endswith((META, DATA)) else name
    return Path(stem + DATA), Path(stem + META)


class _Annotations:
    """Kept on disk until the end, since a long recording can have millions."""

    def __init__(self) -> None:
        self._spool = tempfile.SpooledTemporaryFile(STEP_BYTES)  # noqa: SIM115
        self._samples, self._offsets = array("Q"), array("Q")

    def add(self, annotation: dict[str, Any]) -> None:
        offset = self._spool.seek(0, os.SEEK_END)
        self._spool.write(json.dumps(jsonable(annotation)).encode() + b"\n")
        self._samples.append(annotation["core:sample_start"])
        self._offsets.append(offset)

    def write_in_order(self, file: IO[str]) -> None:
        for place, index in enumerate(np.argsort(self._samples, kind="stable")):
            self._spool.seek(self._offsets[index])
            file.write(f"{',' if place else ''}\n    {self._spool.readline().decode().strip()}")


class SigmfWriter:
    """Writes samples as they come, and the metadata when its `with` block ends well.

    It writes straight to the two paths: pass it the drafts of `whole_files(sigmf_paths(...))`.
    If the number of samples is known, giving it as `expected` claims the disk space at the start.
    """

    def __init__(
        self,
        data: Path,
        meta: Path,
        is_complex: bool,
        rate: float | None = None,
        captures: Iterable[Capture] = (),
        expected: int = 0,
    ) -> None:
        self.channels = self.samples = 0
        self.rate, self.captures = rate, list(captures)
        self.fields: dict[str, Any] = {}
        """More for the global object, such as core:description, or keys that start with bss:."""
        self._annotations = _Annotations()
        self._meta, self._is_complex, self._expected = meta, is_complex, expected
        self._sample_bytes = 8 if is_complex else 4
        self._buffer = np.empty(STEP_BYTES, np.uint8)
        self._file = data.open("r+b", buffering=0)

    def __enter__(self) -> "SigmfWriter":
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        with self._file:
            if failure is None:
                self.settle(self._meta)

    def write(self, piece: np.ndarray) -> None:
        """Appends channels x samples. A channel that is new holds zeros up to here."""
        if len(piece) < self.channels or (piece.dtype.kind == "c") != self._is_complex:
            raise ValueError("the samples do not match the recording's channels or type")
        if len(piece) > self.channels:
            self._widen(len(piece))
        frame_bytes = self.channels * self._sample_bytes
        step = STEP_BYTES // max(frame_bytes, 1)
        for start in range(0, piece.shape[1] if self.channels else 0, step):
            part = for_core(piece[:, start : start + step])
            data = self._buffer[: part.nbytes]
            _core.pack_frames(part, data)
            self._write_at((self.samples + start) * frame_bytes, data)
        self.samples += piece.shape[1]

    def annotate(self, sample: int, label: str, /, **fields: Any) -> None:
        """Marks a sample, or `length` of them. The fields go in the bss namespace.

        A `frequency` and a `bandwidth`, in cycles a sample, give the mark its edges in hertz too.
        """
        length, centre, width = (fields.get(name) for name in ("length", "frequency", "bandwidth"))
        count = length if isinstance(length, int) and length > 0 else 1
        mark = {"core:sample_start": sample, "core:sample_count": count, "core:label": label}
        if self.rate and isinstance(centre, float) and isinstance(width, float) and abs(centre) < 1:
            begun = [capture.frequency for capture in self.captures if capture.sample <= sample]
            middle = ((begun[-1] if begun else 0) or 0) + centre * self.rate
            mark["core:freq_lower_edge"] = middle - width * self.rate / 2
            mark["core:freq_upper_edge"] = middle + width * self.rate / 2
        self._annotations.add(mark | {f"bss:{name}": value for name, value in fields.items()})

    def settle(self, meta: Path) -> None:
        """Makes a whole recording of what has been written so far, with its metadata in `meta`."""
        self._file.truncate(self.samples * self.channels * self._sample_bytes)
        head = json.dumps(
            jsonable({"global": self._global(), "captures": self._captures()}), indent=2
        )
        with meta.open("w", encoding="utf-8") as file:
            file.write(head.removesuffix("\n}") + ',\n  "annotations": [')
            self._annotations.write_in_order(file)
            file.write("\n  ]\n}\n")

    def _write_at(self, offset: int, data: np.ndarray) -> None:
        while data.size:
            count = os.pwrite(self._file.fileno(), data.data, offset)
            data, offset = data[count:], offset + count

    def _widen(self, channels: int) -> None:
        """Spreads the frames out in place, from the last back, so that none is overwritten."""
        old_bytes, new_bytes = self.channels * self._sample_bytes, channels * self._sample_bytes
        if self._expected and sys.platform == "linux":
            # A disk that is too small says so now, and ext4 writes such a file 1.5 times as fast.
            os.posix_fallocate(self._file.fileno(), 0, self._expected * new_bytes)
        step = STEP_BYTES // new_bytes
        for start in reversed(range(0, self.samples if self.channels else 0, step)):
            frames = np.zeros((min(step, self.samples - start), new_bytes), np.uint8)
            old = os.pread(self._file.fileno(), len(frames) * old_bytes, start * old_bytes)
            frames[:, :old_bytes] = np.frombuffer(old, np.uint8).reshape(-1, old_bytes)
            self._write_at(start * new_bytes, frames.ravel())
        self.channels = channels

    def _global(self) -> dict[str, Any]:
        facts = {
            "core:version": SIGMF_VERSION,
            "core:datatype": f"{'c' if self._is_complex else 'r'}f32_{sys.byteorder[0]}e",
            "core:num_channels": self.channels,
            "core:sample_rate": self.rate,
            "core:recorder": "gr-bss",
            "core:extensions": [EXTENSION],
        }
        return _known(facts | self.fields)

    def _captures(self) -> list[dict[str, Any]]:
        keys = ("core:sample_start", "core:frequency", "core:datetime")
        captures = [c for c in self.captures if c.sample < max(self.samples, 1)] or [Capture()]
        return [_known(dict(zip(keys, capture, strict=True))) for capture in captures]


def _known(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def write_recording(
    path: StrPath,
    x: ArrayLike,
    *,
    rate: float | None = None,
    frequency: float | None = None,
    time: str | None = None,
    fields: Mapping[str, Any] | None = None,
    force: bool = False,
) -> None:
    """Saves `x`, channels x samples, as a SigMF recording, whole or not at all.

    `fields` are more for the global object.
    """
    channels = as_channels(x)
    check_tuning(rate, frequency)
    if time and not in_utc(time):
        raise ValueError(f"the time must be like 2024-05-06T07:08:09Z, not '{time}'")
    captures = [Capture(0, frequency, in_utc(time or ""))]
    with (
        whole_files(sigmf_paths(path), force) as (data, meta),
        SigmfWriter(data, meta, channels.dtype.kind == "c", rate, captures) as writer,
    ):
        writer.fields |= fields or {}
        writer.write(channels)
