"""One camera's status, and what its operator may change."""

import asyncio
from typing import Any, Literal

from aiohttp import web
from pydantic import Field

from streamfuse.config.section import Section
from streamfuse.sinks.screen import Controls
from streamfuse.web.camera import CameraView
from streamfuse.web.requests import body_as
from streamfuse.web.server import count_viewers


class _Nudge(Section):
    x: float = 0
    y: float = 0
    scale: float = 1
    degrees: float = 0


class _Command(Section):
    balance: float | None = Field(default=None, ge=0, le=1)
    colour: str | None = None
    nudge: _Nudge | None = None
    rig: Literal["save", "undo", "reset"] | None = None


def facts(request: web.Request, camera: CameraView) -> dict[str, Any]:
    return {**camera.status(), "viewers": count_viewers(request)}


async def status(request: web.Request, camera: CameraView) -> web.Response:
    return web.json_response(facts(request, camera))


async def control(request: web.Request, camera: CameraView) -> web.Response:
    """A command writes files, and a slow disk must not hold up the other cameras' viewers."""
    command = await body_as(_Command, request)
    async with camera.commanding:
        await asyncio.to_thread(_obey, command, camera.require_running())
    return await status(request, camera)


def _obey(command: _Command, controls: Controls) -> None:
    controls.adjust(balance=command.balance, colour=command.colour)
    if command.nudge:
        controls.nudge(**dict(command.nudge))
    if command.rig == "undo":
        controls.undo_nudge()
    if command.rig == "reset":
        controls.undo_nudges()
    elif command.rig == "save":
        controls.save_rig()
