# SPDX-License-Identifier: GPL-3.0-or-later
"""SigMF's times, and the whole and fractional seconds of an rx_time tag.

The fraction is kept apart from the datetime, which would lose the nanoseconds.
"""

import re
from datetime import datetime, timezone

NANOSECONDS = 10**9
LATEST_SECONDS = 10**11  # the year 5138; as milliseconds it is 1973
TIME = r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d)?)(\.\d+)? ?(?:Z|UTC|([-+]\d\d):?(\d\d)?)?"


def _parse(time: str) -> tuple[datetime, str] | None:
    match = re.fullmatch(TIME, time.strip().upper(), re.ASCII)
    if not match:
        return None
    date, clock, fraction, hours, minutes = match.groups("")
    try:
        moment = datetime.fromisoformat(f"{date}T{clock}{hours or '+00'}:{minutes or '00'}")
        return moment.astimezone(timezone.utc), fraction
    except (ValueError, OverflowError):
        return None


def _format(moment: datetime, fraction: str) -> str:
    return f"{moment.replace(tzinfo=None).isoformat()}{fraction}Z"


def in_utc(time: str) -> str | None:
    """An ISO 8601 time in the one spelling that SigMF allows; None if it is no time."""
    parsed = _parse(time)
    return _format(*parsed) if parsed else None


def to_seconds(time: str | None) -> tuple[int, float] | None:
    """None unless it is a time from 1970 on."""
    parsed = _parse(time or "")
    if not parsed or parsed[0].timestamp() < 0:
        return None
    return int(parsed[0].timestamp()), float(parsed[1] or 0)


def from_seconds(whole: int, fraction: float) -> str:
    carry, nanoseconds = divmod(round(fraction * NANOSECONDS), NANOSECONDS)
    moment = datetime.fromtimestamp(whole + carry, timezone.utc)
    return _format(moment, f".{nanoseconds:09}".rstrip("0").rstrip("."))


def from_stamp(stamp: int, later: float = 0) -> str | None:
    """`later` seconds after a Unix time, which recorders give in seconds or in milliseconds."""
    whole, milli = (stamp, 0) if stamp < LATEST_SECONDS else divmod(stamp, 1000)
    known = stamp > 0 and 0 < whole + later < LATEST_SECONDS
    return from_seconds(whole, milli / 1000 + later) if known else None
