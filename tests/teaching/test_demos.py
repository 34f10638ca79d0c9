import itertools

import numpy as np
import pytest
from matplotlib.transforms import Bbox
from PIL import Image

import robustsep as rs
from robustsep.teaching import demos, growing
from robustsep.teaching.exercises import mark, source
from robustsep.teaching.figures import largest
from tests.support.drawn import layers, new_axes, polygons, signed_distances


@pytest.mark.parametrize("name", demos.DEMOS)
def test_no_label_is_clipped_or_runs_into_another(name):
    figure = demos.DEMOS[name].figure()
    figure.draw_without_rendering()
    parts = [(ax.title, ax.xaxis.label, ax.yaxis.label, ax.get_legend(), ax.patch) for ax in figure.axes]
    boxes = [part.get_window_extent() for part in itertools.chain(*parts) if part is not None]
    boxes = [box for box in boxes if box.width and box.height]
    assert Bbox.union([*boxes, figure.bbox]).bounds == pytest.approx(figure.bbox.bounds)
    assert not any(a.fully_overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(ax.lines or ax.collections for ax in figure.axes) and "\n" not in demos.DEMOS[name].summary


@pytest.mark.parametrize("name", ["sphere", "box"])
def test_growing_sets_leave_ever_fewer_planes(name):
    solution, counts = largest(name), []
    for share in (0.1, 0.5, 0.9):
        ax = growing.draw_growth(solution, share, new_axes())
        planes, sets = layers(ax, "planes")[0].get_segments(), polygons(ax, "sets")
        assert np.ptp(sets[0][:, 0]) == pytest.approx(2 * share * solution.radius, rel=2e-3)
        for plane in planes:
            sides = [np.unique(np.sign(signed_distances(outline, plane))).item() for outline in sets]
            assert abs(sides @ solution.data.y) == solution.data.n
        counts.append(len(planes))
    assert counts[0] > counts[1] > counts[2] > 0


def test_a_demo_is_saved_still_or_moving(tmp_path, monkeypatch):
    monkeypatch.setattr(growing, "FRAMES", 4)
    monkeypatch.setattr(growing, "PAUSE", 0)
    demos.run_demo("boxes", tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as film:
        assert film.n_frames == 4
    demos.run_demo("margin", tmp_path / "a.pdf")
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("name", "output", "message"),
    [("dualty", "a.png", "duality"), ("margin", "a.gif", "Only spheres"), ("margin", "a.doc", "format")],
)
def test_bad_requests(name, output, message, tmp_path):
    with pytest.raises(rs.InputError, match=message):
        demos.run_demo(name, tmp_path / output)
    assert not list(tmp_path.iterdir())


def test_without_a_display_a_demo_asks_for_a_file(monkeypatch):
    monkeypatch.setattr("matplotlib.pyplot.get_backend", lambda: "agg")
    with pytest.raises(rs.InputError, match="output file"):
        demos.run_demo("margin")


def test_marks_and_source():
    pair = rs.Dataset([[0, 0], [3, 4]], [-1, 1])
    assert mark(rs.certify("hard_margin", pair, w=[0.24, 0.32], b=-1)).ok
    assert repr(mark(rs.certify("hard_margin", pair, w=[1, 1], b=-1))).startswith("Not yet: the lower bound 0.08")
    rounded = mark(rs.certify("hard_margin", pair, w=[0.24001, 0.32], b=-1))
    assert not rounded.ok and rounded.reason.endswith("the upper, 0.0800024")
    assert "row 0" in mark(rs.certify("hard_margin", pair, w=[1, 1], b=0)).reason
    assert "cp.norm1(w)" in source("box") and "cp.Maximize" in source("box", "dual")._repr_markdown_()
