"""With missing="interval", a missing number is anywhere in its column's training range."""

import itertools
import json

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import robustsep as rs
from robustsep.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::robustsep.files.data.request.DataWarning")


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    kind = np.arange(40) % 2 * 2 - 1
    frame = pd.DataFrame(rng.normal(size=(40, 2)) * [1, 10] + np.outer(kind, [1, 8]) + 50, columns=["u", "v"])
    return frame.mask(rng.random(frame.shape) < 0.15).assign(kind=kind)


def corners(row, training, rho):
    """Of one row's box."""
    ends = [(training[j].min(), training[j].max()) if np.isnan(row[j]) else (row[j] - rho, row[j] + rho) for j in "uv"]
    return pd.DataFrame(itertools.product(*ends), columns=["u", "v"])


def optimum(frame, rho):
    w, b, slack = cp.Variable(2), cp.Variable(), cp.Variable(len(frame), nonneg=True)
    margins = [row.kind * (corners(row, frame, rho).to_numpy() @ w + b) >= 1 - slack[i] for i, row in frame.iterrows()]
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(slack)), margins).solve(cp.CLARABEL)


def test_the_optimum_is_that_of_every_corner(frame):
    data = rs.load(frame, missing="interval")
    assert rs.solve("robust_soft_margin", data).objective == pytest.approx(optimum(frame, 0), rel=1e-5)
    expected = pytest.approx(optimum(frame, 0.25), rel=1e-5)
    assert rs.solve("robust_soft_margin", data, rho=0.25).objective == expected
    assert rs.solve("robust_soft_margin", data, rho_below=0.25, rho_above=0.25).objective == expected
    assert rs.solve("robust_soft_margin", data, **rs.error_bars(data, 0.25)).objective == expected
    with_bars = rs.load(frame.assign(u_err=0.125, v_err=0.125), label="kind", missing="interval")
    assert rs.path("robust_soft_margin", with_bars, rho_scale=[2]).objectives[0] == expected  # which spares intervals


def test_a_missing_category_is_any_and_a_missing_bar_the_largest(write):
    data = rs.load(write("x,x_err,site,y\n1,0.5,n,0\n5,,s,1\n,,n,0\n2,0.25,,1\n"), missing="interval")
    bars = rs.error_bars(data)
    assert (data.X - bars["rho_below"]).tolist() == [[0.5, 1, 0], [4.5, 0, 1], [1, 1, 0], [1.75, 0, 0]]
    assert (data.X + bars["rho_above"]).tolist() == [[1.5, 1, 0], [5.5, 0, 1], [5, 1, 0], [2.25, 1, 1]]


def test_nothing_ignores_the_intervals(frame):
    data = rs.load(frame, missing="interval")
    for name in ("soft_margin", "kernel_svm", "svr", "multiclass"):
        with pytest.raises(rs.InputError, match=f"which {name} would ignore"):
            rs.solve(name, data)
    with pytest.raises(rs.InputError, match="are boxes"):
        rs.solve("robust_soft_margin", data, rho=0.1, uncertainty="sphere")
    with pytest.raises(rs.InputError, match="knows the ranges"):
        rs.load(frame, schema=rs.load(frame, missing="mean").schema, missing="interval")
    assert rs.solve("soft_margin", rs.load(frame.dropna(), missing="interval")).status == "optimal"
    apart_at_the_middle = pd.DataFrame({"x": [0, 1, 10, None], "y": [0, 0, 1, 1]})
    assert rs.separability(rs.load(apart_at_the_middle, missing="interval")).verdict == "none"


@pytest.mark.parametrize("rho", [0, 0.25])
def test_a_saved_model_checks_and_knows_which_new_rows_can_flip(frame, tmp_path, rho):
    data = rs.load(frame, missing="interval", standardize=True)
    sizes = {"rho": rho / np.array([feature.scale for feature in data.schema.features])} if rho else {}
    rs.solve("robust_soft_margin", data, **sizes).save(path := tmp_path / "model.rsep")
    model = rs.load_solution(path)
    assert rs.check(path, data).ok and rs.check(path, frame).ok and rs.audit(model, frame).ok
    if rho:
        assert not rs.check(path, rs.Dataset(data.X, data.y)).ok  # the middles alone are another problem
    new = pd.DataFrame(
        itertools.product([None, *np.linspace(45, 55, 9)], [None, 20, 45, 50, 55, 90]), columns=["u", "v"]
    )
    expected = [len(set(model.predict(corners(row, frame, rho)))) > 1 for _, row in new.iterrows()]
    assert rs.robustness(model, new).can_flip.tolist() == expected and 5 < sum(expected) < 50


def test_the_picture_shows_the_intervals(frame, tmp_path):
    data = rs.load(frame, missing="interval")
    model = rs.solve("robust_soft_margin", data, rho=0.25)
    widths = [np.ptp(path.vertices[:, 0]) for shapes in model.plot().collections for path in shapes.get_paths()]
    assert np.isclose(widths, frame.u.max() - frame.u.min()).sum() == frame.u.isna().sum() > 0


def test_the_command_line(frame, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("data.csv", index=False)

    def run(line):
        assert main([*line.split(), "--json"]) == 0, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    for option, rho in (("", 0), ("--rho 0.25", 0.25)):
        solved = run(f"solve robust_soft_margin data.csv --missing interval {option} --save model")
        assert solved["objective"] == pytest.approx(optimum(frame, rho), rel=1e-5) and run("check model data.csv")["ok"]
        flips = rs.robustness(rs.load_solution("model"), frame)
        assert run("predict model data.csv")["robustness"]["can_flip"] == flips.can_flip.tolist()
    assert run("cv robust_soft_margin data.csv --missing interval --standardize --C 1,10")["certified"]
    assert main(["solve", "soft_margin", "data.csv", "--missing", "interval"]) == 2


@pytest.mark.parametrize(("missing", "reach"), [("mean", 11 - 5), ("median", 11 - 3)])
def test_the_bar_of_a_filled_value_reaches_over_its_column(missing, reach):
    table = pd.DataFrame({"mass": [1, 3, None, 11, None], "mass_err": [0.1, None, None, 0.1, 0.1], "y": list("aabbb")})
    data = rs.load(table, missing=missing)
    assert rs.error_bars(data)["rho"].ravel() == pytest.approx([0.1, 0.1, reach, 0.1, reach])
    assert rs.error_bars(rs.load(table[2:], schema=data.schema))["rho"][0, 0] == reach
