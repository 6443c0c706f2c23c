# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads a recording and writes its results on other threads, while the core works."""

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import cycle, pairwise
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


def _piece_samples(recording: Recording, rows: int) -> int:
    frame_bytes = rows * np.dtype(recording.dtype).itemsize
    return min(PIECE_BYTES // frame_bytes, MOST_PIECE_SAMPLES, recording.samples)


def _buffer(recording: Recording, rows: int, samples: int) -> np.ndarray:
    return np.empty((rows, samples + ROW_PADDING_SAMPLES), recording.dtype)[:, :samples]


def read_ahead(recording: Recording) -> Generator[tuple[np.ndarray, bool], None, None]:
    """Each piece, and whether a later capture begins with it. It lasts until the next is taken."""
    size = _piece_samples(recording, recording.channels)
    edges = [c.sample for c in recording.captures if 0 < c.sample < recording.samples]
    spans = (
        (start, min(size, end - start), start == first > 0)
        for first, end in pairwise([0, *edges, recording.samples])
        for start in range(first, end, size)
    )
    buffers = cycle([_buffer(recording, recording.channels, size) for _ in range(PIECES_IN_FLIGHT)])

    def read(into: np.ndarray, start: int, count: int, is_break: bool) -> tuple[np.ndarray, bool]:
        recording.read_into(start, into[:, :count])
        return into[:, :count], is_break

    reads: deque[Future[tuple[np.ndarray, bool]]] = deque()
    with ThreadPoolExecutor(1) as reader:
        for span in spans:
            reads.append(reader.submit(read, next(buffers), *span))
            if len(reads) == PIECES_IN_FLIGHT:
                yield reads.popleft().result()
        while reads:
            yield reads.popleft().result()


def run_recording(stream: Any, recording: Recording, receive: Receiver) -> None:
    """Calls `receive(outputs, events)` for each piece, in order, on a thread of its own.

    The array lasts only for the call. Its rows grow in number if the stream finds more sources.
    """
    size = _piece_samples(recording, max(recording.channels, stream.capacity))
    writer = ThreadPoolExecutor(1)
    writes: deque[tuple[Future[object], np.ndarray]] = deque()

    def free_output() -> np.ndarray:
        if len(writes) < PIECES_IN_FLIGHT:
            return _buffer(recording, stream.capacity, size)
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
        position = 0
        with closing(read_ahead(recording)) as pieces:
            for piece, is_break in pieces:
                if is_break:
                    stream.mark_break(position)
                feed(piece)
                position += piece.shape[1]
        stream.finish()
        feed(piece[:, :0])
        for write, _ in writes:
            write.result()
    finally:
        writer.shutdown(cancel_futures=True)
