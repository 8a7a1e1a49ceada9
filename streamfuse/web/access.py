"""Who may see the view."""

import hmac
import ipaddress
import os
import re
import secrets
import socket
import time
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web
from yarl import URL

from streamfuse.capture.address import read_secret
from streamfuse.config.live import WebSettings
from streamfuse.errors import InputError

TOKEN_VARIABLE = "STREAMFUSE_TOKEN"
_TICKET_SECONDS = 300


class Access:
    """Off the loopback address a token is needed. One that is given is needed everywhere."""

    def __init__(self, settings: WebSettings) -> None:
        host = settings.address[0].lower()
        self._is_local = _is_loopback(host)
        given = os.environ.get(TOKEN_VARIABLE, "")
        given = (read_secret(Path(settings.token_file)) if settings.token_file else given).strip()
        if not re.fullmatch(r"[!-~]*", given):
            raise InputError("The token may hold only ASCII letters, digits and punctuation.")
        self.is_generated = not (given or self._is_local)
        self.token = secrets.token_urlsafe(18) if self.is_generated else given or None
        self._ticket_key = secrets.token_bytes()
        self._proxies = {name.lower() for name in settings.hosts}
        self._names = {"localhost", host, *self._proxies}
        if not self._is_local:
            machine = socket.gethostname().lower()
            self._names |= {machine, f"{machine}.local"}

    def check_site(self, request: web.BaseRequest) -> None:
        """Refuse requests that another site's page makes, directly or by renaming this address."""
        host = request.headers.get("Host", "").lower()
        name = _host_name(f"//{host}")
        is_own_address = _is_loopback(name) if self._is_local else _address(name) is not None
        if not (is_own_address or name in self._names):
            raise web.HTTPForbidden(text="This host name is not known. Add it to web.hosts.")
        origin = request.headers.get("Origin", f"//{host}").lower()
        if origin.partition("//")[2] != host and _host_name(origin) not in self._proxies:
            raise web.HTTPForbidden(text="Requests from other sites are refused.")

    def admits(self, request: web.BaseRequest) -> bool:
        if self.token is None:
            return True
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        # A + that was typed into a link arrives as a space, which no token holds.
        offers = bearer, request.query.get("token", "").replace(" ", "+")
        return any(_same(offer, self.token) for offer in offers) or self._has_ticket(request)

    def with_ticket(self, target: URL) -> URL:
        """A link to this alone, which needs no token for a few minutes."""
        target = target.extend_query(until=round(time.time()) + _TICKET_SECONDS)
        return target.extend_query(ticket=self._ticket(target))

    def _has_ticket(self, request: web.BaseRequest) -> bool:
        expected = self._ticket(request.rel_url.without_query_params("ticket"))
        is_genuine = _same(request.query.get("ticket", ""), expected)
        return is_genuine and time.time() < int(request.query["until"])

    def _ticket(self, target: URL) -> str:
        text = ascii([target.path, *target.query.items()])
        return hmac.new(self._ticket_key, text.encode(), "sha256").hexdigest()


def _same(offer: str, secret: str) -> bool:
    return hmac.compare_digest(offer.encode(errors="replace"), secret.encode())


def _host_name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return host == "localhost" or (address is not None and address.is_loopback)
