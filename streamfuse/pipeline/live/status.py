"""How a live run is doing, as plain data."""

import time
from typing import Any

from streamfuse.capture.feed import Feed
from streamfuse.capture.shortfall import shortfall
from streamfuse.pipeline.live.session import Session

_TOLERATED_DROPS = 0.25


def status_of(session: Session) -> dict[str, Any]:
    feeds, outlets = session.cameras.feeds, session.outlets
    is_stuck = time.monotonic() - session.shown_at > max(3, 3 * session.cameras.visible.interval)
    causes = [session.director.problem, "No picture is being made." if is_stuck else None]
    due, shown = session.cameras.visible.recent_frames.total, session.tally.recent_frames.total
    causes += [shortfall("Fusion is too slow", due - shown, due, _TOLERATED_DROPS)]
    of_sinks = {kind: outlet.problem or outlet.shortfall for kind, outlet in outlets.items()}
    causes += [*(feed.problem or feed.shortfall for feed in feeds), *of_sinks.values()]
    problems = [*(f"{notice}." for notice in session.notices), *filter(None, causes)]
    return {
        "healthy": not problems,
        "problems": problems,
        "uptime": round(time.monotonic() - session.started, 3),
        "frames": session.report.frames,
        "dropped": session.pairer.dropped,
        **session.tally.figures(),
        "cameras": {role: _describe(feed) for role, feed in session.cameras.roles.items()},
        "sinks": {
            kind: {"up": of_sinks[kind] is None, "dropped": outlet.dropped}
            for kind, outlet in outlets.items()
        },
        "balance": session.fusing.balance,
        "colour": session.fusing.view.colour,
        "layout": session.fusing.view.layout,
        "alignment": session.aligning.describe(),
    }


def _describe(feed: Feed) -> dict[str, Any]:
    state, latest = "frozen" if feed.is_frozen else feed.state, feed.latest
    return {
        "name": feed.source.name,
        "state": state,
        "up": state == "live",
        "size": latest and [latest.width, latest.height],
        "fps": round(1 / feed.interval, 2),
        "frames": feed.frames,
        "reconnections": feed.reconnections,
    }
