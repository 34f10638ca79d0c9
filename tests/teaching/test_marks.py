"""Every exercise of the notebooks, with its answer and with the mistakes that students make."""

import re
from pathlib import Path
from typing import NamedTuple

import cvxpy as cp
import nbformat
import numpy as np
import pytest

import robustsep as rs
from robustsep.teaching.exercises import mark, source

PAIR = rs.Dataset([[0, 0], [3, 4]], [-1, 1])
SURROUNDED = rs.Dataset([[0, 0], [4, 0], [5, 3], [0, 4], [1, 2]], [-1, -1, -1, -1, 1])


class Exercise(NamedTuple):
    start: str  # the cell's first line, which the student changes
    rest: str
    answer: str


def exercises():
    """By notebook and number, such as "1.2"."""
    for path in sorted(Path(__file__).parents[2].glob("notebooks/[1-7]*.ipynb")):
        cells = nbformat.read(path, 4).cells
        answers = [re.search(r"An answer.*```python\n(.*)\n```", cell.source, re.DOTALL) for cell in cells]
        found = [(cells[place - 1].source, answer[1]) for place, answer in enumerate(answers) if answer]
        for number, (code, answer) in enumerate(found, 1):
            yield f"{path.name[0]}.{number}", Exercise(*code.split("\n", 1), answer)


def attempt(key, first_line):
    *setup, last = EXERCISES[key].rest.split("\n")
    names = {"rs": rs, "np": np, "cp": cp, "mark": mark}
    exec("\n".join([first_line, *setup]), names)
    return eval(last, names)


