# SPDX-License-Identifier: GPL-3.0-or-later
"""gr_bss info: describe a recording."""

import argparse

from ..recordings import AmbiguousPairs
from .console import add_json_argument, print_json, printable, warn
from .inputs import add_input_arguments, open_inputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    add_json_argument(parser)


def run(args: argparse.Namespace) -> None:
    try:
        recording = open_inputs(args)
    except AmbiguousPairs as doubt:
        warn(str(doubt))
        args.iq = False
        recording = open_inputs(args)
    facts = {
        "format": recording.format,
        "type": "complex" if recording.is_complex else "real",
        "channels": recording.channels,
        "samples": recording.samples,
        "rate": recording.rate,
        "duration": recording.samples / recording.rate if recording.rate else None,
        "frequency": recording.frequency,
        "time": recording.time,
    }
    if args.json:
        print_json(facts)
        return
    units = {"rate": "S/s", "duration": "s", "frequency": "Hz"}
    for name, value in facts.items():
        if value is None:
            value = "unknown"
        elif name in units:
            value = f"{value:,.{6 if name == 'duration' else 12}g} {units[name]}"
        print(f"{name:<11}{printable(str(value))}")
