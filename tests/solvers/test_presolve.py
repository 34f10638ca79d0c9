"""The finder of equal rows with different labels, against comparing every two rows."""

import numpy as np
import pytest
import scipy.sparse as sp

from robustsep.solvers.reductions.presolve import conflicting_rows


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("seed", range(5))
def test_every_kind_with_two_labels_has_a_pair(seed, layout):
    rng = np.random.default_rng(seed)
    X, labels = (
        (rng.normal(size=(25, 37)) * (rng.random((25, 37)) < 0.5))[rng.integers(25, size=60)],
        rng.integers(3, size=60),
    )
    first, second, kinds = conflicting_rows(layout(X), labels)
    is_equal = (X[:, None] == X).all(axis=2)
    assert np.array_equal(is_equal, kinds[:, None] == kinds)
    assert is_equal[first, second].all() and (labels[first] != labels[second]).all()
    assert len({*first, *second}) == 2 * len(first)
    assert set(kinds[first]) == set(kinds[(is_equal & (labels[:, None] != labels)).any(axis=1)])


def test_rows_that_differ_below_the_rounding_of_their_keys_are_no_pair():
    assert not len(conflicting_rows(np.array([[1e30, 0.0], [1e30, 1.0]]), np.array([0, 1])).first)
