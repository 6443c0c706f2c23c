# SPDX-License-Identifier: GPL-3.0-or-later
"""The PSK receiver, told nothing, beside Symbol Sync and a Costas loop that are told everything."""

import shutil
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ... import psk
from ...metrics import source_error_rates
from ...recordings import read_recording
from ...scenes import Scene, alike, simulate
from ..interfaces import through_program, time_command
from ..timing import Entry, Plan, Result, Timed, race, time_once
from ..workload import Workload, from_arrays

SAMPLES_PER_SYMBOL, ROLL_OFF, FILTERS = 4, 0.35, 32
USUAL_SAMPLES = 4_000_000
# Title, Es/N0 in dB, and each signal's carrier in cycles a sample and its timing in symbols.
CASES = [
    ("one QPSK", 10, [0.0005], [0.3]),
    ("two equal QPSK on one antenna", 18, [0.0005, -0.003], [0.3, 0.7]),
]


def stock_chain() -> list[Any]:
    from gnuradio import digital, filter

    rate = FILTERS * SAMPLES_PER_SYMBOL
    taps = filter.firdes.root_raised_cosine(FILTERS, rate, 1, ROLL_OFF, 11 * rate)
    timing = digital.symbol_sync_cc(
        digital.TED_SIGNAL_TIMES_SLOPE_ML,
        SAMPLES_PER_SYMBOL,
        loop_bw=0.005,
        damping_factor=1,
        ted_gain=0.3,
        max_deviation=0.002,
        osps=1,
        slicer=digital.constellation_qpsk().base(),
        interp_type=digital.IR_PFB_MF,
        n_filters=FILTERS,
        taps=taps,
    )
    return [timing, digital.costas_loop_cc(0.02, 4)]


def through_blocks(load: Workload, make: Callable[[], list[Any]], outputs: int) -> Timed:
    from gnuradio import blocks, gr

    graph, chain = gr.top_block(), make()
    graph.connect(blocks.file_source(gr.sizeof_gr_complex, str(load.planar_file)), *chain)
    files = [load.folder / f"symbols{port}" for port in range(outputs)]
    sinks = [blocks.file_sink(gr.sizeof_gr_complex, str(file)) for file in files]
    for port, sink in enumerate(sinks):
        graph.connect((chain[-1], port), sink)
    timed = time_once(graph.run)
    for sink in sinks:
        sink.do_update()
    return timed._replace(result=[np.fromfile(file, np.complex64) for file in files])


def through_command(load: Workload) -> Timed:
    folder = load.folder / "signals"
    shutil.rmtree(folder, ignore_errors=True)
    timed = time_command(["psk", load.recording, "--rate", 1, "-o", folder])
    return timed._replace(result=[read_recording(f)[0] for f in folder.glob("*.sigmf-meta")])


def run_case(plan: Plan, title: str, scene: Scene) -> Result:
    from ..._blocks import psk_receiver

    load = from_arrays(plan, scene.mixture, scene.sources)
    load.scored = load.samples
    in_c = through_program("C", "gr_bss_bench_psk", load)

    def accuracy(streams: list[np.ndarray]) -> str:
        rates = source_error_rates([np.trim_zeros(s, "b") for s in streams], scene.bits, "qpsk")
        return "BER " + ", ".join(f"{rate:.1e}" for rate in rates)

    ways: dict[str, Callable[[], Any]] = {
        "Symbol Sync, Costas": lambda: through_blocks(load, stock_chain, 1),
        "C": in_c.run,
        "block": lambda: through_blocks(load, lambda: [psk_receiver(1, 1, 4)], load.sources),
        "Python": lambda: [signal.symbols for signal in psk.receive(load.array, 1)],
        "command": lambda: through_command(load),
    }
    entries = [Entry(name, way, accuracy) for name, way in ways.items()]
    result = race(plan, f"psk: {title}, {load.samples:,} samples", load.samples, entries)
    for row in result.rows:
        row.accuracy += f", {load.samples / SAMPLES_PER_SYMBOL / row.cpu / 1e6:.2f} MBd"
    return result


def run(plan: Plan) -> Iterator[Result]:
    for title, esn0_db, carriers, timings in CASES:
        count = len(carriers)
        signals = alike(["qpsk"] * count, frequency=carriers, timing=timings, rolloff=ROLL_OFF)
        snr_db = esn0_db + 10 * np.log10(count / SAMPLES_PER_SYMBOL)
        for samples in plan.samples or [USUAL_SAMPLES]:
            scene = simulate(
                signals, 1, samples, matrix=[[1] * count], snr_db=snr_db, seed=plan.seed
            )
            yield run_case(plan, f"{title} at {esn0_db} dB", scene)
