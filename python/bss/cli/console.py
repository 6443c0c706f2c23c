# SPDX-License-Identifier: GPL-3.0-or-later
"""What subcommands print: JSON, warnings and progress."""

import argparse
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_collector: ContextVar[list[str] | None] = ContextVar("collector", default=None)


def add_json_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def add_force_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace results that exist")


def print_json(result: Mapping[str, object]) -> None:
    from ..outputs import jsonable

    print(json.dumps(jsonable(result)))


def printable(text: str) -> str:
    """`text` on one line, with nothing in it that a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def warn(text: str) -> None:
    if (collected := _collector.get()) is not None:
        collected.append(text)
    else:
        print(f"gr_bss: {printable(text)}", file=sys.stderr)


def warn_of_bad_samples(count: int) -> None:
    if count:
        warn(f"{count} numbers in the input were not finite or too large, and count as 0")


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Keeps this thread's warnings in a list, in place of printing them."""
    warnings: list[str] = []
    token = _collector.set(warnings)
    try:
        yield warnings
    finally:
        _collector.reset(token)


@contextmanager
def progress(
    total: int, unit: str = "S", beside_output: bool = False
) -> Iterator[Callable[[int], object]]:
    """Gives a function that moves a bar on by so many units. Only a terminal shows the bar."""
    would_break_up_output = beside_output and sys.stdout.isatty()
    if not sys.stderr.isatty() or would_break_up_output or _collector.get() is not None:
        yield lambda count: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=unit, unit_scale=True, leave=False, delay=0.3) as bar:
        yield bar.update
