# SPDX-License-Identifier: GPL-3.0-or-later
"""gr_bss ais: receive AIS from a file, standard input or a radio."""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Any

from .. import ais
from ..ais import Message
from ..recordings import AmbiguousPairs
from .ais_outlets import TcpClient, TcpServer, UdpSender, address
from .console import print_json, warn
from .sources import add_source_arguments, open_source
from .streams import Source

USUAL_RATE = 1536e3  # an RTL-SDR has it


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(
        parser,
        "I/Q, with a channel or a file for each antenna; a discriminator's audio; "
        "or - for raw samples on standard input",
    )
    add = parser.add_argument_group("the receiver").add_argument
    add("--effort", type=int, metavar="N", help="guesses at each collision, 0 to 100 (24)")
    add("--iq-order", choices=("auto", "normal", "swapped"), default="auto", help="(auto)")
    add = parser.add_argument_group("where the sentences also go").add_argument
    to: dict[str, Any] = {
        "type": address,
        "action": "append",
        "default": [],
        "metavar": "HOST:PORT",
    }
    add("--udp", **to, help="send each sentence as a datagram")
    add("--tcp", **to, help="connect to a server")
    add("--listen", **to, help="serve the programs that connect, such as OpenCPN or gpsd")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print one JSON object at the end, not sentences")
    add("--json-lines", action="store_true", help="print each message as a line of JSON")
    add("--quiet", action="store_true", help="print no messages")


def batches(source: Source, receiver: ais.Receiver) -> Iterator[list[Message]]:
    warned = 0
    for piece in source.pieces():
        yield receiver.process(piece.samples)
        if receiver.overloads > warned:
            warned = receiver.overloads
            warn("overloaded: giving up the hardest collisions to keep up")
    yield receiver.finish()


def dated(message: Message, source: Source) -> Message:
    time = source.time_at(message["time"] * source.rate)
    if time:
        message["utc"] = time.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return message


def summary(status: ais.Status) -> str:
    text = (
        f"{status['messages']} messages in {status['seconds']:.1f} s, "
        f"{status['collided']} of them from collisions"
    )
    if status["messages"] and abs(status["ppm"]) >= 5:
        text += f"; the radio is tuned {status['ppm']:+.0f} ppm off"
    if status["swapped"]:
        text += "; I and Q are swapped"
    if status["shed"]:
        text += f"; {status['shed']} collisions were given up to keep up"
    if status["bad_samples"]:
        text += f"; {status['bad_samples']} values were NaN or too large"
    return text


def run(args: argparse.Namespace) -> None:
    kept: list[Message] = []
    with ExitStack() as stack:
        try:
            source = stack.enter_context(open_source(args, USUAL_RATE, ais.FREQUENCY))
        except AmbiguousPairs:
            warn("reading the WAV's channels as I/Q pairs")
            args.iq = True
            source = stack.enter_context(open_source(args, USUAL_RATE, ais.FREQUENCY))
        receiver = ais.Receiver(
            source.rate,
            source.channels,
            frequency=source.frequency,
            audio=not source.is_complex,
            iq=args.iq_order,
            effort=args.effort,
            live=source.live,
        )
        kinds = {UdpSender: args.udp, TcpClient: args.tcp, TcpServer: args.listen}
        outlets = [
            stack.enter_context(closing(kind(place, source.live)))
            for kind, places in kinds.items()
            for place in places
        ]
        for batch in batches(source, receiver):
            for message in (dated(message, source) for message in batch):
                for outlet in outlets:
                    outlet.send(message["nmea"].encode())
                if args.json:
                    kept.append(message)
                elif args.json_lines:
                    print(json.dumps(message))
                elif not args.quiet:
                    print(*message["nmea"].splitlines(), sep="\n")
            sys.stdout.flush()
    status = receiver.status()
    if args.json:
        print_json({**status, "count": status["messages"], "messages": kept})
    warn(summary(status))
