"""Intervals, affine functions and equations, each held against exact fractions on numbers that cancel."""

import operator
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

from robustsep.atoms.tree.errors import Outside
from robustsep.checker.tree import affine, matrices
from robustsep.checker.tree.affine import Affine
from robustsep.checker.tree.equations import meet
from robustsep.checker.tree.intervals import Interval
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
