"""The NSCT and the rules of NSS, against their definitions written out plainly in float64."""

import cv2
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from streamfuse import Fuser, InputError, fuse
from streamfuse.compute.cpu.device import CpuDevice
from streamfuse.compute.float64 import Float64Device
from streamfuse.config.fusion import preset_settings
from streamfuse.fusion.rules.nss.patches import Patches
from streamfuse.fusion.rules.nss.pursuit import pursue
from streamfuse.fusion.transforms.pkva import MARGIN
from streamfuse.metrics import score
from testbed.pictures import psnr
from tests.fusion.scenes import SHAPE, pair, quick_fuser, still, video
from tests.fusion.test_transform import noise, transform

NSS = preset_settings("nss")
SPARSE = {"low_band": {"rule": "sparse"}}
LADDER = (0.63, -0.193, 0.0972, -0.0526, 0.0272, -0.0144)


def diamond(a, b):
    def ladder(w):
        return 2 * sum(v * np.cos((k + 0.5) * w) for k, v in enumerate(LADDER))

    return ladder(a + b) * ladder(a - b)


def node_response(r, c, stage, k):
    if stage < 3:
        return diamond(r, c + np.pi) if stage == 1 else diamond(r - c, r + c + np.pi)
    h = 2 ** (stage - 2)
    x, y = (r, c) if k < h else (c, r)
    a, b = h * x + 2 * (2 * (k % h // 2) - h / 2 + 1) * y, 2 * y
    return diamond(a, a + b + np.pi) if k % 2 else diamond(a + np.pi, b - a)


def plain_subbands(image):
    """By level and direction, on the picture mirrored to twice its height and width."""
    height, width = image.shape
    low = np.fft.fft2(np.pad(image, [(0, height), (0, width)], "symmetric"))
    r, c = np.meshgrid(*(2 * np.pi * np.fft.fftfreq(n) for n in low.shape), indexing="ij")
    for j, stages in enumerate((4, 3, 3, 2)):
        m = (np.cos(2**j * r / 2) * np.cos(2**j * c / 2)) ** 2
        bands = [low * (1 - m) ** 2 * (3.920696419656004 - 2.920696419656004 * (1 - m))]
        low = low * m**2 * (8.92698547751137 - 14.77466737467874 * m + 6.84768189716737 * m**2)
        for stage in range(1, stages + 1):
            responses = (node_response(r, c, stage, k) for k in range(len(bands)))
            bands = [
                band * gain
                for band, d in zip(bands, responses, strict=True)
                for gain in ((1 + d) / 2, 1 - d * (1 + d) / 2)
            ]
        yield np.fft.ifft2(bands).real[:, :height, :width]


def test_the_subbands_are_those_of_the_definition():
    # At this size the margins make up exactly the mirrored picture.
    images = noise((2 * MARGIN, 2 * MARGIN))
    levels, _ = transform(CpuDevice(1), NSS, images)
    for level, expected in zip(levels, plain_subbands(images[0]), strict=True):
        np.testing.assert_allclose(level[:, 0, MARGIN:-MARGIN, MARGIN:-MARGIN], expected, atol=0.01)


def test_each_of_16_subbands_answers_to_its_own_wedge():
    slopes = (np.arange(8) - 3.5) / 4
    waves = [*((1, slope) for slope in slopes), *((slope, 1) for slope in slopes)]
    y, x = np.indices((64, 64))
    gratings = np.array([128 + 100 * np.cos(2.2 * (r * y + c * x)) for r, c in waves])
    finest = preset_settings("nss", {"levels": [{"directions": 16}]})
    subbands = [transform(CpuDevice(1), finest, two)[0][0] for two in np.split(gratings, 8)]
    energies = np.square(np.hstack(subbands)[..., 56:72, 56:72]).sum(axis=(2, 3))
    assert sorted(energies.argmax(axis=0)) == list(range(16))
    assert (energies.max(axis=0) / energies.sum(axis=0)).min() > 0.5


@pytest.mark.parametrize("directions", [1, 2])
def test_few_directions_give_the_picture_back_too(directions):
    fusion, images = (
        preset_settings("nss", {"levels": [{"directions": directions}]}),
        noise((17, 40)),
    )
    assert abs(transform(Float64Device(), fusion, images)[1] - images).max() < 1e-6


def test_directions_that_the_tree_cannot_make_are_refused():
    with pytest.raises(InputError, match="1, 2, 4, 8 or 16 directions"):
        Fuser("nss", settings={"levels": [{"directions": 6}]})


def plain_sml(ir, vis):
    def sml(bands):
        p = np.pad(bands.astype(float), [(0, 0), (2, 2), (2, 2)], "symmetric")
        ml = abs(np.diff(p, 2, axis=1))[..., 1:-1] + abs(np.diff(p, 2, axis=2))[:, 1:-1]
        return sliding_window_view(ml**2, (3, 3), axis=(1, 2)).sum(axis=(3, 4))

    return np.where(sml(ir) >= sml(vis), ir, vis)


def test_the_largest_sml_wins():
    assert psnr(still(*pair(), "nss"), still(*pair(), "nss", high_rule=plain_sml)) > 70


def plain_pursuit(atoms, patches):
    support, alpha, left = [], np.zeros((0, len(patches))), patches.T
    while len(support) < 8 and (left**2).sum(axis=0).max() >= 0.01:
        support.append(abs(atoms.T @ left).sum(axis=1).argmax())
        alpha = np.linalg.lstsq(atoms[:, support], patches.T)[0]
        left = patches.T - atoms[:, support] @ alpha
    return abs(alpha).sum(axis=0), left.T


@pytest.mark.parametrize("sources", [2, 3])
def test_the_pursuit_is_greedy_least_squares_on_one_support(sources):
    rng = np.random.default_rng(0)
    atoms = rng.normal(size=(12, 30))
    atoms /= np.linalg.norm(atoms, axis=0)
    # From flat, through done after a few atoms, to stopped by the cap.
    patches = rng.normal(size=(sources, 12, 40)) * np.geomspace(0.005, 50, 40)
    code = pursue(np, atoms.astype(np.float32), patches.astype(np.float32))
    for position in range(40):
        norms, residuals = plain_pursuit(atoms, patches[..., position])
        np.testing.assert_allclose(code.norms[:, position], norms, rtol=1e-3)
        np.testing.assert_allclose(code.residuals[..., position], residuals, atol=1e-3)


@pytest.mark.parametrize("shape", [(8, 8), (9, 20), (21, 16), (3, 5), (1, 1)])
def test_patches_reach_the_last_row_and_column_and_paste_back(shape):
    plane, patches = noise(shape)[0].astype(np.float32), Patches(np, shape, 2)
    identity = np.eye(patches.side**2, dtype=np.float32)
    cut = patches.cut(plane, identity)
    np.testing.assert_array_equal(cut[:, -1], plane[-patches.side :, -patches.side :].ravel())
    np.testing.assert_allclose(patches.paste(cut, identity), plane, atol=1e-3)


# The smooth rule leaves the flat source its floor: about 1 part in 50 of their 150 grey levels.
@pytest.mark.parametrize(("rule", "off_by"), [("sparse", 1), ("smooth", 5)])
def test_the_low_band_takes_the_brightness_of_the_source_with_contrast(rule, off_by):
    waves = np.broadcast_to(180 + 40 * np.sin(np.arange(64) / 8), SHAPE).astype(np.uint8)
    flat, settings = np.full(SHAPE, 30, np.uint8), {"low_band": {"rule": rule}}
    for sources in ((waves, flat), (flat, waves)):
        assert abs(still(*sources, "nss", settings=settings) - waves.astype(int)).mean() < off_by


def test_between_flat_sources_the_last_wins():
    dark, light = (np.full(SHAPE, level, np.uint8) for level in (30, 200))
    np.testing.assert_array_equal(still(light, dark, "nss"), dark)


def test_stills_are_as_published_and_video_is_smooth():
    ir, vis = pair()
    sparse, smooth = (
        still(ir, vis, "nss", settings={"low_band": {"rule": rule}})
        for rule in ("sparse", "smooth")
    )
    np.testing.assert_array_equal(still(ir, vis, "nss"), sparse)
    np.testing.assert_array_equal(quick_fuser("nss")(ir, vis), smooth)
    assert psnr(sparse, smooth) < 45


def brightness_change(fuser):
    blurred = [cv2.GaussianBlur(fuser(ir, vis) * 1.0, (0, 0), 8) for ir, vis in video(6)]
    return abs(np.diff(blurred, axis=0)).mean()


def test_brightness_holds_still_on_video():
    assert brightness_change(quick_fuser("nss")) < 0.3
    assert brightness_change(quick_fuser("nss", settings=SPARSE)) < 0.3
    assert brightness_change(quick_fuser("nss", settings={"warm_start": False})) > 0.6


def test_the_dictionary_is_kept_until_a_cut():
    fuser, dictionaries = quick_fuser("nss", settings=SPARSE), []
    for frames in video(3) + video(2, seed=1):
        fused = fuser(*frames)
        dictionaries.append(fuser.engine.method.low_rule._dictionary)
        if len(dictionaries) == 4:
            np.testing.assert_array_equal(fused, still(*frames, "nss"))
    assert [each is dictionaries[0] for each in dictionaries] == [True] * 3 + [False] * 2
    assert dictionaries[3] is dictionaries[4]


def test_a_fade_from_black_gets_its_dictionary_without_a_cut():
    fuser = quick_fuser("nss", settings=SPARSE)
    for gain in (0, 0.01, 0.02):
        fuser(*((frame * gain).astype(np.uint8) for frame in pair()))
    assert fuser.cold_frames == 1
    assert fuser.engine.method.low_rule._dictionary is not None


def test_the_sparse_rule_gives_the_same_frames_on_any_number_of_threads():
    one, three = (quick_fuser("nss", "cpu", threads, settings=SPARSE) for threads in (1, 3))
    with three:
        for frames in video(2, (120, 160)):
            np.testing.assert_array_equal(one(*frames), three(*frames))


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("mchmm", {"transform": "nsct"}),
        ("mchmm", {"high_band": {"rule": "sml"}, **SPARSE}),
        ("standard", {"transform": "nsct"}),
        ("standard", {"high_band": {"rule": "sml"}, **SPARSE}),
        ("fast", {"low_band": {"rule": "smooth"}}),
    ],
    ids=str,
)
def test_any_transform_goes_with_any_rule(preset, settings):
    detail = np.random.default_rng(0).integers(-50, 50, (24, 64))
    left = np.arange(64) < 32
    ir, vis = ((100 + detail * half).astype(np.uint8) for half in (left, ~left))
    fuser = quick_fuser(preset, Float64Device(), settings=settings)
    for weight in (None, np.ones(ir.shape)):
        errors = np.delete(fuser(ir, vis, weight=weight) - detail, np.s_[28:36], axis=1)
        assert errors.std() < 5  # The plain average is out by 14 grey levels.


def test_few_subbands_are_in_memory_at_once():
    fuser = quick_fuser("nss")
    fuser(*pair())
    assert sum(map(len, fuser.engine.workspace._planes._spare.values())) < 36


def test_the_infrared_set_scores_as_a_separate_implementation_does(shared):
    expected, scores = {"Qabf": 0.596, "MI": 2.16, "Q_Y": 0.821, "VIF": 0.377}, []
    for path in (shared / "data/mstsr/ir_vis/a").iterdir():
        a, b = (cv2.imread(str(path.parents[1] / side / path.name), 0) for side in "ab")
        scores.append(list(score(a, b, fuse(a, b, "nss", device="cpu"), expected).values()))
    np.testing.assert_allclose(np.mean(scores, axis=0), list(expected.values()), rtol=0.01)
