"""Bounds for a cvxpy.Problem: they meet, they hold, and nothing is claimed without them."""

import math
import warnings

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

import robustsep as rs
from benchmarks import textbook
from benchmarks.hard_cases import stored_cases
from benchmarks.random_trees import Tree
from benchmarks.trees import false_bounds, signs
from robustsep.checker.point import Candidate
from robustsep.checker.tree import affine
from robustsep.checker.tree.judge import Judge
from robustsep.checker.tree.lifting import lift

pytestmark = [
    pytest.mark.filterwarnings("error::robustsep.AccuracyWarning"),
    pytest.mark.filterwarnings("ignore:::cvxpy"),
]
least, most = textbook.least, textbook.most
IRIS = rs.load("iris", classes=["versicolor", "virginica"])
MAKERS = {name: lambda make=make: make(np.random.default_rng(0)) for name, make in textbook.SEEDED.items()}
MAKERS |= {name: lambda make=make: make(IRIS.X[::2], signs(IRIS)[::2]) for name, make in textbook.ON_DATA.items()}


def quietly(problem, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rs.AccuracyWarning)
        return rs.solve(problem, **options)


def plain_value(problem):
    problem.solve(solver="CLARABEL")
    return problem.solution.opt_val


@pytest.mark.parametrize("name", MAKERS)
def test_a_textbook_problem_is_proved_and_its_dual_has_the_same_value(name):
    answer, expected = rs.solve(MAKERS[name]()), plain_value(MAKERS[name]())
    assert answer.certificate.ok and answer.certificate.proved
    assert answer.objective == pytest.approx(expected, rel=1e-5, abs=1e-7)
    assert plain_value(rs.dual(MAKERS[name]())) == pytest.approx(expected, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("seed", range(14, 44))
def test_a_random_tree_is_proved_and_no_other_numbers_prove_more(seed):
    tree, rng = Tree(seed), np.random.default_rng(seed)
    answer = rs.solve(tree.problem)
    assert answer.status == "optimal" and not false_bounds(tree, answer)
    if not tree.is_badly_scaled:
        assert plain_value(rs.dual(tree.problem)) == pytest.approx(answer.objective, rel=1e-5, abs=1e-6)
    judge = Judge(lift(tree.problem), 1e-6)
    for candidate in answer.certificate.candidates:
        for scale in (0, 1e-13, 1e-8, 1e-3, 1):
            values = np.array(candidate.values, dtype=float)
            values[1:] *= 1 + scale * rng.normal(size=len(values) - 1)
            other = {"point": "ray", "multipliers": "contradiction"}[candidate.kind]
            judge.offer(Candidate(candidate.kind, values, exact=scale == 1e-8))
            assert not judge.offer(Candidate(other, values))
    found = judge.certificate("other numbers")
    assert found.lower <= answer.certificate.upper and answer.certificate.lower <= found.upper


@pytest.mark.parametrize("case", stored_cases()[::9], ids=lambda case: case.name)
def test_a_hard_case_is_right_as_a_users_primal(case):
    answer = rs.solve(rs.build(case.formulation, rs.Dataset(case.X, case.y), **case.params))
    assert answer.status == case.status and answer.certificate.proved
    assert answer.objective == pytest.approx(math.inf if case.objective is None else case.objective, rel=1e-6, abs=0)


def test_a_column_in_tiny_units_is_not_overlooked():
    problem = rs.build("slack_lp", rs.Dataset(IRIS.X * [1, 1, 1, 1e-10], IRIS.y))
    for solver in ("auto", "clarabel"):
        assert rs.solve(problem, solver=solver).objective == pytest.approx(5.6)


x, t, S = cp.Variable(3, name="x"), cp.Variable(name="t"), cp.Variable((2, 2), name="S")
KNOWN = {
    "an equality as two inequalities": (lambda: least(cp.sum_squares(x), cp.sum(x) <= 1, cp.sum(x) >= 1), 1 / 3),
    "an optimum of 0": (lambda: least(cp.norm(np.eye(3)[:2] @ x - 0.1) + cp.abs(t)), 0),
    "a weight of 0": (lambda: least(np.array([0, 1, 2]) @ cp.abs(x - 1) + 0 * cp.exp(t), x <= 0), 3),
    "no objective": (lambda: least(0, cp.norm(x) <= 1, cp.sum(x) == 1), 0),
    "no variable": (lambda: least(cp.Constant(2.0)), 2),
    "infinite limits": (lambda: most(cp.sum(x) - cp.square(x[1]), x <= np.array([1, np.inf, 2])), 3.25),
    "a singular quadratic form": (lambda: least(cp.quad_form(x, np.ones((3, 3))) - cp.sum(x)), -0.25),
    "a concave quadratic form": (lambda: most(cp.quad_form(x, -np.eye(3) - 1) + cp.sum(x)), 3 / 16),
    "an exponential cone": (lambda: least(x[2], cp.ExpCone(x[0], x[1], x[2]), x[0] == 1, x[1] == 1), math.e),
    "a matrix that is not declared symmetric": (lambda: least(cp.lambda_max(S), S[0, 1] == 1, cp.trace(S) == 0), 1),
    "a diagonal variable": (lambda: least(cp.sum_squares(cp.Variable((2, 2), diag=True) - 1)), 2),
    "a negative semidefinite variable": (lambda: least(cp.sum_squares(cp.Variable((2, 2), NSD=True) - 1)), 4),
    "a sparse variable": (lambda: least(cp.sum_squares(cp.Variable((2, 2), sparsity=([0], [1])) - 1)), 3),
    "bounds as attributes": (lambda: most(cp.sum(cp.Variable(2, bounds=[-np.inf, np.array([1, 2])]))), 3),
    "a thin feasible set": (lambda: least(t, t >= 1, t <= 1 + 2.0**-50), 1),
    "a single feasible point": (lambda: least(t, cp.abs(t - 3) <= 0), 3),
    "an entropy at its edge": (lambda: most(cp.sum(cp.entr(x)), cp.sum(x) == 1, x[0] == 0), math.log(2)),
}


@pytest.mark.filterwarnings("ignore:Reading from a sparse")
@pytest.mark.parametrize("name", KNOWN)
def test_a_known_optimum_lies_between_the_bounds(name):
    make, optimum = KNOWN[name]
    bounds = rs.solve(make()).certificate
    assert bounds.status == "optimal" and bounds.proved
    assert bounds.lower - 1e-15 * abs(optimum) <= optimum <= bounds.upper + 1e-15 * abs(optimum)
    assert plain_value(rs.dual(make())) == pytest.approx(optimum, abs=1e-5) or name == "an entropy at its edge"


@pytest.mark.parametrize(
    ("make", "status", "value"),
    [
        (lambda: least(t, t >= 1, t <= 1 - 2.0**-50), "infeasible", math.inf),
        (lambda: most(t, cp.norm(x) <= 1, cp.sum(x) >= 2), "infeasible", -math.inf),
        (lambda: least(t, S >> 0, cp.trace(S) <= -1), "infeasible", math.inf),
        (lambda: least(cp.sum_squares(x), cp.exp(x) <= 1, cp.sum(x) == 1), "infeasible", math.inf),
        (lambda: least(t + cp.square(x[0] - x[1]), t >= x[0]), "unbounded", -math.inf),
        (lambda: most(cp.sum(x) - cp.norm(x), x >= 1), "unbounded", math.inf),
        (lambda: least(0.1 * t + 0.2 * t - 0.3 * t), "unbounded", -math.inf),
    ],
)
def test_a_problem_without_an_optimum_has_a_witness(make, status, value):
    problem = make()
    answer = rs.solve(problem)
    assert (answer.status, answer.objective, problem.status) == (status, value, status)
    assert answer.certificate.proved and answer.witness and status in repr(answer.certificate)
    assert rs.check(answer, problem).status == status


@pytest.mark.parametrize("make", [lambda: least(cp.exp(t)), lambda: most(cp.log(t))])
def test_an_optimum_that_is_not_attained_is_not_optimal(make):
    assert quietly(make(), time_limit=0.3).status == "inaccurate"


@pytest.mark.parametrize(
    ("make", "reason", "value"),
    [
        (lambda: most(cp.geo_mean(x), cp.sum(x) <= 3), "geo_mean", 1),
        (lambda: least(cp.norm(x - 1, 3), x <= 0), "pnorm with p = 3", 3 ** (1 / 3)),
        (lambda: least(cp.abs(cp.Variable(integer=True, name="k") - 0.4)), "k is integer", 0.4),
    ],
)
def test_what_has_no_rule_is_solved_and_named(make, reason, value):
    with pytest.warns(rs.AccuracyWarning, match=reason):
        answer = rs.solve(make())
    assert answer.status == "inaccurate" and not answer.certificate.proved and answer.variables
    assert answer.objective == pytest.approx(value, rel=1e-6)
    with pytest.raises(rs.InputError, match=reason):
        rs.dual(make())


def test_a_false_claim_of_convexity_proves_nothing():
    assert (
        quietly(least(cp.quad_form(x, np.diag([1, 1, -1e-3]) + 1e-4, assume_PSD=True), cp.abs(x) <= 1)).status
        == "inaccurate"
    )


def test_constants_that_disagree_by_rounding_need_a_backward_error():
    plan, rng = cp.Variable((5, 4), nonneg=True), np.random.default_rng(0)
    sums = [cp.sum(plan, axis=1) == rng.dirichlet(np.ones(5)), cp.sum(plan, axis=0) == rng.dirichlet(np.ones(4))]
    A = rng.normal(size=(9, 3))
    for problem in (least(cp.sum(cp.multiply(rng.random((5, 4)), plan)), *sums), least(cp.norm(A @ x - A @ A[0]))):
        bounds = rs.solve(problem).certificate
        assert bounds.ok and not bounds.proved and 0 < bounds.backward_error < 1e-12
        assert quietly(problem, exact=True, time_limit=0.5).certificate.backward_error is None


def test_the_problem_is_left_with_values_and_prices_as_cvxpy_has_them():
    def make():
        y, Z = cp.Variable(3, name="y"), cp.Variable((2, 2), symmetric=True, name="Z")
        limits = [cp.sum(y) == 1, y >= 0.1, cp.SOC(Z[0, 0], y[:2] - 1), Z >> np.ones((2, 2)), cp.NonNeg(0.4 - y[0])]
        return most(y[0] - cp.sum_squares(y) - cp.sum_squares(Z), *(c.set_label(f"c{k}") for k, c in enumerate(limits)))

    ours, theirs = make(), make()
    answer = rs.solve(ours)
    assert ours.status == "optimal" and ours.value == pytest.approx(plain_value(theirs))
    assert answer.variables["y"] == pytest.approx(theirs.var_dict["y"].value, abs=1e-4)
    for mine, other in zip(ours.constraints, theirs.constraints):
        for value in (mine.dual_value, answer.multipliers[mine.label]):
            flat = [
                np.concatenate([np.ravel(p) for p in v]) if isinstance(v, list) else np.ravel(v)
                for v in (value, other.dual_value)
            ]
            assert flat[0] == pytest.approx(flat[1], abs=1e-3)
    assert "c0: complementary slackness" in repr(answer.certificate) and "price of c0" in repr(answer)


@pytest.mark.parametrize("solver", ["scs", "osqp", "highs", "ecos"])
def test_any_solver_may_be_named_or_judged(solver):
    pytest.importorskip({"highs": "highspy"}.get(solver, solver))
    problem = MAKERS["isotonic_fit"]()
    answer = rs.solve(problem, solver=solver)
    assert (answer.status, answer.solver) == ("optimal", solver)
    problem.solve(solver=solver.upper())
    assert rs.certify(problem, tol=1e-3).ok


@pytest.mark.parametrize("name", ["smallest_ellipsoid", "kelly_bets"])
def test_a_named_solver_takes_every_cone(name):
    assert rs.solve(MAKERS[name](), solver="scs").status == "optimal"


def test_certify_judges_the_values_and_leaves_them():
    problem = least(cp.sum_squares(x), (cp.sum(x) >= 3).set_label("total"))
    for value, is_ok, fault in ((1.0, True, ""), (1.1, False, ""), (0.9, False, "constraint total")):
        x.value = np.full(3, value)
        found = rs.certify(problem)
        assert found.ok == is_ok and fault in " ".join(found.faults) and found.lower <= 3 <= found.upper
        assert found.objective == pytest.approx(3 * value**2) and (x.value == value).all()
    with pytest.raises(rs.InputError, match="no finite value"):
        rs.certify(least(cp.abs(cp.Variable())))


def test_a_label_that_is_used_twice_keeps_both_prices():
    problem = most(x[0] + 2 * x[1], *((x[j] <= 1).set_label("cap") for j in range(2)))
    assert rs.solve(problem).multipliers == pytest.approx({"cap": 1, "cap (2)": 2})


def test_exact_insists_on_rationals():
    assert rs.solve(MAKERS["markowitz"](), exact=True).certificate.exact


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rs.solve(most(cp.norm(x))), "not convex"),
        (lambda: rs.solve(least(cp.Parameter(name="q") * t)), "q has no value"),
        (lambda: rs.solve(least(cp.norm(x - np.array([1, np.nan, 2])))), "NaN"),
        (lambda: rs.solve(least(cp.norm(x)), IRIS, C=1), "takes no data, C"),
        (lambda: rs.solve(least(cp.norm_inf(x)), solver="native"), "No native method"),
        (lambda: rs.solve("soft_margin"), "must be a Dataset"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(rs.InputError, match=message):
        call()


def test_a_problem_past_the_limit_is_refused_before_it_is_written_out():
    y = cp.Variable(100_000)
    with pytest.raises(rs.InputError, match=f"limit is {affine.MAX_ENTRIES:,}"):
        rs.solve(least(cp.sum_squares(y - cp.sum(y))))


def test_a_large_sparse_problem_is_proved_by_sparse_enclosures():
    size, rng = 3000, np.random.default_rng(0)
    y, D = cp.Variable(size), sp.diags_array([1.0, 3, 1], offsets=[0, 1, 2], shape=(size - 2, size))
    bounds = rs.solve(least(cp.sum(cp.huber(y)) + cp.norm_inf(y), D @ y == rng.normal(size=size - 2))).certificate
    assert bounds.ok and bounds.proved and not bounds.exact


def test_a_network_whose_balances_repeat_is_proved():
    side = 22
    path = sp.diags_array([1.0, -1], offsets=[0, 1], shape=(side - 1, side))
    edges = sp.vstack([sp.kron(path, sp.eye_array(side)), sp.kron(sp.eye_array(side), path)])
    flow, demand = cp.Variable(edges.shape[0]), np.r_[1, np.zeros(side * side - 2), -1]
    answer = rs.solve(least(cp.norm1(flow), edges.T @ flow == demand))
    assert answer.certificate.proved and answer.objective == pytest.approx(2 * (side - 1))


def test_the_time_limit_leaves_bounds_that_hold():
    problem = MAKERS["wasserstein"]()
    bounds = quietly(problem, time_limit=1e-6).certificate
    assert not bounds.ok and bounds.lower <= plain_value(problem) <= bounds.upper
