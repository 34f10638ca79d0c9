"""One table of atoms, and the laws that each obeys: its numbers agree with CVXPY, and with each other."""

import cvxpy as cp
import numpy as np
import pytest

import robustsep as rs
from robustsep.atoms.losses import CLASS_LOSSES, LOSSES
from robustsep.atoms.losses.loss import Pieces
from robustsep.atoms.losses.piecewise import PiecewiseQuadratic
from robustsep.atoms.penalties import MATRIX_PENALTIES, PENALTIES, penalty_within_bounds
from robustsep.atoms.sets import SETS, uncertainty_named
from robustsep.checker import norms
from robustsep.checker.conjugate import conjugate_at_most

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")

N, P = 7, 5
RNG = np.random.default_rng(0)
DATA = rs.Dataset(np.zeros((N, P)))
Y = np.array([1.0, -1, 1, 1, -1, -1, 1])
CELLS = RNG.uniform(0, 1, (N, P)) * [1, 1, 0, 1, 1]
FACTOR = RNG.normal(size=(P, P))
GROUPS = [0, 1, 0, 2, 1]
BOUNDS = ([0, -np.inf, 0.2, -1, -0.5], [np.inf, 0.3, 2, -0.1, 0.5])


class SmoothedLopsidedHinge(PiecewiseQuadratic):
    """No shipped loss has all four numbers at once. A new one may."""

    name, is_regression, pieces = "all four numbers", True, Pieces(-0.3, 1.5, 0.4, 2.0)

    def expression(self, r):
        return (cp.huber(cp.pos(r - 0.4), 3.0) + cp.huber(cp.pos(-r - 0.4), 0.6)) / 4


OPTIONS = {"epsilon": 0.4, "delta": 0.7, "quantile": 0.1, "l1_ratio": 0.3, "feature_groups": GROUPS}
ALL_LOSSES = {name: LOSSES.make(name, OPTIONS) for name in LOSSES.makers} | {"new": SmoothedLopsidedHinge()}
VECTOR_PENALTIES = {
    f"{name}, {'bounded' if bounds else 'free'}": penalty_within_bounds(name, bounds, OPTIONS, DATA)
    for name in PENALTIES.makers
    for bounds in (None, BOUNDS)
}
ALL_PENALTIES = {name: (penalty, (P,)) for name, penalty in VECTOR_PENALTIES.items()} | {
    f"{name}, matrix": (MATRIX_PENALTIES.make(name, OPTIONS, DATA), (3, P))
    for name in MATRIX_PENALTIES.makers.keys() - {"none"}
}
SIZES = {"number": 0.3, "feature": CELLS[0], "row": CELLS[:, :1], "cell": CELLS}
SET_TABLE = {
    **{f"{kind} by {by}": (kind, {"rho": rho}) for kind in ("box", "ellipsoid") for by, rho in SIZES.items()},
    **{f"budget by {by}": ("budget", {"rho": rho, "budget": 1.5}) for by, rho in SIZES.items()},
    "whole budget": ("budget", {"rho": 0.3, "budget": 99}),
    "lopsided box": ("box", {"rho_below": CELLS, "rho_above": CELLS[1]}),
    "sphere": ("sphere", {"rho": 0.3}),
    "covariance": ("ellipsoid", {"rho": CELLS[:, :1], "covariance": FACTOR @ FACTOR.T}),
    "singular covariance": ("ellipsoid", {"covariance": np.outer([1, 2, 0, -1, 3], [1, 2, 0, -1, 3])}),
}

