# SPDX-License-Identifier: GPL-3.0-or-later
"""The PSK receiver's soft bits, against their own errors and in GNU Radio's decoder."""

import numpy as np
import pytest
from gnuradio import blocks, fec, gr
from psk_scenes import (
    pair,
    points_of,
    received,
)
from scipy import signal, special


def through(data, source, block):
    graph, sink = gr.top_block(), blocks.vector_sink_b()
    graph.connect(source(data.tolist()), block, sink)
    graph.run()
    return np.array(sink.data(), np.uint8)


def decoded_errors(seed, frames=12, frame=1024):
    """Of two equal QPSK at 12 dB behind the CCSDS code: from hard bits, and from soft ones."""
    rng = np.random.default_rng(seed)
    code = (frame, 7, 2, [79, 109])
    data = rng.integers(2, size=(2, frames * frame))
    order = rng.permutation(2 * frames * frame)  # the search's errors come in bursts
    sent = pair({}, {"start": 0.43 + 3.44 * rng.random()}, esn0_db=12)
    for transmitter, bits in zip(sent, data, strict=True):
        encoder = fec.extended_encoder(fec.cc_encoder_make(*code, 0, fec.CC_TAILBITING), None, "11")
        coded = through(bits, blocks.vector_source_b, encoder)[order]
        transmitter.labels = np.r_[2 * coded[::2] + coded[1::2], rng.integers(4, size=10)]
        transmitter.symbols = len(transmitter.labels)
    found = received(sent, seed=seed)
    assert len(found) == 2
    errors = np.zeros(2, int)
    for transmitter, bits in zip(sent, data, strict=True):
        own = min(found, key=lambda f: abs(f.offset - transmitter.offset))
        llrs = aligned_llrs(own, transmitter)[: len(order)][np.argsort(order)]
        # The decoder clips its input at 2.7.
        for kind, soft in enumerate((np.sign(llrs), llrs / 6)):
            inner = fec.cc_decoder.make(*code, 0, -1, fec.CC_TAILBITING)
            decoded = through(
                soft, blocks.vector_source_f, fec.extended_decoder(inner, None, None, "11")
            )
            errors[kind] += np.sum(decoded != bits[: len(decoded)])
    return errors


def aligned_llrs(found, sent):
    """QPSK's soft bits, turned and shifted to match what was sent."""
    soft = found.llrs[1::2] + 1j * found.llrs[::2]
    likeness = signal.correlate(soft, points_of("qpsk")[sent.labels])
    peak = abs(likeness).argmax()
    soft = np.roll(soft, sent.symbols - 1 - peak) * 1j ** -np.round(
        np.angle(likeness[peak]) * 2 / np.pi
    )
    return np.c_[soft.imag, soft.real].ravel()


def test_soft_bits_beat_hard_ones_in_gnu_radios_decoder():
    hard, soft = sum(decoded_errors(seed) for seed in range(4))
    assert hard > 30
    assert soft <= hard / 10


def test_the_joint_search_gives_calibrated_soft_bits():
    sent = pair({}, {"start": 0.6}, esn0_db=12, symbols=16_000)
    found = received(sent)
    llrs, bits = [], []
    for transmitter in sent:
        own = min(found, key=lambda f: abs(f.offset - transmitter.offset))
        llrs += [aligned_llrs(own, transmitter)[:30_000]]
        bits += [transmitter.bits[:30_000]]
    llrs, wrong = abs(np.ravel(llrs)), np.ravel(llrs) * (2.0 * np.ravel(bits) - 1) < 0
    for low, high in ((0, 1), (1, 2), (2, 4)):
        chosen = (llrs >= low) & (llrs < high)
        assert wrong[chosen].mean() == pytest.approx(special.expit(-llrs[chosen]).mean(), rel=0.3)
    assert wrong[llrs > 8].mean() < 1e-3
