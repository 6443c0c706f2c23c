# SPDX-License-Identifier: GPL-3.0-or-later
"""gr_bss simulate: write a scene, with its truth beside it."""

import argparse
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from .. import _core
from ..arrays import PIECE_SAMPLES
from ..metrics import overlap_levels
from ..outputs import whole_files
from ..presets import PRESETS, Preset
from ..recordings import Capture, SigmfWriter, sigmf_paths
from ..recordings.recording import check_tuning
from . import simulate_ships
from .console import add_force_argument, add_json_argument, counted, print_json, printable, progress
from .inputs import hertz
from .numbers import count, index, small_count

TRUTH_VERSION = 1


def signal(text: str) -> dict[str, Any]:
    waveform, *settings = (word.strip() for word in text.split(","))
    described: dict[str, Any] = {"waveform": waveform}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise argparse.ArgumentTypeError(f"'{setting}' is not OPTION=VALUE; one flag a signal")
        try:
            described[name] = float(value)
        except ValueError:
            described[name] = value
    return described


def matrix(text: str) -> list[list[complex]]:
    return [[complex(entry) for entry in row.split(",")] for row in text.split(";")]


def numbers(text: str) -> list[float]:
    return [float(word) for word in text.split(",")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "gr_bss simulate [SCENE] -o OUT.sigmf-meta [options]"
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "\n".join(
        [
            "scenes:",
            *(f"  {name:<12}{preset.summary}" for name, preset in PRESETS.items()),
            f"  {'ships':<12}{simulate_ships.SUMMARY}",
            "\nwaveforms:",
            *(
                f"  {name:<12}{waveform['summary']}\n{'':<14}({', '.join(waveform['options'])})"
                for name, waveform in _core.waveforms().items()
            ),
        ]
    )
    add = parser.add_argument
    scenes = [*PRESETS, "ships"]
    add("scene", nargs="?", default="three", choices=scenes, metavar="SCENE", help="see below")
    add("-o", "--output", required=True, metavar="OUT", help="SigMF; the truth is in OUT-truth")
    add("--bits", action="store_true", help="also write each signal's bits, to OUT-bitsN.u8")
    add_json_argument(parser)
    add_force_argument(parser)
    add = parser.add_argument_group("changes to the scene").add_argument
    add(
        "--signal",
        type=signal,
        action="append",
        metavar="WAVEFORM[,OPTION=VALUE...]",
        help="once for each signal, in place of the scene's",
    )
    add(
        "--channels",
        type=small_count,
        metavar="N",
        help="antennas; one for each --signal unless given",
    )
    add("--samples", type=count, metavar="N", help="such as 1e6")
    add("--real", action="store_true", help="real passband signals")
    add("--rate", type=hertz, metavar="HZ", help="the sample rate to record")
    add("--seed", type=index, default=0, metavar="N")
    add("--matrix", type=matrix, metavar="A,B;C,D", help="a row for each antenna, such as 1,0.5j")
    add("--delays", type=numbers, metavar="X,...", help="one for each antenna, in samples")
    for name, option in _core.channel_options().items():
        flags = ["--" + name.replace("_", "-"), *["--snr"] * (name == "snr_db")]
        if option["kind"] == "choice":
            add(*flags, choices=option["text"].split("|"), help=option["help"])
        else:
            add(*flags, type=float, metavar="X", help=option["help"])


def chosen_scene(args: argparse.Namespace) -> Preset:
    preset = PRESETS[args.scene]
    signals = args.signal or preset.signals
    listed = args.matrix or args.delays or args.signal
    channels = args.channels or (len(listed) if listed else preset.channels)
    channel = dict(preset.channel)
    if (
        args.model
        or args.condition
        or (channels, len(signals)) != (preset.channels, len(preset.signals))
    ):
        channel.pop("matrix", None)
    for name in ("seed", "matrix", "delays", *_core.channel_options()):
        if getattr(args, name) is not None:
            channel[name] = getattr(args, name)
    check_tuning(args.rate, None)
    return replace(
        preset,
        signals=signals,
        channels=channels,
        channel=channel,
        samples=args.samples or preset.samples,
        real=args.real or preset.real,
        rate=args.rate or preset.rate,
    )


def write_scene(preset: Preset, results: list[Path], force: bool) -> dict[str, Any]:
    """`results`: data and metadata of the mixture, the same of the truth, then any bit files."""
    scene = _core.Scene(preset.signals, preset.channels, not preset.real, preset.channel)
    captures = [Capture(0, preset.frequency)]
    with whole_files(results, force) as drafts, ExitStack() as stack:
        heard, sent = (
            stack.enter_context(
                SigmfWriter(data, meta, not preset.real, preset.rate, captures, preset.samples)
            )
            for data, meta in (drafts[:2], drafts[2:4])
        )
        bit_files = [stack.enter_context(draft.open("wb")) for draft in drafts[4:]]
        advance = stack.enter_context(progress(preset.samples))
        for start in range(0, preset.samples, PIECE_SAMPLES):
            mixture, sources = scene.generate(min(PIECE_SAMPLES, preset.samples - start))
            heard.write(mixture)
            sent.write(sources)
            for file, bits in zip(bit_files, scene.take_bits() if bit_files else [], strict=True):
                file.write(bits.data)
            advance(mixture.shape[1])
        truth: dict[str, Any] = {
            "version": TRUTH_VERSION,
            "signals": preset.signals,
            "channel": preset.channel,
        }
        truth |= {name: value for name, value in scene.report().items() if name != "sample"}
        truth["overlap"] = overlap_levels(truth["band_centres"], truth["bandwidths"])
        heard.fields["bss:truth_file"] = results[3].name
        sent.fields |= {"bss:mixture_file": results[1].name, "bss:truth": truth}
    return truth


def run(args: argparse.Namespace) -> None:
    if args.scene == "ships":
        return simulate_ships.run(args)
    preset = chosen_scene(args)
    data, meta = sigmf_paths(args.output)
    stem = data.with_suffix("")
    results = [data, meta, *sigmf_paths(f"{stem}-truth")]
    results += [Path(f"{stem}-bits{i}.u8") for i in range(len(preset.signals)) if args.bits]
    truth = write_scene(preset, results, args.force)
    sizes = {"sources": len(preset.signals), "channels": preset.channels, "samples": preset.samples}
    if args.json:
        print_json({"output": str(meta), "truth": str(results[3])} | sizes | truth)
    else:
        described = ", ".join(counted(number, name[:-1]) for name, number in sizes.items())
        overlap = f"frequency overlap {max(truth['overlap']):.0%}"
        print(printable(f"{meta}: {described}, {overlap}; truth in {results[3]}"))
