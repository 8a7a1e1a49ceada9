"""streamfuse probe"""

import json
from typing import Annotated, Any

from typer import Argument, Option

from streamfuse.cli import options, terminal

_OWN = options.Group(
    None,
    options.Flag("--size", "ir.size", "WxH", "A USB camera's size."),
    options.Flag("--format", "ir.pixel_format", "NAME", "A USB camera's pixel format."),
)


@options.takes(_OWN, options.SOURCES.only("fps"), options.SETTINGS.only("config", "camera", "set"))
def probe(
    source: Annotated[
        str | None, Argument(metavar="SOURCE", help="An address, a camera, a file or a folder.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    *,
    given: options.Given,
) -> None:
    """Describe a source. Alone: list cameras, and try the GPU and the encoders."""
    from streamfuse.pipeline.probe import probe_machine, probe_source

    config = given.load()
    facts = probe_machine() if source is None else probe_source(source, config)
    if as_json:
        print(json.dumps(facts, indent=2))
        return
    rows = _machine_rows(facts) if source is None else _source_rows(facts)
    width = max(len(label) for label, _ in rows) + 2
    for label, text in rows:
        print(terminal.printable(f"{label:<{width}}{text}"))


def _machine_rows(facts: dict[str, Any]) -> list[tuple[str, str]]:
    def verdict(trial: dict[str, Any]) -> str:
        detail = f": {trial['detail']}" if trial["detail"] else ""
        return ("works" if trial["works"] else "does not work") + detail

    cameras = [f"{each['source']}  ({each['description']})" for each in facts["cameras"]]
    return [
        *(("Camera", text) for text in cameras or ["no USB camera was found"]),
        ("CPU", f"{facts['cpu_cores']} cores"),
        ("GPU", verdict(facts["gpu"])),
        *((f"Encoder {name}", verdict(trial)) for name, trial in facts["encoders"].items()),
    ]


def _source_rows(facts: dict[str, Any]) -> list[tuple[str, str]]:
    def text(value: object) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return "unknown" if value is None else str(value)

    return [(key.replace("_", " "), text(value)) for key, value in facts.items()]
