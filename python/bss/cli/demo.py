# SPDX-License-Identifier: GPL-3.0-or-later
"""gr_bss demo: the main jobs on built-in scenes, by the commands that a user would type."""

import argparse
import os
import shlex
import tempfile
from importlib import import_module
from pathlib import Path

from ..presets import PRESETS
from . import parse
from .console import add_force_argument, printable

TOUR = ("three", "band", "two-psk")
PICTURES = {
    "separate": "separated.png",
    "scan": "transmissions/waterfall.png",
    "psk": "signals/constellations.png",
    "cancel": "clean.png",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scene", nargs="?", choices=PRESETS, help=f"{', '.join(TOUR)} in turn unless given")
    add("-o", "--output", metavar="FOLDER", help="keep the files there, with pictures")
    add_force_argument(parser)


def commands(name: str, keep: bool, force: bool) -> list[list[str]]:
    preset = PRESETS[name]
    forced = ["--force"] * force
    if preset.command != "separate":
        scene, result = f"{name}.sigmf-meta", os.path.dirname(PICTURES[preset.command])
        made = ["simulate", name, "-o", scene, *forced]
        if preset.command == "cancel":
            result, flags = "clean.sigmf-meta", [*preset.flags, *["--plot"] * keep, *forced]
            return [made, ["cancel", scene, "-o", result, *flags], ["psk", result]]
        kept = ["-o", result, "--plot", *forced] * keep
        return [made, [preset.command, scene, *preset.flags, *kept]]
    method = ["--method", preset.method] * (preset.method != "auto")
    scene, result = "scene.sigmf-meta", "separated.sigmf-meta"
    return [
        ["simulate", name, "-o", scene, *forced],
        ["separate", scene, "-o", result, *method, *["--plot"] * keep, *forced],
        ["score", result, scene, *["--taps", str(preset.taps)] * (preset.taps > 1)],
    ]


def demonstrate(names: list[str], folder: Path, keep: bool, force: bool) -> None:
    home = os.getcwd()
    os.chdir(folder)
    try:
        for name in names:
            print("\n" * (name != names[0]) + f"== {PRESETS[name].summary}")
            for words in commands(name, keep, force):
                print(f"\n$ gr_bss {shlex.join(words)}", flush=True)
                command, args = parse(words)
                import_module(f".{command}", __package__).run(args)
    finally:
        os.chdir(home)


def run(args: argparse.Namespace) -> None:
    names = [args.scene] if args.scene else list(TOUR)
    if args.output:
        folder = Path(args.output)
        folder.mkdir(parents=True, exist_ok=True)
        demonstrate(names, folder, True, args.force)
        pictures = (str(folder / PICTURES[PRESETS[name].command]) for name in names)
        print("\n" + printable(f"Pictures: {', '.join(pictures)}"))
    else:
        with tempfile.TemporaryDirectory(prefix="gr_bss-") as scratch:
            demonstrate(names, Path(scratch), False, False)
        print("\nAdd -o FOLDER to keep these files, with pictures.")
