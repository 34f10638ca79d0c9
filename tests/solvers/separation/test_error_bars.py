"""The largest multiple of the error bars, against closed forms and against the boxes' own corners."""

import itertools
import json
import math

import numpy as np
import pytest
import scipy.sparse as sp

import robustsep as rs
from robustsep.atoms.sets.box import Box
from robustsep.atoms.sets.ellipsoid import Ellipsoid
from robustsep.checker.separation.sets import Sets, meeting, separated_multiple, sides
from robustsep.checker.separation.witnesses import Weights

PAIR = rs.Dataset([[0, 0], [3, 4]], [0, 1])


def separable(seed, n=24, p=2):
    rng = np.random.default_rng(seed)
    X, w = rng.normal(size=(n, p)), rng.normal(size=p)
    y = np.where(np.arange(n) % 2, 1, -1)
    return X * (np.sign(X @ w) * y)[:, None] + 0.3 * np.outer(y, w), y, rng


@pytest.mark.parametrize(
    ("options", "multiple", "verdict"),
    [
        ({"uncertainty": "sphere", "rho": 1}, 2.5, "strict"),
        ({"uncertainty": "sphere", "rho": 2.5}, 1, "weak"),
        ({"uncertainty": "sphere", "rho": [[9], [1]]}, 0.5, "none"),
        ({"uncertainty": "ellipsoid", "rho": [3, 4]}, math.sqrt(0.5), "none"),
        ({"rho": 2}, 1, "weak"),
        ({"rho": 2 + 1e-15}, 1, "none"),
        ({"rho": 2 - 1e-15}, 1, "strict"),
        ({"rho": [9, 0]}, math.inf, "strict"),
        ({"rho": 0}, math.inf, "strict"),
        ({"rho_below": 1, "rho_above": 7}, 0.5, "none"),
        ({"rho_below": [[9], [0]], "rho_above": [[0], [9]]}, math.inf, "strict"),
    ],
)
def test_two_points(options, multiple, verdict):
    answer = rs.separability(PAIR, **options)
    assert (answer.verdict, answer.proved) == (verdict, True)
    assert [answer.lower, answer.multiple, answer.upper] == pytest.approx([multiple] * 3, rel=1e-6)
    assert answer.lower <= answer.upper
    assert json.loads(json.dumps(answer.to_dict()))["lower"] == answer.lower
    assert "largest multiple" in repr(answer)


@pytest.mark.parametrize("seed", range(8))
def test_boxes_agree_with_their_corners(seed):
    X, y, rng = separable(seed)
    shape, intercept = [(2,), (24, 1), (24, 2), (24, 2)][seed % 4], seed < 4
    below, above = rng.random((2, *shape)) * (rng.random((2, *shape)) < (0.8 if seed % 4 == 3 else 1))
    data = rs.Dataset(sp.csr_array(X) if seed % 2 else X, y)
    answer = rs.separability(data, rho_below=below, rho_above=above, intercept=intercept)
    assert answer.lower <= answer.upper <= answer.lower * (1 + 1e-5)
    for multiple, is_apart in ((answer.lower * (1 - 1e-9), True), (answer.upper * (1 + 1e-9), False)):
        corners = [X + multiple * np.where(up, above, -below) for up in itertools.product([0, 1], repeat=2)]
        of_corners = rs.separability(rs.Dataset(np.vstack(corners), np.tile(y, 4)), intercept=intercept)
        assert (of_corners.verdict == "strict") == is_apart


