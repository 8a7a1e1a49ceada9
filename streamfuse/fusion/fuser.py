"""Fusing the registered frames of a video."""

from collections.abc import Mapping, Sequence
from numbers import Real
from types import ModuleType
from typing import Any, Self

import numpy as np

from streamfuse import forking
from streamfuse.compute.choose import choose_device
from streamfuse.compute.device import Array, Device
from streamfuse.compute.plan import Shape, halved
from streamfuse.config.fusion import FusionSettings, checked_balance, preset_settings
from streamfuse.config.presets import DEFAULT_PRESET
from streamfuse.errors import InputError
from streamfuse.fusion import arrays
from streamfuse.fusion.engine import Engine
from streamfuse.fusion.fog.dehazer import Dehazer
from streamfuse.fusion.interfaces import Pair
from streamfuse.fusion.method import Method
from streamfuse.fusion.pixels import Format, Range
from streamfuse.fusion.rules.own import OwnHighRule, OwnLowRule
from streamfuse.fusion.scene_cut import CutDetector
from streamfuse.limits import MAX_HALVINGS
from streamfuse.prepare.palette_reader import PaletteReader
from streamfuse.prepare.tone import ToneMapper

USUAL_INTERVAL = 1 / 30

Ends = tuple[float, float]


class RegisteredFuser:
    """Fuses the registered frames of one video, each starting from the state of the one before.

    Args:
        preset: The name of a preset.
        device: "auto", "cpu" or "cuda".
        threads: CPU threads; every core by default.
        channels: The order of a colour frame's channels, "rgb" or "bgr".
        ir_range: The infrared values that are shown as black and white. Without it, uint16 is
            taken as raw sensor counts and tone-mapped.
        settings: Changes to the preset's `fusion` section, such as `{"model": {"states": 3}}`.
        keep_maps: Keep each frame's inner maps for `maps()`, at some cost in time.
        low_rule, high_rule: One's own rules: functions from both sources' low band (H×W) or
            level (directions×H×W) to the fused one, or objects as in `fusion.interfaces`.

    Example:
        >>> fuser = RegisteredFuser(preset="standard")
        >>> frames = [fuser(ir, vis) for ir, vis in pairs]  # doctest: +SKIP
    """

    def __init__(
        self,
        preset: str = DEFAULT_PRESET,
        device: str | Device = "auto",
        threads: int | None = None,
        *,
        channels: str = "rgb",
        ir_range: Ends | None = None,
        settings: FusionSettings | Mapping[str, Any] | None = None,
        keep_maps: bool = False,
        low_rule: OwnLowRule = None,
        high_rule: OwnHighRule = None,
    ) -> None:
        arrays.check_channels(channels)
        with forking.loading():
            self.settings = preset_settings(preset, settings)
        self.device = choose_device(device, threads) if isinstance(device, str) else device
        self.balance = self.settings.balance
        self.engine: Engine | None = None
        self.cold_frames = 0
        """Frames so far that started afresh: the first, and those after a cut or a new size."""
        self._channels, self._keep_maps = channels, keep_maps
        self._ir_range = None if ir_range is None else arrays.as_range("ir_range", ir_range)
        self._dehazer: Dehazer | None = None
        self._chroma: list[Array] = []
        self._library: ModuleType = np
        self._own_rules = low_rule, high_rule
        self._palette, self._tone = PaletteReader(), ToneMapper()
        self._cuts = CutDetector()
        self.lock = forking.fork_safe_lock()
        """Each call holds it. Hold it around several that no other thread may come between."""

    @property
    def balance(self) -> float:
        """0 shows the visible picture alone, 1 the thermal one, and 0.5 the plain fusion."""
        return self._balance

    @balance.setter
    def balance(self, value: float) -> None:
        self._balance = checked_balance(value)

    def __call__(
        self,
        ir: Array,
        vis: Array,
        *,
        weight: Array | None = None,
        interval: float = USUAL_INTERVAL,
    ) -> Array:
        """Fuse one pair, into a new array with the shape, dtype and array library of `vis`.

        Args:
            ir, vis: H×W or H×W×3, of one size, as uint8, uint16 or floats in 0..1.
            weight: H×W, how much thermal counts at each pixel: 0 where it is missing, 1 for plain
                fusion, and up to 2 for thermal alone.
            interval: Seconds since the pair before, which sets how fast fog is followed.
        """
        frames = Pair(arrays.as_image("ir", ir), arrays.as_image("vis", vis))
        if frames.ir.shape[:2] != frames.vis.shape[:2]:
            raise arrays.sizes_differ(frames)
        weight = None if weight is None else arrays.library_of(weight).asarray(weight)
        fused = self._fuse(frames, weight, self._ir_range, None, (), interval, stand_in=True)
        return fused.astype(frames.vis.dtype, copy=False).reshape(np.shape(vis))

    def fuse_planes(
        self,
        ir: Array,
        luma: Array,
        weight: Array | None = None,
        *,
        ir_range: Ends | None = None,
        luma_range: Ends = (0, 255),
        chroma: Sequence[Array] | None = None,
        interval: float = USUAL_INTERVAL,
    ) -> Array:
        """Fuse a video frame's luma plane, which keeps its range of black to white.

        `ir` and `weight` may be the luma's size halved up to three times, rounding up. Fusion then
        works at their size, and the finer visible detail is added back. Where the weight is 0, `ir`
        should go on smoothly, as a warp extends it.

        `chroma` is uint8 Cb and Cr, of the luma's size or half of it. It tells signs and lamps,
        and `fused_chroma` gives it back.
        """
        frames = Pair(ir, luma)
        if not any(ir.shape == halved(luma.shape, times) for times in range(MAX_HALVINGS + 1)):
            raise arrays.sizes_differ(frames)
        ranges = ir_range and Range(*ir_range), Range(*luma_range)
        return self._fuse(frames, weight, *ranges, chroma or (), interval, stand_in=False)

    def without_thermal(
        self,
        luma: Array,
        *,
        luma_range: Ends = (0, 255),
        chroma: Sequence[Array] | None = None,
        interval: float = USUAL_INTERVAL,
    ) -> Array:
        """In place of `fuse_planes` while thermal is missing: the luma, with any fog taken out."""
        with self.lock, self.device.working():
            self._forget_thermal()  # It will be stale when thermal returns.
            self._chroma = []
            if not self.settings.fog.is_on:
                return luma
            self._library = arrays.library_of(luma)
            dehazer = self._dehaze(luma, chroma or (), Range(*luma_range), interval, warm=True)
            self._chroma = dehazer.chroma
            return self._for_caller(dehazer.picture)

    def restored(self) -> Array:
        """The last visible frame as it was fused, with its fog taken out. Floats are float32."""
        with self.lock, self.device.working():
            if self._dehazer is None:
                raise InputError("Nothing is restored. Fuse a frame with preset 'fog' first.")
            return self._for_caller(self._dehazer.picture)

    def fused_chroma(self) -> tuple[Array, Array] | None:
        """The last frame's `chroma`, less any fog and with any warm hue. None if unchanged."""
        with self.lock, self.device.working():
            planes = [self._for_caller(plane) for plane in self._chroma]
            return (planes[0], planes[1]) if planes else None

    def maps(self) -> np.ndarray:
        """The last frame's subband, context, saliency and decision maps, as one grey picture."""
        from streamfuse.fusion.maps import draw_maps

        with self.lock, self.device.working():
            if not (self._keep_maps and self.engine and self.engine.last_plan):
                raise InputError(
                    "There are no maps. Fuse a frame with Fuser(keep_maps=True) first."
                )
            return draw_maps(self.engine, self.device)

    def reset(self) -> None:
        """Forget the frames so far, as before another video."""
        with self.lock:
            self._forget_thermal()
            if self._dehazer:
                self._dehazer.reset()

    def close(self) -> None:
        """Release the buffers and threads. A later call makes them again."""
        with self.lock:
            self.engine = self._dehazer = None
            self._chroma = []
            self.device.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _fuse(
        self,
        frames: Pair[Array],
        weight: Array | None,
        ir_range: Range[float] | None,
        vis_range: Range[float] | None,
        chroma: Sequence[Array],
        interval: float,
        *,
        stand_in: bool,
    ) -> Array:
        if weight is not None and np.shape(weight) != frames.ir.shape[:2]:
            raise InputError(f"weight has shape {np.shape(weight)}. Use {frames.ir.shape[:2]}.")
        with self.lock, self.device.working():
            frames = Pair(self._without_palette(frames.ir), frames.vis)
            samples, covered = arrays.inspect(frames, weight, ir_has_range=ir_range is not None)
            if ir_range is None and frames.ir.dtype.type is np.uint16:
                table = self._tone.curve(samples.ir[covered])
                mapped = self.device.to_device(table).take(self.device.to_device(frames.ir))
                frames = Pair(mapped, frames.vis)
                samples = Pair(table[samples.ir.astype(int)], samples.vis)
            ranges = Pair(
                ir_range or arrays.full_range(frames.ir), vis_range or arrays.full_range(frames.vis)
            )
            ir, vis = (
                (values - black) * (255 / (white - black))
                for values, (black, white) in zip(samples, ranges, strict=True)
            )
            engine = self._engine_for(frames, arrays.chroma_shape(chroma, frames.vis))
            warm = not self._cuts.is_cut(Pair(ir * covered, vis)) and self.settings.warm_start
            self.cold_frames += not warm
            self._library, self._chroma, hidden = arrays.library_of(frames.vis), [], None
            if self.settings.fog.is_on:
                dehazer = self._dehaze(frames.vis, chroma, ranges.vis, interval, warm=warm)
                frames, hidden = Pair(frames.ir, dehazer.picture), dehazer.hidden
                chroma = self._chroma = dehazer.chroma
            fused = engine.run(
                frames, ranges, weight, self._balance, hidden, chroma, warm=warm, stand_in=stand_in
            )
            self._chroma = engine.chroma or self._chroma
            return self._for_caller(fused)

    def _without_palette(self, ir: Array) -> Array:
        if ir.ndim == 2 or ir.dtype != np.uint8 or arrays.library_of(ir) is not np:
            return ir
        heat = self._palette.heat_of_array(ir if self._channels == "rgb" else ir[..., ::-1])
        return ir if heat is None else heat

    def _dehaze(
        self,
        visible: Array,
        chroma: Sequence[Array],
        stored: Range[float],
        interval: float,
        *,
        warm: bool,
    ) -> Dehazer:
        if not (isinstance(interval, Real) and float(interval) >= 0):
            raise InputError(f"interval is {interval}. Pass the seconds since the frame before.")
        formats = arrays.format_of(visible, self._channels), arrays.chroma_shape(chroma, visible)
        if self._dehazer is None or self._dehazer.formats != formats:
            self._dehazer = Dehazer(self.device, self.settings.fog, *formats)
        self._dehazer.run(visible, chroma, stored, interval, warm=warm and self.settings.warm_start)
        return self._dehazer

    def _forget_thermal(self) -> None:
        self._cuts.reset()
        self._palette.reset()
        self._tone.reset()

    def _for_caller(self, buffer: Array) -> Array:
        return self.device.to_host(buffer) if self._library is np else self._library.array(buffer)

    def _engine_for(self, frames: Pair[Array], chroma: Shape | None) -> Engine:
        formats: Pair[Format] = Pair(*(arrays.format_of(f, self._channels) for f in frames))
        if self.engine is None or (self.engine.formats, self.engine.chroma_shape) != (
            formats,
            chroma,
        ):
            self.engine = None  # Free the old buffers before making the new.
            method = Method.of(self.settings, *self._own_rules)
            self.engine = Engine(self.device, method, formats, chroma, keep_maps=self._keep_maps)
            self._cuts.reset()
        return self.engine
