# SPDX-License-Identifier: GPL-3.0-or-later
"""The AIS receiver among neighbours, interferers and faulty transmitters."""

import numpy as np
import pytest
from ais_scenes import (
    SLOT,
    add_burst,
    carrier,
    message,
    noise,
    pager,
    scene,
    share_received,
    troubled,
    voice,
)
from gnuradio.bss import ais

RATE = 96e3
TROUBLES = {
    "speech 25 kHz away": {"interferers": [(voice, 0, 40)]},
    "narrower and 60 dB stronger": {"interferers": [(voice, 0, 60, 1500)], "rate": 288e3},
    "speech 12.5 kHz away": {"interferers": [(voice, 12.5e3, 10, 1000)]},
    "speech on every side of weak bursts": {
        "interferers": [(voice, offset, 35, 2000) for offset in (-50e3, 0, 50e3)],
        "rate": 192e3,
        "ebn0": 10,
    },
    "speech beside a radio 50 ppm off": {"interferers": [(voice, 8e3, 35, 2000)], "shift": 8e3},
    "a steady carrier, and one that drifts": {
        "interferers": [(carrier, 26.2e3, 10), (carrier, -25.3e3, 20, 5)],
        "ebn0": 12,
    },
    "a weak pager on the channel": {"interferers": [(pager, 25e3, -10)]},
    "a settling carrier": {"settling": (2000, 1.5e-3)},
    "the same in noise": {"settling": (2000, 1.5e-3), "ebn0": 10},
    "the same on short bursts": {"settling": (2000, 1.5e-3), "kind": (27, 96)},
    "phase noise": {"linewidth": 100},
    "type 27 padded to a slot": {"kind": (27, 168), "ebn0": 7},
    "type 28": {"kind": (28, 168), "ebn0": 7},
    "type 1 of 200 bits": {"kind": (1, 200), "ebn0": 10},
}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_lone_bursts_come_through(trouble):
    setting = TROUBLES[trouble]
    x, sent = troubled(41, 30, **setting)
    heard = ais.receive(x, setting.get("rate", RATE))
    assert {m["payload"] for m in heard} <= sent.keys()
    assert len(heard) >= len(sent) - 1


def test_a_neighbour_that_keys_up_in_mid_burst_costs_nothing():
    x, sent = scene(42, 20, ebn0=20)
    speech = voice(np.random.default_rng(42), x.shape[1], RATE, 0, 35, 2000)
    keying = np.clip(40 * np.sin(2 * np.pi * 3.7 * np.arange(x.shape[1]) / RATE), 0, 1)
    assert share_received(ais.receive(x + keying * speech, RATE), sent) == 1


def test_a_crowd_far_off_tune_is_not_taken_for_a_neighbour():
    x, sent = scene(43, 60, geometry="orbit", shift=9.7e3, spacing=1)
    assert share_received(ais.receive(x, RATE, frequency=162e6), sent) >= 0.95


def test_long_runs_of_zeros_are_not_taken_for_a_carrier():
    rng = np.random.default_rng(44)
    x = noise(rng, 1, 42 * SLOT, RATE, 20)
    sent = [message(rng, 8, 48) + bytes(120) for _ in range(4)]
    for i, payload in enumerate(sent):
        add_burst(x, RATE, rng, payload, 10 * i * SLOT, 25e3, [1])
    assert [m["payload"] for m in ais.receive(x, RATE)] == [payload.hex() for payload in sent]


@pytest.mark.parametrize(
    "interferer", [(pager, 0, 10), (pager, 0, 10, 2400, 2400), (voice, 0, 10, 1500)]
)
def test_what_is_not_ais_is_seldom_searched_and_leaves_collisions_their_effort(interferer):
    rng = np.random.default_rng(45)
    kind, *arguments = interferer
    jammed = noise(rng, 1, 5, RATE, 20)
    bursty = np.arange(jammed.shape[1]) % 9600 < 4000
    jammed += bursty * kind(rng, jammed.shape[1], RATE, 25e3 + arguments[0], *arguments[1:])
    receiver = ais.Receiver(RATE, frequency=162e6)
    assert receiver.process(jammed) == []
    # Each of the 50 transmissions would be searched three times or more.
    assert receiver.status()["unresolved"] < 40
    pairs, sent = scene(45, 20, (0, 0))
    heard = receiver.process(np.c_[noise(rng, 1, 0.5, RATE, 20), pairs]) + receiver.finish()
    assert len({m["payload"] for m in heard} & sent.keys()) >= 0.9 * len(sent)


def test_a_constant_input_after_a_burst_is_not_searched():
    x, sent = scene(46, 1, shift=25e3, ebn0=40)
    receiver = ais.Receiver(RATE, frequency=161.975e6)
    heard = receiver.process(np.c_[x, np.zeros((1, 200_000))] + 0.003) + receiver.finish()
    assert share_received(heard, sent) == 1
    assert receiver.status()["unresolved"] < 5


def test_two_threads_give_what_one_does():
    x, sent = ais.traffic(20, load=2, group=2, geometry="orbit", seed=47)
    alone = ais.receive(x, RATE, threads=1)
    assert len(alone) >= 0.9 * len(sent)
    assert ais.receive(x, RATE, threads=2) == alone
