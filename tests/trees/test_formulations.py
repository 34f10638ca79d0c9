"""A formulation that is only a primal, and constraints on a built-in one: predicting, saving, checking and drawing."""

import pickle
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

import robustsep as rs
from robustsep.formulations import catalogue
from tests.support.problems import overlapping, regression, separable, three_classes

pytestmark = pytest.mark.filterwarnings("error::robustsep.AccuracyWarning")
IRIS = rs.load("iris", classes=["versicolor", "virginica"])
MIXED, APART = rs.Dataset(*overlapping()), rs.Dataset(*separable())


def svm(scores, intercept="b"):
    def primal(data, *, C=1.0):
        w, b = cp.Variable(data.p, name="w"), cp.Variable(name=intercept)
        hinge = cp.pos(1 - cp.multiply(data.y, scores(data.X, w, b)))
        return cp.Problem(cp.Minimize(cp.norm(w) + C * cp.sum(hinge)))

    return rs.Formulation("mine", primal)


PLAIN = svm(lambda X, w, b: X @ w + b)
MINUS = svm(lambda X, w, b: X @ w - b)
SCORED = replace(MINUS, scores=lambda X, v: X @ v["w"] - v["b"])


@pytest.fixture(autouse=True)
def registry(monkeypatch):
    monkeypatch.setattr(catalogue, "_by_name", dict(catalogue._by_name))


def accuracy(answer):
    return (answer.predict(IRIS) == IRIS.y).mean()


@pytest.mark.parametrize("formulation", [PLAIN, SCORED, svm(lambda X, w, b: 2 * (b + w @ sp.csr_array(X).T))])
def test_a_users_formulation_predicts(formulation):
    answer = rs.solve(formulation, IRIS)
    assert answer.status == "optimal" and answer.certificate.proved and accuracy(answer) > 0.95


@pytest.mark.parametrize(
    "formulation",
    [
        MINUS,
        svm(lambda X, w, b: X @ w + b, intercept="b0"),
        svm(lambda X, w, b: X @ w + 10 * b),
        svm(lambda X, w, b: (X - X.mean(axis=0)) @ w + b),
        svm(lambda X, w, b: X @ w + b + X[:, 0] ** 2 * cp.Variable()),
        svm(lambda X, w, b: -(X @ w + b)),
    ],
)
def test_scores_that_are_not_the_planes_are_refused(formulation):
    answer = rs.solve(formulation, IRIS)
    assert answer.status == "optimal" and "w" in answer.variables
    with pytest.raises(rs.NoModelError, match="scores="):
        answer.predict(IRIS)


def test_a_regression_must_aim_at_y():
    def primal(data, *, shift=0.0):
        w, b = cp.Variable(data.p, name="w"), cp.Variable(name="b")
        return cp.Problem(cp.Minimize(cp.norm_inf(data.X @ w + b - data.y - shift)))

    minimax, data = rs.Formulation("minimax", primal, task="regression"), rs.Dataset(*regression())
    answer = rs.solve(minimax, data)
    assert abs(answer.predict(data) - data.y).max() == pytest.approx(answer.objective)
    assert rs.solve(minimax, data, shift=1.0).model is None


def test_a_plane_is_found_even_where_nothing_is_proved():
    def primal(data):
        built = PLAIN.primal(data)
        return cp.Problem(built.objective, [cp.norm(built.var_dict["w"], 3) <= 9])

    with pytest.warns(rs.AccuracyWarning):
        assert accuracy(rs.solve(rs.Formulation("cubes", primal), IRIS)) > 0.95


