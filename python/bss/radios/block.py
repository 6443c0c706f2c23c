# SPDX-License-Identifier: GPL-3.0-or-later
"""The Soapy Multichannel Source."""

import time
from threading import Lock
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ..python_blocks import BUFFER_SAMPLES, PythonBlock, release_unused_blocks
from .device import Tuning
from .radio import Radio

# The keys of gr-soapy's commands.
COMMANDS = {"freq": "frequency", "rate": "rate", "gain": "gain", "antenna": "antenna"}


class soapy_source(PythonBlock):
    """A SoapySDR radio, or several on one clock, with every channel tuned alike.

    The first sample, and the first after a retune, an overflow or the radio's return, has the tags
    rx_rate, rx_freq and rx_time. `gain` is in dB, or "auto".
    """

    def __init__(
        self,
        device: str,
        channels: int,
        rate: float,
        frequency: float,
        gain: float | str | None = None,
        antenna: str = "",
        ppm: float = 0.0,
    ) -> None:
        release_unused_blocks()
        self._log = gr.logger("soapy_source")
        tuning = Tuning(rate, frequency, gain, ppm, antenna)
        self._radio = Radio(device, channels, tuning, self._log.warn)
        super().__init__("soapy_source", None, [np.complex64] * channels)
        for port in range(channels):
            self.set_min_output_buffer(port, BUFFER_SAMPLES)
        self._changes: dict[str, Any] = {}
        self._lock = Lock()
        self.message_port_register_in(pmt.intern("cmd"))
        self.set_msg_handler(pmt.intern("cmd"), self.obey)

    def set_sample_rate(self, rate: float) -> None:
        self._change({"rate": rate})

    def set_frequency(self, frequency: float) -> None:
        self._change({"frequency": frequency})

    def set_gain(self, gain: float | str) -> None:
        self._change({"gain": gain})

    def set_antenna(self, antenna: str) -> None:
        self._change({"antenna": antenna})

    def set_ppm(self, ppm: float) -> None:
        self._change({"ppm": ppm})

    def _change(self, settings: dict[str, Any]) -> None:
        with self._lock:
            self._changes |= settings

    def obey(self, message: Any) -> None:
        try:
            command = pmt.to_python(message)
            command = dict([command] if isinstance(command, tuple) else command)
            command.pop("chan", None)
            self._change({COMMANDS[key]: value for key, value in command.items()})
        except (KeyError, TypeError, ValueError):
            self._log.warn(f"a command must be a dictionary of {', '.join(COMMANDS)}: {message}")

    def work(self, _inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        with self._lock:
            changes, self._changes = self._changes, {}
        radio = self._radio
        for name, value in changes.items():
            try:
                radio.retune(radio.tuning._replace(**{name: value}))
            except (TypeError, ValueError) as refusal:
                self._log.warn(f"{radio.name}: {refusal}")
        count, after_break = radio.read(outputs)
        offset = self.nitems_written(0)
        if count and (after_break or offset == 0):
            whole, fraction = divmod(time.time() - count / radio.rate, 1)
            began = int(whole), fraction
            self.tag_tuning(len(outputs), offset, radio.rate, radio.tuning.frequency, began)
        return count

    def stop(self) -> bool:
        self._radio.stop()
        return True

    def release(self) -> None:
        self._radio.close()
