# SPDX-License-Identifier: GPL-3.0-or-later
"""The recordings in a folder of captures."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..outputs import StrPath
from . import sigmf

DOCUMENTS = (
    *(".md", ".pdf", ".html", ".docx", ".xlsx", ".odt", ".ods", ".png", ".jpg", ".jpeg", ".svg"),
    *(".json", ".xml", ".log", ".nmea", ".py", ".sh", ".grc"),
    *(".db", ".ini"),  # Windows leaves Thumbs.db and desktop.ini
)


def names_a_folder(name: str) -> bool:
    """A SigMF recording's stem comes first, if a folder has the same name."""
    return os.path.isdir(name) and not any(os.path.isfile(name + end) for end in sigmf.ENDINGS)


def find_recordings(folder: Path, apart_from: Iterable[StrPath] = ()) -> list[Path]:
    """One file for each recording in the folder or below it, in order of name.

    Left out are hidden files, documents, and files that another recording is made of.
    """
    left_out = {Path(path).resolve() for path in apart_from}
    files = []
    for parent, folders, names in os.walk(folder):
        wanted = {
            name
            for name in (*folders, *names)
            if not name.startswith(".") and Path(parent, name).resolve() not in left_out
        }
        folders[:] = wanted.intersection(folders)
        files += [Path(parent, name) for name in wanted.intersection(names)]
    parts = {file.with_suffix(sigmf.DATA) for file in files if file.suffix == sigmf.META}
    for file in files:
        if file.suffix in (sigmf.META, sigmf.COLLECTION):
            with suppress(ValueError, OSError):  # whoever opens it will be told
                parts |= set(sigmf.open_sigmf(file).paths) - {file}
    return sorted(f for f in files if f not in parts and f.suffix.lower() not in DOCUMENTS)
