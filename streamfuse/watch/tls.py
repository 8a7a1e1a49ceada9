"""TLS for libraries that take an SSLContext, with the same trust as for cameras."""

import asyncio
import socket
import ssl
from typing import Any

from streamfuse.capture.tls_trust import Trust, UntrustedError

_TIMEOUT_SECONDS = 10


class TrustingContext(ssl.SSLContext):
    """Asks `trust` about the server first, and then accepts only the certificate that passed."""

    trust: Trust
    refusal: str | None = None
    """Why the last connection was not trusted, with the remedy."""

    def wrap_socket(self, sock: socket.socket, **options: Any) -> ssl.SSLSocket:  # type: ignore[override]
        host, port = options["server_hostname"], sock.getpeername()[1]
        sock.close()  # A server that takes one connection at a time would wait on it.
        self.refusal = None
        try:
            trusted = asyncio.run(asyncio.wait_for(self._certificate(host, port), _TIMEOUT_SECONDS))
        except UntrustedError as error:
            self.refusal = str(error)
            raise ConnectionError(self.refusal) from None
        except TimeoutError:
            raise TimeoutError("it does not answer") from None
        sock = socket.create_connection((host, port), _TIMEOUT_SECONDS)
        secure = super().wrap_socket(sock, server_hostname=host)
        if secure.getpeercert(binary_form=True) != trusted:
            secure.close()
            raise ConnectionError("its certificate changed between two connections")
        return secure

    async def _certificate(self, host: str, port: int) -> bytes:
        _, writer = await self.trust.connect(host, port)
        certificate = writer.get_extra_info("ssl_object").getpeercert(binary_form=True)
        writer.transport.abort()
        return certificate


def trusting_context(trust: Trust, section: str) -> TrustingContext:
    """`section` is where advice tells users to name a certificate."""
    context = TrustingContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.trust, trust.section = trust, section
    return context
