"""A reverse proxy with TLS on the loopback, under a certificate authority made for the test."""

import ssl
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import trustme

AUTHORITY = trustme.CA()


class Forward(BaseHTTPRequestHandler):
    """As docs/http.md asks, it passes on `Host` and adds `X-Forwarded-Proto`."""

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = dict(self.headers) | {"X-Forwarded-Proto": "https"}
        with closing(HTTPConnection(self.server.behind)) as connection:
            connection.request(self.command, self.path, body or None, headers)
            answer = connection.getresponse()
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                if name.lower() not in ("connection", "transfer-encoding"):
                    self.send_header(name, value)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(answer.read())

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = forward


class Proxy(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request, client_address):
        """Browsers drop connections, and so do clients that refuse the certificate."""


@contextmanager
def behind_tls(address):
    """The https address of a proxy before the server at the http `address`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    AUTHORITY.issue_cert("127.0.0.1").configure_cert(context)
    with Proxy(("127.0.0.1", 0), Forward) as proxy:
        proxy.behind = urlsplit(address).netloc
        proxy.socket = context.wrap_socket(
            proxy.socket, server_side=True, do_handshake_on_connect=False
        )
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{proxy.server_port}"
        finally:
            proxy.shutdown()
