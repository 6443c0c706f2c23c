# SPDX-License-Identifier: GPL-3.0-or-later
"""The time and memory of each subcommand that reads recordings, as its input grows."""

import shutil
from collections.abc import Iterator
from typing import Any

from ... import ais
from ..interfaces import through_command, time_command
from ..timing import Entry, Plan, Result, Timed, race
from ..workload import Workload, from_scene
from . import scanner
from .methods import workload_maker

USUAL_SAMPLES = (1_000_000, 10_000_000)
AIS_RATE, AIS_SLOTS = 96e3, 375
ITSELF = "ITSELF"


def ais_traffic(plan: Plan, samples: int) -> Workload:
    """The same ten seconds, again and again."""
    x = ais.traffic(AIS_SLOTS, AIS_RATE, seed=plan.seed, group=1, load=0.3).samples.reshape(1, -1)
    pieces = [(x[:, : samples - start],) * 2 for start in range(0, samples, x.size)]
    return Workload(plan, lambda: pieces, samples)


def through_subcommand(name: str, load: Workload, *flags: Any) -> Entry:
    """ITSELF among the flags stands for the recording."""
    results = load.folder / "results"

    def run() -> Timed:
        shutil.rmtree(results, ignore_errors=True)
        output = ["-o", results / "out"] if name in ("cancel", "scan", "psk", "train") else []
        more = [load.recording if flag == ITSELF else flag for flag in flags]
        return time_command([name, load.recording, *output, *more])

    return Entry(f"{load.samples:,} samples", run, None, load.samples)


def run(plan: Plan) -> Iterator[Result]:
    sizes = plan.samples or USUAL_SAMPLES
    for channels in plan.channels or [4]:
        for method in plan.methods or ["auto"]:
            loads = [workload_maker(method)(plan, channels, samples) for samples in sizes]
            entries = [through_command(load, method, str(load)) for load in loads]
            yield race(plan, f"scaling: gr_bss separate --method {method}", 0, entries)
        if not plan.methods:
            yield from run_the_others(plan, channels)


def run_the_others(plan: Plan, channels: int) -> Iterator[Result]:
    def case(name: str, loads: list[Workload], *flags: Any) -> Result:
        entries = [through_subcommand(name, load, *flags) for load in loads]
        return race(plan, f"scaling: gr_bss {name}, channels: {loads[0].channels}", 0, entries)

    sizes = plan.samples or USUAL_SAMPLES
    bands = [scanner.traffic(plan, channels, samples)[0] for samples in sizes]
    yield case("scan", bands, "--rate", scanner.RATE)
    yield case("cancel", bands)
    yield case("info", bands)
    yield case("score", bands, ITSELF)
    lone = [from_scene(plan, ["qpsk"], 1, samples, real=False, snr_db=10) for samples in sizes]
    yield case("psk", lone, "--rate", 1)
    yield case("train", lone, "--truth", ITSELF, "--epochs", 1)
    yield case("ais", [ais_traffic(plan, samples) for samples in sizes], "--rate", AIS_RATE)
