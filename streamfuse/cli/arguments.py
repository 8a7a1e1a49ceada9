"""Two things that Typer does not do with a command line."""

import os
from itertools import zip_longest
from typing import Any

from typer.core import TyperGroup

from streamfuse.redaction import redact


class Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Let --web stand without a value."""
        return super().parse_args(ctx, [_filled(*pair) for pair in zip_longest(args, args[1:])])

    def invoke(self, ctx: Any) -> Any:
        """Keep passwords out of usage errors, which quote what was typed."""
        try:
            return super().invoke(ctx)
        except Exception as error:
            if isinstance(message := getattr(error, "message", None), str):
                error.message = redact(message)  # type: ignore[attr-defined]
            raise


def _filled(argument: str, following: str | None) -> str:
    if argument != "--web":
        return argument
    if following is None or following.startswith("-") or "/" in following:
        return "--web=auto"
    return "--web=auto" if os.path.lexists(following) and not following.isdecimal() else argument
