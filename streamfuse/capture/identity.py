"""Knowing a pair of cameras again at the next start, without their passwords."""

import hashlib
import os
import re
from dataclasses import dataclass

from streamfuse.capture.opening import is_camera
from streamfuse.capture.source import Source
from streamfuse.redaction import SECRET_IN_ADDRESS, stream_choice

Input = str | os.PathLike[str] | Source

_PASSWORD_KEY = re.compile(r"(pass|passwd|password|passphrase|pwd|pw)=$", re.I)
_ANOTHER_KEY = re.compile(r"[_;/?,]\w+=")


@dataclass(frozen=True)
class Place:
    """Where a source is."""

    public: str
    """It holds no secret, and is the same after a change of user or password."""
    private: tuple[str, ...] = ()
    """Parts of an address that may be a secret, but may also choose the camera, as a token can."""
    shows_in_name: bool = True
    """The source's redacted name tells it from every other."""
    is_known: bool = True
    """Otherwise nothing tells it from another, as with one's own source that has no name."""


def pair_identity(ir: Input, vis: Input) -> str:
    """A short hash of where two sources are. No password or token goes into it."""
    return short_hash([place_of(ir).public, place_of(vis).public], 12)


def short_hash(lines: list[str], digits: int) -> str:
    return hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()[:digits]


def place_of(source: Input) -> Place:
    if isinstance(source, Source):
        place = _address(source.name)
        is_known = source.name != Source.name and place.shows_in_name
        return Place(place.public, shows_in_name=is_known, is_known=is_known)
    text = os.fspath(source)
    if not is_camera(text):
        return Place(os.path.abspath(os.path.expanduser(text)))  # noqa: PTH100, PTH111
    return _address(text)


def _address(text: str) -> Place:
    scheme, mark, rest = text.strip().partition("://")
    private: list[str] = []
    doubts: list[bool] = []

    def without_secret(match: re.Match[str]) -> str:
        key, value = match[1], match[0][len(match[1]) :]
        choice = stream_choice(value)
        secret = value.removesuffix(choice)
        is_in_query = key[0] in "?&" or match.string.startswith("&", match.end())
        has_clear_end = (choice or is_in_query) and not _ANOTHER_KEY.search(secret)
        is_password = bool(_PASSWORD_KEY.search(key) and has_clear_end)
        if not is_password:
            private.append(secret)
        doubts.append(bool(choice) or not is_password)
        return f"{key}***{choice}"

    public = SECRET_IN_ADDRESS.sub(without_secret, scheme.lower() + mark + rest.rpartition("@")[2])
    return Place(public, tuple(private), shows_in_name=not any(doubts))
