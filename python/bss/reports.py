# SPDX-License-Identifier: GPL-3.0-or-later
"""What separators and scenes report. These are plain dictionaries, with their keys declared."""

from typing import Literal, TypedDict

import numpy as np


class Status(TypedDict, total=False):
    """A stream's state at `sample`. Each method's page says which keys it gives."""

    sample: int
    sources: int
    mixing: np.ndarray
    unmixing: np.ndarray
    noise: float
    sinr_db: np.ndarray
    warning: str
    non_finite: np.ndarray
    frozen: int

    # auto and kde
    method: str
    active: int
    lock: str
    relocks: int
    reviews: int
    mode: str
    delays: np.ndarray
    clock_ppm: np.ndarray
    frequency_offsets: np.ndarray
    taps: int

    # psk, and auto with `describe`
    modulations: str
    symbol_rates: np.ndarray
    carriers: np.ndarray

    # fading
    doppler: np.ndarray
    doppler_hz: np.ndarray
    restarts: int

    # band
    left_out: int
    offsets: np.ndarray

    # the classic methods, and the whitener
    iterations: int
    epochs: int
    cost: np.ndarray
    bias: np.ndarray
    sub_gaussian: np.ndarray
    whitening: np.ndarray
    powers: np.ndarray

    # chirps and hoppers
    chirp_rates: np.ndarray
    start_frequencies: np.ndarray
    chirp_rates_hz_per_s: np.ndarray
    start_frequencies_hz: np.ndarray
    fft_size: int
    noise_power: float
    points: int
    order: float

    # chaos
    state: str
    locks: int
    locked_share: float
    delay: int
    maps: str
    fitted_maps: str
    offset: float
    snr_db: float
    samples_per_step: float
    timing: float

    # the jammer canceller
    jammers: int
    removed_db: float
    excised: float
    noise_rise_db: float
    most_removed_db: float
    jammed_share: float

    # the network
    representation: str
    trained_rate: float

    # simulated scenes
    drift: float
    quarter_turn: np.ndarray
    band_centres: np.ndarray
    bandwidths: np.ndarray
    samples_per_symbol: np.ndarray
    first_symbol_at: np.ndarray


class _Named(TypedDict):
    event: str
    sample: int


class Event(_Named, total=False):
    """Something that happened at `sample`, such as a "lock", "chirp" or "hop"."""

    output: int
    length: int
    transmitter: int
    frequency: float
    bandwidth: float
    start_frequency: float
    chirp_rate: float
    channel: int
    frames: int


class Option(TypedDict):
    """A setting of a method, waveform or channel."""

    kind: Literal["number", "integer", "flag", "choice", "text"]
    preset: float
    least: float
    most: float
    text: str
    """The default of a text, or the choices joined by "|". Other kinds have None."""
    help: str


class Description(TypedDict):
    """A method or a waveform."""

    summary: str
    options: dict[str, Option]
