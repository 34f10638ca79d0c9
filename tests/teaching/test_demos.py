import itertools

import numpy as np
import pytest
from matplotlib.transforms import Bbox
from PIL import Image

import robustsep as rs
from robustsep.teaching import demos, growing
from robustsep.teaching.figures import largest
from tests.support.drawn import dots, layers, line, new_axes, polygons, signed_distances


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


def test_the_bisector_in_the_max_norm_misclassifies_a_point():
    left, right = demos.DEMOS["bisector"].figure().axes
    (bisector,) = layers(right, "bisector")
    ends = np.array([bisector.get_xy1(), bisector.get_xy2()])
    assert signed_distances(line(right, "pair"), ends).sum() == pytest.approx(0, abs=1e-9)
    assert len(set(np.sign(signed_distances(dots(right, "class 1"), ends)))) == 2
    assert np.diff(line(left, "pair"), axis=0) @ np.diff(line(left, "plane"), axis=0).T == pytest.approx(0, abs=1e-3)
