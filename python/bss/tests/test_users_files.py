# SPDX-License-Identifier: GPL-3.0-or-later
"""Files as other programs save them, and results as other programs want them."""

import gzip
import hashlib
import io
import json
import struct
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pmt
import pytest
from gnuradio import blocks, bss, gr, pdu
from gnuradio.bss.recordings import AmbiguousPairs, Capture
from gnuradio.bss.recordings.collection import CollectionWriter, collection_paths
from hypothesis import given
from hypothesis import strategies as st
from radio_scenes import sinr_db
from recording_files import (
    SDR_CONSOLE,
    chunk,
    encode,
    fmt_chunk,
    iqf,
    load_sigmf,
    mixture,
    noise,
    riff,
    save_sigmf,
    sdriq,
)
from running import gr_bss, wait_until

X = noise(3, 40, is_complex=False)
Z = noise(2, 40)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def opened(name, content, **hints):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return bss.open_recording(name, **hints)


def table(x, between=",", cell=str, end="\n"):
    return "".join(between.join(map(cell, row)) + end for row in x.T.tolist())


def comma(number):
    return str(number).replace(".", ",")


TABLES = {
    "aligned": (X, table(X, "", "{:14.7f}".format)),
    "old Mac": (X, table(X, "\t", end="\r")),
    "German": (X, "Kanal 1;Kanal 2;Kanal 3\r\n" + table(X, ";", comma, ";\r\n")),
    "quoted commas": (X, table(X, ",", lambda number: f'"{comma(number)}"')),
    "one column of decimal commas": (X[:1], table(X[:1], cell=comma)),
    "Unicode text": (X, ("Run 3 of 2024\n\na\tb\tc\n" + table(X, "\t")).encode("utf-16")),
    "Latin-1 and empty rows": (X, ("µV,µV,µV\n" + table(X, end="\n,,\n")).encode("latin-1")),
    "byte-order mark": (X, table(X, ", ").encode("utf-8-sig")),
    "a row a channel": (X, table(X.T, " ")),
    "remarks": (X, "a,b,c,note\n" + table(X, end=",just fine\n")),
    "pandas": (X, ",0,1,2\n" + table(np.vstack([np.arange(40), X]))),
    "NumPy": (Z, "# a comment\n" + table(Z, " ", " ({0.real:.18e}{0.imag:+.18e}j)".format)),
    "MATLAB": (Z, table(Z, ",", "{0.real}{0.imag:+}i".format).replace("+", " + ")),
    "named I and Q": (Z[:1], "I,Q\n" + table(np.vstack([Z[0].real, Z[0].imag]))),
}


@pytest.mark.parametrize("saved_as", TABLES)
@pytest.mark.parametrize("name", ["x.csv", "x.dat"])
def test_tables(name, saved_as):
    x, content = TABLES[saved_as]
    assert np.array_equal(opened(name, content).read(), x)


@given(
    st.integers(0, 1000),
    st.sampled_from([",", ";", "\t", " ", " | "]),
    st.sampled_from(["{!r}", "{:.9E}", "{:+.8f}", '"{}"']),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
)
def test_a_table_reads_back_however_it_is_spelt(seed, between, cell, encoding):
    x = noise(3, 20, is_complex=False, seed=seed)
    content = table(x, between, cell.format, "\r\n").encode(encoding)
    assert np.array_equal(opened("x.txt", content).read(), x)


