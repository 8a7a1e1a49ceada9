import numpy as np
import pytest

from streamfuse import Fuser, InputError
from testbed.targets import SHAPE, texture


def halves():
    ir, vis = texture(0, 100, 25), texture(1, 100, 25)
    ir[:, SHAPE[1] // 2 :], vis[:, : SHAPE[1] // 2] = 100, 100
    return ir, vis


@pytest.mark.parametrize(
    ("preset", "subbands"), [("standard", 5), ("fast", 3), ("mchmm", 12), ("nss", 36)]
)
def test_each_subband_has_a_row_that_shows_who_won(preset, subbands):
    fuser = Fuser(preset, keep_maps=True)
    fuser(*halves())
    picture = fuser.maps()
    assert picture.shape == (subbands * 260, 6 * 322)
    for row in np.split(picture, subbands):
        decision = row[20:, -321:-1]
        assert decision[:, :120].mean() > 200
        assert decision[:, 200:].mean() < 55


def test_keeping_maps_changes_no_pixel():
    keeping, plain = Fuser(keep_maps=True), Fuser()
    for _ in range(3):
        assert np.array_equal(keeping(*halves()), plain(*halves()))


def test_maps_have_to_be_asked_for():
    fuser = Fuser()
    fuser(*halves())
    with pytest.raises(InputError, match="keep_maps=True"):
        fuser.maps()
