"""The derived dual as it is printed, and the check of a written one."""

import cvxpy as cp
import numpy as np
import pytest
from latex2mathml.converter import convert
from robustsep.formulations.catalogue import BUILT_IN

import robustsep as rs
from benchmarks import textbook
from robustsep.formulations import soft_margin
from robustsep.teaching.exercises import mark
from tests.support.problems import overlapping

DATA = rs.Dataset(*overlapping())


def primal(data, *, C=1.0):
    w, b = cp.Variable(data.p, name="w"), cp.Variable(name="b")
    hinge = cp.pos(1 - cp.multiply(data.y, data.X @ w + b))
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * data.sample_weight @ hinge))


def written(fault):
    def dual(data, *, C=1.0):
        alpha = cp.Variable(data.n, name="alpha")
        cap = C * data.sample_weight
        limits = {
            "floor": alpha >= 0,
            "cap": alpha <= {"mean": cap / data.n, "weights": C}.get(fault, cap),
            "balance": data.y @ alpha == 0,
        }
        limits.pop(fault, None)
        square = cp.sum_squares(data.X.T @ (alpha if fault == "labels" else cp.multiply(data.y, alpha)))
        value = (-1 if fault == "sign" else 1) * cp.sum(alpha) - (1 if fault == "half" else 0.5) * square
        extra = [cp.sum(alpha) == 1] if fault == "extra" else []
        return cp.Problem(cp.Minimize(-value) if fault == "sense" else cp.Maximize(value), [*limits.values(), *extra])

    return rs.Formulation("mine", primal, dual)


def test_the_soft_margins_dual_is_the_slides():
    slide = rs.describe("soft_margin").entries["dual"]
    for builder in (primal, lambda data, C=1.0: soft_margin.primal(data, C=C)):
        assert rs.describe(rs.Formulation("mine", builder)).entries["dual"] == slide
    built = rs.describe(rs.build("soft_margin", DATA, C=2.5), names={"C": 2.5})
    assert built.entries["dual"].text == slide.text.replace("C c", "C") and "margin → α" in built
    assert r"\sum_{i} \alpha_{i}" in built.latex


def test_a_problem_is_written_with_its_own_names():
    x, price = cp.Variable(2, name="x"), cp.Parameter(2, name="p", value=[1, 2])
    budget = (cp.Constant([[1.0, 2], [3, 5]], name="M") @ x <= np.array([4.0, 7])).set_label("budget")
    entries = rs.describe(cp.Problem(cp.Maximize(price @ x), [budget, x >= 0])).entries
    assert entries["primal"].text == "max  pᵀx   s.t.   Mx ≤ c,   x ≥ 0"
    assert entries["dual"].text == "min  cᵀα   s.t.   α ≥ 0,   Mᵀα ≥ p"
    assert (entries["multipliers"], entries["where"]) == ("budget → α", "c has 2 entries")


@pytest.mark.parametrize("name", textbook.SEEDED)
def test_every_textbook_problem_can_be_typeset(name):
    entries = rs.describe(textbook.SEEDED[name](np.random.default_rng(0))).entries
    for side in ("primal", "dual"):
        assert "{" not in entries[side].text
        assert all(convert(formula.latex) for formula in (entries[side].objective, *entries[side].constraints))


def test_a_right_dual_passes_as_evidence():
    found = rs.check_dual(written(None))
    assert found and found.counterexample is None and "not proof" in found.reason
    assert mark(found) and not mark(rs.check_dual(written("half")))


@pytest.mark.parametrize("name", [f.name for f in BUILT_IN if f.dual and "kernel" not in f.defaults][::3])
def test_a_built_in_dual_passes(name):
    assert rs.check_dual(name).ok


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("floor", "missing: the dual needs α ≥ 0"),
        ("cap", "missing: the dual needs α ≤"),
        ("balance", "missing: the dual needs Σ αᵢyᵢ = 0"),
        ("half", "lacks a factor of ½"),
        ("mean", "factor of n"),
        ("weights", "the rows' weights"),
        ("sign", "sign of the term"),
        ("sense", "sense is wrong"),
        ("extra", "Σ α = 1 does not belong"),
        ("labels", "The derived one has"),
    ],
)
def test_a_wrong_dual_is_refuted_on_a_tiny_problem_with_its_cause(fault, words):
    formulation = written(fault)
    found = rs.check_dual(formulation)
    assert not found and words in found.reason and "X  " in repr(found)
    example = found.counterexample
    assert example.data.n <= 6 and (np.round(example.data.X) == example.data.X).all()
    sides = [rs.build(formulation, example.data, side=side, **example.params) for side in ("primal", "dual")]
    assert sides[0].solve(solver="CLARABEL") != pytest.approx(sides[1].solve(solver="CLARABEL"), rel=1e-5)


@pytest.mark.parametrize("params", [{}, {"C": 0.5}, {"C": 1}, {"C": 2}, {"C": 4.0}])
def test_a_diagnosis_is_the_same_formula_whatever_the_parameters_are(params):
    derived = "the objective Σ αᵢ − ½‖Σ αᵢyᵢxᵢ‖₂², with Σ αᵢyᵢ = 0, 0 ≤ α ≤ C c."
    assert derived in rs.check_dual(written("labels"), **params).reason
    assert "The limit in α ≤ C c/n lacks" in rs.check_dual(written("mean"), **params).reason


def test_a_builder_that_needs_plain_numbers_is_diagnosed_in_numbers():
    plain = rs.Formulation("plain", lambda data, C=2.0: primal(data, C=float(C)), written("labels").dual)
    reason = rs.check_dual(plain, C=2.0).reason
    assert "Σ αᵢ − ½‖Σ αᵢyᵢxᵢ‖₂²," in reason and "The numbers are those of C = 2." in reason


@pytest.mark.parametrize(
    ("C", "rho", "expected"),
    [
        (10, 0.1, "½‖x‖₂² + C Σ x   s.t.   x ≥ rho"),
        (2, 0.5, "½‖x‖₂² + 2 Σ x   s.t.   x ≥ ½"),
        (3, 3, "½‖x‖₂² + 3 Σ x   s.t.   x ≥ 3"),
    ],
)
def test_a_number_takes_no_name_by_coincidence(C, rho, expected):
    x = cp.Variable(2, name="x")
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x) / 2 + C * cp.sum(x)), [x >= rho])
    assert rs.describe(problem, names={"C": C, "rho": rho}).entries["primal"].text == f"min  {expected}"


def test_the_primal_is_not_its_own_dual():
    assert "sense" in rs.check_dual(rs.Formulation("mine", primal, primal)).reason


@pytest.mark.parametrize("fault", [None, "cap", "half"])
def test_verify_checks_a_written_dual_and_solve_does_not_rely_on_it(fault):
    apart = rs.Dataset([[2.0], [3], [-2], [-4]], [1, 1, -1, -1])
    report = rs.verify(apart, written(fault))
    assert report.ok == report.dual_check.ok == (fault is None) and report.dual_check.reason in repr(report)
    assert report.solutions["mine"].certificate.proved and report.solutions["mine"].objective == pytest.approx(1 / 8)


def test_there_must_be_a_dual_to_check():
    with pytest.raises(rs.InputError, match="no written dual"):
        rs.check_dual(rs.Formulation("mine", primal))
