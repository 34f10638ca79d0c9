"""Model files, against LIBLINEAR's and LIBSVM's own trainers and predictors."""

import ctypes
import os
import random

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from liblinear import liblinearutil as liblinear
from libsvm import svmutil as libsvm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import robustsep as rs
from robustsep.estimators import (
    KernelClassifier,
    KernelRegressor,
    LinearClassifier,
    LinearRegressor,
    OneClassDetector,
    RobustClassifier,
)
from robustsep.files.foreign.export import ExportWarning

LIBRARIES = {
    "liblinear": (liblinear.train, liblinear.save_model, liblinear.load_model, liblinear.predict),
    "libsvm": (libsvm.svm_train, libsvm.svm_save_model, libsvm.svm_load_model, libsvm.svm_predict),
}
TWO, REVERSED, MANY = (7, 3), (3, 7), (5, -2, 9, 0)
NEW = np.vstack([np.random.default_rng(9).normal(size=(150, 4)), np.zeros(4)])  # the last can be a tie


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1, "openmp"):  # LIBSVM's threads spin for each row when the cores are busy
        yield


def sample(labels):
    """Labels first appear in the order given. None makes a regression."""
    generator = np.random.default_rng(4)
    X = generator.normal(size=(60, 4)) * (generator.random((60, 4)) < 0.8)
    if labels is None:
        return X + 1, X @ [1, -1, 0.5, 0] + generator.normal(size=60)
    codes = np.arange(60) % len(labels)
    return X + generator.normal(size=(len(labels), 4))[codes], np.array(labels)[codes]


def rows(X, numbered=False):
    return [({0: k + 1} if numbered else {}) | dict(enumerate(x.tolist(), 1)) for k, x in enumerate(X)]


def train(library, X, y, options, path):
    fit, save, *_ = LIBRARIES[library]
    ctypes.CDLL(None).srand(1)  # both libraries shuffle with C's generator
    save(str(path), fit(y.tolist(), rows(X, "-t 4" in options), f"{options} -q"))
    return path


def their_predictions(library, path, X, numbered=False):
    *_, load, predict = LIBRARIES[library]
    labels, _, scores = predict([], rows(X, numbered), load(str(path)), "-q")
    return np.array(labels), np.array(scores)


def trained_case(library, options, labels, **params):
    return pytest.param(library, options, labels, params, id=f"{library} {options} {labels}")


TRAINED = [
    *(
        trained_case("liblinear", f"-s {solver} -c {C} {bias}", labels, C=C)
        for solver, C in enumerate([0.2, 0.2, 0.2, 0.02, 0.2, 0.2, 0.2, 0.2])  # -s 3 stops after 300 epochs
        for bias, labels in [("", REVERSED), ("-B 0.5", TWO), ("-B 1", MANY)]
    ),
    trained_case("liblinear", "-s 2 -B 1 -R", TWO, C=1, free_intercept=True),
    trained_case("liblinear", "-s 3 -w7 3", TWO, C=1, class_weight={7: 3}),
    trained_case("liblinear", "-s 2 -w9 3", MANY, C=1, class_weight={9: 3}),
    trained_case("liblinear", "-s 4 -w9 3", MANY, C=1, class_weight={9: 3}),
    *(trained_case("liblinear", f"-s {s} -p 0.3 -B 1 -c 0.1", None, C=0.1, epsilon=0.3) for s in (11, 12, 13)),
    trained_case("liblinear", "-s 21 -n 0.6", None, nu=0.6),
    *(
        trained_case("libsvm", f"{kernel} -c 2 -w{labels[0]} 2", labels, C=2, class_weight={labels[0]: 2})
        for kernel in ["-t 0", "-t 1 -d 2 -r 1", "-t 2"]
        for labels in (TWO, REVERSED, MANY)
    ),
    trained_case("libsvm", "-s 3 -p 0.3", None, C=1, epsilon=0.3),
    trained_case("libsvm", "-s 1 -n 0.6", TWO, nu=0.6),
    trained_case("libsvm", "-s 1 -t 0 -n 0.7", TWO, nu=0.7),
    trained_case("libsvm", "-s 4 -n 0.4 -c 2", None, nu=0.4, C=2),
    trained_case("libsvm", "-s 2 -n 0.3", None, nu=0.3),
    trained_case("libsvm", "-s 2 -t 0", None, nu=0.5),
]


@pytest.mark.parametrize(("library", "options", "labels", "params"), TRAINED)
def test_an_imported_model_predicts_as_its_library_and_passes_its_audit(library, options, labels, params, tmp_path):
    X, y = sample(labels)
    path = train(library, X, y, f"{options} -e 1e-5", tmp_path / "model")
    model = rs.import_model(path)
    assert_allclose(model.predict(NEW), their_predictions(library, path, NEW)[0], atol=1e-12)
    assert rs.audit(model, X, y, tol=1e-4, **params).ok
    halved = {name: value / 2 for name, value in params.items() if name in ("C", "nu")}
    assert not rs.audit(model, X, y, tol=1e-4, **params | halved).ok


