# SPDX-License-Identifier: GPL-3.0-or-later
"""The PSK receiver against what was sent, and against theory."""

import numpy as np
import pytest
from gnuradio import bss
from hypothesis import given
from hypothesis import strategies as st
from psk_scenes import (
    SOUND_ESN0_DB,
    Transmitter,
    assert_all_received,
    bit_error_rate,
    bit_error_rates,
    noise,
    pair,
    points_of,
    raised_cosine,
    received,
    rectangle,
    root_raised_cosine,
    scene,
    with_echo,
)
from scipy import special


def q_function(x):
    return special.erfc(x / np.sqrt(2)) / 2


@pytest.mark.parametrize(
    ("modulation", "esn0_db", "theory"),
    [
        ("bpsk", 4, lambda snr: q_function(np.sqrt(2 * snr))),
        ("qpsk", 7, lambda snr: q_function(np.sqrt(snr))),
        ("8psk", 13, lambda snr: 2 / 3 * q_function(np.sqrt(2 * snr) * np.sin(np.pi / 8))),
        ("16qam", 14, lambda snr: 3 / 4 * q_function(np.sqrt(snr / 5))),
    ],
)
def test_one_signal_is_described_and_meets_theory(modulation, esn0_db, theory):
    sent = Transmitter(modulation, esn0_db, offset=0.13, start=2.2, symbols=20_000)
    (found,) = received([sent])
    expected = theory(10 ** (esn0_db / 10))
    assert found.modulation == modulation
    assert bit_error_rate(found, sent) == pytest.approx(expected, rel=0.2)
    assert found.ber == pytest.approx(expected, rel=0.15)
    assert found.esn0_db == pytest.approx(esn0_db, abs=0.25)
    assert found.power_db == pytest.approx(esn0_db - 10 * np.log10(sent.period), abs=0.25)
    assert found.symbol_rate == pytest.approx(1 / sent.period, rel=2e-5)
    assert found.offset == pytest.approx(sent.offset, abs=2e-5)
    assert found.roll_off == pytest.approx(0.35, abs=0.06)
    assert found.start == pytest.approx(sent.start, abs=0.5)


@given(
    modulation=st.sampled_from(list(SOUND_ESN0_DB)),
    octaves=st.floats(1, 7),
    place=st.floats(-1, 1),
    roll_off=st.floats(0.15, 0.9),
    silence=st.integers(100, 2000),
)
def test_a_short_burst_comes_whole(modulation, octaves, place, roll_off, silence):
    period = 2**octaves
    sent = Transmitter(
        modulation,
        SOUND_ESN0_DB[modulation],
        period,
        offset=place * (0.5 - 1 / period),
        start=silence * period,
        symbols=1000,
        pulse=root_raised_cosine(roll_off),
    )
    (found,) = received([sent], length=int((silence + 1500) * period))
    assert bit_error_rate(found, sent) < 2e-3
    assert found.start == pytest.approx(sent.start, abs=1.2 * period)
    assert found.count == pytest.approx(1000, abs=2)


HARD_SIGNALS = {
    "1000 samples a symbol": {"period": 1000, "symbols": 1000, "offset": -0.31},
    "rectangular pulses": {"pulse": rectangle(2), "period": 8},
    "raised cosine": {"pulse": raised_cosine(0.5)},
    "an echo": {"pulse": with_echo(root_raised_cosine(0.3), 1.4, 0.5j)},
    "Doppler": {"sweep": 1e-6},
    "phase noise": {"phase_noise": 1},
    "clock drift": {"clock_drift": 3e-4},
    "no noise": {"esn0_db": 90},
}


@pytest.mark.parametrize("name", HARD_SIGNALS)
def test_pulses_are_learnt_and_drifts_followed(name):
    sent = [Transmitter(**HARD_SIGNALS[name])]
    assert_all_received(received(sent), sent)


