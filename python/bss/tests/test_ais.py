# SPDX-License-Identifier: GPL-3.0-or-later
"""The AIS receiver and transmitter on arrays, against signals made in NumPy."""

import json
import os
import shutil
import subprocess
from collections import defaultdict

import numpy as np
import pytest
from ais_scenes import BIT_RATE, SLOT, add_burst, line_bits, message, noise, scene, share_received
from gnuradio.bss import ais
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from scipy.io import wavfile

RATE = 96e3
PAIRS = scene(3, 4, (0, 4), geometry="orbit")


def payloads(messages):
    return [m["payload"] for m in messages]


@pytest.mark.parametrize(
    ("least", "slots", "setting"),
    [
        (0.92, 300, {"geometry": "orbit", "ebn0": 6, "imperfect": False}),
        (0.96, 100, {"decibels": (0, 0)}),
        (0.96, 60, {"decibels": (0, 0), "geometry": "orbit"}),
        (0.6, 30, {"decibels": (0, 0, 0)}),
        (0.85, 30, {"decibels": (0, 0, 0), "geometry": "orbit"}),
        (0.97, 80, {"decibels": (0, 6)}),
        (0.88, 50, {"decibels": (0,) * 4, "antennas": 2}),
        (0.97, 35, {"decibels": (0,) * 6, "antennas": 4}),
        (0.90, 40, {"decibels": (0, 20)}),
        (0.98, 60, {"shift": 9.7e3}),
        (0.98, 60, {"shift": -8.1e3, "ebn0": 9}),
        (0.98, 60, {"spacing": 1, "tail": 12}),
        (0.98, 20, {"rate": 1e6}),
        (0.98, 30, {"antennas": 2}),
        (0.98, 20, {"antennas": 8, "ebn0": 3}),
    ],
    ids=str,
)
def test_messages_recovered(least, slots, setting):
    x, sent = scene(11, slots, **setting)
    assert share_received(ais.receive(x, setting.get("rate", RATE)), sent) >= least


def test_equal_bursts_need_the_joint_decoder():
    x, sent = scene(12, 20, (0, 0))
    assert share_received(ais.receive(x, RATE, effort=0), sent) < 0.1


@pytest.mark.parametrize("rate", [64e3, 250e3, 288e3, 1234567, 2.4e6, 10e6])
def test_any_rate(rate):
    x, sent = scene(13, 2, rate=rate)
    assert share_received(ais.receive(x, rate), sent) == 1


@pytest.mark.parametrize("shift", [0, 25e3])
def test_the_lowest_rate_holds_one_channel_or_two_that_alias(shift):
    x, sent = scene(14, 6, rate=48e3, shift=shift, spacing=1 if shift else 2)
    assert share_received(ais.receive(x, 48e3, frequency=162e6 - shift), sent) == 1


def test_a_message_says_how_it_arrived():
    rng = np.random.default_rng(15)
    x = noise(rng, 1, 6 * SLOT, RATE, 25)
    bursts = [(0.011, 25e3 + 700, 1), (0.013, 25e3 - 1500, 2), (0.1, -25e3 + 40, 1)]
    for start, offset, gain in bursts:
        add_burst(x, RATE, rng, message(rng), start, offset, [gain], imperfect=False)
    heard = ais.receive(x / 10, RATE)
    assert [(m["channel"], m["collided"], m["type"]) for m in heard] == [
        ("B", True, 1),
        ("B", True, 1),
        ("A", False, 1),
    ]
    assert [m["time"] for m in heard] == pytest.approx([0.011, 0.013, 0.1], abs=2e-5)
    assert [m["offset"] for m in heard] == pytest.approx([700, -1500, 40], abs=15)
    assert [m["power"] for m in heard] == pytest.approx([-20, -14, -20], abs=0.3)
    assert heard[2]["mmsi"] == int(heard[2]["payload"][2:10], 16) >> 2
    assert heard[2]["repaired"] is False


