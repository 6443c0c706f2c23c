# SPDX-License-Identifier: GPL-3.0-or-later
"""A receiver of one or more devices, which keeps them in step and outlives being unplugged."""

import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import SoapySDR

from ..recordings.recording import check_tuning
from .device import Device, Overflow, Tuning, identify, parse_arguments, split_multi

POLL_SECONDS = 0.1
# An unplugged radio gives no error, only time-outs. It is lost once it has been silent for this
# long, plus the time that it takes to fill the largest of the drivers' buffers.
SILENCE_SECONDS = 1.0
LARGEST_BUFFER_SAMPLES = 1 << 18
RETRY_SECONDS = 1.0
OVERFLOW_REPORT_SECONDS = 10
MOST_PPM = 1000


class Radio:
    """One thread at a time may use it. `say` is told of overflows, and of a loss and a return.

    With `any_rate`, a rate that the radio lacks gives way to its next higher one.
    """

    def __init__(
        self,
        device: str,
        channels: int | None,
        tuning: Tuning,
        say: Callable[[str], object],
        any_rate: bool = False,
    ) -> None:
        SoapySDR.setLogLevel(SoapySDR.SOAPY_SDR_WARNING)
        self.name, self.tuning, self._say = device, tuning, say
        self.overflows = 0
        self.lost = False
        self._devices: list[Device] = []
        self._streaming = self._after_break = False
        self._heard_at = self._next_try = self._next_report = 0.0
        try:
            _check(tuning)
            self.identities = [identify(part) for part in split_multi(parse_arguments(device))]
            count = len(self.identities)
            self.channels = count if channels is None else channels
            if self.channels < 1 or self.channels % count:
                raise ValueError(f"{count} devices cannot give {self.channels} channels")
            if any(self.identities.count(identity) > 1 for identity in self.identities):
                raise ValueError("it names one radio twice; give each a serial number of its own")
            self._open(any_rate)
        except ValueError as error:
            self.close()
            raise ValueError(f"{device}: {error}") from None

    def retune(self, tuning: Tuning) -> None:
        """Settings that the radio refuses are a ValueError, and leave it as it was."""
        _check(tuning)
        old, self.tuning = self.tuning, tuning
        try:
            if tuning._replace(gain=old.gain) == old:
                for device in self._devices:
                    device.set_gain(tuning.gain)
            else:
                self.stop()  # what the driver still holds was received at the old settings
                self._tune()
        except (TypeError, ValueError):
            self.tuning = old
            with suppress(ValueError):  # if it is unplugged, `read` will find that out
                self._tune()
            raise

    def read(self, out: list[np.ndarray]) -> tuple[int, bool]:
        """Fills the start of each channel's array, or gives up after a moment.

        Returns the count, and whether these samples do not follow on from the last.
        """
        count = 0
        try:
            if not self._devices:
                self._look_again()
            elif not self._streaming:
                self._start()
            else:
                count = self._read_in_step(out)
        except Overflow:
            self._note_overflow()
        except ValueError as error:
            self._lose(str(error))
        if not count:
            return 0, False
        if self.lost:
            self._say(f"{self.name} is back")
        after_break, self._after_break, self.lost = self._after_break, False, False
        return count, after_break

    def stop(self) -> None:
        """The next `read` starts it again."""
        self._after_break |= self._streaming
        self._streaming = False
        for device in self._devices:
            device.stop()

    def close(self) -> None:
        """The next `read` opens it again."""
        self.stop()
        while self._devices:
            self._devices.pop().close()

    def _open(self, any_rate: bool = False) -> None:
        for identity in self.identities:
            self._devices.append(Device(identity, self.channels // len(self.identities)))
        if any_rate:
            self.tuning = self.tuning._replace(rate=self._devices[0].nearest_rate(self.tuning.rate))
        self._tune()

    def _tune(self) -> None:
        for device in self._devices:
            self.rate = device.set_rate(self.tuning.rate)
            device.set_antenna(self.tuning.antenna)
            device.set_frequency(self.tuning.frequency, self.tuning.ppm)
            device.set_gain(self.tuning.gain)

    def _start(self) -> None:
        for device in self._devices:
            device.prepare()
        for device in self._devices:
            device.start()
        self._streaming, self._heard_at = True, time.monotonic()
        # An RTL-SDR throws away all that came before its first read. Were that read to wait for
        # the dongle before it, each would start a whole buffer after the last.
        for device in self._devices if len(self._devices) > 1 else ():
            device.discard_one(0)

    def _read_in_step(self, out: list[np.ndarray]) -> int:
        """As many samples from every device as the first has ready."""
        first, *others = self._devices
        each = len(first.channels)
        count = self._read_some(first, out[:each])
        for index, device in enumerate(others, 1):
            rows, done = out[index * each : (index + 1) * each], 0
            while done < count:
                done += self._read_some(device, [row[done:count] for row in rows])
        return count

    def _read_some(self, device: Device, rows: list[np.ndarray]) -> int:
        asked = time.monotonic()
        count = device.read(rows, POLL_SECONDS)
        now = time.monotonic()
        if count:
            self._heard_at = now
        elif now - self._heard_at > SILENCE_SECONDS + LARGEST_BUFFER_SAMPLES / self.rate:
            raise ValueError("it sends no samples")
        elif now - asked < POLL_SECONDS / 2:  # an unplugged Airspy returns at once
            time.sleep(POLL_SECONDS / 10)
        return count

    def _note_overflow(self) -> None:
        self.overflows += 1
        self._after_break, self._heard_at = True, time.monotonic()
        if self._heard_at >= self._next_report:
            self._next_report = self._heard_at + OVERFLOW_REPORT_SECONDS
            self._say(f"{self.name} dropped samples that were not read in time")
        if len(self._devices) > 1:
            self.stop()  # one has lost more than any aligner would search, so all start afresh

    def _lose(self, cause: str) -> None:
        if not self.lost:
            self._say(f"{self.name} is lost ({cause}); waiting for it to come back")
        self.close()
        self.lost, self._next_try = True, time.monotonic() + RETRY_SECONDS

    def _look_again(self) -> None:
        if time.monotonic() < self._next_try:
            time.sleep(POLL_SECONDS)
        else:
            self._open()


def _check(tuning: Tuning) -> None:
    check_tuning(tuning.rate, tuning.frequency)
    if not abs(tuning.ppm) <= MOST_PPM:
        raise ValueError(f"ppm must be from -{MOST_PPM} to {MOST_PPM}, not {tuning.ppm:g}")
