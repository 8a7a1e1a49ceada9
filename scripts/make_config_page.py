"""Writes the table of keys in docs/config.md from the settings' schema.

python scripts/make_config_page.py [--check]
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streamfuse.config.job import Config

PAGE = Path(__file__).resolve().parents[1] / "docs" / "config.md"
MARKER = "<!-- scripts/make_config_page.py writes the rest of this page. -->\n"
_TYPES = {"boolean": "true or false", "string": "text", "integer": "whole number"}

Schema = dict[str, Any]


def _choices(schema: Schema) -> list[Schema]:
    return [each for each in schema.get("anyOf", [schema]) if each.get("type") != "null"]


def _values(schema: Schema) -> str:
    if "anyOf" in schema:
        return ", or ".join(map(_values, _choices(schema)))
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{value}`" for value in schema.get("enum", [schema.get("const")]))
    if schema.get("type") == "array":
        return f"list of {len(schema['prefixItems'])}" if "prefixItems" in schema else "list"
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    high = schema.get("maximum", schema.get("exclusiveMaximum"))
    if low is not None and high is not None:
        return f"{low:g} to {high:g}"
    kind = schema.get("type", "")
    return _TYPES.get(kind, kind)


def _rows(section: Schema, definitions: dict[str, Schema], prefix: str = "") -> Iterator[str]:
    def resolved(schema: Schema) -> Schema:
        return definitions[schema["$ref"].split("/")[-1]] if "$ref" in schema else schema

    for name, field in section["properties"].items():
        first = resolved(_choices(field)[0])
        inner, suffix = (resolved(first["items"]), ".N.") if "items" in first else (first, ".")
        if "properties" in inner:
            yield from _rows(inner, definitions, f"{prefix}{name}{suffix}")
            continue
        default = field.get("default")
        shown = "" if default in (None, []) else "`" + json.dumps(default).strip('"') + "`"
        meaning = " ".join(field.get("description", "").split()).replace("|", "\\|")
        yield f"| `{prefix}{name}` | {_values(resolved(field))} | {shown} | {meaning} |\n"


def page() -> str:
    schema = Config.model_json_schema()
    introduction = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    header = "\n| Key | Values | Default | Meaning |\n|---|---|---|---|\n"
    return introduction + MARKER + header + "".join(_rows(schema, schema["$defs"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--check", action="store_true", help="fail if the page is out of date")
    if not parser.parse_args().check:
        PAGE.write_text(page(), encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != page():
        sys.exit(f"{PAGE} is out of date. Run scripts/make_config_page.py.")


if __name__ == "__main__":
    main()