@pytest.mark.parametrize(
    ("options", "labels", "refusal"),
    [
        ("-s 1 -b 1", TWO, "nu_svc"),  # with more classes LIBSVM's Python predictor overruns a buffer
        ("-s 4", None, "does not record nu"),
        ("-t 3 -r -0.5", MANY, "sigmoid"),
        ("-t 1 -r -1", TWO, "not positive semidefinite"),
    ],
)
def test_models_that_predict_but_have_no_audit(options, labels, refusal, tmp_path):
    X, y = sample(labels)
    model = rs.import_model(path := train("libsvm", X, y, options, tmp_path / "model"))
    assert_allclose(model.predict(NEW), their_predictions("libsvm", path, NEW)[0], atol=1e-12)
    with pytest.raises(rs.InputError, match=refusal):
        rs.audit(model, X, y, C=1)


@pytest.mark.parametrize(("library", "options"), [("liblinear", "-s 2 -B 1"), ("libsvm", "-t 0")])
def test_the_order_of_the_labels_does_not_flip_the_plane(library, options, tmp_path):
    X, y = sample(TWO)
    first, second = (
        rs.import_model(train(library, X[::step], y[::step], f"{options} -e 1e-9", tmp_path / "model"))
        for step in (1, -1)
    )
    assert first.labels.tolist() != second.labels.tolist() and first.classes.tolist() == [3, 7]
    assert_allclose([*first.w, first.b], [*second.w, second.b], atol=1e-4)
    assert_allclose(NEW @ second.w + second.b, second.decision_function(NEW), atol=1e-12)
    assert_array_equal(second.decision_function(NEW) > 0, second.predict(NEW) == 7)


@pytest.mark.parametrize("library", LIBRARIES)
def test_data_of_another_width(library, tmp_path):
    X, y = sample(MANY)
    path = train(library, X[:, :3], y, "", tmp_path / "model")
    model = rs.import_model(path)
    for new in (NEW, NEW[:, :2]):
        assert_array_equal(model.predict(sp.csr_array(new)), their_predictions(library, path, new)[0])
        with pytest.raises(rs.InputError, match="columns"):
            model.predict(new)
    assert_array_equal(rs.import_model(path, n_features=4).predict(NEW), model.predict(sp.csr_array(NEW)))
    with pytest.raises(rs.InputError, match="does not record C"):
        rs.audit(model, X[:, :3], y)


EXPORTS = [
    *(
        (estimator, labels, library)
        for estimator in (
            LinearClassifier(),
            LinearClassifier(loss="logistic", intercept=False),
            LinearClassifier(multi_class="joint", penalty="l1"),
            RobustClassifier(rho=0.1),
        )
        for labels in (TWO, MANY)
        for library in LIBRARIES
    ),
    (LinearClassifier(multi_class="ovo"), MANY, "libsvm"),
    (KernelClassifier(), TWO, "libsvm"),
    (KernelClassifier(), MANY, "libsvm"),
    (KernelClassifier(kernel="poly", coef0=1), MANY, "libsvm"),
    (KernelClassifier(kernel="linear"), TWO, "liblinear"),
    (KernelRegressor(), None, "libsvm"),
    (KernelRegressor(epsilon=100), None, "libsvm"),
    (OneClassDetector(), None, "libsvm"),
    *(
        (model, None, library)
        for model in (LinearRegressor(), OneClassDetector(kernel="linear"))
        for library in LIBRARIES
    ),
]


@pytest.mark.parametrize(("estimator", "labels", "library"), EXPORTS, ids=str)
def test_an_exported_model_predicts_the_same_in_its_library_and_back_here(estimator, labels, library, tmp_path):
    expected = estimator.fit(*sample(labels)).predict(NEW[:-1])
    rs.export_model(estimator, path := tmp_path / "model", format=library)
    assert_allclose(their_predictions(library, path, NEW[:-1])[0], expected, atol=1e-12)
    assert_allclose(rs.import_model(path, n_features=4).predict(NEW[:-1]), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "labels", "params"),
    [
        ("soft_margin", TWO, {"C": 1, "free_intercept": True}),
        ("multiclass", MANY, {"C": 1, "free_intercept": True}),
        ("kernel_svm", TWO, {"C": 1}),
        ("one_class", None, {"nu": 0.5}),
    ],
)
def test_a_solution_survives_the_round_trip_and_its_audit(name, labels, params, tmp_path):
    data = rs.Dataset(*sample(labels))
    solution = rs.solve(name, data)
    rs.export_model(solution, tmp_path / "model")
    model = rs.import_model(tmp_path / "model")
    scale = 30 if name == "one_class" else 1
    width = 1e-9 * abs(solution.b) if name == "one_class" else 0  # of the boundary, which counts as inside
    assert_allclose(model.decision_function(NEW), scale * (solution.decision_function(NEW) + width), atol=1e-12)
    assert rs.audit(model, data, **params).ok


