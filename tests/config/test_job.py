from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfuse.config.job import load_config
from streamfuse.errors import InputError

JOB = "version: 1\nir: clips/été.mp4\nvis:\n  source: b.mp4\n  crop: left\nview:\n  colour: tint\n"


@pytest.fixture
def load(tmp_path):
    def load(content, **others):
        path = tmp_path / "job.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path, **others)

    return load


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_work_as_editors_save_them(load, encoding, newline):
    assert load(JOB.replace("\n", newline).encode(encoding)) == load(JOB)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("clips/a.mp4", "{here}/clips/a.mp4"),
        (r"clips\new\a.mp4", "{here}/clips/new/a.mp4"),
        ("frames.v2/", "{here}/frames.v2/"),
        ("0117_1605", "{here}/0117_1605"),
        ("2024", "{here}/2024"),
        ("2024-05-01", "{here}/2024-05-01"),
        ("1.10", "{here}/1.10"),
        ("/data/a.mp4", "/data/a.mp4"),
        (r"C:\clips\a.mp4", r"C:\clips\a.mp4"),
    ],
)
def test_paths_start_at_the_file(load, tmp_path, written, meant):
    config = load(f"ir: {written}\noutput:\n  path: {written}\n")
    assert config.ir.source == config.output.path == meant.format(here=tmp_path)


def test_later_layers_win_key_by_key(load):
    config = load(
        JOB + "fusion: {balance: 0.1}\noutput: {crf: 30, speed: slow}\n",
        assignments=["fusion.balance=0.2", "output.crf=25", "vis=c.mp4"],
        flags={"fusion.balance": 0.3, "view.colour": None},
    )
    assert (config.fusion.balance, config.output.crf, config.output.speed) == (0.3, 25, "slow")
    assert (config.view.colour, config.vis.source, config.vis.crop) == ("tint", "c.mp4", "left")
    assert config.fusion.levels == load_config().fusion.levels


@pytest.mark.parametrize("content", ["", "# nothing yet\n", "fusion:\n  # balance: 1\nview:\n"])
def test_what_is_commented_out_keeps_its_default(load, content):
    assert load(content).model_dump() == load_config().model_dump()


BOMB = "a: &a [x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n"
    for old, new in zip("abcdefghijk", "bcdefghijkl", strict=True)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("view: {color: tint}", "unknown key 'view.color'. Did you mean 'view.colour'"),
        ("ouptut: a.mp4", "Did you mean 'output'"),
        ("balance: 1", "Did you mean 'fusion.balance'"),
        ("fusion: {levels: [{directoins: 2}]}", "Did you mean 'fusion.levels.0.directions'"),
        ("fusion: {balance: 2}", "fusion.balance is 2, but .* 1"),
        ("fusion: {balance: .nan}", "fusion.balance"),
        ("ir: {crop: [1, 2]}", "X,Y,WIDTH,HEIGHT"),
        ("preset: best", "no preset 'best'"),
        ("version: 2", "version is 2"),
        ("watch: {zones: [{name: a, kinds: person}]}", "should be a list, in .square brackets"),
        ("watch: {min_duration: 2s}", "is '2s', but it should be a plain number"),
        ("view: tint", "view is 'tint', but it should hold keys"),
        ("ir: a\nvis: b\nir: c", "line 3: the key 'ir' appears twice"),
        ("view:\n\tcolour: tint", "line 2: there is a tab"),
        (r'ir: "C:\Users\a.mp4"', "single quotes"),
        (r'ir: "clips\new.mp4"', "single quotes"),
        ("ir: été".encode("cp1252"), "Save it as UTF-8"),
        ("- a\n- b", "should hold settings"),
        ("ir: !!python/object/apply:os.getcwd []", "constructor"),
        (BOMB, "counting aliases"),
        ("ir: &a [*a]", "counting aliases"),
        ("ir: " + "[" * 5000, "nested too deeply"),
        ("#" * 1_000_001, "over 1 MB"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_a_fault_names_the_file_and_the_cause(load, content, message):
    with pytest.raises(InputError, match=rf"job\.yaml.*{message}"):
        load(content, assignments=["view.layout=fused"] if "colo" in str(content) else [])


def test_a_fault_in_an_assignment_is_not_blamed_on_the_file(load):
    with pytest.raises(InputError, match=r"^--set: unknown key 'view\.layot'"):
        load(JOB, assignments=["view.layot=fused"])


@given(st.lists(st.sampled_from([*"[]{}:,-?&*!\n \"'a1", "ir", "view", "crop", "preset", ": "])))
def test_no_text_gives_anything_but_a_config_or_a_message(tmp_path_factory, pieces):
    path = tmp_path_factory.mktemp("config") / "job.yaml"
    path.write_text("".join(pieces))
    try:
        outcome = load_config(path).paths
    except InputError as error:
        outcome = error
    assert str(path) in str(outcome)


@pytest.mark.parametrize("path", sorted((Path(__file__).parents[2] / "configs").glob("*.yaml")))
def test_the_examples_are_valid(path):
    config = load_config(path)
    assert all(pair.ir.source and pair.vis.source for pair in config.cameras.values() or [config])


def test_every_key_has_a_description():
    schema = type(load_config()).model_json_schema()
    for section in (schema, *schema["$defs"].values()):
        for key, field in section.get("properties", {}).items():
            assert "description" in field or "$ref" in str(field), key
