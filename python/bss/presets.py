# SPDX-License-Identifier: GPL-3.0-or-later
"""The scenes that `gr_bss simulate` and `gr_bss demo` know by name."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .bearings import AntennaArray
from .scenes import Signal, alike
from .sparse_scenes import CHIRP_RATE_HZ, PAPER_MATRIX, six_chirps

PAPER_RATE_MHZ = 100
# Each source's modulation, carrier in MHz and Mb/s.
PAPER_CASES = {
    1: [("bpsk", 12, 2), ("bpsk", 14, 2), ("qpsk", 16, 4)],
    2: [("bpsk", 12, 2), ("bpsk", 14, 4), ("qpsk", 16, 4)],
    3: [("bpsk", 13, 2), ("bpsk", 14, 4), ("qpsk", 15, 4)],
}


@dataclass(frozen=True)
class Preset:
    summary: str
    signals: list[Signal]
    channels: int
    channel: dict[str, Any] = field(default_factory=dict)
    """Keywords for the channel, as in `bss.mix`."""
    samples: int = 100_000
    real: bool = False
    rate: float = 1e6
    frequency: float | None = None
    command: str = "separate"
    flags: tuple[str, ...] = ()
    """The subcommand that suits it, for the demonstration, and its flags."""
    method: str = "auto"
    """The one that suits it, for the demonstration."""
    taps: int = 1
    """The length of filter that its score should forgive."""


def _paper_case(number: int) -> Preset:
    bits_per_symbol = {"bpsk": 1, "qpsk": 2}
    signals: list[Signal] = [
        {
            "waveform": waveform,
            "pulse": "rectangular",
            "frequency": carrier / PAPER_RATE_MHZ,
            "samples_per_symbol": PAPER_RATE_MHZ * bits_per_symbol[waveform] / bit_rate,
        }
        for waveform, carrier, bit_rate in PAPER_CASES[number]
    ]
    channel = {"matrix": [[1, 0.5, 0.5], [0.5, 1, 0.5], [0.5, 0.5, 1]], "snr_db": 10}
    summary = f"case {number} of the MLE paper: two BPSK and a QPSK, real passband, 10 dB"
    return Preset(summary, signals, 3, channel, 50_000, real=True, rate=1e6 * PAPER_RATE_MHZ)


def _busy_band() -> Preset:
    """Half a second. The first signal is a beacon, for calibration."""
    rate, frequency, geometry = 1e6, 433.92e6, "circle:0.25"
    channel_phases = np.radians([0, 35, -110, 160, 72])
    voice, sensor = {"waveform": "fm", "deviation": 2500 / rate}, {"samples_per_symbol": 52}
    packet = {"waveform": "qpsk", "samples_per_symbol": 20}
    # Bearing, offset in kHz, level in dB, start and duration in ms.
    transmitters: list[tuple[float, float, float, float, float, dict[str, Any]]] = [
        (90, -380, 0, 5, 60, {"waveform": "bpsk", "samples_per_symbol": 40}),
        (20, -150, 3, 80, 280, voice | {"pitch": 110}),
        (215, -149.6, 0, 190, 280, voice | {"pitch": 210}),
        (305, 60, -3, 100, 45, sensor | {"waveform": "gmsk", "interval": 150_000}),
        (140, 290, 3, 150, 160, packet),
        (255, 295, 3, 230, 170, packet),
    ]
    array = AntennaArray(geometry, len(channel_phases), frequency)
    signals: list[Signal] = []
    columns = []
    for bearing, kilohertz, level_db, start, duration, options in transmitters:
        keying = {"key_up": start * rate / 1e3, "duration": duration * rate / 1e3}
        carrier = {"frequency": kilohertz * 1e3 / rate, "amplitude": 10 ** (level_db / 20)}
        signals.append(options | keying | carrier)
        columns.append(array.steering(bearing, kilohertz * 1e3) * np.exp(1j * channel_phases))
    return Preset(
        "a beacon, a sensor, two FM voices and two packets that collide; a circle of 5 antennas",
        signals,
        array.antennas,
        {"matrix": np.transpose(columns).tolist(), "snr_db": 18},
        500_000,
        rate=rate,
        frequency=frequency,
        command="scan",
        flags=("--array", geometry, "--reference", "90"),
    )


_THREE: list[Signal] = [*alike(["bpsk", "qpsk", "gmsk"], frequency=[-0.004, 0.001, 0.007])]

PRESETS = {
    "three": Preset(
        "BPSK, QPSK and GMSK in one band, 3 antennas, 20 dB", _THREE, 3, {"snr_db": 20}
    ),
    "misaligned": Preset(
        "the same on 4 antennas, whose streams are up to 1000 samples apart",
        _THREE,
        4,
        {"snr_db": 20, "delays": [0, 2.5, 40.25, 1000]},
    ),
    "echoes": Preset(
        "QPSK and BPSK on 2 antennas, 30 dB, each path with an echo 10 dB down",
        ["qpsk", "bpsk"],
        2,
        {"snr_db": 30, "echo_db": -10},
        taps=33,
    ),
    "chirps": Preset(
        "the FrFT paper's six chirps on 2 antennas, 20 dB",
        six_chirps(),
        2,
        {"matrix": PAPER_MATRIX, "snr_db": 20},
        CHIRP_RATE_HZ,
        rate=CHIRP_RATE_HZ,
        method="frft",
    ),
    "hoppers": Preset(
        "six frequency hoppers on 4 antennas, 30 dB",
        ["hopper"] * 6,
        4,
        {"model": "rayleigh", "snr_db": 30},
        method="hop",
    ),
    "band": _busy_band(),
    "two-psk": Preset(
        "two equal QPSK signals at 250 kBd, 3 kHz apart, on one antenna",
        [*alike(["qpsk", "qpsk"], frequency=[-0.001, 0.002], timing=[0.1, 0.55])],
        1,
        {"matrix": [[1, 1]], "snr_db": 17},
        command="psk",
    ),
    "jammed": Preset(
        "weak QPSK under a wide jammer 40 dB stronger and a sweep 30 dB stronger, on 3 antennas",
        [
            {"waveform": "qpsk", "samples_per_symbol": 16, "frequency": 0.1, "amplitude": 0.01},
            {"waveform": "qpsk", "samples_per_symbol": 1.5},
            {
                "waveform": "chirp",
                "frequency": -0.45,
                "chirp_rate": 0.9 / 400_000,
                "period": 400_000,
                "amplitude": 0.3,
            },
        ],
        3,
        {"matrix": [[1, 1, 1], [-1, 0.8j, 0.9], [0.7j, 0.9, -1.1]], "snr_db": 40},
        400_000,
        command="cancel",
        flags=("--threshold-db", "20"),
    ),
    **{f"case{number}": _paper_case(number) for number in PAPER_CASES},
}