def test_precomputed_kernels_both_ways(tmp_path):
    X, y = sample(MANY)
    K, new, path = rbf_kernel(X), rbf_kernel(NEW, X), tmp_path / "model"
    model = rs.import_model(train("libsvm", K, y, "-t 4 -e 1e-9", path))
    assert_array_equal(model.predict(new), their_predictions("libsvm", path, new, numbered=True)[0])
    assert rs.audit(model, K, y, C=1, tol=1e-5).ok
    rs.export_model(ours := KernelClassifier(kernel="precomputed").fit(K, y), path)
    assert_array_equal(ours.predict(new), their_predictions("libsvm", path, new, numbered=True)[0])


@pytest.mark.parametrize("labels", [("b", "a"), (0.2, 0.7, 1.5), (2**31, 1)])
def test_labels_that_the_format_cannot_hold_are_numbered_openly(labels, tmp_path):
    model, path = LinearClassifier().fit(*sample(labels)), tmp_path / "model"
    with pytest.warns(ExportWarning, match="whole numbers"):
        numbers = rs.export_model(model, path).labels
    assert their_predictions("liblinear", path, NEW)[0].tolist() == [numbers[k] for k in model.predict(NEW)]
    numbers = dict(zip(sorted(labels), [8, 4, 6]))
    rs.export_model(model, path, labels=numbers)
    assert their_predictions("liblinear", path, NEW)[0].tolist() == [numbers[k] for k in model.predict(NEW)]
    with pytest.raises(rs.InputError, match="different whole number"):
        rs.export_model(model, path, labels=dict.fromkeys(labels, 1))


def test_a_standardisation_is_folded_into_a_plane_and_refused_for_a_kernel(tmp_path):
    X, y = sample(TWO)
    X, path = X * [1, 10, 100, 0.1] + 50, tmp_path / "model"
    pd.DataFrame(X, columns=list("abcd")).assign(label=y).to_csv(tmp_path / "data.csv", index=False)
    data = rs.load(tmp_path / "data.csv", standardize=True)
    solution = rs.solve("soft_margin", data)
    for library in LIBRARIES:
        assert "folded" in " ".join(rs.export_model(solution, path, library).notes)
        assert_allclose(their_predictions(library, path, X)[1][:, 0], solution.decision_function(data), atol=1e-9)
    solution = rs.solve("kernel_svm", data)
    with pytest.raises(rs.InputError, match="cannot be folded"):
        rs.export_model(solution, path)
    rs.export_model(solution, path, standardized_input=True)
    assert_array_equal(their_predictions("libsvm", path, data.X)[0], solution.predict(data))


def test_the_index_base(write, tmp_path):
    data, path = rs.load(write("1 0:1 2:5\n-1 1:2\n1 0:3\n", "train.svm")), tmp_path / "model"
    with pytest.warns(ExportWarning, match="add 1"):
        rs.export_model(rs.solve("soft_margin", data), path)
    with pytest.raises(rs.InputError, match="counts features from 1"):
        rs.import_model(path).predict(data)
    rs.export_model(solution := rs.solve("kernel_svm", data), path)
    scores = libsvm.svm_predict([], [{0: 1, 2: 5}, {1: 2}, {0: 3}], libsvm.svm_load_model(str(path)), "-q")[2]
    assert_allclose(np.ravel(scores), solution.decision_function(data))
    assert_allclose(rs.import_model(path).decision_function(data), solution.decision_function(data))
    with pytest.raises(rs.InputError, match="counts features from 0"):
        rs.import_model(path).predict(rs.load(write("1 2:5\n", "new.svm")))