@pytest.mark.parametrize("seed", range(4))
def test_ellipsoids_have_a_plane_below_the_multiple_and_meet_at_it(seed):
    X, y, rng = separable(seed, n=150, p=4)
    rho = 5 * rng.random(X.shape)
    answer = rs.separability(rs.Dataset(X, y), uncertainty="ellipsoid", rho=rho)
    plane, witness = answer.best_plane, answer.witness
    assert answer.verdict == "none" and answer.upper <= answer.lower * (1 + 1e-4)
    ratios = y * (X @ plane.w + plane.b) / np.linalg.norm(rho * plane.w, axis=1)
    assert ratios.min() == pytest.approx(answer.lower, rel=1e-9)
    rows, moved = witness.rows, X[witness.rows] + witness.moves
    assert np.linalg.norm(witness.moves / rho[rows], axis=1).max() == pytest.approx(answer.upper)
    for side in (y[rows] > 0, y[rows] < 0):
        assert witness.weights[side] @ moved[side] == pytest.approx(witness.point)


def test_many_features_and_rows_without_error_bars():
    X, y, rng = separable(0, n=20, p=40)
    rho = rng.random((20, 1)) * (np.arange(20) % 5 > 0)[:, None]
    answer = rs.separability(rs.Dataset(X, y), uncertainty="sphere", rho=rho)
    assert 0 < answer.lower <= answer.upper <= answer.lower * (1 + 1e-5)


def test_error_bars_by_row_on_a_thin_oblique_gap():
    X, rho = [[0, 0], [2**30, 2**30], [2**29 + 2, 2**29], [2**30, 0]], [[1], [1], [3], [1]]
    answer = rs.separability(rs.Dataset(X, [0, 0, 1, 1]), rho=rho)
    assert answer.verdict == "none" and answer.lower <= 0.25 <= answer.upper <= answer.lower * (1 + 1e-4)


def test_equal_sets_give_the_lectures_radius_even_on_a_thin_gap():
    X, y, _ = separable(0)
    for data in (rs.Dataset(X, y), rs.Dataset([[-1], [0], [1e-12], [1]], [0, 0, 1, 1])):
        for name in ("sphere", "box"):
            answer, radius = rs.separability(data, uncertainty=name, rho=2), rs.solve(name, data).radius
            assert [answer.lower, answer.upper] == pytest.approx([radius / 2] * 2, rel=1e-6, abs=0)


def test_rows_that_are_not_strictly_separable_allow_no_multiple():
    data = rs.Dataset([[0, 0], [0, 0], [1, 5], [0, 2], [0, 2]], [0, 1, 1, 0, 1])
    for rho, verdict in ((0.1, "none"), ([0, 0.1], "weak")):
        answer = rs.separability(data, rho=rho)
        assert (answer.verdict, answer.lower, answer.upper) == (verdict, 0, 0)


def test_a_feature_without_error_bars_can_still_separate_weakly():
    answer = rs.separability(rs.Dataset([[0, 0], [1, 0], [2, 1]], [0, 1, 1]), rho=[2, 0])
    assert (answer.verdict, answer.witness.features) == ("weak", ("x1",))
    assert answer.upper == pytest.approx(0.25)


def test_rows_of_weight_zero_take_their_error_bars_with_them():
    answer = rs.separability(rs.Dataset([[9], [0], [4]], [0, 0, 1], [0, 1, 1]), rho=[[0], [3], [5]])
    assert answer.multiple == pytest.approx(0.5) and answer.witness.rows.tolist() == [1, 2]


def test_the_checker_gives_no_bound_that_is_false():
    Z, y, one = np.array([[-0.0, -1], [2, 1]]), np.array([-1.0, 1]), np.ones((1, 1))
    for shape in (Box(one, one), Ellipsoid(one)):
        sets = Sets(Z, y, 1, shape)
        assert sides(sets, np.array([1, -1 - 2**-52])).tolist() == [1, -1]
        assert [separated_multiple(sets, np.array([1, b])) for b in (-1, -0.5, 1.0)] == [1, 0.5, 0]
        assert meeting(sets, Weights(np.arange(2), np.ones(2)), one[0]).multiple == 1
        assert meeting(sets, Weights(np.arange(2), np.array([1, 1 - 2**-53])), one[0]) is None
    assert meeting(Sets(Z, y, 1, Box(0 * one, 0 * one)), Weights(np.arange(2), np.ones(2)), one[0]) is None
