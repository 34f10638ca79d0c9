"""Far rows do not set the frame, and the picture says how many it leaves out."""

import numpy as np
import pytest

import robustsep as rs
from tests.support.drawn import dots, in_frame, legend_texts, line, new_axes


def heavy_tailed(p, n=400, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_cauchy((n, p))
    X[0] = 1e4
    return rs.Dataset(X, X[:, 0] + rng.normal(size=n) > 0)


def left_out(ax):
    return sum(not in_frame(ax, point) for k in (0, 1) for point in dots(ax, f"class {k}"))


@pytest.mark.parametrize("p", [1, 2, 5])
@pytest.mark.parametrize("name", ["soft_margin", "hard_margin", "kernel_svm"])
def test_the_bulk_fills_the_picture(name, p):
    solution = rs.solve(name, heavy_tailed(p))
    ax = solution.plot(new_axes())
    assert max(np.ptp(ax.get_xlim()), np.ptp(ax.get_ylim())) < 500  # of over 10,000
    assert 0 < left_out(ax) < 80 and f"{left_out(ax)} rows out of frame" in legend_texts(ax)
    assert name != "hard_margin" or in_frame(ax, line(ax, "witness"))
    whole = solution.plot(new_axes(), crop=False)
    assert not left_out(whole) and not any("out of frame" in text for text in legend_texts(whole))


def test_a_few_rows_a_rare_class_and_a_rare_feature_stay_in_sight():
    X = np.random.default_rng(0).normal(size=(300, 2))
    is_rare = np.arange(300) < 3
    for data in (
        heavy_tailed(2, n=30),
        rs.Dataset(X + 100 * is_rare[:, None], is_rare),
        rs.Dataset(np.c_[X[:, 0], is_rare], X[:, 1] > 0),
        rs.Dataset(X, X[:, 0] > 0),
    ):
        assert not left_out(rs.solve("soft_margin", data).plot(new_axes()))


def test_limits_own_up_too():
    solution = rs.solve("soft_margin", rs.Dataset([[0, 0], [1, 1], [9, 9]], [0, 1, 1]))
    assert "1 row out of frame" in legend_texts(solution.plot(new_axes(), limits=((-1, 2), (-1, 2))))


def test_only_a_picture_is_saved(tmp_path):
    with pytest.raises(rs.InputError, match=r"solution\.plot\(\)"):
        rs.plots.save(rs.solve("soft_margin", heavy_tailed(2, n=30)), tmp_path / "slide.png")
