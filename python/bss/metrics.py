# SPDX-License-Identifier: GPL-3.0-or-later
"""How good a separation is, judged against the truth.

Each metric works out the order, lag and rotation of what it is given.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from .arrays import as_channels, for_core

MAX_LAG: int = _core.USUAL_MAX_LAG
EDGE_SYMBOLS, MOST_BITS_PER_SYMBOL = 8, 4


@dataclass(frozen=True)
class Score:
    """One entry for each true source."""

    sinr_db: np.ndarray
    """Within +-150 dB. A source left without an output has -150."""
    correlation: np.ndarray
    order: np.ndarray
    """The output that carries each source, or -1."""
    lags: np.ndarray
    gains: np.ndarray
    """`outputs[order[i]][n]` is about `gains[i] * sources[i][n - lags[i]]`."""


@dataclass(frozen=True)
class MixingScore:
    pi: float
    """The performance index; 0 is perfect."""
    pi_squared: float
    """The same on squared entries."""
    nmse_db: float
    """Between matched unit columns. A missed or extra column costs 1."""


@dataclass(frozen=True)
class BitErrors:
    """One entry for each output."""

    errors: np.ndarray
    bits: np.ndarray
    sources: np.ndarray
    """The source that each output carried at the end, or -1."""
    lags: np.ndarray
    """In symbols."""
    rotations: np.ndarray
    """In radians."""

    @property
    def rate(self) -> np.ndarray:
        """0.5 where no bits could be compared."""
        return np.where(self.bits > 0, self.errors / np.maximum(self.bits, 1), 0.5)


def _finite(x: ArrayLike, name: str) -> np.ndarray:
    array = for_core(as_channels(x))
    if not all(np.isfinite(row.view(np.float32)).all() for row in array):
        raise ValueError(f"the {name} must be finite")
    return array


def _comparable(signals: ArrayLike, sources: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    x, s = _finite(signals, "signals"), _finite(sources, "sources")
    if x.shape[1] != s.shape[1]:
        raise ValueError(f"the signals have {x.shape[1]} samples and the sources {s.shape[1]}")
    dtype = np.result_type(x, s)
    return x.astype(dtype, copy=False), s.astype(dtype, copy=False)


def score(
    outputs: ArrayLike, sources: ArrayLike, *, max_lag: int = MAX_LAG, taps: int = 1
) -> Score:
    """Match `outputs` to the true `sources`, and fit each source to its output by least squares.

    With an odd number of `taps`, a filter of that length between the two is forgiven.
    """
    rows = _core.score_outputs(*_comparable(outputs, sources), max_lag, taps)
    return Score(*map(np.array, zip(*rows, strict=True)))


def oracle_sinr(
    mixture: ArrayLike, sources: ArrayLike, *, max_lag: int = MAX_LAG, taps: int = 1
) -> np.ndarray:
    """Each source's SINR in dB from the best linear combiner, fitted with the truth in hand.

    The combiner removes whole-sample delays between the antennas, and has `taps` taps on each.
    """
    return np.array(_core.score_oracle(*_comparable(mixture, sources), max_lag, taps))


def oracle_gap(
    outputs: ArrayLike,
    mixture: ArrayLike,
    sources: ArrayLike,
    *,
    max_lag: int = MAX_LAG,
    taps: int = 1,
) -> float:
    """The dB by which the outputs' SINR falls short of `oracle_sinr`, averaged over the sources."""
    best = oracle_sinr(mixture, sources, max_lag=max_lag, taps=taps)
    return float(np.mean(best - score(outputs, sources, max_lag=max_lag, taps=taps).sinr_db))


def performance_index(unmixing: ArrayLike, mixing: ArrayLike, *, squared: bool = False) -> float:
    """Of P = unmixing x true mixing: the rows' mean of sum|p| / max|p| - 1, plus the columns'."""
    plain, on_squares = _core.performance_index(np.atleast_2d(unmixing) @ np.atleast_2d(mixing))
    return float(on_squares if squared else plain)


def score_mixing(estimate: ArrayLike, truth: ArrayLike, powers: ArrayLike = ()) -> MixingScore:
    """Compare two mixing matrices, channels x sources. `powers` are the true sources', if not 1."""
    return MixingScore(*_core.score_mixing(estimate, truth, np.ravel(powers).tolist()))


def overlap_levels(centres: ArrayLike, widths: ArrayLike) -> np.ndarray:
    """For each band, the part of it that other bands cover. The scene's level is the greatest."""
    return np.array(_core.overlap_levels(np.ravel(centres).tolist(), np.ravel(widths).tolist()))


def bit_errors(
    symbols: ArrayLike,
    bits: Sequence[ArrayLike],
    modulation: str | Sequence[str],
    *,
    max_lag: int = MAX_LAG,
) -> BitErrors:
    """Decide `symbols`, outputs x symbols, and count errors against each source's true `bits`.

    `modulation` is one name, or one for each source. For "gmsk", give demodulated frequencies.
    """
    truths = [np.asarray(row) for row in bits]
    if any(row.ndim != 1 or not np.isin(row, (0, 1)).all() for row in truths):
        raise ValueError("bits must hold one row of zeros and ones for each source")
    names = [modulation] * len(truths) if isinstance(modulation, str) else modulation
    if len(names) != len(truths):
        raise ValueError(f"there are {len(names)} modulations for {len(truths)} sources")
    named = list(zip(names, truths, strict=True))
    rows = _core.count_errors(_finite(symbols, "symbols"), named, max_lag)
    return BitErrors(*map(np.array, zip(*rows, strict=True)))


def source_error_rates(
    streams: Sequence[np.ndarray], bits: Sequence[np.ndarray], modulation: str
) -> list[float]:
    """Each source's BER on the stream of symbols that carries it best. A missed bit is half wrong.

    The symbols that the ends of a record cut into are left out.
    """
    whole = [stream[EDGE_SYMBOLS:-EDGE_SYMBOLS] for stream in streams]

    def rate(stream: np.ndarray, sent: np.ndarray) -> float:
        counted = bit_errors(stream, [sent], modulation)
        missed = max(len(sent) - 4 * EDGE_SYMBOLS * MOST_BITS_PER_SYMBOL - counted.bits[0], 0)
        return float((counted.errors[0] + missed / 2) / max(counted.bits[0] + missed, 1))

    return [min((rate(s, sent) for s in whole if s.size), default=0.5) for sent in bits]
