# SPDX-License-Identifier: GPL-3.0-or-later
"""The flags that describe an antenna array, for bearings."""

import argparse
from pathlib import Path

from ..bearings import AntennaArray
from ..outputs import check_writable
from .console import warn
from .inputs import hertz


def reference(text: str) -> tuple[float, float | None]:
    bearing, at, offset = text.partition("@")
    return float(bearing), hertz(offset) if at else None


def add_array_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("bearings", "These need --array and a calibration").add_argument
    add("--array", metavar="SHAPE", help="in metres: line:SPACING, circle:RADIUS or E,N;E,N;...")
    add("--calibration", metavar="FILE", help="the phase that each channel adds, in degrees")
    add(
        "--reference",
        type=reference,
        metavar="BEARING[@OFFSET]",
        help="calibrate on the first signal, or the first at OFFSET Hz, whose bearing is known",
    )
    add("--save-calibration", metavar="FILE", help="keep what --reference finds")


def open_array(
    args: argparse.Namespace, channels: int, is_complex: bool, frequency: float | None
) -> AntennaArray | None:
    calibrated = args.calibration is not None or args.reference is not None
    if args.array is None and not calibrated and not args.save_calibration:
        return None
    if args.array is None or not calibrated:
        raise ValueError("bearings need both --array and one of --calibration or --reference")
    if not frequency:
        raise ValueError("bearings need the centre frequency: pass --frequency")
    if args.save_calibration:
        check_writable(Path(args.save_calibration), args.force, args.inputs)
    array = AntennaArray(args.array, channels, frequency, args.calibration, *args.reference or ())
    array.check_input(channels, is_complex)
    return array


def close_array(args: argparse.Namespace, array: AntennaArray | None) -> None:
    if array and args.save_calibration:
        array.save_calibration(args.save_calibration, args.force)
    elif array and array.phases is None:
        warn("the reference was not heard, so there are no bearings")


def bearing_text(bearing: float | None) -> str:
    return "?" if bearing is None else f"{round(bearing, 1) % 360:.1f}"
