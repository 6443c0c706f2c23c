# SPDX-License-Identifier: GPL-3.0-or-later
"""gr_bss psk: list the PSK signals in a recording, and write each one's symbols and bits."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import fields
from typing import TYPE_CHECKING, get_args

from ..arrays import threads_for
from ..psk import Modulation, Receiver, ReceiverStatus, Signal
from ..recordings import SigmfWriter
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
from .inputs import hertz
from .numbers import small_count
from .sources import add_source_arguments, open_source
from .streams import Source

if TYPE_CHECKING:
    from ..plots.constellations import Constellations

SETTINGS = ("modulation", "symbol_rate", "offset", "signals", "differential", "sync_word")
NOT_DESCRIPTIVE = ("output", "last", "waveform_start")
CSV_COLUMNS = (
    "id",
    "seconds",
    "duration",
    "time",
    "modulation",
    "symbol_rate",
    "offset",
    "frequency",
    "roll_off",
    "count",
    "esn0_db",
    "ber",
)


def bits(text: str) -> str:
    if not text.lower().startswith("0x"):
        return text
    return "".join(f"{int(digit, 16):04b}" for digit in text[2:])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "gr_bss psk INPUT... [-o FOLDER] [options]"
    add_source_arguments(parser)
    add_output_arguments(parser, "each signal's symbols, bits and soft bits", "the constellations")
    add = parser.add_argument
    add("--waveforms", action="store_true", help="also write each one with the others cancelled")
    add("--survivors", type=small_count, metavar="N", help="the most paths in the joint search")
    add = parser.add_argument_group("what is known of every signal; none is needed").add_argument
    add("--modulation", type=str.lower, choices=get_args(Modulation))
    add("--symbol-rate", type=hertz, metavar="BD")
    add("--offset", type=hertz, metavar="HZ", help="of the carrier from the centre: --offset -2k")
    add("--signals", type=small_count, metavar="N", help="the most that are on at once, up to 4")
    add("--differential", action="store_true", help="the bits lie in the steps of phase")
    add("--sync-word", type=bits, metavar="BITS", help="16 to 64, or 0x..., to settle the rotation")


def describe(piece: Signal, source: Source) -> Row:
    _, frequency, time = capture_at(source, piece.start, piece.offset)
    names = [each.name for each in fields(piece) if each.repr and each.name not in NOT_DESCRIPTIVE]
    return {name: getattr(piece, name) for name in (*names, "signature")} | {
        "seconds": piece.start / source.rate,
        "duration": piece.count / piece.symbol_rate if piece.last else None,
        "frequency": frequency,
        "time": time,
    }


def table_for(source: Source | None) -> Table:
    return Table(
        [
            Column("id", lambda row: str(row["id"])),
            Column("  start s", lambda row: f"{max(row['seconds'], 0):.4f}"),
            Column("  symbols", lambda row: "on" if row["duration"] is None else str(row["count"])),
            Column("modulation", lambda row: row["modulation"]),
            Column("   rate Bd", lambda row: f"{row['symbol_rate']:.1f}"),
            *frequency_columns(source),
            Column("roll-off", lambda row: f"{row['roll_off']:.2f}"),
            Column("Es/N0 dB", lambda row: f"{row['esn0_db']:.1f}"),
            Column(
                "estimated BER", lambda row: f"{row['ber']:.1e}" if row["ber"] > 1e-9 else "<1e-9"
            ),
            *[FILE_COLUMN] * (source is None),
        ]
    )


class SignalFiles:
    def __init__(self, folder: Folder, first: Signal, source: Source) -> None:
        self._folder, self._source, self._id = folder, source, first.id
        self._open = ExitStack()
        capture = capture_at(source, first.start, first.offset)
        self._symbols = folder.recording(first.id, "-symbols", True, first.symbol_rate, capture)
        self._open.enter_context(self._symbols)
        self._bits, self._llrs = (
            self._open.enter_context(folder.draft(first.id, ending).open("wb"))
            for ending in ("-bits.u8", "-llrs.f32")
        )
        self._waveform: SigmfWriter | None = None

    def write(self, piece: Signal) -> None:
        self._symbols.write(piece.symbols[None])
        self._bits.write(piece.bits.data)
        self._llrs.write(piece.llrs.data)
        for end in piece.sync.tolist():
            self._symbols.annotate((end - 1) // piece.bits_per_symbol, "sync", bit=end)
        if piece.waveform_start is not None:
            self._waveform = self._waveform or self._begin_waveform(piece.waveform_start)
            self._waveform.write(piece.waveform[None])

    def _begin_waveform(self, start: int) -> SigmfWriter:
        source = self._source
        capture = capture_at(source, start, 0)
        writer = self._folder.recording(
            self._id, "-waveform", source.is_complex, source.rate, capture
        )
        writer.fields["bss:start"] = start
        return self._open.enter_context(writer)

    def close(self, row: Row) -> Row:
        """Returns the row with the files' names."""
        self._symbols.fields["bss:signal"], self._symbols.rate = row, row["symbol_rate"]
        self._open.close()
        self._folder.keep(self._id)
        endings = {"symbols": ".sigmf-meta", "bits": ".u8", "llrs": ".f32"}
        endings |= {"waveform": ".sigmf-meta"} if self._waveform else {}
        names = {
            part: self._folder.name(self._id, f"-{part}{end}") for part, end in endings.items()
        }
        return row | {"files": {part: str(name) for part, name in names.items()}}


