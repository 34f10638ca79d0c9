"""What is drawn is what was solved."""

import numpy as np
import pytest
import scipy.sparse as sp
from matplotlib.path import Path
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

import robustsep as rs
from robustsep.plots import geometry
from tests.support.drawn import dots, in_frame, layers, legend_texts, line, new_axes, polygons, signed_distances


def draw(name, data, plot=rs.plots.plot_solution, **params):
    solution = rs.solve(name, data, **params)
    return solution, plot(solution, new_axes())


def clouds(p, seed, gap=4.0, n=30):
    rng = np.random.default_rng(seed)
    y, direction = np.arange(n) % 2 * 2 - 1, rng.normal(size=p)
    return rs.Dataset(rng.normal(size=(n, p)) + gap * np.outer(y, direction / np.linalg.norm(direction)) + 5, y)


def distance_to_outline(point, corners):
    edges = np.diff(corners, axis=0)
    share = ((point - corners[:-1]) * edges).sum(axis=1) / np.maximum((edges**2).sum(axis=1), 1e-300)
    return np.linalg.norm(corners[:-1] + share.clip(0, 1)[:, None] * edges - point, axis=1).min()


@pytest.mark.parametrize("seed", range(3))
def test_plane_margins_and_rings(seed):
    data = clouds(2, seed)
    solution, ax = draw("hard_margin", data)
    assert solution.decision_function(line(ax, "plane")) == pytest.approx([0, 0], abs=1e-9)
    levels = [solution.decision_function(margin.get_xydata()) for margin in layers(ax, "margin")]
    assert np.ravel(levels) == pytest.approx([-1, -1, 1, 1])
    assert not any(in_frame(ax, end) for end in line(ax, "plane"))
    assert np.array_equal(dots(ax, "support"), data.X[solution.support])
    sizes = layers(ax, "support")[0].get_sizes()
    assert (np.diff(sizes[np.argsort(solution.alpha[solution.support])]) >= 0).all()
    assert np.array_equal(dots(ax, "class 1"), data.X[data.y > 0])
    shapes = [layers(ax, f"class {k}")[0].get_paths()[0].vertices for k in (0, 1)]
    assert shapes[0].shape != shapes[1].shape


@pytest.mark.parametrize("p", [2, 3, 12])
@pytest.mark.parametrize("name", ["sphere", "box"])
def test_sets_touch_the_plane_and_do_not_cross_it(name, p):
    solution, ax = draw(name, clouds(p, p))
    reach = [signed_distances(outline, line(ax, "plane")) for outline in polygons(ax, "sets")]
    assert all(distances.min() * distances.max() > -1e-6 for distances in reach)
    assert [abs(reach[row]).min() for row in solution.support] == pytest.approx(0 * solution.support, abs=1e-6)
    assert in_frame(ax, np.vstack(polygons(ax, "sets")))


@pytest.mark.parametrize("p", [2, 7])
def test_spheres_are_round_on_the_page(p):
    solution, ax = draw("sphere", clouds(p, 1))
    ax.figure.draw_without_rendering()
    for outline in polygons(ax, "sets"):
        assert np.linalg.norm(outline - outline[:-1].mean(axis=0), axis=1) == pytest.approx(solution.radius)
        pixels = ax.transData.transform(outline[:-1])
        radii = np.linalg.norm(pixels - pixels.mean(axis=0), axis=1)
        assert np.ptp(radii) < 1e-6 * radii[0]


def test_budgeted_sets_are_boxes_with_their_corners_cut():
    data = clouds(2, 0)
    solution, ax = draw("robust_soft_margin", data, uncertainty="budget", budget=1.5, rho=[0.2, 0.4])
    for outline, row in zip(polygons(ax, "sets"), data.X, strict=True):
        shares = abs(outline - row) / [0.2, 0.4]
        assert shares.max() == pytest.approx(1) and shares.sum(axis=1).max() == pytest.approx(1.5)
        assert ConvexHull(outline).volume == pytest.approx(3.5 * 0.2 * 0.4)
    assert "error sets" in legend_texts(ax)


def test_correlated_errors_are_tilted_ellipses():
    data = clouds(2, 0)
    S = np.array([[1, -0.8], [-0.8, 2]])
    _, ax = draw("robust_soft_margin", data, uncertainty="ellipsoid", covariance=S, rho=0.3)
    for outline, row in zip(polygons(ax, "sets"), data.X, strict=True):
        assert np.einsum("ij,jk,ik->i", outline - row, np.linalg.inv(S), outline - row) == pytest.approx(0.3**2)


