# SPDX-License-Identifier: GPL-3.0-or-later
"""The manual's walk-throughs run as printed, its commands parse, and its links lead somewhere."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from gnuradio.bss.cli import parse

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
# For each walk-through, a line that it must print, and how often.
PRINTED = {
    "one-dongle": (r"qpsk +2[45]\d{4}\.", 4),
    "busy-band": (r"^ +\d+ +0\.\d+ +0\.\d+ +43[34]\.", 10),
    "ais-station": (r"^gr_bss: 29\d messages", 1),
    "jammer": (r" qpsk +62[45]\d\d\.\d +\+100\.0", 1),
    "experiment": (r"^[\w-]+/report\.html", 2),
    "one-channel": (r"^0\.0\d dB short of the oracle|^\(3, 100000\)", 2),
}


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/guide/*.md")), ids=lambda path: path.stem)
def test_a_walk_through_runs_as_printed(page, tmp_path, monkeypatch, capfd):
    """Blocks marked `shell` need a radio or the reader's own files."""
    monkeypatch.chdir(tmp_path)
    block = r"(?:Save this as `(\S+)`:\n\n)?```(sh|python)\n(.*?)```"
    for file, language, code in re.findall(block, page.read_text(), re.S):
        if file:
            Path(file).write_text(code)
        elif language == "python":
            exec(code, {})
        else:
            subprocess.run(["bash", "-ec", code], check=True)
    printed = "".join(capfd.readouterr())
    line, count = PRINTED[page.stem]
    assert len(re.findall(line, printed, re.M)) == count, printed


def test_every_command_that_is_printed_parses():
    text = "".join(page.read_text() for page in PAGES).replace("\\\n", "")
    commands = re.findall(r"^(?:\./run )?gr_bss (.*)", text, re.M)
    assert len(commands) > 30
    for command in commands:
        parse(shlex.split(command, comments=True))


def test_the_examples_that_are_named_exist():
    named = {n for page in PAGES for n in re.findall(r"examples/[\w/]+\.\w+", page.read_text())}
    assert named and not [name for name in named if not (ROOT / name).exists()]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
