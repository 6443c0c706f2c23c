# SPDX-License-Identifier: GPL-3.0-or-later
import resource
import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, bss, gr
from numpy.testing import assert_array_equal
from recording_files import encode, load_sigmf, noise, save_sigmf

X = noise(3, 100_003)
CAPTURES = [
    {"sample_start": 0, "frequency": 1e8, "datetime": "2021-06-18T23:17:51.163959001Z"},
    {"sample_start": 70_000, "frequency": 2e8},
]


def play(source, count=None):
    graph = gr.top_block()
    sinks = [blocks.vector_sink_c() for _ in range(source.recording.channels)]
    for port, sink in enumerate(sinks):
        graph.connect((source, port), *([blocks.head(8, count)] if count else []), sink)
    graph.run()
    return sinks


def record(sink, x, tags=()):
    graph = gr.top_block()
    for port, row in enumerate(x):
        graph.connect(blocks.vector_source_c(row, tags=tags if port == 1 else []), (sink, port))
    graph.run()


def test_the_source_plays_every_sample_and_tags_each_capture(tmp_path):
    sinks = play(bss.recording_source(save_sigmf(tmp_path / "a", X, CAPTURES)))
    assert_array_equal([sink.data() for sink in sinks], X)
    tags = {(tag.offset, str(tag.key)): pmt.to_python(tag.value) for tag in sinks[2].tags()}
    assert tags == {
        (0, "rx_rate"): 1e6,
        (0, "rx_freq"): 1e8,
        (0, "rx_time"): (1624058271, 0.163959001),
        (70_000, "rx_rate"): 1e6,
        (70_000, "rx_freq"): 2e8,
    }


def test_the_source_repeats_a_raw_file(tmp_path):
    (tmp_path / "a.cs16").write_bytes(encode(X[:, :100], "<i2"))
    sinks = play(bss.recording_source(tmp_path / "a.cs16", True, "complex", 3), 250)
    assert_array_equal([sink.data() for sink in sinks], np.tile(X[:, :100], 3)[:, :250])


def test_the_source_says_how_to_match_the_file(tmp_path):
    with pytest.raises(ValueError, match="3 channels of complex"):
        bss.recording_source(save_sigmf(tmp_path / "a", X), False, "complex", 2)


def test_the_source_ends_the_stream_if_its_file_fails(tmp_path):
    source = bss.recording_source(save_sigmf(tmp_path / "a", X))
    (tmp_path / "a.sigmf-data").write_bytes(b"")
    play(source)
    assert "cut short" in source.error()


@pytest.mark.parametrize(("type", "x"), [("complex", X), ("float", X.real)])
def test_rate_frequency_and_time_pass_from_file_to_file(tmp_path, type, x):
    original = save_sigmf(tmp_path / "a", x, CAPTURES)
    source, sink = bss.recording_source(original), bss.sigmf_sink(tmp_path / "b", 3, type)
    graph = gr.top_block()
    for port in range(3):
        graph.connect((source, port), (sink, port))
    graph.run()
    document, samples = load_sigmf(tmp_path / "b.sigmf-meta")
    assert_array_equal(samples, x)
    assert document["captures"] == load_sigmf(original)[0]["captures"]
    assert document["global"]["core:sample_rate"] == 1e6


def test_events_become_annotations_and_odd_tags_do_no_harm(tmp_path):
    values = [pmt.to_pmt({"frequency": 0.25}), pmt.PMT_NIL]
    tags = [gr.python_to_tag([90_000, pmt.intern("hop"), v, pmt.PMT_F]) for v in values]
    record(bss.sigmf_sink(tmp_path / "a", 3, rate=5e3, frequency=7e3), X, tags)
    document, _ = load_sigmf(tmp_path / "a.sigmf-meta")
    (mark,) = document["annotations"]
    assert (mark["core:sample_start"], mark["core:label"]) == (90_000, "hop")
    assert (mark["bss:output"], mark["bss:frequency"]) == (1, 0.25)
    assert document["captures"] == [{"core:sample_start": 0, "core:frequency": 7e3}]


def test_the_sink_replaces_a_recording_only_when_told_to(tmp_path):
    meta = save_sigmf(tmp_path / "a", X[:1])
    with pytest.raises(FileExistsError, match="overwrite"):
        bss.sigmf_sink(meta, 3)
    sink = bss.sigmf_sink(meta, 3, overwrite=True)
    assert_array_equal(load_sigmf(meta)[1], X[:1])
    record(sink, X)
    assert_array_equal(load_sigmf(meta)[1], X)


def test_the_recording_is_valid_while_it_grows_and_goes_on_after_a_pause(tmp_path):
    meta, ramp = tmp_path / "a.sigmf-meta", np.arange(60_000.0)
    graph, sink = gr.top_block(), bss.sigmf_sink(meta, 1, "float")
    graph.connect(blocks.vector_source_f(ramp), blocks.throttle(4, 2e5), sink)
    graph.start()
    for _ in range(1000):
        if meta.exists():
            break
        time.sleep(0.01)
    early = load_sigmf(meta)[1][0]
    assert early.size
    graph.lock()
    graph.unlock()
    graph.wait()
    whole = load_sigmf(meta)[1][0]
    assert_array_equal(whole[: early.size], ramp[: early.size])
    assert whole[-1] == ramp[-1]
    # GNU Radio itself may drop a buffer at the pause.
    assert np.diff(whole).min() == 1
    assert np.count_nonzero(np.diff(whole) > 1) <= 1


def test_a_full_disk_keeps_what_was_recorded(tmp_path):
    sink, limits = bss.sigmf_sink(tmp_path / "a", 3), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_001, limits[1]))
    try:
        record(sink, X)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    samples = load_sigmf(tmp_path / "a.sigmf-meta")[1]
    assert "too large" in sink.error() and samples.shape[1] > 30_000
    assert_array_equal(samples, X[:, : samples.shape[1]])
