# SPDX-License-Identifier: GPL-3.0-or-later
"""A block that adds bearings to the Scanner's PDUs and to the Separator's status."""

import math
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from .bearings import AntennaArray
from .python_blocks import PythonBlock, release_unused_blocks


class direction_finder(PythonBlock):
    """Passes messages from `in` to `out`. The arguments are those of `bss.AntennaArray`.

    A PDU with a signature gains `bearing`, and a status with a mixing matrix gains `bearings`.
    NaN stands for no bearing. The sample `rate` puts the Separator's offsets in hertz.
    """

    def __init__(self, *arguments: Any, rate: float | None = None, **keywords: Any) -> None:
        release_unused_blocks()
        super().__init__("direction_finder", None, None)
        self.array = AntennaArray(*arguments, **keywords)
        self._rate, self._complaint = rate, ""
        self.message_port_register_in(pmt.intern("in"))
        self.message_port_register_out(pmt.intern("out"))
        self.set_msg_handler(pmt.intern("in"), self._receive)

    def set_frequency(self, frequency: float) -> None:
        self.array.frequency = frequency

    def _receive(self, message: Any) -> None:
        try:
            if pmt.is_pdu(message):
                message = pmt.cons(self._with_bearing(pmt.car(message)), pmt.cdr(message))
            elif pmt.is_dict(message):
                message = self._with_bearings(message)
        except (ValueError, TypeError) as fault:
            if str(fault) != self._complaint:
                self._complaint = str(fault)
                gr.logger(self.alias()).warn(f"no bearing: {fault}")
        self.message_port_pub(pmt.intern("out"), message)

    def _with_bearing(self, metadata: Any) -> Any:
        heard = _entries(metadata, "signature", "offset", "bandwidth")
        if "signature" not in heard:
            return metadata
        self.array.hear(**heard)
        bearing = self.array.bearing(heard["signature"], heard.get("offset", 0))
        value = pmt.from_double(math.nan if bearing is None else bearing)
        return pmt.dict_add(metadata, pmt.intern("bearing"), value)

    def _with_bearings(self, status: Any) -> Any:
        sources = _entries(status, "mixing", "offsets", "bandwidths")
        bearings = self.array.source_bearings(sources, self._rate)
        return pmt.dict_add(status, pmt.intern("bearings"), pmt.to_pmt(np.array(bearings, float)))


def _entries(dictionary: Any, *names: str) -> dict[str, Any]:
    values = {name: pmt.dict_ref(dictionary, pmt.intern(name), pmt.PMT_NIL) for name in names}
    return {name: pmt.to_python(value) for name, value in values.items() if not pmt.is_null(value)}
