# SPDX-License-Identifier: GPL-3.0-or-later
import json
import struct
import subprocess

import numpy as np
import pytest
from gnuradio import bss
from gnuradio.bss import _core
from gnuradio.bss.arrays import run_whole
from gnuradio.bss.cli.train import excerpts
from gnuradio.bss.experiments.flowgraph import run_block
from hypothesis import given
from hypothesis import strategies as st
from radio_scenes import error_db
from running import gr_bss, run_pieces

MIXING = np.array([[1, 0.6j], [-0.5, 1]])
QUICK = {"taps": 3, "hidden": 24, "batch": 32, "frame": 32, "epochs": 25}
REPRESENTATIONS = ["samples", "stft"]


def noise(seed, *shape):
    return np.random.default_rng(seed).normal(size=(*shape, 2)).view(complex)[..., 0]


def train(*words):
    return gr_bss("train", *words, timeout=300)


@pytest.fixture(scope="module", params=REPRESENTATIONS)
def weights(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("network") / "weights"
    sources = noise(0, 2, 8000)
    bss.train_network(MIXING @ sources, sources, representation=request.param, **QUICK).save(path)
    return path


def apply(x, weights, **options):
    return bss.separate(x, method="network", weights=weights, **options).sources


def test_the_stronger_ais_burst_decodes_with_the_network_in_front(tmp_path):
    result = json.loads(train("-o", tmp_path / "w", "--score", 600, "--json").stdout)
    assert result["decoded"]["matched"]["with"] >= 0.85
    assert result["decoded"]["matched"]["without"] < 0.25


def test_unmixes_what_it_has_not_seen(weights):
    sources = noise(1, 2, 3001)
    assert error_db(apply(MIXING @ sources, weights), sources) < -20


def test_output_is_the_documented_function_of_the_file(tmp_path):
    sources = noise(2, 2, 2000)
    network = bss.train_network(MIXING @ sources, sources, **QUICK)
    network.save(tmp_path / "w")
    assert struct.unpack_from("<8s6Id", network.weights) == (b"GRBSSNET", 1, 2, 2, 3, 24, 0, 0)
    first, second, biases = np.split(
        np.frombuffer(network.weights[40:-4], "<f4"), [13 * 24, 17 * 24]
    )

    x = noise(3, 2, 600)
    patches = np.lib.stride_tricks.sliding_window_view(np.pad(x, ((0, 0), (1, 1))), 3, 1)
    patches = patches.transpose(1, 0, 2).reshape(600, 6)
    gains = np.sqrt(np.mean(abs(patches) ** 2, 1)) * x[0] / abs(x[0])
    inputs = np.c_[(patches / gains[:, None]).view(float), np.ones(600)]
    outputs = np.tanh(inputs @ first.reshape(13, 24)) @ second.reshape(4, 24).T + biases
    assert error_db(apply(x, tmp_path / "w"), gains * outputs.view(complex).T) < -70


@pytest.mark.parametrize("optimizer", _core.trainer_options()["optimizer"]["text"].split("|"))
def test_every_optimizer_learns(optimizer):
    sources = noise(4, 2, 8000)
    assert bss.train_network(MIXING @ sources, sources, optimizer=optimizer, **QUICK).test_db < -15


def test_the_last_mixtures_only_test():
    sources = noise(5, 20, 2, 200)
    spoilt = np.concatenate([sources[:17], -sources[17:]])
    sound, other = (bss.train_network(MIXING @ sources, t, **QUICK) for t in (sources, spoilt))
    assert sound.weights == other.weights
    assert sound.test_db < -10 and other.test_db > 3


def test_stops_early_and_keeps_the_best_epoch():
    sources = noise(6, 20, 1, 30)
    network = bss.train_network(sources + noise(7, 20, 1, 30), sources, taps=9, batch=8, epochs=500)
    assert (
        network.best_epoch == np.argmin(network.validation_db) + 1 < len(network.training_db) < 60
    )


@given(cuts=st.lists(st.integers(0, 1500), max_size=6), exponent=st.integers(-12, 12))
def test_cuts_and_scale_make_no_difference(weights, cuts, exponent):
    x = noise(8, 2, 1500)
    whole = apply(x, weights)
    stream = _core.separator(2, True, 0, "network", True, 0, {"weights": weights})
    pieces = run_pieces(stream, np.split(x, sorted(cuts), axis=1), np.complex64)
    assert np.array_equal(np.hstack([piece.copy() for piece in pieces]), whole)
    assert error_db(apply(x * 10.0**exponent, weights) / 10.0**exponent, whole) < -80


def test_threads_make_no_difference(weights):
    x = noise(8, 2, 40_001).astype(np.complex64)
    stream = _core.separator(2, True, 0, "network", True, 0, {"weights": weights}, threads=3)
    assert np.array_equal(run_whole(stream, x), apply(x, weights))


def test_the_block_agrees_and_survives_any_samples(weights):
    x = noise(9, 2, 3000)
    x[:, 500:1500], x[0, 2000], x[1, 2100] = 0, np.nan, 1e14
    outputs = run_block(bss.separator_cc(2, 2, "network", weights=weights), x, 2)
    assert np.array_equal(outputs, apply(x, weights))
    assert np.isfinite(outputs).all() and not outputs[:, 600:1400].any()


def test_a_long_recording_is_sampled_from_end_to_end(tmp_path):
    ramps = np.arange(100_000) * np.array([[1], [1j]])
    bss.write_recording(tmp_path / "long", ramps)
    taken = excerpts(bss.open_recording(tmp_path / "long"), 5000)
    assert np.array_equal(taken, ramps.reshape(2, 100, 1000)[..., :50].swapaxes(0, 1))


def test_the_command_learns_from_a_recording(tmp_path):
    sources = noise(10, 2, 8000)
    x, s, w, out = (tmp_path / name for name in ("x.npy", "s.npy", "w", "out.sigmf-meta"))
    np.save(x, MIXING @ sources)
    np.save(s, sources)
    assert train(x, "--truth", s, "--rate", "1k", "-o", w, "--taps=1", "--batch=32").returncode == 0
    assert "--force" in train(x, "--truth", s, "-o", w).stderr

    np.save(x, MIXING @ sources[::-1])
    command = ["gr_bss", "separate", x, "-o", out, "--method", "network", "--weights", w, "--rate"]
    refusal = subprocess.run([*command, "2k"], capture_output=True, text=True).stderr
    assert "for 1000 samples a second, not 2000" in refusal
    subprocess.run([*command, "1k"], check=True)
    assert error_db(bss.read_recording(out), sources[::-1]) < -20


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not a file of weights"),
        (lambda data: data[:-9], "cut short"),
        (lambda data: data[:8] + b"\2" + data[9:], "format 2"),
        (lambda data: data[:50] + bytes([data[50] ^ 1]) + data[51:], "checksum"),
    ],
)
def test_bad_weights_are_refused(weights, tmp_path, damage, message):
    (tmp_path / "bad").write_bytes(damage(weights.read_bytes()))
    with pytest.raises(ValueError, match=f"bad: .*{message}"):
        apply(noise(0, 2, 100), tmp_path / "bad")


def test_bad_calls_are_refused(weights):
    x = noise(0, 2, 400)
    for call, message in [
        (lambda: apply(x[:1], weights), "for 2 channel"),
        (lambda: apply(x.real, weights), "complex"),
        (lambda: apply(x, None), "needs weights"),
        (lambda: bss.train_network(x, x, taps=4), "odd"),
        (lambda: bss.train_network(x, x[:, :200]), "expected mixtures"),
        (lambda: bss.train_network(x, 0 * x), "silent"),
        (lambda: bss.train_network(x * np.nan, x), "not finite"),
        (lambda: bss.train_network(x, x, optimizer="sgd", step=100, epochs=2), "learnt nothing"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
