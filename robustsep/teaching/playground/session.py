"""Answer the page's requests, whether they come over HTTP or from a notebook."""

import base64
import logging
import threading
from typing import Any

import numpy as np

from robustsep.api.reporting import without_accuracy_warnings
from robustsep.api.solution import Solution
from robustsep.api.solving import solve
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, number, unknown
from robustsep.teaching.playground import exchange
from robustsep.teaching.playground.board import PRESETS, Board
from robustsep.teaching.playground.problems import KERNELS, PROBLEMS
from robustsep.teaching.playground.view import view

OWN = "your data"
TIME_LIMIT = 2.0  # seconds; the bounds so far are better than a frozen page
MIN_PIXELS, MAX_PIXELS = 120, 8000  # of a picture's side
FILE_TYPES = {"csv": "text/csv", "svg": "image/svg+xml", "png": "image/png"}
_one_at_a_time = threading.RLock()  # reading a file records warnings, which belong to the whole process

Request = dict[str, Any]


class Session:
    """Each request brings its own board, so pages share nothing. `latest` is the board that was last drawn."""

    def __init__(self, preset: str | Dataset = "separable", problem: str = "largest spheres") -> None:
        self.own = preset if isinstance(preset, Dataset) else None
        if isinstance(preset, str) and "#" in preset:
            self.first = Board.from_link(preset)
        else:
            self.first = self._with_points(Board(problem=problem), preset if self.own is None else OWN)
        self.latest = self.first
        self._solved: tuple[Board, Solution | None] | None = None

    def solution_of(self, board: Board) -> Solution | None:
        """The answer in the board's own units and labels, if it has points of both classes."""
        with _one_at_a_time:
            if self._solved is None or self._solved[0] != board:
                self._solved = board, self._solve(board)
            return self._solved[1]

    def answer(self, request: Any) -> dict[str, Any]:
        """The reply to one request. Any failure is a reply with an `error`, so that no page is left waiting."""
        actions = {
            "start": lambda request: self._opening(self.first),
            "resume": lambda request: self._opening(self.latest),
            "view": self._view,
            "link": lambda request: {"board": Board.from_link(_text(request, "link")).to_json()},
            "preset": lambda request: {"board": self._with_points(_board(request), request.get("name")).to_json()},
            "fit": lambda request: {"board": _board(request).fitted().to_json()},
            "open": self._open,
            "save": self._save,
        }
        try:
            action = _text(request, "action")
            if action not in actions:
                raise unknown("action", action, actions)
            with _one_at_a_time:
                return actions[action](request)
        except InputError as error:
            return {"error": str(error)}
        except Exception as error:
            logging.getLogger(__name__).exception("The playground could not answer a request.")
            return {"error": f"This board could not be drawn ({type(error).__name__}: {error})."}

    def _opening(self, board: Board) -> dict[str, Any]:
        presets = [*([] if self.own is None else [OWN]), *PRESETS, "empty"]
        menus = {"problem": list(PROBLEMS), "kernel": list(KERNELS), "preset": presets}
        return {"board": board.to_json(), "menus": menus, "maxFileBytes": exchange.MAX_FILE_BYTES}

    def _with_points(self, board: Board, preset: Any) -> Board:
        return board.with_data(self.own, OWN) if self.own is not None and preset == OWN else board.with_preset(preset)

    def _solve(self, board: Board) -> Solution | None:
        if len(set(board.sides)) < 2:
            return None
        data = Dataset(board.X, np.array(board.labels)[board.sides], feature_names=board.features)
        if self.own is not None and (board.labels, board.features) == (self.first.labels, self.first.features):
            classes = np.unique(self.own.y[self.own.sample_weight > 0])
            data = Dataset(board.X, classes[board.sides], feature_names=board.features, schema=self.own.schema)
        name = PROBLEMS[board.problem].formulation
        with without_accuracy_warnings():  # the page shows the status
            return solve(name, data, time_limit=TIME_LIMIT, progress=False, **board.parameters())

    def _view(self, request: Request) -> dict[str, Any]:
        board = _board(request)
        size = [number(side, request.get(side), least=MIN_PIXELS, most=MAX_PIXELS) for side in ("width", "height")]
        shown = view(board, self.solution_of(board), np.array(size))
        self.latest = board
        return shown

    def _open(self, request: Request) -> dict[str, Any]:
        text = _text(request, "content")
        try:
            content = base64.b64decode(text, validate=True)
        except ValueError:
            raise InputError("A file's content must be sent in base 64.") from None
        data, notice = exchange.read_points(content)
        return {"board": _board(request).with_data(data).to_json(), "notice": notice}

    def _save(self, request: Request) -> dict[str, Any]:
        board, kind = _board(request), _text(request, "kind")
        if kind not in FILE_TYPES:
            raise unknown("kind of file", kind, FILE_TYPES)
        if kind == "csv":
            content = exchange.points_as_csv(board)
        else:
            content = exchange.picture_file(board, self.solution_of(board), kind)
        return {"name": f"playground.{kind}", "type": FILE_TYPES[kind], "content": base64.b64encode(content).decode()}


def _board(request: Request) -> Board:
    return Board.from_json(request.get("board"))


def _text(request: Any, name: str) -> str:
    if not isinstance(request, dict) or not isinstance(request.get(name), str):
        raise InputError(f"The request needs a text named {name}.")
    return request[name]
