# SPDX-License-Identifier: GPL-3.0-or-later
"""What lies between a stream of the core and the files that it ends up in."""

import errno
from pathlib import Path

import numpy as np
import pytest
from gnuradio import bss
from gnuradio.bss.cli.separate import write_sources
from gnuradio.bss.outputs import jsonable, whole_files
from gnuradio.bss.plots.separation import as_received
from gnuradio.bss.plots.views import spectrum
from gnuradio.bss.recordings import SigmfWriter, sigmf_paths
from numpy.testing import assert_array_equal
from recording_files import load_sigmf, noise, save_sigmf


class LateSources:
    """Stands in for the core: copies channel k to output k from sample STARTS[k] on."""

    STARTS = (1000, 130_000, 250_001)
    capacity, pending = 3, False

    def __init__(self):
        self.position, self.outputs, self.events, self.breaks = 0, 0, [], []

    def process(self, piece, out):
        self.outputs = sum(self.position >= start for start in self.STARTS)
        stops = [start - self.position for start in self.STARTS if start > self.position]
        count = min([piece.shape[1], out.shape[1], *stops])
        out[:, :count] = piece[:, :count]
        if self.position in self.STARTS:
            self.events.append({"event": "hop", "sample": 10**6 - self.position, "output": 0})
            self.events.append({"event": "lock", "sample": self.position})
        self.position += count
        return count, count

    def mark_break(self, sample):
        self.breaks.append((sample, sample >= self.position))

    def take_events(self):
        events, self.events = self.events, []
        return events

    def finish(self):
        pass

    def report(self):
        return {"sample": self.position, "sinr_db": np.array([np.nan, np.inf, 3])}


def test_sources_that_start_late_get_channels_with_zeros_before(tmp_path):
    x, stream = noise(3, 400_000), LateSources()
    recording = bss.open_recording(save_sigmf(tmp_path / "in", x, [{"sample_start": 200_000}]))
    with whole_files(sigmf_paths(tmp_path / "out")) as drafts:
        writer = SigmfWriter(*drafts, True, recording.rate, recording.captures, recording.samples)
        status, _ = write_sources(stream, recording, writer, "auto", None)
    document, outputs = load_sigmf(tmp_path / "out.sigmf-meta")
    assert_array_equal(outputs, x * (np.arange(400_000) >= np.array(stream.STARTS)[:, None]))
    assert status["sources"] == 3 and stream.breaks == [(200_000, True)]
    assert document["global"]["bss:status"]["sinr_db"] == [None, None, 3]
    marks = [(mark["core:sample_start"], mark["core:label"]) for mark in document["annotations"]]
    assert marks == [(749_999, "hop"), (870_000, "hop"), (999_000, "hop")]


def test_json_has_no_nan_and_no_complex_numbers():
    value = {"a": np.array([[1 + 2j, complex(np.inf, 0)]]), "b": np.float32("nan")}
    assert jsonable(value) == {"a": [[[1, 2], [None, 0]]], "b": None}


def test_a_failure_between_two_renames_brings_the_old_files_back(tmp_path, monkeypatch):
    paths, replace = [tmp_path / "a.x", tmp_path / "b.y", tmp_path / "c.z"], Path.replace
    paths[0].write_text("old")

    def failing(path, target):
        if target == paths[2]:
            raise OSError(errno.EIO, "broken")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(OSError, match="broken"), whole_files(paths, force=True) as drafts:
        drafts[0].write_text("new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.x": "old"}


def test_a_link_to_an_input_is_an_input(tmp_path):
    (tmp_path / "in").write_text("samples")
    (tmp_path / "out").symlink_to("in")
    with (
        pytest.raises(ValueError, match="is an input"),
        whole_files([tmp_path / "out"], True, [tmp_path / "in"]),
    ):
        pass


@pytest.mark.parametrize(("period", "real"), [(4, False), (7, False), (20, True)])
def test_the_plotted_constellation_is_that_of_the_symbols(period, real):
    random, count = np.random.default_rng(period), 3000
    impulses = np.zeros(count * period, complex)
    impulses[1::period] = np.exp(0.5j * np.pi * random.integers(0, 4, count))
    edge = np.clip((abs(np.fft.fftfreq(len(impulses))) * period - 0.325) / 0.35, 0, 1)
    shaped = np.fft.ifft(np.fft.fft(impulses) * np.cos(np.pi / 2 * edge))
    signal = shaped * np.exp(2j * np.pi * 0.1234 * np.arange(len(shaped)))
    points, caption = as_received(signal.real if real else signal)
    points = points / np.sqrt(np.mean(abs(points) ** 2))
    errors = points - (np.sign(points.real) + 1j * np.sign(points.imag)) / np.sqrt(2)
    assert caption == f"QPSK, {period} samples a symbol" and np.std(errors) < 0.1


def test_noise_has_no_symbols_and_a_flat_spectrum():
    x = np.random.default_rng(0).normal(size=(1, 50_000, 2)) @ [1, 1j]
    assert as_received(x[0])[1] == "every sample"
    assert abs(spectrum(x)[1] - 10 * np.log10(2)).max() < 1.5
