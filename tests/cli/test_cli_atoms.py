"""The parameters of losses, penalties and sets are typed in the file's terms."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import robustsep as rs

COVARIANCE = pd.DataFrame([[4, 0.01], [0.01, 1e-4]], index=["mass", "size"], columns=["mass", "size"])
ROBUST = "robust_soft_margin rocks.csv --uncertainty"


@pytest.fixture
def rocks(cli):
    """Two numbers in very different units, on either side of a category."""
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(60, 2))
    frame = pd.DataFrame({"mass": 50 + 20 * Z[:, 0], "site": rng.choice(list("abc"), 60), "size": Z[:, 1] / 10})
    frame["kind"] = np.where(Z @ [1, -1] + rng.normal(size=60) > 0, "x", "w")
    frame.to_csv("rocks.csv", index=False)
    COVARIANCE.iloc[::-1, ::-1].to_csv("named.csv")
    np.savetxt("plain.txt", COVARIANCE)
    return rs.load("rocks.csv", standardize=True, warn=False)


def test_the_regression_losses(cli):
    data = rs.load("diabetes")
    for loss, name, value in (("huber", "delta", 20), ("quantile", "quantile", 0.9)):
        answer = cli(f"solve erm diabetes --loss {loss} --{name} {value} --json").json
        assert answer["objective"] == pytest.approx(rs.solve("erm", data, loss=loss, **{name: value}).objective)
        assert answer["params"][name] == value and "epsilon" not in answer["params"]


@pytest.mark.parametrize("scaling", ["", "--standardize"])
def test_bounds_are_in_the_files_units(cli, rocks, scaling):
    bounds = "--bounds mass=,0.01 --bounds -inf,0.02 --bounds Size=-0.5,inf --bounds site=0,0 --bounds site=b=1,1"
    w = cli(f"solve soft_margin rocks.csv --C 100 {bounds} {scaling} --save m --json").json["w"]
    assert_allclose(w / (rocks.schema.scaling()[1] if scaling else np.ones(5)), [0.01, 0, 1, 0, -0.5], atol=1e-5)
    cli("check m rocks.csv")
    cli(f"verify soft_margin rocks.csv {bounds} {scaling}")


def test_bounds_keep_the_files_units_in_each_fold(cli, rocks):
    line = (
        "cv erm rocks.csv --loss logistic --penalty none --bounds -0.01,0.01 --scoring neg_log_loss --tol 1e-9 --json"
    )
    assert_allclose(cli(line, "--standardize").json["best_score"], cli(line).json["best_score"], atol=1e-5)


def test_the_features_of_libsvm_text_go_by_their_index(cli):
    assert cli("solve soft_margin train.svm --bounds 1=0.25,0.25 --json").json["w"][0] == 0.25


@pytest.mark.parametrize(
    ("typed", "groups"),
    [
        ("", [0, 1, 1, 1, 2]),
        ("--feature-groups 0,1,0", [0, 1, 1, 1, 0]),
        ("--feature-groups a,a,2,c,c", [0, 0, 1, 2, 2]),
    ],
)
def test_feature_groups(cli, rocks, typed, groups):
    expected = rs.solve("erm", rocks, penalty="group_lasso", feature_groups=groups)
    options = f"erm rocks.csv --standardize --penalty group_lasso {typed} --json"
    assert cli(f"solve {options}").json["objective"] == pytest.approx(expected.objective, rel=1e-5)
    assert cli(f"cv {options} --C 1,2").json["best_params"].keys() == {"C"}


@pytest.mark.parametrize("sets", ["ellipsoid --covariance named.csv", "ellipsoid --covariance plain.txt", "budget"])
def test_the_sets_are_in_the_files_units(cli, rocks, sets):
    scale = rocks.schema.scaling()[1]
    S = np.zeros((5, 5))
    S[::4, ::4] = COVARIANCE
    params = {"uncertainty": "ellipsoid", "covariance": S / np.outer(scale, scale), "rho": 0.5}
    size = "--rho 0.5"
    if sets == "budget":
        params = {"uncertainty": "budget", "budget": 1, "rho": [2, 0, 0, 0, 0.01] / scale}
        sets, size = "budget --budget 1", "--rho 2,0,0,0,0.01"
    expected = rs.solve("robust_soft_margin", rocks, **params)
    line = f"solve {ROBUST} {sets} {size} --standardize --save m --json"
    assert cli(line).json["objective"] == pytest.approx(expected.objective, rel=1e-5)
    cli("check m rocks.csv")
    for options in (size, f"{size} --uncertainty {sets}"):
        radius = cli(f"predict m rocks.csv {options} --json").json["robustness"]["radius"]
        assert_allclose(radius, rs.robustness(expected, rocks).radius, atol=1e-3)


def test_cv_tries_budgets_and_multiples_of_a_covariance(cli, rocks):
    assert cli(f"cv {ROBUST} budget --budget 1,2 --rho-fraction 0.1 --json").json["best_params"].keys() == {"budget"}
    cli(f"cv {ROBUST} ellipsoid --covariance named.csv --rho-scale 0.5,100 --standardize --save m")
    assert rs.load_solution("m").params["rho"] == 0.5


def test_nu_is_searched_saved_exported_and_audited(cli):
    cli("cv kernel_svm train.svm --nu 0.4,0.6 --save m")
    cli("check m train.svm")
    cli("export m libsvm.model")
    cli(f"audit libsvm.model train.svm --nu {rs.load_solution('m').params['nu']}")


def test_in_cv_one_setting_must_use_a_parameter(cli):
    cli("cv erm diabetes --loss squared,huber --delta 10 --folds 2")
    assert "--delta would have no effect" in cli("cv erm diabetes --loss squared,quantile --delta 10", status=2).err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("erm absent.csv --epsilon 0.2", "--epsilon would have no effect here. It goes with loss='epsilon_insens"),
        ("erm absent.csv --feature-groups 0,1", "--feature-groups would have no effect"),
        (f"{ROBUST} box --rho 1 --budget 1", "--budget would have no effect"),
        (f"{ROBUST} sphere --covariance named.csv", "--covariance would have no effect"),
        ("kernel_svm absent.csv --nu 0.5 --C 2", "--C would have no effect here. nu takes its place"),
        ("kernel_svm rocks.csv --nu 0.999", "largest feasible nu"),
        ("erm rocks.csv --budget 1", "erm takes no --budget"),
        ("kernel_svm rocks.csv --bounds 0,1", "kernel_svm takes no --bounds"),
        ("erm rocks.csv --bounds 1", "is not LOWER,UPPER"),
        ("erm rocks.csv --bounds 0,1,2", "is not LOWER,UPPER"),
        ("erm rocks.csv --bounds 2,1 --standardize", "lower limit 2 above the upper limit 1"),
        ("erm rocks.csv --bounds nan,1", "no NaN"),
        ("erm rocks.csv --bounds mas=0,1", "'mass'"),
        ("erm rocks.csv --bounds 0,1 --bounds 0,2", "twice for all features"),
        ("erm rocks.csv --penalty group_lasso --feature-groups 0,1", "each of the 3 features, or for each of their 5"),
        (f"{ROBUST} budget --rho 1", "needs budget"),
        (f"{ROBUST} budget --rho 1 --budget 1,2", "budget must be"),
        (f"{ROBUST} ellipsoid --covariance absent.csv", "no file 'absent.csv'"),
        (f"{ROBUST} ellipsoid --covariance square.csv", "a square table of numbers"),
        (f"{ROBUST} ellipsoid --covariance one.csv", "needs one for each of 5 features"),
        (f"{ROBUST} ellipsoid --covariance named.csv --rho-fraction 0.1", "not --rho-fraction"),
    ],
)
def test_mistakes_are_named(cli, rocks, line, message):
    Path("one.csv").write_text("1.5\n")
    assert message in cli(f"solve {line}", status=2).err
