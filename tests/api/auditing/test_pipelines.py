"""A pipeline is audited on the rows that its last step was fitted on, or not at all."""

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

import robustsep as rs
from robustsep.estimators import LinearClassifier

RNG = np.random.default_rng(0)
X = RNG.integers(0, 12, (90, 2)).astype(float)
Y = X[:, 0] + 4 * RNG.normal(size=90) > 6


def encoder(seed):
    return TargetEncoder(cv=KFold(5, shuffle=True, random_state=seed))


@pytest.mark.parametrize(
    "steps",
    [
        [encoder(0)],
        [make_column_transformer((encoder(0), [0]), remainder="passthrough"), StandardScaler()],
        [OneHotEncoder(), "passthrough"],
        [StandardScaler(copy=False)],
    ],
)
def test_an_optimal_model_is_found_optimal(steps):
    model = make_pipeline(*steps, LinearClassifier()).fit(X.copy(), Y)
    given = X.copy()
    audit = rs.audit(model, given, Y)
    assert audit.ok and audit.objective == pytest.approx(model[-1].certificate_.objective)
    assert (given == X).all()


@pytest.mark.parametrize("seed", [None, np.random.RandomState(0)])
def test_rows_that_cannot_be_made_again_are_refused(seed):
    model = make_pipeline(encoder(seed), LinearClassifier()).fit(X, Y)
    with pytest.raises(rs.InputError, match="'targetencoder' gives other rows"):
        rs.audit(model, X, Y)
