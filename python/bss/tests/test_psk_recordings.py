# SPDX-License-Identifier: GPL-3.0-or-later
"""The PSK receiver on real recordings."""

import numpy as np
import pytest
from gnuradio import bss
from psk_scenes import (
    ax25_frames,
)
from scipy import signal
from scipy.io import loadmat, wavfile


def satellite(data_dir, name):
    return wavfile.read(data_dir / f"satellites/{name}.wav")[1] / 32768


def shifted(audio, hertz):
    return (signal.hilbert(audio) * np.exp(2j * np.pi * hertz / 48e3 * np.arange(len(audio)))).real


def frames_in(audio):
    return [frame for found in bss.psk.receive(audio, 48e3) for frame in ax25_frames(found.bits)]


def test_picsat_alone_and_on_top_of_itself(data_dir):
    audio = satellite(data_dir, "picsat_9k6")
    alone = frames_in(audio)
    together = frames_in(audio + shifted(np.roll(audio, 100_002), 300))
    assert len(alone) >= 55
    assert len(together) >= 36
    assert set(together) <= set(alone)


def test_two_satellites_at_once(data_dir):
    def at_unit_burst(audio):
        power = np.convolve(audio**2, np.ones(500) / 500)
        return audio / np.sqrt(np.median(power[power > power.max() / 2]))

    first, second = (
        at_unit_burst(satellite(data_dir, name)) for name in ("entrysat", "zhou_enlai")
    )
    expected = frames_in(first) + frames_in(second)
    first[46_000 : 46_000 + len(second)] += shifted(second, 150)
    assert len(expected) == 2
    assert frames_in(first) == expected


def test_a_usrps_rectangular_pulses_are_one_signal(data_dir):
    (found,) = bss.psk.receive(
        loadmat(data_dir / "usrp-qpsk/reallyNiceData.mat")["cleanData"].ravel(), 1
    )
    assert found.modulation == "qpsk"
    assert 1 / found.symbol_rate == pytest.approx(20, abs=1e-3)
    assert found.count == pytest.approx(5000, abs=2)