@pytest.mark.parametrize("formulation", [PLAIN, SCORED])
def test_a_saved_answer_predicts_and_is_checked_without_a_solver(formulation, tmp_path, monkeypatch):
    answer, path = rs.solve(formulation, IRIS, C=2), tmp_path / "mine.rsep"
    answer.save(path)
    monkeypatch.setattr("clarabel.DefaultSolver", None)
    with pytest.raises(rs.InputError, match="Register it"):
        rs.check(path, IRIS)
    assert rs.check(answer, IRIS).ok and rs.check(path, IRIS, formulation=formulation, exact=True).ok
    rs.register(formulation)
    loaded = rs.load_solution(path)
    assert rs.check(path, IRIS).proved and (loaded.predict(IRIS) == answer.predict(IRIS)).all()
    moved = {name: value + 0.1 for name, value in loaded.variables.items()}
    part = {"w": moved["w"]} if formulation is PLAIN else {"variables": moved}
    for changes in ({"variables": moved}, {"model": replace(loaded.model, **part)}, {"params": {"C": 3}}):
        assert not rs.check(replace(loaded, **changes), IRIS).ok


def test_the_answer_to_a_cvxpy_problem_is_saved_and_checked(tmp_path):
    def make(total):
        x = cp.Variable(3)
        return cp.Problem(cp.Minimize(cp.norm(x)), [(cp.sum(x) == total).set_label("total")])

    answer = rs.solve(make(3))
    answer.save(tmp_path / "a.rsep")
    assert rs.load_solution(tmp_path / "a.rsep").multipliers == pickle.loads(pickle.dumps(answer)).multipliers
    assert rs.check(tmp_path / "a.rsep", make(3)).ok and not rs.check(tmp_path / "a.rsep", make(4)).ok


@pytest.mark.parametrize("formulation", [PLAIN, SCORED])
def test_a_users_formulation_is_cross_validated_and_drawn(formulation):
    assert rs.cross_validate(formulation, IRIS, C=[0.01, 1], cv=3).best_params == {"C": 1}
    assert rs.solve(formulation, rs.Dataset(IRIS.X[:, 2:], IRIS.y)).plot().collections


def test_a_shadow_price_is_the_rate_at_which_the_optimum_moves():
    def solved(total):
        return rs.solve("soft_margin", IRIS, constraints=lambda w, b: [(cp.sum(w) >= total).set_label("total")])

    answer = solved(6)
    assert answer.w.sum() == pytest.approx(6) and answer.certificate.proved and accuracy(answer) > 0.9
    assert answer.multipliers["total"] == pytest.approx((solved(6.001).objective - answer.objective) / 0.001, rel=1e-2)
    assert answer.alpha == pytest.approx(answer.multipliers["margin"], abs=1e-6) and 0 < len(answer.support) < 50
    assert "price of total" in repr(answer) and "total: feasibility" in repr(answer.certificate)


PLANES = {
    **{name: (APART, {}) for name in ("feasibility", "hard_margin", "sphere", "box")},
    **{name: (MIXED, {}) for name in ("soft_margin", "slack_lp", "erm", "wasserstein", "minimax_probability")},
    "robust_soft_margin": (MIXED, {"uncertainty": "budget", "rho": 0.1, "budget": 1.5}),
    "svr": (rs.Dataset(*regression()), {}),
    "multiclass": (rs.Dataset(*three_classes()), {"loss": "multinomial"}),
}


@pytest.mark.parametrize("name", PLANES)
def test_bounds_and_constraints_agree_on_every_plane(name, tmp_path):
    data, params = PLANES[name]
    free = rs.solve(name, data, **params)
    upper = np.full(data.p, np.inf)
    upper[0] = np.max(free.w[..., 0]) - 0.02 * abs(free.w).max()
    bounded = rs.solve(name, data, bounds=(-np.inf, upper), **params)

    def constraints(w, b):
        return w.T[0] <= upper[0]

    constrained = rs.solve(name, data, constraints=constraints, **params)
    assert bounded.status == constrained.status == "optimal" and (bounded.w <= upper).all()
    assert bounded.objective == pytest.approx(constrained.objective, rel=2e-6) and bounded.objective >= free.objective
    assert (bounded.radius is None) == (free.radius is None) and constrained.plot().collections
    for answer, given in ((bounded, {}), (constrained, {"constraints": constraints})):
        answer.save(tmp_path / "a.rsep")
        assert rs.check(tmp_path / "a.rsep", data, **given).ok
    with pytest.raises(rs.InputError, match="same constraints"):
        rs.check(tmp_path / "a.rsep", data)


