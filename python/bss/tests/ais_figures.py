# SPDX-License-Identifier: GPL-3.0-or-later
"""Prints the accuracy figures of docs/ais.md.

usage: ais_figures.py [PATH_TO_AIS_CATCHER [collisions] [troubles] [mixed] [noise]]
"""

import subprocess
import sys
import tempfile
import time

import numpy as np
from ais_scenes import carrier, mixed_faults, noise, pager, scene, troubled, voice
from gnuradio.bss import ais

SEEDS = range(1000, 1005)
SCENES = {
    "one ideal burst, orbit, Eb/N0 6 dB": (
        400,
        {"geometry": "orbit", "ebn0": 6, "imperfect": False},
    ),
    "two equal bursts, shore": (200, {"decibels": (0, 0)}),
    "two equal bursts, orbit": (200, {"decibels": (0, 0), "geometry": "orbit"}),
    "two bursts 6 dB apart": (200, {"decibels": (0, 6)}),
    "two bursts 20 dB apart": (100, {"decibels": (0, 20)}),
    "three equal bursts, shore": (40, {"decibels": (0, 0, 0)}),
    "three equal bursts, orbit": (40, {"decibels": (0, 0, 0), "geometry": "orbit"}),
    "4 equal bursts on 2 antennas": (100, {"decibels": (0,) * 4, "antennas": 2}),
    "6 equal bursts on 4 antennas": (50, {"decibels": (0,) * 6, "antennas": 4}),
    "a radio 50 ppm off": (100, {"shift": 8.1e3}),
    "back-to-back slots": (100, {"spacing": 1}),
    "1 MS/s": (40, {"rate": 1e6}),
    "one burst on 2 antennas": (100, {"antennas": 2}),
}
TROUBLES = {
    "FM speech 25 kHz away, +40 dB": {"interferers": [(voice, 0, 40)]},
    "narrower, +50 dB, 288 kS/s": {"interferers": [(voice, 0, 50, 1500)], "rate": 288e3},
    "narrower, +60 dB, 288 kS/s": {"interferers": [(voice, 0, 60, 1500)], "rate": 288e3},
    "FM speech 12.5 kHz away, +10 dB": {"interferers": [(voice, 12.5e3, 10, 1000)]},
    "a carrier in each channel, +10 dB": {
        "interferers": [(carrier, 26.2e3, 10), (carrier, -25.3e3, 10)]
    },
    "a settling carrier": {"settling": (2000, 1.5e-3)},
    "phase noise": {"linewidth": 100},
    "a pager on the other channel": {"interferers": [(pager, 25e3, 10)], "spacing": 1},
    "a pager on each channel, -10 dB": {"interferers": [(pager, 25e3, -10), (pager, -25e3, -10)]},
    "a pager on each channel, 0 dB": {"interferers": [(pager, 25e3, 0), (pager, -25e3, 0)]},
    "type 27 of 168 bits, 7 dB": {"kind": (27, 168), "ebn0": 7},
    "type 16 of 168 bits, 7 dB": {"kind": (16, 168), "ebn0": 7},
    "type 28, 7 dB": {"kind": (28, 168), "ebn0": 7},
    "type 1 of 200 bits": {"kind": (1, 200)},
}


def through_peer(x, rate):
    with tempfile.NamedTemporaryFile() as file:
        np.r_[x[0], np.zeros(int(rate), np.complex64)].tofile(file)
        command = [
            sys.argv[1],
            "-X",
            "off",
            "-r",
            "CF32",
            file.name,
            "-s",
            f"{rate:.0f}",
            "-m",
            "11",
            "-n",
        ]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {ais.from_nmea(line).hex() for line in printed.split() if line.startswith("!AIVDM,1")}


def score(x, sent, rate):
    """Messages sent, received and false; the peer's; and our CPU seconds, and the signal's."""
    began = time.process_time()
    heard = [message["payload"] for message in ais.receive(x, rate)]
    cpu = time.process_time() - began
    true = len(sent.keys() & heard)
    peer = len(sent.keys() & through_peer(x, rate)) if sys.argv[1:] else np.nan
    return np.array([len(sent), true, len(heard) - true, peer, cpu, x.shape[1] / rate])


def show(title, scores):
    total, true, false, peer, cpu, seconds = np.sum(scores, axis=0)
    print(
        f"{title:36}{true / total:7.1%} ({true:.0f} of {total:.0f}), {false:.0f} false, "
        f"{cpu / seconds:.3f} CPU s/s; peer {peer / total:.1%} ({peer:.0f})",
        flush=True,
    )


def collisions():
    for title, (slots, setting) in SCENES.items():
        rate = setting.get("rate", 96e3)
        show(title, [score(*scene(seed, slots, **setting), rate) for seed in SEEDS])


def troubles():
    for title, setting in TROUBLES.items():
        show(title, [score(*troubled(SEEDS[0], 300, **setting), setting.get("rate", 96e3))])


def mixed():
    settings = {seed: mixed_faults(seed) for seed in range(1000, 1200)}
    scores = [score(*troubled(seed, 50, **each), each["rate"]) for seed, each in settings.items()]
    show("200 scenes of mixed faults", scores)
    total, true, _, peer, cpu, seconds = np.transpose(scores)
    behind = {seed: lag for seed, lag in zip(settings, peer - true, strict=True) if lag > 0}
    print(f"messages of {total[0]:.0f} behind the peer, by seed: {behind}")
    print(f"at most {max(cpu / seconds):.3f} CPU s/s, with seed {1000 + np.argmax(cpu / seconds)}")


def silence():
    receiver, rng = ais.Receiver(96e3), np.random.default_rng(SEEDS[0])
    heard = [m for _ in range(360) for m in receiver.process(noise(rng, 1, 10, 96e3, 0))]
    print(f"an hour of noise: {len(heard + receiver.finish())} messages")


if __name__ == "__main__":
    parts = {"collisions": collisions, "troubles": troubles, "mixed": mixed, "noise": silence}
    for name in sys.argv[2:] or parts:
        parts[name]()
