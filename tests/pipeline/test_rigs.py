"""Cameras that differ in view, clock and depth, through the whole pipeline."""

import json
import logging

import cv2
import numpy as np
import pytest

from streamfuse.align.geometry import distance, project, resizing, translation
from streamfuse.capture import open_source
from streamfuse.cli.main import app
from streamfuse.compute.cpu.device import CpuDevice
from streamfuse.config.align import AlignSettings
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.pipeline import fuse_streams, load_config
from streamfuse.pipeline.alignment.alignment import Alignment
from streamfuse.pipeline.files.recordings import Recordings
from streamfuse.pipeline.runtime import Pipeline
from streamfuse.pipeline.scoring.triples import by_time
from streamfuse.pipeline.stages.stage import Context
from streamfuse.prepare.placement import Placement
from streamfuse.sample import Sample
from tests.align.world import IR_SIZE, MOUNT, VIS_SIZE, Camera, look, mount
from tests.clips import (
    ArraySource,
    ListSink,
    flat,
    read_frames,
    texture,
    textures,
    write_clip,
    write_folder,
    write_image,
)

SHIFT = {"homography": translation(16, 8), "ir_size": (32, 32), "feather": 0}


def fused(ir, vis, /, **settings):
    sink = ListSink()
    report = fuse_streams(ir, vis, sink, config=load_config(preset="fast", **settings))
    return sink.frames, report


def thermal_alone(ir, vis, /, **settings):
    frames, report = fused(ir, vis, fusion={"balance": 1}, **settings)
    return [frame.to_grey().astype(int) for frame in frames], report


def test_a_slow_deep_thermal_file_meets_a_wider_later_video_with_no_config(tmp_path):
    enlarged = resizing(VIS_SIZE, (960, 540))
    counts = [
        8000 + 6 * f.luma.astype(np.uint16)
        for f in Camera(0, 5, fps=9, start=0.8, walkers=3).frames()
    ]
    pictures = [cv2.resize(f.luma, (960, 540)) for f in Camera(1, 5, fps=12, walkers=3).frames()]
    ir = write_clip(tmp_path / "ir.mkv", counts, fps=9, codec="ffv1", pix_fmt="gray16le")
    vis = write_clip(tmp_path / "vis.mp4", pictures, fps=12, options={"preset": "ultrafast"})
    out, report_file = tmp_path / "out.mp4", tmp_path / "report.json"
    arguments = [ir, vis, "-o", out, "--report", report_file, "--preset", "fast"]
    # This rule draws all warm things bright, so that the picture tells where thermal lies.
    arguments += ["--set", "fusion.low_band.rule=natural"]
    app(["fuse", *map(str, arguments)], standalone_mode=False)

    report = json.loads(report_file.read_text())
    used = report["alignment"]
    assert (used["mapping"], report["working_size"]) == ("found", [480, 270])
    assert used["offset"] == pytest.approx(0.8, abs=0.04)
    assert distance(enlarged @ MOUNT, np.array(used["homography"]), IR_SIZE, (960, 540)) < 3
    assert report["frames_without_thermal"] == 9
    frames = read_frames(out)
    for index in (20, 50):
        picture, visible = frames[index].to_grey().astype(int), pictures[index]
        walkers = cv2.erode((visible < 20).view(np.uint8), np.ones((15, 15))) > 0
        assert np.median(picture[walkers]) > 150
        assert np.abs(picture - visible)[:, :150].mean() < 2


@pytest.mark.parametrize(
    ("ir_size", "vis_size", "zoom", "halvings"),
    [
        ((640, 512), (1920, 1080), 2.1, 1),
        ((640, 512), (3840, 2160), 4.2, 2),
        ((640, 512), (1920, 1080), 1.2, 0),
        ((160, 120), (1920, 1080), 9, 2),
        ((160, 120), (640, 480), 4, 0),
    ],
)
def test_the_working_grid_keeps_thermal_whole_and_enough_pixels(ir_size, vis_size, zoom, halvings):
    settings = AlignSettings(homography=mount(zoom, ir_size=ir_size, vis_size=vis_size))
    assert Placement(settings, ir_size, vis_size, CpuDevice(1)).halvings == halvings


@pytest.mark.parametrize("crop", [False, True])
@pytest.mark.parametrize("halvings", [0, 1, 2])
def test_a_hot_spot_lands_where_the_rig_says(halvings, crop):
    ir, vis = flat(0, *IR_SIZE), flat(0, *VIS_SIZE)
    ir[90:100, 120:130] = 255
    x, y = project(MOUNT, np.array([[124.5, 94.5]]))[0]
    cv2.circle(vis, (round(16 * x), round(16 * y)), 64, 255, -1, shift=4)
    settings = {"halvings": halvings, "align": {"homography": MOUNT, "crop": crop}}
    spots = []
    for balance in (0, 1):
        sources = ArraySource([ir]), ArraySource([vis])
        (frame,), _ = fused(*sources, fusion={"balance": balance}, **settings)
        spots.append(np.argwhere(frame.luma > 128).mean(axis=0))
        assert (frame.width < 210) == crop
    assert spots[0] == pytest.approx(spots[1], abs=0.5)


