"""A request's query or body as a checked object."""

from typing import Annotated

from aiohttp import web
from pydantic import Field

from streamfuse.config.section import Section, validate
from streamfuse.errors import InputError

UnixTime = Annotated[float, Field(ge=0, le=1e11)]


def query_as[T: Section](model: type[T], request: web.Request) -> T:
    """Other keys are ignored, because clients add their own to get past caches."""
    known = {key: value for key, value in request.query.items() if key in model.model_fields}
    return validate(model, {"The request": known})


async def body_as[T: Section](model: type[T], request: web.Request) -> T:
    try:
        body = await request.json() if request.content_type == "application/json" else None
    except (ValueError, LookupError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise InputError("Send a JSON object, as application/json.")
    return validate(model, {"The request": body})
