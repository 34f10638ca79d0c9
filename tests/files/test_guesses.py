"""No guess removes a row, merges two labels or takes a column of numbers away. Where in doubt, reading asks."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import robustsep as rs

pytestmark = pytest.mark.filterwarnings("ignore::robustsep.files.data.request.DataWarning")

CASES = Path(__file__).with_name("cases")


@pytest.mark.parametrize(
    ("name", "question", "answer", "shape", "classes"),
    [
        ("ditto.csv", "Line 6 has a quotation mark.*--no-quotes", {"quotes": False}, (24, 4), 2),
        ("codes.csv", "both '01' .*and '1' .*--categorical code", {"categorical": "code"}, (24, 1), 3),
        ("spreads.csv", "'acc_std' could be the error bar.*--features", {"features": "*"}, (24, 4), 2),
        ("spreads.csv", "--errors auto", {"errors": "auto"}, (24, 2), 2),
        ("index.csv", "'index' could number the rows.*--features", {"features": "*"}, (24, 2), 2),
        ("not_units.csv", "'nd' in line 2.*--drop-rows 2", {"drop_rows": 2}, (24, 2), 2),
        ("weighted.libsvm", "label:weight.*--weight label", {"weight": "label"}, (24, 11), 2),
        ("spectra.csv", None, {}, (80, 30), 2),
        ("write_table.txt", None, {}, (24, 3), 2),
        ("keel.dat", None, {}, (24, 3), 2),
        ("gram.libsvm", None, {}, (6, 6), 2),
        ("spark_vectors.parquet", None, {}, (24, 3), 2),
    ],
)
def test_files_that_users_bring(name, question, answer, shape, classes):
    if question:
        with pytest.raises(rs.InputError, match=question):
            rs.load(CASES / name)
    data = rs.load(CASES / name, **answer)
    assert (data.X.shape, len(set(data.y))) == (shape, classes)
    again = rs.load(CASES / name, schema=data.schema, weight=answer.get("weight"))
    assert not (again.X != data.X).sum() and again.y.tolist() == data.y.tolist()


def test_the_same_numbers_from_r_and_keel():
    table, keel = rs.load(CASES / "write_table.txt"), rs.load(CASES / "keel.dat")
    assert table.X.tolist() == keel.X.tolist() and table.X[1].tolist() == [1.3, 0.91, 0.45]
    assert table.feature_names == keel.feature_names == ("u", "v", "w")


@pytest.mark.parametrize("column", range(3))
@pytest.mark.parametrize("lines", [(3, 4), (3, 9), (70, 90), (99,)])
def test_ditto_marks_swallow_no_row(write, column, lines):
    rows = [["site", "x", "y"]] + [["AB"[k % 2], str(k), "ab"[k % 2]] for k in range(100)]
    for line in lines:
        rows[line - 1][column] = '"'
    with pytest.raises(rs.InputError, match=f"Line {lines[0]} has a quotation mark"):
        rs.load(write("".join(",".join(row) + "\n" for row in rows)))


def test_a_cell_may_hold_a_line_break(write):
    assert rs.load(write('x,note,y\n1,"wet, and\ncross",a\n2,,b\n')).schema.rows.tolist() == [2, 4]
    doubtful = write('x,note,y\n1,"wet, and\ncross, too",a\n2,,b\n')
    with pytest.raises(rs.InputError, match="--quotes"):
        rs.load(doubtful)
    assert rs.load(doubtful, quotes=True).n == 2


def test_labels_that_are_one_number(write):
    assert rs.load(write("x,y\n1,1\n2,1.0\n3,+1\n4,-0.0\n5,0\n")).y.tolist() == [1, 1, 1, 0, 0]
    path = write("x,y\n1,1.1\n2,1.10\n3,1.2\n")
    with pytest.raises(rs.InputError, match="both '1.1' .line 2. and '1.10' .line 3."):
        rs.load(path)
    assert rs.load(path, categorical="y").y.tolist() == ["1.1", "1.10", "1.2"]
    assert rs.load(path, decimal=".").y.tolist() == [1.1, 1.1, 1.2]


@pytest.mark.parametrize("marks", [["-"], ["nd"], ["<LOD"], ["missing"], ["n.d.", "-", "bdl"], ["not measured"]])
@pytest.mark.parametrize("numbers", [["2.5"], ["0", "1"], ["1", "2", "3"]])
def test_a_stray_mark_is_no_category_however_often_it_occurs(write, marks, numbers):
    path = write("a,b,y\n" + "".join(f"{cell},{k},{k % 2}\n" for k, cell in enumerate(numbers + marks * 30)))
    with pytest.raises(rs.InputError, match="'a' should hold numbers"):
        rs.load(path)
    assert rs.load(path, missing_values=marks, missing="drop").X[:, 0].tolist() == list(map(float, numbers))


def test_what_numbers_the_rows(write):
    def features(name, values):
        return rs.load(write(f"{name},x,y\n" + "".join(f"{v},0.5,{v % 2}\n" for v in values))).feature_names

    for name in ("id", "user_id", "Sample no.", "patientID", ""):
        assert features(name, [17, 4, 30, 9]) == ("x",)
    for name in ("index", "NO", "ID (mm)"):
        assert features(name, [1, 2, 3, 4]) == ("x",)
        with pytest.raises(rs.InputError, match="could number the rows, or be a measurement"):
            features(name, [17, 4, 30, 9])


@pytest.mark.parametrize("first", ["nd,nd,cat", "nd,nd,", "nd,bdl,0"])
def test_a_first_row_of_stray_marks_is_no_header(write, first):
    labels = ["0", "1"] if first.endswith("0") else ["cat", "dog"]
    with pytest.raises(rs.InputError, match="Line 1 .* could be the header or data"):
        rs.load(write(first + "\n" + "".join(f"{k}.5,{k},{labels[k % 2]}\n" for k in range(9))))


def test_a_row_that_opens_with_a_hash_is_no_comment(write):
    assert rs.load(write("".join(f"#{k}x,{k}.5,{k % 2}\n" for k in range(9)))).n == 9


def test_a_last_row_with_gaps_is_no_note(write):
    path = write("colour,size,y\nred,big,a\nblue,small,b\n\nred,small,\n")
    with pytest.raises(rs.InputError, match="'y' in line 5"):
        rs.load(path)


@pytest.mark.parametrize("rows", [6, 100])
@pytest.mark.parametrize("axis", [np.arange(4000, 400, -4), np.arange(2001, 2013), np.linspace(0.1, 0.9, 12)])
def test_a_header_of_numbers(write, axis, rows):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((rows, len(axis))), columns=axis)
    with pytest.raises(rs.InputError, match="could be the header or data"):
        rs.load(write(frame.to_csv(index=False)))
    data = rs.load(write(frame.assign(status=np.sort(rng.choice(["ill", "well"], rows))).to_csv(index=False)))
    assert data.X.tolist() == frame.to_numpy().tolist()


def test_a_rare_class_in_the_first_row_is_data(write):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((100, 4))).assign(y=["rare"] + ["usual"] * 99)
    assert rs.load(write(frame.to_csv(index=False, header=False))).n == 100


def test_r_row_names_that_are_not_quoted(write):
    assert rs.load(write("u\tv\ty\nGeneA\t1\t2\ta\nGeneB\t3\t4\tb\n")).X.tolist() == [[1, 2], [3, 4]]
    with pytest.raises(rs.InputError, match="header has 3 cells"):
        rs.load(write("u\tv\ty\n70\t1\t2\ta\n55\t3\t4\tb\n"))


ARFF = """% about the data
@RELATION pets