EXERCISES = dict(exercises())
VALUE = "value = lambda alpha, v, C: cp.sum(alpha)"
# Each number in a reason was worked out from the wrong answer beside it.
WRONG = {
    "1.1": [
        ("w, b = [1, 1], -1.5", "(0, 1) in row 1 has y f(x) = 0.5, and every point needs at least 1"),
        ("w, b = [0, 0], 0", "y f(x) = 0,"),
        ("w, b = [-2, -2], 3", "(0, 0) in row 0 has y f(x) = -3"),
    ],
    "1.2": [
        ("alpha = [1, 1, 1, 1, 1]", "(2.25, 1.75) out of the negatives and (1, 2) out of the positives"),
        ("alpha = [0.3, 0.3, 0, 0.4, 1]", "(1.2, 1.6) out of the negatives"),
        (
            "alpha = [1, 1, 0, 2, 1]",
            "the point is right, but the positives' weights add up to 1 and the negatives' to 4",
        ),
        ("alpha = [0.25, 0.25, 0, 0.5, 0]", "leave out every positive"),
        ("alpha = [0] * 5", "leave out every positive"),
        ("alpha = [0.25, 0.25, 0, 0.5, -1]", "alpha[4] is -1, and none may be negative"),
    ],
    "1.3": [
        ("w, b = [1], -1", "your total slack is 3, and the best is 2; your slacks are (2, 1, 0)"),
        ("w, b = [0], 0", "your total slack is 3,"),
        ("w, b = [0], -1", "your total slack is 4,"),
    ],
    "2.1": [
        ("w, b = [1, 1], -1", "your ½‖w‖₂² is 1, and the best is 0.25"),
        ("w, b = [0.5, 0.5], 0", "(0, 0) in row 0 has y f(x) = 0,"),
        ("w, b = [0.25, 0.25], -0.5", "y f(x) = 0.5,"),
    ],
    "2.2": [
        ("w, b = [1], 0", "0.5, and the best is 0.375; you have ½‖w‖₂² = 0.5 and a total slack of 0"),
        ("w, b = [0.5], 0.75", "0.4375, and the best is 0.375; you have ½‖w‖₂² = 0.125 and a total slack of 1.25"),
        ("w, b = [0.25], 0", "a total slack of 1.5"),
    ],
    "3.1": [
        ("w, b = [2 / 3, 0], -1", "your ‖w‖₁ is 0.6667, and the best is 0.5"),
        ("w, b = [2 / 7, 2 / 7], -1", "your ‖w‖₁ is 0.5714"),
        ("w, b = [0, 0.25], -0.5", "y f(x) = 0.5,"),
    ],
    "3.2": [
        ("w, b = [1, 1], 0", "your ‖w‖₁ is 2, and the best is 1"),
        ("w, b = [2, -1], 0", "your ‖w‖₁ is 3"),
        ("w, b = [0.5, 0.5], 0.5", "(-1, -1) in row 0 has y f(x) = 0.5"),
    ],
    "4.1": [
        ("alpha = [0.08, 0.5]", "your Σ αᵢyᵢ is 0.42, and it must be 0"),
        ("alpha = [1, 1]", "the dual value -10.5, and the best is 0.08"),
        ("alpha = [0.04, 0.04]", "the dual value 0.06,"),
        ("alpha = [-0.08, 0.08]", "alpha[0] is -0.08"),
    ],
    "4.2": [
        ("alpha, w = [0.35, 0.65, 1], [2, 1]", "your ‖w‖₂ is 2.236, and a unit normal has length 1"),
        ("alpha, w = [0.35, 0.65, 1], [1, 0]", "to the positives is 1, and the widest is 4.025"),
        ("alpha, w = [0.35, 0.65, 1], [-0.8944, -0.4472]", "to the positives is -4.025"),
        ("alpha, w = [0.5, 0.5, 1], [0.8944, 0.4472]", "x₊ = (3, 3) and x₋ = (0, 0), which are 4.243 apart"),
        ("alpha, w = [1, 1, 1], [0.8944, 0.4472]", "the positives' weights add up to 2, and must add up to 1"),
    ],
    "4.3": [
        ("limits = lambda alpha, y, v: [alpha >= 0, y @ alpha == 0, v == 0]", "a constraint is missing"),
        ("limits = lambda alpha, y, v: [alpha >= 0, alpha <= 1, v == 0]", "a constraint is missing"),
        ("limits = lambda alpha, y, v: [alpha >= 0, alpha <= 0.5, y @ alpha == 0, v == 0]", "a factor of 2"),
    ],
    "4.4": [
        ("limit = lambda v: cp.norm2(v) <= 1", "Check it by hand with X"),
        ("limit = lambda v: v == 0", "Check it by hand with X"),
        ("limit = lambda v: v <= 1", "Check it by hand with X"),
    ],
    "5.1": [
        ("w = [1.4]", "1.18, and the best is 1.091; you have ½‖w‖₂² = 0.98 and a total loss of 0.2"),
        ("w = [7 / 6]", "your objective is 1.153"),
        ("w = [1.27]", "your objective is 1.09095, and the best is 1.09091"),
    ],
    "5.2": [
        ("w, C = [1.4], 1", "1.6, and the best is 1.55; you have ‖w‖₁ = 1.4 and a total loss of 0.2"),
        ("w, C = [1.5], 1", "your objective is 1.75"),
        ("w, C = [0], 1 / 7", "your objective is 1.429, and the best is 1.079"),
    ],
    "5.3": [
        (f"{VALUE} - cp.sum_squares(v) / 2 - cp.sum_squares(alpha) / (2 * C)", "a factor"),
        (f"{VALUE} - cp.sum_squares(v) - cp.sum_squares(alpha) / (4 * C)", "a factor"),
        (f"{VALUE} - cp.sum_squares(v) / 2 - C * cp.sum_squares(alpha) / 4", "− ¼‖α‖₂²/C − ½‖Σ βᵢyᵢxᵢ‖₂²"),
    ],
    "6.1": [
        ("alpha = [1 / 4] * 4", "the dual value 0, and the best is 0.25"),
        ("alpha = [1 / 8, 1 / 8, -1 / 8, -1 / 8]", "alpha[2] is -0.125"),
        ("alpha = [2] * 4", "alpha[0] is 2, which is above its cap of 1"),
    ],
    "6.2": [
        ("alpha = [1, 1]", "the dual value 1.368, and the best is 1.582"),
        ("alpha = [1.55, 1.55]", "the dual value 1.581, and the best is 1.582"),
        ("alpha = [1.582, 1]", "your Σ αᵢyᵢ is -0.582"),
    ],
    "7.1": [
        ("w, b = [0.5], 0", "and the best is 0.5; you have ½‖w‖₂² = 0.125 and a total loss of 1"),
        ("w, b = [2], 0", "your objective is 2,"),
        ("w, b = [1], 1", "your objective is 10.5,"),
    ],
    "7.2": [
        ("w, b = [1, 0], 0", "your objective is 0.5, and the best is 0.4"),
        ("w, b = [0.2, 0.4], 0", "½‖w‖₂² = 0.1 and a total loss of 1.2"),
        ("w, b = [0.4, 0.8], 0", "a total loss of 0.4"),
    ],
}


