"""Verdicts against a known construction and against an LP, with the witnesses checked again in Fractions."""

import json
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import linprog

import robustsep as rs
from benchmarks.hard_cases import generate, stored_cases
from robustsep.checker.separation.witnesses import Weights, encloses_cancelling, margins, verdict_of
from robustsep.solvers.run import History, Run
from robustsep.solvers.separation import search
from robustsep.solvers.separation.exact import exact_witnesses

XOR = rs.Dataset([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1])
fractions = np.frompyfunc(lambda v: Fraction(v) if isinstance(v, float) else Fraction(int(v.p), int(v.q)), 1, 1)


def signed(X, y, intercept=True):
    return np.column_stack([X, *[np.ones(len(y))] * intercept]) * np.where(y == y.max(), 1.0, -1.0)[:, None]


def assert_witnessed(answer, X, y, intercept=True):
    Z, witness = fractions(signed(X, y, intercept)), answer.witness
    assert answer.proved
    if answer.verdict != "none":
        exact = Z @ fractions(np.append(witness.exact.w, [witness.exact.b] * intercept))
        assert exact.min() >= 0 < exact.max()
        assert (exact.min() > 0) == (answer.verdict == "strict")
        assert witness.off_plane.tolist() == np.flatnonzero(exact).tolist()
    if answer.verdict != "strict":
        alpha = fractions(witness.exact.alpha)
        assert alpha.min() > 0 and not (alpha @ Z[witness.rows]).any()
        assert len(witness.rows) <= 2 * Z.shape[1] + 1


def off_plane_by_lp(Z):
    """max Σ uᵢ  s.t.  Z d ≥ u,  0 ≤ u ≤ 1."""
    n, p = Z.shape
    bounds = [(None, None)] * p + [(0, 1)] * n
    return np.flatnonzero(
        linprog(np.r_[np.zeros(p), -np.ones(n)], np.c_[-Z, np.eye(n)], np.zeros(n), bounds=bounds).x[p:] > 0.5
    )


@pytest.mark.parametrize("seed", range(60))
def test_generated_data(seed):
    made = generate(seed, most_rows=300, most_features=12)
    answer = rs.separability(rs.Dataset(made.X, made.y))
    assert answer.verdict == made.verdict
    assert_witnessed(answer, made.X, made.y)
    if made.verdict == "weak":
        assert answer.witness.off_plane.tolist() == made.off_plane.tolist()


def test_stored_cases():
    for case in {case.name.split("/")[0]: case for case in stored_cases()}.values():
        assert_witnessed(rs.separability(rs.Dataset(case.X, case.y)), case.X, case.y)


@pytest.mark.parametrize("intercept", [True, False])
def test_small_degenerate_data_agrees_with_an_lp_in_floats_and_in_rationals(intercept):
    rng, seen = np.random.default_rng(1), set()
    for _ in range(120):
        n, p = rng.integers(2, 14), rng.integers(1, 7)
        X = rng.integers(-1, 3, (n, p)) * (rng.random((n, p)) < 0.6) * 1.0
        y = np.r_[0, 1, rng.integers(0, 2, n - 2)]
        Z = signed(X, y, intercept)
        off = off_plane_by_lp(Z)
        verdict = "strict" if len(off) == n else "weak" if len(off) else "none"
        answer = rs.separability(rs.Dataset(sp.csr_array(X) if n % 2 else X, y), intercept=intercept)
        assert answer.verdict == verdict
        assert verdict == "none" or answer.witness.off_plane.tolist() == off.tolist()
        assert_witnessed(answer, X, y, intercept)
        assert verdict_of(Z, *exact_witnesses(Z, intercept, Run(0, History("", False)))) == verdict
        seen.add(verdict)
    assert len(seen) == 3


@pytest.mark.parametrize("seed", range(15))
def test_the_search_in_rationals_decides_alone(seed):
    made = generate(seed, most_rows=100, most_features=6)
    Z = signed(made.X, made.y)
    assert verdict_of(Z, *exact_witnesses(Z, True, Run(0, History("", False)))) == made.verdict


@pytest.mark.parametrize(
    ("X", "y", "verdict"),
    [
        ([[0], [1], [1 + 2**-52], [5]], [0, 0, 1, 1], "strict"),
        ([[0], [1], [1], [5]], [0, 0, 1, 1], "weak"),
        ([[0], [1 + 2**-52], [1], [5]], [0, 0, 1, 1], "none"),
        ([[-1e150], [0], [5e-324], [1e150]], [0, 0, 1, 1], "strict"),
        ([[0.1, 0.3], [0.3, 0.9], [0.2, 0.6]], [0, 0, 1], "strict"),  # in line as decimals, but not as floats
        ([[0, 0]] * 4, [0, 1, 0, 1], "none"),
    ],
)
def test_the_last_digit_counts(X, y, verdict):
    answer = rs.separability(rs.Dataset(X, y))
    assert answer.verdict == verdict
    assert_witnessed(answer, np.array(X, dtype=float), np.array(y))


