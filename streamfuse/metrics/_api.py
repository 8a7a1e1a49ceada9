"""The public functions. Each checks its images, takes them to 8 bits and calls the formula."""

from collections.abc import Iterable
from itertools import zip_longest

import cv2
import numpy as np

from streamfuse.errors import InputError
from streamfuse.metrics import _appearance, _gradient, _information
from streamfuse.metrics._catalogue import COLOUR_METRICS, METRICS, NAMES, resolve_names
from streamfuse.metrics._images import Channels, Ends, Intake, Triple


def score(
    ir: np.ndarray,
    vis: np.ndarray,
    fused: np.ndarray,
    metrics: Iterable[str] | str | None = None,
    *,
    channels: Channels = "rgb",
    ir_range: Ends | None = None,
) -> dict[str, float]:
    """Scores one fused image against its two sources.

    Args:
        ir, vis, fused: H×W or H×W×3 arrays of one size: uint8, uint16, or floats in 0..1.
            Each is taken to 8 bits first, and to grey for the metrics in `NAMES`.
        metrics: Names in any letter case, from `NAMES`, where higher is better, and from
            `COLOUR_NAMES`, where lower is better. The default is the 20 `NAMES`.
        channels: The order of colour channels; "bgr" for images read by OpenCV.
        ir_range: The infrared values that stand for black and white. Without it, a uint16 `ir`
            is raw sensor counts and is tone-mapped, as in `streamfuse.fuse`.

    Returns:
        A finite value for each metric, in the order asked for. "colour" is left out if `vis`
        has no vivid pixels.

    Raises:
        InputError: An image cannot be scored, or a name is unknown.
    """
    names = NAMES if metrics is None else resolve_names(metrics)
    intake = Intake(channels, ir_range)
    images = intake.triple(ir, vis, fused)
    height, width = images.fused.shape
    for name in names:
        if name in METRICS and min(height, width) < METRICS[name].min_side:
            raise InputError(
                f"The images are {width}×{height}, but {name} needs {METRICS[name].min_side} "
                "pixels on each side. Use larger images or pick other metrics."
            )
    scores: dict[str, float | None] = {
        name: METRICS[name].compute(images) for name in names if name in METRICS
    }
    if in_colour := [name for name in names if name in COLOUR_METRICS]:
        pictures = intake.rgb("vis", vis), intake.rgb("fused", fused)
        colours = _appearance.ColourTriple(images.ir, *pictures)
        scores |= {name: COLOUR_METRICS[name](colours) for name in in_colour}
    return {name: value for name in names if (value := scores[name]) is not None}


def colour(
    ir: np.ndarray, vis: np.ndarray, fused: np.ndarray, *, channels: Channels = "rgb"
) -> float | None:
    """The CIELAB distance from `vis` over its vivid pixels, such as signs. Lower is better.

    It is None if `vis` has no vivid pixels.
    """
    return score(ir, vis, fused, "colour", channels=channels).get("colour")


def daylight(
    ir: np.ndarray, vis: np.ndarray, fused: np.ndarray, *, channels: Channels = "rgb"
) -> float:
    """The change of lightness L* where nothing is warm, for scenes by day. Lower is better."""
    return score(ir, vis, fused, "daylight", channels=channels)["daylight"]


def flicker(
    ir: Iterable[np.ndarray],
    vis: Iterable[np.ndarray],
    fused: Iterable[np.ndarray],
    *,
    channels: Channels = "rgb",
    ir_range: Ends | None = None,
) -> float:
    """Change in the fused frames that neither source explains, in grey levels. Lower is better.

    It is the mean over pixels and frames of max(0, |ΔF| − max(|ΔA|, |ΔB|)), where Δ is the
    difference from the previous frame. The arguments are sequences of two or more frames, such as
    lists, T×H×W arrays or generators; only two frames of each are held at a time.
    """
    intake = Intake(channels, ir_range)
    total, steps, previous = 0.0, 0, None
    for ir_frame, vis_frame, fused_frame in zip_longest(ir, vis, fused):
        if ir_frame is None or vis_frame is None or fused_frame is None:
            raise InputError("The sequences differ in length. Pass as many frames of each.")
        current = intake.triple(ir_frame, vis_frame, fused_frame)
        if previous is not None:
            total += _unexplained_change(previous, current)
            steps += 1
        previous = current
    if not steps:
        raise InputError("Flicker compares consecutive frames. Pass two or more.")
    return total / steps


def _unexplained_change(previous: Triple, current: Triple) -> float:
    if previous.fused.shape != current.fused.shape:
        raise InputError("The frames change size. Measure flicker on frames of one size.")
    ir, vis, fused = map(cv2.absdiff, previous.planes, current.planes)
    return cv2.mean(cv2.subtract(fused, cv2.max(ir, vis)))[0]


