"""Serve a figure to a browser on this machine alone, through matplotlib's WebAgg."""

import asyncio
import contextlib
import json
import socket
import threading
import webbrowser
from typing import Any

from matplotlib.backends.backend_webagg_core import FigureCanvasWebAggCore, FigureManagerWebAgg
from matplotlib.figure import Figure
from tornado import httpserver, web, websocket

from robustsep.data.errors import InputError

LOOPBACK = "127.0.0.1"
PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>robustsep playground</title><link rel="icon" href="data:,">
<style>body { margin: 0; overflow: hidden } #board { width: fit-content; margin: auto }
.ui-dialog-titlebar, .mpl-toolbar { display: none }
#sheet { width: round(down, min(100vw, 159vh), 1px) !important;
  height: round(down, min(62.8vw, 100vh), 1px) !important; border: 0 !important;
  resize: none !important }</style>
<script src="mpl.js"></script></head>
<body><div id="board"></div><script>
const socket = new WebSocket(`ws://${location.host}/ws`);
window.figure = new mpl.figure(1, socket, null, document.getElementById("board"));
// matplotlib only notices a change of size once the socket is open
socket.addEventListener("open", () => { figure.canvas_div.id = "sheet"; });
socket.onclose = () => document.body.prepend("The playground has stopped. Start it again, and reload.");
</script></body></html>"""


class _Text(web.RequestHandler):
    def initialize(self, text: str, kind: str) -> None:
        self.text, self.kind = text, kind

    def get(self) -> None:
        self.set_header("Content-Type", f"{self.kind}; charset=utf-8")
        self.write(self.text)


class _Socket(websocket.WebSocketHandler):
    """Tornado refuses a connection from another site's page."""

    def initialize(self, manager: FigureManagerWebAgg) -> None:
        self.manager = manager

    def open(self, *args: str, **kwargs: str) -> None:
        self.set_nodelay(True)
        self.manager.add_web_socket(self)

    def on_close(self) -> None:
        self.manager.remove_web_socket(self)

    def on_message(self, message: str | bytes) -> None:
        if (event := json.loads(message))["type"] != "supports_binary":
            self.manager.handle_json(event)

    def send_json(self, content: Any) -> None:
        self._send(json.dumps(content))

    def send_binary(self, blob: bytes) -> None:
        self._send(blob)

    def _send(self, message: str | bytes) -> None:
        if self.ws_connection is not None and not self.ws_connection.is_closing():  # a tab can close mid-frame
            self.write_message(message, isinstance(message, bytes)).add_done_callback(asyncio.Future.exception)


def listen(port: int) -> socket.socket:
    """A socket on the loopback address, whatever matplotlib's settings say. Port 0 picks a free one."""
    if isinstance(port, bool) or not isinstance(port, int) or not 0 <= port <= 65535:
        raise InputError(f"port must be a whole number from 0 to 65535, not {port!r}.")
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Port 0 picks a free one.") from None


async def serve(figure: Figure, listener: socket.socket) -> None:
    """Serve until cancelled."""
    manager = FigureManagerWebAgg(FigureCanvasWebAggCore(figure), 1)
    routes: Any = [
        ("/", _Text, {"text": PAGE, "kind": "text/html"}),
        ("/mpl.js", _Text, {"text": manager.get_javascript(), "kind": "text/javascript"}),
        ("/ws", _Socket, {"manager": manager}),
        ("/_images/.*", _Text, {"text": "", "kind": "text/plain"}),  # icons of the hidden toolbar
    ]
    application = web.Application()
    application.add_handlers(r"(localhost|127\.0\.0\.1)", routes)  # no foreign name that resolves to us
    server = httpserver.HTTPServer(application)
    listener.setblocking(False)
    server.add_socket(listener)
    try:
        await asyncio.Event().wait()
    finally:
        server.stop()


def run(figure: Figure, port: int) -> None:
    listener = listen(port)
    address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
    print(f"The playground is at {address} (Ctrl+C stops it)", flush=True)
    threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()  # some browsers block
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve(figure, listener))
