"""The fog preset on streams of video frames."""

from dataclasses import replace

import numpy as np
import pytest

from streamfuse.frame import Frame
from streamfuse.pipeline import load_config
from streamfuse.pipeline.alignment.alignment import Alignment
from streamfuse.pipeline.demo import DEMO_DEFAULTS
from streamfuse.pipeline.runtime import Pipeline
from streamfuse.pipeline.stages.stage import Context
from streamfuse.sample import Sample
from testbed.pictures import psnr
from tests.fusion.street import SHAPE, clear, foggy, thermal

HEIGHT, WIDTH = SHAPE


def processor(**settings):
    config = load_config(preset="fog", device="cpu", align="off", **settings)
    pipeline = Pipeline(Context(config, Alignment(config)))
    return lambda sample: pipeline(sample).picture


def pair(picture, time=0.0, *, with_thermal=True, subsampling=(2, 2)):
    frame = Frame.from_array(picture, time)
    chroma = frame.chroma_at(WIDTH // subsampling[0], HEIGHT // subsampling[1])
    ir = Frame(time, thermal()) if with_thermal else None
    return Sample(time, ir, replace(frame, chroma=chroma))


@pytest.mark.parametrize("subsampling", [(1, 1), (2, 1), (2, 2)], ids=["444", "422", "420"])
def test_without_thermal_the_restored_picture_goes_on_alone(subsampling):
    given = pair(foggy(1.4), with_thermal=False, subsampling=subsampling)
    shown = processor()(given)
    assert psnr(shown.to_rgb(), clear()) > psnr(foggy(1.4), clear()) + 2
    greenness = [
        128 - int(f.chroma_at(WIDTH, HEIGHT)[1][68, 30]) for f in (given.visible_frame, shown)
    ]
    assert greenness[1] > 1.3 * greenness[0] > 0


def test_fog_is_followed_by_the_frames_times():
    settled = processor()(pair(foggy(1.4), with_thermal=False))
    distances = []
    for time in (0.01, 2):
        process = processor()
        process(pair(clear(), with_thermal=False))
        distances.append(
            psnr(process(pair(foggy(1.4), time, with_thermal=False)).luma, settled.luma)
        )
    assert distances[0] < 30 < 50 < distances[1]


def test_the_side_panel_shows_the_foggy_original():
    given = pair(foggy(1.4))
    shown = processor(view={"layout": "side-by-side"})(given).crop(WIDTH, 0, WIDTH, HEIGHT)
    np.testing.assert_array_equal(
        shown.to_rgb()[30:, 4:-4], given.visible_frame.to_rgb()[30:, 4:-4]
    )


def test_the_demo_uses_it():
    assert load_config(defaults=DEMO_DEFAULTS).fusion.fog.is_on
