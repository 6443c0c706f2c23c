# SPDX-License-Identifier: GPL-3.0-or-later
"""Tables of samples as text, from a script or a spreadsheet. NumPy reads the numbers."""

import json
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .pairs import in_pairs, taken_as_real
from .recording import Hints, Recording
from .stores import Sliced

SUFFIXES = (".csv", ".tsv", ".txt")
MOST_BYTES = 1 << 27  # it is loaded whole
HEAD_BYTES, HEAD_ROWS, MOST_HEADING_ROWS = 4096, 20, 1000

QUOTED_COMMA = "‚"  # stands for a comma that is inside a cell
NUMBER = re.compile(rf"[-+( ]*(nan|inf|\.?\d[-+\d.,eij) {QUOTED_COMMA}]*)\s*", re.ASCII)
# Where the first text occurs, the pattern is replaced, to spell the numbers as NumPy wants them.
RESPELLINGS = [
    ("#", r"#(?!n/a|[\w/]+[!?]).*", ""),  # comments, but not a spreadsheet's errors
    ('"', r'"(-?\d+),(\d+(?:e[-+]?\d+)?)"', rf"\1{QUOTED_COMMA}\2"),
    ('"', r'"', ""),
    ("[", r"[\[\]]", ""),
    ("i", r" ?([-+]) ?(\d[\d.,]{0,40}(?:e[-+]?\d+)?)i\b", r"\1\2j"),  # MATLAB's 1 + 2i
    ("\t\t", r"\t+", "\t"),
]
SPACED_DECIMAL_COMMAS = re.compile(r"^ *(-?\d+,[-+\de]+ +)+-?\d+,|^-0,\d+$|^-?\d+,0\d+$", re.M)
NO_THOUSANDS = re.compile(rf"(\d{{4}}|\b0){QUOTED_COMMA}|{QUOTED_COMMA}(?!\d{{3}}\b)")
SECONDS = {"ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9}
MOST_GAPS = 0.01  # the share of the rows that may be missing from a column of times
LEAST_TIMES, LARGEST_TIME = 8, 1e30


def is_text(path: Path) -> bool:
    with path.open("rb") as file:
        lines = _lines(file.read(HEAD_BYTES))
    return "".join(lines).replace("\t", "").isprintable() and any(map(_is_data, lines))


def open_table(path: Path, hints: Hints) -> Recording:
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"a table of text can have {MOST_BYTES >> 20} MB at most; save it as .npy")
    lines = _lines(path.read_bytes())
    first = next((n for n, line in enumerate(lines[:MOST_HEADING_ROWS]) if _is_data(line)), None)
    if first is None:
        raise ValueError("it has no row of numbers")
    names = [cell for cell in _cells(lines[first]) if cell]
    if names == list(map(str, range(len(names)))) and "." in "".join(lines[first : first + 2]):
        first += 1  # pandas numbers the columns that have no names
    heading, notes = "\n".join(lines[:first]), list[str]()
    table = _load(lines[first:], first, notes)
    columns = table.T if len(table) >= table.shape[1] else table
    columns, rate = _without_times(columns, heading, notes)
    recording = Recording([Sliced(columns)], "text", rate, notes=notes)
    named_iq = re.search(r"\b(i\W+q|re\W+im|real\W+imag(inary)?)\W*\Z", heading[-HEAD_BYTES:])
    if named_iq and hints.iq is None and recording.channels == 2 and not recording.is_complex:
        return in_pairs(recording)
    return taken_as_real(recording, hints)


def _lines(content: bytes) -> list[str]:
    text = content.decode(json.detect_encoding(content), "replace")
    text = unicodedata.normalize("NFKC", text).lower().replace("−", "-")
    for sign, pattern, spelling in RESPELLINGS:
        text = re.sub(pattern, spelling, text) if sign in text else text
    return [line.strip() for line in text.splitlines()]


def _delimiter(line: str) -> str | None:
    return next((sign for sign in ";\t|," if sign in line.rstrip(",")), None)


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.split(_delimiter(line))]


