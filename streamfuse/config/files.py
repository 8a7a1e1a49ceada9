"""Settings from YAML, as people save and type it."""

import os
import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from streamfuse.config.section import IS_LOCATION, Section, section_in
from streamfuse.config.streams import PIPE, names_camera
from streamfuse.errors import InputError
from streamfuse.limits import MAX_CONFIG_BYTES, read_at_most

_MAX_VALUES = 20_000
_MAX_NESTING = 32
_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    """Safe YAML that refuses repeated keys, and documents that grow huge through aliases."""

    # YAML 1.1 reads the folder 0117_1605 as a number and `off` as false. Only plain spellings are
    # typed here; the rest stays text, which the schema converts where it wants something else.
    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def __init__(self, text: bytes | str) -> None:
        super().__init__(text)
        self._values = 0
        self._nesting = 0
        self._sizes: dict[yaml.Node, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        before, is_alias = self._values, self.check_event(yaml.AliasEvent)
        self._nesting += 1
        if self._nesting > _MAX_NESTING:
            raise self._refusal("the settings are nested too deeply")
        node = super().compose_node(parent, index)
        self._nesting -= 1
        # An alias counts as all that it stands for. One with no size yet is inside itself.
        self._values += self._sizes.get(node, _MAX_VALUES) if is_alias else 1
        self._sizes[node] = self._values - before
        if self._values > _MAX_VALUES:
            raise self._refusal(f"there are over {_MAX_VALUES} values, counting aliases")
        if isinstance(node, yaml.MappingNode):
            _check_keys(node)
        return node

    def _refusal(self, problem: str) -> yaml.YAMLError:
        return yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())


for _kind, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9][0-9]{0,17})",
    "float": r"-?(0|[1-9][0-9]*)\.([0-9]*[1-9]|0)",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(_TAG + _kind, re.compile(f"(?:{_pattern})$"), None)


def _check_keys(mapping: yaml.MappingNode) -> None:
    seen = set()
    for key, _ in mapping.value:
        if not isinstance(key, yaml.ScalarNode) or key.tag == _TAG + "null":
            raise yaml.MarkedYAMLError(problem="a key must be a name", problem_mark=key.start_mark)
        if key.value in seen:
            problem = f"the key {key.value!r} appears twice. Keep one"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        seen.add(key.value)


def parse_yaml(text: bytes | str, origin: str) -> Any:
    """Bytes may be UTF-8 or UTF-16, which PyYAML tells apart by the byte order mark."""
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{origin}{line}: {_advice(error)}.") from None
    except yaml.YAMLError:
        raise InputError(f"{origin} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, LookupError, AttributeError):  # what PyYAML raises on `!!int x` and kin
        raise InputError(f"{origin} has a value that does not fit its !! tag.") from None


def _advice(error: yaml.MarkedYAMLError) -> str:
    problem = error.problem or "this is not YAML"
    if "escape" in problem:
        return f"{problem}. Write a Windows path in single quotes, or in none"
    if "'\\t'" in problem:
        return "there is a tab. YAML takes only spaces"
    if problem.startswith("mapping values"):
        return "check the indents, and that a plain space follows each colon, here and just above"
    return f"{problem}, {error.context}" if error.context else problem


def read_settings(path: Path, model: type[Section]) -> dict[str, Any]:
    """Read a file as one layer of `model`, with its relative paths starting at its own folder."""
    text = read_at_most(path, MAX_CONFIG_BYTES, "Is it the right file?")
    settings = parse_yaml(text, str(path))
    if not isinstance(settings, dict | None):
        raise InputError(f"{path} should hold settings, one `key: value` on each line.")
    return as_layer(settings or {}, model, path)


def as_layer(
    settings: Mapping[str, Any], model: type[Section], file: Path | None = None
) -> dict[str, Any]:
    """Spell out short forms and locations, so that layers can be merged key by key."""
    layer = dict(settings)
    for key, value in settings.items():
        if (field := model.model_fields.get(key)) is None:
            continue
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        if IS_LOCATION in field.metadata and type(value) in (str, int, float):
            layer[key] = _located(str(value), file) if file else str(value)
            may_be_name = key == "model" or (key == "source" and names_camera(str(value)))
            if may_be_name and not os.path.lexists(layer[key]):
                layer[key] = str(value)
        elif section := section_in(field.annotation):
            if value is None and field.annotation is section:  # all its lines are commented out
                del layer[key]
            elif isinstance(value := section.spell_out(value), Mapping):  # type: ignore[operator]
                layer[key] = as_layer(value, section, file)
    return layer


def _located(location: str, file: Path) -> str:
    if re.search(r"[\x00-\x1f\x85\xa0\u2028\u2029]", location):
        raise InputError(
            f"{file}: the path {location!r} holds a control character, as a backslash between "
            "double quotes makes. Write it in single quotes, or in none."
        )
    if location in ("", PIPE) or "://" in location or PureWindowsPath(location).drive:
        return location
    # A trailing slash, which marks a folder, would not survive in a Path.
    return os.path.join(file.parent, os.path.expanduser(location.replace("\\", "/")))  # noqa: PTH111, PTH118
