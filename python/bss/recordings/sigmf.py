# SPDX-License-Identifier: GPL-3.0-or-later
"""SigMF recordings, collections and archives."""

import json
import math
from pathlib import Path
from typing import Any

from .encoding import parse_encoding
from .folders import Archive, Disk, Folder
from .raw import spare_bytes_note
from .recording import Capture, Recording, side_by_side
from .stores import Blob, Extent, Interleaved
from .times import in_utc

META, DATA, COLLECTION = ".sigmf-meta", ".sigmf-data", ".sigmf-collection"
ENDINGS = (META, COLLECTION, ".sigmf")  # of the files that a stem may stand for
MAX_METADATA_BYTES = 64 << 20
MAX_STREAMS = 256


def open_sigmf(path: Path) -> Recording:
    """`path` is a recording's metadata, or a collection."""
    disk = Disk()
    read = _read_collection if path.suffix.lower() == COLLECTION else _read_recording
    recording = read(disk, path)
    recording.paths = disk.opened
    return recording


def open_archive(path: Path) -> Recording:
    archive = Archive(path)
    # macOS adds a "._" twin to each file that it archives.
    names = [name for name in archive.members if not name.name.startswith("._")]
    collections = [name for name in names if name.suffix == COLLECTION]
    if len(collections) > 1:
        raise ValueError("it holds several collections; unpack it and name one")
    if collections:
        return _read_collection(archive, collections[0])
    recordings = sorted((name for name in names if name.suffix == META), key=_counting_order)
    if not recordings:
        raise ValueError(f"this archive holds no {META} file")
    return _read_streams(archive, recordings)


def _counting_order(name: Path) -> tuple[int, Path]:
    """Puts rx2 before rx10."""
    return len(str(name)), name


def _read_collection(folder: Folder, name: Path) -> Recording:
    streams = _part(_part(_read_json(folder, name), "collection", dict), "core:streams", list)
    if not streams:
        raise ValueError("the collection lists no recordings in core:streams")
    names = []
    for stream in streams:
        # An object since SigMF 1.1, and a [name, hash] pair before.
        stem = stream.get("name") if isinstance(stream, dict) else stream
        stem = stem[0] if isinstance(stem, list) and stem else stem
        if not isinstance(stem, str):
            raise ValueError("an entry of core:streams has no name")
        meta = stem.removesuffix(META) + META
        beside, below = name.parent / meta, name.parent / stem / meta
        names.append(below if not folder.open(beside) and folder.open(below) else beside)
    return _read_streams(folder, names)


def _read_streams(folder: Folder, names: list[Path]) -> Recording:
    if len(names) > MAX_STREAMS:
        raise ValueError(f"it holds more than {MAX_STREAMS} recordings")
    parts = []
    for name in names:
        try:
            parts.append(_read_recording(folder, name))
        except ValueError as error:
            raise ValueError(f"{name.name}: {error}") from None
    return side_by_side(parts, [name.name for name in names])


def _read_recording(folder: Folder, name: Path) -> Recording:
    metadata = _read_json(folder, name)
    facts = _part(metadata, "global", dict)
    datatype = _part(facts, "core:datatype", str)
    encoding = parse_encoding(datatype)
    if not datatype:
        raise ValueError('its "global" object has no core:datatype')
    if encoding is None:
        raise ValueError(f"core:datatype '{datatype:.40}' is not one of SigMF's, such as cf32_le")
    channels = _count(facts, "core:num_channels", 1)
    if channels == 0:
        raise ValueError("core:num_channels is 0")
    rate = _number(facts, "core:sample_rate")
    if rate is not None and rate < 0:
        raise ValueError(f"core:sample_rate is {rate:g}")

    blob = _open_dataset(folder, name, facts)
    notes: list[str] = []
    segments = _read_segments(metadata, _count(facts, "core:offset"), notes)
    end = blob.size - _count(facts, "core:trailing_bytes")
    store = Interleaved(blob, _extents(segments, encoding.size * channels, end), encoding, channels)
    captures = {0: Capture()} | {capture.sample: capture for capture, _ in segments}
    return Recording(
        [store],
        f"SigMF {encoding}",
        rate or None,
        list(captures.values()),
        notes=notes + spare_bytes_note(store),
        fields=facts,
    )


