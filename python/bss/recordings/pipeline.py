# SPDX-License-Identifier: GPL-3.0-or-later
"""Passes a recording through a stream of the core, while other threads read and write."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from ..reports import Event
from .recording import Recording

# Large enough that handing over between the threads costs little, small enough to stay in cache.
PIECE_BYTES = 1 << 22
MOST_PIECE_SAMPLES = 1 << 17
PIECES_IN_FLIGHT = 4
# Rows a power of two apart would all fall in the same cache sets.
ROW_PADDING_SAMPLES = 80

Receiver = Callable[[np.ndarray, list[Event]], object]


def run_recording(stream: Any, recording: Recording, receive: Receiver) -> None:
    """Calls `receive(outputs, events)` for each piece, in order, on a thread of its own.

    The array lasts only for the call. Its rows grow in number if the stream finds more sources.
    """
    frame_bytes = max(recording.channels, stream.capacity) * np.dtype(recording.dtype).itemsize
    size = min(PIECE_BYTES // frame_bytes, MOST_PIECE_SAMPLES, recording.samples)
    starts = iter(range(0, recording.samples, size))
    breaks = deque(capture.sample for capture in recording.captures[1:])
    reader, writer = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
    reads: deque[tuple[Future[None], np.ndarray]] = deque()
    writes: deque[tuple[Future[object], np.ndarray]] = deque()

    def buffer(rows: int) -> np.ndarray:
        return np.empty((rows, size + ROW_PADDING_SAMPLES), recording.dtype)[:, :size]

    def read_ahead(into: np.ndarray) -> None:
        if (start := next(starts, None)) is not None:
            piece = into[:, : recording.samples - start]
            reads.append((reader.submit(recording.read_into, start, piece), piece))

    def free_output() -> np.ndarray:
        if len(writes) < PIECES_IN_FLIGHT:
            return buffer(stream.capacity)
        write, out = writes.popleft()
        write.result()
        return out

    def feed(piece: np.ndarray) -> None:
        while piece.size or stream.pending:
            out = free_output()
            consumed, produced = stream.process(piece, out)
            piece = piece[:, consumed:]
            outputs = out[: stream.outputs, :produced]
            writes.append((writer.submit(receive, outputs, stream.take_events()), out))

    try:
        for _ in range(PIECES_IN_FLIGHT):
            read_ahead(buffer(recording.channels))
        position = 0
        while reads:
            read, piece = reads.popleft()
            read.result()
            position += piece.shape[1]
            while breaks and breaks[0] < position:
                stream.mark_break(breaks.popleft())
            feed(piece)
            read_ahead(piece)
        stream.finish()
        feed(piece[:, :0])
        for write, _ in writes:
            write.result()
    finally:
        for thread in (reader, writer):
            thread.shutdown(cancel_futures=True)
