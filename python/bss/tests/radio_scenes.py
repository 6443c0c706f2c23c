# SPDX-License-Identifier: GPL-3.0-or-later
"""Scenes and scores made with NumPy alone, as truth for the separators."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal
from scipy.optimize import linear_sum_assignment

SAMPLES_A_SYMBOL = 4
MODULATIONS = ("bpsk", "qpsk", "16qam", "gmsk")


def gaussian(rng, *shape):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / np.sqrt(2)


def unit(x):
    return x / np.sqrt(np.mean(np.abs(x) ** 2))


def delayed(x, delay):
    """Exactly, and round the ends."""
    return np.fft.ifft(np.fft.fft(x) * np.exp(-2j * np.pi * np.fft.fftfreq(len(x)) * delay))


def modulated(rng, kind, n, offset=None):
    """Root-raised-cosine pulses of roll-off 0.35, or GMSK, with random timing and carrier."""
    count = n // SAMPLES_A_SYMBOL + 1
    if kind == "gmsk":
        steps = np.repeat(rng.choice([-1.0, 1.0], count), SAMPLES_A_SYMBOL)
        pulse = signal.windows.gaussian(
            17, SAMPLES_A_SYMBOL * np.sqrt(np.log(2)) / (2 * np.pi * 0.3)
        )
        x = np.exp(
            0.5j
            * np.pi
            / SAMPLES_A_SYMBOL
            * np.cumsum(np.convolve(steps, pulse / pulse.sum(), "same"))
        )
    else:
        levels = [-3, -1, 1, 3] if kind == "16qam" else [-1, 1]
        x = np.zeros(count * SAMPLES_A_SYMBOL, complex)
        x[::SAMPLES_A_SYMBOL] = rng.choice(levels, count) + 1j * (kind != "bpsk") * rng.choice(
            levels, count
        )
        beyond = (np.abs(np.fft.fftfreq(len(x))) * SAMPLES_A_SYMBOL - 0.325) / 0.35
        x = np.fft.ifft(np.fft.fft(x) * np.cos(np.pi / 2 * np.clip(beyond, 0, 1)))
    offset = rng.uniform(-0.01, 0.01) if offset is None else offset
    carrier = np.exp(2j * np.pi * (offset * np.arange(n) + rng.random()))
    return unit(delayed(x, rng.uniform(0, SAMPLES_A_SYMBOL))[:n] * carrier)


def sources(rng, kinds, n):
    return np.array([modulated(rng, kind, n) for kind in kinds])


def ofdm(rng, n):
    """QPSK on 52 of 64 carriers, with a prefix of 16."""
    grid = np.exp(0.5j * np.pi * rng.integers(4, size=(n // 80 + 1, 64)))
    grid[:, 0] = grid[:, 27:38] = 0
    symbols = np.fft.ifft(grid)
    return unit(np.hstack([symbols[:, -16:], symbols]).ravel()[:n])


def coloured(rng, n, centre):
    return unit(signal.lfilter([1], [1, -0.9 * np.exp(2j * np.pi * centre)], gaussian(rng, n)))


def paper_sources(rng, n=50_000):
    """Two BPSK and one QPSK with rectangular pulses, on 12, 14 and 16 MHz at 100 MS/s."""
    rows = []
    for carrier, points in ((0.12, 2), (0.14, 2), (0.16, 4)):
        phases = np.repeat(rng.integers(points, size=n // 50 + 1), 50)[:n] / points
        rows.append(
            np.sqrt(2) * np.cos(2 * np.pi * (carrier * np.arange(n) + phases + rng.random()))
        )
    return np.array(rows)


def assorted(rng, n):
    """White samples of one density out of many: flat, peaked, skewed or with several modes."""

    def modes(centres, weights, width):
        return rng.choice(centres, n, p=weights) + width * rng.standard_normal(n)

    x = rng.choice(
        [
            lambda: rng.standard_t(3, n),
            lambda: rng.standard_t(5, n),
            lambda: rng.laplace(size=n),
            lambda: rng.uniform(size=n),
            lambda: rng.exponential(size=n),
            lambda: rng.choice([-1, 1], n) + 0.35 * rng.laplace(size=n),
            lambda: modes([-1, 1], [0.5, 0.5], 0.3),
            lambda: modes([-1, 1], [0.5, 0.5], 0.8),
            lambda: modes([-1, 1], [0.25, 0.75], 0.3),
            lambda: modes([-1, 1], [0.21, 0.79], 0.5),
            lambda: modes([-1, -0.33, 0.33, 1], [0.17, 0.33, 0.33, 0.17], 0.16),
            lambda: modes([-1, -0.3, 0.3, 1.1], [0.2, 0.4, 0.2, 0.2], 0.2),
        ]
    )()
    return unit(x - x.mean())


def with_noise(rng, x, snr_db):
    noise = gaussian(rng, *x.shape) if np.iscomplexobj(x) else rng.standard_normal(x.shape)
    return x + noise * np.sqrt(np.mean(np.abs(x) ** 2) / 10 ** (snr_db / 10))


def centred(x):
    return x - x.mean(axis=-1, keepdims=True)


def error_db(got, expected):
    return 10 * np.log10(np.mean(abs(got - expected) ** 2) / np.mean(abs(expected) ** 2) + 1e-30)


def sinr_table_db(truth, outputs):
    """Sources x outputs: the power that each source explains, over the rest."""
    s, y = centred(truth), centred(outputs.astype(np.result_type(outputs, float)))
    lengths = np.outer(np.linalg.norm(s, axis=1), np.linalg.norm(y, axis=1)) + 1e-300
    share = np.clip((np.abs(s @ y.conj().T) / lengths) ** 2, 1e-15, 1 - 1e-15)
    return 10 * np.log10(share / (1 - share))


def order_of(truth, outputs):
    """The output that carries each source."""
    assert len(outputs) >= len(truth)
    return linear_sum_assignment(-sinr_table_db(truth, outputs))[1]


def sinr_db(truth, outputs, order=None, reach=0):
    """Each source's, on its own output; -150 if none is left. `reach` forgives a filter."""
    outputs = np.pad(outputs, [(0, max(len(truth) - len(outputs), 0)), (0, 0)])
    order = order_of(truth, outputs) if order is None else order
    if reach:
        pairs = zip(truth, outputs[order], strict=True)
        return np.array([filtered_sinr_db(*pair, reach) for pair in pairs])
    return np.diag(sinr_table_db(truth, outputs[order]))


