# SPDX-License-Identifier: GPL-3.0-or-later
"""The example flowgraphs themselves, as grcc writes them, run without their throttles."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from gnuradio import bss
from gnuradio.bss.presets import PRESETS

DRIVER = """
import json, os, pmt, time
from PyQt5 import QtWidgets
from gnuradio.bss.outputs import jsonable
from {name} import {name}

application = QtWidgets.QApplication([])
graph = {name}(**{parameters})
if hasattr(graph, "throttle"):
    graph.throttle.set_sample_rate(1e9)
{setup}
graph.start()
meters = {meters}
statuses = lambda: [pmt.to_python(getattr(graph, meter).status()) or {{}} for meter in meters]
while min(status.get("sample", 0) for status in statuses()) < {until}:
    application.processEvents()
    time.sleep(0.02)
graph.stop()
graph.wait()
print(json.dumps(jsonable(statuses())), flush=True)
os._exit(0)  # Python would take Qt's objects down in no fit order
"""


@pytest.fixture(scope="module")
def run_example(compiled_examples):
    def run(example, meters, until, setup="", **parameters):
        name = example.replace("/", "_")
        script = DRIVER.format(
            name=name, meters=meters, until=until, setup=setup, parameters=parameters
        )
        environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
        printed = subprocess.check_output(
            [sys.executable, "-c", script], cwd=compiled_examples, env=environment, timeout=200
        )
        return json.loads(printed.splitlines()[-1])

    return run


@pytest.mark.parametrize("setup", ["", "graph.set_drift(10)"])
def test_three_signals_have_no_bit_errors_on_their_pinned_ports(run_example, setup):
    for meter in run_example(
        "three_signals", [f"errors_{port}" for port in range(3)], 50_000, setup
    ):
        assert meter["bits"][0] >= 45_000 and meter["errors"] == [0]


def test_two_signals_on_one_antenna_have_few_bit_errors(run_example):
    (meter,) = run_example("one_antenna", ["errors"], 50_000)
    assert sorted(meter["source"]) == [0, 1] and max(meter["ber"]) < 2e-3


def test_the_band_scanner_finds_its_six_transmitters(run_example):
    (status,) = run_example("band_scanner", ["scanner"], 1_500_000)
    assert status["transmitters"] == 6 and status["transmissions"] >= 16


def test_two_fm_voices_come_apart(run_example):
    (status,) = run_example("fm_voices", ["separator"], 100_000)
    assert status["sources"] == 2 and min(status["sinr_db"]) > 20


def test_the_meters_follow_the_sliders(run_example):
    clear, mixing = run_example("meters", ["sinr", "mixing"], 300_000, "graph.set_delay(20)")
    (noisy,) = run_example("meters", ["sinr"], 300_000, "graph.set_snr_db(10)")
    assert np.subtract(clear["sinr_db"], noisy["sinr_db"]) == pytest.approx([10, 10], abs=1)
    assert max(clear["gap_db"]) < 1
    assert mixing["nmse_db"] < -20


def test_the_jammers_are_taken_off_the_weak_signal(run_example):
    (status,) = run_example("jammers", ["canceller"], 200_000)
    assert status["jammed_share"] == 1
    assert status["removed_db"] > 28 and 30 < status["most_removed_db"] < 50


def test_the_live_band_scanner_lines_up_five_dongles(run_example, tmp_path):
    band, delays = PRESETS["band"], [0, 700, 12, 3000, 41]
    scene = bss.simulate(band.signals, 5, band.samples, delays=delays, **band.channel)
    scene.mixture.T.tofile(tmp_path / "air")
    device = f"driver=bss_replay,channels=5,file={tmp_path}/air"
    (status,) = run_example(
        "live/band_scanner", ["scanner"], 1_000_000, device=device, samp_rate=1e6
    )
    assert status["delays"] == pytest.approx(delays, abs=2) and status["transmissions"] >= 12


def test_one_dongle_finds_two_signals(run_example, tmp_path):
    preset = PRESETS["two-psk"]
    bss.simulate(preset.signals, 1, 400_000, **preset.channel).mixture.tofile(tmp_path / "air")
    device = f"driver=bss_replay,file={tmp_path}/air"
    # At so low a rate, no machine is slow enough to give up work.
    (status,) = run_example("live/one_dongle", ["receiver"], 40_000, device=device, samp_rate=2e4)
    assert status["found"] >= 2 and not status["shed"]
