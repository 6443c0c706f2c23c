# SPDX-License-Identifier: GPL-3.0-or-later
"""What `scan` and `psk` share: a folder of files for each finding, a table, and a picture."""

import argparse
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ..outputs import check_writable, made_folder, whole_files
from ..recordings import Capture, SigmfWriter
from .batch import add_folder_arguments
from .console import add_force_argument, add_json_argument, printable, warn, warn_of_bad_samples
from .pictures import add_plot_argument, picture_paths
from .streams import Source

Row = dict[str, Any]


def add_output_arguments(parser: argparse.ArgumentParser, files: str, picture: str) -> None:
    parser.add_argument("-o", "--output", metavar="FOLDER", help=f"write {files} there")
    add_plot_argument(parser, picture, "FOLDER")
    add_json_argument(parser)
    add_force_argument(parser)
    add_folder_arguments(parser)


class Folder:
    """Files named NOUN-NUMBER..., which are drafts until they are kept.

    From a recording, they all appear together at the end. From a stream, which could not be read
    again, each appears as soon as it is whole.
    """

    def __init__(self, path: Path, noun: str, source: Source, force: bool) -> None:
        self._path, self._noun, self._at_once = path, noun, source.samples is None
        self._earlier = [f for f in sorted(path.iterdir()) if re.match(rf"{noun}-\d{{4}}", f.name)]
        for file in self._earlier:
            check_writable(file, force, list(source.paths))
        self.drafts = Path(tempfile.mkdtemp(prefix=".draft-", dir=path))

    def name(self, number: int, ending: str) -> Path:
        return self._path / f"{self._noun}-{number:04}{ending}"

    def draft(self, number: int, ending: str) -> Path:
        path = self.drafts / self.name(number, ending).name
        path.touch()
        return path

    def recording(
        self, number: int, part: str, is_complex: bool, rate: float, capture: Capture
    ) -> SigmfWriter:
        data, meta = (self.draft(number, f"{part}.sigmf-{kind}") for kind in ("data", "meta"))
        return SigmfWriter(data, meta, is_complex, rate, [capture])

    def keep(self, number: int) -> None:
        """Says that all the files of this number are closed."""
        if self._at_once:
            self._move_in(f"{self.name(number, '').name}[-.]*")

    def close(self) -> None:
        self._move_in("*")

    def _move_in(self, pattern: str) -> None:
        while self._earlier:
            self._earlier.pop().unlink(missing_ok=True)
        for draft in sorted(self.drafts.glob(pattern)):
            check_writable(self._path / draft.name, False, [])  # one may have appeared meanwhile
            draft.replace(self._path / draft.name)


@contextmanager
def open_results(
    args: argparse.Namespace, source: Source, noun: str, picture_name: str
) -> Iterator[tuple[Folder | None, Path | None]]:
    """The folder and the draft of the picture, for those that the flags ask for."""
    if args.plot == "" and not args.output:
        raise ValueError("--plot needs a FILE, or -o FOLDER to put it in")
    pictures = picture_paths(args, Path(args.output or "", picture_name))
    with ExitStack() as stack:
        folder = None
        if args.output:
            stack.enter_context(made_folder(Path(args.output)))
            folder = Folder(Path(args.output), noun, source, args.force)
            stack.callback(shutil.rmtree, folder.drafts, ignore_errors=True)
        drafts = stack.enter_context(whole_files(pictures, args.force, source.paths))
        yield folder, next(iter(drafts), None)
        if folder:
            folder.close()


def capture_at(source: Source, sample: float, offset: float | None) -> Capture:
    """For a recording that starts at this sample, and is centred `offset` Hz from the input."""
    centre, moment = source.frequency_at(sample), source.time_at(sample)
    frequency = None if offset is None or centre is None else centre + offset
    return Capture(0, frequency, moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ") if moment else None)


class Column(NamedTuple):
    title: str
    text: Callable[[Row], str]


def _megahertz(row: Row) -> str:
    return "?" if row["frequency"] is None else f"{row['frequency'] / 1e6:.6f}"


def frequency_columns(source: Source | None) -> list[Column]:
    """With no source, for a folder: some of its files may know their frequency, and others not."""
    offset = Column("offset kHz", lambda row: f"{row['offset'] / 1e3:+.3f}")
    frequency = Column("frequency MHz", _megahertz)
    if source is None:
        return [offset, frequency]
    return [offset if source.frequency is None else frequency]


FILE_COLUMN = Column("file", lambda row: printable(row["file"]))


class Table:
    """Prints each row as it comes, with the titles before the first."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns, self._started = columns, False

    def print(self, row: Row) -> None:
        if not self._started:
            self._print([column.title for column in self._columns])
        self._started = True
        self._print([column.text(row) for column in self._columns])

    def _print(self, cells: list[str]) -> None:
        widths = (max(len(column.title), 4) for column in self._columns)
        print("  ".join(map(str.rjust, cells, widths)), flush=True)


def warn_of_faults(status: Mapping[str, Any]) -> None:
    if status.get("warning"):
        warn(status["warning"])
    warn_of_bad_samples(status["bad_samples"])
    if status["shed"]:
        warn("some work was given up to keep time; --no-live does it all")