@ATTRIBUTE 'body mass' NUMERIC
@ATTRIBUTE legs {2, 4}
@attribute home {'big, old', flat}
@attribute class {0,1}
@DATA
1.5, 2, 'big, old', 0
% it's a comment
?,4,flat,1
{0 3, 2 flat, 3 1}
"""


def test_arff(write):
    data = rs.load(write(ARFF.replace("\n", "\r\n"), "pets"), missing="mean")
    assert data.feature_names == ("body mass", "legs=2", "legs=4", "home=big, old", "home=flat")
    assert data.X.tolist() == [[1.5, 1, 0, 1, 0], [2.25, 0, 1, 0, 1], [3, 1, 0, 0, 1]]
    assert (data.y.tolist(), data.schema.rows.tolist()) == ([0, 1, 1], [9, 11, 12])
    assert rs.load(write(ARFF.replace("@DATA", "@outputs home\n@data")), missing="drop").y.tolist() == [
        "big, old",
        "flat",
    ]
    for text, message in [(ARFF + "1,2,flat\n", "Line 13 has 3 cells"), (ARFF + "{7 1}\n", "Line 13 has the index 7")]:
        with pytest.raises(rs.InputError, match=message):
            rs.load(write(text))


def parquet(**columns):
    pq.write_table(pa.table(columns), buffer := io.BytesIO())
    return buffer.getvalue()


def sparse_vector(size, indices, values):
    return {"type": 0, "size": size, "indices": indices, "values": values}


def test_columns_of_vectors(write):
    X = [[0.0, 2, 0], [4, 5, 6]]
    spark = [sparse_vector(3, [1], [2.0]), {"type": 1, "size": None, "indices": None, "values": X[1]}]
    for vectors in (X, pa.array(X, pa.list_(pa.float32(), 3)), spark):
        data = rs.load(write(parquet(y=["a", "b"], embedding=vectors)))
        assert (data.X.tolist(), data.y.tolist(), data.feature_names[2]) == (X, ["a", "b"], "embedding[2]")
    assert rs.load(pd.DataFrame({"v": list(np.array(X)), "x": [7, 8], "y": [0, 1]}), drop="v").X.tolist() == [[7], [8]]
    wide = rs.load(write(parquet(v=[sparse_vector(10**6, [k], [2.0]) for k in (5, 9)], y=[0, 1])))
    assert wide.is_sparse and (wide.p, wide.X.indices.tolist(), wide.y.tolist()) == (10**6, [5, 9], [0, 1])
    for content in (parquet(v=[[1.0], [2, 3]], y=[0, 1]), 'v,y\n"[1, 2]",0\n"[3, 4]",1\n'):
        with pytest.raises(rs.InputError, match="'v' should hold numbers"):
            rs.load(write(content))


def test_weights_in_libsvm_text(write):
    data = rs.load(write("-1:2.5 1:3\n# none\n1 2:4\n", "data"), weight="label")
    assert (data.X.toarray().tolist(), data.y.tolist()) == ([[3, 0], [0, 4]], [-1, 1])
    assert data.sample_weight.tolist() == [2.5, 1]
    assert rs.load(CASES / "weighted.libsvm", label=False).y is None


def kernel_file(K, y, serials):
    rows = zip(y, serials, K.tolist())
    return "".join(f"{t} 0:{s} " + " ".join(f"{j}:{v!r}" for j, v in enumerate(row, 1)) + "\n" for t, s, row in rows)


def test_a_precomputed_kernel(write, tmp_path):
    rng = np.random.default_rng(0)
    X, new = rng.integers(-4, 5, (9, 3)) / 4, rng.integers(-4, 5, (2, 3)) / 4
    y, order = np.arange(9) % 3, rng.permutation(9)
    data = rs.load(write(kernel_file((X @ X.T)[order], y[order], order + 1), "train"), classes=[0, 1])
    kept = order[y[order] < 2]
    assert data.X.tolist() == (X[kept] @ X[kept].T).tolist()
    model = rs.solve("kernel_svm", data, kernel="precomputed")
    expected = rs.solve("kernel_svm", rs.Dataset(X[kept], y[kept]), kernel="linear").decision_function(new)
    for serial in ("?", "7"):
        test = rs.load(write(kernel_file(new @ X.T, [0, 1], [serial] * 2), "test"), schema=model.schema)
        assert model.decision_function(test) == pytest.approx(expected, abs=1e-3)
    rs.export_model(model, tmp_path / "model")
    theirs = rs.import_model(tmp_path / "model")
    assert theirs.decision_function(new @ X.T) == pytest.approx(expected, abs=1e-3)
    assert theirs.decision_function(data) == pytest.approx(model.decision_function(data))
    assert rs.load(write(kernel_file(rng.random((3, 3)), [0, 1, 1], [1, 2, 3]), "other")).p == 4
