# SPDX-License-Identifier: GPL-3.0-or-later
"""The receivers of `gr_bss ais`, and their messages merged so that each comes once."""

import argparse
import heapq
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from datetime import datetime, timedelta
from functools import partial
from queue import Queue
from threading import Thread
from typing import Any, NamedTuple

import numpy as np

from .. import ais
from ..ais import Message
from .console import warn
from .streams import FileSource, Source

CHANNELS_HZ = (161.975e6, 162.025e6)  # A and B
HALF_A_CHANNEL_HZ = 12.5e3
# One false message in 10,000 cannot make this many.
CONVINCING_MESSAGES = 3
# Receivers' clocks and delays differ by less. A ship that repeats itself sooner is heard twice by
# the same receiver, and that counts as two messages.
DUPLICATE_SECONDS = 10
MOST_QUEUED_MESSAGES = 10_000
PREAMBLE = timedelta(seconds=40 / ais.BIT_RATE)  # ramp, training and flag
SUMMED = ("shed", "bad_samples")


class Decoder(NamedTuple):
    receiver: ais.Receiver
    pick: Callable[[np.ndarray], np.ndarray]
    """Takes its input out of the source's channels."""


class Heard(NamedTuple):
    message: Message
    listener: "Listener"
    decoder: Decoder


def _as_pairs(x: np.ndarray) -> np.ndarray:
    return x[0::2] + np.complex64(1j) * x[1::2]


def _side(side: int, x: np.ndarray) -> np.ndarray:
    return x[side : side + 1]


