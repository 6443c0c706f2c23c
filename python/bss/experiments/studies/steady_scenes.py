# SPDX-License-Identifier: GPL-3.0-or-later
"""How often the default separator fails on random, ordinary scenes, and whether it says so."""

from collections.abc import Iterator

import numpy as np
from scipy import fft, signal
from scipy.optimize import linear_sum_assignment

from ...separation import separate
from .. import Experiment, Finding, Plot, Row, Table

ABOUT = """One to five signals share a channel on 2 to 8 antennas, each 5 to 35 dB over noise that
differs by up to 3 dB between antennas. The channel is 0.5% to 40% of the band, anywhere in it, and
the record holds 2,000 to 16,000 independent samples. The signals are PSK, QAM, FSK, FM, AM, on-off
keying, chirps or one of Gaussian noise. Half of the scenes pass a channel filter, and half a
receiver with DC, an I/Q image and 10 bits. Real scenes have real signals, mixing and noise.

A signal is recovered if its SINR is within 3 dB of the best fixed combiner's, or over 20 dB.
Signals for which that combiner gets under 10 dB are not scored, and nor is their scene's count."""

KINDS = ("psk", "qam", "fsk", "fm", "am", "ook", "chirp", "noise")
STEP = 8  # samples a symbol, before a signal is brought to its width
SCORED_DB, PLENTY_DB, SLACK_DB, CEILING_DB = 10, 20, 3, 30
# What is counted, and the share that it should reach (True) or stay under (False).
TARGETS = {
    "recovered": (0.97, True),
    "count right": (0.95, True),
    "failed unwarned": (0.01, False),
    "warned for nothing": (0.05, False),
    "sinr_db within 3 dB": (0.90, True),
    "sinr_db 6 dB too high": (0.01, False),
}


def normal(rng: np.random.Generator, shape: tuple[int, ...], real: bool = False) -> np.ndarray:
    return rng.normal(size=shape) if real else rng.normal(size=(*shape, 2)) @ [1, 1j] / 2**0.5


def baseband(rng: np.random.Generator, kind: str, symbols: int) -> np.ndarray:
    """`STEP` samples a symbol, about 1.4 times the symbol rate wide."""

    def smooth(values: np.ndarray) -> np.ndarray:
        return signal.resample_poly(values, STEP, 1, window=("kaiser", rng.uniform(3, 9)))

    def turn(cycles: np.ndarray) -> np.ndarray:
        return np.exp(2j * np.pi * np.cumsum(cycles) / STEP)

    if kind == "psk":
        return smooth(np.exp(2j * np.pi * rng.integers(8, size=symbols) / rng.choice([2, 4, 8])))
    if kind == "qam":
        return smooth((rng.integers(4, size=(symbols, 2)) - 1.5) @ [1, 1j])
    if kind == "noise":
        return smooth(normal(rng, (symbols,)))
    if kind == "chirp":
        return turn(signal.sawtooth(np.arange(symbols * STEP) / STEP / rng.uniform(5, 20)) / 2)
    if kind in ("fm", "am"):
        audio = np.tanh(smooth(rng.normal(size=symbols)) / 2)
        return turn(audio / 2) if kind == "fm" else 1 + audio + 0j
    bits = np.convolve(np.repeat(rng.integers(2, size=symbols), STEP), np.hanning(7) / 3, "same")
    return turn((bits - 0.5) * rng.uniform(0.5, 1)) if kind == "fsk" else bits + 0j


