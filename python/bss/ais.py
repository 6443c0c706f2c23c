# SPDX-License-Identifier: GPL-3.0-or-later
"""AIS on arrays: a receiver for colliding bursts, a transmitter, and simulated traffic.

A message is a dictionary with `nmea`, `payload` (in hexadecimal), `channel`, `type`, `mmsi`, and
`time` (seconds from the first sample to the start of the burst).
"""

from typing import Any, Literal, NamedTuple, TypedDict, cast

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from .arrays import PIECE_SAMPLES, as_channels, for_core

FREQUENCY = 162e6  # midway between channels A and B
BIT_RATE = 9600
SLOT_SECONDS = 256 / BIT_RATE


class _Heard(TypedDict):
    nmea: str
    payload: str
    channel: str
    type: int
    mmsi: int
    time: float
    sample: int


class Message(_Heard, total=False):
    """See docs/ais.md."""

    offset: float

    # from the receiver
    power: float
    repaired: bool
    collided: bool

    # with keep_samples
    samples: np.ndarray
    samples_rate: float
    samples_time: float
    samples_frequency: float

    # from the command
    utc: str
    receiver: int
    recording: str

    # from simulated traffic
    ebn0: float
    slot: int
    bursts_in_slot: int


class Status(TypedDict):
    """The receiver's counts so far."""

    sample: int
    seconds: float
    messages: int
    collided: int
    repaired: int
    unresolved: int
    shed: int
    bad_samples: int
    ppm: float
    swapped: bool
    frequency: float
    frequency_source: Literal["given", "assumed", "found"]
    assumption: str


class Receiver:
    """The receiver, for a stream that comes in pieces. One thread at a time may use it.

    `frequency` is the centre of the input; without it the channels are found. `audio` means one
    real channel, from an FM discriminator. `iq` is "auto", "normal" or "swapped". `effort` is how
    many hypotheses a collision gets. `live` lets the effort fall when the work takes more than 80%
    of the signal's own duration, or more than the share that it gives as a number. The sentences
    of `own_mmsi` are !AIVDO. `keep_samples` adds its burst's I/Q to each message. `threads=1`
    keeps to one core.

    Its messages also have `power` (dB), `offset` (Hz), `repaired` and `collided`.
    """

    def __init__(
        self,
        rate: float,
        antennas: int = 1,
        *,
        frequency: float | None = None,
        audio: bool = False,
        iq: str = "auto",
        effort: int | None = None,
        live: bool | float = False,
        own_mmsi: int | None = None,
        keep_samples: bool = False,
        threads: int | None = None,
    ) -> None:
        self._core = _core.ais_receiver(
            antennas, rate, frequency, audio, iq, effort, live, own_mmsi, keep_samples, threads
        )
        self._antennas = antennas
        self.overloads = 0
        """Counts the warnings, at most one in 10 s, that collisions are being given up."""

    def process(self, x: ArrayLike) -> list[Message]:
        """Takes antennas x samples, and returns the messages that are now complete."""
        return self._messages(self._core.process(for_core(np.atleast_2d(x))))

    def retune(self, frequency: float) -> None:
        """Says that from the next sample on, the input's centre is at `frequency` Hz."""
        self._core.retune(frequency)

    def mark_break(self) -> None:
        """Says that samples were lost just before the next one."""
        self._core.mark_break()

    def finish(self) -> list[Message]:
        """Ends the stream, and returns its last messages."""
        return self._messages(self._core.finish())

    def status(self) -> Status:
        """The counts so far, and what has been assumed or found about the input."""
        return cast(Status, with_flags(self._core.status(), "swapped"))

    def _messages(self, events: list[dict[str, Any]]) -> list[Message]:
        self.overloads += len(named("overload", events))
        messages = [with_flags(event, "repaired", "collided") for event in named("message", events)]
        for message in messages:
            if "samples" in message:
                message["samples"] = message["samples"].reshape(self._antennas, -1)
        return messages