each_loss = pytest.mark.parametrize("loss", ALL_LOSSES.values(), ids=ALL_LOSSES)
each_penalty = pytest.mark.parametrize(
    ("penalty", "shape"), [ALL_PENALTIES[k] for k in sorted(ALL_PENALTIES)], ids=sorted(ALL_PENALTIES)
)
each_set = pytest.mark.parametrize(
    "sets", [uncertainty_named(k, (N, P), o) for k, o in SET_TABLE.values()], ids=SET_TABLE
)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def least(objective, constraints=()):
    problem = cp.Problem(cp.Minimize(objective), list(constraints))
    return problem.solve("CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)


def test_the_table_has_every_set():
    assert {kind for kind, _ in SET_TABLE.values()} == set(SETS.makers)


@each_loss
def test_a_loss_is_its_expression(loss, rng):
    r = 3 * rng.normal(size=200)
    assert loss.value(r) == pytest.approx(loss.expression(r).value, rel=1e-12)
    assert (loss.is_zero_at(r) == (loss.value(r) == 0)).all() and loss.has_flat_piece == loss.is_zero_at(r).any()


@each_loss
def test_a_loss_obeys_fenchel_young(loss, rng):
    r = 3 * rng.normal(size=200)
    a = np.clip(3 * rng.normal(size=200), *loss.limits(1.0))
    assert (loss.value(r) + loss.conjugate(a) >= a * r - 1e-12).all()
    slope = loss.derivatives(r, np.inf if loss.is_smooth else 1e9)[0]
    assert loss.value(r) + loss.conjugate(slope) == pytest.approx(slope * r, abs=1e-8)


@each_loss
def test_a_loss_has_the_conjugate_of_its_dual(loss, rng):
    cost = rng.uniform(0.5, 2, N)
    alpha = cp.Variable(N)
    conjugate, limits = loss.dual(alpha, cost)
    r = 2 * rng.normal(size=N)
    assert -least(conjugate - r @ alpha, limits) == pytest.approx(cost @ loss.value(r), rel=1e-7)


@each_loss
def test_a_loss_has_the_prox_of_its_expression(loss, rng):
    r, u = 3 * rng.normal(size=20), cp.Variable(20)
    least(0.8 * cp.sum(loss.expression(u)) + cp.sum_squares(u - r) / 2)
    assert loss.prox(r, 0.8) == pytest.approx(u.value, abs=1e-4)


@each_loss
def test_a_conjugate_rises_no_more_than_it_says(loss, rng):
    cost = rng.uniform(0.5, 2, 50)
    for spread in (1e-8, 0.2):
        alpha = np.clip(rng.normal(size=50), *loss.limits(cost))
        ends = [np.clip(alpha + side * spread, *loss.limits(cost)) for side in (-1, 1)]
        rise = cost @ (np.maximum(*(loss.conjugate(end / cost) for end in ends)) - loss.conjugate(alpha / cost))
        assert rise <= loss.conjugate_rise(alpha, np.full(50, spread), cost) + 1e-14


@pytest.mark.parametrize("loss", [maker() for maker in CLASS_LOSSES.makers.values()], ids=CLASS_LOSSES.makers)
def test_a_class_loss_is_its_expression_and_its_best_reward(loss, rng):
    f, y = 2 * rng.normal(size=(N, 3)), np.arange(N) % 3
    own = np.eye(3)[y]
    leads = f - (f * own).sum(axis=1, keepdims=True)
    values = loss.value(leads, y)
    assert values == pytest.approx(loss.highest(leads, own).value)
    p = loss.distribution(f.T if loss.is_smooth else 1e9 * (f + 1 - own).T).T
    rewards = loss.rewards_at_least(p * (1 - own), np.ones(N), 1e-14)
    assert rewards == pytest.approx(loss.reward(p, own).value) and (rewards <= loss.reward(p, own).value).all()
    assert (p * leads).sum(axis=1) + rewards == pytest.approx(values)


@each_penalty
def test_a_penalty_is_its_expression(penalty, shape, rng):
    w = rng.normal(size=shape)
    value = (cp.Constant(0) + penalty.expression(w)).value
    assert penalty.value(w) == pytest.approx(value) and penalty.value_at_most(w, norms) == pytest.approx(value)


@each_penalty
def test_a_penalty_has_the_prox_of_its_expression(penalty, shape, rng):
    steps = penalty.common_steps(rng.uniform(0.3, 1.5, P))
    steps = steps[0] if np.ptp(steps) == 0 else steps
    z, w = 1.5 * rng.normal(size=shape), cp.Variable(shape)
    distance = cp.sum_squares(cp.multiply(w - z, np.broadcast_to(steps**-0.5, shape)))
    least(penalty.expression(w) + distance / 2, penalty.constraints(w))
    assert penalty.prox(z, steps) == pytest.approx(w.value, abs=1e-4)


@each_penalty
def test_a_penalty_obeys_fenchel_young(penalty, shape, rng):
    """A prox step gives a w and a subgradient at it, where the inequality is tight."""
    for _ in range(10):
        z = 2 * rng.normal(size=shape)
        w = penalty.prox(z, 1.0)
        v = z - w
        assert penalty.nearest_subgradient(v, w) == pytest.approx(v, abs=1e-8)
        if len(shape) == 1:
            is_free = (v == 0) & penalty.is_zero
            scale, conjugate = conjugate_at_most(penalty, v, v, w, 0.0, is_free)
        else:
            scale, conjugate = 1.0, penalty.conjugate_terms(v).sum()
            assert penalty.l2 or penalty.dual_norm(v) <= 1 + 1e-12
        assert scale == pytest.approx(1) and penalty.value(w) + conjugate == pytest.approx(np.vdot(v, w), abs=1e-8)
        other = penalty.within_bounds(2 * rng.normal(size=shape))
        assert penalty.value(other) + conjugate >= scale * np.vdot(v, other) - 1e-12


@each_penalty
def test_a_penalty_has_the_conjugate_of_its_dual(penalty, shape, rng):
    w, v = penalty.within_bounds(rng.normal(size=shape)), cp.Variable(shape)
    conjugate, constraints = penalty.dual(v)
    assert -least(conjugate - cp.sum(cp.multiply(w, v)), constraints) == pytest.approx(penalty.value(w), abs=1e-6)


@each_penalty
def test_a_repaired_conjugate_is_an_upper_bound(penalty, shape, rng):
    for _ in range(5 if len(shape) == 1 else 0):
        v, hint = 2 * rng.normal(size=shape), penalty.within_bounds(rng.normal(size=shape))
        scale, conjugate = conjugate_at_most(penalty, v - 0.1, v + 0.1, hint, rng.choice([0.0, 1.0, np.inf]))
        w = cp.Variable(shape)
        inside = scale * (v + rng.uniform(-0.1, 0.1, shape))
        assert (
            -least(penalty.expression(w) - inside @ w, [*penalty.constraints(w), cp.abs(w) <= 1e3]) <= conjugate + 1e-6
        )


@each_penalty
def test_the_projection_onto_the_dual_ball_has_its_derivative(penalty, shape, rng):
    for sides in (shape, shape[::-1]) if penalty.is_rotation_invariant else (shape,):
        T, D = 0.8 * rng.normal(size=(2, *sides))
        difference = penalty.onto_dual_ball(T + 1e-6 * D).Z - penalty.onto_dual_ball(T - 1e-6 * D).Z
        assert penalty.onto_dual_ball(T).derivative(D) == pytest.approx(difference / 2e-6, abs=1e-7)


@each_set
def test_a_support_function_is_its_expression_and_its_worst_move(sets, rng):
    w = rng.normal(size=P) * [1, 0, 1, 1, 1]
    fall = sets.support_function(w, Y)
    weights = rng.uniform(0.5, 1, N)
    expression = cp.multiply(weights, sets.expression(cp.Constant(w), Y))
    assert least(cp.sum(expression)) == pytest.approx(weights @ fall, rel=1e-7)
    assert -Y * (sets.worst_move(w, Y) @ w) == pytest.approx(fall)
    assert sets.support_at_most(w, Y, norms) == pytest.approx(fall)


@each_set
def test_the_duals_moves_have_the_support_function(sets, rng):
    alpha, w = rng.uniform(0, 1, N), rng.normal(size=P)
    move, constraints = sets.dual(alpha, Y, P)
    assert -least(w @ move, constraints) == pytest.approx(alpha @ sets.support_function(w, Y), rel=1e-7)


@each_set
@pytest.mark.parametrize("size", [0.05, 5.0])
def test_total_moves_are_the_projection_onto_the_sum_of_the_sets(sets, size, rng):
    alpha, aim = rng.uniform(0, 1, N), size * rng.normal(size=P)
    move, constraints = sets.dual(alpha, Y, P)
    least(cp.sum_squares(move - aim), constraints)
    low, high = sets.total_moves(alpha, Y, aim, aim - move.value, 1.0, norms)
    assert np.clip(aim, np.minimum(low, high), np.maximum(low, high)) == pytest.approx(move.value, abs=2e-4)
    for w in rng.normal(size=(20, P)):  # no corner of the box is outside the sets
        assert -np.where(w > 0, low, high) @ w <= alpha @ sets.support_function(w, Y) * (1 + 1e-12) + 1e-12
