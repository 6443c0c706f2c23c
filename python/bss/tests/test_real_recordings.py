# SPDX-License-Identifier: GPL-3.0-or-later
"""The default separator on signals that came over the air."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
import radio_scenes as rs
from gnuradio import bss
from gnuradio.bss.recordings import open_recording
from scipy import io, signal
from scipy.io import wavfile


@pytest.mark.parametrize("name", ["mimo_60_145_try_2", "mimo_60_145_try_3", "mimo_60_145_try_5"])
def test_two_ofdm_users_on_eight_antennas(data_dir, tmp_path, name):
    command = [
        "gr_bss",
        "separate",
        data_dir / f"renew/{name}.mat",
        "-o",
        tmp_path / "out.sigmf-meta",
        "--json",
    ]
    assert json.loads(subprocess.check_output(command))["sources"] == 2
    power = np.abs(np.fromfile(tmp_path / "out.sigmf-data", np.complex64).reshape(-1, 2)) ** 2
    weak_user_alone, strong_user_alone = power[100:220].mean(axis=0), power[260:380].mean(axis=0)
    isolation = 10 * np.log10(weak_user_alone / strong_user_alone)
    assert isolation.max() >= 12
    assert isolation.min() <= -17


def test_rounding_does_not_turn_a_short_capture_over_to_the_echo_filters(data_dir):
    recording = open_recording(data_dir / "renew/mimo_60_145_try_2.mat")
    x = recording.read(0, recording.samples)
    for scale in np.arange(1, 1.13, 0.013, dtype=np.float32):
        power = np.abs(bss.separate(x * scale).sources) ** 2
        isolation = 10 * np.log10(power[:, 100:220].mean(axis=1) / power[:, 260:380].mean(axis=1))
        assert isolation.max() >= 12
        assert isolation.min() <= -17


def satellite_mixture(path):
    """A downlink, and a copy 200 Hz higher and 0.2 s later."""
    rate, audio = wavfile.read(path)
    shifted = (signal.hilbert(audio) * np.exp(2j * np.pi * 200 * np.arange(len(audio)) / rate)).real
    truth = np.array([audio, np.r_[np.zeros(rate // 5), shifted[: -rate // 5]]])
    return (
        rate,
        truth,
        rs.with_noise(np.random.default_rng(0), np.array([[1, 0.8], [0.7, 1]]) @ truth, 40),
    )


@pytest.mark.parametrize("name", ["itasat1", "picsat_9k6"])
def test_satellite_downlinks(data_dir, name):
    _, truth, x = satellite_mixture(data_dir / f"satellites/{name}.wav")
    assert np.max(rs.oracle_db(truth, x) - rs.sinr_db(truth, bss.separate(x).sources)) <= 1.5


@pytest.mark.skipif(not shutil.which("gr_satellites"), reason="gr-satellites is not installed")
def test_picsat_frames_decode_after_separation(data_dir, tmp_path):
    rate, _, x = satellite_mixture(data_dir / "satellites/picsat_9k6.wav")

    def frames(audio):
        wavfile.write(
            tmp_path / "a.wav", rate, (audio / np.abs(audio).max() * 30000).astype(np.int16)
        )
        private = {**os.environ, "GR_SATELLITES_SUBMIT_TLM": "0", "HOME": str(tmp_path)}
        command = ["gr_satellites", "PicSat", "--wavfile", tmp_path / "a.wav", "--hexdump"]
        return subprocess.check_output(command, env=private, text=True, timeout=120).count(
            "pdu length"
        )

    assert frames(x[0]) == 0
    # The decoder's count on one file varies from run to run, even on the clean recording.
    for output in bss.separate(x, 2).sources:
        assert np.median([frames(output) for _ in range(3)]) >= 45


def qpsk_bit_errors(x, bits):
    """A plain receiver for rectangular pulses of 20 samples, at its best timing and rotation."""
    count = len(bits) // 2
    filtered = np.convolve(x, np.ones(10), "same")
    fewest = len(bits)
    for start in range(5, len(x) - 20 * (count - 1), 2):
        symbols = filtered[start::20][:count]
        phase = np.unwrap(np.angle(-np.convolve(symbols**4, np.ones(15), "same"))) / 4
        for turn in 1j ** np.arange(4):
            z = symbols * np.exp(-1j * phase) * turn
            for decided in (np.c_[z.real, z.imag], np.c_[z.imag, z.real], np.r_[z.real, z.imag]):
                fewest = min(fewest, np.sum((decided.ravel() > 0) != bits))
    return fewest


def test_a_usrp_signal_under_an_equal_interferer(data_dir):
    clean = rs.unit(io.loadmat(data_dir / "usrp-qpsk/reallyNiceData.mat")["cleanData"].ravel())
    bits = io.loadmat(data_dir / "usrp-qpsk/bits.mat")["bits"].ravel() > 0
    rng = np.random.default_rng(0)
    interferer = signal.resample(rs.modulated(rng, "qpsk", len(clean) // 5, 0.001), len(clean))
    x = rs.with_noise(rng, np.array([[1, 0.9j], [0.6, 0.7]]) @ [clean, interferer], 30)
    reference = qpsk_bit_errors(clean, bits)
    assert reference < 50
    assert qpsk_bit_errors(x[0], bits) > 1000
    assert min(qpsk_bit_errors(output, bits) for output in bss.separate(x).sources) <= reference


def renew(data_dir, name):
    recording = open_recording(data_dir / f"renew/{name}.mat")
    return recording.read(0, recording.samples)


def isolation_db(outputs):
    """Of the weak user and of the strong, from the stretches in which each is alone."""
    power = np.abs(outputs) ** 2
    ratios = 10 * np.log10(power[:, 100:220].mean(axis=1) / power[:, 260:380].mean(axis=1))
    return ratios.max(), -ratios.min()


def test_two_users_come_out_on_any_four_to_seven_antennas(data_dir):
    rng = np.random.default_rng(0)
    good = []
    for name in ("mimo_60_145_try_2", "mimo_60_145_try_3", "mimo_60_145_try_5"):
        x = renew(data_dir, name)
        for _ in range(20):
            weak, strong = isolation_db(
                bss.separate(x[rng.permutation(8)[: rng.integers(4, 8)]]).sources
            )
            good.append(weak >= 10 and strong >= 15)
    assert np.mean(good) >= 0.9


def test_one_user_on_two_antennas_is_one_source(data_dir):
    assert len(bss.separate(renew(data_dir, "simo_103_180_145")).sources) == 1
