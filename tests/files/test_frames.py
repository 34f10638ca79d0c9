"""A data frame is raw data: a model reads it through its schema, as it does a file. An array is like data.X."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import robustsep as rs

pytestmark = pytest.mark.filterwarnings("ignore::robustsep.files.data.request.DataWarning")


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    kind = np.arange(60) % 2
    return pd.DataFrame(
        {
            "id": 100 + np.arange(60),
            "mass": rng.normal(4000 + 500 * kind, 400).round(),
            "mass_err": rng.uniform(50, 200, 60).round(),
            "depth": rng.normal(0.02 + 0.01 * kind, 0.01).round(4),
            "site": rng.choice(["north", "south", "east"], 60),
            "kind": np.array(["cat", "dog"])[kind],
        }
    )


def trained(frame, tmp_path, **options):
    frame.to_csv(path := tmp_path / "train.csv", index=False)
    data = rs.load(path, standardize=True, **options)
    return data, rs.solve("soft_margin", data)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_a_frame_gives_what_its_file_gives(frame, tmp_path, convert):
    frame = frame.assign(depth=frame.depth.mask(frame.index == 3), site=frame.site.mask(frame.index == 5))
    data, model = trained(frame, tmp_path, missing="mean")
    for given in (convert(frame), convert(frame[frame.columns[::-1]].drop(columns=["id", "kind"]))):
        assert model.decision_function(given).tolist() == model.decision_function(data).tolist()
        assert rs.robustness(model, given).radius.tolist() == rs.robustness(model, data).radius.tolist()
    assert rs.robustness(model, convert(frame)).accuracy == rs.robustness(model, data).accuracy > 0.7
    assert rs.audit(model, convert(frame)).upper == rs.audit(model, data).upper
    assert rs.check(model, convert(frame)).ok


def test_a_frame_is_drawn_where_its_file_is(frame, tmp_path):
    data, model = trained(frame, tmp_path, features="mass,depth")
    drawn = [
        [dots.get_offsets().tolist() for dots in model.plot(data=rows).collections]
        for rows in (frame, data.take(np.arange(60)))
    ]
    assert drawn[0] == drawn[1] and any(drawn[0])


def test_every_row_is_predicted_whatever_its_label(frame, tmp_path):
    frame = frame.assign(kind=frame.kind.mask(frame.index < 4, "eel").mask(frame.index == 7))
    data, model = trained(frame, tmp_path, classes="cat,dog", missing="drop")
    assert model.predict(frame)[data.schema.rows - 2].tolist() == model.predict(data).tolist()
    assert len(model.predict(frame)) == 60 and rs.audit(model, frame).rows == 55
    with pytest.raises(rs.InputError, match="'depth' in row 9"):
        model.predict(frame.assign(depth=frame.depth.mask(frame.index == 9)))


def test_a_prediction_needs_no_error_bar_or_weight(frame, tmp_path):
    data, model = trained(frame.assign(w=2)[["w", *frame.columns]], tmp_path, weight="w")
    new = frame.assign(mass_err=frame.mass_err.mask(frame.index == 3), w=0)
    assert model.predict(new).tolist() == model.predict(data).tolist()


def test_a_dataset_built_from_a_frame_is_raw_too(frame, tmp_path):
    data, model = trained(frame, tmp_path, features="mass,depth")
    raw = rs.Dataset(frame[["depth", "mass"]], frame.kind)
    assert model.decision_function(raw).tolist() == model.decision_function(data).tolist()
    assert model.decision_function(raw.take([4])) == pytest.approx(model.decision_function(data)[4])
    assert rs.robustness(model, raw).accuracy == rs.robustness(model, data).accuracy


def test_an_array_is_in_the_units_of_x_and_plainly_raw_ones_are_refused(frame, tmp_path):
    data, model = trained(frame, tmp_path, features="mass,depth")
    for X in (data.X, data.X[:1], data.X[data.y == "cat"], np.zeros((1, 2)), np.eye(2), 5 * data.X):
        assert model.decision_function(X) == pytest.approx(X @ model.w + model.b)
    raw = frame[["mass", "depth"]].to_numpy()
    for X in (raw, raw[:1], rs.Dataset(raw)):
        with pytest.raises(rs.InputError, match="looks like raw data"):
            model.predict(X)
    assert model.decision_function(rs.Dataset(raw, schema=model.schema)) == pytest.approx(raw @ model.w + model.b)
    with pytest.raises(rs.InputError, match="looks standardised already"):
        model.predict(pd.DataFrame(data.X, columns=data.feature_names))


def test_no_row_of_data_with_heavy_tails_is_taken_for_raw():
    rng = np.random.default_rng(0)
    for p in (1, 2, 6):
        data = rs.load(pd.DataFrame(rng.lognormal(3, 2, (300, p))).assign(y=np.arange(300) % 2), standardize=True)
        model = rs.solve("soft_margin", data)
        assert [model.predict(row[None])[0] for row in data.X] == model.predict(data).tolist()


def test_a_frame_with_the_one_hot_columns_is_x(frame, tmp_path):
    data, model = trained(frame, tmp_path)
    coded = pd.DataFrame(data.X, columns=data.feature_names)
    assert model.predict(coded).tolist() == model.predict(data).tolist()


def test_a_frame_without_names_goes_by_position(frame, tmp_path):
    frame[["mass", "site", "kind"]].to_csv(path := tmp_path / "train.csv", index=False, header=False)
    model = rs.solve("soft_margin", data := rs.load(path, standardize=True))
    assert model.predict(pd.read_csv(path, header=None)).tolist() == model.predict(data).tolist()


def test_a_frame_for_the_model_of_a_sparse_file(write):
    data = rs.load(write("1 1:20\n0 2:30\n1 1:50 2:10\n", "train"), standardize=True)
    model = rs.solve("soft_margin", data)
    raw = pd.DataFrame({"u": [20, 0, 50], "v": [0, 30, 10]})
    assert model.decision_function(raw) == pytest.approx(model.decision_function(data))


def test_a_dask_frame_is_raw(frame, tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    data, model = trained(frame, tmp_path, features="mass,depth")
    assert model.decision_function(dd.from_pandas(frame, 2)) == pytest.approx(model.decision_function(data))
