"""New data is read as the training data was, and error bars arrive in the units of X."""

import io
import json

import numpy as np
import pytest

from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.files.data.error_bars import error_bars
from robustsep.files.data.loading import load
from robustsep.files.data.request import DataWarning
from robustsep.files.data.schema import Schema

pytestmark = pytest.mark.filterwarnings("ignore::robustsep.files.data.request.DataWarning")

TRAIN = "id,x,site,w,y\n1,1,north,1,a\n2,3,south,2,b\n3,,south,1,a\n4,8,east,1,c\n5,5,north,3,b\n"
BARS = "x,x_up,x_down,site,z,y\n1,0.5,-0.25,n,1,0\n5,1,-2,s,9,1\n"


def saved(data):
    schema = Schema.from_dict(json.loads(json.dumps(data.schema.to_dict(), allow_nan=False)))
    assert schema == data.schema and schema.rows is None and not schema.notes
    return schema


def npz():
    np.savez(buffer := io.BytesIO(), X=np.eye(3), y=[0, 1, 1], z=[4, 5, 6], sample_weight=[1, 2, 3])
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (TRAIN, {"missing": "drop"}),
        (TRAIN, {"missing": "mean", "standardize": True, "weight": "w", "classes": ["a", "b"]}),
        (TRAIN, {"missing": "median", "label": "w", "categorical": "id", "features": "id,x"}),
        (TRAIN, {"drop_rows": 4, "label": False}),
        (TRAIN.replace(",c", ",A"), {"drop": "x", "categorical": "y", "classes": "a,b"}),
        (TRAIN.replace(",", "!").encode("utf-16"), {"encoding": "utf-16", "separator": "!", "drop": "x"}),
        (TRAIN.split("\n", 1)[1], {"label": 3, "missing": "drop"}),
        (BARS + "2,,-1,n,3,1\n", {"errors_above": "{}_up", "errors_below": "{}_down", "missing": "drop"}),
        ("1 0:1 3:2\n2 1:5\n3 7:1\n", {"classes": [1, 2], "standardize": True}),
        ("1 1:1\n2 2:5\n", {"label": False, "n_features": 5, "zero_based": True}),
        (npz(), {}),
        (npz(), {"label": "z"}),
        (npz(), {"label": 2}),
        (npz(), {"label": False}),
    ],
    ids=lambda value: ",".join(value) if isinstance(value, dict) else "",
)
def test_the_training_file_gives_the_same_dataset_again(write, content, options):
    path = write(content, "data")
    first = load(path, **options)
    again = load(path, schema=saved(first))
    assert first.X.shape == again.X.shape and (first.X != again.X).sum() == 0
    assert repr(first.y) == repr(again.y) and first.sample_weight.tolist() == again.sample_weight.tolist()
    assert first.feature_names == again.feature_names and first.schema == again.schema


@pytest.fixture
def schema(write):
    return saved(load(write(TRAIN), missing="mean", standardize=True, drop="w"))


def test_new_columns_are_matched_by_name(write, schema):
    data = load(write("Site ,more,X\nSouth,7,4.25\nnorth,7,\n"), schema=schema)
    assert data.X.tolist() == [[0, 0, 0, 1], [0, 0, 1, 0]] and data.y is None
    with pytest.raises(InputError, match="The model needs 'site'"):
        load(write("x,y\n1,a\n"), schema=schema)
    with pytest.raises(InputError, match="'x' should hold numbers"):
        load(write("x,site\nbig,north\n"), schema=schema)
    with pytest.raises(InputError, match="does not apply"):
        load(write(TRAIN), schema=schema, drop="x")


def test_an_unseen_category_is_all_zeros_and_a_warning(write, schema):
    with pytest.warns(DataWarning, match="'site' has 'west', which the model has not seen, in 1 row"):
        assert load(write("x,site,y\n4.25,west,\n"), schema=schema).X.tolist() == [[0, 0, 0, 0]]


def test_columns_go_by_position_only_when_told_or_never_named(write, schema):
    path = write("9,4.25,east,1\n")
    with pytest.raises(InputError, match="--no-header"):
        load(path, schema=schema)
    assert load(path, schema=schema, header=False).X.tolist() == [[0, 1, 0, 0]]
    unnamed = saved(load(write("0,1,2\n1,3,4\n"), label=1))
    assert load(write("5,6\n"), schema=unnamed).X.tolist() == [[5, 6]]
    assert load(write("1,5,6\n"), schema=unnamed).y.tolist() == [1]
    with pytest.raises(InputError, match="expects 2 columns"):
        load(write("1,5,6,7\n"), schema=unnamed)


