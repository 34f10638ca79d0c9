"""Odd but legal input, and the corners in which a wrong answer could pass for a right one."""

import warnings
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

import robustsep as rs
from robustsep.data.errors import InputError
from tests.support.problems import line, overlapping, separable

APART, MIXED = rs.Dataset(*separable()), rs.Dataset(*overlapping())


def quietly(*args, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rs.AccuracyWarning)
        return rs.solve(*args, **options)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(("spread", "offset"), [(1e3, 3.0), (1e6, 1 + 2.0**-20)])
def test_mu_on_its_limit_is_not_widened(spread, offset, exact):
    """Each hull is then its class's mean."""
    data = line([0, 1, -spread, spread + offset], [1, 1, 0, 0])
    bounds = quietly("reduced_hull", data, mu=0.5, exact=exact).certificate
    assert bounds.lower <= (Fraction(offset) - 1) / 2 <= bounds.upper
    assert bounds.ok or spread > 1e3


@pytest.mark.parametrize("weight", [1, 0.1, 3])
@pytest.mark.parametrize("count", [3, 4, 7, 10])
def test_mu_on_its_limit_as_floats_round_it(count, weight):
    y, weights = np.repeat([1, 0], [count, 12]), np.full(count + 12, weight)
    inside = np.r_[np.arange(count), np.linspace(-20, 30, 12)]
    for x, distance in ((inside + 100 * y, 100 + (count - 1) / 2), (inside, None)):
        answer = rs.solve("reduced_hull", line(x, y, weights), mu=1 / (count * weight))
        reach = [np.sort(x[count:])[end].mean() for end in (slice(count), slice(-count, None))]
        expected = distance - reach[1] if distance else max(reach[0] - (count - 1) / 2, 0)
        assert answer.status == "optimal" and answer.objective == pytest.approx(expected)


def test_weights_that_cancel_do_not_pass_for_a_perfect_fit():
    x, y = np.random.default_rng(0).normal(size=(2, 20))
    data = rs.Dataset(np.c_[x, x], y)
    verdict = rs.certify("erm", data, w=[1e17, -1e17], b=0, loss="squared", penalty=None)
    assert not verdict.ok and verdict.upper >= y @ y


def test_a_loss_that_underflows_is_not_an_optimum_of_zero():
    data = line([0, 0], [1e-170, -1e-170])
    assert rs.certify("erm", data, w=[0], b=0, alpha=[0, 0], loss="squared", C=1e-30).upper > 0


@pytest.mark.parametrize("solver", ["clarabel", "scs"])
def test_a_named_solver_keeps_the_conventions(solver):
    assert not rs.solve("feasibility", APART, solver=solver).alpha.any()
    w = rs.solve("convex_hull", APART, solver=solver, norm=np.inf, tol=0.01).w
    assert abs(w).sum() == pytest.approx(1, abs=1e-15)


def test_answers_do_not_share_the_callers_arrays():
    rho, w = np.full(3, 0.1), np.ones(3)
    answer, verdict = (
        rs.solve("robust_soft_margin", MIXED, rho=rho),
        rs.certify("soft_margin", MIXED, w=w, b=0),
    )
    rho[:], w[:] = 7, 7
    assert (answer.params["rho"] == 0.1).all() and (verdict.point.w == 1).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver_options": {"max_iters": 5}}, "named solver"),
        ({"solver_options": 3, "solver": "scs"}, "must be a dict"),
        ({"intercept": np.ones(2)}, "True or False"),
        ({"rho": [[1], [1, 2]], "uncertainty": "sphere"}, "rho must hold numbers"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        rs.solve("robust_soft_margin", MIXED, **{"rho": 0.1} | options)


def widest(data, *, normal="w"):
    w, b, t = cp.Variable(data.p, name=normal), cp.Variable(name="b"), cp.Variable(name="t")
    return cp.Problem(cp.Maximize(t), [cp.multiply(data.y, data.X @ w + b) >= t, cp.norm(w) <= 1])


def closest(data, *, normal="w"):
    alpha = cp.Variable(data.n, name="alpha")
    distance = cp.norm(data.X.T @ cp.multiply(data.y, alpha))
    return cp.Problem(cp.Minimize(distance), [alpha >= 0, cp.sum(alpha) == 1, data.y @ alpha == 0])


def slacks(data):
    w, s = cp.Variable(data.p, name="w"), cp.Variable(data.n, name="s")
    return cp.Problem(cp.Minimize(cp.sum(s)), [cp.multiply(data.y, data.X @ w) >= 1 - s, s >= 0])


def slacks_dual(data):
    alpha = cp.Variable(data.n, name="alpha")
    return cp.Problem(cp.Maximize(cp.sum(alpha)), [data.X.T @ cp.multiply(data.y, alpha) == 0, alpha >= 0, alpha <= 1])


WIDEST = rs.Formulation("widest", widest, closest)


def test_a_users_maximisation_has_the_support_of_the_built_in_problem():
    answer, expected = rs.solve(WIDEST, APART), rs.solve("sphere", APART)
    assert answer.status == "optimal" and answer.objective == pytest.approx(expected.radius)
    assert answer.support.tolist() == expected.support.tolist()


def test_a_users_optimum_of_zero():
    answer = rs.solve(rs.Formulation("slacks", slacks, slacks_dual), APART)
    assert answer.status == "optimal" and answer.objective == 0 and not len(answer.support)
    bounds = quietly(WIDEST, MIXED).certificate
    assert bounds.lower <= 0 <= bounds.upper


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"alpha": np.ones(40)}, "given as w and b"),
        ({"w": np.ones(3)}, "given as w and b"),
        ({"w": np.ones(4), "b": 0}, "must have shape"),
        ({"w": [np.nan, 1, 1], "b": 0}, "NaN"),
        ({"w": np.ones(3), "b": 0, "normal": "v"}, "no variable named w"),
    ],
)
def test_certify_judges_all_of_a_users_plane_or_refuses(given, message):
    with pytest.raises(InputError, match=message):
        rs.certify(WIDEST, APART, **given)


