"""Settings of watching: what counts as a target, where, and who is told."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from streamfuse.config.section import Location, Section
from streamfuse.config.streams import LoginSettings

Kind = Literal["warm", "person", "vehicle", "hot"]
Corners = tuple[tuple[float, float], ...]

DEFAULT_MODEL = "opencv/object_detection_yolox"
WHOLE_PICTURE = "all"
"""The name of the one zone that there is when none is given."""
MAX_ZONES = 64
MAX_CORNERS = 100


def _polygon(corners: Corners) -> Corners:
    if not 3 <= len(corners) <= MAX_CORNERS:
        raise ValueError(f"it should have 3 to {MAX_CORNERS} corners, each [x, y]")
    if not all(0 <= value <= 1 for corner in corners for value in corner):
        raise ValueError(
            "its corners should be fractions of the picture, from 0 to 1. "
            "Divide pixels by the picture's width and height"
        )
    (left, top), *others = corners
    spokes = [(x - left, y - top) for x, y in others]
    if not any(abs(ax * by - ay * bx) > 1e-9 for ax, ay in spokes for bx, by in spokes):
        raise ValueError("its corners should enclose an area")
    return corners


def _name(text: str) -> str:
    if not (0 < len(text.strip()) <= 64 and text.isprintable()):
        raise ValueError("it should be 1 to 64 characters on one line")
    return text.strip()


Polygon = Annotated[Corners, AfterValidator(_polygon)]
Name = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_name)]
Celsius = Annotated[float, Field(ge=-273, le=5000)]


class ZoneSettings(Section):
    name: Name
    """What events and sensors call it."""
    polygon: Polygon = ((0, 0), (1, 0), (1, 1), (0, 1))
    """Its corners as [x, y], from [0, 0] at the picture's top left to [1, 1] at bottom right."""
    kinds: tuple[Kind, ...] = Field(default=("warm", "person", "vehicle", "hot"), min_length=1)
    """The kinds of target that raise an event here."""
    hot: Celsius | None = None
    """In place of `watch.hot`."""


class MqttSettings(LoginSettings):
    main_key = "url"

    url: str = Field(repr=False)
    """The broker, as mqtt://USER@HOST:PORT, or mqtts:// for TLS."""
    topic: str = Field(default="streamfuse", pattern=r"^[\w-]+(/[\w-]+)*$", max_length=200)
    """What the topics begin with."""
    discovery: str | None = Field(
        default="homeassistant", pattern=r"^[\w-]+(/[\w-]+)*$", max_length=200
    )
    """Home Assistant's discovery prefix. With `null`, nothing is announced."""

    @field_validator("url")
    @classmethod
    def _is_mqtt(cls, url: str) -> str:
        if not url.lower().startswith(("mqtt://", "mqtts://")):
            raise ValueError("it should start with mqtt:// or mqtts://")
        return url


class WebhookSettings(LoginSettings):
    main_key = "url"

    url: str = Field(repr=False)
    """The http:// or https:// address that each event's start and end are posted to."""

    @field_validator("url")
    @classmethod
    def _is_http(cls, url: str) -> str:
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError("it should start with http:// or https://")
        return url


class WatchSettings(Section):
    main_key = "enabled"

    enabled: bool = True
    """Watch, once this section is given."""
    camera: Name | None = None
    """What events call the camera, in place of its own name."""
    events: Location = None
    """A .jsonl file that gets a line for each event."""
    mark: bool = False
    """Outline the targets in the picture."""
    detect: bool = False
    """Name people and vehicles with a detector. Giving a `model` turns this on too."""
    model: Location = None
    """A YOLOX .onnx file, or OWNER/NAME[/FILE] on Hugging Face: OpenCV's YOLOX-s unless given."""
    confidence: float = Field(default=0.5, ge=0.01, le=1)
    """The least score from the detector that makes a target."""
    min_size: float = Field(default=10, ge=1, le=8192)
    """Pixels of the fused picture that a target's longer side must have."""
    min_duration: float = Field(default=0.4, ge=0, le=86400)
    """Seconds that a target must be in a zone to raise an event."""
    forget_after: float = Field(default=3600, ge=1)
    """Seconds after which something warm that stays in one place counts as scenery."""
    hot: Celsius | None = None
    """Degrees Celsius above which a zone raises a `hot` event."""
    zones: tuple[ZoneSettings, ...] = Field(default=(), max_length=MAX_ZONES)
    exclude: tuple[Polygon, ...] = Field(default=(), max_length=MAX_ZONES)
    """Polygons, written as a zone's is, in which nothing is a target."""
    mqtt: MqttSettings | None = None
    webhook: WebhookSettings | None = None

    @property
    def uses_detector(self) -> bool:
        return self.detect or (self.model is not None and "detect" not in self.model_fields_set)

    @field_validator("events")
    @classmethod
    def _is_jsonl(cls, path: Any) -> Any:
        if path is not None and not path.lower().endswith((".jsonl", ".ndjson")):
            raise ValueError("it should be a file whose name ends in .jsonl")
        return path

    @model_validator(mode="after")
    def _zones_differ(self) -> Self:
        names = [zone.name for zone in self.zones]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two zones are named {twice!r}. Give each a name of its own")
        return self
