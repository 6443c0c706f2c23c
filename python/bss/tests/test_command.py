# SPDX-License-Identifier: GPL-3.0-or-later
"""The command's frame, `separate` and `info`, run as a user runs them."""

import json
import os
import pty
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import radio_scenes as rs
from gnuradio import bss
from gnuradio.bss.cli import main, parse
from gnuradio.bss.cli.method_flags import method_options
from matplotlib.image import imread
from numpy.testing import assert_allclose, assert_array_equal
from recording_files import (
    chunk,
    encode,
    fmt_chunk,
    load_sigmf,
    mixture,
    noise,
    riff,
    save_sigmf,
)
from running import gr_bss

X, SOURCES = mixture()
CAPTURES = [{"sample_start": 0, "frequency": 868e6, "datetime": "2024-01-02T03:04:05Z"}]
SEPARATE = ["separate", "in", "-o", "out.sigmf-meta"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_sigmf(tmp_path / "in", X, CAPTURES)
    return tmp_path


def result_of(*words):
    done = gr_bss(*words, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout, parse_constant=lambda word: 1 / 0)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def long_recording(folder, samples):
    """Mostly a hole in the file, which takes no time to write."""
    os.truncate(folder / "in.sigmf-data", samples * len(X) * 8)


def test_help_loads_nothing_heavy():
    done = gr_bss("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "separate" in done.stdout and "argparse" in done.stderr
    assert "numpy" not in done.stderr and "_core" not in done.stderr


def test_info():
    facts = result_of("info", "in.sigmf-data")
    assert (facts["channels"], facts["samples"], facts["rate"]) == (3, 20_000, 1e6)
    assert result_of("info", "in", "--rate", "2.4M", "in")["rate"] == 2.4e6
    assert "868,000,000 Hz" in gr_bss("info", "in").stdout


@pytest.mark.parametrize("text", ["48K", "48kHz", "0.048 MS/s", "48e3"])
def test_a_rate_may_have_its_unit(text):
    assert parse([*SEPARATE, "--rate", text])[1].rate == 48000


def test_info_describes_a_wav_that_separate_finds_ambiguous(folder):
    samples = chunk(b"data", encode(noise(2, 9000), "<i2"))
    (folder / "a.wav").write_bytes(riff(fmt_chunk(4), samples))
    assert result_of("info", "a.wav")["channels"] == 4
    assert result_of("info", "a.wav", "--iq")["channels"] == 2
    assert "--iq" in gr_bss("separate", "a.wav", "-o", "out").stderr


def test_separate_writes_the_sources_and_carries_the_tuning_over(folder):
    summary = result_of(*SEPARATE)
    document, outputs = load_sigmf(folder / "out.sigmf-meta")
    assert outputs.shape == SOURCES.shape and rs.sinr_db(SOURCES, outputs).min() > 17
    assert document["global"]["core:sample_rate"] == 1e6
    assert document["captures"] == load_sigmf(folder / "in.sigmf-meta")[0]["captures"]
    in_python = bss.separate(X)
    assert_array_equal(outputs, in_python.sources)
    assert summary["sources"] == 2
    assert_allclose(np.array(summary["mixing"]) @ [1, 1j], in_python.mixing)


def test_real_channels_in_files_of_their_own(folder):
    sources = np.random.default_rng(3).uniform(-1, 1, (2, 20_000))
    for name, row in zip("ab", [[1, 0.8], [0.7, 1]] @ sources, strict=True):
        np.save(name, row)
    summary = result_of("separate", "a.npy", "b.npy", "-o", "out", "--sources", "2")
    document, outputs = load_sigmf(folder / "out.sigmf-meta")
    assert (
        document["global"]["core:datatype"] == "rf32_le" and rs.sinr_db(sources, outputs).min() > 17
    )
    assert np.shape(summary["mixing"]) == (2, 2, 2)


def test_plot(folder):
    assert result_of(*SEPARATE, "--plot")["sources"] == 2
    assert imread(folder / "out.png").std() > 0.05


def test_samples_that_are_not_finite_are_reported(folder):
    save_sigmf(folder / "in", np.where(np.arange(20_000) == 77, np.nan, X))
    done = gr_bss(*SEPARATE, "--plot", "out.svg")
    assert done.returncode == 0 and "not finite" in done.stderr
    assert np.isfinite(load_sigmf(folder / "out.sigmf-meta")[1]).all()


def test_every_option_of_every_method_has_a_flag():
    assert gr_bss("separate", "--help").returncode == 0
    for method, description in bss.methods().items():
        for name, option in description["options"].items():
            flag, is_text = "--" + name.replace("_", "-"), option["kind"] in ("choice", "text")
            words = [flag] if option["kind"] == "flag" else [flag, "1"]
            _, args = parse([*SEPARATE, "--method", method, *words])
            unasked = {"describe": True} if "describe" in description["options"] else {}
            assert method_options(args) == unasked | {name: "1" if is_text else 1}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "COMMAND"),
        (["separate", "in"], "-o"),
        (["separate", "gone\n.wav", "-o", "out"], "No such file"),
        (["separate", ".", "-o", "out"], "is a folder"),
        (["separate", "in", "-o", "in.sigmf-data/a/out"], "in.sigmf-data is not a folder"),
        (["separate", "in", "-o", "."], "names no file"),
        (["separate", "in", "-o", "-"], "names no file"),
        (["separate", "in", "-o", "in", "--force"], "is an input"),
        (["separate", *["in"] * 6, "-o", "out"], "channels"),
        ([*SEPARATE, "--method", "magic"], "magic"),
        ([*SEPARATE, "--sources", "0"], "--sources"),
        ([*SEPARATE, "--sources", "99"], "sources"),
        ([*SEPARATE, "--band", "25k"], "OFFSET,WIDTH"),
        ([*SEPARATE, "--rate", "-1"], "rate"),
        ([*SEPARATE, "--rate", "fast"], "2.4M"),
        ([*SEPARATE, "--plot", "in.sigmf-data", "--force"], ".png"),
    ],
    ids=str,
)
def test_a_bad_call_gets_one_line_and_changes_nothing(folder, words, cause):
    before, done = contents(folder), gr_bss(*words)
    assert done.returncode != 0 and not done.stdout
    assert done.stderr.count("\n") == 1 and cause in done.stderr
    assert contents(folder) == before


