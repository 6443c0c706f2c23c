# SPDX-License-Identifier: GPL-3.0-or-later
"""The Scanner on five channels of a busy band, beside translating filters told every frequency."""

import shutil
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...scanning import scan
from ...scenes import Signal
from ..interfaces import time_command
from ..timing import Entry, Plan, Result, Timed, race, time_once
from ..workload import Workload, from_scene

RATE = 2.4e6
USUAL_SAMPLES = round(2 * RATE)
# Each radio channel's centre and width, in cycles a sample. Two transmitters share each.
CHANNELS = [(-0.38, 0.02), (-0.21, 0.006), (-0.04, 0.05), (0.13, 0.01), (0.3, 0.035), (0.38, 0.015)]
BURST_SAMPLES, DUTY = (60_000, 250_000), 0.35
SNR_DB = (15, 35)  # in the signal's own band


def traffic(plan: Plan, antennas: int, samples: int) -> tuple[Workload, int]:
    """The scene, and the number of its transmissions."""
    random = np.random.default_rng(plan.seed)
    signals: list[Signal] = []
    power, sent = 0.0, 0
    for centre, width in CHANNELS:
        for waveform, excess in (("qpsk", 1.35), ("gmsk", 1)):
            duration = int(random.integers(*BURST_SAMPLES))
            interval = round(duration / DUTY)
            key_up = int(random.integers(interval))
            own_power = width * 10 ** (random.uniform(*SNR_DB) / 10)
            keying = {"key_up": key_up, "duration": duration, "interval": interval}
            carrier = {"frequency": centre, "amplitude": np.sqrt(own_power)}
            signals.append(
                {"waveform": waveform, "samples_per_symbol": excess / width, **keying, **carrier}
            )
            power += own_power
            sent += len(range(key_up, samples, interval))
    channel = {"model": "rayleigh", "snr_db": 10 * np.log10(power)}
    return from_scene(plan, signals, antennas, samples, False, **channel), sent


def time_flowgraph(
    load: Workload, antennas: int, connect: Callable[[Any, list[Any]], Any]
) -> Timed:
    """`connect(graph, sources)` adds the rest. The result is what it returns."""
    from gnuradio import blocks, gr

    graph, path = gr.top_block(), str(load.planar_file)
    spans = [(c * load.samples, load.samples) for c in range(antennas)]
    made = connect(graph, [blocks.file_source(8, path, False, *span) for span in spans])
    return time_once(graph.run)._replace(result=made)


def translating_filters(graph: Any, sources: list[Any]) -> None:
    """Each gives about two samples for each hertz of its channel."""
    from gnuradio import blocks, filter

    for centre, width in CHANNELS:
        taps = filter.firdes.low_pass(1, 1, 0.75 * width, 0.5 * width)
        for source in sources:
            tuner = filter.freq_xlating_fir_filter_ccf(int(0.5 / width), taps, centre, 1)
            graph.connect(source, tuner, blocks.null_sink(8))


def scanner_block(graph: Any, sources: list[Any]) -> Any:
    from ..._blocks import scanner

    block = scanner(len(sources), RATE)
    for port, source in enumerate(sources):
        graph.connect(source, (block, port))
    return block


def run_case(plan: Plan, load: Workload, sent: int) -> Result:
    import pmt

    def through_block() -> Timed:
        timed = time_flowgraph(load, load.channels, scanner_block)
        return timed._replace(result=pmt.to_python(timed.result.status())["transmissions"])

    def through_command() -> Timed:
        folder = load.folder / "transmissions"
        shutil.rmtree(folder, ignore_errors=True)
        timed = time_command(
            ["scan", load.recording, "--rate", RATE, "-o", folder, "--no-describe"]
        )
        return timed._replace(result=len(list(folder.glob("*.sigmf-meta"))))

    def accuracy(found: int) -> str:
        return f"{found} found of {sent} sent"

    x = load.array
    entries = [
        Entry("translating filters", lambda: time_flowgraph(load, len(x), translating_filters)),
        Entry("on one antenna only", lambda: time_flowgraph(load, 1, translating_filters)),
        Entry("block", through_block, accuracy),
        Entry("Python", lambda: len(scan(x, RATE)), accuracy),
        Entry("command", through_command, accuracy),
    ]
    seconds = load.samples / RATE
    result = race(
        plan, f"scanner: {len(x)} channels at 2.4 MS/s, {seconds:.1f} s", load.samples, entries
    )
    for row in result.rows:
        row.accuracy = ", ".join(
            filter(None, [f"{seconds / row.cpu:.1f}x real time", row.accuracy])
        )
    return result


def run(plan: Plan) -> Iterator[Result]:
    for antennas in plan.channels or [5]:
        for samples in plan.samples or [USUAL_SAMPLES]:
            yield run_case(plan, *traffic(plan, antennas, samples))
