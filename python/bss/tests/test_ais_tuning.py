# SPDX-License-Identifier: GPL-3.0-or-later
"""Finding and following the AIS channels, and what a station adds to the messages."""

import json
import shutil
import subprocess
import time

import numpy as np
import pmt
import pytest
from ais_scenes import SLOT, carrier, noise, scene, share_received, troubled, voice
from gnuradio import blocks, bss, gr, pdu
from gnuradio.bss import ais
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

RATE = 96e3
REPORT = "!AIVDM,1,1,,A,15MwlV0P00GRUEdCD@0p4OvT0<11,0*71\r\n"
needs_gpsd = pytest.mark.skipif(not shutil.which("gpsdecode"), reason="gpsdecode is not installed")


def run(receiver, x):
    return receiver.process(x) + receiver.finish()


def through_block(receiver, x, tags=()):
    def tag(offset, key, value):
        return gr.python_to_tag({"offset": offset, "key": pmt.intern(key), "value": value})

    graph, sink = gr.top_block(), blocks.message_debug()
    graph.connect(blocks.vector_source_c(x[0], tags=[tag(*each) for each in tags]), receiver)
    graph.msg_connect(receiver, "pdus", sink, "store")
    graph.run()
    return [ais.from_pdu(sink.get_message(i)) for i in range(sink.num_messages())]


def gpsd_reads(text):
    read = subprocess.run(["gpsdecode"], input=text, capture_output=True, text=True, check=True)
    return [json.loads(line)["mmsi"] for line in read.stdout.splitlines()]


@pytest.mark.parametrize("rate", [24e3, 31250, 48e3])
def test_one_channel_at_a_low_rate_needs_no_frequency(rate):
    x, sent = scene(51, 12, shift=25e3, spacing=1, ebn0=10)
    receiver = ais.Receiver(rate)
    assert share_received(run(receiver, signal.resample_poly(x, rate, RATE, axis=1)), sent) == 1
    assert receiver.status()["frequency"] == 161.975e6


def test_a_burst_off_ushant(data_dir):
    x = np.loadtxt(data_dir / "ais/ushant-burst.txt") @ [1, 1j]
    assert [m["mmsi"] for m in ais.receive(x, 31250)] == [305323000]


@pytest.mark.parametrize(
    ("rate", "shift"), [(192e3, 25e3), (400e3, 100e3), (400e3, -137e3), (2.048e6, 750e3)]
)
def test_the_channels_are_found_from_their_first_bursts_among_other_signals(rate, shift):
    others = [(voice, -0.1 * rate, 10, 1500), (carrier, 0.45 * rate, 20)]
    x, sent = troubled(52, 8, others, rate=rate, shift=shift, ebn0=14)
    receiver = ais.Receiver(rate)
    assert share_received(run(receiver, x), sent) == 1
    assert receiver.status()["frequency_source"] == "found"
    assert receiver.status()["frequency"] == pytest.approx(162e6 - shift, abs=1500)


@pytest.mark.parametrize(
    ("options", "source", "words"),
    [({}, "assumed", "162 MHz was assumed"), ({"frequency": 161.99e6}, "given", "161.9900 MHz")],
)
def test_a_run_that_receives_nothing_says_what_it_assumed(options, source, words):
    receiver = ais.Receiver(RATE, **options)
    assert run(receiver, noise(np.random.default_rng(53), 1, 1, RATE, 0)) == []
    assert receiver.status()["frequency_source"] == source
    assert words in receiver.status()["assumption"]


def retuned_scene(rate=400e3):
    """Four bursts at each of three tunings; and where each begins, with its frequency."""
    parts, sent, tunings, start = [], {}, [], 0
    for seed, shift in enumerate([0, 120e3, -60e3]):
        x, some = scene(54 + seed, 4, rate=rate, shift=shift)
        x = x[:, : int(7.4 * SLOT * rate)]  # which ends just after the last burst
        sent |= {payload: (name, at + start / rate) for payload, (name, at) in some.items()}
        tunings.append((start, 162e6 - shift))
        parts.append(x)
        start += x.shape[1]
    return np.hstack(parts), sent, tunings


def test_a_retune_loses_no_burst_even_after_a_spell_elsewhere():
    x, sent, tunings = retuned_scene()
    receiver, heard = ais.Receiver(400e3, frequency=162e6), []
    pieces = np.split(x, [start for start, _ in tunings[1:]], axis=1)
    for piece, (_, frequency) in zip(pieces, tunings, strict=True):
        receiver.retune(frequency)
        heard += receiver.process(piece)
    receiver.retune(100e6)
    heard += receiver.process(pieces[0])
    assert share_received(heard, sent) == 1
    assert "holds no AIS channel" in receiver.status()["assumption"]
    receiver.retune(162e6)
    assert len(run(receiver, pieces[0])) == 4


@pytest.mark.parametrize(("frequency", "translation"), [(None, 0), (162e6, 0), (162e6, 300e3)])
def test_the_block_follows_rx_freq_tags_even_behind_a_translating_filter(frequency, translation):
    x, sent, tunings = retuned_scene()
    tags = [(start, "rx_freq", pmt.from_double(hz - translation)) for start, hz in tunings]
    assert share_received(through_block(bss.ais_receiver(1, 400e3, frequency), x, tags), sent) == 1