def qabf(ir: np.ndarray, vis: np.ndarray, fused: np.ndarray) -> float:
    """Edge strength and direction kept from the sources (Xydeas and Petrović, 2000)."""
    return score(ir, vis, fused, "Qabf")["Qabf"]


def fmi_w(ir: np.ndarray, vis: np.ndarray, fused: np.ndarray) -> float:
    """Mutual information of wavelet features (Haghighat and Razian, 2014)."""
    return score(ir, vis, fused, "FMI_w")["FMI_w"]


def scd(ir: np.ndarray, vis: np.ndarray, fused: np.ndarray) -> float:
    """Sum of the correlations of differences (Aslantas and Bendes, 2015)."""
    return score(ir, vis, fused, "SCD")["SCD"]


def ms_ssim(ir: np.ndarray, vis: np.ndarray, fused: np.ndarray) -> float:
    """Three-scale MEF-SSIM (Ma, Zeng and Wang, 2015). Needs 44 pixels on each side."""
    return score(ir, vis, fused, "MS_SSIM")["MS_SSIM"]


def q(ir: np.ndarray, vis: np.ndarray, fused: np.ndarray) -> float:
    """SSIM with each source, mixed by local variance (Piella and Heijmans, 2003)."""
    return score(ir, vis, fused, "Q")["Q"]


def qw(ir: np.ndarray, vis: np.ndarray, fused: np.ndarray) -> float:
    """Q with more weight on salient windows (Piella and Heijmans, 2003)."""
    return score(ir, vis, fused, "Qw")["Qw"]


def qe(ir: np.ndarray, vis: np.ndarray, fused: np.ndarray) -> float:
    """Qw of the images times Qw of their Prewitt edges (Piella and Heijmans, 2003)."""
    return score(ir, vis, fused, "Qe")["Qe"]


def mi(ir: np.ndarray, vis: np.ndarray, fused: np.ndarray) -> float:
    """Mutual information with both sources, in nats (Qu, Zhang and Yan, 2002)."""
    return score(ir, vis, fused, "MI")["MI"]


def q_te(ir: np.ndarray, vis: np.ndarray, fused: np.ndarray) -> float:
    """Tsallis mutual information (Cvejic, Canagarajah and Bull, 2006)."""
    return score(ir, vis, fused, "Q_TE")["Q_TE"]


def q_mi(ir: np.ndarray, vis: np.ndarray, fused: np.ndarray) -> float:
    """Normalised mutual information (Hossny, Nahavandi and Creighton, 2008)."""
    return score(ir, vis, fused, "Q_MI")["Q_MI"]


def q_ie(ir: np.ndarray, vis: np.ndarray, fused: np.ndarray) -> float:
    """Nonlinear correlation information entropy (Wang, Shen and Zhang, 2005)."""
    return score(ir, vis, fused, "Q_IE")["Q_IE"]


def q_p(ir: np.ndarray, vis: np.ndarray, fused: np.ndarray) -> float:
    """Phase congruency kept from the sources (Zhao, Laganière and Liu, 2007)."""
    return score(ir, vis, fused, "Q_P")["Q_P"]


def q_y(ir: np.ndarray, vis: np.ndarray, fused: np.ndarray) -> float:
    """SSIM that tells redundant regions from conflicting ones (Yang et al., 2008)."""
    return score(ir, vis, fused, "Q_Y")["Q_Y"]


def q_cb(ir: np.ndarray, vis: np.ndarray, fused: np.ndarray) -> float:
    """Perceived local contrast kept from the sources (Chen and Blum, 2009)."""
    return score(ir, vis, fused, "Q_CB")["Q_CB"]


def vif(ir: np.ndarray, vis: np.ndarray, fused: np.ndarray) -> float:
    """Visual information fidelity (Sheikh and Bovik, 2006). Needs 41 pixels on each side."""
    return score(ir, vis, fused, "VIF")["VIF"]


def ag(fused: np.ndarray) -> float:
    """Average gradient, from forward differences."""
    return _gradient.average_gradient(Intake().grey("fused", fused))


def ei(fused: np.ndarray) -> float:
    """Edge intensity: the mean Sobel magnitude."""
    return _gradient.edge_intensity(Intake().grey("fused", fused))


def sf(fused: np.ndarray) -> float:
    """Spatial frequency (Eskicioglu and Fisher, 1995)."""
    return _gradient.spatial_frequency(Intake().grey("fused", fused))


def en(fused: np.ndarray) -> float:
    """Entropy of the grey levels, in bits."""
    return _information.entropy(Intake().grey("fused", fused))


def sd(fused: np.ndarray) -> float:
    """Standard deviation of the grey levels."""
    return _information.standard_deviation(Intake().grey("fused", fused))
