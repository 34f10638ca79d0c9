"""A formulation in a Python file, and the formulations that are only a primal, at the command line."""

from pathlib import Path

import pytest

import robustsep as rs
from robustsep.formulations import catalogue

MODEL = """
import cvxpy as cp

def primal(data, *, price=1.0):
    w, t = cp.Variable(data.p, name="w"), cp.Variable(name="t")
    hinge = cp.pos(1 - cp.multiply(data.y, data.X @ w - t))
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + price * cp.sum(hinge)), [(t <= 99).set_label("cap")])

def scores(X, v):
    return X @ v["w"] - v["t"]
"""


@pytest.fixture
def forget(monkeypatch):
    built_in = dict(catalogue._by_name)
    monkeypatch.setattr(catalogue, "_by_name", dict(built_in))
    return lambda: monkeypatch.setattr(catalogue, "_by_name", dict(built_in))


def test_a_file_is_solved_saved_checked_and_used(cli, forget):
    Path("my_model.py").write_text(MODEL)
    expected = rs.solve("soft_margin", rs.load("train.svm"), C=3)
    found = cli("solve my_model.py train.svm --price 3 --save mine.rsep --json").json
    assert found["objective"] == pytest.approx(expected.objective) and found["certificate"]["proved"]
    assert found["multipliers"]["cap"] == pytest.approx(0, abs=1e-6) and found["variables"]["t"] == pytest.approx(
        -expected.b, abs=1e-3
    )
    assert "price of cap" in cli("solve my_model.py train.svm").out and "Σ αᵢ" in cli("describe my_model.py").out
    assert cli("cv my_model.py train.svm --price 1,2 --folds 2 --json").json["best_params"]
    forget()
    assert "--formulation" in cli("check mine.rsep train.svm", status=2).err
    assert cli("check mine.rsep train.svm --formulation my_model.py --json").json["ok"]
    forget()
    assert "accuracy" in cli("predict mine.rsep train.svm --formulation=my_model.py").out


@pytest.mark.parametrize(
    ("text", "words"), [("x = 1", "must define a function primal"), ("\n1 / 0", "failed at line 2")]
)
def test_a_file_without_a_formulation_says_so(cli, forget, text, words):
    Path("bad.py").write_text(text)
    assert words in cli("solve bad.py train.svm", status=2).err


def test_wassersteins_rho_is_a_plain_parameter(cli):
    expected = rs.solve("wasserstein", rs.load("train.svm", standardize=True), rho=0.2).objective
    assert cli("solve wasserstein train.svm --standardize --rho 0.2 --json").json["objective"] == pytest.approx(
        expected
    )
    assert cli("cv wasserstein train.svm --rho 0.01,9 --folds 2 --json").json["best_params"] == {"rho": 0.01}
    assert "takes no --rho-scale" in cli("solve wasserstein train.svm --rho-scale 2", status=2).err
