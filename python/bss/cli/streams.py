# SPDX-License-Identifier: GPL-3.0-or-later
"""The three kinds of source that `sources.open_source` gives."""

import argparse
import math
import os
import select
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..arrays import PIECE_SAMPLES
from ..recordings import Capture, Recording
from ..recordings.encoding import parse_encoding
from ..recordings.pipeline import read_ahead
from ..recordings.raw import USUAL
from ..recordings.recording import check_tuning
from ..recordings.timeline import Timeline
from .console import progress, warn
from .inputs import doubt_units, gain, hertz

POLL_SECONDS = 0.1
# A pipe is live if its first second of signal takes this many seconds to come.
LIVE_PIPE_SECONDS = 0.4
STALL_SECONDS = 3  # longer than any buffer takes to fill
MOST_PIPE_READ_BYTES = 1 << 20
PPM = 1e-6

Reads = Iterator[tuple[np.ndarray, bool]]
"""Samples, and whether a break comes before them. There are none while a source is silent."""


class Piece(NamedTuple):
    samples: np.ndarray
    """Channels x samples, in single precision. It lasts until the next piece is asked for."""
    start: int
    frequency: float | None
    after_break: bool
    """Samples are missing before this piece, or the radio has been retuned."""


class Source:
    name: str
    rate: float
    channels: int
    is_complex = True
    live = False
    """Whether the samples come in real time, so that the work must keep up."""
    samples: int | None = None
    """How many there are, if that is known."""
    lost = False
    """Whether the radio is missing at present."""
    _timeline: Timeline

    def __init__(self, name: str, args: argparse.Namespace, stop: Event) -> None:
        self.name, self.stop, self._duration = name, stop, args.duration or math.inf
        self.paths: list[Path] = []

    @property
    def frequency(self) -> float | None:
        return self.frequency_at(0)

    @property
    def frequencies(self) -> set[float]:
        """All that it is known to be tuned to, at one time or another."""
        return self._timeline.frequencies

    def frequency_at(self, sample: float) -> float | None:
        return self._timeline.frequency_at(sample)

    def time_at(self, sample: float) -> datetime | None:
        return self._timeline.time_at(sample)

    def pieces(self) -> Iterator[Piece]:
        """Until the samples end, --duration is over, or `stop` is set, as by Ctrl-C."""
        start, limit, heard_at = 0, self._duration * self.rate, time.monotonic()
        for samples, after_break in self._reads():
            if not samples.size:
                # Silence counts too, or a radio that is unplugged would never be done.
                silence = time.monotonic() - heard_at
                stalled = self.lost or (self.live and silence > STALL_SECONDS)
                if self.stop.is_set() or (stalled and start + silence * self.rate >= limit):
                    return
                continue
            if after_break and self.live:
                limit -= max((time.monotonic() - heard_at) * self.rate - samples.shape[1], 0)
            if start + samples.shape[1] > limit:
                samples = samples[:, : max(round(limit - start), 0)]
                limit = 0
            if samples.size:
                yield Piece(samples, start, self.frequency_at(start), after_break)
            start, heard_at = start + samples.shape[1], time.monotonic()
            if self.stop.is_set() or start >= limit:
                return

    def _reads(self) -> Reads:
        raise NotImplementedError


def corrected(frequency: float | None, ppm: float, usual: float | None) -> float | None:
    """Where a radio that was set to `frequency` was really tuned."""
    if not ppm:
        return frequency
    if not (nominal := frequency or usual):
        raise ValueError("--ppm needs the centre frequency; pass --frequency")
    check_tuning(None, nominal * (1 + ppm * PPM))
    return nominal * (1 + ppm * PPM)


class FileSource(Source):
    def __init__(
        self,
        recording: Recording,
        name: str,
        args: argparse.Namespace,
        stop: Event,
        frequency: float | None,
    ) -> None:
        super().__init__(name, args, stop)
        if recording.rate is None:
            raise ValueError(f"{name}: nothing says what its sample rate is; pass --rate")
        self.recording, self.paths, self.live = recording, recording.paths, bool(args.live)
        self.rate, self.channels = recording.rate, recording.channels
        self.is_complex, self.samples = recording.is_complex, recording.samples
        captures = [
            c._replace(frequency=corrected(c.frequency, args.ppm, frequency))
            if c.frequency or not c.sample
            else c
            for c in recording.captures
        ]
        self._timeline = Timeline(self.rate, captures)

    def _reads(self) -> Reads:
        with (
            progress(self.recording.samples, beside_output=True) as advance,
            closing(read_ahead(self.recording)) as pieces,
        ):
            for samples, after_break in pieces:
                yield samples, after_break
                advance(samples.shape[1])


