"""An XMP packet. Its prefixes stay as they are, since mapping tools look for `drone-dji:`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from xml.dom import minidom
from xml.parsers.expat import ExpatError

_PRIVATE = re.compile(
    r"(?i:serial|owner|artist|author|^dc:creator|contactinfo|personin|regions?(info)?$)|SN$|UUID$"
)
# What describes the old file: its previews, its edits, and the data that came after its picture.
_STALE = re.compile(
    r"thumbnail|makernote|imageuniqueid|usercomment|hasextendedxmp|nativedigest"
    r"|:(orientation|image(width|length|height)|pixel[xy]dimension)$"
    r"|^(crs|xmpMM|hdrgm|hdrgainmap|apdi|container|gcontainer|gcamera|gimage|gdepth|gpano):",
    re.IGNORECASE,
)
_GEOMETRY = re.compile("opticalcenter|principalpoint|dewarp|distortion|focal", re.IGNORECASE)
_POSITION = re.compile("latitude", re.IGNORECASE)
_MOST_BYTES = 65_000
"""What a JPEG holds."""


class Xmp:
    def __init__(self, document: minidom.Document) -> None:
        self._document = document

    @classmethod
    def parse(cls, packet: bytes) -> "Xmp | None":
        """None if it is missing or broken."""
        if b"<!DOCTYPE" in packet:
            return None
        try:
            return cls(minidom.parseString(packet.strip(b"\0 \r\n")))
        except ExpatError:
            return None

    def __bytes__(self) -> bytes:
        packet = "".join(node.toxml() for node in self._document.childNodes).encode()
        return packet if len(packet) <= _MOST_BYTES else b""

    @property
    def has_position(self) -> bool:
        return any(_POSITION.search(node.nodeName) for node in self._properties())

    @property
    def secrets(self) -> list[str]:
        return [_text(node) for node in self._properties() if _PRIVATE.search(node.nodeName)]

    def clean(self, secrets: Sequence[str], *, keep_geometry: bool) -> None:
        """A lens's calibration is in pixels, so it is wrong after a turn or a crop."""
        unwanted = [_PRIVATE, _STALE, *(() if keep_geometry else [_GEOMETRY])]
        for node in list(self._properties()):
            is_named = any(pattern.search(node.nodeName) for pattern in unwanted)
            if is_named or any(secret in _text(node) for secret in secrets):
                if isinstance(node, minidom.Attr):
                    node.ownerElement.removeAttribute(node.name)  # type: ignore[union-attr]
                else:
                    node.parentNode.removeChild(node)

    def _properties(self) -> Iterator[Any]:
        """A property is written as an element, or as an attribute."""
        for element in self._document.getElementsByTagName("*"):
            for node in (element, *element.attributes.values()):
                if node.prefix not in (None, "x", "xml", "xmlns", "rdf"):
                    yield node


def _text(node: Any) -> str:
    return (node.nodeValue or "".join(map(_text, node.childNodes))).strip()