def test_the_block_can_be_told_of_a_retune():
    x, sent = scene(57, 4, rate=400e3, shift=120e3)
    receiver = bss.ais_receiver(1, 400e3, 162e6)
    receiver.set_frequency(161.88e6)
    assert share_received(through_block(receiver, x), sent) == 1


@pytest.mark.parametrize("swapped", [False, True])
def test_a_message_carries_its_burst_as_it_was_sent(swapped):
    x, _ = scene(58, 2, antennas=2, ebn0=60)
    iq = "swapped" if swapped else "normal"
    for heard in ais.receive(x.conj() if swapped else x, RATE, keep_samples=True, iq=iq):
        offset = {"A": -25e3, "B": 25e3}[heard["channel"]]
        assert heard["samples_frequency"] == 162e6 + offset
        assert heard["samples_time"] < heard["time"]
        kept = heard["samples"]
        assert kept.shape[1] / heard["samples_rate"] == pytest.approx(0.028, abs=0.001)
        baseband = x * np.exp(-2j * np.pi * offset * np.arange(x.shape[1]) / RATE)
        first = round(heard["samples_time"] * heard["samples_rate"])
        truth = signal.resample_poly(baseband, 2, 5, axis=1)[:, first : first + kept.shape[1]]
        assert np.mean(np.abs(kept - truth) ** 2) < 1e-3


def test_the_own_ship_is_aivdo():
    x, sent = scene(59, 3)
    own = int(list(sent)[1][2:10], 16) >> 2
    heard = ais.receive(x, RATE, own_mmsi=own)
    assert [m["nmea"][:6] for m in heard] == ["!AIVDM", "!AIVDO", "!AIVDM"]
    assert [ais.from_nmea(m["nmea"]).hex() for m in heard] == list(sent)


@needs_gpsd
def test_gpsd_takes_long_range_messages_and_tag_blocks():
    x, _ = scene(60, 2, kind=(27, 96))
    heard = ais.receive(x, RATE, frequency=156.8e6)
    assert [m["channel"] for m in heard] == ["C", "D"]
    text = heard[0]["nmea"] + ais.tag(heard[1]["nmea"], 1.7e9, "pier 4")
    assert gpsd_reads(text) == [m["mmsi"] for m in heard]


@given(st.text(st.characters(min_codepoint=1, max_codepoint=0x7FF), min_size=1, max_size=8))
def test_any_name_stays_text_in_its_tag_block(station):
    tagged = ais.tag(ais.to_nmea(bytes(60)), 1_700_000_000.9, station)
    assert ais.from_nmea(tagged) == bytes(60)
    for line in tagged.splitlines():
        _, block, sentence = line.split("\\")
        tags, checksum = block.split("*")
        assert int(checksum, 16) == np.bitwise_xor.reduce(list(tags.encode()))
        name, seconds = tags.split(",")
        assert seconds == "c:1700000000"
        first, *escaped = name.removeprefix("s:").encode().split(b"^")
        restored = first + b"".join(bytes.fromhex(e[:2].decode()) + e[2:] for e in escaped)
        assert restored.decode() == station
        assert sentence.startswith("!AIVDM")


def test_other_programs_tag_blocks_are_skipped_and_ours_have_a_limit():
    assert ais.from_nmea("\\g:1-1-7,s:r3669961*2A\\\\n:5*61\\" + REPORT) == ais.from_nmea(REPORT)
    assert ais.tag(REPORT) == REPORT
    with pytest.raises(ValueError, match="too long"):
        ais.tag(REPORT, station="x" * 80)


def test_the_block_dates_its_tag_blocks_by_rx_time_or_else_the_clock():
    x, _ = scene(61, 1)
    x = np.c_[np.zeros((1, 96000)), x]
    dated = [(0, "rx_time", pmt.make_tuple(pmt.from_uint64(1_700_000_000), pmt.from_double(0.5)))]
    (heard,) = through_block(bss.ais_receiver(1, RATE, station="pier4"), x, dated)
    assert heard["nmea"].startswith("\\s:pier4,c:1700000001*")
    before = int(time.time())
    (heard,) = through_block(bss.ais_receiver(1, RATE, station="pier4"), x)
    assert before <= int(heard["nmea"][11:21]) <= time.time()


def taken_across_unlock(block, *downstream):
    """The first input's buffer is full, as the second is starved, when the flowgraph is locked."""
    graph, source = gr.top_block(), blocks.vector_source_c(np.zeros(200_000))
    starved = pdu.pdu_to_tagged_stream(gr.types.complex_t, "length")
    graph.connect(source, (block, 0))
    graph.connect(starved, (block, 1))
    if downstream:
        graph.connect(block, *downstream)
    graph.start()
    while source.nitems_written(0) < 8000:
        time.sleep(0.01)
    time.sleep(0.1)
    graph.lock()
    graph.disconnect(starved, (block, 1))
    graph.connect(blocks.vector_source_c(np.zeros(200_000)), (block, 1))
    graph.unlock()
    graph.wait()


def test_lock_and_unlock_lose_no_more_samples_than_with_a_stock_block():
    receiver, sink = bss.ais_receiver(2, RATE), blocks.vector_sink_c()
    taken_across_unlock(receiver)
    taken_across_unlock(blocks.add_cc(), sink)
    assert pmt.to_python(receiver.status())["sample"] >= len(sink.data()) - 16
