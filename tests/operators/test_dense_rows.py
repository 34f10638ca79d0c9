"""The compiled passes over dense rows, and their copy in single precision."""

import numpy as np
import pytest

import robustsep as rs
from robustsep.checker.rationals import Rationals
from robustsep.checker.rounding import Floats
from robustsep.operators.dense_rows import DenseRows
from robustsep.operators.threads import using_threads


def sample(n, p, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, p)) * 10 ** rng.uniform(-3, 3, p), rng.random(n) * (rng.random(n) < 0.7), rng


def passes(rows, d, u, U):
    return rows.dot(u), rows.dot(U), rows.tdot(d), rows.gram(d), rows.gram_dot(d, u), rows.gram_diagonal(d)


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
@pytest.mark.parametrize("shape", [(2, 40), (7, 33), (9001, 70), (30, 400)])
def test_every_pass_agrees_with_the_formula(shape, scale):
    X, d, rng = sample(*shape)
    d[0] = 1
    d, u, U = scale * d, scale * rng.normal(size=shape[1]), scale * rng.normal(size=(shape[1], 3))

    def formulas(X, u, U):
        return X @ u, X @ U, d @ X, X.T * d @ X, X.T @ (d * (X @ u)), d @ X**2

    exact = DenseRows(X)
    for rows, rounding in ((exact, 1e-13), (DenseRows(X.astype(np.float32)), 2e-6)):
        for found, value, size in zip(passes(rows, d, u, U), formulas(X, u, U), formulas(abs(X), abs(u), abs(U))):
            assert found.dtype == float and (abs(found - value) <= rounding * size).all()


def test_no_pass_depends_on_the_threads():
    X, d, rng = sample(9001, 70)
    u, U = rng.normal(size=70), rng.normal(size=(70, 3))
    found = []
    for count in (1, 4):
        with using_threads(count):
            found.append(passes(DenseRows(X).rough, d, u, U))
    assert all(np.array_equal(*pair) for pair in zip(*found))


@pytest.mark.parametrize(
    ("column", "is_rough"),
    [(lambda x: x, True), (np.zeros_like, True), (np.ones_like, True), (lambda x: 0 * x + 0.1, False)]
    + [(lambda x: x * 1e40, False), (lambda x: x * 1e-60, False), (lambda x: x + 1e9, False)],
)
def test_a_column_that_single_precision_would_spoil_keeps_the_rows_exact(column, is_rough):
    X = sample(50, 40)[0]
    X[:, 3] = column(X[:, 3])
    assert DenseRows(X).rough.is_rough == is_rough


@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("p", [120, 420])
def test_newton_finishes_where_single_precision_cannot_tell_the_columns_apart(p, penalty):
    rng = np.random.default_rng(0)
    detail = rng.normal(size=(2500, p))
    X = rng.normal(size=(2500, 1)) + 1e-5 * detail
    y = detail @ rng.normal(size=p) + rng.normal(size=2500)
    solution = rs.solve("erm", rs.Dataset(X, y), loss="squared", penalty=penalty, C=1e5, method="newton", tol=1e-5)
    assert solution.status == "optimal"


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_the_checkers_compiled_products_hold_the_exact_ones(scale):
    X, a, rng = sample(6400, 40)
    X -= X[:, :1]  # so that the terms cancel
    w, ones = scale * rng.normal(size=40), np.ones(6400)
    floats, rationals = Floats(DenseRows(X)), Rationals(DenseRows(X))
    for product in (lambda numbers: numbers.residuals(w, 0.5, ones, ones), lambda numbers: numbers.correlations(a)):
        (found, error), (exact, slack) = product(floats), product(rationals)
        assert (abs(found - exact) <= error + slack).all() and (found != exact).any()
        assert error.max() < 1e-9 * abs(exact).max()
