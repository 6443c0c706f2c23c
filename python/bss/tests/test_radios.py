# SPDX-License-Identifier: GPL-3.0-or-later
"""The Soapy Multichannel Source, on SoapySDR's real drivers and on our replay driver."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pmt
import pytest
from gnuradio import blocks, bss, gr
from gnuradio.bss.recordings.timeline import Timeline
from recording_files import encode, load_sigmf, noise
from running import wait_until
from usb_radios import Bus

EXAMPLES = Path(__file__).parents[3] / "examples/live"
MAX_DELAY = 65_536  # the separator's default

DONGLES = """
import pathlib, sys, time
import numpy as np
from gnuradio import blocks, bss, gr

graph, radio = gr.top_block(), bss.soapy_source(sys.argv[1], 5, 1.024e6, 433.92e6)
sinks = [blocks.vector_sink_c() for _ in range(5)]
for port, sink in enumerate(sinks):
    graph.connect((radio, port), blocks.keep_m_in_n(8, 256, 32768, 0), sink)
gaps = blocks.vector_sink_c()
graph.connect(radio, blocks.keep_one_in_n(8, 1000), gaps)

def take():
    wanted = len(sinks[0].data()) + 1024
    while min(len(sink.data()) for sink in sinks) < wanted:
        time.sleep(0.02)
    return [sink.data()[wanted - 256 : wanted] for sink in sinks]

graph.start()
before = take()
pathlib.Path("1001.flood").touch()
while sum(str(tag.key) == "rx_time" for tag in gaps.tags()) < 2:
    time.sleep(0.02)
np.save("heard.npy", [before, take()])
graph.stop()
graph.wait()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def replay(x, more=""):
    Path("air").write_bytes(encode(x))
    return f"driver=bss_replay,file=air,channels={len(x)}{more}"


@pytest.mark.parametrize("driver", ["driver=rtlsdr", "driver=multi,multi:driver=rtlsdr"])
def test_dongles_start_together_and_again_when_one_overflows(tmp_path, monkeypatch, driver):
    bus, count = Bus(tmp_path, monkeypatch), 1_000_003
    air = noise(1, count)[0]
    for serial in range(1000, 1005):
        bus.plug(air, serial)
    device = driver + "".join(f",serial[{n}]={1000 + n}" for n in range(5))
    subprocess.run([sys.executable, "-c", DONGLES, device], check=True, timeout=30)
    recorded = (tmp_path / "1000.rtlsdr").read_bytes()
    for heard in np.load("heard.npy"):
        rows = np.round(heard.view(float) * 128 + 127.4).astype(np.uint8)
        places = np.array([(recorded * 2).index(row.tobytes()) // 2 for row in rows])
        delays = (places - places[0] + count // 2) % count - count // 2
        assert abs(delays).max() < MAX_DELAY


RESTLESS = """
import numpy as np
from gnuradio.bss.radios.device import Tuning
from gnuradio.bss.radios.radio import Radio

radio = Radio("driver=rtlsdr", 1, Tuning(2.4e6, 1e8), print)
for step in range(1, 4):
    radio.read([np.empty(100, np.complex64)])
    radio.retune(Tuning(2.4e6, 1e8 + step))
radio.close()
"""


def test_a_dongle_may_be_retuned_the_moment_that_it_starts(tmp_path, monkeypatch):
    bus = Bus(tmp_path, monkeypatch)
    bus.plug(noise(1, 1000))
    subprocess.run([sys.executable, "-c", RESTLESS], check=True, timeout=30)
    assert bus.settings()["frequency"] == 1e8 + 3


def test_a_retune_is_tagged_and_recorded(capfd):
    graph = gr.top_block()
    radio = bss.soapy_source(replay(noise(2, 1000), ",paced=true"), 2, 2e5, 100e6)
    sink = bss.sigmf_sink("out", 2)
    for port in range(2):
        graph.connect((radio, port), (sink, port))

    def let_samples_pass():
        wanted = radio.nitems_written(0) + 40_000
        wait_until(lambda: sink.nitems_read(0) > wanted)

    graph.start()
    let_samples_pass()
    radio.set_frequency(101e6)
    radio.set_gain(1000)  # refused, and the rest goes on
    let_samples_pass()
    radio.to_basic_block()._post(pmt.intern("cmd"), pmt.to_pmt({"freq": 102e6}))
    let_samples_pass()
    graph.stop()
    graph.wait()
    captures = load_sigmf(Path("out.sigmf-meta"))[0]["captures"]
    assert [capture["core:frequency"] for capture in captures] == [100e6, 101e6, 102e6]
    assert all("core:datetime" in capture for capture in captures)
    assert "gain goes from 0 to 100 dB" in "".join(capfd.readouterr())


def test_more_gain_is_louder_where_the_stages_are_reductions():
    def level_db(gain):
        graph, sink = gr.top_block(), blocks.vector_sink_c()
        device = replay(np.ones((1, 100), complex), ",reductions=true")
        graph.connect(bss.soapy_source(device, 1, 1e6, 1e8, gain), blocks.head(8, 10), sink)
        graph.run()
        return 20 * np.log10(abs(sink.data()[0]))

    assert [level_db(gain) for gain in (0, 5, 40, 48)] == pytest.approx([-68, -63, -28, -20])


def test_a_radio_whose_flowgraph_is_gone_is_opened_afresh():
    x = noise(1, 100_003)
    for _ in range(2):
        graph, sink = gr.top_block(), blocks.vector_sink_c()
        graph.connect(bss.soapy_source(replay(x), 1, 1e6, 1e8), blocks.head(8, 10), sink)
        graph.run()
        assert np.array_equal(sink.data(), x[0, :10])


def test_a_grc_variable_may_be_named_channel():
    text = (EXAMPLES / "soapy_2_channels.grc").read_text()
    text = text.replace("name: freq\n", "name: channel\n").replace(": freq,", ": channel,")
    Path("renamed.grc").write_text(text)
    subprocess.run(["grcc", "renamed.grc"], check=True)
    program = Path("soapy_2_channels.py").read_text()
    assert "def set_channel" in program and "set_frequency(self.channel)" in program
    assert "for channel" not in program


def test_the_usrp_example_leaves_out_the_call_that_an_x310_refuses(compiled_examples):
    program = (compiled_examples / "usrp.py").read_text()
    assert "set_gain" in program and "set_rx_agc" not in program


@pytest.mark.parametrize("ppm", [-100, 100])
def test_live_times_keep_to_the_clock_whatever_the_crystal_and_the_buffers(monkeypatch, ppm):
    rate, count, began = 1e5, 20_000, 1.7e9
    timeline, random = Timeline(rate), np.random.default_rng(0)
    true_rate = rate * (1 + ppm * 1e-6)
    for start in range(0, round(1200 * rate), count):
        now = began + (start + count) / true_rate + random.exponential(0.05)
        monkeypatch.setattr(time, "time", lambda now=now: now)
        timeline.arrived(start, count)
        if start > 11 * rate:
            assert abs(timeline.time_at(start).timestamp() - began - start / true_rate) < 0.015
