import json
import shutil

import av
import numpy as np
import pytest

from streamfuse.batch import fuse_batch, tasks
from streamfuse.batch.records import Records
from streamfuse.cli.main import app
from streamfuse.errors import InputError
from streamfuse.pipeline import fuse_streams, load_config
from testbed.pictures import psnr
from tests.clips import beep_time, cut_off, read_frames, texture, textures, write_clip, write_image
from tests.thermal_files import degrees, fff, flir_counts, saved


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("ir", "vis"):
        (tmp_path / name).mkdir()


@pytest.fixture
def stills(tmp_path):
    for seed, name in enumerate("abc"):
        write_image(tmp_path / f"ir/{name}_T.png", texture(seed))
        write_image(tmp_path / f"vis/{name}_W.png", texture(seed + 5))


def config(**settings):
    return load_config(**{"preset": "fast", "align": "off", "threads": 1, **settings})


def run(output="out", chunk=None, video_format=None, **settings):
    options = {"jobs": 1, "chunk": chunk, "video_format": video_format}
    return fuse_batch("ir", "vis", output, config=config(**settings), **options)


def statuses(report):
    return [pair.status for pair in report.pairs]


def test_each_still_is_what_fuse_gives_alone(stills, tmp_path):
    assert statuses(run(preset="standard")) == ["done"] * 3
    fuse_streams("ir/c_T.png", "vis/c_W.png", "c.png", config=config(preset="standard"))
    assert (tmp_path / "out/c.png").read_bytes() == (tmp_path / "c.png").read_bytes()


def test_a_second_run_does_only_what_changed(stills, tmp_path):
    run()
    assert statuses(run(threads=2)) == ["up to date"] * 3
    write_image(tmp_path / "ir/a_T.png", texture(9))
    (tmp_path / "out/b.png").unlink()
    assert statuses(run()) == ["done", "done", "up to date"]
    assert statuses(run(fusion={"balance": 0.7})) == ["done"] * 3
    shutil.copytree("out", "copy", copy_function=shutil.copy)
    assert statuses(run("copy", fusion={"balance": 0.7})) == ["up to date"] * 3


def test_files_that_it_did_not_write_are_kept(stills, tmp_path):
    run()
    mine = [tmp_path / "out" / name for name in ("a.png", "a.partial.png", "notes.txt")]
    for path in mine:
        path.write_text("mine")
    report = run(fusion={"balance": 0.7})
    assert (statuses(report), report.ok) == (["failed", "done", "done"], False)
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert statuses(run(output="out", fusion={"balance": 0.7}))[0] == "failed"
    replaced = fuse_batch("ir", "vis", "out", config=config(output={"overwrite": True}), jobs=1)
    assert replaced.ok
    assert [path.read_bytes() == b"mine" for path in mine] == [False, True, True]


def test_inputs_are_safe_even_with_overwrite(stills, tmp_path):
    with pytest.raises(InputError, match="input folder"):
        run("vis")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.png").symlink_to(tmp_path / "vis/b_W.png")
    report = fuse_batch("ir", "vis", "out", config=config(output={"overwrite": True}), jobs=1)
    assert "is an input" in report.pairs[0].problems[0]


def test_outputs_within_an_input_folder_are_not_taken_for_inputs(stills):
    run("vis/fused")
    assert run("vis/fused").leftovers == []


def test_death_between_the_record_and_the_output_is_made_good(stills, tmp_path, monkeypatch):
    run()
    replace = type(tmp_path).replace

    def die_at_the_output(path, target):
        if target.suffix == ".png" and target.parent.name == "out":
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(type(tmp_path), "replace", die_at_the_output)
        with pytest.raises(KeyboardInterrupt):
            run(fusion={"balance": 0.7})
    assert statuses(run(fusion={"balance": 0.7})) == ["done"] * 3


def test_records_of_a_later_version_and_a_second_batch_are_refused(stills, tmp_path):
    run()
    with Records(tmp_path / "out").locked(), pytest.raises(InputError, match="Another batch"):
        run()
    next(tmp_path.glob("out/.streamfuse/done/*")).write_text('{"version": 3}')
    with pytest.raises(InputError, match="newer"):
        run()


def test_one_bad_pair_does_not_stop_the_rest(stills, tmp_path):
    (tmp_path / "ir/b_T.png").write_text("no image")
    command = ["batch", "ir", "vis", "-o", "out", "--preset=fast", "--report=out/report.json"]
    assert app(command, standalone_mode=False) == 1
    pairs = json.loads((tmp_path / "out/report.json").read_text())["pairs"]
    assert [pair["status"] for pair in pairs] == ["done", "failed", "done"]
    assert "b_T.png is damaged" in pairs[1]["problems"][0]
    assert sorted(path.name for path in tmp_path.glob("out/*.png")) == ["a.png", "c.png"]


