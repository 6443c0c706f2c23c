# SPDX-License-Identifier: GPL-3.0-or-later
"""The PSK receiver against what was sent, theory, real recordings and GNU Radio's decoder."""

import numpy as np
import pytest
from gnuradio import blocks, bss, fec, gr
from hypothesis import given
from hypothesis import strategies as st
from psk_scenes import (
    Transmitter,
    ax25_frames,
    bit_error_rate,
    bit_error_rates,
    noise,
    points_of,
    raised_cosine,
    rectangle,
    root_raised_cosine,
    scene,
    with_echo,
)
from scipy import signal, special
from scipy.io import loadmat, wavfile

SOUND_ESN0_DB = {"bpsk": 11, "qpsk": 14, "8psk": 19, "16qam": 21}  # for a BER under 1e-5


def received(transmitters, antennas=1, length=None, seed=0, **options):
    x = scene(np.random.default_rng(seed), transmitters, antennas, length)
    return bss.psk.receive(x, 1, **options)


def assert_all_received(found, transmitters, most_errors=1e-3):
    assert len(found) == len(transmitters)
    assert max(bit_error_rates(found, transmitters)) < most_errors


def pair(first=None, second=None, **both):
    """Equal in power and rate unless told, with their clocks 0.4 symbols apart."""
    return [
        Transmitter(**{"offset": 0.002} | both | (first or {})),
        Transmitter(**{"offset": -0.001, "start": 1.7} | both | (second or {})),
    ]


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


def test_it_recovers_from_bad_samples():
    sent = Transmitter(symbols=12_000)
    x = scene(np.random.default_rng(0), [sent])
    x[:, 15_000:15_020], x[:, 20_000:26_000], x[:, 30_000] = np.nan, 0, 1e8
    found = bss.psk.receive(x, 1)
    assert found.status["bad_samples"] > 0
    assert all(np.isfinite(f.llrs).all() and np.isfinite(f.symbols).all() for f in found)
    last = Transmitter(labels=sent.labels[8000:], symbols=4000)
    assert bit_error_rates(found, [last]) == [0]


def frequency_modulated(cycles):
    return np.exp(2j * np.pi * np.cumsum(cycles))