class Listener:
    """Receives one source.

    Two real channels may be I and Q, or two discriminators' audio, and no statistic of the samples
    tells which. So they are received both ways, until one way has given messages.
    """

    def __init__(self, source: Source, args: argparse.Namespace) -> None:
        self.source = source
        receiver = partial(
            ais.Receiver,
            source.rate,
            iq=args.iq_order,
            effort=args.effort,
            live=source.live,
            own_mmsi=args.own_mmsi,
            keep_samples=bool(args.save_bursts),
            threads=args.threads,
        )
        # A recording may start on another band, which a new receiver would refuse.
        centre = min(source.frequencies, key=lambda hz: abs(hz - ais.FREQUENCY), default=None)
        centre = self._frequency = centre if source.frequency else None
        channels = source.channels
        ways: list[Callable[[], list[Decoder]]] = []
        if source.is_complex or channels == 1:
            audio = not source.is_complex
            ways.append(
                lambda: [Decoder(receiver(channels, frequency=centre, audio=audio), np.asarray)]
            )
        elif channels % 2 == 0 and args.iq is None:
            ways.append(lambda: [Decoder(receiver(channels // 2, frequency=centre), _as_pairs)])
        if not source.is_complex and channels == 2:
            on_one = centre and abs(centre - ais.FREQUENCY) > HALF_A_CHANNEL_HZ
            sides = (centre, centre) if on_one else CHANNELS_HZ
            ways.append(
                lambda: [
                    Decoder(receiver(frequency=frequency, audio=True), partial(_side, side))
                    for side, frequency in enumerate(sides)
                ]
            )
        self._ways: list[list[Decoder]] = []
        refusals = []
        for way in ways:
            try:
                self._ways.append(way())
            except ValueError as refusal:
                refusals.append(str(refusal))
        if not self._ways:
            refusals.append(
                f"{channels} real channels are neither I/Q pairs nor mono or stereo audio"
            )
            raise ValueError(f"{source.name}: {refusals[0]}")

    @property
    def decoders(self) -> list[Decoder]:
        return max(self._ways, key=_messages)

    def listen(self) -> Generator[Heard, None, None]:
        frequency, warned = self._frequency, 0
        for piece in self.source.pieces():
            for receiver, _ in (decoder for way in self._ways for decoder in way):
                if piece.after_break:
                    receiver.mark_break()
                if piece.frequency and piece.frequency != frequency:
                    receiver.retune(piece.frequency)
            frequency = piece.frequency
            yield from self._in_order(piece.samples)
            if len(self._ways) > 1 and _messages(self.decoders) >= CONVINCING_MESSAGES:
                self._ways = [self.decoders]
            overloads = sum(receiver.overloads for way in self._ways for receiver, _ in way)
            if overloads > warned:
                warn("overloaded: giving up the hardest collisions to keep up")
            warned = overloads
        yield from self._in_order(None)

    def _in_order(self, x: np.ndarray | None) -> list[Heard]:
        """What these samples complete, or with None the end of the stream."""
        heard = []
        for decoder in (decoder for way in self._ways for decoder in way):
            receiver = decoder.receiver
            for message in receiver.finish() if x is None else receiver.process(decoder.pick(x)):
                if time := self.time_of(message):
                    message["utc"] = time.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
                heard.append(Heard(message, self, decoder))
        return sorted(heard, key=lambda each: each.message["time"])

    def time_of(self, message: Message) -> datetime | None:
        """By the clock of its data, since a break may lie in its ramp or its training bits."""
        data = self.source.time_at((message["time"] + PREAMBLE.total_seconds()) * self.source.rate)
        return data and data - PREAMBLE

    def status(self) -> dict[str, Any]:
        statuses: list[Any] = [receiver.status() for receiver, _ in self.decoders]
        sums = {
            key: sum(s[key] for s in statuses)
            for key in (*SUMMED, "messages", "collided", "repaired")
        }
        return {**max(statuses, key=lambda status: status["messages"]), **sums}

    def assumption(self) -> str:
        """What it took the samples for, to tell a user who has received nothing."""
        both = "; nor did the two channels give any as audio" * (len(self._ways) > 1)
        return str(self.status()["assumption"]).removesuffix(".") + both


def _messages(way: list[Decoder]) -> int:
    return sum(receiver.status()["messages"] for receiver, _ in way)


class Station:
    def __init__(self, sources: list[Source], args: argparse.Namespace) -> None:
        self.listeners = [Listener(source, args) for source in sources]
        self._counts: Counter[str] = Counter()
        self._recent: deque[tuple[float, str, set[ais.Receiver]]] = deque()
        self._by_utc = all(s.time_at(0) or (s.live and s.samples is None) for s in sources)

    def messages(self) -> Generator[Heard, None, None]:
        streams = [listener.listen() for listener in self.listeners]
        if len(streams) == 1:
            merged = streams[0]
        elif all(isinstance(listener.source, FileSource) for listener in self.listeners):
            merged = (heard for heard in heapq.merge(*streams, key=self._seconds))
        else:
            merged = self._as_they_come(streams)
        with closing(merged):
            for heard in merged:
                message = heard.message
                if self._is_duplicate(heard):
                    self._counts["duplicates"] += 1
                    continue
                self._counts.update(
                    messages=1, collided=message["collided"], repaired=message["repaired"]
                )
                if len(streams) > 1:
                    message["receiver"] = self.listeners.index(heard.listener)
                yield heard

    def status(self) -> dict[str, Any]:
        """That of the receiver which heard most, with the whole station's counts."""
        each: list[dict[str, Any]] = [
            {"name": one.source.name, **one.status()} for one in self.listeners
        ]
        counts = {
            key: int(self._counts[key])
            for key in ("messages", "collided", "repaired", "duplicates")
        }
        sums = {key: sum(status[key] for status in each) for key in SUMMED}
        return {
            **max(each, key=lambda status: status["messages"]),
            **counts,
            **sums,
            "receivers": each,
        }

    def _seconds(self, heard: Heard) -> float:
        time = heard.listener.time_of(heard.message) if self._by_utc else None
        return time.timestamp() if time else heard.message["time"]

    def _is_duplicate(self, heard: Heard) -> bool:
        seconds, payload = self._seconds(heard), heard.message["payload"]
        while self._recent and abs(seconds - self._recent[0][0]) > DUPLICATE_SECONDS:
            self._recent.popleft()
        for _, earlier, receivers in reversed(self._recent):
            if earlier == payload and heard.decoder.receiver not in receivers:
                receivers.add(heard.decoder.receiver)
                return True
        self._recent.append((seconds, payload, {heard.decoder.receiver}))
        return False

    def _as_they_come(
        self, streams: list[Generator[Heard, None, None]]
    ) -> Generator[Heard, None, None]:
        """A thread for each, so that a radio which is lost or slow holds up no other."""
        queue: Queue[Heard | Exception | None] = Queue(MOST_QUEUED_MESSAGES)

        def forward(stream: Iterator[Heard]) -> None:
            try:
                for heard in stream:
                    queue.put(heard)
            except Exception as error:  # it is raised again below
                queue.put(error)
            finally:
                queue.put(None)

        for stream in streams:
            Thread(target=forward, args=(stream,), daemon=True).start()
        running = len(streams)
        try:
            while running:
                if isinstance(item := queue.get(), Exception):
                    raise item
                if item is None:
                    running -= 1
                else:
                    yield item
        finally:
            self.listeners[0].source.stop.set()  # the sources share it
            while running:
                running -= queue.get() is None
