"""The playground's words and numbers: the certificate, and each row's constraint and multiplier."""

from typing import Any

import numpy as np

from robustsep.api.solution import Solution
from robustsep.api.summary import affine_text
from robustsep.data.arrays import Array
from robustsep.teaching.playground.board import Board
from robustsep.teaching.playground.problems import PROBLEMS

TIGHT = 1e-4  # a margin or a multiplier this near its limit, relative, is said to be on it
ALPHA = "<var>α</var>"
MARGIN = "<var>y f</var>(<var>x</var>)"


def verdict(solution: Solution | None) -> dict[str, str]:
    """The certificate in a headline and a sentence. `state` chooses its colour."""
    if solution is None:
        return {"state": "waiting", "headline": "Nothing to separate yet", "text": "Add points of both classes."}
    certificate = solution.certificate
    proof = "proved" if certificate.proved else "not proved"
    if solution.witness is not None:
        x, y = _coordinates(solution.witness.point, solution)
        text = f"The point ({x}, {y}) is a weighted mean of each class, so a plane would need it on both sides."
        return {"state": "infeasible", "headline": f"Infeasible, {proof}", "text": text}
    lower, upper = _number(certificate.lower, 8), _number(certificate.upper, 8)
    text = f"The optimal objective is at least {lower} (the dual’s value) and at most {upper} (the primal’s)."
    if not certificate.ok:
        return {"state": "inaccurate", "headline": "Not solved to the end", "text": text}
    if certificate.model_gap is not None:
        text += " The plane that is drawn has been rounded, and falls short of that. Centring the points may help."
        return {"state": "inaccurate", "headline": f"Optimal before rounding, {proof}", "text": text}
    return {"state": "optimal", "headline": f"Optimal, {proof}", "text": text}


def summaries(solution: Solution | None) -> dict[str, str]:
    """The line of plain text under each picture, while no row is pointed at."""
    if solution is None:
        return {"primal": "", "dual": ""}
    count = f"{len(solution.support)} of {len(_alpha(solution))} multipliers are not 0."
    if solution.model is None:
        ray = "Scaling these weights up raises the dual for ever."
        return {"primal": "", "dual": ray if solution.certificate.ok else count}
    if solution.formulation == "kernel_svm":
        return {"primal": f"f(x) = Σ αᵢyᵢ k(xᵢ, x) + b, with b = {_number(solution.b)}", "dual": count}
    return {"primal": f"f(x) = {affine_text(solution.w, solution.b, solution.feature_names, 4)}", "dual": count}


def rows(board: Board, solution: Solution | None) -> list[dict[str, Any]]:
    """For each row: the cells of the table, and in HTML what its constraint and its multiplier come to."""
    if solution is None:
        return [{"cells": ["", "", ""], "primal": "", "dual": ""} for _ in board.points]
    alpha = _alpha(solution).tolist()
    if solution.model is None:
        return [
            {"cells": ["", "", weight], "primal": "", "dual": f"Point {i}: its weight is {ALPHA} = {weight}."}
            for i, weight in enumerate(map(_number, alpha))
        ]
    choice = PROBLEMS[board.problem]
    margins = (2 * board.sides - 1) * solution.decision_function(board.X)
    left_side, worst_margins = MARGIN, margins
    if choice.norm is not None:
        left_side += f" − <var>ρ</var>‖<var>w</var>‖<sub>{choice.norm}</sub>"
        worst_margins = margins - board.rho * np.linalg.norm(solution.w, choice.norm)
    cap = 1.0 if choice.formulation == "slack_lp" else solution.params.get("C", np.inf)
    return [
        {
            "cells": [_number(margin), _number(_slack(worst)), _number(alpha[i])],
            "primal": f"Point {i}: {left_side} = {_margin_note(worst)}",
            "dual": f"Point {i}: {ALPHA} = {_multiplier_note(alpha[i], cap)}",
        }
        for i, (margin, worst) in enumerate(zip(margins.round(9).tolist(), worst_margins.round(9).tolist()))
    ]


def _alpha(solution: Solution) -> Array:
    assert solution.data is not None
    return np.zeros(solution.data.n) if solution.alpha is None else solution.alpha


def _slack(margin: float) -> float:
    return 1 - margin if margin < 1 - TIGHT else 0.0


def _margin_note(margin: float) -> str:
    if _slack(margin):
        return f"{_number(margin)}, so <var>s</var> = {_number(1 - margin)}."
    if margin <= 1 + TIGHT:
        return "1, which is tight."
    return f"{_number(margin, 6 if margin < 1.001 else 4)}, with room to spare."


def _multiplier_note(alpha: float, cap: float) -> str:
    if alpha == 0:
        return "0, so it does not push on the boundary."
    if alpha >= cap * (1 - TIGHT):
        return f"{_number(alpha)}, so it pushes as hard as it may."
    return f"{_number(alpha)}, so it is a support vector."


def _number(value: float, digits: int = 4) -> str:
    return f"{value + 0.0:.{digits}g}".replace("-", "−")


def _coordinates(point: Array, solution: Solution) -> list[str]:
    """The point, to about a thousandth of the data's spread along each axis."""
    assert solution.data is not None
    spreads = np.ptp(solution.data.X, axis=0)
    places = [3 - int(np.floor(np.log10(spread))) if spread else 300 for spread in spreads]
    return [_number(round(value, digits), 15) for value, digits in zip(point.tolist(), places)]
