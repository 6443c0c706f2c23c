# SPDX-License-Identifier: GPL-3.0-or-later
"""The blind PSK receiver on arrays: overlapped BPSK, QPSK, 8PSK and 16QAM, to bits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from .arrays import PIECE_SAMPLES, as_channels, for_core, threads_for

Modulation = Literal["bpsk", "qpsk", "8psk", "16qam"]


def _empty(dtype: type) -> Any:
    return field(default_factory=lambda: np.zeros(0, dtype), repr=False)


@dataclass(frozen=True)
class Signal:
    """One signal, or one piece of it. Its figures are for all of it so far."""

    id: int
    """Counts the signals from 0. Each burst is a signal."""
    output: int
    modulation: Modulation
    bits_per_symbol: int
    symbol_rate: float
    offset: float
    """Hz from the input's centre; from 0 Hz for real input."""
    roll_off: float
    start: float
    """The input sample at the middle of its first symbol."""
    count: int
    """Of its symbols, up to the end of this piece."""
    power_db: float
    esn0_db: float
    ber: float
    """As the soft bits predict it."""
    rotation: Literal["unknown", "differential", "sync"]
    """What has settled the carrier's phase, and with it the meaning of the bits."""
    signature: np.ndarray = field(repr=False)
    symbols: np.ndarray = _empty(np.complex64)
    """Soft, at unit power, and nearest to the point decided."""
    bits: np.ndarray = _empty(np.uint8)
    """One to a byte, with each symbol's highest first."""
    llrs: np.ndarray = _empty(np.float32)
    """log(P(1) / P(0)) for each bit, as GNU Radio's FEC decoders take them."""
    sync: np.ndarray = _empty(np.int64)
    """Where in the whole signal's bits each sync word ends."""
    waveform: np.ndarray = _empty(np.float32)
    """If asked for: the input with the other signals cancelled, from `waveform_start` on."""
    waveform_start: int | None = None
    last: bool = False
    """Whether the signal has ended."""


_FIELDS = {each.name for each in fields(Signal)}
_DATA = ("symbols", "bits", "llrs", "sync", "waveform")


class Pin(TypedDict, total=False):
    """What a signal must fit to take an output."""

    modulation: Modulation
    symbol_rate: float
    offset: float


class ReceiverStatus(TypedDict, total=False):
    sample: int
    seconds: float
    signals: int
    found: int
    reason: str
    survivors: float
    warning: str
    shed: int
    bad_samples: int


class Signals(list[Signal]):
    """A list, whose `status` has the `reason` if it is empty."""

    status: ReceiverStatus


class Receiver:
    """The receiver, for a stream that comes in pieces. One thread at a time may use it.

    Nothing need be given. `modulation`, `symbol_rate` and `offset` are what is known of every
    signal, and `signals` is the most that are on at once. `pins` keeps each output in turn for the
    signal that fits. `differential`, or a `sync_word` of 0s and 1s, settles the rotation.
    `waveforms` asks for each signal's samples too. `survivors` bounds the joint search, and `live`
    lets it narrow rather than fall behind real time. More `threads` give the same pieces, later.
    """

    def __init__(
        self,
        rate: float,
        antennas: int = 1,
        *,
        real: bool = False,
        modulation: str | None = None,
        symbol_rate: float | None = None,
        offset: float | None = None,
        signals: int | None = None,
        pins: Sequence[Pin | None] | None = None,
        differential: bool = False,
        sync_word: str | None = None,
        waveforms: bool = False,
        survivors: int | None = None,
        live: bool | float = False,
        threads: int | None = None,
    ) -> None:
        settings = {
            "modulation": modulation,
            "symbol_rate": symbol_rate,
            "offset": offset,
            "signals": signals,
            "pins": pins,
            "differential": differential,
            "sync_word": sync_word,
            "waveforms": waveforms,
            "survivors": survivors,
            "live": live,
            "threads": threads,
        }
        self._core = _core.psk_receiver(antennas, rate, not real, settings)
        self._described: dict[int, dict[str, Any]] = {}

    def process(self, x: ArrayLike) -> list[Signal]:
        """Takes antennas x samples, and returns the pieces that are now complete."""
        return self._pieces(self._core.process(for_core(np.atleast_2d(x))))

    def mark_break(self) -> None:
        """Says that the radio lost samples, or was retuned, before the next ones."""
        self._core.mark_break()

    def finish(self) -> list[Signal]:
        """Ends the stream, and returns its last pieces."""
        return self._pieces(self._core.finish())

    def status(self) -> ReceiverStatus:
        return self._core.status()

    def _pieces(self, events: list[Any]) -> list[Signal]:
        return [self._piece(event) for event in events if "id" in event]

    def _piece(self, event: dict[str, Any]) -> Signal:
        if event["event"] == "waveform":
            waveform = {"waveform": event["samples"], "waveform_start": event["sample"]}
            return Signal(**self._described[event["id"]], **waveform)
        known = {name: value for name, value in event.items() if name in _FIELDS}
        known |= {"signature": known["signature"].ravel(), "last": event["event"] == "lost"}
        data = {name: known.pop(name) for name in _DATA if name in known}
        if "sync" in data:
            earlier_bits = known["count"] * known["bits_per_symbol"] - len(data["bits"])
            data["sync"] = data["sync"].astype(np.int64) + earlier_bits
        self._described[known["id"]] = known
        if known["last"]:
            del self._described[known["id"]]
        return Signal(**known, **data)


def join(pieces: Sequence[Signal]) -> list[Signal]:
    """The signals that the pieces make up, in the order that they were found."""
    parts: dict[int, list[Signal]] = {}
    for piece in pieces:
        parts.setdefault(piece.id, []).append(piece)

    def whole(own: list[Signal]) -> Signal:
        data: dict[str, Any] = {n: np.concatenate([getattr(p, n) for p in own]) for n in _DATA}
        starts = (piece.waveform_start for piece in own if piece.waveform_start is not None)
        return replace(own[-1], **data, waveform_start=next(starts, None))

    return [whole(own) for own in parts.values()]


def receive(x: ArrayLike, rate: float, **options: Any) -> Signals:
    """Every PSK signal in `x`, antennas x samples, real or complex.

    The options are those of `Receiver`.
    """
    channels = as_channels(x)
    options.setdefault("threads", threads_for(channels.shape[1]))
    receiver = Receiver(rate, len(channels), real=channels.dtype.kind != "c", **options)
    pieces = []
    for start in range(0, channels.shape[1], PIECE_SAMPLES):
        pieces += receiver.process(channels[:, start : start + PIECE_SAMPLES])
    found = Signals(join(pieces + receiver.finish()))
    found.status = receiver.status()
    return found