def test_a_dry_run_lists_the_pairs_and_writes_nothing(stills, tmp_path, capsys):
    (tmp_path / "pairs.csv").write_text("ir,vis,output\nir/a_T.png,vis/b_W.png,day/x.jpg\n")
    app(["batch", "--list", "pairs.csv", "-o", "out", "--dry-run"], standalone_mode=False)
    assert capsys.readouterr().out == "to do\tir/a_T.png\tvis/b_W.png\tout/day/x.jpg\n"
    assert not (tmp_path / "out").exists()
    assert fuse_batch(pairs="pairs.csv", output="out", config=config()).ok
    assert (tmp_path / "out/day/x.jpg").read_bytes().startswith(b"\xff\xd8")


def write_long_pair(seconds=14, fps=10, **options):
    """Raw thermal whose level keeps moving, so that every slow state matters."""
    count = round(seconds * fps)
    scene = [image.astype(np.uint16) for image in textures(count, seed=1)]
    counts = [8000 + 2 * n + (2 + n // 45) * image for n, image in enumerate(scene)]
    write_clip("ir/a.mkv", counts, fps=fps, codec="ffv1", pix_fmt="gray16le")
    write_clip("vis/a.mp4", textures(count), fps=fps, audio="aac", beep_at=seconds - 1, **options)


def timing(path):
    with av.open(path) as container:
        return [picture.time for picture in container.decode(video=0)], container.duration


@pytest.mark.parametrize(
    ("suffix", "lossless", "cut"),
    [("mkv", True, {}), ("mp4", False, {}), ("mkv", False, {"start": 9.05, "end": 13.5})],
)
def test_chunks_match_one_run_straight_through(suffix, lossless, cut):
    write_long_pair(times=[n * 0.1001 + 0.013 * (n % 3) for n in range(140)])
    settings = config(output={"lossless": lossless}, **cut)
    whole, joined = f"whole.{suffix}", f"out/a.{suffix}"
    fuse_streams("ir/a.mkv", "vis/a.mp4", whole, config=settings)
    report = fuse_batch("ir", "vis", "out", config=settings, jobs=1, chunk=3, video_format=suffix)
    assert report.pairs[0].chunks == (2 if cut else 5)
    assert timing(joined) == timing(whole)
    assert beep_time(joined) == beep_time(whole)
    worst = min(map(psnr, *([f.luma for f in read_frames(path)] for path in (joined, whole))))
    assert worst >= (40 if lossless else 28)


def test_an_interrupted_video_leaves_no_output_and_resumes_by_chunk(tmp_path, monkeypatch):
    write_long_pair(4)
    starts, fuse = [], tasks._fuse

    def stop_at_the_third(*call):
        starts.append(call[3].start)
        if len(starts) == 3:
            raise KeyboardInterrupt
        return fuse(*call)

    monkeypatch.setattr(tasks, "_fuse", stop_at_the_third)
    with pytest.raises(KeyboardInterrupt):
        run(chunk=1)
    assert [path.name for path in (tmp_path / "out").iterdir()] == [".streamfuse"]
    assert run(chunk=1).pairs[0].frames == 40
    assert starts == [0, 1, 2, 2, 3]
    assert not list(tmp_path.glob("out/.streamfuse/work/*"))


def test_a_cut_off_video_is_partial_on_every_run(tmp_path):
    write_clip("ir/a.mkv", textures(100), fps=10)
    cut_off(write_clip(tmp_path / "vis/a.mkv", textures(100), fps=10, codec="ffv1"))
    for _ in range(2):
        (pair,) = run(chunk=2).pairs
        assert (pair.status, len(pair.problems)) == ("partial", 1)
        assert 50 < pair.frames == len(read_frames("out/a.mp4")) < 70


def test_a_video_that_changes_size_is_fused_whole(tmp_path):
    write_clip("ir/a.mkv", textures(40), fps=10)
    halves = [
        write_clip(tmp_path / "half.ts", textures(20, 0, *size), fps=10, times=times).read_bytes()
        for size, times in [
            ((64, 48), [1 + n / 10 for n in range(20)]),
            ((128, 96), [3 + n / 10 for n in range(20)]),
        ]
    ]
    (tmp_path / "vis/a.ts").write_bytes(b"".join(halves))
    (pair,) = run(chunk=1).pairs
    assert (pair.frames, pair.chunks) == (40, 1)
    assert {frame.width for frame in read_frames("out/a.mp4")} == {64}


def test_a_list_may_name_drives(tmp_path):
    for name in ("20240309_120000.mp4", "20240309_180000.mp4"):
        write_clip(f"ir/{name}", textures(20), fps=10)
        write_clip(f"vis/{name}", textures(20), fps=10, audio="aac" if "18" in name else None)
    (tmp_path / "drives.csv").write_text("ir,vis,output\nir,vis,monday\n")
    (pair,) = fuse_batch("drives.csv", output="out", config=config(), jobs=1, chunk=1.5).pairs
    assert (pair.status, pair.chunks, pair.warnings) == ("done", 3, [])
    assert timing("out/monday.mp4")[0] == pytest.approx([n / 10 for n in range(40)])
    assert beep_time("out/monday.mp4")[0] == pytest.approx(2.5, abs=0.003)


@pytest.mark.parametrize(
    "settings",
    [{"output": {"overwrite": True}}, {"output": {"path": "x"}}, {"ir": {"source": "ir"}}],
)
def test_settings_that_change_no_picture_redo_nothing(stills, settings):
    run()
    report = fuse_batch("ir", "vis", "out", config=config(**settings), jobs=1)
    assert statuses(report) == ["up to date"] * 3


def test_a_second_run_replaces_the_report_but_no_other_file(stills, tmp_path):
    call = {"config": config(), "jobs": 1, "report_file": "report.json"}
    for status in ("done", "up to date"):
        fuse_batch("ir", "vis", "out", **call)
        assert json.loads((tmp_path / "report.json").read_text())["pairs"][0]["status"] == status
    (tmp_path / "report.json").write_text('{"pairs": []}')
    with pytest.raises(InputError, match="already exists"):
        fuse_batch("ir", "vis", "out", **call)


def test_an_output_that_names_a_file_is_refused(stills):
    with pytest.raises(InputError, match="fills a folder"):
        run("drive.mp4")


def test_listed_drives_by_pattern_and_by_folder(tmp_path):
    (tmp_path / "2024.03.09").mkdir()
    for name in ("ir/a.mkv", "vis/1F.mp4", "vis/1R.mp4", "2024.03.09/1.mp4"):
        write_clip(name, textures(3), fps=10)
    (tmp_path / "list.csv").write_text("ir,vis,output\nir,vis/*R.mp4,\nir,2024.03.09,march/")

    def listed():
        return fuse_batch(pairs="list.csv", output="ir/out", config=config(), jobs=1)

    assert [(pair.status, pair.output) for pair in listed().pairs] == [
        ("done", "ir/out/vis.mp4"),
        ("done", "ir/out/march/2024.03.09.mp4"),
    ]
    assert statuses(listed()) == ["up to date"] * 2
    write_clip("vis/2R.mp4", textures(3), fps=10)
    assert statuses(listed()) == ["done", "up to date"]


def test_a_pattern_that_the_shell_expanded_is_explained():
    with pytest.raises(InputError, match="Put each pattern in quotes"):
        app(["batch", "1_T.JPG", "2_T.JPG", "1_W.JPG", "-o", "out"], standalone_mode=False)


def test_a_bad_pattern_fails_only_its_pair(stills, tmp_path):
    (tmp_path / "list.csv").write_text("ir,vis\nir,vis/**.xyz\nir/a_T.png,vis/a_W.png")
    assert statuses(fuse_batch(pairs="list.csv", output="out", config=config())) == [
        "failed",
        "done",
    ]


def test_what_is_drawn_on_chunks_is_what_one_run_draws(tmp_path):
    frames = (fff(flir_counts(degrees() + n), time=1e9 + n / 10) for n in range(8))
    saved(tmp_path / "ir/a.seq", b"".join(frames))
    write_clip("vis/a.mp4", textures(8), fps=10)
    settings = config(
        output={"lossless": True},
        view={"colour": "palette", "timestamp": True},
        temperature={"hottest": True, "isotherm": 90, "scale_bar": True, "unit": "F"},
    )
    fuse_streams("ir/a.seq", "vis/a.mp4", "whole.mkv", config=settings)
    report = fuse_batch("ir", "vis", "out", config=settings, jobs=1, chunk=0.4)
    assert (report.pairs[0].chunks, report.pairs[0].warnings) == (2, [])
    for one, other in zip(read_frames("out/a.mkv"), read_frames("whole.mkv"), strict=True):
        assert np.array_equal(one.to_rgb(), other.to_rgb())