def oracle_db(truth, channels):
    """The SINR of the best linear combiner, fitted with the sources in hand."""
    x = centred(channels)
    best = centred(truth) @ x.conj().T @ np.linalg.pinv(x @ x.conj().T) @ x
    return np.diag(sinr_table_db(truth, best))


def gap_db(truth, channels, outputs, order=None):
    return np.mean(oracle_db(truth, channels) - sinr_db(truth, outputs, order))


def performance_index(product):
    p = np.abs(product)
    return sum(np.mean(p.sum(axis) / p.max(axis) - 1) for axis in (0, 1))


def filtered_sinr_db(source, output, reach=16):
    """Allows the source any filter of 2 * reach + 1 taps."""
    shifts = centred(sliding_window_view(source, len(source) - 2 * reach)).T
    y = centred(output[reach : len(output) - reach])
    gram = shifts.conj().T @ shifts
    fitted = shifts @ np.linalg.solve(
        gram + 1e-9 * gram[0, 0] * np.eye(len(gram)), shifts.conj().T @ y
    )
    return 10 * np.log10(np.sum(np.abs(fitted) ** 2) / np.sum(np.abs(y - fitted) ** 2))


def with_echoes(rng, truth, antennas):
    """A direct ray on each path, and an echo 10 dB down and 2 to 6 samples late."""
    while np.linalg.cond(mixing := gaussian(rng, antennas, len(truth))) > 3:
        pass

    def path(source):
        return source + 10**-0.5 * np.exp(2j * np.pi * rng.random()) * np.roll(
            source, rng.integers(2, 7)
        )

    return np.array(
        [sum(gain * path(s) for gain, s in zip(row, truth, strict=True)) for row in mixing]
    )


def distinct_columns(rng, antennas, count):
    while True:
        mixing = gaussian(rng, antennas, count)
        mixing /= np.linalg.norm(mixing, axis=0)
        if np.max(np.abs(mixing.conj().T @ mixing) - np.eye(count)) < 0.9:
            return mixing


def hopper(rng, n):
    """Slow BPSK that hops among 32 channels every 1024 samples."""
    channels = np.repeat(rng.integers(32, size=n // 1024 + 2), 1024)[rng.integers(1024) :][:n]
    carrier = np.exp(2j * np.pi * np.cumsum(0.9 * (channels + 0.5) / 32 - 0.45))
    return signal.resample(modulated(rng, "bpsk", n // 32, 0), n) * carrier


def turning(rng, x, rate):
    """The rows of `x` under a unitary matrix that turns by up to `rate` radians a sample."""
    generator = gaussian(rng, len(x), len(x))
    speeds, axes = np.linalg.eigh(generator + generator.conj().T)
    angles = rate * np.outer(speeds / np.abs(speeds).max(), np.arange(x.shape[1]))
    return axes @ (np.exp(1j * angles) * (axes.conj().T @ x))


def clocked(x, ppm):
    """`x` as a sample clock that is off would take it."""
    fine = signal.resample(x, 16 * len(x))
    return np.interp(16 * (1 + ppm * 1e-6) * np.arange(len(x)), np.arange(len(fine)), fine)