@pytest.mark.parametrize(
    ("kind", "bits"), [(14, 40), (27, 96), (24, 160), (5, 424), (8, 640), (6, 1008), (26, 1064)]
)
def test_every_length_alone_and_with_a_burst_on_top(kind, bits):
    rng = np.random.default_rng(bits)
    x = noise(rng, 1, 14 * SLOT, RATE, 20)
    sent = [message(rng, kind, bits), message(rng, kind, bits), message(rng)]
    starts = [0, 7 * SLOT, 7 * SLOT + 0.6 * bits / BIT_RATE]
    for payload, start, offset in zip(sent, starts, [100, -300, 400], strict=True):
        add_burst(x, RATE, rng, payload, start, offset - 25e3, [1])
    assert payloads(ais.receive(x, RATE)) == [payload.hex() for payload in sent]


def test_long_range_channels():
    x, sent = scene(16, 2)
    assert [m["channel"] for m in ais.receive(x, RATE, frequency=156.8e6)] == ["C", "D"]


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("shift", [20e3, 25e3, 110e3])
def test_it_finds_the_tuning_error_and_the_order_of_i_and_q(swapped, shift):
    x, sent = scene(17, 12, rate=400e3, shift=shift - 40 * 162)
    receiver = ais.Receiver(400e3, frequency=162e6 - shift)
    heard = receiver.process(x.imag + 1j * x.real if swapped else x) + receiver.finish()
    assert share_received(heard, sent) == 1
    assert receiver.status()["swapped"] is swapped
    assert receiver.status()["ppm"] == pytest.approx(40, abs=2)


@pytest.mark.parametrize("error", [-9.5e3, 9.5e3])
def test_a_tuning_error_is_not_taken_for_swapped_i_and_q(error):
    x, sent = scene(17, 12, rate=250e3, shift=6.5e3 + error)
    assert share_received(ais.receive(x, 250e3, frequency=162e6 - 6.5e3), sent) == 1


def test_swapped_i_and_q_at_162_mhz_can_be_declared():
    x, sent = scene(18, 4)
    assert share_received(ais.receive(x.conj(), RATE, iq="swapped"), sent) == 1


def test_an_image_a_dc_offset_and_a_dead_antenna_do_no_harm():
    x, sent = scene(19, 8, ebn0=45)
    faulty = x[0] + 0.1 * x[0].conj() + 3
    assert share_received(ais.receive([faulty, 0 * faulty], RATE), sent) == 1
    x, sent = scene(19, 8, shift=25e3, spacing=1)
    assert share_received(ais.receive(x + 3, RATE, frequency=161.975e6), sent) == 1


def test_noise_gives_nothing():
    x = noise(np.random.default_rng(20), 1, 60, RATE, 0)
    assert ais.receive(x, RATE) == []
    assert ais.receive(x.real, 48e3) == []


@given(st.lists(st.integers(0, PAIRS[0].shape[1]), max_size=8))
def test_the_result_does_not_depend_on_how_the_stream_is_cut(cuts):
    receiver = ais.Receiver(RATE)
    heard = [
        m for piece in np.split(PAIRS[0], sorted(cuts), axis=1) for m in receiver.process(piece)
    ]
    assert heard + receiver.finish() == ais.receive(PAIRS[0], RATE)


@given(st.floats(-12, 12))
def test_the_result_does_not_depend_on_scale(exponent):
    assert share_received(ais.receive(PAIRS[0] * 10**exponent, RATE), PAIRS[1]) == 1


def test_overload_costs_collisions_but_no_lone_bursts():
    crowd, _ = scene(21, 90, (0, 0, 0), spacing=1)
    pairs, colliding = scene(22, 10, (0, 0))
    calm, lone = scene(23, 10)
    receiver = ais.Receiver(RATE, live=1e-6)  # as on a very slow machine
    while receiver.status()["shed"] == 0:
        receiver.process(crowd)
    heard = payloads(receiver.process(np.c_[pairs, calm]) + receiver.finish())
    assert receiver.overloads >= 1
    assert set(lone) <= set(heard)
    assert len(set(colliding) & set(heard)) < len(colliding) / 2


