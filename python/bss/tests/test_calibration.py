# SPDX-License-Identifier: GPL-3.0-or-later
"""Delays on any traffic, and clocks that drift for ever, against the fault-free oracle."""

import array_scenes as scenes
import numpy as np
import pmt
import pytest
import radio_scenes as rs
from gnuradio import blocks, bss, gr
from gnuradio.bss import _core
from running import run_pieces, wait_until

LOOP = 1 << 17


def test_random_scenes_get_their_delays():
    for seed in range(4):
        scene = scenes.random_scene(seed)
        assert scenes.is_right(scene, scenes.FINDERS[["Scanner", "Separator"][seed % 2]](scene.x))


@pytest.fixture(scope="module")
def band():
    rng = np.random.default_rng(0)
    truth, air = scenes.raw_band(rng, 3, LOOP)
    return truth, rs.with_noise(rng, air, 20).astype("c8")


@pytest.fixture(scope="module")
def pair():
    rng = np.random.default_rng(1)
    truth = np.array([scenes.placed(x, LOOP, 0) for x in rs.sources(rng, ["qpsk", "gmsk"], LOOP)])
    return truth, rs.with_noise(rng, rs.distinct_columns(rng, 2, 2) @ truth, 25).astype("c8")


@pytest.mark.parametrize("method", ["auto", "band"])
def test_a_raw_band_has_its_short_and_long_delays_found_exactly(band, method):
    truth, x = band
    delays = [0, 12, -3000]
    found = bss.separate([np.roll(*both) for both in zip(x, delays, strict=True)], method=method)
    assert list(found.status["delays"]) == delays
    assert len(found.sources) == len(truth)
    assert rs.sinr_db(truth[:, 5000:-5000], found.sources[:, 5000:-5000]).min() > 25


@pytest.mark.parametrize("lost", [-700, 5000])
def test_samples_lost_on_a_raw_band_cost_little_before_or_after(band, lost):
    truth, x = (np.tile(rows, 4) for rows in band)
    x[1, 2 * LOOP :] = np.roll(x[1], -lost)[2 * LOOP :]
    stream = _core.separator(3, True, 0, "band", True, 0, {})
    stream.mark_break(2 * LOOP)
    found = np.hstack([out[:6].copy() for out in run_pieces(stream, [x], np.complex64)])
    before, after = slice(LOOP, 2 * LOOP - 8000), slice(2 * LOOP + 40_000, -8000)
    order = rs.order_of(truth[:, before], found[:, before])
    for part in (before, after):
        assert rs.sinr_db(truth[:, part], found[:, part], order).min() > 20


def run_loops(block, rows, loops, tied=False):
    """The outputs' last loop, and the "slip" tags of all. Each row is played round and round."""
    graph, size = gr.top_block(), gr.sizeof_gr_complex
    ends = [(blocks.vector_source_c(row, repeat=True), 0) for row in rows]
    if tied:
        join = blocks.streams_to_vector(size, len(rows))
        split = blocks.vector_to_streams(size, len(rows))
        split.set_max_output_buffer(512)
        for port, end in enumerate(ends):
            graph.connect(end, (join, port))
        graph.connect(join, split)
        ends = [(split, port) for port in range(len(rows))]
    for port, end in enumerate(ends):
        graph.connect(end, (block, port))
    sinks = [blocks.vector_sink_c() for _ in range(block.output_signature().max_streams())]
    for port, sink in enumerate(sinks):
        skip = blocks.skiphead(size, (loops - 1) * LOOP)
        graph.connect((block, port), skip, blocks.head(size, LOOP), sink)
    tags = blocks.tag_debug(size, "", "slip")
    tags.set_display(False)
    tags.set_save_all(True)
    graph.connect(block, blocks.head(size, loops * LOOP), tags)
    graph.start()
    try:
        wait_until(lambda: min(sink.nitems_read(0) for sink in sinks) == LOOP)
        wait_until(lambda: tags.nitems_read(0) == loops * LOOP)
    finally:
        graph.stop()
        graph.wait()
    slips = [pmt.to_python(tag.value) for tag in tags.current_tags()]
    return np.array([sink.data() for sink in sinks]), slips


@pytest.mark.parametrize(("more", "loops", "tied"), [(4, 8, False), (-4, 8, False), (20, 36, True)])
def test_a_flowgraph_slips_to_keep_up_with_a_clock(pair, more, loops, tied):
    truth, x = pair
    block = bss.separator_cc(2, 2, max_delay=4)
    found, slips = run_loops(block, [x[0], scenes.own_clock(x[1], more)], loops, tied)
    assert rs.gap_db(truth, x, found) < 0.3
    assert {slip["channel"] for slip in slips} == {1}
    assert sum(slip["frames"] for slip in slips) == pytest.approx(more * loops, abs=8)