def scene(rng: np.random.Generator, real: bool) -> tuple[np.ndarray, np.ndarray]:
    """The channels, and the sources as they hold them."""
    antennas = int(rng.choice([2, 3, 4, 6, 8], p=[0.3, 0.2, 0.3, 0.1, 0.1]))
    count = int(rng.integers(min(antennas, 5))) + 1
    width = 0.005 * 80 ** rng.random() / (2 if real else 1)
    n = fft.next_fast_len(int(min(2000 * 8 ** rng.random() / width, 400_000)))
    centre = rng.uniform(width, 0.5 - width) if real else rng.uniform(width - 0.5, 0.5 - width)
    kinds = [rng.choice(KINDS if i == 0 else KINDS[:-1]) for i in range(count)]
    rows = []
    for kind in kinds:
        wave = signal.resample(baseband(rng, kind, int(n * width * rng.uniform(0.4, 0.7))), n)
        cycles = centre + width * rng.uniform(-0.15, 0.15)
        wave *= np.exp(2j * np.pi * (cycles * np.arange(n) + rng.random()))
        rows.append(wave.real if real else wave)
    sources = np.array(rows) / np.std(rows, axis=1, keepdims=True)

    mixing = normal(rng, (antennas, count), real)
    mixing *= 10 ** rng.uniform(0.25, 1.75, count) * antennas**0.5 / np.linalg.norm(mixing, axis=0)
    gains = 10 ** rng.uniform(-0.075, 0.075, (antennas, 1))
    x = mixing @ sources + gains * normal(rng, (antennas, n), real)
    if rng.random() < 0.5:
        x += 0.1 * x.std() * normal(rng, (antennas, 1), real)
        x += 0 if real else 0.005 * normal(rng, (antennas, 1)) * x.conj()
        step = 8 * x.std() / 512
        x = step * np.round(x / step)
    if rng.random() < 0.5:
        taps = signal.firwin(101, min(max(width * rng.uniform(0.8, 1.5), 0.04), 0.45), fs=1)
        taps = taps * np.exp(2j * np.pi * centre * np.arange(-50, 51))
        taps = (2 * taps.real if real else taps)[None]
        x, sources = (signal.oaconvolve(y, taps, "same", axes=1) for y in (x, sources))
    return x, sources


def sinr_db(sources: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Sources x outputs."""
    lengths = np.outer(np.linalg.norm(sources, axis=1), np.linalg.norm(outputs, axis=1)) + 1e-30
    share = np.clip((np.abs(sources @ outputs.conj().T) / lengths) ** 2, 1e-6, 1 - 1e-6)
    return 10 * np.log10(share / (1 - share))


def trial(rng: np.random.Generator, samples: str) -> Iterator[Row]:
    x, sources = scene(rng, samples == "real")
    found = separate(x)
    x -= x.mean(axis=1, keepdims=True)
    best = np.linalg.solve(x @ x.conj().T, x @ sources.conj().T).conj().T @ x
    oracle = np.diag(sinr_db(sources, best))
    enough = np.minimum(oracle - SLACK_DB, PLENTY_DB)

    table = sinr_db(sources, found.sources)
    served = np.zeros(len(sources), bool)
    good = (table >= enough[:, None]) & (oracle >= SCORED_DB)[:, None]
    pairs = linear_sum_assignment(good, maximize=True)
    served[pairs[0]] = good[pairs]
    recovered = bool(np.all(served | (oracle < SCORED_DB)))
    warned = "warning" in found.status
    row: dict[str, object] = {"recovered": int(recovered)}
    row["failed unwarned"] = int(not recovered and not warned)
    if oracle.min() >= SCORED_DB:
        row["count right"] = int(len(found.sources) == len(sources))
        if recovered:
            row["warned for nothing"] = int(warned)
    yield row

    claims = np.minimum(found.status["sinr_db"], CEILING_DB)
    for claim, true in zip(claims, np.minimum(table.max(axis=0), CEILING_DB), strict=True):
        row = {"sinr_db 6 dB too high": int(claim > max(true, 0) + 6)}
        if true > 5:
            row["sinr_db within 3 dB"] = int(abs(claim - true) <= 3)
        yield row


def findings(table: Table) -> Iterator[Finding]:
    for samples in ("complex", "real"):
        for column, (target, at_least) in TARGETS.items():
            share = table.mean(column, samples=samples)
            wanted = f"{'at least' if at_least else 'at most'} {target:.0%}"
            yield Finding(f"{samples}: {column} (should be {wanted})", "", "", f"{share:.1%}")


EXPERIMENT = Experiment(
    title="The default separator on random scenes",
    trial=trial,
    sweep={"samples": ["complex", "real"]},
    trials=500,
    about=ABOUT,
    plots=[Plot(x="samples", y="recovered", by=None)],
    findings=findings,
)
