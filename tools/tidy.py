# SPDX-License-Identifier: GPL-3.0-or-later
"""usage: tidy.py BUILD JOBS FILE...    Runs clang-tidy on C and C++ sources.

Nearly all the time for a C++ file goes on the headers of GNU Radio, pybind11 and Boost. So the C++
files of one target are checked as one unit, and their file-level names must differ.
"""

import json
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Flags = tuple[str, ...]
CONFIG = Path(__file__).parents[1] / ".clang-tidy"
# Left to follow calls into the libraries' templates, the analyser spends its whole budget there.
OWN_CODE_ONLY = (
    "-Xclang",
    "-analyzer-config",
    "-Xclang",
    "mode=shallow,c++-template-inlining=false",
)


def flags_of_sources(build: Path) -> dict[Path, Flags]:
    """A source that is compiled several times over is checked as it is compiled last."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        words = words[1 : words.index("-o")]
        flags[Path(entry["file"])] = tuple(word for word in words if word != "-fcx-limited-range")
    return flags


def units(build: Path, sources: list[Path]) -> list[tuple[Path, Flags]]:
    """The slow ones first."""
    flags = flags_of_sources(build)
    if unbuilt := [str(source) for source in sources if source not in flags]:
        sys.exit(f"lint: not in the build, perhaps for want of a package: {' '.join(unbuilt)}")
    targets = defaultdict(list)
    for source in sources:
        if source.suffix == ".cc":
            targets[flags[source]].append(source)
    joined = []
    (build / "tidy").mkdir(exist_ok=True)
    for number, (shared, members) in enumerate(targets.items()):
        # By this name, the static analyser knows to follow the includes.
        unit = build / "tidy" / f"UnifiedSource{number}.cc"
        unit.write_text("".join(f'#include "{member}"\n' for member in members))
        joined.append((unit, shared + OWN_CODE_ONLY))
    return joined + [(source, flags[source]) for source in sources if source.suffix == ".c"]


def is_clean(unit: tuple[Path, Flags]) -> bool:
    source, flags = unit
    command = ["clang-tidy", "--quiet", f"--config-file={CONFIG}", str(source), "--", *flags]
    command.append("-Wno-unknown-warning-option")
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(re.sub(r"\d+ warnings? generated\.\n", "", done.stdout), end="", flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    build, jobs, *files = sys.argv[1:]
    sources = sorted(Path(file).resolve() for file in files if not file.endswith(".h"))
    with ThreadPoolExecutor(int(jobs)) as pool:
        sys.exit(not all(list(pool.map(is_clean, units(Path(build), sources)))))