class PipeSource(Source):
    def __init__(self, args: argparse.Namespace, stop: Event, frequency: float | None) -> None:
        super().__init__("standard input", args, stop)
        encoding = parse_encoding(args.format or "")
        if encoding is None or args.rate is None:
            raise ValueError(f"standard input needs --rate, and --format with {USUAL}")
        check_tuning(args.rate, args.frequency)
        doubt_units(args)
        self.rate, self.channels = args.rate, 1 if args.channels is None else args.channels
        if not 1 <= self.channels <= _core.MAX_INTERLEAVED:
            raise ValueError(f"channels must be 1 to {_core.MAX_INTERLEAVED}, not {self.channels}")
        if args.iq and not encoding.is_complex:
            encoding, self.channels = encoding._replace(is_complex=True), max(self.channels // 2, 1)
        self._encoding, self.is_complex = encoding, encoding.is_complex
        centre = corrected(args.frequency, args.ppm, frequency)
        self._timeline = Timeline(self.rate, [Capture(0, centre)])
        self._frames = self._read_frames()
        self._early: list[np.ndarray] = []
        self.live = self._comes_in_real_time() if args.live is None else args.live

    def _comes_in_real_time(self) -> bool:
        began, count = math.inf, 0
        for samples in self._frames:
            if samples.size:
                began, count = min(began, time.monotonic()), count + samples.shape[1]
                self._early.append(samples)
            if time.monotonic() - began > LIVE_PIPE_SECONDS:
                return True
            if count >= self.rate or self.stop.is_set():
                break
        return False

    def _reads(self) -> Reads:
        start = sum(samples.shape[1] for samples in self._early)
        if self.live and start:
            self._timeline.arrived(0, start)
        if start:
            yield np.hstack(self._early), False
        self._early.clear()
        for samples in self._frames:
            if self.live and samples.size:
                self._timeline.arrived(start, samples.shape[1])
            start += samples.shape[1]
            yield samples, False

    def _read_frames(self) -> Iterator[np.ndarray]:
        """Whole frames as soon as they come, and none after each moment of silence."""
        _, kind, bits, big_endian = self._encoding
        dtype = np.complex64 if self.is_complex else np.float32
        frame_bytes = self._encoding.size * self.channels
        pipe, data, total = sys.stdin.fileno(), b"", 0
        while True:
            if select.select([pipe], [], [], POLL_SECONDS)[0]:
                if not (more := os.read(pipe, MOST_PIPE_READ_BYTES)):
                    break
                data += more
            frames = len(data) // frame_bytes
            samples = np.empty((self.channels, frames), dtype)
            if frames:
                whole = np.frombuffer(data, np.uint8, frames * frame_bytes)
                _core.unpack_frames(whole, kind, bits, big_endian, samples)
            data, total = data[frames * frame_bytes :], total + frames
            yield samples
        if not total:
            raise ValueError("standard input has no samples")
        if data:
            warn(
                f"the input ends in the middle of a sample: leaving out the last {len(data)} bytes"
            )


class RadioSource(Source):
    def __init__(
        self,
        device: str,
        args: argparse.Namespace,
        stop: Event,
        rate: float,
        frequency: float | None,
    ) -> None:
        from ..radios.device import Tuning
        from ..radios.radio import Radio

        device, own = split_settings(device)
        super().__init__(device, args, stop)
        frequency = args.frequency or frequency
        if frequency is None and "frequency" not in own:
            raise ValueError(f"{device}: say where to tune it, with --frequency")
        rate = rate if args.rate is None else args.rate
        tuning = Tuning(rate, frequency or 0, args.gain, args.ppm, args.antenna)._replace(**own)
        any_rate = args.rate is None and "rate" not in own
        self._radio = radio = Radio(device, args.channels, tuning, warn, any_rate)
        self.rate, self.channels, self.identities = radio.rate, radio.channels, radio.identities
        self.live = args.live is not False
        self._timeline = Timeline(self.rate, [Capture(0, tuning.frequency)])

    def _reads(self) -> Reads:
        buffer = np.empty((self.channels, PIECE_SAMPLES), np.complex64)
        start = 0
        while True:
            count, after_break = self._radio.read(list(buffer))
            self.lost = self._radio.lost
            if count:
                self._timeline.arrived(start, count, after_break)
            start += count
            yield buffer[:, :count], after_break

    def close(self) -> None:
        self._radio.close()


def split_settings(device: str) -> tuple[str, dict[str, Any]]:
    """SoapySDR's part of --device, and the settings in it that are for this radio alone."""
    readers: dict[str, Any] = {
        "rate": hertz,
        "frequency": hertz,
        "gain": gain,
        "ppm": float,
        "antenna": str,
    }
    rest, own = [], {}
    for word in device.split(","):
        key, _, value = (part.strip() for part in word.partition("="))
        if key not in readers:
            rest.append(word)
            continue
        try:
            own[key] = readers[key](value)
        except (ValueError, argparse.ArgumentTypeError):
            raise ValueError(f"{device}: '{value}' is no {key}") from None
    return ",".join(rest), own
