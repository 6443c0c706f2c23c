# SPDX-License-Identifier: GPL-3.0-or-later
"""The simulator's chirps and hoppers."""

import numpy as np
from gnuradio import bss
from numpy.testing import assert_allclose


def test_the_scenes_chirp_follows_its_formula():
    signal = {
        "waveform": "chirp",
        "frequency": -0.2,
        "chirp_rate": 1e-4,
        "period": 3000,
        "elapsed": 700,
    }
    sent = bss.simulate([signal], 1, 9000).sources[0]
    into_sweep = (np.arange(8999) + 700) % 3000 + 0.5
    assert_allclose(
        np.angle(sent[1:] / sent[:-1]) / (2 * np.pi), -0.2 + 1e-4 * into_sweep, atol=1e-5
    )


def test_the_scenes_hopper_dwells_on_its_tones():
    signal = {"waveform": "hopper", "data": "none", "dwell": 300, "tones": 4, "spacing": 0.1}
    sent = bss.simulate([signal], 1, 20_000).sources[0]
    tuning = np.round(np.angle(sent[1:] / sent[:-1]) / (2 * np.pi), 4)
    assert_allclose(np.unique(tuning), [-0.15, -0.05, 0.05, 0.15], atol=1e-6)
    assert np.gcd.reduce(np.diff(np.flatnonzero(np.diff(tuning)))) == 300
