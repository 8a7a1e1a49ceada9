"""The array API for one pair."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from streamfuse import forking
from streamfuse.compute.device import Array
from streamfuse.config.fusion import FusionSettings, preset_settings
from streamfuse.config.presets import DEFAULT_PRESET
from streamfuse.fusion import arrays
from streamfuse.fusion.fuser import Ends, Fuser
from streamfuse.fusion.rules.own import OwnHighRule, OwnLowRule

_LARGEST_KEPT = 1920 * 1088
"""Pixels. `fuse` holds on to the buffers of its last call up to this size."""


@lru_cache(maxsize=1)
def _kept_fuser(**options: Any) -> Fuser:
    return Fuser(**options)


def fuse(
    ir: Array,
    vis: Array,
    preset: str = DEFAULT_PRESET,
    *,
    device: str = "auto",
    threads: int | None = None,
    channels: str = "rgb",
    ir_range: Ends | None = None,
    weight: Array | None = None,
    settings: FusionSettings | Mapping[str, Any] | None = None,
    low_rule: OwnLowRule = None,
    high_rule: OwnHighRule = None,
) -> Array:
    """Fuse one registered pair. No call affects another. The arguments are those of `Fuser`."""
    ends = None if ir_range is None else arrays.as_range("ir_range", ir_range)
    # The caller may change a rule between calls, so a fuser that holds one is not kept.
    make: Callable[..., Fuser] = _kept_fuser if low_rule is high_rule is None else Fuser
    with forking.fusing():
        fuser = make(
            device=device,
            threads=threads,
            channels=channels,
            ir_range=ends,
            settings=preset_settings(preset, settings).for_stills(),
            low_rule=low_rule,
            high_rule=high_rule,
        )
        with fuser.lock:
            fuser.reset()
            fused = fuser(ir, vis, weight=weight)
            if make is Fuser or fused.shape[0] * fused.shape[1] > _LARGEST_KEPT:
                fuser.close()
    return fused
