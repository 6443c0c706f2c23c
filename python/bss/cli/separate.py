# SPDX-License-Identifier: GPL-3.0-or-later
"""gr_bss separate: pull apart the signals in a recording."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _core
from ..arrays import threads_for
from ..bearings import AntennaArray
from ..outputs import whole_files
from ..recordings import Recording, SigmfWriter, open_recording, sigmf_paths
from ..recordings.collection import CollectionWriter, collection_paths
from ..recordings.pipeline import run_recording
from ..recordings.sigmf import COLLECTION
from ..reports import Event, Status
from .array_flags import add_array_arguments, bearing_text, close_array, open_array
from .console import (
    add_force_argument,
    add_json_argument,
    counted,
    print_json,
    printable,
    progress,
    warn,
    warn_of_bad_samples,
)
from .inputs import add_input_arguments, band, hertz, open_inputs
from .method_flags import add_method_arguments, method_options
from .numbers import small_count
from .pictures import add_plot_argument, picture_paths

MOST_EVENTS_PLOTTED = 50_000


class Summary(Status, total=False):
    """The last status, and what it is the status of."""

    channels: int
    samples: int
    rate: float | None
    bearings: list[float | None]


Writer = SigmfWriter | CollectionWriter


class NoSources(Exception):
    """A finding rather than a fault, but one that leaves nothing to write."""

    def __init__(self, status: Summary) -> None:
        cause = f" ({status['warning']})" if status.get("warning") else ""
        super().__init__(f"found no source{cause}")
        self.status = status


def pins(text: str) -> list[float | None]:
    return [hertz(offset) if offset else None for offset in text.split(",")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "gr_bss separate INPUT... -o OUT.sigmf-meta [options]"
    add_input_arguments(parser)
    add = parser.add_argument
    add(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="SigMF, with a channel for each source; OUT.sigmf-collection has a recording for each",
    )
    add("--sources", type=small_count, metavar="N", help="how many; counted unless given")
    add("--no-align", action="store_false", dest="align", help="leave delays between channels")
    add(
        "--band",
        type=band,
        metavar="OFFSET,WIDTH",
        help="keep to this band, in Hz: --band -5k,8k",
    )
    add("--pins", type=pins, metavar="HZ,...", help="the offset of the signal for each output")
    add_plot_argument(parser, "spectra and constellations, before and after", "OUT.png")
    add_json_argument(parser)
    add_force_argument(parser)
    add_array_arguments(parser)
    add_method_arguments(parser)


def run(args: argparse.Namespace) -> None:
    _, meta = sigmf_paths(args.output.removesuffix(COLLECTION))
    picture = picture_paths(args, meta.with_suffix(".png"))
    options = method_options(args)
    recording = open_inputs(args)
    array = open_array(args, recording.channels, recording.is_complex, recording.frequency)
    if "sample_rate" in _core.methods()[args.method]["options"]:
        options.setdefault("sample_rate", recording.rate)
    stream = _core.separator(
        recording.channels,
        recording.is_complex,
        args.sources or 0,
        args.method,
        args.align,
        recording.samples,
        options,
        recording.rate or 0,
        threads_for(recording.samples),
    )
    if args.band:
        stream.set_band(args.band)
    stream.set_pins(args.pins)
    collected = args.output.endswith(COLLECTION)
    results = (
        collection_paths(args.output, stream.capacity) if collected else sigmf_paths(args.output)
    )
    try:
        with whole_files([*results, *picture], args.force, recording.paths) as drafts:
            settings = recording.is_complex, recording.rate, recording.captures, recording.samples
            writer: Writer = (
                CollectionWriter(args.output, drafts[: len(results)], *settings)
                if collected
                else SigmfWriter(drafts[0], drafts[1], *settings)
            )
            status, events = write_sources(stream, recording, writer, args.method, array)
            if picture:
                from ..plots.separation import plot_separation

                data = drafts[: 2 * writer.channels : 2] if collected else drafts[:1]
                outputs = open_recording(
                    data,
                    format="cf32" if recording.is_complex else "f32",
                    channels=writer.channels // len(data),
                )
                plot_separation(drafts[-1], recording, outputs, status, events)
    except NoSources as finding:
        if results[-1].exists():
            raise ValueError(f"{finding}; {results[-1]} is still the earlier result") from None
        warn(f"{finding}, so nothing was written")
        if args.json:
            print_json(finding.status | {"mixing": [[]] * recording.channels, "output": None})
        return
    close_array(args, array)
    warn_of_doubts(recording, status)
    if args.json:
        print_json(status | {"output": str(results[-1])})
    else:
        print(printable(f"{results[-1]}: {headline(status)}"))
        for line in descriptions(status):
            print(line)


def write_sources(
    stream: Any,
    recording: Recording,
    writer: Writer,
    method: str,
    array: AntennaArray | None,
) -> tuple[Summary, list[Event]]:
    """Returns the final status, and the first of the events."""
    kept: list[Event] = []
    with writer, progress(recording.samples) as advance:

        def receive(outputs: np.ndarray, events: list[Event]) -> None:
            writer.write(outputs)
            advance(outputs.shape[1])
            kept.extend(events[: MOST_EVENTS_PLOTTED - len(kept)])
            for event in events:
                if "output" in event:
                    fields = {k: v for k, v in event.items() if k not in ("sample", "event")}
                    writer.annotate(event["sample"], event["event"], **fields)

        run_recording(stream, recording, receive)
        report = stream.report()
        del report["sample"]
        status = Summary(
            method=method,
            channels=recording.channels,
            samples=recording.samples,
            rate=recording.rate,
        )
        status.update(report)
        status["sources"] = writer.channels
        if writer.channels == 0:
            raise NoSources(status)
        if array:
            status["bearings"] = array.source_bearings(status, recording.rate)
        writer.fields["bss:status"] = status
    return status, kept


def warn_of_doubts(recording: Recording, status: Summary) -> None:
    if status.get("warning"):
        warn(status["warning"])
    warn_of_bad_samples(int(np.sum(status["non_finite"])))
    lone = recording.channels == 1 and status["sources"] == 1 and status["method"] != "network"
    if lone and recording.format.startswith("raw"):
        warn("this was read as one channel; pass --channels N if several are interleaved")
    elif lone and status["method"] == "auto":
        warn("one channel gives one output; only PSK, chirps, chaos and AIS come apart on one")


def headline(status: Summary) -> str:
    line = f"{counted(status['sources'], 'source')} from {counted(status['channels'], 'channel')}"
    line += f", {counted(status['samples'], 'sample')}"
    figures = [f"{db:.1f}" if np.isfinite(db) else "?" for db in status.get("sinr_db", ())]
    if set(figures) - {"?"}:
        line += f"; estimated SINR {', '.join(figures)} dB"
    if "bearings" in status:
        line += f"; bearings {', '.join(map(bearing_text, status['bearings']))} degrees"
    return line


def descriptions(status: Summary) -> Iterator[str]:
    rate = status["rate"]
    for source, modulation in enumerate(status.get("modulations", "").split()):
        if modulation == "unknown":
            continue
        symbols, carrier = status["symbol_rates"][source], status["carriers"][source]
        figures = (
            f"{symbols * rate:,.1f} Bd, carrier at {carrier * rate:+,.1f} Hz"
            if rate
            else f"{1 / symbols:.5g} samples a symbol, carrier at {carrier:+.5f} cycles a sample"
        )
        yield f"  source {source}: {modulation}, {figures}"
