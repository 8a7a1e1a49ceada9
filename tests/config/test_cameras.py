from datetime import timedelta
from pathlib import Path

import pytest

from streamfuse.config.editing import set_keys
from streamfuse.config.job import load_config
from streamfuse.errors import InputError

EXAMPLE = Path(__file__).parents[2] / "configs" / "site.yaml"
TWO = "cameras:\n  gate: {ir: a.mp4, vis: b.mp4}\n  7:\n    ir: c.mp4\n    vis: d.mp4\n"
SHIFT = [[1, 0, 5], [0, 1, 0], [0, 0, 1]]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "site.yaml"


def load(file, text, **options):
    file.write_text(text)
    return load_config(file, **options)


def test_a_camera_takes_what_it_does_not_set_from_the_top():
    gate, yard = load_config(EXAMPLE).cameras.values()
    assert (gate.site_name, gate.preset, yard.preset) == ("gate", "standard", "fast")
    assert yard.fusion == load_config(preset="fast").fusion
    assert (gate.record.max_age, yard.record.max_age) == (timedelta(30), timedelta(7))
    assert yard.record.folder == str(EXAMPLE.parent / "recordings")
    assert (yard.ir.user, yard.ir.source[-3:]) == ("viewer", "201")


def test_the_command_line_wins_and_can_name_one_camera(file):
    assignments = ["fusion.balance=0.2", "cameras.7.fusion.balance=0.9"]
    text = TWO + "    preset: mchmm\n"
    cameras = load(file, text, assignments=assignments, preset="fast").cameras.values()
    assert [(c.preset, c.fusion.balance) for c in cameras] == [("fast", 0.2), ("fast", 0.9)]


def test_a_chosen_camera_takes_all_of_the_command_line(file):
    config = load(file, TWO, camera="7", flags={"publish.url": "rtsp://x/7", "ir": "e.mp4"})
    assert (config.site_name, config.publish.url, config.ir.source) == ("7", "rtsp://x/7", "e.mp4")
    with pytest.raises(InputError, match="It has gate, 7"):
        load_config(file, camera="yard")


def test_paths_and_rigs_start_at_the_file(file):
    file.with_name("rig.yaml").write_text(f"align: {{homography: {SHIFT}}}")
    gate, seven = load(file, TWO + "    rig: rig.yaml\n").cameras.values()
    assert (gate.align.homography, seven.align.homography[0]) == (None, (1, 0, 5))
    assert gate.ir.source == str(file.with_name("a.mp4"))


def test_a_shared_section_may_be_completed_or_switched_off(file):
    text = f"publish: {{user: me}}\nrecord: all\n{TWO}    publish: rtsp://x/7\n    record: null\n"
    gate, seven = load(file, text).cameras.values()
    assert (gate.publish, seven.publish.user) == (None, "me")
    assert (bool(gate.record), seven.record) == (True, None)


def test_cameras_that_are_all_commented_out_are_none(file):
    assert load(file, "ir: a.mp4\ncameras:\n#  gate: {}\n").cameras == {}


@pytest.mark.parametrize(
    "line",
    [
        "rig: rig.yaml",
        f"align: {{homography: {SHIFT}}}",
        "align: {points: [[1, 2, 3, 4]]}",
        "watch: {zones: [{name: door}]}",
        "record: {folder: x, name: gate}",
        "publish: rtsp://x/gate",
        "ir: a.mp4",
    ],
)
def test_what_belongs_to_one_camera_is_refused_at_the_top(file, line):
    with pytest.raises(InputError, match=r"site\.yaml: .* belongs to one camera"):
        load(file, f"{line}\n{TWO}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TWO + "    presset: fast", "camera 7: unknown key 'presset'"),
        (TWO + "    preset: quick", "camera 7: .*quick"),
        (TWO + "    web: 8080", "Move it to the top"),
        (TWO + "  GATE: {ir: a, vis: b}", "same name"),
        (TWO + "    record: {name: gate}\nrecord: x", "same record.name"),
        (TWO + "  ../up: {ir: a, vis: b}", "letters, digits"),
        (TWO + "  yard: {ir: a}", "yard needs both"),
        (TWO + "  yard:\n  ir: a", "Check the indents"),
        (TWO.replace("cameras", "Camera"), "Did you mean 'cameras'"),
        ("cameras:\n- {name: gate, ir: a, vis: b}", "indented lines"),
        ("cameras:\n" + "".join(f"  c{n}: {{ir: a, vis: b}}\n" for n in range(65)), "at most"),
    ],
)
def test_a_mistake_is_named(file, text, cause):
    with pytest.raises(InputError, match=cause):
        load(file, text)


@pytest.mark.parametrize("name", ["gate", "7"])
def test_a_mapping_is_saved_under_its_camera(file, name):
    file.write_text(f"# The site\n{TWO}# The end\n")
    set_keys(file, f"cameras.{name}.align", {"homography": SHIFT})
    cameras = load_config(file).cameras
    assert [each for each in cameras if cameras[each].align.homography] == [name]
    assert file.read_text().startswith("# The site\n")
    assert file.read_text().endswith("\n# The end\n")
