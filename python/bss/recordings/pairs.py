# SPDX-License-Identifier: GPL-3.0-or-later
"""Real channels that may be I/Q pairs, in a file that does not say."""

from dataclasses import replace

import numpy as np

from .recording import Hints, Recording
from .stores import Paired

# I and Q have equal power and no correlation, so |mean z^2| / mean |z|^2 is near 0 for z = I + jQ.
# Two antennas that hear the same signals are far from that.
MOST_IMPROPRIETY_OF_IQ = 0.1
PROBES, PROBE_SAMPLES = 8, 8192


class AmbiguousPairs(ValueError):
    """A file's channels could be real signals, or I/Q pairs."""


def in_pairs(real: Recording) -> Recording:
    if real.channels % 2:
        raise ValueError(f"--iq needs channels in pairs, and there are {real.channels}")
    return replace(real, stores=[Paired(real)], fields={})


def taken_as_real(real: Recording, hints: Hints) -> Recording:
    """`real` itself, unless nobody has said what it holds and its samples look like I and Q."""
    if real.is_complex or real.channels % 2 or hints.iq is not None or not hints.ask:
        return real
    if _looks_like_iq(in_pairs(real)):
        raise AmbiguousPairs(
            f"its {real.channels} channels look like I/Q pairs; "
            "pass --iq if they are, or else --real"
        )
    real.notes.append(f"reading {real.channels} real channels; pass --iq if they are I/Q pairs")
    return real


def _looks_like_iq(pairs: Recording) -> bool:
    if pairs.samples == 0:
        return False
    step = max(pairs.samples // PROBES, PROBE_SAMPLES)
    z = np.hstack([pairs.read(start, PROBE_SAMPLES) for start in range(0, pairs.samples, step)])
    z = np.where(np.isfinite(z), z, 0).astype(complex)
    z -= z.mean(axis=1, keepdims=True)
    power, pseudo_power = np.sum(abs(z) ** 2, axis=1), abs(np.sum(z**2, axis=1))
    return bool(power.any() and np.all(pseudo_power <= MOST_IMPROPRIETY_OF_IQ * power))
