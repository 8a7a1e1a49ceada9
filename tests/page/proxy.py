"""A TLS proxy on loopback that serves another server under a sub-path."""

import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PREFIX = "/home/fusion"


class _Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        if not self.path.startswith(f"{PREFIX}/"):
            self.server.strays.append(self.path)
            return self.send_error(404)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        upstream = HTTPConnection("127.0.0.1", self.server.upstream_port)
        with suppress(OSError):
            upstream.request(self.command, self.path.removeprefix(PREFIX), body, self.headers)
            answer = upstream.getresponse()
            self.send_response_only(answer.status)
            for header in answer.getheaders():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer.read())
        return upstream.close()

    do_GET = do_POST = do_PUT = forward


@contextmanager
def tls_proxy(upstream_port, folder):
    """Gives its address, and a list of the paths outside it that were asked for."""
    command = (
        "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 "
        "-subj /CN=proxy -out proxy.pem -keyout proxy.key"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(folder / "proxy.pem", folder / "proxy.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), _Forwarder) as server:
        server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        server.upstream_port, server.strays = upstream_port, []
        server.handle_error = lambda *_: None  # The browser drops spare connections.
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}{PREFIX}/", server.strays
        finally:
            server.shutdown()
