"""The playground's page as a Jupyter widget."""

from typing import Any

from anywidget import AnyWidget
from traitlets import Dict, Float, Unicode

from robustsep.teaching.playground.server import LOOPBACK, STATIC, TYPES, USUAL_PORT
from robustsep.teaching.playground.session import Session


class Widget(AnyWidget):
    """Hands the page its own files, and passes its requests to the session."""

    _esm = (STATIC / "widget.js").read_text("utf-8")
    files = Dict().tag(sync=True)
    zoom = Float().tag(sync=True)
    address = Unicode(f"http://{LOOPBACK}:{USUAL_PORT}/").tag(sync=True)  # at which a copied link opens

    def __init__(self, session: Session, zoom: float) -> None:
        files = {path.name: path.read_text("utf-8") for path in STATIC.iterdir() if path.suffix in TYPES}
        super().__init__(files=files, zoom=zoom)
        self._session = session
        self.on_msg(self._reply)

    def _reply(self, widget: Any, message: dict[str, Any], buffers: Any) -> None:
        self.send({"id": message.get("id"), "reply": self._session.answer(message.get("request"))})