def test_an_odd_size_does_not_shift_the_far_corner_of_the_working_grid():
    ramp = np.tile(np.arange(201, dtype=np.uint8), (121, 1))
    placement = Placement(AlignSettings(), (201, 121), (201, 121), CpuDevice(1), halvings=3)
    assert placement(ramp)[5, 20:24] == pytest.approx(np.arange(20, 24) * 8 + 3.5, abs=1)


def test_registered_odd_sizes_need_no_weight():
    assert Placement(AlignSettings(), (640, 360), (1921, 1081), CpuDevice(1)).weight is None


def test_a_cropped_output_keeps_its_size_before_and_after_thermal():
    sources = ArraySource([flat(200, 32, 32)] * 2), ArraySource(textures(6))
    frames, report = fused(*sources, align={**SHIFT, "crop": True, "offset": 2 / 30})
    assert ({frame.luma.shape for frame in frames}, report.frames_without_thermal) == (
        {(32, 32)},
        4,
    )


@pytest.mark.parametrize(
    ("clock", "shown"),
    [
        ({"offset": 2}, [None, None, 0, 1, 2]),
        ({"offset": -3}, [3, 4, 5, 6, 7]),
        ({"offset": -30.0, "drift": 0.05}, [29, 30, 30, 31, 32]),
    ],
)
@pytest.mark.parametrize("kind", ["folders", "one file"])
def test_thermal_is_put_on_the_visible_clock(tmp_path, kind, clock, shown):
    count = 40 if kind == "one file" else 5
    ir, vis = [flat(5 * n) for n in range(40)], [flat(250)] * count
    if kind == "folders":
        sources = write_folder(tmp_path / "ir", ir), write_folder(tmp_path / "vis", vis)
        reading = {"ir": {"fps": 1}, "vis": {"fps": 1}}
    else:
        sources = [write_folder(tmp_path / "both", map(np.hstack, zip(ir, vis, strict=True)))] * 2
        reading = {"ir": {"fps": 1, "crop": "left"}, "vis": {"fps": 1, "crop": "right"}}
    pictures, _ = thermal_alone(*sources, align={"mode": "off", **clock}, **reading)
    assert [p[0, 0] for p in pictures[:5]] == [250 if n is None else 5 * n for n in shown]


def test_align_off_stretches_on_request():
    sources = ArraySource([texture(1, 48, 48)]), ArraySource([texture()])
    (picture,), report = thermal_alone(*sources, align="off")
    assert np.abs(picture - cv2.resize(texture(1, 48, 48), (64, 48))).max() <= 2
    assert report.alignment["mapping"] == "off"


def test_unrelated_stills_each_get_their_own_mapping(tmp_path, caplog):
    caplog.set_level(logging.INFO, "streamfuse")
    shifts = [translation(25, 0), translation(4, 0), translation(0, -20), np.eye(3)]
    ir = [look(0, homography=shift, size=VIS_SIZE, seed=n) for n, shift in enumerate(shifts)]
    vis = [look(1, seed=n) for n in range(4)]
    sources = write_folder(tmp_path / "ir", ir), write_folder(tmp_path / "vis", vis)
    pictures, report = thermal_alone(*sources)
    for n in range(3):
        truth = look(0, homography=np.eye(3), size=VIS_SIZE, seed=n)
        assert np.abs(pictures[n] - truth)[30:130, 60:].mean() < 3
    assert np.array_equal(pictures[3], ir[3])
    assert report.alignment == {"mapping": "each pair"}
    assert [line[:3] for line in caplog.messages if "Aligned" in line] == ["0: ", "2: "]
    assert "registered" not in caplog.text


