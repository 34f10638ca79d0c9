"""The problem itself: every solver and both sides agree, and so do answers known from elsewhere."""

import importlib.util

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import robustsep as rs
from tests.support.multiclass_samples import LOSSES, MODELS, blobs, solve, value

every_model = pytest.mark.parametrize(("loss", "penalty"), MODELS)


@every_model
@pytest.mark.parametrize("intercept", [True, False])
def test_every_solver_and_the_dual_agree(loss, penalty, intercept):
    data, params = blobs(), {"C": 0.3, "loss": loss, "penalty": penalty, "intercept": intercept}
    native = solve(data, **params)
    assert native.objective == pytest.approx(value(data, native.w, native.b, 0.3, loss, penalty), rel=1e-9)
    has_ecos = penalty != "nuclear" and importlib.util.find_spec("ecos")
    for solver in ["clarabel", "scs"] + ["ecos"] * bool(has_ecos):
        other = solve(data, solver, **params)
        assert other.objective == pytest.approx(native.objective, rel=1e-6)
        assert abs(other.b.sum()) < 1e-12 and other.b.any() == intercept
        assert (other.w == 0).sum() == (native.w == 0).sum()
        assert np.linalg.matrix_rank(other.w, 1e-13) == np.linalg.matrix_rank(native.w, 1e-13) or penalty != "nuclear"
    dual = rs.build("multiclass", data, side="dual", **params)
    assert dual.solve(solver="CLARABEL") == pytest.approx(native.objective, rel=1e-5)


@every_model
def test_a_weight_is_a_repetition_and_sparse_is_dense(loss, penalty):
    data = blobs(weighted=False)
    counts = np.random.default_rng(1).integers(0, 4, data.n)
    repeated = solve(data.take(np.repeat(np.arange(data.n), counts)), loss=loss, penalty=penalty)
    weighted = solve(rs.Dataset(sp.csr_array(data.X), data.y, counts), loss=loss, penalty=penalty)
    assert weighted.objective == pytest.approx(repeated.objective, rel=1e-8)
    assert weighted.alpha.shape == (data.n, 3) and not weighted.alpha[counts == 0].any()


@pytest.mark.parametrize("solver", ["native", "clarabel"])
def test_the_conventions(solver):
    data = blobs(K=4)
    labels = np.array(["d", "a", "c", "b"])[data.y]
    solution = solve(data.with_target(labels), solver)
    assert solution.W.shape == (4, 4) and list(solution.classes) == ["a", "b", "c", "d"]
    assert solution.w == pytest.approx(solution.alpha.T @ data.X, abs=1e-6)
    assert not solution.alpha.sum(axis=1).any() and abs(solution.alpha.sum(axis=0)).max() < 1e-13
    scores = np.sort(solution.decision_function(data.X), axis=1)
    is_clear = (solution.predict(data.X) == labels) & (scores[:, -1] - scores[:, -2] > 1 + 1e-6)
    assert is_clear.sum() > 10 and list(solution.support) == list(np.flatnonzero(~is_clear))


@pytest.mark.parametrize(("loss", "binary"), [("crammer_singer", "hinge"), ("multinomial", "logistic")])
def test_two_classes_are_the_binary_problem_at_twice_the_cost(loss, binary):
    data = blobs(K=2)
    many, two = solve(data, C=0.5, loss=loss), rs.solve("erm", data, C=1.0, loss=binary)
    assert 2 * many.objective == pytest.approx(two.objective, rel=1e-8)
    assert many.w[1] - many.w[0] == pytest.approx(two.w, abs=1e-4)


def test_liblinear_and_scikit_learn_solve_the_same_problems():
    data = blobs(n=90, K=4, weighted=False)
    theirs = LinearSVC(multi_class="crammer_singer", fit_intercept=False, tol=1e-7, random_state=0, max_iter=10**6)
    assert solve(data, intercept=False).w == pytest.approx(theirs.fit(data.X, data.y).coef_, abs=1e-4)
    theirs, ours = LogisticRegression(solver="newton-cg", tol=1e-10), solve(data, loss="multinomial")
    assert ours.w == pytest.approx(theirs.fit(data.X, data.y).coef_, abs=1e-4)
    assert ours.b == pytest.approx(theirs.intercept_, abs=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_nuclear_norm_finds_classes_that_lie_along_a_line(loss):
    rng = np.random.default_rng(0)
    y = np.arange(200) % 5
    data = rs.Dataset(np.outer(y, rng.normal(size=8)) + rng.normal(size=(200, 8)), y)
    assert np.linalg.matrix_rank(solve(data, C=0.02, loss=loss, penalty="nuclear").w) == 1
    assert np.linalg.matrix_rank(solve(data, C=0.02, loss=loss).w, 1e-6) == 4


@pytest.mark.parametrize("solver", ["native", "clarabel"])
@pytest.mark.parametrize("penalty", ["l1", "nuclear"])
def test_a_tiny_C_leaves_only_the_class_frequencies(penalty, solver):
    data = blobs()
    solution = solve(data, solver, C=1e-3, loss="multinomial", penalty=penalty)
    logs = np.log(np.bincount(data.y, data.sample_weight))
    assert not solution.w.any() and solution.b == pytest.approx(logs - logs.mean(), abs=1e-4)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"penalty": None}, "needs a penalty"),
        ({"penalty": "nucular"}, "Did you mean 'nuclear'"),
        ({"loss": "hinge"}, "crammer_singer, multinomial"),
        ({"C": 0}, "C must be greater than 0"),
        ({"penalty": "elastic_net", "l1_ratio": 2}, "l1_ratio"),
        ({"penalty": "nuclear", "solver": "highs"}, "lacks a cone"),
    ],
)
def test_refusals_name_the_cause(params, message):
    with pytest.raises(rs.InputError, match=message):
        rs.solve("multiclass", blobs(), **params)


def test_a_quantity_as_the_label_is_refused_at_once():
    y = np.arange(300_000.0)
    with pytest.raises(rs.InputError, match="300,000 classes"):
        rs.solve("multiclass", rs.Dataset(y[:, None], y))
