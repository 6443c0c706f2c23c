# SPDX-License-Identifier: GPL-3.0-or-later
"""`simulate`, `score` and `demo`, run as a user runs them."""

import json
import re

import numpy as np
import pytest
from gnuradio import bss
from gnuradio.bss.cli import main
from gnuradio.bss.presets import PRESETS
from running import gr_bss


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def result_of(capsys):
    def run(line):
        assert main([*line.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def samples_in(stem, channels, dtype=np.complex64):
    return np.fromfile(f"{stem}.sigmf-data", dtype).reshape(-1, channels).T


def test_the_files_hold_the_scene_that_the_flags_describe(result_of, folder):
    said = result_of(
        "simulate -o a.b --signal qpsk,amplitude=2,pulse=rectangular --signal gmsk --bits "
        "--matrix 1,0.5j;-1,2;0,1 --delays 0,3,0 --snr 12 --samples 7e4 --rate 2.4M --seed 4"
    )
    signals = [{"waveform": "qpsk", "amplitude": 2, "pulse": "rectangular"}, "gmsk"]
    matrix = [[1, 0.5j], [-1, 2], [0, 1]]
    scene = bss.simulate(signals, 3, 70_000, matrix=matrix, delays=[0, 3, 0], snr_db=12, seed=4)
    assert np.array_equal(samples_in("a.b", 3), scene.mixture)
    assert np.array_equal(samples_in("a.b-truth", 2), scene.sources)
    assert np.array_equal(np.fromfile("a.b-bits1.u8", np.uint8), scene.bits[1])
    assert np.array_equal(np.array(said["mixing"]) @ [1, 1j], matrix)
    mixture = json.loads((folder / "a.b.sigmf-meta").read_text())["global"]
    assert mixture["core:sample_rate"] == 2.4e6
    assert "mixing" not in str(mixture)


@pytest.mark.parametrize(
    "case, overlap", [("case1", [0.5, 1, 0.5]), ("case2", [1, 1, 1]), ("case3", [1, 0.75, 1])]
)
def test_the_papers_cases_overlap_as_their_bands_say(result_of, case, overlap):
    assert result_of(f"simulate {case} -o a")["overlap"] == pytest.approx(overlap)


@pytest.mark.parametrize("scene", ["a.sigmf-meta", "a-truth.sigmf-meta", "s.npy --mixture x.npy"])
def test_zero_forcing_scores_as_theory_says(result_of, scene):
    said = result_of("simulate -o a --snr 30")
    unmixing = np.linalg.inv(np.array(said["mixing"]) @ [1, 1j])
    np.save("x", samples_in("a", 3))
    np.save("s", samples_in("a-truth", 3))
    np.save("y", np.roll(unmixing[::-1] @ samples_in("a", 3), 4, axis=1))
    found = result_of(f"score y.npy {scene}")
    theory = -10 * np.log10(said["noise"] * np.sum(abs(unmixing) ** 2, axis=1))
    assert (found["order"], found["lags"]) == ([2, 1, 0], [4, 4, 4])
    assert found["sinr_db"] == pytest.approx(theory, abs=0.1)
    assert found["gap_db"] == pytest.approx(0, abs=0.03)
    powers = abs(np.array(said["mixing"]) @ [1, 1j]) ** 2
    best = np.max(powers / (powers.sum(axis=1, keepdims=True) - powers), axis=0)
    assert found["antenna_sinr_db"] == pytest.approx(10 * np.log10(best), abs=0.2)


def test_fractional_delays_do_not_count_against_the_oracle_or_the_outputs(result_of):
    result_of("simulate -o aligned")
    result_of("simulate -o late --delays 0.5,2.25,300.7")
    result_of("separate late -o b")
    found, aligned = result_of("score b late"), result_of("score aligned aligned")
    assert found["oracle_sinr_db"] == pytest.approx(aligned["oracle_sinr_db"], abs=0.5)
    assert found["gap_db"] == pytest.approx(0, abs=0.3)


def test_a_separation_is_scored_with_its_mixing(result_of):
    actual = np.array(result_of("simulate -o a")["mixing"]) @ [1, 1j]
    estimate = np.array(result_of("separate a.sigmf-meta -o b")["mixing"]) @ [1, 1j]
    found = result_of("score b a --start 1000 --samples 5e4")
    p = abs(np.linalg.inv(estimate) @ actual)
    pi = sum(np.mean(p.sum(axis) / p.max(axis) - 1) for axis in (0, 1))
    assert (found["start"], found["samples"], found["pi"]) == (1000, 50_000, pytest.approx(pi))


@pytest.mark.parametrize("scene", [name for name in PRESETS if PRESETS[name].command == "separate"])
def test_each_demonstration_improves_on_the_antennas(scene, folder, capsys):
    assert main(["demo", scene]) == 0
    rows = re.findall(r"^ +\d+ +\d+ +-?\d+ +\S+ +(\S+) +(\S+) +\S+$", capsys.readouterr().out, re.M)
    before, after = np.array(rows, float).T
    assert len(rows) == len(PRESETS[scene].signals)
    assert np.mean(after - before) > 2
    assert not list(folder.iterdir())


def test_the_jammer_demonstration_ends_in_the_weak_signal(capsys):
    assert main(["demo", "jammed"]) == 0
    assert re.search(r" qpsk +62[45]\d\d\.\d +\+100\.0", capsys.readouterr().out)


def test_the_ships_that_are_received_are_those_of_the_truth(result_of, folder):
    said = result_of("simulate ships -o a --seed 3")
    sent = (folder / said["truth"]).read_text().split()
    heard = {message["nmea"].strip() for message in result_of("ais a")["messages"]}
    assert heard <= set(sent) and len(heard) > 0.97 * said["messages"] == 0.97 * len(sent)


@pytest.mark.parametrize(
    "line, words",
    [
        ("simulate -o a", "a.sigmf-data exists; pass --force"),
        ("simulate -o b --signal ssb", "no waveform 'ssb'"),
        ("simulate -o b --signal bpsk,qpsk", "'qpsk' is not OPTION=VALUE"),
        ("simulate -o b --channels 99", "channels must be from 1 to 16"),
        ("simulate -o b --samples 1.5", "whole number"),
        ("simulate -o b --samples 1e15", "b.sigmf-data: "),
        ("simulate -o b --matrix 1,2;3,4", "must have 3 entries, one for each source"),
        ("simulate -o b --rate 0", "rate must be above 0"),
        ("simulate ships -o b --snr 0", "ships takes only"),
        ("score a missing", "missing"),
        ("score a a --start 1e9", "--start must be below"),
        ("score a a --taps 4", "taps must be odd"),
        ("score a a --taps 1e10", "taps"),
    ],
)
def test_a_bad_call_gets_one_line_and_leaves_nothing(result_of, folder, line, words):
    result_of("simulate -o a --samples 1000")
    before = sorted(folder.iterdir())
    done = gr_bss(*line.split())
    assert done.returncode != 0
    assert words in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert sorted(folder.iterdir()) == before