def fsk(rng, index, period, smoothing, levels=2):
    """The frequency passes a Gaussian filter, whose deviation is `smoothing` symbols."""
    steps = np.repeat(rng.choice(np.arange(1 - levels, levels, 2), 16_000 // period), period)
    taps = signal.windows.gaussian(4 * period + 1, smoothing * period)
    return frequency_modulated(np.convolve(steps, taps / taps.sum()) * index / (2 * period))


def ofdm(rng):
    grid = np.zeros((150, 256), complex)
    grid[:, 1:65] = rng.choice(points_of("qpsk"), (150, 64))
    symbols = 32 * np.fft.ifft(grid)
    return np.c_[symbols[:, -32:], symbols].ravel()


NOT_PSK = {
    "noise": lambda rng: np.zeros(40_000),
    "a tone": lambda rng: frequency_modulated(np.full(40_000, 0.1)),
    "a band of noise": lambda rng: signal.resample(noise(rng, 8000), 40_000),
    "FM": lambda rng: frequency_modulated(0.04 * signal.resample(rng.normal(size=1500), 40_000)),
    "OFDM": ofdm,
    "FSK of index 0.7": lambda rng: fsk(rng, 0.7, 5, 0.13),
    "FSK of index 1": lambda rng: fsk(rng, 1, 7, 0.44),
    "4FSK of index 1": lambda rng: fsk(rng, 1, 13, 0.3, 4),
    "4FSK of index 1/4": lambda rng: fsk(rng, 0.25, 6, 0.3, 4),
    "wide FSK": lambda rng: fsk(rng, 7.5, 20, 0.01),
    "OOK": lambda rng: (
        np.repeat(rng.integers(2, size=2000), 8) * frequency_modulated([0.0937] * 16_000)
    ),
    "MSK": lambda rng: fsk(rng, 0.5, 5, 0.01) / 2,
    "GMSK": lambda rng: frequency_modulated(
        np.convolve(np.repeat(rng.choice([-1, 1], 3000), 4), [1, 4, 6, 4, 1]) / 256
    ),
}


@pytest.mark.parametrize("name", NOT_PSK)
def test_other_signals_give_none_and_a_reason(name):
    rng = np.random.default_rng(0)
    other = NOT_PSK[name](rng)
    found = bss.psk.receive(5 * other + noise(rng, len(other)), 1)
    assert found == []
    assert ("nothing stands above" in found.status["reason"]) == (name in ("noise", "a tone"))


def test_a_wrong_symbol_rate_gives_no_signal_and_says_so():
    sent = Transmitter(esn0_db=14, period=10, pulse=root_raised_cosine(0.6), symbols=10_000)
    found = bss.psk.receive(scene(np.random.default_rng(0), [sent]), 1, symbol_rate=0.111)
    assert found == [] and "symbol rate given" in found.status["reason"]


def test_gmsk_is_never_psk():
    for seed in range(50, 70):
        rng = np.random.default_rng(seed)
        period, snr_db = rng.uniform(2.2, 12), rng.uniform(0, 25)
        gmsk = {"waveform": "gmsk", "samples_per_symbol": period, "frequency": 0.05}
        samples = int(period * rng.choice([500, 1500, 6000]))
        x = bss.simulate([gmsk], 1, samples, snr_db=snr_db, seed=seed).mixture
        assert bss.psk.receive(x, 1, signals=1) == []


@pytest.mark.parametrize("esn0_db", [10, 25])
def test_psk_through_a_hard_limiter_is_still_psk(esn0_db):
    rng, sent = np.random.default_rng(0), Transmitter(symbols=3000)
    wave = np.exp(1j * np.angle(sent.send(rng, 1, 12_900)))
    x = 10 ** (esn0_db / 20) / sent.period**0.5 * wave + noise(rng, 1, 12_900)
    assert_all_received(bss.psk.receive(x, 1), [sent], 0.01)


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


def satellite(data_dir, name):
    return wavfile.read(data_dir / f"satellites/{name}.wav")[1] / 32768


def shifted(audio, hertz):
    return (signal.hilbert(audio) * np.exp(2j * np.pi * hertz / 48e3 * np.arange(len(audio)))).real


def frames_in(audio):
    return [frame for found in bss.psk.receive(audio, 48e3) for frame in ax25_frames(found.bits)]


def test_picsat_alone_and_on_top_of_itself(data_dir):
    audio = satellite(data_dir, "picsat_9k6")
    alone = frames_in(audio)
    together = frames_in(audio + shifted(np.roll(audio, 100_002), 300))
    assert len(alone) >= 55
    assert len(together) >= 36
    assert set(together) <= set(alone)


def test_two_satellites_at_once(data_dir):
    def at_unit_burst(audio):
        power = np.convolve(audio**2, np.ones(500) / 500)
        return audio / np.sqrt(np.median(power[power > power.max() / 2]))

    first, second = (
        at_unit_burst(satellite(data_dir, name)) for name in ("entrysat", "zhou_enlai")
    )
    expected = frames_in(first) + frames_in(second)
    first[46_000 : 46_000 + len(second)] += shifted(second, 150)
    assert len(expected) == 2
    assert frames_in(first) == expected


def test_a_usrps_rectangular_pulses_are_one_signal(data_dir):
    (found,) = bss.psk.receive(
        loadmat(data_dir / "usrp-qpsk/reallyNiceData.mat")["cleanData"].ravel(), 1
    )
    assert found.modulation == "qpsk"
    assert 1 / found.symbol_rate == pytest.approx(20, abs=1e-3)
    assert found.count == pytest.approx(5000, abs=2)
