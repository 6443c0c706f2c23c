# SPDX-License-Identifier: GPL-3.0-or-later
"""POCSAG pagers that collide, and what multimon-ng makes of them. Run it for the figure."""

import re
import subprocess
import sys

import numpy as np
from gnuradio import bss
from scipy import ndimage, signal

RATE, BAUD, DEVIATION, AUDIO_RATE = 96_000, 1200, 4500, 22_050
SYNC, IDLE, GENERATOR = 0x7CD215D8, 0x7A89C197, 0b11101101001
ANTENNAS, SECONDS = 4, 2.5


def codeword(data):
    """21 bits, with their BCH(31, 21) check bits and even parity."""
    rest = data << 10
    for bit in range(30, 9, -1):
        if rest >> bit & 1:
            rest ^= GENERATOR << (bit - 10)
    word = (data << 10 | rest) << 1
    return word | word.bit_count() & 1


def page(address, text):
    """The bits of one alphanumeric page, for an address in the first frame."""
    bits = "".join(f"{ord(letter):07b}"[::-1] for letter in text)
    words = [codeword(address >> 3 << 2 | 3)]
    words += [codeword(1 << 20 | int(bits[i : i + 20], 2)) for i in range(0, len(bits), 20)]
    batch = [SYNC, *words, *[IDLE] * (16 - len(words))]
    return np.array([*"10" * 288, *"".join(f"{word:032b}" for word in batch)], int)


def on_air(seed):
    """Three pages that overlap on one channel, at 15 to 30 dB: their sum, and each one alone."""
    random = np.random.default_rng(seed)
    shape = (ANTENNAS, int(SECONDS * RATE))
    noise = random.normal(size=(*shape, 2)) @ [1, 1j] * np.sqrt(RATE / 12_500 / 2)
    heard = []
    for _ in range(3):
        text = "".join(random.choice([*"ABCDEFGHIJKLMNOPQRSTUVWXYZ"], 20))
        levels = 1.0 - 2 * page(8 * int(random.integers(1000, 200_000)), text).repeat(RATE // BAUD)
        hertz = DEVIATION * ndimage.gaussian_filter1d(levels, 6) + 20e3 + random.uniform(-500, 500)
        wave, start = np.zeros(shape[1], complex), int(random.uniform(0.4, 1.1) * RATE)
        wave[start : start + len(hertz)] = np.exp(2j * np.pi * np.cumsum(hertz) / RATE)
        gains = random.normal(size=(ANTENNAS, 2)) @ [1, 1j]
        gains *= 10 ** (random.uniform(15, 30) / 20) / np.sqrt(np.mean(abs(gains) ** 2))
        heard.append(np.outer(gains, wave))
    return sum(heard) + noise, [one + noise for one in heard]


def decoded(samples, rate):
    """The (address, text) of each page, through a discriminator and multimon-ng."""
    hertz = np.angle(samples[1:] * samples[:-1].conj()) * rate / (2 * np.pi)
    audio = signal.resample(hertz, round(len(hertz) * AUDIO_RATE / rate))
    command = ["multimon-ng", "-q", "-t", "raw", "-a", "POCSAG1200", "-f", "alpha", "-"]
    sound = np.clip(np.pad(audio, 2000), -30_000, 30_000).astype("<i2").tobytes()
    printed = subprocess.run(command, input=sound, capture_output=True, check=True).stdout
    return set(re.findall(rb"Address: +(\d+).*Alpha: +([A-Z]{20})", printed))


def by_one_antenna(x):
    """The loudest, tuned by one who knows the channel."""
    loudest = x[np.argmax(x.var(axis=1))]
    tuned = loudest * np.exp(-2j * np.pi * 20e3 / RATE * np.arange(len(loudest)))
    return decoded(signal.resample_poly(tuned, 1, 6), RATE / 6)


def counts(seed):
    """Pages that decode alone; and of those, colliding on one antenna, and once scanned."""
    x, alone = on_air(seed)
    wanted = set().union(*map(by_one_antenna, alone))
    scanned = set().union(*(decoded(found.samples, found.rate) for found in bss.scan(x, RATE)))
    return len(wanted), len(wanted & by_one_antenna(x)), len(wanted & scanned)


if __name__ == "__main__":
    totals = np.sum([counts(seed) for seed in range(*map(int, sys.argv[1:] or [40]))], axis=0)
    print("{} pages alone; {} on one antenna; {} through the scanner".format(*totals))
