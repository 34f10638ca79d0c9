"""Serve the playground to browsers on this machine alone."""

import contextlib
import json
import re
import socketserver
import sys
import threading
import webbrowser
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from robustsep.data.errors import InputError
from robustsep.teaching.playground.session import Session

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8642  # always the same, so that links outlive a restart
MAX_REQUEST_BYTES = 400_000
STATIC = Path(__file__).parent / "static"
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"


class Server(socketserver.ThreadingTCPServer):
    """Listens on the loopback address from the moment it is made. Port 0 picks a free one."""

    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # there, it would let two servers share a port
    request_queue_size = 64  # a page asks for all of its files at once

    def __init__(self, session: Session, port: int) -> None:
        if isinstance(port, bool) or not isinstance(port, int) or not 0 <= port <= 65535:
            raise InputError(f"port must be a whole number from 0 to 65535, not {port!r}.")
        self.session = session
        self.files = {f"/{path.name}": path for path in STATIC.iterdir() if path.suffix in TYPES}
        self.files["/"] = STATIC / "index.html"
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except OSError as error:
            raise InputError(f"Cannot listen on port {port}: {error.strerror}. Port 0 picks a free one.") from None

    @property
    def address(self) -> str:
        return f"http://{LOOPBACK}:{self.server_address[1]}/"


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"  # one connection serves a whole drag
    disable_nagle_algorithm = True
    timeout = 60

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # a tab can close in mid-request
            super().handle()

    def do_GET(self) -> None:
        path = self.server.files.get(self.path.partition("?")[0])
        if not self._is_from_own_page():
            self.send_error(HTTPStatus.FORBIDDEN)
        elif path is None:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self._send(path.read_bytes(), TYPES[path.suffix])

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not self._is_from_own_page() or self.headers.get_content_type() != "application/json":
            self.send_error(HTTPStatus.FORBIDDEN)
        elif self.path != "/ask":
            self.send_error(HTTPStatus.NOT_FOUND)
        elif not re.fullmatch("[0-9]{1,9}", length) or int(length) > MAX_REQUEST_BYTES:
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        else:
            self._answer(self.rfile.read(int(length)))

    def _answer(self, body: bytes) -> None:
        try:
            request = json.loads(body)
        except (ValueError, RecursionError):
            self.send_error(HTTPStatus.BAD_REQUEST, "The request is not JSON")
        else:
            self._send(json.dumps(self.server.session.answer(request)).encode(), "application/json")

    def _is_from_own_page(self) -> bool:
        """Refuse another site's page, and any foreign name for this machine. A tunnel may change the port."""
        host = self.headers.get("Host", "")
        is_own_name = re.fullmatch(r"(localhost|127\.0\.0\.1)(:[0-9]+)?", host) is not None
        return is_own_name and self.headers.get("Origin") in (None, f"http://{host}")

    def _send(self, body: bytes, kind: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Say nothing: a drag makes dozens of requests a second."""


def listen(session: Session, port: int | None) -> Server:
    """A server on this port. With None it takes the usual one, or a free one if that is in use."""
    if port is None:
        with contextlib.suppress(InputError):
            return Server(session, USUAL_PORT)
    return Server(session, 0 if port is None else port)


def serve(session: Session, port: int | None) -> None:
    """Open the page in a browser, and answer it until Ctrl+C."""
    with listen(session, port) as server, contextlib.suppress(KeyboardInterrupt):
        print(f"The playground is at {server.address} (Ctrl+C stops it)", flush=True)
        threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()  # some browsers block
        server.serve_forever()