OVERLAPS = {
    "equal": lambda: pair(),
    "one carrier": lambda: pair(offset=0.002, symbols=16_000),
    "one carrier, 0.47 symbols apart": lambda: pair({}, {"start": 2.02}, offset=0, symbols=16_000),
    "two rates": lambda: pair({}, {"period": 5.3, "symbols": 4860}, esn0_db=22),
    "4 dB apart": lambda: pair({"esn0_db": 22}),
    "16QAM over QPSK": lambda: pair({"modulation": "16qam", "esn0_db": 32}),
    "8PSK beside QPSK": lambda: pair({"modulation": "8psk"}, esn0_db=25, symbols=12_000),
    "rectangular pulses": lambda: pair(pulse=rectangle(0.8)),
    "half overlapped": lambda: pair({"offset": 0.12}),
    "a burst on top": lambda: pair({}, {"start": 12_003, "symbols": 1500}, esn0_db=22),
    "three BPSK": lambda: [
        Transmitter("bpsk", 22, period, offset, symbols=int(25_000 / period))
        for period, offset in ((4, 0.002), (4.6, -0.001), (5.3, 0))
    ],
    "apart in the band": lambda: [
        Transmitter("8psk", 20, 8, -0.3, symbols=8000),
        Transmitter("bpsk", 12, 50, 0.1, symbols=1280),
    ],
}


@pytest.mark.parametrize("name", OVERLAPS)
@pytest.mark.parametrize("seed", [1, 2])
def test_overlapped_signals_on_one_antenna(name, seed):
    sent = OVERLAPS[name]()
    assert_all_received(received(sent, seed=seed), sent, 3e-3)


def test_two_equal_8psk_signals_are_mostly_received():
    """At the edge of what one antenna can do, so that rounding may decide any one scene."""
    second = {"period": 4.6, "symbols": 11_217}
    whole = 0
    for seed in range(20):
        sent = pair({}, second, modulation="8psk", esn0_db=30, symbols=12_000)
        found = received(sent, seed=seed)
        whole += len(found) == 2 and max(bit_error_rates(found, sent)) < 3e-3
    assert whole >= 15


def test_three_qpsk_on_one_antenna_are_found_whole_or_not_at_all():
    """Under two others, what is left of a cancelled signal has lines that are stronger than theirs.
    In so short a record theirs do not always show."""
    scenes_found = 0
    for seed in range(8):
        sent = [
            Transmitter("qpsk", esn0_db, period, offset, symbols=int(40_000 / period))
            for period, offset, esn0_db in ((4.8, 0.002, 22), (5.4, -0.001, 21), (5.8, 0, 21))
        ]
        if found := received(sent, seed=seed):
            assert_all_received(found, sent, 0.01)
            scenes_found += 1
    assert scenes_found >= 2


def test_narrower_vectors_give_the_same_bits(with_narrower_vectors):
    sent = pair({"modulation": "bpsk"})
    x = scene(np.random.default_rng(0), sent)
    narrow = with_narrower_vectors(bss.psk.receive, x, 1)
    assert_all_received(narrow, sent)
    assert [f.bits.tobytes() for f in narrow] == [f.bits.tobytes() for f in bss.psk.receive(x, 1)]


@pytest.mark.parametrize(("antennas", "signals", "searched"), [(2, 3, True), (8, 2, False)])
def test_antennas_are_used_and_the_search_only_where_needed(antennas, signals, searched):
    sent = [Transmitter(offset=0.001 * k, start=1.3 * k, esn0_db=16) for k in range(signals)]
    found = received(sent, antennas)
    assert_all_received(found, sent)
    assert (found.status["survivors"] > 0) == searched
    assert [f.esn0_db for f in found] == pytest.approx(
        [16 + 10 * np.log10(antennas)] * signals, 0.03
    )


@pytest.mark.parametrize(("antennas", "doppler"), [(2, 1e-4), (4, 5e-4)])
def test_rayleigh_fading_is_followed(antennas, doppler):
    sent = pair(esn0_db=22, fading=doppler)
    assert_all_received(received(sent, antennas), sent)


def test_one_antenna_keeps_its_phase_through_fades():
    """Those to within 2 dB of the noise; deeper ones may end the signal or turn it."""
    followed = 0
    for seed in range(10):
        sent = Transmitter(esn0_db=25, fading=1e-4, symbols=9000)
        x = scene(np.random.default_rng(seed), [sent])
        esn0 = sent.period * np.convolve(abs(sent.waveform) ** 2, np.full(256, 1 / 256), "valid")
        if 1 < min(esn0) < 30:
            assert_all_received(bss.psk.receive(x, 1), [sent], 0.02)
            followed += 1
    assert followed >= 4


