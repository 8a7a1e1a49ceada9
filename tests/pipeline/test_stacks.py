"""The kinds focus and medical on files."""

import json
import shlex
from pathlib import Path

import cv2
import numpy as np
import pytest

from streamfuse import Fuser, InputError, free_memory, fuse, fuse_stack
from streamfuse.cli.main import app
from streamfuse.pipeline import fuse_stacks, load_config
from testbed.pictures import psnr
from tests.clips import colour_texture, texture, write_clip
from tests.fusion.scenes import focus_stack

SHARP, STACK = focus_stack(3, colour=True)


def run(command):
    app([*shlex.split(command), "--device", "cpu"], standalone_mode=False)


def read(name):
    return cv2.imread(str(name), cv2.IMREAD_UNCHANGED)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pictures = {"thermal.png": texture(0), "camera.png": texture(1), "ct.png": texture(2)}
    for name, image in zip(("near", "middle", "far"), STACK, strict=True):
        pictures |= {f"{name}.jpg": image, f"stack/{name}.png": image}
    for name, image in (("mri", texture(3)), ("pet", colour_texture())):
        pictures |= {f"{name}.png": image, f"{name}/1.png": image, f"{name}/2.png": image[::-1]}
    for name, image in pictures.items():
        Path(name).parent.mkdir(exist_ok=True)
        cv2.imwrite(name, image)
    return set(tmp_path.rglob("*"))


def test_a_stack_of_files_is_what_the_arrays_give():
    run("fuse 'stack/*.png' --kind focus -o out.png --report report.json")
    assert psnr(read("out.png"), fuse_stack(STACK, device="cpu", channels="bgr")) > 45
    report = json.loads(Path("report.json").read_text())
    assert (report["preset"], report["status"], report["frames"]) == ("nss", "done", 1)


def test_sixteen_bits_are_neither_tone_mapped_nor_cut_to_eight():
    deep = texture(0).astype(np.uint16) * 16 + 5
    cv2.imwrite("deep.tif", deep)
    run("fuse deep.tif deep.tif --kind medical -o out.png")
    np.testing.assert_allclose(read("out.png"), deep, atol=1)


@pytest.mark.parametrize("kind", ["focus", "medical"])
@pytest.mark.parametrize("bits", [12, 16])
def test_an_eight_bit_format_shows_the_bits_in_use(kind, bits):
    deep = texture(0).astype(np.uint16) * 2 ** (bits - 8) + 5
    cv2.imwrite("deep.tif", deep)
    for name in ("out.bmp", "out.JPG", "dark.bmp --set vis.bits=16"):
        run(f"fuse deep.tif deep.tif --kind {kind} --align off -o {name}")
    np.testing.assert_allclose(read("out.bmp"), deep / (2**bits - 1) * 255, atol=0.6)
    np.testing.assert_allclose(read("dark.bmp"), deep / 257, atol=0.6)
    assert read("out.JPG").mean() == pytest.approx(texture(0).mean(), abs=1)


@pytest.mark.parametrize(
    "system",
    [
        {"proc/meminfo": "MemTotal: 9000000 kB\nMemAvailable:    488281 kB"},
        {
            "proc/self/cgroup": "0::/pod/job",
            "sys/fs/cgroup/pod/job/memory.max": "max",
            "sys/fs/cgroup/pod/memory.max": "600000000",
            "sys/fs/cgroup/pod/memory.stat": "anon 100000000",
        },
        {"sys/fs/cgroup/memory/memory.limit_in_bytes": "500000000"},
        {"proc/self/limits": "Max address space  500000000  unlimited  bytes"},
    ],
)
def test_a_stack_that_memory_cannot_hold_is_refused_by_its_first_image(monkeypatch, system):
    for name, text in system.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.setattr(free_memory, "_SYSTEM", Path.cwd())
    large = np.zeros((1000, 2000), np.uint8)
    cv2.imwrite("stack/far.png", large)
    with pytest.raises(InputError, match=r"far\.png needs about 1\.0 GB.*0\.5 GB.* 0\.7 megapix"):
        run("fuse stack --kind focus -o o.png")
    with pytest.raises(InputError, match="2 images of 2000×1000"):
        fuse_stack([large, large], device="cpu")


def test_thermal_stills_are_as_published_and_a_series_is_video():
    ir, vis = texture(0), texture(1)
    run("fuse thermal.png camera.png --preset nss --align off -o out.png")
    np.testing.assert_array_equal(read("out.png"), fuse(ir, vis, "nss", device="cpu"))
    run("fuse 'thermal.p*' 'camera.p*' --fps 9 --preset nss --align off -o out/")
    np.testing.assert_array_equal(read("out/camera.png"), Fuser("nss", "cpu")(ir, vis))


