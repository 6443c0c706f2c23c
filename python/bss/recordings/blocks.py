# SPDX-License-Identifier: GPL-3.0-or-later
"""Recordings in flowgraphs: a source for every form of file, and a SigMF sink."""

from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ..outputs import StrPath, check_writable, whole_files
from ..python_blocks import BUFFER_SAMPLES, WORK_DONE, PythonBlock, release_unused_blocks
from .reader import open_recording
from .recording import Capture, check_tuning
from .times import from_seconds, to_seconds
from .writer import SigmfWriter, sigmf_paths

# A radio's clock counts from power-on unless it has been set. This is the start of the year 2000.
EARLIEST_CALENDAR_SECONDS = 946_684_800
DTYPES = {"complex": np.complex64, "float": np.float32}


def _dtype(name: str) -> type:
    if name not in DTYPES:
        raise ValueError(f"type must be complex or float, not '{name}'")
    return DTYPES[name]


class _FileBlock(PythonBlock):
    """Ends the stream if a file fails, since an exception in `work` would hang the flowgraph."""

    _error = ""

    def error(self) -> str:
        """Why the block stopped early; empty if it did not."""
        return self._error

    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        try:
            return self._work(inputs or outputs)
        except (OSError, ValueError) as error:
            self._fail(error)
            return WORK_DONE

    def _work(self, ports: list[np.ndarray]) -> int:
        raise NotImplementedError

    def _fail(self, error: Exception) -> None:
        self._error = self._error or str(error)
        gr.logger(self.alias()).error(str(error))


class recording_source(_FileBlock):
    """Plays a recording, with an output for each channel. `hints` are those of `open_recording`.

    Each capture starts with the tags rx_rate, rx_freq and rx_time, where the file has them. `type`
    and `outputs`, if given, are checked against the file.
    """

    def __init__(
        self,
        paths: StrPath | Iterable[StrPath],
        repeat: bool = False,
        type: str | None = None,
        outputs: int | None = None,
        **hints: Any,
    ) -> None:
        release_unused_blocks()
        self.recording = recording = open_recording(paths, **hints)
        if outputs and recording.format.startswith("raw") and recording.channels < outputs:
            hints["channels"] = max(outputs // len(recording.stores), 1)
            self.recording = recording = open_recording(paths, **hints)
        wrong_type = type is not None and _dtype(type) != recording.dtype
        if wrong_type or outputs not in (None, recording.channels):
            kind = "complex" if recording.is_complex else "float"
            raise ValueError(
                f"{recording.paths[0]}: set the block to {recording.channels} channels of {kind}"
            )
        super().__init__("recording_source", None, [recording.dtype] * recording.channels)
        for port in range(recording.channels):
            self.set_min_output_buffer(port, BUFFER_SAMPLES)
        self._repeat, self._position = repeat, 0
        self._starts = [capture.sample for capture in recording.captures]
        for note in recording.notes:
            gr.logger(self.alias()).warn(note)

    def _work(self, ports: list[np.ndarray]) -> int:
        if self._repeat:
            self._position %= self.recording.samples
        piece = self.recording.read(self._position, len(ports[0]))
        count = piece.shape[1]
        for port, row in zip(ports, piece, strict=True):
            port[:count] = row
        first, last = (bisect_left(self._starts, self._position + n) for n in (0, count))
        for capture in self.recording.captures[first:last]:
            offset = self.nitems_written(0) + capture.sample - self._position
            time = to_seconds(capture.time)
            self.tag_tuning(len(ports), offset, self.recording.rate, capture.frequency, time)
        self._position += count
        return count or WORK_DONE


class sigmf_sink(_FileBlock):
    """Records its inputs as the channels of one SigMF recording.

    The recording is valid from its first sample on, so that a crash or a full disk loses nothing
    that has been written. `rate` and `frequency` hold unless the first input's tags say otherwise.
    """

    def __init__(
        self,
        path: StrPath,
        channels: int = 1,
        type: str = "complex",
        rate: float | None = None,
        frequency: float | None = None,
        overwrite: bool = False,
    ) -> None:
        release_unused_blocks()
        if channels < 1:
            raise ValueError(f"channels must be at least 1, not {channels}")
        check_tuning(rate, frequency)
        self._paths, self._overwrite = sigmf_paths(path), overwrite
        try:
            for half in self._paths:
                check_writable(half, overwrite, [])
        except FileExistsError:
            raise FileExistsError(f"{path} exists; turn on overwrite to replace it") from None
        super().__init__("sigmf_sink", [_dtype(type)] * channels, None)
        self._rate, self._captures = rate, [Capture(0, frequency)]
        self._writer: SigmfWriter | None = None
        self._retunes: SimpleQueue[float] = SimpleQueue()
        self._nothing_came = (
            f"no samples came before the flowgraph stopped, so {path} is not written"
        )

    def set_frequency(self, frequency: float | None) -> None:
        """Starts a new capture with the next sample, for a radio that does not tag a retune."""
        check_tuning(None, frequency)
        if frequency is not None:
            self._retunes.put(frequency)

    def start(self) -> bool:
        if self._error == self._nothing_came:
            self._error = ""
        return True

    def _work(self, ports: list[np.ndarray]) -> int:
        piece = np.stack(ports)
        if self._writer is not None:
            self._record(self._writer, piece)
            return piece.shape[1]
        with whole_files(self._paths, self._overwrite) as (data, meta):
            writer = SigmfWriter(data, meta, piece.dtype.kind == "c", self._rate, self._captures)
            self._record(writer, piece)
            writer.settle(meta)
        self._writer = writer
        return piece.shape[1]

    def stop(self) -> bool:
        # The file stays open, because lock() and unlock() stop a block and start it again.
        if self._writer is None and not self._error:
            self._fail(ValueError(self._nothing_came))
        elif self._writer is not None:
            try:
                with whole_files(self._paths[1:], force=True) as (meta,):
                    self._writer.settle(meta)
            except (OSError, ValueError) as error:
                self._fail(error)
        return True

    def _record(self, writer: SigmfWriter, piece: np.ndarray) -> None:
        start = writer.samples
        writer.write(piece)
        while not self._retunes.empty():
            if (frequency := self._retunes.get()) != writer.captures[-1].frequency:
                _note_tag(writer, 0, start, "rx_freq", frequency)
        for port in range(len(piece)):
            tags = self.get_tags_in_window(port, 0, piece.shape[1])
            for tag in sorted(tags, key=lambda tag: tag.offset):
                sample = start + tag.offset - self.nitems_read(port)
                with suppress(TypeError, ValueError, RuntimeError, OverflowError):  # odd values
                    _note_tag(writer, port, sample, str(tag.key), pmt.to_python(tag.value))


def _note_tag(writer: SigmfWriter, port: int, sample: int, key: str, value: Any) -> None:
    if isinstance(value, dict):
        fields = {name: item for name, item in value.items() if name != "sample"}
        writer.annotate(sample, key, **fields | {"output": port})
    elif port == 0 and key == "rx_rate" and value > 0:
        writer.rate = float(value)
    elif port == 0 and key in ("rx_freq", "rx_time"):
        last = writer.captures[-1]
        capture = last if last.sample == sample else Capture(sample, last.frequency)
        if key == "rx_freq":
            capture = capture._replace(frequency=float(value))
        elif sum(value) >= EARLIEST_CALENDAR_SECONDS:
            capture = capture._replace(time=from_seconds(*value))
        writer.captures[len(writer.captures) - (last.sample == sample) :] = [capture]
