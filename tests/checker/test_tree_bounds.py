"""A tree's intervals, affine functions, equations and bounds, held against exact fractions on numbers that cancel."""

import operator
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

from robustsep.atoms.tree.errors import Outside
from robustsep.checker.point import Candidate
from robustsep.checker.tree import affine, matrices
from robustsep.checker.tree.affine import Affine
from robustsep.checker.tree.equations import meet
from robustsep.checker.tree.intervals import Interval
from robustsep.checker.tree.judge import Judge
from robustsep.checker.tree.lifting import lift

exactly = np.vectorize(lambda v: Fraction(*map(int, (v.p, v.q))) if hasattr(v, "q") else Fraction(v), otypes=[object])


def holds(interval, truth):
    return (exactly(interval.lo) <= truth).all() and (truth <= exactly(interval.hi)).all()


def awkward(rng, *shape):
    values = rng.normal(size=shape) * 10.0 ** rng.integers(-8, 8, shape)
    return np.where(rng.random(shape) < 0.3, rng.choice([1.0, -1.0, 0.5, 3.0, 0.1, 1e-170], shape), values)


def as_affine(A, exact=False):
    rows, columns = np.nonzero(A)
    return Affine(rows, columns, Interval.of(A[rows, columns], exact), len(A))


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_an_operation_encloses_the_exact_result(operation, exact):
    a, b, c = awkward(np.random.default_rng(0), 3, 400)
    with np.errstate(all="ignore"):
        first = operation(Interval.of(a, exact), b)
        assert holds(first, operation(exactly(a), exactly(b)))
        is_tame = (abs(first.middle) < 1e100) & (abs(first.middle) > 1e-100)
        second = operation(Interval.of(c[is_tame], exact), first[is_tame])
    assert holds(second, operation(exactly(c), operation(exactly(a), exactly(b)) + ~is_tame)[is_tame])


def test_what_does_not_round_stays_a_point():
    x = Interval(np.array([0.1, 3.0, 0.0]))
    assert (x * 0.5 - x / 2).is_zero.all() and not (x * 3 / 3).is_point


@pytest.mark.parametrize("name", ["sqrt", "log", "exp"])
def test_a_function_in_floats_encloses_the_same_in_balls(name):
    x = np.r_[np.random.default_rng(1).uniform(0, 30, 200), 1.0, 1e-200]
    x = np.r_[x, -x, -800] if name == "exp" else x
    wide, narrow = (getattr(Interval.of(x, exact), name)() for exact in (False, True))
    assert (
        holds(wide, (exactly(narrow.lo) + exactly(narrow.hi)) / 2)
        or name == "exp"
        and holds(wide[:-1], exactly(narrow.lo)[:-1])
    )
    assert (wide.hi - wide.lo <= 1e-13 * abs(wide.hi) + 1e-299).all()


@pytest.mark.parametrize("listed", [0, affine.MAX_LISTED])
def test_products_of_matrices_and_their_values_are_enclosed(listed, monkeypatch):
    monkeypatch.setattr(affine, "MAX_LISTED", listed)
    rng = np.random.default_rng(2)
    A, B, x = awkward(rng, 20, 30), awkward(rng, 30, 20), np.r_[1.0, awkward(rng, 19)]
    A[:, -1], B[-1] = -A[:, 0], B[0] * (1 + 1e-15)
    product = as_affine(A).after(as_affine(B))
    assert holds(product.values, (exactly(A) @ exactly(B))[product.rows, product.columns])
    assert holds(product.at(Interval(x)), exactly(A) @ exactly(B) @ exactly(x))


M, V = cp.Variable((3, 4)), cp.Variable(4)
K = np.arange(12.0).reshape(3, 4) / 7
AFFINE = [
    lambda: K @ V + 1,
    lambda: V @ K.T / 3,
    lambda: K.T @ M @ sp.csr_array(K.T),
    lambda: cp.Constant(sp.csr_array(K)).T @ M,
    lambda: cp.multiply(K, V) - M,
    lambda: cp.multiply(sp.csr_array(K), M),
    lambda: cp.sum(M, axis=0) + cp.mean(M) + cp.trace(M[:, 1:]),
    lambda: cp.sum(M, axis=1, keepdims=True),
    lambda: cp.cumsum(M, axis=1) + cp.cumsum(M, axis=0),
    lambda: cp.kron(K[:2, :3], M) + cp.kron(M, K[:2, :3]),
    lambda: cp.convolve(K[1], V),
    lambda: cp.reshape(M, (2, 6), order="F")[::-1, 1::2],
    lambda: M[[0, 2], [1, 1]] + M[K > 1][:2],
    lambda: cp.bmat([[M, K], [2 * M, M]]).T,
    lambda: cp.diag(V) + cp.diag(cp.diag(M[:, :3]), 1),
    lambda: cp.upper_tri(M[:, :3]),
    lambda: cp.diff(M, axis=1) * cp.sqrt(cp.Parameter(nonneg=True, value=2.0)),
    lambda: cp.outer(V, K[1]) + cp.vdot(K, M),
]


