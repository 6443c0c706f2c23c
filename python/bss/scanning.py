# SPDX-License-Identifier: GPL-3.0-or-later
"""Finding every transmission in a capture, and giving each back alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from .arrays import PIECE_SAMPLES, as_channels, for_core, threads_for
from .bearings import AntennaArray


@dataclass(frozen=True)
class Transmission:
    """One transmission, or one piece of it."""

    id: int
    """Counts the transmissions from 0."""
    transmitter: int
    """The same for transmissions that seem to come from one transmitter."""
    start: int
    end: int
    """Input samples: at which the transmission's sample 0 stands, and just past this piece."""
    offset: float
    """Hz from the input's centre. The samples are mixed down by exactly this."""
    bandwidth: float
    """Hz that hold 99% of its power."""
    power_db: float
    """On the average antenna, against an input sample of magnitude 1."""
    sinr_db: float
    rate: float
    signature: np.ndarray = field(repr=False)
    """Its gain at each antenna, at unit length."""
    samples: np.ndarray = field(repr=False)
    """Complex, at `rate`, near unit power."""
    bearing: float | None = None
    """In degrees, if a calibrated `array` was given."""
    doppler: float | None = None
    """The Doppler spread in Hz, if it was followed through fading."""
    modulation: str | None = None
    """With `describe`: "bpsk", "qpsk", "8psk", "16qam" or "unknown"."""
    symbol_rate: float | None = None
    carrier: float | None = None
    """With `describe`: Bd, and Hz from the input's centre; NaN if the modulation is unknown."""
    first: bool = True
    last: bool = True
    """Whether these samples begin and end the transmission."""


class ScannerStatus(TypedDict, total=False):
    sample: int
    seconds: float
    transmissions: int
    active: int
    transmitters: int
    dropped: int
    noise_db: float
    delays: np.ndarray
    clock_ppm: np.ndarray
    frequency_offsets: np.ndarray
    lag: float
    shed: int
    bad_samples: int


class Scanner:
    """The scanner, for a stream that comes in pieces. One thread at a time may use it.

    It gives each transmission in pieces, whose figures are measured over all of it so far.
    With more `threads` the pieces are the same, but come later.
    The rest is as for `scan`.
    """

    def __init__(
        self,
        rate: float,
        antennas: int = 1,
        *,
        band: tuple[float, float] | None = None,
        align: bool = True,
        array: AntennaArray | None = None,
        describe: bool = False,
        real: bool = False,
        threads: int = 1,
    ) -> None:
        if array:
            array.check_input(antennas, not real)
        self._core = _core.scanner(antennas, rate, band, align, not real, describe, threads)
        self._real = real
        self._array = array

    def process(self, x: ArrayLike) -> list[Transmission]:
        """Takes antennas x samples, and returns the pieces that are now complete."""
        samples = for_core(np.atleast_2d(x))
        if not self._real:
            samples = samples.astype(np.complex64, copy=False)
        return self._pieces(self._core.process(samples))

    def mark_break(self) -> None:
        """Says that the radio lost samples, or was retuned, before the next ones."""
        self._core.mark_break()

    def finish(self) -> list[Transmission]:
        """Ends the stream, and returns its last pieces."""
        return self._pieces(self._core.finish())

    def status(self) -> ScannerStatus:
        return self._core.status()

    def _pieces(self, events: list[Any]) -> list[Transmission]:
        pieces = [_from_fields(event) for event in events if event["event"] == "transmission"]
        return [locate(piece, self._array) for piece in pieces] if self._array else pieces


def _from_fields(given: dict[str, Any]) -> Transmission:
    known = {each.name: given[each.name] for each in fields(Transmission) if each.name in given}
    known["signature"] = np.ravel(given["signature"])
    return Transmission(**known)


def keying_text(fields: Mapping[str, Any]) -> str:
    """Such as "qpsk 9.6 kBd", for a table."""
    if fields.get("modulation") in (None, "unknown"):
        return "-"
    return f"{fields['modulation']} {fields['symbol_rate'] / 1e3:.4g} kBd"


def locate(found: Transmission, array: AntennaArray) -> Transmission:
    array.hear(found.signature, found.offset, found.bandwidth)
    return replace(found, bearing=array.bearing(found.signature, found.offset))


def join(pieces: list[Transmission]) -> list[Transmission]:
    """The transmissions that the pieces make up, in order of their starts."""
    parts: dict[int, list[Transmission]] = {}
    for piece in pieces:
        parts.setdefault(piece.id, []).append(piece)
    whole = [
        replace(own[-1], first=own[0].first, samples=np.concatenate([p.samples for p in own]))
        for own in parts.values()
    ]
    return sorted(whole, key=lambda found: found.start)


def from_pdu(pdu: Any) -> Transmission:
    """A PDU from the Scanner block, as a piece."""
    import pmt

    given = pmt.to_python(pmt.car(pdu)) | {"samples": pmt.to_python(pmt.cdr(pdu))}
    if np.isnan(given.get("bearing", 0)):
        del given["bearing"]
    return _from_fields(given)


def scan(
    x: ArrayLike,
    rate: float,
    *,
    band: tuple[float, float] | None = None,
    align: bool = True,
    array: AntennaArray | None = None,
    describe: bool = False,
) -> list[Transmission]:
    """Every transmission in `x`, antennas x samples, in order of their starts.

    `band` is the (offset, bandwidth) to keep to, in Hz. `align` finds and removes delays between
    the antennas. An `array` gives each transmission a bearing. `describe` finds the modulation,
    symbol rate and carrier of those that are PSK or QAM.
    """
    channels = as_channels(x)
    is_complex = channels.dtype.kind == "c"
    if array:
        array.check_input(len(channels), is_complex)
    scanner = Scanner(
        rate,
        len(channels),
        band=band,
        align=align,
        describe=describe,
        real=not is_complex,
        threads=threads_for(channels.shape[1]),
    )
    pieces = []
    for start in range(0, channels.shape[1], PIECE_SAMPLES):
        pieces += scanner.process(channels[:, start : start + PIECE_SAMPLES])
    found = join(pieces + scanner.finish())
    if not array:
        return found
    for one in found:  # a reference serves those before it too
        array.hear(one.signature, one.offset, one.bandwidth)
    return [locate(one, array) for one in found]
