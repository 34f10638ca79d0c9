"""The models of several problems as one, with a column of scores for each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.checker.kernel.sums import ROWS_AT_ONCE, spans
from robustsep.checker.kernel.tiles import Products
from robustsep.data.arrays import Array, Matrix, ReadOnlyArrays, dense
from robustsep.modelling.kernels import Kernel
from robustsep.operators.threads import parallel_map
from robustsep.results.fitted import KernelModel, LinearModel, NoModelError

TILE = 256


@dataclass(frozen=True, eq=False)
class KernelEnsemble(ReadOnlyArrays):
    """f(x) = Σ coefficientsⱼ k(vectorsⱼ, x) + b. The outputs share each kernel value.

    `coefficients` is sparse, with a row for each vector and a column for each output. `support` says which
    training rows the vectors are, where that is known. A precomputed kernel has `support` and no vectors.
    """

    kernel: Kernel
    support: Array | None
    vectors: Matrix
    coefficients: Matrix
    b: Array

    @property
    def w(self) -> Array:
        raise NoModelError('Only kernel="linear" gives a weight for each column.')

    @property
    def n_features(self) -> int:
        return self.vectors.shape[1]

    def scores(self, X: Matrix) -> Array:
        if self.kernel.name == "precomputed":
            return dense(X[:, self.support] @ self.coefficients) + self.b
        return np.vstack([self._sums(X[span]) for span in spans(X.shape[0], ROWS_AT_ONCE)]) + self.b

    def _sums(self, X: Matrix) -> Array:
        sums = np.zeros((X.shape[0], len(self.b)))
        if not self.coefficients.nnz:
            return sums
        values: Any = self.kernel
        own, partners = X.__getitem__, self.vectors.__getitem__
        is_ours = self.kernel.coef0 >= 0 and 1 <= self.kernel.degree <= 100  # another library's may be anything
        if self.kernel.is_formula and is_ours:
            tiles = Products(self.kernel, X, self.vectors)
            if not tiles.is_far.any():
                own, partners, values = tiles.own, tiles.partners, tiles.values
        blocks = []
        for columns in _runs(self.vectors.shape[0]):
            weights = self.coefficients[columns]
            outputs = np.unique(weights.indices)  # one against one, a vector counts in few of them
            blocks.append((partners(columns), outputs, weights[:, outputs].toarray()))

        def add(rows: Array) -> None:
            mine, strip = own(rows), sums[rows[0] : rows[-1] + 1]
            for theirs, outputs, weights in blocks:
                strip[:, outputs] += values(mine, theirs) @ weights

        parallel_map(add, _runs(X.shape[0]))
        return sums


Ensemble = LinearModel | KernelEnsemble


def joined(models: Sequence[Any], rows: Sequence[Array], p: int, groups: Array | None = None) -> Ensemble:
    """One model from those fitted on these rows of data with p columns. `groups` orders the vectors."""
    b, first = np.hstack([model.b for model in models]), models[0]
    if not isinstance(first, KernelModel) or first.plane is not None:
        return LinearModel(np.vstack([model.w for model in models]), b)
    used = [own[model.support] for own, model in zip(rows, models)]
    support, coefficients = gathered([(own, model.dual_coef) for own, model in zip(used, models)], groups)
    vectors: Matrix = np.empty((0, p))
    if first.kernel != "precomputed":
        stack = sp.vstack if sp.issparse(first.support_vectors) else np.vstack
        distinct, places = np.unique(np.concatenate(used), return_index=True)
        vectors = stack([model.support_vectors for model in models])[places[np.searchsorted(distinct, support)]]
    kernel = Kernel(first.kernel, first.gamma, first.degree, first.coef0)
    return KernelEnsemble(kernel, support, vectors, coefficients, b)


def alone(model: Any) -> Ensemble:
    """One solution's model, with its scores as columns."""
    rows = model.support.max(initial=-1) + 1 if isinstance(model, KernelModel) else 0
    return joined([model], [np.arange(rows)], model.n_features)


def scaled(model: Ensemble, factor: float) -> Ensemble:
    if isinstance(model, LinearModel):
        return LinearModel(model.w * factor, model.b * factor)
    return replace(model, coefficients=model.coefficients * factor, b=model.b * factor)


def simplified(model: KernelEnsemble) -> Ensemble:
    """With the linear kernel, the planes that the vectors add up to."""
    if model.kernel.name != "linear":
        return model
    return LinearModel(dense(model.coefficients.T @ model.vectors), model.b)


def gathered(outputs: Sequence[tuple[Array, Array]], groups: Array | None) -> tuple[Array, Matrix]:
    """From each output's rows and their values to all those rows, and a sparse matrix of rows by outputs."""
    rows, values = zip(*outputs)
    support, places = np.unique(np.concatenate(rows), return_inverse=True)
    starts = np.cumsum([0, *map(len, rows)])
    if starts[-1] < 2**31:  # SciPy would keep the wider indices
        places, starts = places.astype(np.int32), starts.astype(np.int32)
    matrix = sp.csc_array((np.concatenate(values), places, starts), (len(support), len(rows))).tocsr()
    if groups is None:
        return support, matrix
    order = np.argsort(groups[support], kind="stable")
    return support[order], matrix[order]


def _runs(count: int) -> list[Array]:
    return [np.arange(start, min(start + TILE, count)) for start in range(0, count, TILE)]
