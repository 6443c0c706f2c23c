# SPDX-License-Identifier: GPL-3.0-or-later
"""A folder of captures gives one table, wherever the work is done and whatever is in the folder."""

import argparse
import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest
from ais_scenes import scene
from gnuradio import bss
from gnuradio.bss.cli.batch import Job, run_folder
from gnuradio.bss.recordings.listing import find_recordings
from recording_files import noise, save_sigmf
from running import gr_bss


@pytest.fixture(autouse=True)
def captures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("=in/later").mkdir(parents=True)
    return Path("=in")  # a spreadsheet would take it for a formula


def table(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_cores_and_a_cluster_give_the_same_table_and_a_bad_file_stops_nothing(captures):
    distributed = pytest.importorskip("distributed")
    expected = []
    for seed, name in enumerate(['a, "b"\nc', "later/d", "é"]):
        x, sent = scene(seed, 3)
        bss.write_recording(captures / name, x, rate=96e3, frequency=162e6)
        expected += [(f"'=in/{name}.sigmf-meta", payload) for payload in sent]
    (captures / "broken.wav").write_bytes(b"RIFF")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, processes=False, protocol="tcp://",
        host="127.0.0.1", dashboard_address=None,
    ) as cluster:  # fmt: skip
        for words in (["-j2"], ["--scheduler", cluster.scheduler_address]):
            done = gr_bss("ais", captures, "--table", "t.csv", "--force", *words)
            rows = [(row["file"], bss.ais.from_nmea(row["nmea"]).hex()) for row in table("t.csv")]
            assert rows == expected
            assert done.stdout.split() == [row["nmea"] for row in table("t.csv")]
            assert done.returncode == 1
            assert done.stderr.splitlines() == [
                "gr_bss: =in/broken.wav: this WAV file has no 'fmt' chunk",
                "gr_bss: 9 messages in 4 files, of which 1 failed",
            ]
        assert cluster.scheduler.transition_log
    assert "--force" in gr_bss("ais", captures, "--table", "t.csv").stderr


@pytest.mark.parametrize(("command", "noun"), [("scan", "transmission"), ("psk", "signal")])
def test_each_capture_gets_its_rows_and_its_own_folder_of_results(captures, command, noun):
    offsets = {"a": 10e3, "later/a": -20e3}
    for seed, (name, offset) in enumerate(offsets.items()):
        x = qpsk_burst(seed, offset)
        bss.write_recording(captures / name, x, rate=96e3, frequency=1e8 if seed else None)
    (captures / "bad.sdriq").write_bytes(bytes(99))
    done = gr_bss(command, captures, "-o", "out")
    rows = table("out/table.csv")
    assert [row["file"] for row in rows] == [f"'=in/{name}.sigmf-meta" for name in offsets]
    assert [float(row["offset"]) for row in rows] == pytest.approx([*offsets.values()], abs=500)
    assert len(done.stdout.splitlines()) == 1 + len(rows)
    assert all(any(Path("out", name).glob(f"{noun}-*.sigmf-meta")) for name in offsets)
    assert done.returncode == 1 and "bad.sdriq: its header is damaged" in done.stderr


def qpsk_burst(seed, offset):
    """9600 Bd at 96 kS/s, root-raised-cosine, in the middle third of a second and a half."""
    random = np.random.default_rng(seed)
    impulses = np.zeros(144_000, complex)
    impulses[48_000:96_000:10] = 1j ** random.integers(4, size=4800)
    symbol_rates = 10 * abs(np.fft.fftfreq(len(impulses)))
    pulse = np.cos(np.pi / 2 * np.clip((symbol_rates - 0.325) / 0.35, 0, 1))
    x = np.fft.ifft(np.fft.fft(impulses) * pulse) * np.exp(
        2j * np.pi * offset / 96e3 * np.arange(len(pulse))
    )
    return x + 0.02 * random.normal(size=(len(x), 2)) @ [1, 1j]


def test_each_recording_is_found_once(captures):
    for stem in ("alone", "rx0", "rx1", "later/deep"):
        save_sigmf(captures / stem, noise(1, 4))
    save_sigmf(captures / "bare", noise(1, 4), dataset="bare.cf32")
    streams = [{"name": "rx0"}, {"name": "rx1"}]
    (captures / "array.sigmf-collection").write_text(
        json.dumps({"collection": {"core:streams": streams}})
    )
    for name in ("bare.cf32", "own.cf32", ".hidden.cf32", "README.md", "Thumbs.db", "table.csv"):
        (captures / name).write_bytes(bytes(32))
    found = find_recordings(captures, [captures / "table.csv"])
    assert [path.stem for path in found] == ["alone", "array", "bare", "deep", "own"]


def deadly(args):
    name = Path(args.inputs[0]).stem
    if name == "2":
        os._exit(1)
    return [{"value": 6 // int(name)}]


def test_a_file_that_kills_its_worker_or_meets_a_bug_stops_nothing(captures, capsys):
    for number in range(7):
        (captures / f"{number}.cf32").touch()
    settings = {"output": None, "table": None, "scheduler": None, "jobs": 2, "force": False}
    args = argparse.Namespace(inputs=[str(captures)], json=True, **settings)
    assert run_folder(args, Job(deadly, "values", ["value"], None)) == 1
    result = json.loads(capsys.readouterr().out)
    assert [row["value"] for row in result["values"]] == [6, 2, 1, 1, 1]
    assert [Path(each["file"]).stem for each in result["failed"]] == ["0", "2"]
