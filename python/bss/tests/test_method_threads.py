# SPDX-License-Identifier: GPL-3.0-or-later
"""The methods that share out their work give the same result on any number of threads."""

import numpy as np
import pytest
from gnuradio import bss
from gnuradio.bss import _core
from gnuradio.bss.arrays import run_whole

CHIRPS = [{"waveform": "chirp", "chirp_rate": rate, "period": 9000} for rate in (2e-5, -3e-5)]
SCENES = {
    "hop": {"signals": ["hopper"] * 3},
    "frft": {"signals": CHIRPS},
    "echo": {"signals": ["qpsk", "bpsk"], "echo_db": -10},
}


@pytest.mark.parametrize("method", SCENES)
def test_threads_make_no_difference(method):
    x = bss.simulate(channels=2, samples=83_001, snr_db=25, seed=1, **SCENES[method]).mixture

    def run(threads, length):
        stream = _core.separator(2, True, 0, method, True, length, {}, threads=threads)
        return run_whole(stream, x), stream.take_events()

    # Only a recording that is said to be long has its chirps fitted several windows at once.
    (alone, events), (shared, shared_events) = run(1, 0), run(3, 1 << 20)
    assert len(alone) == len(SCENES[method]["signals"])
    assert np.array_equal(alone, shared)
    assert events == shared_events
