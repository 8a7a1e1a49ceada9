"""Fusing arrays: one pair with `fuse`, and the frames of a video with a `Fuser`."""

import os
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from streamfuse import forking
from streamfuse.compute.device import Array, Device
from streamfuse.config.fusion import FusionSettings, preset_settings
from streamfuse.config.presets import DEFAULT_PRESET
from streamfuse.config.section import validate
from streamfuse.config.streams import ViewSettings
from streamfuse.fusion import arrays
from streamfuse.fusion.fuser import USUAL_INTERVAL, Ends, RegisteredFuser
from streamfuse.fusion.rules.own import OwnHighRule, OwnLowRule

if TYPE_CHECKING:
    from streamfuse.pipeline.alignment.rig import FoundRig
    from streamfuse.pipeline.array_stream import ArrayStream

type RigChoice = FoundRig | Array | str | os.PathLike[str] | None

_LARGEST_KEPT = 1920 * 1088
"""Pixels. `fuse` holds on to the buffers of its last call up to this size."""


class Fuser(RegisteredFuser):
    """Fuses the frames of one video, each starting from the state of the one before.

    Args:
        rig: What `find_rig` returned, a rig file's name, a 3×3 homography from thermal pixels to
            visible ones, or "auto" to find the mapping in the frames. Without it, nothing is
            aligned: the two pictures must show the same view.
        colour: "natural", "grey", "tint" or "palette".
        balance: From 0 (visible only) to 1 (thermal only). The preset's by default.
        options: Those of `RegisteredFuser`, such as `channels`, `ir_range` and `settings`.

    Example:
        >>> fuser = Fuser(rig="auto", colour="tint")
        >>> frames = [fuser(ir, vis) for ir, vis in pairs]  # doctest: +SKIP
    """

    _stream: "ArrayStream | None"

    def __init__(
        self,
        preset: str = DEFAULT_PRESET,
        device: str | Device = "auto",
        threads: int | None = None,
        *,
        rig: RigChoice = None,
        colour: str = "natural",
        balance: float | None = None,
        **options: Any,
    ) -> None:
        super().__init__(preset, device, threads, **options)
        self._preset, self._colour = preset, "natural"
        self._choose(rig, colour, balance)

    @property
    def colour(self) -> str:
        return self._colour

    @colour.setter
    def colour(self, value: str) -> None:
        if value != self._colour:
            self._colour = validate(ViewSettings, {"Fuser": {"colour": value}}).colour

    def __call__(
        self,
        ir: Array,
        vis: Array,
        *,
        weight: Array | None = None,
        interval: float = USUAL_INTERVAL,
    ) -> Array:
        """As `RegisteredFuser` does, but the sizes may differ, and `weight` has that of `vis`.

        "tint" and "palette" give three channels even if `vis` is grey.
        """
        thermal, visible = arrays.as_image("ir", ir), arrays.as_image("vis", vis)
        shapes = thermal.shape[:2], visible.shape[:2]
        if self._rig is None and self._colour == "natural" and shapes[0] == shapes[1]:
            return super().__call__(ir, vis, weight=weight, interval=interval)
        with self.lock:
            if self._stream is None or self._stream.shapes != shapes:
                self._stream = self._new_stream(shapes)
            fused = self._stream(thermal, visible, weight, interval, self._colour)
        return fused[..., None] if fused.ndim < len(getattr(vis, "shape", ())) else fused

    def reset(self) -> None:
        with self.lock:
            super().reset()
            self._stream = None

    def _choose(self, rig: RigChoice, colour: str, balance: float | None) -> None:
        self.reset()
        self.colour = colour
        self.balance = self.settings.balance if balance is None else balance
        self._rig = None
        if rig is not None:
            with forking.loading():
                from streamfuse.pipeline.array_stream import config_for

                self._rig = config_for(rig, self._preset)

    def _new_stream(self, shapes: tuple[tuple[int, ...], ...]) -> "ArrayStream":
        with forking.loading():  # Registered arrays are spared the pipeline's import.
            from streamfuse.pipeline.array_stream import ArrayStream, config_without_rig

            config = self._rig or config_without_rig(shapes, self._preset)
        return ArrayStream(self, config, shapes, self._channels, self._ir_range)


@lru_cache(maxsize=1)
def _kept_fuser(**options: Any) -> Fuser:
    return Fuser(**options)


def fuse(
    ir: Array,
    vis: Array,
    preset: str = DEFAULT_PRESET,
    *,
    rig: RigChoice = None,
    colour: str = "natural",
    balance: float | None = None,
    device: str = "auto",
    threads: int | None = None,
    channels: str = "rgb",
    ir_range: Ends | None = None,
    weight: Array | None = None,
    settings: FusionSettings | Mapping[str, Any] | None = None,
    low_rule: OwnLowRule = None,
    high_rule: OwnHighRule = None,
) -> Array:
    """Fuse one pair. No call affects another. The arguments are those of `Fuser`."""
    ends = None if ir_range is None else arrays.as_range("ir_range", ir_range)
    # The caller may change a rule between calls, so a fuser that holds one is not kept.
    make: Callable[..., Fuser] = _kept_fuser if low_rule is high_rule is None else Fuser
    with forking.fusing():
        fuser = make(
            settings=preset_settings(preset, settings).for_stills(),
            preset=preset,
            device=device,
            threads=threads,
            channels=channels,
            ir_range=ends,
            low_rule=low_rule,
            high_rule=high_rule,
        )
        with fuser.lock:
            fuser._choose(rig, colour, balance)
            fused = fuser(ir, vis, weight=weight)
            if make is Fuser or fused.shape[0] * fused.shape[1] > _LARGEST_KEPT:
                fuser.close()
    return fused
