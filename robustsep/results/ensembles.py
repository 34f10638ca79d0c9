"""The models of several problems as one, with a column of scores for each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.checker.kernel.sums import ROWS_AT_ONCE, spans
from robustsep.checker.kernel.tiles import Products
from robustsep.data.arrays import Array, Matrix, ReadOnlyArrays, dense, frozen
from robustsep.data.errors import InputError, require_memory
from robustsep.data.remote import RemoteMatrix
from robustsep.modelling.kernels import Kernel
from robustsep.operators.threads import parallel_map
from robustsep.results.fitted import KernelModel, LinearModel, NoModelError

TILE = 256
FEW_ROWS = 4  # to score; they do not repay laying the vectors out for matrix products


@dataclass(frozen=True, eq=False)
class KernelEnsemble(ReadOnlyArrays):
    """f(x) = Σ coefficientsⱼ k(vectorsⱼ, x) + b. The outputs share each kernel value.

    `coefficients` is sparse, with a row for each vector and a column for each output. `support` says which
    training rows the vectors are, where that is known. A precomputed kernel has `support` and no vectors.
    A linear kernel's `planes`, where they are given, are the ones that were checked, and they predict. Those of
    sparse data are sparse, since each pair of classes uses few of the columns.
    """

    kernel: Kernel
    support: Array | None
    vectors: Matrix
    coefficients: Matrix
    b: Array
    planes: Matrix | None = None

    @property
    def w(self) -> Array:
        if self.planes is None:
            raise NoModelError('Only kernel="linear" gives a weight for each column.')
        try:
            require_memory(8 * math.prod(self.planes.shape), "A dense w", "The same weights are in model.planes.")
        except InputError as error:
            raise NoModelError(str(error)) from None
        return frozen(dense(self.planes))

    @property
    def n_features(self) -> int:
        return self.vectors.shape[1]

    def scores(self, X: Matrix) -> Array:
        if isinstance(X, RemoteMatrix):
            return np.concatenate(list(X.each(self.scores, X.shares(()))))
        if sp.issparse(self.planes):
            return dense(self.planes @ X.T).T + self.b
        if self.planes is not None:
            return LinearModel(self.planes, self.b).scores(X)
        if self.kernel.name == "precomputed":
            return dense(X[:, self.support] @ self.coefficients) + self.b
        if X.shape[0] <= FEW_ROWS and self.coefficients.nnz and not (sp.issparse(X) or sp.issparse(self.vectors)):
            return np.array([self._weighted(values) for values in self.kernel(X, self.vectors)]) + self.b
        return np.vstack([self._sums(X[span]) for span in spans(X.shape[0], ROWS_AT_ONCE)]) + self.b

    def _weighted(self, values: Array) -> Array:
        """values @ coefficients, without the cost of SciPy's transposing."""
        weights = self.coefficients
        terms = values.repeat(weights.indptr[1:] - weights.indptr[:-1]) * weights.data
        return np.bincount(weights.indices, terms, len(self.b))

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


def joined(models: Sequence[Any], rows: Sequence[Array], X: Matrix, groups: Array | None = None) -> Ensemble:
    """One model from those fitted on these rows of X. It holds each support vector once, in the order of `groups`."""
    b, first = np.hstack([model.b for model in models]), models[0]
    if not isinstance(first, KernelModel):
        return LinearModel(np.vstack([model.w for model in models]), b)
    outputs = [(own[model.support], model.dual_coef) for own, model in zip(rows, models)]
    support, coefficients = gathered(outputs, groups)
    vectors = np.empty((0, X.shape[1])) if first.kernel == "precomputed" else X[support]
    stack = sp.vstack if sp.issparse(first.plane) else np.vstack
    planes = None if first.plane is None else stack([model.plane for model in models])
    return KernelEnsemble(_kernel_of(first), support, vectors, coefficients, b, planes)


