"""Every answer has a picture, awkward input included, and bad input is named."""

import subprocess
import sys
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from robustsep.formulations.catalogue import BUILT_IN

import robustsep as rs
from robustsep.results.verification import Identity
from tests.support.drawn import dots, in_frame, layers, legend_texts, line, new_axes

NOISE = np.random.default_rng(0).normal(size=(12, 3))
SIGNS = np.arange(12) % 2
AWKWARD = {
    "one feature": rs.Dataset([[0], [1], [3], [4]], [0, 0, 1, 1]),
    "two points": rs.Dataset([[0, 0], [3, 4]], [0, 1]),
    "one place": rs.Dataset(np.ones((4, 3)), [0, 1, 0, 1]),
    "exact xor": rs.Dataset([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]),
    "a line in space": rs.Dataset(np.outer(range(4), [1, 2, 3]), [0, 0, 1, 1]),
    "tiny": rs.Dataset(1e-9 * (NOISE[:, :2] + 4 * SIGNS[:, None]), SIGNS),
    "far away": rs.Dataset(1e6 + NOISE + 4 * SIGNS[:, None], SIGNS, np.arange(12) % 5),
}


@pytest.mark.filterwarnings("ignore::robustsep.AccuracyWarning")
@pytest.mark.parametrize("rows", AWKWARD)
def test_every_formulation_shows_every_row(rows):
    data, ax = AWKWARD[rows], new_axes()
    for formulation in BUILT_IN:
        params = {"rho": 0.1 * np.ptp(data.X)} if "rho" in formulation.defaults else {}
        for artist in [*ax.lines, *ax.collections]:
            artist.remove()
        assert rs.solve(formulation, data, **params).plot(ax, legend=False) is ax
        shown = np.vstack([layer.get_offsets() for k in (0, 1) for layer in layers(ax, f"class {k}")])
        assert len(shown) == np.count_nonzero(data.sample_weight), formulation.name
        assert in_frame(ax, shown), formulation.name


def test_no_minimizer_shows_the_direction():
    solution = rs.solve("erm", rs.load("separable"), loss="logistic", penalty=None)
    report = rs.verify(solution.data, "erm", **solution.params)
    for ax in (solution.plot(new_axes()), rs.plots.plot_verification(report).axes[0]):
        assert line(ax, "witness") @ solution.witness.w + solution.witness.b == pytest.approx([0, 0], abs=1e-9)


def test_a_false_claim_of_infeasibility_gets_no_witness():
    solution = rs.solve("hard_margin", rs.load("separable"))
    unproved = replace(solution.certificate, upper=np.inf)
    ax = replace(solution, model=None, certificate=unproved, status=unproved.status).plot(new_axes())
    assert not layers(ax, "witness") and "nothing is proved" in ax.get_title()


def test_labels_and_names_stay_text(tmp_path):
    names, labels = [r"$\frac{$", "cost in $ or $"], np.array(["_low", "$5 to $10"])
    solution = rs.solve("soft_margin", rs.Dataset(NOISE[:, :2], labels[SIGNS], feature_names=names))
    for plot, expected in ((rs.plots.plot_solution, [*names, *labels]), (rs.plots.plot_weights, names)):
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            rs.plots.save(plot(solution, new_axes()), tmp_path / "a.svg")
        assert all(f">{text}<" in (tmp_path / "a.svg").read_text() for text in expected)


