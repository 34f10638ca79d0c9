"""Many classes and class weights at the command line."""

from pathlib import Path

import numpy as np
import pytest

import robustsep as rs


@pytest.mark.parametrize("problem", ["kernel_svm", "soft_margin", "erm --loss logistic --multi-class ovo"])
def test_every_command_takes_many_classes(cli, problem):
    solved = cli(f"solve {problem} iris --class-weight virginica=3 --save m --json").json
    assert solved["status"] == "optimal" and len(solved["parts"]) == 3
    assert solved["params"]["class_weight"] == {"2": 3}
    assert solved["objective"] == pytest.approx(sum(part["objective"] for part in solved["parts"]))
    assert cli("check m iris --json").json["ok"]
    assert cli("audit m iris --json").json["ok"]
    predicted = cli("predict m iris --json").json
    assert predicted["metrics"]["accuracy"] > 0.9 and predicted["probabilities"] is None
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