def output_of(model: Ensemble, output: int, support: Array | None) -> LinearModel | KernelModel:
    """The reverse of `joined`: one output's own model. `support` numbers its vectors among its own rows."""
    b = float(model.b[output])
    if isinstance(model, LinearModel):
        return LinearModel(model.w[output], b)
    assert model.support is not None and support is not None
    column = model.coefficients[:, [output]].tocoo()
    order = np.argsort(model.support[column.row])
    kernel = model.kernel
    vectors = model.vectors if kernel.name == "precomputed" else model.vectors[column.row[order]]
    plane = None if model.planes is None else dense(model.planes[output : output + 1])[0]
    return KernelModel(
        kernel.name, kernel.gamma, kernel.degree, kernel.coef0, support, vectors, column.data[order], b, plane
    )


def without_vectors(model: Any) -> Any:
    """The model without its copy of the support vectors, for `joined` to take. On sparse data, with a sparse plane."""
    if not isinstance(model, KernelModel):
        return model
    plane: Any = model.plane
    if plane is not None and sp.issparse(model.support_vectors):
        columns = np.flatnonzero(plane != 0)
        plane = sp.csr_array((plane[columns], columns, [0, len(columns)]), (1, len(plane)))
    return replace(model, support_vectors=np.empty((0, model.n_features)), plane=plane)


def with_vectors_from(model: Any, X: Matrix, rows: Array) -> Any:
    """The reverse of `without_vectors`, for a model that was fitted on these rows of X."""
    if not isinstance(model, KernelModel) or model.kernel == "precomputed":
        return model
    plane = None if model.plane is None else dense(model.plane).ravel()
    return replace(model, support_vectors=X[rows[model.support]], plane=plane)


def alone(model: Any) -> Ensemble:
    """One solution's model, with its scores as columns. A linear kernel's is its planes."""
    if isinstance(model, KernelEnsemble):
        return simplified(model)
    if not isinstance(model, KernelModel) or model.plane is not None:
        return LinearModel(np.atleast_2d(model.w), np.atleast_1d(model.b))
    support, coefficients = gathered([(model.support, model.dual_coef)], None)
    return KernelEnsemble(_kernel_of(model), support, model.support_vectors, coefficients, np.array([model.b]))


def _kernel_of(model: KernelModel) -> Kernel:
    return Kernel(model.kernel, model.gamma, model.degree, model.coef0)


def with_unseen_features(model: Any, scores: Array, squares: Array | None) -> Array:
    """Correct the scores of rows that have these sums of squares in features where every training row is 0.

    Such features add nothing to an inner product, but add to the RBF kernel's distance from every vector alike.
    """
    if squares is None or not isinstance(model, KernelModel | KernelEnsemble):
        return scores
    kernel = _kernel_of(model) if isinstance(model, KernelModel) else model.kernel
    if kernel.name != "rbf":
        return scores
    return ((scores - model.b).T * np.exp(-kernel.gamma * squares)).T + model.b


def scaled(model: Ensemble, factor: float) -> Ensemble:
    if isinstance(model, LinearModel):
        return LinearModel(model.w * factor, model.b * factor)
    planes = None if model.planes is None else model.planes * factor
    return replace(model, coefficients=model.coefficients * factor, b=model.b * factor, planes=planes)


def simplified(model: KernelEnsemble) -> Ensemble:
    """With the linear kernel, the planes that the vectors add up to."""
    if model.kernel.name != "linear":
        return model
    return LinearModel(dense(model.coefficients.T @ model.vectors) if model.planes is None else model.w, model.b)


def gathered(outputs: Sequence[tuple[Array, Array]], groups: Array | None) -> tuple[Array, Matrix]:
    """From each output's rows and their values to all those rows, and a sparse matrix of rows by outputs."""
    rows, values = zip(*outputs)
    support, places = np.unique(np.concatenate(rows), return_inverse=True)
    if groups is not None:
        order = np.argsort(groups[support], kind="stable")
        support, places = support[order], order.argsort()[places]
    starts = np.cumsum([0, *map(len, rows)])
    if starts[-1] < 2**31:  # SciPy would keep the wider indices
        places, starts = places.astype(np.int32), starts.astype(np.int32)
    return support, sp.csc_array((np.concatenate(values), places, starts), (len(support), len(rows))).tocsr()


def _runs(count: int) -> list[Array]:
    return [np.arange(start, min(start + TILE, count)) for start in range(0, count, TILE)]
