"""A table of temperatures as text, as camera software, spreadsheets and pandas export it."""

import codecs
import csv
import re

import numpy as np

from streamfuse.capture.formats.reader import (
    DamageError,
    FormatError,
    Picture,
    check_size,
    decoding,
)
from streamfuse.capture.formats.values import Unit, from_numbers
from streamfuse.limits import MAX_SIDE, MIN_SIDE

_UNIT = re.compile(
    r"[°º˚]\s?([CFK])\b|[(\[]([CFK])[)\]]|\bunits?\W+([CFK])\b|\b(?:deg\.? ?([CFK]))\b"
    r"|\b(?:(c)elsius|(f)ahrenheit|(k)elvin)\b",
    re.IGNORECASE,
)
_UNITS: dict[str, Unit] = {"c": "celsius", "f": "fahrenheit", "k": "kelvin"}
_MOST_TITLE_LINES = 1000
_NO_TABLE = (
    "is not a video or an image, and holds no table of temperatures. Export one with a row of "
    f"numbers for each row of pixels, at least {MIN_SIDE}×{MIN_SIDE}."
)


def decode(data: bytes) -> Picture:
    text = _text(data)
    if "\0" in text:
        raise DamageError("part of its text is blank")
    lines = [line for line in text.splitlines() if line.strip()]
    if not MIN_SIDE <= len(lines) <= MAX_SIDE + _MOST_TITLE_LINES:
        raise FormatError(_NO_TABLE)
    separator = _separator(lines[len(lines) * 3 // 4])
    rows = [_row(line, separator) for line in lines]
    start, end = _extent(rows)
    labels = [line for line in lines[start:end] if re.match(r'"?frame\W*\d', line, re.IGNORECASE)]
    table = [row for row in rows[start:end] if row is not None]
    if len(table) < end - start or len(labels) > 1:
        raise FormatError("has text among its numbers, or several tables. Export one frame a file.")
    width = min(map(len, table))
    # Some programs end only the rows of data with a separator, and not the row above them.
    if any(len(row) > width + 1 or np.isfinite(row[width:]).any() for row in table):
        raise DamageError("its rows differ in length")
    values = _without_margins(np.array([row[:width] for row in table]))
    if separator == "," and _splits_decimals(values):
        raise FormatError(
            "has commas both between its numbers and before their decimals. Export it with "
            "semicolons or with decimal points."
        )
    check_size(values.shape[1], values.shape[0])
    # A unit in the cells, or else the one that is named nearest to the table.
    found = filter(None, map(_UNIT.search, lines[start::-1] + lines[end:]))
    unit = next((_UNITS[each[each.lastindex or 0].lower()] for each in found), None)
    return from_numbers(values, unit)


def _text(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", "replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252", "replace")
    return text.replace("℃", "°C").replace("℉", "°F").replace("−", "-")


def _separator(line: str) -> str:
    """Commas come last, since they may be decimal commas."""
    for separator in ";\t|":
        if line.count(separator) >= MIN_SIDE - 1:
            return separator
    return " " if re.search(r"\d +-?\d", line) else ","


def _row(line: str, separator: str) -> np.ndarray | None:
    """The numbers of a line, with NaN for an empty cell. None for a line of text."""
    if line.count(separator) > 32 * MAX_SIDE:
        raise FormatError(f"has rows of over {MAX_SIDE} numbers, which is the limit. Crop it.")
    line = re.sub(r" ?[°º˚] ?[CFK]", "", line)
    with decoding("CSV"):
        cells = (
            line.split() if separator == " " else next(csv.reader([line], delimiter=separator), [])
        )
    cells = [cell.replace(",", ".").strip() or "nan" for cell in cells]
    if len(cells) < MIN_SIDE:
        return None
    try:
        return np.array(cells, float)
    except ValueError:
        pass
    try:  # The first cell may be a label, such as "Frame 1".
        row = np.array(["nan", *cells[1:]], float)
    except ValueError:
        return None
    return row if 2 * np.isfinite(row).sum() > len(row) else None


def _extent(rows: list[np.ndarray | None]) -> tuple[int, int]:
    """Empty rows are part of the picture, unless they part it from a title or a footer."""
    filled = [at for at, row in enumerate(rows) if row is not None and np.isfinite(row).any()]
    if not filled:
        raise FormatError(_NO_TABLE)
    start, end = filled[0], filled[-1] + 1
    has_title, has_footer = (any(r is None for r in part) for part in (rows[:start], rows[end:]))
    return start if has_title else 0, end if has_footer else len(rows)


def _without_margins(values: np.ndarray) -> np.ndarray:
    """Drop the numbers of rows and columns, the empty column of a label or a last separator,
    and the empty rows that a spreadsheet leaves round a table with no other gaps."""
    for _ in range(2):
        values = (values[1:] if _counts_up(values[0, 1:]) else values).T
    is_empty = np.isnan(values).all(axis=0)
    if len(is_empty) > 2 and not (is_empty[1] or is_empty[-2]):
        values = values[:, int(is_empty[0]) : len(is_empty) - int(is_empty[-1])]
    filled = np.flatnonzero(np.isfinite(values).any(axis=1))
    inner = values[filled[0] : filled[-1] + 1] if filled.size else values
    return inner if np.isfinite(inner).all() else values


def _splits_decimals(values: np.ndarray) -> bool:
    """Whether every other column is the decimals of the one before, and so unlike it."""
    whole, decimals = values[:, ::2], values[:, 1::2]
    if whole.shape != decimals.shape or (values % 1).any() or decimals.min(initial=0) < 0:
        return False
    return bool(np.abs(whole - decimals).sum() > 3 * np.abs(np.diff(whole)).sum())


def _counts_up(line: np.ndarray) -> bool:
    line = line[:-1]
    return line.size > 2 and line[0] in (0, 1, 2) and bool((np.diff(line) == 1).all())
