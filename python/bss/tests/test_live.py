# SPDX-License-Identifier: GPL-3.0-or-later
"""The live examples, run through the real gr-soapy source on our replay driver."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import radio_scenes as rs
from gnuradio import bss
from recording_files import encode, load_sigmf, mixture, save_sigmf

HERE = Path(__file__).parent
SAMPLES = 200_000
SETTLED = slice(-50_000, None)


def on_air(channels, sources, delays, seed=0):
    """QPSK at 25 dB, each channel with its own delay. Its end joins its start, as the driver's."""
    random = np.random.default_rng(seed)
    impulses = np.zeros((sources, SAMPLES), complex)
    impulses[:, ::4] = np.exp(0.5j * np.pi * random.integers(0, 4, (sources, SAMPLES // 4)))
    cycles = np.fft.fftfreq(SAMPLES)
    spectra = 4 * np.fft.fft(impulses) * np.cos(np.pi / 2 * np.clip(8 * abs(cycles) - 0.5, 0, 1))
    steering = np.exp(2j * np.pi * np.outer(range(channels), range(sources)) / (sources + 1))
    mixing = steering * random.uniform(0.7, 1, steering.shape)
    x = np.fft.ifft(mixing @ spectra * np.exp(-2j * np.pi * np.outer(delays, cycles)))
    hiss = random.normal(size=(*x.shape, 2)) @ [1, 1j] * x.std() * 10 ** (-25 / 20) / np.sqrt(2)
    return x + hiss, np.fft.ifft(spectra)


def replay(path, x, **more):
    path.write_bytes(encode(x))
    arguments = {"driver": "bss_replay", "file": path, "channels": len(x)} | more
    return ",".join(f"{key}={value}" for key, value in arguments.items())


@pytest.fixture
def run(compiled_examples, tmp_path):
    environment = os.environ | {
        "QT_QPA_PLATFORM": "offscreen",
        "PYTHONPATH": f"{compiled_examples}:{os.environ.get('PYTHONPATH', '')}",
    }

    def outputs_of(**examples):
        script = [HERE / "run_example.py", tmp_path / "out.npy", str(SAMPLES), json.dumps(examples)]
        subprocess.run([sys.executable, *script], env=environment, check=True, timeout=120)
        return np.load(tmp_path / "out.npy")

    return outputs_of


def test_two_channels_through_an_overflow(run, tmp_path):
    x, sources = on_air(2, 2, [0, 0.4])
    device = replay(tmp_path / "air", x, overflow_at=80_000, lost=3001)
    outputs = run(soapy_2_channels={"device": device})
    assert rs.sinr_db(sources[:, :80_000], outputs[:, :80_000]).min() > 17
    assert rs.sinr_db(np.roll(sources, -3001, axis=1)[:, SETTLED], outputs[:, SETTLED]).min() > 17


def test_five_channels_all_misaligned(run, tmp_path):
    x, sources = on_air(5, 3, [0, 5000.3, -1200.7, 37.5, 20_000.1])
    outputs = run(soapy_5_channels={"device": replay(tmp_path / "air", x)})
    assert rs.sinr_db(sources[:, SETTLED], outputs[:, SETTLED]).min() > 17


@pytest.mark.parametrize("channels", [2, 5])
def test_a_raw_band_with_more_signals_than_antennas(run, tmp_path, channels):
    carriers = [-0.33, -0.331, -0.1, 0.12, 0.121, 0.4]
    signals = bss.alike(["qpsk", "gmsk"] * 3, frequency=carriers, samples_per_symbol=40)
    spread = np.exp(2j * np.pi * np.outer(range(channels), [0, 0.45, 0.2, 0.3, 0.8, 0.65]))
    scene = bss.simulate(signals, channels, 2 * SAMPLES, matrix=spread, snr_db=20)
    device = replay(tmp_path / "air", scene.mixture.astype(complex))
    outputs = run(**{f"soapy_{channels}_channels": {"device": device}})
    assert rs.sinr_db(scene.sources[:, :SAMPLES][:, SETTLED], outputs[:, SETTLED]).min() > 17


def test_two_dongles_that_start_apart_and_are_tuned_apart(run, tmp_path):
    x, sources = on_air(2, 2, [0, 9000.25])
    x[1] *= np.exp(2j * np.pi * 4e-4 * np.arange(SAMPLES))
    dongles = {name: replay(tmp_path / name, x[[i]]) for i, name in enumerate(["first", "second"])}
    outputs = run(two_dongles=dongles)
    assert rs.sinr_db(sources[:, SETTLED], outputs[:, SETTLED]).min() > 17


def test_a_remote_receiver(run, tmp_path):
    x, sources = on_air(2, 2, [0, 2.5])
    address = f"ipc://{tmp_path}/socket"
    sender = {"device": replay(tmp_path / "air", x, paced="true"), "address": address}
    outputs = run(zeromq_sender=sender, zeromq_receiver={"address": address})
    # A subscriber misses whatever was sent before it joined.
    match = np.fft.ifft(np.fft.fft(sources) * np.fft.fft(outputs[0]).conj())
    missed = np.argmax(abs(match).max(axis=0))
    assert rs.sinr_db(np.roll(sources, -missed, axis=1)[:, SETTLED], outputs[:, SETTLED]).min() > 17


def test_from_file_to_file(compiled_examples, tmp_path):
    x, sources = mixture()
    save_sigmf(tmp_path / "mix", x)
    script = compiled_examples / "recording.py"
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True, timeout=120)
    document, outputs = load_sigmf(tmp_path / "sources.sigmf-meta")
    assert rs.sinr_db(sources, outputs).min() > 17
    assert document["global"]["core:sample_rate"] == pytest.approx(1e6)
