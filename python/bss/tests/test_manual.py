# SPDX-License-Identifier: GPL-3.0-or-later
"""The manual's walk-throughs run as printed, and its links lead somewhere."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    ("page", "expected", "count"),
    [
        ("psk", r" qpsk +2[45]\d{4}\.", 2),
        ("scanner", r"^ +\d+ +0\.\d+ +0\.\d+ +43[34]\.", 8),
        ("ais-station", r"^gr_bss: 29\d messages", 1),
        ("jammers", r" qpsk +62[45]\d\d\.\d +\+100\.0", 1),
        ("experiments", r"^quick-look/report\.html", 1),
    ],
)
def test_a_walk_through_runs_as_printed(page, expected, count, tmp_path):
    commands = re.search(r"```\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.S)[1]
    done = subprocess.run(["bash", "-ec", commands], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(re.findall(expected, done.stdout + done.stderr, re.M)) == count, done.stdout


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
