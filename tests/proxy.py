"""An HTTP proxy on loopback that loses the requests and replies that a test chooses."""

import http.client
import socket
import struct
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

FAULTS = ("503", "lose the request", "lose the reply", "cut the reply")


class Proxy(ThreadingHTTPServer):
    """`choose(method, path)` gives one of `FAULTS`, `stall`, or `None` to pass a request on."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream, self.url = urlsplit(upstream).netloc, f"http://127.0.0.1:{self.server_port}"
        self.choose = lambda method, path: None
        self.faults = []

    def handle_error(self, *_):
        """Connections are broken here on purpose."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.choose(self.command, self.path)
        if fault:
            self.server.faults.append((fault, self.command, self.path))
        if fault == "503":
            return self.answer(503, [("Content-Length", "0")], b"")
        if fault == "stall":
            self.rfile.read(1)  # until the client gives up
        if fault in {"lose the request", "stall"}:
            return self.reset()
        headers = {name: value for name, value in self.headers.items() if name != "Expect"}
        with closing(http.client.HTTPConnection(self.server.upstream)) as upstream:
            upstream.request(self.command, self.path, body, headers)
            reply = upstream.getresponse()
            data = reply.read()
        if fault == "lose the reply" or (fault and len(data) < 2):
            return self.reset()
        headers = [header for header in reply.getheaders() if header[0] != "Transfer-Encoding"]
        if reply.chunked:
            headers.append(("Content-Length", str(len(data))))
        self.answer(reply.status, headers, data[: len(data) // 2] if fault else data)
        self.close_connection = bool(fault)
        return None

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def answer(self, status, headers, body):
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True


@contextmanager
def proxy_to(upstream):
    with Proxy(upstream) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
