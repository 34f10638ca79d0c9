"""LIBSVM text, by the Python parser and by the compiled scanner in small chunks."""

import random
import struct
import subprocess
import sys
from decimal import Decimal, localcontext

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import dump_svmlight_file

from robustsep import solve
from robustsep.data.errors import InputError
from robustsep.files.data.formats import libsvm, sources
from robustsep.files.data.loading import load
from robustsep.files.data.request import DataWarning

pytestmark = pytest.mark.filterwarnings("ignore::robustsep.files.data.request.DataWarning")

SAMPLE = "# a: b\n+1 qid:3 1:0.5\t3:-2e1 # c:d\n\n-1\n2.5 2:0 4:.25 \r\n1 1:7."


def compile_all(monkeypatch, chunk=16):
    monkeypatch.setattr(libsvm, "COMPILED_FROM", 0)
    monkeypatch.setattr(libsvm, "CHUNK", chunk)
    monkeypatch.setattr(sources, "MAPPED_FROM", 1)


@pytest.fixture(params=["python", "compiled"])
def parser(request, monkeypatch):
    if request.param == "compiled":
        compile_all(monkeypatch)


def test_comments_qid_zeros_and_empty_rows(write, parser):
    data = load(write(SAMPLE, "data"))
    assert data.X.toarray().tolist() == [[0.5, 0, -20, 0], [0, 0, 0, 0], [0, 0, 0, 0.25], [7, 0, 0, 0]]
    assert (data.y.tolist(), data.schema.rows.tolist()) == ([1, -1, 2.5, 1], [2, 4, 5, 6])
    assert data.X.nnz == 4 and data.X.indices.dtype == data.X.indptr.dtype == np.int32


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 3000000000:1", "'3000000000:1' has an index beyond the limit"),
        (f"1 {2**64 + 5}:1", "beyond the limit"),
        ("1 1:nan", "'1:nan' is not a finite number"),
        ("1 1:1e999", "'1:1e999' is not a finite number"),
        ("1 1:2 abc", "'abc' is not index:value"),
        ("1 -1:2", "'-1:2' is not index:value"),
        ("1 1:1_0", "'1:1_0' has a value that is not a number"),
        ("1 1:0,5", "'1:0,5' has a value that is not a number"),
        ("1 1:", "'1:' has a value"),
        ("1 5:1 2:1", "'2:1' follows the index 5"),
        ("1 2:1 2:1", "'2:1' follows the index 2"),
        ("cat 1:1", "'cat' is not a number"),
        ("1,0 1:1", "'1,0' is several labels"),
        (f"{2**53 + 1} 1:1", "more digits than a float keeps"),
    ],
)
def test_errors_name_file_line_and_token(write, parser, line, message):
    with pytest.raises(InputError, match=f"bad.txt: Line 6: .*{message}"):
        load(write("1 1:1 2:2\n" * 5 + line + "\n1 1:x\n", "bad.txt"))


def test_a_single_bad_line_is_known_as_libsvm(write):
    for line in ("1 3000000000:1", "1 1:nan", "1 1:2 abc", "1 abc 2:3"):
        with pytest.raises(InputError, match="Line 1: '"):
            load(write(line, "data"))


def test_times_of_day_do_not_make_a_table_libsvm(write):
    assert load(write("x,at\n5,2020-01-01 12:30\n6,2020-01-02 13:30\n", "data.txt"), label="x", categorical="at").p == 2


def test_index_base_and_width_stay_with_the_model(write, parser):
    schema = load(write("1 0:1 2:5", "train")).schema
    assert load(write("1 2:5", "new"), schema=schema).X.toarray().tolist() == [[0, 0, 5]]
    assert load(write("1:4", "new"), schema=schema).X.toarray().tolist() == [[0, 4, 0]]
    with pytest.warns(DataWarning, match="has 1 value beyond feature 3, in line 2"):
        assert load(write("1 2:5\n1 1:1 9:2", "new"), schema=schema).p == 3
    with pytest.raises(InputError, match="Line 2 has the index 0"):
        load(write("1 1:1\n1 0:1", "new"), schema=load(write("1 1:1 2:5", "train")).schema)


def test_stated_width_and_base(write):
    path = write("1 1:1 3:2\n0 2:1\n", "data")
    assert (load(path, n_features=7).p, load(path, zero_based=True).p) == (7, 4)
    with pytest.raises(InputError, match="beyond feature 2, in line 1"):
        load(path, n_features=2)
    with pytest.raises(InputError, match="the limit is"):
        load(path, n_features=10**12)


