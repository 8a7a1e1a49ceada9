"""Finding USB cameras, and naming them and their modes to each system's own interface."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import av
from av.device import DeviceInfo

from streamfuse.capture.source import CameraLostError
from streamfuse.config.streams import SourceSettings
from streamfuse.errors import InputError

NO_ACCESS = "permission is denied. On Linux, add the user to the group `video`"

_INTERFACES = {"win32": "dshow", "darwin": "avfoundation"}
_FORMAT_NAMES = {"mjpg": "mjpeg", "yuyv": "yuyv422", "yuy2": "yuyv422", "y16": "gray16le"}
_STABLE_NAMES = Path("/dev/v4l/by-id")
_LINUX_DEVICES = Path("/sys/class/video4linux")
_DEVICE_FOLDER = Path("/dev")


@dataclass(frozen=True)
class ListedDevice:
    source: str
    """What to give as IR or VIS."""
    description: str


def interface() -> str:
    return _INTERFACES.get(sys.platform, "v4l2")


def list_cameras() -> list[ListedDevice]:
    """By names that tell the cameras apart, and that survive replugging where there are any."""
    devices = _video_devices()
    if interface() != "v4l2":
        return [ListedDevice(_source(each, devices), each.description) for each in devices]
    descriptions = {each.name: each.description for each in devices}
    for label in _LINUX_DEVICES.glob("video*/name"):  # FFmpeg leaves out what it may not open.
        path = _DEVICE_FOLDER / label.parent.name
        if path.exists() and not os.access(path, os.R_OK | os.W_OK):
            descriptions[str(path)] = f"{label.read_text(errors='replace').strip()}: {NO_ACCESS}"
    stable = {os.path.realpath(link): str(link) for link in _STABLE_NAMES.glob("*")}
    found = [ListedDevice(stable.get(path, path), text) for path, text in descriptions.items()]
    return sorted(found, key=lambda camera: camera.source)


def device_name(location: str) -> str:
    """What FFmpeg calls the camera that an index, a path or usb:NAME stands for."""
    name = location.removeprefix("usb:")
    if interface() == "v4l2":
        name = f"/dev/video{name}" if name.isdecimal() else name
        if Path(name).is_char_device():
            return name
    elif device := _find(name, _video_devices()):
        return f"video={device.name}" if interface() == "dshow" else f"{device.name}:none"
    raise CameraLostError(
        f"There is no camera {name}. `streamfuse probe` lists those that there are."
    )


def _video_devices() -> list[DeviceInfo]:
    """A device's `name` is unique: a path, a Windows device name, or an index on macOS."""
    try:
        devices = av.enumerate_input_devices(interface())
    except (av.FFmpegError, ValueError):
        return []
    # macOS numbers the screens after the cameras, so one takes the index of an unplugged camera.
    return [
        each
        for each in devices
        if "video" in (each.media_types or ["video"])
        and not each.description.startswith("Capture screen ")
    ]


def _source(device: DeviceInfo, devices: list[DeviceInfo]) -> str:
    is_unique = sum(each.description == device.description for each in devices) == 1
    return f"usb:{device.description if is_unique else device.name}"


def _find(name: str, devices: list[DeviceInfo]) -> DeviceInfo | None:
    if name.isdecimal():
        return devices[int(name)] if int(name) < len(devices) else None
    matches = [each for each in devices if name in (each.name, each.description)]
    if len(matches) > 1:
        sources = " or ".join(_source(each, devices) for each in matches)
        raise InputError(f"{len(matches)} cameras are called {name}. Give {sources}.")
    return next(iter(matches), None)


def device_options(settings: SourceSettings) -> dict[str, str]:
    options = {}
    if settings.size:
        options["video_size"] = "{}x{}".format(*settings.size)
    if settings.fps:
        options["framerate"] = f"{settings.fps:g}"
    if name := format_to_ask_for(settings):
        options["input_format" if interface() == "v4l2" else "pixel_format"] = name
    return options


def format_to_ask_for(settings: SourceSettings) -> str | None:
    """FFmpeg's own name for the pixel format or codec."""
    name = (settings.pixel_format or "").lower()
    name = _FORMAT_NAMES.get(name, name)
    if interface() != "v4l2" and name in ("mjpeg", "h264"):
        return None  # PyAV cannot name a codec there. The system takes one if the mode needs it.
    with suppress(ValueError):
        return av.VideoFormat(name).name  # gray16 is gray16le
    return name or None
