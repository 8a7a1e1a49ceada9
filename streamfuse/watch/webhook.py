"""Posting each event's start and end to an address."""

import base64
import json
import logging
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import HTTPRedirectHandler, HTTPSHandler, ProxyHandler, Request, build_opener

from streamfuse.capture.address import Address
from streamfuse.config.watch import WebhookSettings
from streamfuse.errors import StreamfuseError
from streamfuse.watch.event import Event, Listener
from streamfuse.watch.tls import trusting_context

logger = logging.getLogger("streamfuse")

PASSWORD_VARIABLE = "STREAMFUSE_WEBHOOK_PASSWORD"
_TIMEOUT_SECONDS = 10
_WORTH_ANOTHER_TRY = 408, 429, 502, 503, 504


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would drop the event, and might carry the password to another host."""

    def redirect_request(self, *args: object) -> None:
        return None


class Webhook(Listener):
    """Messages name only the host, since a webhook's path is often its secret."""

    def __init__(self, settings: WebhookSettings) -> None:
        address = Address(settings.url, settings, PASSWORD_VARIABLE)
        parts = urlsplit(address.url)
        self._host = parts.netloc.rpartition("@")[2]
        self._url = quote(parts._replace(netloc=self._host).geturl(), safe="%/:?#[]@!$&'()*+,;=")
        self._headers = {"Content-Type": "application/json", "User-Agent": "streamfuse"}
        if parts.username:
            login = unquote(f"{parts.username}:{parts.password or ''}").encode()
            self._headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
        secure = HTTPSHandler(context=trusting_context(address.trust, "watch.webhook"))
        # As for cameras, the connection is direct: the certificate is checked where it ends.
        self._opener = build_opener(_NoRedirects, secure, ProxyHandler({}))

    def tell(self, event: Event) -> None:
        if event.phase == "update":
            return
        picture = event.snapshot and base64.b64encode(event.snapshot).decode()
        body = json.dumps(event.to_json() | {"snapshot": picture}).encode()
        try:
            self._opener.open(
                Request(self._url, body, self._headers), None, _TIMEOUT_SECONDS
            ).close()
        except HTTPError as error:
            error.close()
            answer = f"The webhook at {self._host} answered {error.code}."
            if error.code in _WORTH_ANOTHER_TRY:
                raise StreamfuseError(answer) from None
            if self.problem is None:
                logger.warning("%s Check its address, its login and its log.", answer)
            self.problem = answer
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            raise StreamfuseError(f"Cannot reach the webhook at {self._host}: {cause}.") from None
        else:
            self.problem = None
