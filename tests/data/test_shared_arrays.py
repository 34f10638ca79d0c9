"""A Dataset shares its X with the caller, and notices when the caller writes to it."""

import numpy as np
import pytest
import scipy.sparse as sp

import robustsep as rs

USES = {
    "solve": lambda data, solution, path: rs.solve("kernel_svm", data),
    "certify": lambda data, solution, path: rs.certify("soft_margin", data, w=solution.w, b=solution.b),
    "save": lambda data, solution, path: solution.save(path),
    "check": lambda data, solution, path: rs.check(solution, data),
    "predict": lambda data, solution, path: solution.predict(data),
    "robustness": lambda data, solution, path: rs.robustness(solution, data),
    "separability": lambda data, solution, path: rs.separability(data),
    "cross_validate": lambda data, solution, path: rs.cross_validate("soft_margin", data, cv=2, refit=False),
    "path": lambda data, solution, path: rs.path("soft_margin", data, C=[1, 2]),
    "audit": lambda data, solution, path: rs.audit(solution, data),
    "select": lambda data, solution, path: data.select(0),
}


@pytest.mark.parametrize("layout", [np.array, sp.csr_array])
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_change_is_noticed_and_can_be_undone(tmp_path, layout, use):
    X = layout(np.random.default_rng(0).normal(size=(20, 3)))
    values = X.data if sp.issparse(X) else X.reshape(-1)
    data = rs.Dataset(X, np.arange(20) % 2)
    solution, before = rs.solve("soft_margin", data), values.copy()
    assert np.shares_memory(values, data.X.data)
    for changed in (2 * before, -before, before[::-1], np.r_[before[:-1], np.nan], np.nextafter(before, 0)):
        values[:] = changed
        with pytest.raises(rs.InputError, match="X has been changed"):
            use(data, solution, tmp_path / "model")
    values[:] = before
    use(data, solution, tmp_path / "model")


def test_the_data_that_a_path_keeps_still_notices_a_change():
    X = np.random.default_rng(0).normal(size=(20, 3))
    last = rs.path("soft_margin", rs.Dataset(X, np.arange(20) % 2), C=[1, 2]).solutions[-1]
    X[0] += 1
    with pytest.raises(rs.InputError, match="X has been changed"):
        last.predict(last.data)


def test_labels_weights_and_parameters_are_kept_as_they_were_given():
    y, weights, rho = np.array([0, 1, 1]), np.ones(3), [0.1]
    data = rs.Dataset([[0], [1], [2]], y, weights)
    solution = rs.solve("robust_soft_margin", data, rho=rho)
    y[2], weights[0], rho[0] = 0, np.nan, 9
    assert (data.y.tolist(), data.sample_weight.tolist()) == ([0, 1, 1], [1, 1, 1])
    assert solution.params["rho"] == [0.1] and rs.check(solution, data).ok
