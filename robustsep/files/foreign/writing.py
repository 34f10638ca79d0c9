"""The text of LIBLINEAR's and LIBSVM's model files. Numbers are written with all of their digits."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.data.arrays import Array
from robustsep.files.foreign.model import KERNEL_TYPES
from robustsep.modelling.kernels import Kernel
from robustsep.results.ensembles import Ensemble, KernelEnsemble
from robustsep.results.fitted import LinearModel
from robustsep.results.schemes import packed


def liblinear_lines(kind: str, model: LinearModel, labels: Array | None) -> Iterator[str]:
    w, b = model.w, model.b
    if len(w) == 2:  # of two classes' scores LIBLINEAR reads only the first, the positive label's
        w, b = (w - w.mean(axis=0))[::-1], (b - b.mean())[::-1]
    has_bias = bool(b.any()) and kind != "ONECLASS_SVM"
    yield f"solver_type {kind}"
    yield f"nr_class {2 if labels is None else len(labels)}"
    yield from _label_line(labels)
    yield f"nr_feature {w.shape[1]}"
    yield f"bias {1 if has_bias else -1}"
    if kind == "ONECLASS_SVM":
        yield f"rho {_numbers(-b)}"
    yield "w"
    yield from (" ".join(map(repr, row)) for row in (np.column_stack([w, b]) if has_bias else w).T.tolist())


def libsvm_lines(kind: str, model: Ensemble, labels: Array | None, zero_based: bool) -> Iterator[str]:
    if isinstance(model, LinearModel):  # each plane is one vector, with the coefficient 1
        model = KernelEnsemble(Kernel("linear"), None, model.w, sp.eye_array(len(model.w), format="csr"), model.b)
    count, kernel = 2 if labels is None else len(labels), model.kernel
    codes = _vector_classes(model.coefficients, count) * (labels is not None)
    order = np.argsort(codes, kind="stable")
    yield f"svm_type {kind}"
    yield f"kernel_type {next(theirs for theirs, ours in KERNEL_TYPES.items() if ours == kernel.name)}"
    for name in {"rbf": ["gamma"], "poly": ["degree", "gamma", "coef0"]}.get(str(kernel.name), []):
        yield f"{name} {_numbers([getattr(kernel, name)])}"
    yield f"nr_class {count}"
    yield f"total_sv {len(order)}"
    yield f"rho {_numbers(-model.b)}"
    yield from _label_line(labels)
    if labels is not None:
        yield f"nr_sv {_numbers(np.bincount(codes, minlength=count))}"
    yield "SV"
    table = packed(model.coefficients, codes, count)[order]
    yield from (f"{_numbers(row)} {text}" for row, text in zip(table, _vectors(model, order, zero_based)))


def _vector_classes(coefficients: Any, count: int) -> Array:
    """A positive coefficient puts a vector in the first class of that pair, a negative one in the second."""
    entries, codes = coefficients.tocoo(), np.zeros(coefficients.shape[0], int)
    first, second = np.triu_indices(count, 1)
    codes[entries.row] = np.where(entries.data > 0, first[entries.col], second[entries.col])
    return codes


def _vectors(model: KernelEnsemble, order: Array, zero_based: bool) -> Iterator[str]:
    if model.kernel.name == "precomputed" and model.support is not None:
        yield from (f"0:{row + 1}" for row in model.support[order])
        return
    vectors, base = sp.csr_array(model.vectors[order]), int(not zero_based)
    for start, stop in zip(vectors.indptr, vectors.indptr[1:]):
        entries = dict(zip((vectors.indices[start:stop] + base).tolist(), vectors.data[start:stop].tolist()))
        if not start:  # zeros at the ends keep the index base and the width, for which the format has no place
            ends = [0] * zero_based + [vectors.shape[1] - 1 + base]
            entries = dict(sorted((dict.fromkeys(ends, 0.0) | entries).items()))
        yield " ".join([f"{index}:{value!r}" for index, value in entries.items()])


def _label_line(labels: Array | None) -> list[str]:
    """Both libraries count the first of two labels as positive."""
    return [] if labels is None else [f"label {_numbers(labels[::-1] if len(labels) == 2 else labels)}"]


def _numbers(values: Iterable[Any]) -> str:
    return " ".join(map(repr, np.asarray(values).tolist()))
