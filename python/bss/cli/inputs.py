# SPDX-License-Identifier: GPL-3.0-or-later
"""The flags of every subcommand that reads a recording."""

import argparse

from ..recordings import Recording, open_recording
from .console import warn

PREFIXES = {"k": "e3", "K": "e3", "M": "e6", "G": "e9"}
LOWEST_USUAL_HZ = 1000


def hertz(text: str) -> float:
    number = text.removesuffix("Hz").removesuffix("S/s")
    prefix = PREFIXES.get(number[-1:])
    try:
        return float(number[:-1].rstrip() + prefix if prefix else number)
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be like 48000 or 2.4M, not '{text}'") from None


def band(text: str) -> tuple[float, float]:
    if text.count(",") != 1:
        raise argparse.ArgumentTypeError(f"must be OFFSET,WIDTH, such as -150k,25k, not '{text}'")
    offset, width = map(hertz, text.split(","))
    return offset, width


def gain(text: str) -> float | str:
    try:
        return "auto" if text.lower() == "auto" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be in dB, or auto, not '{text}'") from None


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="a SigMF, WAV, .mat, .npy, text or raw file; several files are several channels",
    )
    add_reading_arguments(parser)


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("how to read the input").add_argument
    add("--rate", type=hertz, metavar="HZ", help="sample rate, such as 48000 or 2.4M")
    add("--frequency", type=hertz, metavar="HZ", help="centre frequency")
    add("--format", help="a raw file's samples: cf32, cs16, cs8, cu8, f32, s16, ...")
    add("--channels", type=int, metavar="N", help="channels interleaved in each raw file")
    add("--iq", action="store_const", const=True, help="a WAV's or table's channels are I/Q pairs")
    add("--real", action="store_const", const=False, dest="iq", help="they are real signals")
    add("--variable", metavar="NAME", help="the array to take from a .mat or .npz file")


def doubt_units(args: argparse.Namespace) -> None:
    """A rate of 1 is no mistake: it asks for frequencies in cycles a sample."""
    for flag in ("rate", "frequency"):
        if 1 < (value := getattr(args, flag) or 0) < LOWEST_USUAL_HZ:
            warn(f"--{flag} is taken as {value:g} Hz; for megahertz write {value:g}M")


def open_inputs(args: argparse.Namespace, ask: bool = True) -> Recording:
    """The recording that the flags name. What was odd about it goes to standard error."""
    doubt_units(args)
    hints = ("rate", "frequency", "format", "channels", "iq", "variable")
    recording = open_recording(
        args.inputs, ask=ask, **{name: getattr(args, name) for name in hints}
    )
    for note in recording.notes:
        warn(note)
    return recording
