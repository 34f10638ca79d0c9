"""A vector that a parameter takes whole is one setting, and no warning filter is touched."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import numpy as np
import pytest

import robustsep as rs

RNG = np.random.default_rng(0)
X = RNG.normal(size=(30, 3))
DATA = rs.Dataset(X, X.sum(axis=1) + RNG.normal(size=30) > 0)


def primal(data, *, C=1.0, signs=None, limit=9.0, margins=1.0):
    w, b = cp.Variable(data.p, name="w"), cp.Variable(name="b")
    losses = cp.pos(margins - cp.multiply(data.y, data.X @ w + b))
    constraints = [cp.abs(w) <= limit] + ([] if signs is None else [cp.multiply(signs, w) >= 0])
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * (data.sample_weight @ losses)), constraints)


MINE = rs.Formulation("mine", primal, per_row=("margins",))
pytestmark = pytest.mark.filterwarnings("ignore::robustsep.AccuracyWarning")


@pytest.mark.parametrize("kind", [list, tuple, np.array])
def test_a_vector_is_one_setting_beside_a_list_of_the_same_length(kind):
    search = rs.cross_validate(MINE, DATA, signs=kind([1, -1, 1]), C=kind([0.1, 1, 10]), cv=2)
    assert search.params == [{"C": 0.1}, {"C": 1}, {"C": 10}]
    assert (search.best_solution.w * [1, -1, 1] >= -1e-7).all() and search.best_solution.w[0] > 0.1


def test_a_vector_for_each_row_goes_with_its_rows():
    margins, weights = RNG.uniform(0.5, 2, 30), np.r_[0, np.ones(29)]
    train, test = np.arange(20), np.arange(20, 30)
    search = rs.cross_validate(MINE, DATA.with_weights(weights), margins=margins, cv=[(train, test)])
    alone = rs.solve(MINE, DATA.take(train[1:]), margins=margins[1:20])
    assert search.objectives.shape == (1, 1) and search.objectives[0, 0] == pytest.approx(alone.objective)


def test_where_both_readings_are_plausible_the_caller_decides():
    with pytest.raises(rs.InputError, match="limit has 3 entries.*grid="):
        rs.path(MINE, DATA, limit=[0.1, 0.2, 0.3])
    assert len(rs.path(MINE, DATA, limit=[0.1, 0.2])) == 2
    assert len(rs.path(MINE, DATA, {"limit": [0.1, 0.2, 0.3]})) == 3
    assert len(rs.path(MINE, DATA, {"limit": [[0.1, 0.2, 0.3]]})) == 1
    with pytest.raises(rs.InputError, match=r"30 rows.*shape \(n, 1\)"):
        rs.cross_validate("robust_soft_margin", DATA, rho=np.full(30, 0.1))


def test_a_path_in_one_thread_does_not_silence_another():
    filters = list(warnings.filters)
    poor = {"solver": "scs", "solver_options": {"max_iters": 2}}

    def elsewhere(data, *, C=1.0):
        if not seen:
            seen.append(warnings.filters == filters)
            with ThreadPoolExecutor(1) as pool, pytest.warns(rs.AccuracyWarning, match="is inaccurate"):
                pool.submit(rs.solve, "soft_margin", DATA, **poor).result()
        return primal(data, C=C)

    seen = []
    rs.path(rs.Formulation("elsewhere", elsewhere), DATA, {"C": [1, 2]})
    assert seen == [True] and warnings.filters == filters
