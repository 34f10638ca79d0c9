"""A path that is traced as one job gives what its solves would give one by one."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import robustsep as rs
from robustsep.api.selection import paths, tracing
from robustsep.atoms.penalties.elastic_net import ElasticNet
from robustsep.solvers.tracing import driver, lasting_step
from robustsep.solvers.tracing.active_set import ActiveSet

SHAPES = {"tall": (2000, 30, 1), "middling": (500, 130, 1), "wide": (80, 800, 1), "sparse": (2600, 1100, 0.02)}


def problem(shape, loss, count=8):
    """Data with weights, some of them 0, and with a repeated column and an empty one."""
    rng = np.random.default_rng(0)
    n, p, density = SHAPES[shape]
    X = (rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) + 1) * (rng.random((n, p)) < density)
    X[:, 1], X[:, -1] = X[:, 0], 0
    y = X[:, :10] @ rng.normal(size=10) + rng.normal(size=n)
    y = y if loss in ("squared", "huber") else np.where(y > np.median(y), 1, -1)
    weights = rng.choice([0, 0.5, 1, 2], n, p=[0.03, 0.3, 0.37, 0.3])
    values = np.geomspace(0.3, 10, count) / abs(X.T @ (y - y.mean())).max()
    return rs.Dataset(X if density == 1 else sp.csr_array(X), y, weights), values


@pytest.fixture
def left_to_plan(monkeypatch):
    """The values of C that were not traced."""
    values = []
    monkeypatch.setattr(paths, "solve", lambda *args, **own: values.append(own["C"]) or rs.solve(*args, **own))
    return values


@pytest.mark.parametrize(
    ("shape", "loss", "penalty", "intercept"),
    [
        ("tall", "squared", "l1", True),
        ("tall", "squared", "elastic_net", False),
        ("tall", "huber", "l1", True),
        ("tall", "logistic", "l1", False),
        ("middling", "logistic", "elastic_net", True),
        ("middling", "squared_hinge", "l1", True),
        ("wide", "squared", "l1", False),
        ("wide", "logistic", "l1", True),
        ("sparse", "squared", "l1", True),
        ("sparse", "logistic", "l1", False),
    ],
)
def test_each_point_is_proved_and_is_that_of_a_solve(shape, loss, penalty, intercept, left_to_plan):
    data, values = problem(shape, loss)
    params = {"loss": loss, "penalty": penalty, "intercept": intercept}
    path = rs.path("erm", data, C=values[::-1], **params)
    assert not left_to_plan and path.w[0].any()
    for C, solution in zip(values[::-1], path, strict=True):
        assert solution.certificate.proved and solution.certificate.gap <= 1e-6 and rs.check(solution, data).ok
        assert solution.params["C"] == C and solution.data is data and len(solution.alpha) == data.n
    alone = rs.solve("erm", data, C=values[-1], **params)
    assert path[0].objective == pytest.approx(alone.objective, rel=2e-6) and path[0].params == alone.params


def test_batches_and_threads_change_no_answer(monkeypatch):
    data, values = problem("middling", "logistic", count=11)
    whole = rs.path("erm", data, C=values, loss="logistic", penalty="l1", threads=2)
    monkeypatch.setattr(driver, "BATCH_ENTRIES", 0)
    assert_array_equal(rs.path("erm", data, C=values, loss="logistic", penalty="l1", threads=1).w, whole.w)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_progress_shows_a_gap_and_each_history_is_the_point_s_own(loss, monkeypatch, capsys):
    monkeypatch.setattr("robustsep.solvers.run.PROGRESS_AFTER", 0)
    data, values = problem("tall", loss)
    path = rs.path("erm", data, C=values, loss=loss, penalty="l1", progress=True)
    shown = capsys.readouterr().err
    assert "gap" in shown and "inf" not in shown
    for solution in path:
        (step,) = solution.history
        assert step.checked and (step.lower, step.upper) == (solution.certificate.lower, solution.certificate.upper)


def test_a_wrong_point_is_refused_and_solved_again(monkeypatch, left_to_plan):
    def spoilt(*args):
        return (replace(point, w=point.w + (k == 5)) for k, point in enumerate(driver.trace(*args)))

    monkeypatch.setattr(tracing, "trace", spoilt)
    data, values = problem("tall", "squared")
    assert rs.path("erm", data, C=values, loss="squared", penalty="l1").certified
    assert left_to_plan == [values[5]]


def test_the_plan_takes_over_where_too_many_columns_are_wanted(monkeypatch, left_to_plan):
    monkeypatch.setattr(lasting_step, "MAX_COLUMNS", 3)
    data, values = problem("wide", "squared")
    assert rs.path("erm", data, C=values, loss="squared", penalty="l1").certified
    assert left_to_plan[-1] == values[-1] and values[0] not in left_to_plan


@pytest.mark.parametrize("option", [{"method": "interior_point"}, {"time_limit": 60}])
def test_a_directed_solve_is_not_traced(option, left_to_plan):
    data, values = problem("tall", "squared", count=3)
    rs.path("erm", data, C=values, loss="squared", penalty="l1", **option)
    assert left_to_plan == list(values)


@pytest.mark.parametrize("wrong", [{"C": [1, 2, np.inf]}, {"C": [-1, 1, 2]}, {"tol": 0}, {"threads": 0}, {"exact": 2}])
def test_bad_settings_are_refused(wrong):
    data, values = problem("tall", "squared")
    with pytest.raises(rs.InputError):
        rs.path("erm", data, loss="squared", penalty="l1", **{"C": values} | wrong)


@pytest.mark.parametrize("l2", [0, 0.5])
@pytest.mark.parametrize("rows", [15, 60])
def test_the_active_set_meets_the_conditions_as_features_join_and_leave(rows, l2):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 40)) + 3 * rng.normal(size=(rows, 1))
    H, active = X.T @ X, ActiveSet(40)
    for size, l1 in [(10, 1), (25, 0.01), (25, 3), (40, 0.1), (40, 1e3), (40, 0.01)]:
        active.extend(H[len(active.w) : size, :size])
        v = rng.normal(size=rows) @ X[:, :size]
        w = active.minimum(v, np.zeros(size), ElasticNet(l1, l2), 1e-6)
        descent = v - H[:size, :size] @ w - l2 * w
        assert_allclose(descent, np.where(w == 0, descent.clip(-l1, l1), l1 * np.sign(w)), atol=1e-5 * l1)
