"""A recorder's default name. Its cap deletes by that name, so no other rig may get the same."""

import hashlib
import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from streamfuse.capture.identity import Input, pair_identity, place_of, short_hash
from streamfuse.config.streams import Crop

_CLAIM_VERSION = b"1"
_ROUNDS = 600_000


def recorder_name(
    folder: Path,
    inputs: tuple[Input, Input],
    source_names: list[str],
    crops: Sequence[Crop | None] = (),
) -> str:
    """`source_names` are those that messages show: one, if one source holds both views."""
    if plain := plain_name(inputs, source_names, crops):
        return plain
    places, identity = [place_of(each) for each in inputs], pair_identity(*inputs)
    is_mosaic = _is_mosaic(source_names, crops)
    name = f"cam-{short_hash([identity, *map(str, crops)], 12) if is_mosaic else identity}"
    if not all(place.is_known for place in places):
        return _unique(name)
    private = [part for place in places for part in place.private]
    return _claimed(folder, name, private) if private else name


def plain_name(
    inputs: tuple[Input, Input], source_names: list[str], crops: Sequence[Crop | None]
) -> str | None:
    """The default name where the sources' names tell this rig from every other."""
    is_told_apart = all(place_of(each).shows_in_name for each in inputs)
    is_plain = is_told_apart and not _is_mosaic(source_names, crops)
    return f"cam-{short_hash(source_names, 6)}" if is_plain else None


def _is_mosaic(source_names: list[str], crops: Sequence[Crop | None]) -> bool:
    """A video recorder's mosaic holds the views of several rigs."""
    return len(source_names) == 1 and any(isinstance(crop, tuple) for crop in crops)


def _unique(name: str) -> str:
    return f"{name}-{secrets.token_hex(4)}"


def _claimed(folder: Path, name: str, private: list[str]) -> str:
    """A random name, which a hidden file lets only a rig with the same tokens take again."""
    for path in folder.glob(f".{name}-*.claim"):
        with suppress(OSError):
            if path.read_bytes() == _proof(path.stem[1:], private):
                return path.stem[1:]
    name = _unique(name)
    with suppress(OSError):  # It is for the recorder to report a folder that cannot be written.
        folder.mkdir(parents=True, exist_ok=True)
        claim = os.open(folder / f".{name}.claim", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with os.fdopen(claim, "wb") as file:
            file.write(_proof(name, private))
    return name


def _proof(name: str, private: list[str]) -> bytes:
    """Slow, and salted with the random name, so that the tokens are hard to guess from it."""
    tokens = "\n".join(private).encode(errors="replace")
    digest = hashlib.pbkdf2_hmac("sha256", tokens, name.encode(), _ROUNDS)
    return b" ".join([_CLAIM_VERSION, digest.hex().encode()])