def test_a_still_with_no_answer_borrows_from_the_same_two_cameras(tmp_path, caplog):
    ir, vis = [look(0), look(0, seed=1)], [look(1), look(1, seed=2) // 40]
    pictures, _ = thermal_alone(
        write_folder(tmp_path / "ir", ir), write_folder(tmp_path / "v", vis)
    )
    truth = look(0, homography=np.eye(3), size=VIS_SIZE, seed=1)
    assert np.abs(pictures[1] - truth)[50:130, 110:230].mean() < 5
    assert "1 gives no sure mapping" in caplog.text


def test_a_source_that_is_read_once_is_aligned_by_its_first_pair_and_loses_no_frame():
    frames, report = fused(ArraySource(iter([look(0)] * 3)), ArraySource(iter([look(1)] * 3)))
    assert (len(frames), report.alignment["mapping"]) == (3, "found")


def test_an_alignment_resolved_earlier_is_not_checked_again(tmp_path):
    ir = look(0, homography=translation(25, 0), size=VIS_SIZE)
    paths = write_image(tmp_path / "ir.png", ir), write_image(tmp_path / "vis.png", look(1))
    config = load_config(preset="fast", fusion={"balance": 1}, align={"follow": False})
    sink = ListSink()
    fuse_streams(*paths, sink, config=config, alignment=AlignSettings(offset=0))
    assert np.array_equal(sink.frames[0].luma, ir)


def test_a_mapping_can_arrive_and_change_and_the_working_grid_stays():
    config = load_config(preset="fast", device="cpu")
    alignment = Alignment(config, is_live=True)
    pipeline = Pipeline(Context(config, alignment))
    pair = Sample(0, Frame(0, texture(0, 240, 240)), Frame(0, flat(9, 1280, 960)))
    assert (pipeline(pair).notices, pipeline(pair).warped) == (("Not aligned",), None)
    assert pipeline(Sample(0, None, pair.visible_frame)).fused is not None
    alignment.nudge(0, 0, 1, 0)
    assert pipeline(pair).warped.plane.shape == (480, 640)
    alignment.nudge(0, 0, 0.25, 0)  # On its own, this mapping would be fused at full size.
    warped = pipeline(pair).warped
    assert warped.plane.shape == (480, 640)
    assert np.argwhere(warped.placement.weight).min(axis=0) == pytest.approx([180, 260], abs=1)
    assert pipeline(pair).warped is warped


def test_a_config_wins_over_its_rig_and_a_rig_flag_over_the_config(tmp_path):
    (tmp_path / "rig.yaml").write_text("align: {offset: 1, drift: 0.01}")
    (tmp_path / "job.yaml").write_text("rig: rig.yaml\nalign: {offset: 2}")
    job, flags = tmp_path / "job.yaml", {"rig": tmp_path / "rig.yaml"}
    assert (load_config(job).align.offset, load_config(job).align.drift) == (2, 0.01)
    assert load_config(job, flags=flags).align.offset == 1
    assert load_config(job, flags=flags, assignments=["align.offset=3"]).align.offset == 3
    with pytest.raises(InputError, match=r"job\.yaml is not a rig"):
        load_config(rig=job)


@pytest.mark.parametrize("align", [{}, {"homography": MOUNT, "offset": 1 / 30, "crop": True}])
def test_score_sees_the_thermal_picture_that_was_fused(tmp_path, align):
    ir = write_folder(tmp_path / "ir", [255 - look(0, n / 5, walkers=3) for n in range(4)])
    vis = write_folder(tmp_path / "vis", [look(1, n / 5, walkers=3) for n in range(4)])
    settings = {"thermal": {"palette": "black-hot"}, "align": {**align, "feather": 0}}
    config = load_config(preset="fast", fusion={"balance": 1}, **settings)
    fuse_streams(ir, vis, tmp_path / "out", config=config)
    recordings = Recordings(open_source(ir), open_source(vis), config)
    triples = list(by_time(recordings, open_source(tmp_path / "out"), config, []))
    assert len(triples) == (3 if align else 4)
    assert all(np.array_equal(triple.planes[0], triple.planes[2]) for triple in triples)


@pytest.mark.parametrize("victim", ["mask.png", "rig.yaml"])
def test_no_output_replaces_the_mask_or_the_rig(tmp_path, victim):
    mask = write_image(tmp_path / "mask.png", flat(0) + 255 * (texture() > 250).view(np.uint8))
    (tmp_path / "rig.yaml").write_text("align: {offset: 0}")
    files = {"rig": tmp_path / "rig.yaml", "thermal": {"mask_picture": mask}}
    config = load_config(output={"overwrite": True}, **files)
    sources = ArraySource(textures(1)), ArraySource(textures(1))
    with pytest.raises(InputError, match="is an input"):
        fuse_streams(*sources, ListSink(), config=config, report_file=tmp_path / victim)


def test_a_saved_mapping_does_not_silently_overrule_a_rig(tmp_path):
    mapping = "align: {homography: [[1, 0, 2], [0, 1, 0], [0, 0, 1]]}\n"
    (tmp_path / "rig.yaml").write_text(mapping)
    (tmp_path / "gate.yaml").write_text(f"rig: rig.yaml\n{mapping}")
    with pytest.raises(InputError, match="Delete one of the two"):
        load_config(tmp_path / "gate.yaml")
