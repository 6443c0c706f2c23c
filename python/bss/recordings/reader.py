# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds out what form a file has, and opens it."""

import os
import stat
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core
from ..outputs import StrPath
from . import kraken, matrices, sdrangel, sigmf, tables, wav
from .encoding import parse_encoding
from .folders import ARCHIVE_SUFFIXES
from .pairs import AmbiguousPairs, in_pairs
from .raw import open_raw
from .recording import Hints, Recording, check_tuning, side_by_side

OPENER_BY_MAGIC: dict[bytes, Callable[[Path, Hints], Recording]] = {
    **dict.fromkeys(wav.MAGIC, wav.open_wav),
    b"\x93NUMPY": matrices.open_npy,
    b"MATLAB ": matrices.open_mat,
    kraken.MAGIC: kraken.open_iqf,
}
OPENER_BY_SUFFIX = {".npz": matrices.open_npz, ".mat": matrices.open_mat}
COMPRESSED_AUDIO = (".flac", ".ogg", ".opus", ".mp3", ".m4a")


def open_recording(
    paths: StrPath | Iterable[StrPath],
    *,
    rate: float | None = None,
    frequency: float | None = None,
    format: str | None = None,
    channels: int | None = None,
    iq: bool | None = None,
    variable: str | None = None,
    ask: bool = True,
) -> Recording:
    """Opens a recording of any form. Several files are several channels.

    `rate` and `frequency`, in Hz, override the file's. `format` (such as "cu8") and `channels`
    describe raw files. `iq` says whether real channels are I/Q pairs. `variable` picks an array
    from a .mat or .npz file. Unless `ask` is false, channels that look like I/Q pairs and are not
    said to be raise `AmbiguousPairs`.
    """
    names = [os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not names or not all(names):
        raise ValueError("no file is named")
    check_tuning(rate, frequency)
    if channels is not None and channels < 1:
        raise ValueError(f"channels must be at least 1, not {channels}")
    hints = Hints(format, channels, iq, variable, ask)
    # A pattern such as rx.sigmf-* names both halves of one recording.
    names = [name for name in names if not _is_data_half(name, names)]
    later_frames = []
    if all(name.lower().endswith(kraken.SUFFIX) for name in names):
        names, later_frames = names[:1], [Path(name) for name in names[1:]]
    parts = [_open_named(name, hints, later_frames) for name in names]
    recording = side_by_side(parts, names, rate)
    if iq and not recording.is_complex:
        recording = in_pairs(recording)
    if frequency is not None:
        recording.captures = [c._replace(frequency=frequency) for c in recording.captures]
    return recording


def read_recording(paths: StrPath | Iterable[StrPath], **hints: Any) -> np.ndarray:
    """All of a recording's samples, channels x samples. The arguments are `open_recording`'s."""
    return open_recording(paths, **hints).read()


def _is_data_half(name: str, names: list[str]) -> bool:
    return name.endswith(sigmf.DATA) and name.removesuffix(sigmf.DATA) + sigmf.META in names


def _open_named(name: str, hints: Hints, later_frames: list[Path]) -> Recording:
    """Errors and notes come back with the file's name in front."""
    try:
        path = _find(name)
        recording = (
            kraken.open_iqf(path, hints, *later_frames) if later_frames else _open(path, hints)
        )
        _check(recording, hints)
    except AmbiguousPairs as error:
        raise AmbiguousPairs(f"{name}: {error}") from None
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    recording.paths = list(dict.fromkeys([path, *recording.paths]))
    recording.notes = [f"{name}: {note}" for note in recording.notes]
    return recording


def _find(name: str) -> Path:
    """The file itself, or the SigMF recording whose stem it is."""
    path = Path(name)
    if not path.is_file():
        for suffix in sigmf.ENDINGS:
            if os.path.isfile(name.removesuffix(".") + suffix):
                return Path(name.removesuffix(".") + suffix)
        if path.suffix == sigmf.DATA and path.with_suffix(sigmf.META).is_file():
            return path.with_suffix(sigmf.META)
        kind = "folder" if stat.S_ISDIR(path.stat().st_mode) else "pipe or device"
        raise ValueError(f"this is a {kind}, not a file")
    return path


def _open(path: Path, hints: Hints) -> Recording:
    suffix = path.suffix.lower()
    if suffix == sigmf.DATA and path.with_suffix(sigmf.META).is_file():
        return sigmf.open_sigmf(path.with_suffix(sigmf.META))
    with path.open("rb") as file:
        head = file.read(8)
    if not head:
        raise ValueError("the file is empty")
    if suffix in (sigmf.META, sigmf.COLLECTION):
        return sigmf.open_sigmf(path)
    if suffix in ARCHIVE_SUFFIXES:
        return sigmf.open_archive(path)
    for magic, opener in OPENER_BY_MAGIC.items():
        if head.startswith(magic):
            return opener(path, hints)
    if suffix in OPENER_BY_SUFFIX:
        return OPENER_BY_SUFFIX[suffix](path, hints)
    if suffix in COMPRESSED_AUDIO:
        raise ValueError("this is compressed audio; convert it to WAV")
    if suffix == ".sdriq" and not hints.format:
        return sdrangel.open_sdriq(path, hints)
    if suffix in (".wav", ".npy") and not hints.format:
        raise ValueError(f"it has no {suffix} header; pass --format if it holds bare samples")
    if suffix == sigmf.DATA and not hints.format:
        raise ValueError(f"its {sigmf.META} is missing; pass --format to read the bare samples")
    may_be_text = not hints.format and not parse_encoding(suffix[1:])
    if may_be_text and (suffix in tables.SUFFIXES or tables.is_text(path)):
        return tables.open_table(path, hints)
    return open_raw(path, hints)


def _check(recording: Recording, hints: Hints) -> None:
    if recording.samples == 0:
        raise ValueError("it has no samples")
    if recording.channels > _core.MAX_INTERLEAVED:
        raise ValueError(
            f"it has {recording.channels} channels; the most is {_core.MAX_INTERLEAVED}"
        )
    if hints.channels not in (None, recording.channels):
        raise ValueError(f"it has {recording.channels} channels, not {hints.channels}")
