"""Convex problems as a user would write them: classifiers on any data, and seeded problems from other fields."""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

ON_DATA: dict[str, Callable[..., cp.Problem]] = {}  # each takes X, and y of −1 and +1
SEEDED: dict[str, Callable[..., cp.Problem]] = {}  # each takes a random generator


def on_data(make: Callable[..., cp.Problem]) -> Callable[..., cp.Problem]:
    return ON_DATA.setdefault(make.__name__, make)


def seeded(make: Callable[..., cp.Problem]) -> Callable[..., cp.Problem]:
    return SEEDED.setdefault(make.__name__, make)


def least(objective: Any, *constraints: Any) -> cp.Problem:
    return cp.Problem(cp.Minimize(objective), list(constraints))


def most(objective: Any, *constraints: Any) -> cp.Problem:
    return cp.Problem(cp.Maximize(objective), list(constraints))


def margins(X: Any, y: Any) -> tuple[Any, Any]:
    w = cp.Variable(X.shape[1], name="w")
    return w, cp.multiply(y, X @ w + cp.Variable(name="b"))


def first_on_the_rest(X: Any) -> Any:
    return X[:, 0] - X[:, 1:] @ cp.Variable(X.shape[1] - 1, name="w") - cp.Variable(name="b")


@on_data
def soft_slacks(X: Any, y: Any, C: float = 10.0) -> cp.Problem:
    w, m = margins(X, y)
    s = cp.Variable(len(y), name="s")
    return least(cp.sum_squares(w) / 2 + C * cp.sum(s), m >= 1 - s, s >= 0)


@on_data
def soft_hinge(X: Any, y: Any, C: float = 10.0) -> cp.Problem:
    w, m = margins(X, y)
    return least(cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 - m)))


@on_data
def hard_margin(X: Any, y: Any) -> cp.Problem:
    w, m = margins(X, y)
    return least(cp.sum_squares(w) / 2, m >= 1)


@on_data
def box(X: Any, y: Any) -> cp.Problem:
    w, m = margins(X, y)
    return least(cp.norm1(w), m >= 1)


@on_data
def flat_margin(X: Any, y: Any) -> cp.Problem:
    w, m = margins(X, y)
    return least(cp.norm_inf(w) + 10 * cp.sum(cp.pos(1 - m)))


@on_data
def fair_and_nonnegative(X: Any, y: Any) -> cp.Problem:
    w, m = margins(X, y)
    group = (X[:, 0] > np.median(X[:, 0])) * 1.0
    fairness = cp.abs((group - group.mean()) @ (X @ w) / len(y)) <= 0.05
    return least(cp.sum_squares(w) / 2 + 10 * cp.sum(cp.pos(1 - m)), w >= 0, fairness)


