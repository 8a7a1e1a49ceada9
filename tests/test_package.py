"""An installed copy runs the demo from outside the checkout. It borrows our dependencies."""

import os
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import requires
from importlib.util import find_spec
from pathlib import Path
from shutil import which

import pytest
from packaging.requirements import Requirement

from streamfuse.config.presets import preset_names
from tests.clips import read_frames

CHECKOUT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def pip(command, *arguments):
    if not (find_spec("pip") and find_spec("hatchling")):
        pytest.skip("needs pip and the dev extra")
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    run(sys.executable, "-m", "pip", command, *offline, *arguments)


def wheel(folder):
    pip("wheel", "--wheel-dir", folder, CHECKOUT)
    built = next(folder.glob("streamfuse-*.whl"))
    presets = zipfile.Path(built, "streamfuse/config/presets/").iterdir()
    assert sorted(path.stem for path in presets if path.suffix == ".yaml") == preset_names()
    return built


def last_commit(folder):
    if not (which("git") and (CHECKOUT / ".git").exists()):
        pytest.skip("needs git and a git checkout")
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("origin", [wheel, last_commit])
def test_an_installed_copy_runs_the_demo(origin, tmp_path):
    site = tmp_path / "site"
    pip("install", "--no-compile", "--target", site, origin(tmp_path))
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    found = run(sys.executable, "-c", "import streamfuse; print(streamfuse.__file__)", **elsewhere)
    assert Path(found.strip()).is_relative_to(site)

    run(site / "bin" / "streamfuse", "demo", "--seconds", "0.1", "--device", "cpu", **elsewhere)
    assert len(read_frames(tmp_path / "demo.mp4")) == 3


def brought_along(lines):
    """The names of these requirements, and of all that they need in turn."""
    for requirement in map(Requirement, lines):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            yield requirement.name
            yield from brought_along(requires(requirement.name) or ())


def test_no_other_dependency_replaces_the_opencv_that_a_user_has():
    """The manual's way to keep `opencv-python` is to install all the others."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    names = set(brought_along(line for line in project["dependencies"] if "opencv" not in line))
    assert "llvmlite" in names
    assert [name for name in names if "opencv" in name] == []
