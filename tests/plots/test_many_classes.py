"""Pictures of solutions in parts, and of estimators' weights."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import robustsep as rs
from robustsep.estimators import KernelClassifier, LinearClassifier
from robustsep.plots.solutions import picture_of
from robustsep.plots.subject import Subject
from tests.support.drawn import legend_texts, new_axes

IRIS = rs.load("iris")
SEPALS = rs.Dataset(IRIS.X[:, :2], IRIS.y)


@pytest.mark.parametrize("scheme", ["ovr", "ovo"])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_each_shaded_region_is_where_its_class_is_predicted(kernel, scheme):
    solution = rs.solve("kernel_svm", SEPALS, kernel=kernel, multi_class=scheme)
    regions = {layer.gid: layer for layer in picture_of(Subject(solution, {})).layers}
    predicted = solution.predict(SEPALS)
    for k in range(3):
        crossings = sum(Path(ring).contains_points(SEPALS.X).astype(int) for ring in regions[f"region {k}"].rings)
        assert ((crossings % 2 == 1) == (predicted == k)).mean() > 0.98


@pytest.mark.parametrize("params", [{}, {"kernel": "linear"}, {"class_weight": {0: 0}}])
def test_many_features_show_their_errors_and_no_false_regions(params):
    solution = rs.solve("kernel_svm", IRIS, **params)
    assert "objective" in solution.plot(new_axes()).get_title(loc="left") + solution.plot(new_axes()).get_title()
    assert not any(str(layer.gid).startswith("region") for layer in picture_of(Subject(solution, {})).layers)


def test_a_path_names_each_weight_by_its_class():
    path = rs.path("erm", IRIS, loss="logistic", penalty="l1", C=[0.1, 1, 10])
    ax = rs.plots.plot_path(path, new_axes(), most=1)
    assert legend_texts(ax) == ["virginica: petal width (cm)"]
    assert (ax.lines[0].get_ydata() == path.w[:, 2, 3]).all()


def test_an_estimators_weights_have_the_frames_names():
    frame = pd.DataFrame(IRIS.X, columns=list("abcd"))
    pairs = KernelClassifier(kernel="linear").fit(frame, np.array(list("xyz"))[IRIS.y])
    ax = rs.plots.plot_weights(pairs, new_axes())
    order = ["abcd".index(label.get_text()) for label in ax.get_yticklabels()]
    assert (ax.images[0].get_array() == pairs.coef_.T[order]).all()
    assert [label.get_text() for label in ax.get_xticklabels()] == ["x against y", "x against z", "y against z"]
    pipeline = make_pipeline(StandardScaler(), LinearClassifier()).fit(frame, IRIS.y == 2)
    ax = rs.plots.plot_weights(pipeline, new_axes())
    drawn = {label.get_text(): bar.get_width() for label, bar in zip(ax.get_yticklabels(), ax.patches)}
    assert drawn == dict(zip("abcd", pipeline[-1].coef_[0]))
    with pytest.raises(rs.InputError, match="no coef_"):
        rs.plots.plot_weights(KernelClassifier().fit(frame, IRIS.y))
