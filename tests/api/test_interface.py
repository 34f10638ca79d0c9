"""solve, build, describe, register and verify as a user meets them."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest

import robustsep as rs
from robustsep.api.reporting import warn_of_shortfall
from robustsep.api.verification import Identity
from robustsep.formulations import catalogue
from tests.support.problems import XOR, breast_cancer, overlapping, separable

DATA = rs.Dataset(*overlapping())


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("soft_margn", {}, "Did you mean 'soft_margin'"),
        ("soft_margin", {"c": 1}, "Did you mean 'C'"),
        ("soft_margin", {"C": 0}, "C must be greater than 0"),
        ("soft_margin", {"C": np.nan}, "C must be a number"),
        ("soft_margin", {"C": np.inf}, "C must be finite"),
        ("soft_margin", {"intercept": "false"}, "intercept must be True or False"),
        ("soft_margin", {"solver": "clarabell"}, "Did you mean 'clarabel'"),
        ("soft_margin", {"tol": 0}, "tol must be at least"),
        ("soft_margin", {"time_limit": -1}, "time_limit"),
        ("sphere", {"solver": "HiGHS"}, "highs cannot take this problem.*clarabel.*can"),
        ("erm", {"loss": "hing"}, "Did you mean 'hinge'"),
        ("erm", {"penalty": "nuclear"}, "Unknown penalty"),
        ("erm", {"l1_ratio": 2, "penalty": "elastic_net"}, "l1_ratio must be at most 1"),
        ("convex_hull", {"norm": 1}, "norm must be 2 or inf"),
        ("reduced_hull", {"mu": 1e-3}, "mu must be at least"),
        ("reduced_hull", {"intercept": False}, "needs an intercept"),
        ("robust_soft_margin", {}, "rho"),
        ("robust_soft_margin", {"rho": np.ones(60)}, r"row \(60, 1\)"),
        ("robust_soft_margin", {"rho": [1, -1, 1]}, "negative .* column 1"),
        ("robust_soft_margin", {"rho": [1, 1, 1], "uncertainty": "sphere"}, "use an ellipsoid"),
    ],
)
def test_bad_parameters_are_named(name, options, message):
    with pytest.raises(rs.InputError, match=message):
        rs.solve(name, DATA, **options)


def test_a_built_problem_can_be_extended():
    problem = rs.build("soft_margin", DATA)
    w = problem.var_dict["w"]
    assert cp.Problem(problem.objective, [*problem.constraints, w[0] == 0]).solve("CLARABEL") > problem.solve(
        "CLARABEL"
    )


@pytest.mark.parametrize("name", rs.names())
def test_describe_shows_both_sides(name):
    text = rs.describe(name)
    assert "min " in text and "max " in text and ("parameters" in text) == bool(catalogue.lookup(name).defaults)


def test_a_named_solver_is_reported_as_it_is():
    with pytest.warns(rs.AccuracyWarning, match="optimum lies between"):
        answer = rs.solve("soft_margin", DATA, solver="SCS", solver_options={"max_iters": 10})
    assert (answer.status, answer.solver) == ("inaccurate", "scs")
    assert answer.certificate.lower <= rs.solve("soft_margin", DATA).objective <= answer.certificate.upper


def test_a_false_claim_of_infeasibility_is_not_passed_on():
    pytest.importorskip("ecos")
    with pytest.warns(rs.AccuracyWarning):
        answer = rs.solve("hard_margin", breast_cancer(), solver="ecos")
    assert answer.status == "inaccurate" and answer.certificate.lower <= 292126013.46


def ridge_primal(data, *, C=1.0):
    w, b = cp.Variable(data.p, name="w"), cp.Variable(name="b")
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum_squares(data.y - data.X @ w - b)))


def ridge_dual(data, *, C=1.0):
    alpha = cp.Variable(data.n, name="alpha")
    value = data.y @ alpha - cp.sum_squares(alpha) / (4 * C) - cp.sum_squares(data.X.T @ alpha) / 2
    return cp.Problem(cp.Maximize(value), [cp.sum(alpha) == 0])


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setattr(catalogue, "_by_name", dict(catalogue._by_name))


def test_a_users_formulation_gets_a_gap(registry):
    rs.register(rs.Formulation("ridge", ridge_primal, ridge_dual))
    answer, expected = rs.solve("ridge", DATA, C=2), rs.solve("erm", DATA, loss="squared", C=2)
    assert "ridge" in rs.names() and answer.status == "optimal"
    assert answer.certificate.proved
    assert answer.objective == pytest.approx(expected.objective) and answer.w == pytest.approx(expected.w)
    assert set(answer.predict(DATA)) == {-1, 1}
    assert rs.certify("ridge", DATA, w=answer.w, b=answer.b, C=2).ok
    assert not rs.certify("ridge", DATA, w=answer.w * 1.1, b=answer.b, C=2).ok


def test_built_in_names_cannot_be_replaced(registry):
    with pytest.raises(rs.InputError, match="built-in"):
        rs.register(rs.Formulation("box", ridge_primal))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(40, 3), (12, 300)])
def test_verify_on_separable_data(shape, intercept):
    report = rs.verify(rs.Dataset(*separable(0, *shape)), intercept=intercept)
    assert report.ok and report.separable and len(report.identities) >= 12
    assert "Verified." in repr(report) and "FAILS" not in report._repr_html_()


def test_verify_on_inseparable_data_shows_that_and_the_soft_forms():
    report = rs.verify(DATA, C=3)
    assert report.ok and report.separable is False and "in both hulls" in repr(report)
    assert any("reduced_hull = " in identity.name for identity in report.identities)
    assert any("w is 0" in reason for reason in rs.verify(XOR).skipped)


def test_verify_on_raw_breast_cancer():
    report = rs.verify(breast_cancer())
    assert report.ok and report.separable


def test_verify_can_fail():
    report = rs.verify(DATA)
    report.identities.append(Identity("1 = 1.00001", (1, 1), (1.00001, 1.00001)))
    assert not report.ok and "FAILS" in repr(report)
    assert not rs.verify(DATA, time_limit=1e-9).ok


@pytest.mark.parametrize(("model_gap", "words"), [(1e-3, "within 1.0e-03 of"), (0.0, "breaks a constraint")])
def test_the_warning_says_what_rounding_the_plane_costs(model_gap, words):
    answer = rs.solve("feasibility", rs.Dataset([[0.0], [1.0]], [0, 1]))
    with pytest.warns(rs.AccuracyWarning, match=words):
        warn_of_shortfall(replace(answer, certificate=replace(answer.certificate, model_gap=model_gap)))
