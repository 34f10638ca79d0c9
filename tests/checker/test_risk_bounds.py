"""The bounds on a risk, for every atom, against fractions."""

import functools
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import robustsep as rs
from robustsep.atoms.losses import LOSSES
from robustsep.atoms.losses.hinge import Hinge
from robustsep.checker import risk
from robustsep.checker.certificate import Certificate, CrossedBounds
from robustsep.checker.check import check
from robustsep.checker.equalities import Restored
from robustsep.checker.joining import with_lower_bound
from robustsep.checker.point import Point
from robustsep.checker.rationals import Rationals, rationals
from robustsep.checker.rounding import DRIFT, Floats
from robustsep.operators.rows import Rows
from tests.support.fraction_oracle import LEAST, generators, loss_of, pose, risk_of, skewed_evidence, supports_of
from tests.support.kernel_oracle import fractions

RNG = np.random.default_rng(1)
X = np.round(RNG.normal(size=(10, 3)) * 1024) / 1024  # on a grid, so that an offset is added without rounding
LABELS, TARGETS = np.resize([1.0, -1.0], 10), X @ [1, -2, 0] + RNG.normal(size=10)
X[:, 1] -= LABELS / 4
X[-2:] = X[:2][::-1]  # with the other labels
WEIGHTS, CELLS = RNG.uniform(0.5, 2, 10), RNG.uniform(0, 0.2, (10, 3))
GROUPS = {"penalty": "group_lasso", "feature_groups": [0, 0, 1]}
AWAY = {"bounds": ([0.7, -np.inf, -1], [np.inf, -0.6, 1])}  # they exclude 0
CASES = [
    *({"loss": loss} for loss in LOSSES.makers),
    {"loss": "quantile", "quantile": 0.1, "penalty": "l1"},
    {"loss": "huber", "delta": 0.3, "penalty": None},
    {"loss": "logistic", "penalty": None},
    {"loss": "squared", "penalty": "elastic_net", "l1_ratio": 0.3},
    {"loss": "squared_hinge", **GROUPS},
    {"loss": "hinge", **AWAY},
    {"loss": "logistic", "penalty": "l1", **AWAY},
    {"loss": "squared", "penalty": None, "bounds": (0.1, 0.5)},
    {"uncertainty": "box", "rho": CELLS, **AWAY},
    {"uncertainty": "box", "rho_below": CELLS, "rho_above": 0.1, "penalty": "l1"},
    {"uncertainty": "box", "rho": [0.1, 0, 0.1], "penalty": None},
    {"uncertainty": "sphere", "rho": 0.1, "loss": "logistic"},
    {"uncertainty": "ellipsoid", "rho": CELLS},
    {"uncertainty": "budget", "rho": 0.1, "budget": 1.5, **GROUPS},
    {"uncertainty": "budget", "rho": CELLS, "budget": 1.5},
    {"uncertainty": "ellipsoid", "rho": 0.1, "covariance": [[2, 1, 0], [1, 2, 1], [0, 1, 2]]},
    {"uncertainty": "ellipsoid", "rho": 0.1, "covariance": [[1, 1, 0], [1, 1, 0], [0, 0, 1]]},
]
every_case = pytest.mark.parametrize("case", range(len(CASES)))


def posed(case, offset=0.0, C=0.7):
    params = CASES[case]
    y = TARGETS if LOSSES.make(params.get("loss", "hinge"), {}).is_regression else LABELS
    return pose("robust_soft_margin" if "uncertainty" in params else "erm", X + offset, y, WEIGHTS, C=C, **params)


@functools.cache
def solved(case):
    """A point near the optimum, and its exact objective, which no lower bound may pass."""
    problem = posed(case)
    point = rs.solve(problem.formulation.name, problem.given_data, C=0.7, **CASES[case]).certificate.point.rounded()
    return point, objective(problem, point)


def objective(problem, point):
    return risk_of(problem, problem.structure.penalty.within_bounds(point.w), point.b)


@every_case
@pytest.mark.parametrize("exact", [False, True])
def test_an_optimum_under_a_large_offset(case, exact):
    point, least = solved(case)
    for offset in (0.0, 2.0**20, 2.0**38):  # the intercept absorbs it, so the optimum stays the same
        problem, moved = posed(case, offset), replace(point, b=point.b - offset * point.w.sum())
        certificate = check(problem, moved, 1e-6, exact=exact)
        assert certificate.proved and certificate.lower <= least and objective(problem, moved) <= certificate.upper
        assert certificate.ok or offset


@every_case
def test_products_that_are_off_by_their_whole_error(case):
    point, least = solved(case)
    for share in (-1e-3, 1e-3):
        evidence = skewed_evidence(posed(case), point, share)
        assert evidence.lower <= least <= evidence.upper