def test_constraints_hold_in_every_part_of_many_classes(tmp_path):
    def constraints(w, b):
        return [(cp.sum(w) == 0).set_label("level")]

    data = rs.load("iris")
    answer = rs.solve("soft_margin", data, constraints=constraints)
    assert (
        answer.status == "optimal" and abs(answer.W.sum(axis=1)).max() < 1e-9 and "level" in answer.parts[0].multipliers
    )
    answer.save(tmp_path / "a.rsep")
    assert rs.check(tmp_path / "a.rsep", data, constraints=constraints).ok
    assert (
        rs.cross_validate("soft_margin", IRIS, C=[0.1, 1], cv=2, constraints=constraints).best_solution.w.sum() < 1e-9
    )


def test_constraints_that_leave_no_plane_are_infeasible():
    answer = rs.solve("hard_margin", APART, bounds=(0, 0))
    assert answer.status == "infeasible" and answer.model is None and {"margin", "lower"} <= answer.witness.keys()
    assert rs.check(answer, APART).ok and answer.plot().collections


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("convex_hull", {"bounds": (0, 1)}, "hulls' points"),
        ("kernel_svm", {"constraints": lambda w, b: []}, "kernel's space"),
        ("enclosing_ball", {"bounds": (0, 1)}, "no variable named w"),
        ("soft_margin", {"constraints": []}, "must be a function"),
        ("soft_margin", {"constraints": lambda w, b: [True]}, "not bool"),
        ("soft_margin", {"constraints": lambda w, b: [cp.norm(w) >= 1]}, "not convex"),
        ("soft_margin", {"constraints": lambda u: []}, "takes w and b"),
        ("minimax_probability", {"constraints": lambda w, b: [b >= 0]}, "b is not a variable"),
        ("sphere", {"bounds": (1, 0)}, "no room"),
        ("wasserstein", {"loss": "squared_hinge"}, "Unknown wasserstein loss"),
    ],
)
def test_what_makes_no_sense_is_refused(name, given, message):
    with pytest.raises(rs.InputError, match=message):
        rs.solve(name, APART, **given)


def test_certify_judges_a_plane_beside_the_best_slacks():
    answer = rs.solve("wasserstein", IRIS, rho=0.01)
    assert rs.certify("wasserstein", IRIS, w=answer.w, b=answer.b, rho=0.01).ok
    assert not rs.certify("wasserstein", IRIS, w=answer.w, b=answer.b + 0.5, rho=0.01).ok


def test_wasserstein_without_flips_is_a_norm_penalty():
    robust = rs.solve("wasserstein", IRIS, rho=0.01)
    assert robust.objective == pytest.approx(rs.solve(PLAIN, IRIS).objective / 100)
    assert rs.solve("wasserstein", IRIS, rho=0.01, kappa=0.1).objective > robust.objective * 1.01


def test_the_minimax_machine_on_a_line():
    answer = rs.solve("minimax_probability", rs.Dataset([[-1.0], [1], [6], [10]], [0, 0, 1, 1]))
    assert answer.objective == pytest.approx(3 / 8) and answer.variables["accuracy"] == pytest.approx(64 / 73)
    assert -answer.b / answer.w[0] == pytest.approx(8 / 3)


def test_the_enclosing_ball_of_a_right_triangle():
    X = np.array([[0.0, 0], [8, 0], [0, 6], [3, 3]])
    answer = rs.solve("enclosing_ball", rs.Dataset(X))
    assert answer.radius == pytest.approx(5) and answer.variables["centre"] == pytest.approx([4, 3], abs=1e-3)
    assert answer.predict(np.r_[X, [[9, 9]]]).tolist() == [1, 1, 1, 1, -1] and answer.plot().collections
