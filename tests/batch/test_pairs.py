import shutil

import pytest

from streamfuse.batch import find_pairs, read_list
from streamfuse.errors import InputError


def pairing(root, ir, vis=None):
    folders = root / "ir", root / ("ir" if vis is None else "vis")
    for folder, names in zip(folders, (ir, vis or ""), strict=True):
        for name in names.split():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).touch()
    return find_pairs(*folders)


def names(found):
    return [(pair.ir.name, pair.vis.name, pair.name) for pair in found.pairs]


@pytest.mark.parametrize(
    ("ir", "vis", "name"),
    [
        ("a.mkv", "A.MP4", "A"),
        ("DJI_0001_T.JPG", "DJI_0001_W.JPG", "DJI_0001"),
        ("x_t.jpg", "X_V.jpg", "X"),
        ("x_IR.tiff", "x_vis.png", "x"),
        ("x-ir.mp4", "x_RGB.mov", "x"),
        ("x_ir.mp4", "x.mp4", "x"),
        ("ir_7.png", "vis_7.png", "7"),
        ("gate_w.mp4", "gate_w.mp4", "gate_w"),
        ("cafe\u0301.png", "caf\u00e9.png", "caf\u00e9"),
        (
            "DJI_20240309123059_0007_T.JPG",
            "DJI_20240309123100_0007_V.JPG",
            "DJI_20240309123100_0007",
        ),
    ],
)
def test_partners(tmp_path, ir, vis, name):
    assert names(pairing(tmp_path, ir, vis)) == [(ir, vis, name)]


def test_leftovers_ambiguity_strays_and_subfolders(tmp_path):
    found = pairing(
        tmp_path,
        "a_T.jpg b.mp4 van/c.mp4 bus/c.mp4 alone.png ._b.mp4 Thumbs.db",
        "a_W.jpg a_V.jpg b.mp4 b.jpg van/c.mp4 bus/c.mp4 notes.txt",
    )
    assert [pair.name for pair in found.pairs] == ["b", "bus/c", "van/c"]
    assert [path.name for path in found.leftovers] == ["alone.png", "b.jpg"]
    assert [[p.name for p in group] for group in found.ambiguous] == [
        ["a_T.jpg", "a_V.jpg", "a_W.jpg"]
    ]


def test_both_cameras_in_one_folder(tmp_path):
    found = pairing(tmp_path, "1_T.JPG 1_W.JPG 1_Z.JPG 2_T.JPG")
    assert names(found) == [("1_T.JPG", "1_W.JPG", "1")]
    assert sorted(path.name for path in found.leftovers) == ["1_Z.JPG", "2_T.JPG"]


def test_dji_shots_of_different_flights_do_not_pair(tmp_path):
    assert not pairing(
        tmp_path, "DJI_20240309100000_0001_T.JPG", "DJI_20240309110000_0001_V.JPG"
    ).pairs


@pytest.mark.parametrize(
    "shots",
    [
        ["DJI_20250530121638_0003_T DJI_20250530121639_0003_Z"],
        ["DJI_20250530121638_0003_T DJI_20250530121639_0003_W DJI_20250530121638_0003_Z"],
        ["DJI_20250530235959_0003_T DJI_20250531000000_0003_V"],
        ["DJI_20250530121638_0003_T_pylon7 DJI_20250530121639_0003_V_pylon7"],
        ["DJI_0001_T DJI_0001_W DJI_0001_Z", "DJI_0002_T DJI_0002_Z"],
        ["DJI_0001_R DJI_0002", "DJI_0003_R DJI_0004 DJI_0005", "DJI_0006_R DJI_0007"],
        [
            "DJI_20250530100000_0001_T DJI_20250530100001_0001_V",
            "DJI_20250530110000_0001_T DJI_20250530110001_0001_V",
        ],
    ],
)
def test_a_card_pairs_by_itself(tmp_path, shots):
    """Each shot's first two files are partners."""
    files = [[f"{stem}.JPG" for stem in shot.split()] for shot in shots]
    found = pairing(tmp_path, " ".join(f"DCIM/{name}" for shot in files for name in shot))
    assert [[pair.ir.name, pair.vis.name] for pair in found.pairs] == [each[:2] for each in files]
    assert [path.name for path in found.leftovers] == [name for each in files for name in each[2:]]
    assert find_pairs(tmp_path / "ir") == found


def test_the_next_number_is_taken_only_from_a_shared_counter(tmp_path):
    found = pairing(tmp_path / "a", "DJI_0001_R.JPG DJI_0002_R.JPG", "DJI_0001.JPG DJI_0002.JPG")
    assert [pair.vis.stem for pair in found.pairs] == [pair.ir.stem[:-2] for pair in found.pairs]
    assert len(found.pairs) == 2
    assert not pairing(tmp_path / "dashcam", "REC_0001_R.MP4 REC_0002.MP4").pairs


