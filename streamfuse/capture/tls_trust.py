"""Whose certificate to believe, and TLS connections to those alone."""

import asyncio
import base64
import hashlib
import re
import ssl
from functools import cached_property
from pathlib import Path

from streamfuse.config.streams import LoginSettings, SourceSettings, VisibleSettings
from streamfuse.errors import InputError

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_LARGEST_FILE = 1_000_000
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----")


class UntrustedError(InputError):
    """A server could not prove who it is, or would go on without encryption."""


class Trust:
    """The system's authorities, or else only what the settings name.

    A certificate from an authority must be in date and name the host. One that the settings name
    is known by its bytes, as a camera's own seldom has the right name or date.
    """

    def __init__(self, login: LoginSettings) -> None:
        file = login.certificate
        self._certificates = _read_certificates(Path(file)) if file else []
        self._pinned = {hashlib.sha256(each).hexdigest() for each in self._certificates}
        self._pinned |= {login.fingerprint} if login.fingerprint else set()
        camera = "vis" if isinstance(login, VisibleSettings) else "ir"
        self.section = camera if isinstance(login, SourceSettings) else "publish"

    async def connect(self, host: str, port: int) -> Connection:
        """Nothing but the handshake is sent to a server that fails the check."""
        if self._pinned:
            connection, fingerprint = await _connect_unchecked(host, port)
            if fingerprint in self._pinned:
                return connection
            connection[1].transport.abort()
        try:
            return await asyncio.open_connection(host, port, ssl=self._authorities)
        except ssl.SSLCertVerificationError as error:
            cause = error.verify_message.rstrip(".")
        connection, fingerprint = await _connect_unchecked(host, port)
        connection[1].transport.abort()
        standing = "is not the one that you trust" if self._pinned else "is not trusted"
        raise UntrustedError(
            f"the certificate of {host}:{port} {standing} ({cause}), so nothing was sent to it. "
            "Compare its SHA-256 fingerprint with the one that the device shows, and if they "
            f"agree add --set {self.section}.fingerprint={fingerprint} or put that key in the "
            f"config. Or name the file of its certificate in {self.section}.certificate"
        )

    @cached_property
    def _authorities(self) -> ssl.SSLContext:
        context = _client_context()
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # An intermediate may be named.
        if self._certificates:
            context.load_verify_locations(cadata=b"".join(self._certificates))
        elif not self._pinned:
            context.load_default_certs()
        return context


def _client_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_ciphers("DEFAULT")  # Python's shorter list lacks the RSA key exchange of cameras.
    return context


async def _connect_unchecked(host: str, port: int) -> tuple[Connection, str]:
    """A connection, and the fingerprint of the certificate by which it is still to be judged."""
    context = _client_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    reader, writer = await asyncio.open_connection(host, port, ssl=context)
    certificate = writer.get_extra_info("ssl_object").getpeercert(binary_form=True)
    return (reader, writer), hashlib.sha256(certificate).hexdigest()


def _read_certificates(path: Path) -> list[bytes]:
    """Each in DER, from a PEM or DER file."""
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > _LARGEST_FILE:
        raise InputError(f"{path} is over 1 MB. Give a file that holds only the certificate.")
    try:
        text = content.replace(b"\0", b"")  # PowerShell saves text as UTF-16.
        certificates = [base64.b64decode(each) for each in _PEM.findall(text)] or [content]
        _client_context().load_verify_locations(cadata=b"".join(certificates))
    except (ValueError, ssl.SSLError):
        raise InputError(
            f"{path} holds no certificate. Export it from the device as PEM or DER, which is often "
            "a .crt or .cer file."
        ) from None
    return certificates
