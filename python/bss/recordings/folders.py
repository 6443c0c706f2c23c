# SPDX-License-Identifier: GPL-3.0-or-later
"""The files beside a SigMF recording's metadata, on disk or inside an archive."""

import bz2
import gzip
import lzma
import os
import tarfile
import zipfile
from pathlib import Path
from typing import Any, Protocol

from .stores import STEP_BYTES, Blob, library_faults

OPENERS: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
ARCHIVE_SUFFIXES = (".sigmf", ".tar", ".zip", *OPENERS)


class Folder(Protocol):
    def open(self, name: Path) -> Blob | None: ...


class Disk:
    def __init__(self) -> None:
        self.opened: list[Path] = []

    def open(self, name: Path) -> Blob | None:
        if not os.path.isfile(name):
            return None
        self.opened.append(name)
        return Blob.of(name)


class Archive:
    """Members are read where they lie; nothing is unpacked."""

    @library_faults("the archive")
    def __init__(self, path: Path) -> None:
        self._path = path
        self.members: dict[Path, Any]
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as zipped:
                self.members = {Path(member.filename): member for member in zipped.infolist()}
                if damaged := zipped.testzip():
                    raise ValueError(f"{damaged} fails its checksum")
        else:
            with self._open_tar() as file, tarfile.open(fileobj=file, mode="r:") as tar:
                self.members = {Path(member.name): member for member in tar if member.isreg()}
                # The checksum comes last, after what tar reads.
                while path.suffix.lower() in OPENERS and file.read(STEP_BYTES):
                    pass

    def _open_tar(self) -> Any:
        return OPENERS.get(self._path.suffix.lower(), open)(self._path, "rb")

    @library_faults("the archive")
    def open(self, name: Path) -> Blob | None:
        member = self.members.get(name)
        if member is None:
            return None
        if isinstance(member, zipfile.ZipInfo):
            with zipfile.ZipFile(self._path) as zipped:
                return Blob(str(self._path), zipped.open(member), member.file_size)
        if member.issparse():
            raise ValueError(f"{name} is stored as a sparse file; unpack the archive first")
        # A handle for each member, since a compressed one is slow to seek back in.
        return Blob(str(self._path), self._open_tar(), member.size, member.offset_data)