def test_signals_end_and_begin_exactly_at_a_break():
    sent = [Transmitter(symbols=2500, period=4.0, offset=0.1) for _ in range(2)]
    receiver, pieces = bss.psk.Receiver(1), []
    for seed, one in enumerate(sent):
        pieces += receiver.process(scene(np.random.default_rng(seed), [one]))
        receiver.mark_break()
    found = bss.psk.join(pieces + receiver.finish())
    assert 0 <= found[0].start < 0.2 and 10_000 <= found[1].start < 10_000.2
    assert [f.count for f in found] == pytest.approx([2500, 2500], abs=1)
    assert max(bit_error_rates(found, sent)) < 1e-3


def test_narrow_bands_that_wait_for_samples_keep_no_burst_out():
    rng = np.random.default_rng(0)
    sent = Transmitter(symbols=2000, start=280_000, offset=-0.25)
    x = scene(rng, [sent], length=1 << 19)
    bands = noise(rng, 1 << 19) * (np.arange(1 << 19) % 20_000 < 700)
    bands[140_000:] = 0
    found = bss.psk.receive(x + 3 * np.fft.ifft(bands, norm="ortho"), 1)
    assert_all_received(found, [sent])


def test_real_input():
    sent = pair({"offset": 0.201}, {"offset": 0.199}, period=6, esn0_db=20)
    found = bss.psk.receive(scene(np.random.default_rng(0), sent).real, 1, waveforms=True)
    assert_all_received(found, sent, 3e-3)
    assert sorted(f.offset for f in found) == pytest.approx([0.199, 0.201], abs=2e-5)
    assert {f.waveform.dtype for f in found} == {np.dtype(np.float32)}


def test_the_result_does_not_depend_on_the_cuts():
    x = scene(np.random.default_rng(0), pair())
    receiver = bss.psk.Receiver(1)
    pieces = [p for part in np.array_split(x, 37, axis=1) for p in receiver.process(part)]
    cut, whole = bss.psk.join(pieces + receiver.finish()), bss.psk.receive(x, 1)
    assert len(cut) == 2
    assert [f.llrs.tobytes() for f in cut] == [f.llrs.tobytes() for f in whole]


@pytest.mark.parametrize("antennas", [1, 2])
def test_threads_give_the_same_result(antennas):
    sent = pair(symbols=40_000, phase_noise=0) + [Transmitter(period=40, offset=0.4, symbols=4000)]
    x = scene(np.random.default_rng(0), sent, antennas)
    x[:, 9000] = np.nan

    def run(threads, cuts):
        receiver, pieces = bss.psk.Receiver(1, antennas, waveforms=True, threads=threads), []
        for part in np.split(x, [150_000, 150_100], axis=1):
            receiver.mark_break()
            pieces += [
                p for cut in np.array_split(part, cuts, axis=1) for p in receiver.process(cut)
            ]
        pieces += receiver.finish()
        assert receiver.status()["bad_samples"] == antennas
        return [(p.id, p.llrs.tobytes(), p.waveform.tobytes()) for p in pieces]

    alone = run(1, 1)
    assert len({piece[0] for piece in alone}) >= 5
    assert run(4, 7) == alone


@pytest.mark.parametrize("seed", range(5))
def test_it_recovers_from_bad_samples(seed):
    sent = Transmitter(symbols=12_000)
    x = scene(np.random.default_rng(seed), [sent])
    x[:, 15_000:15_020], x[:, 20_000:26_000], x[:, 30_000] = np.nan, 0, 1e8
    found = bss.psk.receive(x, 1)
    assert found.status["bad_samples"] > 0
    assert all(np.isfinite(f.llrs).all() and np.isfinite(f.symbols).all() for f in found)
    last = Transmitter(labels=sent.labels[8000:], symbols=4000)
    assert bit_error_rates(found, [last]) == [0]


def word_of(bits):
    return "".join(map(str, bits))


@pytest.mark.parametrize("modulation", SOUND_ESN0_DB)
def test_a_sync_word_settles_the_rotation(modulation):
    for seed in range(3):
        sent = Transmitter(modulation, SOUND_ESN0_DB[modulation] + 2, start=2, symbols=2000)
        x = scene(np.random.default_rng(seed), [sent])
        (found,) = bss.psk.receive(x, 1, sync_word=word_of(sent.bits[1500:1540]))
        assert found.rotation == "sync"
        assert np.array_equal(found.bits, sent.bits)
        assert np.array_equal(found.llrs > 0, sent.bits)
        assert list(found.sync) == [1540]


