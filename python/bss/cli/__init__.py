# SPDX-License-Identifier: GPL-3.0-or-later
"""The `gr_bss` command.

A subcommand is a row of COMMANDS and a module of that name, with `add_arguments(parser)` and
`run(args)`. It fails by raising ValueError or OSError, which become one line on standard error.
"""

from __future__ import annotations

import argparse
import os
import re
import signal
import sys
from importlib import import_module

from .. import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

# Only the module that is asked for is imported, so that help needs neither NumPy nor the core.
COMMANDS = {
    "separate": "pull apart the signals that overlap in a recording",
    "scan": "find every transmission in a band, and give each back alone",
    "psk": "receive overlapped PSK signals to bits, even on one antenna",
    "ais": "receive AIS, colliding bursts too, and print NMEA sentences",
    "cancel": "remove the jammers from a recording, and keep all the rest",
    "info": "describe a recording",
    "simulate": "write a simulated scene, with its truth",
    "score": "compare a result with the truth",
    "demo": "simulate scenes, and separate, scan and receive them",
    "train": "teach the back-propagation network, and save its weights",
    "experiment": "rerun a paper's Monte Carlo study, or one of your own",
    "bench": "time the methods and interfaces, beside the peers that are installed",
    "doctor": "check this installation, and name the cure for what is wrong",
}

FAILURE, BAD_CALL, KILLED_BY_SIGNAL = 1, 2, 128


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # So that -150k,25k is a value and not a flag, as it is from Python 3.13 on.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(BAD_CALL, f"{self.prog}: {message} (see {self.prog} --help)\n")


def parse(words: list[str]) -> tuple[str, argparse.Namespace]:
    overview = Parser(
        prog="gr_bss",
        usage="gr_bss COMMAND ...",
        description="Blind separation of overlapped radio signals.\n\ncommands:\n"
        + "\n".join(f"  {name:<12}{summary}" for name, summary in COMMANDS.items()),
        epilog="gr_bss COMMAND --help lists the options of each.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    overview.add_argument("--version", action="version", version=f"gr_bss {__version__}")
    overview.add_argument("COMMAND", choices=COMMANDS, help=argparse.SUPPRESS)
    name = overview.parse_args(words[:1]).COMMAND
    parser = Parser(prog=f"gr_bss {name}", description=COMMANDS[name], allow_abbrev=False)
    import_module(f".{name}", __name__).add_arguments(parser)
    return name, parser.parse_intermixed_args(words[1:])


def explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return "out of memory" if isinstance(error, MemoryError) else str(error)


def unwind(number: int, _frame: object) -> NoReturn:
    """Leave through the `with` blocks, which take unfinished files away."""
    sys.exit(KILLED_BY_SIGNAL + number)


def main(words: list[str] | None = None) -> int:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup's choice stands
            signal.signal(number, unwind)
    try:
        name, args = parse(sys.argv[1:] if words is None else words)
        status = import_module(f".{name}", __name__).run(args)
        sys.stdout.flush()
        return status or 0
    except KeyboardInterrupt:
        print("gr_bss: interrupted", file=sys.stderr)
        return KILLED_BY_SIGNAL + signal.SIGINT
    except BrokenPipeError:
        discard_unwritten_output()
        return KILLED_BY_SIGNAL + signal.SIGPIPE
    except (ValueError, OSError, MemoryError, ModuleNotFoundError) as error:
        from .console import warn

        discard_unwritten_output()
        warn(explain(error))
        return FAILURE


def discard_unwritten_output() -> None:
    """Python flushes once more as it exits, and would report the same failure at length."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
