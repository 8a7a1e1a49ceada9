"""Pairs from a CSV list, as spreadsheets save it."""

import csv
import io
import os
import re
from pathlib import Path, PurePosixPath, PureWindowsPath

from streamfuse.batch.media import root_of
from streamfuse.batch.pairs import FilePair, Pairing, output_stem
from streamfuse.errors import InputError
from streamfuse.limits import MAX_LIST_BYTES, read_at_most

_HEADINGS = {"ir": "ir", "infrared": "ir", "thermal": "ir", "vis": "vis", "visible": "vis"}
_HEADINGS |= {"rgb": "vis", "output": "output", "out": "output"}
_TITLE_LINES = 30


def read_list(
    file: str | os.PathLike[str],
    ir_dir: str | os.PathLike[str] | None = None,
    vis_dir: str | os.PathLike[str] | None = None,
) -> Pairing:
    """Read the columns ir, vis and, if it is there, output. Other columns are ignored.

    Relative paths start at `ir_dir` and `vis_dir`, or else at the list's own folder.
    """
    path = Path(file)
    lines = io.StringIO(_text(path), newline="").readlines()
    skipped, delimiter, columns = _find_heading(lines, path)
    rows = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True, strict=False)
    roots = Path(ir_dir or path.parent), Path(vis_dir or path.parent)
    pairs = []
    try:
        for row in rows:
            cells = {key: cell.strip() for key, cell in zip(columns, row, strict=False) if key}
            if any(cells.values()) and _columns(row) != columns:
                pairs.append(_pair(cells, roots, f"{path}, line {skipped + rows.line_num}"))
    except csv.Error as error:
        raise InputError(f"{path}, line {skipped + rows.line_num}: {error}.") from None
    return Pairing(list(dict.fromkeys(pairs)))


def _text(path: Path) -> str:
    content = read_at_most(path, MAX_LIST_BYTES, "Split the list.")
    try:
        if b"\0" not in content:
            return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".')


def _columns(row: list[str]) -> list[str | None]:
    words = (re.sub(r"[-_ ]*(file ?name|file|path)$", "", cell.strip().lower()) for cell in row)
    return [_HEADINGS.get(word) for word in words]


def _find_heading(lines: list[str], path: Path) -> tuple[int, str, list[str | None]]:
    """The number of lines up to and with the heading, its separator and its columns."""
    for number, line in enumerate(lines[:_TITLE_LINES], 1):
        for delimiter in ",;\t|":
            row = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            columns = _columns(row)
            if "ir" not in columns or "vis" not in columns:
                continue
            if twice := [key for key in columns if key and columns.count(key) > 1]:
                raise InputError(f"{path}, line {number}: two columns are {twice[0]}. Keep one.")
            return number, delimiter, columns
    raise InputError(f"{path} has no heading. Begin it with the line: ir,vis")


def _pair(cells: dict[str, str], roots: tuple[Path, Path], place: str) -> FilePair:
    for key in ("ir", "vis"):
        if not cells.get(key):
            raise InputError(f"{place}: {key} is empty. Name a file, or delete the line.")
    ir, vis, output = (cells.get(key, "").replace("\\", "/") for key in ("ir", "vis", "output"))
    if re.search(r"[\x00-\x1f]", output):
        raise InputError(
            f"{place}: the output {output!r} holds a line break or the like. Retype it."
        )
    thermal, visible = (os.path.expanduser(text) for text in (ir, vis))  # noqa: PTH111
    if not output or output.endswith("/"):
        output += _usual_name(roots[1] / visible)
    name = PurePosixPath(output)
    hides = any(part.startswith(".") for part in name.parts)
    if name.is_absolute() or PureWindowsPath(name).drive or hides or not name.parts:
        raise InputError(
            f"{place}: the output {str(name)!r} should be a name within the output folder, with "
            "no part that begins with a dot."
        )
    return FilePair(roots[0] / thermal, roots[1] / visible, str(name))


def _usual_name(visible: Path) -> str:
    """A drive is named after its folder, in which a dot begins no extension."""
    visible = root_of(visible)
    if os.path.isdir(visible):  # noqa: PTH112 (Path's raises on a name that is too long)
        return Path(os.path.abspath(visible)).name  # noqa: PTH100 (it keeps a link's own name)
    return output_stem(visible)
