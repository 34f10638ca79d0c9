"""An L1 penalty at a large C: its quadratic models, the way there, and its proof."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from robustsep.formulations.catalogue import lookup

import robustsep as rs
from robustsep.atoms.penalties.elastic_net import L1
from robustsep.operators.clock import OutOfTime
from robustsep.operators.rows import rows_of
from robustsep.solvers.forms.posing import form_of
from robustsep.solvers.newton.quadratic import minimise_on_matrix
from robustsep.solvers.plan import choice, recipes


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n", [40, 90])
@pytest.mark.parametrize("is_compiled", [True, False])
def test_an_ill_conditioned_lasso_is_solved_on_its_matrix(is_compiled, n, seed):
    rng = np.random.default_rng(seed)
    X = 30 * (rng.normal(size=(n, 1)) + 0.01 * rng.normal(size=(n, 60)))
    y = 30 * rng.normal(size=n)
    w = cp.Variable(60)
    least = cp.Problem(cp.Minimize(cp.sum_squares(X @ w - y) / 2 + cp.norm1(w))).solve(cp.CLARABEL)
    rank = None if is_compiled else n
    w = minimise_on_matrix(X.T @ X, X.T @ y, np.zeros(60), L1, 1e-4, 1e-9, rank)
    w = minimise_on_matrix(X.T @ X, X.T @ (y - X @ w), w, L1, 1e-4, 1e-9, rank)
    assert np.sum((X @ w - y) ** 2) / 2 + abs(w).sum() == pytest.approx(least, rel=1e-6)
    assert np.count_nonzero(w) <= n


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("loss", ["logistic", "squared_hinge"])
def test_newton_reaches_a_weak_penalty_on_separable_rows(loss, layout):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 150))
    data = rs.Dataset(layout(X), X[:, :20].sum(axis=1) > 0)
    newton, interior = (
        rs.solve("erm", data, loss=loss, penalty="l1", C=1e3, method=method) for method in ("newton", "interior_point")
    )
    assert newton.status == interior.status == "optimal"
    assert newton.objective == pytest.approx(interior.objective, rel=2e-6)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("loss", ["logistic", "squared_hinge", "squared"])
def test_a_penalty_that_is_lost_in_rounding_needs_no_rationals(loss, intercept):
    rng = np.random.default_rng(0)
    X = 1e3 * rng.normal(size=(12_000, 5))
    data = rs.Dataset(X, np.sign(X[:, 0] + 1e3 * rng.normal(size=12_000)))
    params = {"loss": loss, "penalty": "l1", "C": 1e5, "intercept": intercept}
    solution = rs.solve("erm", data, **params)
    certificate = solution.certificate
    assert certificate.ok and certificate.proved and not certificate.exact
    unpenalised = rs.solve("erm", data, **params | {"penalty": None}, tol=1e-8).certificate
    assert certificate.lower <= unpenalised.upper
    assert not rs.certify("erm", data, w=1.02 * solution.w, b=solution.b, alpha=solution.alpha, **params).ok


@pytest.mark.parametrize("rho", [0.01, 0.5, 3, 100])
@pytest.mark.parametrize("uncertainty", ["sphere", "ellipsoid"])
@pytest.mark.parametrize(
    "params", [{"penalty": "l1"}, {"penalty": "elastic_net"}, {"penalty": "l1", "loss": "logistic"}]
)
def test_wide_rows_in_ellipsoids_are_solved_natively(params, uncertainty, rho):
    rng = np.random.default_rng(0)
    y = np.arange(24) % 2
    X = rng.normal(size=(24, 5200 if rho < 1 else 600))
    X[:, :5] += 2 * y[:, None]
    radii = rho * rng.uniform(0.5, 2, (1, X.shape[1])) if uncertainty == "ellipsoid" else rho
    data = rs.Dataset(X, y)
    solution = rs.solve("robust_soft_margin", data, uncertainty=uncertainty, rho=radii, solver="native", **params)
    assert solution.status == "optimal" and solution.certificate.proved


@pytest.mark.parametrize("shape", [(500, 150), (400, 150), (900, 320)])
def test_newtons_point_is_kept_when_the_method_after_it_runs_out_of_time(shape, monkeypatch):
    def late(*arguments, **options):
        raise OutOfTime

    monkeypatch.setattr(recipes, "interior_point", late)
    monkeypatch.setattr(choice, "MAX_PROXIMAL_STEPS", 1)
    X = np.random.default_rng(0).normal(size=shape)
    data = rs.Dataset(X, X[:, :20].sum(axis=1) > 0)
    params = {"loss": "squared_hinge", "penalty": "l1", "C": 1e3}
    with pytest.warns(rs.AccuracyWarning):
        solution = rs.solve("erm", data, solver="native", **params)
    assert (solution.predict(X) == data.y).mean() > 0.9


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(80, 12), (30, 400)])
@pytest.mark.parametrize("penalty", ["l1", "elastic_net"])
@pytest.mark.parametrize("loss", ["logistic", "squared_hinge", "squared"])
def test_a_small_problem_ends_on_exact_zeros_without_the_interior_point(loss, penalty, shape, intercept):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) + rng.normal(size=(shape[0], 1))
    data = rs.Dataset(X, np.sign(X[:, 0] - X[:, 1] + rng.normal(size=len(X))))
    C, l1, y = 0.15, 1.0 if penalty == "l1" else 0.5, data.y
    solution = rs.solve("erm", data, loss=loss, penalty=penalty, C=C, intercept=intercept)
    w, margins = solution.w, y * (X @ solution.w + solution.b)
    slopes = {"logistic": 1 / (1 + np.exp(margins)), "squared": 2 * (1 - margins)}
    descent = C * X.T @ (y * slopes.get(loss, 2 * np.maximum(1 - margins, 0))) - (1 - l1) * w
    assert solution.method == "Newton" and w.any()
    assert descent[w != 0] == pytest.approx(l1 * np.sign(w[w != 0]), abs=1e-6)
    assert (abs(descent[w == 0]) < l1).all()


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("loss", ["logistic", "squared_hinge", "squared"])
def test_the_first_multipliers_show_the_cost_at_which_a_feature_joins(loss, intercept):
    rng = np.random.default_rng(0)
    data = rs.Dataset(rng.normal(size=(60, 5)), np.where(np.arange(60) < 9, 1.0, -1.0))
    params = {"loss": loss, "penalty": "l1", "intercept": intercept}
    form = form_of(lookup("erm").pose_strictly(data, params))
    C = 1 / form.correlations(form.first_alpha()).max()
    assert [np.count_nonzero(rs.solve("erm", data, C=share * C, **params).w) for share in (0.999, 1.001)] == [0, 1]


def words(n, p, seed=0):
    """Sparse rows of 60 words each, a few of which are common, and labels from a hundred of them."""
    rng = np.random.default_rng(seed)
    columns = (p * rng.random(60 * n) ** 3).astype(int)
    X = sp.csr_array((rng.random(60 * n) / 4, (np.repeat(np.arange(n), 60), columns)), (n, p))
    scores = X[:, :100] @ rng.normal(size=100)
    return X, np.where(scores > np.quantile(scores, 0.8), 1.0, -1.0)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("C", [0.1, 3, 300])
@pytest.mark.parametrize("loss", ["logistic", "squared_hinge", "squared"])
def test_newton_alone_proves_wide_sparse_rows_from_few_features_to_a_close_fit(loss, C, intercept):
    data = rs.Dataset(*words(1000, 3000))
    solution = rs.solve("erm", data, loss=loss, penalty="l1", C=C, intercept=intercept, method="newton")
    assert solution.status == "optimal" and solution.certificate.proved


@pytest.mark.parametrize("columns", [[], [2999], [0, 5, 7, 2000], [7, 5, 5]])
def test_compiled_sparse_rows_give_the_columns_that_scipy_does(columns):
    X, columns = words(7000, 3000)[0], np.array(columns, int)
    assert (rows_of(X).take_columns(columns).toarray() == X[:, columns].toarray()).all()


@pytest.mark.parametrize("C", [1e2, 1e4, 1e5])
def test_a_linear_programme_in_raw_units_needs_no_extra_digits(C):
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(3000, 20)) * np.logspace(-1, 4, 20)
    scores = (X / X.std(axis=0)) @ rng.normal(size=20) + 2 * rng.normal(size=3000)
    solution = rs.solve("erm", rs.Dataset(X, scores > np.median(scores)), loss="hinge", penalty="l1", C=C, tol=1e-8)
    assert (solution.status, solution.method) == ("optimal", "interior point")
