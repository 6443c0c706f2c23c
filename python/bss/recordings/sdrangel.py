# SPDX-License-Identifier: GPL-3.0-or-later
"""SDRangel's .sdriq files: a header with a checksum, then I and Q."""

import struct
import zlib
from pathlib import Path

from .encoding import Encoding
from .raw import spare_bytes_note
from .recording import Capture, Hints, Recording
from .stores import Blob, Extent, Interleaved
from .times import from_stamp

HEADER = struct.Struct("<IQQI4xI")
WORD_BITS = {16: 16, 24: 32}


def open_sdriq(path: Path, _hints: Hints) -> Recording:
    blob = Blob.of(path)
    header = blob.read(0, HEADER.size).ljust(HEADER.size, b"\0")
    rate, frequency, stamp, bits, checksum = HEADER.unpack(header)
    if checksum != zlib.crc32(header[:-4]):
        raise ValueError("its header is damaged; pass --format and --rate to read the bare samples")
    if bits not in WORD_BITS:
        raise ValueError(f"its header gives samples of {bits} bits, not 16 or 24")
    extents = [Extent(HEADER.size, max(blob.size - HEADER.size, 0))]
    encoding = Encoding(True, "i", WORD_BITS[bits])
    store = Interleaved(blob, extents, encoding, 1, scale=2 ** (encoding.bits - bits))
    captures = [Capture(0, float(frequency) or None, from_stamp(stamp))]
    form = f"SDRangel {bits}-bit"
    return Recording([store], form, float(rate) or None, captures, notes=spare_bytes_note(store))
