"""Changing a few keys of a user's file, and keeping its other settings and its comments."""

import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from io import StringIO
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML, CommentToken, ScalarNode, YAMLError
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import CommentMark
from ruamel.yaml.resolver import VersionedResolver

from streamfuse.config.files import parse_yaml
from streamfuse.errors import StreamfuseError

_HEAD = re.compile(r"\A(\ufeff?(?:(?:%.*|(?:---)? *(?:#.*)?)\n)*)((?s:.*))")
_NESTING = re.compile(r"^( *)\w+: *(?:#.*)?\n(?=(?: *(?:#.*)?\n)*( *)(?:(- )|\w))", re.MULTILINE)
_ONE_AT_A_TIME = threading.Lock()
"""The cameras of a site save into one file."""


def set_keys(path: Path, section: str, values: Mapping[str, Any]) -> None:
    """The file is replaced in one step, and only if it reads back as intended.

    `section` may be dotted, as in cameras.gate.align.
    """
    with _ONE_AT_A_TIME:
        _set_keys(path, section, values)


def _set_keys(path: Path, section: str, values: Mapping[str, Any]) -> None:
    try:
        content = path.read_bytes()
        before = parse_yaml(content, str(path)) or {}
        encoding = yaml.reader.Reader(content).encoding or "utf-8"
        wanted = _changed(before, section.split("."), parse_yaml(_flow(dict(values)), str(path)))
        text = _edited(content.decode(encoding), section, values)
        if parse_yaml(text, str(path)) != wanted:
            raise ValueError
        _replace(path.resolve(), text.encode(encoding))
    except OSError as error:
        raise StreamfuseError(f"Cannot save {path}: {error.strerror}.") from None
    except (ValueError, TypeError, yaml.YAMLError, YAMLError):
        raise StreamfuseError(
            f"{path} cannot be changed safely, so it is left as it is. Put this under "
            f"`{section}` yourself: {_flow(dict(values))}"
        ) from None


def _changed(settings: Any, steps: list[str], values: Mapping[str, Any]) -> dict[Any, Any]:
    if not steps:
        return {**settings, **values}
    key = next((key for key in {**settings} if str(key) == steps[0]), steps[0])  # YAML may type it.
    inner = settings[key] if isinstance(settings.get(key), dict) else {}
    return {**settings, key: _changed(inner, steps[1:], values)}


class _AsWritten(VersionedResolver):
    """Takes `True`, `~` and `+1e3` as text, which is then written back letter for letter."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        is_typed = kind is ScalarNode and value not in ("", "<<")
        return super().resolve(kind, value, (False, False) if is_typed else implicit)


def _edited(text: str, section: str, values: Mapping[str, Any]) -> str:
    newline = next((end for end in ("\r\n", "\r") if end in text), "\n")
    text = StringIO(text, newline=None).read()
    # ruamel.yaml drops the comments above a `---`, and those of a file that holds nothing else.
    head, body = _HEAD.findall(text if text[-1:] in ("", "\n") else f"{text}\n")[0]
    editor = _editor_for(body)
    settings = editor.load(body) or CommentedMap()
    with ExitStack() as stack:
        inner = settings
        for step in section.split("."):
            stack.enter_context(_comments_kept_below(inner, step))
            if not isinstance(inner.get(step), CommentedMap):
                inner[step] = CommentedMap()
            inner = inner[step]
        for key, value in values.items():
            with _comments_kept_below(inner, key):
                inner[key] = editor.load(_flow(value))
    edited = StringIO()
    editor.dump(settings, edited)
    return (head + edited.getvalue()).replace("\n", newline)


def _editor_for(text: str) -> YAML:
    """One that indents as the text's first nested mapping and first list do."""
    editor = YAML()
    editor.Resolver, editor.preserve_quotes, editor.width = _AsWritten, True, sys.maxsize
    steps = [(len(inner) - len(outer), dash) for outer, inner, dash in _NESTING.findall(text)]
    mapping = next((step for step, dash in steps if step > 0 and not dash), 2)
    offset = next((step for step, dash in steps if step >= 0 and dash), mapping)
    editor.indent(mapping=mapping, sequence=offset + 2, offset=offset)
    return editor


@contextmanager
def _comments_kept_below(mapping: CommentedMap, key: str) -> Iterator[None]:
    """Comment lines under a value are about what comes next, so they stay under it."""
    lines = ""
    if key in mapping and not mapping.fa.flow_style():
        comment = _comment_after(mapping, key)
        beside, _, lines = comment.value.partition("\n")
        comment.value = f"{beside}\n"
    yield
    if lines:
        _comment_after(mapping, key).value += lines


def _comment_after(parent: Any, key: Any) -> CommentToken:
    """The rest of a value's last line, and the comment lines that follow it."""
    value = parent[key]
    if isinstance(value, CommentedMap | CommentedSeq) and value and not value.fa.flow_style():
        comment = _comment_after(value, [*value][-1] if isinstance(value, dict) else len(value) - 1)
        comment.value += "".join(" " * line.column + line.value for line in value.ca.end)
        value.ca.end.clear()
        return comment
    slots, at = parent.ca.items.setdefault(key, [None] * 4), 2 if isinstance(parent, dict) else 0
    slots[at] = slots[at] or CommentToken("\n", CommentMark(0))
    return slots[at]


def _flow(value: Any) -> str:
    text = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=10_000)
    return text.strip()[1:-1]


def _replace(path: Path, content: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        fresh = Path(folder, path.name)
        with fresh.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        shutil.copymode(path, fresh)
        if hasattr(os, "chown") and os.geteuid() == 0:
            os.chown(fresh, path.stat().st_uid, path.stat().st_gid)
        fresh.replace(path)
