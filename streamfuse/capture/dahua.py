"""True times for Dahua's .dav recordings.

Each frame has the date to a second, and a counter of milliseconds that wraps at 16 bits. FFmpeg
starts every second of the date at .000, so a recording that begins in mid-second jumps.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import av

_HEADER, _COUNTER = b"DHAV", slice(20, 22)
_WRAP = 2**16
_MOST_ERROR = 2000
"""Milliseconds between the counter and the date, beyond which the counter has been reset."""


class DahuaClock:
    """It counts from the first frame that it meets, and so holds after a seek too."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._first: tuple[int, int] | None = None

    def __call__(self, packets: Iterable[av.Packet]) -> Iterator[av.Packet]:
        with self._path.open("rb") as file:
            for packet in packets:
                if (
                    isinstance(packet.stream, av.VideoStream)
                    and packet.pts
                    and packet.pos is not None
                ):
                    file.seek(packet.pos)
                    if (header := file.read(_COUNTER.stop)).startswith(_HEADER):
                        counter = int.from_bytes(header[_COUNTER], "little")
                        packet.pts = packet.dts = self._true_time(packet.pts, counter)
                yield packet

    def _true_time(self, dated: int, counter: int) -> int:
        self._first = self._first or (dated, counter)
        counted = self._first[0] + counter - self._first[1]
        counted += _WRAP * round((dated - counted) / _WRAP)
        return counted if abs(counted - dated) <= _MOST_ERROR else dated
