"""list, describe, solve, verify, separability, cv and demo."""

import inspect
import math
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import robustsep as rs
from robustsep.cli.data_options import OPTIONS
from robustsep.cli.parser import COMMANDS
from robustsep.formulations import catalogue, soft_margin

MANUAL = (Path(__file__).parents[2] / "docs/command-line.md").read_text(encoding="utf-8")
NEEDS = {
    "reduced_hull": "--mu 0.6",
    "robust_soft_margin": "--rho 0.1",
    "svr": "--label z",
    "kernel_svr": "--label z",
}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_is_in_the_manual(cli, command):
    assert f"usage: robustsep {command}" in cli(f"{command} --help").out
    assert COMMANDS[command] in cli("--help").out
    assert f"robustsep {command}" in MANUAL


def test_version_list_and_describe(cli):
    assert cli("--version").out == f"robustsep {rs.__version__}\n"
    assert list(cli("list --json").json["formulations"]) == rs.names()
    assert cli("describe sphere").out == rs.describe("sphere") + "\n"
    assert cli("describe svr --json").json["parameters"] == {"C": 1, "epsilon": 0.1, "intercept": True, "bounds": None}


def test_every_option_of_load_is_offered():
    assert set(OPTIONS) == set(inspect.signature(rs.load).parameters) - {"source", "schema", "warn"}


@pytest.mark.parametrize("name", [formulation.name for formulation in catalogue.BUILT_IN])
def test_every_formulation_is_solved_saved_checked_and_applied(cli, name):
    solved = cli(f"solve {name} square.csv {NEEDS.get(name, '')} --save m --json").json
    assert solved["status"] == "optimal" and {"w", "b"} <= solved.keys()
    assert solved["certificate"]["lower"] <= solved["objective"] <= solved["certificate"]["upper"]
    assert cli("check m square.csv --json").json["objective"] == pytest.approx(solved["objective"])
    predicted = rs.load_solution("m").predict(rs.load("square.csv", label=solved["data"]["label"], warn=False))
    assert cli("predict m square.csv --json").json["predictions"] == predicted.tolist()


def test_the_answer_names_features_and_classes(cli):
    out = cli("solve hard_margin square.csv").out
    assert "right is positive, left is negative" in out and "100% (4 of 4)" in out
    assert re.search(r"\n  x +0.5\n", out) and re.search(r"\(intercept\) +-1\n", out)
    assert "versicolor is positive" in cli("solve box --classes setosa,1 iris").out
    assert "\n  feature 1 " in cli("solve soft_margin train.svm").out


@pytest.mark.parametrize(
    ("name", "options", "params"),
    [
        ("soft_margin", "--C 10 --no-intercept", {"C": 10, "intercept": False}),
        ("reduced_hull", "--norm inf --mu 0.03", {"norm": math.inf, "mu": 0.03}),
        ("erm", "--loss logistic --penalty none", {"loss": "logistic", "penalty": None}),
        ("erm", "--penalty elastic_net --l1-ratio 0.2", {"penalty": "elastic_net", "l1_ratio": 0.2}),
        ("kernel_svm", "--kernel poly --degree 2 --coef0 1", {"kernel": "poly", "degree": 2, "coef0": 1}),
        ("soft_margin", "--solver CLARABEL --tol 1e-5 --threads 1", {"solver": "clarabel", "tol": 1e-5}),
        ("slack_lp", "--exact --time-limit 60", {"exact": True}),
    ],
)
def test_options_mean_what_keywords_do(cli, name, options, params):
    found, expected = (
        cli(f"solve {name} train.svm {options} --json").json,
        rs.solve(name, rs.load("train.svm"), **params),
    )
    assert (found["objective"], found["solver"]) == (expected.objective, expected.solver)
    assert found["certificate"]["exact"] == expected.certificate.exact


def test_a_new_formulation_brings_its_options(cli, monkeypatch):
    def primal(data, *, half_C=1.0):
        return soft_margin.primal(data, C=2 * half_C)

    mine = rs.Formulation("mine", primal, lambda data, half_C: soft_margin.dual(data, C=2 * half_C))
    monkeypatch.setitem(catalogue._by_name, "mine", mine)
    expected = rs.solve("soft_margin", rs.load("train.svm"), C=3).objective
    assert cli("solve mine train.svm --half-C 1.5 --json").json["objective"] == pytest.approx(expected)


def test_definite_answers_without_a_plane_are_certified(cli):
    found = cli("solve hard_margin cross.csv --json").json
    assert (found["status"], found["w"], float(found["objective"])) == ("infeasible", None, math.inf)
    assert found["data"]["places"] == [2, 4, 5, 6] and found["witness"]["point"] == pytest.approx([0.5, 0.5])
    assert "negatives 0.5 x line 2, 0.5 x line 4" in cli("solve hard_margin cross.csv").out
    out = cli("solve erm square.csv --loss logistic --penalty none").out
    assert "no_minimizer" in out and "--penalty l2" in out


