# SPDX-License-Identifier: GPL-3.0-or-later
"""Installs the build into a scratch prefix, uses it from there, breaks it, and asks the doctor."""

import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[3]
OF_THE_BUILD = ("PYTHONPATH", "GRC_BLOCKS_PATH", "SOAPY_SDR_PLUGIN_PATH")

pytestmark = pytest.mark.skipif("BSS_BUILD_DIR" not in os.environ, reason="needs ./run")


def call(*words, check=True, **variables):
    environment = {name: value for name, value in os.environ.items() if name not in OF_THE_BUILD}
    environment |= {name: str(value) for name, value in variables.items()}
    done = subprocess.run(words, env=environment, cwd="/", capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stderr
    return done


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Under another name than the build's prefix, which shows that it can be moved."""
    stage = tmp_path_factory.mktemp("stage")
    build = Path(os.environ["BSS_BUILD_DIR"])
    call("cmake", "--install", build, DESTDIR=stage)
    command = next(stage.rglob("bin/gr_bss"))
    return command.parents[1]


@pytest.fixture
def prefix(installed, tmp_path):
    return shutil.copytree(installed, tmp_path / "prefix", symlinks=True)


def package(prefix):
    return next(prefix.rglob("gnuradio/bss/cli")).parent


def blocks(prefix):
    return prefix / "share/gnuradio/grc/blocks"


def doctor(prefix, **variables):
    """What fails, by check."""
    usual = {"PYTHONPATH": package(prefix).parents[1], "GRC_BLOCKS_PATH": blocks(prefix)}
    done = call(prefix / "bin/gr_bss", "doctor", "--json", check=False, **usual | variables)
    report = json.loads(done.stdout)
    assert done.returncode == (not report["ok"])
    return {c["check"]: c["detail"] + c["cure"] for c in report["checks"] if c["state"] == "FAIL"}


@pytest.fixture
def no_other_copy():
    if call(sys.executable, "-c", "from gnuradio import bss", check=False).returncode == 0:
        pytest.skip("another copy of gr-bss is installed")


def test_everything_is_installed_and_works(installed):
    assert doctor(installed) == {}
    assert sorted(os.listdir(blocks(installed))) == sorted(os.listdir(ROOT / "grc"))
    assert not (package(installed) / "tests").exists()


def test_the_command_needs_no_variables(installed, no_other_copy):
    assert "SINR" in call(installed / "bin/gr_bss", "demo").stdout


@pytest.mark.parametrize("through", ["cmake", "pkg-config"])
def test_the_c_example_separates(installed, through, tmp_path):
    example = installed / "share/gnuradio/examples/bss/c"
    library = next(installed.rglob("libbss-core.so")).parent
    if through == "cmake":
        call("cmake", "-GNinja", "-S", example, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={installed}")
        call("cmake", "--build", tmp_path)
    else:
        query = ("pkg-config", "--cflags", "--libs", "bss-core")
        flags = call(*query, PKG_CONFIG_PATH=library / "pkgconfig").stdout.split()
        flags += ["-std=c11", "-Wall", "-Werror", f"-Wl,-rpath,{library}"]
        call(os.getenv("CC", "cc"), example / "separate.c", *flags, "-o", tmp_path / "separate")
    outputs = np.loadtxt(io.StringIO(call(tmp_path / "separate").stdout)).T
    time = np.arange(outputs.shape[1])
    likeness = np.corrcoef([time % 14 < 7, time % 9], outputs)[:2, 2:]
    assert abs(likeness).max(axis=1).min() > 0.999


def test_doctor_names_the_folders_that_are_not_searched(installed, no_other_copy):
    failures = doctor(installed, PYTHONPATH="", GRC_BLOCKS_PATH="")
    assert f"export PYTHONPATH={package(installed).parents[1]}" in failures["import"]
    assert f"local_blocks_path = {blocks(installed).resolve()}" in failures["GRC"]


def test_doctor_names_what_hides_gnu_radio(installed, tmp_path):
    (tmp_path / "gnuradio.py").touch()
    assert f"{tmp_path}/gnuradio.py hides" in doctor(installed, PYTHONPATH=tmp_path)["GNU Radio"]


def test_doctor_names_a_missing_library(prefix, no_other_copy):
    next(prefix.rglob("libgnuradio-bss.so.0.2")).unlink()
    assert "libgnuradio-bss.so.0.2 is missing" in doctor(prefix)["blocks"]


def test_doctor_names_an_extension_for_another_python(prefix):
    extension = next(package(prefix).glob("_core.*.so"))
    extension.rename(extension.with_name("_core.cpython-39-x86_64-linux-gnu.so"))
    assert "not built for Python 3" in doctor(prefix)["core"]


def test_a_broken_library_gets_one_line_from_other_commands(prefix):
    next(package(prefix).glob("_core.*.so")).write_text("damaged")
    done = call(prefix / "bin/gr_bss", "demo", check=False, PYTHONPATH=package(prefix).parents[1])
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "gr_bss doctor" in done.stderr
