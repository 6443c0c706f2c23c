# SPDX-License-Identifier: GPL-3.0-or-later
"""What recording programs say in the names that they give their files."""

import re
from typing import NamedTuple

from .recording import Capture

DATE, CLOCK = r"(?P<date>\d{8})", r"(?P<clock>\d{6})"
HERTZ = r"(?P<hertz>\d+(\.\d+)?)(?P<prefix>[kM]?)"
PATTERNS = [
    rf"gqrx_{DATE}_{CLOCK}_(?P<hertz>\d+)_(?P<rate>\d+)_(?P<floats>fc)\.raw",  # Gqrx
    rf"{DATE}T{CLOCK}Z_(?P<hertz>\d+)_(.*_)?iq\.wav",  # KiwiSDR
    rf"\w+_{DATE}_{CLOCK}Z_{HERTZ}Hz(_IQ|_RF)\.wav",  # SDR#, HDSDR
    rf"SDRuno_{DATE}_{CLOCK}Z_{HERTZ}Hz\.wav",
    # These give no time zone, so their times are left out.
    rf"baseband_{HERTZ}Hz_[-_\d]+\.wav",  # SDR++
    rf"SDRconnect_IQ_\d+_\d+_{HERTZ}Hz\.wav",
    rf"\d\d-\w+-\d+ [.\d]+ {HERTZ}Hz( \d+)?\.wav",  # SDR Console
]
PREFIXES = {"": "", "k": "e3", "m": "e6"}


class Named(NamedTuple):
    """Each of the names that are known stands for I/Q samples."""

    capture: Capture
    rate: float | None
    format: str | None


def read_name(name: str) -> Named | None:
    for pattern in PATTERNS:
        if match := re.fullmatch(pattern, name, re.ASCII | re.IGNORECASE):
            parts = match.groupdict()
            frequency = float(parts["hertz"] + PREFIXES[parts.get("prefix", "").lower()])
            time = None
            if date := parts.get("date"):
                time = "{}{}-{}-{}T{}:{}:{}Z".format(*re.findall("..", date + parts["clock"]))
            rate = float(parts.get("rate", 0)) or None
            return Named(Capture(0, frequency, time), rate, "cf32" if "floats" in parts else None)
    return None
