# SPDX-License-Identifier: GPL-3.0-or-later
"""The flag --plot."""

import argparse
from pathlib import Path

SUFFIXES = (".png", ".svg", ".pdf", ".jpg")


def add_plot_argument(parser: argparse.ArgumentParser, picture: str, usual: str) -> None:
    text = f"draw {picture}, in FILE or else {usual}"
    parser.add_argument("--plot", nargs="?", const="", metavar="FILE", help=text)


def picture_paths(args: argparse.Namespace, usual: Path) -> list[Path]:
    """One path if --plot is given, to go with the other results."""
    if args.plot is None:
        return []
    path = Path(args.plot or usual)
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"--plot takes a name that ends in .png, .svg or .pdf, not {path}")
    return [path]