def test_rows_without_labels(write, parser):
    with pytest.raises(InputError, match="no label in line 2"):
        load(write("1 1:1\n2:1\n", "data"))
    with pytest.warns(DataWarning, match="Passed over line 2"):
        assert load(write("1:1\n\n2:1\n", "data")).y is None


@pytest.mark.parametrize("zero_based", [False, True])
def test_reads_what_scikit_learn_writes(tmp_path, parser, zero_based):
    X = sp.csr_matrix(np.random.default_rng(0).integers(-1, 2, (40, 9)) / 8)
    dump_svmlight_file(X, np.arange(40) % 3, str(tmp_path / "data"), zero_based=zero_based, comment="hello")
    data = load(tmp_path / "data", classes=["0", "2"], standardize=True)
    kept = X.toarray()[np.arange(40) % 3 != 1]
    np.testing.assert_allclose(data.X.toarray(), kept / kept.std(axis=0), rtol=1e-14)


def test_a_small_file_loads_no_heavy_library(write):
    code = (
        "import sys; from robustsep.files.data.loading import load; [load(s) for s in sys.argv[1:]];"
        "print({'numba', 'pandas', 'pyarrow', 'sklearn', 'openpyxl'} & sys.modules.keys())"
    )
    files = [write("1 1:1\n", "data"), "moons"]
    assert subprocess.check_output([sys.executable, "-c", code, *files], text=True) == "set()\n"


def hard_number(rng):
    """Often at, or within a digit of, the midpoint of two neighbouring floats."""
    x = struct.unpack("d", struct.pack("Q", rng.randrange(1, 1500 << 52)))[0]
    x = rng.choice([x, rng.random(), float(rng.randrange(2**52, 2**63))])
    if rng.random() < 0.5:
        return f"{rng.choice([x, -x]):.{rng.randint(1, 22)}{rng.choice('geE')}}"
    with localcontext(prec=1200):
        middle = (Decimal(x) + Decimal(np.nextafter(x, np.inf))) / 2
    return f"{middle:.{rng.randint(15, 30)}{rng.choice('eg')}}"


def test_the_scanner_rounds_as_float_does(write, monkeypatch, seed=0, count=20_000):
    compile_all(monkeypatch, chunk=2**16)
    monkeypatch.setattr(libsvm, "parse_lines", None)  # it may not decline these
    rng = random.Random(seed)
    texts = [hard_number(rng) for _ in range(count)]
    data = load(write("".join(f"1 1:{text}\n" for text in texts), "data"))
    assert data.X.data.tolist() == list(map(float, texts))


def outcome(path):
    try:
        data = load(path, format="libsvm")
    except InputError as error:
        return str(error)
    labels = None if data.y is None else data.y.tolist()
    arrays = data.X.data, data.X.indices, data.X.indptr, data.schema.rows
    return [array.tolist() for array in arrays], data.X.shape, labels, data.schema.notes


def test_both_parsers_agree_on_damaged_files(write, monkeypatch, seeds=range(1000)):
    pieces = [*"0123456789:.eE+- \t\n\r#q,_\0\x0bé", "", "qid:", "nan", "0" * 25, "9" * 19, "e-400", "e150"]
    accepted = 0
    for seed in seeds:
        rng, text = random.Random(seed), SAMPLE
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.randint(0, 2) :]
        path = write(text, "data")
        expected = outcome(path)
        with monkeypatch.context() as patch:
            compile_all(patch, chunk=rng.choice([1, 20, 1000]))
            assert outcome(path) == expected, text
        accepted += not isinstance(expected, str)
    assert 0.1 < accepted / len(seeds) < 0.9


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("standardize", [False, True])
def test_features_beyond_the_model_score_as_if_they_were_zero_in_training(tmp_path, classes, kernel, standardize):
    rng = np.random.default_rng(0)
    y = np.arange(30) % classes
    train, new = tmp_path / "train", tmp_path / "new"
    dump_svmlight_file(rng.normal(size=(30, 3)) + y[:, None], y, str(train), zero_based=False)
    dump_svmlight_file(rng.normal(size=(30, 5)), y, str(new), zero_based=False)
    scores = []
    for width in (3, 5):
        data = load(train, n_features=width, standardize=standardize)
        model = solve("kernel_svm", data, kernel=kernel, gamma=0.3, tol=1e-10)
        scores.append(model.part_scores(load(new, schema=model.schema).take(np.arange(29, 3, -1))))
    assert scores[0] == pytest.approx(scores[1], abs=1e-6)
