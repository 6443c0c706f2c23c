# SPDX-License-Identifier: GPL-3.0-or-later
"""When, and at what frequency, each sample of a stream was taken."""

import time
from bisect import bisect_right
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from .recording import Capture
from .times import to_seconds

EPOCH = datetime.fromtimestamp(0, timezone.utc)
# A crystal that is 100 ppm off loses 1 ms in this time, and 9 s in a day.
CLOCK_CHECK_SECONDS = 10
MOST_LIVE_MARKS = 20_000  # two days of those checks


class Mark(NamedTuple):
    sample: int
    frequency: float | None
    time: datetime | None


class Timeline:
    def __init__(self, rate: float, captures: Iterable[Capture] = ()) -> None:
        """A capture that lacks a frequency or a time follows on from the one before."""
        self._rate = rate
        self._marks = [Mark(0, None, None)]
        self._lateness: list[float] = []
        for sample, frequency, text in captures:
            seconds = to_seconds(text)
            moment = EPOCH + timedelta(0, seconds[0], seconds[1] * 1e6) if seconds else None
            frequency = frequency or self.frequency_at(sample)  # some recorders write 0 for unknown
            self._marks.append(Mark(sample, frequency, moment or self.time_at(sample)))

    @property
    def frequencies(self) -> set[float]:
        return {mark.frequency for mark in self._marks if mark.frequency}

    def frequency_at(self, sample: float) -> float | None:
        return self._mark_before(sample).frequency

    def time_at(self, sample: float) -> datetime | None:
        mark = self._mark_before(sample)
        try:
            return mark.time and mark.time + timedelta(seconds=(sample - mark.sample) / self._rate)
        except OverflowError:  # past the year 9999
            return None

    def arrived(self, start: int, count: int, after_break: bool = False) -> None:
        """Notes that these live samples have just come, to keep to the computer's clock.

        Buffers only ever delay samples, so those that come soonest tell the time best.
        """
        last = self._marks[-1]
        began = EPOCH + timedelta(seconds=time.time() - count / self._rate)
        expected = self.time_at(start)
        if after_break or expected is None:
            self._mark_live(Mark(start, last.frequency, began))
            return
        self._lateness.append((began - expected).total_seconds())
        if start - last.sample >= CLOCK_CHECK_SECONDS * self._rate:
            corrected = expected + timedelta(seconds=min(self._lateness))
            self._mark_live(Mark(start, last.frequency, corrected))

    def _mark_live(self, mark: Mark) -> None:
        self._lateness.clear()
        self._marks.append(mark)
        del self._marks[:-MOST_LIVE_MARKS]

    def _mark_before(self, sample: float) -> Mark:
        index = bisect_right(self._marks, max(sample, 0), key=lambda mark: mark.sample)
        return self._marks[max(index - 1, 0)]
