"""One table of problems, and the laws that every formulation obeys."""

import functools
from dataclasses import dataclass

import numpy as np
import pytest
import scipy.sparse as sp
from robustsep.formulations.catalogue import BUILT_IN, lookup

import robustsep as rs
from robustsep.atoms.losses import LOSSES
from tests.support.problems import overlapping, regression, separable, three_classes

pytestmark = pytest.mark.filterwarnings("error::robustsep.AccuracyWarning")

CELLS = np.random.default_rng(1).uniform(0, 0.2, (60, 3)) * [1, 1, 0]
SETS = {
    "box": {"rho": 0.1},
    "box by feature": {"rho": [0.1, 0.0, 0.2]},
    "box by row": {"rho": CELLS[:, :1]},
    "lopsided box": {"rho_below": CELLS, "rho_above": [0.05, 0.1, 0.0]},
    "sphere": {"uncertainty": "sphere", "rho": 0.1},
    "sphere by row": {"uncertainty": "sphere", "rho": CELLS[:, :1]},
    "ellipsoid": {"uncertainty": "ellipsoid", "rho": [0.1, 0.0, 0.2]},
    "ellipsoid by cell": {"uncertainty": "ellipsoid", "rho": CELLS},
    "budget": {"uncertainty": "budget", "rho": [0.1, 0.3, 0.2], "budget": 1.5},
    "budget by row": {"uncertainty": "budget", "rho": CELLS[:, :1], "budget": 2},
    "budget by cell": {"uncertainty": "budget", "rho": CELLS, "budget": 1},
    "covariance": {"uncertainty": "ellipsoid", "rho": 0.1, "covariance": ((2, 1, 0), (1, 3, -1), (0, -1, 1))},
}
BOUNDS = ((0, -np.inf, 0.05), (0.3, -0.02, np.inf))
GROUPS = {"penalty": "group_lasso", "feature_groups": (0, 1, 1)}
TABLE = [
    *((name, separable, {}) for name in ("feasibility", "hard_margin", "sphere", "box", "convex_hull")),
    ("convex_hull", separable, {"norm": np.inf}),
    ("slack_lp", overlapping, {}),
    ("soft_margin", overlapping, {"C": 2.0}),
    ("reduced_hull", overlapping, {"mu": 0.047}),
    ("reduced_hull", overlapping, {"mu": 0.047, "norm": np.inf}),
    ("svr", regression, {"epsilon": 0.3}),
    *(
        ("erm", regression if loss.is_regression else overlapping, {"loss": loss.name, "penalty": penalty})
        for loss in LOSSES.makers.values()
        for penalty in ("l2", "l1", "elastic_net", None)
    ),
    ("erm", overlapping, GROUPS | {"C": 0.2}),
    ("erm", overlapping, GROUPS | {"loss": "logistic", "bounds": BOUNDS}),
    *((name, overlapping, {"bounds": BOUNDS}) for name in ("soft_margin", "slack_lp")),
    ("erm", overlapping, {"loss": "squared_hinge", "penalty": "l1", "bounds": (0, np.inf)}),
    ("erm", regression, {"loss": "squared", "penalty": None, "bounds": (0, 1)}),
    ("erm", regression, {"loss": "quantile", "quantile": 0.1, "bounds": (0, np.inf)}),
    ("erm", regression, {"loss": "huber", "delta": 0.2, "penalty": "group_lasso"}),
    ("svr", regression, {"bounds": (-0.5, 0.5)}),
    ("multiclass", three_classes, {"loss": "multinomial", "penalty": "group_lasso"}),
    ("multiclass", three_classes, {"penalty": "group_lasso"}),
    *(
        ("robust_soft_margin", overlapping, SETS[sets] | more)
        for sets in ("box", "ellipsoid", "budget", "covariance")
        for more in (GROUPS, {"bounds": BOUNDS}, {"penalty": "l1", "loss": "logistic"})
    ),
    *(("robust_soft_margin", overlapping, sets) for sets in SETS.values()),
    *(
        ("robust_soft_margin", overlapping, SETS[sets] | {"loss": loss, "penalty": penalty})
        for sets, loss, penalty in [
            ("sphere", "squared_hinge", "l1"),
            ("lopsided box", "logistic", "l2"),
            ("ellipsoid", "logistic", "elastic_net"),
            ("box", "squared_hinge", "l1"),
        ]
    ),
    *(
        ("multiclass", three_classes, {"loss": loss, "penalty": penalty})
        for loss in ("crammer_singer", "multinomial")
        for penalty in ("l2", "l1", "nuclear")
    ),
    ("kernel_svm", overlapping, {}),
    ("kernel_svm", overlapping, {"kernel": "poly", "coef0": 1.0, "degree": 2}),
    ("kernel_svr", regression, {}),
    ("one_class", overlapping, {"nu": 0.3}),
    ("wasserstein", overlapping, {"rho": 0.02, "kappa": 2.0}),
    ("wasserstein", overlapping, {"loss": "logistic"}),
    ("minimax_probability", overlapping, {}),
    ("enclosing_ball", overlapping, {}),
    ("sphere", separable, {"bounds": (-9, 9)}),
]


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    X: np.ndarray
    y: np.ndarray
    params: dict

    @property
    def data(self):
        return rs.Dataset(self.X, self.y)

    @functools.cached_property
    def answer(self):
        return rs.solve(self.name, self.data, **self.params)

    def __repr__(self):
        return "-".join([self.name, *(f"{k}={v if np.ndim(v) == 0 else np.shape(v)}" for k, v in self.params.items())])


