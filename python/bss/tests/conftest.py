# SPDX-License-Identifier: GPL-3.0-or-later
import os
import signal
import subprocess
from pathlib import Path

import pytest
from gnuradio import bss
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=15,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, which the tested commands would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=["baseline", "avx2"])
def with_narrower_vectors(request, monkeypatch):
    """Calls a function with the core held back to each narrower instruction set."""

    def call(function, *arguments, **keywords):
        with monkeypatch.context() as patch:
            patch.setenv("BSS_ISA", request.param)
            assert bss.instruction_set() in (request.param, "baseline")
            return function(*arguments, **keywords)

    return call


@pytest.fixture(scope="session")
def compiled_examples(tmp_path_factory):
    """A folder with the script of every example. One call, since grcc is slow to start."""
    folder = tmp_path_factory.mktemp("examples")
    flowgraphs = sorted((Path(__file__).parents[3] / "examples").rglob("*.grc"))
    subprocess.run(["grcc", "-o", folder, *flowgraphs], check=True)
    return folder


@pytest.fixture(scope="session")
def data_dir():
    if "BSS_DATA_DIR" not in os.environ:
        pytest.skip("BSS_DATA_DIR does not name the folder of real recordings")
    return Path(os.environ["BSS_DATA_DIR"])