def test_columns_that_differ_from_a_sum_by_rounding_need_no_search_in_rationals(monkeypatch):
    monkeypatch.setattr(search, "MAX_EXACT_RANK", 0)
    rng = np.random.default_rng(0)
    X, w = rng.normal(size=(600, 20)), rng.normal(size=20)
    X[:, :3] = 0.3 * X[:, 3:6] + X[:, 6:9]
    assert rs.separability(rs.Dataset(X, rng.random(600) < 0.5)).verdict == "none"
    X = rng.normal(size=(600, 20))
    y = np.sign(X @ w)
    X[:300] -= np.outer(X[:300] @ w / (w @ w) - 1e-14 * y[:300], w)
    assert rs.separability(rs.Dataset(X, y)).verdict == "strict"


def test_wide_data():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12, 400)), np.arange(12) % 2
    assert rs.separability(rs.Dataset(X, y)).verdict == "strict"
    assert rs.separability(rs.Dataset(np.r_[X, X], np.r_[y, 1 - y])).verdict == "none"
    weak = rs.separability(rs.Dataset(np.r_[X, X[:1]], np.r_[y, 1]))
    assert (weak.verdict, weak.witness.rows.tolist()) == ("weak", [0, 12])


def words(rng, n, p):
    """Counts with a few common words and many rare ones."""
    return rng.poisson(1.5 / np.arange(1, p + 1) ** 0.9, (n, p)).astype(float)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_texts_filed_twice_agree_with_an_lp(seed, intercept):
    rng = np.random.default_rng(seed)
    X = words(rng, 90, 160)
    X[:30, 8:] = X[0] = 0  # these overlap in the common words
    X, y = np.r_[X, X[80 : 80 + seed]], rng.integers(0, 2, 90 + seed)
    answer = rs.separability(rs.Dataset(sp.csr_array(X) if seed % 2 else X, y), intercept=intercept)
    assert answer.witness.off_plane.tolist() == off_plane_by_lp(signed(X, y, intercept)).tolist()
    assert_witnessed(answer, X, y, intercept)


def test_a_text_past_the_limits_is_decided_by_its_rare_words():
    rng, n = np.random.default_rng(0), 3000
    X = sp.hstack([sp.random_array((n, 2500), density=0.01, rng=rng), sp.eye_array(n)], format="csr")
    y = rng.integers(0, 2, n)
    assert rs.separability(rs.Dataset(X, y)).verdict == "strict"
    answer = rs.separability(rs.Dataset(sp.vstack([X, X[[7]]]), np.r_[y, 1 - y[7]]))
    assert (answer.verdict, answer.witness.rows.tolist(), len(answer.witness.off_plane)) == ("weak", [7, n], n - 1)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("layout", [np.array, sp.csr_array])
def test_past_the_limits_a_plane_is_laid_through_rows_with_both_labels(monkeypatch, layout, intercept):
    monkeypatch.setattr(search, "MAX_RANK", 0)
    X, y = np.random.default_rng(0).normal(size=(40, 160)), np.arange(40) % 2
    X[0] = 0
    for rows in ([0], [0, 1, 1, 2]):
        both = np.r_[X, X[rows]], np.r_[y, 1 - y[rows]]
        answer = rs.separability(rs.Dataset(layout(both[0]), both[1]), intercept=intercept)
        assert answer.verdict == "weak" and len(answer.witness.off_plane) == 40 - len(set(rows))
        assert_witnessed(answer, *both, intercept)
    between = rs.Dataset(layout(np.r_[X, X[[1]] / 2]), np.r_[1, y[1:], 0])
    assert "too large" in repr(rs.separability(between, intercept=intercept))


@pytest.mark.parametrize("scale", [1e150, 1e-300, np.logspace(-20, 20, 160)])
def test_rows_with_both_labels_at_any_scale(scale):
    X, y = np.random.default_rng(0).uniform(-1, 1, (12, 160)) * scale, np.arange(12) % 2
    answer = rs.separability(rs.Dataset(np.r_[X, X[:2]], np.r_[y, 1, 0]))
    assert (answer.verdict, answer.witness.off_plane.tolist()) == ("weak", list(range(2, 12)))


def test_a_long_chain_of_one_sided_features_is_left_to_the_search():
    n = 200
    X, y = np.eye(n) + 100 * np.eye(n, k=1), np.arange(n) % 2
    X, y = np.r_[X / 100 + np.eye(n), np.zeros((2, n))], np.r_[y, 0, 1]
    assert rs.separability(rs.Dataset(sp.csr_array(X), y)).verdict == "weak"