def cases():
    for name, make, params in TABLE:
        yield Case(name, *make(), params)
        if "intercept" in lookup(name).defaults and name != "reduced_hull":
            yield Case(name, *make(), params | {"intercept": False})


@pytest.fixture(params=list(cases()), ids=repr)
def case(request):
    return request.param


def close(value, case):
    return value == pytest.approx(case.answer.objective, rel=2e-6, abs=0)


def with_a_plane(case):
    if case.name == "enclosing_ball":
        pytest.skip("certify judges a plane; tests/trees judges any variables")
    return case.answer


def test_the_table_has_every_formulation():
    assert {name for name, _, _ in TABLE} == {formulation.name for formulation in BUILT_IN}


def test_the_answer_is_proved_in_floats_and_in_rationals(case):
    answer = case.answer
    assert answer.status == "optimal" and answer.certificate.proved
    assert answer.certificate.lower <= answer.objective <= answer.certificate.upper
    exact = rs.solve(case.name, case.data, exact=True, **case.params).certificate
    assert exact.ok and exact.proved and exact.exact
    assert max(exact.lower, answer.certificate.lower) <= min(exact.upper, answer.certificate.upper)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("side", ["primal", "dual"])
def test_both_builders_have_the_certified_value(case, side):
    value = rs.build(case.name, case.data, side=side, **case.params).solve(solver="CLARABEL")
    assert value == pytest.approx(case.answer.objective, rel=2e-6, abs=1e-7)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
def test_the_derived_dual_agrees_with_the_written_one(case):
    derived = rs.dual(rs.build(case.name, case.data, **case.params))
    assert derived.solve(solver="CLARABEL") == pytest.approx(case.answer.objective, rel=2e-6, abs=1e-7)


@pytest.mark.parametrize("solver", ["ecos", "scs", "clarabel"])
def test_general_solvers_agree(case, solver):
    if solver == "ecos":
        pytest.importorskip("ecos")
        if case.params.get("penalty") == "nuclear":
            with pytest.raises(rs.InputError, match="clarabel, scs can"):
                rs.solve(case.name, case.data, solver=solver, **case.params)
            return
    answer = rs.solve(case.name, case.data, solver=solver, **case.params)
    assert (answer.status, answer.solver) == ("optimal", solver)
    assert close(answer.objective, case)


def test_dense_equals_sparse(case):
    assert close(rs.solve(case.name, rs.Dataset(sp.csr_array(case.X), case.y), **case.params).objective, case)


def test_a_weight_equals_repetition(case):
    weights = np.random.default_rng(2).integers(0, 4, len(case.y))
    rows = np.repeat(np.arange(len(case.y)), weights)
    repeated_params = {k: v[rows] if k.startswith("rho") and np.ndim(v) == 2 else v for k, v in case.params.items()}
    weighted = rs.solve(case.name, rs.Dataset(case.X, case.y, weights), **case.params)
    repeated = rs.solve(case.name, rs.Dataset(case.X[rows], case.y[rows]), **repeated_params)
    assert weighted.objective == pytest.approx(repeated.objective, rel=2e-6)
    if case.name != "minimax_probability":  # which sees only the classes' moments
        assert len(weighted.alpha) == len(weights) and weights[weighted.support].all()


def test_the_checker_accepts_the_answer_and_rejects_a_spoiled_one(case):
    answer = with_a_plane(case)
    is_kernel = "kernel" in answer.params
    point = {"b": answer.b, "alpha": answer.alpha} | ({} if is_kernel else {"w": answer.w})
    assert rs.certify(case.name, case.data, **point, **case.params).ok
    part = "alpha" if is_kernel else "w"
    noise = np.random.default_rng(3).normal(size=point[part].shape)
    spoiled = rs.certify(case.name, case.data, **point | {part: point[part] * noise}, **case.params)
    assert not spoiled.ok
    assert spoiled.lower <= answer.certificate.upper and answer.certificate.lower <= spoiled.upper


def test_weak_duality_holds_for_any_point(case):
    answer, rng = with_a_plane(case), np.random.default_rng(4)
    for scale in (1e-6, 1e-2, 1.0):

        def moved(value, scale=scale):
            return None if value is None else value + scale * rng.normal(size=np.shape(value))

        point = {"alpha": moved(answer.alpha), "b": moved(answer.b) * case.params.get("intercept", True)}
        point |= {} if "kernel" in answer.params else {"w": moved(answer.w)}
        bounds = rs.certify(case.name, case.data, **point, **case.params)
        assert bounds.lower <= answer.certificate.upper and answer.certificate.lower <= bounds.upper


def test_verify_compares_the_two_sides(case):
    report = rs.verify(case.data, case.name, **case.params)
    assert report.ok
    assert len(report.identities) == (case.name != "feasibility"), report


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize(
    "name", ["slack_lp", "hard_margin", "soft_margin", "sphere", "box", "convex_hull", "reduced_hull", "svr"]
)
def test_multipliers_are_the_other_sides_variables(name):
    make, params = next((make, params) for other, make, params in TABLE if other == name)
    sides = [rs.build(name, rs.Dataset(*make()), side=side, **params) for side in ("primal", "dual")]
    for side in sides:
        side.solve(solver="CLARABEL", tol_gap_rel=1e-12, tol_gap_abs=1e-12, tol_feas=1e-12)
    pairs, compared = lookup(name).multipliers, set()
    for side, other in (sides, sides[::-1]):
        for constraint in side.constraints:
            if pairs.get(constraint.label) in other.var_dict:
                assert constraint.dual_value == pytest.approx(other.var_dict[pairs[constraint.label]].value, abs=1e-4)
                compared.add(constraint.label)
    assert compared == set(pairs)