def test_a_refusal_or_a_failure_leaves_the_old_file(write, tmp_path, monkeypatch):
    (X, y), path = sample(MANY), write("old", "model")
    for model, library, message in [
        (KernelClassifier().fit(X, y), "liblinear", "neither kernels"),
        (LinearClassifier(multi_class="ovo").fit(X, y), "liblinear", "one against one"),
        (KernelClassifier(multi_class="ovr").fit(X, y), None, "one against one"),
        (KernelClassifier(kernel=rbf_kernel).fit(X, y), None, "Python function"),
        (LinearClassifier().fit(X, y), "libsmv", "Did you mean 'libsvm'"),
        (LinearClassifier(), None, "fitted"),
        (SVC().fit(X, y), None, "SVC is not"),
    ]:
        with pytest.raises(rs.InputError, match=message):
            rs.export_model(model, path, library)

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(rs.InputError, match="No space"):
        rs.export_model(LinearClassifier().fit(X, y), path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


JUNK = [
    b"",
    b"0",
    b"-1",
    b"1.5",
    b"nan",
    b"1e999",
    b"99999999999",
    b"x",
    b"\xff",
    b"\n",
    b"#",
    b"1:1",
    b"SV",
    b"w",
]


@pytest.mark.parametrize(
    ("library", "options"),
    [
        ("liblinear", "-B 1"),
        ("liblinear", "-s 21"),
        ("libsvm", "-t 1"),
        ("libsvm", "-s 3"),
        ("libsvm", "-t 4"),
    ],
)
def test_a_damaged_file_is_refused_or_still_predicts(library, options, tmp_path):
    X, y = (part[:4] for part in sample(MANY))
    text = (path := train(library, X, y, options, tmp_path / "model")).read_bytes()
    for length in range(0, len(text) - 1, 3):
        path.write_bytes(text[:length])
        with pytest.raises(rs.InputError):
            rs.import_model(path)
    generator, refused = random.Random(0), 0
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 200))):
        lines = [line.split() for line in text.splitlines()]
        line = generator.choice(lines)
        place = generator.randrange(len(line))
        line[place : place + generator.randrange(3)] = generator.choices(JUNK, k=generator.randrange(3))
        path.write_bytes(b"".join(b" ".join(line) + b"\n" for line in lines))
        try:
            assert np.isfinite(rs.import_model(path).predict(sp.csr_array(X))).all()
        except rs.InputError:
            refused += 1
    assert refused > 100


def test_errors_name_the_file_and_the_line(write):
    head = "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 0\nlabel 1 -1\nnr_sv 1 1\nSV\n"
    assert rs.import_model(write((head + "1 1:2\n-1\n").replace("\n", "\r\n"))).w.tolist() == [2]
    for body, message in [("1 1:2\n-1 1:x\n", "data.csv: Line 10: '1:x'"), ("y 1:2\n-1\n", "Line 9: 'y'")]:
        with pytest.raises(rs.InputError, match=message):
            rs.import_model(write(head + body))


@pytest.mark.parametrize(("kernel", "library"), [("rbf", "libsvm"), ("poly", "libsvm"), ("linear", "liblinear")])
@pytest.mark.parametrize("offset", [0, 3])
def test_an_exported_one_class_model_keeps_the_rows_on_its_boundary(kernel, library, offset, tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 4)) + offset
    for model in (
        rs.solve("one_class", rs.Dataset(X), nu=0.05, kernel=kernel),
        OneClassDetector(0.05, kernel=kernel).fit(X),
    ):
        rs.export_model(model, tmp_path / "model", library)
        assert_array_equal(their_predictions(library, tmp_path / "model", X)[0], model.predict(X))
        assert_array_equal(rs.import_model(tmp_path / "model").predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("library", "labels", "options"),
    [
        ("libsvm", TWO, "-w7 0"),
        ("libsvm", TWO, "-w3 0"),
        ("libsvm", MANY, "-w9 0"),
        ("libsvm", MANY, "-w5 0 -w0 0 -t 0"),
        ("libsvm", MANY, "-t 1 -d 0"),
        ("libsvm", TWO, "-t 1 -d 120 -g 0.001 -r 1"),
        ("libsvm", TWO, "-s 2 -n 1"),
        ("libsvm", (4,), ""),
        ("libsvm", (4,), "-b 1"),
        ("liblinear", (4,), ""),
        ("liblinear", (4,), "-s 4 -B 1"),
        ("liblinear", TWO, "-s 21 -n 1"),
    ],
)
def test_degenerate_models_load_and_predict_as_in_their_library(library, labels, options, tmp_path):
    X, y = sample(labels)
    train(library, X, y, options, path := tmp_path / "model")
    model = rs.import_model(path)
    assert_array_equal(model.predict(NEW), their_predictions(library, path, NEW)[0])
    assert not np.isnan(model.decision_function(NEW)).any()
    if "-w" in options or len(labels) == 1:
        with pytest.raises(rs.InputError, match="no objective"):
            rs.audit(model, X, y, C=1)


def test_a_kernel_written_to_few_digits_is_refused_with_a_cure_that_works():
    X, y = sample(TWO)
    K = (X @ X.T).round(3)
    with pytest.raises(rs.InputError, match="write it again with 17") as refusal:
        rs.solve("kernel_svm", rs.Dataset(K, y), kernel="precomputed")
    amount = float(str(refusal.value).split("or add ")[1].split()[0])
    assert rs.solve("kernel_svm", rs.Dataset(K + amount * np.eye(60), y), kernel="precomputed").certificate.proved