@pytest.mark.parametrize("params", [{"C": 1}, {"nu": 0.5}])
def test_the_linear_kernel_has_its_plane_in_both_pictures(params):
    solution, ax = draw("kernel_svm", clouds(2, 0), kernel="linear", **params)
    assert layers(ax, "boundary")
    plane = line(rs.plots.plot_hulls(solution, new_axes()), "plane")
    assert solution.decision_function(plane) == pytest.approx([0, 0], abs=1e-9)


def test_bounded_weights_have_no_picture_of_hulls():
    with pytest.raises(rs.InputError, match="With bounds"):
        draw("soft_margin", clouds(2, 0), rs.plots.plot_hulls, bounds=(0, 0.1))


def test_lopsided_boxes_have_their_own_sizes():
    data, rng = clouds(2, 0), np.random.default_rng(0)
    below, above = rng.uniform(0, 0.5, (2, data.n, 2))
    _, ax = draw("robust_soft_margin", data, rho_below=below, rho_above=above)
    assert np.array([box.min(axis=0) for box in polygons(ax, "sets")]) == pytest.approx(data.X - below)
    assert np.array([box.max(axis=0) for box in polygons(ax, "sets")]) == pytest.approx(data.X + above)


@pytest.mark.parametrize("p", [2, 5])
@pytest.mark.parametrize("sets", [None, "box", "ellipsoid"])
def test_slacks_add_up_to_the_objective(sets, p):
    params = {"uncertainty": sets, "rho": np.linspace(0.05, 0.2, p)} if sets else {}
    solution, ax = draw("robust_soft_margin" if sets else "soft_margin", clouds(p, 2, gap=1), C=2, **params)
    length, segments = np.linalg.norm(solution.w), np.array(layers(ax, "slacks")[0].get_segments())
    total = length * np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1).sum()
    assert length**2 / 2 + 2 * total == pytest.approx(solution.objective, rel=1e-5)
    assert abs(signed_distances(segments[:, 1], line(ax, "plane"))) == pytest.approx(1 / length)


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
def test_a_projection_keeps_distances_and_says_what_it_is(layout):
    dense = clouds(6, 0)
    X = dense.X * [1, 1, 3, 1, 1, 1]
    solution, ax = draw("soft_margin", rs.Dataset(layout(X), dense.y))
    shown, rows = np.vstack([dots(ax, "class 0"), dots(ax, "class 1")]), X[np.argsort(dense.y, kind="stable")]
    normal = solution.w / np.linalg.norm(solution.w)
    assert shown[:, 0] == pytest.approx(solution.decision_function(rows) / np.linalg.norm(solution.w))
    rest = rows - np.outer(rows @ normal, normal)
    assert shown[:, 1].var(ddof=1) == pytest.approx(np.linalg.eigvalsh(np.cov(rest.T))[-1])
    assert "projection" in ax.get_xlabel()


@pytest.mark.parametrize(
    ("name", "params", "gap"),
    [
        ("convex_hull", {}, 4),
        ("reduced_hull", {"mu": 0.11}, 1),
        ("sphere", {}, 4),
        ("box", {}, 4),
        ("hard_margin", {}, 4),
        ("soft_margin", {"C": 0.1}, 1),
        ("kernel_svm", {"C": 1, "gamma": 0.3}, 1),
        ("robust_soft_margin", {"C": 0.1, "rho": 0.2, "uncertainty": "sphere"}, 2),
        ("robust_soft_margin", {"C": 0.1, "rho_below": 0.3, "rho_above": 0.1}, 2),
    ],
)
@pytest.mark.parametrize("p", [2, 4])
def test_the_pair_lies_on_the_hulls_and_is_closest(name, params, gap, p):
    _, ax = draw(name, clouds(p, 3, gap), rs.plots.plot_hulls, **params)
    pair, hulls, plane = line(ax, "pair"), polygons(ax, "hulls"), line(ax, "plane")
    towards = np.sign(np.diff(signed_distances(pair, plane))[0])
    for end, hull, side in zip(pair, hulls, (towards, -towards)):
        assert distance_to_outline(end, hull) < 3e-3
        assert (side * signed_distances(hull, plane)).max() <= side * signed_distances(end, plane)[0] + 1e-5
    if name != "box":
        assert abs(np.diff(signed_distances(pair, plane))[0]) == pytest.approx(np.hypot(*np.diff(pair.T)[:, 0]))


def test_the_hulls_distance_is_twice_the_radius():
    data = clouds(2, 5)
    hull, ax = draw("convex_hull", data)
    assert line(ax, "pair") == pytest.approx(np.array(hull.points[::-1]))
    assert np.linalg.norm(np.diff(line(ax, "pair"), axis=0)) == pytest.approx(2 * rs.solve("sphere", data).radius)


