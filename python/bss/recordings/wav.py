# SPDX-License-Identifier: GPL-3.0-or-later
"""WAV and RF64 files, as recording programs really leave them."""

import json
import re
import struct
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from .encoding import BITS, Encoding
from .names import read_name
from .pairs import taken_as_real
from .recording import Capture, Hints, Recording
from .stores import Blob, Extent, Interleaved
from .times import from_stamp

MAGIC = (b"RIFF", b"RIFX", b"RF64", b"BW64")
PCM, IEEE_FLOAT, EXTENSIBLE = 1, 3, 0xFFFE
FILE_HEADER_BYTES, CHUNK_HEADER_BYTES = 12, 8
SIZE_IS_IN_DS64 = 0xFFFFFFFF
MAX_CHUNKS = 1_000_000  # six hours from a KiwiSDR
# Chunks that a file cut short may end in, and tags that media players append.
FAMILIAR_CHUNKS = (b"data", b"kiwi", b"LIST", b"auxi", b"id3 ")
APPENDED_TAGS = (b"TAG", b"ID3")
MOST_AUXI_BYTES = 1 << 16


def open_wav(path: Path, hints: Hints) -> Recording:
    blob = Blob.of(path)
    order = ">" if blob.read(0, 4) == b"RIFX" else "<"
    notes: list[str] = []
    chunks: dict[bytes, list[Extent]] = {}
    for name, extent in _chunks(blob, order, notes):
        chunks.setdefault(name, []).append(extent)
    for needed in (b"fmt ", b"data"):
        if needed not in chunks:
            raise ValueError(f"this WAV file has no '{needed.decode().strip()}' chunk")
    encoding, channels, rate = _read_format(_head(blob, chunks[b"fmt "][0]), order)
    named = read_name(path.name)
    capture = named.capture if named else Capture()
    if b"auxi" in chunks:
        frequency, time = _read_auxi(blob, chunks[b"auxi"][0])
        capture = Capture(0, frequency or capture.frequency, time or capture.time)

    def read_as(encoding: Encoding, channels: int) -> Recording:
        store = Interleaved(blob, chunks[b"data"], encoding, channels)
        return Recording([store], f"WAV {encoding}", rate, [capture], notes=notes)

    says_iq = hints.iq or named or b"kiwi" in chunks or b"auxi" in chunks
    if says_iq and channels % 2 == 0 and hints.iq is not False:
        return read_as(encoding._replace(is_complex=True), channels // 2)
    return taken_as_real(read_as(encoding, channels), hints)


def _head(blob: Blob, chunk: Extent) -> bytes:
    """As much of a chunk as holds the fields that we read, padded with zeros."""
    return blob.read(chunk.offset, min(chunk.size, 64)).ljust(64, b"\0")


def _chunks(blob: Blob, order: str, notes: list[str]) -> Iterator[tuple[bytes, Extent]]:
    """Walks the chunks by their own sizes. The file's total is too often wrong to be of use."""
    position, long_size = FILE_HEADER_BYTES, SIZE_IS_IN_DS64
    for _ in range(MAX_CHUNKS):
        header = _chunk_header(blob, position, order)
        if header is None:
            return
        name, size = header
        start = position + CHUNK_HEADER_BYTES
        if name == b"ds64":
            long_size = struct.unpack_from("<Q", _head(blob, Extent(start, size)), 8)[0]
        if name == b"data" and size == SIZE_IS_IN_DS64:
            size = long_size
        position = start + size
        if size % 2 and not _chunk_header(blob, position, order):
            position += 1  # the pad byte, which some programs leave out
        if name == b"data" and (start + size > blob.size or _samples_go_on(blob, position, order)):
            notes.append("its header gives the wrong length: reading to the end of the file")
            yield name, Extent(start, blob.size - start)
            return
        yield name, Extent(start, size)
    raise ValueError(f"it has more than {MAX_CHUNKS} chunks")


def _chunk_header(blob: Blob, position: int, order: str) -> tuple[bytes, int] | None:
    header = blob.read(position, CHUNK_HEADER_BYTES)
    if len(header) < CHUNK_HEADER_BYTES:
        return None
    name, size = struct.unpack(order + "4sI", header)
    fits = position + CHUNK_HEADER_BYTES + size <= blob.size
    if name in FAMILIAR_CHUNKS or (fits and re.fullmatch(rb"\w[\w ]{3}", name)):
        return name, size
    return None


def _samples_go_on(blob: Blob, position: int, order: str) -> bool:
    """Whether what follows a data chunk is more samples: its recorder never closed the file."""
    following = blob.read(position, CHUNK_HEADER_BYTES)
    return (
        len(following) == CHUNK_HEADER_BYTES
        and not following.startswith(APPENDED_TAGS)
        and not _chunk_header(blob, position, order)
    )


def _read_format(chunk: bytes, order: str) -> tuple[Encoding, int, float | None]:
    code, channels, rate, _, _, bits = struct.unpack_from(order + "HHIIHH", chunk)
    if code == EXTENSIBLE:
        code = struct.unpack_from(order + "I", chunk, 24)[0]
    if code not in (PCM, IEEE_FLOAT):
        raise ValueError(f"its samples are compressed (WAV format {code:#x}); convert them to PCM")
    if channels == 0:
        raise ValueError("its header says that it has no channels")
    bits += -bits % 8
    kind = "f" if code == IEEE_FLOAT else "u" if bits == 8 else "i"
    if bits not in BITS[kind]:
        raise ValueError(f"its header gives samples of {bits} bits, which no WAV file has")
    return Encoding(False, kind, bits, order == ">"), channels, float(rate) or None


def _read_auxi(blob: Blob, chunk: Extent) -> tuple[float, str | None]:
    """The frequency, 0 if it is unknown, and the time."""
    body = blob.read(chunk.offset, min(chunk.size, MOST_AUXI_BYTES))
    text = body.decode(json.detect_encoding(body), "replace")
    if re.match(r"\s*<[?A-Z]", text):  # SDR Console's is XML
        figures = dict(re.findall(r'(\w+)="(\d{1,15})(?:\.\d*)?"', text, re.ASCII))
        stamp = int(figures.get("UTCSeconds", 0))
        return float(figures.get("RadioCenterFreq", 0)), from_stamp(stamp)
    # That of SpectraVue, HDSDR and SDRuno has two Windows SYSTEMTIMEs, then the frequency.
    year, month, _, *rest, milli, hertz = struct.unpack_from("<8H16xI", _head(blob, chunk))
    try:
        start = datetime(year, month, *rest).replace(microsecond=milli * 1000)
    except ValueError:  # some programs leave it zero
        return float(hertz), None
    return float(hertz), start.isoformat(timespec="milliseconds") + "Z"
