"""Compiled kernels are kept on disk, outside the installed package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import platformdirs
import pytest

import streamfuse
from streamfuse.compute.cpu.cache import keep_on_disk

PROGRAM = """
import logging, operator
import streamfuse
from streamfuse.compute.cpu.device import CpuDevice
from streamfuse.compute.plan import Plan, constant

logging.basicConfig(level="INFO")
plan, workspace = Plan(1), CpuDevice(1).workspace()
result = plan.run(operator.neg, plan.run(operator.add, constant(2.0, (4, 4)), 3.0))
result.name = "result"
workspace.load(plan.finish())()
print(workspace.view(result).mean(), streamfuse.__file__)
"""
METRIC = """
import logging, numpy as np
from streamfuse.metrics._windows import filter_valid

logging.basicConfig(level="INFO")
assert filter_valid(np.ones((2, 2)), np.ones(2)) == 4
"""


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    """A copy of the package. Root ignores permissions, so files stand where caches would go."""
    root = tmp_path_factory.mktemp("install")
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(streamfuse.__file__).parent, root / "streamfuse", ignore=skipped)
    for module in root.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    return root


def run(install, cache, first=""):
    """What the program said on stderr, once it has given the right answer."""
    before = set(install.rglob("*"))
    done = subprocess.run(
        [sys.executable, "-c", first + PROGRAM],
        cwd=install,
        env=os.environ | {"STREAMFUSE_CACHE": str(cache)},
        capture_output=True,
        text=True,
    )
    assert done.stdout.startswith(f"-5.0 {install}"), done.stderr
    assert set(install.rglob("*")) == before
    return done.stderr


@pytest.fixture(scope="module")
def filled(install, tmp_path_factory):
    """A cache with the kernels of both programs, and what the run that filled it said."""
    cache = tmp_path_factory.mktemp("cache")
    return cache, run(install, cache, METRIC)


def test_a_read_only_install_compiles_once_and_says_so_once(install, filled):
    cache, said = filled
    assert said.count("Compiling kernels") == 1
    assert any(cache.glob("kernels/_filter*"))
    assert run(install, cache, METRIC) == ""


DAMAGE = {
    "emptied": lambda whole, other: b"",
    "cut off": lambda whole, other: whole[: len(whole) // 2],
    "zeroed": lambda whole, other: bytes(len(whole)),
    "one block zeroed": lambda whole, other: whole[:2048] + bytes(512) + whole[2560:],
    "another kernel's": lambda whole, other: other,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_kernel_is_compiled_again(damage, tmp_path, monkeypatch):
    def fresh(source):
        return keep_on_disk(numba.njit(lambda value: value + 1), source)

    monkeypatch.setenv("STREAMFUSE_CACHE", str(tmp_path))
    assert fresh("one")(1) == 2
    (file,) = tmp_path.glob("kernels/*")
    assert fresh("other")(1) == 2
    (other,) = set(tmp_path.glob("kernels/*")) - {file}
    file.write_bytes(DAMAGE[damage](file.read_bytes(), other.read_bytes()))
    for hits in (0, 1):
        function = fresh("one")
        assert (function(1), function.stats.cache_hits.total()) == (2, hits)


def test_a_run_mends_a_cache_in_which_every_file_is_damaged(install, filled, tmp_path):
    cache = shutil.copytree(filled[0], tmp_path / "cache")
    for file in cache.glob("kernels/*"):
        file.write_bytes(DAMAGE["one block zeroed"](file.read_bytes(), None))
    assert run(install, cache, METRIC).count("damaged") == 1
    assert run(install, cache, METRIC) == ""


def test_a_cache_that_cannot_be_made_gets_one_warning(install, tmp_path):
    (tmp_path / "file").touch()
    assert run(install, tmp_path / "file" / "cache").count("Set STREAMFUSE_CACHE") == 1


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_full_disk_gets_one_warning_and_leaves_no_litter(install, tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run(install, tmp_path, full).count("Set STREAMFUSE_CACHE") == 1
    assert list(tmp_path.glob("kernels/*")) == []


def test_a_cache_that_is_deleted_during_a_run_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMFUSE_CACHE", str(tmp_path / "cache"))
    function = keep_on_disk(numba.njit(lambda value: value + 1), "source")
    assert function(1) == 2
    shutil.rmtree(tmp_path / "cache")
    assert function(1.5) == 2.5
    assert len(list(tmp_path.glob("cache/kernels/*"))) == 1


def test_a_user_with_no_home_folder_needs_no_cache(monkeypatch):
    def unknown(name):
        raise RuntimeError("could not determine the home directory")

    monkeypatch.delenv("STREAMFUSE_CACHE", raising=False)
    monkeypatch.setattr(platformdirs, "user_cache_path", unknown)
    assert keep_on_disk(numba.njit(lambda value: value + 1), "source")(1) == 2
