# SPDX-License-Identifier: GPL-3.0-or-later
"""GPS under a jammer: the Jammer Canceller beside power inversion."""

from collections.abc import Iterator

import numpy as np

from ...jammers import cancel_jammers
from .. import Experiment, Finding, Plot, Row, Table
from ._gnss import FILTERS, JAMMERS, cn0_db_hz, jammed_scene, power_inversion

OURS, PEER = "canceller", "power inversion"
ANTENNAS = [1, 2, 4]
# With matched filters every jammer is tried, and with the others the wide ones.
CASES = [f"{jammer}, matched" for jammer in JAMMERS]
CASES += [f"{jammer}, {kind}" for jammer in ("noise", "sweep") for kind in FILTERS[1:]]

PLOTTED = ["sweep, matched", "noise, matched", "noise, Chebyshev"]

ABOUT = """Four C/A codes at 45 dB-Hz and one jammer 35 dB over the noise, for 32 ms at 4.092 MS/s.
Each has a random phase at every antenna. Sweeps cover 2.4 MHz in 1 ms or in 10 us, and pulses last
10 us in every 100. The antennas' filters are matched, or span 2% in width.

C/N0 is that at a correlator which knows each code, delay and Doppler shift; a row is one satellite.
Power inversion has one weight for each antenna, from the covariance of the whole recording. The
oracle knows the jammer's direction and the filters, and keeps its null on throughout."""


def trial(rng: np.random.Generator, antennas: int, case: str) -> Iterator[Row]:
    jammer, filters = case.split(", ")
    scene = jammed_scene(rng, antennas, [jammer], filters)
    outputs = {
        "no jammer": scene.unjammed,
        "first antenna": scene.samples[0],
        "oracle": scene.oracle,
        PEER: power_inversion(scene.samples),
        OURS: cancel_jammers(scene.samples).samples[0],
    }
    for method, output in outputs.items():
        for cn0 in cn0_db_hz(output, scene.replicas):
            yield {"method": method, "cn0_db_hz": float(cn0)}


def tables(table: Table) -> dict[str, list[Row]]:
    def row(antennas: int, case: str) -> Row:
        entries: dict[str, object] = {"antennas": antennas, "case": case}
        for method in ("no jammer", "oracle", PEER, OURS):
            values = table.values("cn0_db_hz", antennas=antennas, case=case, method=method)
            entries[f"{method}: mean"] = float(np.mean(values))
            if method != "no jammer":
                entries[f"{method}: median"] = float(np.median(values))
                entries[f"{method}: 5th percentile"] = float(np.quantile(values, 0.05))
        return entries

    return {"C/N0 in dB-Hz": [row(antennas, case) for antennas in ANTENNAS for case in CASES]}


def findings(table: Table) -> Iterator[Finding]:
    for antennas in ANTENNAS[1:]:
        for case in CASES:
            ours, peer = (
                table.mean("cn0_db_hz", antennas=antennas, case=case, method=method)
                for method in (OURS, PEER)
            )
            yield Finding(f"Power inversion's C/N0, {antennas} antennas: {case}", "", peer, ours)


EXPERIMENT = Experiment(
    title="C/A codes under a jammer",
    about=ABOUT,
    trial=trial,
    sweep={"antennas": ANTENNAS, "case": CASES},
    trials=20,
    labels={"cn0_db_hz": "C/N0 (dB-Hz)"},
    plots=[Plot("antennas", "cn0_db_hz", where={"case": case}, title=case) for case in PLOTTED],
    findings=findings,
    tables=tables,
)
