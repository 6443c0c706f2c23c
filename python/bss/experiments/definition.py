# SPDX-License-Identifier: GPL-3.0-or-later
"""What an experiment's file declares."""

import itertools
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .table import STATISTICS, Row, Table


@dataclass(frozen=True)
class Plot:
    """Column `y` against column `x`, with a curve and a 95% band for each value of `by`."""

    x: str
    y: str
    by: str | None = "method"
    where: Mapping[str, Any] = field(default_factory=dict)
    """Keeps the rows that match, as `Table.where` does."""
    statistic: str = "mean"
    """`mean`, `median`, or `mean_db`: the mean of decibel values, taken as powers."""
    title: str = ""
    log: bool = False
    paper: Mapping[Any, float] = field(default_factory=dict)
    """The paper's stated values, by x."""

    def __post_init__(self) -> None:
        if self.statistic not in STATISTICS:
            raise ValueError(
                f"no statistic '{self.statistic}'; choose from {', '.join(STATISTICS)}"
            )


@dataclass(frozen=True)
class Finding:
    """One claim of a paper, beside what was measured."""

    claim: str
    paper: float | str
    """Empty where the study is of no paper."""
    measured: float | str
    """By our run of the paper's method."""
    default: float | str | None = None
    """By our default method."""
    agrees: bool | None = None
    """Whether `measured` bears the claim out; None if there is no telling."""


@dataclass(frozen=True)
class Experiment:
    """A study. Its file assigns one to the name `EXPERIMENT`."""

    title: str
    trial: Callable[..., Iterable[Row]]
    """`trial(rng, **point)` yields rows, and takes all its randomness from the NumPy generator."""
    sweep: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """The values of each parameter. Every combination is a point, and gets `trials` trials."""
    trials: int = 100
    about: str = ""
    """The scenario, for the report. A blank line starts a paragraph."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """What to call each column on an axis."""
    plots: Sequence[Plot] = ()
    findings: Callable[[Table], Iterable[Finding]] = lambda table: ()
    tables: Callable[[Table], Mapping[str, Sequence[Row]]] = lambda table: {}
    """Further tables for the report, by title."""

    def points(self) -> list[dict[str, Any]]:
        combinations = itertools.product(*self.sweep.values())
        return [dict(zip(self.sweep, values, strict=True)) for values in combinations]

    def label(self, column: str) -> str:
        return self.labels.get(column, column)


class Stopwatch:
    """`with Stopwatch() as watch:` leaves in `watch.ms` the CPU time that this thread took."""

    ms = 0.0

    def __enter__(self) -> "Stopwatch":
        self._start = time.thread_time()
        return self

    def __exit__(self, *exception: object) -> None:
        self.ms = 1e3 * (time.thread_time() - self._start)
