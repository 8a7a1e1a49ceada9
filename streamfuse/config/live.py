"""Settings of a live run: its timing, and its four sinks. A sink that is named is on."""

import re
from datetime import timedelta
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    PlainSerializer,
    field_validator,
)

from streamfuse.config.section import Location, Section, Word
from streamfuse.config.streams import LoginSettings

LIVE_CRF = 23
_LISTEN = re.compile(r"(?:(\[[0-9a-fA-F:.]+\]|[\w.-]+):)?([0-9]{1,5})")
_SMALLEST_CAP = 1_000_000
_DURATION = re.compile(r"(\d+(?:\.\d+)?) *(s|sec(ond)?|min(ute)?|h(our)?|d(ay)?|w(eek)?)s?")
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def _duration(value: Any) -> timedelta:
    """A bare number or `m` is refused: read as seconds or minutes, it could empty an archive."""
    if isinstance(value, timedelta):
        return value
    if match := _DURATION.fullmatch(str(value).strip().lower()):
        return timedelta(seconds=min(float(match[1]) * _UNIT_SECONDS[match[2][0]], 1e10))
    raise ValueError("it should have a unit, as in 30d, 12h or 90min")


Duration = Annotated[
    timedelta,
    Field(gt=timedelta(0)),
    BeforeValidator(_duration),
    PlainSerializer(lambda span: f"{span.total_seconds():f}s", when_used="json"),
]


def _origin(text: str) -> str:
    match = re.fullmatch(r"(https?://[a-z0-9.-]+(:[0-9]{1,5})?)(/\S*)?", text.strip().lower())
    if not match:
        raise ValueError("it should be a site's address, such as http://homeassistant.local:8123")
    return match[1]


Origin = Annotated[str, AfterValidator(_origin)]


class LiveSettings(Section):
    max_skew: float = Field(default=0.25, ge=0.001, le=5)
    """Seconds that a thermal partner may be away, unless that camera's frames are further apart."""
    timeout: float = Field(default=3, ge=0.2, le=60)
    """Seconds of silence after which a camera is connected anew."""
    duration: float | None = Field(default=None, gt=0)
    """Stop after this many seconds."""
    loop: bool = False
    """Replay files over and over. Otherwise the run ends with the visible file."""


class WebSettings(Section):
    main_key = "listen"

    listen: str = "auto"
    """[HOST:]PORT. The host is 127.0.0.1 unless given. `auto` is port 8080, or any free one."""
    token_file: Location = None
    """A file that holds the token, in place of the variable STREAMFUSE_TOKEN."""
    hosts: tuple[str, ...] = ()
    """Further names under which the page is reached, such as a proxy's."""
    frame_ancestors: tuple[Origin, ...] = ()
    """Sites that may show the page in a frame, such as http://homeassistant.local:8123."""
    quality: int = Field(default=80, ge=10, le=100)
    """Of the JPEG pictures."""

    @property
    def address(self) -> tuple[str, int | None]:
        """The host, and the port unless it is left open."""
        match = _LISTEN.fullmatch(self.listen)
        return ((match and match[1]) or "127.0.0.1").strip("[]"), match and int(match[2])

    @field_validator("listen", mode="before")
    @classmethod
    def _host_and_port(cls, value: Any) -> str:
        if value is True or value == "auto":
            return "auto"
        match = _LISTEN.fullmatch(str(value))
        if not match or int(match[2]) > 65535:
            raise ValueError("it should be a port, such as 8080, or HOST:PORT")
        return str(value)


class WindowSettings(Section):
    main_key = "show"

    show: bool = True
    """Open a window, once this section is given."""
    fullscreen: bool = False
    """Fill the screen."""


class RecordSettings(Section):
    main_key = "folder"

    folder: Location
    """It is made if need be."""
    name: Word | None = None
    """What this recorder's files begin with: a mark of the two sources unless given."""
    segment_seconds: float = Field(default=300, ge=1, le=86400)
    """The length of each file."""
    max_size: ByteSize | None = None
    """Such as 200GB. Above it, this recorder's oldest segments are deleted."""
    max_age: Duration | None = None
    """Such as 30d, 12h or 2 weeks. This recorder's older segments are deleted."""
    raw: bool = False
    """Also record what each camera sends. A compressed stream is copied as it is."""
    raw_only: bool = False
    """Record what each camera sends and no fused picture, which takes far less computing."""
    crf: float = Field(default=LIVE_CRF, ge=1, le=51)
    """H.264 quality: lower is better and larger."""

    @field_validator("max_size")
    @classmethod
    def _has_room(cls, size: ByteSize | None) -> ByteSize | None:
        if size is not None and size < _SMALLEST_CAP:
            raise ValueError("it should be at least 1MB. Give a unit, as in 200GB")
        return size


class PublishSettings(LoginSettings):
    main_key = "url"

    url: str = Field(repr=False)
    """The rtsp:// address on a server that takes streams."""
    crf: float = Field(default=LIVE_CRF, ge=1, le=51)
    """H.264 quality: lower is better and larger."""

    @field_validator("url")
    @classmethod
    def _is_rtsp(cls, url: str) -> str:
        if not url.lower().startswith(("rtsp://", "rtsps://")):
            raise ValueError("it should start with rtsp://")
        return url
