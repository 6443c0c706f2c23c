# SPDX-License-Identifier: GPL-3.0-or-later
"""Result files that appear whole or not at all, and values that JSON can hold."""

import errno
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

StrPath = str | os.PathLike[str]


def jsonable(value: Any) -> Any:
    """`value` with arrays as lists, complex numbers as [re, im], and None for NaN and infinity."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, complex):
        value = [value.real, value.imag]
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def spreadsheet_cell(value: Any) -> Any:
    """Text stays text, where a spreadsheet would run it as a formula."""
    looks_like_a_formula = isinstance(value, str) and value.startswith(tuple("=+-@\t\r"))
    return "'" + value if looks_like_a_formula else value


@contextmanager
def made_folder(path: Path) -> Iterator[None]:
    """Makes the folder and its parents. If the block fails, those that are new and empty go."""
    new = list(takewhile(lambda folder: not folder.exists(), [path, *path.parents]))
    try:
        path.mkdir(parents=True, exist_ok=True)
        yield
    except BaseException:
        for folder in new:
            with suppress(OSError):
                folder.rmdir()
        raise


@contextmanager
def whole_files(
    paths: Iterable[StrPath], force: bool = False, inputs: Iterable[StrPath] = ()
) -> Iterator[list[Path]]:
    """Gives an empty draft for each path, and puts them all in place if the block succeeds.

    A file that exists is replaced only with `force`, and never if it is one of `inputs`. A draft
    has its result's suffix. One that the block deletes gives no result. Missing folders are made.
    """
    results, inputs = [Path(path) for path in paths], list(inputs)
    for result in results:
        check_writable(result, force, inputs)
    targets = [Path(os.path.realpath(result)) for result in results]  # a link stays a link
    if len(set(targets)) < len(targets):
        raise ValueError("two results cannot go to the same file")
    drafts = [_hidden_beside(target, "draft") for target in targets]
    try:
        with ExitStack() as stack:
            for result, draft in zip(results, drafts, strict=True):
                stack.enter_context(made_folder(result.parent))
                draft.touch(exist_ok=False)
                stack.callback(draft.unlink, missing_ok=True)
            yield drafts
            for result in results:
                check_writable(result, force, inputs)  # one may have appeared meanwhile
            kept = {d: target for d, target in zip(drafts, targets, strict=True) if d.exists()}
            _put_in_place(list(kept), list(kept.values()))
    except OSError as error:
        # Name the result, not its draft. A failed write names no file at all.
        names = {str(draft): str(result) for draft, result in zip(drafts, results, strict=True)}
        if error.filename is not None:
            error.filename = names.get(str(error.filename), error.filename)
        elif error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = str(results[0])
        raise


def check_writable(result: Path, force: bool, inputs: list[StrPath]) -> None:
    for parent in result.parents:
        if parent.exists() and not parent.is_dir():
            raise ValueError(f"{result}: {parent} is not a folder")
    if not result.exists():
        return
    if any(os.path.exists(path) and result.samefile(path) for path in inputs):
        raise ValueError(f"{result} is an input; choose another name for the result")
    if not result.is_file():
        raise ValueError(f"{result} exists, and is not an ordinary file")
    if not force:
        raise FileExistsError(f"{result} exists; pass --force to replace it")


def _hidden_beside(target: Path, role: str) -> Path:
    return target.with_name(f".{role}-{os.urandom(6).hex()}{target.suffix}")


def _put_in_place(drafts: list[Path], targets: list[Path]) -> None:
    """Old files step aside first, so that a failure half way can bring them all back."""
    old = {target: _hidden_beside(target, "old") for target in targets if target.exists()}

    def bring_back(target: Path) -> None:
        if target not in old:
            target.unlink(missing_ok=True)
        elif old[target].exists():
            old[target].replace(target)

    with ExitStack() as undo:
        for target in targets:
            undo.callback(bring_back, target)
        for target, aside in old.items():
            target.replace(aside)
        for draft, target in zip(drafts, targets, strict=True):
            draft.replace(target)
        undo.pop_all()
    for aside in old.values():
        aside.unlink()
