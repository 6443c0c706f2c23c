# SPDX-License-Identifier: GPL-3.0-or-later
"""Every C++ block through changes of settings, lock and unlock, stop and restart.

tools/check-races runs this file under ThreadSanitizer.
"""

import itertools
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pmt
import pytest
from gnuradio import blocks, bss, gr
from gnuradio.bss import _blocks
from running import wait_until

SIGNALS = ["qpsk", "bpsk"]
# Each block's arguments, by its name or by the name that its real and complex forms share.
ARGUMENTS = {
    "ais_receiver": (2, 96_000),
    "ais_traffic_source": (2, 96_000),
    "aligner": (2,),
    "ber_meter": (2, SIGNALS),
    "chaos_separator": ("logistic,quadratic",),
    "chaos_source": (),
    "chirp_separator": (2, 2),
    "frft": (256, 0.5),
    "hop_separator": (2, 2),
    "jammer_canceller": (2,),
    "mixing_channel": (2, 2),
    "mixing_meter": (),
    "psk_pdu_receiver": (1e6,),
    "psk_receiver": (2, 1e6, 2),
    "scanner": (2, 1e6),
    "scene_source": (SIGNALS, 2, True, True),
    "separator": (2, 2),
    "sinr_meter": (2, 2, 2),
    "whitener": (2,),
}
BASES = {"stream_block", "meter", "scene_source", "mixing_channel", "sinr_meter", "ber_meter"}
BASES |= {"receiver_block"}
BLOCKS = sorted({name for name in dir(_blocks) if not name.startswith("_")} - BASES)
# What any block that has the method is called with, in turn.
CALLS = {
    "error": [()],
    "freeze": [()],
    "reset": [()],
    "resume": [()],
    "set_amplitude": [(0, 0.0), (0, 2.0)],
    "set_amplitudes": [([1, 1],)],
    "set_band": [(None,)],
    "set_delays": [([0, 100.5],), ([],)],
    "set_doppler": [(1e-4,), (0,)],
    "set_drift": [(1e-4,), (0,)],
    "set_echo_db": [(-10,), (-np.inf,)],
    "set_frequencies": [([0.1, 0.2],)],
    "set_frequency": [(1, 0.25)],
    "set_frozen": [(True,), (False,)],
    "set_matrix": [([[1, 0.5], [0.2, 1]],), ([],)],
    "set_option": [("model", "rayleigh"), ("model", "random")],
    "set_order": [(0.3,), (1.7,)],
    "set_pins": [(None,)],
    "set_seed": [(1,), (2,)],
    "set_snr_db": [(5,), (30,)],
    "set_status_interval": [(1000,), (50_000,)],
    "status": [()],
}
RECEIVER_CALLS = {"set_frequency": [(162e6,), (162.001e6,)]}


def own_methods(block):
    return {name for name in dir(block) if not name.startswith("_")} - set(dir(blocks.null_sink))


def port_sizes(signature):
    return [signature.sizeof_stream_item(port) for port in range(signature.min_streams())]


def wired(block):
    """A flowgraph that keeps the block busy, and a function that tells how far it has got."""
    graph, sizes = gr.top_block(), port_sizes(block.input_signature())
    scenes = {size: bss.simulate(SIGNALS, 6, 30_000, real=size == 4, snr_db=20) for size in (4, 8)}
    makers = {1: blocks.vector_source_b, 4: blocks.vector_source_f, 8: blocks.vector_source_c}
    for port, size in enumerate(sizes):
        row = scenes[8].bits[0] if size == 1 else scenes[size].mixture[port]
        graph.connect(makers[size](row.tolist(), True), (block, port))
    outputs = port_sizes(block.output_signature())
    for port, size in enumerate(outputs):
        graph.connect((block, port), blocks.null_sink(size))
    if isinstance(block, bss.psk_receiver):  # whose outputs are optional, and may be idle
        graph.connect(block, blocks.null_sink(8))
    if outputs or sizes:
        return graph, lambda: block.nitems_written(0) if outputs else block.nitems_read(0)

    status, results = bss.scene_source_c(SIGNALS, 2).status(), blocks.message_debug()
    if isinstance(block, bss.psk_pdu_receiver):
        burst = pmt.cons(pmt.make_dict(), pmt.to_pmt(scenes[8].sources[0, :8000]))
        graph.msg_connect(blocks.message_strobe(burst, 100), "strobe", block, "pdus")
        graph.msg_connect(block, "out", results, "store")
        return graph, lambda: 40_000 * results.num_messages()
    for port in ("truth", "estimate"):
        graph.msg_connect(blocks.message_strobe(status, 2), "strobe", block, port)
    graph.msg_connect(block, "status", results, "store")
    return graph, lambda: 10_000 * results.num_messages()


@contextmanager
def pestered(block):
    """Two threads call all of the block's methods meanwhile."""
    table = CALLS | (RECEIVER_CALLS if isinstance(block, bss.receiver_block) else {})
    calls = [(name, given) for name in sorted(own_methods(block)) for given in table[name]]
    going = True

    def pester():
        for name, given in itertools.takewhile(lambda _: going, itertools.cycle(calls)):
            getattr(block, name)(*given)
            time.sleep(0.002)

    with ThreadPoolExecutor() as pool:
        threads = [pool.submit(pester) for _ in range(2)]
        try:
            yield
        finally:
            going = False
    for thread in threads:
        thread.result()


@pytest.mark.parametrize("name", BLOCKS)
def test_a_block_goes_on_through_it_all(name):
    block = getattr(bss, name)(*ARGUMENTS[re.sub("_[cf]+$", "", name)])
    graph, progress = wired(block)

    def goes_on():
        before = progress()
        wait_until(lambda: progress() > before + 30_000)

    with pestered(block):
        for _ in range(2):
            graph.start()
            try:
                goes_on()
                graph.lock()
                graph.unlock()
                goes_on()
            finally:
                graph.stop()
                graph.wait()
    assert not hasattr(block, "error") or block.error() == ""
