#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""Draws a flowgraph for the manual: its canvas in GNU Radio Companion, or its running window.

./run xvfb-run -a tools/picture.py canvas examples/NAME.grc docs/images/NAME-canvas.png
./run xvfb-run -a tools/picture.py window examples/NAME.grc docs/images/NAME-window.png
"""

import argparse
import runpy
import subprocess
import tempfile
from importlib import import_module
from pathlib import Path
from unittest import mock

from PIL import Image

COLOURS = 128


def draw_canvas(flowgraph: Path, picture: Path) -> None:
    import gi

    gi.require_version("Gtk", "3.0")
    gi.require_version("PangoCairo", "1.0")
    from gi.repository import Gtk
    from gnuradio import gr
    from gnuradio.grc.gui.Platform import Platform  # first, as GRC's imports go round in a circle
    from gnuradio.grc.gui.Utils import make_screenshot

    actions = import_module("gnuradio.grc.gui.Actions")
    for action in vars(actions).values():
        if getattr(action, "preference_name", None):
            action.set_active(bool(action.default))  # as in a fresh GRC
    version = gr.major_version(), gr.api_version(), gr.minor_version()
    platform = Platform(
        version=gr.version(), version_parts=version, prefs=gr.prefs(), install_prefix=gr.prefix()
    )
    platform.build_library()
    # The canvas wants GRC's main window, only to hang a menu on.
    with mock.patch("gnuradio.grc.gui.canvas.flowgraph._ContextMenu"):
        gtk = Gtk.Application()
        gtk.set_default()
        graph = platform.make_flow_graph(str(flowgraph))
    graph.update()
    for fault in graph.get_error_messages():
        print(fault)
    for _ in range(2):  # the first drawing measures the labels
        make_screenshot(graph, str(picture), transparent_bg=False)


def draw_window(flowgraph: Path, picture: Path, seconds: float, size: list[int]) -> None:
    from PyQt5 import QtCore, QtWidgets

    global application  # it must outlive the window, or Qt crashes
    application = QtWidgets.QApplication([])
    subprocess.run(["grcc", "-o", picture.parent, flowgraph], check=True)
    (script,) = picture.parent.glob("*.py")
    window = runpy.run_path(str(script))[script.stem]()
    window.resize(*size)
    window.show()
    window.start()
    QtCore.QTimer.singleShot(int(1000 * seconds), application.quit)
    application.exec_()
    window.grab().save(str(picture))
    window.stop()
    window.wait()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("view", choices=("canvas", "window"))
    parser.add_argument("flowgraph", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--seconds", type=float, default=5, help="that the window runs first")
    parser.add_argument("--size", type=int, nargs=2, default=[1100, 480], help="of the window")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder) / "draft.png"
        if args.view == "canvas":
            draw_canvas(args.flowgraph, draft)
        else:
            draw_window(args.flowgraph, draft, args.seconds, args.size)
        small = Image.open(draft).convert("RGB").quantize(COLOURS, Image.Quantize.FASTOCTREE)
        small.save(args.picture, optimize=True)


if __name__ == "__main__":
    main()
