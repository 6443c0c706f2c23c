# SPDX-License-Identifier: GPL-3.0-or-later
"""What the blocks that are written in Python share."""

from typing import Any

import pmt
from gnuradio import gr

from . import _blocks

WORK_DONE = -1
# Each call into Python costs about as much as moving 10,000 samples.
BUFFER_SAMPLES = 1 << 16

_connected: set["PythonBlock"] = set()


class PythonBlock(gr.sync_block):
    """Lives for as long as a flowgraph holds it.

    GNU Radio keeps no reference to a Python block, and crashes on one that has been collected.
    """

    def to_basic_block(self) -> Any:  # `connect` calls this
        _connected.add(self)
        return self.gateway.to_basic_block()

    def release(self) -> None:
        """Frees what another block may need, now that no flowgraph has this one."""

    def tag_tuning(
        self,
        ports: int,
        offset: int,
        rate: float | None,
        frequency: float | None,
        time: tuple[int, float] | None,
    ) -> None:
        """Puts rx_rate, rx_freq and rx_time, where they are known, on every output."""
        numbers = {"rx_rate": rate, "rx_freq": frequency}
        tags = {key: pmt.from_double(value) for key, value in numbers.items() if value is not None}
        if time:
            tags["rx_time"] = pmt.make_tuple(pmt.from_uint64(time[0]), pmt.from_double(time[1]))
        for port in range(ports):
            for key, value in tags.items():
                self.add_item_tag(port, offset, pmt.intern(key), value, self.alias_pmt())


def release_unused_blocks() -> None:
    """Lets go of the blocks whose flowgraphs are gone. A new block calls this first."""
    for block in list(_connected):
        if not _blocks._has_other_owners(block.gateway):
            _connected.discard(block)
            block.release()
