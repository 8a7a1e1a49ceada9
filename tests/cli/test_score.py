import csv
import io
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from streamfuse import metrics
from streamfuse.errors import InputError
from streamfuse.pipeline import load_config
from streamfuse.pipeline.scoring import PartlyScoredError, score_streams
from tests.clips import (
    ArraySource,
    colour_texture,
    cut_off,
    texture,
    textures,
    write_clip,
    write_folder,
    write_image,
)

ROLES = ("ir", "vis", "fused")


def run(folder, *arguments):
    command = [sys.executable, "-m", "streamfuse", "score", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=300)


def write_triple(folder, name, seed=0, width=64, height=48):
    ir, vis = texture(seed, width, height), texture(seed + 50, width, height)
    images = ir, vis, ir // 2 + vis // 2
    for role, image in zip(ROLES, images, strict=True):
        write_image(folder / role / name, image)
    return images


def folders(root):
    return [root / role for role in ROLES]


def lossless(path, images, **timing):
    return write_clip(path, images, codec="ffv1", pix_fmt="gray", **timing)


def test_json_of_stills_matches_the_reference_programs(shared):
    with (shared / "reference/metrics/golden.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["case"] == "11_native_lp"]
    result = run(shared, *(rows[0][role] for role in ROLES), "--json")
    expected = {row["metric"]: float(row["value"]) for row in rows}
    assert json.loads(result.stdout) == pytest.approx(expected, abs=1e-4)


def test_the_table_gives_means_over_pairs_of_any_size(tmp_path):
    triples = [write_triple(tmp_path, "a.png"), write_triple(tmp_path, "b.bmp", 1, 81, 50)]
    result = run(tmp_path, *ROLES, "--metrics", "qw, QABF")
    table = {name: float(value) for name, value in map(str.split, result.stdout.splitlines())}
    assert list(table) == ["Qw", "Qabf"]
    assert table["Qabf"] == pytest.approx(np.mean([metrics.qabf(*t) for t in triples]), abs=1e-4)


def test_csv_keeps_file_names_as_text(tmp_path):
    names = ["=1+1.png", "@a.png", "-2.png", " +3.png", 'a,"b";=c.png', "夜.png"]
    for name in names:
        images = write_triple(tmp_path, name)
    header, *rows = csv.reader(io.StringIO(run(tmp_path, *ROLES, "--csv", "-m", "sd").stdout))
    assert header == ["file", "SD"]
    assert {row[0] for row in rows} == {f"'{name}" for name in names[:4]} | set(names[4:])
    assert float(rows[0][1]) == pytest.approx(images[2].std())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*ROLES, "-m", "msssm"], "Did you mean MS_SSIM?"),
        ([*ROLES, "-m", "flicker"], "consecutive frames"),
        ([*ROLES, "--json", "--csv"], "one of them"),
        (["ir", "vis", "missing"], "does not exist"),
        (["ir", "vis", "fused/a.png"], "one picture"),
        (["ir", "vis", "other"], "No file name is in all three"),
        (["ir/a.png", "vis/a.png", "other/z.png"], "192×48 but the visible one is 64×48"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(tmp_path, arguments, message):
    write_triple(tmp_path, "a.png")
    write_image(tmp_path / "other/z.png", texture(0, 192, 48))
    result = run(tmp_path, *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_a_missing_partner_does_not_shift_the_pairs(tmp_path, caplog):
    write_triple(tmp_path, "1.png", 1)
    kept = write_triple(tmp_path, "2.png", 2)
    (tmp_path / "ir/1.png").unlink()
    (tmp_path / "vis/2.png").rename(tmp_path / "vis/2.TIF")
    assert score_streams(*folders(tmp_path), "Qabf") == {"Qabf": metrics.qabf(*kept)}
    assert "Left out 1 name" in caplog.text


def test_a_damaged_image_is_named_and_the_rest_are_scored(tmp_path):
    kept = write_triple(tmp_path, "1.png", 1)
    write_triple(tmp_path, "2.png", 2)
    cut_off(tmp_path / "fused/2.png")
    result = run(tmp_path, *ROLES, "--json", "-m", "Qabf")
    assert result.returncode == 1
    assert "2.png is damaged" in result.stderr
    assert json.loads(result.stdout) == {"Qabf": metrics.qabf(*kept)}


def test_folders_get_flicker_only_when_they_are_said_to_be_frames(tmp_path):
    clips = [textures(3, seed) for seed in range(3)]
    paths = [write_folder(*each) for each in zip(folders(tmp_path), clips, strict=True)]
    expected = pytest.approx(metrics.flicker(*clips))
    assert tuple(score_streams(*paths)) == metrics.NAMES
    assert score_streams(*paths, "flicker")["flicker"] == expected
    config = load_config(ir={"fps": 9}, vis={"fps": 9})
    assert score_streams(*paths, config=config)["flicker"] == expected


def test_videos_are_paired_by_time(tmp_path):
    ir, vis, fused = textures(4, 1), textures(10, 2), textures(10, 3)
    paths = [
        lossless(tmp_path / "ir.mkv", ir, fps=10),
        lossless(tmp_path / "vis.mkv", vis),
        # Every other frame was dropped.
        lossless(tmp_path / "fused.mkv", fused[::2], fps=15),
    ]
    rows, steps = [], []
    means = score_streams(*paths, on_row=rows.append, progress=lambda *step: steps.append(step))
    clips = [ir[round(index / 3)] for index in range(0, 10, 2)], vis[::2], fused[::2]
    assert [row.scores["Qabf"] for row in rows] == list(map(metrics.qabf, *clips))
    assert [row.label for row in rows] == pytest.approx(np.arange(5) / 15, abs=1e-3)
    assert means["flicker"] == pytest.approx(metrics.flicker(*clips))
    assert steps == [(done, 5) for done in range(1, 6)]


def test_a_folder_of_fused_frames_follows_an_uneven_video(tmp_path):
    images = textures(5)
    clip = lossless(tmp_path / "vis.mkv", images, times=[0, 0.03, 0.06, 0.4, 0.43])
    assert score_streams(clip, clip, write_folder(tmp_path / "fused", images), "Q") == {
        "Q": pytest.approx(1)
    }


def test_the_padding_of_an_odd_sized_video_is_ignored():
    image = texture(0, 63, 47)
    source, padded = ArraySource([image]), ArraySource([np.pad(image, (0, 1))])
    assert score_streams(source, source, padded, "Q") == {"Q": pytest.approx(1)}


def test_frames_that_a_source_does_not_cover_are_left_out(caplog):
    short, full = ArraySource(textures(3)), ArraySource(textures(8))
    assert score_streams(short, full, full, "Q") == {"Q": pytest.approx(1)}
    assert "Left out 5 fused frame" in caplog.text


def test_a_cut_off_video_is_named_and_scored_as_far_as_it_goes(tmp_path):
    whole = lossless(tmp_path / "whole.mkv", textures(30))
    broken = cut_off(lossless(tmp_path / "broken.mkv", textures(30)))
    with pytest.raises(PartlyScoredError, match=r"broken\.mkv is cut off") as caught:
        score_streams(whole, whole, broken, "Q")
    assert caught.value.means == {"Q": pytest.approx(1)}


def test_a_picture_too_small_for_a_metric_is_named(tmp_path):
    write_triple(tmp_path, "tiny.png", 0, 32, 32)
    with pytest.raises(InputError, match=r"tiny\.png.*MS_SSIM needs 44"):
        score_streams(*folders(tmp_path))


def test_memory_does_not_grow_with_the_length():
    image, config = texture(0, 160, 120), load_config(threads=1)

    def peak(count):
        sources = [ArraySource(image.copy() for _ in range(count)) for _ in ROLES]
        tracemalloc.start()
        try:
            score_streams(*sources, ["Qabf", "flicker"], config=config)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(300) < 1.5 * peak(30)


def test_colour_and_daylight_are_given_for_the_pictures_that_they_apply_to(tmp_path):
    write_triple(tmp_path, "1 grey.png")
    ir, vis = texture(), colour_texture()
    vis[:20, :20] = 220, 30, 30
    images = ir, vis, ir[..., None] // 2 + vis // 2
    for role, image in zip(ROLES, images, strict=True):
        write_image(tmp_path / role / "2 colour.png", image)
    expected = metrics.score(*images, metrics.COLOUR_NAMES)
    rows = []
    means = score_streams(*folders(tmp_path), on_row=rows.append)
    assert tuple(means) == metrics.NAMES + metrics.COLOUR_NAMES
    assert {name: means[name] for name in expected} == pytest.approx(expected, rel=0.02)
    assert [rows[0].scores[name] for name in expected] == [None, None]


def test_a_grey_video_gets_colour_scores_only_when_asked(tmp_path, caplog):
    clip = write_clip(tmp_path / "grey.mp4", textures(2))
    assert tuple(score_streams(clip, clip, clip)) == (*metrics.NAMES, "flicker")
    assert score_streams(clip, clip, clip, ["colour", "daylight"]) == {"daylight": 0}
    assert "no visible picture has vivid colours" in caplog.text
