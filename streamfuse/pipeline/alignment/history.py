"""What became of the alignment during a run, for the log and the report."""

import logging
from typing import Any

logger = logging.getLogger("streamfuse")

_MOST_SPANS = 100


class History:
    """If `quiet`, it leaves its doubts to `describe`."""

    def __init__(self, *, quiet: bool) -> None:
        self._quiet = quiet
        self._doubts: list[str] = []
        self._spans: list[list[float]] = []
        self._hidden_frames = self._moves = 0
        self._is_hiding = False

    def doubt(self, text: str) -> None:
        self._doubts.append(text)
        if not self._quiet:
            logger.warning("%s", text)

    def note_moves(self, count: int, time: float) -> None:
        if count and not self._moves and not self._quiet:
            logger.info("At %.1f s the cameras' views had moved apart. Thermal follows.", time)
        self._moves += count

    def note_frame(self, time: float, *, is_hidden: bool, still: str | None = None) -> None:
        """`still` names a pair that stands on its own."""
        if is_hidden and (still or not self._is_hiding):
            text = (
                f"{still or f'At {time:.1f} s'}: the two pictures do not fit the mapping, and no "
                "better one is found, so thermal is left out. Check that the cameras show the same "
                "place, or see `streamfuse align`."
            )
            if still or not self._hidden_frames:
                self.doubt(text)
            elif not self._quiet:
                logger.warning("%s", text)
            self._spans = [*self._spans[1 - _MOST_SPANS :], [round(time, 3)] * 2]
        elif self._is_hiding and not (is_hidden or still or self._quiet):
            logger.info("At %.1f s thermal is shown again.", time)
        if is_hidden:
            self._spans[-1][1] = round(time, 3)
            self._hidden_frames += 1
        self._is_hiding = is_hidden

    def describe(self) -> dict[str, Any]:
        facts = {
            "doubts": self._doubts,
            "moves": self._moves,
            "contradicted_frames": self._hidden_frames,
            "contradicted": self._spans,
        }
        confirmed = {"confirmed": False} if self._doubts else {}
        return confirmed | {key: value for key, value in facts.items() if value}