@pytest.mark.parametrize(
    ("ir", "vis", "expected"),
    [
        ("card/*_T.JPG", "card/*_Z.JPG", [("1_T.JPG", "1_Z.JPG", "1_Z")]),
        ("card/*_T.JPG", "card", [("1_T.JPG", "1_W.JPG", "1")]),
        ("**/*.JPG", None, [("1_T.JPG", "1_W.JPG", "card/1")]),
        ("*/lwir/*.png", "*/day/*", [("a.png", "a.jpg", "mon/a"), ("a.png", "a.jpg", "tue/a")]),
    ],
)
def test_patterns(tmp_path, ir, vis, expected):
    pairing(
        tmp_path,
        "card/1_T.JPG card/1_W.JPG card/1_Z.JPG out/.streamfuse/lock out/2_T.JPG out/2_W.JPG "
        "mon/lwir/a.png mon/day/a.jpg tue/lwir/a.png tue/day/a.jpg",
    )
    root = tmp_path / "ir"
    assert names(find_pairs(root / ir, vis and root / vis)) == expected


def test_a_pattern_that_matches_nothing_is_named(tmp_path):
    with pytest.raises(InputError, match=r"No video or image matches .*\*_T.jpg"):
        find_pairs(tmp_path / "*_T.jpg", tmp_path)


def test_raw_recordings_and_tables_pair_and_logs_are_ignored(tmp_path):
    found = pairing(tmp_path, "a.seq b.csv c.csv c.tiff log.csv", "a.mp4 b.jpg c.jpg gps.csv")
    assert [pair.ir.name for pair in found.pairs] == ["a.seq", "b.csv", "c.tiff"]
    assert (found.leftovers, found.ambiguous) == ([], [])


def test_a_file_that_holds_both_views_is_its_own_pair(tmp_path, shared):
    photo = (shared / "field/real/flir_c2_panel.jpg").read_bytes()
    for name in ("FLIR1.jpg", "FLIR2.jpg", "IR_1.jpg", "IR_2.jpg"):
        (tmp_path / name).write_bytes(photo)
    (tmp_path / "cut.jpg").write_bytes(photo[:5000])
    shutil.copy(shared / "field/made/two_tracks/both.mkv", tmp_path)
    shutil.copy(shared / "field/real/iron_palette.jpg", tmp_path)
    found = find_pairs(tmp_path)
    assert [pair.name for pair in found.pairs] == ["both", "cut", "FLIR1", "FLIR2", "IR_1", "IR_2"]
    assert all(pair.ir == pair.vis for pair in found.pairs)
    assert [path.name for path in found.leftovers] == ["iron_palette.jpg"]


@pytest.mark.parametrize(
    "text",
    [
        "ir,vis\nt/é 1.mp4,v/é 1.mp4\n",
        "\ufeffIR;Vis;Note\r\nt\\é 1.mp4;v\\é 1.mp4;foggy, wet\r\n;;\r\n",
        'sep=,\nFleet list,,\n\nVisible file, Thermal file\n "v/é 1.mp4" , t/é 1.mp4 ',
        "ir\tvis\toutput\rt/é 1.mp4\tv/é 1.mp4\t\r",
    ],
)
def test_a_list_as_spreadsheets_save_it(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode())
    (pair,) = read_list(tmp_path / "list.csv").pairs
    assert (pair.ir, pair.vis, pair.name) == (tmp_path / "t/é 1.mp4", tmp_path / "v/é 1.mp4", "é 1")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a.mp4,b.mp4", "no heading"),
        (b"ir,vis\n\na.mp4,", "line 3: vis is empty"),
        (b"ir,vis,output\na.mp4,b.mp4,../c", "within the output folder"),
        (b"ir,vis,output\na.mp4,b.mp4,.streamfuse/lock", "within the output folder"),
        (b"ir,thermal,vis", "two columns"),
        ("ir,vis\né,b".encode("cp1252"), "CSV UTF-8"),
        ("ir,vis".encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_list_that_cannot_be_used(tmp_path, content, message):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_list(tmp_path / "list.csv")


def test_linked_subfolders_are_searched_once(tmp_path):
    pairing(tmp_path / "disk", "a.mp4", "a.mp4")
    pairing(tmp_path, "bus/b.mp4", "bus/b.mp4")
    for side in ("ir", "vis"):
        (tmp_path / side / "van").symlink_to(tmp_path / "disk" / side)
        (tmp_path / side / "alias").symlink_to("bus")
        (tmp_path / "disk" / side / "loop").symlink_to(tmp_path)
    found = find_pairs(tmp_path / "ir", tmp_path / "vis")
    assert ([pair.name for pair in found.pairs], found.leftovers) == (["bus/b", "van/a"], [])
