"""Everything that the page shows for a board, ready to put in place."""

from typing import Any

import numpy as np

from robustsep.api.solution import Solution
from robustsep.data.arrays import Array
from robustsep.plots import svg
from robustsep.plots.layers import Picture
from robustsep.plots.scene import class_keys
from robustsep.plots.style import as_typed
from robustsep.results.description import Formula
from robustsep.teaching.playground import readout
from robustsep.teaching.playground.board import Board
from robustsep.teaching.playground.pictures import closing_bounds, is_in_feature_space, pictures, visible_frame
from robustsep.teaching.playground.problems import KERNEL_FORMULAS, PROBLEMS, formula_html, mathml

CLOSING_SIZE = np.array([110, 40])  # pixels


def view(board: Board, solution: Solution | None, size: Array) -> dict[str, Any]:
    """The view for pictures of this width and height.

    Only the drawings, the formulas, the keys and the rows' notes are markup. The rest is shown as text.
    """
    area = svg.plot_area(size)
    frame = visible_frame(board, area[1] - area[0])
    summaries = readout.summaries(solution)
    panels = {
        side: _panel(picture, size) | {"formula": formula_html(board.problem, side), "summary": summaries[side]}
        for side, picture in pictures(board, solution, frame).items()
    }
    panels["dual"]["isEditable"] = not is_in_feature_space(solution)
    choice = PROBLEMS[board.problem]
    closing = closing_bounds(solution)
    return {
        "panels": panels,
        "frame": frame.tolist(),
        "area": area.tolist(),
        "sliders": {name: board.stops(name) for name in choice.sliders},
        "kernel": mathml(Formula.parse(KERNEL_FORMULAS[board.kernel])) if "gamma" in choice.sliders else "",
        "classKeys": [svg.key_as_svg(key) for key, _ in class_keys(board.names)],
        "rows": readout.rows(board, solution),
        "verdict": readout.verdict(solution),
        "closing": "" if closing is None else svg.as_bare_svg(closing, CLOSING_SIZE),
        "link": board.to_link(),
    }


def _panel(picture: Picture, size: Array) -> dict[str, Any]:
    return {
        "svg": svg.as_svg(picture, size),
        "axes": svg.axes_as_svg(picture, size),
        "facts": picture.title,
        "legend": [[svg.key_as_svg(key), as_typed(label)] for key, label in picture.legend],
        "spots": svg.Viewport(picture.frame, svg.plot_area(size)).pixels(picture.rows).round(1).tolist(),
        "isEditable": True,
    }
