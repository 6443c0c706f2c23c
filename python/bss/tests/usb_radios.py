# SPDX-License-Identifier: GPL-3.0-or-later
"""Radios for SoapySDR's real drivers to find: see lib/tests/soapy/usb_radio.h."""

import os
from pathlib import Path

import numpy as np
import pytest
import SoapySDR
from recording_files import encode

NUMBERS = {"rtlsdr": "<u1", "hackrf": "<i1", "airspy": "<f4"}


class Bus:
    def __init__(self, folder, monkeypatch):
        self.folder, self._libraries = folder, Path(os.environ["BSS_BUILD_DIR"]) / "usb"
        monkeypatch.setenv("BSS_USB_DIR", str(folder))
        monkeypatch.setenv("LD_LIBRARY_PATH", str(self._libraries))

    def plug(self, x, serial="1", kind="rtlsdr"):
        has_driver = any(kind in module.lower() for module in SoapySDR.listModules())
        if not has_driver or not (self._libraries / f"lib{kind}.so.0").exists():
            pytest.skip(f"SoapySDR's {kind} driver or its library's headers are not installed")
        draft = self.folder / "draft"
        draft.write_bytes(
            encode(np.atleast_2d(0.9 * x / abs(x).max()).astype(complex), NUMBERS[kind])
        )
        draft.rename(self.folder / f"{serial}.{kind}")

    def unplug(self, serial="1", kind="rtlsdr"):
        (self.folder / f"{serial}.{kind}").unlink()

    def settings(self, serial="1"):
        """The last value of each."""
        lines = (self.folder / f"{serial}.log").read_text().splitlines()
        return {name: float(value) for name, value in map(str.split, lines)}
