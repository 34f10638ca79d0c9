"""The multinomial loss with no penalty."""

import json

import numpy as np
import pytest
import scipy.sparse as sp
from robustsep.formulations.catalogue import lookup
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import robustsep as rs
from robustsep.checker.point import Point
from robustsep.checker.separation.infimum import check_infimum

pytestmark = pytest.mark.filterwarnings("error::robustsep.AccuracyWarning")

FREE = {"loss": "multinomial", "penalty": None}
IRIS = rs.Dataset(*load_iris(return_X_y=True))


def overlapping(n=120):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 3))
    return X, (X @ rng.normal(size=(3, 4)) + rng.gumbel(size=(n, 4))).argmax(axis=1), rng.integers(0, 3, n)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
def test_the_minimiser_is_scikit_learns(layout, intercept):
    X, y, weights = overlapping()
    theirs = LogisticRegression(C=np.inf, fit_intercept=intercept, solver="newton-cg", tol=1e-10).fit(X, y, weights)
    units = np.array([1e-6, 1, 1e6])
    solution = rs.solve("multiclass", rs.Dataset(layout(X * units), y, weights), intercept=intercept, C=3, **FREE)
    least = -3 * weights @ theirs.predict_log_proba(X)[np.arange(len(y)), y]
    assert solution.status == "optimal" and solution.certificate.proved
    assert solution.certificate.lower <= least <= solution.certificate.upper * (1 + 1e-12)
    assert solution.w * units == pytest.approx(theirs.coef_, abs=1e-3)


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"solver": "clarabel"}])
def test_dependent_columns_have_a_minimiser(options):
    X, y, _ = overlapping(60)
    data = rs.Dataset(np.c_[X[:, 0], X[:, 1] > 0, X[:, 1] <= 0], y)
    solution = rs.solve("multiclass", data, **FREE, **options)
    assert solution.status == "optimal" and solution.certificate.proved
    assert rs.certify("multiclass", data, w=solution.w, b=solution.b, **FREE).ok
    assert not rs.certify("multiclass", data, w=1.1 * solution.w, b=solution.b, **FREE).ok


def test_one_iris_stands_apart(tmp_path):
    solution = rs.solve("multiclass", IRIS, **FREE)
    certificate, direction = solution.certificate, solution.direction
    rest = rs.solve("erm", IRIS.take(np.arange(50, 150)), loss="logistic", penalty=None).certificate
    assert solution.status == "no_minimizer" and certificate.proved and certificate.gap <= 1e-6
    assert certificate.lower <= rest.upper and rest.lower <= certificate.upper
    scores = IRIS.X @ direction.w.T + direction.b
    assert (scores[np.arange(150), IRIS.y.astype(int)] >= scores.max(axis=1)).all() and scores.any()
    assert "multinomial loss falls for ever" in repr(solution) and json.dumps(solution.witness.to_dict())
    with pytest.raises(rs.NoModelError, match="no minimiser"):
        solution.predict(IRIS.X)
    solution.save(tmp_path / "iris.rsep")
    assert rs.check(tmp_path / "iris.rsep", IRIS).status == "no_minimizer"


def test_separated_classes_have_an_infimum_of_zero():
    solution = rs.solve("multiclass", rs.Dataset([[0], [1], [2]], list("abc")), **FREE)
    assert (solution.status, solution.certificate.upper) == ("no_minimizer", 0)


@pytest.mark.parametrize("w", [[0, 0, 0], [1, 0, -1], [-1, 1e-300, 0], [np.nan, 0, 0]])
def test_a_false_direction_is_refused(w):
    problem = lookup("multiclass").pose(rs.Dataset([[-1], [1], [1]], [0, 1, 2]), FREE)
    assert check_infimum(problem, Point(np.c_[[-1.0, 0, 0]], np.zeros(3)), Point(), 1e-6, False).ok
    assert not check_infimum(problem, Point(np.c_[w].astype(float), np.zeros(3)), Point(), 1e-6, False).ok
