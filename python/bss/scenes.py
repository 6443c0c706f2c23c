# SPDX-License-Identifier: GPL-3.0-or-later
"""Simulated signals and channels, with their truth."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from .arrays import as_channels, run_whole
from .reports import Status

Signal = str | Mapping[str, Any]


@dataclass(frozen=True)
class Scene:
    """What the antennas heard, and the truth behind it."""

    mixture: np.ndarray
    """Channels x samples."""
    sources: np.ndarray
    """Sources x samples, as sent."""
    bits: list[np.ndarray]
    """Each source's bits, one to a byte; empty for a source that carries none."""
    mixing: np.ndarray
    """Channels x sources: the direct rays, as they stand at the end."""
    noise: float
    """Its power on each channel."""
    status: Status
    """All that is known, such as `powers`, `delays`, `bandwidths` and `first_symbol_at`."""


def _scene(mixture: np.ndarray, sources: np.ndarray, bits: list[np.ndarray], status: Any) -> Scene:
    mixing = status["mixing"] if mixture.dtype.kind == "c" else status["mixing"].real
    return Scene(mixture, sources, bits, mixing, status["noise"], status)


def alike(signals: Iterable[Signal], **options: Any) -> list[dict[str, Any]]:
    """`signals`, each with those of the options that its waveform has and that it leaves open.

    A list gives one value to each signal, unless it is empty.
    """
    described = [{"waveform": s} if isinstance(s, str) else dict(s) for s in signals]
    waveforms = _core.waveforms()
    for name, value in options.items():
        if not any(name in waveform["options"] for waveform in waveforms.values()):
            raise ValueError(f"no waveform has an option '{name}'")
        values = value if np.ndim(value) else [value] * len(described)
        if len(values) not in (0, len(described)):
            raise ValueError(f"{name} has {len(values)} entries for {len(described)} signals")
        for signal, one in zip(described, values, strict=False):
            waveform = waveforms.get(signal.get("waveform", ""))
            if waveform and name in waveform["options"]:
                signal.setdefault(name, one)
    return described


def simulate(
    signals: Iterable[Signal], channels: int, samples: int, *, real: bool = False, **channel: Any
) -> Scene:
    """Transmit `signals` to `channels` antennas, at complex baseband or in a real passband.

    A signal is a name from `bss.waveforms()`, or a dictionary of `waveform` and its options. The
    other keywords are the channel's, as for `mix`; its `seed` also decides the signals.
    """
    if samples < 1:
        raise ValueError(f"samples must be at least 1, not {samples}")
    scene = _core.Scene(signals, channels, not real, channel)
    mixture, sources = scene.generate(samples)
    return _scene(mixture, sources, scene.take_bits(), scene.report())


def mix(sources: ArrayLike, channels: int | None = None, **channel: Any) -> Scene:
    """Pass your own `sources`, sources x samples, through a simulated channel.

    Keywords: `matrix` or `model`, `condition`, `snr_db`, `drift`, `doppler`, `rice`, `delays`,
    `echo_db`, `echo_earliest`, `echo_latest` and `seed`. The SNR refers to the sources' measured
    powers.
    """
    sent = as_channels(sources)
    matrix = channel.get("matrix")
    if channels is None:
        channels = len(sent) if matrix is None else len(matrix)
    if sent.dtype.kind != "c" and matrix is not None and np.iscomplexobj(matrix):
        sent = sent.astype(np.complex64)
    if channel.get("powers") is None:
        channel["powers"] = [np.mean(np.square(np.abs(row), dtype=float)) for row in sent]
        if not np.isfinite(channel["powers"]).all():
            raise ValueError("the sources must be finite")
    stream = _core.mixing_channel(len(sent), channels, sent.dtype.kind == "c", channel)
    mixture = run_whole(stream, sent)
    return _scene(mixture, sent, [np.zeros(0, np.uint8) for _ in sent], stream.report())