def _is_data(line: str) -> bool:
    """Most of its cells are numbers. The first such line ends the heading."""
    numbers = [bool(NUMBER.fullmatch(cell)) for cell in _cells(line) if cell]
    return 2 * sum(numbers) > len(numbers)


def _load(lines: list[str], skipped: int, notes: list[str]) -> np.ndarray:
    text, delimiter = "\n".join(lines), _delimiter(lines[0])
    if delimiter == "," and SPACED_DECIMAL_COMMAS.search(text):
        delimiter = None
    if delimiter != ",":
        text = re.sub(r",(?=\d)", QUOTED_COMMA, text)
    if QUOTED_COMMA in text and not NO_THOUSANDS.search(text):
        raise ValueError("its commas may mark decimals or thousands; save it without them")
    text = text.replace(QUOTED_COMMA, ".")
    rows = [row.rstrip(" ,;|") for row in text.split("\n")]
    head = [row.split(delimiter) for row in rows[:HEAD_ROWS]]
    used = sorted({n for row in head for n, cell in enumerate(row) if NUMBER.fullmatch(cell)})
    if not used:
        raise ValueError("it has no samples")
    has_words = len(used) < max(map(len, head))
    if has_words:
        notes.append("leaving out the columns that have no numbers")
    if accounts := re.search(r"\([\d.]+\)", text):  # NumPy would take it for a positive number
        raise ValueError(f"write {accounts[0]:.20} with a minus sign, or without its brackets")
    reached = 0

    def counted() -> Iterator[str]:
        nonlocal reached
        for reached, row in enumerate(rows):  # noqa: B007
            yield row

    is_complex = any("j" in cell and NUMBER.fullmatch(cell) for row in head for cell in row)
    layout: dict[str, Any] = {"delimiter": delimiter, "usecols": used if has_words else None}
    try:
        return np.loadtxt(counted(), complex if is_complex else float, None, ndmin=2, **layout)
    except ValueError:
        cause = f"must have a plain number in each of {len(used)} columns"
        raise ValueError(f"line {skipped + reached + 1} {cause}: '{lines[reached]:.60}'") from None


def _without_times(
    columns: np.ndarray, heading: str, notes: list[str]
) -> tuple[np.ndarray, float | None]:
    """The columns that are signals, and the rate if another holds the time."""
    steps = [_even_step(column) for column in columns]
    if all(steps):
        steps[-1] = None
    unit = re.search(rf"(?:time|\bt)[ _(/]*({'|'.join(SECONDS)})\b", heading)
    rate = None
    for column, step in zip(columns.real, steps, strict=True):
        if step and (missing := round((column[-1] - column[0]) / step) + 1 - len(column)):
            notes.append(f"by its times or row numbers, {missing} rows are missing")
        if step == 1:
            notes.append("leaving out a column that counts the samples")
        elif step:
            rate = float(f"{1 / (step * (SECONDS[unit[1]] if unit else 1)):.7g}")
            notes.append(f"taking a column as the time, which gives {rate:.10g} S/s")
    return columns[[step is None for step in steps]], rate


def _even_step(column: np.ndarray) -> float | None:
    """The step of a column that rises evenly, as times and row numbers do."""
    times = column.real
    if len(times) < LEAST_TIMES or column.imag.any() or not np.all(abs(times) < LARGEST_TIME):
        return None
    steps = np.diff(times)
    step = steps.mean()
    straying = abs(times - np.linspace(times[0], times[-1], len(times))).max()
    if step * LARGEST_TIME < 1 or steps.min() < 0 or straying > step * (1 + MOST_GAPS * len(steps)):
        return None
    usual = np.median(steps)
    regular = np.isclose(steps, usual, rtol=1e-3, atol=0)
    only_gaps = usual * LARGEST_TIME > 1 and np.all(regular | (steps > 1.9 * usual))
    return float(usual if only_gaps and regular.mean() >= 1 - MOST_GAPS else step)
