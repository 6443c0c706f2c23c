# SPDX-License-Identifier: GPL-3.0-or-later
"""Bit errors in two QPSK signals on one antenna, against noise, power difference and timing."""

import math
from collections.abc import Iterator

import numpy as np

from ... import psk
from ...metrics import source_error_rates
from ...scenes import alike, simulate
from .. import Experiment, Finding, Plot, Row, Table

SAMPLES_PER_SYMBOL, SYMBOLS = 4, 10_000
MOST_OFFSET = 0.02  # symbol rates
USUAL = {"esn0_db": 12, "power_difference_db": 0, "timing_offset": 0.5}
VARIED: dict[str, list[float]] = {
    "esn0_db": [8, 10, 12, 14, 16],
    "power_difference_db": [1.5, 3, 6, 10],
    "timing_offset": [0, 0.125, 0.25],
}
CASES = {f"{name}={value:g}": {name: value} for name in VARIED for value in VARIED[name]}
BLIND, ALONE = "both at once, blind", "theory, if it were alone"
LEAST_BER = 1 / (8 * SYMBOLS)  # half an error in a trial

ABOUT = f"""\
Two QPSK signals of one symbol rate reach one antenna, with carriers up to {MOST_OFFSET:.0%} of that
rate from the centre. The receiver is told nothing. A trial has {SYMBOLS:,} symbols of each, and its
BER is the mean of the two, with a signal that is not found counting 0.5. The plots show medians,
and a trial with no errors as half an error.

Es/N0 is the weaker signal's. What a plot does not vary is {USUAL["esn0_db"]} dB, equal powers, and
clocks half a symbol apart. Where the clocks coincide, some pairs of symbols give the same sum, and
no receiver can tell them apart."""


def trial(rng: np.random.Generator, case: str) -> Iterator[Row]:
    point = USUAL | CASES[case]
    powers = np.array([1, 10 ** (point["power_difference_db"] / 10)])
    signals = alike(
        ["qpsk", "qpsk"],
        samples_per_symbol=SAMPLES_PER_SYMBOL,
        amplitude=np.sqrt(powers),
        frequency=rng.uniform(-MOST_OFFSET, MOST_OFFSET, 2) / SAMPLES_PER_SYMBOL,
        timing=(rng.random() + np.array([0, point["timing_offset"]])) % 1,
    )
    snr_db = point["esn0_db"] + 10 * np.log10(powers.sum() / SAMPLES_PER_SYMBOL)
    channel = {"matrix": [[1, 1]], "snr_db": snr_db, "seed": int(rng.integers(2**31))}
    scene = simulate(signals, 1, SAMPLES_PER_SYMBOL * SYMBOLS, real=False, **channel)
    found = psk.receive(scene.mixture, 1.0)
    rates = source_error_rates([signal.symbols for signal in found], scene.bits, "qpsk")
    alone = [math.erfc(math.sqrt(p * 10 ** (point["esn0_db"] / 10) / 2)) / 2 for p in powers]
    for receiver, ber in ((BLIND, np.mean(rates)), (ALONE, np.mean(alone))):
        yield point | {"receiver": receiver, "ber": max(float(ber), LEAST_BER)}


def findings(table: Table) -> Iterator[Finding]:
    rates = table.where(receiver=BLIND, **USUAL).values("ber")
    measured = (
        f"median BER {np.median(rates):.1e}; under 2% in {np.mean(rates < 0.02):.0%} of trials"
    )
    yield Finding("Equal powers at 12 dB, half a symbol apart", "", "", measured)


def plot(name: str) -> Plot:
    others = {other: value for other, value in USUAL.items() if other != name}
    return Plot(name, "ber", by="receiver", where=others, statistic="median", log=True)


EXPERIMENT = Experiment(
    title="Two QPSK signals on one antenna",
    trial=trial,
    sweep={"case": list(CASES)},
    trials=50,
    about=ABOUT,
    labels={
        "esn0_db": "Es/N0, dB",
        "power_difference_db": "power difference, dB",
        "timing_offset": "clocks apart, symbols",
        "ber": "bit error rate",
    },
    plots=[plot(name) for name in USUAL],
    findings=findings,
)
