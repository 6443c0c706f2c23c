# SPDX-License-Identifier: GPL-3.0-or-later
"""One method on one workload, through each way of reaching it."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..recordings import open_recording, sigmf_paths
from ..separation import separate
from .timing import Entry, Timed, time_once
from .workload import Workload


def output_of(command: list[Any]) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise ValueError((done.stderr.splitlines() or [f"exit status {done.returncode}"])[-1])
    return done.stdout.splitlines()[-1]


def time_command(words: list[Any]) -> Timed:
    """A subcommand, leaving out the start of Python and its imports."""
    stopwatch = [sys.executable, "-m", f"{__package__}.stopwatch"]
    return Timed(None, *json.loads(output_of(stopwatch + words)))


def through_program(name: str, program: str, load: Workload, *more: Any) -> Entry:
    """One of the programs in lib/bench."""
    kept = load.folder / program

    def run() -> Timed:
        if not shutil.which(program):
            raise ValueError(f"{program} was not built")
        sizes = [1 + load.is_complex, load.channels, load.samples, load.sources, load.scored]
        times = output_of([program, load.planar_file, kept, *sizes, *more])
        cpu, wall = map(float, times.split())
        return Timed(np.fromfile(kept, load.dtype).reshape(-1, load.scored), cpu, wall)

    return Entry(name, run, load.accuracy)


def through_c(load: Workload, method: str) -> Entry:
    options = [
        f"{name}:{value}" if isinstance(value, str) else f"{name}={float(value)!r}"
        for name, value in load.options.items()
    ]
    return through_program("C", "gr_bss_bench_core", load, method, int(load.align), *options)


def through_python(load: Workload, method: str, name: str = "Python") -> Entry:
    x = load.array

    def run() -> np.ndarray:
        return separate(x, load.sources, method, load.align, **load.options).sources

    return Entry(name, run, load.accuracy)


def through_flowgraph(name: str, load: Workload, make_block: Callable[[], Any]) -> Entry:
    """The whole flowgraph is timed: file sources, the block and null sinks."""
    from gnuradio import blocks, gr

    size = load.dtype.itemsize

    def run_into(sinks: Sequence[tuple[Any, ...]]) -> Timed:
        graph, block = gr.top_block(), make_block()
        for c in range(load.channels):
            span = c * load.samples, load.samples
            graph.connect(blocks.file_source(size, str(load.planar_file), False, *span), (block, c))
        for output, chain in enumerate(sinks):
            graph.connect((block, output), *chain)
        return time_once(graph.run)

    def accuracy(_: None) -> str:
        keep = blocks.vector_sink_c if load.is_complex else blocks.vector_sink_f
        skipped = load.samples - load.scored
        sinks = [(blocks.skiphead(size, skipped), keep()) for _ in range(load.sources)]
        run_into(sinks)
        return load.accuracy(np.array([sink.data() for _, sink in sinks], load.dtype))

    return Entry(
        name, lambda: run_into([(blocks.null_sink(size),) for _ in range(load.sources)]), accuracy
    )


def through_block(load: Workload, method: str, name: str = "block") -> Entry:
    from .. import _blocks

    make = _blocks.separator_cc if load.is_complex else _blocks.separator_ff
    return through_flowgraph(
        name, load, lambda: make(load.channels, load.sources, method, load.align, **load.options)
    )


def through_command(load: Workload, method: str, name: str = "command") -> Entry:
    """From file to file."""
    output = sigmf_paths(load.folder / "separated")
    flags = [f"--method={method}", f"--sources={load.sources}", *["--no-align"] * (not load.align)]
    for option, value in load.options.items():
        flag = option.replace("_", "-")
        switch = f"--{flag}" if value else f"--no-{flag}"
        flags.append(switch if isinstance(value, bool) else f"--{flag}={value}")

    def run() -> Timed:
        for path in output:
            path.unlink(missing_ok=True)
        return time_command(["separate", load.recording, "-o", output[1], *flags])

    def accuracy(_: None) -> str:
        return load.accuracy(open_recording(output[1]).read(load.samples - load.scored))

    return Entry(name, run, accuracy, load.samples)


def through_all(load: Workload, method: str) -> list[Entry]:
    return [
        through_c(load, method),
        through_python(load, method),
        through_command(load, method),
        through_block(load, method),
    ]
