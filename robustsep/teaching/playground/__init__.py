"""Move points, and watch the primal, the dual and the certificate follow.

The page in `static/` holds a board and handles the user's hands. Python solves the board and draws it.
"""

import importlib.util
import sys
from typing import Any

from robustsep.api.solution import Solution
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, number
from robustsep.teaching.playground.server import serve
from robustsep.teaching.playground.session import Session

USUAL_DPI = 80


class Playground:
    """A board to show in a notebook, or to serve to a browser."""

    def __init__(self, session: Session, zoom: float = 1.0) -> None:
        self._session = session
        self._zoom = zoom
        self._shown_in: object = None  # the run of a cell

    @property
    def solution(self) -> Solution | None:
        """The answer on the screen, whose `data` holds the points. It is None until both classes have a point."""
        return self._session.solution_of(self._session.latest)

    def serve(self, port: int | None = None) -> None:
        """Open the playground in a browser on this machine, and run until Ctrl+C. Port 0 picks a free one."""
        serve(self._session, port)

    def __repr__(self) -> str:
        board = self._session.latest
        return f"A playground with {len(board.points)} points ({board.problem}). Its serve() opens it in a browser."

    def _ipython_display_(self) -> None:
        shell = _notebook_shell()
        if shell is None:
            print(self)
        elif self._shown_in != (run := shell.get_parent()["header"]["msg_id"]):  # a cell may end with the call
            if importlib.util.find_spec("anywidget") is None:
                raise InputError('In a notebook the playground needs anywidget: pip install "robustsep[playground]".')
            from IPython.display import display

            from robustsep.teaching.playground.widget import Widget

            self._shown_in = run
            display(Widget(self._session, self._zoom))


def playground(preset: str | Dataset = "separable", problem: str = "largest spheres", *, dpi: float = 80) -> Playground:
    """Open the playground in a notebook. In a script, call the result's `serve()` to open it in a browser.

    `preset` names the points to start from, or is a Dataset of two features, or a link that was copied from the page.
    In a notebook, text and marks grow in proportion to `dpi`.
    """
    board = Playground(Session(preset, problem), number("dpi", dpi, least=20, most=400) / USUAL_DPI)
    if _notebook_shell() is not None:
        board._ipython_display_()
    return board


def _notebook_shell() -> Any:
    """IPython's shell, if this is a notebook's kernel."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None