@every_case
def test_points_of_any_size(case):
    point, least = solved(case)
    problem = posed(case)
    for rng, size in zip(generators(), [1e-320, 1e-160, 1e-3, 1, 3, 1e3, 1e160, 1e307]):
        w, alpha = size * rng.normal(size=3), size * rng.normal(size=10)
        for spoiled in (
            Point(w, 0.5, alpha),
            Point(point.w + w, point.b, point.alpha + abs(alpha)),
            Point(alpha=alpha),
        ):
            certificate = check(problem, spoiled, 1e-6)
            assert certificate.lower <= least
            assert spoiled.w is None or objective(problem, spoiled) <= certificate.upper


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("params", "x", "y", "weights", "w", "alpha"),
    [
        ({"C": 1e300}, [0, 1], [0, 1], [1e100, 1e-300], -1, [0, 5]),  # one cost overflows, and the other still caps
        ({"C": 1e308}, [0, 0], [0, 1], [1, 1], 0, [1e308, 1e308]),  # the gain overflows
        ({"C": 1e-200, "loss": "squared", "penalty": None}, [0, 0], [1e150, 1], [1e-130, 1], 0, [0, 0]),
        ({"C": 1e-200, "loss": "huber", "delta": 1e150}, [0, 0], [1e150, 0], [3e-124, 1], 0, [1e-173, 0]),
        ({"C": 1e-200, "loss": "quantile", "quantile": 3e-124}, [0, 0], [1e150, 0], [1, 1], 0, [1, 0]),
        ({"C": 1e-200, "loss": "huber", "delta": 1.5e-124}, [0, 0], [-1e150, 0], [1, 1], 0, [-1, 0]),
        ({"C": 1e200, "loss": "squared"}, [0, 0], [1e-170, 0], [1, 1], 0, [1e31, 0]),  # the squares underflow
        ({"C": 1e124, "loss": "epsilon_insensitive", "epsilon": 2e100}, [0, 0], [1e100, 0], [1, 1], 1, [1e-200, 0]),
        ({"C": 1e300, "loss": "logistic", "penalty": None}, [-1, 1], [0, 1], [1, 1], 750, [0, 0]),
        ({"loss": "epsilon_insensitive"}, [0, 0], [0, 0], [1, 1], 1e-170, [0, 0]),  # the penalty underflows
    ],
)
def test_the_ends_of_the_floats(params, x, y, weights, w, alpha, exact):
    problem = pose("erm", np.c_[x], y, weights, intercept=False, **params)
    plane = Point(np.array([w], float))
    least = min(objective(problem, replace(plane, w=np.array([k], float))) for k in (0, 1))
    assert check(problem, Point(alpha=np.array(alpha, float)), 1e-6, exact=exact).lower <= least
    assert check(problem, plane, 1e-6, exact=exact).upper >= objective(problem, plane)


def test_multipliers_at_limits_that_were_rounded_outwards():
    """With X = 0 the optimum is the loss of w = 0, and every multiplier is at a limit."""
    for rng in generators():
        params = {"C": rng.random(), "loss": "quantile", "quantile": rng.random() / 4, "intercept": False}
        problem = pose("erm", np.zeros((2, 1)), -rng.random(2), rng.random(2), **params)
        certificate = check(problem, Point(np.zeros(1), 0.0, np.full(2, -1.0)), 1e-12, exact=True)
        assert certificate.ok and certificate.lower <= risk_of(problem, [0], 0) <= certificate.upper


@pytest.mark.parametrize("r", [-1.0, 1.0])
def test_a_regression_loss_is_taken_at_the_worse_end(r):
    assert risk.loss_at_most(LOSSES.make("squared", {}), np.array([r]), np.ones(1), np.ones(1)) >= 4


def test_a_total_loss_whose_cost_underflowed():
    bound = risk.loss_at_most(Hinge(), np.array([1e150]), np.zeros(1), np.zeros(1))
    assert bound >= Fraction(LEAST) / 2 * Fraction(1e150)


def test_a_logistic_loss_with_a_slight_error():
    problem, point = pose("erm", [[1.0], [-1.0]], [1, 0], loss="logistic", penalty=None), Point(np.array([5.0]))
    assert skewed_evidence(problem, point, -5e-13).upper >= objective(problem, point)


@pytest.mark.parametrize(("loss", "a", "radius"), [("squared", 0.3, 0), ("squared", 0.3, 0.1), ("logistic", 1.0, 0)])
def test_the_conjugate_holds_for_every_point_within_the_drift(loss, a, radius):
    bound = risk.loss_conjugate_at_most(LOSSES.make(loss, {}), np.array([a]), np.array([radius]), np.ones(1))
    assert bound >= ((Fraction(a) * (1 + Fraction(DRIFT)) + Fraction(radius)) ** 2 / 4 if loss == "squared" else 0)


