# SPDX-License-Identifier: GPL-3.0-or-later
"""Five misaligned channels at 2.4 MS/s through the Soapy source; 1.44e9 samples are 10 minutes."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...recordings import sigmf_paths
from ..timing import Entry, Plan, Result, Timed, race, time_once
from ..workload import SCORED_SAMPLES, Workload, from_arrays, psk

RATE = 2.4e6
DELAYS = (0, 5000.3, -1200.7, 37.5, 20_000.1)
SOURCE_COUNTS = (3, 5)
CONDITION, SNR_DB = 3, 25
LOOP_SAMPLES = 1 << 20
USUAL_SAMPLES = round(20 * RATE)
POLL_SECONDS = 0.05


def misaligned_loop(plan: Plan, sources: int) -> Workload:
    """The driver plays it round and round, so each delay wraps round its end too."""
    random = np.random.default_rng(plan.seed)
    signals = np.hstack([truth for _, truth in psk(plan, sources, LOOP_SAMPLES, False).pieces()])
    left, _, right = np.linalg.svd(random.normal(size=(len(DELAYS), sources, 2)) @ [1, 1j], False)
    mixing = left * np.linspace(1, CONDITION, sources) @ right
    turns = np.outer(DELAYS, np.fft.fftfreq(LOOP_SAMPLES, 1.0))
    x = np.fft.ifft(np.fft.fft(mixing @ signals) * np.exp(-2j * np.pi * turns))
    noise = (
        random.normal(size=(*x.shape, 2)) @ [1, 1j] * x.std() * 10 ** (-SNR_DB / 20) / np.sqrt(2)
    )
    return from_arrays(plan, x + noise, signals)


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def open_radio(load: Workload) -> Any:
    from ...radios.block import soapy_source

    device = f"driver=bss_replay,channels={load.channels},file={sigmf_paths(load.recording)[0]}"
    try:
        return soapy_source(device, load.channels, RATE, frequency=0)
    except ValueError:
        raise ValueError("the replay driver is in the build tree only: use ./run") from None


def through_flowgraph(name: str, load: Workload, samples: int, separating: bool) -> Entry:
    from gnuradio import blocks, gr

    from ... import _blocks

    def run() -> Timed:
        graph, last = gr.top_block(), open_radio(load)
        if separating:
            radio, last = last, _blocks.separator_cc(load.channels, load.sources)
            for port in range(load.channels):
                graph.connect((radio, port), (last, port))
        size, memory = load.dtype.itemsize, []
        ports = range(load.sources if separating else load.channels)
        skips = [blocks.skiphead(size, samples - SCORED_SAMPLES) for _ in ports]
        sinks = [blocks.vector_sink_c() for _ in ports]
        for port in ports:
            graph.connect((last, port), skips[port], blocks.head(size, SCORED_SAMPLES), sinks[port])

        def watch() -> None:
            graph.start()
            try:
                while (done := skips[0].nitems_read(0)) < samples - SCORED_SAMPLES:
                    if done >= samples / 10:
                        memory.append(resident_megabytes())
                    time.sleep(POLL_SECONDS)
            except BaseException:
                graph.stop()
                raise
            finally:
                graph.wait()

        timed = time_once(watch)
        notes = [f"{timed.cpu * RATE / samples:.1%} of one core in real time"]
        if memory:
            notes.append(f"memory {memory[-1] - memory[0]:+.1f} MB after the first tenth")
        if separating:
            notes.append(load.accuracy(np.array([sink.data() for sink in sinks])))
        return timed._replace(result=", ".join(notes))

    return Entry(name, run, str, samples)


def run(plan: Plan) -> Iterator[Result]:
    for sources in SOURCE_COUNTS:
        load = misaligned_loop(plan, sources)
        for wanted in plan.samples or [USUAL_SAMPLES]:
            # Whole loops, so that the outputs end where the truth does.
            samples = -(-wanted // LOOP_SAMPLES) * LOOP_SAMPLES
            entries = [
                through_flowgraph("radio alone", load, min(samples, 16 * LOOP_SAMPLES), False),
                through_flowgraph("radio and separator", load, samples, True),
            ]
            title = f"radio: {sources} sources on {load.channels} channels, {samples / RATE:.0f} s"
            yield race(plan, title, samples, entries)
