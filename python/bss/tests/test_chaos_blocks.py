# SPDX-License-Identifier: GPL-3.0-or-later
"""Chaos through blocks, GRC and the command."""

import csv
import json
import subprocess

import numpy as np
import pmt
import pytest
from chaos_signals import MAPS, PAIR, db, mix, nmse, orbits
from gnuradio import blocks, bss, gr
from gnuradio.bss.experiments.flowgraph import run_block


@pytest.fixture(scope="module")
def scene():
    rng = np.random.default_rng(11)
    sources = orbits(PAIR, 25_000, 1, rng)[0]
    return sources, mix(sources, 30, rng)[0].astype(np.float32)


@pytest.mark.parametrize("name", MAPS)
def test_orbits_obey_their_maps(name):
    x = bss.chaos_orbit(name, 5000, seed=1).astype(float)
    assert x[2:] == pytest.approx(MAPS[name](x[1:-1], x[:-2], 1), abs=1e-5)
    assert abs(np.corrcoef(x, bss.chaos_orbit(name, 5000, seed=2))[0, 1]) < 0.1


def test_the_logistic_orbit_has_the_arcsine_law():
    x = bss.chaos_orbit("logistic", 200_000)
    shares = np.linspace(0.05, 0.95, 19)
    assert np.quantile(x, shares) == pytest.approx(np.sin(np.pi / 2 * shares) ** 2, abs=0.01)


def test_the_growth_orbit_has_its_forcing_and_noise():
    x = bss.chaos_orbit("growth", 5000, process_noise=4).astype(float)
    noise = x[1:] - (x / 2 + 25 * x / (1 + x**2) + 8 * np.cos(1.2 * np.arange(5000)))[:-1]
    assert noise.var() == pytest.approx(4, rel=0.1)


def test_process_noise_does_not_throw_an_orbit_out():
    x = bss.chaos_orbit("logistic", 50_000, process_noise=1e-4)
    assert 0 <= x.min() < x.max() <= 1


def test_a_divergent_source_is_refused():
    with pytest.raises(ValueError, match="diverge"):
        bss.chaos_source("logistic:4.02")


def test_the_mixture_and_its_score_match_numpy():
    made = bss.chaos_mixture(PAIR, 20_000, snr_db=20, seed=1)
    clean = made.gains @ made.sources
    assert db(clean.var() / np.var(made.samples - clean)) == pytest.approx(20, abs=0.2)
    guesses = np.array([made.samples, -3 * made.samples])
    assert made.nmse(guesses).mean() == pytest.approx(nmse(made.sources, guesses))


def test_the_source_block_gives_the_orbit():
    flowgraph, sink = gr.top_block(), blocks.vector_sink_f()
    flowgraph.connect(bss.chaos_source("henon", 3), blocks.head(gr.sizeof_float, 20_000), sink)
    flowgraph.run()
    assert np.array_equal(sink.data(), bss.chaos_orbit("henon", 20_000, 3))


@pytest.mark.parametrize(("maps", "method"), [(PAIR, "chaos"), ("", "chaos"), (PAIR, "epf")])
def test_the_block_gives_what_the_array_function_does(scene, maps, method):
    y = scene[1]
    block = bss.chaos_separator(maps, method=method)
    assert np.array_equal(
        run_block(block, y[None], 2), bss.separate(y, method=method, maps=maps).sources
    )
    status = pmt.to_python(block.status())
    assert (status["state"], status["maps"]) == ("locked", PAIR)
    assert status["snr_db"] == pytest.approx(30, abs=0.7)


@pytest.mark.parametrize(
    ("options", "delay"), [({}, 10_240), ({"window": 256, "samples_per_step": 1}, 512)]
)
def test_the_stated_delay_holds(scene, options, delay):
    stream = bss._core.separator(1, False, 0, "chaos", True, 0, {"maps": PAIR} | options)
    assert stream.report()["delay"] == delay
    out, produced = np.zeros((2, 20_000), np.float32), 0
    for fed in range(128, 20_000, 128):
        produced += stream.process(scene[1][None, fed - 128 : fed], out[:, produced:])[1]
        assert fed - produced < delay
    assert db(nmse(scene[0][:, :produced], out[:, :produced])) < -33


def test_the_example_uses_the_block(compiled_examples):
    script = (compiled_examples / "chaos_separation.py").read_text()
    assert "bss.chaos_separator(" in script


def test_the_command_separates_and_plots(scene, tmp_path):
    sources, y = scene
    y.tofile(tmp_path / "y.f32")
    command = f"gr_bss separate y.f32 -o out.sigmf-meta --method chaos --maps {PAIR} --json --plot"
    done = subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    status = json.loads(done.stdout)
    assert (status["sources"], status["state"]) == (2, "locked")
    found = np.fromfile(tmp_path / "out.sigmf-data", np.float32).reshape(-1, 2).T
    assert db(nmse(sources, found)) < -35
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_the_experiment_ranks_the_methods(tmp_path):
    command = [
        "gr_bss",
        "experiment",
        "chaos-filters",
        "--trials",
        "1",
        "-j",
        "1",
        "-o",
        tmp_path / "run",
    ]
    subprocess.run(command, check=True, capture_output=True)
    with open(tmp_path / "run" / "trials.csv", newline="") as file:
        rows = [row for row in csv.DictReader(file) if "logistic" in row["system"]]
    error = {row["method"]: float(row["nmse_db"]) for row in rows if float(row["snr_db"]) == 30}
    assert error["chaos"] < error["upf"] - 10 < -20
