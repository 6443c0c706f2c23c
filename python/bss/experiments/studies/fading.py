# SPDX-License-Identifier: GPL-3.0-or-later
"""Two moving transmitters: how much of each does the default separator deliver?"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import scenes
from ...separation import separate
from .. import Experiment, Finding, Plot, Row, Table
from ._scoring import seed_from

WAVEFORMS = ["bpsk", "qpsk", "8psk", "16qam", "gmsk", "fm"]
PIECE, PIECES = 256, 300
SNR_DB = 28  # of the two together
WORTH_HAVING_DB, SLACK_DB, PLENTY_DB = 10, 3, 15


def piece_sinr_db(outputs: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Sources x outputs x pieces, after a straight line is fitted to the gain in each piece."""
    y, s = (rows.reshape(-1, PIECES, PIECE).astype(complex) for rows in (outputs, sources))
    lines = np.linalg.qr(s[..., None] * np.vander(np.linspace(-1, 1, PIECE), 2))[0]
    signal = np.sum(abs(np.einsum("sptl,opt->sopl", lines.conj(), y)) ** 2, -1)
    return 10 * np.log10((signal + 1e-12) / (np.sum(abs(y) ** 2, -1) - signal + 1e-9))


def oracle_db(scene: scenes.Scene, channel: dict[str, Any]) -> np.ndarray:
    """Sources x pieces, for MMSE weights from the true paths. A constant input shows those."""
    constants = np.eye(2, dtype=np.complex64)[..., None] * np.ones(PIECE * PIECES, np.float32)
    paths = np.array([scenes.mix(one, len(scene.mixture), **channel).mixture for one in constants])
    paths = paths[..., :: PIECE // 8]
    gram = np.einsum("sct,uct->tsu", paths.conj(), paths) / scene.noise
    errors = np.einsum("tss->st", np.linalg.inv(gram + np.eye(2))).real
    return 10 * np.log10(1 / errors.reshape(2, PIECES, -1).mean(-1) - 1)


def trial(rng: np.random.Generator, antennas: int, doppler: float) -> Iterator[Row]:
    signals: list[scenes.Signal] = [
        {"waveform": str(name), "frequency": rng.uniform(-0.01, 0.01)}
        for name in rng.choice(WAVEFORMS, 2)
    ]
    channel: dict[str, Any] = {"doppler": doppler, "seed": seed_from(rng)}
    scene = scenes.simulate(signals, antennas, PIECE * PIECES, snr_db=SNR_DB, **channel)
    found = separate(scene.mixture, 2)
    spreads = found.status.get("doppler", np.zeros(2))
    table = piece_sinr_db(found.sources, scene.sources)
    for got, best in zip(table, oracle_db(scene, channel), strict=True):
        good = (got >= np.minimum(best - SLACK_DB, PLENTY_DB))[:, best >= WORTH_HAVING_DB].mean(1)
        output = int(good.argmax())
        yield {
            "good_share": float(good[output]),
            "gap_db": float(np.mean(best - got[output])),
            "claim_error_db": float(found.status["sinr_db"][output] - got[output].mean()),
            "doppler_ratio": float(spreads[output] / doppler),
        }


SWEEP: dict[str, list[Any]] = {"antennas": [2, 4], "doppler": [2e-5, 1e-4, 3e-4]}


def findings(table: Table) -> Iterator[Finding]:
    for antennas, rows in table.groups("antennas").items():
        share = f"{rows.mean('good_share'):.1%}"
        yield Finding(f"Good pieces on {antennas} antennas", "", "", share)


def tables(table: Table) -> dict[str, list[Row]]:
    def summary(antennas: int, doppler: float) -> Row:
        at = table.where(antennas=antennas, doppler=doppler)
        return {
            "antennas": antennas,
            "Doppler": doppler,
            "good pieces": float(np.mean(at.values("good_share"))),
            "for the worst source": float(np.min(at.values("good_share"))),
            "dB below the oracle": float(np.mean(at.values("gap_db"))),
            "sinr_db within 3 dB": float(np.mean(np.abs(at.values("claim_error_db")) <= 3)),
            "Doppler over the truth": float(np.median(at.values("doppler_ratio"))),
        }

    return {"Results": [summary(a, d) for a in SWEEP["antennas"] for d in SWEEP["doppler"]]}


EXPERIMENT = Experiment(
    title="Two transmitters in Rayleigh fading",
    about=f"""Two signals share a channel, each one of {", ".join(WAVEFORMS)}, at 25 dB on average.
    Every path fades by itself. A piece of {PIECE} samples is good if it is on the source's own
    output, and within {SLACK_DB} dB of MMSE weights that know the paths, or over {PLENTY_DB} dB.
    Pieces in which those weights get under {WORTH_HAVING_DB} dB are left out.""",
    trial=trial,
    sweep=SWEEP,
    trials=16,
    labels={
        "doppler": "Doppler (cycles a sample)",
        "good_share": "share of pieces that are good",
        "gap_db": "SINR below the oracle (dB)",
    },
    plots=[Plot("doppler", "good_share", by="antennas"), Plot("doppler", "gap_db", by="antennas")],
    findings=findings,
    tables=tables,
)
