"""Points to and from CSV, and the two pictures as a file."""

import codecs
import io
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
from matplotlib.figure import Figure

from robustsep.api.solution import Solution
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.files.data.loading import read
from robustsep.files.data.request import Request
from robustsep.files.predictions import as_csv
from robustsep.plots.painting import paint
from robustsep.plots.style import panels
from robustsep.teaching.playground.board import Board
from robustsep.teaching.playground.pictures import pictures, visible_frame
from robustsep.teaching.playground.problems import PROBLEMS

MAX_FILE_BYTES = 200_000
SYMBOLS = {"C": "C", "rho": "ρ", "gamma": "γ"}


def read_points(content: bytes) -> tuple[Dataset, str]:
    """The rows of a CSV file, read as `load` reads any other, and whatever it warned of."""
    is_binary = b"\0" in content and not content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if len(content) > MAX_FILE_BYTES or is_binary:
        raise InputError(f"The playground opens CSV text of up to {MAX_FILE_BYTES // 1000} kB.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "points.csv")
        path.write_bytes(content)

        def without_path(message: object) -> str:
            return (
                str(message).replace(str(path), path.name).removeprefix(f"{path.name}: ").replace(path.name, "the file")
            )

        request = Request(str(path), {})
        try:
            data = read(str(path), request, warn=False)
        except InputError as error:
            raise InputError(without_path(error)) from None
        return data, " ".join(map(without_path, dict.fromkeys(request.changes)))


def points_as_csv(board: Board) -> bytes:
    headers: list[str] = []
    for name in [*(board.features or ["x1", "x2"]), "label"]:
        while name in headers:
            name += "_"
        headers.append(name)
    return as_csv(dict(zip(headers, [*board.X.T, np.array(board.labels)[board.sides]])))


def picture_file(board: Board, solution: Solution | None, kind: str) -> bytes:
    """The primal beside the dual, as "svg" or "png", in the style of the gallery."""
    frame = visible_frame(board, np.array([6, 5]))
    values = [f"{SYMBOLS[name]} = {getattr(board, name):g}" for name in PROBLEMS[board.problem].sliders]
    kernel = [board.kernel] if "gamma" in PROBLEMS[board.problem].sliders else []
    problem = ", ".join([board.problem, *kernel, *values])
    axes = panels(2, window=False)
    for ax, (side, picture) in zip(axes, pictures(board, solution, frame).items()):
        paint(replace(picture, title=f"{side.capitalize()}: {problem}\n{picture.title}"), ax)
    content = io.BytesIO()
    cast(Figure, axes[0].figure).savefig(content, format=kind, dpi=150, bbox_inches="tight")
    return content.getvalue()
