"""The metrics by name."""

from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from pkgutil import resolve_name
from typing import NamedTuple

from streamfuse.errors import InputError
from streamfuse.limits import MIN_SIDE
from streamfuse.metrics import _appearance, _gradient, _information
from streamfuse.metrics._images import Triple


class Metric(NamedTuple):
    compute: Callable[[Triple], float]
    min_side: int = MIN_SIDE


def _deferred(formula: str) -> Callable[[Triple], float]:
    """A metric that needs Numba, which is slow to import."""
    return lambda images: resolve_name(f"streamfuse.metrics.{formula}")(images)


METRICS = {
    "Qabf": Metric(_gradient.qabf),
    "FMI_w": Metric(_deferred("_fmi:fmi_w")),
    "SCD": Metric(_information.scd),
    "MS_SSIM": Metric(_deferred("_structure:ms_ssim"), min_side=44),
    "AG": Metric(lambda images: _gradient.average_gradient(images.fused)),
    "EI": Metric(lambda images: _gradient.edge_intensity(images.fused)),
    "Q": Metric(_deferred("_structure:q")),
    "Qw": Metric(_deferred("_structure:qw")),
    "Qe": Metric(_deferred("_structure:qe")),
    "SF": Metric(lambda images: _gradient.spatial_frequency(images.fused)),
    "MI": Metric(_information.mi),
    "Q_TE": Metric(_information.q_te),
    "Q_MI": Metric(_information.q_mi),
    "Q_IE": Metric(_information.q_ie),
    "Q_P": Metric(_deferred("_phase:q_p")),
    "Q_Y": Metric(_deferred("_structure:q_y")),
    "Q_CB": Metric(_deferred("_perception:q_cb")),
    "VIF": Metric(_deferred("_perception:vif"), min_side=41),
    "EN": Metric(lambda images: _information.entropy(images.fused)),
    "SD": Metric(lambda images: _information.standard_deviation(images.fused)),
}
NAMES = tuple(METRICS)
"""The published metrics, which read grey pictures. Higher is better."""
COLOUR_METRICS = {"colour": _appearance.colour, "daylight": _appearance.daylight}
COLOUR_NAMES = tuple(COLOUR_METRICS)
"""The metrics that read the pictures in colour. Lower is better."""
FLICKER = "flicker"


def resolve_names(
    wanted: Iterable[str] | str, known: Sequence[str] = NAMES + COLOUR_NAMES
) -> list[str]:
    """The proper spellings of names given in any letter case, in order and without repeats."""
    spellings = {_plain(name): name for name in known}
    names = []
    for name in [wanted] if isinstance(wanted, str) else wanted:
        if _plain(name) not in spellings:
            raise InputError(_unknown(name, spellings))
        names.append(spellings[_plain(name)])
    if not names:
        raise InputError(f"No metric was named. Choose from {', '.join(known)}.")
    return list(dict.fromkeys(names))


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


def _unknown(name: str, spellings: dict[str, str]) -> str:
    if _plain(name) == FLICKER:
        return "Flicker compares consecutive frames. Measure it on a sequence of two or more."
    nearest = get_close_matches(_plain(name), spellings, n=1)
    hint = f" Did you mean {spellings[nearest[0]]}?" if nearest else ""
    return f"There is no metric {name!r}.{hint} Choose from {', '.join(spellings.values())}."