@pytest.mark.parametrize("command", ["separate", "cancel", "scan", "psk"])
def test_the_folders_of_results_are_made(folder, command):
    assert main([command, "in", "-o", "new/deep/out", "--plot", "pictures/new/it.png"]) == 0
    assert any((folder / "new/deep").glob("out*"))
    assert imread("pictures/new/it.png").std() > 0.05


def test_pins_take_hertz_as_other_flags_do():
    assert parse([*SEPARATE, "--pins", "-150k,,1.5M"])[1].pins == [-150e3, None, 1.5e6]


@pytest.mark.parametrize(
    ("second", "way"),
    [
        ({"frequency": 100.2e6, "time": "2025-01-01T00:00:01Z"}, None),
        ({"frequency": 102e6}, "frequency"),
        ({"time": "2025-01-01T00:01:00Z"}, "time"),
    ],
)
def test_captures_that_are_no_array_are_pointed_out(second, way, capsys):
    x = noise(1, 5000)
    bss.write_recording("a", x, rate=1e6, frequency=100e6, time="2025-01-01T00:00:00Z")
    bss.write_recording("b", x[:, ::-1], rate=1e6, **second)
    assert main(["scan", "a", "b"]) == 0
    said = capsys.readouterr().err
    assert (
        ("name their folder" in said) == (f"a and b do not overlap in {way}" in said) == bool(way)
    )


def test_a_recording_without_sources_says_so(folder):
    save_sigmf(folder / "in", 0 * X)
    done = gr_bss("separate", "in", "-o", "new/deep/out", "--json")
    assert not (folder / "new").exists()
    assert done.returncode == 0 and "found no source" in done.stderr
    assert json.loads(done.stdout)["sources"] == 0
    assert len(contents(folder)) == 2
    (folder / "out.sigmf-meta").write_text("stale")
    done = gr_bss(*SEPARATE, "--force")
    assert done.returncode == 1 and "still the earlier result" in done.stderr


def test_a_table_of_text_is_not_taken_for_raw_samples():
    np.savetxt("in.csv", X.real.T, delimiter=",")
    facts = json.loads(gr_bss("info", "in.csv", "--json").stdout)
    assert (facts["format"], facts["channels"], facts["samples"]) == ("text", *X.shape)


def test_one_channel_is_not_passed_off_as_separated():
    np.save("one", X[0])
    assert "one channel gives one output" in gr_bss("separate", "one.npy", "-o", "out").stderr


def test_a_result_is_replaced_only_by_force(folder):
    (folder / "out.sigmf-data").write_text("precious")
    assert "--force" in gr_bss(*SEPARATE).stderr
    assert (folder / "out.sigmf-data").read_text() == "precious"
    assert result_of(*SEPARATE, "--force")["samples"] == 20_000
    assert len(contents(folder)) == 4


def test_a_full_disk_leaves_the_old_result(folder):
    save_sigmf(folder / "out", X[:1, :9])
    before = contents(folder)
    limit = (100_000, 100_000)
    done = gr_bss(
        *SEPARATE, "--force", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )
    assert (done.returncode, done.stderr) == (1, "gr_bss: out.sigmf-data: File too large\n")
    assert contents(folder) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_nothing_behind(folder, number):
    long_recording(folder, 200_000_000)
    process = subprocess.Popen(
        ["gr_bss", *SEPARATE, "--sources", "1"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not any(p.stat().st_size for p in folder.glob(".*-data")):
        time.sleep(0.002)
    process.send_signal(number)
    assert process.communicate(timeout=60)[1].count(b"\n") <= 1
    assert process.returncode == 128 + number
    assert sorted(os.listdir()) == ["in.sigmf-data", "in.sigmf-meta"]


def test_a_closed_pipe_is_no_error_and_the_result_is_whole(folder):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(["gr_bss", *SEPARATE], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (128 + signal.SIGPIPE, b"")
    assert load_sigmf(folder / "out.sigmf-meta")[1].shape == SOURCES.shape


def test_memory_is_far_less_than_the_recording(folder):
    long_recording(folder, 20_000_000)
    script = (
        "import sys; from gnuradio.bss.cli import main; assert main(sys.argv[1:]) == 0\n"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, *SEPARATE, "--sources", "1"])
    (folder / "out.sigmf-data").unlink()
    assert int(printed.split()[-1]) < 200_000  # kB, of 480 MB read


def test_a_terminal_gets_a_progress_bar():
    script = (
        "import time; from gnuradio.bss.cli.console import progress\n"
        "with progress(10) as advance: time.sleep(0.4); advance(5)"
    )
    screen, terminal = pty.openpty()
    subprocess.run(["stty", "rows", "24", "cols", "80"], stdin=terminal, check=True)
    subprocess.run([sys.executable, "-c", script], stderr=terminal, check=True)
    os.close(terminal)
    assert b"50%" in os.read(screen, 1000)
    os.close(screen)
