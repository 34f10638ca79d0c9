"""A tree that is a native problem runs natively, however it is spelled, and any other does not."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

import robustsep as rs
from benchmarks.textbook import least, most
from tests.support.problems import overlapping, regression, separable

X, LABELS = overlapping()
Y = np.where(LABELS.max() == LABELS, 1.0, -1.0)
A, TARGET = regression()
APART = separable()
n, p = X.shape
w, b, s, r = cp.Variable(p), cp.Variable(), cp.Variable(n), cp.Variable(len(TARGET))
v, plus = cp.Variable(A.shape[1]), cp.Variable(n, nonneg=True)
u1, u2 = cp.Variable((Y > 0).sum(), nonneg=True), cp.Variable((Y < 0).sum(), nonneg=True)
m, e, ridge = cp.multiply(Y, X @ w + b), TARGET - A @ v - b, cp.sum_squares(w) / 2
column = cp.Variable((p, 1))
hard = cp.multiply(np.where(APART[1] == APART[1].max(), 1, -1), APART[0] @ w + b)
NATIVE = {
    "slacks": least(ridge + 2 * cp.sum(s), m >= 1 - s, s >= 0),
    "declared slacks": least(0.5 * cp.norm(w) ** 2 + cp.norm1(plus), m + plus >= 1),
    "mean": least(cp.sum(cp.maximum(0, 1 - m)) / n + 0.01 * cp.sum(cp.square(w))),
    "neg": most(-cp.sum(cp.neg(m - 1)) - cp.quad_form(w, np.eye(p))),
    "minimum": least(ridge - cp.sum(cp.minimum(m - 1, 0))),
    "by class": least(ridge + cp.sum(u1) + 3 * cp.sum(u2), X[Y > 0] @ w - b >= 1 - u1, X[Y < 0] @ w - b <= u2 - 1),
    "columns": least(cp.sum(cp.pos(1 - cp.multiply(Y[:, None], X @ column - b))) + cp.norm(column, 1)),
    "sparse, no intercept": least(
        ridge + cp.Parameter(nonneg=True, value=3) * cp.sum(cp.pos(1 - sp.csr_array(Y[:, None] * X) @ w))
    ),
    "non-negative": least(ridge + cp.sum(cp.pos(1 - m)), w >= 0),
    "limited": least(cp.norm1(w) + cp.sum(cp.logistic(-m)), w <= 0.3, w >= -0.1),
    "squared hinge": least(ridge + cp.sum_squares(cp.pos(1 - m))),
    "squared slacks": least(ridge + cp.sum_squares(s), m >= 1 - s),
    "likelihood": most(cp.sum(cp.multiply(1.0 * (Y > 0), X @ w + b) - cp.logistic(X @ w + b)) / n - 0.1 * cp.norm1(w)),
    "no penalty": least(cp.sum(cp.pos(1 - m))),
    "lasso": least(cp.sum_squares(e) / 2 + 3 * cp.norm1(v)),
    "elastic net": least(cp.norm(A @ v - TARGET) ** 2 + cp.sum(cp.abs(v)) + cp.sum_squares(v)),
    "named residual": least(cp.sum(cp.huber(r, 0.3)) + cp.sum_squares(v), r == e),
    "tube": least(cp.sum(cp.pos(cp.abs(e) - 0.2)) + cp.sum_squares(v)),
    "absolute": least(cp.norm1(e) + cp.sum_squares(v)),
    "hard margin": least(cp.sum_squares(w), hard >= 1),
    "sphere": least(cp.norm(w), hard >= 2),
}


@pytest.mark.parametrize("name", NATIVE)
def test_a_spelling_of_a_native_problem_is_proved_by_a_native_method(name):
    answer = rs.solve(NATIVE[name], solver="native")
    assert answer.status == "optimal" and answer.certificate.proved
    assert answer.objective == pytest.approx(NATIVE[name].solve(solver="CLARABEL"), rel=2e-6)


@pytest.mark.parametrize(
    "problem",
    [
        least(ridge + cp.sum(s), m >= 1 - s, s >= -0.1),
        least(ridge + cp.sum(cp.pos(1 - m)) + w[0]),
        least(ridge + cp.sum(cp.pos(1 - m)), cp.sum(w) >= 9),
        least(ridge + cp.square(w[0]) + cp.sum(cp.pos(1 - m))),
        least(ridge + cp.sum(cp.pos(1 - m)) + cp.sum(cp.logistic(-m))),
        least(ridge + cp.sum(cp.pos(1 - m + cp.norm(w) / 9))),
    ],
)
def test_a_near_miss_is_solved_as_what_it_is(problem):
    answer = rs.solve(problem)
    assert (answer.status, answer.solver) == ("optimal", "clarabel")
    assert answer.objective == pytest.approx(problem.solve(solver="CLARABEL"), rel=2e-6)