def _open_dataset(folder: Folder, name: Path, facts: dict[str, Any]) -> Blob:
    named = _part(facts, "core:dataset", str)
    # The standard allows a file's name only, so metadata cannot point outside its own folder.
    dataset = name.parent / Path(named).name if named else name.with_suffix(DATA)
    if facts.get("core:metadata_only") is True and not folder.open(dataset):
        raise ValueError("this is a metadata-only recording: it comes without samples")
    blob = folder.open(dataset)
    if blob is None:
        raise ValueError(f"there is only metadata: the samples, {dataset.name}, are missing")
    return blob


def _read_segments(
    metadata: dict[str, Any], offset: int, notes: list[str]
) -> list[tuple[Capture, int]]:
    """Each capture in order, with the bytes of the header that comes before its samples."""
    entries = _part(metadata, "captures", list)
    if not all(isinstance(entry, dict) for entry in entries):
        raise ValueError('each of "captures" must be an object')
    starts = [_count(entry, "core:sample_start") for entry in entries]
    # Indices should count from core:offset, but many programs count from the start of the file.
    origin = offset if min(starts, default=0) >= offset else 0
    segments = []
    for start, entry in zip(starts, entries, strict=True):
        typed = str(entry.get("core:datetime") or "")
        time = in_utc(typed)
        if typed and not time and not notes:
            notes.append(f"leaving out core:datetime '{typed:.40}', which is not an ISO 8601 time")
        capture = Capture(start - origin, _number(entry, "core:frequency"), time)
        segments.append((capture, _count(entry, "core:header_bytes")))
    return sorted(segments, key=lambda segment: segment[0].sample)


def _extents(segments: list[tuple[Capture, int]], frame_bytes: int, end: int) -> list[Extent]:
    extents, start, skipped = [], 0, 0
    for capture, header_bytes in segments:
        if header_bytes:
            header = capture.sample * frame_bytes + skipped
            extents.append(Extent(start, max(min(header, end) - start, 0)))
            start, skipped = header + header_bytes, skipped + header_bytes
    return [*extents, Extent(start, max(end - start, 0))]


def _read_json(folder: Folder, name: Path) -> dict[str, Any]:
    blob = folder.open(name)
    if blob is None:
        raise ValueError("there is no such file")
    if blob.size > MAX_METADATA_BYTES:
        raise ValueError(f"its metadata is larger than {MAX_METADATA_BYTES >> 20} MB")
    try:
        document = json.loads(blob.read(0, blob.size), strict=False)
    except UnicodeDecodeError as error:
        raise ValueError(f"its metadata is not UTF-8 at byte {error.start}; save it so") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"its metadata is not valid JSON: {error}") from None
    if not isinstance(document, dict):
        raise ValueError("its metadata is not a JSON object")
    return document


def _part(parent: dict[str, Any], key: str, kind: type) -> Any:
    """The value of `key`, or an empty one."""
    value = parent.get(key)
    if value is not None and not isinstance(value, kind):
        wanted = {"dict": "an object", "list": "an array", "str": "text"}[kind.__name__]
        raise ValueError(f"{key} must be {wanted}, not {value!r:.40}")
    return value or kind()


def _number(parent: dict[str, Any], key: str) -> float | None:
    """A number, also if someone has typed it in quotes."""
    value = parent.get(key)
    if value is None:
        return None
    try:
        if not isinstance(value, bool) and math.isfinite(float(value)):
            return float(value)
    except (ValueError, TypeError, OverflowError):
        pass
    raise ValueError(f"{key} must be a number, not {value!r:.40}")


def _count(parent: dict[str, Any], key: str, default: int = 0) -> int:
    value = _number(parent, key)
    if value is None:
        return default
    if value < 0 or not value.is_integer():
        raise ValueError(f"{key} must be a whole number, 0 or more, not {value:g}")
    return int(value)