def signals(
    receiver: Receiver, source: Source, drawing: "Constellations | None"
) -> Iterator[Signal]:
    for piece in source.pieces():
        if piece.after_break:
            receiver.mark_break()
        if drawing:
            drawing.add_input(piece.samples[0])
        yield from receiver.process(piece.samples)
    yield from receiver.finish()


def record(
    pieces: Iterator[Signal],
    source: Source,
    folder: Folder | None,
    drawing: "Constellations | None",
) -> Iterator[Row]:
    """A row as each signal ends; from a live source, also one with its first symbols."""
    on: dict[int, SignalFiles | None] = {}
    for piece in pieces:
        if piece.id not in on:
            on[piece.id] = SignalFiles(folder, piece, source) if folder else None
        if files := on[piece.id]:
            files.write(piece)
        if drawing:
            drawing.add_piece(piece)
        if piece.last:
            del on[piece.id]
            row = describe(piece, source)
            yield files.close(row) if files else row
        elif source.live and 0 < piece.count == len(piece.symbols):
            yield describe(piece, source)


def work(
    args: argparse.Namespace, printing: bool = False, alone: bool = False
) -> tuple[list[Row], ReceiverStatus]:
    """A stream's rows are printed as they come, and are then not kept.

    A recording that is `alone` has all the cores to itself.
    """
    if args.waveforms and not args.output:
        raise ValueError("--waveforms needs -o FOLDER")
    with open_source(args) as source:
        receiver = Receiver(
            source.rate,
            source.channels,
            real=not source.is_complex,
            live=source.live,
            threads=threads_for(source.samples or 0) if alone else 1,
            **{name: getattr(args, name) for name in (*SETTINGS, "waveforms", "survivors")},
        )
        table, rows, drawing = table_for(source), [], None
        at_once = printing and source.samples is None
        with open_results(args, source, "signal", "constellations.png") as (folder, picture):
            if picture:
                from ..plots.constellations import Constellations

                drawing = Constellations(source.rate, source.frequency)
            for row in record(signals(receiver, source, drawing), source, folder, drawing):
                if args.sync_word and row["rotation"] == "unknown" and row["duration"] is not None:
                    warn(f"signal {row['id']} never held the sync word, so its bits may be turned")
                if at_once:
                    table.print(row)
                elif row["duration"] is not None:
                    rows.append(row)
            if drawing and picture:
                drawing.draw(picture)
        rows.sort(key=lambda row: row["id"])
        for row in rows if printing else ():
            table.print(row)
    return rows, receiver.status()


def report(status: ReceiverStatus) -> None:
    warn_of_faults(status)
    if not status["found"]:
        warn(f"found no PSK signal: {status['reason']}")


def work_in_folder(args: argparse.Namespace) -> list[Row]:
    rows, status = work(args)
    report(status)
    return rows


def run(args: argparse.Namespace) -> int:
    if is_for_a_folder(args):
        show = None if args.json else table_for(None).print
        return run_folder(args, Job(work_in_folder, "signals", CSV_COLUMNS, show))
    rows, status = work(args, printing=not args.json, alone=True)
    report(status)
    if args.json:
        print_json({"signals": rows, "status": status})
    return 0