@pytest.mark.parametrize("key", EXERCISES)
def test_an_exercise_accepts_its_answer_and_explains_each_mistake(key):
    assert attempt(key, EXERCISES[key].answer) and not attempt(key, EXERCISES[key].start)
    assert len(WRONG[key]) >= 3
    for line, reason in WRONG[key]:
        found = attempt(key, line)
        assert not found and repr(found).startswith("Not yet") and reason in found.reason, (line, found)


def test_a_right_answer_is_told_the_true_optimum():
    assert attempt("6.2", "alpha = [1.582, 1.582]").reason.endswith("the best dual value, 1.582")
    assert "the point (1, 2) out of either class" in attempt("1.2", EXERCISES["1.2"].answer).reason


def test_multipliers_alone():
    assert mark("hard_margin", PAIR, alpha=[0.08, 0.08]) and mark("sphere", PAIR, alpha=[0.2, 0.2])
    assert "‖Σ αᵢyᵢxᵢ‖₂ is 5," in mark("sphere", PAIR, alpha=[1, 1]).reason
    assert "Σ αᵢyᵢxᵢ is (3, 4)" in mark("slack_lp", PAIR, alpha=[1, 1]).reason
    assert not mark("feasibility", PAIR, alpha=[1, 1]) and not mark("feasibility", PAIR, alpha=[0, 0])
    xor = rs.Dataset([[1, 1], [-1, -1], [1, -1], [-1, 1]], [1, 1, -1, -1])
    kernel = {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1}
    assert "with your b the objective is 1.25" in mark("kernel_svm", xor, alpha=[1 / 8] * 4, b=0.5, **kernel).reason


@pytest.mark.parametrize("name", ["hard_margin", "sphere", "box", "slack_lp", "soft_margin", "convex_hull", "erm"])
@pytest.mark.parametrize("intercept", [True, False])
def test_optimal_answers_pass_and_spoiled_ones_fail_on_any_labels_and_weights(name, intercept):
    rows = rs.load("overlapping" if name in ("slack_lp", "soft_margin", "erm") else "separable", n=10, seed=3)
    data = rs.Dataset(rows.X, np.where(rows.y > 0, "yes", "no"), [1, 2, 1, 1, 3, 1, 1, 1, 0, 1])
    best = rs.solve(name, data, intercept=intercept, tol=1e-10)
    right = {"w": best.w, "b": best.b, "alpha": best.alpha}
    assert mark(name, data, intercept=intercept, **right)
    for part in ("w", "alpha"):
        assert not mark(name, data, intercept=intercept, **right | {part: 0.8 * right[part]})


def test_bounds_on_w_change_what_right_multipliers_are():
    data, limits = rs.load("overlapping", n=10), {"bounds": (-0.1, 0.1)}
    best = rs.solve("soft_margin", data, tol=1e-9, **limits)
    assert mark("soft_margin", data, alpha=best.alpha, **limits)
    assert not mark("soft_margin", data, alpha=best.alpha / 2, **limits)


def test_a_certificate_can_be_marked():
    assert mark(rs.certify("hard_margin", PAIR, w=[0.24, 0.32], b=-1))
    assert "objective is 1 and the dual value is 0.08" in mark(rs.certify("hard_margin", PAIR, w=[1, 1], b=-1)).reason
    assert not mark(rs.certify("feasibility", SURROUNDED, alpha=[1] * 5))
    assert mark(rs.certify("feasibility", SURROUNDED, alpha=[1, 1, 0, 2, 4]))
    with pytest.raises(rs.InputError, match="or a Certificate"):
        mark(rs.solve("sphere", PAIR))


def test_source():
    assert "cp.norm1(w)" in source("box") and "cp.Maximize" in source("box", "dual")._repr_markdown_()
