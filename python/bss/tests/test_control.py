# SPDX-License-Identifier: GPL-3.0-or-later
"""Commands to a running separator: through the stream, the block, its message port and GRC."""

import importlib.util
import subprocess
from contextlib import contextmanager

import numpy as np
import pmt
import pytest
import radio_scenes as rs
import yaml
from fading_scenes import fading
from gnuradio import blocks, bss, gr
from gnuradio.bss import _core
from running import wait_until
from scipy import signal

PAIR = ["qpsk", "gmsk"]


def run_with_commands(x, method, commands):
    """The outputs; and for each command, how far they had got and the status after it."""
    stream = _core.separator(len(x), True, 2, method, True, 0, {}, 48e3)
    out = np.zeros((2, x.shape[1]), np.complex64)
    taken, made, notes = 0, 0, []
    for at, command in [*commands.items(), (x.shape[1], "finish")]:
        made += stream.process(x[:, taken:at], out[:, made:])[1]
        getattr(stream, command)()
        taken = at
        notes.append((made, stream.report()))
    stream.process(x[:, :0], out[:, made:])
    return out, notes


@pytest.mark.parametrize("method", ["auto", "fading"])
def test_freezing_holds_the_weights_and_resuming_finds_the_same_ports(method):
    scene = fading(1, PAIR, 4, 1e-4, 170_000)
    out, notes = run_with_commands(scene.x, method, {100_000: "freeze", 130_000: "resume"})
    (start, frozen), (end, resumed), _ = notes
    assert (frozen["frozen"], resumed["frozen"]) == (1, 0)
    assert rs.error_db(out[:, start:end], frozen["unmixing"] @ scene.x[:, start:end]) < -40
    before, after = (scene.good_shares(out, part) for part in (slice(start), slice(140_000, None)))
    assert after.max(1).min() > 0.97
    assert np.array_equal(before.argmax(1), after.argmax(1))


def test_a_reset_starts_afresh_and_unfreezes():
    x = fading(2, PAIR, 4, 1e-4).x
    out, notes = run_with_commands(x, "fading", {20_000: "freeze", 30_000: "reset"})
    start, status = notes[1]
    assert (status["frozen"], status["active"]) == (0, 0)
    assert np.array_equal(
        out[:, start:], bss.separate(x[:, start:], 2, "fading", rate=48e3).sources
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"rate": -1}, "rate must be from 0"),
        ({"rate": 48e3, "band": (22e3, 5e3)}, r"does not lie within the input.*\+-24000 Hz"),
        ({"band": (1e3, 5e3)}, "give the rate"),
        ({"band": (0, np.nan)}, "does not lie within"),
        ({"band": 5}, r"a band is \(offset, bandwidth\)"),
        ({"pins": 0.1}, "pins is a list"),
        ({"pins": [{"colour": 1}]}, "a pin is an offset"),
        ({"pins": [None, None, 0.1], "method": "kde"}, "pinned output must be from 0 to 1"),
        ({"pins": [{"signature": [1] * 40}]}, "each of the 2 channels, not 40"),
        ({"pins": [{"signature": [0, 0]}]}, "not all zeros"),
        ({"band": (0, 0.1), "method": "jade"}, "cannot keep to a band"),
    ],
)
def test_bad_commands_are_named(arguments, words):
    with pytest.raises(ValueError, match=words):
        bss.separate(np.ones((2, 100), complex), 2, **arguments)
    with pytest.raises(ValueError, match=words):
        bss.separator_cc(2, 2, **arguments)


@contextmanager
def running(block, x):
    graph = gr.top_block()
    for channel, samples in enumerate(x):
        graph.connect(blocks.vector_source_c(samples, True), (block, channel))
    for output in range(2):
        graph.connect((block, output), blocks.throttle(8, 4e5), blocks.null_sink(8))
    graph.start()
    try:
        yield block
    finally:
        graph.stop()
        graph.wait()


@pytest.fixture
def running_block():
    x = fading(3, PAIR, 4, 1e-4, 20_000).x
    with running(bss.separator_cc(4, 2, "fading", rate=48e3), x) as block:
        yield block


def status_of(block):
    return pmt.to_python(block.status())


def test_callbacks_and_messages_command_the_block(running_block):
    block = running_block
    wait_until(lambda: status_of(block)["active"] == 2)
    assert status_of(block)["doppler_hz"] == pytest.approx(
        status_of(block)["doppler"] * 48e3, rel=0.5
    )
    block.freeze()
    assert status_of(block)["frozen"]
    block.resume()
    assert not status_of(block)["frozen"]
    for message, frozen in [
        (pmt.cons(pmt.intern("freeze"), pmt.PMT_T), 1),
        (pmt.cons(pmt.intern("resume"), pmt.PMT_NIL), 0),
        (pmt.to_pmt({"freeze": 1, "reset": True}), 1),
        (pmt.to_pmt({"freeze": False}), 0),
        (pmt.intern("freeze"), 1),
    ]:
        block._post(pmt.intern("command"), message)
        wait_until(lambda frozen=frozen: status_of(block)["frozen"] == frozen)


