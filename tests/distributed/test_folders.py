"""A folder of Parquet files reads as the same table in one file does."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import robustsep as rs
from robustsep.cli import main
from robustsep.files.data import folders

pytest.importorskip("dask.array", reason="Dask is not installed")


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    columns = {"a": rng.normal(size=120) + 1e4, "b": rng.integers(9, size=120), "c": rng.normal(size=120)}
    columns |= {"mass": rng.integers(3, size=120), "kind": rng.choice(["ash", "elm", "oak"], 120)}
    return pd.DataFrame(columns)


def write(table, files=12):
    """Part 10 must come after part 9."""
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    for k, rows in enumerate(np.array_split(np.arange(len(table)), files)):
        table.iloc[rows].to_parquet(f"parts/part.{k}.parquet", index=False, row_group_size=7)
    table.to_parquet("whole.parquet", index=False)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"label": "b", "features": "a,c"},
        {"label": False, "drop": "kind"},
        {"classes": ["oak", "ash"], "weight": "mass", "standardize": True},
    ],
)
def test_a_folder_reads_as_one_file(table, options, monkeypatch):
    monkeypatch.setattr(folders, "BLOCK_CELLS", 30)
    write(table)
    data, whole = rs.load("parts", **options), rs.load("whole.parquet", warn=False, **options)
    assert data.is_remote and data.feature_names == whole.feature_names
    assert np.allclose(data.in_memory().X, whole.X, rtol=0, atol=1e-10)
    assert np.array_equal(data.y, whole.y) and np.array_equal(data.sample_weight, whole.sample_weight)
    assert np.array_equal(data.schema.rows, whole.schema.rows)
    assert np.array_equal(rs.load("parts", schema=whole.schema, warn=False).in_memory().X, whole.X)


def test_partitions_are_columns_and_the_index_is_no_feature(table):
    table.sample(frac=1, random_state=0).to_parquet("parts", partition_cols=["kind"])
    data = rs.load("parts")
    assert data.feature_names == ("a", "b", "c", "mass")
    assert dict(zip(data.in_memory().X[:, 2], data.y)) == dict(zip(table.c, table.kind))


@pytest.mark.parametrize(
    ("column", "options", "words"),
    [
        ("c", {}, r"missing value \(NaN\) in row 57, column 2 \('c'\)"),
        ("kind", {}, "missing: 'kind' in row 58"),
        ("a", {"label": "b"}, "stored as numbers, and 'kind'"),
        ("a", {"missing": "mean"}, "does not apply to a folder"),
    ],
)
def test_what_cannot_be_read_is_named(table, column, options, words):
    table.loc[57, column] = None
    write(table, 3)
    with pytest.raises(rs.InputError, match=words):
        rs.load("parts", **options)


def test_no_file_is_passed_over(table, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(rs.InputError, match="no Parquet file"):
        rs.load("empty")
    write(table, 2)
    table.drop(columns="b").to_parquet("parts/part.2.parquet")
    with pytest.raises(rs.InputError, match=r"row 120, column 1 \('b'\)"):
        rs.load("parts")
    (tmp_path / "parts/part.2.parquet").write_text("cut short")
    with pytest.raises(rs.InputError, match="part.2.parquet"):
        rs.load("parts")


def test_solve_predict_and_check_at_the_command_line(table, capsys):
    write(table, 3)

    def run(line):
        assert main([*line.split(), "--json"]) == 0, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    options = "--classes ash oak --standardize"
    solved = run(f"solve soft_margin parts {options} --save model")
    assert solved["objective"] == pytest.approx(run(f"solve soft_margin whole.parquet {options}")["objective"])
    assert run("check model parts")["ok"]
    assert main(["solve", "soft_margin", "parts", "--plot", "a.png"]) == 2
    assert "--plot needs all the rows" in capsys.readouterr().err
    assert run("predict model parts")["predictions"] == run("predict model whole.parquet")["predictions"]