def test_an_uncertified_answer_has_status_1_and_still_its_bounds(cli):
    outcome = cli("solve soft_margin train.svm --time-limit 1e-9 --json", status=1)
    assert outcome.json["status"] == "inaccurate" and "time limit" in outcome.err
    optimum = rs.solve("soft_margin", rs.load("train.svm")).objective
    assert float(outcome.json["certificate"]["lower"]) <= optimum <= float(outcome.json["certificate"]["upper"])
    assert "NOT verified" in cli("verify train.svm --time-limit 1e-9", status=1).out


@pytest.mark.parametrize(
    ("options", "room"),
    [
        ("--drop x_err --rho 0.5", 3),
        ("--drop x_err --rho 0.5 --rho-scale 2 --uncertainty sphere", 2),
        ("--drop x_err --rho-fraction 0.1", 4 - 2 * 0.45),
        ("--drop x_err --rho-below 2 --rho-above 1", 1),
        ("--errors {}_err", 2.5),
        ("--errors x=x_err --uncertainty sphere", 2.5),
    ],
)
@pytest.mark.parametrize("standardize", [False, True])
def test_error_bars_are_in_the_files_units(cli, options, room, standardize):
    """The sets leave this much room between x = 0 and x = 4. The standard deviation of x is 4.5."""
    found = cli(f"solve robust_soft_margin bars.csv --C 1000 --json {options} {'--standardize' * standardize}")
    assert found.json["w"] == pytest.approx([2 / room * (4.5 if standardize else 1)], rel=1e-4)


def test_a_sphere_in_the_files_units_is_an_ellipsoid_once_standardised(cli):
    params = cli("solve robust_soft_margin square.csv --rho 0.2 --uncertainty sphere --standardize --json").json[
        "params"
    ]
    assert (params["uncertainty"], params["rho"]) == ("ellipsoid", [0.1, 0.4])


def test_verify(cli):
    found = cli("verify square.csv --json").json
    assert found["ok"] and found["separable"] and found["solutions"]["sphere"]["objective"] == pytest.approx(0.5)
    assert "0.5 x line 4" in cli("verify cross.csv").out
    found = cli("verify erm --loss squared_hinge train.svm --json").json
    assert [identity["name"] for identity in found["identities"]] == ["erm: primal = dual"]


def test_separability(cli):
    Path("weak.csv").write_text("x,y\n0,a\n0,b\n\n1,b\n")
    assert re.search(r"weak.*rows off it +1 of 3: line 5\n", cli("separability weak.csv").out, re.DOTALL)
    assert cli("separability cross.csv --json").json["verdict"] == "none"
    assert cli("separability square.csv --json").json["verdict"] == "strict"
    assert cli("separability bars.csv --errors {}_err --json").json["multiple"] == pytest.approx(4 / 1.5)
    assert "undecided" in cli("separability train.svm --time-limit 1e-9", status=1).out


def test_cross_validation_saves_the_best(cli):
    found = cli("cv soft_margin train.svm --C 0.001,1,10 --folds 4 --save best --json").json
    expected = rs.cross_validate("soft_margin", rs.load("train.svm"), C=[0.001, 1, 10], cv=4)
    assert [row["scores"] for row in found["results"]] == expected.scores.tolist()
    assert found["best_params"] == expected.best_params == {"C": rs.load_solution("best").params["C"]}
    mixed = cli("cv soft_margin train.svm --C 0.001,1,10 --folds 4 --shuffle --json").json
    assert mixed["results"] != found["results"]


def test_cross_validation_tries_sizes_even_when_there_are_as_many_as_features(cli):
    found = cli("cv robust_soft_margin train.svm --rho 0.1,0.2,0.3,0.4,0.5 --folds 2 --standardize --json").json
    data = rs.load("train.svm", standardize=True)
    expected = rs.cross_validate("robust_soft_margin", data, cv=2, **rs.error_bars(data, 0.3))
    assert found["results"][2]["params"] == {"rho": 0.3}
    assert np.allclose(found["results"][2]["scores"], expected.scores[0])


@pytest.mark.parametrize(
    "line",
    [
        "solve sphere cross.csv --plot",
        "verify square.csv --plot",
        "cv soft_margin train.svm --C 1,2 --plot",
        "demo losses -o",
    ],
)
def test_pictures(cli, line):
    cli(f"{line} picture.svg")
    assert "<svg" in Path("picture.svg").read_text()


def test_demos_are_listed_and_the_playground_is_started(cli, monkeypatch):
    assert "spheres" in cli("demo --json").json["demos"]
    calls = []
    monkeypatch.setattr("robustsep.teaching.playground.serve", lambda session, port: calls.append(port))
    cli("playground")
    cli("playground --browser --port 8123")
    assert calls == [None, 8123]


def test_the_manuals_commands_run(cli):
    blocks = re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL)
    lines = [line for block in blocks for line in block.splitlines()]
    assert lines
    for line in lines:
        assert cli("", *shlex.split(line)[1:]).out
