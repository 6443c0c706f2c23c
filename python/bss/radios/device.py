# SPDX-License-Identifier: GPL-3.0-or-later
"""One SoapySDR device: finding it, setting it and reading it, whatever its driver's habits."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import SoapySDR
from SoapySDR import SOAPY_SDR_RX as RX

USUAL_GAIN_DB = 40
LONGEST_START_SECONDS = 1.0
PPM = 1e-6


class Tuning(NamedTuple):
    rate: float
    frequency: float
    gain: float | str | None = None
    """In dB, or "auto". None is 40 dB, or the nearest that the radio has."""
    ppm: float = 0.0
    """How fast the radio's crystal runs."""
    antenna: str = ""


class Overflow(Exception):
    """The driver has dropped samples."""


@contextmanager
def driver_faults() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise ValueError(str(error)) from None


def parse_arguments(text: str) -> dict[str, str]:
    return dict(SoapySDR.KwargsFromString(text))


def split_multi(arguments: dict[str, str]) -> list[dict[str, str]]:
    """The arguments of each device in SoapyMultiSDR's notation: key[N] is for device N alone.

    That driver is not used, since it hides an overflow on any device but its last.
    """
    shared: dict[str, str] = {}
    own: dict[int, dict[str, str]] = {}
    for key, value in arguments.items():
        if indexed := re.fullmatch(r"(.+)\[(\d+)\]", key):
            own.setdefault(int(indexed[2]), {})[indexed[1]] = value
        elif (key, value) != ("driver", "multi"):
            shared[key.removeprefix("multi:")] = value
    # Tuners that dither drift apart in phase. Drivers that lack the setting ignore it.
    return [{"dithering": "false"} | shared | own[index] for index in sorted(own)] or [shared]


def identify(arguments: dict[str, str]) -> dict[str, str]:
    """With the driver and serial number of the first match, which find the same radio again."""
    with driver_faults():
        found = [dict(match) for match in SoapySDR.Device.enumerate(arguments)]
    if not found:
        raise ValueError("no such radio is plugged in; SoapySDRUtil --find lists those that are")
    return arguments | {key: found[0][key] for key in ("driver", "serial") if key in found[0]}


class Device:
    @driver_faults()
    def __init__(self, arguments: dict[str, str], channels: int) -> None:
        self._device = SoapySDR.Device(identify(arguments))
        self._stream: Any = None
        self._starting = False
        self.channels = list(range(channels))
        if channels > (most := self._device.getNumChannels(RX)):
            self.close()
            raise ValueError(f"it has {most} receive channels, not {channels}")
        # Such as biastee=true, which many drivers take only as a setting.
        for setting in self._device.getSettingInfo():
            if setting.key in arguments:
                self._device.writeSetting(setting.key, arguments[setting.key])

    def nearest_rate(self, wanted: float) -> float:
        """The lowest of its rates from `wanted` up, or else its highest."""
        spans = [(r.minimum(), r.maximum()) for r in self._device.getSampleRateRange(RX, 0)]
        enough = [max(low, wanted) for low, high in spans if high >= wanted]
        return min(enough) if enough else max((high for _, high in spans), default=wanted)

    @driver_faults()
    def set_rate(self, rate: float) -> float:
        """Returns the rate that the hardware really took."""
        if (nearest := self.nearest_rate(rate)) != rate:
            raise ValueError(f"it has no rate of {rate:.10g} S/s; try {nearest:.10g}")
        for channel in self.channels:
            self._device.setSampleRate(RX, channel, rate)
        return float(self._device.getSampleRate(RX, 0))

    @driver_faults()
    def set_frequency(self, frequency: float, ppm: float) -> None:
        spans = self._device.getFrequencyRange(RX, 0)
        if spans and not any(span.minimum() <= frequency <= span.maximum() for span in spans):
            raise ValueError(f"it cannot tune to {frequency:.10g} Hz")
        for channel in self.channels:
            left = ppm
            if ppm and self._device.hasFrequencyCorrection(RX, channel):
                self._device.setFrequencyCorrection(RX, channel, ppm)
                left -= self._device.getFrequencyCorrection(RX, channel)
            # Unless told not to, SoapySDR writes the tuner's rounding error over the correction.
            self._device.setFrequency(RX, channel, frequency / (1 + left * PPM), {"CORR": "IGNORE"})

    @driver_faults()
    def set_antenna(self, antenna: str) -> None:
        for channel in self.channels if antenna else ():
            if antenna not in (known := self._device.listAntennas(RX, channel)):
                raise ValueError(f"it has no antenna '{antenna}', only {', '.join(known)}")
            self._device.setAntenna(RX, channel, antenna)

    @driver_faults()
    def set_gain(self, gain: float | str | None) -> None:
        for channel in self.channels:
            if self._device.hasGainMode(RX, channel):
                self._device.setGainMode(RX, channel, gain == "auto")
            elif gain == "auto":
                raise ValueError("it has no automatic gain; give the gain in dB")
            if gain != "auto":
                self._set_manual_gain(channel, None if gain is None else float(gain))

    def _set_manual_gain(self, channel: int, gain: float | None) -> None:
        span = self._device.getGainRange(RX, channel)
        low, high = span.minimum(), span.maximum()
        if gain is None:
            gain = min(max(USUAL_GAIN_DB, low), high)
        if not low <= gain <= high:
            raise ValueError(f"its gain goes from {low:g} to {high:g} dB, not {gain:g}")
        if set(self._device.listGains(RX, channel)) != {"RFGR", "IFGR"}:
            self._device.setGain(RX, channel, gain)
            return
        # SDRplay's are gain reductions, which SoapySDR would raise as if they were gains.
        gain -= low
        for stage in ("RFGR", "IFGR"):  # the first stage first, for the noise figure
            span = self._device.getGainRange(RX, channel, stage)
            share = min(gain, span.maximum() - span.minimum())
            self._device.setGain(RX, channel, stage, span.maximum() - share)
            gain -= share

    @driver_faults()
    def prepare(self) -> None:
        """Sets up a new stream. One that is merely restarted gives stale buffers on an RTL-SDR."""
        self.stop()
        self._stream = self._device.setupStream(RX, SoapySDR.SOAPY_SDR_CF32, self.channels)

    @driver_faults()
    def start(self) -> None:
        if code := self._device.activateStream(self._stream):
            raise ValueError(f"it does not start: {SoapySDR.errToStr(code)}")
        self._starting = True

    @driver_faults()
    def read(self, rows: list[np.ndarray], seconds: float) -> int:
        """Fills the start of `rows`, and returns how far; 0 if nothing came."""
        count = self._device.readStream(
            self._stream, rows, len(rows[0]), timeoutUs=round(seconds * 1e6)
        ).ret
        self._starting &= count == SoapySDR.SOAPY_SDR_TIMEOUT
        if count in (SoapySDR.SOAPY_SDR_OVERFLOW, SoapySDR.SOAPY_SDR_CORRUPTION):
            raise Overflow
        return max(int(count), 0)

    def discard_one(self, seconds: float) -> None:
        self.read([np.empty(1, np.complex64) for _ in self.channels], seconds)

    def stop(self) -> None:
        if self._starting:  # SoapyRTLSDR hangs if it is stopped before its thread is under way
            with suppress(Overflow, ValueError):
                self.discard_one(LONGEST_START_SECONDS)
            self._starting = False
        stream, self._stream = self._stream, None
        if stream is not None:
            with suppress(RuntimeError):  # it may be unplugged
                self._device.deactivateStream(stream)
                self._device.closeStream(stream)

    def close(self) -> None:
        self.stop()
        self._device.close()