@pytest.mark.parametrize("make", AFFINE)
def test_an_affine_atom_lifts_to_what_cvxpy_computes(make):
    rng = np.random.default_rng(3)
    M.value, V.value = rng.normal(size=M.shape), rng.normal(size=V.shape)
    node = make()
    form = lift(cp.Problem(cp.Minimize(0), [node == 0]))
    x = form.columns_from({variable: variable.value for variable in form.columns})
    x[0] = 1
    in_floats = form.matrix.at(Interval(x))[1:]
    expected = node.value.toarray() if sp.issparse(node.value) else node.value
    assert in_floats.middle == pytest.approx(np.ravel(expected), abs=1e-12)
    assert holds(in_floats, exactly(form.in_rationals().matrix.at(Interval.of(x, True)).lo[1:]))


def test_a_tiny_coefficient_is_not_lost():
    x = cp.Variable()
    form = lift(cp.Problem(cp.Minimize(0.1 * x + 0.2 * x - 0.3 * x)))
    assert holds(form.matrix.values, Fraction(0.1) + Fraction(0.2) - Fraction(0.3)) and len(form.matrix.rows) == 1


@pytest.mark.parametrize("size", [6, 300])
def test_the_enclosure_of_equations_holds_their_only_solution(size):
    rng = np.random.default_rng(4)
    A = 5 * np.eye(size) + np.roll(np.diag(rng.integers(1, 3, size)), 1, axis=1) + np.roll(np.eye(size), -1, axis=1)
    truth = rng.integers(1, 99, size)
    guess = np.r_[1, truth / 3 + 1e-9 * rng.normal(size=size)]
    found = meet(as_affine(np.c_[-A @ truth, 3 * A]), Interval(guess), guess)[1:]
    assert holds(found, exactly(truth * 1.0) / 3) and (found.hi - found.lo).max() < 1e-9


def test_equations_that_nearly_repeat_are_met_exactly_or_not_at_all():
    guess = np.array([1.0, 0.25, 0.75])
    A = np.array([[-1, 1, 1], [-1 - 2.0**-52, 1, 1]])
    for exact in (False, True):
        with pytest.raises(Outside):
            meet(as_affine(A, exact), Interval.of(guess, exact), guess)
    A = np.array([[-1, 3, 1], [-2, 6, 2.0]])
    assert not (exactly(A) @ exactly(meet(as_affine(A, True), Interval.of(guess, True), guess).lo)).any()


def test_semidefiniteness_is_never_claimed_within_rounding():
    v = np.array([[3.0], [5.0], [7.0]])
    singular = v @ v.T
    indefinite = singular - np.diag([2.0**-49, 0, 0])
    for exact in (False, True):
        assert (matrices.semidefinite_room(Interval.of(indefinite, exact)).lo < 0).any()
    assert (matrices.semidefinite_room(Interval.of(singular, True)).lo >= 0).all()
    assert holds(matrices.least_eigenvalue(Interval(singular + 2 * np.eye(3))), 2)
    determinant = Interval.of(np.array([4.0 * 85]), True).log()
    assert holds(matrices.log_determinant(Interval(singular + 2 * np.eye(3))), exactly(determinant.lo))


def span(lo, hi):
    return Interval(np.array(lo, float), np.array(hi, float))


def test_products_that_underflow_or_overflow_are_enclosed():
    assert holds(Interval(np.array([3 * 2.0**-1074])) * 0.5, Fraction(3, 2**1075))
    assert holds(as_affine(np.array([[0, 1e-200]])).at(Interval(np.array([1, 1e-200]))), Fraction(1e-200) ** 2)
    with np.errstate(over="ignore"):
        assert (Interval(np.array([1e308])) * 4.0).lo < np.inf


def test_wide_intervals_are_multiplied_and_divided_at_every_corner():
    assert all(holds(span([-1], [2]) * span([-3], [5]), corner) for corner in (-6, 10))
    with pytest.raises(Outside):
        span([1], [1]) / span([-1], [2])