@pytest.mark.parametrize(("more", "cycles"), [(4, 0), (-4, 170)])
def test_a_raw_band_is_separated_and_aligned_through_the_slips(band, more, cycles):
    truth, x = band
    own = scenes.own_clock(x[1], more)
    rows = [x[0], own * np.exp(2j * np.pi * cycles * np.arange(len(own)) / len(own)), x[2]]
    found, slips = run_loops(bss.separator_cc(3, 6, max_delay=4), rows, 5)
    assert slips
    assert rs.sinr_db(truth, found).min() > 25
    aligned, slips = run_loops(bss.aligner_cc(3, 4), rows, 5)
    assert slips
    assert rs.sinr_db(x, aligned, order=range(3)).min() > 20


def test_a_clock_is_followed_under_fading():
    scene = bss.simulate(["qpsk", "gmsk"], 4, 3 * LOOP, doppler=5e-5, snr_db=25, seed=3)
    x = scene.mixture.copy()
    x[1] = scenes.own_clock(x[1], 24)[: 3 * LOOP]
    found = bss.separate(x, max_delay=4)
    assert found.status["method"] == "fading"
    assert found.status["delays"] == pytest.approx([0, 24, 0, 0], abs=0.2)
    pieces = [slice(at, at + 256) for at in range(2 * LOOP, 3 * LOOP - 1000, 2000)]
    sinrs = [rs.sinr_db(scene.sources[:, at], found.sources[:, at]).min() for at in pieces]
    assert np.quantile(sinrs, 0.1) > 18


def test_the_scanner_follows_a_clock_and_an_oscillator(band):
    truth, x = band
    x = np.tile(x, 3)
    spin = np.exp(2e-3j * np.pi * np.arange(3 * LOOP))
    x[2] = np.roll(scenes.own_clock(x[2], 12)[: 3 * LOOP] * spin, 500)
    found = bss.scan(x, 1e6)
    assert len(found) == len(truth)
    assert min(one.sinr_db for one in found) > 20
    assert min(one.end - one.start for one in found) > 2.9 * LOOP


def test_the_psk_receiver_takes_antennas_that_are_out_of_line():
    rng = np.random.default_rng(2)
    sent = rs.modulated(rng, "qpsk", 40_000) * (np.arange(40_000) < 35_000)
    x = rs.with_noise(rng, np.array([sent, 1j * rs.delayed(sent, 702.5)]), 20)
    (found,) = bss.psk.receive(x, 1e6)
    assert abs(found.signature) == pytest.approx(np.sqrt(0.5), abs=0.05)


def equal_counts(pair, more, loops):
    """In pieces, as from a file that holds both channels."""
    _, x = pair
    own = scenes.own_clock(x[1], more)
    return (np.array([x[0], np.resize(np.roll(own, -i * LOOP), LOOP)]) for i in range(loops))


def last_loop(stream, pieces):
    outputs = [out.copy() for out in run_pieces(stream, list(pieces), np.complex64)]
    return np.hstack(outputs)[:, -LOOP:]


@pytest.mark.parametrize("more", [-8, 8])
def test_radios_that_start_again_in_step_are_found_again(pair, more):
    truth, x = pair
    stream = _core.separator(2, True, 2, "auto", True, 0, {"max_delay": 16})
    stream.mark_break(30 * LOOP)
    found = last_loop(stream, [*equal_counts(pair, more, 30), *equal_counts(pair, more, 2)])
    assert rs.gap_db(truth[:, :-100], x[:, :-100], found[:, :-100]) < 0.5


def test_equal_counts_are_warned_of_when_the_queue_is_full(pair):
    # The queue is as long as the input is said to be.
    stream = _core.separator(2, True, 2, "kde", True, 1024, {"max_delay": 4})
    last_loop(stream, equal_counts(pair, 26, 110))
    assert "at its own pace" in stream.report()["warning"]


@pytest.mark.parametrize("seed", [12, 63, 95, 151])
def test_independent_channels_get_no_delay(seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_t(4, (4, 10_000))
    assert not np.any(bss.separate(x, handover=False).status["delays"])


@pytest.mark.parametrize("seed", [14, 20])
def test_a_late_signal_that_nearly_repeats_gives_no_false_delay(seed):
    rng = np.random.default_rng(seed)
    n, period = 130_000, int(rng.choice([320, 640, 1280]))
    shifts = np.repeat(rng.integers(4, size=n // period + 1) / 4, period)[:n]
    sweeps = np.exp(0.4j * np.pi * np.cumsum((np.arange(n) / period + shifts) % 1 - 0.5))
    x = 15 * rs.gaussian(rng, 2, 1) * sweeps * (np.arange(n) > rng.uniform(5e3, 6e4))
    x += rs.gaussian(rng, 2, n)
    x[1] = np.r_[rs.gaussian(rng, 9000), x[1]][:n]
    assert bss.separate(x).status["delays"] == pytest.approx([0, 9000], abs=0.1)
