# SPDX-License-Identifier: GPL-3.0-or-later
"""The stubs and typed dictionaries say what the extensions really hold."""

import ast
import re
from importlib import import_module
from pathlib import Path

import pytest
from gnuradio import bss

PACKAGE = Path(__file__).parents[1]
CORE = PACKAGE.parents[1] / "lib/core"


def public(names):
    return {name for name in names if not name.startswith("_")}


def declarations(body):
    named = {node.name: node for node in body if hasattr(node, "name")}
    targets = [node.target for node in body if isinstance(node, ast.AnnAssign)]
    targets += [node.targets[0] for node in body if isinstance(node, ast.Assign)]
    return named | {target.id: target for target in targets}


def parsed(path):
    return ast.parse(path.read_text()).body


@pytest.mark.parametrize("name", ["_core", "_blocks"])
def test_a_stub_has_the_names_of_its_extension(name):
    extension = import_module(f"gnuradio.bss.{name}")
    stub = declarations(parsed(PACKAGE / f"{name}.pyi"))
    assert public(stub) == public(vars(extension))

    def members(node):
        bases = [stub[base.id] for base in node.bases if isinstance(base, ast.Name)]
        return public(declarations(node.body)).union(*map(members, bases))

    for key in public(stub):
        if isinstance(stub[key], ast.ClassDef):
            real = getattr(extension, key)
            assert public(vars(real)) <= members(stub[key]) <= set(dir(real)), key


def test_the_package_stub_has_every_export():
    imports = [
        node for node in parsed(PACKAGE / "__init__.pyi") if isinstance(node, ast.ImportFrom)
    ]
    stubbed = {name.asname: node.module for node in imports for name in node.names if node.module}
    assert stubbed == bss._EXPORTS | {None: "_blocks"}


def test_every_field_that_the_core_reports_has_a_type():
    reported = {
        name
        for path in CORE.rglob("*.c")
        for name in re.findall(r'\bbss_add_\w+\(\s*[^,"]+,\s*"(\w+)"', path.read_text())
    }
    typed = {
        name
        for path in PACKAGE.glob("*.py")
        for node in parsed(path)
        if isinstance(node, ast.ClassDef)
        and (not node.decorator_list or node.name in ("Transmission", "Signal"))
        for name in declarations(node.body)
    }
    assert len(reported) > 50
    assert reported - typed == set()
