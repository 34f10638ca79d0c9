"""Many classes and class weights at the command line."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import robustsep as rs


def scores_by_scikit_learn(problem, X, y, weights):
    """Each class's score against the rest, or its votes from the pairs."""
    if problem == "soft_margin":
        model = SVC(kernel="linear", tol=1e-9)
        return np.column_stack([model.fit(X, y == k, weights).decision_function(X) for k in range(3)])
    gamma = 1 / (X.shape[1] * np.cov(X.ravel(), aweights=np.repeat(weights, X.shape[1]), bias=True))
    model = SVC(gamma=gamma, tol=1e-9) if problem == "kernel_svm" else LogisticRegression(tol=1e-10, max_iter=1000)
    winners = [model.fit(X[y != k], y[y != k], weights[y != k]).predict(X) for k in range(3)]
    return np.eye(3)[winners].sum(axis=0)


@pytest.mark.parametrize("problem", ["kernel_svm", "soft_margin", "erm --loss logistic --multi-class ovo"])
def test_every_command_takes_many_classes(cli, problem):
    solved = cli(f"solve {problem} iris --class-weight virginica=3 --save m --json").json
    assert solved["status"] == "optimal" and len(solved["parts"]) == 3
    assert solved["params"]["class_weight"] == {"2": 3}
    assert solved["objective"] == pytest.approx(sum(part["objective"] for part in solved["parts"]))
    assert cli("check m iris --json").json["ok"]
    assert cli("audit m iris --json").json["ok"]
    predicted = cli("predict m iris --json").json
    X, y = rs.load("iris").X, rs.load("iris").y
    scores = scores_by_scikit_learn(problem, X, y, np.where(y == 2, 3.0, 1.0))
    # With soft_margin two rows score exactly −1 for two classes, and either class is right for them.
    is_best = scores >= scores.max(axis=1, keepdims=True) - 1e-3
    assert is_best.sum() <= len(y) + 2 and is_best[np.arange(len(y)), predicted["predictions"]].all()
    assert predicted["metrics"]["accuracy"] == pytest.approx(np.mean(y == predicted["predictions"]))
    assert predicted["probabilities"] is None
    cli("export m foreign")
    assert rs.import_model("foreign").predict(rs.load("iris").X).tolist() == predicted["predictions"]


def test_cross_validation_saves_the_best_of_many_classes(cli):
    assert cli("cv kernel_svm iris --C 0.01,10 --class-weight balanced --save m --json").json["best_params"] == {
        "C": 10
    }
    assert cli("check m iris --json").json["ok"]


def test_pairs_are_named_and_have_no_flip_report(cli):
    assert "setosa against virginica" in cli("solve soft_margin iris --multi-class ovo --save m").out
    assert "vote" in cli("predict m iris --rho 0.1", status=2).err
    cli("solve soft_margin iris --save m")
    assert cli("predict m iris --rho 0.1 --json").json["robustness"]["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("labels", "weights"), [(["<=50K", ">50K"], "<=50K=1,>50K=4"), (["-1", "1"], "+1=4"), (["0.5", "2"], "2.0=4")]
)
def test_a_class_weight_is_a_weight_column(cli, labels, weights):
    rows = [(x, labels[k], 1 + 3 * k) for x, k in zip(np.random.default_rng(0).normal(size=20), [0, 0, 0, 1] * 5)]
    Path("t.csv").write_text("x,w,kind\n" + "".join(f"{x},{weight},{label}\n" for x, label, weight in rows))
    by_class = cli("solve soft_margin t.csv --drop w --json", f"--class-weight={weights}").json
    assert by_class["objective"] == cli("solve soft_margin t.csv --weight w --json").json["objective"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve soft_margin square.csv --class-weight rigth=2", "right"),
        ("solve soft_margin square.csv --class-weight left=2,left=3", "twice"),
        ("solve soft_margin square.csv --class-weight left=much", "left"),
        ("solve soft_margin square.csv --class-weight 5", "LABEL=WEIGHT"),
        ("solve hard_margin missing.csv --multi-class ovo", "soft_margin"),
    ],
)
def test_mistakes_are_named(cli, line, message):
    assert message in cli(line, status=2).err
