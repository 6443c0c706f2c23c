# SPDX-License-Identifier: GPL-3.0-or-later
"""gr_bss cancel: remove the jammers from a recording."""

import argparse
from typing import Any

import numpy as np

from .. import _core
from ..arrays import threads_for
from ..outputs import whole_files
from ..recordings import Recording, SigmfWriter, open_recording, sigmf_paths
from ..recordings.pipeline import run_recording
from ..reports import Event, Status
from .console import (
    add_force_argument,
    add_json_argument,
    print_json,
    printable,
    progress,
    warn,
    warn_of_bad_samples,
)
from .inputs import add_input_arguments, open_inputs
from .numbers import small_count
from .pictures import add_plot_argument, picture_paths


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "gr_bss cancel INPUT... -o OUT.sigmf-meta [options]"
    add_input_arguments(parser)
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="OUT", help="SigMF: the input less the jammers")
    add("--outputs", type=small_count, default=1, metavar="N", help="keep the first N antennas (1)")
    add("--threshold-db", type=float, metavar="DB", help="a jammer's level over the noise (0)")
    add("--window", type=small_count, metavar="N", help="samples that share their nulls (65536)")
    add_plot_argument(parser, "the waterfall, before and after", "OUT.png")
    add_json_argument(parser)
    add_force_argument(parser)


def run(args: argparse.Namespace) -> None:
    recording = open_inputs(args)
    options = args.outputs, args.threshold_db, args.window, threads_for(recording.samples)
    stream = _core.jammer_canceller(recording.channels, recording.is_complex, *options)
    results = sigmf_paths(args.output)
    picture = picture_paths(args, results[-1].with_suffix(".png"))
    settings = recording.is_complex, recording.rate, recording.captures, recording.samples
    with whole_files([*results, *picture], args.force, recording.paths) as drafts:
        status = write_outputs(stream, recording, SigmfWriter(drafts[0], drafts[1], *settings))
        if picture:
            from ..plots.waterfall import plot_cancellation

            kind = "cf32" if recording.is_complex else "f32"
            outputs = open_recording(drafts[0], format=kind, channels=args.outputs)
            plot_cancellation(drafts[-1], recording, outputs)
    if "warning" in status:
        warn(status["warning"])
    warn_of_bad_samples(int(np.sum(status["non_finite"])))
    if args.json:
        sizes = {"channels": recording.channels, "samples": recording.samples}
        print_json({**status, **sizes, "rate": recording.rate, "output": str(results[-1])})
    else:
        print(printable(f"{results[-1]}: {headline(status, recording.channels)}"))


def write_outputs(stream: Any, recording: Recording, writer: SigmfWriter) -> Status:
    with writer, progress(recording.samples) as advance:

        def receive(outputs: np.ndarray, _events: list[Event]) -> None:
            writer.write(outputs)
            advance(outputs.shape[1])

        run_recording(stream, recording, receive)
        status: Status = stream.report()
        del status["sample"]
        writer.fields["bss:status"] = status
    return status


def headline(status: Status, channels: int) -> str:
    if status["jammed_share"]:
        share, most = status["jammed_share"], status["most_removed_db"]
        return f"jammed for {share:.0%} of the time; up to {most:.1f} dB removed"
    hint = "; on one antenna a wide jammer passes for noise" if channels == 1 else ""
    return f"found no jammer that is stronger than all the rest{hint}"
