# SPDX-License-Identifier: GPL-3.0-or-later
"""The Scanner as users meet it: function, block and command, with bearings and a real decoder."""

import json
import shutil
import subprocess

import numpy as np
import pagers
import pmt
import pytest
from gnuradio import blocks, bss, gr, pdu
from gnuradio.bss import scanning
from gnuradio.bss.cli import main
from gnuradio.bss.presets import PRESETS
from recording_files import encode, load_sigmf, noise
from running import wait_until

RATE, FREQUENCY = 1e6, 433.92e6
# The built-in band, in order: start in ms, offset in kHz, and bearing.
SENT = np.array(
    [
        (5, -380, 90),
        (80, -150, 20),
        (100, 60, 305),
        (150, 290, 140),
        (190, -150, 215),
        (230, 295, 255),
        (250, 60, 305),
        (400, 60, 305),
    ]
)
BEARINGS = ["--array", "circle:0.25", "--reference", "90"]


@pytest.fixture(scope="module")
def band():
    preset = PRESETS["band"]
    return bss.simulate(preset.signals, 5, preset.samples, **preset.channel).mixture


@pytest.fixture(scope="module")
def found(band):
    return bss.scan(band, RATE, array=bss.AntennaArray("circle:0.25", 5, FREQUENCY, reference=90))


