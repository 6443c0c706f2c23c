# SPDX-License-Identifier: GPL-3.0-or-later
"""Streams of samples for the subcommands: from recordings, standard input or a radio.

with open_source(args) as source:
    for piece in source.pieces():
        ...
"""

import argparse
import signal
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from threading import Event

from .console import warn
from .inputs import add_reading_arguments, gain, open_inputs
from .streams import FileSource, PipeSource, RadioSource, Source

USUAL_RATE = 2048e3  # an RTL-SDR has it
LONGEST_DURATION_SECONDS = 1e9


def add_source_arguments(parser: argparse.ArgumentParser, inputs: str | None = None) -> None:
    """`inputs` is the help for INPUT."""
    usual = (
        "a recording, with a channel or a file for each antenna; a folder; or - for standard input"
    )
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help=inputs or usual)
    add_reading_arguments(parser)
    add = parser.add_argument_group("a radio in place of INPUT").add_argument
    add("--device", action="append", metavar="ARGS", help="for SoapySDR, such as driver=rtlsdr")
    add("--serial", action="append", metavar="NUMBER", help="the radio with this serial number")
    add("--gain", type=gain, metavar="DB", help="its gain, or auto (40)")
    add("--antenna", default="", metavar="NAME", help="its input, if it has several")
    add = parser.add_argument_group("any source").add_argument
    add("--ppm", type=float, default=0, help="how far the radio tunes too high, as rtl_sdr -p")
    add("--duration", type=float, metavar="SECONDS", help="stop after this long")
    add(
        "--live",
        action=argparse.BooleanOptionalAction,
        help="give up hard work rather than fall behind (if the samples come in real time)",
    )


def devices(args: argparse.Namespace) -> list[str]:
    """SoapySDR's arguments for each radio that --device and --serial name."""
    named = args.device or []
    if not args.serial:
        return named
    if len(named) > 1:
        raise ValueError("with several --device, put serial=NUMBER in each in place of --serial")
    return [",".join([*named, f"serial={serial}"]) for serial in args.serial]


@contextmanager
def open_source(
    args: argparse.Namespace, rate: float = USUAL_RATE, frequency: float | None = None
) -> Iterator[Source]:
    """The one source that the flags name. A radio takes `rate` and `frequency` unless told."""
    if len(devices(args)) > 1:
        raise ValueError("name one radio; serial[0]=A,serial[1]=B in its --device makes an array")
    with open_sources(args, rate, frequency) as (source,):
        yield source


@contextmanager
def open_sources(
    args: argparse.Namespace,
    rate: float,
    frequency: float | None,
    independent: bool = False,
    ask: bool = True,
) -> Iterator[list[Source]]:
    """A source for each radio; or the inputs, as one array unless they are `independent`.

    `ask` is that of `open_recording`.
    """
    radios = devices(args)
    if not (args.inputs or radios):
        raise ValueError("name an INPUT or a --device")
    if args.inputs and radios and not independent:
        raise ValueError("name an INPUT or a --device, but not both")
    if args.duration is not None and not 0 < args.duration < LONGEST_DURATION_SECONDS:
        raise ValueError(f"--duration must be from 0 to 1e9 seconds, not {args.duration:g}")
    if args.inputs.count("-") > 1:
        raise ValueError("standard input can be read only once")
    groups = [[name] for name in args.inputs] if independent else [args.inputs] * bool(args.inputs)
    stop = Event()
    sources: list[Source] = []
    with ExitStack() as stack:
        if radios or "-" in args.inputs:
            stack.enter_context(stopped_by_signals(stop))
        for group in groups:
            if group == ["-"]:
                sources.append(PipeSource(args, stop, frequency))
            else:
                recording = open_inputs(argparse.Namespace(**vars(args) | {"inputs": group}), ask)
                if len(group) > 1 and recording.notes:
                    warn("the files are taken as one array; to take each alone, name their folder")
                sources.append(FileSource(recording, group[0], args, stop, frequency))
        opened: list[dict[str, str]] = []
        for device in radios:
            source = stack.enter_context(closing(RadioSource(device, args, stop, rate, frequency)))
            if any(identity in opened for identity in source.identities):
                raise ValueError(f"{device}: this radio is named twice; choose each by --serial")
            opened += source.identities
            sources.append(source)
        yield sources


@contextmanager
def stopped_by_signals(stop: Event) -> Iterator[None]:
    """A live stream has no other end, so the first Ctrl-C or SIGTERM ends it in good order."""
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def ask_to_stop(_number: int, _frame: object) -> None:
        stop.set()
        restore()

    for number in usual:
        signal.signal(number, ask_to_stop)
    try:
        yield
    finally:
        restore()
