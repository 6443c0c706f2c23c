# SPDX-License-Identifier: GPL-3.0-or-later
"""The PSK receiver as users meet it: function, blocks and command."""

import json
import re

import numpy as np
import pmt
import pytest
from gnuradio import blocks, bss, gr
from gnuradio.bss.cli import main, parse
from gnuradio.bss.metrics import source_error_rates
from gnuradio.bss.presets import PRESETS
from recording_files import load_sigmf, noise

RATE = 1e6
SINKS = {"bits": blocks.vector_sink_b, "llrs": blocks.vector_sink_f}


@pytest.fixture(scope="module")
def scene():
    """BPSK at 200 kBd and QPSK at 250 kBd, overlapped on one antenna."""
    signals = bss.alike(["bpsk", "qpsk"], samples_per_symbol=[5, 4], frequency=[0.002, -0.001])
    return bss.simulate(signals, 1, 60_000, matrix=[[1, 1]], snr_db=16)


def word_in(bits, at):
    return "".join(map(str, bits[at : at + 40]))


def test_missed_bits_count_as_half_wrong():
    bits = np.random.default_rng(0).integers(2, size=20_000)
    symbols = (2.0 * bits - 1).astype(np.complex64)
    rates = [source_error_rates(s, [bits], "bpsk")[0] for s in ([-symbols], [symbols[:10_000]], [])]
    assert rates == pytest.approx([0, 0.25, 0.5], abs=0.003)


@pytest.mark.parametrize("output", ["symbols", "bits", "llrs", "waveform"])
def test_each_pinned_port_of_the_block_has_what_the_function_gives(scene, output):
    settings = {"signals": 2, "pins": [{"symbol_rate": 250e3}, {"modulation": "bpsk"}]}
    found = bss.psk.receive(scene.mixture, RATE, waveforms=True, **settings)
    graph, block = gr.top_block(), bss.psk_receiver(1, RATE, output=output, **settings)
    graph.connect(blocks.vector_source_c(scene.mixture[0]), block)
    sinks, pdus = (
        [SINKS.get(output, blocks.vector_sink_c)() for _ in range(2)],
        blocks.message_debug(),
    )
    for port, sink in enumerate(sinks):
        graph.connect((block, port), sink)
    graph.msg_connect(block, "out", pdus, "store")
    graph.run(777)

    assert sorted((one.output, one.modulation) for one in found) == [(0, "qpsk"), (1, "bpsk")]
    for one in found:
        assert np.array_equal(sinks[one.output].data(), getattr(one, output))
        (tag,) = sinks[one.output].tags()
        assert (tag.offset, pmt.to_python(tag.value)["modulation"]) == (0, one.modulation)
    lengths = (pmt.length(pmt.cdr(pdus.get_message(i))) for i in range(pdus.num_messages()))
    assert sum(lengths) == sum(len(sink.data()) for sink in sinks)


def test_a_sync_word_is_tagged_where_it_ends(scene):
    word = word_in(scene.bits[1], 20_000)
    found = bss.psk.receive(scene.mixture, RATE, sync_word=word)
    (qpsk,) = (one for one in found if one.modulation == "qpsk")
    (end,) = qpsk.sync
    assert word_in(qpsk.bits, end - len(word)) == word

    block = bss.psk_receiver(1, RATE, 2, "bits", sync_word=word, pins=[{"modulation": "qpsk"}])
    graph, sink = gr.top_block(), blocks.vector_sink_b()
    graph.connect(blocks.vector_source_c(scene.mixture[0]), block, sink)
    graph.run()
    assert [tag.offset for tag in sink.tags() if str(tag.key) == "sync"] == [end - 1]


def test_packets_that_collide_go_from_the_scanner_to_bits():
    preset = PRESETS["band"]
    band = bss.simulate(preset.signals, 5, preset.samples, **preset.channel)
    scanner, receiver = bss.scanner(5, RATE, band=(290e3, 100e3)), bss.psk_pdu_receiver(RATE)
    graph, sink = gr.top_block(), blocks.message_debug()
    for port, row in enumerate(band.mixture):
        graph.connect(blocks.vector_source_c(row), (scanner, port))
    graph.msg_connect(scanner, "pdus", receiver, "pdus")
    graph.msg_connect(receiver, "out", sink, "store")
    graph.run()
    pieces = [pmt.to_python(sink.get_message(i)) for i in range(sink.num_messages())]
    for source in (4, 5):
        sent = preset.signals[source]
        own = [p for about, p in pieces if abs(about["offset"] - RATE * sent["frequency"]) < 100]
        first, count = int(sent["key_up"] / 20), int(sent["duration"] / 20)
        bits = band.bits[source][2 * first : 2 * (first + count)]
        assert source_error_rates([np.concatenate(own)], [bits], "qpsk")[0] < 1e-3


