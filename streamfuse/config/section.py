"""What every group of settings shares: strict keys, layering and readable errors."""

import re
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from streamfuse.errors import InputError
from streamfuse.redaction import redact

IS_LOCATION = object()
Location = Annotated[str | None, IS_LOCATION]
"""A path, pattern or address. In a file, a relative path starts at the file's own folder."""
_PLAIN_REASONS = {
    "model_type": "it should hold keys, each on an indented line as `key: value`",
    "tuple_type": "it should be a list, in [square brackets]",
    "float_parsing": "it should be a plain number",
    "int_parsing": "it should be a whole number",
}
"""For the errors that pydantic words in Python's terms."""


def checked_word(text: str) -> str:
    if not re.fullmatch(r"[\w-]{1,64}", text):
        raise ValueError("it should be up to 64 letters, digits, - and _, with no spaces")
    return text


Word = Annotated[str, AfterValidator(checked_word)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    main_key: ClassVar[str | None] = None
    """The key that a plain value stands for, so that `ir: a.mp4` means `ir: {source: a.mp4}`."""

    @model_validator(mode="before")
    @classmethod
    def spell_out(cls, value: Any) -> Any:
        is_plain = isinstance(value, str | int | float)
        return {cls.main_key: value} if cls.main_key and is_plain else value


def merge(base: Mapping[str, Any], override: Mapping[str, Any]) -> dict[str, Any]:
    """Lay `override` over `base`. Mappings merge key by key; anything else is replaced."""
    merged = dict(base)
    for key, value in override.items():
        both_nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both_nested else value
    return merged


def validate[SectionT: Section](
    model: type[SectionT], layers: Mapping[str, Mapping[str, Any]]
) -> SectionT:
    """Build `model` from layers keyed by where they came from. Later layers win."""
    merged: dict[str, Any] = {}
    for layer in layers.values():
        merged = merge(merged, layer)
    try:
        return model.model_validate(merged)
    except ValidationError as error:
        # A misspelt key also leaves the right one missing: the spelling is the cause.
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        origin = max(reversed(list(layers)), key=lambda name: _reach(layers[name], problem["loc"]))
        raise InputError(f"{origin}: {_explain(model, problem)}") from None


def section_in(annotation: Any) -> type[Section] | None:
    """The section that a field holds, alone, optionally or in a list."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(section_in, get_args(annotation))), None)


def _reach(layer: Any, location: Sequence[str | int]) -> int:
    """How many steps of the way to a setting this layer spells out."""
    for depth, step in enumerate(location):
        try:
            layer = layer[step]
        except (LookupError, TypeError):
            return depth
    return len(location)


def _explain(model: type[Section], problem: ErrorDetails) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] in ("extra_forbidden", "invalid_key"):
        return f"unknown key {key!r}. {_suggest(model, problem['loc'])}"
    if problem["type"] == "missing":
        return f"{key} is missing."
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    reason = _PLAIN_REASONS.get(problem["type"], reason)
    if isinstance(problem["input"], Mapping) and problem["type"] == "value_error":
        return f"{key or 'the settings'}: {reason.rstrip('.')}."
    given = "empty" if problem["input"] is None else reprlib.repr(problem["input"])
    if redact(whole := repr(problem["input"])) != whole:  # shortened, a password would slip by
        given = "an address with a password"
    return f"{key} is {given}, but {reason.rstrip('.')}."


def _suggest(model: type[Section], location: Sequence[str | int]) -> str:
    *parents, name = location
    section = model
    for step in parents:
        if field := section.model_fields.get(str(step)):
            section = section_in(field.annotation) or section
    name = str(name).casefold()
    elsewhere = [key for key in _all_keys(model) if f".{key}".endswith(f".{name}")]
    if elsewhere and name not in section.model_fields:
        return f"Did you mean {' or '.join(map(repr, elsewhere))}?"
    if close := get_close_matches(name, section.model_fields, n=1, cutoff=0.5):
        return f"Did you mean {'.'.join(map(str, [*parents, close[0]]))!r}?"
    return f"The keys there are: {', '.join(section.model_fields)}."


def _all_keys(model: type[Section]) -> Iterator[str]:
    for name, field in model.model_fields.items():
        yield name
        if inner := section_in(field.annotation):
            yield from (f"{name}.{key}" for key in _all_keys(inner))