def test_a_rare_category_is_named_though_a_sample_misses_it():
    rng = np.random.default_rng(0)
    town, y = np.r_[2, 2, rng.integers(0, 2, 20_000)], np.r_[1, 1, rng.integers(0, 2, 20_000)]
    X, weights = np.c_[np.eye(3)[town], rng.normal(size=len(y))], np.r_[0, np.ones(len(y) - 1)]
    answer = rs.separability(rs.Dataset(X, y, weights, ["Ayr", "Bath", "<Cork>", "age"]))
    witness = answer.witness
    assert (answer.verdict, witness.features, witness.off_plane.tolist()) == ("weak", ("<Cork>",), [1])
    assert (witness.w.tolist(), witness.b) == ([0, 0, 1, 0], 0)
    assert witness.alpha @ signed(X, y) == pytest.approx(np.zeros(5), abs=1e-12)
    assert "<Cork>" in repr(answer) and "&lt;Cork&gt;" in answer._repr_html_()
    assert json.loads(json.dumps(answer.to_dict()))["witness"]["off_plane"] == [1]


def test_xor_meets_in_the_middle():
    witness = rs.separability(XOR).witness
    assert (witness.point.tolist(), witness.alpha.tolist(), witness.w) == ([0.5, 0.5], [0.5] * 4, None)


def test_the_checker_refuses_false_witnesses():
    Z = signed(np.array([[0.0], [0], [1], [1]]), np.array([0, 1, 1, 1]))
    plane, pair = np.array([1.0, 0]), Weights(np.array([0, 1]), np.ones(2))
    assert verdict_of(Z, plane, pair) == "weak"
    for false in (
        (plane, None),
        (None, pair),  # these rows do not span the others
        (0 * plane, pair),
        (np.array([1, 1e-300]), pair),
        (plane, Weights(pair.rows, np.array([1, 1 + 2**-52]))),
        (plane, Weights(pair.rows, -np.ones(2))),
        (None, Weights(np.arange(4), np.array([1.0, 1, 0, 0]))),
    ):
        assert verdict_of(Z, *false) == "undecided"
    assert not encloses_cancelling(Z, np.array([1, 1, 1e-17, 1e-17]))
    assert encloses_cancelling(signed(XOR.X, XOR.y), np.ones(4))


def test_margins_have_their_exact_signs():
    Z = np.array([[1e16, 1, -1e16], [1e16, 0, -1e16], [0, -1e-200, 0]])
    assert np.sign(margins(Z, np.array([1, 1e-200, 1]))).tolist() == [1, 0, -1]


def test_the_checkers_import_no_solver():
    code = (
        "import sys, robustsep.checker.separation.sets, robustsep.checker.separation.infimum;"
        "print([m for m in sys.modules if m.startswith(('robustsep.solvers', 'cvxpy', 'scipy.optimize'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_time_limit_gives_undecided():
    answer = rs.separability(XOR, time_limit=1e-9)
    assert (answer.verdict, answer.proved, answer.witness) == ("undecided", False, None)
    assert "time limit" in repr(answer)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (XOR.X, {}, "must be a Dataset"),
        (XOR.with_target([0, 1, 2, 2]), {}, "3 classes"),
        (XOR, {"time_limit": 0}, "time_limit"),
        (XOR, {"intercept": "no"}, "intercept"),
        (XOR, {"uncertainty": "box"}, "rho"),
        (XOR, {"uncertainty": "ball", "rho": 1}, "Unknown uncertainty"),
        (XOR, {"rho": -1}, "negative"),
    ],
)
def test_bad_input(data, options, cause):
    with pytest.raises(rs.InputError, match=cause):
        rs.separability(data, **options)


@pytest.mark.parametrize("intercept", [True, False])
def test_overlap_in_many_dense_features_is_proved_in_floats(intercept):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1500, 420)), rng.choice([-1, 1], 1500)
    answer = rs.separability(rs.Dataset(X, y), intercept=intercept)
    assert answer.verdict == "none" and answer.witness.exact.alpha.min() > 0
    assert abs((answer.witness.alpha * y) @ X).max() < 1e-15
    hard = rs.solve("box", rs.Dataset(X, y), intercept=intercept)
    assert hard.status == "infeasible" and hard.certificate.proved
    assert ("both hulls" in repr(hard.witness)) == intercept
    assert rs.separability(rs.Dataset(X, X[:, 0] > 0), intercept=intercept).verdict == "strict"
    X[1:, 0] = 0  # one row alone has the first feature, so a plane can leave that row off it
    assert rs.separability(rs.Dataset(X[:600, :160], y[:600]), intercept=intercept).verdict == "weak"
