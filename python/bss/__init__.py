# SPDX-License-Identifier: GPL-3.0-or-later
"""Blind separation of overlapped radio signals: GNU Radio blocks and array functions."""

from __future__ import annotations

from importlib import import_module

__version__ = "0.2.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Each name's module, loaded on first use so that the command starts at once.
# A name that is not here is looked for among the C++ blocks.
_EXPORTS = {
    "AntennaArray": "bearings",
    "Cancellation": "jammers",
    "Recording": "recordings",
    "Scanner": "scanning",
    "Scene": "scenes",
    "Separation": "separation",
    "Transmission": "scanning",
    "alike": "scenes",
    "bit_errors": "metrics",
    "cancel_jammers": "jammers",
    "chaos_mixture": "chaos",
    "chaos_orbit": "_core",
    "direction_finder": "direction_finder_block",
    "frft": "fractional",
    "instruction_set": "_core",
    "methods": "_core",
    "mix": "scenes",
    "open_recording": "recordings",
    "oracle_gap": "metrics",
    "oracle_sinr": "metrics",
    "overlap_levels": "metrics",
    "performance_index": "metrics",
    "read_recording": "recordings",
    "recording_source": "recordings.blocks",
    "scan": "scanning",
    "score": "metrics",
    "score_mixing": "metrics",
    "separate": "separation",
    "sigmf_sink": "recordings.blocks",
    "simulate": "scenes",
    "soapy_source": "radios.block",
    "status_panel": "panel",
    "train_network": "network",
    "transmission_table": "table_panel",
    "waveforms": "_core",
    "write_recording": "recordings",
}


def __getattr__(name: str) -> Any:
    if not name.startswith("_"):
        # A submodule is returned as itself, without loading GNU Radio to look for it.
        from importlib.util import find_spec

        if name not in _EXPORTS and find_spec(f"{__name__}.{name}"):
            return import_module(f".{name}", __name__)
        module = import_module("." + _EXPORTS.get(name, "_blocks"), __name__)
        if hasattr(module, name):
            globals()[name] = getattr(module, name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    blocks = dir(import_module("._blocks", __name__))
    return sorted({*_EXPORTS, *(name for name in blocks if not name.startswith("_"))})
