import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import robustsep as rs
from tests.support.problems import overlapping

X, y = overlapping()


def test_float64_input_is_shared_and_stays_writable():
    matrix, sparse = X.copy(), sp.csr_matrix(X)
    assert np.shares_memory(rs.Dataset(matrix, y).X, matrix)
    assert np.shares_memory(rs.Dataset(sparse, y).X.data, sparse.data)
    assert matrix.flags.writeable and sparse.data.flags.writeable and sparse.indices.flags.writeable


def test_it_is_immutable():
    data = rs.Dataset(X, y)
    with pytest.raises(dataclasses.FrozenInstanceError):
        data.y = -y
    for array in (data.X, data.y, data.sample_weight):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_unsorted_and_repeated_sparse_entries_are_added_in_a_copy():
    messy = sp.csr_matrix(([1.0, 2.0, 3.0, -1.0], [1, 0, 1, 0], [0, 3, 4]), (2, 2))
    data = rs.Dataset(messy, [0, 1])
    assert data.X.toarray().tolist() == [[2, 4], [-1, 0]]
    assert messy.indices.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        pd.DataFrame,
        sp.coo_array,
        sp.csc_matrix,
        lambda X: sp.csr_array((X.ravel(), np.tile(np.arange(3), 60), np.arange(0, 181, 3)), X.shape),
    ],
)
def test_every_layout_gives_the_same_answer(convert):
    expected = rs.solve("soft_margin", rs.Dataset(X, y)).w
    assert rs.solve("soft_margin", rs.Dataset(convert(X), y)).w == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (0.2, 0.7), (-5, 3)])
def test_the_greater_label_is_positive_and_predictions_use_the_callers(labels):
    named = [labels[int(label > 0)] for label in y]
    plain, answer = (rs.solve("soft_margin", rs.Dataset(X, target)) for target in (y, named))
    assert answer.w == pytest.approx(plain.w)
    assert answer.predict(X).tolist() == [labels[int(label > 0)] for label in plain.predict(X)]


def test_columns_are_matched_by_name():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    answer = pickle.loads(pickle.dumps(rs.solve("soft_margin", rs.Dataset(frame, y))))
    assert answer.decision_function(frame[["c", "a", "b"]]) == pytest.approx(answer.decision_function(X))
    with pytest.raises(rs.InputError, match="columns differ"):
        answer.predict(frame.rename(columns={"a": "z"}))


def spoiled(value):
    matrix = X.copy()
    matrix[7, 2] = value
    return matrix


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((spoiled(np.nan), y), "NaN.* row 7, column 2"),
        ((sp.csr_array(spoiled(np.inf)), y), "infinite.* row 7, column 2"),
        ((spoiled(1e200), y), "beyond the limit.* row 7"),
        ((pd.DataFrame({"size": [1, 2], "kind": ["a", "b"]}), [0, 1]), "'a'.* row 0, column 1 \\('kind'\\)"),
        (([[1, 2], [3]], [0, 1]), "differ in length, first at row 1"),
        ((X * 1j, y), "real numbers"),
        ((X[:, 0], y), "reshape"),
        ((np.zeros((0, 3)), []), "no rows"),
        ((X, y[:-1]), "60 rows, but y has 59"),
        ((X, np.where(np.arange(60) == 4, np.nan, y)), "label .* row 4"),
        (([[0], [1]], ["a", None]), "label .* row 1"),
        ((X, y, np.where(np.arange(60) == 9, -1, 1)), "negative .* row 9"),
        ((X, y, np.zeros(60)), "zero in every row"),
        ((X, y, None, ["a"]), "1 names, but X has 3"),
    ],
)
def test_bad_data_is_refused_with_its_place(arguments, message):
    with pytest.raises(rs.InputError, match=message):
        rs.Dataset(*arguments)


@pytest.mark.parametrize(
    ("labels", "weights", "message"),
    [
        ([1, 1, 1], None, "only one class"),
        ([0, 1, 1], [0, 1, 1], "only one class"),
        ([0.2, 0.7, 1.5], None, "looks continuous"),
        ([1, "1", 1], None, "mixes labels"),
        (None, None, "needs a target"),
    ],
)
def test_the_task_checks_the_labels(labels, weights, message):
    with pytest.raises(rs.InputError, match=message):
        rs.solve("soft_margin", rs.Dataset([[0], [1], [2]], labels, weights))


@pytest.mark.parametrize("dtype", [float, np.float32])
@pytest.mark.parametrize("layout", [np.array, np.asfortranarray, sp.csr_array, sp.csc_array, sp.coo_array])
@pytest.mark.parametrize("shape", [(4, 3), (4, 1)])
def test_an_edit_by_the_caller_is_either_noticed_or_has_no_effect(shape, layout, dtype):
    X = layout(np.ones(shape, dtype))
    data = rs.Dataset(X, [0, 1, 0, 1])
    (X.data if sp.issparse(X) else X)[0] = 5
    if data.X.sum() != np.prod(shape):
        with pytest.raises(rs.InputError, match="has been changed"):
            data.require_unchanged()
