# SPDX-License-Identifier: GPL-3.0-or-later
"""gr_bss ais: receive AIS from files, standard input or radios."""

import argparse
import json
import re
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from .. import ais
from ..ais import Message
from ..recordings import write_recording
from . import FAILURE, explain
from .ais_outlets import TcpClient, TcpServer, UdpSender, address
from .ais_station import Heard, Station
from .batch import Job, add_folder_arguments, is_for_a_folder, run_folder
from .console import add_force_argument, counted, print_json, warn
from .numbers import count, small_count
from .sources import add_source_arguments, open_sources

USUAL_RATE = 1536e3  # an RTL-SDR has it
LARGEST_MMSI = 999_999_999
NOTABLE_PPM = 5
COLUMNS = ("time", "utc", "channel", "type", "mmsi", "power", "offset", "collided", "nmea")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "gr_bss ais INPUT... | --device ARGS [options]"
    add_source_arguments(
        parser,
        "I/Q, with a channel or a file for each antenna; a discriminator's audio; "
        "a folder of captures; or - for raw samples on standard input",
    )
    add = parser.add_argument_group("the receiver").add_argument
    add("--effort", type=int, metavar="N", help="guesses at each collision, 0 to 100 (24)")
    add("--iq-order", choices=("auto", "normal", "swapped"), default="auto", help="(auto)")
    add("--threads", type=small_count, metavar="N", help="for each receiver's collisions")
    add(
        "--independent",
        action="store_true",
        help="each INPUT is a receiver of its own, as each --device is, not an antenna of an array",
    )
    add = parser.add_argument_group("the station").add_argument
    add("--tags", action="store_true", help="put the time and level in NMEA tag blocks")
    add("--station", metavar="NAME", help="put this name in them too")
    mmsi = partial(count, most=LARGEST_MMSI)
    add("--own-mmsi", type=mmsi, metavar="MMSI", help="give this ship's messages as !AIVDO")
    add("--save-bursts", metavar="FOLDER", help="write a SigMF recording of each message's burst")
    add_force_argument(parser)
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
    add_folder_arguments(parser)


def tagged(message: Message, station: str | None) -> str:
    time = None
    if "utc" in message:
        time = int(datetime.fromisoformat(message["utc"].replace("Z", "+00:00")).timestamp())
    return ais.tag(message["nmea"], time=time, station=station, text=f"{message['power']:.1f}dB")


class BurstFolder:
    """A live station keeps receiving when its disk is full."""

    def __init__(self, path: str, force: bool) -> None:
        self._path, self._force, self._failing = Path(path), force, False
        self._path.mkdir(parents=True, exist_ok=True)

    def save(self, heard: Heard) -> None:
        """Takes the samples out of the message, and puts in the name of their recording."""
        message, source = heard.message, heard.listener.source
        samples, rate = message.pop("samples"), message.pop("samples_rate")
        start = source.time_at(message.pop("samples_time") * source.rate)
        frequency = message.pop("samples_frequency")
        when = re.sub("[-:]", "", message.get("utc", f"{message['time']:013.6f}"))
        path = self._path / f"{when}_{message['channel']}_{message['mmsi']:09}.sigmf-meta"
        time = start.isoformat() if start else None
        try:
            write_recording(
                path,
                samples,
                rate=rate,
                frequency=frequency,
                time=time,
                fields={"bss:message": message},
                force=self._force,
            )
        except OSError as error:
            if not source.live:
                raise
            if not self._failing:
                warn(f"{explain(error)}; bursts are not saved until that is mended")
            self._failing = True
        else:
            message["recording"], self._failing = str(path), False


@contextmanager
def open_station(args: argparse.Namespace) -> Iterator[Station]:
    with open_sources(args, USUAL_RATE, ais.FREQUENCY, args.independent, ask=False) as sources:
        yield Station(sources, args)


def messages(station: Station, args: argparse.Namespace) -> Generator[Message, None, None]:
    bursts = BurstFolder(args.save_bursts, args.force) if args.save_bursts else None
    with closing(station.messages()) as stream:
        for heard in stream:
            if args.tags or args.station:
                heard.message["nmea"] = tagged(heard.message, args.station)
            if bursts:
                bursts.save(heard)
            yield heard.message


@contextmanager
def open_outlets(
    args: argparse.Namespace, live: bool
) -> Iterator[Callable[[Mapping[str, Any]], None]]:
    """Gives a function that prints a message, and sends it wherever the flags say."""
    kinds = {UdpSender: args.udp, TcpClient: args.tcp, TcpServer: args.listen}
    with ExitStack() as stack:
        outlets = [
            stack.enter_context(closing(kind(place, live)))
            for kind, places in kinds.items()
            for place in places
        ]

        def give(message: Mapping[str, Any]) -> None:
            for outlet in outlets:
                outlet.send(message["nmea"].encode())
            if args.json_lines:
                print(json.dumps(message), flush=True)
            elif not (args.quiet or args.json):
                print(*message["nmea"].splitlines(), sep="\n", flush=True)

        yield give
        for outlet in outlets:
            outlet.finish()


def summary(status: Mapping[str, Any]) -> str:
    text = (
        f"{counted(status['messages'], 'message')} in {status['seconds']:.1f} s, "
        f"{status['collided']} of them from collisions"
    )
    if status.get("duplicates"):
        text += f"; {status['duplicates']} duplicates were left out"
    if status["frequency_source"] == "found" and status["frequency"] != ais.FREQUENCY:
        text += f"; the centre was found to be {status['frequency'] / 1e6:.4f} MHz"
    if status["messages"] and abs(status["ppm"]) >= NOTABLE_PPM:
        text += f"; the radio is tuned {status['ppm']:+.0f} ppm off"
    if status["swapped"]:
        text += "; I and Q are swapped"
    if status["shed"]:
        text += f"; {status['shed']} collisions were given up to keep up"
    if status["bad_samples"]:
        text += f"; {status['bad_samples']} values were NaN or too large"
    return text


def explain_silence(station: Station) -> None:
    for listener in station.listeners:
        status = listener.status()
        if status["seconds"] and not status["messages"]:
            warn(f"{listener.source.name}: no messages; {listener.assumption()}")


def work(args: argparse.Namespace) -> list[Message]:
    """One capture of a folder."""
    args.threads = args.threads or 1  # the other cores have captures of their own
    with open_station(args) as station:
        found = list(messages(station, args))
    explain_silence(station)
    return found


def run(args: argparse.Namespace) -> int:
    if args.station is not None:
        ais.tag(ais.to_nmea(bytes(21)), station=args.station)  # refuses a bad name at once
    if is_for_a_folder(args):
        with open_outlets(args, live=False) as give:
            return run_folder(args, Job(work, "messages", COLUMNS, give, "save_bursts"))
    kept: list[Message] = []
    with ExitStack() as stack:
        station = stack.enter_context(open_station(args))
        sources = [listener.source for listener in station.listeners]
        give = stack.enter_context(open_outlets(args, any(source.live for source in sources)))
        for message in stack.enter_context(closing(messages(station, args))):
            give(message)
            if args.json:
                kept.append(message)
    status = station.status()
    if args.json:
        print_json({**status, "count": status["messages"], "messages": kept})
    explain_silence(station)
    if len(sources) > 1:
        for each in status["receivers"]:
            warn(f"{each['name']}: {summary(each)}")
        status |= {"ppm": 0, "swapped": False, "frequency_source": None}  # said of each above
    warn(summary(status))
    return FAILURE if all(source.lost for source in sources) else 0
