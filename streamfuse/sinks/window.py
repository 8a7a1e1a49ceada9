"""A native window."""

import os
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from streamfuse.capture.source import Source
from streamfuse.errors import StreamfuseError
from streamfuse.sample import VIEWS, Sample, ViewName
from streamfuse.sinks.screen import Controls, Screen

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")

import pygame

_COLOURS = ("natural", "grey", "tint", "palette")
_HELP = (
    "1 fused   2 thermal   3 visible   4 side by side   5 wipe\n"
    "- + balance   C colour   F full screen   H help   Q quit\n"
    "arrows shift   , . rotate   Page Up/Down scale   U undo   R reset   S save the rig"
)
_MESSAGE_SECONDS = 4.0


class Window(Screen):
    name = "the window"
    needs_main_thread = True  # as macOS demands

    def __init__(self, controls: Controls, *, fullscreen: bool = False) -> None:
        self.view: ViewName = "fused"
        self._controls = controls
        self._is_fullscreen = fullscreen
        self._wipe = 0.5
        self._message, self._message_until = "", 0.0

    def open(self, visible: Source) -> None:
        try:
            pygame.display.init()
            # With no display, SDL falls back to a driver that shows nothing.
            is_unseen = pygame.display.get_driver() in ("offscreen", "dummy", "evdev")
            if is_unseen and not os.environ.get("SDL_VIDEODRIVER"):
                raise pygame.error("none was found")
            self._set_mode()
        except pygame.error as error:
            pygame.display.quit()
            raise StreamfuseError(  # The desktop may only be slower to start.
                f"There is no display for --window ({error}). Run it on a desktop, or use --web."
            ) from None
        pygame.font.init()
        self._font = pygame.font.Font(None, 24)
        pygame.display.set_caption("streamfuse")
        pygame.key.set_repeat(300, 60)
        self._say(_HELP)

    def write_sample(self, sample: Sample) -> None:
        for event in pygame.event.get():
            self._handle(event)
        pixels = sample.view(self.view).to_rgb()
        if self.view == "wipe":
            width = pixels.shape[1] // 2
            edge = min(int(self._wipe * width), width - 1)
            pixels = np.hstack([pixels[:, :edge], pixels[:, width + edge :]])
            pixels[:, edge] = 255
        self._draw(pygame.image.frombuffer(pixels.data, pixels.shape[1::-1], "RGB"))

    def close(self, *, finished: bool) -> None:
        pygame.display.quit()

    def _set_mode(self) -> None:
        if self._is_fullscreen:
            pygame.display.set_mode((0, 0), pygame.FULLSCREEN)
        else:
            pygame.display.set_mode((960, 720), pygame.RESIZABLE)

    def _draw(self, picture: pygame.Surface) -> None:
        surface = pygame.display.get_surface()
        assert surface is not None
        self._box = box = picture.get_rect().fit(surface.get_rect())
        surface.fill("black")
        surface.blit(pygame.transform.smoothscale(picture.convert(32), box.size), box)
        if time.monotonic() < self._message_until:
            text = self._font.render(self._message, True, "white")
            surface.fill((20, 24, 30), text.get_rect(topleft=(16, 16)).inflate(16, 16))
            surface.blit(text, (16, 16))
        pygame.display.flip()

    def _handle(self, event: pygame.Event) -> None:
        if event.type == pygame.QUIT:
            self._controls.stop()
        elif event.type == pygame.MOUSEMOTION and hasattr(self, "_box"):
            self._wipe = min(max((event.pos[0] - self._box.x) / max(self._box.width, 1), 0), 1)
        elif event.type == pygame.KEYDOWN and (action := self._actions().get(event.key)):
            try:
                action()
            except StreamfuseError as error:
                self._say(str(error))

    def _actions(self) -> dict[int, Callable[[], object]]:
        controls = self._controls
        views = {pygame.K_1 + n: partial(setattr, self, "view", v) for n, v in enumerate(VIEWS)}
        return {
            **views,
            **dict.fromkeys([pygame.K_MINUS, pygame.K_KP_MINUS], partial(self._lean, -0.05)),
            **dict.fromkeys(
                [pygame.K_PLUS, pygame.K_EQUALS, pygame.K_KP_PLUS], partial(self._lean, 0.05)
            ),
            pygame.K_c: self._next_colour,
            pygame.K_f: self._toggle_fullscreen,
            pygame.K_h: partial(self._say, _HELP),
            pygame.K_q: controls.stop,
            pygame.K_LEFT: partial(controls.nudge, x=-1),
            pygame.K_RIGHT: partial(controls.nudge, x=1),
            pygame.K_UP: partial(controls.nudge, y=-1),
            pygame.K_DOWN: partial(controls.nudge, y=1),
            pygame.K_COMMA: partial(controls.nudge, degrees=-0.1),
            pygame.K_PERIOD: partial(controls.nudge, degrees=0.1),
            pygame.K_PAGEUP: partial(controls.nudge, scale=1.005),
            pygame.K_PAGEDOWN: partial(controls.nudge, scale=1 / 1.005),
            pygame.K_u: controls.undo_nudge,
            pygame.K_r: controls.undo_nudges,
            pygame.K_s: lambda: self._say(f"Saved to {controls.save_rig()}"),
        }

    def _lean(self, step: float) -> None:
        balance = round(min(max(self._controls.status()["balance"] + step, 0), 1), 3)
        self._controls.adjust(balance=balance)
        self._say(f"Balance {balance:.2f}")

    def _next_colour(self) -> None:
        place = _COLOURS.index(self._controls.status()["colour"]) + 1
        self._controls.adjust(colour=(colour := _COLOURS[place % len(_COLOURS)]))
        self._say(f"Colour: {colour}")

    def _toggle_fullscreen(self) -> None:
        self._is_fullscreen = not self._is_fullscreen
        self._set_mode()

    def _say(self, message: str) -> None:
        self._message, self._message_until = message, time.monotonic() + _MESSAGE_SECONDS
