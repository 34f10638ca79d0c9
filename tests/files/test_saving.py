"""Saved solutions come back as they were, and `check` believes none of what they say."""

import datetime
import io
import json
import os
import subprocess
import sys
import zipfile
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import robustsep as rs
from robustsep.checker.point import Point
from robustsep.files.saved import archive as saving_archive
from robustsep.files.saved.fingerprint import fingerprint
from robustsep.formulations import soft_margin

RNG = np.random.default_rng(0)
X = RNG.normal(size=(30, 3)) * (RNG.random((30, 3)) < 0.8)
WEIGHTS = np.arange(30) % 4
MIXED = rs.Dataset(X, np.where(X[:, 0] + RNG.normal(size=30) > 0, "yes", "no"), WEIGHTS, list("uvw"))
APART = MIXED.with_target(X[:, 0] > 0.1)
WEAK = rs.Dataset([[7], [0], [0], [1], [1]], [0, 0, 1, 1, 1], [0, 1, 1, 1, 1])
LOGISTIC = {"loss": "logistic", "penalty": None}
FIXTURE = Path(__file__).with_name("version_1.rsep")

PROBLEMS = [
    *((name, data, {}) for name in ("feasibility", "sphere", "box", "convex_hull") for data in (APART, MIXED)),
    ("soft_margin", MIXED, {"C": np.float32(2), "exact": True}),
    ("hard_margin", rs.Dataset([[1e15], [1e15 + 3]], [0, 1]), {}),
    ("slack_lp", MIXED, {"intercept": False}),
    ("reduced_hull", MIXED, {"mu": 0.1, "norm": np.inf}),
    ("robust_soft_margin", MIXED, {"rho_below": abs(X) / 9, "rho_above": [0.1, 0, 0.2]}),
    ("robust_soft_margin", APART, {"rho": 1e-3, **LOGISTIC}),
    ("erm", APART, LOGISTIC),
    ("erm", WEAK, LOGISTIC),
    ("svr", MIXED.with_target(X[:, 1] ** 2), {}),
    ("multiclass", MIXED.with_target(np.arange(30) % 3), {"penalty": "nuclear"}),
    ("kernel_svm", rs.Dataset(sp.csr_array(X), MIXED.y), {}),
    ("kernel_svm", MIXED, {"kernel": "linear"}),
    ("kernel_svm", WEAK, {"C": np.inf}),
    ("kernel_svm", rs.Dataset(X @ X.T, MIXED.y, WEIGHTS), {"kernel": "precomputed"}),
    ("kernel_svr", MIXED.with_target(X[:, 1] ** 2), {"kernel": "poly"}),
    ("one_class", rs.Dataset(X), {}),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.rsep"


@pytest.fixture
def saved(path):
    solution = rs.solve("soft_margin", MIXED)
    solution.save(path)
    return solution


def rewritten(path, change):
    """Edit the document, and give the file a checksum that matches."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name).decode()) if name.endswith("json") else old.read(name))
        new.comment = old.comment
    path.write_bytes(buffer.getvalue()[:-64] + saving_archive._checksum(buffer.getbuffer()))


@pytest.mark.filterwarnings("ignore:.*rounded to floats")
@pytest.mark.parametrize(("name", "data", "params"), PROBLEMS)
def test_round_trip(path, name, data, params):
    solution = rs.solve(name, data, **params)
    solution.save(path)
    loaded = rs.load_solution(path)
    by_cell = {key: value for key, value in params.items() if np.ndim(value) == 2}
    whole = replace(loaded, params=loaded.params | by_cell)
    assert (repr(whole), whole.history, whole.status) == (repr(solution), solution.history, solution.status)
    np.testing.assert_equal(whole.params, solution.params)
    np.testing.assert_equal(vars(loaded.certificate.point), vars(solution.certificate.point))
    if solution.model is not None:
        assert loaded.decision_function(data).tolist() == solution.decision_function(data).tolist()
    again = path.with_name("again")
    loaded.save(again)
    assert again.read_bytes() == path.read_bytes()
    for source in (path, solution):
        certificate = rs.check(source, data, **by_cell)
        assert (certificate.ok, certificate.status, certificate.faults) == (True, solution.status, ())
        assert certificate.objective == pytest.approx(solution.objective)


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([2**60, 2**60 + 1]),
        np.array([0.2, 0.7], np.float32),
        np.array(["é", "=1"], object),
        np.array([b"a", b"b"], object),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[D]"),
        np.array([datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)]),
        np.array([Decimal("0.1"), Decimal("0.10001")]),
    ],
)
def test_labels_keep_their_type(path, classes):
    data = rs.Dataset([[0], [1]], classes)
    rs.solve("hard_margin", data).save(path)
    predicted = rs.load_solution(path).predict(data)
    assert (predicted.dtype, predicted.tolist()) == (classes.dtype, classes.tolist())
    assert rs.check(path, data).ok


def test_the_schema_is_saved(path):
    table = path.with_name("table.csv")
    table.write_text("size,age,label\n1,5,no\n2,3,no\n4,4,yes\n")
    data = rs.load(table, label="label", standardize=True)
    rs.solve("hard_margin", data).save(path)
    assert rs.load_solution(path).schema == data.schema


def test_the_first_format_still_reads_and_checks():
    data = rs.Dataset([[0, 0], [3, 4], [-1, 0]], ["no", "yes", "no"])
    solution = rs.load_solution(FIXTURE)
    assert solution.predict([[3, 3], [1, 1]]).tolist() == ["yes", "no"]
    assert rs.check(FIXTURE, data).ok and solution.objective == pytest.approx(0.08)


def test_check_imports_no_solver():
    code = (
        "import sys, robustsep as rs; data = rs.Dataset([[0, 0], [3, 4], [-1, 0]], ['no', 'yes', 'no']);"
        "print(rs.check(sys.argv[1], data).ok,"
        "[m for m in sys.modules if 'sep.solvers' in m or m.startswith('cvxpy')])"
    )
    assert subprocess.check_output([sys.executable, "-c", code, FIXTURE], text=True).strip() == "True []"


def test_the_fingerprint_ignores_layout_and_block_size(monkeypatch):
    with_zeros = sp.csr_array(X + 9)
    with_zeros.data = X.ravel()
    expected = fingerprint(MIXED, rs.Task.TWO_CLASSES)
    monkeypatch.setattr("robustsep.files.saved.fingerprint.HASHED_ENTRIES", 7)
    for copy in (X + 0.0, np.asfortranarray(X), sp.coo_array(X), with_zeros):
        assert (
            fingerprint(rs.Dataset(copy, MIXED.y.astype(object), WEIGHTS, list("uvw")), rs.Task.TWO_CLASSES) == expected
        )


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (rs.Dataset(np.nextafter(X, 9), MIXED.y, WEIGHTS), "feature values differ"),
        (MIXED.with_target(MIXED.y[::-1]), "labels differ"),
        (MIXED.with_target(MIXED.y == "yes"), "classes are not"),
        (MIXED.with_target(np.arange(30)), "labels"),
        (MIXED.with_weights(2 * WEIGHTS), "weights differ"),
        (MIXED.take(np.arange(29)), "30 rows"),
        (rs.Dataset(X, MIXED.y, WEIGHTS, list("wvu")), "feature names"),
    ],
)
def test_other_data_is_rejected(path, saved, other, cause):
    for source in (path, saved):
        certificate = rs.check(source, other)
        assert not certificate.ok and cause in certificate.faults[0]


def test_forged_answers_are_rejected_though_their_checksums_match(path, saved):
    def claiming(solution, **claims):
        return replace(solution, certificate=replace(solution.certificate, **claims))

    model, point = replace(saved.model, w=2 * saved.w), replace(saved.certificate.point, w=2 * saved.w)
    infeasible, endless = rs.solve("box", MIXED), rs.solve("erm", APART, **LOGISTIC)
    for forged, cause in (
        (replace(saved, model=model), "model that predicts"),
        (claiming(replace(saved, model=model), point=point), "saved status"),
        (replace(saved, params=saved.params | {"C": 9}), "saved status"),
        (replace(saved, classes=saved.classes[::-1]), "classes"),
        (replace(saved, alpha=saved.alpha[::-1]), "multipliers"),
        (replace(saved, status=rs.Status.INFEASIBLE), "saved status"),
        (replace(saved, radius=1.01 * saved.radius), "saved radius"),
        (replace(saved, radius=None), "saved radius"),
        (replace(endless, radius=1.0), "saved radius"),
        (claiming(saved, objective=1.0), "saved objective"),
        (claiming(saved, lower=0.5, upper=1.0), "saved upper"),
        (claiming(saved, direction=Point(saved.w, saved.b)), "does not fall"),
        (claiming(infeasible, point=Point(alpha=np.eye(22)[0])), "saved status"),
        (replace(infeasible, witness=replace(infeasible.witness, point=np.ones(3))), "witness"),
        (claiming(endless, direction=Point(-endless.direction.w)), "does not fall"),
        (replace(endless, witness=replace(endless.witness, exact=Point(np.ones(3)))), "witness"),
    ):
        forged.save(path)
        certificate = rs.check(path, forged.data)
        assert not certificate.ok and cause in " ".join(certificate.faults)
    claiming(replace(saved, params=saved.params | {"intercept": False})).save(path)
    with pytest.raises(rs.InputError, match="intercept"):
        rs.check(path, MIXED)


@pytest.mark.filterwarnings("ignore::robustsep.AccuracyWarning")
def test_an_inaccurate_answer_stays_inaccurate(path):
    rs.solve("soft_margin", MIXED, solver="scs", solver_options={"max_iters": 3}).save(path)
    certificate = rs.check(path, MIXED)
    assert certificate.status == "inaccurate" and certificate.gap > certificate.tol


def test_any_changed_byte_or_cut_is_an_error(path, saved):
    content = path.read_bytes()
    for place in range(0, len(content), 7):
        for spoiled in (
            content[:place],
            content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :],
        ):
            path.write_bytes(spoiled)
            with pytest.raises(rs.InputError, match="damaged|not a solution"):
                rs.load_solution(path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 2', '"version": 3', "version 3.*Upgrade"),
        ("robustsep solution", "other", "not a solution"),
        ("LinearModel", "Problem", "damaged"),  # imported there, but not a kind that files may hold
        ('"history"', '"story"', "damaged"),
    ],
)
def test_newer_and_foreign_documents(path, saved, old, new, cause):
    rewritten(path, lambda text: text.replace(old, new))
    with pytest.raises(rs.InputError, match=cause):
        rs.load_solution(path)


def test_foreign_and_missing_files(path):
    with pytest.raises(rs.InputError, match="No such file"):
        rs.load_solution(path)
    for content in (json.dumps({"w": [1]}).encode(), b"\x80\x04K\x01."):
        path.write_bytes(content)
        with pytest.raises(rs.InputError, match="not a solution"):
            rs.check(path, MIXED)


def test_a_failed_save_leaves_the_old_file(path, saved, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    with pytest.raises(rs.InputError, match="callable kernel"):
        rs.solve("kernel_svm", MIXED, kernel=lambda A, B: A @ B.T).save(path)
    with pytest.raises(rs.InputError, match="not a regular file"):
        saved.save(path.parent)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(rs.InputError, match="No space"):
        rs.solve("slack_lp", MIXED).save(path)
    assert path.read_bytes() == before and os.listdir(path.parent) == [path.name]


def test_a_users_formulation_predicts_but_must_be_known_to_be_checked(path):
    solution = rs.solve(rs.Formulation("mine", soft_margin.primal, soft_margin.dual), MIXED)
    solution.save(path)
    loaded = rs.load_solution(path)
    assert (loaded.predict(MIXED) == solution.predict(MIXED)).all() and set(loaded.variables) == {
        "w",
        "b",
        "s",
    }
    with pytest.raises(rs.InputError, match="user's formulation"):
        rs.check(path, MIXED)
