"""Read LIBLINEAR's and LIBSVM's models: lines of `key values`, then `w` and weights or `SV` and vectors."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array
from robustsep.data.errors import MAX_FEATURES, InputError, flag, number
from robustsep.files.data.formats.libsvm import read_libsvm
from robustsep.files.data.request import Request
from robustsep.files.foreign.fields import Header, body_lines, number_table
from robustsep.files.foreign.model import (
    KERNEL_TYPES,
    SOLVER_TYPES,
    SVM_TYPES,
    ImportedModel,
    Sigmoid,
    widened,
)
from robustsep.modelling.kernels import Kernel
from robustsep.results.ensembles import KernelEnsemble
from robustsep.results.fitted import LinearModel
from robustsep.results.schemes import unpacked

LIBLINEAR_KEYS = ["solver_type", "nr_class", "label", "nr_feature", "bias", "rho"]
PROBABILITY_KEYS = ["probA", "probB", "prob_density_marks"]
ONE_LABEL = ("It was trained on one class only, and predicts that for every row.",)
LIBSVM_KEYS = [
    "svm_type",
    "kernel_type",
    "degree",
    "gamma",
    "coef0",
    "nr_class",
    "total_sv",
    "rho",
    "label",
    "nr_sv",
] + PROBABILITY_KEYS


def import_model(
    path: str | os.PathLike[str], *, n_features: int | None = None, zero_based: bool | None = None
) -> ImportedModel:
    """Read a LIBLINEAR or LIBSVM model file.

    A file knows only the columns up to the last that its model uses; `n_features` gives the true width.
    `zero_based` says that a LIBSVM model's data counted from 0, where no support vector shows it.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"import_model takes a path, not {type(path).__name__}.")
    try:
        found = _parse(_lines(Path(path).expanduser()), None if zero_based is None else flag("zero_based", zero_based))
        if n_features is None:
            return found
        width = number("n_features", n_features, least=found.n_features, most=MAX_FEATURES)
        return replace(found, model=widened(found.model, int(width)))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _lines(path: Path) -> list[bytes]:
    try:
        with path.open("rb") as file:
            if not re.match(rb"(solver|svm)_type\s", start := file.read(12)):
                raise InputError("This is no LIBLINEAR or LIBSVM model, which starts with solver_type or svm_type.")
            content = start + file.read()
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.") from None
    if not content.endswith(b"\n"):  # or a last number that lost digits would go unseen
        raise InputError("The file is cut short: its last line has no end.")
    return content.rstrip().splitlines()


def _parse(lines: list[bytes], zero_based: bool | None) -> ImportedModel:
    if lines[0].startswith(b"svm_type"):
        return _libsvm(Header(lines, LIBSVM_KEYS, b"SV"), lines, zero_based)
    if zero_based:
        raise InputError("LIBLINEAR always counts features from 1.")
    return _liblinear(Header(lines, LIBLINEAR_KEYS, b"w"), lines)


def _liblinear(header: Header, lines: list[bytes]) -> ImportedModel:
    kind = header.word("solver_type", SOLVER_TYPES)
    labels = None if "SVR" in kind or kind == "ONECLASS_SVM" else header.labels()
    outputs = 1 if labels is None or len(labels) == 2 and kind != "MCSVM_CS" else len(labels)
    p, bias = header.integer("nr_feature", 1, MAX_FEATURES), header.number("bias")
    body = body_lines(lines, header, p + (bias >= 0), "lines of weights")
    table = number_table([text.split() for text in body], outputs, header.length)
    w, b = np.ascontiguousarray(table[:p].T), table[p] * bias if bias >= 0 else np.zeros(outputs)
    if kind == "ONECLASS_SVM":
        b = b - header.offsets(1)
    model = LinearModel(w[::-1], b[::-1]) if outputs == 2 else LinearModel(w, b)
    notes = ONE_LABEL if labels is not None and len(labels) == 1 else ()
    return ImportedModel("liblinear", kind, model, labels, bias if bias > 0 else None, notes=notes)


def _libsvm(header: Header, lines: list[bytes], zero_based: bool | None) -> ImportedModel:
    kind, kernel, total = header.word("svm_type", SVM_TYPES), _kernel(header), header.integer("total_sv", 0)
    labels = header.labels() if kind.endswith("svc") else None
    count = 2 if labels is None else len(labels)
    b = -header.offsets(count * (count - 1) // 2)
    sizes = [total, 0] if labels is None else header.integers("nr_sv", count, 0).tolist()
    if sum(sizes) != total:
        raise InputError(f"nr_sv adds up to {sum(sizes):,}, but total_sv is {total:,}.")
    if count == 1:  # there is no pair of classes, and so no vector
        body_lines(lines, header, 0, "support vectors")
        empty = KernelEnsemble(Kernel("linear"), None, sp.csr_array((0, 1)), sp.csr_array((0, 0)), b)
        return ImportedModel("libsvm", kind, empty, labels, notes=ONE_LABEL)
    rows = [text.split(None, count - 1) for text in body_lines(lines, header, total, "support vectors")]
    table = number_table([row[: count - 1] for row in rows], count - 1, header.length)
    is_precomputed = kernel.name == "precomputed"
    vectors, zero_based = _vectors([b"".join(row[count - 1 :]) for row in rows], header, is_precomputed or zero_based)
    support = _serial_numbers(vectors) if is_precomputed else None
    vectors = vectors if support is None else sp.csr_array((0, support.max(initial=0) + 1))
    coefficients = unpacked(table, np.repeat(np.arange(count), sizes), count)
    notes = ("Its probability estimates are not used.",) * any(key in header.entries for key in PROBABILITY_KEYS)
    model = KernelEnsemble(kernel, support, vectors, coefficients, b)
    return ImportedModel("libsvm", kind, model, labels, None, zero_based and not is_precomputed, notes)


def _kernel(header: Header) -> Kernel:
    name = header.word("kernel_type", [*KERNEL_TYPES, "sigmoid"])
    if name in ("linear", "precomputed"):
        return Kernel(name)
    gamma = number("gamma", header.number("gamma"), least=0)
    if name == "rbf":
        return Kernel(name, gamma)
    if name == "sigmoid":
        return Kernel(Sigmoid(gamma, header.number("coef0")))
    return Kernel("poly", gamma, header.integer("degree", 0), header.number("coef0"))


def _vectors(texts: list[bytes], header: Header, zero_based: bool | None) -> tuple[Any, bool]:
    """They are written as rows of data are. Blank lines in front keep the line numbers in errors right."""
    if not texts:
        return sp.csr_array((0, 1)), bool(zero_based)
    content = b"\n" * header.length + b"".join(b"0 %s\n" % text for text in texts)
    found = read_libsvm(content, Request("", {} if zero_based is None else {"zero_based": zero_based}))
    return found.X, bool(found.zero_based)


def _serial_numbers(vectors: Any) -> Array:
    """With a precomputed kernel each vector is `0:row`, counting from 1."""
    rows = vectors.data
    if (
        vectors.shape[1] > 1
        or len(rows) != vectors.shape[0]
        or ((rows % 1 != 0) | (rows < 1) | (rows > MAX_FEATURES)).any()
    ):
        raise InputError("With a precomputed kernel, each support vector must be 0: and the number of a row.")
    return rows.astype(np.int64) - 1
