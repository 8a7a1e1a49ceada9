"""Finding targets and raising events, and outlining the targets in the picture."""

import logging
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from streamfuse.align.geometry import size_of
from streamfuse.align.rig import Rig
from streamfuse.compose.layout import fused_panel
from streamfuse.config.job import Config
from streamfuse.pipeline.stages.stage import Context, Stage
from streamfuse.prepare.crop import cropped
from streamfuse.sample import Sample
from streamfuse.watch.event import Event
from streamfuse.watch.marks import marked
from streamfuse.watch.scene import Scene

if TYPE_CHECKING:
    from streamfuse.watch.lookout import Lookout

logger = logging.getLogger("streamfuse")


class Watch(Stage):
    name = "watch"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._ended: list[dict[str, Any]] = []
        self._lookout = context.lookout = self._make_lookout()
        self._placing: Scene | None = None
        self._rig = lru_cache(1)(Rig.from_settings)

    @staticmethod
    def is_wanted(config: Config) -> bool:
        return bool(config.watch and config.watch.enabled)

    def __call__(self, sample: Sample) -> Sample:
        targets = self._lookout(self._scene(sample))
        return replace(sample, targets=tuple(targets), events=tuple(self._lookout.events))

    def reset(self) -> None:
        self._lookout.start_afresh()
        self._placing = None

    def close(self) -> None:
        self._lookout.close()

    def status(self) -> dict[str, Any]:
        return {"targets": len(self._lookout.targets)}

    def problems(self) -> list[str]:
        return self._lookout.problems

    def findings(self) -> dict[str, Any]:
        return {"events": sorted(self._ended, key=lambda event: event["start"])}

    def _make_lookout(self) -> "Lookout":
        from streamfuse.watch.lookout import LiveLookout, Lookout

        context, config = self.context, self.context.config
        settings = config.watch
        assert settings is not None
        if context.is_live:
            archive = context.archive
            return LiveLookout(
                settings,
                config.camera_name,
                on_event=context.on_event,
                threads=config.threads,
                store=archive.folder / f"{archive.name}.events.sqlite" if archive else None,
                oldest_footage=archive.oldest if archive else lambda: None,
            )
        if settings.mqtt or settings.webhook:
            logger.warning("Recorded footage raises no alarm: MQTT and webhooks are for `live`.")
        if not context.is_video:
            settings = settings.model_copy(update={"min_duration": 0})
        lookout = Lookout(settings, config.camera_name, on_event=self._note, threads=config.threads)
        if not (context.is_video or settings.uses_detector or lookout.needs_degrees):
            logger.warning("Nothing moves in a still. Add --detect to find people in it.")
        return lookout

    def _note(self, event: Event) -> None:
        if event.phase == "end":
            self._ended.append(event.to_json())
        if self.context.on_event:
            self.context.on_event(event)

    def _scene(self, sample: Sample) -> Scene:
        thermal, visible, placed = sample.thermal, sample.visible, self._placed(sample)
        is_aligned = not thermal or (placed.rig and not sample.is_misaligned)
        is_in_place = is_aligned and visible and size_of(visible.luma) == placed.size
        return replace(
            placed,
            time=sample.time,
            thermal=thermal.plane if thermal else None,
            displacement=sample.displacement,
            celsius=thermal.celsius if thermal and self._lookout.needs_degrees else None,
            visible=visible if is_in_place and not sample.is_idle else None,
            fused=sample.fused,
            utc=sample.utc,
            is_unseen=sample.is_idle,
        )

    def _placed(self, sample: Sample) -> Scene:
        """While a camera or the warp is missing, targets and zones stay where they were."""
        visible, mapping, last = sample.visible, sample.mapping, self._placing
        ir_size = size_of(sample.thermal.plane) if sample.thermal else None
        if not sample.warped and last and last.rig and ir_size in (None, last.rig.ir_size):
            return last
        if not visible:
            return Scene(0, ir_size or (1, 1))
        box, whole = sample.warped.placement.box if sample.warped else None, visible
        if box and sample.visible_frame:
            whole = cropped(sample.visible_frame, self.context.config.vis.crop, "visible")
        self._placing = Scene(
            0,
            size_of(visible.luma),
            rig=self._rig(mapping, ir_size, size_of(whole.luma)) if mapping and ir_size else None,
            corner=box[:2] if box else (0, 0),
            panel=fused_panel(self.context.controls.view.layout, visible),
        )
        return self._placing


class MarkTargets(Stage):
    name = "mark"

    @staticmethod
    def is_wanted(config: Config) -> bool:
        return bool(config.watch and config.watch.enabled and config.watch.mark)

    def __call__(self, sample: Sample) -> Sample:
        if not (sample.picture and sample.fused):  # A stand-in is laid out differently.
            return sample
        return replace(sample, picture=marked(sample.picture, sample.targets))
