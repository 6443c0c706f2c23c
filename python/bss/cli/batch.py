# SPDX-License-Identifier: GPL-3.0-or-later
"""A subcommand over a folder of captures, on every core or a Dask cluster, into one table."""

import argparse
import csv
import os
import shutil
from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..outputs import made_folder, spreadsheet_cell, whole_files
from ..recordings.listing import find_recordings, names_a_folder
from . import FAILURE, explain
from .console import collected_warnings, counted, print_json, progress, warn
from .numbers import count

TABLE_NAME = "table.csv"
MOST_JOBS = 1024
# The rows are given in the files' order, so this many wait behind a file that is slow.
QUEUED_FOR_EACH_WORKER = 16

Row = dict[str, Any]


class Job(NamedTuple):
    """What a subcommand does with each capture."""

    work: Callable[[argparse.Namespace], Sequence[Mapping[str, Any]]]
    """A top-level function, which is given the arguments as they would be for one file."""
    noun: str
    """The rows' key in the JSON."""
    columns: Sequence[str]
    """The rows' keys that go in the CSV."""
    show: Callable[[Row], object] | None
    """Prints a row, which now has `file` too."""
    folder_flag: str = "output"
    """The argument that names a folder of results, in which each capture gets one of its own."""


class Outcome(NamedTuple):
    rows: Sequence[Mapping[str, Any]] = ()
    warnings: Sequence[str] = ()
    error: str | None = None


def add_folder_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("when INPUT is a folder of captures")
    group.add_argument("--table", metavar="FILE", help="write every row there, as CSV")
    add = group.add_mutually_exclusive_group().add_argument
    jobs = partial(count, most=MOST_JOBS)
    add("-j", "--jobs", type=jobs, metavar="N", help="processes (one for each core)")
    add("--scheduler", metavar="ADDRESS", help="use this Dask cluster, which must see the folder")


def is_for_a_folder(args: argparse.Namespace) -> bool:
    if not any(map(names_a_folder, args.inputs)):
        if args.table or args.jobs or args.scheduler:
            raise ValueError("--table, --jobs and --scheduler are for a folder of captures")
        return False
    if len(args.inputs) > 1 or args.device or args.serial:
        raise ValueError("a folder of captures must be the only input")
    if getattr(args, "plot", None):
        raise ValueError("with a folder, --plot takes no FILE: each picture goes under -o")
    if getattr(args, "save_calibration", None):
        raise ValueError("--save-calibration is for one recording, not a folder")
    return True


def run_folder(args: argparse.Namespace, job: Job) -> int:
    """Returns the exit status, which is a failure if any capture was."""
    folder, results = Path(args.inputs[0]), getattr(args, job.folder_flag)
    table = args.table or (results and os.path.join(results, TABLE_NAME))
    if results and Path(results).resolve() == folder.resolve():
        raise ValueError(f"the results need another folder than {folder}")
    files = find_recordings(folder, [path for path in (results, table) if path])
    if not files:
        raise ValueError(f"{folder}: this folder has no recordings")
    kept, failed, total = [], [], 0
    with ExitStack() as stack:
        if results:
            stack.enter_context(made_folder(Path(results)))
        sheet = None
        for draft in stack.enter_context(whole_files([table] if table else [], args.force, files)):
            text = draft.open("w", encoding="utf-8", errors="backslashreplace", newline="")
            sheet = csv.writer(stack.enter_context(text))
            sheet.writerow(["file", *job.columns])
        advance = stack.enter_context(progress(len(files), "files", beside_output=True))
        outcomes = stack.enter_context(closing(_outcomes(args, job, _calls(args, job, files))))
        for file, outcome in zip(files, outcomes, strict=True):
            for warning in [*outcome.warnings, *filter(None, [outcome.error])]:
                warn(f"{file}: {_without_name(warning, file)}")
            if outcome.error:
                failed.append({"file": str(file), "error": _without_name(outcome.error, file)})
            for row in ({"file": str(file), **row} for row in outcome.rows):
                if sheet:
                    sheet.writerow(_cell(row.get(key)) for key in ("file", *job.columns))
                if args.json:
                    kept.append(row)
                if job.show:
                    job.show(row)
            total += len(outcome.rows)
            advance(1)
    if args.json:
        print_json({job.noun: kept, "count": total, "files": len(files), "failed": failed})
    found = counted(total, job.noun.removesuffix("s"))
    warn(f"{found} in {counted(len(files), 'file')}, of which {len(failed)} failed")
    return FAILURE if failed else 0


