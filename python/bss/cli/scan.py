# SPDX-License-Identifier: GPL-3.0-or-later
"""gr_bss scan: list every transmission in a band, and write a recording of each."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..arrays import threads_for
from ..bearings import AntennaArray
from ..recordings import SigmfWriter
from ..scanning import Scanner, ScannerStatus, Transmission, keying_text
from .array_flags import add_array_arguments, bearing_text, close_array, open_array
from .batch import Job, is_for_a_folder, run_folder
from .console import print_json, warn
from .findings import (
    FILE_COLUMN,
    Column,
    Folder,
    Row,
    Table,
    add_output_arguments,
    capture_at,
    frequency_columns,
    open_results,
    warn_of_faults,
)
from .inputs import band
from .sources import add_source_arguments, open_source
from .streams import Source

if TYPE_CHECKING:
    from ..plots.waterfall import Waterfall

MEASURED = ("id", "transmitter", "start", "end", "offset", "bandwidth", "power_db", "sinr_db")
MORE = ("rate", "signature", "bearing", "doppler", "modulation", "symbol_rate", "carrier")
CSV_COLUMNS = (
    "id",
    "seconds",
    "duration",
    "time",
    "offset",
    "frequency",
    "bandwidth",
    "power_db",
    "sinr_db",
    "transmitter",
    "bearing",
    "modulation",
    "symbol_rate",
    "recording",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "gr_bss scan INPUT... [-o FOLDER] [options]"
    add_source_arguments(parser)
    add_output_arguments(parser, "a SigMF recording of each transmission", "the waterfall")
    add = parser.add_argument
    add("--band", type=band, metavar="OFFSET,WIDTH", help="keep to this band: --band -150k,25k")
    add("--no-align", action="store_false", dest="align", help="leave delays between channels")
    add("--no-describe", action="store_false", dest="describe", help="do not look for PSK")
    add_array_arguments(parser)


def describe(piece: Transmission, source: Source) -> Row:
    _, frequency, time = capture_at(source, piece.start, piece.offset)
    return {name: getattr(piece, name) for name in (*MEASURED, *MORE)} | {
        "seconds": piece.start / source.rate,
        "duration": (piece.end - piece.start) / source.rate if piece.last else None,
        "frequency": frequency,
        "time": time,
    }


def table_for(source: Source | None, bearings: bool) -> Table:
    def duration(row: Row) -> str:
        return "on" if row["duration"] is None else f"{row['duration']:.4f}"

    return Table(
        [
            Column("id", lambda row: str(row["id"])),
            Column("  start s", lambda row: f"{row['seconds']:.4f}"),
            Column("length s", duration),
            *frequency_columns(source),
            Column("width kHz", lambda row: f"{row['bandwidth'] / 1e3:.1f}"),
            Column("power dB", lambda row: f"{row['power_db']:.1f}"),
            Column("SINR dB", lambda row: f"{row['sinr_db']:.1f}"),
            Column("transmitter", lambda row: str(row["transmitter"])),
            *[Column("bearing", lambda row: bearing_text(row["bearing"]))] * bearings,
            Column("    modulation", keying_text),
            *[FILE_COLUMN] * (source is None),
        ]
    )


def transmissions(
    scanner: Scanner, source: Source, array: AntennaArray | None, waterfall: "Waterfall | None"
) -> Iterator[Transmission]:
    for piece in source.pieces():
        if piece.after_break:
            scanner.mark_break()
        if array and piece.frequency:
            array.frequency = piece.frequency
        if waterfall:
            waterfall.add(piece.samples[0])
        yield from scanner.process(piece.samples)
    yield from scanner.finish()


def record(pieces: Iterator[Transmission], source: Source, folder: Folder | None) -> Iterator[Row]:
    """A row as each transmission ends; from a live source, also one as a long one begins."""
    writers: dict[int, SigmfWriter] = {}
    for piece in pieces:
        if folder and piece.first:
            capture = capture_at(source, piece.start, piece.offset)
            writers[piece.id] = folder.recording(piece.id, "", True, piece.rate, capture)
        if folder:
            writers[piece.id].write(piece.samples[None])
        if not (piece.last or (piece.first and source.live)):
            continue
        row = describe(piece, source)
        if folder and piece.last:
            with writers.pop(piece.id) as writer:
                writer.fields["bss:transmission"] = dict(row)
            folder.keep(piece.id)
            row["recording"] = str(folder.name(piece.id, ".sigmf-meta"))
        yield row


def work(
    args: argparse.Namespace, printing: bool = False, threaded: bool = False
) -> tuple[list[Row], ScannerStatus]:
    """A stream's rows are printed as they come, and kept only if they are needed at the end."""
    with open_source(args) as source:
        array = open_array(args, source.channels, source.is_complex, source.frequency)
        scanner = Scanner(
            source.rate,
            source.channels,
            band=args.band,
            align=args.align,
            describe=args.describe,
            array=array,
            real=not source.is_complex,
            threads=threads_for(source.samples or 0) if threaded else 1,
        )
        table, rows, waterfall = table_for(source, bool(array)), [], None
        at_once = printing and source.samples is None
        with open_results(args, source, "transmission", "waterfall.png") as (folder, picture):
            if picture:
                from ..plots.waterfall import Waterfall

                waterfall = Waterfall(source.rate, source.frequency, source.is_complex)
            for row in record(transmissions(scanner, source, array, waterfall), source, folder):
                if at_once:
                    table.print(row)
                if row["duration"] is not None and (picture or not at_once):
                    rows.append(row)
            rows.sort(key=lambda row: row["start"])
            for row in rows:
                if array and row["bearing"] is None:  # it may have ended before the reference
                    row["bearing"] = array.bearing(row["signature"], row["offset"])
            if waterfall and picture:
                waterfall.draw(picture, rows)
        for row in rows if printing and not at_once else ():
            table.print(row)
    close_array(args, array)
    return rows, scanner.status()


def report(status: ScannerStatus) -> None:
    warn_of_faults(status)
    if status["dropped"]:
        warn(f"{status['dropped']} transmissions were left out, as too many were on at once")
    if not status["transmissions"]:
        warn("found no transmission")


def work_in_folder(args: argparse.Namespace) -> list[Row]:
    rows, status = work(args)
    report(status)
    return rows


def run(args: argparse.Namespace) -> int:
    if is_for_a_folder(args):
        show = None if args.json else table_for(None, bool(args.array)).print
        return run_folder(args, Job(work_in_folder, "transmissions", CSV_COLUMNS, show))
    rows, status = work(args, printing=not args.json, threaded=True)
    report(status)
    if args.json:
        print_json({"transmissions": rows, "status": status})
    return 0
