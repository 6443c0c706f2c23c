# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes a SigMF collection with a recording for each channel, which viewers can show."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import PIECE_SAMPLES
from ..outputs import StrPath
from .recording import Capture
from .sigmf import COLLECTION
from .writer import SIGMF_VERSION, SigmfWriter, sigmf_paths


def collection_paths(path: StrPath, most: int) -> list[Path]:
    """Both halves of NAME-0, NAME-1 and so on, and last NAME.sigmf-collection."""
    stem = str(path).removesuffix(COLLECTION)
    return [*(half for n in range(most) for half in sigmf_paths(f"{stem}-{n}")), Path(path)]


class CollectionWriter:
    """Works as `SigmfWriter` does, on the drafts of `whole_files(collection_paths(path, ...))`.

    It deletes the drafts that it has no channel for.
    """

    def __init__(
        self,
        path: StrPath,
        drafts: list[Path],
        is_complex: bool,
        rate: float | None = None,
        captures: Iterable[Capture] = (),
        expected: int = 0,
    ) -> None:
        self.samples = 0
        self.fields: dict[str, Any] = {}
        self._name, self._drafts = Path(path).name.removesuffix(COLLECTION), drafts
        self._settings = (is_complex, rate, list(captures), expected)
        self._writers: list[SigmfWriter] = []
        self._stack = ExitStack()

    @property
    def channels(self) -> int:
        return len(self._writers)

    def __enter__(self) -> "CollectionWriter":
        return self

    def __exit__(self, *failure: Any) -> None:
        for channel, writer in enumerate(self._writers):
            writer.fields |= self.fields | {"core:collection": self._name, "bss:output": channel}
        self._stack.__exit__(*failure)
        if failure[0] is not None:
            return
        for unused in self._drafts[2 * self.channels : -1]:
            unused.unlink()
        streams = [
            {"name": f"{self._name}-{n}", "hash": hashlib.sha512(meta.read_bytes()).hexdigest()}
            for n, meta in enumerate(self._drafts[1 : 2 * self.channels : 2])
        ]
        document = {"collection": {"core:version": SIGMF_VERSION, "core:streams": streams}}
        self._drafts[-1].write_text(json.dumps(document, indent=2) + "\n")

    def write(self, piece: np.ndarray) -> None:
        while self.channels < len(piece):
            data, meta = self._drafts[2 * self.channels : 2 * self.channels + 2]
            writer = self._stack.enter_context(SigmfWriter(data, meta, *self._settings))
            for start in range(0, self.samples, PIECE_SAMPLES):
                writer.write(np.zeros((1, min(PIECE_SAMPLES, self.samples - start)), piece.dtype))
            self._writers.append(writer)
        for writer, row in zip(self._writers, piece, strict=True):
            writer.write(row[None])
        self.samples += piece.shape[1]

    def annotate(self, sample: int, label: str, /, **fields: Any) -> None:
        """In the recording of the channel `output`."""
        for writer in self._writers[fields["output"] : fields["output"] + 1]:
            writer.annotate(sample, label, **fields)
