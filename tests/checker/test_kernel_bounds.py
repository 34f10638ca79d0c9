"""Each bound that follows from Kβ, against fractions. Inputs are exact or at the worst end of their stated error."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from robustsep.formulations.catalogue import lookup

import robustsep as rs
from robustsep.checker.check import check
from robustsep.checker.kernel import bounds, expansion
from robustsep.checker.kernel.exact import vanishing
from robustsep.checker.kernel.expansion import Expansion
from robustsep.checker.point import Point
from robustsep.checker.rationals import Rationals, rationals
from robustsep.checker.rounding import DRIFT, Floats
from robustsep.modelling.kernels import Gram, Kernel
from tests.support.kernel_oracle import fractions, true_matrix

FLOATS, EXACT = Floats(None), Rationals(None)


def generators(count=30):
    return (np.random.default_rng(seed) for seed in range(count))


def cancelling(rng):
    """Two vectors whose inner product is far smaller than its terms."""
    u, v = rng.normal(size=(2, 6))
    return u, v - u * (u @ v) / (u @ u)


def test_a_sum_of_terms_that_were_rounded():
    for rng in generators():
        u, v = cancelling(rng)
        assert expansion.sum_at_most(*(u * v)) >= fractions(u) @ fractions(v)


@pytest.mark.parametrize("arithmetic", [FLOATS, EXACT])
@pytest.mark.parametrize(("size", "error"), [(1, 0), (1, 1e-3), (1e-170, 0)])
def test_the_squared_norm(size, error, arithmetic):
    for rng in generators():
        beta, f = (size * v for v in cancelling(rng))
        model = expansion.expansion_of(arithmetic.number(beta), arithmetic.number(f), np.full(6, error), arithmetic)
        assert model.max_square >= fractions(beta) @ fractions(f) + Fraction(error) * abs(fractions(beta)).sum()


@pytest.mark.parametrize("arithmetic", [FLOATS, EXACT])
@pytest.mark.parametrize(("b", "target", "error"), [(1e9, 1e9, 0), (0, 1e9, 0), (0, 1, 1e-3)])
def test_the_residuals(b, target, error, arithmetic):
    f, sign = np.random.default_rng(0).normal(size=20), np.ones(20)
    model = Expansion(f, arithmetic.number(f), np.full(20, error), 0, 0)
    r, bound = expansion.residuals(model, b, sign, target * sign, arithmetic)
    assert (
        abs(fractions(r) - (Fraction(target) - Fraction(b) - fractions(f))) + Fraction(error) <= fractions(bound)
    ).all()


def test_the_length_of_a_row_under_a_high_power():
    gram = Gram(Kernel("poly", 0.7, 100, 0.3), np.random.default_rng(0).uniform(0.9, 1.1, size=(12, 1)))
    for d, square in zip(np.eye(12), true_matrix(gram).diagonal()):
        assert Fraction(expansion.distance_at_most(d, gram.lengths)) ** 2 >= square


@pytest.mark.parametrize("arithmetic", [FLOATS, EXACT])
@pytest.mark.parametrize(("step", "error"), [(0, 0), (0, 1), (1e-3, 0), (1e-3, 1), (1e3, 0)])
def test_the_square_at_a_nearby_point(step, error, arithmetic):
    """The features are whole numbers in one dimension, and β is whole too, so Kβ and βᵀKβ are exact."""
    for rng in generators():
        x = rng.integers(1, 9, size=4).astype(float)
        beta = 1e6 * np.array([x[1], -x[0], x[3], -x[2]]) + rng.integers(3, size=4)
        a, w = beta + step * rng.random(4), x @ beta
        known = Expansion(arithmetic.number(beta), arithmetic.number(x * w - error), np.full(4, error), w * w, w * w)
        drift = 0 if arithmetic.is_exact else Fraction(DRIFT)
        worst = fractions(x) @ (fractions(a) + drift * abs(fractions(a)))
        assert expansion.square_at_most(arithmetic.number(a), known, x, arithmetic) >= worst**2


def test_the_square_where_the_step_cancels_against_the_sums():
    """Here β = 0 stands for any point with βᵀKβ = 0 to within rounding, and the rows have no length to add."""
    for rng in generators():
        d, f = cancelling(rng)
        known = Expansion(rationals(np.zeros(6)), rationals(f), np.zeros(6), 0, 0)
        assert expansion.square_at_most(rationals(d), known, np.zeros(6), EXACT) >= 2 * fractions(d) @ fractions(f)


def test_the_square_where_the_step_is_too_small_to_add():
    one = rationals(np.ones(1))
    known = Expansion(one, one, np.zeros(1), 1.0, 1.0)
    assert expansion.square_at_most(one + rationals([1e-20]), known, np.ones(1), EXACT) > 1


@pytest.mark.parametrize("error", [0, 1e-3])
def test_a_stretched_model(error):
    for rng in generators():
        square, r = rng.random(), 0.9 * rng.random(3)
        margin = 1 - Fraction(r.max()) - Fraction(error)
        assert bounds.stretched_at_most(square, r, np.full(3, error)) >= Fraction(square) / 2 / margin**2
        assert bounds.stretched_at_most(square, r, np.full(3, error)) < 101 * square
    assert bounds.stretched_at_most(1.0, np.array([1.0]), np.zeros(1)) == np.inf


@pytest.mark.parametrize("arithmetic", [FLOATS, EXACT])
@pytest.mark.parametrize(("size", "eps", "square"), [(1, 0, 0), (1, 1e3, 0), (1, 0, 1e3), (1e-170, 0, 0)])
def test_the_duals_value(size, eps, square, arithmetic):
    drift = 0 if arithmetic.is_exact else Fraction(DRIFT)
    for rng in generators():
        alpha, target = (size * v for v in cancelling(rng))
        a, t = fractions(alpha), fractions(target)
        worst = a @ t - drift * abs(a) @ abs(t) - Fraction(eps) * (1 + drift) * abs(a).sum() - Fraction(square) / 2
        assert bounds.dual_at_least(arithmetic.number(alpha), target, eps, square, arithmetic) <= worst


@pytest.mark.parametrize("room", [(0, 0), (DRIFT, 1), (1, 1)])
def test_the_mass_that_rounded_caps_displace(room):
    length = 3 if min(room) == 1 else 1000  # of the shortest row that is sure to have room, or else of the longest
    for rng in generators():
        norm = float(rng.integers(1, 2**26)) * rng.choice([2.0**-26, 2.0**20])
        bound = bounds.with_true_caps(norm**2, np.array(room), np.array([3.0, 1000.0]))
        assert bound >= (Fraction(norm) + 2 * Fraction(DRIFT) * length) ** 2


@pytest.mark.parametrize("exact", [False, True])
def test_one_class_whose_only_feasible_point_is_not_a_float(exact):
    """With nu = 1 each multiplier is at its cap. The rows' weighted mean is 0 but for rounding."""
    for rng in generators(20):
        x, weights = rng.normal(size=4), rng.random(4)
        x -= x @ weights / weights.sum()
        problem = lookup("one_class").pose(rs.Dataset(x[:, None], None, weights), {"kernel": "linear", "nu": 1})
        optimum = -((fractions(x) @ fractions(weights) / fractions(weights).sum()) ** 2) / 2
        assert (
            check(problem, Point(alpha=problem.structure.limits(problem.data)[1]), 1e-6, exact=exact).lower <= optimum
        )


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("kernel", ["rbf", "poly", "precomputed"])
@pytest.mark.parametrize("name", ["kernel_svm", "kernel_svr", "one_class"])
def test_the_bounds_enclose_the_values_of_a_point(name, kernel, exact):
    for rng, size in zip(generators(6), itertools.cycle([1e-3, 1e9])):
        X = np.repeat(rng.normal(size=(3, 2)), 2, axis=0) + 1e-8 * rng.normal(size=(6, 2))
        X = X @ X.T if kernel == "precomputed" else X + 100
        y, b = np.tile([1.0, -1.0], 3), rng.normal()
        beta = y * np.repeat(size * rng.random(3), 2)
        params = {"nu": 0.5} if name == "one_class" else {"C": 2 * size}
        problem = lookup(name).pose(rs.Dataset(X, y), {"kernel": kernel, **params})
        shape, K, w = problem.structure, true_matrix(problem.structure.gram), fractions(beta)
        scores, eps = K @ w + Fraction(b), Fraction(0.1 if name == "kernel_svr" else 0)
        excess = {"kernel_svm": 1 - fractions(y) * scores, "kernel_svr": abs(fractions(y) - scores) - eps}.get(
            name, -scores
        )
        certificate = check(problem, Point(beta, b, beta * shape.sign_and_target(problem.data)[0]), 1e-6, exact=exact)
        primal = w @ K @ w / 2 + Fraction(shape.C) * np.maximum(excess, 0).sum() + shape.mass * Fraction(b)
        assert certificate.upper >= primal
        if name != "one_class":
            assert certificate.lower <= max(w @ fractions(y) - eps * abs(w).sum() - w @ K @ w / 2, 0)