def test_band_and_pins_steer_a_running_block():
    rng, rate, n = np.random.default_rng(4), 480e3, 96_000
    carriers = np.exp(2j * np.pi * np.outer([-150e3, 20e3, 120e3], np.arange(n)) / rate)
    waves = signal.resample(rs.sources(rng, ["qpsk"] * 3, n // 8), n, axis=1)
    x = rs.with_noise(rng, rs.gaussian(rng, 2, 3) @ (waves * carriers), 20)

    def wait_for(*offsets):
        def arrived():
            found = status_of(block).get("offsets", [np.nan] * 2)[: len(offsets)]
            return np.allclose(np.multiply(found, rate), offsets, atol=3e3)

        wait_until(arrived)

    def post(**command):
        block._post(pmt.intern("command"), pmt.to_pmt(command))

    with running(bss.separator_cc(2, 2, rate=rate, pins=[120e3, -150e3]), x) as block:
        wait_for(120e3, -150e3)
        block.set_pins([-150e3, {"offset": 20e3}])
        wait_for(-150e3, 20e3)
        post(pin={"output": 0, "offset": 120e3})
        wait_for(120e3, 20e3)
        post(band=(120e3, 40e3))
        wait_until(lambda: status_of(block)["active"] == 1)
        block.set_band(None)
        wait_until(lambda: status_of(block)["active"] == 2)


def test_bad_messages_do_not_stop_the_block(running_block):
    block = running_block
    bad = [
        5,
        "freeze",
        [1],
        {"thaw": 1},
        {"band": "wide"},
        {"band": [1e9, 1]},
        {"pin": {"offset": 1}},
    ]
    for message in [*bad, {"pin": 3}, {"pin": {"output": 0, "signature": "x"}}, {"freeze": True}]:
        block._post(pmt.intern("command"), pmt.to_pmt(message))
    wait_until(lambda: status_of(block)["frozen"])
    written = block.nitems_written(0)
    wait_until(lambda: block.nitems_written(0) > written)
    assert block.error() == ""


def compile_flowgraph(folder, fields):
    def block(name, kind, **parameters):
        return {"name": name, "id": kind, "parameters": parameters, "states": {"state": "enabled"}}

    flowgraph = {
        "options": {"parameters": {"id": "graph", "generate_options": "no_gui"}, "states": {}},
        "blocks": [
            block("hold", "variable", value="False"),
            block("tuning", "variable", value="5e3"),
            block("source", "blocks_null_source", num_outputs="2"),
            block("separator", "bss_separator", **fields),
            block("sink", "blocks_null_sink", num_inputs="2"),
        ],
        "connections": [
            [start, port, end, port]
            for start, end in (("source", "separator"), ("separator", "sink"))
            for port in "01"
        ],
        "metadata": {"file_format": 1},
    }
    (folder / "graph.grc").write_text(yaml.dump(flowgraph))
    return subprocess.run(
        ["grcc", "-o", folder, folder / "graph.grc"], capture_output=True, text=True
    )


def compiled_graph(folder, fields):
    result = compile_flowgraph(folder, fields)
    assert result.returncode == 0, result.stdout
    spec = importlib.util.spec_from_file_location("graph", folder / "graph.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.graph()


def test_grc_fields_reach_the_block_and_follow_their_variables(tmp_path):
    graph = compiled_graph(tmp_path, {"method": "fading", "rate": "48e3", "frozen": "hold"})
    graph.set_hold(True)
    assert status_of(graph.separator)["frozen"]
    assert "doppler_hz" in status_of(graph.separator)
    fields = {"rate": "48e3", "band_offset": "tuning", "band_width": "8e3", "max_delay": "9"}
    graph = compiled_graph(tmp_path, fields | {"pin_by": "offset", "pins": "[tuning]"})
    graph.set_tuning(-5e3)
    with pytest.raises(ValueError, match="does not lie within the input"):
        graph.set_tuning(23e3)


def test_an_old_dictionary_of_options_overrides_the_fields(tmp_path):
    with pytest.raises(ValueError, match="max_delay must be from 0 to .*, not -7"):
        compiled_graph(tmp_path, {"options": '{"max_delay": -7}'})


def test_grcc_refuses_bad_fields(tmp_path):
    fields = {"rate": "48e3", "band_offset": "23e3", "band_width": "8e3", "taps": "99"}
    result = compile_flowgraph(tmp_path, fields | {"pin_by": "offset", "pins": "[1, 2, 3]"})
    assert result.returncode != 0
    for field in ("band_offset", "taps", "pins"):
        assert field in result.stdout + result.stderr
