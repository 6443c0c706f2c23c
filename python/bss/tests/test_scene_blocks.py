# SPDX-License-Identifier: GPL-3.0-or-later
"""The scene source, the mixing channel, the meters and the panel, in running flowgraphs."""

import os
import threading

import numpy as np
import pmt
import pytest
from gnuradio import blocks, bss, gr
from keyed_signals import EVERYTHING, SIGNALS, gaussian, q, symbols_of
from running import wait_until

COMPLEX = gr.sizeof_gr_complex


def run(graph):
    """A flowgraph that hangs fails the test."""
    graph.start()
    waiter = threading.Thread(target=graph.wait, daemon=True)
    waiter.start()
    waiter.join(60)
    graph.stop()
    assert not waiter.is_alive()


def feed(graph, rows, block, first=0):
    makers = {"c": blocks.vector_source_c, "f": blocks.vector_source_f}
    for port, row in enumerate(rows, first):
        graph.connect(
            makers.get(row.dtype.kind, blocks.vector_source_b)(row.tolist()), (block, port)
        )


def listen(graph, block, port):
    store = blocks.message_debug()
    graph.msg_connect(block, port, store, "store")
    return lambda: [store.get_message(i) for i in range(store.num_messages())]


def status_of(block):
    return pmt.to_python(block.status()) or {}


@pytest.mark.parametrize("real", [False, True])
def test_the_scene_source_gives_what_simulate_does(real):
    signals = [*SIGNALS, {"waveform": "16qam", "samples_per_symbol": 1, "pulse": "rectangular"}]
    make = bss.scene_source_f if real else bss.scene_source_c
    source = make(signals, 2, truth=True, bits=True, **EVERYTHING)
    sinks = [(blocks.vector_sink_f if real else blocks.vector_sink_c)() for _ in range(5)]
    sinks += [blocks.vector_sink_b() for _ in range(3)]
    graph = gr.top_block()
    graph.connect(source, blocks.head(4 if real else 8, 50_000), sinks[0])
    for port, sink in enumerate(sinks[1:], 1):
        graph.connect((source, port), sink)
    run(graph)
    scene = bss.simulate(signals, 2, 20_000, real=real, **EVERYTHING)
    for sink, expected in zip(sinks, [*scene.mixture, *scene.sources, *scene.bits], strict=True):
        assert np.array_equal(sink.data()[: len(expected)], expected)


def test_the_mixing_channel_gives_what_mix_does_and_keeps_its_settings():
    s = gaussian(3, 10_001)
    channel = bss.mixing_channel_cc(3, 2)
    channel.set_snr_db(10)
    channel.set_drift(1e-4)
    channel.set_delays([0, 2.5])
    channel.set_echo_db(-6)
    with pytest.raises(ValueError, match="drift must be from"):
        channel.set_drift(1)
    with pytest.raises(ValueError, match="one for each source"):
        channel.set_matrix([[1], [2]])
    expected = bss.mix(s, 2, **EVERYTHING | {"seed": 0, "powers": [1, 1, 1]}).mixture
    for _ in range(2):
        graph, sinks = gr.top_block(), [blocks.vector_sink_c(), blocks.vector_sink_c()]
        feed(graph, s, channel)
        for port, sink in enumerate(sinks):
            graph.connect((channel, port), sink)
        run(graph)
        assert np.array_equal([sink.data() for sink in sinks], expected)


def test_setters_act_on_a_running_scene():
    source = bss.scene_source_c(["bpsk", "qpsk"], 1, truth=True, matrix=[[1, 1]], snr_db=23)
    meter, graph = bss.sinr_meter_c(1, 1), gr.top_block()
    graph.connect(source, meter)
    graph.connect((source, 1), (meter, 1))
    graph.connect((source, 2), blocks.null_sink(COMPLEX))

    def wait_for_sinr(db):
        wait_until(lambda: abs(status_of(meter).get("sinr_db", [99])[0] - db) < 0.1)

    graph.start()
    try:
        wait_for_sinr(0)
        source.set_amplitudes([1, 0])
        wait_for_sinr(20)
        source.set_snr_db(13)
        wait_for_sinr(10)
        source.set_amplitude(1, 1)
        source.set_snr_db(float("inf"))
        source.set_matrix([[1, 0.01j]])
        wait_for_sinr(40)
        source.set_frequency(1, 0.125)
        assert list(status_of(source)["band_centres"]) == [0, 0.125]
        with pytest.raises(ValueError, match="index must be from 0 to 1"):
            source.set_amplitude(2, 1)
    finally:
        graph.stop()
        graph.wait()