def test_a_dropped_row_is_dropped_again_only_if_it_reads_the_same(write):
    schema = saved(load(write("x,y\ncm,-\n1,0\n2,1\n"), drop_rows=2))
    assert load(write("x,y\ncm,-\n5,0\n"), schema=schema).n == 1
    assert load(write("x,y\n4,1\n5,0\n"), schema=schema).n == 2


def test_text_labels_stay_text(write):
    schema = saved(load(write("x,y\n1,1\n2,other\n3,other\n4,other\n")))
    assert load(write("x,y\n1,1.0\n"), schema=schema).y.tolist() == ["1"]


def test_between_tables_and_sparse_files(write, schema):
    sparse = saved(load(write("1 1:1 2:2\n0 2:1\n", "train")))
    data = load(write("y,u,v\n1,3,4\n"), schema=sparse, label="y")
    assert (data.X.tolist(), data.y.tolist()) == ([[3, 4]], [1])
    table = saved(load(write("y,u,v\n1,3,4\n0,1,1\n"), label="y"))
    data = load(write("1 2:5\n", "new"), schema=table)
    assert (data.X.tolist(), data.y.tolist()) == ([[0, 5]], [1])
    with pytest.raises(InputError, match="cannot read a sparse file"):
        load(write("1 2:5\n", "new"), schema=schema)


def test_a_damaged_schema_is_refused():
    for damaged in ({}, {"features": [{"nom": "x"}]}, {"colour": 1}, [], None):
        with pytest.raises(InputError, match="damaged"):
            Schema.from_dict(damaged)


def test_lopsided_error_bars_follow_the_standardisation(write):
    data = load(write(BARS), errors_above="{}_up", errors_below="{}_down", standardize=True)
    assert data.feature_names == ("x", "site=n", "site=s", "z")
    bars = error_bars(data)
    assert bars["rho_above"].tolist() == [[0.25, 0, 0, 0], [0.5, 0, 0, 0]]
    assert bars["rho_below"].tolist() == [[0.125, 0, 0, 0], [1, 0, 0, 0]]
    assert error_bars(data, 1)["rho"].tolist() == [0.5, 0, 0, 0.25]
    assert error_bars(data, fraction=0.1)["rho"].tolist() == [0.1, 0, 0, 0.1]
    swapped = data.take([1, 0])
    assert error_bars(swapped)["rho_below"].tolist() == bars["rho_below"][::-1].tolist()
    assert swapped.schema.rows.tolist() == [3, 2] and data.select(data.y[1]).schema.rows.tolist() == [3]
    with pytest.raises(InputError, match="other rows"):
        error_bars(Dataset(swapped.X, swapped.y, schema=data.schema))
    assert Dataset(data.X[1:], schema=data.schema).take([0]).schema.rows is None

    schema = saved(data)
    assert error_bars(load(write("z,x,site\n1,2,n\n"), schema=schema)) == {}
    new = load(write("z,x,site,x_up,x_down\n1,2,n,4,4\n"), schema=schema)
    assert error_bars(new)["rho"].tolist() == [[2, 0, 0, 0]]
    assert error_bars(new, fraction=1)["rho"].tolist() == [1, 0, 0, 1]
    with pytest.raises(InputError, match="but not 'x_down'"):
        load(write("z,x,site,x_up\n1,2,n,4\n"), schema=schema)


@pytest.mark.parametrize("errors", ["mean {}={} error", {"mean r": "r error"}, ["Mean R=3"]])
def test_symmetric_error_columns(write, errors):
    data = load(write("mean r,worst r,r error,y\n1,2,0.5,0\n3,4,0.25,1\n"), errors=errors)
    assert error_bars(data)["rho"].tolist() == [[0.5, 0], [0.25, 0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"errors_above": "{}_down", "errors_below": "{}_up"}, "'x_down' is negative in lines 2, 3"),
        ({"errors_above": "{}_up"}, "only one side of 'x'"),
        ({"errors": "{}_sigma"}, "matches no column"),
        ({"errors": "site=x_up"}, "holds categories"),
        ({"errors": "{}_up", "features": "z"}, "None of the error bars"),
    ],
)
def test_wrong_error_columns(write, options, message):
    with pytest.raises(InputError, match=message):
        load(write(BARS), **options)


def test_error_bars_without_a_table(write):
    sparse = load(write("1 1:2 3:0.1\n0 2:4 3:0.1\n0 1:1 3:0.1\n", "data"))
    expected = sparse.X.toarray().std(axis=0) * [1, 1, 0]
    for data in (sparse, Dataset(sparse.X.toarray())):
        np.testing.assert_allclose(error_bars(data, fraction=1)["rho"], expected, rtol=1e-14)
        assert error_bars(data, 0.5) == {"rho": 0.5}