def test_a_kind_brings_nss_unless_a_preset_is_named():
    assert load_config(kind="medical").fusion == load_config(preset="nss").fusion
    assert load_config(kind="medical", preset="fast").fusion == load_config(preset="fast").fusion


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("near.jpg middle.jpg far.jpg -o o.png", "3 inputs, but thermal fusion takes two"),
        ("near.jpg --kind focus -o o.png", "2 to 100 images, not 1"),
        ("near.jpg far.jpg --kind focal -o o.png", "'thermal', 'focus' or 'medical'"),
        ("near.jpg mri.png --kind focus -o o/", "near.jpg is 96×24 but mri.png is"),
        ("mri/ stack/ --kind medical -o o/", "2 images of mri do not match the 3 of stack"),
        ("mri/ pet/ --kind medical -o o.png", "a folder .* for the 2 results"),
        ("mri.png ct.png --kind medical -o o.mp4", "Name an image"),
        ("mri.png ct.png --kind medical -o ct.png --overwrite", "is an input"),
        ("mri.png ct.png --kind medical --colour tint -o o.png", "Leave out the view settings"),
        ("near.jpg far.jpg --kind focus --align auto -o o.png", "Leave out the align settings"),
        ("near.jpg far.jpg --kind focus --fps 9 -o o.png", "Leave out the fps settings"),
        ("mri/ pet/ --kind medical --end 1 -o o/", "Leave out the end settings"),
        ("mri.png ct.png --kind medical", "An output is needed"),
    ],
)
def test_bad_usage_is_refused_and_leaves_nothing(files, arguments, message):
    with pytest.raises(InputError, match=message):
        run(f"fuse {arguments}")
    assert set(Path.cwd().rglob("*")) == files


def test_a_video_or_a_scanners_file_is_no_stack():
    write_clip("clip.mp4", [colour_texture()] * 2)
    Path("scan.dcm").write_bytes(bytes(128) + b"DICM" + bytes(99))
    for name in ("clip.mp4", "scan.dcm"):
        with pytest.raises(InputError, match=f"images, which {name} is not"):
            run(f"fuse {name} ct.png --kind medical -o o.png")


def test_no_page_of_a_tiff_is_dropped_but_its_preview():
    cv2.imwritemulti("slices.tif", [texture(0), texture(1)])
    with pytest.raises(InputError, match=r"slices\.tif holds several pages"):
        run("fuse ct.png slices.tif --kind medical -o o.png")
    cv2.imwritemulti("previewed.tif", [texture(2), texture(2)[::2, ::2]])
    run("fuse ct.png previewed.tif --kind medical -o o.png")
    np.testing.assert_allclose(read("o.png"), texture(2), atol=1)


def write_series(folder, names, images):
    Path(folder).mkdir()
    for name, image in zip(names.split(), images, strict=True):
        cv2.imwrite(f"{folder}/{name}.png", image)


@pytest.mark.parametrize(
    ("first", "second", "match"),
    [
        ("ann bob", "ANN Bob", True),
        ("mri_01 mri_02", "pet1 pet2", True),
        ("ann-a bob-a", "ann-b bob-b", True),
        ("IM-0001-0001 IM-0001-0002", "IM-0002-0001 IM-0002-0002", True),
        ("mri_01 mri_02", "pet_01 pet_03", False),
        ("s11 s12", "s21 s22", False),
        ("ann_mri bob_mri", "ann_pet cat_pet", False),
    ],
)
def test_folders_are_paired_only_where_their_names_agree(first, second, match):
    write_series("a", first, [texture(0)] * 2)
    write_series("b", second, [texture(1)] * 2)
    if match:
        run("fuse a b --kind medical -o o/")
        assert sorted(path.stem for path in Path("o").iterdir()) == first.split()
    else:
        with pytest.raises(InputError, match=r"png does not match b"):
            run("fuse a b --kind medical -o o/")


def test_a_dim_slice_keeps_the_scale_of_its_series():
    scan = texture(0).astype(np.uint16)
    write_series("a", "1 2", [scan * 16, scan * 4])
    write_series("b", "1 2", [texture(0), texture(0) // 4])
    run("fuse a b --kind medical -o o/")
    assert read("o/1.png").mean() / read("o/2.png").mean() == pytest.approx(4, rel=0.05)


def test_one_name_needs_no_list():
    fuse_stacks("stack", "o.png", config=load_config(kind="focus", device="cpu"))
    assert psnr(read("o.png"), fuse_stack(STACK, device="cpu", channels="bgr")) > 45
