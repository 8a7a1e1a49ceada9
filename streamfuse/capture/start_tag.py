"""The tag that says exactly when a camera's own recording begins, by the recorder's clock."""

import re
from collections.abc import Mapping

RECORDERS_CLOCK = "recorder"
"""The key of that time in `Source.began`."""
_TEXT = re.compile(r"streamfuse 1: first frame at (\d{1,11}\.\d+)")


def start_tag(utc: float) -> dict[str, str]:
    """An MP4's creation_time has only whole seconds, which would leave two cameras out of step."""
    return {"comment": f"streamfuse 1: first frame at {utc:.4f}"}


def tagged_start(tags: Mapping[str, str]) -> float | None:
    """Seconds since 1970. Matroska gives its tags' names in capitals."""
    found = _TEXT.fullmatch(tags.get("comment") or tags.get("COMMENT", ""))
    return float(found[1]) if found else None
