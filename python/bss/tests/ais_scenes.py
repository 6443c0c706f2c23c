# SPDX-License-Identifier: GPL-3.0-or-later
"""AIS signals made in NumPy from the standard, with none of the product's code."""

import binascii

import numpy as np
from scipy import signal
from scipy.ndimage import gaussian_filter1d

BIT_RATE = 9600
SLOT = 256 / BIT_RATE
FLAG = [0, 1, 1, 1, 1, 1, 1, 0]
STEPS = 32  # a bit, on the grid where the phase is worked out
GEOMETRIES = {"shore": (500, 1e-3), "orbit": (4000, 12e-3)}


def message(rng, kind=1, bits=168):
    """Random bits behind a type and an MMSI, with a position in range if it is a report."""
    text = f"{kind:06b}00{rng.integers(2e8, 8e8):030b}" + "".join(
        map(str, rng.integers(2, size=bits - 38))
    )
    if kind == 1:
        lon, lat = rng.integers(-108e6, 108e6) % 2**28, rng.integers(-54e6, 54e6) % 2**27
        text = f"{text[:61]}{lon:028b}{lat:027b}{text[116:]}"
    return int(text, 2).to_bytes(bits // 8, "big")


def line_bits(payload, first_training_bit=0):
    sent = np.unpackbits(np.frombuffer(payload, np.uint8), bitorder="little")
    crc = binascii.crc_hqx(np.packbits(sent).tobytes(), 0xFFFF) ^ 0xFFFF
    text = ("".join(map(str, sent)) + f"{crc:016b}").replace("11111", "111110")
    training = [first_training_bit, 1 - first_training_bit] * 12
    return training + FLAG + list(map(int, text)) + FLAG


def frequency_shape(rng, payload, tail):
    ramp, after = rng.integers(2, size=8), rng.integers(2, size=tail)
    bits = np.r_[ramp, line_bits(payload, rng.integers(2)), after]
    levels = rng.choice([-1.0, 1.0]) * np.cumprod(2 * bits - 1)
    return gaussian_filter1d(
        np.repeat(levels, STEPS), STEPS * np.sqrt(np.log(2)) / (2 * np.pi * 0.4)
    )


def add_burst(
    x,
    rate,
    rng,
    payload,
    start,
    offset,
    gains,
    imperfect=True,
    tail=0,
    wander_bits=16,
    settling=(0, 1),
    linewidth=0,
):
    """The burst ramps up as a raised cosine, and stops dead `tail` bits after its flag.

    `settling` is the carrier's first error in Hz, either way, and its time constant. `linewidth`
    is that of its phase noise, in Hz.
    """
    shape = frequency_shape(rng, payload, tail)
    index = 0.5 + imperfect * rng.uniform(-0.04, 0.04)
    phase = np.pi * index * np.cumsum(shape) / STEPS
    grid = (np.arange(len(shape)) + 1) / STEPS
    wander = gaussian_filter1d(rng.normal(size=int(grid[-1]) + 2), wander_bits)
    n = np.arange(int(np.ceil(start * rate)), int((start + grid[-1] / BIT_RATE) * rate))
    bit = (n / rate - start) * BIT_RATE
    phase = np.interp(bit, grid, phase) + 2 * np.pi * offset * n / rate
    phase += (
        imperfect * np.radians(10) / wander.std() * np.interp(bit, np.arange(len(wander)), wander)
    )
    if settling[0]:
        error, lasting = rng.choice([-1, 1]) * settling[0], settling[1]
        phase += 2 * np.pi * error * lasting * -np.expm1(-bit / BIT_RATE / lasting)
    if linewidth:
        phase += np.cumsum(rng.normal(0, np.sqrt(2 * np.pi * linewidth / rate), len(n)))
    envelope = np.sin(np.pi / 2 * np.minimum(bit / 8, 1)) ** 2
    x[:, n] += np.outer(gains, envelope * np.exp(1j * phase))


def noise(rng, antennas, seconds, rate, ebn0):
    """Against bursts of amplitude 1."""
    parts = rng.standard_normal((antennas, int(seconds * rate), 2), np.float32)
    return parts.view(np.complex64)[..., 0] * np.float32(
        np.sqrt(rate / BIT_RATE / 10 ** (ebn0 / 10) / 2)
    )


def scene(
    seed,
    slots,
    decibels=(0,),
    antennas=1,
    geometry="shore",
    ebn0=20,
    rate=96e3,
    shift=0,
    spacing=2,
    kind=(1, 168),
    **faults,
):
    """A burst at each level in every `spacing`th slot, on channels A and B in turn.

    Returns the samples, and each payload's channel and start.
    """
    rng = np.random.default_rng(seed)
    doppler, delay = GEOMETRIES[geometry]
    x = noise(rng, antennas, (slots * spacing + 2) * SLOT, rate, ebn0)
    sent = {}
    for slot in range(slots):
        channel = "AB"[slot % 2] if spacing > 1 else "A"
        for level in decibels:
            payload, start = (
                message(rng, *kind),
                (slot * spacing + 0.37) * SLOT + rng.uniform(0, delay),
            )
            offset = shift + {"A": -25e3, "B": 25e3}[channel] + rng.uniform(-doppler, doppler)
            gains = 10 ** (level / 20) * np.exp(2j * np.pi * rng.random(antennas))
            add_burst(x, rate, rng, payload, start, offset, gains, **faults)
            sent[payload.hex()] = channel, start
    return x, sent


def modulated(rng, hertz, rate, decibels):
    """A constant envelope with this frequency at each sample, against bursts of amplitude 1."""
    cycles = (rng.random() + np.cumsum(hertz) / rate) % 1
    return (10 ** (decibels / 20) * np.exp(2j * np.pi * cycles)).astype(np.complex64)


def voice(rng, samples, rate, offset, decibels, deviation=2500):
    """FM by noise of 300 to 3000 Hz, with an rms deviation in Hz."""
    band = signal.butter(4, [300, 3000], "band", fs=rate, output="sos")
    speech = signal.sosfilt(band, rng.normal(size=samples))
    return modulated(rng, offset + deviation * speech / speech.std(), rate, decibels)


def pager(rng, samples, rate, offset, decibels, baud=1200, deviation=4500):
    bits = rng.choice([-1.0, 1.0], int(samples * baud / rate) + 1)
    shape = gaussian_filter1d(bits[(np.arange(samples) * baud / rate).astype(int)], rate / baud / 8)
    return modulated(rng, offset + deviation * shape, rate, decibels)


def carrier(rng, samples, rate, offset, decibels, drift=0):
    """`drift` is in Hz a second."""
    return modulated(rng, offset + drift * np.arange(samples) / rate, rate, decibels)


def troubled(seed, slots, interferers=(), rate=96e3, ebn0=25, **setting):
    """A scene with interferers, each a function of this file and its arguments after the rate."""
    x, sent = scene(seed, slots, rate=rate, ebn0=ebn0, **setting)
    rng = np.random.default_rng([seed, 1])
    for interferer, *arguments in interferers:
        x += interferer(rng, x.shape[1], rate, *arguments)
    return x, sent


def mixed_faults(seed):
    """The settings for `troubled` of a station that has each kind of trouble now and then."""
    rng = np.random.default_rng([seed, 2])
    shift = rng.uniform(-1500, 1500)
    setting = {"ebn0": rng.uniform(8, 25), "rate": rng.choice([96e3, 288e3]), "shift": shift}
    places = [0, 0, 50e3, -50e3] if setting["rate"] > 96e3 else [0]
    channel = shift + rng.choice([-25e3, 25e3])
    interferers = [
        (0.5, (voice, shift + rng.choice(places), rng.uniform(10, 55), rng.uniform(500, 3000))),
        (0.3, (carrier, channel + rng.uniform(-6e3, 6e3), rng.uniform(-15, 20))),
        (0.2, (pager, channel, rng.uniform(-20, 10))),
    ]
    setting["interferers"] = [what for chance, what in interferers if rng.random() < chance]
    if rng.random() < 0.4:
        setting["settling"] = rng.uniform(500, 2500), rng.uniform(0.5e-3, 2e-3)
    if rng.random() < 0.4:
        setting["linewidth"] = rng.uniform(5, 100)
    kinds = [(1, 168), (1, 168), (27, 168), (28, 168), (24, 160)]
    return setting | {"kind": kinds[rng.integers(len(kinds))]}


def share_received(messages, sent):
    """Fails on a message that is false, repeated, misplaced or out of order."""
    assert len({m["payload"] for m in messages}) == len(messages)
    for m in messages:
        channel, start = sent[m["payload"]]
        assert m["channel"] == channel
        assert abs(m["time"] - start) < 0.5 / BIT_RATE
    assert [m["time"] for m in messages] == sorted(m["time"] for m in messages)
    return len(messages) / len(sent)
