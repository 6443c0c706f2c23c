# SPDX-License-Identifier: GPL-3.0-or-later
"""Fading scenes made without the core, and their scores piece by piece."""

from dataclasses import dataclass

import numpy as np
import radio_scenes as rs
from scipy import signal

PIECE = 256


def clarke(rng, shape, n, doppler, rays=24):
    """Paths of unit mean power, with time last."""
    knots = np.linspace(0, n, int(n * doppler * 200) + 2)
    shifts = doppler * np.cos(rng.uniform(0, np.pi, (*shape, rays, 1)))
    paths = np.exp(2j * np.pi * (shifts * knots + rng.random(shifts.shape))).sum(-2) / np.sqrt(rays)
    return np.apply_along_axis(lambda path: np.interp(np.arange(n), knots, path), -1, paths)


def piece_sinr_db(truth, outputs):
    """Sources x outputs x pieces. Each piece may have a gain of its own, and a slope of it."""
    s, y = (
        a[:, : a.shape[1] // PIECE * PIECE].reshape(len(a), -1, PIECE) for a in (truth, outputs)
    )
    basis = np.linalg.qr(np.stack([s, s * np.linspace(-1, 1, PIECE)], -1) + 1e-20)[0]
    kept = np.sum(abs(np.einsum("kptb,opt->kopb", basis.conj(), y)) ** 2, -1)
    return 10 * np.log10((kept + 1e-20) / (abs(np.sum(abs(y) ** 2, -1, float) - kept) + 1e-10))


@dataclass
class Scene:
    truth: np.ndarray
    paths: np.ndarray
    """Antennas x sources x samples, in noise of unit power."""
    x: np.ndarray

    def oracle_db(self):
        """Sources x pieces: the SINR of the MMSE combiner that knows the paths."""
        h = self.paths[..., : self.x.shape[1] // PIECE * PIECE : 32]
        gram = np.einsum("ckt,cjt->tkj", h.conj(), h) + np.eye(len(self.truth))
        errors = np.einsum("tkk->kt", np.linalg.inv(gram)).real
        return 10 * np.log10(1 / errors.reshape(len(errors), -1, PIECE // 32).mean(-1) - 1 + 1e-9)

    def good_shares(self, outputs, part=slice(None)):
        """Sources x outputs: the share of the pieces worth having that come out well."""
        pieces = slice(*(edge and edge // PIECE for edge in (part.start, part.stop)))
        oracle = self.oracle_db()[:, None, pieces]
        good = piece_sinr_db(self.truth, outputs)[..., pieces] >= np.minimum(oracle - 3, 15)
        return np.sum(good & (oracle > 10), -1) / np.maximum(np.sum(oracle > 10, -1), 1)


def received(rng, truth, paths):
    noise = rs.gaussian(rng, len(paths), truth.shape[1])
    x = np.einsum("ckt,kt->ct", paths, truth)
    if np.iscomplexobj(x):
        return Scene(truth, paths, (x + noise).astype(np.complex64))
    return Scene(truth, paths, (x + np.sqrt(2) * noise.real).astype(np.float32))


def fading(seed, kinds, antennas, doppler, n=60_000, snr_db=25, rice=0, stretch=1, real=False):
    """`stretch` makes the signals that many times narrower."""
    rng = np.random.default_rng(seed)
    truth = signal.resample_poly(rs.sources(rng, kinds, n // stretch), stretch, 1, axis=1)
    shape = (antennas, len(kinds))
    direct = np.sqrt(rice) * np.exp(2j * np.pi * rng.random((*shape, 1)))
    paths = (clarke(rng, shape, n, doppler) + direct) * 10 ** (snr_db / 20) / np.sqrt(1 + rice)
    if real:
        truth, paths = np.sqrt(2) * (truth * 1j ** np.arange(n)).real, np.sqrt(2) * paths.real
    return received(rng, truth, paths)
