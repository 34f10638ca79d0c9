"""Dask data with no cluster: the passes, the answers, and what is refused."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dask
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import robustsep as rs
from robustsep.checker.products import correlations_with_sizes, scores_with_sizes
from robustsep.data import remote
from robustsep.data.arrays import dense
from robustsep.operators import dask_rows
from robustsep.operators.rows import rows_of

da = pytest.importorskip("dask.array", reason="Dask is not installed")
dd = pytest.importorskip("dask.dataframe", reason="Dask's data frames are not installed")


@pytest.fixture
def fetched(monkeypatch):
    """The size of each set of rows that is fetched. No matrix counts as small enough to fetch whole."""
    sizes, take = [], dask_rows.DaskRows.take
    monkeypatch.setattr(dask_rows, "MAX_FETCHED_WHOLE", 0)
    monkeypatch.setattr(dask_rows.DaskRows, "take", lambda self, i: sizes.append(len(i)) or take(self, i))
    return sizes


@pytest.mark.parametrize("seed", range(4))
def test_every_pass_agrees_with_the_local_one(seed, monkeypatch):
    monkeypatch.setattr(remote, "BYTES_AT_ONCE", 200)  # several rounds of tasks
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(60, 6)) * (rng.random((60, 6)) < 0.5)).astype([float, np.float32][seed // 2])
    heights = tuple(np.diff([0, 0, *np.sort(rng.integers(60, size=6)), 60]).tolist())
    held = da.from_array(X, (heights, (4, 2))).map_blocks([np.asarray, sp.csc_matrix][seed % 2])
    ours, local = rows_of(rs.Dataset(held).X), rows_of(rs.Dataset(X).X)
    w, a, chosen = rng.normal(size=6), rng.random(60), rng.integers(60, size=20)
    calls = {"dot": [w], "tdot": [a], "gram": [a], "gram_dot": [a, w], "gram_diagonal": [a], "take": [chosen]}
    for name, arguments in calls.items():
        assert np.allclose(dense(getattr(ours, name)(*arguments)), getattr(local, name)(*arguments)), name
    assert ours.is_sparse == bool(seed % 2)
    assert np.allclose(scores_with_sizes(ours, w)[:2], [X @ w, abs(X) @ abs(w)])
    assert (scores_with_sizes(ours, w)[2] == (np.count_nonzero(X, axis=1) if seed % 2 else 6)).all()
    v, sizes, additions = correlations_with_sizes(ours, a)
    assert np.allclose([v, sizes], [a @ X, a @ abs(X)]) and additions > max(heights)


@pytest.mark.parametrize(
    ("name", "labels", "params"),
    [
        ("hard_margin", 2, {"intercept": False, "shift": -3}),
        ("sphere", 2, {}),
        ("box", 2, {}),
        ("convex_hull", 2, {"norm": np.inf}),
        ("reduced_hull", 1, {"mu": 2e-4}),
        ("soft_margin", 1, {"C": 0.1}),
        ("erm", 1, {"loss": "squared_hinge"}),
        ("svr", 1, {}),
        ("robust_soft_margin", 1, {"uncertainty": "sphere", "rho": 0.1}),
    ],
)
def test_the_answer_is_that_in_memory_from_few_rows_and_passes(tall, fetched, name, labels, params):
    params = dict(params)
    X, y = tall[0] + params.pop("shift", 0), tall[labels]
    weights = np.random.default_rng(1).choice([0, 1, 1, 1, 2], len(y))
    data = rs.Dataset(da.from_array(X, 6000), da.from_array(y, 7000), da.from_array(weights, 9000))
    solution, local = rs.solve(name, data, **params), rs.solve(name, rs.Dataset(X, y, weights), **params)
    assert solution.status == "optimal" and solution.certificate.proved
    assert solution.objective == pytest.approx(local.objective, rel=2e-6)
    assert data.X.passes <= 30 and max(fetched) < len(y) / 2
    assert rs.check(solution, rs.Dataset(X, y, weights)).ok


def test_a_smooth_robust_loss_fetches_no_rows(tall, fetched):
    X, y = tall[0][:400], tall[1][:400]
    params = {"loss": "logistic", "rho_below": 0.1, "rho_above": np.full(X.shape, 0.05)}
    solution, local = (
        rs.solve("robust_soft_margin", rs.Dataset(rows, y), **params) for rows in (da.from_array(X, 200), X)
    )
    assert solution.status == "optimal" and not fetched
    assert solution.objective == pytest.approx(local.objective, rel=2e-6)


@pytest.mark.parametrize("name", ["hard_margin", "box", "convex_hull"])
def test_one_row_in_the_last_block_makes_the_hulls_meet(tall, fetched, name):
    X, y = tall[0].copy(), tall[2].copy()
    X[-1], y[-1] = X[y > 0].mean(axis=0), -1
    solution = rs.solve(name, rs.Dataset(da.from_array(X, 6000), y))
    assert solution.status == ("optimal" if name == "convex_hull" else "infeasible")
    witness = solution.witness
    assert solution.certificate.proved and len(y) - 1 in witness.rows
    for side in (witness.signs > 0, witness.signs < 0):
        assert np.allclose(witness.weights[side] @ X[witness.rows[side]], witness.point)


def test_frames_predict_save_and_check(tall, tmp_path):
    X, y, _ = tall
    table = pd.DataFrame(X, columns=list("abcde")).assign(kind=np.where(y > 0, "yes", "no"))
    frame = dd.from_pandas(table, npartitions=3)
    frame, table = frame[frame.a > 2], table[table.a > 2]  # its blocks have unknown lengths
    data, local = (rs.Dataset(t.drop(columns="kind"), t.kind) for t in (frame, table))
    solution = rs.solve("erm", data, loss="logistic")
    assert data.feature_names == tuple("abcde") and np.array_equal(data.in_memory().X, local.X)
    assert np.array_equal(solution.predict(frame[list("edcba")]), solution.predict(local))
    solution.save(path := tmp_path / "model")
    assert rs.check(path, data).ok and rs.check(path, local).ok
    assert not rs.check(path, rs.Dataset(frame.drop(columns="kind") + 1e-9, frame.kind)).ok
    assert not rs.certify("erm", data, w=1.1 * solution.w, b=solution.b, loss="logistic").ok


def test_rows_and_labels_come_from_one_reading_of_a_frame():
    table, reads = pd.DataFrame({"a": np.arange(40.0), "key": np.arange(40) % 7}), []
    frame = dd.from_pandas(table, npartitions=4).shuffle("key", shuffle_method="tasks")
    frame = frame.map_partitions(lambda part: reads.append(1) or part.assign(b=-part.a), meta=table.assign(b=0.0))
    reads.clear()
    data = rs.Dataset(frame[["a"]], frame.b, frame.key)
    assert len(reads) == 4
    assert np.array_equal(data.in_memory().X[:, 0], -data.y) and np.array_equal(-data.y % 7, data.sample_weight)


def test_a_kernel_model_predicts_rows_that_dask_holds(tall):
    X, y, _ = tall
    solution = rs.solve("kernel_svm", rs.Dataset(X[:60], y[:60]))
    assert np.allclose(solution.decision_function(da.from_array(X[:99], 40)), solution.decision_function(X[:99]))


def test_exact_arithmetic_on_small_data(tall):
    data = rs.Dataset(da.from_array(tall[0][:50], 20), tall[1][:50])
    solution = rs.solve("soft_margin", data, exact=True)
    assert solution.certificate.ok and solution.certificate.exact and rs.check(solution, data).ok


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("value", "words"), [(np.nan, "missing value"), (-np.inf, "infinite value")])
def test_a_bad_value_is_named_by_row_and_column(layout, value, words):
    X = np.ones((30, 3))
    X[23, 2] = X[29, 0] = value
    with pytest.raises(rs.InputError, match=f"{words}.* in row 23, column 2"):
        rs.Dataset(da.from_array(X, (7, 2)).map_blocks(layout))


def test_other_bad_input():
    X, frame = da.ones((6, 2), chunks=3), pd.DataFrame({"a": range(6), "b": [*"1234", "x", "6"]})
    for arguments, words in [
        ([dd.from_pandas(frame, npartitions=2)], r"'x', which is not a number, in row 4, column 1 \('b'\)"),
        ([X, da.ones(5)], "6 rows, but y has 5"),
        ([X, X], "one entry for each row"),
        ([X, da.from_array(np.array([0, 1, 0, 1, np.nan, 1]), 2)], "label .* in row 4"),
        ([X, None, -da.ones(6)], "negative"),
        ([X[:, 0]], r"shape is \(6,\)"),
        ([X[X[:, 0] > 1]], "no rows"),
        ([X.astype(complex)], "real numbers"),
    ]:
        with pytest.raises(rs.InputError, match=words):
            rs.Dataset(*arguments)


@pytest.mark.parametrize("change", [np.random.permutation, lambda block: block + np.random.random()])
def test_rows_that_change_between_passes_are_noticed(tall, change):
    data = rs.Dataset(da.from_array(tall[0], 8000).map_blocks(change, dtype=float), tall[1])
    with pytest.raises(rs.InputError, match="has changed"):
        rs.solve("soft_margin", data)


REFUSED = {
    "named solver": lambda data: rs.solve("soft_margin", data, solver="clarabel"),
    "exact": lambda data: rs.solve("soft_margin", data, exact=True),
    "kernel": lambda data: rs.solve("kernel_svm", data),
    "one class": lambda data: rs.solve("one_class", data),
    "multiclass": lambda data: rs.solve("multiclass", data),
    "slack_lp": lambda data: rs.solve("slack_lp", data),
    "l1": lambda data: rs.solve("erm", data, penalty="l1"),
    "no penalty": lambda data: rs.solve("erm", data, loss="logistic", penalty=None),
    "bars on Dask": lambda data: rs.solve("robust_soft_margin", data, rho=da.ones((data.n, data.p))),
    "certify": lambda data: rs.certify("slack_lp", data, w=np.ones(5), b=0, alpha=np.ones(data.n)),
    "build": lambda data: rs.build("soft_margin", data),
    "verify": rs.verify,
    "separability": rs.separability,
    "estimator": lambda data: rs.estimators.LinearClassifier().fit(da.ones((data.n, 2)), data.y),
    "ufunc": lambda data: np.sqrt(data.X),
    "array": lambda data: np.asarray(data.X),
}


@pytest.mark.parametrize("call", REFUSED.values(), ids=REFUSED)
def test_what_needs_all_rows_is_refused_before_any_pass(tall, fetched, call):
    data = rs.Dataset(da.from_array(tall[0], 8000), tall[1])
    with pytest.raises(rs.InputError, match="held by Dask"):
        call(data)
    assert data.X.passes == 1


def test_a_working_set_too_large_to_fetch_stays_with_dask(tall, fetched, monkeypatch):
    monkeypatch.setattr(dask_rows, "WORKING_SET_BYTES", 1000)
    X, y, _ = tall
    solution, local = (rs.solve("soft_margin", rs.Dataset(rows, y), tol=1e-3) for rows in (da.from_array(X), X))
    assert solution.status == "optimal" and not fetched
    assert solution.objective == pytest.approx(local.objective, rel=2e-3)


def test_other_data_never_imports_dask():
    code = "import sys, robustsep as rs; rs.solve('soft_margin', rs.load('moons')); exit('dask' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_an_executor_can_be_the_scheduler():
    X = np.random.default_rng(0).normal(size=(400, 3))
    y = X[:, 0] > X[:, 1] ** 2
    with ThreadPoolExecutor(2) as pool, dask.config.set(scheduler=pool):
        solution = rs.solve("soft_margin", rs.Dataset(da.from_array(X, (100, -1)), y))
    assert solution.objective == pytest.approx(rs.solve("soft_margin", rs.Dataset(X, y)).objective)
