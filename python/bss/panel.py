# SPDX-License-Identifier: GPL-3.0-or-later
"""A Qt panel that shows a status dictionary as plain text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pmt
from PyQt5 import QtCore, QtWidgets

from .python_blocks import PythonBlock, release_unused_blocks

REFRESH_MS = 200
LONGEST_TEXT = 400  # characters

# These come first, in this order. Any other field follows under its own name.
LABELS = {
    "warning": "Warning",
    "lock": "Lock",
    "mode": "Mode",
    "sources": "Sources",
    "sinr_db": "SINR (dB)",
    "bearings": "Bearings (degrees)",
    "delays": "Delays (samples)",
    "clock_ppm": "Clocks (ppm)",
    "noise": "Noise power",
    "non_finite": "Not finite",
    "recent_ber": "BER now",
    "ber": "BER overall",
    "errors": "Errors",
    "bits": "Bits",
    "modulation": "Modulation",
    "symbol_rate": "Symbol rate (Bd)",
    "esn0_db": "Es/N0 (dB)",
    "noise_db": "Noise (dB)",
    "gap_db": "Gap to oracle (dB)",
    "pi": "PI",
    "pi_squared": "PI on squares",
    "nmse_db": "NMSE (dB)",
}
FORMATS = {"bearings": ".1f", "symbol_rate": ",.0f", "delays": ".2f", "clock_ppm": ".2f"}


def _number(name: str, number: Any) -> str:
    if isinstance(number, complex):
        return f"{number:.2f}"
    if np.isnan(number):
        return "-"
    whole = (float(number).is_integer() or abs(number) >= 100) and abs(number) < 1e15
    usual = ".1f" if name.endswith("_db") else ",.0f" if whole else ".3g"
    return format(number, FORMATS.get(name, usual))


def _text(name: str, value: Any) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        items = value.tolist() if isinstance(value, np.ndarray) else value
        between = "\n" if any(isinstance(item, np.ndarray) for item in items) else "   "
        return between.join(_text(name, item) for item in items)
    return _number(name, value) if isinstance(value, int | float | complex) else str(value)


def describe(status: dict[str, Any], fields: Sequence[str] = ()) -> list[tuple[str, str]]:
    """(label, text) for each of `fields` that is there; by default for all but the matrices."""

    def worth_showing(name: str) -> bool:
        value = status[name]
        is_matrix = isinstance(value, list) and any(isinstance(row, np.ndarray) for row in value)
        return not is_matrix and (name != "non_finite" or bool(np.any(value)))

    usual = [*LABELS, *sorted(map(str, status.keys() - LABELS.keys()))]
    return [
        (
            LABELS.get(name, name.replace("_", " ").capitalize().replace(" db", " (dB)")),
            _text(name, status[name])[:LONGEST_TEXT],
        )
        for name in fields or usual
        if name in status and (fields or worth_showing(name))
    ]


class status_panel(PythonBlock):
    """Takes dictionaries on `status`. Put `qwidget()` in a layout."""

    def __init__(self, title: str = "", fields: Sequence[str] = ()) -> None:
        release_unused_blocks()
        super().__init__("status_panel", None, None)
        self._fields = list(fields)
        self._latest = self._shown = None
        self._box = QtWidgets.QGroupBox(title.replace("&", "&&"))
        self._form = QtWidgets.QFormLayout(self._box)
        self._show([("", "Nothing yet")])
        self.message_port_register_in(pmt.intern("status"))
        self.set_msg_handler(pmt.intern("status"), self._receive)
        # Messages come on the block's thread, at any rate; only Qt's own thread may draw.
        self._timer = QtCore.QTimer(self._box)
        self._timer.timeout.connect(self.refresh)
        self._timer.start(REFRESH_MS)

    def qwidget(self) -> QtWidgets.QWidget:
        return self._box

    def _receive(self, message: Any) -> None:
        self._latest = message

    def refresh(self) -> None:
        message = self._latest
        if message is self._shown:
            return
        self._shown = message
        try:
            rows = describe(dict(pmt.to_python(message)), self._fields)
        except (ValueError, TypeError):  # PyQt would end the program
            rows = [("Warning", "the message is not a status dictionary")]
        self._show(rows)

    def _show(self, rows: list[tuple[str, str]]) -> None:
        form = self._form
        while form.rowCount() > len(rows):
            form.removeRow(form.rowCount() - 1)
        while form.rowCount() < len(rows):
            name, value = QtWidgets.QLabel(), QtWidgets.QLabel()
            name.setTextFormat(QtCore.Qt.TextFormat.PlainText)
            value.setTextFormat(QtCore.Qt.TextFormat.PlainText)
            form.addRow(name, value)
        for row, (label, text) in enumerate(rows):
            name = form.itemAt(row, form.ItemRole.LabelRole).widget()
            value = form.itemAt(row, form.ItemRole.FieldRole).widget()
            name.setText(label)
            value.setText(text)
            is_warning = label == LABELS["warning"]
            value.setWordWrap(is_warning)
            value.setStyleSheet("color: #d03020; font-weight: bold" if is_warning else "")