def test_without_an_intercept_one_hull_faces_the_origin():
    data = rs.load("separable", n=20)
    solution, ax = draw("convex_hull", data, intercept=False)
    assert line(ax, "pair") == pytest.approx(np.array([[0, 0], solution.points[0]]))
    assert np.array_equal(dots(ax, "class 0"), -data.X[data.y < 0])


@pytest.mark.parametrize("name", ["feasibility", "hard_margin", "box", "convex_hull"])
def test_the_witness_is_in_both_hulls(name):
    solution, ax = draw(name, rs.load("xor", n=20))
    assert line(ax, "witness")[0] == pytest.approx(solution.witness.point)
    for hull in polygons(ax, "hulls"):
        assert Path(hull).contains_point(solution.witness.point, radius=1e-6)
    assert not layers(ax, "plane")


@pytest.mark.parametrize("seed", range(6))
def test_outlines_match_independent_ones(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(25, 2)) * [1, 10.0**seed]
    assert set(map(tuple, geometry.hull(points))) == set(map(tuple, points[ConvexHull(points).vertices]))
    caps = rng.uniform(0.05, 0.3, 25) if seed % 2 else np.full(25, 0.13)
    for direction in rng.normal(size=(4, 2)) / [1, 10.0**seed]:
        best = linprog(-points @ direction, A_eq=np.ones((1, 25)), b_eq=[1], bounds=np.c_[0 * caps, caps])
        assert (geometry.hull(points, caps) @ direction).max() == pytest.approx(-best.fun)


@pytest.mark.parametrize("offset", [0, 3, 1e5])
def test_a_reduced_hull_is_traced_once(offset):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        n = rng.integers(4, 15)
        points = rng.normal(size=(n, 1)) + 0.2 * rng.normal(size=(n, 2)) + offset
        corners = geometry.hull(points, np.full(n, rng.uniform(1.05 / n, 0.6)))
        perimeter = np.linalg.norm(corners - np.roll(corners, 1, axis=0), axis=1).sum()
        assert perimeter == pytest.approx(ConvexHull(corners).area), seed


def test_kernel_curves_lie_on_their_levels():
    solution, ax = draw("kernel_svm", rs.load("moons"), C=10, gamma=1)
    assert abs(solution.decision_function(np.vstack(polygons(ax, "boundary")))).max() < 0.01
    assert abs(solution.decision_function(np.vstack(polygons(ax, "margin")))) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("name", ["blobs", "iris"])
def test_each_row_lies_in_the_region_of_its_prediction(name):
    data = rs.load(name)
    solution, ax = draw("multiclass", data, loss="multinomial")
    for own, label in enumerate(solution.classes):
        predicted = solution.predict(data.X[data.y == label])
        for k, other in enumerate(solution.classes):
            (region,) = layers(ax, f"region {k}")[0].get_paths()
            assert np.array_equal(region.contains_points(dots(ax, f"class {own}")), predicted == other)


def test_regions_are_left_out_where_a_slice_would_mislead():
    data = rs.Dataset(np.repeat(np.eye(5), 2, axis=0), np.repeat(np.arange(5), 2))
    _, ax = draw("multiclass", data, loss="multinomial")
    assert not layers(ax, "region 0") and "projection" in ax.get_xlabel()


@pytest.mark.parametrize(("name", "rows"), [("svr", "line"), ("kernel_svr", "wave")])
def test_the_tube_is_epsilon_from_the_fit(name, rows):
    solution, ax = draw(name, rs.load(rows), epsilon=0.25)
    fit = line(ax, "fit")
    assert fit[:, 1] == pytest.approx(solution.predict(fit[:, :1]))
    for edge, side in zip(layers(ax, "margin"), (-0.25, 0.25)):
        assert edge.get_xydata()[:, 1] - fit[:, 1] == pytest.approx(side)


def test_a_crowd_is_drawn_whole_with_few_artists():
    data = rs.load("overlapping", n=20_000)
    _, ax = draw("soft_margin", data)
    assert len(dots(ax, "class 0")) + len(dots(ax, "class 1")) == data.n
    assert len(ax.get_children()) < 50 and layers(ax, "class 0")[0].get_rasterized()


def test_a_distorted_or_cropped_picture_says_so():
    solution = rs.solve("sphere", rs.load("breast_cancer"))
    ax = solution.plot(new_axes(), zoom=8)
    assert "not to scale" in ax.get_ylabel() and not layers(ax, "sets")
    outside = sum(not in_frame(ax, point) for k in (0, 1) for point in dots(ax, f"class {k}"))
    assert f"{outside} rows out of frame" in legend_texts(ax)
    assert in_frame(ax, dots(ax, "support"))
