# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearings from signatures, on an array whose shape and phases are known."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from .outputs import StrPath, whole_files


class AntennaArray:
    """Gives bearings in degrees, clockwise from its north, once it is calibrated.

    `geometry` is in metres: "line:SPACING" from west to east, "circle:RADIUS" clockwise from
    north, or each antenna's (east, north). `frequency` is the radio's centre, in Hz.

    `calibration` is the phase that each channel adds, in degrees, or a file of them. Otherwise
    `reference` is the bearing of a transmitter to calibrate on: the first that is heard, or the
    first that is heard `reference_offset` Hz from the centre.
    """

    def __init__(
        self,
        geometry: str | Sequence[Sequence[float]],
        antennas: int,
        frequency: float,
        calibration: StrPath | Sequence[float] | None = None,
        reference: float | None = None,
        reference_offset: float | None = None,
    ) -> None:
        if not isinstance(geometry, str):
            geometry = ";".join(",".join(map(str, np.ravel(place))) for place in geometry)
        self._core = _core.AntennaArray(antennas, geometry)
        self._core.check(frequency)
        if calibration is not None and reference is not None:
            raise ValueError("give a calibration or a reference transmitter, not both")
        if reference is not None and not -360 <= reference <= 360:
            raise ValueError(f"the reference's bearing must be in degrees, not {reference:g}")
        self.antennas, self.frequency = antennas, frequency
        self._reference, self._reference_offset = reference, reference_offset
        if isinstance(calibration, str | os.PathLike):
            calibration = _read_phases(calibration)
        if calibration is not None:
            self._core.phases = list(calibration)

    @property
    def phases(self) -> list[float] | None:
        """What each channel adds, in degrees; None until the array is calibrated."""
        return self._core.phases if self._core.calibrated else None

    def check_input(self, channels: int, is_complex: bool) -> None:
        if channels != self.antennas:
            raise ValueError(f"the array has {self.antennas} antennas, and the input {channels}")
        if not is_complex:
            raise ValueError("bearings need I/Q samples, and the input is real")

    def calibrate(self, signature: ArrayLike, bearing: float, offset: float = 0) -> None:
        """From a transmitter at a known bearing, `offset` Hz from the centre."""
        self._core.calibrate(np.ravel(signature), self.frequency + offset, bearing)

    def save_calibration(self, path: StrPath, force: bool = False) -> None:
        if self.phases is None:
            raise ValueError("there is no calibration to save: the reference was not heard")
        with whole_files([path], force) as (draft,):
            np.savetxt(draft, self.phases, "%.3f", header="the phase of each channel, in degrees")

    def steering(self, bearing: float, offset: float = 0) -> np.ndarray:
        """The signature of a plane wave, without the channels' own phases."""
        return np.array(self._core.steer(self.frequency + offset, bearing))

    def hear(self, signature: ArrayLike, offset: float = 0, bandwidth: float = math.inf) -> None:
        """Calibrates on this signal if it is the reference that is being waited for."""
        if self._reference is None or self._core.calibrated or not np.all(np.abs(signature) > 0):
            return
        if self._reference_offset is None or abs(self._reference_offset - offset) <= bandwidth / 2:
            self.calibrate(signature, self._reference, offset)

    def bearing(self, signature: ArrayLike, offset: float = 0) -> float | None:
        """None if there is no calibration, if no direction fits, or if two fit as well."""
        degrees = self._core.bearing(np.ravel(signature), self.frequency + offset)
        return None if math.isnan(degrees) else degrees

    def source_bearings(self, status: Mapping[str, Any], rate: float | None) -> list[float | None]:
        """For each output in a separator's status. Its offsets, if any, need the sample rate."""
        columns = np.transpose(status.get("mixing", []))
        if rate and "offsets" in status:
            offsets = rate * np.nan_to_num(status["offsets"])
            for signal in zip(columns, offsets, rate * np.array(status["bandwidths"]), strict=True):
                self.hear(*signal)
        else:
            offsets = np.zeros(len(columns))
            heard = [column for column in columns if column.any()]
            # Which of several lies at the reference's offset cannot be told.
            if heard and (self._reference_offset is None or len(heard) == 1):
                self.hear(heard[0])
        return [self.bearing(*signal) for signal in zip(columns, offsets, strict=True)]


def _read_phases(path: StrPath) -> list[float]:
    try:
        return np.loadtxt(Path(path).read_text("utf-8-sig").splitlines()).ravel().tolist()
    except ValueError:
        raise ValueError(f"{path} is not a calibration: a phase in degrees on each line") from None
