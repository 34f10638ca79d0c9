"""Workbooks, Parquet, NumPy files, compression, built-in names and the limits."""

import bz2
import datetime
import gzip
import io
import lzma
import types
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import psutil
import pytest
import scipy.sparse as sp
from scipy.optimize import linprog
from sklearn import datasets
from sklearn.datasets import load_iris

from robustsep.data.errors import InputError
from robustsep.files.data.formats.builtin import NAMES
from robustsep.files.data.loading import load

pytestmark = pytest.mark.filterwarnings("ignore::robustsep.files.data.request.DataWarning")

ROWS = [["a", "b", "y"], [0.1, 2, "no"], [1 / 3, -4, "yes"], [5e-9, 6, "no"]]
X, Y = [row[:2] for row in ROWS[1:]], [row[2] for row in ROWS[1:]]
CSV = "".join(",".join(map(str, row)) + "\n" for row in ROWS).encode()


def zipped(content, names=("data.csv",)):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def npz(**arrays):
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def parquet(index=None):
    return pd.DataFrame(ROWS[1:], index, ROWS[0]).to_parquet()


FORMATS = {
    "csv": lambda: CSV,
    "xlsx": lambda: workbook(data=ROWS),
    "parquet": parquet,
    "npz": lambda: npz(X=X, y=Y),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_compressed_or_not_and_whatever_its_name(write, kind, pack):
    data = load(write(pack(FORMATS[kind]()), "data"))
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "npz", "gz"])
def test_a_file_cut_short_is_refused(write, kind):
    content = FORMATS.get(kind, lambda: gzip.compress(CSV))()
    with pytest.raises(InputError, match="cannot be read as"):
        load(write(content[:-30], f"data.{kind}"))


def test_zip_archives(write):
    assert load(write(zipped(CSV, ["data.csv", "__MACOSX/._data.csv"]), "a.zip")).X.tolist() == X
    with pytest.raises(InputError, match="holds 'a.csv', 'b.csv'"):
        load(write(zipped(CSV, ["a.csv", "b.csv"]), "a.zip"))


def test_the_table_is_found_in_a_workbook(write):
    shifted = [[], [None, "Results"], *([None, *row] for row in ROWS)]
    data = load(write(workbook(notes=[["Read me"], ["by", "me"]], data=shifted), "a.xlsx"))
    assert (data.X.tolist(), data.schema.rows.tolist(), data.feature_names) == (X, [4, 5, 6], ("a", "b"))
    two = write(workbook(old=ROWS, new=ROWS[:3]), "a.xlsx")
    assert load(two, sheet="New").n == load(two, sheet=2).n == 2
    with pytest.raises(InputError, match="sheets 'old', 'new'. Choose one"):
        load(two)


def test_cells_of_a_workbook(write):
    day = datetime.date(2020, 1, 2)
    rows = [["x", "day", "ok", "y"], [1.234, day, True, 0], ["2,5", day, False, 1]]
    assert load(write(workbook(data=rows), "a.xlsx")).X.tolist() == [[1.234, 0, 1], [2.5, 1, 0]]
    for cell, message in [("#DIV/0!", "missing"), ("=1+1", "missing"), (day, "should hold numbers")]:
        with pytest.raises(InputError, match=f"{message}.* in row 5"):
            load(write(workbook(data=[*ROWS, [cell, 1, "no"]]), "a.xlsx"))


def test_a_pandas_index_is_neither_label_nor_feature(write):
    data = load(write(parquet(index=[7, 3, 9]), "a.parquet"))
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)


def test_numpy_arrays(write):
    data = load(write(npz(data=X, target=[1, 0, 1], sample_weight=[1, 2, 3], feature_names=["u", "v"]), "a.npz"))
    assert (data.y.tolist(), data.sample_weight.tolist(), data.feature_names) == (
        [1, 0, 1],
        [1, 2, 3],
        ("u", "v"),
    )
    assert load(write(npz(X=X), "a.npz")).y is None
    assert load(write(npz(X=X, y=Y), "a.npz"), label=False).p == 2
    for arrays, message in [
        ({"X": X, "y": [1, 2]}, "3 rows, but y has 2"),
        ({"train": X, "test": X}, "Choose one"),
        ({"X": np.array(X, object)}, "allow_pickle"),
        ({"X": np.array(X, complex)}, "complex"),
    ]:
        with pytest.raises(InputError, match=message):
            load(write(npz(**arrays), "a.npz"))


def test_sparse_npz(write):
    matrix = sp.csr_array(np.array(X))
    parts = {"format": "csr", "shape": (3, 2), "data": matrix.data, "indptr": matrix.indptr, "y": Y}
    data = load(write(npz(indices=matrix.indices.astype(np.int64), **parts), "a.npz"))
    assert (data.X.toarray().tolist(), data.y.tolist()) == (X, Y)
    with pytest.raises(InputError, match="cannot be read"):
        load(write(npz(indices=matrix.indices + 5, **parts), "a.npz"))


def test_what_cannot_fit_in_memory_is_refused(write, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: types.SimpleNamespace(total=2**28))
    with pytest.raises(InputError, match="Unpacking.*needs about"):
        load(write(gzip.compress(bytes(2**24), 1) * 1000, "bomb.gz"))
    with pytest.raises(InputError, match="needs about"):
        load("moons", n=10**10)


def test_a_wrong_path_suggests_the_nearest(write, tmp_path):
    write(CSV, "pets.csv")
    for source, message in [
        (tmp_path / "pet.csv", "pets.csv"),
        ("irs", "'iris'"),
        (tmp_path, "cannot be read"),
    ]:
        with pytest.raises(InputError, match=message):
            load(source)


def test_bundled_classes_go_by_name_or_number():
    data = load("iris", classes=["0", "Versicolor"])
    assert np.array_equal(data.X, load_iris().data[:100])
    assert data.y.tolist() == [0] * 50 + [1] * 50
    assert np.array_equal(load("iris").select("setosa", 1).X, data.X)


@pytest.mark.parametrize("name", ["iris", "breast_cancer", "wine", "digits", "diabetes"])
def test_bundled_sets_are_scikit_learns(name):
    data, theirs = load(name), getattr(datasets, f"load_{name}")()
    assert np.array_equal(data.X, theirs.data) and np.array_equal(data.y, theirs.target)
    assert data.feature_names == tuple(theirs.feature_names)
    assert data.schema.class_names == tuple(text for text in theirs.get("target_names", ()) if isinstance(text, str))


@pytest.mark.parametrize("name", NAMES)
def test_builtin_sets_are_the_same_every_time(name):
    first = load(name)
    again = load(name, schema=first.schema)
    assert np.array_equal(first.X, again.X) and np.array_equal(first.y, again.y)


@pytest.mark.parametrize(
    ("name", "strictly"),
    [("separable", True), ("outlier", True), ("overlapping", False), ("touching", False)],
)
def test_teaching_sets_keep_their_promise_for_every_seed(name, strictly):
    for seed in range(10):
        data = load(name, n=6 + 7 * seed, seed=seed)
        rows = data.y[:, None] * np.column_stack([data.X, np.ones(data.n)])
        assert linprog(np.zeros(3), -rows, -np.ones(data.n), bounds=(None, None)).success == strictly
        assert name != "touching" or (rows[:, 0] >= 0).all()
