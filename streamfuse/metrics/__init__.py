"""Quality scores for fused images: 20 published metrics, two of colour, and flicker.

>>> score(ir, vis, fused, ["Qabf", "MS_SSIM"])  # doctest: +SKIP
{'Qabf': 0.58..., 'MS_SSIM': 0.90...}
"""

from streamfuse.metrics._api import (
    ag,
    colour,
    daylight,
    ei,
    en,
    flicker,
    fmi_w,
    mi,
    ms_ssim,
    q,
    q_cb,
    q_ie,
    q_mi,
    q_p,
    q_te,
    q_y,
    qabf,
    qe,
    qw,
    scd,
    score,
    sd,
    sf,
    vif,
)
from streamfuse.metrics._catalogue import COLOUR_NAMES, FLICKER, NAMES, resolve_names

__all__ = [
    "COLOUR_NAMES",
    "FLICKER",
    "NAMES",
    "ag",
    "colour",
    "daylight",
    "ei",
    "en",
    "flicker",
    "fmi_w",
    "mi",
    "ms_ssim",
    "q",
    "q_cb",
    "q_ie",
    "q_mi",
    "q_p",
    "q_te",
    "q_y",
    "qabf",
    "qe",
    "qw",
    "resolve_names",
    "scd",
    "score",
    "sd",
    "sf",
    "vif",
]