@pytest.fixture
def recorded(band, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bss.write_recording("band", band, rate=RATE, frequency=FREQUENCY, time="2030-01-02T03:04:05Z")
    return "band.sigmf-meta"


def test_each_transmission_has_its_time_frequency_and_bearing(found):
    table = [(one.start / 1e3, one.offset / 1e3, one.bearing) for one in found]
    assert np.shape(table) == SENT.shape
    assert (abs(table - SENT).max(axis=0) < [5, 3, 1]).all()
    labels = [one.transmitter for one in found]
    assert np.array_equal(np.equal.outer(labels, labels), np.equal.outer(SENT[:, 2], SENT[:, 2]))


def test_a_band_selects_and_real_input_has_no_mirror_image(band):
    assert [round(one.offset, -4) for one in bss.scan(band, RATE, band=(60e3, 50e3))] == [60e3] * 3
    (beacon,) = bss.scan(band[0, :75_000].real, RATE)
    assert beacon.offset == pytest.approx(380e3, abs=3e3)


def test_the_block_gives_the_same_as_pdus_that_stock_blocks_take(band, found):
    graph, block = gr.top_block(), bss.scanner(5, RATE, 1e8)
    tags = [
        gr.python_to_tag((0, pmt.intern("rx_freq"), pmt.from_double(FREQUENCY), pmt.PMT_F)),
        gr.python_to_tag(
            (
                0,
                pmt.intern("rx_time"),
                pmt.make_tuple(pmt.from_uint64(7), pmt.from_double(0.5)),
                pmt.PMT_F,
            )
        ),
    ]
    for port, row in enumerate(band):
        graph.connect(blocks.vector_source_c(row, tags=tags), (block, port))
    chooser = pdu.pdu_filter(pmt.intern("id"), pmt.from_long(found[3].id))
    everything, chosen = blocks.message_debug(), blocks.message_debug()
    graph.msg_connect(block, "pdus", everything, "store")
    graph.msg_connect(block, "pdus", chooser, "pdus")
    graph.msg_connect(chooser, "pdus", chosen, "store")
    graph.run()

    pdus = [everything.get_message(i) for i in range(everything.num_messages())]
    assert all(0 < pmt.length(pmt.cdr(one)) <= 8192 for one in pdus)
    joined = scanning.join([scanning.from_pdu(one) for one in pdus])
    for one, expected in zip(joined, found, strict=True):
        assert (one.start, one.end, one.offset) == (expected.start, expected.end, expected.offset)
        assert np.array_equal(one.samples, expected.samples)
    metadata = pmt.to_python(pmt.car(chosen.get_message(0)))
    assert metadata["frequency"] == FREQUENCY + found[3].offset
    assert metadata["time"] == pytest.approx(7.5 + found[3].start / RATE)


def test_what_was_heard_before_a_retune_keeps_its_frequency(band):
    heard = 160_000  # the last transmission in it has yet to be reported
    graph, block, sink = gr.top_block(), bss.scanner(1, RATE, 1e8), blocks.message_debug()
    source = pdu.pdu_to_stream_c(pdu.EARLY_BURST_APPEND, 8)
    graph.connect(source, block)
    graph.msg_connect(block, "pdus", sink, "store")
    graph.start()
    for part, centre in ((band[0, :heard], 2e8), (band[0, heard:], 3e8)):
        seconds = pmt.to_python(block.status())["seconds"] + len(part) / RATE - 1e-9
        source._post(pmt.intern("pdus"), pmt.cons(pmt.make_dict(), pmt.to_pmt(part)))
        wait_until(lambda end=seconds: pmt.to_python(block.status())["seconds"] > end)
        block.set_frequency(centre)
    graph.stop()
    graph.wait()
    pieces = [pmt.to_python(pmt.car(sink.get_message(i))) for i in range(sink.num_messages())]
    centres = {(one["start"] >= heard, round(one["frequency"] - one["offset"])) for one in pieces}
    assert centres == {(False, 1e8), (True, 2e8)}


def test_the_command_writes_a_recording_of_each(recorded, found, capsys, tmp_path):
    assert main(["scan", recorded, "-o", "out", "--plot", "--json", *BEARINGS]) == 0
    rows = json.loads(capsys.readouterr().out)["transmissions"]
    for row, expected in zip(rows, found, strict=True):
        document, samples = load_sigmf(tmp_path / row["recording"])
        assert np.array_equal(samples, expected.samples[None])
        assert document["global"]["core:sample_rate"] == expected.rate
        (capture,) = document["captures"]
        assert capture["core:frequency"] == FREQUENCY + expected.offset
        assert capture["core:datetime"] == f"2030-01-02T03:04:05.{expected.start:06}Z"
        assert row["bearing"] == pytest.approx(expected.bearing, abs=0.1)
    beacon, voice, _, packet, *_ = rows
    assert [row["modulation"] for row in (beacon, voice, packet)] == ["bpsk", "unknown", "qpsk"]
    assert (packet["symbol_rate"], packet["carrier"]) == pytest.approx((50e3, 290e3), abs=20)
    assert (tmp_path / "out/waterfall.png").read_bytes().startswith(b"\x89PNG")
    assert len(list((tmp_path / "out").iterdir())) == 2 * len(found) + 1

    again = ["scan", recorded, "-o", "out", "--band=-380k,50k"]
    assert main(again) == 1
    assert "exists; pass --force" in capsys.readouterr().err
    assert main([*again, "--force"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 2
    assert len(list((tmp_path / "out").glob("*.sigmf-meta"))) == 1


def test_the_command_reads_a_pipe_and_a_radio(band, tmp_path):
    data = encode(band[:, :140_000].astype(complex))
    (tmp_path / "air").write_bytes(data)
    piped = ["-", "--format", "cf32", "--no-live"]
    radio = ["--device", f"driver=bss_replay,channels=5,file={tmp_path}/air", "--duration", "0.14"]
    for name, source in (("piped", piped), ("radio", radio)):
        words = [
            "scan",
            *source,
            "--channels=5",
            "--rate=1M",
            "--frequency=100M",
            "-o",
            tmp_path / name,
        ]
        printed = subprocess.run(["gr_bss", *words], input=data, capture_output=True, check=True)
        megahertz = {round(float(line.split()[3]), 2) for line in printed.stdout.splitlines()[1:]}
        assert megahertz == {99.62, 99.85, 100.06}
        assert len(list((tmp_path / name).iterdir())) == 6


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--band=450k,200k"], "band"),
        (["--array", "circle:0.25"], "need both"),
        (["--array", "0,0;1,1", "--reference", "0"], "2 places for 5 antennas"),
        (["--plot", "picture.txt"], "ends in .png"),
    ],
)
def test_a_bad_call_gets_one_line_and_leaves_nothing(recorded, flags, words, capsys, tmp_path):
    assert main(["scan", recorded, "-o", "out", *flags]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line and not (tmp_path / "out").exists()


def test_noise_gives_an_empty_list(tmp_path, capsys):
    bss.write_recording(tmp_path / "noise", noise(2, 200_000), rate=RATE)
    assert main(["scan", str(tmp_path / "noise.sigmf-meta"), "--json"]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["transmissions"] == [] and "no transmission" in printed.err


@pytest.mark.skipif(not shutil.which("multimon-ng"), reason="multimon-ng is not installed")
def test_multimon_ng_decodes_pages_that_collided():
    alone, on_one_antenna, scanned = np.sum([pagers.counts(seed) for seed in range(4)], axis=0)
    assert alone == 12 and on_one_antenna <= 8 and scanned >= 11
