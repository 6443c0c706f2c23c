# SPDX-License-Identifier: GPL-3.0-or-later
"""Hours of keyed, drifting traffic through the Separator, the Scanner and the PSK receiver."""

import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import fft

from ... import _core, psk
from ...scanning import Scanner
from ...scenes import simulate
from ..stopwatch import peak_bytes
from ..timing import Plan, Result, Row

RATE, ANTENNAS = 48e3, 2
USUAL_SAMPLES = round(600 * RATE)
STAGES = 8
SPELL, BURST, BURSTS_A_SPELL = 1 << 20, 1 << 16, 4
GUARD = 4096  # samples of silence at each end of a burst, and of a spell
SAMPLES_PER_SYMBOL = 10
CHANNELS = (-0.2, 0.15)  # cycles a sample
CARRIER_ERROR = 0.005
SNR_DB = (12, 25)  # in the whole band
CLOCK_ERROR = 1e-7  # of the second radio
NOISE_SWING_DB, NOISE_PERIOD = 3, 3600 * RATE
GOOD_SINR_DB = 10
EDGE_TOLERANCE = 2000  # samples


class Burst(NamedTuple):
    start: int
    samples: np.ndarray


class Spell(NamedTuple):
    antennas: np.ndarray
    bursts: list[Burst]


Listener = Callable[[Spell], tuple[float, int]]
"""Takes the next spell. Returns its CPU seconds, and how many more bursts have come out right."""


def traffic(seed: int) -> Iterator[Spell]:
    """Every burst is from a new direction, so that the tables of transmitters never settle."""
    random = np.random.default_rng(seed)
    signal = {"waveform": "qpsk", "samples_per_symbol": SAMPLES_PER_SYMBOL}
    talk = simulate([signal], 1, SPELL, seed=seed).sources[0]
    noise = random.standard_normal((ANTENNAS, 4 * SPELL), np.float32).view(np.complex64)
    ticks = np.arange(BURST, dtype=np.float32)
    frequencies = fft.fftfreq(BURST + 2 * GUARD).astype(np.float32)
    slot = SPELL * len(CHANNELS) // BURSTS_A_SPELL
    for first in range(0, 1 << 62, SPELL):
        noise_db = NOISE_SWING_DB * np.sin(2 * np.pi * first / NOISE_PERIOD)
        at = random.integers(SPELL)
        x = noise[:, at : at + SPELL] * np.float32(np.sqrt(10 ** (noise_db / 10) / 2))
        whole, fraction = divmod(CLOCK_ERROR * first, 1)
        delay = phasors(-fraction * frequencies)
        bursts = []
        for n in range(BURSTS_A_SPELL):
            start = n % 2 * slot + int(random.integers(GUARD, slot - BURST - 2 * GUARD))
            carrier = random.choice(CHANNELS) + random.uniform(-CARRIER_ERROR, CARRIER_ERROR)
            at = random.integers(SPELL - BURST)
            sent = talk[at : at + BURST] * phasors(float(carrier) * ticks)
            gains = 10 ** (random.uniform(*SNR_DB) / 20) * phasors(random.random(ANTENNAS))
            late = fft.ifft(fft.fft(np.pad(sent, GUARD)) * delay)[GUARD:-GUARD]
            x[0, start : start + BURST] += gains[0] * sent
            x[1, start + int(whole) :][:BURST] += gains[1] * late
            bursts.append(Burst(first + start, sent))
        yield Spell(x, bursts)


def phasors(cycles: np.ndarray) -> np.ndarray:
    angles = (2 * np.pi * cycles).astype(np.float32)
    return np.cos(angles) + 1j * np.sin(angles)


def separator() -> Listener:
    """Right means whole on one output."""
    stream = _core.separator(ANTENNAS, True, 0, "auto", True, 0, {}, RATE)
    out = np.zeros((stream.capacity, 2 * SPELL), np.complex64)
    awaited: list[Burst] = []
    position = filled = 0

    def is_whole(burst: Burst, outputs: np.ndarray) -> bool:
        y = outputs[:, burst.start - position :][:, :BURST]
        signal = abs(y @ burst.samples.conj()) ** 2 / np.linalg.norm(burst.samples) ** 2
        error = np.linalg.norm(y, axis=1) ** 2 - signal
        return bool(np.any(signal > error * 10 ** (GOOD_SINR_DB / 10)))

    def hear(spell: Spell) -> tuple[float, int]:
        nonlocal filled, position, awaited
        began = time.process_time()
        filled += stream.process(spell.antennas, out[:, filled:])[1]
        stream.take_events()
        cpu, right = time.process_time() - began, 0
        if filled >= SPELL:
            right = sum(is_whole(burst, out[: stream.outputs]) for burst in awaited)
            filled, position = filled - SPELL, position + SPELL
            out[:, :filled] = out[:, SPELL : SPELL + filled]
        awaited = spell.bursts
        return cpu, right

    return hear


def by_edges(spans: Callable[[np.ndarray], list[tuple[float, float]]]) -> Listener:
    """Right means reported with its start and its end."""
    awaited: list[Burst] = []

    def hear(spell: Spell) -> tuple[float, int]:
        nonlocal awaited
        began = time.process_time()
        found = np.reshape(spans(spell.antennas), (-1, 2))
        cpu = time.process_time() - began

        def is_found(burst: Burst) -> bool:
            errors = abs(found - (burst.start, burst.start + BURST))
            return bool(np.any(errors.max(axis=1) < EDGE_TOLERANCE))

        right = sum(map(is_found, awaited + spell.bursts))
        awaited = [burst for burst in spell.bursts if not is_found(burst)]
        return cpu, right

    return hear


def scanner() -> Listener:
    process = Scanner(RATE, ANTENNAS).process
    return by_edges(lambda x: [(one.start, one.end) for one in process(x) if one.last])


def psk_receiver() -> Listener:
    process = psk.Receiver(RATE, ANTENNAS).process
    return by_edges(
        lambda x: [
            (one.start, one.start + one.count * RATE / one.symbol_rate)
            for one in process(x)
            if one.last
        ]
    )


def run(plan: Plan) -> Iterator[Result]:
    spells = max(max(plan.samples or [USUAL_SAMPLES]) // (STAGES * SPELL), 1)
    listeners = {"Separator": separator(), "Scanner": scanner(), "PSK receiver": psk_receiver()}
    rows: dict[str, list[Row]] = {name: [] for name in listeners}
    air = traffic(plan.seed)
    for stage in range(1, STAGES + 1):
        heard = [[hear(spell) for hear in listeners.values()] for spell in islice(air, spells)]
        title = f"up to {stage * spells * SPELL / RATE / 3600:.2f} h"
        for name, (cpu, right) in zip(listeners, np.sum(heard, axis=0), strict=True):
            accuracy = f"{right:.0f} of {spells * BURSTS_A_SPELL} bursts"
            rows[name].append(Row(title, spells * SPELL, cpu, cpu, 1, peak_bytes(), accuracy))
    for name in listeners:
        yield Result(f"endurance: the {name}, {ANTENNAS} antennas at 48 kS/s", rows[name])
