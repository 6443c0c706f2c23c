# SPDX-License-Identifier: GPL-3.0-or-later
"""gr_bss simulate ships: AIS traffic, whose truth is its sentences and not its waveforms."""

import argparse
from pathlib import Path

from .. import _core, ais
from ..outputs import whole_files
from ..recordings import Capture, SigmfWriter, sigmf_paths
from .console import counted, print_json, printable

SUMMARY = "4 s of AIS bursts that collide in equal pairs, on one antenna"
RATE, SLOTS = 96e3, 150
TIME = "2025-06-01T12:00:00Z"
NOT_FOR_SHIPS = ("signal", "samples", "real", "bits", "matrix", "delays")


def run(args: argparse.Namespace) -> None:
    for name in (*NOT_FOR_SHIPS, *_core.channel_options()):
        if getattr(args, name) is not None and getattr(args, name) is not False:
            raise ValueError("ships takes only --channels, --rate and --seed; see bss.ais.traffic")
    rate = RATE if args.rate is None else args.rate
    x, sent = ais.traffic(SLOTS, rate, args.channels or 1, group=2, load=1, seed=args.seed)
    data, meta = sigmf_paths(args.output)
    truth = Path(f"{data.with_suffix('')}-truth.nmea")
    with (
        whole_files([data, meta, truth], args.force) as drafts,
        SigmfWriter(drafts[0], drafts[1], True, rate, [Capture(0, ais.FREQUENCY, TIME)]) as writer,
    ):
        writer.write(x)
        drafts[2].write_bytes("".join(message["nmea"] for message in sent).encode())
    sizes = {"messages": len(sent), "channels": len(x), "samples": x.shape[1]}
    if args.json:
        print_json({"output": str(meta), "truth": str(truth)} | sizes)
    else:
        described = ", ".join(counted(number, name[:-1]) for name, number in sizes.items())
        print(printable(f"{meta}: {described}; truth in {truth}"))
