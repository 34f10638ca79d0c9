"""Cross-validation standardises and fills each fold as `load` would its training rows alone."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.datasets import dump_svmlight_file
from sklearn.model_selection import KFold

import robustsep as rs
from robustsep.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::robustsep.files.data.request.DataWarning")

FOLDS = list(KFold(3).split(np.arange(45)))


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    kind = np.arange(45) % 2
    drift = np.linspace(1, 5, 45)  # so that the folds differ
    frame = pd.DataFrame(
        {
            "u": (rng.normal(size=45) + kind) * drift,
            "u_err": rng.uniform(0, 0.3, 45) * drift,
            "v": rng.normal(100 + 20 * kind, 30) + 10 * drift,
            "site": np.where(rng.random(45) < drift / 6, "north", "south"),
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.1).assign(w=rng.integers(1, 4, 45), kind=kind)


def mean_score(estimator, X, y, sample_weight=None):
    return float(estimator.decision_function(X).mean())


def by_hand(name, load_rows, sizes=lambda data: {}):
    objectives, scores = [], []
    for train, test in FOLDS:
        data = load_rows(train)
        model = rs.solve(name, data, tol=1e-9, **sizes(data))
        objectives.append(model.objective)
        scores.append(model.decision_function(load_rows(test, schema=model.schema)).mean())
    return objectives, scores


def assert_same(search, objectives, scores):
    assert search.objectives[0] == pytest.approx(objectives, rel=1e-7)
    assert search.scores[0] == pytest.approx(scores, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "options", "stated"),
    [
        ("soft_margin", {"missing": "mean"}, {}),
        ("soft_margin", {"missing": "median", "standardize": True}, {}),
        ("robust_soft_margin", {"missing": "mean", "standardize": True}, {}),
        ("robust_soft_margin", {"missing": "mean", "standardize": True}, {"rho": 0.5}),
        ("robust_soft_margin", {"missing": "mean", "standardize": True}, {"fraction": 0.2}),
        ("robust_soft_margin", {"missing": "interval", "standardize": True}, {}),
        ("robust_soft_margin", {"missing": "interval"}, {"rho": 0.5}),
    ],
)
def test_a_table(frame, name, options, stated):
    def load_rows(rows, schema=None):
        return rs.load(frame.iloc[rows], schema=schema, **({} if schema else options | {"weight": "w"}))

    def sizes(data):
        return rs.error_bars(data, **stated) if stated else {}

    data = load_rows(np.arange(45))
    search = rs.cross_validate(name, data, cv=FOLDS, scoring=mean_score, tol=1e-9, **sizes(data))
    assert_same(search, *by_hand(name, load_rows, sizes))
    assert search.best_solution.schema == data.schema


def test_bounds_and_a_covariance_keep_their_meaning(frame):
    def load_rows(rows, schema=None):
        options = {} if schema else {"features": "u,v", "missing": "mean", "standardize": True}
        return rs.load(frame.iloc[rows], schema=schema, **options)

    def sizes(data):
        scale = data.schema.scaling()[1]
        covariance = np.array([[1, 5], [5, 100]]) / np.outer(scale, scale)
        return {"uncertainty": "ellipsoid", "rho": 0.1, "covariance": covariance, "bounds": (0, [0.05, 0.002] * scale)}

    data = load_rows(np.arange(45))
    search = rs.cross_validate("robust_soft_margin", data, cv=FOLDS, scoring=mean_score, tol=1e-9, **sizes(data))
    assert_same(search, *by_hand("robust_soft_margin", load_rows, sizes))


def test_a_sparse_file(frame, tmp_path):
    X = sp.csr_matrix(frame[["u", "v"]].fillna(0).to_numpy())

    def load_rows(rows, schema=None):
        dump_svmlight_file(X[rows], frame.kind[rows], str(tmp_path / "data"), zero_based=False)
        return rs.load(tmp_path / "data", schema=schema, standardize=not schema)

    search = rs.cross_validate("soft_margin", load_rows(np.arange(45)), cv=FOLDS, scoring=mean_score, tol=1e-9)
    assert_same(search, *by_hand("soft_margin", load_rows))


def test_a_folder(frame, tmp_path):
    pytest.importorskip("dask.array")
    frame = frame[["u", "v", "kind"]].fillna(0)
    frame.to_parquet(tmp_path / "part.parquet")
    folder, whole = (
        rs.cross_validate("erm", rs.load(source, standardize=True), loss="logistic", cv=FOLDS, scoring=mean_score)
        for source in (tmp_path, frame)
    )
    assert folder.objectives == pytest.approx(whole.objectives, rel=1e-5)
    assert folder.scores == pytest.approx(whole.scores, abs=1e-2)


def test_rows_that_the_caller_changed_are_left_as_they_are(frame):
    data = rs.load(frame, missing="mean", standardize=True)
    with_schema, without = (
        rs.cross_validate("soft_margin", rs.Dataset(data.X**2, data.y, schema=schema), cv=FOLDS)
        for schema in (data.schema, None)
    )
    assert with_schema.objectives.tolist() == without.objectives.tolist()


def test_the_command_line(frame, tmp_path, capsys):
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    assert (
        main(
            [
                "cv",
                "erm",
                str(path),
                "--loss",
                "logistic",
                "--standardize",
                "--missing",
                "mean",
                "--scoring",
                "neg_log_loss",
                "--json",
            ]
        )
        == 0
    )
    data = rs.load(path, standardize=True, missing="mean")
    refitted, leaking = (
        rs.cross_validate("erm", rows, loss="logistic", scoring="neg_log_loss").best_score
        for rows in (data, rs.Dataset(data.X, data.y))
    )
    assert json.loads(capsys.readouterr().out)["best_score"] == pytest.approx(refitted) != leaking