@pytest.mark.parametrize(("rate", "gain"), [(48000, 1e4), (44100, -1e-3), (24000, 1)])
def test_audio_of_any_gain_and_polarity_through_a_sound_cards_filters(rate, gain):
    x, sent = scene(24, 30, shift=25e3, spacing=1, ebn0=18)
    narrow = signal.resample_poly(
        signal.convolve(x[0], signal.firwin(61, 8e3, fs=RATE), "same"), 1, 2
    )
    audio = signal.resample_poly(np.angle(narrow[1:] * narrow[:-1].conj()), rate, 48000)
    audio = signal.lfilter(*signal.butter(1, 30, "high", fs=rate), audio)
    assert share_received(ais.receive(gain * audio, rate), sent) >= 0.95


def sentences_by_message(path):
    """Interleaved messages are told apart by their sequence and channel."""
    parts = defaultdict(list)
    for line in path.read_text().splitlines():
        if line.startswith("!"):
            _, total, number, *key = line.split(",")[:5]
            parts[tuple(key)].append(line)
            if number == total:
                yield "\n".join(parts.pop(tuple(key)))


def bits_in(sentences):
    fields = [line.split(",") for line in sentences.splitlines()]
    bits = "".join(f"{(ord(c) - 48 - 8 * (c >= '`')):06b}" for field in fields for c in field[5])
    return bits[: len(bits) - int(fields[-1][6][0])]


def test_ships_off_long_beach(data_dir):
    rate, audio = wavfile.read(data_dir / "ais/long-beach.wav")
    ours = [bits_in(m["nmea"]) for m in ais.receive(audio, rate)]
    peers = [
        bits_in(text) for text in sentences_by_message(data_dir / "ais/long-beach.ais-catcher.nmea")
    ]
    assert len(ours) > len(peers) == 112
    assert len(set(peers) - set(ours)) <= 2


def test_messages_of_every_type_survive_transmitter_and_receiver(data_dir):
    sent = list(sentences_by_message(data_dir / "ais/sample.aivdm"))
    x = np.concatenate([ais.transmit(text, start=0.003, offset=25e3) for text in sent])
    heard = ais.receive(
        x + noise(np.random.default_rng(25), 1, len(x) / RATE + 1, RATE, 20)[0, : len(x)], RATE
    )
    padded = [bits + "0" * (-len(bits) % 8) for bits in map(bits_in, sent)]
    assert len(sent) > 90
    assert [bits_in(m["nmea"]) for m in heard] == padded


