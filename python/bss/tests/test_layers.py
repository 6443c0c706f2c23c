# SPDX-License-Identifier: GPL-3.0-or-later
"""The includes of the C core point one way, as docs/extending.md lays out."""

import re
from pathlib import Path

import pytest

CORE = Path(__file__).parents[3] / "lib/core"
# From the bottom up. A folder may include only from the layers below its own.
LAYERS = [
    {"base"},
    {"kernels"},
    {"math", "frames"},
    {"dsp"},
    {"stream", "packets"},
    {"separator", "detect", "array", "whiten"},
    {"ica", "echo", "sparse", "chaos", "neural", "ais"},
    {"track", "fading"},
    {"psk", "canceller"},
    {"scan"},
    {"separate"},
    {"scenes"},
    {"metrics"},
]
LAYER_OF = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}
PUBLIC_TRUTH = re.compile(r"gnuradio/bss/core/(scene|channel|metrics)\.h")


def includes(folder, opening):
    """(file, header) for each include in the folder that starts with this quote or bracket."""
    return [
        (path.name, header)
        for path in sorted((CORE / folder).rglob("*.[ch]"))
        for header in re.findall(rf'^\s*#\s*include {opening}(.*?)[">]', path.read_text(), re.M)
    ]


def test_every_folder_has_a_layer():
    assert {path.name for path in CORE.iterdir() if path.is_dir()} == set(LAYER_OF)


@pytest.mark.parametrize("folder", sorted(LAYER_OF))
def test_a_folder_includes_only_from_below(folder):
    allowed = {folder}.union(*LAYERS[: LAYER_OF[folder]])
    found = includes(folder, '"')
    assert found
    assert not [(file, header) for file, header in found if header.split("/")[0] not in allowed]


@pytest.mark.parametrize("folder", sorted(LAYER_OF))
def test_libraries_and_the_truth_stay_where_they_belong(folder):
    for file, header in includes(folder, "<"):
        if header.startswith(("lapack", "cblas", "fftw")):
            assert folder == "math", file
        if header.startswith(("gnuradio/", "pmt/")):
            assert header.startswith("gnuradio/bss/core/"), file
        if PUBLIC_TRUTH.fullmatch(header):
            assert folder in ("scenes", "metrics"), file