@pytest.mark.parametrize("exact", [False, True])
def test_the_loss_is_taken_at_the_bad_end_of_its_residual(exact):
    """A tested table stands for one with noise on its diagonal, which here pushes the row out of the tube."""
    problem = lookup("kernel_svr").pose(
        rs.Dataset(np.ones((2, 2)), [1.0, 1.0]), {"kernel": "precomputed", "C": 1e20, "epsilon": 0}
    )
    beta = np.array([1.0, 0.0])
    assert check(problem, Point(beta, 0.0), 1e-6, exact=exact).upper >= 1e20 * problem.structure.gram.noise


def test_the_margin_is_reported_at_the_bad_end_of_its_error():
    problem = lookup("kernel_svm").pose(rs.Dataset(np.eye(2), [0, 1]), {"kernel": "precomputed", "C": np.inf})
    certificate = check(problem, Point(np.array([-1.0, 1.0]), 0.0, np.ones(2)), 1e-6)
    assert certificate.ok and certificate.conditions[0].violation >= problem.structure.gram.noise


def cancelling_weights(problem, alpha):
    shape = problem.structure
    return vanishing(shape.gram, alpha, np.ones(len(alpha)), shape.limits(problem.data)[1], is_balanced=False)


@pytest.mark.parametrize(("last", "cancels"), [(-1.0, True), (1e-300, False)])
def test_features_vanish_only_with_weights_that_are_exactly_feasible(last, cancels):
    problem = lookup("one_class").pose(rs.Dataset([[1.0], [last]]), {"kernel": "linear", "nu": 0.1})
    assert (cancelling_weights(problem, np.array([0.4, 0.6])) is not None) == cancels


def test_features_do_not_vanish_with_a_weight_between_its_cap_and_the_cap_as_rounded():
    """The first row needs the weight 1 / (1 + x) and may have 1 / (2 nu), which rounds up to more than that."""
    for rng in generators():
        nu = rng.uniform(0.6, 0.9)
        x = np.nextafter(2 * nu - 1, 0)
        problem = lookup("one_class").pose(rs.Dataset([[x], [-1.0]]), {"kernel": "linear", "nu": nu})
        assert 1 / (1 + Fraction(x)) > 1 / (2 * Fraction(nu))
        assert cancelling_weights(problem, np.array([0.5, 0.5])) is None
