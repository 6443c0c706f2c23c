# SPDX-License-Identifier: GPL-3.0-or-later
"""A Qt table of the transmissions that a Scanner has found."""

import math
from collections import deque
from typing import Any

import pmt
from PyQt5 import QtCore, QtWidgets

from .panel import REFRESH_MS
from .python_blocks import PythonBlock, release_unused_blocks
from .scanning import keying_text

TITLES = (
    "Id",
    "Length (s)",
    "MHz",
    "Width (kHz)",
    "Power (dB)",
    "SINR (dB)",
    "Transmitter",
    "Bearing",
    "Modulation",
)
MOST_WAITING = 4096  # PDUs between two refreshes


def cells(piece: dict[str, Any], seconds: float) -> list[str]:
    bearing = piece.get("bearing", math.nan)
    return [
        str(piece["id"]),
        f"{seconds:.3f}" + ("" if piece["last"] else " on"),
        f"{piece['frequency'] / 1e6:.4f}",
        f"{piece['bandwidth'] / 1e3:.1f}",
        f"{piece['power_db']:.1f}",
        f"{piece['sinr_db']:.1f}",
        str(piece["transmitter"]),
        "" if math.isnan(bearing) else f"{bearing:.1f}",
        keying_text(piece),
    ]


class transmission_table(PythonBlock):
    """Takes the Scanner's PDUs on `pdus`, and shows the latest `rows` transmissions."""

    def __init__(self, rows: int = 100) -> None:
        release_unused_blocks()
        super().__init__("transmission_table", None, None)
        self._most_rows = rows
        self._waiting: deque[tuple[Any, int]] = deque(maxlen=MOST_WAITING)
        self._latest: dict[int, tuple[float, list[str]]] = {}
        self._table = QtWidgets.QTableWidget(0, len(TITLES))
        self._table.setHorizontalHeaderLabels(TITLES)
        header = self._table.horizontalHeader()
        header.setSectionResizeMode(QtWidgets.QHeaderView.ResizeMode.ResizeToContents)
        self._table.verticalHeader().hide()
        self._table.setEditTriggers(QtWidgets.QTableWidget.EditTrigger.NoEditTriggers)
        self.message_port_register_in(pmt.intern("pdus"))
        self.set_msg_handler(pmt.intern("pdus"), self._receive)
        self._timer = QtCore.QTimer(self._table)
        self._timer.timeout.connect(self.refresh)
        self._timer.start(REFRESH_MS)

    def qwidget(self) -> QtWidgets.QWidget:
        return self._table

    def _receive(self, pdu: Any) -> None:
        if pmt.is_pdu(pdu):
            self._waiting.append((pmt.car(pdu), pmt.length(pmt.cdr(pdu))))

    def refresh(self) -> None:
        if not self._waiting:
            return
        for _ in range(len(self._waiting)):
            self._note(*self._waiting.popleft())
        newest = sorted(self._latest, reverse=True)[: self._most_rows]
        self._latest = {number: self._latest[number] for number in newest}
        self._table.setRowCount(len(newest))
        for row, (_, texts) in enumerate(self._latest.values()):
            for column, text in enumerate(texts):
                self._table.setItem(row, column, QtWidgets.QTableWidgetItem(text))

    def _note(self, metadata: Any, samples: int) -> None:
        try:
            piece = pmt.to_python(metadata)
            earlier = 0 if piece["first"] else self._latest[piece["id"]][0]
            seconds = earlier + samples / piece["rate"]
            self._latest[piece["id"]] = seconds, cells(piece, seconds)
        except (KeyError, TypeError, ValueError):  # not a Scanner's, or off the table's end
            pass