def test_the_sinr_meter_measures_each_window_and_the_rest():
    s, a = gaussian(2, 25_000), gaussian(2, 2, seed=1)
    x = a @ s + 0.01 * gaussian(2, 25_000, seed=2)
    outputs = np.array([np.roll(s[1], 5) + 0.1 * s[0], 3j * s[0] + 0.3 * np.sqrt(10) * s[1]])
    outputs[0, 15_000] = np.nan
    graph, meter = gr.top_block(), bss.sinr_meter_c(2, 2, antennas=2, window=10_000)
    feed(graph, [*outputs, *s, *x], meter)
    results, curves = listen(graph, meter, "status"), listen(graph, meter, "sinr")
    run(graph)
    first, spoilt, last = map(pmt.to_python, results())
    assert [r["sample"] for r in (first, spoilt, last)] == [10_000, 20_000, 25_000]
    oracle = -10 * np.log10(np.diag(np.linalg.inv(a.conj().T @ a / 1e-4)).real)
    for result in (first, last):
        assert (list(result["order"]), list(result["lags"])) == ([1, 0], [0, 5])
        assert result["sinr_db"] == pytest.approx([10, 20], abs=0.3)
        assert result["correlation"] == pytest.approx([1.1**-0.5, 1.01**-0.5], abs=0.005)
        assert result["gap_db"] == pytest.approx(oracle - [10, 20], abs=0.4)
    assert pmt.f32vector_elements(pmt.cdr(curves()[-1])) == pytest.approx([10, -150, 10], abs=0.3)


@pytest.mark.parametrize("max_lag, found", [(256, False), (5000, True)])
def test_a_lag_beyond_the_search_is_a_warning(max_lag, found):
    s = gaussian(1, 20_000)[0]
    graph, meter = gr.top_block(), bss.sinr_meter_c(1, 1, window=20_000, max_lag=max_lag)
    feed(graph, [np.roll(s, 4000), s], meter)
    run(graph)
    assert ("warning" in status_of(meter)) != found
    assert (status_of(meter)["sinr_db"][0] > 100) == found


class HoldBack(gr.basic_block):
    """Gives nothing out until it has `held` more, or all `length`."""

    def __init__(self, held, length):
        super().__init__("hold_back", [np.complex64], [np.complex64])
        self.held, self.store, self.taken, self.given = held, np.zeros(length, complex), 0, 0

    def ready(self):
        return max(self.taken - self.held * (self.taken < len(self.store)) - self.given, 0)

    def forecast(self, noutput_items, ninputs):
        return [0 if self.ready() else 1]

    def general_work(self, inputs, outputs):
        self.store[self.taken : self.taken + len(inputs[0])] = inputs[0]
        self.taken += len(inputs[0])
        self.consume_each(len(inputs[0]))
        count = min(self.ready(), len(outputs[0]))
        outputs[0][:count] = self.store[self.given : self.given + count]
        self.given += count
        return count


def test_a_meter_waits_for_a_branch_that_holds_samples_back():
    length, held = 1 << 19, 1 << 17
    graph, meter = gr.top_block(), bss.sinr_meter_c(1, 1)
    source = blocks.head(COMPLEX, length)
    graph.connect(bss.scene_source_c(["qpsk"], 1), source, (meter, 1))
    holder = HoldBack(held, length)
    graph.connect(source, holder, meter)
    run(graph)
    assert status_of(meter)["sample"] == length
    assert status_of(meter)["sinr_db"][0] > 100


@pytest.mark.parametrize("kind", ["c", "f"])
def test_the_ber_meter_meets_theory_past_the_skipped_symbols(kind):
    bits = np.random.default_rng(0).integers(0, 2, (2, 60_000))
    received = -symbols_of(bits[1], 1) + gaussian(1, 60_000)[0] / 2**0.5
    received[:5000] = 0
    late = np.r_[np.zeros(7), received if kind == "c" else received.real]
    graph = gr.top_block()
    meter = getattr(bss, f"ber_meter_{kind}")(1, ["qpsk", "bpsk"], skip=6000)
    feed(graph, [late, np.tile(bits[0], 3), bits[1]], meter)
    curves = listen(graph, meter, "ber")
    run(graph)
    result = status_of(meter)
    assert [result[name][0] for name in ("source", "lags", "locked", "bits")] == [1, 7, 1, 54_000]
    assert result["ber"] == pytest.approx(q(2), rel=0.1)
    assert pmt.f32vector_elements(pmt.cdr(curves()[-1])) == pytest.approx([q(2)] * 6, rel=0.4)


def matrix_message(sample, matrix, **more):
    rows = pmt.make_vector(len(matrix), pmt.PMT_NIL)
    for index, row in enumerate(np.asarray(matrix, complex)):
        pmt.vector_set(rows, index, pmt.init_c64vector(len(row), row.tolist()))
    message = pmt.dict_add(pmt.to_pmt(more), pmt.intern("sample"), pmt.from_uint64(sample))
    return pmt.dict_add(message, pmt.intern("mixing"), rows)