@pytest.mark.parametrize("size", [1, 1e-162])
def test_the_duals_value_from_rounded_terms(size):
    for rng in generators():
        u, v = size * rng.uniform(1, 3, 2)
        assert risk.dual_at_least(u * v, 0.0) <= Fraction(u) * Fraction(v)
    assert risk.dual_at_least(1e308, -1e308) < math.inf


@pytest.mark.parametrize(
    ("sets", "w"),
    [
        ({"uncertainty": "box", "rho": 0.1}, [0.3, 0.7, 1.3]),
        ({"uncertainty": "box", "rho": 0.3}, [0.3, 0.7, 1.1]),
        ({"uncertainty": "box", "rho": 1e-170}, [1e-170] * 3),
        ({"uncertainty": "ellipsoid", "rho": [0, 0, 1e150]}, [1, 0, 1e-163]),
        ({"uncertainty": "ellipsoid", "rho": [1e-163, 0, 1e-163]}, [1e100] * 3),
        ({"uncertainty": "ellipsoid", "rho": 1, "covariance": np.outer([1, 3, 4], [1, 3, 4])}, [0.1, 0.1, -0.1 + 1e-9]),
    ],
)
def test_the_worst_point_of_a_set(sets, w):
    problem, w = pose("robust_soft_margin", np.zeros((2, 3)), [0, 1], **sets), np.array(w, float)
    r, error = risk.worst_residuals(problem.structure, Rationals(Rows(problem.data.X)), w, 0.0, problem.data.y, 0.0)
    assert (fractions(r) + fractions(error) >= supports_of(fractions(w), [-1, 1], **sets)).all()


def test_sets_move_only_as_far_as_the_least_enclosed_multiplier_allows(monkeypatch):
    """The optimum is 1.8, at w = (0, 1)."""
    problem = pose("robust_soft_margin", [[0, 1], [0, 0]], [1, 0], C=1, uncertainty="box", rho=[[0, 0], [0, 0.8]],
                   penalty=None, intercept=False)  # fmt: skip
    monkeypatch.setattr(risk, "restore", lambda *_, insist: Restored(np.array([1, 1.5]), np.array([0, 0.5])))
    assert (
        risk.evaluate(problem.structure, problem.data, Point(alpha=np.ones(2)), Floats(Rows(problem.data.X)), 0).lower
        <= 1.8
    )


def test_a_rational_weight_just_outside_its_bound():
    problem = pose("erm", [[1.0], [1.0]], [1.0, 1.0], loss="squared", penalty=None, bounds=(None, 1 - 2.0**-53),
                   intercept=False)  # fmt: skip
    w = rationals([1 - 2.0**-53]) + rationals([2.0**-55])
    assert check(problem, Point(w), 1e-6).upper >= 2 * loss_of(Fraction(2) ** -53, "squared")


def test_only_a_plane_that_can_be_stretched_shows_an_optimum_of_zero():
    near = Point(np.array([1 - 1e-9]))
    assert check(pose("erm", [[1], [-1]], [1, 0], penalty=None), near, 1e-6).upper == 0
    assert check(pose("erm", [[1], [-1]], [1, 0], penalty=None, bounds=(0, 1 - 1e-9)), near, 1e-6).upper > 0
    assert skewed_evidence(pose("erm", [[0], [0]], [1, 0], penalty=None), near, -1).upper >= 2


def test_an_intercept_that_the_problem_lacks_earns_nothing():
    problem = pose("erm", [[0.0], [0.0]], [1.0, 1.0], loss="squared", intercept=False)
    assert check(problem, Point(np.zeros(1), 1.0), 1e-6).upper >= 2


def test_a_wrong_atom_makes_the_bounds_cross_and_raise():
    class Halved(Hinge):
        def value(self, r):
            return super().value(r) / 2

    problem = posed(0)
    with pytest.raises(CrossedBounds, match="neither bound can be trusted"):
        check(replace(problem, structure=replace(problem.structure, loss=Halved())), solved(0)[0], 1e-6)


def test_a_borrowed_bound_brings_its_assumptions():
    own = Certificate("erm", 0.0, 2.0, 2.0, 1e-6, proved=True)
    joined = with_lower_bound(own, replace(own, lower=1.0, proved=False, backward_error=1e-12))
    assert (joined.lower, joined.proved, joined.backward_error) == (1, False, 1e-12)
    with pytest.raises(CrossedBounds):
        with_lower_bound(own, replace(own, lower=3.0, upper=4.0))
