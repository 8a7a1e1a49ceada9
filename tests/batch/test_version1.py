"""Records that the first release wrote. version1/README.md says how they were made."""

import json
import os
import shutil
from pathlib import Path

import pytest

from streamfuse.cli.main import app
from streamfuse.config import job
from streamfuse.config.fusion import FusionSettings, HighRule, LevelSettings, LowBandSettings
from streamfuse.config.presets import read_preset
from streamfuse.config.section import merge
from streamfuse.config.streams import ViewSettings
from tests.clips import texture, write_image

MODIFIED = 1_700_000_000
OPTIONS = {
    "default": "",
    "fast": "--preset fast --colour tint --balance 0.7 --ir-crop 0,0,32,24 --threads 1",
    "fog": "--preset fog --set fusion.steadying=0 --set fusion.choice.softness=0.55",
    "mchmm": "--preset mchmm --align off",
    "nss": "--preset nss --rig rig.yaml",
    "config": "--config config.yaml",
}


@pytest.fixture(autouse=True)
def _samples(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("version1"), tmp_path / "here"))
    for path in [*Path().glob("ir/*"), *Path().glob("vis/*"), Path("mask.png")]:
        os.utime(path, (MODIFIED, MODIFIED))


def run(name, *more):
    options = [*OPTIONS[name].split(), *more, "--jobs=1", "--report=report.json"]
    app(["batch", "ir", "vis", "-o", f"outputs/{name}", *options], standalone_mode=False)
    (pair,) = json.loads(Path("report.json").read_text())["pairs"]
    return pair["status"], Path(pair["output"]).name


def change_presets(monkeypatch, **fusion):
    read = job.read_preset
    monkeypatch.setattr(job, "read_preset", lambda name: merge(read(name), {"fusion": fusion}))


@pytest.mark.parametrize("name", OPTIONS)
def test_they_are_up_to_date_through_any_number_of_upgrades(name, monkeypatch):
    assert run(name, "--dry-run") == ("up to date", "a.png")
    for softness in (0.55, 0.9):  # the first is what one sample chose
        change_presets(monkeypatch, choice={"softness": softness}, levels=[{"rule": "sml"}])
        assert run(name) == ("up to date", "a.png")


@pytest.mark.parametrize("name", OPTIONS)
def test_they_outlive_new_defaults_and_new_settings(name, monkeypatch):
    class Level(LevelSettings):
        rule: HighRule = "energy"  # which one sample chose
        sharpening: float = 0.5

    class Fusion(FusionSettings):
        levels: tuple[Level, ...]
        low_band: LowBandSettings = LowBandSettings(window=5, settle_frames=9)
        direction_filter: int = 9
        glow: float = 1.0

    class Later(job.Config):
        fusion: Fusion
        view: ViewSettings = ViewSettings(colour="tint")  # which another chose
        parallax: bool = True

    monkeypatch.setattr(job, "Config", Later)
    change_presets(monkeypatch, glow=2, steadying=1, model={"alpha": 0.1}, fog={"lean": 0.2})
    assert run(name) == ("up to date", "a.png")
    monkeypatch.setattr(job, "Config", Later.__base__)
    monkeypatch.setattr(job, "read_preset", read_preset)
    assert run(name) == ("up to date", "a.png")


def other_footage():
    write_image(Path("ir/a_T.png"), texture(7, 32, 24))
    return []


@pytest.mark.parametrize("was_run_since", [False, True])
@pytest.mark.parametrize("change", [other_footage, lambda: ["--balance=0.2", "--overwrite"]])
def test_their_results_are_never_replaced(change, was_run_since):
    result = Path("outputs/fast/a.png")
    before = result.read_bytes()
    if was_run_since:
        run("fast")
    options = change()
    status, name = run("fast", *options)
    assert (status, result.read_bytes()) == ("done", before)
    assert run("fast", *options) == ("up to date", name)


def test_a_deleted_result_is_made_again_under_its_name():
    Path("outputs/fast/a.png").unlink()
    assert run("fast") == ("done", "a.png")