@pytest.mark.parametrize(("modulation", "turns"), [("bpsk", 2), ("qpsk", 4), ("8psk", 8)])
def test_differential_bits_are_the_gray_code_of_each_step(modulation, turns):
    sent = Transmitter(modulation, SOUND_ESN0_DB[modulation] + 2, start=2, symbols=2000)
    (found,) = received([sent], differential=True)
    points = points_of(modulation)[sent.labels]
    steps = np.round(np.angle(points[1:] / points[:-1]) * turns / (2 * np.pi)).astype(int) % turns
    expected = Transmitter(modulation, labels=steps ^ steps >> 1).bits
    assert np.array_equal(found.bits[found.bits_per_symbol :], expected)


def test_what_is_given_narrows_the_search_and_pins_choose_outputs():
    sent = pair({"modulation": "bpsk"})
    x = scene(np.random.default_rng(0), sent)
    for pins in ([0.002, -0.001], [-0.001, 0.002]):
        found = bss.psk.receive(x, 1, pins=[{"offset": offset} for offset in pins])
        by_output = sorted(found, key=lambda f: f.output)
        assert [f.offset for f in by_output] == pytest.approx(pins, abs=2e-5)
    assert_all_received(bss.psk.receive(x, 1, symbol_rate=1.005 / 4.3, offset=0.01), sent)
    assert bss.psk.receive(x, 1, symbol_rate=1 / 6) == []


def test_live_it_gives_up_effort_and_says_so():
    sent = pair(symbols=30_000)
    x = scene(np.random.default_rng(0), sent)
    receiver = bss.psk.Receiver(1e9, live=1e-3)
    for _ in range(12):
        receiver.process(x)
    assert receiver.status()["shed"] > 0


def error_db(heard, truth):
    return 10 * np.log10(np.mean(abs(heard - truth) ** 2) / np.mean(abs(truth) ** 2))


def test_each_waveform_is_its_signal_in_the_noise_of_its_band():
    sent = pair(esn0_db=25)
    for found in received(sent, waveforms=True):
        own = min(sent, key=lambda t: abs(t.offset - found.offset))
        truth = own.waveform[found.waveform_start :][: len(found.waveform)]
        assert len(truth) > len(own.waveform) - 10
        assert error_db(found.waveform, truth) < -25 + 6


def test_separate_gives_the_waveforms_of_one_channel():
    sent = pair({"modulation": "bpsk"}, esn0_db=25)
    x = scene(np.random.default_rng(0), sent)
    result = bss.separate(x)
    assert result.status["method"] == "psk"
    assert sorted(result.status["modulations"].split()) == ["bpsk", "qpsk"]
    for source, gain, carrier, sinr_db in zip(
        result.sources,
        result.mixing[0],
        result.status["carriers"],
        result.status["sinr_db"],
        strict=True,
    ):
        own = min(sent, key=lambda t: abs(t.offset - carrier))
        assert -error_db(gain * source, own.waveform) == pytest.approx(sinr_db, abs=1.5)
        assert sinr_db > 19
    assert len(bss.separate(scene(np.random.default_rng(0), sent[:1])).sources) == 1


def test_the_separator_and_the_scanner_describe_what_they_find():
    sent = [Transmitter("8psk", 25, 20, 0.2, symbols=2000), Transmitter("bpsk", 25, 25, 0.21)]
    sent[1].symbols = 1600
    x = scene(np.random.default_rng(1), sent, 3)
    status = bss.separate(x, describe=True).status
    separated = zip(
        status["modulations"].split(), status["symbol_rates"], status["carriers"], strict=True
    )
    scanned = [
        (t.modulation, t.symbol_rate / 1e6, t.carrier / 1e6)
        for t in bss.scan(x, 1e6, describe=True)
    ]
    for described in (sorted(separated), sorted(scanned)):
        assert [each[0] for each in described] == ["8psk", "bpsk"]
        assert np.array([each[1:] for each in described]) == pytest.approx(
            np.array([[1 / 20, 0.2], [1 / 25, 0.21]]), abs=2e-5
        )