def test_the_mixing_meter_takes_the_nearest_truth_and_survives_nonsense():
    graph, meter = gr.top_block(), bss.mixing_meter()
    results = listen(graph, meter, "status")
    for sample, truth in [(0, [[1, 1], [1, -1]]), (1000, np.eye(2)), (2000, [[1, 1], [1, -1]])]:
        meter._post(pmt.intern("truth"), matrix_message(sample, truth))
    graph.start()
    try:
        wait_until(lambda: meter.nmsgs(pmt.intern("truth")) == 0)
        for message in [
            pmt.from_long(3),
            pmt.to_pmt({"mixing": "no"}),
            matrix_message(0, np.eye(3)),
            matrix_message(1100, [[0.1, 1], [1, 0]]),
        ]:
            meter._post(pmt.intern("estimate"), message)
        wait_until(results)
    finally:
        graph.stop()
        graph.wait()
    (result,) = map(pmt.to_python, results())
    assert (result["pi"], result["pi_squared"]) == pytest.approx((0.1, 0.01))
    assert result["nmse_db"] == pytest.approx(10 * np.log10(1 - 1.01**-0.5))


def test_the_mixing_meter_moves_an_old_truth_on_by_its_drift():
    later = bss.simulate(SIGNALS, 3, 7001, drift=1e-4)
    seen = later.mixture[:, -20:] @ np.linalg.pinv(later.sources[:, -20:])
    assert later.mixing == pytest.approx(seen, abs=0.01)
    graph, meter = gr.top_block(), bss.mixing_meter()
    results = listen(graph, meter, "status")
    meter._post(pmt.intern("estimate"), matrix_message(7001, later.mixing))
    meter._post(pmt.intern("truth"), bss.scene_source_c(SIGNALS, 3, drift=1e-4).status())
    graph.start()
    try:
        wait_until(results)
    finally:
        graph.stop()
        graph.wait()
    assert pmt.to_python(results()[0])["nmse_db"] < -100


def test_the_mixing_meter_reads_a_separator_and_a_scene():
    source = bss.scene_source_c(["qpsk", {"waveform": "gmsk", "amplitude": 3}], 3, snr_db=30)
    separator, meter, graph = bss.separator_cc(3, 2), bss.mixing_meter(), gr.top_block()
    for port in range(3):
        graph.connect((source, port), (separator, port))
    for port in range(2):
        graph.connect((separator, port), blocks.null_sink(COMPLEX))
    graph.msg_connect(source, "status", meter, "truth")
    graph.msg_connect(separator, "status", meter, "estimate")
    graph.start()
    try:
        wait_until(lambda: status_of(meter).get("sample", 0) > 100_000)
    finally:
        graph.stop()
        graph.wait()
    assert status_of(meter)["pi"] < 0.1
    assert status_of(meter)["nmse_db"] < -25


def test_the_panel_shows_what_is_there_as_plain_text():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PyQt5 import QtCore, QtWidgets

    application = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])

    def shown(panel, message):
        panel._receive(message)
        panel.refresh()
        application.processEvents()
        labels = panel.qwidget().findChildren(QtWidgets.QLabel)
        assert all(label.textFormat() == QtCore.Qt.PlainText for label in labels)
        texts = [label.text() for label in labels]
        return list(zip(texts[::2], texts[1::2], strict=True))

    message = matrix_message(
        70_000,
        [[1, 0.5j], [0, 2]],
        sinr_db=np.array([20, 3.14, np.nan]),
        offset=-2048.3,
        non_finite=np.zeros(2),
        hop_rate=0.001234,
        warning="<b>channel 2</b> is dead",
    )
    panel = bss.status_panel()
    assert shown(panel, message) == [
        ("Warning", "<b>channel 2</b> is dead"),
        ("SINR (dB)", "20.0   3.1   -"),
        ("Hop rate", "0.00123"),
        ("Offset", "-2,048"),
        ("Sample", "70,000"),
    ]
    assert shown(panel, pmt.to_pmt({"lock": "locked"})) == [("Lock", "locked")]
    assert shown(panel, pmt.from_long(3))[0][0] == "Warning"
    assert shown(bss.status_panel("", ["mixing", "absent"]), message) == [
        ("Mixing", "1.00+0.00j   0.00+0.50j\n0.00+0.00j   2.00+0.00j")
    ]


@pytest.mark.parametrize(
    "make, words",
    [
        (lambda: bss.scene_source_c(["qpsk"], 0), "channels must be from 1 to 16, not 0"),
        (lambda: bss.scene_source_c("qpsk", 1), "signals must be a list"),
        (lambda: bss.mixing_channel_ff(17, 2), "sources must be from 1 to 16"),
        (lambda: bss.sinr_meter_c(2, 2, window=10), "window must be from 256"),
        (lambda: bss.sinr_meter_c(2, -1), "sources must be from 1 to 16, not -1"),
        (lambda: bss.ber_meter_c(1, ["am"]), "not 'am'"),
        (lambda: bss.alike(["bpsk"], frequency=[0, 0.1]), "2 entries for 1 signals"),
    ],
)
def test_bad_parameters_are_named(make, words):
    with pytest.raises(ValueError, match=words):
        make()