def test_a_builder_must_return_a_problem():
    with pytest.raises(InputError, match="must return a cvxpy.Problem"):
        rs.solve(rs.Formulation("forgetful", lambda data: None), APART)


@pytest.mark.parametrize("loss", ["hinge", "logistic", "squared", "epsilon_insensitive"])
def test_dependent_columns_get_no_huge_weights_without_a_penalty(loss):
    X, y = overlapping()
    one_hot = np.eye(3)[np.arange(len(y)) % 3]
    answer, expected = (
        rs.solve("erm", rs.Dataset(columns, y), loss=loss, penalty=None)
        for columns in (np.c_[X, X, one_hot], np.c_[X, one_hot[:, 1:]])
    )
    assert answer.objective == pytest.approx(expected.objective) and abs(answer.w).max() < 20


def test_two_rows_get_a_plane_of_their_own_size():
    assert abs(rs.solve("slack_lp", rs.Dataset([[1, 2], [3, 5]], [0, 1])).w).max() < 100


@pytest.mark.parametrize(("scale", "C", "penalty"), [(1e-20, 1e-150, "l2"), (1e-150, 1e-20, "l1")])
def test_a_cone_that_underflows_is_no_crash(scale, C, penalty):
    data = line(scale * np.array([2, -1, 3, 1]), [1, 0, 1, 0], [1e-30] * 4)
    sets = {"uncertainty": "sphere", "rho": 0.4 * scale}
    bounds = quietly("robust_soft_margin", data, C=C, penalty=penalty, intercept=False, **sets).certificate
    assert bounds.lower <= 4e-30 * C <= bounds.upper


@pytest.mark.parametrize(("x", "rho"), [(2.0**-498, 1e-163), (2.0**490, 1e135)])
def test_a_radius_whose_square_underflows_still_costs(x, rho):
    """The plane has margins of exactly 1, so the spheres cross them."""
    options = {"uncertainty": "sphere", "rho": rho, "penalty": "l1", "C": 1e200, "exact": True}
    verdict = rs.certify("robust_soft_margin", line([x, -x], [1, 0]), w=[1 / x], b=0, alpha=[0, 0], **options)
    assert verdict.upper >= 2e200 * (rho / x)


@pytest.mark.parametrize("name", ["hard_margin", "convex_hull", "slack_lp"])
def test_no_long_exact_solve_follows_the_time_limit(name, monkeypatch):
    monkeypatch.setattr("robustsep.checker.exact_algebra.corrected", lambda *_: pytest.fail("too late"))
    assert quietly(name, rs.Dataset(*separable(n=300, p=80)), time_limit=1e-9).status == "inaccurate"


@pytest.mark.parametrize("solver", ["auto", "clarabel", "scs", "highs", "ecos"])
def test_every_solver_gives_the_middle_of_the_optimal_intercepts(solver):
    if solver == "ecos":
        pytest.importorskip("ecos")
    answer = rs.solve("soft_margin", line([3, 1], [1, 0]), C=1 / 8, solver=solver)
    assert answer.b == pytest.approx(-2 * answer.w[0], abs=1e-12)
    assert rs.solve("svr", line([0, 0, 0, 0], [0, 1, 5, 9]), solver=solver).b == pytest.approx(3)


@pytest.mark.parametrize("scale", [1e-170, 1e-300])
def test_hulls_whose_squares_underflow_are_no_crash(scale):
    bounds = quietly("convex_hull", line([3 * scale, scale, 4 * scale], [1, 0, 1])).certificate
    assert bounds.lower <= 3 * scale - scale <= bounds.upper