@on_data
def group_logistic(X: Any, y: Any) -> cp.Problem:
    w, m = margins(X, y)
    size = max(2, w.size // 6)
    return least(cp.sum(cp.logistic(-m)) + sum(cp.norm(w[j : j + size]) for j in range(0, w.size, size)))


@on_data
def huber_fit(X: Any, y: Any) -> cp.Problem:
    return least(cp.sum(cp.huber(first_on_the_rest(X), 0.05)))


@on_data
def quantile_fit(X: Any, y: Any) -> cp.Problem:
    r = first_on_the_rest(X)
    return least(cp.sum(cp.maximum(0.9 * r, -0.1 * r)))


@on_data
def robust_to_spheres(X: Any, y: Any) -> cp.Problem:
    w, m = margins(X, y)
    return least(cp.sum(cp.pos(1 - m + 0.05 * cp.norm(w))))


@on_data
def robust_to_a_budget(X: Any, y: Any) -> cp.Problem:
    w, m = margins(X, y)
    fall = cp.sum_largest(cp.abs(cp.multiply(0.05 * X.std(axis=0), w)), 2.5)
    return least(cp.sum_squares(w) / 2 + 10 * cp.sum(cp.pos(1 - m + fall)))


@on_data
def wasserstein(X: Any, y: Any) -> cp.Problem:
    w, m = margins(X, y)
    s, t = cp.Variable(len(y), name="s"), cp.Variable(name="t")
    return least(0.05 * t + cp.sum(s) / len(y), cp.logistic(-m) <= s, cp.logistic(m) - t <= s, cp.norm(w) <= t)


@on_data
def minimax_probability(X: Any, y: Any) -> cp.Problem:
    w, A, B = cp.Variable(X.shape[1], name="w"), X[y > 0], X[y < 0]
    spreads = [cp.norm((rows - rows.mean(axis=0)) @ w) / np.sqrt(len(rows)) for rows in (A, B)]
    return least(sum(spreads), (A.mean(axis=0) - B.mean(axis=0)) @ w == 1)


@on_data
def enclosing_ball(X: Any, y: Any) -> cp.Problem:
    radius = cp.Variable(name="r")
    return least(radius, cp.norm(X - cp.Variable((1, X.shape[1]), name="c"), 2, axis=1) <= radius)


@on_data
def separating_ellipsoid(X: Any, y: Any) -> cp.Problem:
    X = X[:, :8]
    P = cp.Variable((X.shape[1], X.shape[1]), symmetric=True, name="P")
    f = cp.sum(cp.multiply(X @ P, X), axis=1) + X @ cp.Variable(X.shape[1], name="q") + cp.Variable(name="r")
    return least(cp.trace(P) + 10 * cp.sum(cp.pos(1 - cp.multiply(y, f))), P >> 0)


@on_data
def hull_distance(X: Any, y: Any, cap: float | None = None) -> cp.Problem:
    A, B = X[y > 0], X[y < 0]
    a, b = cp.Variable(len(A), nonneg=True, name="a"), cp.Variable(len(B), nonneg=True, name="b")
    caps = [] if cap is None else [a <= cap / len(A), b <= cap / len(B)]
    return least(cp.norm(A.T @ a - B.T @ b), cp.sum(a) == 1, cp.sum(b) == 1, *caps)


@on_data
def reduced_hull_distance(X: Any, y: Any) -> cp.Problem:
    return hull_distance(X, y, cap=1.5)


@on_data
def nuclear_softmax(X: Any, y: Any) -> cp.Problem:
    own = np.eye(3)[np.digitize(X[:, 0], np.quantile(X[:, 0], [0.3, 0.6]))]
    W = cp.Variable((X[:, 1:9].shape[1], 3), name="W")
    f = X[:, 1:9] @ W + cp.Variable((1, 3), name="b")
    return least(cp.sum(cp.log_sum_exp(f, axis=1)) - cp.sum(cp.multiply(own, f)) + cp.normNuc(W))


def fit(rng: Any, n: int = 60, p: int = 12) -> tuple[Any, Any]:
    A, x = rng.normal(size=(n, p)), cp.Variable(p, name="x")
    return x, A @ x - (A @ rng.normal(size=p) + rng.normal(size=n))


def market(rng: Any, days: int = 80, assets: int = 15) -> tuple[Any, Any]:
    return cp.Variable(assets, name="x"), 0.001 * rng.random(assets) + 0.01 * rng.normal(size=(days, assets))


@seeded
def lasso(rng: Any) -> cp.Problem:
    x, r = fit(rng, 30, 60)
    return least(cp.sum_squares(r) + cp.Parameter(nonneg=True, value=3.0) * cp.norm1(x))


@seeded
def nonnegative_least_squares(rng: Any) -> cp.Problem:
    x, r = fit(rng)
    return least(cp.norm(r), x >= 0)


@seeded
def chebyshev_fit(rng: Any) -> cp.Problem:
    return least(cp.norm_inf(fit(rng)[1]))


@seeded
def basis_pursuit(rng: Any) -> cp.Problem:
    A, x = rng.normal(size=(20, 50)), cp.Variable(50, name="x")
    return least(cp.norm1(x), A @ x == A[:, :3].sum(axis=1))


@seeded
def isotonic_fit(rng: Any) -> cp.Problem:
    x = cp.Variable(200, name="x")
    return least(cp.sum_squares(x - np.cumsum(rng.normal(0.1, 1, 200))), cp.diff(x) >= 0)


@seeded
def trend_filter(rng: Any) -> cp.Problem:
    x, second = cp.Variable(300, name="x"), sp.diags_array([1.0, -2, 1], offsets=[0, 1, 2], shape=(298, 300))
    return least(cp.sum_squares(x - np.cumsum(rng.normal(size=300))) / 2 + 20 * cp.norm1(second @ x))


@seeded
def inpainting(rng: Any) -> cp.Problem:
    U, is_seen = cp.Variable((12, 12), name="U"), 1.0 * (rng.random((12, 12)) < 0.5)
    return least(cp.tv(U), cp.multiply(is_seen, U) == is_seen * rng.random((12, 12)))


@seeded
def poisson_regression(rng: Any) -> cp.Problem:
    A, x = rng.normal(size=(80, 5)) / 3, cp.Variable(5, name="x")
    return most(rng.poisson(2, 80) @ (A @ x) - cp.sum(cp.exp(A @ x)))


@seeded
def matrix_completion(rng: Any) -> cp.Problem:
    Z, seen = cp.Variable((7, 6), name="Z"), np.nonzero(rng.random((7, 6)) < 0.6)
    return least(cp.normNuc(Z), Z[seen] == (rng.normal(size=(7, 2)) @ rng.normal(size=(2, 6)))[seen])


@seeded
def markowitz(rng: Any) -> cp.Problem:
    x, R = market(rng)
    return most(R.mean(axis=0) @ x - 5 * cp.quad_form(x, np.cov(R.T)), (cp.sum(x) == 1).set_label("budget"), x >= 0)


@seeded
def limited_risk(rng: Any) -> cp.Problem:
    x, R = market(rng)
    return most(R.mean(axis=0) @ x, cp.quad_form(x, np.cov(R.T)) <= 3e-5, cp.sum(x) == 1, cp.norm1(x) <= 1.6)


@seeded
def expected_shortfall(rng: Any) -> cp.Problem:
    x, R = market(rng)
    return least(cp.sum_largest(-R @ x, 8) / 8, cp.sum(x) == 1, x >= 0)


@seeded
def kelly_bets(rng: Any) -> cp.Problem:
    x, R = market(rng)
    return most(cp.sum(cp.log((1 + 20 * R.clip(-0.04)) @ x)) / 80, cp.sum(x) == 1, x >= 0)


@seeded
def maximum_entropy(rng: Any) -> cp.Problem:
    p, A = cp.Variable(40, name="p"), rng.normal(size=(5, 40))
    return most(cp.sum(cp.entr(p)), cp.sum(p) == 1, A @ p == A @ rng.dirichlet(np.ones(40)))


@seeded
def channel_capacity(rng: Any) -> cp.Problem:
    p, P = cp.Variable(6, nonneg=True, name="p"), rng.dirichlet(np.ones(8), 6).T
    return most(cp.sum(cp.entr(P @ p)) + (P * np.log(P)).sum(axis=0) @ p, cp.sum(p) == 1)


@seeded
def nearest_distribution(rng: Any) -> cp.Problem:
    p = cp.Variable(30, name="p")
    return least(cp.sum(cp.kl_div(p, rng.dirichlet(np.ones(30)))), cp.sum(p) == 1, np.arange(30) @ p >= 20)


@seeded
def water_filling(rng: Any) -> cp.Problem:
    x = cp.Variable(10, nonneg=True, name="x")
    return most(cp.sum(cp.log(rng.uniform(0.1, 2, 10) + x)), cp.sum(x) == 1)


@seeded
def geometric_programme(rng: Any) -> cp.Problem:
    x = cp.Variable(6, name="x")
    limits = [cp.log_sum_exp(rng.normal(size=(4, 6)) @ x - 3) <= 0 for _ in range(5)]
    return least(cp.log_sum_exp(rng.normal(size=(20, 6)) @ x), *limits)


@seeded
def chebyshev_centre(rng: Any) -> cp.Problem:
    A, centre, radius = rng.normal(size=(30, 4)), cp.Variable(4, name="c"), cp.Variable(name="r")
    return most(radius, A @ centre + radius * np.linalg.norm(A, axis=1) <= rng.uniform(1, 2, 30))


@seeded
def smallest_ellipsoid(rng: Any) -> cp.Problem:
    A, b = cp.Variable((3, 3), PSD=True, name="A"), cp.Variable(3, name="b")
    return most(cp.log_det(A), *(cp.norm(A @ point + b) <= 1 for point in rng.normal(size=(15, 3))))


@seeded
def facility_location(rng: Any) -> cp.Problem:
    x = cp.Variable((1, 2), name="x")
    return least(rng.random(25) @ cp.norm(rng.normal(size=(25, 2)) - x, 2, axis=1))


@seeded
def graphical_lasso(rng: Any) -> cp.Problem:
    K = cp.Variable((6, 6), symmetric=True, name="K")
    return most(cp.log_det(K) - cp.trace(np.cov(rng.normal(size=(6, 30))) @ K) - 0.1 * cp.sum(cp.abs(K)))


@seeded
def nearest_correlation(rng: Any) -> cp.Problem:
    C, noise = cp.Variable((6, 6), symmetric=True, name="C"), rng.uniform(-1, 1, (6, 6))
    return least(cp.norm(C - (noise + noise.T), "fro"), C >> 0, cp.diag(C) == 1)


@seeded
def maximum_cut(rng: Any) -> cp.Problem:
    Y, edges = cp.Variable((10, 10), PSD=True, name="Y"), np.triu(rng.random((10, 10)) < 0.4, 1) * 1.0
    return most(cp.sum(cp.multiply(edges, 1 - Y)) / 2, cp.diag(Y) == 1)


@seeded
def least_largest_eigenvalue(rng: Any) -> cp.Problem:
    x, matrices = cp.Variable(4, name="x"), [M + M.T for M in rng.normal(size=(5, 5, 5))]
    return least(cp.lambda_max(matrices[4] + sum(x[k] * matrices[k] for k in range(4))), cp.norm(x) <= 1)


@seeded
def transport(rng: Any) -> cp.Problem:
    plan, supply = cp.Variable((6, 6), nonneg=True, name="T"), rng.integers(1, 9, 6)
    marginals = [cp.sum(plan, axis=1) == supply, cp.sum(plan, axis=0) == rng.permutation(supply)]
    return least(cp.sum(cp.multiply(rng.random((6, 6)), plan)), *marginals)


@seeded
def control(rng: Any) -> cp.Problem:
    A, B = np.eye(3) + 0.1 * rng.normal(size=(3, 3)), rng.normal(size=(3, 2))
    x, u = cp.Variable((3, 41), name="x"), cp.Variable((2, 40), name="u")
    dynamics = [x[:, 0] == rng.normal(size=3), x[:, 1:] == A @ x[:, :-1] + B @ u]
    return least(cp.sum_squares(x) + cp.sum_squares(u), *dynamics, cp.abs(u) <= 0.5)


@seeded
def utility(rng: Any) -> cp.Problem:
    x = cp.Variable(12, name="x", bounds=[0, 3])
    return most(rng.random(12) @ cp.sqrt(x) - cp.quad_over_lin(x[:3], 1 + x[3]), rng.random((4, 12)) @ x <= 2)
