"""Imports point one way, and a class's name tells which it is."""

import ast
import re
import runpy
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import streamfuse

PACKAGE = Path(streamfuse.__file__).parent
CHECKOUT = Path(__file__).parents[1]
SCRIPTS = sorted(CHECKOUT.glob("scripts/*.py"))
BASE = ["config", "compute"]
STAGES = ["demo", "capture", "align", "prepare", "fusion", "watch", "compose"]
ORDER = [
    *BASE,
    *STAGES,
    "sample",
    "sinks",
    "metrics",
    "web",
    "pipeline",
    "batch",
    "array_api",
    "cli",
]
MODULES = {"sample", "array_api"}


def names_imported_by(files):
    for node in (node for file in files for node in ast.walk(ast.parse(file.read_bytes()))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (start + alias.name for alias in node.names)


def folders_imported_by(files):
    names = names_imported_by(files)
    return {name.split(".")[1] for name in names if name.startswith("streamfuse.")} & set(ORDER)


def test_every_folder_has_its_place():
    assert {file.parent.name for file in PACKAGE.glob("*/__init__.py")} == set(ORDER) - MODULES


@pytest.mark.parametrize("folder", ORDER)
def test_a_folder_imports_only_from_those_before_it(folder):
    files = [PACKAGE / f"{folder}.py"] if folder in MODULES else (PACKAGE / folder).rglob("*.py")
    assert folders_imported_by(files) <= {*ORDER[: ORDER.index(folder) + 1]}


def test_the_shared_modules_import_no_folder():
    shared = (file for file in PACKAGE.glob("[!_]*.py") if file.stem not in MODULES)
    assert folders_imported_by(shared) == set()


@pytest.mark.parametrize(
    ("folder", "barred"),
    [
        ("streamfuse", {"tests", "testbed"}),
        ("testbed", {"tests"}),
        ("scripts", {"tests"}),
        ("tests", set()),
    ],
)
def test_nothing_imports_a_script_and_only_tests_import_tests(folder, barred):
    names = names_imported_by((CHECKOUT / folder).rglob("*.py"))
    scripts = {"scripts", *(script.stem for script in SCRIPTS)}
    assert {name.split(".")[0] for name in names} & (barred | scripts) == set()


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_each_script_is_a_command_whose_imports_exist(script, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    assert 'if __name__ == "__main__":' in script.read_text(encoding="utf-8")
    runpy.run_path(str(script))


def test_numba_is_imported_before_its_modules():
    """Otherwise two threads that load it at once, as in a live run, get it half made."""
    for file in PACKAGE.rglob("*.py"):
        text = file.read_text(encoding="utf-8")
        first = re.search(r"^ *(?:from|import) (numba\S*)", text, re.MULTILINE)
        assert first is None or first[1] == "numba", file


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(file)
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}
