"""A camera's events and zones."""

import asyncio
from typing import Any

from aiohttp import web
from pydantic import Field

from streamfuse.config.section import Section
from streamfuse.config.watch import MAX_ZONES, Polygon, WatchSettings, ZoneSettings
from streamfuse.watch.event import Event
from streamfuse.web.camera import CameraView
from streamfuse.web.requests import UnixTime, body_as, query_as

MOST_EVENTS = 500
_NOT_WATCHED = "This camera is not watched. Add `watch: true` to its config."


class _EventQuery(Section):
    start: UnixTime = 0
    end: UnixTime = 1e11
    limit: int = Field(default=50, ge=1, le=MOST_EVENTS)


class _Zones(Section):
    zones: tuple[ZoneSettings, ...] = Field(max_length=MAX_ZONES)
    exclude: tuple[Polygon, ...] | None = Field(default=None, max_length=MAX_ZONES)
    """Left out, they stay as they are."""


def events_between(camera: CameraView, start: float, end: float, limit: int) -> list[Any]:
    """Latest first, as the page takes them. It reads the disk."""
    stored = camera.events.between(start, end, limit) if camera.events else []
    return [{**_described(event), "unit": camera.unit} for event in stored]


async def events(request: web.Request, camera: CameraView) -> web.Response:
    asked = query_as(_EventQuery, request)
    found = await asyncio.to_thread(events_between, camera, asked.start, asked.end, asked.limit)
    return web.json_response({"events": found})


async def event_snapshot(request: web.Request, camera: CameraView) -> web.Response:
    store, event = camera.events, request.match_info["event"]
    jpeg = await asyncio.to_thread(store.snapshot, event) if store else None
    if not jpeg:
        raise web.HTTPNotFound(text="There is no picture of that event.")
    return web.Response(body=jpeg, content_type="image/jpeg")


async def zones(_: web.Request, camera: CameraView) -> web.Response:
    settings = _settings(camera)
    return web.json_response(settings.model_dump(mode="json", include={"zones", "exclude"}))


async def set_zones(request: web.Request, camera: CameraView) -> web.Response:
    asked = await body_as(_Zones, request)
    async with camera.commanding:
        exclude = _settings(camera).exclude
        exclude = exclude if asked.exclude is None else asked.exclude
        try:
            await asyncio.to_thread(camera.require_running().set_zones, asked.zones, exclude)
        finally:  # They hold even if they cannot be kept.
            camera.zone_changes += 1
    return await zones(request, camera)


def _settings(camera: CameraView) -> WatchSettings:
    if (lookout := camera.require_running().lookout) is None:
        raise web.HTTPNotFound(text=_NOT_WATCHED)
    return lookout.settings


def _described(event: Event) -> dict[str, Any]:
    """With Unix times, which are those of the recordings."""
    origin = (event.utc or 0) - event.start
    times = {key: origin + getattr(event, key) for key in ("start", "end", "best")}
    return {**event.to_json(), **times, "ongoing": event.phase != "end"}