def test_ends_and_balls_enclose_each_other():
    ends = Interval.around(np.ones(1), np.array([1e-20]))
    assert holds(ends, 1 - Fraction(1e-20)) and holds(ends, 1 + Fraction(1e-20))
    middle, radius = map(exactly, span([-1e-20], [1]).ball())
    assert middle - radius <= Fraction(-1e-20)
    thirds = Interval.of(np.array([1.0, -1.0]), True) / 3
    assert holds(thirds.rounded(), np.array([Fraction(1, 3), Fraction(-1, 3)]))


def test_an_exponential_that_underflows_is_not_zero():
    assert Interval(np.array([-800.0])).exp().hi > 0


@pytest.mark.parametrize("terms", [[1, 1e-20, -1], [2.0**60, 1, -(2.0**60)], [1e-20, 1, -1], [1, 2.0**60, 1]])
def test_a_sum_keeps_the_small_term_that_floats_drop(terms):
    terms, truth, zeros = np.array(terms), sum(map(Fraction, terms)), np.zeros(3, int)
    assert holds(Interval(terms[None]).sum(), truth)
    assert holds(Affine.collected(zeros, zeros, Interval(terms), 1).at(Interval(np.ones(1))), truth)
    assert holds(as_affine(np.ones((1, 3))).at(Interval(terms)), truth)


@pytest.mark.parametrize("listed", [0, affine.MAX_LISTED])
@pytest.mark.parametrize(("left", "right"), [(1, 3), (3, 1), (3, 3)])
def test_the_width_of_each_factor_reaches_a_product(left, right, listed, monkeypatch):
    monkeypatch.setattr(affine, "MAX_LISTED", listed)
    rows, columns = np.divmod(np.arange(400), 20)
    A, B = (Affine(rows, columns, span([1] * 400, [end] * 400), 20) for end in (left, right))
    assert holds(A.after(B).values, 20 * left * right)
    x = Interval(np.ones(20)) if right == 1 else span([1] * 20, [right] * 20)
    assert holds(A.at(x), 20 * left * right)


def test_an_equation_with_nothing_to_move_must_hold_already():
    with pytest.raises(Outside):
        meet(as_affine(np.array([[-1.0, 1, 1]])), Interval(np.ones(3)), np.zeros(3))


def test_eigenvalues_and_determinants_hold_for_every_matrix_of_an_interval():
    A = span([[4, 0.75], [0.75, 4]], [[4, 1.25], [1.25, 4]])
    assert holds(matrices.least_eigenvalue(A), Fraction(11, 4))
    assert holds(matrices.log_determinant(A), Fraction(np.log(16 - 1.25**2)))


def test_a_wrong_factorisation_only_loosens_an_eigenvalue(monkeypatch):
    monkeypatch.setattr(np.linalg, "eigh", lambda A: (np.array([2.0, 2.0]), np.eye(2)))
    assert holds(matrices.least_eigenvalue(Interval(np.array([[2.0, 1], [1, 2]]))), 1)


X = cp.Variable()


def judge_of(objective, *constraints):
    return Judge(lift(cp.Problem(cp.Minimize(objective), list(constraints))), 1e-6)


def point(judge, value, kind="point", **options):
    return Candidate(kind, judge.form.columns_from({X: np.array(value)}), **options)


def multipliers(judge, value, kind="multipliers", objective=1.0):
    return Candidate(kind, np.r_[objective, np.full(judge.form.matrix.height - 1, value)])


@pytest.mark.parametrize("slope", [0.1, 0.3, 0.7])
def test_the_bounds_are_rounded_away_from_the_optimum(slope):
    judge = judge_of(slope * X, X >= 3)
    assert judge.offer(point(judge, 3.0)) and judge.offer(multipliers(judge, slope)) and judge.is_done
    assert Fraction(judge.lower) < 3 * Fraction(slope) < Fraction(judge.upper)


def test_a_feasible_and_bounded_problem_admits_no_false_proof():
    judge = judge_of(X, X >= 3)
    assert not judge.offer(point(judge, np.nextafter(3, 0)))
    assert not judge.offer(point(judge, 1.0, "ray"))
    assert not judge.offer(multipliers(judge, 2.0, objective=2.0))
    assert not judge.offer(multipliers(judge, 0.0, "contradiction"))


def test_an_unbounded_problem_has_no_lower_bound():
    for judge in (judge_of(X, X <= 3), judge_of(-cp.square(X))):
        assert not any(judge.offer(multipliers(judge, value)) for value in (-1.0, 0.0, 1.0))


def test_only_rounding_is_excused():
    for gap, is_excused in ((2.0**-52, True), (1e-9, False)):
        judge = judge_of(X, X == 1, 1 + gap == X)
        assert judge.offer(point(judge, 1.0, may_excuse=True)) == is_excused