def _cell(value: object) -> object:
    return spreadsheet_cell(value.removesuffix("\r\n") if isinstance(value, str) else value)


def _without_name(text: str, file: Path) -> str:
    return text.removeprefix(f"{file.absolute()}: ")


def _calls(args: argparse.Namespace, job: Job, files: list[Path]) -> list[argparse.Namespace]:
    """The paths are absolute, since a cluster's workers start elsewhere."""
    results = getattr(args, job.folder_flag)
    names = [file.relative_to(args.inputs[0]) for file in files]
    stems = Counter(name.with_suffix("") for name in names)
    calls = []
    for file, name in zip(files, names, strict=True):
        own = name.with_suffix("") if stems[name.with_suffix("")] == 1 else name
        place = results and str(Path(results, own).absolute())
        changes = {"inputs": [str(file.absolute())], job.folder_flag: place}
        if getattr(args, "calibration", None):
            changes["calibration"] = os.path.abspath(args.calibration)
        calls.append(argparse.Namespace(**vars(args) | changes))
    return calls


def _attempt(
    work: Callable[[argparse.Namespace], Any], flag: str, call: argparse.Namespace
) -> Outcome:
    with collected_warnings() as warnings:
        try:
            if results := getattr(call, flag):
                # Other captures share it, so it must stay even if this one fails.
                Path(results).parent.mkdir(parents=True, exist_ok=True)
            return Outcome(work(call), warnings)
        except Exception as error:  # whatever it is, the other files are still wanted
            return Outcome((), warnings, explain(error) or type(error).__name__)


def _outcomes(
    args: argparse.Namespace, job: Job, calls: list[argparse.Namespace]
) -> Generator[Outcome, None, None]:
    """In order. When a worker dies, the first unfinished file is tried alone, to find the cause."""
    from concurrent.futures import BrokenExecutor, Future

    from ..experiments import executors

    futures: dict[int, Future[Outcome]] = {}
    done, alone = 0, False
    jobs = min(args.jobs or len(os.sched_getaffinity(0)), len(calls))
    try:
        while done < len(calls):
            place = executors.cluster(args.scheduler) if args.scheduler else executors.local(jobs)
            try:
                with place as (executor, workers):
                    while done < len(calls):
                        ahead = 1 if alone else QUEUED_FOR_EACH_WORKER * workers
                        for n in range(done, min(done + ahead, len(calls))):
                            if n not in futures:
                                futures[n] = executor.submit(
                                    _attempt, job.work, job.folder_flag, calls[n]
                                )
                        error = futures[done].exception()
                        if isinstance(error, BrokenExecutor):
                            raise error
                        yield Outcome(error=str(error)) if error else futures[done].result()
                        del futures[done]
                        done, alone = done + 1, False
            except BrokenExecutor:
                for n in [n for n, future in futures.items() if future.exception()]:
                    del futures[n]
                    _remove_drafts(getattr(calls[n], job.folder_flag))
                if alone:
                    yield Outcome(error="the process that was reading it died")
                done, alone = done + alone, not alone
    finally:
        for n in futures:
            _remove_drafts(getattr(calls[n], job.folder_flag))


def _remove_drafts(results: str | None) -> None:
    """Those of a worker that was killed."""
    if not results:
        return
    for draft in Path(results).glob(".draft-*"):
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink(missing_ok=True)
    with suppress(OSError):
        Path(results).rmdir()  # if that leaves it empty
