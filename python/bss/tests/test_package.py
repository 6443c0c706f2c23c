# SPDX-License-Identifier: GPL-3.0-or-later
import os
import subprocess
import sys
from pathlib import Path

from gnuradio import bss

ROOT = Path(__file__).parents[3]
EXAMPLES = sorted((ROOT / "examples").rglob("*.grc"))


def test_arrays_need_no_gnu_radio_runtime():
    script = (
        "import sys; from gnuradio import bss; bss.separate; print('gnuradio.gr' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(bss, "no_such_block")


def test_every_example_compiles_to_a_script_of_its_own(compiled_examples):
    scripts = list(compiled_examples.glob("*.py"))
    assert len(scripts) == len(EXAMPLES) > 20
    for script in scripts:
        compile(script.read_text(), script, "exec")


def test_the_version_is_the_one_that_is_built():
    assert f"gr-bss VERSION {bss.__version__} " in (ROOT / "CMakeLists.txt").read_text()
    printed = subprocess.check_output(["gr_bss", "--version"], text=True)
    assert printed == f"gr_bss {bss.__version__}\n"


def test_gnu_radios_saved_fft_plans_survive_ours(tmp_path):
    def run(first):
        script = f"from gnuradio import bss, fft; {first}; fft.fft_vcc(64, True, [])"
        home = os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
        done = subprocess.run([sys.executable, "-c", script], env=home, capture_output=True)
        (wisdom,) = tmp_path.rglob("*fftw_wisdom")
        return done.returncode, done.stdout, done.stderr, wisdom.read_text().splitlines()[0]

    assert run("pass") == run("bss.frft([1j] * 50, 0.5)")
