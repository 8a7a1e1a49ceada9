import codecs
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamfuse.config.editing import set_keys
from streamfuse.config.files import parse_yaml
from streamfuse.errors import InputError, StreamfuseError
from streamfuse.pipeline import load_config

VALUES = {"homography": [[1.0, 0.0, 2.5], [0.0, 1.0, 1e-05], [0.0, 0.0, 1.0]], "ir_size": [64, 48]}
EXAMPLES = sorted(Path(__file__).parents[2].glob("configs/*.yaml"))
RIG = """\
# The gate, café side
align:
    # by hand
    homography:
    - [1, 0, 0]
    - [0, 1, 0]
    - [0, 0, 1]
    # keep this
    offset: 0.10  # and this

record: 0117_1605
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")],
)
def test_every_other_byte_stays(tmp_path, newline, mark, encoding):
    def saved(text):
        return mark + text.replace("\n", newline).encode(encoding)

    path, link = tmp_path / "rig.yaml", tmp_path / "link.yaml"
    path.write_bytes(saved(RIG))
    path.chmod(0o640)
    link.symlink_to(path)
    set_keys(link, "align", VALUES)
    rows = RIG[RIG.index("\n    - [1") : RIG.index("\n    # keep")]
    expected = RIG.replace(rows, " [[1.0, 0.0, 2.5], [0.0, 1.0, 1.0e-05], [0.0, 0.0, 1.0]]")
    assert path.read_bytes() == saved(
        expected.replace("and this", "and this\n    ir_size: [64, 48]")
    )
    assert (path.stat().st_mode & 0o777, link.is_symlink()) == (0o640, True)
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    "align", ["", "align: auto\n", "align:\n", "align: {crop: true}\n", "align:\n  crop: true\n"]
)
@pytest.mark.parametrize("is_last", [True, False])
def test_any_form_of_the_section(tmp_path, align, is_last):
    path = tmp_path / "gate.yaml"
    path.write_text(f"threads: 3\n{align}".rstrip() if is_last else f"{align}threads: 3\n")
    set_keys(path, "align", VALUES)
    config = load_config(path)
    assert (config.threads, config.align.homography[0][2]) == (3, 2.5)
    assert config.align.crop == ("crop" in align)


@pytest.mark.parametrize(
    "text", ["other: &same {crop: true}\nalign: *same\n", "align: [\n", "- a\n"]
)
def test_a_file_that_cannot_be_edited_is_left_alone(tmp_path, text):
    path = tmp_path / "gate.yaml"
    path.write_text(text)
    with pytest.raises((StreamfuseError, InputError), match=r"gate\.yaml"):
        set_keys(path, "align", VALUES)
    assert path.read_text() == text


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_example_config_keeps_every_line_that_is_not_set(tmp_path, example):
    path = tmp_path / example.name
    path.write_bytes(example.read_bytes())
    set_keys(path, "align", {"added": 1})
    before, after = (file.read_text().splitlines() for file in (example, path))
    after.remove("  added: 1")
    assert after in (before, [*before, "align:"])


@pytest.mark.parametrize(
    "value", ["True", "~", "off", "+1e3", "0o17", "1_000", ".50", "0:12:30", "'a'", '"a"', "C:\\x"]
)
def test_other_values_keep_their_spelling(tmp_path, value):
    path, text = tmp_path / "gate.yaml", f"# Above the start\n---\nother: {value}\n"
    path.write_text(text)
    set_keys(path, "align", VALUES)
    assert path.read_text().startswith(text)


OLD_VALUES = [
    "",
    " 1",
    " [1, 2]  # beside",
    " [[1],\n    [2]]",
    "\n  - 1\n  - 2",
    "  # beside\n    - [1]\n    - [2]",
    "\n    - [1]  # beside",
    "\n    - ir: [1, 2]\n      vis: 3",
    "\n    - {ir: 1}",
]


@settings(max_examples=200)
@given(
    st.dictionaries(st.sampled_from([*VALUES, "crop"]), st.sampled_from(OLD_VALUES)),
    st.sampled_from(["", "\n"]),
    st.sampled_from(["", "threads: 3\n"]),
)
def test_comment_lines_stay_and_a_second_save_changes_nothing(tmp_path_factory, old, gap, last):
    entries = "".join(f"{gap}  # On {key}\n  {key}:{value}\n" for key, value in old.items())
    text = f"# Top\nalign:\n{entries}{gap}# Below\n{last}"
    path = tmp_path_factory.mktemp("saved") / "gate.yaml"
    path.write_text(text)
    set_keys(path, "align", VALUES)
    saved = path.read_text()

    def comments(text):
        return [line for line in text.splitlines() if line.lstrip().startswith("#")]

    assert comments(saved) == comments(text)
    assert parse_yaml(saved, "")["align"]["ir_size"] == VALUES["ir_size"]
    set_keys(path, "align", VALUES)
    assert path.read_text() == saved