@pytest.mark.parametrize(("heading", "rate"), [("t,a,b,c", 250), ("Time (ms),a,b,c", 250e3)])
def test_a_column_of_times_gives_the_rate(heading, rate):
    recording = opened("x.csv", heading + "\n" + table(np.vstack([np.arange(40) / 250, X])))
    assert recording.rate == rate
    assert np.array_equal(recording.read(), X)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n1,2\n3,4\n5,\n7,8\n", "line 4 .*'5,'"),
        ("1 2\n3 4\ntotal 6\n", "line 3"),
        ("1,234\t-5,678\n12\t2,000\n", "decimals or thousands"),
        ("no numbers\n", "no row"),
        ("a,b,c\n1,n/a,3\n4,5,6\n", "line 2"),
        ("1,2,3\n#DIV/0!,5,6\n", "line 2"),
        ("1.5,(2.5)\n3.5,4.5\n", "minus sign"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_line(content, cause):
    with pytest.raises(ValueError, match=cause):
        opened("x.csv", content)


def test_real_tables(data_dir):
    ecg = bss.open_recording(data_dir / "formats/foetal_ecg.dat")
    assert (ecg.channels, ecg.samples, ecg.rate) == (8, 2497, 250)
    assert "3 rows are missing" in ecg.notes[0]
    assert ecg.read(0, 2)[0] == pytest.approx([0.1446, -0.1554])
    with pytest.raises(AmbiguousPairs):
        bss.open_recording(data_dir / "ais/ushant-burst.txt")


@pytest.mark.parametrize(("bits", "stamp"), [(16, 1_700_000_000), (24, 1_700_000_000_000)])
def test_sdrangel(bits, stamp):
    content = sdriq(Z[:1], bits, stamp)
    recording = opened("x.sdriq", content)
    assert np.array_equal(recording.read(), Z[:1])
    assert recording.rate == 48000
    assert recording.captures == [Capture(0, 5.8e9, "2023-11-14T22:13:20Z")]
    with pytest.raises(ValueError, match="header is damaged"):
        opened("x.sdriq", b"\1" + content[1:])


def test_kraken_frames_in_one_file_or_a_file_each():
    x = noise(5, 300)
    frames = [iqf(x[:, :100], 8), iqf(x[:, 100:200], 9), iqf(x, 10, kind=3), iqf(x[:, 200:], 11)]
    for number, frame in enumerate(frames, 8):
        Path(f"part_{number}.iqf").write_bytes(frame)
    joined = opened("x.iqf", b"".join(frames) + frames[0][:2000])
    assert "cut short" in joined.notes[0]
    for recording in (joined, bss.open_recording(sorted(Path().glob("part_*")))):
        assert np.array_equal(np.hstack(list(recording.pieces(70))), x)
        assert recording.rate == 1000
        assert recording.captures == [
            Capture(0, 433e6, "2023-11-14T22:13:20.7Z"),
            Capture(200, 433e6, "2023-11-14T22:13:21Z"),
        ]


@pytest.mark.parametrize(
    ("name", "auxi", "time"),
    [
        ("SDRconnect_IQ_20250101_120000_161900000HZ.wav", None, None),
        ("01-Jan-2025 120000.000 161.900MHz.wav", None, None),
        ("x.wav", SDR_CONSOLE.encode("utf-16-le") + bytes(2), "2025-01-01T12:00:00Z"),
        ("x.wav", SDR_CONSOLE.encode("utf-16"), "2025-01-01T12:00:00Z"),
        ("x.wav", struct.pack("<32xI128x", 161_900_000), None),
        ("HDSDR_20250101_120000Z_161900kHz_RF.wav", bytes(164), "2025-01-01T12:00:00Z"),
    ],
)
def test_a_wav_keeps_its_frequency(name, auxi, time):
    extra = [chunk(b"auxi", auxi)] if auxi else []
    recording = opened(name, riff(fmt_chunk(2), *extra, chunk(b"data", encode(Z[:1], "<i2"))))
    assert recording.is_complex
    assert recording.captures == [Capture(0, 161.9e6, time)]


@pytest.mark.parametrize("suffix", ["gz", "zip"])
def test_no_flipped_bit_in_an_archive_changes_a_sample_unnoticed(suffix):
    x, file = noise(1, 3000), io.BytesIO()
    halves = [save_sigmf(Path("x"), x), Path("x.sigmf-data")]
    with zipfile.ZipFile(file, "w") if suffix == "zip" else tarfile.open(None, "w", file) as packed:
        for half in halves:
            packed.write(half) if suffix == "zip" else packed.add(half)
    whole = file.getvalue() if suffix == "zip" else gzip.compress(file.getvalue())
    assert np.array_equal(opened(f"x.sigmf.{suffix}", whole).read(), x)
    for place in range(len(whole) // 4, 3 * len(whole) // 4, len(whole) // 60):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << place % 8
        try:
            heard = opened(f"x.sigmf.{suffix}", bytes(damaged)).read(0, 2900)
        except ValueError:
            continue
        assert np.array_equal(heard, x[:, :2900])


def test_separate_writes_a_recording_for_each_source():
    x, sources = mixture()
    save_sigmf(Path("mix"), x, [{"sample_start": 0, "frequency": 7e6}])
    assert gr_bss("separate", "mix", "-o", "out.sigmf-collection", "--plot").returncode == 0
    streams = json.loads(Path("out.sigmf-collection").read_text())["collection"]["core:streams"]
    outputs = []
    for stream in streams:
        meta = Path(stream["name"] + ".sigmf-meta")
        assert hashlib.sha512(meta.read_bytes()).hexdigest() == stream["hash"]
        document, (row,) = load_sigmf(meta)
        assert document["captures"][0]["core:frequency"] == 7e6
        outputs.append(row)
    assert min(sinr_db(sources, np.array(outputs))) > 25
    assert np.array_equal(bss.read_recording("out.sigmf-collection"), outputs)
    assert len(list(Path().iterdir())) == 2 + 2 * 2 + 2  # and no draft is left
    assert "--force" in gr_bss("separate", "mix", "-o", "out.sigmf-collection").stderr


def test_a_source_that_starts_late_has_zeros_and_its_own_marks_in_a_collection():
    paths = collection_paths("out.sigmf-collection", 3)
    for path in paths:
        path.touch()
    with CollectionWriter(paths[-1], paths, True) as writer:
        writer.write(Z[:1, :10])
        writer.write(Z[:, 10:])
        writer.annotate(10, "onset", output=1)
    (early, first), (late, second) = (load_sigmf(meta) for meta in paths[1:4:2])
    assert np.array_equal([first[0], second[0]], [Z[0], Z[1] * (np.arange(40) >= 10)])
    assert [len(early["annotations"]), len(late["annotations"])] == [0, 1]


UNREFERENCED = """
import gc, weakref
from gnuradio import blocks, bss, gr

graph = gr.top_block()
graph.connect(bss.recording_source("x"), bss.sigmf_sink("copy"))
watched = bss.recording_source("x")
graph.connect(watched, blocks.null_sink(8))
watched = weakref.ref(watched)
bss.recording_source("x"), gc.collect()
graph.run()
del graph
gc.collect(), bss.recording_source("x"), gc.collect()
assert watched() is None
"""


def test_a_block_lives_as_long_as_its_flowgraph_and_no_longer():
    save_sigmf(Path("x"), Z[:1])
    subprocess.run([sys.executable, "-c", UNREFERENCED], check=True, timeout=60)
    assert np.array_equal(load_sigmf(Path("copy.sigmf-meta"))[1], Z[:1])


def test_a_sink_says_so_when_it_is_stopped_before_any_sample():
    graph, separator, sink = gr.top_block(), bss.separator_cc(2, 1), bss.sigmf_sink("out")
    for port in range(2):
        source = pdu.pdu_to_tagged_stream(gr.types.complex_t)  # it never ends
        graph.connect(source, (separator, port))
        source._post(pmt.intern("pdus"), pmt.cons(pmt.PMT_NIL, pmt.init_c32vector(40, Z[port])))
    graph.connect(separator, sink)
    graph.start()
    wait_until(lambda: separator.nitems_read(0))
    graph.stop()
    graph.wait()
    assert "no samples came" in sink.error()


def test_a_sink_follows_a_frequency_that_is_set_while_it_runs():
    graph, sink = gr.top_block(), bss.sigmf_sink("out", frequency=1e8)
    source = blocks.vector_source_c(Z[0])
    graph.connect(source, sink)
    graph.run()
    sink.set_frequency(2e8)
    source.rewind()
    graph.run()
    assert bss.open_recording("out").captures == [Capture(0, 1e8), Capture(40, 2e8)]