@pytest.mark.parametrize("preamble", range(4))
def test_the_transmitter_sends_the_standards_bits(preamble):
    payload = b"\x04\xff\xff" + message(np.random.default_rng(26))[3:]
    x = ais.transmit(payload, 8 * BIT_RATE, preamble=preamble)
    turns = np.angle(x[5::8] * x[3::8][: len(x[5::8])].conj())
    expected = line_bits(payload, preamble // 2)
    assert list(turns[8:] * turns[7:-1] > 0)[: len(expected)] == expected
    assert np.abs(turns[8:]).max() == pytest.approx(2 * np.pi * 2400 * 2 / (8 * BIT_RATE), rel=0.01)


def test_traffic_has_the_stated_load_and_noise():
    x, sent = ais.traffic(
        1500, 48e3, load=0.2, ebn0=10, frequency=161.975e6, fading=True, antennas=2
    )
    assert len(sent) == pytest.approx(300, rel=0.15)
    quiet = np.mean(np.abs(x[:, -1000:]) ** 2)
    assert 0.1**2 / quiet * 48e3 / BIT_RATE == pytest.approx(10, rel=0.1)
    busy = len(sent) * 232 / 256 / 1501
    assert np.mean(np.abs(x) ** 2) - 0.1**2 / 2 == pytest.approx(0.1**2 * busy, rel=0.15)


def test_the_plain_demodulator_reads_a_clean_burst_only():
    x, sent = scene(27, 8, rate=48e3, shift=25e3, spacing=1, ebn0=25)
    assert payloads(ais.demodulate_plainly(x, 5)) == list(sent)
    assert (
        ais.demodulate_plainly(scene(27, 8, (0, 0), rate=48e3, shift=25e3, spacing=1)[0], 5) == []
    )


@given(st.binary(min_size=5, max_size=133), st.integers(0, 99))
def test_sentences_carry_the_payload(payload, sequence):
    text = ais.to_nmea(payload, "B", sequence)
    assert bits_in(text) == "".join(f"{byte:08b}" for byte in payload)
    for line in text.splitlines(keepends=True):
        body, checksum = line[1:].split("*")
        assert checksum == f"{np.bitwise_xor.reduce(list(body.encode())):02X}\r\n"
        assert len(line) <= 82
    assert ais.from_nmea(text) == payload


@pytest.mark.skipif(not shutil.which("gpsdecode"), reason="gpsd's gpsdecode is not installed")
def test_gpsdecode_reads_our_sentences():
    rng = np.random.default_rng(28)
    name_24a = message(rng, 24, 160)
    sent = [
        message(rng),
        message(rng, 5, 424),
        message(rng, 12, 1008),
        name_24a[:4] + bytes([name_24a[4] & 0xFC]) + name_24a[5:],
    ]
    heard = ais.receive(
        np.concatenate([ais.transmit(p, start=0.01, offset=25e3) for p in sent]), RATE
    )
    text = "".join(m["nmea"] for m in heard)
    read = subprocess.run(
        ["gpsdecode", "--split24"], input=text, capture_output=True, text=True, check=True
    )
    facts = [
        (report["type"], report["mmsi"]) for report in map(json.loads, read.stdout.splitlines())
    ]
    assert facts == [(p[0] >> 2, int.from_bytes(p[1:5], "big") >> 2) for p in sent]


@pytest.mark.skipif(
    "BSS_AIS_CATCHER" not in os.environ, reason="BSS_AIS_CATCHER does not name AIS-catcher"
)
def test_ais_catcher_reads_our_traffic(tmp_path):
    x, sent = ais.traffic(60, group=1, load=0.5)
    np.r_[x[0], np.zeros(96000, np.complex64)].tofile(tmp_path / "x")
    command = [
        os.environ["BSS_AIS_CATCHER"],
        "-X",
        "off",
        "-r",
        "CF32",
        tmp_path / "x",
        "-s",
        "96000",
        "-n",
    ]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert sorted(printed.split()) == sorted(m["nmea"].strip() for m in sent)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (
            lambda: ais.from_nmea("!AIVDM,1,1,,A,15MwlV0P00GRUEdCD@0p4OvT0<11,0*70"),
            "checksum should be 71",
        ),
        (lambda: ais.from_nmea(ais.to_nmea(bytes(100)).split()[0]), "only 1 of a message's 3"),
        (lambda: ais.from_nmea(ais.to_nmea(bytes(21)) * 2), "one message"),
        (lambda: ais.from_nmea("$GPGGA,1"), "not an AIS sentence"),
        (lambda: ais.transmit(bytes(134)), "length"),
        (lambda: ais.traffic(1, load=3, group=2), "load"),
        (lambda: ais.traffic(1, 48e3), "neither AIS channel"),
        (lambda: ais.receive(np.zeros((2, 99)), RATE), "audio must have 1 channel"),
        (lambda: ais.Receiver(23e3), "rate"),
        (lambda: ais.Receiver(RATE, frequency=100e6), "holds no AIS channel"),
        (lambda: ais.Receiver(RATE, own_mmsi=-1), "own_mmsi"),
        (lambda: ais.Receiver(RATE, audio=True, keep_samples=True), "no I/Q"),
        (lambda: ais.Receiver(RATE, iq="maybe"), "auto, normal or swapped"),
        (lambda: ais.Receiver(RATE, 2).process(np.zeros(9, complex)), "2 contiguous rows"),
    ],
)
def test_refusals_name_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