def test_the_command_writes_each_signal(scene, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    bss.write_recording("air", scene.mixture, rate=RATE, frequency=1e8)
    assert main(["psk", "air.sigmf-meta", "-o", "out", "--waveforms", "--plot", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["signals"]
    for row, one in zip(rows, bss.psk.receive(scene.mixture, RATE, waveforms=True), strict=True):
        files = {part: tmp_path / name for part, name in row["files"].items()}
        document, symbols = load_sigmf(files["symbols"])
        assert document["global"]["core:sample_rate"] == row["symbol_rate"] == one.symbol_rate
        assert np.array_equal(symbols[0], one.symbols)
        assert np.array_equal(np.fromfile(files["bits"], np.uint8), one.bits)
        assert np.array_equal(np.fromfile(files["llrs"], np.float32), one.llrs)
        assert np.array_equal(load_sigmf(files["waveform"])[1][0], one.waveform)
        source = ["bpsk", "qpsk"].index(one.modulation)
        assert source_error_rates(symbols, [scene.bits[source]], one.modulation)[0] < 0.01
    assert len(rows) == 2 and (tmp_path / "out/constellations.png").stat().st_size > 10_000
    assert main(["psk", "air.sigmf-meta", "-o", "out"]) == 1
    assert "exists; pass --force" in capsys.readouterr().err


def test_a_sync_word_that_never_comes_is_warned_of(scene, tmp_path, capsys):
    bss.write_recording(tmp_path / "air", scene.mixture, rate=RATE)
    assert main(["psk", str(tmp_path / "air"), "--sync-word", "0x1ACFFC1D034776C7"]) == 0
    assert capsys.readouterr().err.count("never held the sync word") == 2


def test_noise_gives_no_signal_and_says_why(tmp_path, capsys):
    bss.write_recording(tmp_path / "noise", noise(1, 100_000), rate=RATE)
    assert main(["psk", str(tmp_path / "noise.sigmf-meta")]) == 0
    printed = capsys.readouterr()
    assert printed.out == "" and "noise" in printed.err.partition("found no PSK signal: ")[2]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"modulation": "fm"}, "fm"),
        ({"symbol_rate": RATE}, "symbol"),
        ({"signals": -1}, "signals cannot be -1"),
        ({"pins": [{"colour": 1}]}, "not colour"),
        ({"sync_word": "12"}, "sync"),
        ({"output": "text"}, "output must be"),
    ],
)
def test_bad_settings_are_named(settings, words):
    with pytest.raises(ValueError, match=words):
        bss.psk_receiver(1, RATE, **settings)


def test_the_demonstration_shows_all_three_jobs(capsys):
    assert main(["demo"]) == 0
    separated, scanned, received = capsys.readouterr().out.split("== ")[1:]
    assert "3 sources" in separated and "bearing" in scanned and received.count(" qpsk ") == 2


def test_separate_describes_its_sources(scene, tmp_path, capsys):
    bss.write_recording(tmp_path / "air", scene.mixture, rate=RATE)
    assert main(["separate", str(tmp_path / "air"), "-o", str(tmp_path / "out")]) == 0
    described = re.findall(
        r": (\w+), ([\d,.]+) Bd, carrier at ([-+\d,.]+) Hz", capsys.readouterr().out
    )
    figures = {name: [float(n.replace(",", "")) for n in rest] for name, *rest in described}
    assert figures["bpsk"] + figures["qpsk"] == pytest.approx([200e3, 2e3, 250e3, -1e3], abs=20)


def test_flags_are_taken_as_users_type_them():
    words = "psk x --offset -2k --modulation QPSK --sync-word 0x1ACF"
    args = parse(words.split())[1]
    assert (args.offset, args.modulation, args.sync_word) == (-2e3, "qpsk", "0001101011001111")


def test_a_forgotten_prefix_is_pointed_out(tmp_path, capsys):
    (tmp_path / "x.cf32").write_bytes(bytes(800))
    assert main(["info", str(tmp_path / "x.cf32"), "--rate", "2.048"]) == 0
    assert "write 2.048M" in capsys.readouterr().err
