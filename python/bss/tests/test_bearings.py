# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearings, against plane waves that are worked out here from path lengths."""

import json

import numpy as np
import pmt
import pytest
from gnuradio import blocks, bss, gr
from gnuradio.bss.cli import main
from hypothesis import given, settings
from hypothesis import strategies as st
from plane_waves import (
    CIRCLE,
    FREQUENCY,
    PHASES,
    WAVELENGTH,
    apart,
    by_scanner,
    by_separator,
    circle,
    errors,
    heard,
    two_overlapped,
)
from running import wait_until


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.floats(0, 360), st.floats(-5e6, 5e6), st.lists(st.floats(0.1, 9), min_size=5, max_size=5))
def test_a_bearing_is_exact_whatever_the_gains(bearing, offset, gains):
    found = circle(calibration=PHASES).bearing(heard(CIRCLE, bearing, PHASES, offset), offset)
    assert apart(found, bearing) < 0.01
    # Very uneven gains may leave too few antennas to tell, but never give a wrong answer.
    found = circle(calibration=PHASES).bearing(gains * heard(CIRCLE, bearing, PHASES))
    assert found is None or apart(found, bearing) < 0.01


def test_coordinates_and_lines():
    places = np.array([0, 0.3, 0.25j, 0.2 - 0.2j])
    scattered = bss.AntennaArray([(p.real, p.imag) for p in places], 4, FREQUENCY, [0] * 4)
    line = bss.AntennaArray("line:0.3", 4, FREQUENCY, [0] * 4)
    for bearing in range(0, 360, 10):
        assert apart(scattered.bearing(heard(places, bearing)), bearing) < 0.01
        in_front = bearing if apart(bearing, 0) <= 90 else 180 - bearing
        assert apart(line.bearing(heard(0.3 * np.arange(4), bearing)), in_front) < 0.1


def test_no_bearing_is_claimed_without_grounds():
    assert circle().bearing(heard(CIRCLE, 40)) is None
    assert circle(calibration=PHASES).bearing(np.zeros(5)) is None
    assert circle(calibration=PHASES).bearing(np.full(5, np.nan)) is None
    aliased = bss.AntennaArray(f"line:{WAVELENGTH}", 4, FREQUENCY, [0] * 4)
    assert aliased.bearing(heard(WAVELENGTH * np.arange(4), 30)) is None
    scattered = np.exp(2j * np.pi * np.random.default_rng(0).random((200, 5)))
    assert np.mean([circle(calibration=PHASES).bearing(s) is None for s in scattered]) > 0.75


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("square:1", 4, 1e8), "must be line:SPACING"),
        (("circle:-1", 4, 1e8), "must be line:SPACING"),
        (("0,0;1,nan", 2, 1e8), "must be line:SPACING"),
        (("0,0;1,0;", 2, 1e8), "must be line:SPACING"),
        (("0,0;1,0", 3, 1e8), "2 places for 3 antennas"),
        (("0,0;1,0;0,0", 3, 1e8), "antennas 0 and 2 are in one place"),
        (("line:1", 1, 1e8), "need 2 to 16 antennas"),
        (("line:250", 4, 433e6), "in metres"),
        (("line:1", 4, 0), "centre frequency"),
        (("line:1", 4, 1e8, [0, 0]), "2 phases for 4 antennas"),
        (("line:1", 4, 1e8, __file__), "is not a calibration"),
    ],
)
def test_a_bad_array_gets_one_line(arguments, words):
    with pytest.raises(ValueError, match=words):
        bss.AntennaArray(*arguments)


def worst_error(found, bearings):
    assert len(found) == len(bearings)
    return errors(found, bearings).max()


@pytest.mark.parametrize("way", [by_separator, by_scanner])
def test_each_of_two_overlapped_signals_has_its_bearing(way):
    for seed in range(8):
        x, bearings = two_overlapped(seed)
        assert worst_error(way(x), bearings) < 1


def test_a_reference_among_the_separators_sources_is_chosen_by_its_offset():
    columns = [heard(CIRCLE, 10, PHASES, -3e5), heard(CIRCLE, 300, PHASES, 2e5)]
    status = {"mixing": np.transpose(columns), "offsets": [-0.3, 0.2], "bandwidths": [0.01, 0.01]}
    array = circle(reference=300, reference_offset=2e5)
    assert array.source_bearings(status, None) == [None, None]
    assert array.source_bearings(status, 1e6) == pytest.approx([10, 300], abs=0.01)


def test_the_command_calibrates_on_a_beacon_and_keeps_the_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    beacon = bss.simulate(["bpsk"], 5, 20_000, matrix=heard(CIRCLE, 77, PHASES)[:, None], snr_db=20)
    x, bearings = two_overlapped(100)
    bss.write_recording("beacon", beacon.mixture, frequency=FREQUENCY)
    bss.write_recording("air", x, frequency=FREQUENCY)
    words = ["separate", "--array", "circle:0.25", "-o", "out", "--force"]
    assert main([*words, "air.sigmf-meta"]) == 1
    assert "need both" in capsys.readouterr().err
    assert main([*words, "beacon.sigmf-meta", "--reference=77", "--save-calibration=phases"]) == 0
    assert "bearings 77.0" in capsys.readouterr().out
    assert apart(np.loadtxt("phases"), PHASES).max() < 0.5
    assert main([*words, "air.sigmf-meta", "--calibration", "phases", "--json"]) == 0
    assert worst_error(json.loads(capsys.readouterr().out)["bearings"], bearings) < 1


def test_the_block_waits_for_its_reference_and_passes_all_else_on():
    def pdu(bearing, offset):
        signature = heard(CIRCLE, bearing, PHASES, offset)
        metadata = {"signature": signature, "offset": offset, "bandwidth": 1e4}
        return pmt.cons(pmt.to_pmt(metadata), pmt.init_c32vector(1, [1j]))

    status = {"mixing": list(np.transpose([heard(CIRCLE, b, PHASES) for b in (5, 190)]))}
    odd = [pmt.PMT_T, pmt.to_pmt({"mixing": "text"})]
    sent = [pdu(10, 0.0), pdu(300, 2e5), pdu(120, -1e5), pmt.to_pmt(status), *odd]
    finder = bss.direction_finder("circle:0.25", 5, FREQUENCY, reference=300, reference_offset=2e5)
    graph, sink = gr.top_block(), blocks.message_debug()
    graph.msg_connect(finder, "out", sink, "store")
    graph.start()
    for message in sent:
        finder.to_basic_block()._post(pmt.intern("in"), message)
    wait_until(lambda: sink.num_messages() == len(sent))
    graph.stop()
    graph.wait()
    bearings = [pmt.to_python(pmt.car(sink.get_message(i)))["bearing"] for i in range(3)]
    assert bearings == pytest.approx([np.nan, 300, 120], abs=0.01, nan_ok=True)
    assert pmt.to_python(sink.get_message(3))["bearings"] == pytest.approx([5, 190], abs=0.01)
