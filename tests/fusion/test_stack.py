import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamfuse import InputError, fuse_stack
from testbed.pictures import psnr
from tests.clips import texture
from tests.fusion.scenes import SHAPE, focus_stack, pair, still

GREY = texture(0, *SHAPE[::-1])
COLOUR = np.dstack([texture(seed, *SHAPE[::-1]) for seed in (1, 2, 3)])


def fused(images, *arguments, **options):
    return fuse_stack(images, *arguments, device="cpu", **options)


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("colour", [False, True])
def test_a_focus_stack_is_sharp_everywhere(count, colour):
    sharp, images = focus_stack(count, colour=colour)
    assert psnr(fused(images), sharp) > max(psnr(image, sharp) for image in images) + 8


def test_the_order_of_a_stack_hardly_matters():
    _, images = focus_stack(3)
    assert psnr(fused(images), fused(images[::-1])) > 45


def test_two_grey_images_are_fused_as_a_pair_is():
    np.testing.assert_array_equal(fused(pair(), "medical"), still(*pair(), "nss"))
    np.testing.assert_array_equal(
        fused(pair(), "medical", "mchmm"), fused(pair(), "focus", "mchmm")
    )


def test_colour_follows_the_lumas_choice_even_against_its_own_detail():
    _, (first, second) = focus_stack(2)
    speckle = np.random.default_rng(0).normal(0, 0.05, (*first.shape, 1)) * (1, -0.299 / 0.587, 0)
    lumas = [image / 510 + 0.25 for image in (first, second)]
    result = fused([np.dstack([lumas[0]] * 3), lumas[1][..., None] + speckle])
    tint = result[..., 0] - result[..., 2]
    assert tint[:, :20].std() < 0.2 * tint[:, -20:].std()


@settings(max_examples=4)
@given(st.integers(16, 40), st.integers(16, 40), st.integers(2, 3))
def test_copies_of_one_picture_give_it_back(height, width, count):
    image = COLOUR[:height, :width]
    assert abs(fused([image] * count) - image.astype(int)).max() <= 1


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("stored_as_colour", [False, True])
def test_medical_keeps_the_functional_hue_and_the_fused_luma(order, stored_as_colour):
    pet = cv2.applyColorMap(cv2.GaussianBlur(COLOUR[..., 0], (0, 0), 3), cv2.COLORMAP_JET)
    pet, mri = pet.astype(np.float32) / 255, GREY.astype(np.float32) / 255
    result = fused([np.dstack([mri] * 3) if stored_as_colour else mri, pet][::order], "medical")
    got, wanted = (cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb) for image in (result, pet))
    tints = [(each[..., 1] - 0.5) + 1j * (each[..., 2] - 0.5) for each in (got, wanted)]
    coloured = abs(tints[0]) > 0.01
    assert coloured.mean() > 0.8
    assert abs(np.angle(tints[0][coloured] / tints[1][coloured])).max() < 0.01
    assert np.corrcoef(np.diff(got[..., 0]).ravel(), np.diff(mri).ravel())[0, 1] > 0.8


def test_the_result_has_the_deepest_type_and_the_channel_order_given():
    _, images = focus_stack(2, colour=True)
    deep = fused([images[0], images[1] * np.uint16(257)])
    assert deep.dtype == np.uint16
    assert psnr(deep, fused(images)) > 45
    assert psnr(fused([i[..., ::-1] for i in images], channels="bgr")[..., ::-1], deep) > 45


@pytest.mark.parametrize("bits", [8, 10, 12])
@pytest.mark.parametrize("other", [COLOUR, COLOUR * np.uint16(257)], ids=["8", "16"])
def test_a_scan_counts_in_full_however_few_of_16_bits_it_uses(bits, other):
    scan = np.rint(GREY * ((2**bits - 1) / 255)).astype(np.uint16)
    assert psnr(fused([scan, other], "medical"), fused([GREY, COLOUR], "medical")) > 35


def test_scans_of_12_bits_give_12_bits():
    scans = [(image > 128) * np.uint16(4095) for image in (GREY, COLOUR[..., 0])]
    assert fused(scans, "medical").max() == 4095


def test_the_images_may_come_from_a_generator():
    np.testing.assert_array_equal(fused(image for image in pair()), fused(pair()))


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        ([GREY], {}, "2 to 100 images, not 1"),
        ([GREY] * 101, {}, "not 101"),
        ([np.broadcast_to(GREY[0, 0], (8000, 8000))] * 3, {}, "64.0 megapixels are over"),
        ([GREY, GREY[1:]], {}, "64×48 but image 2 is 64×47"),
        ([GREY, GREY * np.nan], {}, "image 2 holds NaN"),
        ([GREY, GREY * 1.0], {}, "not within 0..1"),
        ([GREY] * 2, {"kind": "thermal"}, "'focus' or 'medical'"),
        (GREY, {"kind": GREY}, "in one list"),
        ([GREY] * 2, {"bits": [12]}, "8 to 16 for each image"),
        ([COLOUR] * 2, {"low_rule": np.maximum}, "two grey images"),
        ([GREY] * 2, {"settings": {"balance": 1}}, "balance"),
        ([GREY] * 3, {"preset": "mchmm"}, "Use the preset nss"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_a_clear_error(images, options, message):
    with pytest.raises(InputError, match=message):
        fused(images, **options)
