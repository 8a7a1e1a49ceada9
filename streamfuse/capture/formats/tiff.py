"""TIFF of any number type: one picture, or a stack with a page for each frame."""

import logging
from array import array
from contextlib import suppress
from typing import Any, BinaryIO, get_args

import numpy as np
import tifffile

from streamfuse.capture.formats import common
from streamfuse.capture.formats.orientation import upright
from streamfuse.capture.formats.reader import (
    DamageError,
    FormatError,
    Picture,
    Reader,
    check_count,
    check_size,
    decoding,
    read_at,
    size_of,
)
from streamfuse.capture.formats.values import Unit, from_numbers
from streamfuse.limits import MAX_SIDE

# It logs what is damaged, which the errors here say too.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

_GREY, _RGB = tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB
_JPEG = tifffile.COMPRESSION.JPEG
_MOST_CHANNELS = 5


class TiffReader(Reader):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        file.seek(0)
        with decoding("TIFF"):
            # Special layouts would have their pages loaded ahead, in ways of their own.
            self._tiff = tifffile.TiffFile(file, is_lsm=False, is_ndpi=False, is_scanimage=False)
            first: Any = self._tiff.pages[0]
            if first.is_dng or first.photometric == tifffile.PHOTOMETRIC.CFA:
                raise FormatError("is a camera's raw photo, which is not read. Export it as JPEG.")
            check_size(first.imagewidth, first.imagelength)
            self._pages = array("q", [0])
            self._find_pages(first)
        self.count = len(self._pages)

    def _find_pages(self, first: Any) -> None:
        """A page of another size is only a preview."""
        is_whole, pages = False, self._tiff.pages
        with suppress(tifffile.TiffFileError, IndexError):
            check_count(len(pages))
            for number in range(1, len(pages)):
                page: Any = pages[number]
                if page.shape == first.shape and not page.is_mask:
                    self._pages.append(number)
            link = pages.next_page_offset or 0
            is_whole = not any(read_at(self._file, link, self._tiff.tiff.offsetsize))
        stated = (self._tiff.imagej_metadata or {}).get("images", 0)
        if stated > len(pages) and is_whole:
            raise FormatError("is an ImageJ stack without pages. Save it as BigTIFF or as images.")
        if not is_whole:
            self.loss = f"is cut off or damaged after frame {len(self._pages)}"

    def read(self, index: int) -> Picture:
        with decoding("TIFF"):
            page: Any = self._tiff.pages[self._pages[index]]
            self._check(page)
            values = page.asarray(squeeze=False, maxworkers=1)[:, 0]
            values = np.moveaxis(values, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
            if page.photometric == _GREY and page.bitspersample >= 8:
                values = values[..., 0]
            elif page.photometric == _RGB or (page.compression == _JPEG and values.shape[2] == 3):
                values = values[..., :3]
            elif self.count == 1:  # OpenCV knows palettes, inks and the like.
                return common.decode(read_at(self._file, 0, size_of(self._file)))
            else:
                raise FormatError("is a stack that is neither grey nor RGB. Export it as either.")
            if values.dtype.kind == "f" and (gap := page.tags.valueof("GDAL_NODATA")):
                values = np.where(values == values.dtype.type(gap), np.nan, values)
            named = (unit for unit in get_args(Unit) if unit in page.description.lower())
            values = upright(values, page.tags.valueof("Orientation", 1))
            return from_numbers(values, next(named, None))

    def _check(self, page: Any) -> None:
        if page.samplesperpixel > _MOST_CHANNELS or page.imagedepth > 1:
            raise FormatError(f"has {page.samplesperpixel} bands. Export the one that you need.")
        if page.compression not in tifffile.TIFF.DECOMPRESSORS:
            raise FormatError("has a TIFF compression that is not read. Save it with LZW or none.")
        ends = np.add(page.dataoffsets, page.databytecounts)
        if max(page.tilewidth, page.tilelength) > MAX_SIDE or ends.max() > size_of(self._file):
            raise DamageError("it ends before its data does")
        if len(ends) < np.prod(page.chunked) or 0 in page.databytecounts:
            raise DamageError("some of its strips are missing")
        if page.compression == _JPEG:  # whose decoder paints over damage
            for place in zip(page.dataoffsets, page.databytecounts, strict=True):
                if bytes(1024) in read_at(self._file, *place).rstrip(b"\0"):
                    raise DamageError("part of its JPEG data is blank")