def test_other_rows_get_no_rings(tmp_path):
    solution, other = rs.solve("soft_margin", rs.load("overlapping")), rs.load("overlapping", seed=1)
    solution.save(tmp_path / "model")
    loaded = rs.load_solution(tmp_path / "model")
    with pytest.raises(rs.InputError, match="data="):
        loaded.plot(new_axes())
    ax = loaded.plot(new_axes(), data=other)
    assert np.array_equal(dots(ax, "class 1"), other.X[other.y > 0]) and not layers(ax, "support")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"radious": 1}, "radius"),
        ({"radius": -1}, "at least 0"),
        ({"limits": (0, 1)}, "left, right"),
        ({"data": rs.Dataset(NOISE, SIGNS)}, "3 features"),
        ({"data": rs.Dataset(NOISE[:, :2], SIGNS + 5)}, "Unknown class"),
        ({"data": rs.Dataset(NOISE[:, :2])}, "no target"),
        ({"ax": "left"}, "Axes"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(rs.InputError, match=message):
        rs.solve("soft_margin", rs.load("separable")).plot(**{"ax": new_axes()} | options)


def test_hulls_are_refused_where_they_are_not_the_dual():
    with pytest.raises(rs.InputError, match="hinge loss with an L2"):
        rs.plots.plot_hulls(rs.solve("erm", rs.load("separable"), penalty="l1"), new_axes())


def test_save_goes_by_the_suffix(tmp_path):
    ax = rs.plots.plot_norm_balls(ax=new_axes())
    for name, start in (("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("a.svg", b"<?xml")):
        rs.plots.save(ax, tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    for name in ("a.txt", "a", "missing/a.png"):
        with pytest.raises(rs.InputError):
            rs.plots.save(ax, tmp_path / name)


def test_a_picture_is_saved_without_pyplot(tmp_path):
    code = (
        "import sys, robustsep as rs; solution = rs.solve('sphere', rs.load('separable'));"
        "rs.plots.save(solution.plot(*rs.plots.panels(1, window=False)), sys.argv[1]);"
        "assert not {'matplotlib.pyplot', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.png"], check=True)
    assert (tmp_path / "a.png").exists()


def test_losses_and_balls():
    ax = rs.plots.plot_losses(ax=new_axes())
    m, hinge = line(ax, "hinge").T
    assert hinge == pytest.approx(np.maximum(0, 1 - m))
    assert line(ax, "logistic")[:, 1] == pytest.approx(np.log1p(np.exp(-m)))
    ax = rs.plots.plot_norm_balls(ax=new_axes())
    for p in (1, 2, np.inf):
        assert np.linalg.norm(line(ax, f"ball {p:g}"), p, axis=1) == pytest.approx(1)


def test_weights_and_their_path():
    data = rs.Dataset(NOISE, SIGNS, feature_names="abc")
    path = rs.path("erm", data, penalty="l1", C=[10, 0.1, 1])
    ax = rs.plots.plot_weights(path[0], new_axes())
    bars = {tick.get_text(): bar.get_width() for tick, bar in zip(ax.get_yticklabels(), ax.patches)}
    assert bars == dict(zip("abc", path[0].w))
    ax = rs.plots.plot_path(path, new_axes())
    assert np.array_equal(line(ax, "weight 2"), np.c_[[0.1, 1, 10], path.w[[1, 2, 0], 2]])


def test_cross_validation_has_a_curve_for_each_other_setting():
    search = rs.cross_validate("erm", rs.load("overlapping"), C=[1, 0.001], penalty=["l2", "l1"], cv=2)
    ax, scores = rs.plots.plot_cross_validation(search, new_axes()), search.mean_scores.reshape(2, 2)
    assert [curve.get_ydata().tolist() for curve in layers(ax, "score")] == scores[::-1].T.tolist()
    assert legend_texts(ax)[:2] == ["penalty = l2", "penalty = l1"]
    assert line(ax, "best").tolist() == [[search.best_params["C"], search.best_score]]


def test_guaranteed_accuracy_and_bounds():
    data = rs.load("overlapping")
    solution = rs.solve("soft_margin", data)
    report = rs.robustness(solution, data, rho=0.3)
    radii, shares = line(rs.plots.plot_guaranteed_accuracy(report, new_axes()), "accuracy").T
    assert shares == pytest.approx(report.guaranteed_accuracy(radii))
    ax = rs.plots.plot_bounds(solution, new_axes())
    assert line(ax, "upper")[:, 1].tolist() == [step.upper for step in solution.history]
    assert solution.certificate.lower in line(ax, "checked")[:, 1]


@pytest.mark.parametrize(("gap", "proof"), [(0.01, "pair"), (-1, "witness")])
def test_verification_shows_the_dual_and_any_failure(gap, proof):
    X = np.random.default_rng(0).normal(size=(80, 3))
    y = np.sign(X[:, 0])
    report = rs.verify(rs.Dataset(X + np.outer(y, [gap, 0, 0]), y))
    figure = rs.plots.plot_verification(report)
    assert figure.get_suptitle().endswith(": verified") and layers(figure.axes[2], proof)
    report.identities.append(Identity("1 = 2", (1, 1), (2, 2)))
    figure = rs.plots.plot_verification(report)
    assert "NOT verified" in figure.get_suptitle()
    assert "FAILS: 1 against 2" in [text.get_text() for text in figure.axes[-1].texts]