def named(name: str, events: list[dict[str, Any]]) -> list[Any]:
    """The fields of the events of that name."""
    return [
        {key: value for key, value in event.items() if key != "event"}
        for event in events
        if event["event"] == name
    ]


def with_flags(fields: dict[str, Any], *names: str) -> Any:
    return fields | {name: bool(fields[name]) for name in names}


def receive(x: ArrayLike, rate: float, **options: Any) -> list[Message]:
    """Every message in `x`, in time order. The options are those of `Receiver`.

    `x` is complex, antennas x samples; or real, and then it is a discriminator's audio.
    """
    channels = as_channels(x)
    receiver = Receiver(rate, len(channels), audio=channels.dtype.kind != "c", **options)
    messages = []
    for start in range(0, channels.shape[1], PIECE_SAMPLES):
        messages += receiver.process(channels[:, start : start + PIECE_SAMPLES])
    return messages + receiver.finish()


def from_pdu(pdu: Any) -> Message:
    """A PDU from the AIS Receiver or AIS Traffic Source block, as a message."""
    import pmt

    nmea = bytes(pmt.u8vector_elements(pmt.cdr(pdu))).decode()
    fields = {"nmea": nmea, "payload": from_nmea(nmea).hex(), **pmt.to_python(pmt.car(pdu))}
    return cast(Message, with_flags(fields, *fields.keys() & {"repaired", "collided"}))


def from_nmea(sentences: str) -> bytes:
    """The payload in one message's sentences, padded to whole bytes. Tag blocks are skipped."""
    return bytes(_core.ais_from_nmea(sentences))


def to_nmea(payload: bytes, channel: str = "A", sequence: int = 0) -> str:
    """!AIVDM sentences, each ending in CR LF."""
    return str(_core.ais_to_nmea(payload, channel, sequence))


def tag(
    nmea: str, time: float | None = None, station: str | None = None, text: str | None = None
) -> str:
    """The sentences, each after an NMEA tag block with what is given. `time` is UNIX seconds."""
    block = _core.ais_tag_block(station or "", np.nan if time is None else time, text or "")
    return "".join(block + line for line in nmea.splitlines(keepends=True))


def transmit(
    message: bytes | str,
    rate: float = 96e3,
    *,
    start: float = 0.0,
    offset: float = 0.0,
    index: float = 0.5,
    wander: float = 0.0,
    preamble: int = 0,
    seed: int = 0,
) -> np.ndarray:
    """One burst of amplitude 1, from a payload or its NMEA sentences.

    It begins `start` seconds in, `offset` Hz from the centre. `index` is the modulation index, and
    `wander` a slow random phase in degrees rms, drawn from `seed`. `preamble` (0 to 3) picks the
    line's polarity and the first training bit.
    """
    payload = from_nmea(message) if isinstance(message, str) else bytes(message)
    return np.asarray(
        _core.ais_transmit(payload, rate, start, offset, index, wander, preamble, seed)
    )


class Traffic(NamedTuple):
    samples: np.ndarray  # antennas x samples
    messages: list[Message]  # all that were sent, each with `offset`, `ebn0` and `slot` too


def traffic(slots: int, rate: float = 96e3, antennas: int = 1, **options: Any) -> Traffic:
    """Ships' reports in `slots` slots of both channels, and one more slot in which they end.

    The options are `geometry`, `load`, `group`, `ebn0`, `step`, `spread`, `fading`, `imperfect`,
    `ships`, `frequency`, `ppm` and `seed`: see docs/ais.md.
    """
    if slots < 1:
        raise ValueError(f"slots must be at least 1, not {slots}")
    frames = round((slots + 1) * SLOT_SECONDS * rate)
    samples, events = _core.ais_traffic(frames, rate, antennas, {**options, "slots": slots})
    return Traffic(samples, named("burst", events))


def demodulate_plainly(x: ArrayLike, samples_per_bit: int) -> list[Message]:
    """What a discriminator and a slicer make of one channel at baseband: a baseline."""
    return named("message", _core.ais_demodulate_plainly(np.ravel(x), samples_per_bit))
