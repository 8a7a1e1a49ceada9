"""Every command and example in the README and the manual works as written."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import typer

import streamfuse
from streamfuse.cli.main import app
from tests.clips import colour_texture, read_frames, texture, write_clip, write_image
from tests.fusion.scenes import focus_stack
from tests.thermal_files import flir_counts, flir_jpeg

ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
NEEDS_EQUIPMENT = re.compile(r"://|/dev/")
FRAMES = 3
# What the shorter examples take as given.
IR, VIS = texture(0), texture(1)
GIVEN = {"streamfuse": streamfuse, "ir": IR, "vis": VIS, "fused": IR, "time": 0.0}
GIVEN |= {f"{name}_frames": [IR, VIS] for name in ("ir", "vis", "fused")}
GIVEN["counts"] = 8000 + texture(2, 160, 122).astype(np.uint16)


def found(pattern, keep=lambda text: True):
    matches = [
        (name, index, text)
        for name, content in PAGES.items()
        for index, text in enumerate(re.findall(pattern, re.sub(r"\\\n *", "", content)))
    ]
    return [pytest.param(text, id=f"{name}-{i}") for name, i, text in matches if keep(text)]


# On a line of its own, or as the last cell of a row in the README's table.
COMMAND = r"(?m)(?:^ *|\) \| `)streamfuse ((?:fuse|align|score|demo|live|batch|probe)\b[^`\n]*)"


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(120, 160)), (0, 0), 3)
    scene = (128 + 60 * np.sign(noise) + 30 * noise / noise.std()).clip(0, 255).astype(np.uint8)
    thermal, camera = 255 - scene, cv2.merge([scene, scene // 2 + 60, scene // 2])
    _, stack = focus_stack(3, colour=True)

    images = {"thermal.png": thermal, "ir.png": thermal, "camera.png": camera, "vis.png": camera}
    images |= {"ir/1.png": thermal, "vis/1.png": camera, "ct.png": texture(2)}
    images |= {"sdcard/DJI_0001_T.JPG": thermal, "sdcard/DJI_0001_Z.JPG": camera}
    for name, image in zip(("near", "middle", "far"), stack, strict=True):
        images |= {f"{name}.jpg": image, f"stack/{name}.png": image}
    for name, image in (("mri", texture(3)), ("pet", colour_texture())):
        images |= {f"{name}.png": image, f"{name}/1.png": image}
    for name, image in images.items():
        write_image(folder / name, image)
    clips = {"thermal.mkv": thermal, "ir.mp4": thermal, "thermal/1.mp4": thermal}
    clips |= dict.fromkeys(("camera.mp4", "vis.mp4", "visible/1.mp4", "card/1.mp4"), camera)
    clips |= {"raw/gate_1_thermal.mp4": thermal, "raw/gate_1_visible.mp4": camera}
    clips |= {"card/DCIM/Movie/1F.MP4": camera, "both.mp4": np.hstack([scene, thermal])}
    for name, image in clips.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_clip(folder / name, [image] * FRAMES)
    flir = flir_jpeg(flir_counts(thermal / 5), photo=camera, overlay=(1, 0, 0))
    (folder / "FLIR0042.jpg").write_bytes(flir)
    np.save(folder / "thermal.npy", [8000 + 4 * thermal.astype(np.uint16)])
    (folder / "pairs.csv").write_text("ir,vis\nthermal.mkv,camera.mp4\n")
    pair = "{ir: thermal.mkv, vis: camera.mp4}"
    (folder / "site.yaml").write_text(f"web: 0\ncameras: {{gate: {pair}, yard: {pair}}}")
    (folder / "gate.yaml").write_text(pair)
    for name in ("rig.yaml", "car.yaml"):
        (folder / name).write_text("align: {homography: [[1, 0, 2], [0, 1, 0], [0, 0, 1]]}")
    return folder


@pytest.fixture
def folder(samples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "here"))
    return Path.cwd()


def shortened(text):
    """The sample clips last a tenth of a second."""
    for long, short in {"12:30": "0:00", "15:00": "0:01", "end=900": "end=1"}.items():
        text = text.replace(long, short)
    return text


def prepare_for(text):
    if "score" in text:
        for name in ("fused.png", "fused.mp4", "fused"):
            source = Path(name.replace("fused", "vis"))
            (shutil.copytree if source.is_dir() else shutil.copy)(source, name)
    for name in re.findall(r"-o (\w+\.yaml)", text):
        Path(name).unlink(missing_ok=True)
    return set(Path.cwd().rglob("*"))


def assert_whole_pictures(before):
    for path in set(Path.cwd().rglob("*")) - before:
        if path.suffix == ".png":
            assert cv2.imread(str(path)).std() > 10
        elif path.suffix == ".mp4" and path.parent.name != "recordings":
            assert len(read_frames(path)) == FRAMES


@pytest.mark.parametrize("command", found(COMMAND, lambda text: not NEEDS_EQUIPMENT.search(text)))
def test_a_command_runs(folder, command, capsys):
    arguments = shlex.split(shortened(command).partition(" > ")[0], comments=True)
    if arguments[0] == "live" or "--web" in arguments:
        arguments += ["--set", "live.duration=0.5", "--report", "live.json"]
    before = prepare_for(command)
    assert not app(arguments, standalone_mode=False)
    assert set(folder.rglob("*")) - before or capsys.readouterr().out
    assert_whole_pictures(before)


@pytest.mark.parametrize("command", found(COMMAND, NEEDS_EQUIPMENT.search))
def test_a_command_for_cameras_or_a_cluster_parses(command):
    name, *arguments = shlex.split(command.replace("--web ", "--web=auto "))
    context = typer.main.get_command(app).commands[name].make_context(name, arguments)
    assert not context.args


@pytest.mark.parametrize("code", found(r"(?s)```python\n(.*?)```", lambda text: "cupy" not in text))
def test_an_example_runs(folder, code):
    before = prepare_for(code)
    exec(shortened(code), GIVEN | {"__name__": "__main__"})
    assert_whole_pictures(before)


def test_the_example_of_an_own_rule_is_short():
    examples = re.findall(r"(?s)```python\n(.*?)```", PAGES["nss.md"])
    assert max(len(code.splitlines()) for code in examples) < 20


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    home = ROOT if name == "README.md" else ROOT / "docs"
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", PAGES[name]):
        path = home / (target or name)
        assert path.exists()
        assert not anchor or anchor in anchors(path), path


def test_the_table_of_settings_is_current():
    subprocess.run([sys.executable, ROOT / "scripts/make_config_page.py", "--check"], check=True)


def test_the_example_of_a_stage_is_the_real_one():
    stage = (ROOT / "streamfuse/pipeline/stages/timestamp.py").read_text(encoding="utf-8")
    assert stage in PAGES["architecture.md"]
